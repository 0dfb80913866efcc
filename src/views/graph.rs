//! Which file loads which, and the shortest way to each from an entrypoint.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::evidence::recovered_from;
use super::package::Origin;
use super::{Evidence, Inventory};
use crate::record::{Component, Confidence, Edge, EdgeType, Reason, Record, Resolution, Step};
use crate::{catalog, limits};

/// The way from an entrypoint to a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Chain {
    pub entrypoint: Start,
    pub hops: Vec<Hop>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Start {
    pub path: String,
    pub reason: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// It belongs to a project, not to a dependency.
    pub own: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hop {
    pub from: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// `imports`, `requires`, `loads`, `links to`, `holds`, or the API.
    pub how: String,
    pub to: String,
    /// False where the file only fits a pattern, or is only resolved.
    pub sure: bool,
}

/// The bundle or manifest that code lies in, or nothing; and its path.
type Key<'r> = (&'r str, &'r str);

#[derive(Clone, Copy)]
struct Link<'r> {
    to: usize,
    /// `None` from a file to what it holds.
    edge: Option<&'r Edge>,
}

#[derive(Clone, Copy)]
enum Way<'r> {
    Starts(&'r Record, bool),
    From(usize, Option<&'r Edge>),
}

#[derive(Default)]
struct Node<'r> {
    key: Key<'r>,
    links: Vec<Link<'r>>,
    /// How it is reached, and how good a way that is: the round of the search, then the hops.
    way: Option<(Way<'r>, (usize, usize))>,
    /// Its loads of something unknown, and its diagnostics.
    openings: Vec<&'r Record>,
}

pub(super) struct Graph<'r> {
    nodes: Vec<Node<'r>>,
    ids: FxHashMap<Key<'r>, usize>,
    hiders: OnceCell<Hiders<'r>>,
}

/// The openings in reached code.
#[derive(Default)]
struct Hiders<'r> {
    /// Those that may load any file.
    blank: Vec<&'r Record>,
    /// Those of each pattern, with the files that it may lead to.
    narrow: Vec<(Vec<&'r Record>, FxHashSet<usize>)>,
}

fn key_of(record: &Record) -> Key<'_> {
    let (path, trace) = (record.subject(), &record.basis().resolver_trace);
    // Requiring a `package.json` does not run its scripts.
    let script = trace.value(Step::Manifest).filter(|manifest| *manifest == path);
    (recovered_from(record).or(script).unwrap_or_default(), path)
}

fn is_sure(edge: Option<&Edge>) -> bool {
    edge.is_none_or(|edge| {
        let trace = &edge.basis.resolver_trace;
        !(trace.value(Step::Specifier).is_some_and(|specifier| specifier.contains('*'))
            || trace.values(Step::Use).any(|api| api.ends_with(".resolve"))
            || edge.basis.confidence <= Confidence::WEAK)
    })
}

impl<'r> Graph<'r> {
    pub fn new(inventory: &'r Inventory) -> Self {
        let mut graph = Self { nodes: Vec::new(), ids: FxHashMap::default(), hiders: OnceCell::new() };
        // A project's own entrypoints, then install scripts, then the commands that dependencies offer.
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
                    Reason::PackageBin if !is_own() => 2,
                    Reason::PackageInstallScript if !is_own() => 1,
                    _ => 0,
                }),
                // The code of `node -e` is its own entrypoint.
                Record::Edge(_) if trace.value(Step::Manifest).is_some() => Some(usize::from(!is_own())),
                Record::Edge(edge) if edge.from.ends_with("/[command]") => Some(0),
                _ => None,
            };
            let node = graph.add(record);
            tier.into_iter().for_each(|tier| starts[tier].push((node, record)));
        }
        for (tier, starts) in starts.iter().enumerate() {
            graph.search(tier, starts);
        }
        graph
    }

    fn node(&mut self, key: Key<'r>) -> usize {
        *self.ids.entry(key).or_insert_with(|| {
            self.nodes.push(Node { key, ..Node::default() });
            self.nodes.len() - 1
        })
    }

    /// Components come before edges, so every recovered module is known before an edge leads to it.
    fn add(&mut self, record: &'r Record) -> usize {
        let key @ (within, path) = key_of(record);
        let node = self.node(key);
        match record {
            Record::Component(component) => {
                let outer = match component.basis().reason {
                    Reason::SourceMap => Some(("", within)),
                    Reason::WasmEmbedded => path.rsplit_once("!/").map(|(outer, _)| (within, outer)),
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
                    let to = self.ids.get(&(within, &*edge.to)).copied().filter(|_| recovered_from(record).is_some());
                    let to = to.unwrap_or_else(|| self.node(("", &edge.to)));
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

    /// Breadth first over sure links, and then over all.
    fn search(&mut self, tier: usize, starts: &[(usize, &'r Record)]) {
        let mut found = Vec::new();
        for &(node, record) in starts {
            if self.nodes[node].way.is_none() {
                self.nodes[node].way = Some((Way::Starts(record, tier == 0), (2 * tier, 0)));
                found.push(node);
            }
        }
        for round in [2 * tier, 2 * tier + 1] {
            let mut pending: VecDeque<usize> = found.iter().copied().collect();
            while let Some(from) = pending.pop_front() {
                let hops = self.distance(from).map_or(0, |(_, hops)| hops + 1);
                for index in 0..self.nodes[from].links.len() {
                    let Link { to, edge } = self.nodes[from].links[index];
                    if self.nodes[to].way.is_none() && (round % 2 == 1 || is_sure(edge)) {
                        self.nodes[to].way = Some((Way::From(from, edge), (round, hops)));
                        pending.push_back(to);
                        found.push(to);
                    }
                }
            }
        }
    }

    /// The node of the file that a record is about.
    pub fn node_of(&self, record: &Record) -> Option<usize> {
        self.ids.get(&key_of(record)).copied()
    }

    /// Each node with the file that it ships in, and its own path.
    pub fn files(&self) -> impl Iterator<Item = (usize, &'r str, &'r str)> {
        let named = |(index, node): (usize, &Node<'r>)| {
            (index, if node.key.0.is_empty() { node.key.1 } else { node.key.0 }, node.key.1)
        };
        self.nodes.iter().enumerate().map(named)
    }

    /// Less is nearer; `None` where no chain is known.
    pub fn distance(&self, node: usize) -> Option<(usize, usize)> {
        self.nodes[node].way.map(|(_, distance)| distance)
    }

    pub fn chain(&self, mut node: usize) -> Option<Chain> {
        let mut hops = Vec::new();
        loop {
            match self.nodes[node].way?.0 {
                Way::From(from, edge) => {
                    hops.push(hop(self.nodes[from].key.1, edge, self.nodes[node].key.1));
                    node = from;
                }
                Way::Starts(record, own) => {
                    hops.reverse();
                    let (reason, command) = match record {
                        Record::Entrypoint(entrypoint) => (entrypoint.basis.reason, entrypoint.command.clone()),
                        _ if record.subject().ends_with("/[command]") => (Reason::ContainerCommand, None),
                        _ => (if own { Reason::PackageScript } else { Reason::PackageInstallScript }, None),
                    };
                    return Some(Chain {
                        entrypoint: Start { path: record.subject().to_owned(), reason, command, own },
                        hops,
                    });
                }
            }
        }
    }

    /// How many places in reached code could load one of these files unseen, and the first few.
    pub fn hiders(&self, nodes: &[usize], shown: usize) -> (usize, Vec<Evidence>) {
        let hiders = self.hiders.get_or_init(|| self.find_hiders());
        let narrow = hiders.narrow.iter().filter(|(_, reach)| nodes.iter().any(|node| reach.contains(node)));
        let all = narrow.flat_map(|(records, _)| records).chain(&hiders.blank);
        let mut first: Vec<_> = all.clone().take(shown).map(|record| Evidence::of(record)).collect();
        first.dedup_by_key(|evidence| evidence.place());
        (all.count(), first)
    }

    fn find_hiders(&self) -> Hiders<'r> {
        let mut reached: Vec<_> =
            self.nodes.iter().filter(|node| node.way.is_some() && !node.openings.is_empty()).collect();
        reached.sort_by_key(|node| node.way.map(|(_, distance)| distance));
        let (mut hiders, mut patterns) = (Hiders::default(), BTreeMap::<&str, Vec<&Record>>::new());
        for node in reached {
            let edges = || {
                node.openings
                    .iter()
                    .filter_map(|record| if let Record::Edge(edge) = record { Some(edge) } else { None })
            };
            let explained: FxHashSet<_> =
                edges().filter(|edge| edge.resolution.is_some()).flat_map(|edge| &edge.evidence).collect();
            for &record in &node.openings {
                let pattern = match record {
                    Record::Edge(edge) if edge.resolution.is_some() => edge.to.split('?').next().unwrap_or_default(),
                    // `require` is handed on, unless the import edges beside this one say what it loads.
                    Record::Edge(edge) if edge.evidence.iter().all(|place| explained.contains(place)) => continue,
                    _ => "*",
                };
                let crowded = patterns.len() >= limits::VIEW_PATTERNS && !patterns.contains_key(pattern);
                if pattern == "*" || crowded { &mut hiders.blank } else { patterns.entry(pattern).or_default() }
                    .push(record);
            }
        }
        let unreached = self.nodes.iter().enumerate().filter(|(_, node)| node.way.is_none());
        let unreached: Vec<_> = unreached.map(|(index, node)| (index, node.key.1, bare(node.key.1))).collect();
        for (pattern, records) in patterns {
            // The resolver may add an ending or a package's main file.
            let open = format!("{pattern}*");
            let is_bare = !open.starts_with(['/', '*']);
            let may_load =
                |path, bare| if is_bare { bare } else { Some(path) }.is_some_and(|name| catalog::fits(&open, name));
            let mut pending: Vec<_> =
                unreached.iter().filter(|&&(_, path, bare)| may_load(path, bare)).map(|&(node, ..)| node).collect();
            let mut reach: FxHashSet<_> = pending.iter().copied().collect();
            while let Some(node) = pending.pop() {
                let next = self.nodes[node].links.iter().map(|link| link.to);
                pending.extend(next.filter(|&to| self.nodes[to].way.is_none() && reach.insert(to)));
            }
            hiders.narrow.push((records, reach));
        }
        hiders
    }
}

fn hop(from: &str, edge: Option<&Edge>, to: &str) -> Hop {
    let place = edge.and_then(|edge| edge.evidence.first());
    let how = edge.map_or("holds", |edge| match (edge.basis.reason, edge.basis.resolver_trace.value(Step::Use)) {
        (Reason::NativeLink, _) => "links to",
        _ if edge.edge_type != EdgeType::Import => "loads",
        (_, Some(api)) => api,
        (Reason::ImportRequire, _) => "requires",
        _ => "imports",
    });
    Hop {
        from: from.to_owned(),
        line: place.map(|place| place.line),
        column: place.map(|place| place.column),
        how: how.to_owned(),
        to: to.to_owned(),
        sure: is_sure(edge),
    }
}

/// A file in `node_modules`, as a bare specifier names it.
fn bare(path: &str) -> Option<&str> {
    path.rsplit_once("/node_modules/").map(|(_, inner)| inner)
}
