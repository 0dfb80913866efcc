//! Reads every `package.json` of a tree once, and answers which of them governs a file and where Node looks for
//! packages.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::formats::manifest::Manifest;
use crate::input::Tree;
use crate::limits;
use crate::record::{Code, Format, Problem};
use crate::support::{path, text};

/// The manifests of a tree, by folder.
pub struct Manifests {
    by_folder: FxHashMap<String, Result<Manifest, Problem>>,
    /// Whether the input is itself a `node_modules` folder.
    root_is_modules: bool,
    /// The folders of the archives and executables in the input. No search leads out of one.
    walls: FxHashSet<String>,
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
        // The output must not depend on the input's own name. So a `node_modules` that is scanned alone is recognised
        // by what package managers leave in it.
        let files = ["/.package-lock.json", "/.modules.yaml", "/.yarn-integrity", "/.yarn-state.yml"];
        let marked = files.iter().any(|mark| tree.file(mark).is_some())
            || ["/.bin", "/.pnpm", "/.bun"].iter().any(|mark| tree.folder(mark).is_some());
        let root_is_modules = marked && !by_folder.contains_key("/") && tree.folder("/node_modules").is_none();
        Self { by_folder, root_is_modules, walls: tree.wrappings().map(|(folder, _)| folder.to_owned()).collect() }
    }

    /// Yields a folder and those above it, as far as code in it can see: to the top of its archive, or else to the root.
    pub fn upwards<'p>(&self, folder: &'p str) -> impl Iterator<Item = &'p str> {
        let is_top = |folder: &str| folder == "/" || folder.ends_with('!') && self.walls.contains(folder);
        std::iter::successors(Some(folder), move |folder| (!is_top(folder)).then(|| path::parent(folder)))
    }

    /// Returns each folder with its manifest, sorted so that a folder comes before those in it.
    pub fn all(&self) -> Vec<(&str, &Result<Manifest, Problem>)> {
        let mut all: Vec<_> = self.by_folder.iter().map(|(folder, manifest)| (folder.as_str(), manifest)).collect();
        all.sort_unstable_by_key(|(folder, _)| *folder);
        all
    }

    /// Returns the manifest of a real folder, or `None` if it has none that can be read.
    pub fn get(&self, folder: &str) -> Option<&Manifest> {
        self.by_folder.get(folder)?.as_ref().ok()
    }

    /// Returns the nearest folder with a `package.json` from `folder` up. Like Node, it stops at a `node_modules`.
    pub fn scope<'p>(&self, folder: &'p str) -> Option<&'p str> {
        self.upwards(folder)
            .take_while(|folder| !self.is_modules(folder))
            .find(|folder| self.by_folder.contains_key(*folder))
    }

    /// Returns the module system in which Node runs a file, given the one that its syntax shows.
    pub fn format(&self, path: &str, syntax: Option<Format>) -> Format {
        let manifest = || self.get(self.scope(path::parent(path))?);
        match path::extension(path) {
            "cjs" | "cts" => Format::Cjs,
            "mjs" | "mts" => Format::Esm,
            _ if syntax == Some(Format::Esm) || manifest().is_some_and(|manifest| manifest.is_module) => Format::Esm,
            _ => Format::Cjs,
        }
    }

    /// Returns whether a folder is a `node_modules`.
    pub fn is_modules(&self, folder: &str) -> bool {
        folder.ends_with("/node_modules") || self.root_is_modules && folder == "/"
    }

    /// Returns the `node_modules` folders that code in `folder` searches, the nearest first. They need not exist.
    pub fn module_folders(&self, folder: &str) -> impl Iterator<Item = String> {
        let searched = self.upwards(folder).filter(|folder| !folder.ends_with("/node_modules"));
        searched
            .map(|folder| if self.is_modules(folder) { folder.to_owned() } else { path::child(folder, "node_modules") })
    }
}
