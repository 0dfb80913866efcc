//! A scan on one screen.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::inventory::is_aside;
use super::package::{Need, Origin, Package, PackageRef};
use super::page::{Look, Page, Tone, View};
use super::{Capability, Error, Evidence, Inventory};
use crate::record::{Code, Component, MapStatus, Record};
use crate::support::path::relative;
use crate::support::text::count;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PackageRef>,
    pub files: usize,
    /// The projects and installed packages in each scope.
    pub packages: BTreeMap<Need, usize>,
    /// Who has each capability, the nearest to a project first. A package whose scope is unknown counts as production.
    pub production: BTreeMap<Capability, Vec<Holder>>,
    pub development: BTreeMap<Capability, Vec<Holder>>,
    /// Packages inside bundles that are neither installed nor locked in that version.
    pub only_in_bundles: Vec<PackageRef>,
    /// Packages whose code was not there to read.
    pub locked_only: Vec<PackageRef>,
    /// Dependencies that are neither installed nor locked.
    pub missing: Vec<String>,
    /// Bundles without sources in a map. They may hold packages that no other clue names.
    pub unmapped_bundles: Vec<String>,
    /// The scan left files out by a glob.
    pub filtered: bool,
    pub not_analysed: BTreeMap<Code, Vec<Evidence>>,
}

/// A package that has a capability.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Holder {
    #[serde(flatten)]
    pub package: PackageRef,
    /// All evidence lies in files that are named as tests, examples or benchmarks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_in_tests: bool,
}

impl Summary {
    pub fn new(inventory: &Inventory) -> Result<Self, Error> {
        inventory.require_all()?;
        let mut order = inventory.sorted();
        order.sort_by_cached_key(|&index| inventory.depth(index));
        let all = || order.iter().map(|&index| &inventory.packages[index]);
        let able = |production: bool| {
            let holders = |capability| {
                let holder = |package: &Package| {
                    let best = package.findings.iter().find(|finding| finding.capability == capability)?;
                    Some(Holder {
                        package: package.id.clone(),
                        only_in_tests: is_aside(&inventory.records[best.record], &package.id.path),
                    })
                };
                all()
                    .filter(|package| package.is_present() && package.id.scope.is_production() == production)
                    .filter_map(holder)
                    .collect()
            };
            Capability::ALL.iter().map(|&capability| (capability, holders(capability))).collect()
        };
        let from = |origin| all().map(|package| &package.id).filter(move |id| id.origin == origin);
        let listed = all().map(|package| &package.id).filter(|id| id.origin != Origin::Bundled);
        let listed: BTreeSet<_> = listed.flat_map(|id| [(&id.name, None), (&id.name, id.version.as_ref())]).collect();
        let mut summary = Self {
            project: inventory.root().map(|root| inventory.packages[root].id.clone()),
            files: inventory.summary().files,
            packages: BTreeMap::new(),
            production: able(true),
            development: able(false),
            only_in_bundles: from(Origin::Bundled)
                .filter(|id| !listed.contains(&(&id.name, id.version.as_ref())))
                .cloned()
                .collect(),
            locked_only: from(Origin::Locked).cloned().collect(),
            missing: inventory.undelivered().into_iter().map(str::to_owned).collect(),
            unmapped_bundles: Vec::new(),
            filtered: inventory.summary().filtered,
            not_analysed: BTreeMap::new(),
        };
        for package in all().filter(|package| package.is_present() && !package.records.is_empty()) {
            *summary.packages.entry(package.id.scope).or_default() += 1;
        }
        for record in &inventory.records {
            match record {
                Record::Diagnostic(diagnostic) => {
                    summary.not_analysed.entry(diagnostic.code).or_default().push(Evidence::of(record))
                }
                Record::Component(Component::Bundle(bundle))
                    if bundle.bundler != "unknown" && bundle.map_status != MapStatus::Loaded =>
                {
                    summary.unmapped_bundles.push(bundle.path.to_string())
                }
                _ => {}
            }
        }
        Ok(summary)
    }
}

/// The capabilities that each row stands for. Only `--all` shows the others.
const ROWS: [&[Capability]; 5] = [
    &[Capability::ChildProcess],
    &[Capability::Eval, Capability::Vm],
    &[Capability::Network],
    &[Capability::Native],
    &[Capability::InstallScript],
];

/// A count and the names, each once.
fn row(page: &mut Page, label: &str, names: impl Iterator<Item = String>) {
    let mut seen = BTreeSet::new();
    let names: Vec<_> = names.filter(|name| seen.insert(name.clone())).collect();
    let (start, tone) = (format!("  {label:<21}"), if names.is_empty() { Tone::Faint } else { Tone::Strong });
    page.text(&start).put(tone, format!("{:>5}", names.len())).text(if names.is_empty() { "" } else { "  " });
    page.names(start.len() + 7, &names);
}

impl View for Summary {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            let scopes: Vec<_> =
                self.packages.iter().map(|(need, count)| format!("{count} {}", need.words())).collect();
            if let Some(project) = &self.project {
                page.put(Tone::Strong, project.title()).text(": ");
            }
            page.text(format!("{}, {}", count(self.files, "file"), count(self.packages.values().sum(), "package")));
            page.put(Tone::Faint, if scopes.is_empty() { String::new() } else { format!(" ({})", scopes.join(", ")) })
                .end();

            let unknown = self.production.values().flatten().any(|holder| holder.package.scope == Need::Unknown);
            let mut starred = false;
            let production = if unknown { "Production, or of unknown scope, can" } else { "Production can" };
            let has_tools = self.packages.contains_key(&Need::Dev);
            for (title, able) in [(production, &self.production)]
                .into_iter()
                .chain(has_tools.then_some(("Development only can", &self.development)))
            {
                page.end().put(Tone::Strong, title).end();
                let each: Vec<_> = Capability::ALL.chunks(1).collect();
                for capabilities in if look.all { &each[..] } else { &ROWS } {
                    let holders = || capabilities.iter().flat_map(|capability| &able[capability]);
                    let name = |holder: &Holder| super::package::title(&holder.package.name, None);
                    let plain: Vec<_> = holders().filter(|holder| !holder.only_in_tests).map(name).collect();
                    let aside: Vec<_> =
                        holders().map(name).filter(|name| !plain.contains(name)).map(|name| name + "*").collect();
                    starred |= !aside.is_empty();
                    row(page, capabilities[0].phrase(), plain.into_iter().chain(aside));
                }
            }

            if starred {
                page.put(Tone::Faint, "  * only in its tests, examples or benchmarks; these come last").end();
            }

            page.end().put(Tone::Strong, "Found only inside bundles").end();
            for (label, production) in
                [("production", true)].into_iter().chain(has_tools.then_some(("development only", false)))
            {
                row(
                    page,
                    label,
                    self.only_in_bundles
                        .iter()
                        .filter(|id| id.scope.is_production() == production)
                        .map(PackageRef::title),
                );
            }

            if !self.unmapped_bundles.is_empty() {
                page.put(
                    Tone::Faint,
                    format!("  {} without a source map may hold more", count(self.unmapped_bundles.len(), "bundle")),
                )
                .end();
            }

            page.end().put(Tone::Strong, "Not analysed").end();
            let locked: Vec<_> = self.locked_only.iter().map(PackageRef::title).collect();
            for (label, names) in [("locked, not installed", &locked), ("declared, not there", &self.missing)] {
                if !names.is_empty() {
                    row(page, label, names.iter().cloned());
                }
            }
            if self.filtered {
                page.text("  what --include or --exclude left out").end();
            } else if locked.is_empty() && self.missing.is_empty() && self.not_analysed.is_empty() {
                page.put(Tone::Good, "  nothing").end();
            }
            for (code, evidence) in &self.not_analysed {
                let cause = code.as_str().trim_start_matches("ERR_NODE_").replace('_', " ").to_lowercase();
                row(page, &cause, evidence.iter().map(|evidence| relative(&evidence.path).to_owned()));
            }
        })
    }
}
