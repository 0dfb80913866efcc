//! Finds the files that code names without loading or reading them itself: by a path that it builds, or by a plain string.

use super::content::is_code;
use super::program::Program;
use crate::js::summary::{NamedPath, PathBase};
use crate::scan::resolve::Mode;
use crate::support::path;

impl Program<'_> {
    /// Returns the file at a path that the file `from` builds, or the files in the folder at that path.
    pub fn files_at(&self, from: usize, named: &NamedPath) -> Vec<usize> {
        let own_folder = [path::parent(&self.tree.files()[from].path).to_owned()];
        let bases = match named.base {
            PathBase::OwnFolder => &own_folder[..],
            PathBase::WorkingFolder => &self.working_folders,
        };
        // The folder of a dependency's own code is mostly named to find its other files, which the scan follows.
        let may_hold_from = named.is_whole && self.is_own(from);
        let targets = bases.iter().filter_map(|base| path::join_within(base, &named.relative));
        targets.flat_map(|target| self.files_of(from, &target, may_hold_from)).collect()
    }

    /// Returns the files that a plain string in the file `from` names as a path, from that file's folder or a working folder.
    pub fn files_named(&self, from: usize, text: &str) -> Vec<usize> {
        let own_folder = path::parent(&self.tree.files()[from].path);
        // Of a glob, the folder before the first wildcard counts.
        let text = text.split_once('*').map_or(text, |(start, _)| &start[..start.rfind('/').unwrap_or(0)]);
        let mut targets = Vec::new();
        for base in self.working_folders.iter().map(String::as_str).chain([own_folder]) {
            // Most strings that start with a slash are routes. One is a path only if it spells out the folder that it lies in.
            if !text.starts_with('/') || base != "/" && path::below(base, text).is_some() {
                targets.extend(path::join_within(base, text));
            }
        }
        targets.sort();
        targets.dedup();
        targets.iter().flat_map(|target| self.files_of(from, target, false)).collect()
    }

    /// Returns the code that a plain string in the file `from` may name as a module: a dependency that its package declares, or a path.
    pub fn modules_named(&self, from: usize, text: &str) -> Vec<usize> {
        let (importer, manifests) = (&self.tree.files()[from].path, self.resolver.manifests);
        let manifest = manifests.scope(path::parent(importer)).and_then(|folder| manifests.get(folder));
        let mut dependencies = manifest.iter().flat_map(|manifest| &manifest.dependencies);
        let names = |name: &str| text.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        if dependencies.any(|dependency| names(&dependency.name)) {
            let resolve = |mode| self.resolver.resolve(importer, text, mode).file();
            [Mode::Require, Mode::Import].into_iter().filter_map(resolve).collect()
        } else if text.contains('/') || is_code(text) {
            self.code_among(self.files_named(from, text))
        } else {
            Vec::new()
        }
    }

    pub fn code_among(&self, mut files: Vec<usize>) -> Vec<usize> {
        files.retain(|&file| is_code(&self.tree.files()[file].path));
        files
    }

    /// Returns the file at a rooted path, or the files in the folder there. A `node_modules`, the whole package of `from` and the
    /// folders around that say too little, and give none.
    fn files_of(&self, from: usize, target: &str, may_hold_from: bool) -> Vec<usize> {
        let from = &self.tree.files()[from].path;
        let Some(folder) = self.tree.folder(target) else {
            return self.resolver.resolve(from, target, Mode::Require).file().into_iter().collect();
        };
        let holds = |inner: &str| inner == folder || path::below(folder, inner).is_some();
        let package = self.resolver.manifests.scope(path::parent(from)).unwrap_or("/");
        let is_too_wide = holds(package) || self.working_folders.iter().any(|working| holds(working));
        if is_too_wide || path::name(folder) == "node_modules" || holds(from) && !may_hold_from {
            return Vec::new();
        }
        self.tree.indices_under(folder, true).collect()
    }
}
