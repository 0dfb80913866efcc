//! Finds what a query names, and its chains.

use std::collections::BTreeSet;

use super::{Answer, Dependent, Proof, Route};
use crate::record::{Record, Step};
use crate::support::path;
use crate::views::graph::Graph;
use crate::views::package::Finding;
use crate::views::policy::PackagePattern;
use crate::views::{Capability, Inventory, Origin, PackageRef};

/// Answers questions about one scan.
pub(crate) struct Explainer<'r> {
    inventory: &'r Inventory,
    graph: Graph<'r>,
    /// For each package, the nodes of its files and the packages that depend on it.
    files: Vec<Vec<usize>>,
    dependents: Vec<BTreeSet<usize>>,
}

impl<'r> Explainer<'r> {
    pub fn new(inventory: &'r Inventory) -> Self {
        let (graph, count) = (Graph::new(inventory), inventory.packages.len());
        let (mut files, mut dependents) = (vec![Vec::new(); count], vec![BTreeSet::new(); count]);
        let mut by_file = rustc_hash::FxHashMap::default();
        for (node, shipped, path) in graph.files() {
            inventory.holder(shipped).into_iter().for_each(|holder| files[holder].push(node));
            by_file.extend((shipped == path).then_some((path, node)));
        }
        for (index, package) in inventory.packages.iter().enumerate() {
            for &(to, _) in &package.needs {
                dependents[to].insert(index);
            }
            let bundles = package
                .records
                .iter()
                .filter_map(|&record| inventory.records[record].basis().resolver_trace.value(Step::Bundle));
            files[index].extend(bundles.filter_map(|bundle| by_file.get(bundle)));
        }
        Self { inventory, graph, files, dependents }
    }

    pub(super) fn has_entrypoint(&self) -> bool {
        self.graph.files().any(|(node, ..)| self.graph.distance(node) == Some((0, 0)))
    }

    /// All that is known of a package.
    pub fn whole(&self, package: usize) -> Answer {
        let loaded =
            (self.inventory.packages[package].id.origin != Origin::Locked).then(|| self.route(&self.files[package]));
        Answer { loaded, ..self.answer(package, |_| true) }
    }

    pub(super) fn of_package(&self, word: &str) -> Option<Vec<Answer>> {
        let pattern: PackagePattern = word.parse().ok()?;
        let (folder, alias) = (path::join("/", word), format!("/node_modules/{word}"));
        let fits = |id: &PackageRef| {
            pattern.may_hold(id) || id.path == folder || id.title() == word || id.path.ends_with(&alias)
        };
        let found = (0..self.files.len()).filter(|&index| fits(&self.inventory.packages[index].id));
        Some(found.map(|index| self.whole(index)).collect()).filter(|answers: &Vec<_>| !answers.is_empty())
    }

    pub(super) fn of_capability(&self, word: &str) -> Option<Vec<Answer>> {
        let (capability, api) = (Capability::named(word), word.strip_prefix("node:").unwrap_or(word));
        let wanted = |finding: &Finding| match (capability, &self.inventory.records[finding.record]) {
            (Some(capability), _) => finding.capability == capability,
            (None, Record::Edge(edge)) => {
                edge.resolution.is_none()
                    && edge.to.strip_prefix(api).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            }
            _ => false,
        };
        let able = (0..self.files.len()).filter(|&index| self.inventory.packages[index].findings.iter().any(wanted));
        Some(able.map(|index| self.answer(index, wanted)).collect())
            .filter(|answers: &Vec<_>| capability.is_some() || !answers.is_empty())
    }

    /// The file itself, or else every file whose path ends so. A line and column, as the views print them, may follow.
    pub(super) fn of_file(&self, word: &str) -> Option<Vec<Answer>> {
        let plain =
            word.split_once(':').filter(|(_, place)| place.bytes().all(|byte| byte == b':' || byte.is_ascii_digit()));
        let wanted = path::join("/", plain.map_or(word, |(file, _)| file));
        let exists = self.graph.files().any(|(_, _, path)| path == wanted);
        let files =
            self.graph.files().filter(|(_, _, path)| if exists { *path == wanted } else { path.ends_with(&wanted) });
        let answer = |(node, shipped, _)| {
            let loose = || self.inventory.packages.iter().position(|package| package.id.origin == Origin::Loose);
            let own = |finding: &Finding| self.graph.node_of(&self.inventory.records[finding.record]) == Some(node);
            let plain = self.inventory.holder(shipped).or_else(loose).map(|package| self.answer(package, own));
            Answer { loaded: Some(self.route(&[node])), ..plain.unwrap_or_else(Answer::outside) }
        };
        Some(files.map(answer).collect()).filter(|answers: &Vec<_>| !answers.is_empty())
    }

    pub(super) fn similar(&self, word: &str) -> Vec<String> {
        let name = crate::formats::manifest::naming::split_descriptor(word).map_or(word, |(name, _)| name);
        let is_near = |known: &str| known.contains(name) || strsim::osa_distance(known, name) <= name.len().div_ceil(5);
        let packages = self
            .inventory
            .packages
            .iter()
            .filter(|package| is_near(&package.id.name))
            .map(|package| package.id.title());
        let capabilities = Capability::ALL.iter().map(Capability::to_string).filter(|known| is_near(known));
        capabilities.chain(packages.collect::<BTreeSet<_>>()).take(8).collect()
    }

    fn answer(&self, index: usize, wanted: impl Fn(&Finding) -> bool) -> Answer {
        let (inventory, package) = (self.inventory, &self.inventory.packages[index]);
        let proof = |(capability, findings): (Capability, &[Finding])| {
            let placed = findings
                .iter()
                .filter(|finding| wanted(finding))
                .map(|finding| (finding.record, self.graph.node_of(&inventory.records[finding.record])));
            let mut placed: Vec<_> = placed.collect();
            placed.sort_by_key(|(_, node)| node.and_then(|node| self.graph.distance(node)).unwrap_or((usize::MAX, 0)));
            let route = self.route(&placed.iter().filter_map(|(_, node)| *node).collect::<Vec<_>>());
            let mut evidence: Vec<_> = placed.iter().map(|&(record, _)| inventory.evidence(record)).collect();
            evidence.dedup();
            (!evidence.is_empty()).then_some(Proof { capability, evidence, route })
        };
        let dependents: BTreeSet<_> =
            self.dependents[index].iter().map(|&other| inventory.packages[other].id.title()).collect();
        Answer {
            package: package.id.clone(),
            installed_by: self.installed_by(index),
            dependents: dependents.into_iter().collect(),
            loaded: None,
            capabilities: package.capabilities().filter_map(proof).collect(),
        }
    }

    fn route(&self, nodes: &[usize]) -> Route {
        let nearest = nodes.iter().filter_map(|&node| Some((self.graph.distance(node)?, node))).min();
        let chain = nearest.and_then(|(_, node)| self.graph.chain(node));
        let (hidden_by_count, hidden_by) =
            if chain.is_some() { Default::default() } else { self.graph.hiders(nodes, 3) };
        Route { chain, hidden_by_count, hidden_by }
    }

    fn installed_by(&self, index: usize) -> Vec<Dependent> {
        let (inventory, mut chain, mut next) = (self.inventory, Vec::new(), Some(index));
        while let Some(index) = next {
            let (package, edge) = (&inventory.packages[index], inventory.installer[index].map(|(_, edge)| edge));
            chain.push(Dependent {
                package: package.id.clone(),
                field: edge.map(|edge| inventory.field(edge)).or(package.host.map(|_| "bundled")).map(str::to_owned),
                wants: edge.and_then(|edge| inventory.range(edge)).map(str::to_owned),
            });
            next = package.host.or(inventory.installer[index].map(|(parent, _)| parent));
        }
        chain.reverse();
        if chain.len() == 1 && chain[0].package.origin != Origin::Project { Vec::new() } else { chain }
    }
}
