//! `summary`: which packages have each capability, what lies only in bundles, and what was not analysed.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::package::{Need, Origin, Package, PackageRef, title};
use super::page::{Look, Page, Tone, View};
use super::{Alert, Baseline, Capability, Error, Evidence, Inventory, Premises, Reachability};
use crate::catalog::ALERTS;
use crate::record::{Code, Record};
use crate::support::path::relative;
use crate::support::text::count;

/// An overview of a scan that fits on one screen.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The package at the top of the input, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PackageRef>,
    /// The number of files that the scan saw.
    pub files: usize,
    /// The number of projects and installed packages in each scope.
    pub packages: BTreeMap<Need, usize>,
    /// The production packages that have each capability, the nearest to a project first. A package whose scope is
    /// unknown counts as production.
    pub production: BTreeMap<Capability, Vec<Holder>>,
    /// The same lists for the packages that only development needs.
    pub development: BTreeMap<Capability, Vec<Holder>>,
    /// The packages inside bundles that are neither installed nor locked in that version.
    pub only_in_bundles: Vec<PackageRef>,
    /// The packages that are locked but not installed, so that their code could not be read.
    pub locked_only: Vec<PackageRef>,
    /// The dependencies that are neither installed nor locked.
    pub missing: Vec<String>,
    /// The bundles whose sources no map gives. They may hold packages that the scan could not recognise.
    pub unmapped_bundles: Vec<String>,
    /// Whether `--include` or `--exclude` left files out of the scan.
    pub filtered: bool,
    /// The diagnostics, by their code.
    pub not_analysed: BTreeMap<Code, Vec<Evidence>>,
    /// What would be an alert if all packages were new.
    pub alerts: Vec<Alert>,
    /// What the states of the holders rest on, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Premises>,
}

/// A package that has a capability.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Holder {
    #[serde(flatten)]
    pub package: PackageRef,
    /// Whether all evidence lies in files that are named as tests, examples or benchmarks, and that no other code loads.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_in_tests: bool,
    /// The strongest state of its evidence, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reachability>,
}

impl Summary {
    /// Summarises a scan. It fails if the scan was written without some types of record.
    pub fn new(inventory: &Inventory) -> Result<Self, Error> {
        inventory.require_all()?;
        let mut order = inventory.sorted();
        order.sort_by_cached_key(|&index| inventory.depth(index));
        let all = || order.iter().map(|&index| &inventory.packages[index]);
        let present = || all().filter(|package| package.is_present());
        let from = |origin| all().map(|package| &package.id).filter(move |id| id.origin == origin);
        let listed = all().map(|package| &package.id).filter(|id| id.origin != Origin::Bundled);
        let listed: BTreeSet<_> = listed.flat_map(|id| [(&id.name, None), (&id.name, id.version.as_ref())]).collect();
        let is_listed = |id: &PackageRef| match &id.versions[..] {
            [] => listed.contains(&(&id.name, id.version.as_ref())),
            likely => likely.iter().any(|version| listed.contains(&(&id.name, Some(version)))),
        };
        let mut summary = Self {
            project: inventory.root().map(|root| inventory.packages[root].id.clone()),
            files: inventory.summary().files,
            packages: BTreeMap::new(),
            production: holders(inventory, present().filter(|package| package.id.scope.is_production())),
            development: holders(inventory, present().filter(|package| !package.id.scope.is_production())),
            only_in_bundles: from(Origin::Bundled).filter(|id| !is_listed(id)).cloned().collect(),
            locked_only: from(Origin::Locked).cloned().collect(),
            missing: inventory.missing_dependencies().into_iter().map(str::to_owned).collect(),
            unmapped_bundles: inventory.unmapped_bundles().iter().map(|(bundle, _)| bundle.path.to_string()).collect(),
            filtered: inventory.summary().filtered,
            not_analysed: BTreeMap::new(),
            alerts: Baseline::default().alerts(inventory)?,
            reach: inventory.reach().map(Premises::of),
        };
        for package in present().filter(|package| !package.records.is_empty()) {
            *summary.packages.entry(package.id.scope).or_default() += 1;
        }
        summary.unmapped_bundles.sort();
        for record in &inventory.records {
            if let Record::Diagnostic(diagnostic) = record {
                summary.not_analysed.entry(diagnostic.code).or_default().push(Evidence::of(record));
            }
        }
        Ok(summary)
    }
}

/// Returns those of `packages` that have each capability. Every capability has an entry, even if its list is empty.
fn holders<'p>(
    inventory: &Inventory,
    packages: impl Iterator<Item = &'p Package>,
) -> BTreeMap<Capability, Vec<Holder>> {
    let mut holders: BTreeMap<_, _> = Capability::ALL.iter().map(|&capability| (capability, Vec::new())).collect();
    for package in packages {
        for (capability, findings) in package.capabilities() {
            let only_in_tests = findings.iter().all(|finding| inventory.is_in_tests(finding.record));
            let holder =
                Holder { package: package.id.clone(), only_in_tests, reach: inventory.reach_of_finding(&findings[0]) };
            holders.entry(capability).or_default().push(holder);
        }
    }
    for holders in holders.values_mut() {
        holders.sort_by_key(|holder| holder.reach);
    }
    holders
}

/// The capabilities that each row of the text stands for. With `--all`, every capability has its own row.
const ROWS: [&[Capability]; 5] = [
    &[Capability::ChildProcess],
    &[Capability::Eval, Capability::Vm],
    &[Capability::Network],
    &[Capability::Native],
    &[Capability::InstallScript],
];

/// Writes a row with a label, the number of distinct names, and as many of the names as fit.
fn row(page: &mut Page, label: &str, names: impl Iterator<Item = String>) {
    let mut seen = BTreeSet::new();
    let names: Vec<_> = names.filter(|name| seen.insert(name.clone())).collect();
    let start = format!("  {label:<21}");
    page.text(&start).counted_names(start.len(), &names);
}

/// Writes the label of a capability, and under it a row for each state in which some package has it.
fn rows_by_reach<'h>(page: &mut Page, label: &str, holders: impl Iterator<Item = &'h Holder> + Clone) {
    page.text(format!("  {label}")).end();
    let mut seen = BTreeSet::new();
    for (words, states) in Reachability::ROWS {
        let holders = holders.clone().filter(|holder| holder.reach.is_some_and(|reach| states.contains(&reach)));
        let names = holders.map(|holder| title(&holder.package.name, None));
        let names: Vec<_> = names.filter(|name| seen.insert(name.clone())).collect();
        if !names.is_empty() {
            page.text("    ").put(states[0].tone(), format!("{words:<19}")).counted_names(23, &names);
        }
    }
}

/// Writes a row of packages for each capability. Returns whether any name got a star, which needs a footnote.
fn capability_rows(page: &mut Page, heading: &str, holders: &BTreeMap<Capability, Vec<Holder>>) -> bool {
    page.end().put(Tone::Strong, heading).end();
    let rows = if page.look.all { Capability::ALL.chunks(1).collect() } else { ROWS.to_vec() };
    let mut has_star = false;
    for capabilities in rows {
        let in_row = || capabilities.iter().flat_map(|capability| &holders[capability]);
        if in_row().any(|holder| holder.reach.is_some()) {
            rows_by_reach(page, capabilities[0].phrase(), in_row());
            continue;
        }
        let name = |holder: &Holder| title(&holder.package.name, None);
        let plain: Vec<_> = in_row().filter(|holder| !holder.only_in_tests).map(name).collect();
        let unstarred: BTreeSet<_> = plain.iter().collect();
        let starred: Vec<_> =
            in_row().map(name).filter(|name| !unstarred.contains(name)).map(|name| name + "*").collect();
        has_star |= !starred.is_empty();
        row(page, capabilities[0].phrase(), plain.into_iter().chain(starred));
    }
    has_star
}

impl View for Summary {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            self.write_counts(page);
            self.write_capabilities(page);
            self.write_alerts(page);
            self.write_bundled(page);
            self.write_gaps(page);
            if let Some(premises) = &self.reach {
                premises.write(page.end());
            }
        })
    }
}

impl Summary {
    fn write_counts(&self, page: &mut Page) {
        if let Some(project) = &self.project {
            page.put(Tone::Strong, project.title()).text(": ");
        }
        page.text(format!("{}, {}", count(self.files, "file"), count(self.packages.values().sum(), "package")));
        let scopes: Vec<_> = self.packages.iter().map(|(need, count)| format!("{count} {}", need.words())).collect();
        let scopes = if scopes.is_empty() { String::new() } else { format!(" ({})", scopes.join(", ")) };
        page.put(Tone::Faint, scopes).end();
    }

    fn write_capabilities(&self, page: &mut Page) {
        let has_unknown = self.production.values().flatten().any(|holder| holder.package.scope == Need::Unknown);
        let heading = if has_unknown { "Production, or of unknown scope, can" } else { "Production can" };
        let mut has_star = capability_rows(page, heading, &self.production);
        if self.packages.contains_key(&Need::Dev) {
            has_star |= capability_rows(page, "Development only can", &self.development);
        }
        if has_star {
            page.put(Tone::Faint, "  * only in its tests, examples or benchmarks; these come last").end();
        }
    }

    fn write_alerts(&self, page: &mut Page) {
        if self.alerts.is_empty() {
            return;
        }
        page.end().put(Tone::Strong, "Would be an alert if it were new").end();
        if page.look.all {
            return Alert::write_all(page, &self.alerts);
        }
        let mut seen = BTreeSet::new();
        for kind in ALERTS.rules.iter().map(|rule| rule.kind.as_str()).filter(|kind| seen.insert(*kind)) {
            let mut names = self
                .alerts
                .iter()
                .filter(|alert| alert.kind == kind)
                .map(|alert| title(&alert.package.name, None))
                .peekable();
            if names.peek().is_some() {
                row(page, kind, names);
            }
        }
    }

    fn write_bundled(&self, page: &mut Page) {
        page.end().put(Tone::Strong, "Found only inside bundles").end();
        let (production, development): (Vec<_>, Vec<_>) =
            self.only_in_bundles.iter().partition(|id| id.scope.is_production());
        row(page, "production", production.into_iter().map(PackageRef::title));
        if self.packages.contains_key(&Need::Dev) {
            row(page, "development only", development.into_iter().map(PackageRef::title));
        }
        if !self.unmapped_bundles.is_empty() {
            let bundles = count(self.unmapped_bundles.len(), "bundle");
            page.put(Tone::Faint, format!("  {bundles} without a source map may hold more")).end();
        }
    }

    fn write_gaps(&self, page: &mut Page) {
        page.end().put(Tone::Strong, "Not analysed").end();
        if !self.locked_only.is_empty() {
            row(page, "locked, not installed", self.locked_only.iter().map(PackageRef::title));
        }
        if !self.missing.is_empty() {
            row(page, "declared, not there", self.missing.iter().cloned());
        }
        if self.filtered {
            page.text("  what --include or --exclude left out").end();
        } else if self.locked_only.is_empty() && self.missing.is_empty() && self.not_analysed.is_empty() {
            page.put(Tone::Good, "  nothing").end();
        }
        for (code, evidence) in &self.not_analysed {
            let cause = code.as_str().trim_start_matches("ERR_NODE_").replace('_', " ").to_lowercase();
            row(page, &cause, evidence.iter().map(|evidence| relative(&evidence.path).to_owned()));
        }
    }
}
