//! Makes the report's row for each package, and the steps of the import chains that the rows refer to.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::data::{Absent, Arrival, Call, Dependency, Diagnostic, Proof, Route, Row, Step, Use};
use crate::record::{Component, Record};
use crate::views::graph::{Distance, LastStep};
use crate::views::package::Finding;
use crate::views::why::Explainer;
use crate::views::{Capability, Inventory, Need, Origin};

/// How many of the places that could hide a chain are listed.
const OPENINGS_SHOWN: usize = 3;

pub(super) struct RowWriter<'r> {
    inventory: &'r Inventory,
    explainer: Explainer<'r>,
    /// The row of each package, at the package's index in the inventory.
    row_of: &'r [usize],
    /// The path of the file that each node of the import graph ships in.
    shipped_in: Vec<&'r str>,
    steps: Vec<Step>,
    step_of_node: FxHashMap<usize, usize>,
}

impl<'r> RowWriter<'r> {
    pub fn new(inventory: &'r Inventory, row_of: &'r [usize]) -> Self {
        let explainer = Explainer::new(inventory);
        let shipped_in = explainer.graph.files().map(|(_, shipped, _)| shipped).collect();
        Self { inventory, explainer, row_of, shipped_in, steps: Vec::new(), step_of_node: FxHashMap::default() }
    }

    /// Returns the steps that the rows so far refer to.
    pub fn into_steps(self) -> Vec<Step> {
        self.steps
    }

    /// Returns the row of the package with this index in the inventory.
    pub fn row(&mut self, index: usize) -> Row {
        let inventory = self.inventory;
        let package = &inventory.packages[index];
        let license = package.records.iter().find_map(|&record| match &inventory.records[record] {
            Record::Component(Component::Pkg(package)) => package.license.clone(),
            _ => None,
        });
        let diagnostics = package.diagnostics.iter().filter_map(|&record| match &inventory.records[record] {
            Record::Diagnostic(found) => Some(Diagnostic { evidence: inventory.evidence(record), code: found.code }),
            _ => None,
        });
        let installer = match package.host {
            Some(host) => Some(Dependency { row: self.row_of[host], field: "bundled".to_owned(), wants: None }),
            None => inventory.installer[index].map(|(parent, edge)| self.dependency(parent, edge)),
        };
        let mut needed_by: Vec<_> = self.explainer.dependents[index].iter().map(|&other| self.row_of[other]).collect();
        needed_by.sort_unstable();
        let files = self.explainer.files[index].clone();
        Row {
            package: package.id.clone(),
            spelled_out: None,
            installer,
            needed_by,
            loaded: if package.id.origin == Origin::Locked { None } else { Some(self.route(&files)) },
            capabilities: package.capabilities().map(|(name, findings)| self.proof(name, findings)).collect(),
            license,
            found: package.records.iter().map(|&record| inventory.evidence(record)).collect(),
            diagnostics: diagnostics.collect(),
            reach: inventory.reach_of_package(index),
            calls: Call::path(&inventory.calls_to_package(index)),
        }
    }

    /// Returns the dependencies that `summary` lists as not there. `order` has the packages in the order of the rows.
    pub fn absent(&self, order: &[usize]) -> Vec<Absent> {
        let inventory = self.inventory;
        let new = |name: &str| Absent { name: name.to_owned(), scope: Need::Dev, wanted_by: Vec::new() };
        let mut by_name: BTreeMap<_, _> =
            inventory.missing_dependencies().into_iter().map(|name| (name, new(name))).collect();
        for &index in order {
            let package = &inventory.packages[index];
            for &edge in package.missing.iter().filter(|&&edge| inventory.field(edge) == "dependencies") {
                if let Some(absent) = by_name.get_mut(inventory.wanted(edge)) {
                    absent.scope = absent.scope.min(package.id.scope);
                    absent.wanted_by.push(self.dependency(index, edge));
                }
            }
        }
        by_name.into_values().collect()
    }

    /// Describes a dependency edge of the package `from`.
    fn dependency(&self, from: usize, edge: usize) -> Dependency {
        let (field, wants) = (self.inventory.field(edge), self.inventory.range(edge));
        Dependency { row: self.row_of[from], field: field.to_owned(), wants: wants.map(str::to_owned) }
    }

    fn proof(&mut self, capability: Capability, findings: &[Finding]) -> Proof {
        let graph = &self.explainer.graph;
        let mut placed: Vec<_> =
            findings.iter().map(|finding| (finding, graph.node_of(&self.inventory.records[finding.record]))).collect();
        placed.sort_by_key(|(_, node)| node.and_then(|node| graph.distance(node)).unwrap_or(Distance::FAR));
        let mut evidence = Vec::new();
        for (finding, _) in &placed {
            let in_tests = self.inventory.is_in_tests(finding.record);
            let places = self.inventory.evidence_of_finding(finding);
            evidence.extend(places.into_iter().map(|evidence| Use { evidence, in_tests }));
        }
        evidence.dedup();
        evidence.sort_by_key(|place| place.evidence.reach);
        let calls = Call::path(&self.inventory.calls_to(&evidence[0].evidence));
        let only_in_tests = evidence.iter().all(|place| place.in_tests);
        let nodes: Vec<_> = placed.iter().filter_map(|(_, node)| *node).collect();
        Proof { capability, evidence, only_in_tests, route: self.route(&nodes), calls }
    }

    /// Returns the route to the first of those `nodes` that are nearest to an entrypoint.
    fn route(&mut self, nodes: &[usize]) -> Route {
        let graph = &self.explainer.graph;
        let reached = nodes.iter().filter_map(|&node| Some((graph.distance(node)?, node)));
        if let Some((_, nearest)) = reached.min_by_key(|&(distance, _)| distance) {
            return Route { step: self.step(nearest), ..Route::default() };
        }
        let (hidden_by_count, hidden_by) = graph.openings_to(nodes, OPENINGS_SHOWN);
        Route { hidden_by_count, hidden_by, ..Route::default() }
    }

    /// Returns the step that reaches a node, and first adds those steps of its chain that are not stored yet.
    fn step(&mut self, last: usize) -> Option<usize> {
        let mut missing = Vec::new();
        let mut next = Some(last);
        while let Some(node) = next.filter(|node| !self.step_of_node.contains_key(node)) {
            let step = self.explainer.graph.last_step(node)?;
            next = if let LastStep::Hop { from, .. } = step { Some(from) } else { None };
            missing.push((node, step));
        }
        for (node, step) in missing.into_iter().rev() {
            let arrival = match step {
                LastStep::Entrypoint(entrypoint) => Arrival::Start { entrypoint },
                LastStep::Hop { from, hop } => Arrival::Hop { previous: self.step_of_node[&from], hop },
            };
            let package = self.inventory.holder(self.shipped_in[node]).map(|holder| self.row_of[holder]);
            self.step_of_node.insert(node, self.steps.len());
            self.steps.push(Step { package, arrival });
        }
        self.step_of_node.get(&last).copied()
    }
}
