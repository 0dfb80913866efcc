//! Finds the capabilities that a package has only by calling another package.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Borrowed;
use crate::reach::{File, Reach};
use crate::record::{EdgeType, Record};
use crate::views::calls::place_at;
use crate::views::{Capability, Evidence, Inventory, Reachability};

pub(super) struct Borrowings<'r> {
    inventory: &'r Inventory,
    reach: &'r Reach,
    /// The pairs of a package and another that it imports.
    imports: FxHashSet<(usize, usize)>,
}

impl<'r> Borrowings<'r> {
    pub fn new(inventory: &'r Inventory, reach: &'r Reach) -> Self {
        let mut imports = FxHashSet::default();
        for record in &inventory.records {
            if let Record::Edge(edge) = record
                && edge.edge_type == EdgeType::Import
                && reach.file(&edge.from).is_some()
                && reach.file(&edge.to).is_some()
            {
                imports.extend(inventory.owner_of_file(&edge.from).zip(inventory.owner_of_file(&edge.to)));
            }
        }
        Self { inventory, reach, imports }
    }

    /// Returns the packages from which known calls lead to a called use of a capability in another package, unless they have such a
    /// use themselves. A package that only calls back into its caller borrows nothing, so calls count only along imports.
    pub fn of(&self, capability: Capability) -> Vec<Borrowed> {
        let inventory = self.inventory;
        let mut uses: Vec<(usize, Evidence)> = Vec::new();
        for (index, package) in inventory.packages.iter().enumerate().filter(|(_, package)| package.is_present()) {
            for finding in package.findings.iter().filter(|finding| finding.capability == capability) {
                let called = |place: &Evidence| place.reach == Some(Reachability::Called) && place.line.is_some();
                let places = inventory.evidence_of_finding(finding).into_iter().filter(called);
                uses.extend(places.map(|place| (index, place)));
            }
        }
        let holders: FxHashSet<usize> = uses.iter().map(|(package, _)| *package).collect();
        let targets: Vec<_> = uses.iter().filter_map(|(_, place)| Some((&*place.path, place.position()?))).collect();
        let packages =
            |from: &File, to: &File| inventory.owner_of_file(&from.path).zip(inventory.owner_of_file(&to.path));
        let follows = |from: &File, to: &File| {
            packages(from, to).is_none_or(|(from, to)| from == to || self.imports.contains(&(from, to)))
        };
        let mut found = BTreeMap::new();
        for caller in self.reach.callers(&targets, follows) {
            let Some((from, to)) = packages(caller.from, caller.to) else { continue };
            if from != to && !holders.contains(&from) {
                let id = |package: usize| inventory.packages[package].id.clone();
                let (holder, evidence) = &uses[caller.target];
                found.entry((inventory.depth(from), &inventory.packages[from].id)).or_insert_with(|| Borrowed {
                    package: id(from),
                    call: place_at(&caller.from.path, caller.position),
                    through: id(to),
                    from: id(*holder),
                    evidence: evidence.clone(),
                });
            }
        }
        found.into_values().collect()
    }
}
