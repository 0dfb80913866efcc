//! Finds the packages inside a bundle from its own text: banners, path comments, module ids, dependency tables and
//! inlined `package.json` files.

use serde::Deserialize;

use super::{Survey, banners};
use crate::catalog;
use crate::formats::manifest::naming;
use crate::js::comments::Comment;
use crate::js::facts::{Clue, Mention};
use crate::js::ir::{Kind, NodeId};
use crate::js::track::Tracker;

/// Fields that a `package.json` has, and that the description of a command or a plugin lacks.
#[rustfmt::skip]
const MANIFEST_FIELDS: [&str; 12] = [
    "main", "license", "dependencies", "devDependencies", "repository", "exports", "author", "homepage", "bugs",
    "engines", "files", "keywords",
];

impl Mention {
    /// Returns the package that a path leads into, if it goes through `node_modules` or a package manager's cache.
    pub fn from_path(path: &str, clue: Clue) -> Option<Self> {
        naming::package_in_path(path).map(|(name, version)| Self { name, version, clue })
    }
}

/// Returns the path of a package's file, if the comment is one that bundlers put above each module.
pub(super) fn path_in_comment<'a>(comment: &Comment<'a>) -> Option<&'a str> {
    const LONGEST: usize = 2_000;
    if comment.text.len() > LONGEST || !comment.text.contains('/') {
        return None;
    }
    let text =
        if comment.block { comment.text.split_once("!*** ")?.1.split_once(" ***!")?.0 } else { comment.text.trim() };
    let frames = ["#region ", "CONCATENATED MODULE: ", "EXTERNAL MODULE: "];
    let path = frames.iter().find_map(|frame| text.strip_prefix(frame)).unwrap_or(text);
    let path = path.split_once(" + ").filter(|(_, count)| count.ends_with(" modules")).map_or(path, |(path, _)| path);
    let file = matches!(
        crate::support::path::extension(path),
        "js" | "cjs" | "mjs" | "jsx" | "ts" | "tsx" | "mts" | "cts" | "json"
    );
    // A scheme is a link in prose, or the mark of a module that the bundler left out, as in `(disabled):`.
    (file && !path.contains([' ', ':']) && naming::package_in_path(path).is_some()).then_some(path)
}

/// Returns whether a specifier is a number, as bundle-collapser writes them, or a 64-bit hash, as Parcel 2 does.
fn is_generated_id(specifier: &str) -> bool {
    // A hash is written without its leading zeros.
    let is_hash = (12..=16).contains(&specifier.len()) && specifier.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash || specifier.parse::<u64>().is_ok()
}

impl Survey<'_> {
    /// Returns the packages that the code mentions, sorted. Outside a bundle only banners count.
    pub fn packages(&self, tracker: &mut Tracker, comments: &[Comment]) -> Vec<Mention> {
        let ir = self.ir;
        let mut mentions = Vec::new();
        for comment in comments {
            banners::read(comment, self.bundler.is_some(), Clue::LicenseBanner, &mut mentions);
        }
        mentions.extend(comments.array_windows().filter_map(|[title, next]| banners::of_two_lines(title, next)));
        if self.bundler.is_some() {
            let paths = comments.iter().filter_map(path_in_comment);
            mentions.extend(paths.filter_map(|path| Mention::from_path(path, Clue::PathComment)));
            for &prop in &self.tables.path_ids {
                if let Kind::Prop { name, .. } = ir.kind(prop)
                    && !name.starts_with("(disabled)")
                {
                    mentions.extend(Mention::from_path(name, Clue::ModuleId));
                }
            }
            mentions.extend(self.dependency_names());
            mentions.extend(self.manifests.iter().filter_map(|&node| self.inlined_manifest(tracker, node)));
        }
        mentions.sort_unstable();
        mentions.dedup();
        mentions
    }

    /// Returns the packages that the dependency tables of bundled modules name. These entries are left out: built-in
    /// modules, which Browserify replaces with a package of another name; ignored modules, which are empty; the mark
    /// `dup` of a repeated module; and the ids that stand in place of names.
    fn dependency_names(&self) -> impl Iterator<Item = Mention> {
        let ir = self.ir;
        let wanted =
            self.tables.dependents.iter().flat_map(|dependent| {
                ir.props(dependent.dependencies).map(move |(specifier, _)| (dependent, specifier))
            });
        wanted.filter_map(move |(dependent, specifier)| {
            let func = &ir[self.tables.bundled(dependent.dependencies, specifier)?];
            let empty = func.node.0 - func.start.0 <= 2 * func.params.len;
            let name = naming::split_specifier(specifier).0;
            let named = !empty
                && naming::is_name(name)
                && !is_generated_id(name)
                && (specifier != "dup" || self.tables.original_of(dependent).is_none())
                && catalog::builtin(specifier).is_none();
            named.then(|| Mention { name: name.to_owned(), version: None, clue: Clue::DependencyTable })
        })
    }

    /// Returns the package that an object literal or a JSON string describes, if it looks like a `package.json`.
    fn inlined_manifest(&self, tracker: &mut Tracker, node: NodeId) -> Option<Mention> {
        const FIELD_STEPS: u32 = 20;
        #[derive(Deserialize)]
        struct Inlined {
            name: String,
            version: String,
            #[serde(flatten)]
            rest: std::collections::BTreeMap<String, serde::de::IgnoredAny>,
        }
        let ir = self.ir;
        let (name, version) = match ir.kind(node) {
            Kind::Object(props) if ir.props(*props).any(|(key, _)| MANIFEST_FIELDS.contains(&&**key)) => {
                let mut field = |key| Some(tracker.values(ir.prop(*props, key)?, FIELD_STEPS).only_text()?.to_owned());
                (field("name")?, field("version")?)
            }
            Kind::String(json) | Kind::Name(json) => {
                let inlined: Inlined = serde_json::from_str(json).ok()?;
                if !inlined.rest.keys().any(|key| MANIFEST_FIELDS.contains(&key.as_str())) {
                    return None;
                }
                (inlined.name, inlined.version)
            }
            _ => return None,
        };
        let is_valid = naming::is_name(&name) && naming::is_version(&version);
        is_valid.then_some(Mention { name, version: Some(version), clue: Clue::InlinedManifest })
    }
}
