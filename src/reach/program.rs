//! The files of a program as the solver sees them: their summaries, and what the scan says that they load.

use rustc_hash::{FxHashMap, FxHashSet};

use super::content::Content;
use super::entries::Entry;
use crate::input::Tree;
use crate::limits;
use crate::record::{Edge, EdgeType, Position, Reason, Record, Resolution, Step};
use crate::scan::cache::Cache;
use crate::scan::resolve::{Found, Mode, Resolver};
use crate::scan::schedule;
use crate::support::path;

pub(super) struct Program<'p> {
    pub tree: &'p Tree,
    pub resolver: &'p Resolver<'p>,
    cache: Option<&'p Cache>,
    /// The folders of the packages that hold the entries.
    pub projects: Vec<String>,
    /// The folders in which the program may be started.
    pub working_folders: Vec<String>,
    /// The loads of each file, by its index in the tree.
    loads: FxHashMap<usize, Vec<ScannedLoad>>,
    /// The files that have been read ahead of the solver.
    contents: FxHashMap<usize, Content>,
}

/// One place of one edge of the scan.
#[derive(Clone)]
pub(super) struct ScannedLoad {
    /// It has none if it may lie anywhere in the file.
    pub position: Option<Position>,
    pub target: LoadTarget,
    /// The file merely fits a pattern.
    pub is_guess: bool,
    /// The file runs as a worker, a forked process or a loader hook.
    pub starts_a_program: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum LoadTarget {
    File(usize),
    Builtin(String),
    Missing,
    /// A pattern in a known folder. Each file that fits it has a load of its own.
    Pattern,
    /// A name whose start is not known, so that it may mean any file.
    Unknown,
}

impl<'p> Program<'p> {
    pub fn new(resolver: &'p Resolver<'p>, records: &[Record], entries: &[Entry], cache: Option<&'p Cache>) -> Self {
        let tree = resolver.tree;
        let mut loads: FxHashMap<usize, Vec<ScannedLoad>> = FxHashMap::default();
        for record in records {
            if let Record::Edge(edge) = record
                && matches!(edge.edge_type, EdgeType::Import | EdgeType::NativeAddon | EdgeType::Wasm)
                && edge.basis.reason != Reason::ImportType
                && edge.basis.resolver_trace.value(Step::Bundle).is_none()
                && let Some(from) = tree.index_of(&edge.from)
            {
                loads.entry(from).or_default().extend(scanned_loads(tree, edge));
            }
        }
        let project = |entry: &Entry| {
            let folder = path::parent(&entry.path);
            resolver.manifests.scope(folder).unwrap_or(if tree.launch().is_some() { folder } else { "/" }).to_owned()
        };
        let mut projects: Vec<_> = entries.iter().map(project).collect();
        projects.sort();
        projects.dedup();
        let started_in = tree.launch().map_or(Some("/"), |launch| launch.working_dir.as_deref());
        let mut working_folders = projects.clone();
        if let Some(folder) = started_in.map(|folder| path::join("/", folder)).filter(|new| !projects.contains(new)) {
            working_folders.push(folder);
        }
        Self { tree, resolver, cache, projects, working_folders, loads, contents: FxHashMap::default() }
    }

    /// Returns whether a file is the project's own, and not that of a dependency.
    pub fn is_own(&self, file: usize) -> bool {
        let path = &self.tree.files()[file].path;
        let lies_in = |project: &String| path::below(project, path).is_some_and(|inner| !path::is_installed(inner));
        !path::is_installed(path) || self.projects.iter().any(lies_in)
    }

    pub fn loads(&self, file: usize) -> &[ScannedLoad] {
        self.loads.get(&file).map_or(&[], Vec::as_slice)
    }

    /// Yields the files that a file loads in any of its functions.
    pub fn loaded_files(&self, file: usize) -> impl Iterator<Item = usize> {
        self.loads(file)
            .iter()
            .filter_map(|load| if let LoadTarget::File(file) = load.target { Some(file) } else { None })
    }

    /// Returns these files with all that they load, at any depth and in any function, sorted.
    pub fn closure(&self, files: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut pending: Vec<_> = files.into_iter().collect();
        let mut seen = FxHashSet::default();
        while let Some(file) = pending.pop() {
            if seen.insert(file) {
                pending.extend(self.loaded_files(file));
            }
        }
        let mut files: Vec<_> = seen.into_iter().collect();
        files.sort_unstable();
        files
    }

    /// Summarises files on all threads, so that the solver finds them done.
    pub fn read_ahead(&mut self, files: &[usize]) {
        let jobs = files.iter().map(|&file| (self.tree.files()[file].size.min(limits::CODE_BYTES), file)).collect();
        let contents = schedule::run(jobs, |file| (file, self.content(file)));
        self.contents.extend(contents);
    }

    pub fn content(&self, file: usize) -> Content {
        let read = || Content::read(self.tree, &self.tree.files()[file], self.cache);
        self.contents.get(&file).cloned().unwrap_or_else(read)
    }

    pub fn resolve(&self, from: usize, specifier: &str, mode: Mode) -> Option<Found> {
        self.resolver.resolve(&self.tree.files()[from].path, specifier, mode).found
    }
}

/// Returns a load for each place of an edge. An edge lists only its first places, so a full list may hide one anywhere.
fn scanned_loads(tree: &Tree, edge: &Edge) -> Vec<ScannedLoad> {
    let trace = &edge.basis.resolver_trace;
    let target = match edge.resolution {
        Some(Resolution::File) => tree.index_of(&edge.to).map_or(LoadTarget::Missing, LoadTarget::File),
        Some(Resolution::Builtin) => LoadTarget::Builtin(edge.to.clone()),
        Some(Resolution::Dynamic) if edge.to.starts_with('*') => LoadTarget::Unknown,
        Some(Resolution::Dynamic) => LoadTarget::Pattern,
        _ => LoadTarget::Missing,
    };
    let is_guess = trace.values(Step::Resolver).any(|step| step.contains(" fits "));
    let starts_a_program = !is_guess
        && edge.basis.reason == Reason::ImportDynamic
        && trace.value(Step::Use).is_some_and(|api| !api.ends_with(".resolve"));
    let mut positions: Vec<_> = edge.evidence.iter().copied().map(Some).collect();
    if positions.is_empty() || positions.len() == limits::EDGE_ITEMS {
        positions.push(None);
    }
    positions
        .into_iter()
        .map(|position| ScannedLoad { position, target: target.clone(), is_guess, starts_a_program })
        .collect()
}
