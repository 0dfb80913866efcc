//! The import graph of a scan, and the shortest chain from an entrypoint to each file.
//!
//! A breadth-first search starts from the project's own entrypoints, then from the install scripts of dependencies, and
//! then from their commands. For a file that it does not reach, the graph lists the openings that could hide a chain:
//! dynamic loads and files that were not read in full.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::evidence::recovered_from;
use super::package::Origin;
use super::{Evidence, Inventory};
use crate::record::{Component, Confidence, Edge, EdgeType, Position, Reason, Record, Resolution, Step};
use crate::{catalog, limits};

/// An import chain from an entrypoint to a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Chain {
    pub entrypoint: Start,
    pub hops: Vec<Hop>,
}

/// The entrypoint at which a [`Chain`] starts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Start {
    pub path: String,
    pub reason: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Whether the entrypoint belongs to a project rather than to a dependency.
    pub own: bool,
}

/// One step of a [`Chain`]: the position in `from` that loads `to`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hop {
    pub from: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// The verb for this step (`imports`, `requires`, `loads`, `links to` or `holds`), or the API that loads the file.
    pub how: String,
    pub to: String,
    /// Whether the step is certain. It is not if the file only matches a pattern, or is only resolved.
    pub sure: bool,
}

/// The last step of the chain to a file.
pub(super) enum LastStep {
    Entrypoint(Start),
    /// A hop from the file with the node `from`.
    Hop {
        from: usize,
        hop: Hop,
    },
}

/// Identifies a piece of code. Two bundles can each hold a module with the same path, so the path alone is not enough.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct FileKey<'r> {
    /// The bundle that the module was recovered from, or the manifest whose scripts it stands for. It is empty for an
    /// ordinary file.
    container: &'r str,
    path: &'r str,
}

/// A step from one file to a file that it loads.
#[derive(Clone, Copy)]
struct Link<'r> {
    to: usize,
    /// The edge record, or `None` for the link from a file to a module that it contains.
    edge: Option<&'r Edge>,
}

/// How the search first reached a file.
#[derive(Clone, Copy)]
enum Arrival<'r> {
    Entrypoint { record: &'r Record, own: bool },
    Link { from: usize, edge: Option<&'r Edge> },
}

/// How far a file is from an entrypoint. An earlier round of the search is better than any number of hops.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    /// Each tier of entrypoints has two rounds: one over sure links, and one over all links.
    pub round: usize,
    pub hops: usize,
}

impl Distance {
    /// Sorts after every real distance.
    pub const FAR: Self = Self { round: usize::MAX, hops: 0 };
}

/// The tiers of entrypoints, in the order in which the search starts from them.
const OWN: usize = 0;
const DEPENDENCY_SCRIPTS: usize = 1;
const DEPENDENCY_COMMANDS: usize = 2;

#[derive(Default)]
struct FileNode<'r> {
    key: FileKey<'r>,
    links: Vec<Link<'r>>,
    /// How the file is reached, or `None` if no chain is known.
    reached: Option<(Arrival<'r>, Distance)>,
    /// The records that show that the file may load more than its links say: dynamic loads and diagnostics.
    openings: Vec<&'r Record>,
}

/// The import graph of a scan, with the result of the search. A node is an index into `nodes`.
pub(super) struct Graph<'r> {
    nodes: Vec<FileNode<'r>>,
    ids: FxHashMap<FileKey<'r>, usize>,
    /// Computed on first use, because only a file without a chain needs it.
    openings: OnceCell<ReachedOpenings<'r>>,
}

/// The openings in all reached files, by what they could load.
#[derive(Default)]
struct ReachedOpenings<'r> {
    /// The openings that could load any file.
    unbounded: Vec<&'r Record>,
    /// The openings of each pattern, with the unreached nodes that the pattern could lead to.
    by_pattern: Vec<(Vec<&'r Record>, FxHashSet<usize>)>,
}

/// Returns the key of the code that a record is about.
fn key_of(record: &Record) -> FileKey<'_> {
    let path = record.subject();
    // The scripts of a `package.json` get a node of their own, because requiring the file does not run them.
    let scripts = record.basis().resolver_trace.value(Step::Manifest).filter(|manifest| *manifest == path);
    FileKey { container: recovered_from(record).or(scripts).unwrap_or_default(), path }
}

/// Returns whether a link is known to load its target. It is not if the target only matches a pattern, is only
/// resolved, or has the lowest confidence.
fn is_sure(edge: Option<&Edge>) -> bool {
    let Some(Edge { basis, .. }) = edge else { return true };
    let is_pattern = basis.resolver_trace.value(Step::Specifier).is_some_and(|specifier| specifier.contains('*'));
    let is_only_resolved = basis.resolver_trace.values(Step::Use).any(|api| api.ends_with(".resolve"));
    !is_pattern && !is_only_resolved && basis.confidence > Confidence::WEAK
}

impl<'r> Graph<'r> {
    /// Builds the graph and searches it from all entrypoints.
    pub fn new(inventory: &'r Inventory) -> Self {
        let mut graph = Self { nodes: Vec::new(), ids: FxHashMap::default(), openings: OnceCell::new() };
        let mut starts: [Vec<(usize, &Record)>; 3] = Default::default();
        for record in &inventory.records {
            let trace = &record.basis().resolver_trace;
            let is_own = || {
                let holder = inventory.holder(trace.value(Step::Manifest).unwrap_or(record.subject()));
                holder.is_none_or(|holder| inventory.packages[holder].id.origin == Origin::Project)
            };
            let tier = match record {
                Record::Summary(_) | Record::Edge(Edge { edge_type: EdgeType::Dependency, .. }) => continue,
                Record::Component(Component::Pkg(package)) if package.basis.reason != Reason::SourceMap => continue,
                Record::Entrypoint(entrypoint) => Some(match entrypoint.basis.reason {
                    Reason::PackageBin if !is_own() => DEPENDENCY_COMMANDS,
                    Reason::PackageInstallScript if !is_own() => DEPENDENCY_SCRIPTS,
                    _ => OWN,
                }),
                // The code of `node -e` in a script or a container's command is an entrypoint by itself.
                Record::Edge(_) if trace.value(Step::Manifest).is_some() => {
                    Some(if is_own() { OWN } else { DEPENDENCY_SCRIPTS })
                }
                Record::Edge(edge) if edge.from.ends_with("/[command]") => Some(OWN),
                _ => None,
            };
            let node = graph.add(record);
            if let Some(tier) = tier {
                starts[tier].push((node, record));
            }
        }
        for (tier, starts) in starts.iter().enumerate() {
            graph.search(tier, starts);
        }
        graph
    }

    /// Returns the node with this key, which is created on first use.
    fn node(&mut self, key: FileKey<'r>) -> usize {
        *self.ids.entry(key).or_insert_with(|| {
            self.nodes.push(FileNode { key, ..FileNode::default() });
            self.nodes.len() - 1
        })
    }

    /// Adds what a record says to the graph, and returns the node that it is about. Components sort before edges, so
    /// every recovered module has its node before an edge leads to it.
    fn add(&mut self, record: &'r Record) -> usize {
        let key @ FileKey { container, path } = key_of(record);
        let node = self.node(key);
        match record {
            Record::Component(component) => {
                let outer = match component.basis().reason {
                    Reason::SourceMap => Some(FileKey { container: "", path: container }),
                    Reason::WasmEmbedded => path.rsplit_once("!/").map(|(path, _)| FileKey { container, path }),
                    _ => None,
                };
                if let Some(outer) = outer.map(|outer| self.node(outer)) {
                    self.nodes[outer].links.push(Link { to: node, edge: None });
                }
            }
            Record::Diagnostic(_) => self.nodes[node].openings.push(record),
            Record::Edge(edge) => match (edge.resolution, edge.basis.reason) {
                (_, Reason::ImportType) => {}
                (Some(Resolution::File), _) => {
                    // A recovered module loads a module of the same bundle if there is one, and otherwise a real file.
                    let to = match self.ids.get(&FileKey { container, path: &edge.to }) {
                        Some(&sibling) if recovered_from(record).is_some() => sibling,
                        _ => self.node(FileKey { container: "", path: &edge.to }),
                    };
                    self.nodes[node].links.push(Link { to, edge: Some(edge) });
                }
                (Some(Resolution::Dynamic), _) | (_, Reason::CapabilityDynamicRequire) => {
                    self.nodes[node].openings.push(record)
                }
                _ => {}
            },
            _ => {}
        }
        node
    }

    /// Marks all that one tier of entrypoints reaches, first over sure links and then over all links.
    fn search(&mut self, tier: usize, starts: &[(usize, &'r Record)]) {
        let mut found = Vec::new();
        for &(node, record) in starts {
            if self.nodes[node].reached.is_none() {
                let arrival = Arrival::Entrypoint { record, own: tier == OWN };
                self.nodes[node].reached = Some((arrival, Distance { round: 2 * tier, hops: 0 }));
                found.push(node);
            }
        }
        for (round, only_sure) in [(2 * tier, true), (2 * tier + 1, false)] {
            let mut pending: VecDeque<usize> = found.iter().copied().collect();
            while let Some(from) = pending.pop_front() {
                let hops = self.distance(from).map_or(0, |distance| distance.hops + 1);
                for index in 0..self.nodes[from].links.len() {
                    let Link { to, edge } = self.nodes[from].links[index];
                    if self.nodes[to].reached.is_none() && (!only_sure || is_sure(edge)) {
                        self.nodes[to].reached = Some((Arrival::Link { from, edge }, Distance { round, hops }));
                        pending.push_back(to);
                        found.push(to);
                    }
                }
            }
        }
    }

    /// Returns the node of the file that a record is about.
    pub fn node_of(&self, record: &Record) -> Option<usize> {
        self.ids.get(&key_of(record)).copied()
    }

    /// Returns each node with the path of the file that it ships in, and its own path. The two differ for a recovered
    /// module.
    pub fn files(&self) -> impl Iterator<Item = (usize, &'r str, &'r str)> {
        self.nodes.iter().enumerate().map(|(index, FileNode { key, .. })| {
            (index, if key.container.is_empty() { key.path } else { key.container }, key.path)
        })
    }

    /// Returns how far a node is from an entrypoint, or `None` if no chain is known.
    pub fn distance(&self, node: usize) -> Option<Distance> {
        self.nodes[node].reached.map(|(_, distance)| distance)
    }

    /// Returns the chain from an entrypoint to a node, or `None` if none is known.
    pub fn chain(&self, mut node: usize) -> Option<Chain> {
        let mut hops = Vec::new();
        loop {
            match self.last_step(node)? {
                LastStep::Hop { from, hop } => {
                    hops.push(hop);
                    node = from;
                }
                LastStep::Entrypoint(entrypoint) => {
                    hops.reverse();
                    return Some(Chain { entrypoint, hops });
                }
            }
        }
    }

    /// Returns the last step of the chain to a node, or `None` if no chain is known.
    pub fn last_step(&self, node: usize) -> Option<LastStep> {
        Some(match self.nodes[node].reached?.0 {
            Arrival::Link { from, edge } => {
                LastStep::Hop { from, hop: hop(self.nodes[from].key.path, edge, self.nodes[node].key.path) }
            }
            Arrival::Entrypoint { record, own } => {
                let (reason, command) = match record {
                    Record::Entrypoint(entrypoint) => (entrypoint.basis.reason, entrypoint.command.clone()),
                    _ if record.subject().ends_with("/[command]") => (Reason::ContainerCommand, None),
                    _ if own => (Reason::PackageScript, None),
                    _ => (Reason::PackageInstallScript, None),
                };
                LastStep::Entrypoint(Start { path: record.subject().to_owned(), reason, command, own })
            }
        })
    }

    /// Returns the number of openings in reached code that could load one of `nodes`, and the first `shown` of them.
    pub fn openings_to(&self, nodes: &[usize], shown: usize) -> (usize, Vec<Evidence>) {
        let openings = self.openings.get_or_init(|| self.find_openings());
        let matching = openings.by_pattern.iter().filter(|(_, reach)| nodes.iter().any(|node| reach.contains(node)));
        let all = matching.flat_map(|(records, _)| records).chain(&openings.unbounded);
        let mut first: Vec<_> = all.clone().take(shown).map(|record| Evidence::of(record)).collect();
        first.dedup_by_key(|evidence| evidence.place());
        (all.count(), first)
    }

    /// Collects the openings of all reached files, those nearest to an entrypoint first.
    fn find_openings(&self) -> ReachedOpenings<'r> {
        let mut reached: Vec<_> =
            self.nodes.iter().filter(|node| node.reached.is_some() && !node.openings.is_empty()).collect();
        reached.sort_by_key(|node| node.reached.map(|(_, distance)| distance));
        let mut openings = ReachedOpenings::default();
        let mut patterns = BTreeMap::<&str, Vec<&Record>>::new();
        for node in reached {
            let mut with_pattern = FxHashSet::<&Position>::default();
            for record in &node.openings {
                if let Record::Edge(Edge { resolution: Some(_), evidence, .. }) = record {
                    with_pattern.extend(evidence);
                }
            }
            for &record in &node.openings {
                let pattern = match record {
                    Record::Edge(edge) if edge.resolution.is_some() => edge.to.split('?').next().unwrap_or_default(),
                    // A `capability-dynamic-require` edge adds nothing where import edges give a pattern for each of its
                    // positions. Otherwise `require` itself is passed on, and could load anything.
                    Record::Edge(edge) if edge.evidence.iter().all(|place| with_pattern.contains(place)) => continue,
                    _ => "*",
                };
                let is_over_limit = patterns.len() >= limits::VIEW_PATTERNS && !patterns.contains_key(pattern);
                if pattern == "*" || is_over_limit {
                    openings.unbounded.push(record);
                } else {
                    patterns.entry(pattern).or_default().push(record);
                }
            }
        }
        let unreached = self.files().filter(|&(node, ..)| self.nodes[node].reached.is_none());
        let unreached: Vec<_> = unreached.map(|(node, _, path)| (node, path, bare_specifier(path))).collect();
        for (pattern, records) in patterns {
            // The resolver may add an extension or a package's main file to what the pattern gives.
            let pattern = format!("{pattern}*");
            let is_bare = !pattern.starts_with(['/', '*']);
            let mut matched = Vec::new();
            for &(node, path, bare) in &unreached {
                let name = if is_bare { bare } else { Some(path) };
                if name.is_some_and(|name| catalog::wildcard_matches(&pattern, name)) {
                    matched.push(node);
                }
            }
            openings.by_pattern.push((records, self.unreached_from(matched)));
        }
        openings
    }

    /// Returns the nodes in `pending`, and all unreached nodes that they load directly or indirectly.
    fn unreached_from(&self, mut pending: Vec<usize>) -> FxHashSet<usize> {
        let mut found: FxHashSet<_> = pending.iter().copied().collect();
        while let Some(node) = pending.pop() {
            for link in &self.nodes[node].links {
                if self.nodes[link.to].reached.is_none() && found.insert(link.to) {
                    pending.push(link.to);
                }
            }
        }
        found
    }
}

fn hop(from: &str, edge: Option<&Edge>, to: &str) -> Hop {
    let (line, column) = edge.and_then(|edge| edge.evidence.first()).map(|place| (place.line, place.column)).unzip();
    let how = edge.map_or("holds", |edge| match (edge.basis.reason, edge.basis.resolver_trace.value(Step::Use)) {
        (Reason::NativeLink, _) => "links to",
        _ if edge.edge_type != EdgeType::Import => "loads",
        (_, Some(api)) => api,
        (Reason::ImportRequire, _) => "requires",
        _ => "imports",
    });
    Hop { from: from.to_owned(), line, column, how: how.to_owned(), to: to.to_owned(), sure: is_sure(edge) }
}

/// Returns the bare specifier that names a file in `node_modules`, such as `a/lib/b.js`.
fn bare_specifier(path: &str) -> Option<&str> {
    path.rsplit_once("/node_modules/").map(|(_, inner)| inner)
}
