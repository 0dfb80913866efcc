//! Finds a bundle's source map, and analyses the sources in it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::extract::{Extractor, Facts};
use crate::formats::encoding::DataUrl;
use crate::formats::manifest::Manifest;
use crate::formats::sourcemap;
use crate::js::{self, Clue, CodeFacts, Dialect, Mention, Trailer};
use crate::limits;
use crate::record::{Code, MapStatus, Problem};
use crate::support::digest::Digest;
use crate::support::{path, text};

/// Endings of sources that are no code, whatever they would parse as.
pub(super) const ASSETS: [&str; 24] = [
    "css", "scss", "sass", "less", "styl", "json", "json5", "svg", "png", "jpg", "jpeg", "gif", "webp", "ico", "woff",
    "woff2", "ttf", "md", "yaml", "yml", "graphql", "gql", "wasm", "map",
];

#[derive(Clone)]
pub(super) struct BundleMap {
    pub status: MapStatus,
    /// The map's path, `inline`, or the URL of one that is not there.
    pub place: Option<String>,
    pub contents: Arc<MapFacts>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct MapFacts {
    pub modules: Vec<Recovered>,
    pub packages: Vec<Mention>,
    /// A source's name is a bundler's URL, or leads into another package.
    pub is_bundled: bool,
    pub problem: Option<Problem>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Recovered {
    pub name: Option<String>,
    pub sha256: Digest,
    pub bytes: u64,
    /// `None` for a style sheet or another asset.
    pub facts: Option<Arc<CodeFacts>>,
}

impl BundleMap {
    fn unread(status: MapStatus, place: Option<String>) -> Self {
        Self { status, place, contents: Arc::default() }
    }

    fn read(place: &str, contents: Result<MapFacts, Problem>) -> Self {
        let contents = contents.unwrap_or_else(|problem| MapFacts { problem: Some(problem), ..MapFacts::default() });
        let status = match &contents.problem {
            _ if !contents.modules.is_empty() => MapStatus::Loaded,
            Some(Problem { code: Code::MapTooLarge, .. }) => MapStatus::TooLarge,
            None | Some(Problem { code: Code::MapNested, .. }) => MapStatus::NoContent,
            Some(_) => MapStatus::Invalid,
        };
        Self { status, place: Some(place.to_owned()), contents: contents.into() }
    }
}

impl Extractor<'_> {
    /// The map of a file, or `None` if the file is no bundle.
    pub(super) fn map_of(&self, bundle: &str, facts: &CodeFacts, bytes: &[u8]) -> Option<BundleMap> {
        let beside = || self.map_file(&[bundle, ".map"].concat());
        Some(match &facts.trailer {
            Some(Trailer::Inline(place)) => {
                BundleMap::read("inline", self.inline_map(text::decode(bytes).get(place.clone()).unwrap_or_default()))
            }
            Some(Trailer::Url(url)) => {
                let url = url.split(['?', '#']).next().unwrap_or(url);
                let local = url
                    .strip_prefix("file://")
                    .or((path::scheme(url).is_none() && !url.starts_with("//")).then_some(url));
                let place = |local: &str| path::join_within(path::parent(bundle), local);
                let named = local.and_then(|local| place(&path::from_url(local).replace('\\', "/")));
                let status = if local.is_some() { MapStatus::Missing } else { MapStatus::Remote };
                let found = named.iter().chain(&local.and_then(place)).find_map(|path| self.map_file(path));
                found.or_else(beside).unwrap_or_else(|| {
                    BundleMap::unread(status, Some(named.unwrap_or_else(|| text::cut(url, 500).to_owned())))
                })
            }
            None if facts.bundler.is_some() => beside().unwrap_or(BundleMap::unread(MapStatus::Absent, None)),
            // A minifier can leave no signature at all, but then the map beside the file has one.
            None => beside().filter(|map| map.contents.is_bundled || map.status == MapStatus::TooLarge)?,
        })
    }

    fn map_file(&self, path: &str) -> Option<BundleMap> {
        let file = self.tree.file(path)?;
        Some(self.memo.map_files.once(file.path.clone(), || {
            let bytes = self.tree.read(file, limits::MAP_BYTES, Code::MapTooLarge);
            BundleMap::read(&file.path, bytes.and_then(|bytes| self.map_facts(&bytes)))
        }))
    }

    fn inline_map(&self, url: &str) -> Result<MapFacts, Problem> {
        let url = DataUrl::parse(url)
            .ok_or_else(|| Problem::new(Code::MapInvalid, "the inline source map is no data: URL"))?;
        match url.size() {
            size if size > limits::MAP_BYTES => Err(Problem::too_large(Code::MapTooLarge, size, limits::MAP_BYTES)),
            _ => self.map_facts(&url.bytes()),
        }
    }

    fn map_facts(&self, bytes: &[u8]) -> Result<MapFacts, Problem> {
        self.memo.map(bytes, || self.read_map(bytes))
    }

    fn read_map(&self, bytes: &[u8]) -> Result<MapFacts, Problem> {
        let text = text::decode(bytes);
        let map = sourcemap::read(&text)?;
        let mut facts = MapFacts::default();
        for source in map.sources {
            let name = source.name.as_deref().unwrap_or_default();
            let mention = Mention::from_path(name, Clue::MapSources)
                .filter(|_| !name.contains("ignored|") && !name.contains("(disabled)"));
            facts.is_bundled |= mention.is_some() || name.starts_with("webpack:") || name.starts_with("turbopack:");
            facts
                .packages
                .extend(mention.map(|mention| with_manifest_version(mention, name, source.content.as_deref())));
            if let Some(content) = &source.content {
                let sha256 = Digest::of(content);
                let code = self.source_facts(sourcemap::file_of(name), sha256, content);
                facts.modules.push(Recovered { name: source.name, sha256, bytes: content.len() as u64, facts: code });
            }
        }
        facts.packages.sort_unstable();
        facts.packages.dedup();
        facts.problem = map.incomplete.then(|| {
            Problem::new(Code::MapNested, "a section of the index map lies in another file, which is not read")
        });
        Ok(facts)
    }

    fn source_facts(&self, name: &str, sha256: Digest, content: &[u8]) -> Option<Arc<CodeFacts>> {
        let extension = path::extension(name);
        if let Some(dialect) = Dialect::of(name) {
            return Some(self.memo.code(sha256, dialect, content));
        }
        if ASSETS.contains(&extension) || js::is_declaration(name) {
            return None;
        }
        if matches!(extension, "vue" | "svelte" | "astro" | "html")
            && let Some((scripts, dialect)) = js::scripts_of(&text::decode(content))
        {
            return Some(self.memo.code(Digest::of(scripts.as_bytes()), dialect, scripts.as_bytes()));
        }
        // Under any other name it is code if it parses, or if it has an import that shows even so.
        let facts = self.memo.code(sha256, Dialect::JavaScript, content);
        (facts.problems.iter().all(|problem| problem.code != Code::ParseFailed) || !facts.loads.is_empty())
            .then_some(facts)
    }
}

/// Takes the map from each bundle past the first few that name it: each would repeat all its records.
pub(super) fn limit_sharing(facts: &mut [Facts]) {
    let mut users: FxHashMap<String, usize> = FxHashMap::default();
    for map in facts.iter_mut().filter_map(|facts| if let Facts::Code(code) = facts { code.map.as_mut() } else { None })
    {
        let Some(place) = map.place.clone().filter(|place| place.starts_with('/') && !map.contents.modules.is_empty())
        else {
            continue;
        };
        if *users.entry(place.clone()).and_modify(|count| *count += 1).or_insert(1) > limits::MAP_BUNDLES {
            *map = BundleMap::read(
                &place,
                Err(Problem::new(Code::MapTooLarge, format!("over {} bundles name this map", limits::MAP_BUNDLES))),
            );
        }
    }
}

/// A bundled package's own `package.json` among the sources states its version.
fn with_manifest_version(mention: Mention, name: &str, content: Option<&[u8]>) -> Mention {
    let own = content.filter(|_| name.ends_with(&format!("node_modules/{}/package.json", mention.name)));
    let manifest = own.and_then(|content| Manifest::parse(&text::decode(content)).ok());
    let stated =
        manifest.filter(|manifest| manifest.name.as_ref() == Some(&mention.name)).and_then(|manifest| manifest.version);
    Mention {
        version: mention.version.or(stated.filter(|version| crate::formats::manifest::naming::is_version(version))),
        ..mention
    }
}
