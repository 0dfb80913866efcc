//! Pairs each copy of a package with the advisories that affect its version.

use std::collections::{BTreeMap, BTreeSet};

use node_semver::{Range, Version};

use super::finding::{AdvisoryFinding, Doubt};
use crate::advisory::{Advisory, Verdict, parse_version};
use crate::record::Step;
use crate::views::{Inventory, Origin, PackageRef, Reachability, repeats_for};

/// A finding that has no state yet, with what is needed to give it one.
pub(super) struct Match<'a> {
    pub finding: AdvisoryFinding,
    /// The indices of its package, and of the record of this copy.
    pub package: usize,
    pub record: usize,
    /// The advisories that are aliases of each other.
    pub advisories: Vec<&'a Advisory>,
}

#[derive(Default)]
pub(super) struct Matches<'a> {
    /// The matches of one package follow each other.
    pub all: Vec<Match<'a>>,
    /// The paths of the bundled packages that escape an advisory only by versions which are not certain.
    pub near_misses: Vec<String>,
    /// The projects that have the name and version of an affected package.
    pub namesakes: Vec<String>,
}

/// Divides advisories into groups whose members are aliases of each other, directly or through others.
fn groups_of_aliases(advisories: &[Advisory]) -> Vec<Vec<&Advisory>> {
    let mut by_id = BTreeMap::<&str, Vec<usize>>::new();
    for (index, advisory) in advisories.iter().enumerate() {
        for id in advisory.ids() {
            by_id.entry(id).or_default().push(index);
        }
    }
    let (mut groups, mut seen) = (Vec::new(), BTreeSet::new());
    for first in 0..advisories.len() {
        let (mut group, mut pending) = (Vec::new(), vec![first]);
        while let Some(index) = pending.pop() {
            if seen.insert(index) {
                group.push(&advisories[index]);
                pending.extend(advisories[index].ids().filter_map(|id| by_id.remove(id.as_str())).flatten());
            }
        }
        // GitHub's ids are those that npm shows.
        group.sort_by_key(|advisory| (!advisory.id.starts_with("GHSA-"), &advisory.id));
        if !group.is_empty() {
            groups.push(group);
        }
    }
    groups
}

/// Whether an advisory applies to a copy. What is more certain sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Applies {
    Surely,
    Perhaps(Doubt),
    No,
}

/// Returns the version of a copy, or else the versions that fit its code.
fn versions_of(package: &PackageRef) -> Vec<Version> {
    // Only in an advisory does `0` stand for the lowest version.
    package
        .version
        .iter()
        .chain(&package.versions)
        .filter(|text| *text != "0")
        .filter_map(|text| parse_version(text))
        .collect()
}

fn applies(advisory: &Advisory, package: &PackageRef, versions: &[Version]) -> Applies {
    let is_certain = package.version.is_some();
    match versions.iter().map(|version| advisory.verdict(version)).max() {
        Some(Verdict::Yes) if is_certain => Applies::Surely,
        Some(Verdict::Yes) => Applies::Perhaps(Doubt::LikelyVersion),
        Some(Verdict::PastLastKnown) => Applies::Perhaps(Doubt::PastLastKnown),
        Some(Verdict::No) if advisory.fault.is_some() => Applies::Perhaps(Doubt::UnreadableRange),
        Some(Verdict::No) => Applies::No,
        None if advisory.affects_all() && package.origin != Origin::Bundled => Applies::Surely,
        None => Applies::Perhaps(Doubt::NoVersion),
    }
}

/// Returns the lowest version above the affected ones among `versions` that an advisory of a group calls fixed, and that none of
/// them affects. Without a version it is the highest, because only that is known to help.
fn fixed_version<'a>(group: &[&'a Advisory], versions: &[Version]) -> Option<&'a Version> {
    let is_affected = |version: &&Version| group.iter().any(|advisory| advisory.affects(version));
    let fixed = group.iter().flat_map(|advisory| advisory.fixed_versions()).filter(|fixed| !is_affected(fixed));
    match versions.iter().filter(is_affected).max().or(versions.iter().max()) {
        Some(own) => fixed.filter(|fixed| *fixed > own).min(),
        None => fixed.max_by_key(|fixed| (!fixed.is_prerelease(), *fixed)),
    }
}

/// Returns the command that brings an installed or locked package to a fixed version.
fn fix_command(package: &PackageRef, own: &Version, fixed: &Version) -> Option<String> {
    if !matches!(package.origin, Origin::Installed | Origin::Locked) || package.name.starts_with('-') {
        return None;
    }
    let is_compatible = Range::parse(format!("^{own}")).is_ok_and(|range| range.satisfies(fixed));
    let major = if is_compatible { "" } else { " --allow-major" };
    Some(format!("node-scan fix npm {} --to '^{fixed}'{major}", shlex::try_quote(&package.name).ok()?))
}

/// Returns the copy of a package that one of its records stands for. One bundled package may lie in several bundles.
fn copy_of(inventory: &Inventory, package: usize, record: usize) -> PackageRef {
    let (package, record) = (&inventory.packages[package], &inventory.records[record]);
    let path = match record.basis().resolver_trace.value(Step::Bundle) {
        Some(bundle) if inventory.is_embedded(package) => format!("{bundle}!/{}", package.id.name),
        _ => record.subject().to_owned(),
    };
    PackageRef { path, ..package.id.clone() }
}

impl<'a> Matches<'a> {
    /// Matches all packages. A project counts only if `is_package` says that it was published.
    pub fn new(inventory: &Inventory, advisories: &'a BTreeMap<String, Vec<Advisory>>, is_package: bool) -> Self {
        let groups: BTreeMap<_, _> = advisories.iter().map(|(name, all)| (name, groups_of_aliases(all))).collect();
        let mut matches = Self::default();
        for (index, package) in inventory.packages.iter().enumerate() {
            let (id, versions) = (&package.id, versions_of(&package.id));
            for group in groups.get(&id.name).into_iter().flatten() {
                let doubt = match group.iter().map(|advisory| applies(advisory, id, &versions)).min() {
                    Some(Applies::Surely) => None,
                    Some(Applies::Perhaps(doubt)) => Some(doubt),
                    _ if id.version.is_some() => continue,
                    _ => {
                        matches.near_misses.push(id.path.clone());
                        continue;
                    }
                };
                if id.origin == Origin::Project && !is_package {
                    matches.namesakes.push(id.title());
                    continue;
                }
                for &record in &package.records {
                    let finding = finding(inventory, copy_of(inventory, index, record), record, group, doubt);
                    matches.all.push(Match { finding, package: index, record, advisories: group.clone() });
                }
            }
        }
        let steps = repeats_for(matches.all.len());
        for found in &mut matches.all {
            found.finding.installed_by = inventory.installed_by(found.package, steps);
        }
        matches
    }
}

fn finding(
    inventory: &Inventory,
    package: PackageRef,
    record: usize,
    group: &[&Advisory],
    doubt: Option<Doubt>,
) -> AdvisoryFinding {
    let id = group[0].id.clone();
    let aliases: BTreeSet<_> =
        group.iter().flat_map(|advisory| advisory.ids()).filter(|alias| **alias != id).cloned().collect();
    let texts = group.iter().map(|advisory| &advisory.summary).chain(group.iter().map(|advisory| &advisory.details));
    let summary = texts
        .flat_map(|text| text.lines())
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with(['#', '-']));
    let versions = versions_of(&package);
    let fixed = fixed_version(group, &versions);
    let malicious = group.iter().any(|advisory| advisory.is_malicious);
    AdvisoryFinding {
        id,
        aliases: aliases.into_iter().collect(),
        summary: crate::support::text::truncate(summary.unwrap_or_default(), 300).to_owned(),
        severity: group.iter().map(|advisory| advisory.severity).min().unwrap_or_default(),
        malicious,
        uncertain: doubt.is_some(),
        doubt,
        reach: Reachability::Unknown,
        may_be_in: None,
        functions: Vec::new(),
        functions_not_found: Vec::new(),
        mentioned: Vec::new(),
        calls: Vec::new(),
        installed_by: Vec::new(),
        evidence: inventory.evidence(record),
        fixed: fixed.map(Version::to_string),
        fix: versions.first().zip(fixed).and_then(|(own, fixed)| fix_command(&package, own, fixed)),
        excused: None,
        fails: false,
        package,
    }
}
