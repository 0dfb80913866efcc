//! Spells out the chains of the report for `--format json`, in the form that `why` gives them.

use super::data::{Arrival, Data, Dependents, Route, Row, Step};
use crate::limits;
use crate::views::{Chain, Dependent, Origin, Start};

/// Returns a copy of the data in which each row and route also has its chain.
pub(super) fn spelled_out(data: &Data) -> Data {
    let mut starts: Vec<&Start> = Vec::with_capacity(data.steps.len());
    for step in &data.steps {
        starts.push(match &step.arrival {
            Arrival::Start { entrypoint } => entrypoint,
            Arrival::Hop { previous, .. } => starts[*previous],
        });
    }
    let mut copy = data.clone();
    for row in &mut copy.packages {
        row.spelled_out = Some(dependents(row, &data.packages));
        for route in row.loaded.iter_mut().chain(row.capabilities.iter_mut().map(|proof| &mut proof.route)) {
            add_chain(route, &data.steps, &starts);
        }
    }
    copy
}

fn dependents(row: &Row, rows: &[Row]) -> Dependents {
    let backwards = std::iter::successors(Some(row), |row| row.installer.as_ref().map(|parent| &rows[parent.row]));
    let (links, installed_by_is_cut) = within_limit(backwards);
    let link = |row: &Row| Dependent {
        package: row.package.clone(),
        field: row.installer.as_ref().map(|parent| parent.field.clone()),
        wants: row.installer.as_ref().and_then(|parent| parent.wants.clone()),
        omitted_before: 0,
    };
    let has_chain = row.installer.is_some() || row.package.origin == Origin::Project;
    Dependents {
        installed_by: if has_chain { links.into_iter().map(link).collect() } else { Vec::new() },
        installed_by_is_cut,
        dependents: row.needed_by.iter().map(|&other| rows[other].package.title()).collect(),
    }
}

/// Adds its chain to a route. `starts` has the entrypoint of each step's chain.
fn add_chain(route: &mut Route, steps: &[Step], starts: &[&Start]) {
    let Some(last) = route.step else { return };
    let hop_to = |step: usize| match &steps[step].arrival {
        Arrival::Start { .. } => None,
        Arrival::Hop { previous, hop } => Some((*previous, hop)),
    };
    let (hops, is_cut) = within_limit(std::iter::successors(hop_to(last), |&(previous, _)| hop_to(previous)));
    let hops = hops.into_iter().map(|(_, hop)| hop.clone()).collect();
    route.chain = Some(Chain { entrypoint: starts[last].clone(), hops });
    route.chain_is_cut = is_cut;
}

/// Takes the links of a chain from its end, and returns them from its start. A chain that is over the limit gives only
/// its last link, and `true`.
fn within_limit<Link>(backwards: impl Iterator<Item = Link>) -> (Vec<Link>, bool) {
    let mut links: Vec<_> = backwards.take(limits::REPORT_CHAIN_LINKS + 1).collect();
    let is_cut = links.len() > limits::REPORT_CHAIN_LINKS;
    if is_cut {
        links.truncate(1);
    }
    links.reverse();
    (links, is_cut)
}
