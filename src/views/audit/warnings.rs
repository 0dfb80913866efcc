//! Lists what could hide a finding of an audit, or undo its state.

use super::matching::Matches;
use crate::advisory::Data;
use crate::record::Code;
use crate::views::unread::{Gap, UnreadFile};
use crate::views::{Inventory, Origin, Policy, Premises, Reachability, Unread};

/// Returns what the scan did not read, and the dependencies that have no version because they are neither installed nor locked.
pub(super) fn unread(inventory: &Inventory) -> Unread {
    let files =
        inventory.diagnostics().into_iter().filter_map(|(record, _)| UnreadFile::of(&inventory.records[record]));
    // Code that could not be parsed belongs to a package that is known all the same.
    let may_hide_packages =
        |file: &UnreadFile| file.code != Code::ParseFailed || !crate::support::path::is_installed(&file.path);
    let projects = inventory.packages.iter().filter(|package| package.id.origin == Origin::Project);
    let mut packages = inventory.missing_dependencies();
    if inventory.packages.iter().all(|package| !matches!(package.id.origin, Origin::Installed | Origin::Locked)) {
        packages.extend(projects.flat_map(|project| &project.missing).map(|&edge| inventory.wanted(edge)));
    }
    Unread {
        files: files.filter(may_hide_packages).collect(),
        bundles: inventory.unmapped_bundles().into_iter().map(|(bundle, _)| bundle.path.to_string()).collect(),
        packages: packages.into_iter().map(str::to_owned).collect(),
        filtered: inventory.summary().filtered,
    }
}

pub(super) fn all(
    inventory: &Inventory,
    data: &Data,
    policy: &Policy,
    matches: &Matches,
    unread: &Unread,
    premises: Option<&Premises>,
) -> Vec<Gap> {
    let unreadable: Vec<_> = data.unreadable.iter().map(|file| format!("{} ({})", file.file, file.cause)).collect();
    let unversioned = Gap::about(unread.packages.iter(), "package", |packages| {
        format!("no version is installed or locked of {packages}, which went unaudited")
    });
    let near_misses = Gap::about(matches.near_misses.iter(), "bundled package", |packages| {
        format!("other versions of {packages} have advisories, and the versions that fit their code are not certain")
    });
    let mut gaps = vec![
        Gap::about(unreadable.iter(), "file", |files| format!("{files} of the advisories could not be read")),
        unversioned.map(|gap| gap.with_cure("install first, with --ignore-scripts")),
        unread.files_gap(),
        unread.filter_gap(),
        unread.bundles_gap("more packages"),
        near_misses.map(|gap| gap.with_cure("give --index an index of the packages that the bundle was built from")),
        Gap::about(matches.namesakes.iter(), "project", |projects| {
            format!("an advisory is about a published package with the name and version of {projects} here")
        }),
    ];
    let states = || matches.all.iter().map(|found| found.finding.reach);
    match premises {
        Some(premises) if states().any(Reachability::is_ruled_out) => {
            let absent = Unread {
                packages: inventory.absent_packages().into_iter().map(str::to_owned).collect(),
                ..Unread::default()
            };
            gaps.extend([premises.openings_gap(), absent.packages_gap()]);
        }
        None if states().any(|state| state == Reachability::Unknown) => {
            let gap = Gap::plain("what can run is not known without the code and an entry");
            gaps.push(Some(gap.with_cure("audit the installed tree, with --entry")));
        }
        _ => {}
    }
    gaps.push(premises.and_then(Premises::budget_gap));
    gaps.into_iter().flatten().chain(policy.expiries(true)).collect()
}
