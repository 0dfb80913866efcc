//! Every `package.json` of a tree, read once, and the `node_modules` folders that a lookup visits.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::formats::manifest::Manifest;
use crate::input::Tree;
use crate::limits;
use crate::record::{Code, Format, Problem};
use crate::support::{path, text};

pub struct Manifests {
    by_folder: FxHashMap<String, Result<Manifest, Problem>>,
    root_is_modules: bool,
}

impl Manifests {
    pub fn read(tree: &Tree) -> Self {
        let paths = tree.files().iter().map(|file| &file.path).chain(tree.links_under("/"));
        let paths: Vec<_> = paths.filter(|path| path.ends_with("/package.json")).collect();
        let by_folder: FxHashMap<_, _> = paths
            .par_iter()
            .filter_map(|path| {
                let bytes = tree.read(tree.file(path)?, limits::MANIFEST_BYTES, Code::ManifestTooLarge);
                Some((path::parent(path).to_owned(), bytes.and_then(|bytes| Manifest::parse(&text::decode(&bytes)))))
            })
            .collect();
        // The input's own name may not matter, so a `node_modules` that is given alone is told by what managers leave in it.
        let marked = ["/.package-lock.json", "/.modules.yaml", "/.yarn-integrity", "/.yarn-state.yml"]
            .iter()
            .any(|mark| tree.file(mark).is_some())
            || ["/.bin", "/.pnpm", "/.bun"].iter().any(|mark| tree.folder(mark).is_some());
        Self {
            root_is_modules: marked && !by_folder.contains_key("/") && tree.folder("/node_modules").is_none(),
            by_folder,
        }
    }

    /// Each folder with its manifest, sorted so that a folder comes before those in it.
    pub fn all(&self) -> Vec<(&str, &Result<Manifest, Problem>)> {
        let mut all: Vec<_> = self.by_folder.iter().map(|(folder, manifest)| (folder.as_str(), manifest)).collect();
        all.sort_unstable_by_key(|(folder, _)| *folder);
        all
    }

    /// The manifest of a real folder, if it can be read.
    pub fn get(&self, folder: &str) -> Option<&Manifest> {
        self.by_folder.get(folder)?.as_ref().ok()
    }

    /// The nearest folder with a `package.json` from `folder` up, as Node looks for it.
    pub fn scope<'p>(&self, folder: &'p str) -> Option<&'p str> {
        path::ancestors(folder)
            .take_while(|folder| !self.is_modules(folder))
            .find(|folder| self.by_folder.contains_key(*folder))
    }

    /// The module system in which Node runs a file, given the one that its syntax shows.
    pub fn format(&self, path: &str, syntax: Option<Format>) -> Format {
        let declared = || {
            self.scope(path::parent(path))
                .and_then(|folder| self.get(folder))
                .is_some_and(|manifest| manifest.is_module)
        };
        match path::extension(path) {
            "cjs" | "cts" => Format::Cjs,
            "mjs" | "mts" => Format::Esm,
            _ if syntax == Some(Format::Esm) || declared() => Format::Esm,
            _ => Format::Cjs,
        }
    }

    pub fn is_modules(&self, folder: &str) -> bool {
        folder.ends_with("/node_modules") || self.root_is_modules && folder == "/"
    }

    /// The `node_modules` folders that code in `folder` searches, the nearest first. They need not exist.
    pub fn module_folders(&self, folder: &str) -> impl Iterator<Item = String> {
        let searched = path::ancestors(folder).filter(|folder| !folder.ends_with("/node_modules"));
        searched
            .map(|folder| if self.is_modules(folder) { folder.to_owned() } else { path::child(folder, "node_modules") })
    }
}
