//! What an earlier side has of each package, and the alerts of a scan against that.

use std::collections::{BTreeMap, BTreeSet};

use super::alert::Alert;
use super::facts::{Fact, Facts, PackageFacts};
use super::signals::{Signal, signals};
use super::sources::{Identity, REGISTRY};
use crate::catalog::{ALERTS, AlertRule};
use crate::views::policy::PackagePattern;
use crate::views::{DetailKind, Error, Evidence, Inventory, VersionChange, repeats_for};

/// The evidence that is accepted of each package: that of an earlier scan, or that in `node-scan.lock`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    pub(super) packages: BTreeMap<String, Accepted>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Accepted {
    pub copies: BTreeSet<Identity>,
    /// Each signal as its kind and subject, and each fact that a reviewer should see as its kind and value.
    pub lines: BTreeSet<(String, String)>,
}

impl Accepted {
    fn of(inventory: &Inventory, package: &PackageFacts) -> Self {
        let is_reviewed = |fact: &&Fact| {
            fact.runs.at_all()
                && !fact.tags.is_empty()
                && !matches!(fact.kind, DetailKind::File | DetailKind::Script | DetailKind::Host)
        };
        let facts = package.facts.iter().filter(is_reviewed).map(|fact| (fact.kind.to_string(), fact.value.clone()));
        let signals =
            signals(inventory, &package.facts).into_iter().map(|signal| (signal.rule.kind.clone(), signal.subject));
        Self { copies: package.copies.keys().cloned().collect(), lines: facts.chain(signals).collect() }
    }
}

impl Baseline {
    /// Returns all evidence of a scan. It fails if the scan was written without some types of record.
    pub fn of(inventory: &Inventory) -> Result<Self, Error> {
        inventory.require_all()?;
        Ok(Self::of_facts(&Facts::new(inventory)))
    }

    pub(in crate::views) fn of_facts(facts: &Facts) -> Self {
        let accepted =
            facts.by_name.iter().map(|(name, package)| (name.to_string(), Accepted::of(facts.inventory, package)));
        Self { packages: accepted.filter(|(_, accepted)| *accepted != Accepted::default()).collect() }
    }

    /// Accepts what a scan has of the packages that some names or globs match, or of all packages if there are none.
    pub fn accept(&mut self, inventory: &Inventory, names: &[String]) -> Result<(), Error> {
        inventory.require_all()?;
        if inventory.summary().filtered {
            return Err(Error("the scan left files out with --include or --exclude; accept a whole one".to_owned()));
        }
        let facts = Facts::new(inventory);
        let patterns = names.iter().map(|name| name.parse()).collect::<Result<Vec<PackagePattern>, _>>()?;
        let all: BTreeSet<String> =
            self.packages.keys().cloned().chain(facts.by_name.keys().map(|name| name.to_string())).collect();
        if let Some(idle) = patterns.iter().find(|pattern| !all.iter().any(|name| pattern.may_name(name))) {
            return Err(Error(format!(
                "no package is named {}; give the input before --accept, and a package after it",
                idle.written
            )));
        }
        for name in
            all.into_iter().filter(|name| patterns.is_empty() || patterns.iter().any(|pattern| pattern.may_name(name)))
        {
            let earlier = self.packages.remove(&name);
            let Some(package) = facts.by_name.get(name.as_str()) else { continue };
            let mut accepted = Accepted::of(inventory, package);
            // A package that is only locked here, such as one for another platform, keeps what was accepted where it is installed.
            if let Some(earlier) = earlier.filter(|earlier| !package.is_present && is_unchanged(earlier, package)) {
                accepted = earlier;
            }
            if accepted != Accepted::default() {
                self.packages.insert(name, accepted);
            }
        }
        Ok(())
    }

    /// Returns the alerts of a scan against this baseline. It fails if the scan was written without some types of record.
    pub fn alerts(&self, inventory: &Inventory) -> Result<Vec<Alert>, Error> {
        inventory.require_all()?;
        Ok(self.alerts_of(&Facts::new(inventory)))
    }

    /// Returns the alerts, those of production first.
    pub(in crate::views) fn alerts_of(&self, facts: &Facts) -> Vec<Alert> {
        let inventory = facts.inventory;
        let copies = self.packages.values().flat_map(|accepted| &accepted.copies);
        let known_sources: BTreeSet<&str> = copies.clone().map(|copy| copy.source.as_str()).chain([REGISTRY]).collect();
        let knows_sources = inventory.analysis() > 1 && copies.clone().any(|copy| copy.analysis > 1);
        let mut alerts = Vec::new();
        for (&name, package) in &facts.by_name {
            let earlier = self.packages.get(name);
            // Another analysis sees other things in the same bytes.
            let is_other_analysis =
                |earlier: &Accepted| earlier.copies.iter().any(|copy| copy.analysis != inventory.analysis());
            if earlier.is_some_and(|earlier| is_other_analysis(earlier) && is_unchanged(earlier, package)) {
                continue;
            }
            let is_new = |signal: &Signal| match earlier {
                Some(earlier) => !earlier.lines.contains(&(signal.rule.kind.clone(), signal.subject.clone())),
                None => !signal.rule.upgrade,
            };
            let mut found = Found::default();
            for signal in signals(inventory, &package.facts).into_iter().filter(is_new) {
                found.add_signal(inventory, signal);
            }
            for (copy, &record) in &package.copies {
                let is_known = !knows_sources || known_sources.contains(copy.source.as_str());
                if let Some(subject) = other_source(copy, earlier, is_known) {
                    found.add(&ALERTS.other_source, subject, [inventory.evidence(record)]);
                }
            }
            alerts.extend(found.into_alerts(name, earlier, package));
        }
        alerts.sort_by_key(|alert| !alert.scope.is_production());
        alerts
    }
}

/// Returns whether each copy of a package is one that the earlier side has.
fn is_unchanged(earlier: &Accepted, package: &PackageFacts) -> bool {
    let mut by_version = BTreeMap::<&str, Vec<&Identity>>::new();
    earlier.copies.iter().for_each(|copy| by_version.entry(&copy.version).or_default().push(copy));
    let is_known = |copy: &Identity| {
        by_version.get(copy.version.as_str()).is_some_and(|same| same.iter().any(|known| known.is_same_copy(copy)))
    };
    !package.copies.is_empty() && package.copies.keys().all(is_known)
}

/// Says what is new about the source or the bytes of a copy, if anything. `is_known` says whether any package had that source.
fn other_source(copy: &Identity, earlier: Option<&Accepted>, is_known: bool) -> Option<String> {
    let first =
        Identity { version: copy.version.clone(), source: String::new(), integrity: String::new(), analysis: 0 };
    let copies = earlier.into_iter().flat_map(|earlier| earlier.copies.range(&first..));
    let same_version: Vec<_> = copies.take_while(|known| known.version == copy.version).collect();
    if same_version.iter().any(|known| known.is_same_copy(copy)) {
        return None;
    }
    match same_version.first() {
        Some(known) if known.source != copy.source => {
            Some(format!("{} from {}, not from {}", copy.version, copy.source, known.source))
        }
        Some(known) => Some(format!("{} with {}, not with {}", copy.version, copy.integrity, known.integrity)),
        None if is_known || copy.source.starts_with("file:") || !copy.source.contains(':') => None,
        None if earlier.is_some_and(|earlier| earlier.copies.iter().any(|known| known.place() == copy.place())) => None,
        None => Some(format!("{} from {}", copy.version, copy.source)),
    }
}

/// The subjects and the evidence of each kind of alert of one package, in the order in which the kinds were met.
#[derive(Default)]
struct Found(Vec<(&'static AlertRule, BTreeSet<String>, Vec<Evidence>)>);

impl Found {
    fn add(&mut self, rule: &'static AlertRule, subject: String, evidence: impl IntoIterator<Item = Evidence>) {
        let index = self.0.iter().position(|(known, ..)| known.kind == rule.kind).unwrap_or(self.0.len());
        if index == self.0.len() {
            self.0.push((rule, BTreeSet::new(), Vec::new()));
        }
        self.0[index].1.insert(subject);
        let room = crate::limits::ALERT_PLACES.saturating_sub(self.0[index].2.len());
        self.0[index].2.extend(evidence.into_iter().take(room));
    }

    fn add_signal(&mut self, inventory: &Inventory, Signal { rule, subject, facts, beside }: Signal) {
        let own = facts.iter().map(|&(fact, place)| fact.evidence(inventory, place));
        let shown =
            beside.iter().filter(|fact| fact.has(&rule.shows)).take(if rule.shows.is_empty() { 0 } else { usize::MAX });
        self.add(rule, subject, own.chain(shown.map(|fact| fact.evidence(inventory, None))));
    }

    fn into_alerts(mut self, name: &str, earlier: Option<&Accepted>, package: &PackageFacts) -> Vec<Alert> {
        let old = earlier.into_iter().flat_map(|earlier| &earlier.copies).map(|copy| copy.version.clone()).collect();
        let new = package.copies.keys().map(|copy| copy.version.clone()).collect();
        let versions =
            VersionChange { name: name.to_owned(), old, new, ..VersionChange::default() }.shortened(repeats_for(100));
        self.0.sort_by_key(|(rule, ..)| ALERTS.rules.iter().position(|known| known.kind == rule.kind));
        let alert = |(rule, subjects, mut evidence): (&'static AlertRule, BTreeSet<String>, Vec<Evidence>)| {
            // Of the evidence for one call, that with its argument says the most.
            let place =
                |evidence: &Evidence| (evidence.path.clone(), evidence.line, evidence.column, evidence.detail.clone());
            evidence.sort_by_cached_key(|evidence| {
                (place(evidence), evidence.arguments.is_empty(), evidence.arguments.clone())
            });
            evidence.dedup_by(|later, first| {
                place(later) == place(first) && (later.arguments.is_empty() || later.arguments == first.arguments)
            });
            Alert {
                package: versions.clone(),
                scope: package.scope,
                kind: &rule.kind,
                why: &rule.why,
                subjects: Vec::from_iter(subjects),
                evidence,
            }
        };
        self.0.into_iter().map(alert).collect()
    }
}
