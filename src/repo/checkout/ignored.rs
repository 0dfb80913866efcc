//! Tells a repository's own files from those that a package manager or a build put there.
//!
//! It applies the `.gitignore` files of the tree as git does, without running git.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashMap;

use crate::input::Tree;
use crate::limits;
use crate::record::Code;
use crate::support::{path, text};

/// The ignore rules of a tree, which are read folder by folder as they are needed.
pub(super) struct IgnoreRules<'t> {
    tree: &'t Tree,
    /// For each folder seen so far, whether it is ignored, and its `.gitignore`.
    folders: FxHashMap<&'t str, (bool, Option<Gitignore>)>,
}

impl<'t> IgnoreRules<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self { tree, folders: FxHashMap::default() }
    }

    /// Returns whether a file is ignored by git, was installed by a package manager, or lies inside an archive.
    pub fn ignores(&mut self, file: &'t str) -> bool {
        let unseen = path::ancestors(path::parent(file)).take_while(|folder| !self.folders.contains_key(folder));
        for folder in Vec::from_iter(unseen).into_iter().rev() {
            let is_installed = matches!(path::name(folder), "node_modules" | ".yarn") || folder.ends_with('!');
            let is_ignored = folder != "/" && (is_installed || self.git_ignores(folder, true));
            let gitignore = if is_ignored { None } else { self.read_gitignore(folder) };
            self.folders.insert(folder, (is_ignored, gitignore));
        }
        self.git_ignores(file, false)
            || matches!(path::name(file), ".pnp.cjs" | ".pnp.js" | ".pnp.loader.mjs" | "node_modules")
    }

    fn read_gitignore(&self, folder: &str) -> Option<Gitignore> {
        let file = self.tree.file(&path::child(folder, ".gitignore"))?;
        let bytes = self.tree.read(file, limits::IGNORE_BYTES, Code::FileTooLarge).ok()?;
        let mut builder = GitignoreBuilder::new(folder);
        for line in text::decode(&bytes).lines() {
            // Git also skips a line that is not a valid pattern.
            let _ = builder.add_line(None, line);
        }
        builder.build().ok()
    }

    /// Returns whether the path's folder is ignored, or the nearest `.gitignore` with a rule for the path ignores it.
    /// Every folder above the path must have been seen.
    fn git_ignores(&self, path: &str, is_folder: bool) -> bool {
        let (is_parent_ignored, _) = self.folders[path::parent(path)];
        let gitignores = path::ancestors(path::parent(path)).filter_map(|folder| self.folders[folder].1.as_ref());
        let mut matches = gitignores.map(|gitignore| gitignore.matched(path, is_folder));
        is_parent_ignored || matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}
