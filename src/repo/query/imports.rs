//! The imports of a repository's own files, as they are before an install or a build too.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::tooling;
use crate::catalog::{self, REPOSITORY};
use crate::formats::manifest::naming;
use crate::js::{Dialect, is_declaration};
use crate::record::{Edge, EdgeType, Reason, Record, Resolution, Step};
use crate::repo::checkout::{Project, Repo};
use crate::scan::resolve::{Found, Mode, Resolver};
use crate::support::path;
use crate::views::Inventory;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Import {
    #[serde(serialize_with = "relative")]
    pub from: String,
    pub line: u32,
    pub column: u32,
    pub specifier: String,
    /// The file; for one that is not there, its path or else the specifier.
    #[serde(serialize_with = "relative")]
    pub to: String,
    /// False where it only fits a pattern, or where `to` is the source that a built file is guessed to come from.
    pub sure: bool,
    pub types_only: bool,
}

pub(super) fn relative<S: serde::Serializer>(rooted: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(path::relative(rooted))
}

pub struct Imports {
    /// By what they lead to.
    pub(super) to: BTreeMap<String, Vec<Import>>,
    /// The files with a load that could lead anywhere in the repository, each with what it is.
    pub(super) open: BTreeMap<String, String>,
}

struct Gathering<'r> {
    repo: &'r Repo,
    resolver: Resolver<'r>,
    workspaces: BTreeMap<&'r str, Project<'r>>,
    declared: BTreeSet<&'r str>,
    imports: Imports,
}

impl Imports {
    /// From a scan of the repository. Call it on a worker of a scanner.
    pub fn new(repo: &Repo, inventory: &Inventory) -> Self {
        let manifests = || repo.projects().filter_map(|project| Some((project, project.manifest?)));
        let mut gathering = Gathering {
            repo,
            resolver: repo.resolver(),
            workspaces: manifests()
                .filter_map(|(project, manifest)| Some((manifest.name.as_deref()?, project)))
                .collect(),
            declared: manifests()
                .flat_map(|(_, manifest)| &manifest.dependencies)
                .map(|dependency| dependency.name.as_str())
                .collect(),
            imports: Self { to: BTreeMap::new(), open: BTreeMap::new() },
        };
        for record in
            inventory.records().iter().filter(|record| record.basis().resolver_trace.value(Step::Bundle).is_none())
        {
            match record {
                Record::Edge(edge)
                    if !matches!(edge.edge_type, EdgeType::Capability | EdgeType::Dependency)
                        && !edge.evidence.is_empty() =>
                {
                    gathering.edge(edge)
                }
                Record::Diagnostic(diagnostic) if Dialect::of(&diagnostic.path).is_some() => {
                    gathering
                        .imports
                        .open
                        .insert(diagnostic.path.to_string(), format!("is not analysed whole ({})", diagnostic.code));
                }
                _ => {}
            }
        }
        for file in repo.sources() {
            let loads = tooling::loads(repo, file);
            gathering.imports.open.extend(loads.open.map(|what| (file.clone(), what)));
            loads.named.iter().for_each(|import| gathering.unresolved(import));
            for import in &loads.guessed {
                let found =
                    gathering.lenient(path::parent(file), &import.specifier).filter(|found| repo.is_source(found));
                found.into_iter().for_each(|found| gathering.add(import, &found, false));
            }
        }
        gathering.imports
    }

    /// The files that each specifier of each file may mean.
    pub fn targets(&self) -> BTreeMap<(&str, &str), BTreeSet<&str>> {
        let mut all = BTreeMap::<_, BTreeSet<_>>::new();
        for import in
            self.to.values().flatten().filter(|import| import.to.starts_with('/') && !is_declaration(&import.to))
        {
            all.entry((&*import.from, &*import.specifier)).or_default().insert(&*import.to);
        }
        all
    }

    /// The imports of a file. One that is gone is still named by those that lead to where it was.
    pub(super) fn of(&self, repo: &Repo, file: &str) -> Vec<&Import> {
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let former = [stem.to_owned(), format!("{stem}.js"), stem.trim_end_matches("/index").to_owned()];
        let names: BTreeSet<&str> = former
            .iter()
            .map(String::as_str)
            .filter(|name| repo.tree.file(file).is_none() && repo.tree.file(name).is_none())
            .chain([file])
            .collect();
        names.into_iter().filter_map(|name| self.to.get(name)).flatten().collect()
    }
}

impl Gathering<'_> {
    fn add(&mut self, import: &Import, to: &str, sure: bool) {
        self.imports.to.entry(to.to_owned()).or_default().push(Import {
            to: to.to_owned(),
            sure: import.sure && sure,
            ..import.clone()
        });
    }

    fn edge(&mut self, edge: &Edge) {
        let specifier = edge.basis.resolver_trace.value(Step::Specifier).unwrap_or_default().to_owned();
        let (place, types_only) = (edge.evidence[0], edge.basis.reason == Reason::ImportType);
        let import = Import {
            from: edge.from.to_string(),
            line: place.line,
            column: place.column,
            sure: !specifier.contains('*'),
            specifier,
            to: edge.to.clone(),
            types_only,
        };
        match edge.resolution {
            Some(Resolution::File)
                if is_declaration(&edge.to) && !types_only && !edge.to.contains("/node_modules/") =>
            {
                self.add(&import, &edge.to, true);
                self.unresolved(&import);
            }
            Some(Resolution::File) => self.file(&import, &edge.to),
            Some(Resolution::Unresolved) if edge.edge_type == EdgeType::Import => self.unresolved(&import),
            Some(Resolution::Dynamic) if edge.edge_type == EdgeType::Import && edge.to.starts_with('*') => {
                self.imports
                    .open
                    .entry(import.from)
                    .or_insert_with(|| format!("loads something computed at line {}", place.line));
            }
            Some(Resolution::Builtin) => self.add(&import, &edge.to, true),
            _ => {}
        }
    }

    /// What a test runner or a bundler would find: TypeScript's endings and `paths` count whatever the file's language.
    fn lenient(&self, folder: &str, specifier: &str) -> Option<String> {
        match self.resolver.resolve(&path::child(folder, "_.ts"), specifier, Mode::Import).found? {
            Found::File(index) => {
                Some(self.repo.tree.files()[index].path.to_string()).filter(|file| !is_declaration(file))
            }
            Found::Builtin(name) => Some(name),
        }
    }

    fn file(&mut self, import: &Import, to: &str) {
        self.add(import, to, true);
        if to.starts_with('/') && !to.contains("/node_modules/") && !self.built(import, to) && !self.repo.is_source(to)
        {
            // An ignored file that was made from nobody knows what.
            self.imports
                .open
                .entry(import.from.clone())
                .or_insert_with(|| format!("loads {}, which git ignores", path::relative(to)));
        }
    }

    /// Leads an import of a built file to its source too, or else to all the sources of that project. False if it is no built file.
    fn built(&mut self, import: &Import, place: &str) -> bool {
        let (repo, rules) = (self.repo, &REPOSITORY.tests);
        let Some(project) = repo.project_of(place) else { return false };
        let inner = path::below(project.folder, place).unwrap_or_default();
        let (top, rest) = inner.split_once('/').unwrap_or((inner, "index"));
        let (sources, is_internal) = (
            path::child(project.folder, "src"),
            path::below(&path::child(project.folder, top), &import.from).is_some(),
        );
        if !catalog::lists(&rules.built, top) || repo.tree.folder(&sources).is_none() || is_internal {
            return false;
        }
        let stem = [".d.ts", ".js", ".mjs", ".cjs"].iter().find_map(|ending| rest.strip_suffix(ending)).unwrap_or(rest);
        // A build may keep `src`, or add a folder for each module system.
        let stems = [stem].into_iter().chain(stem.split_once('/').map(|(_, inner)| inner));
        match stems.filter_map(|stem| self.lenient(&sources, &format!("./{stem}"))).find(|twin| repo.is_source(twin)) {
            Some(twin) => self.add(import, &twin, false),
            None if repo.is_source(place) => {}
            None => self.all_under(import, &sources),
        }
        true
    }

    fn all_under(&mut self, import: &Import, folder: &str) {
        let is_code = |file: &&String| Dialect::of(file).is_some() && !catalog::names(&REPOSITORY.tests.named, file);
        self.repo.sources_under(folder).iter().filter(is_code).for_each(|file| self.add(import, file, false));
    }

    fn unresolved(&mut self, import: &Import) {
        let (folder, specifier) = (path::parent(&import.from), import.specifier.split('?').next().unwrap_or_default());
        if let Some(found) = self.lenient(folder, specifier) {
            return self.file(import, &found);
        }
        let (name, subpath) = naming::split_specifier(specifier);
        let is_known = if path::is_relative(specifier) {
            let place = path::join(folder, specifier);
            self.add(import, &place, true);
            self.built(import, &place) || self.workspace_folder(import, &place)
        } else {
            self.add(import, specifier, true);
            let workspace = self.workspaces.get(name).copied();
            workspace.into_iter().for_each(|workspace| self.workspace(import, workspace, subpath));
            let is_folder = self
                .repo
                .project_of(&import.from)
                .is_some_and(|project| self.repo.tree.folder(&path::child(project.folder, name)).is_some());
            workspace.is_some()
                || self.declared.contains(name)
                || path::scheme(specifier).is_some()
                || self.alias(import, specifier)
                || naming::is_name(name) && !is_folder && !name.starts_with('@')
        };
        if !is_known && !import.types_only && self.repo.is_source(&import.from) {
            self.imports
                .open
                .entry(import.from.clone())
                .or_insert_with(|| format!("imports {specifier} at line {}, which is not found", import.line));
        }
    }

    /// An alias in a test runner's settings is code, and is not read. Most stand for `src` or the project, as `@/a` and `src/a` do.
    fn alias(&mut self, import: &Import, specifier: &str) -> bool {
        let Some((project, (first, rest))) = self.repo.project_of(&import.from).zip(specifier.split_once('/')) else {
            return false;
        };
        let marked = first.strip_prefix(['@', '~', '#', '$']).map(|name| [format!("{name}/{rest}"), rest.to_owned()]);
        let paths = marked
            .into_iter()
            .flatten()
            .chain([specifier.to_owned()])
            .flat_map(|path| [format!("./src/{path}"), format!("./{path}")]);
        let found = paths.filter_map(|path| self.lenient(project.folder, &path)).find(|file| self.repo.is_source(file));
        found.iter().for_each(|file| self.add(import, file, false));
        found.is_some()
    }

    /// `require('..')` of a project that is not built.
    fn workspace_folder(&mut self, import: &Import, place: &str) -> bool {
        let project = self.repo.project_of(place).filter(|project| project.folder == place);
        project.into_iter().for_each(|project| self.workspace(import, project, ""));
        project.is_some()
    }

    /// A workspace that is not linked into `node_modules`, or not built.
    fn workspace(&mut self, import: &Import, project: Project, subpath: &str) {
        let name = project.manifest.and_then(|manifest| manifest.name.as_deref()).unwrap_or_default();
        let direct = self
            .lenient(project.folder, &format!("{name}{subpath}"))
            .or_else(|| self.lenient(project.folder, &format!(".{subpath}")));
        if let Some(found) = direct.filter(|found| path::below(project.folder, found).is_some()) {
            return self.file(import, &found);
        }
        let main = project.manifest.and_then(|manifest| manifest.main.as_deref()).filter(|_| subpath.is_empty());
        if main.is_some_and(|main| self.built(import, &path::join(project.folder, main))) {
            return;
        }
        match self.lenient(project.folder, &format!("./src{subpath}")) {
            Some(source) => self.add(import, &source, false),
            None => self.all_under(import, project.folder),
        }
    }
}
