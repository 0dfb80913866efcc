//! Finds the packages, capabilities or files that a query names, and builds their dependency and import chains.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::answer::{Answer, Proof, Route};
use crate::formats::manifest::naming;
use crate::record::{Record, Step};
use crate::support::path;
use crate::views::graph::{Distance, Graph};
use crate::views::package::Finding;
use crate::views::policy::PackagePattern;
use crate::views::{Capability, Inventory, Origin, PackageRef, repeats_for};

/// Answers questions about one scan.
pub(crate) struct Explainer<'r> {
    inventory: &'r Inventory,
    pub graph: Graph<'r>,
    /// For each package, the graph nodes of its files. For a bundled package these are the bundles that hold it.
    pub files: Vec<Vec<usize>>,
    /// For each package, the packages that depend on it.
    pub dependents: Vec<BTreeSet<usize>>,
}

/// What a query names, before the answers are built.
pub(super) enum Named<'r> {
    Packages(Vec<usize>),
    /// The packages that have a capability or use an API, each with the findings that show it.
    Findings(Vec<(usize, Vec<Finding>)>),
    Files(Vec<File<'r>>),
}

/// A file that a query names.
pub(super) struct File<'r> {
    node: usize,
    pub path: &'r str,
    /// The file on disk, which is the bundle for a recovered module.
    shipped: &'r str,
    package: Option<usize>,
}

impl Named<'_> {
    /// Keeps only what lies in the packages that `wanted` accepts.
    pub fn retain(&mut self, wanted: impl Fn(usize) -> bool) {
        match self {
            Self::Packages(packages) => packages.retain(|&package| wanted(package)),
            Self::Findings(findings) => findings.retain(|&(package, _)| wanted(package)),
            Self::Files(files) => files.retain(|file| file.package.is_some_and(&wanted)),
        }
    }
}

impl<'r> Explainer<'r> {
    pub fn new(inventory: &'r Inventory) -> Self {
        let graph = Graph::new(inventory);
        let mut files = vec![Vec::new(); inventory.packages.len()];
        let mut dependents = vec![BTreeSet::new(); inventory.packages.len()];
        let mut by_file = FxHashMap::default();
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

    /// Returns one answer for each package or file.
    pub(super) fn answers(&self, named: &Named) -> Vec<Answer> {
        match named {
            Named::Packages(packages) => {
                packages.iter().map(|&package| self.package_answer(package, repeats_for(packages.len()))).collect()
            }
            Named::Findings(found) => {
                let steps = repeats_for(found.len());
                found.iter().map(|(package, findings)| self.answer(*package, findings, steps, usize::MAX)).collect()
            }
            Named::Files(files) => self.file_answers(files),
        }
    }

    fn package_answer(&self, index: usize, steps: usize) -> Answer {
        let package = &self.inventory.packages[index];
        let loaded =
            if package.id.origin == Origin::Locked { None } else { Some(self.route(&self.files[index], steps)) };
        let (reach, calls) = (self.inventory.reach_of_package(index), self.inventory.calls_to_package(index));
        Answer { loaded, reach, calls, ..self.answer(index, &package.findings, steps, usize::MAX) }
    }

    fn file_answers(&self, files: &[File]) -> Vec<Answer> {
        // The findings of the packages in question, by package and node.
        let mut findings = FxHashMap::<_, Vec<Finding>>::default();
        for package in files.iter().filter_map(|file| file.package).collect::<BTreeSet<_>>() {
            for &finding in &self.inventory.packages[package].findings {
                let node = self.graph.node_of(&self.inventory.records[finding.record]);
                findings.entry((package, node)).or_default().push(finding);
            }
        }
        let steps = repeats_for(files.len());
        let answer = |file: &File| {
            let plain = file.package.map_or_else(Answer::outside, |package| {
                let own = findings.get(&(package, Some(file.node))).map_or(&[][..], Vec::as_slice);
                self.answer(package, own, steps, steps)
            });
            let (reach, calls) = self.inventory.reach_of_file(file.shipped, file.shipped != file.path).unzip();
            Answer { loaded: Some(self.route(&[file.node], steps)), reach, calls: calls.unwrap_or_default(), ..plain }
        };
        files.iter().map(answer).collect()
    }

    /// Reads `word` as a package's name, `name@range`, folder or alias. Returns `None` if no package matches.
    pub(super) fn of_package(&self, word: &str) -> Option<Named<'r>> {
        let pattern: PackagePattern = word.parse().ok()?;
        let folder = path::join("/", word);
        let alias = format!("/node_modules/{word}");
        let is_meant = |id: &PackageRef| {
            pattern.may_match(id) || id.path == folder || id.title() == word || id.path.ends_with(&alias)
        };
        let found = (0..self.files.len()).filter(|&index| is_meant(&self.inventory.packages[index].id));
        non_empty(found.collect()).map(Named::Packages)
    }

    /// Reads `word` as a capability or an API. Returns `None` if it is no capability and no edge leads to such an API.
    pub(super) fn of_capability(&self, word: &str) -> Option<Named<'r>> {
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
        let mut found = Vec::new();
        for (index, package) in self.inventory.packages.iter().enumerate() {
            if let Some(findings) = non_empty(package.findings.iter().copied().filter(wanted).collect()) {
                found.push((index, findings));
            }
        }
        if capability.is_none() && found.is_empty() { None } else { Some(Named::Findings(found)) }
    }

    /// Reads `word` as the path of a file, or else as the end of a path. A line and column may follow, as the views
    /// print them. Returns `None` if no file matches.
    pub(super) fn of_file(&self, word: &str) -> Option<Named<'r>> {
        let wanted = match word.split_once(':') {
            Some((file, position)) if position.bytes().all(|byte| byte == b':' || byte.is_ascii_digit()) => file,
            _ => word,
        };
        let wanted = path::join("/", wanted);
        let exists = self.graph.files().any(|(_, _, path)| path == wanted);
        let files =
            self.graph.files().filter(|(_, _, path)| if exists { *path == wanted } else { path.ends_with(&wanted) });
        let loose = self.inventory.packages.iter().position(|package| package.id.origin == Origin::Loose);
        let file =
            |(node, shipped, path)| File { node, path, shipped, package: self.inventory.holder(shipped).or(loose) };
        non_empty(files.map(file).collect()).map(Named::Files)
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

    /// Returns the answer for some findings of a package, without `loaded`. It lists at most `steps` of each chain, and
    /// `most_dependents` dependents.
    fn answer(&self, index: usize, findings: &[Finding], steps: usize, most_dependents: usize) -> Answer {
        let inventory = self.inventory;
        let package = &inventory.packages[index];
        let mut capabilities = Vec::new();
        for findings in findings.chunk_by(|a, b| a.capability == b.capability) {
            let capability = findings[0].capability;
            let mut placed: Vec<_> = findings
                .iter()
                .map(|finding| (finding, self.graph.node_of(&inventory.records[finding.record])))
                .collect();
            placed.sort_by_key(|(_, node)| node.and_then(|node| self.graph.distance(node)).unwrap_or(Distance::FAR));
            let route = self.route(&placed.iter().filter_map(|(_, node)| *node).collect::<Vec<_>>(), steps);
            let mut evidence: Vec<_> =
                placed.iter().flat_map(|&(finding, _)| inventory.evidence_of_finding(finding)).collect();
            evidence.dedup();
            evidence.sort_by_key(|place| place.reach);
            capabilities.push(Proof { capability, calls: inventory.calls_to(&evidence[0]), evidence, route });
        }
        capabilities.sort_by_key(|proof| proof.evidence[0].reach);
        let listed = self.dependents[index].iter().take(most_dependents);
        let dependents: BTreeSet<_> = listed.map(|&other| inventory.packages[other].id.title()).collect();
        Answer {
            package: package.id.clone(),
            installed_by: self.inventory.installed_by(index, steps),
            dependents: dependents.into_iter().collect(),
            omitted_dependents: self.dependents[index].len().saturating_sub(most_dependents),
            loaded: None,
            reach: capabilities.first().and_then(|proof| proof.evidence[0].reach),
            calls: Vec::new(),
            capabilities,
        }
    }

    /// Returns the route to whichever of `nodes` is nearest to an entrypoint.
    fn route(&self, nodes: &[usize], steps: usize) -> Route {
        let nearest = nodes
            .iter()
            .filter_map(|&node| Some((self.graph.distance(node)?, node)))
            .min_by_key(|(distance, _)| *distance);
        let chain = nearest.and_then(|(_, node)| self.graph.chain(node, steps));
        let (hidden_by_count, hidden_by) =
            if chain.is_some() { Default::default() } else { self.graph.openings_to(nodes, 3) };
        Route { chain, hidden_by_count, hidden_by }
    }
}

fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    if items.is_empty() { None } else { Some(items) }
}
