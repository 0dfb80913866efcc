//! Builds the import graph from the edges of a scan and the loads that `tooling` finds.
//!
//! A scan resolves imports as Node does, in the tree as it is. A checkout is often neither installed nor built, and its
//! tests run through a bundler. So an import that the scan left unresolved is tried again here: leniently, as a
//! workspace, and as an alias. An import of a built file also leads to the source that it was probably built from.

use std::collections::{BTreeMap, BTreeSet};

use super::imports::{Import, Imports};
use super::tooling;
use crate::catalog::{self, REPOSITORY};
use crate::formats::manifest::naming;
use crate::js::{Dialect, is_component, is_declaration};
use crate::record::{Edge, EdgeType, Reason, Record, Resolution, Step};
use crate::repo::checkout::{Project, Repo};
use crate::scan::resolve::{Found, Mode, Resolver};
use crate::support::path;
use crate::views::Inventory;

struct GraphBuilder<'r> {
    repo: &'r Repo,
    resolver: Resolver<'r>,
    /// The repository's projects, by their package names.
    workspaces: BTreeMap<&'r str, Project<'r>>,
    /// The names of the dependencies of all projects.
    declared: BTreeSet<&'r str>,
    imports: Imports,
}

impl Imports {
    /// Builds the graph from a scan of the repository. It parses code, so call it on a scanner's worker thread.
    pub fn new(repo: &Repo, inventory: &Inventory) -> Self {
        let workspaces = repo.manifests().filter_map(|(project, manifest)| Some((manifest.name.as_deref()?, project)));
        let dependencies = repo.manifests().flat_map(|(_, manifest)| &manifest.dependencies);
        let mut builder = GraphBuilder {
            repo,
            resolver: repo.resolver(),
            workspaces: workspaces.collect(),
            declared: dependencies.map(|dependency| dependency.name.as_str()).collect(),
            imports: Self::default(),
        };
        // The modules that are recovered from a bundle are not files of the repository.
        let is_from_bundle = |record: &Record| record.basis().resolver_trace.value(Step::Bundle).is_some();
        for record in inventory.records().iter().filter(|record| !is_from_bundle(record)) {
            match record {
                Record::Edge(edge) if !matches!(edge.edge_type, EdgeType::Capability | EdgeType::Dependency) => {
                    builder.add_edge(edge)
                }
                Record::Diagnostic(diagnostic)
                    if Dialect::of(&diagnostic.path).is_some() || is_component(&diagnostic.path) =>
                {
                    let cause = format!("is not analysed whole ({})", diagnostic.code);
                    builder.imports.uncertain.insert(diagnostic.path.to_string(), cause);
                }
                _ => {}
            }
        }
        for file in repo.sources() {
            builder.add_tooling_loads(file);
        }
        builder.imports
    }
}

impl GraphBuilder<'_> {
    /// Records that an import leads to `to`. `sure` is false for a guess.
    fn add(&mut self, import: &Import, to: &str, sure: bool) {
        let import = Import { to: to.to_owned(), sure: import.sure && sure, ..import.clone() };
        self.imports.to.entry(to.to_owned()).or_default().push(import);
    }

    /// Records that an import could lead anywhere, unless its file has such a cause already.
    fn add_uncertain(&mut self, import: &Import, cause: String) {
        self.imports.uncertain.entry(import.from.clone()).or_insert(cause);
    }

    fn add_edge(&mut self, edge: &Edge) {
        let Some(position) = edge.evidence.first() else { return };
        let specifier = edge.basis.resolver_trace.value(Step::Specifier).unwrap_or_default();
        let import = Import {
            from: edge.from.to_string(),
            line: position.line,
            column: position.column,
            specifier: specifier.to_owned(),
            to: edge.to.clone(),
            sure: !specifier.contains('*'),
            types_only: edge.basis.reason == Reason::ImportType,
        };
        if catalog::matches_any(&REPOSITORY.tests.folder_loaders, specifier) && !import.types_only {
            self.add_uncertain(&import, format!("loads a folder through {specifier}"));
        }
        let is_own_declaration = is_declaration(&edge.to) && !edge.to.contains("/node_modules/");
        match edge.resolution {
            // A declaration file has no code, so the file that runs is still to be found.
            Some(Resolution::File) if is_own_declaration && !import.types_only => {
                self.add(&import, &edge.to, true);
                self.add_unresolved(&import);
            }
            Some(Resolution::File) => self.add_resolved(&import, &edge.to),
            Some(Resolution::Unresolved) if edge.edge_type == EdgeType::Import => self.add_unresolved(&import),
            Some(Resolution::Dynamic) if edge.edge_type == EdgeType::Import && edge.to.starts_with('*') => {
                self.add_uncertain(&import, tooling::computed_at(import.line))
            }
            Some(Resolution::Builtin) => self.add(&import, &edge.to, true),
            _ => {}
        }
    }

    fn add_tooling_loads(&mut self, file: &str) {
        let loads = tooling::loads(self.repo, file);
        if let Some(cause) = loads.uncertain {
            self.imports.uncertain.insert(file.to_owned(), cause);
        }
        for import in &loads.named {
            self.add_unresolved(import);
        }
        for import in &loads.guessed {
            if let Some(source) = self.resolve_to_source(path::parent(file), &import.specifier) {
                self.add(import, &source, false);
            }
        }
    }

    /// Returns the file or builtin module that a test runner or a bundler would find from a folder.
    ///
    /// It resolves as if from a TypeScript file, so TypeScript's endings and `paths` count whatever the language.
    fn resolve_leniently(&self, folder: &str, specifier: &str) -> Option<String> {
        match self.resolver.resolve(&path::child(folder, "_.ts"), specifier, Mode::Import).found? {
            Found::File(index) => {
                let file = &self.repo.tree.files()[index].path;
                if is_declaration(file) { None } else { Some(file.to_string()) }
            }
            Found::Builtin(name) => Some(name),
        }
    }

    /// Works like [`Self::resolve_leniently`], but accepts only one of the repository's own files.
    fn resolve_to_source(&self, folder: &str, specifier: &str) -> Option<String> {
        self.resolve_leniently(folder, specifier).filter(|file| self.repo.is_source(file))
    }

    /// Records an import whose target is known, and the source behind the target if that is a built file.
    fn add_resolved(&mut self, import: &Import, to: &str) {
        self.add(import, to, true);
        if !to.starts_with('/') || to.contains("/node_modules/") {
            return;
        }
        // An ignored file that is no known build output could have been made from anything.
        if !self.add_sources_of_built(import, to) && !self.repo.is_source(to) {
            self.add_uncertain(import, format!("loads {}, which git ignores", path::relative(to)));
        }
    }

    /// Leads an import of a path such as `dist/a.js` to its source in `src`, or to all of `src` if none has that name.
    /// Returns false, and adds nothing, if the path is not build output.
    fn add_sources_of_built(&mut self, import: &Import, target: &str) -> bool {
        let Some(project) = self.repo.project_of(target) else { return false };
        let inner = path::below(project.folder, target).unwrap_or_default();
        let (top, rest) = inner.split_once('/').unwrap_or((inner, "index"));
        let src = path::child(project.folder, "src");
        // An import from one file of `lib` to another shows nothing about a build.
        let is_internal = path::below(&path::child(project.folder, top), &import.from).is_some();
        if !catalog::matches_any(&REPOSITORY.tests.built, top) || self.repo.tree.folder(&src).is_none() || is_internal {
            return false;
        }
        let stem = [".d.ts", ".js", ".mjs", ".cjs"].iter().find_map(|ending| rest.strip_suffix(ending)).unwrap_or(rest);
        // A build may keep the folder `src`, or add one for each module system, as in `dist/esm/a.js`.
        let mut stems = [stem].into_iter().chain(stem.split_once('/').map(|(_, inner)| inner));
        match stems.find_map(|stem| self.resolve_to_source(&src, &format!("./{stem}"))) {
            Some(source) => self.add(import, &source, false),
            None if self.repo.is_source(target) => {}
            None => self.add_all_under(import, &src),
        }
        true
    }

    /// Records that an import may lead to any code in a folder, except tests.
    fn add_all_under(&mut self, import: &Import, folder: &str) {
        for file in self.repo.sources_under(folder) {
            if Dialect::of(file).is_some() && !catalog::matches_file(&REPOSITORY.tests.named, file) {
                self.add(import, file, false);
            }
        }
    }

    /// Records an import that the scan did not resolve. If nothing explains it, its file becomes uncertain.
    fn add_unresolved(&mut self, import: &Import) {
        let folder = path::parent(&import.from);
        let specifier = import.specifier.split('?').next().unwrap_or_default();
        if let Some(found) = self.resolve_leniently(folder, specifier) {
            self.add_resolved(import, &found);
            return;
        }
        let is_explained = if path::is_relative(specifier) {
            self.add_missing_path(import, &path::join(folder, specifier))
        } else {
            self.add_missing_package(import, specifier)
        };
        if !is_explained && !import.types_only && self.repo.is_source(&import.from) {
            self.add_uncertain(import, format!("imports {specifier} at line {}, which is not found", import.line));
        }
    }

    /// Records an import of a path that does not exist. Returns whether a missing build explains that: the path is
    /// build output, or a project's folder as in `require('..')`.
    fn add_missing_path(&mut self, import: &Import, target: &str) -> bool {
        self.add(import, target, true);
        if self.add_sources_of_built(import, target) {
            return true;
        }
        let Some(project) = self.repo.projects().find(|project| project.folder == target) else { return false };
        self.add_workspace(import, project, "");
        true
    }

    /// Records an import of a bare specifier that is not installed. Returns whether it is a workspace, an alias, or
    /// something from outside the repository.
    fn add_missing_package(&mut self, import: &Import, specifier: &str) -> bool {
        self.add(import, specifier, true);
        let (name, subpath) = naming::split_specifier(specifier);
        if let Some(&workspace) = self.workspaces.get(name) {
            self.add_workspace(import, workspace, subpath);
            return true;
        }
        if self.declared.contains(name) || path::scheme(specifier).is_some() {
            return true;
        }
        let project = self.repo.project_of(&import.from);
        if let Some(source) = project.and_then(|project| self.guess_alias(project, specifier)) {
            self.add(import, &source, false);
            return true;
        }
        // An undeclared name is taken for a package, unless it looks like an alias: scoped, or the name of a folder.
        let is_folder = |project: Project| self.repo.tree.folder(&path::child(project.folder, name)).is_some();
        naming::is_name(name) && !name.starts_with('@') && !project.is_some_and(is_folder)
    }

    /// Returns the source that a specifier would name if it were an alias.
    ///
    /// Aliases are defined in a test runner's settings, which are code and are not read. Most of them stand for `src` or
    /// for the project's folder, as in `@/a` and `src/a`.
    fn guess_alias(&self, project: Project, specifier: &str) -> Option<String> {
        let (first, rest) = specifier.split_once('/')?;
        let paths = match first.strip_prefix(['@', '~', '#', '$']) {
            Some(name) => vec![format!("{name}/{rest}"), rest.to_owned(), specifier.to_owned()],
            None => vec![specifier.to_owned()],
        };
        let mut candidates = paths.iter().flat_map(|path| [format!("./src/{path}"), format!("./{path}")]);
        candidates.find_map(|candidate| self.resolve_to_source(project.folder, &candidate))
    }

    /// Records an import of a workspace that is not linked into `node_modules`, or not built.
    fn add_workspace(&mut self, import: &Import, project: Project, subpath: &str) {
        let name = project.manifest.and_then(|manifest| manifest.name.as_deref()).unwrap_or_default();
        let by_name = self.resolve_leniently(project.folder, &format!("{name}{subpath}"));
        let found = by_name.or_else(|| self.resolve_leniently(project.folder, &format!(".{subpath}")));
        if let Some(found) = found.filter(|found| path::below(project.folder, found).is_some()) {
            self.add_resolved(import, &found);
            return;
        }
        if subpath.is_empty()
            && let Some(main) = project.manifest.and_then(|manifest| manifest.main.as_deref())
            && self.add_sources_of_built(import, &path::join(project.folder, main))
        {
            return;
        }
        match self.resolve_leniently(project.folder, &format!("./src{subpath}")) {
            Some(source) => self.add(import, &source, false),
            None => self.add_all_under(import, project.folder),
        }
    }
}
