//! Holds a scan against a policy.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::package::{Need, Origin, PackageRef};
use super::page::{Look, Page, Tone, View};
use super::policy::Case;
use super::target::Misfit;
use super::{Capability, Error, Evidence, Inventory, Policy, Target};
use crate::record::{Code, Record};
use crate::support::path::relative;
use crate::support::text::count;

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
    /// What the check could not see, and that no rule objects to.
    pub gaps: Vec<String>,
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
    /// The line of the rule; none where `--target` objects, or the input itself is damaged.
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

/// A subject in a package, perhaps inside a bundled one.
struct Fact {
    package: usize,
    subject: Subject,
    inside: Option<usize>,
    evidence: Evidence,
    /// It is worth a warning at most.
    minor: bool,
}

fn facts(inventory: &Inventory, targets: &[Target]) -> Vec<Fact> {
    let mut facts = Vec::new();
    for (index, package) in inventory.packages.iter().enumerate() {
        let fact = |subject, inside, record| Fact {
            package: index,
            subject,
            inside,
            evidence: inventory.evidence(record),
            minor: false,
        };
        facts.extend(package.records.iter().map(|&record| fact(Subject::Package, None, record)));
        // The host of a bundled package answers for its code.
        for finding in package.findings.iter().filter(|_| package.host.is_none()) {
            facts.push(fact(Subject::Capability(finding.capability), finding.inside, finding.record));
        }
        for &record in &package.diagnostics {
            if let Record::Diagnostic(diagnostic) = &inventory.records[record] {
                facts.push(fact(Subject::Diagnostic(diagnostic.code), None, record));
            }
        }
    }
    for target in targets {
        let fact = |Misfit { package, evidence, minor }| Fact {
            package,
            subject: Subject::Target(target.clone()),
            inside: None,
            evidence,
            minor,
        };
        facts.extend(target.misfits(inventory).into_iter().map(fact));
    }
    facts
}

/// The packages that an install needs but whose code is not there.
fn absent(inventory: &Inventory) -> BTreeSet<&str> {
    let ids = inventory.packages.iter().map(|package| &package.id);
    let locked = ids.filter(|id| id.origin == Origin::Locked && matches!(id.scope, Need::Runtime | Need::Unknown));
    locked.map(|id| id.name.as_str()).chain(inventory.undelivered()).collect()
}

impl Check {
    /// Beside the policy's rules, each addon must have a binary for each of `targets`. One that only development needs gives a warning.
    pub fn new(inventory: &Inventory, policy: &Policy, targets: &[Target]) -> Result<Self, Error> {
        inventory.require_all()?;
        if policy.deny.is_empty() && targets.is_empty() {
            return Err(Error(format!("{} denies nothing, so nothing could fail; add a [[deny]] rule", policy.file)));
        }
        if inventory.summary().files == 0 && inventory.records.len() == 1 {
            return Err(Error("the input holds no file, so nothing could fail; check the path".to_owned()));
        }
        let mut checked: Vec<_> = policy.targets().chain(targets).cloned().collect();
        checked.sort();
        checked.dedup();
        let (facts, id) = (facts(inventory, &checked), |index: usize| &inventory.packages[index].id);
        let cases = facts.iter().map(|fact| {
            let path = fact.evidence.bundle.as_deref().unwrap_or(&fact.evidence.path);
            (Case { subject: &fact.subject, package: id(fact.package), inside: fact.inside.map(id), path }, fact)
        });
        let cases: Vec<_> = cases.collect();
        let (mut objections, mut excused, mut unread) =
            (BTreeMap::new(), vec![Vec::new(); policy.allow.len()], BTreeSet::new());
        for (case, fact) in &cases {
            let rule = policy.deny.iter().find(|rule| rule.denies(case));
            let needs_no_rule = match case.subject {
                Subject::Target(target) => targets.contains(target),
                Subject::Diagnostic(Code::ArchiveInvalid | Code::ArchiveTooLarge) => case.path == "/",
                _ => false,
            };
            let objected = rule.is_some() || needs_no_rule;
            if !objected && !matches!(case.subject, Subject::Diagnostic(_)) {
                continue;
            }
            let exceptions = policy.allow.iter().zip(&mut excused).filter(|(exception, _)| exception.allows(case));
            if exceptions.map(|(_, excused)| excused.push(case)).count() > 0 {
                continue;
            }
            if !objected {
                unread.insert(case.path);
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
                });
            objection.evidence.push(fact.evidence.clone());
        }
        let (absent, filtered) = (absent(inventory), inventory.summary().filtered);
        // Code that was not seen may need any of the exceptions.
        let judged = policy.allow.iter().zip(&excused).filter(|_| absent.is_empty() && !filtered);
        let unused = judged.flat_map(|(exception, excused)| {
            exception.unused(excused, &checked).into_iter().map(|what| Unused { line: exception.line, what })
        });
        let gaps = [
            absent.first().map(|first| {
                format!(
                    "the code of {} is not there, such as {first}; install first, with --ignore-scripts",
                    count(absent.len(), "needed package")
                )
            }),
            unread.first().map(|first| {
                format!(
                    "{} could not be analysed whole, such as {}; deny a diagnostic to fail on that",
                    count(unread.len(), "file"),
                    relative(first)
                )
            }),
            filtered.then(|| "the scan left files out with --include or --exclude".to_owned()),
        ];
        Ok(Self {
            passed: objections.keys().all(|(level, ..)| *level != Level::Error),
            policy: policy.file.clone(),
            unused: unused.collect(),
            excused: excused.iter().flatten().map(|case| case.package).collect::<BTreeSet<_>>().len(),
            gaps: gaps.into_iter().flatten().collect(),
            objections: objections.into_values().collect(),
        })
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
            let unused = self.unused.iter().map(|Unused { line, what }| {
                format!("{}:{line}: {what} excuses nothing; remove or mend it", self.policy)
            });
            let notes: Vec<_> = unused.chain(self.gaps.iter().cloned()).collect();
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
