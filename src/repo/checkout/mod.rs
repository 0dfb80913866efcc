//! Views a file tree as a source repository: its own files, its projects, and its tests.
//!
//! A scan reads everything in a tree. The repository commands care about the files that people wrote, so [`Repo`] sets
//! those apart from what is installed or ignored. All paths here are rooted, as in `/src/a.js`.

pub mod commands;
mod ignored;
mod testing;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::catalog::{self, Tool};
use crate::formats::manifest::Manifest;
use crate::input::{Selection, Tree, with_prefix};
use crate::scan::resolve::{Manifests, Resolver};
use crate::scan::{self, Layout, Options, Scanner};
use crate::support::path;
use crate::views::Inventory;
use ignored::IgnoreRules;

/// A source repository.
pub struct Repo {
    pub tree: Tree,
    /// The repository's path on disk.
    pub root: PathBuf,
    /// The sorted paths of the repository's own files, including its links to files and its broken links.
    sources: Vec<String>,
    /// The manifests and the projects, which are read on first use.
    layout: OnceLock<(Manifests, Layout)>,
    /// The host's version of Node, kept here so that Node is started only once.
    pub local_node: OnceLock<Option<String>>,
}

/// A folder with a `package.json` of the repository's own.
#[derive(Clone, Copy)]
pub struct Project<'r> {
    pub folder: &'r str,
    /// The manifest, or `None` if it cannot be read.
    pub manifest: Option<&'r Manifest>,
}

impl Project<'_> {
    /// Returns the rooted path of the project's `package.json`.
    pub fn manifest_path(self) -> String {
        path::child(self.folder, "package.json")
    }
}

/// Returns whether a path is, or lies in, a folder of test data such as `fixtures`.
pub fn is_fixture(path: &str) -> bool {
    path.split('/').any(|name| catalog::matches_any(&catalog::REPOSITORY.tests.fixtures, name))
}

impl Repo {
    /// Makes a repository whose own files are those that are neither installed nor ignored.
    ///
    /// `outputs` are the paths on disk that the command writes. They are never among its own files.
    pub fn new(tree: Tree, root: &Path, outputs: &[PathBuf]) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let outputs = outputs.iter().filter_map(|output| output.strip_prefix(&root).ok());
        let outputs: Vec<_> = outputs.map(path::from_relative).collect();
        let is_output = |file: &str| outputs.iter().any(|output| path::below(output, file).is_some());
        let mut rules = IgnoreRules::new(&tree);
        let files = tree.files().iter().map(|file| &*file.path);
        let links = tree.links_under("/").iter().map(|link| &**link).filter(|link| tree.folder(link).is_none());
        let unread = tree.problems().iter().map(|(path, _)| path.as_str()).filter(|path| *path != "/");
        let own = files.chain(links).chain(unread).filter(|file| !rules.ignores(file) && !is_output(file));
        let sources = own.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect();
        Self { sources, tree, root, layout: OnceLock::new(), local_node: OnceLock::new() }
    }

    /// Makes a repository in which every file is its own, whatever `.gitignore` says.
    pub fn whole(tree: Tree, root: &Path) -> Self {
        let sources = tree.files().iter().map(|file| file.path.to_string()).collect();
        Self { sources, tree, root: root.to_owned(), layout: OnceLock::new(), local_node: OnceLock::new() }
    }

    /// Returns the repository's own files, sorted.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// Returns whether a file is one of the repository's own.
    pub fn is_source(&self, file: &str) -> bool {
        self.sources.binary_search_by(|source| source.as_str().cmp(file)).is_ok()
    }

    /// Returns the own files in a folder, at any depth.
    pub fn sources_under(&self, folder: &str) -> &[String] {
        with_prefix(&self.sources, &path::child(folder, ""), String::as_str)
    }

    /// Returns the own files that match one of some file patterns, which are written as in the catalog.
    pub fn named<'r>(&'r self, patterns: &'r [impl AsRef<str>]) -> impl Iterator<Item = &'r str> {
        self.sources.iter().map(String::as_str).filter(|file| catalog::matches_file(patterns, file))
    }

    /// Works like [`Self::named`], but leaves out test data.
    pub fn named_outside_fixtures<'r>(&'r self, patterns: &'r [impl AsRef<str>]) -> impl Iterator<Item = &'r str> {
        self.named(patterns).filter(|file| !is_fixture(file))
    }

    /// Returns the own files whose rooted paths match a pattern, in which `*` is any text.
    pub fn matching<'r>(&'r self, pattern: &'r str) -> impl Iterator<Item = &'r str> {
        let prefix = pattern.split('*').next().unwrap_or(pattern);
        let candidates = with_prefix(&self.sources, prefix, String::as_str);
        candidates.iter().map(String::as_str).filter(|file| catalog::wildcard_matches(pattern, file))
    }

    /// Returns all manifests of the tree, and the layout of only those projects that are the repository's own.
    fn loaded(&self) -> &(Manifests, Layout) {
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

    /// Returns the folders of the repository's projects and workspaces.
    pub fn layout(&self) -> &Layout {
        &self.loaded().1
    }

    pub fn resolver(&self) -> Resolver<'_> {
        Resolver::new(&self.tree, &self.loaded().0)
    }

    /// Returns the repository's projects, sorted by folder.
    pub fn projects(&self) -> impl Iterator<Item = Project<'_>> {
        self.layout().projects.iter().map(|folder| Project { folder, manifest: self.loaded().0.get(folder) })
    }

    /// Returns the projects whose manifests can be read, each with its manifest.
    pub fn manifests(&self) -> impl Iterator<Item = (Project<'_>, &Manifest)> {
        self.projects().filter_map(|project| Some((project, project.manifest?)))
    }

    /// Returns the project at the root, or else the one nearest to it.
    pub fn main_project(&self) -> Option<Project<'_>> {
        self.projects().min_by_key(|project| path::ancestors(project.folder).count())
    }

    /// Returns the innermost project that a path lies in.
    pub fn project_of(&self, file: &str) -> Option<Project<'_>> {
        let folder = path::ancestors(file).find_map(|folder| self.layout().projects.get(folder))?;
        Some(Project { folder, manifest: self.loaded().0.get(folder) })
    }

    /// Returns the evidence that a project uses a tool: its dependencies on it, its files for it, and its scripts that
    /// run it.
    pub fn tool_evidence(&self, project: Project, tool: &Tool) -> Vec<String> {
        let manifest_path = project.manifest_path();
        let manifest_path = path::relative(&manifest_path);
        let mut signs = Vec::new();
        for dependency in project.manifest.iter().flat_map(|manifest| &manifest.dependencies) {
            if tool.packages.contains(&dependency.name) {
                signs.push(format!("{manifest_path}: {}.{}", dependency.kind.field(), dependency.name));
            }
        }
        for pattern in tool.files.iter().map(|name| path::child(project.folder, name)) {
            let files = self.matching(&pattern).filter(|file| path::parent(file) == project.folder);
            signs.extend(files.map(|file| path::relative(file).to_owned()));
        }
        for (name, script) in project.manifest.iter().flat_map(|manifest| &manifest.scripts.0) {
            if !tool.phrases.is_empty() && commands::runs_any(script, &tool.phrases) {
                signs.push(format!("{manifest_path}: scripts.{name}"));
            }
        }
        signs
    }

    /// Scans only those paths of the tree that `wanted` accepts.
    fn scan(&self, wanted: impl Fn(&str) -> bool) -> io::Result<Inventory> {
        let files = self.tree.files().iter().map(|file| &*file.path);
        let links = self.tree.links_under("/").iter().map(|link| &**link);
        let unread = self.tree.problems().iter().map(|(path, _)| path.as_str());
        let paths: BTreeSet<_> = files.chain(links).chain(unread).filter(|path| wanted(path)).collect();
        let selection = Selection::only(paths.into_iter().map(str::to_owned).collect());
        Ok(Inventory::of(&Scanner::new(Options { selection, ..Options::default() })?.scan(&self.tree)))
    }

    /// Scans the repository's own files, and with `with_dependencies` also those in `node_modules`.
    pub fn scan_code(&self, with_dependencies: bool) -> io::Result<Inventory> {
        self.scan(|file| self.is_source(file) || with_dependencies && file.contains("/node_modules/"))
    }

    /// Scans without reading any code, which gives the package graph, the install scripts and the addon files.
    pub fn scan_packages(&self) -> io::Result<Inventory> {
        let patterns = package_files();
        self.scan(|file| catalog::matches_file(&patterns, file) && !file.ends_with("js"))
    }
}

/// Returns the patterns of the files that [`Repo::scan_packages`] reads.
pub fn package_files() -> Vec<&'static str> {
    let lockfiles = crate::formats::lockfile::NAMES.iter().flat_map(|names| *names).copied();
    let others = ["package.json", "pnpm-workspace.yaml", "lerna.json", "binding.gyp", "*.node", ".pnp.*"];
    others.into_iter().chain(lockfiles).collect()
}
