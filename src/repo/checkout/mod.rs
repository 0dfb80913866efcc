//! A tree as a repository: its own files, its projects, and its tests.

pub mod commands;
mod testing;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashMap;

use crate::catalog::{self, Tool};
use crate::formats::manifest::Manifest;
use crate::input::{Selection, Tree};
use crate::limits;
use crate::record::Code;
use crate::scan::resolve::{Manifests, Resolver};
use crate::scan::{self, Layout, Options, Scanner};
use crate::support::{path, text};
use crate::views::Inventory;

pub struct Repo {
    pub tree: Tree,
    /// Where it lies on disk.
    pub root: PathBuf,
    /// The paths of its own files, and of links to files or to nothing, sorted.
    sources: Vec<String>,
    layout: OnceLock<(Manifests, Layout)>,
    /// The host's version of Node, once it was asked.
    pub local_node: OnceLock<Option<String>>,
}

/// A folder with a `package.json` of the repository's own.
#[derive(Clone, Copy)]
pub struct Project<'r> {
    pub folder: &'r str,
    /// `None` if it cannot be read.
    pub manifest: Option<&'r Manifest>,
}

/// Tells a repository's own files from those that a package manager or a build put there.
struct Ignored<'t> {
    tree: &'t Tree,
    /// For each folder, whether it is ignored, and its `.gitignore`.
    folders: FxHashMap<&'t str, (bool, Option<Gitignore>)>,
}

impl<'t> Ignored<'t> {
    fn holds(&mut self, file: &'t str) -> bool {
        let unknown: Vec<_> =
            path::ancestors(path::parent(file)).take_while(|folder| !self.folders.contains_key(folder)).collect();
        for folder in unknown.into_iter().rev() {
            let ignored = folder != "/"
                && (matches!(path::name(folder), "node_modules" | ".yarn")
                    || folder.ends_with('!')
                    || self.matches(folder, true));
            self.folders.insert(folder, (ignored, (!ignored).then(|| self.rules(folder)).flatten()));
        }
        self.matches(file, false)
            || matches!(path::name(file), ".pnp.cjs" | ".pnp.js" | ".pnp.loader.mjs" | "node_modules")
    }

    fn rules(&self, folder: &str) -> Option<Gitignore> {
        let bytes = self
            .tree
            .read(self.tree.file(&path::child(folder, ".gitignore"))?, limits::IGNORE_BYTES, Code::FileTooLarge)
            .ok()?;
        let mut rules = GitignoreBuilder::new(folder);
        // git skips a line that is no pattern too.
        text::decode(&bytes).lines().for_each(|line| drop(rules.add_line(None, line)));
        rules.build().ok()
    }

    /// The nearest `.gitignore` that has a rule for the path decides.
    fn matches(&self, path: &str, is_folder: bool) -> bool {
        let rules = path::ancestors(path::parent(path)).filter_map(|folder| self.folders[folder].1.as_ref());
        self.folders[path::parent(path)].0
            || rules
                .map(|rules| rules.matched(path, is_folder))
                .find(|found| !found.is_none())
                .is_some_and(|found| found.is_ignore())
    }
}

pub fn is_fixture(place: &str) -> bool {
    place.split('/').any(|name| catalog::lists(&catalog::REPOSITORY.tests.fixtures, name))
}

impl Repo {
    /// `outputs` are places on disk that a command fills, and that are no part of the repository even where they lie in it.
    pub fn new(tree: Tree, root: &Path, outputs: &[PathBuf]) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let outputs = outputs.iter().filter_map(|output| output.strip_prefix(&root).ok());
        let outputs: Vec<_> = outputs.map(path::of_inner).collect();
        let mut ignored = Ignored { tree: &tree, folders: FxHashMap::default() };
        let links = tree.links_under("/").iter().map(|link| &**link).filter(|link| tree.folder(link).is_none());
        let unread = tree.problems().iter().map(|(path, _)| path.as_str()).filter(|path| *path != "/");
        let all = tree.files().iter().map(|file| &*file.path).chain(links).chain(unread);
        let own =
            all.filter(|file| !ignored.holds(file) && outputs.iter().all(|output| path::below(output, file).is_none()));
        let sources = own.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect();
        Self { sources, tree, root, layout: OnceLock::new(), local_node: OnceLock::new() }
    }

    /// One in which every file is its own, whatever `.gitignore` says.
    pub fn whole(tree: Tree, root: &Path) -> Self {
        let sources = tree.files().iter().map(|file| file.path.to_string()).collect();
        Self { sources, tree, root: root.to_owned(), layout: OnceLock::new(), local_node: OnceLock::new() }
    }

    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    pub fn is_source(&self, file: &str) -> bool {
        self.sources.binary_search_by(|source| source.as_str().cmp(file)).is_ok()
    }

    pub fn sources_under(&self, folder: &str) -> &[String] {
        crate::input::with_prefix(&self.sources, &path::child(folder, ""), String::as_str)
    }

    /// The own files that fit one of the catalog's file patterns.
    pub fn named<'r>(&'r self, patterns: &'r [impl AsRef<str>]) -> impl Iterator<Item = &'r str> {
        self.sources.iter().map(String::as_str).filter(|file| catalog::names(patterns, file))
    }

    /// The same, without test data.
    pub fn in_use<'r>(&'r self, patterns: &'r [impl AsRef<str>]) -> impl Iterator<Item = &'r str> {
        self.named(patterns).filter(|file| !is_fixture(file))
    }

    /// The own files whose rooted paths fit a pattern, in which `*` is any text.
    pub fn fitting<'r>(&'r self, pattern: &'r str) -> impl Iterator<Item = &'r str> {
        let start = pattern.split('*').next().unwrap_or(pattern);
        crate::input::with_prefix(&self.sources, start, String::as_str)
            .iter()
            .map(String::as_str)
            .filter(|file| catalog::fits(pattern, file))
    }

    fn parts(&self) -> &(Manifests, Layout) {
        self.layout.get_or_init(|| {
            let manifests = Manifests::read(&self.tree);
            let mut layout = scan::layout(&Resolver::new(&self.tree, &manifests));
            // The root counts even where its manifest only sets a flag, or cannot be read.
            layout.projects.insert("/".to_owned());
            layout.projects.retain(|folder| {
                self.is_source(&path::child(folder, "package.json"))
                    && (!is_fixture(folder) || layout.workspaces.contains(folder))
            });
            layout.workspaces.retain(|folder| layout.projects.contains(folder));
            layout.problems.retain(|(file, _)| self.is_source(file) && !is_fixture(file));
            (manifests, layout)
        })
    }

    pub fn layout(&self) -> &Layout {
        &self.parts().1
    }

    pub fn resolver(&self) -> Resolver<'_> {
        Resolver::new(&self.tree, &self.parts().0)
    }

    pub fn projects(&self) -> impl Iterator<Item = Project<'_>> {
        self.layout().projects.iter().map(|folder| Project { folder, manifest: self.parts().0.get(folder) })
    }

    /// The project at the root, or else the one nearest to it.
    pub fn main_project(&self) -> Option<Project<'_>> {
        self.projects().min_by_key(|project| path::ancestors(project.folder).count())
    }

    pub fn project_of(&self, file: &str) -> Option<Project<'_>> {
        let folder = path::ancestors(file).find_map(|folder| self.layout().projects.get(folder))?;
        Some(Project { folder, manifest: self.parts().0.get(folder) })
    }

    /// What shows that a project uses a tool: a dependency, a file or a script.
    pub fn signs(&self, project: Project, tool: &Tool) -> Vec<String> {
        let manifest = path::child(project.folder, "package.json");
        let (manifest, mut signs) = (path::relative(&manifest), Vec::new());
        for dependency in project
            .manifest
            .iter()
            .flat_map(|manifest| &manifest.dependencies)
            .filter(|dependency| tool.packages.contains(&dependency.name))
        {
            signs.push(format!("{manifest}: {}.{}", dependency.kind.field(), dependency.name));
        }
        for pattern in &tool.files {
            let pattern = path::child(project.folder, pattern);
            signs.extend(
                self.fitting(&pattern)
                    .filter(|file| path::parent(file) == project.folder)
                    .map(|file| path::relative(file).to_owned()),
            );
        }
        for (name, script) in
            project.manifest.iter().filter(|_| !tool.phrases.is_empty()).flat_map(|manifest| &manifest.scripts.0)
        {
            signs.extend(commands::says(script, &tool.phrases).then(|| format!("{manifest}: scripts.{name}")));
        }
        signs
    }

    fn scan(&self, wanted: impl Fn(&str) -> bool) -> io::Result<Inventory> {
        let files = self
            .tree
            .files()
            .iter()
            .map(|file| &*file.path)
            .chain(self.tree.problems().iter().map(|(path, _)| path.as_str()));
        let files: BTreeSet<_> =
            files.chain(self.tree.links_under("/").iter().map(|link| &**link)).filter(|file| wanted(file)).collect();
        let selection = Selection::only(files.into_iter().map(str::to_owned).collect());
        Ok(Inventory::of(&Scanner::new(Options { selection, ..Options::default() })?.scan(&self.tree)))
    }

    /// A scan of its own files, and perhaps of those in `node_modules`.
    pub fn scan_code(&self, with_dependencies: bool) -> io::Result<Inventory> {
        self.scan(|file| self.is_source(file) || with_dependencies && file.contains("/node_modules/"))
    }

    /// A scan that reads no code: the package graph, install scripts and addon files.
    pub fn scan_packages(&self) -> io::Result<Inventory> {
        let patterns = package_files();
        self.scan(|file| catalog::names(&patterns, file) && !file.ends_with("js"))
    }
}

/// The files that [`Repo::scan_packages`] reads.
pub fn package_files() -> Vec<&'static str> {
    let lockfiles = crate::formats::lockfile::NAMES.iter().flat_map(|names| *names).copied();
    ["package.json", "pnpm-workspace.yaml", "lerna.json", "binding.gyp", "*.node", ".pnp.*"]
        .into_iter()
        .chain(lockfiles)
        .collect()
}
