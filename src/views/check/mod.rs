//! `check`: tests a scan against a policy.
//!
//! Every package, capability, diagnostic and missing binary is a fact. A fact that a `[[deny]]` rule matches and no
//! `[[allow]]` rule excuses becomes evidence for an [`Objection`].

mod sarif;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::addons::MissingBinary;
use super::package::{Origin, PackageRef, title};
use super::policy::{Case, RuleIndex, Usage, write};
use super::unread::{Gap, UnreadFile, is_damage};
use super::{
    Alert, Baseline, Error, Evidence, Inventory, Look, Page, Policy, Premises, Reachability, Subject, Target, Tone,
    Unread, View,
};
use crate::record::Record;
use crate::support::text::count;

/// The result of testing a scan against a policy.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Check {
    /// Whether there is no alert, and no objection at the level of an error.
    pub passed: bool,
    /// The name of the policy file. It is empty if there is none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub policy: String,
    /// One objection for each package and subject. Errors come first, and within them what is called, and then production.
    pub objections: Vec<Objection>,
    /// The alerts against the lock, if the policy names one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<Alert>,
    /// The exceptions that can be removed.
    pub unused: Vec<Unused>,
    /// The number of packages that an exception excused.
    pub excused: usize,
    /// Descriptions of what the check could not see, where no rule objects to that.
    pub gaps: Vec<String>,
    /// All files, bundles and packages that those descriptions are about.
    #[serde(skip_serializing_if = "Unread::is_empty")]
    pub unread: Unread,
    /// What the states of the objections rest on, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Premises>,
    /// The warnings behind `gaps`.
    #[serde(skip)]
    pub(super) warnings: Vec<Gap>,
}

/// How serious an objection is. Only an error fails the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
}

/// Something in a package that the policy denies.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Objection {
    pub level: Level,
    pub package: PackageRef,
    pub subject: Subject,
    /// The line of the `[[deny]]` rule. There is none if `--target` objects, or if the input itself is damaged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_line: Option<usize>,
    /// The `reason` that the rule gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The places that show it. There is at least one.
    pub evidence: Vec<Evidence>,
    /// The strongest state of what is objected to, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reachability>,
}

/// An exception, or a part of one, that excused nothing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unused {
    /// The line of the exception in the policy file.
    pub line: usize,
    /// A description of the part that is not needed.
    pub what: String,
}

/// One piece of evidence for a subject in a package.
struct Fact {
    package: usize,
    subject: Subject,
    /// The bundled package that the code comes from, if that is known.
    inside: Option<usize>,
    /// The record that shows it. A missing binary has none.
    record: Option<usize>,
    /// It has one item for each place at which the record has arguments, and is never empty.
    evidence: Vec<Evidence>,
    /// Whether the fact deserves a warning at most.
    minor: bool,
    reach: Option<Reachability>,
}

impl Fact {
    fn case<'c>(&'c self, inventory: &'c Inventory) -> Case<'c> {
        let id = |index: usize| &inventory.packages[index].id;
        let path = self.evidence[0].bundle.as_deref().unwrap_or(&self.evidence[0].path);
        let reach = self.reach.unwrap_or(Reachability::Unknown);
        Case { subject: &self.subject, package: id(self.package), inside: self.inside.map(id), path, reach }
    }
}

/// Lists every fact in the scan that a rule could be about.
fn facts(inventory: &Inventory, targets: &[Target]) -> Vec<Fact> {
    let mut facts = Vec::new();
    for (index, package) in inventory.packages.iter().enumerate() {
        let fact = |subject, record| {
            let (evidence, reach) = match subject {
                Subject::Package => (vec![inventory.evidence(record)], inventory.reach_of_package(index)),
                _ => (inventory.evidence_by_place(record), inventory.reach_of(record)),
            };
            Fact { package: index, subject, inside: None, record: Some(record), evidence, minor: false, reach }
        };
        facts.extend(package.records.iter().map(|&record| fact(Subject::Package, record)));
        // The findings of a bundled package count for its host, which has them too.
        if package.host.is_none() {
            for finding in package.findings.iter().flat_map(|finding| inventory.shares(finding)) {
                facts.push(Fact {
                    package: index,
                    subject: Subject::Capability(finding.capability),
                    inside: finding.inside,
                    record: Some(finding.record),
                    evidence: inventory.evidence_of_finding(finding),
                    minor: false,
                    reach: inventory.reach_of_finding(finding),
                });
            }
        }
        for &record in &package.diagnostics {
            if let Record::Diagnostic(diagnostic) = &inventory.records[record] {
                facts.push(fact(Subject::Diagnostic(diagnostic.code), record));
            }
        }
    }
    for target in targets {
        for MissingBinary { package, evidence, minor } in target.missing_binaries(inventory) {
            facts.push(Fact {
                package,
                subject: Subject::Target(target.clone()),
                inside: None,
                record: None,
                evidence: vec![evidence],
                minor,
                reach: inventory.reach_of_package(package),
            });
        }
    }
    facts
}

/// Returns the bundles in which a package could escape a `[[deny]]` rule, because no map names what they hold.
fn hiding_bundles(inventory: &Inventory, policy: &Policy, exceptions: &RuleIndex) -> Vec<String> {
    // Rules mostly differ only in their packages, so one stands for all with the same scope and path.
    let naming = policy.deny.iter().filter(|rule| rule.needs_package_names());
    let rules: BTreeMap<_, _> = naming.map(|rule| (rule.coverage(), rule)).collect();
    let mut bundles = Vec::new();
    for (bundle, host) in inventory.unmapped_bundles() {
        // This stands for a package in the bundle of which only the place is known.
        let folder = host.map_or("/", |host| &inventory.packages[host].id.path);
        let (origin, scope) = (Origin::Bundled, inventory.scope_of(host));
        let package = PackageRef::new(String::new(), None, folder.to_owned(), origin, scope);
        let reach = inventory.reach_of_file(&bundle.path, true).map_or(Reachability::Unknown, |(reach, _)| reach);
        let case = Case { subject: &Subject::Package, package: &package, inside: None, path: &bundle.path, reach };
        let is_excused =
            || exceptions.candidates(&case).iter().any(|&(rule, through)| policy.allow[rule].allows(&case, through));
        if rules.values().any(|rule| rule.may_cover(&case)) && !is_excused() {
            bundles.push(bundle.path.to_string());
        }
    }
    bundles
}

/// Returns the warnings about what a check could not see.
fn gaps(unread: &Unread, policy: &Policy, premises: Option<&Premises>) -> Vec<Gap> {
    let files = unread.files_gap().map(|gap| gap.with_cure("deny a diagnostic to fail on that"));
    let mut gaps = vec![unread.packages_gap(), files, unread.filter_gap(), unread.bundles_gap("a denied package")];
    match premises {
        _ if !policy.uses_reach() => {}
        Some(premises) => gaps.extend([premises.budget_gap(), premises.openings_gap()]),
        None => {
            let gap = Gap::plain("a rule names a reach, which a saved scan cannot tell, so all code counts as called");
            gaps.push(Some(gap.with_cure("check the tree itself")));
        }
    }
    gaps.into_iter().flatten().collect()
}

/// Returns the warning about bundled packages that pass a `[[deny]]` rule only by versions which are not certain.
fn unsure_versions(cases: &[Case], policy: &Policy, denials: &RuleIndex) -> Option<Gap> {
    let is_denied = |case: &Case| {
        denials.candidates(case).into_iter().any(|(rule, through)| policy.deny[rule].denies(case, through))
    };
    let mut paths = Vec::new();
    for case in cases.iter().filter(|case| *case.subject == Subject::Package && !case.package.versions.is_empty()) {
        let any_version = PackageRef { versions: Vec::new(), ..case.package.clone() };
        if !is_denied(case) && is_denied(&Case { package: &any_version, ..*case }) {
            paths.push(&case.package.path);
        }
    }
    let claim =
        |packages: &str| format!("a denied version is unlikely, but not ruled out, for {packages} known only by code");
    Gap::about(paths.into_iter(), "package", claim)
        .map(|gap| gap.with_cure("give --index an index that has the denied version"))
}

impl Check {
    /// Tests a scan against a policy. Besides the policy's rules, each addon must have a binary for each of `targets`,
    /// though an addon that only development needs gives just a warning.
    ///
    /// It fails if the scan lacks some types of record, or if nothing could fail because there is no rule or no file.
    pub fn new(inventory: &Inventory, policy: &Policy, targets: &[Target]) -> Result<Self, Error> {
        Self::with_lock(inventory, policy, targets, None)
    }

    /// Does the same as [`Self::new`], and also fails on an alert against the accepted evidence. A policy that names a lock needs this.
    pub fn with_lock(
        inventory: &Inventory,
        policy: &Policy,
        targets: &[Target],
        lock: Option<&Baseline>,
    ) -> Result<Self, Error> {
        inventory.require_all()?;
        if let (Some(file), None) = (policy.lock(), lock) {
            return Err(Error(format!("{} needs the evidence in {file}; give it to Check::with_lock", policy.file)));
        }
        if !policy.denies_anything() && targets.is_empty() && lock.is_none() {
            return Err(Error(format!("{} denies nothing, so nothing could fail; add a [[deny]] rule", policy.file)));
        }
        if inventory.summary().files == 0 && inventory.records.len() == 1 {
            return Err(Error("the input holds no file, so nothing could fail; check the path".to_owned()));
        }
        let mut checked: Vec<_> = policy.targets().chain(targets).cloned().collect();
        checked.sort();
        checked.dedup();
        let facts = facts(inventory, &checked);
        let cases: Vec<_> = facts.iter().map(|fact| fact.case(inventory)).collect();
        let mut objections = BTreeMap::new();
        let (denials, exceptions) = (RuleIndex::new(&policy.deny), RuleIndex::new(&policy.allow));
        let mut usages = vec![Usage::default(); policy.allow.len()];
        let mut excused = BTreeSet::new();
        // The diagnostics that no rule denies or allows.
        let mut unjudged = BTreeSet::new();
        for (case, fact) in cases.iter().zip(&facts) {
            let denial =
                denials.candidates(case).into_iter().find(|&(rule, through)| policy.deny[rule].denies(case, through));
            let rule = denial.map(|(rule, _)| &policy.deny[rule]);
            // A target from the command line and a damaged input are objected to without a rule.
            let needs_no_rule = match case.subject {
                Subject::Target(target) => targets.contains(target),
                Subject::Diagnostic(code) => is_damage(*code, case.path),
                _ => false,
            };
            let objected = rule.is_some() || needs_no_rule;
            if !objected && !matches!(case.subject, Subject::Diagnostic(_)) {
                continue;
            }
            let mut is_excused = false;
            for (exception, through) in exceptions.candidates(case) {
                if policy.allow[exception].allows(case, through) {
                    usages[exception].add(case, through);
                    is_excused = true;
                }
            }
            if is_excused {
                excused.insert(case.package);
                continue;
            }
            if !objected {
                unjudged.extend(fact.record);
                continue;
            }
            let is_dev = !case.package.scope.is_production();
            let level = if fact.minor || rule.is_none() && is_dev { Level::Warning } else { Level::Error };
            let objection =
                objections.entry((level, is_dev, case.package, case.subject)).or_insert_with(|| Objection {
                    level,
                    package: case.package.clone(),
                    subject: case.subject.clone(),
                    rule_line: rule.map(|rule| rule.line),
                    reason: rule.and_then(|rule| rule.reason.clone()),
                    evidence: Vec::new(),
                    reach: fact.reach,
                });
            objection.reach = objection.reach.min(fact.reach);
            objection.evidence.extend_from_slice(&fact.evidence);
        }

        let diagnostics = inventory.diagnostics().into_iter().filter(|(record, _)| unjudged.contains(record));
        let unread = Unread {
            files: diagnostics.filter_map(|(record, _)| UnreadFile::of(&inventory.records[record])).collect(),
            bundles: hiding_bundles(inventory, policy, &exceptions),
            packages: inventory.absent_packages().into_iter().map(str::to_owned).collect(),
            filtered: inventory.summary().filtered,
        };
        let mut unused = Vec::new();
        // Code that was not seen may need any of the exceptions, so they are only judged if all code was seen.
        let lacks_reach = policy.uses_reach() && inventory.reach().is_none();
        if unread.packages.is_empty() && !unread.filtered && !lacks_reach {
            for (exception, usage) in policy.allow.iter().zip(&usages) {
                let line = exception.line;
                unused.extend(exception.unused(usage, &checked).into_iter().map(|what| Unused { line, what }));
            }
        }
        let mut objections: Vec<_> = objections.into_values().collect();
        objections.sort_by_key(|objection| (objection.level, objection.reach));
        for objection in &mut objections {
            objection.evidence.sort_by_key(|evidence| evidence.reach);
        }
        let reach = inventory.reach().map(Premises::of);
        let mut warnings = gaps(&unread, policy, reach.as_ref());
        warnings.extend(unsure_versions(&cases, policy, &denials));
        warnings.extend(policy.expiries(false));
        let alerts = lock.map(|lock| lock.alerts(inventory)).transpose()?.unwrap_or_default();
        Ok(Self {
            passed: alerts.is_empty() && objections.iter().all(|objection| objection.level != Level::Error),
            policy: policy.file.clone(),
            unused,
            excused: excused.len(),
            gaps: warnings.iter().map(Gap::sentence).collect(),
            unread,
            objections,
            alerts,
            reach,
            warnings,
        })
    }
}

impl Objection {
    /// Returns the rest of a sentence that starts with the package's name, such as "can start processes
    /// (child-process)".
    pub(crate) fn claim(&self) -> String {
        match &self.subject {
            Subject::Package if !self.package.versions.is_empty() => "is there, likely in that version".to_owned(),
            Subject::Package if self.package.version.is_none() && self.package.origin == Origin::Bundled => {
                "is there, in an unknown version".to_owned()
            }
            Subject::Package => "is there".to_owned(),
            Subject::Capability(capability) => format!("can {} ({capability})", capability.phrase()),
            Subject::Target(target) => format!("has no binary for {target}"),
            Subject::Diagnostic(code) => format!("was not analysed whole ({code})"),
        }
    }

    /// Returns "denied by", the position of the rule and its reason, or `None` if no rule is behind the objection.
    pub(super) fn denial(&self, policy: &str) -> Option<String> {
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        self.rule_line.map(|line| format!("denied by {policy}:{line}{reason}"))
    }

    fn write(&self, page: &mut Page, policy: &str) {
        match self.level {
            Level::Error => page.put(Tone::Bad, "error"),
            Level::Warning => page.put(Tone::Warning, "warning"),
        };
        page.text(": ").put(Tone::Strong, self.package.title()).text(format!(" {}", self.claim()));
        let denial = self.denial(policy).map(|denial| format!(", {denial}")).unwrap_or_default();
        if let Some(reach) = self.reach {
            page.text("  ").put(reach.tone(), reach.as_str());
        }
        page.put(Tone::Faint, format!("  {}{denial}", self.package.scope.words())).end();
        let (shown, left) = page.some(&self.evidence, 3);
        for evidence in shown {
            evidence.write(page.text("  "));
            page.end();
        }
        page.more(2, left);
    }
}

impl View for Check {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            Alert::write_all(page, &self.alerts);
            for objection in &self.objections {
                objection.write(page, &self.policy);
            }
            for Unused { line, what } in &self.unused {
                let note = format!(": {}:{line}: {what} excuses nothing; remove or mend it", self.policy);
                page.put(Tone::Warning, "warning").text(note).end();
            }
            for gap in &self.warnings {
                gap.write(page);
            }

            let errors: Vec<_> = self.objections.iter().filter(|objection| objection.level == Level::Error).collect();
            // Show the exception that would allow the first failing package.
            if let Some(first) = errors.first()
                && !self.policy.is_empty()
            {
                let name = &first.package.name;
                let subjects = errors.iter().filter(|error| error.package.name == *name).map(|error| &error.subject);
                let advice = format!("To allow {}, add to {}:", title(name, None), self.policy);
                page.end().text(format!("`node-scan why` shows how a package comes in. {advice}")).end().end();
                for line in write::exception(name, subjects).lines().chain(["reason = \"\""]) {
                    page.text(format!("  {line}")).end();
                }
                page.end();
            }
            let warnings = count(self.objections.len() - errors.len() + self.unused.len() + self.gaps.len(), "warning");
            let mut errors = count(errors.len(), "error");
            if let Some(first) = self.alerts.first() {
                let name = shlex::try_quote(&first.package.name).unwrap_or_default();
                page.text(format!(
                    "If you have read the lines of an alert and trust them, run `node-scan check --accept {name}`."
                ))
                .end();
                errors = format!("{}, {errors}", count(self.alerts.len(), "alert"));
            }
            let excused = count(self.excused, "package");
            let (tone, verdict) = if self.passed { (Tone::Good, "passed") } else { (Tone::Bad, "failed") };
            page.put(tone, verdict).text(format!(": {errors}, {warnings}, {excused} excused")).end();
        })
    }
}
