//! `reach`: which packages never load, and which capabilities are called, possible or out of reach.

mod borrowed;
mod text;

use std::collections::BTreeMap;

use serde::Serialize;

use super::calls::Premises;
use super::unread::UnreadFile;
use super::{Capability, Error, Evidence, Inventory, Origin, PackageRef, Reachability, Unread};
use crate::reach::{File, State};
use borrowed::Borrowings;

/// An overview of what can run in a deployment.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReachOverview<'r> {
    /// The package at the top of the input, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PackageRef>,
    #[serde(flatten)]
    pub premises: Premises,
    /// The number of functions in each state, in the files that can load.
    pub functions: BTreeMap<State, usize>,
    /// The installed packages, each with the state of the first of its files to load.
    pub packages: Vec<PackageReach>,
    pub capabilities: BTreeMap<Capability, CapabilityReach>,
    /// What was not read, and could change the answer.
    #[serde(skip_serializing_if = "Unread::is_empty")]
    pub unread: Unread,
    /// The files that can load, with their functions.
    pub files: &'r [File],
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PackageReach {
    #[serde(flatten)]
    pub package: PackageRef,
    pub reach: Reachability,
}

/// Who has one capability.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CapabilityReach {
    /// The packages whose own code has it, the strongest state first.
    pub uses: Vec<CapabilityUse>,
    pub borrowed: Vec<Borrowed>,
}

/// The place at which a package's use of a capability has its strongest state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CapabilityUse {
    pub package: PackageRef,
    pub reach: Reachability,
    pub evidence: Evidence,
}

/// A package that has a capability by calling another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Borrowed {
    pub package: PackageRef,
    /// The place of its call, as `file:line:column`.
    pub call: String,
    /// The package that it calls.
    pub through: PackageRef,
    /// The package at the end of the calls, and its use of the capability.
    pub from: PackageRef,
    pub evidence: Evidence,
}

impl<'r> ReachOverview<'r> {
    /// Summarises an inventory that has the answer of `reach`; see [`Inventory::with_reach`].
    pub fn new(inventory: &'r Inventory) -> Result<Self, Error> {
        inventory.require_all()?;
        let reach = inventory.require_reach()?;
        let mut functions = BTreeMap::from([State::Called, State::Possible, State::Unreached].map(|state| (state, 0)));
        for function in reach.files().iter().flat_map(|file| &file.functions) {
            *functions.entry(function.state).or_default() += 1;
        }
        let mut order = inventory.sorted();
        order
            .sort_by_cached_key(|&index| (!inventory.packages[index].id.scope.is_production(), inventory.depth(index)));
        let mut packages = Vec::new();
        let mut capabilities: BTreeMap<_, CapabilityReach> = BTreeMap::new();
        for (index, package) in order.into_iter().map(|index| (index, &inventory.packages[index])) {
            if matches!(package.id.origin, Origin::Project | Origin::Installed) {
                let reach = inventory.reach_of_package(index).unwrap_or(Reachability::Unknown);
                packages.push(PackageReach { package: package.id.clone(), reach });
            }
            for (capability, findings) in package.capabilities() {
                let evidence = inventory.evidence_of_finding(&findings[0]).swap_remove(0);
                if let Some(reach) = evidence.reach {
                    let used = CapabilityUse { package: package.id.clone(), reach, evidence };
                    capabilities.entry(capability).or_default().uses.push(used);
                }
            }
        }
        let borrowings = Borrowings::new(inventory, reach);
        for (&capability, found) in &mut capabilities {
            found.uses.sort_by_key(|used| used.reach);
            found.borrowed = borrowings.of(capability);
        }
        Ok(Self {
            project: inventory.root().map(|root| inventory.packages[root].id.clone()),
            premises: Premises::of(reach),
            functions,
            packages,
            capabilities,
            unread: unread(inventory),
            files: reach.files(),
        })
    }
}

/// Returns the packages that are not there, and the diagnostics about code that may load.
pub(super) fn unread(inventory: &Inventory) -> Unread {
    let may_load =
        |&(record, _): &(usize, usize)| inventory.reach_of(record).is_some_and(|state| !state.is_ruled_out());
    let diagnostics = inventory.diagnostics().into_iter().filter(may_load);
    Unread {
        files: diagnostics.filter_map(|(record, _)| UnreadFile::of(&inventory.records[record])).collect(),
        packages: inventory.absent_packages().into_iter().map(str::to_owned).collect(),
        filtered: inventory.summary().filtered,
        ..Unread::default()
    }
}
