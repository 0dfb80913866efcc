//! Finds a bundle's source map, and analyses the sources in it.
//!
//! A map is inline, is named by the bundle's `sourceMappingURL` trailer, or lies beside the bundle. Each source in it
//! is analysed like a file, and the names of the sources show which packages were bundled.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::facts::{BundleMap, Facts, MapFacts, Recovered};
use super::memo::Memo;
use crate::formats::encoding::DataUrl;
use crate::formats::manifest::{Manifest, naming};
use crate::formats::sourcemap;
use crate::input::Tree;
use crate::js::{self, Clue, CodeFacts, Dialect, Mention, Trailer};
use crate::limits;
use crate::record::{Code, MapStatus, Problem};
use crate::support::digest::Digest;
use crate::support::{path, text};

/// The extensions of files that are not code, even if they parse as JavaScript.
pub(super) const ASSETS: [&str; 24] = [
    "css", "scss", "sass", "less", "styl", "json", "json5", "svg", "png", "jpg", "jpeg", "gif", "webp", "ico", "woff",
    "woff2", "ttf", "md", "yaml", "yml", "graphql", "gql", "wasm", "map",
];

/// Reads the source maps of one tree.
pub(super) struct MapReader<'a> {
    pub tree: &'a Tree,
    pub memo: &'a Memo<'a>,
}

impl MapReader<'_> {
    /// Returns the map of a code file, or `None` if the file is not a bundle.
    pub fn map_of(&self, bundle: &str, facts: &CodeFacts, bytes: &[u8]) -> Option<BundleMap> {
        let beside = || self.map_file(&[bundle, ".map"].concat());
        Some(match &facts.trailer {
            Some(Trailer::Inline(range)) => {
                BundleMap::read("inline", self.inline_map(text::decode(bytes).get(range.clone()).unwrap_or_default()))
            }
            Some(Trailer::Url(url)) => {
                let url = url.split(['?', '#']).next().unwrap_or(url);
                let is_local = path::scheme(url).is_none() && !url.starts_with("//");
                let local = if is_local { Some(url) } else { url.strip_prefix("file://") };
                let rooted = |local: &str| path::join_within(path::parent(bundle), local);
                // The URL is tried with its escapes decoded, and then as it is written.
                let decoded = local.and_then(|local| rooted(&path::from_url(local).replace('\\', "/")));
                let found = decoded.iter().chain(&local.and_then(rooted)).find_map(|path| self.map_file(path));
                let status = if local.is_some() { MapStatus::Missing } else { MapStatus::Remote };
                found.or_else(beside).unwrap_or_else(|| {
                    BundleMap::unread(status, Some(decoded.unwrap_or_else(|| text::truncate(url, 500).to_owned())))
                })
            }
            None if facts.bundler.is_some() => beside().unwrap_or(BundleMap::unread(MapStatus::Absent, None)),
            // A minifier can leave no signature at all, but then the map beside the file has one.
            None => beside().filter(|map| map.contents.is_bundled || map.status == MapStatus::TooLarge)?,
        })
    }

    /// Returns the map at `path`, if there is such a file. It is read once, however many bundles name it.
    fn map_file(&self, path: &str) -> Option<BundleMap> {
        let file = self.tree.file(path)?;
        Some(self.memo.map_files.get_or_init(file.path.clone(), || {
            let bytes = self.tree.read(file, limits::MAP_BYTES, Code::MapTooLarge);
            BundleMap::read(&file.path, bytes.and_then(|bytes| self.map_facts(&bytes)))
        }))
    }

    fn inline_map(&self, url: &str) -> Result<MapFacts, Problem> {
        let url = DataUrl::parse(url)
            .ok_or_else(|| Problem::new(Code::MapInvalid, "the inline source map is no data: URL"))?;
        let size = url.size();
        if size > limits::MAP_BYTES {
            return Err(Problem::too_large(Code::MapTooLarge, size, limits::MAP_BYTES));
        }
        self.map_facts(&url.bytes())
    }

    fn map_facts(&self, bytes: &[u8]) -> Result<MapFacts, Problem> {
        self.memo.map(bytes, || self.read_map(bytes))
    }

    /// Parses a map and analyses each source whose text it contains.
    fn read_map(&self, bytes: &[u8]) -> Result<MapFacts, Problem> {
        let text = text::decode(bytes);
        let map = sourcemap::read(&text)?;
        let mut facts = MapFacts::default();
        for source in map.sources {
            let name = source.name.as_deref().unwrap_or_default();
            // webpack lists the modules that it left out under these marks.
            let is_left_out = name.contains("ignored|") || name.contains("(disabled)");
            let mention = if is_left_out { None } else { Mention::from_path(name, Clue::MapSources) };
            let package = mention.map(|mention| with_manifest_version(mention, name, source.content.as_deref()));
            facts.packages.extend(package.clone());
            facts.is_bundled |=
                !facts.packages.is_empty() || name.starts_with("webpack:") || name.starts_with("turbopack:");
            if let Some(content) = &source.content {
                let sha256 = Digest::of(content);
                let code = self.source_facts(sourcemap::file_of(name), sha256, content);
                let bytes = content.len() as u64;
                facts.modules.push(Recovered { name: source.name, package, sha256, bytes, facts: code });
            }
        }
        facts.packages.sort_unstable();
        facts.packages.dedup();
        if map.incomplete {
            let message = "a section of the index map lies in another file, which is not read";
            facts.problem = Some(Problem::new(Code::MapNested, message));
        }
        Ok(facts)
    }

    /// Returns the facts of one source of a map, or `None` if it is not code.
    fn source_facts(&self, name: &str, sha256: Digest, content: &[u8]) -> Option<Arc<CodeFacts>> {
        let extension = path::extension(name);
        if let Some(dialect) = Dialect::of(name) {
            return Some(self.memo.code(sha256, dialect, content));
        }
        if ASSETS.contains(&extension) || js::is_declaration(name) {
            return None;
        }
        if js::has_script_blocks(name)
            && let Some(js::Scripts { code: scripts, dialect, .. }) = js::scripts_of(name, &text::decode(content))
        {
            return Some(self.memo.code(Digest::of(scripts.as_bytes()), dialect, scripts.as_bytes()));
        }
        // Under any other name it is code if it parses, or if it has an import that shows even so.
        let facts = self.memo.code(sha256, Dialect::JavaScript, content);
        if parse_failed(&facts) && facts.loads.is_empty() { None } else { Some(facts) }
    }
}

/// Returns whether the parser rejected the code.
pub(super) fn parse_failed(facts: &CodeFacts) -> bool {
    facts.problems.iter().any(|problem| problem.code == Code::ParseFailed)
}

/// Replaces a map with a diagnostic in every bundle past the first [`limits::MAP_BUNDLES`] that name it. Each bundle
/// would otherwise repeat all the records of the map.
pub(super) fn limit_sharing(facts: &mut [Facts]) {
    let mut users: FxHashMap<String, usize> = FxHashMap::default();
    for file in facts {
        if let Facts::Code(code) = file
            && let Some(map) = &mut code.map
            && !map.contents.modules.is_empty()
            && let Some(path) = map.path()
            && *users.entry(path.to_owned()).and_modify(|count| *count += 1).or_insert(1) > limits::MAP_BUNDLES
        {
            let message = format!("over {} bundles name this map", limits::MAP_BUNDLES);
            *map = BundleMap::read(path, Err(Problem::new(Code::MapTooLarge, message)));
        }
    }
}

/// Adds the version to a mention that has none, if the source `name` is that package's own `package.json`.
fn with_manifest_version(mut mention: Mention, name: &str, content: Option<&[u8]>) -> Mention {
    if mention.version.is_none()
        && name.ends_with(&format!("node_modules/{}/package.json", mention.name))
        && let Some(Ok(manifest)) = content.map(|content| Manifest::parse(&text::decode(content)))
        && manifest.name.as_ref() == Some(&mention.name)
    {
        mention.version = manifest.version.filter(|version| naming::is_version(version));
    }
    mention
}
