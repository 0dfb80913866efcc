//! Finds the packages that ask for a binary and have none, and the dependencies that hold a binary for one system.

use rustc_hash::FxHashMap;

use crate::record::{EdgeType, Record, Resolution};
use crate::views::target::{Target, is_for_one_system, names_a_platform, names_wasm, without_system};
use crate::views::{Inventory, Origin, Package};

/// A dependency that holds a binary for one system, as `@img/sharp-linux-x64` does.
pub(super) struct Choice<'r> {
    pub name: &'r str,
    /// The record of the dependency edge.
    pub edge: usize,
    /// The package, if it is installed or locked.
    pub package: Option<usize>,
}

/// Returns the dependencies of a package that are each for one system.
pub(super) fn choices<'r>(inventory: &'r Inventory, package: &Package) -> Vec<Choice<'r>> {
    let found = package.needs.iter().map(|&(to, edge)| Choice {
        name: &inventory.packages[to].id.name,
        edge,
        package: Some(to),
    });
    let missing = package.missing.iter().map(|&edge| Choice { name: inventory.wanted(edge), edge, package: None });
    let mut choices: Vec<_> = found.chain(missing).filter(|choice| names_a_platform(choice.name)).collect();
    // A name without a processor, such as `@sentry/cli-darwin`, counts only beside its like for other systems.
    let mut families = FxHashMap::<String, usize>::default();
    for choice in choices.iter().filter(|choice| is_optional(inventory, choice)) {
        *families.entry(without_system(choice.name)).or_default() += 1;
    }
    let has_family = |choice: &Choice| families.get(&without_system(choice.name)).is_some_and(|&size| size > 1);
    choices.retain(|choice| is_for_one_system(choice.name) || is_optional(inventory, choice) && has_family(choice));
    choices
}

fn is_optional(inventory: &Inventory, choice: &Choice) -> bool {
    inventory.field(choice.edge) == "optionalDependencies"
}

/// Returns the record with which a package that has no binary asks for one, if there is such a record. It is a load of
/// an addon that is not there, or a choice of per-system packages of which none is installed.
pub(super) fn unmet_request(inventory: &Inventory, target: &Target, package: &Package) -> Option<usize> {
    // Each request is a record, and the name of the file or package that it asks for.
    let mut requests = Vec::new();
    for finding in &package.findings {
        let record = &inventory.records[finding.record];
        if let Record::Edge(edge) = record
            && edge.edge_type == EdgeType::NativeAddon
            && !inventory.is_in_tests(finding.record)
        {
            if edge.resolution == Some(Resolution::File) {
                return None;
            }
            // A pattern outside the package's folder belongs to a loader, which looks for the addons of other packages.
            if edge.resolution == Some(Resolution::Unresolved) || edge.to.starts_with(&package.id.path) {
                requests.push((finding.record, edge.to.as_str()));
            }
        }
    }
    let mut choices = choices(inventory, package);
    choices.retain(|choice| is_optional(inventory, choice));
    let is_present = |choice: &Choice| choice.package.is_some_and(|index| inventory.packages[index].is_present());
    if choices.len() > 1 && !choices.iter().any(is_present) && package.id.origin != Origin::Project {
        requests.extend(choices.iter().map(|choice| (choice.edge, choice.name)));
    }
    // Prefer a request for this target, and then one that names no system at all.
    let rank = |name| (!target.is_named_in(name), names_a_platform(name) || names_wasm(name));
    requests.into_iter().min_by_key(|&(_, name)| rank(name)).map(|(record, _)| record)
}
