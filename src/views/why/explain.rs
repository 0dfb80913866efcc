//! Finds the packages, capabilities or files that a query names, and builds their dependency and import chains.

use std::collections::BTreeSet;

use super::answer::{Answer, Dependent, Proof, Route};
use crate::formats::manifest::naming;
use crate::record::{Record, Step};
use crate::support::path;
use crate::views::graph::{Distance, Graph};
use crate::views::package::Finding;
use crate::views::policy::PackagePattern;
use crate::views::{Capability, Inventory, Origin, PackageRef};

/// Answers questions about one scan.
pub(crate) struct Explainer<'r> {
    inventory: &'r Inventory,
    pub graph: Graph<'r>,
    /// For each package, the graph nodes of its files. For a bundled package these are the bundles that hold it.
    pub files: Vec<Vec<usize>>,
    /// For each package, the packages that depend on it.
    pub dependents: Vec<BTreeSet<usize>>,
}

impl<'r> Explainer<'r> {
    pub fn new(inventory: &'r Inventory) -> Self {
        let graph = Graph::new(inventory);
        let mut files = vec![Vec::new(); inventory.packages.len()];
        let mut dependents = vec![BTreeSet::new(); inventory.packages.len()];
        let mut by_file = rustc_hash::FxHashMap::default();
        for (node, shipped, path) in graph.files() {
            if let Some(holder) = inventory.holder(shipped) {
                files[holder].push(node);
            }
            if shipped == path {
                by_file.insert(path, node);
            }
        }
        for (index, package) in inventory.packages.iter().enumerate() {
            for &(to, _) in &package.needs {
                dependents[to].insert(index);
            }
            for &record in &package.records {
                let bundle = inventory.records[record].basis().resolver_trace.value(Step::Bundle);
                files[index].extend(bundle.and_then(|bundle| by_file.get(bundle)));
            }
        }
        Self { inventory, graph, files, dependents }
    }

    /// Returns whether a project in the scan has an entrypoint.
    pub(super) fn has_entrypoint(&self) -> bool {
        self.graph.files().any(|(node, ..)| self.graph.distance(node) == Some(Distance { round: 0, hops: 0 }))
    }

    /// Returns all that is known about a package.
    pub fn whole(&self, package: usize) -> Answer {
        let is_locked = self.inventory.packages[package].id.origin == Origin::Locked;
        let loaded = if is_locked { None } else { Some(self.route(&self.files[package])) };
        Answer { loaded, ..self.answer(package, |_| true) }
    }

    /// Reads `word` as a package's name, `name@range`, folder or alias. Returns `None` if no package matches.
    pub(super) fn of_package(&self, word: &str) -> Option<Vec<Answer>> {
        let pattern: PackagePattern = word.parse().ok()?;
        let folder = path::join("/", word);
        let alias = format!("/node_modules/{word}");
        let is_meant = |id: &PackageRef| {
            pattern.may_match(id) || id.path == folder || id.title() == word || id.path.ends_with(&alias)
        };
        let found = (0..self.files.len()).filter(|&index| is_meant(&self.inventory.packages[index].id));
        non_empty(found.map(|index| self.whole(index)).collect())
    }

    /// Reads `word` as a capability or an API. Returns `None` if it is no capability and no edge leads to such an API.
    pub(super) fn of_capability(&self, word: &str) -> Option<Vec<Answer>> {
        let capability = Capability::named(word);
        let api = word.strip_prefix("node:").unwrap_or(word);
        let wanted = |finding: &Finding| match (capability, &self.inventory.records[finding.record]) {
            (Some(capability), _) => finding.capability == capability,
            (None, Record::Edge(edge)) => {
                edge.resolution.is_none()
                    && edge.to.strip_prefix(api).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            }
            _ => false,
        };
        let found = (0..self.files.len()).filter(|&index| self.inventory.packages[index].findings.iter().any(wanted));
        let answers = found.map(|index| self.answer(index, wanted)).collect();
        if capability.is_some() { Some(answers) } else { non_empty(answers) }
    }

    /// Reads `word` as the path of a file, or else as the end of a path. A line and column may follow, as the views
    /// print them. Returns `None` if no file matches.
    pub(super) fn of_file(&self, word: &str) -> Option<Vec<Answer>> {
        let wanted = match word.split_once(':') {
            Some((file, position)) if position.bytes().all(|byte| byte == b':' || byte.is_ascii_digit()) => file,
            _ => word,
        };
        let wanted = path::join("/", wanted);
        let exists = self.graph.files().any(|(_, _, path)| path == wanted);
        let files =
            self.graph.files().filter(|(_, _, path)| if exists { *path == wanted } else { path.ends_with(&wanted) });
        let answer = |(node, shipped, _)| {
            let loose = || self.inventory.packages.iter().position(|package| package.id.origin == Origin::Loose);
            let own = |finding: &Finding| self.graph.node_of(&self.inventory.records[finding.record]) == Some(node);
            let plain = self.inventory.holder(shipped).or_else(loose).map(|package| self.answer(package, own));
            Answer { loaded: Some(self.route(&[node])), ..plain.unwrap_or_else(Answer::outside) }
        };
        non_empty(files.map(answer).collect())
    }

    /// Returns a few capabilities and packages whose names contain `word`, or are a likely typo away from it.
    pub(super) fn similar(&self, word: &str) -> Vec<String> {
        let name = naming::split_descriptor(word).map_or(word, |(name, _)| name);
        let is_near = |known: &str| known.contains(name) || strsim::osa_distance(known, name) <= name.len().div_ceil(5);
        let ids = self.inventory.packages.iter().map(|package| &package.id);
        let packages = ids.filter(|id| is_near(&id.name)).map(PackageRef::title);
        let capabilities = Capability::ALL.iter().map(Capability::to_string).filter(|known| is_near(known));
        capabilities.chain(packages.collect::<BTreeSet<_>>()).take(8).collect()
    }

    /// Returns the answer for a package, with only the findings that are `wanted`, and without `loaded`.
    fn answer(&self, index: usize, wanted: impl Fn(&Finding) -> bool) -> Answer {
        let inventory = self.inventory;
        let package = &inventory.packages[index];
        let mut capabilities = Vec::new();
        for (capability, findings) in package.capabilities() {
            let records = findings.iter().filter(|finding| wanted(finding)).map(|finding| finding.record);
            let mut placed: Vec<_> =
                records.map(|record| (record, self.graph.node_of(&inventory.records[record]))).collect();
            if placed.is_empty() {
                continue;
            }
            placed.sort_by_key(|(_, node)| node.and_then(|node| self.graph.distance(node)).unwrap_or(Distance::FAR));
            let route = self.route(&placed.iter().filter_map(|(_, node)| *node).collect::<Vec<_>>());
            let mut evidence: Vec<_> =
                placed.iter().flat_map(|&(record, _)| inventory.evidence_by_place(record)).collect();
            evidence.dedup();
            capabilities.push(Proof { capability, evidence, route });
        }
        let dependents: BTreeSet<_> =
            self.dependents[index].iter().map(|&other| inventory.packages[other].id.title()).collect();
        Answer {
            package: package.id.clone(),
            installed_by: self.installed_by(index),
            dependents: dependents.into_iter().collect(),
            loaded: None,
            capabilities,
        }
    }

    /// Returns the route to whichever of `nodes` is nearest to an entrypoint.
    fn route(&self, nodes: &[usize]) -> Route {
        let nearest = nodes.iter().filter_map(|&node| Some((self.graph.distance(node)?, node))).min();
        let chain = nearest.and_then(|(_, node)| self.graph.chain(node));
        let (hidden_by_count, hidden_by) =
            if chain.is_some() { Default::default() } else { self.graph.openings_to(nodes, 3) };
        Route { chain, hidden_by_count, hidden_by }
    }

    /// Returns the dependency chain from a project to a package, or an empty list if nothing is known to install it.
    fn installed_by(&self, index: usize) -> Vec<Dependent> {
        let inventory = self.inventory;
        let mut chain = Vec::new();
        let mut next = Some(index);
        while let Some(index) = next {
            let package = &inventory.packages[index];
            let (parent, edge) = inventory.installer[index].unzip();
            chain.push(Dependent {
                package: package.id.clone(),
                field: edge.map(|edge| inventory.field(edge)).or(package.host.map(|_| "bundled")).map(str::to_owned),
                wants: edge.and_then(|edge| inventory.range(edge)).map(str::to_owned),
            });
            next = package.host.or(parent);
        }
        chain.reverse();
        if chain.len() == 1 && chain[0].package.origin != Origin::Project { Vec::new() } else { chain }
    }
}

fn non_empty(answers: Vec<Answer>) -> Option<Vec<Answer>> {
    if answers.is_empty() { None } else { Some(answers) }
}
