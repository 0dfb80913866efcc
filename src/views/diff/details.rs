//! What changed within the capabilities of a package: its APIs, hosts, commands, variables, paths, imports, ranges and source.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::views::alerts::Facts;
use crate::views::package::title;
use crate::views::page::{Page, Tone};
use crate::views::{DetailKind, Evidence, Need};

/// How many packages the text shows.
const SHOWN: usize = 8;

/// One fact that a package has on only one side of a diff.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Detail {
    /// The name of the package, which is on both sides.
    pub package: String,
    pub scope: Need,
    pub kind: DetailKind,
    pub value: String,
    /// Whether it is the new side that has it.
    pub added: bool,
    pub evidence: Evidence,
}

/// Returns the facts that only one side has. Production comes first, and within a package what was added.
pub(super) fn details(old: &Facts, new: &Facts) -> Vec<Detail> {
    let mut details = Vec::new();
    for (name, after) in &new.by_name {
        let Some(before) = old.by_name.get(name) else { continue };
        // Of a package that is only locked on one side, only what the lockfile says can be compared.
        let is_comparable =
            |kind| before.is_present && after.is_present || matches!(kind, DetailKind::Source | DetailKind::Dependency);
        for (here, there, side, added) in [(after, before, new, true), (before, after, old, false)] {
            let known: BTreeSet<_> = there.facts.iter().map(|fact| (fact.kind, &fact.value)).collect();
            let only_here = here
                .facts
                .iter()
                .rev()
                .filter(|fact| is_comparable(fact.kind) && !known.contains(&(fact.kind, &fact.value)));
            let first: BTreeMap<_, _> = only_here.map(|fact| ((fact.kind, &fact.value), fact)).collect();
            for ((kind, value), fact) in first {
                let evidence = fact.evidence(side.inventory, None);
                details.push(Detail {
                    package: name.to_string(),
                    scope: after.scope,
                    kind,
                    value: value.clone(),
                    added,
                    evidence,
                });
            }
        }
    }
    details.sort_by_key(|detail| !detail.scope.is_production());
    details
}

/// Returns the details of each package in rows, each of one kind and sign.
pub(super) fn rows(details: &[Detail]) -> impl Iterator<Item = (String, Vec<&str>)> {
    details.chunk_by(|a, b| (a.added, a.kind) == (b.added, b.kind)).map(|row| {
        (
            format!("{} {}", if row[0].added { "+" } else { "-" }, row[0].kind),
            row.iter().map(|detail| detail.value.as_str()).collect(),
        )
    })
}

/// Writes the details under a heading for each package. Those whose code has changed the most come first.
pub(super) fn write(page: &mut Page, details: &[Detail]) {
    let mut packages: Vec<_> = details.chunk_by(|a, b| a.package == b.package).collect();
    packages.sort_by_key(|group| (!group[0].scope.is_production(), !group[0].added, group[0].kind));
    let (shown, left) = page.some(&packages, SHOWN);
    for group in shown {
        page.put(Tone::Strong, title(&group[0].package, None)).put(Tone::Faint, "  evidence").end();
        for (label, values) in rows(group) {
            page.put(if label.starts_with('+') { Tone::Warning } else { Tone::Faint }, format!("  {label:<19}"))
                .names(21, &values);
        }
    }
    page.more(0, left);
    if !shown.is_empty() {
        page.end();
    }
}
