//! Holds a scan against a policy.

use std::collections::BTreeMap;

use serde::Serialize;

use super::package::{Need, Origin, PackageRef};
use super::page::{Look, Page, Tone, View};
use super::policy::Case;
use super::{Capability, Error, Evidence, Inventory, Policy, Target};
use crate::record::Code;
use crate::text::count;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Check {
    /// No objection is an error.
    pub passed: bool,
    /// The policy's file, if there is one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub policy: String,
    /// One for each package and subject; errors and production first.
    pub objections: Vec<Objection>,
    pub unused: Vec<Unused>,
    /// How many packages an exception excused.
    pub excused: usize,
    /// Packages that an install needs but that are only locked, so that their code was not checked.
    pub not_installed: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
}

/// What a rule can be about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Subject {
    /// That the package is there at all.
    Package,
    Capability(Capability),
    /// That an addon has no binary for the target.
    Target(Target),
    Diagnostic(Code),
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Objection {
    pub level: Level,
    pub package: PackageRef,
    pub subject: Subject,
    /// The line of the rule; none where `--target` objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_line: Option<usize>,
    /// The rule's reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Never empty.
    pub evidence: Vec<Evidence>,
}

/// An exception, or a part of one, that excused nothing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unused {
    pub line: usize,
    pub what: String,
}

impl Subject {
    /// The key that names it in a rule.
    pub(super) fn key(&self) -> &'static str {
        match self {
            Self::Package => "package",
            Self::Capability(_) => "capability",
            Self::Target(_) => "target",
            Self::Diagnostic(_) => "diagnostic",
        }
    }

    pub(super) fn word(&self) -> String {
        match self {
            Self::Package => String::new(),
            Self::Capability(capability) => capability.to_string(),
            Self::Target(target) => target.to_string(),
            Self::Diagnostic(code) => code.to_string(),
        }
    }
}

/// A subject in a package, perhaps inside a bundled one, with its evidence.
type Fact = (usize, Subject, Option<usize>, Evidence);

fn facts(inventory: &Inventory, targets: &[Target]) -> Vec<Fact> {
    let mut facts = Vec::new();
    for (index, package) in inventory.packages.iter().enumerate() {
        let fact = |subject, inside, record| (index, subject, inside, inventory.evidence(record));
        facts.extend(package.records.iter().map(|&record| fact(Subject::Package, None, record)));
        // The host of a bundled package answers for its code.
        for finding in package.findings.iter().filter(|_| package.host.is_none()) {
            facts.push(fact(Subject::Capability(finding.capability), finding.inside, finding.record));
        }
        for &record in &package.diagnostics {
            if let crate::record::Record::Diagnostic(diagnostic) = &inventory.records[record] {
                facts.push(fact(Subject::Diagnostic(diagnostic.code), None, record));
            }
        }
    }
    for target in targets {
        facts.extend(
            target
                .misfits(inventory)
                .into_iter()
                .map(|(package, evidence)| (package, Subject::Target(target.clone()), None, evidence)),
        );
    }
    facts
}

impl Check {
    /// Beside the policy's rules, each addon must have a binary for each of `targets`. One that only development needs gives a warning.
    pub fn new(inventory: &Inventory, policy: &Policy, targets: &[Target]) -> Result<Self, Error> {
        inventory.require_all()?;
        if policy.deny.is_empty() && targets.is_empty() {
            return Err(Error(format!("{} denies nothing, so nothing could fail; add a [[deny]] rule", policy.file)));
        }
        let mut checked: Vec<_> = policy.targets().chain(targets).cloned().collect();
        checked.sort();
        checked.dedup();
        let (facts, id) = (facts(inventory, &checked), |index: usize| &inventory.packages[index].id);
        let cases = facts.iter().map(|(package, subject, inside, evidence)| {
            let path = evidence.bundle.as_deref().unwrap_or(&evidence.path);
            (Case { subject, package: id(*package), inside: inside.map(id), path }, evidence)
        });
        let cases: Vec<_> = cases.collect();
        let (mut objections, mut excused) = (BTreeMap::new(), vec![Vec::new(); policy.allow.len()]);
        for (case, evidence) in &cases {
            let rule = policy.deny.iter().find(|rule| rule.denies(case));
            if rule.is_none() && !matches!(case.subject, Subject::Target(target) if targets.contains(target)) {
                continue;
            }
            let exceptions = policy.allow.iter().zip(&mut excused).filter(|(exception, _)| exception.allows(case));
            if exceptions.map(|(_, excused)| excused.push(case)).count() > 0 {
                continue;
            }
            let is_dev = !case.package.scope.is_production();
            let level = if rule.is_none() && is_dev { Level::Warning } else { Level::Error };
            let objection =
                objections.entry((level, is_dev, case.package, case.subject)).or_insert_with(|| Objection {
                    level,
                    package: case.package.clone(),
                    subject: case.subject.clone(),
                    rule_line: rule.map(|rule| rule.line),
                    reason: rule.and_then(|rule| rule.reason.clone()),
                    evidence: Vec::new(),
                });
            objection.evidence.push((*evidence).clone());
        }
        let unused = policy.allow.iter().zip(&excused).flat_map(|(exception, excused)| {
            exception.unused(excused, &checked).into_iter().map(|what| Unused { line: exception.line, what })
        });
        let is_missing =
            |id: &&PackageRef| id.origin == Origin::Locked && matches!(id.scope, Need::Runtime | Need::Unknown);
        Ok(Self {
            passed: objections.keys().all(|(level, ..)| *level != Level::Error),
            policy: policy.file.clone(),
            unused: unused.collect(),
            excused: excused.iter().flatten().map(|case| case.package).collect::<std::collections::BTreeSet<_>>().len(),
            not_installed: inventory.packages.iter().map(|package| &package.id).filter(is_missing).count(),
            objections: objections.into_values().collect(),
        })
    }

    pub(super) fn missing_packages(&self) -> Option<String> {
        let cure =
            "locked but not installed, so only the name and version are checked; install first, with --ignore-scripts";
        (self.not_installed > 0).then(|| format!("{}: {cure}", count(self.not_installed, "package")))
    }
}

impl Objection {
    /// What follows the package's name.
    pub(super) fn claim(&self) -> String {
        match &self.subject {
            Subject::Package if self.package.version.is_none() && self.package.origin == Origin::Bundled => {
                "is there, in an unknown version".to_owned()
            }
            Subject::Package => "is there".to_owned(),
            Subject::Capability(capability) => format!("can {} ({capability})", capability.phrase()),
            Subject::Target(target) => format!("has no binary for {target}"),
            Subject::Diagnostic(code) => format!("was not analysed whole ({code})"),
        }
    }

    pub(super) fn rule(&self, policy: &str) -> Option<String> {
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        self.rule_line.map(|line| format!("denied by {policy}:{line}{reason}"))
    }
}

impl View for Check {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            for objection in &self.objections {
                match objection.level {
                    Level::Error => page.put(Tone::Bad, "error"),
                    Level::Warning => page.put(Tone::Warning, "warning"),
                };
                page.text(": ").put(Tone::Strong, objection.package.title()).text(format!(" {}", objection.claim()));
                let notes: Vec<_> = [objection.package.scope.words().to_owned()]
                    .into_iter()
                    .chain(objection.rule(&self.policy))
                    .collect();
                page.put(Tone::Faint, format!("  {}", notes.join(", "))).end();
                let (shown, left) = page.some(&objection.evidence, 3);
                for evidence in shown {
                    evidence.write(page.text("  "));
                    page.end();
                }
                page.more(2, left);
            }
            let unused = self
                .unused
                .iter()
                .map(|Unused { line, what }| format!("{}:{line}: {what} is not needed; remove it", self.policy));
            let notes: Vec<_> = unused.chain(self.missing_packages()).collect();
            for note in &notes {
                page.put(Tone::Warning, "warning").text(format!(": {note}")).end();
            }

            let errors: Vec<_> = self.objections.iter().filter(|objection| objection.level == Level::Error).collect();
            if let Some(first) = errors.first().filter(|_| !self.policy.is_empty()) {
                let name = &first.package.name;
                let subjects = errors.iter().filter(|error| error.package.name == *name).map(|error| &error.subject);
                page.end()
                    .text(format!(
                        "`node-scan why` shows how a package comes in. To allow {}, add to {}:",
                        super::package::title(name, None),
                        self.policy
                    ))
                    .end()
                    .end();
                for line in Policy::exception(name, subjects).lines().chain(["reason = \"\""]) {
                    page.text(format!("  {line}")).end();
                }
                page.end();
            }
            let warnings = self.objections.len() - errors.len() + notes.len();
            let tally = format!(
                "{}, {}, {} excused",
                count(errors.len(), "error"),
                count(warnings, "warning"),
                count(self.excused, "package")
            );
            if self.passed { page.put(Tone::Good, "passed") } else { page.put(Tone::Bad, "failed") }
                .text(format!(": {tally}"))
                .end();
        })
    }
}
