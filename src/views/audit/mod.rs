//! `audit`: which advisories apply to the packages of a scan, and which of those can run.
//!
//! `matching` pairs each copy of a package with its advisories, and `states` says whether the code at fault can run. `warnings`
//! lists what could hide a finding. The other files write the answer in its formats, and `why` explains one advisory.

mod cyclonedx;
mod finding;
mod markdown;
mod matching;
mod openvex;
mod sarif;
mod states;
mod text;
mod vex;
mod warnings;
mod why;

use std::collections::BTreeSet;

use serde::Serialize;

pub use finding::{AdvisoryFinding, Doubt, Excuse, FunctionState};
pub use why::{AdvisoryText, WhyAdvisory};

use super::policy::Case;
use super::unread::{Gap, is_damage};
use super::{Error, Inventory, Origin, PackageRef, Policy, Premises, Reachability, Subject, Unread, Unused};
use crate::advisory::{Data, Database, Severity};
use crate::reach::Lookup;
use matching::Matches;

/// The advisories that apply to an input.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Audit {
    /// Whether no finding fails, and both the data and the input could be read.
    pub passed: bool,
    /// The package at the top of the input, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PackageRef>,
    /// The number of copies of packages that were looked up.
    pub packages: usize,
    pub data: Data,
    /// One finding for each advisory and copy. Malicious packages come first, and then what is called.
    pub findings: Vec<AdvisoryFinding>,
    /// The name of the policy file. It is empty if there is none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub policy: String,
    /// The exceptions that can be removed.
    pub unused: Vec<Unused>,
    /// Descriptions of what the audit could not see.
    pub gaps: Vec<String>,
    /// All files, bundles and packages that those descriptions are about.
    #[serde(skip_serializing_if = "Unread::is_empty")]
    pub unread: Unread,
    /// What the states of the findings rest on, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Premises>,
    /// Whether both the data and the input could be read.
    #[serde(skip)]
    pub(crate) is_whole: bool,
    #[serde(skip)]
    pub(super) warnings: Vec<Gap>,
}

/// The settings of an audit.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct AuditOptions<'a> {
    /// It finds the functions that advisories name. Without it, a finding has the state of its package.
    pub lookup: Option<Lookup<'a>>,
    /// Its exceptions for advisories, and its lists of their functions, are used.
    pub policy: Option<&'a Policy>,
    pub fail_on: FailOn,
    /// The least severity that fails. One that is not known always does.
    pub severity: Option<Severity>,
    /// Whether the project itself is a published package, as the content of a package's tarball is.
    pub is_package: bool,
}

/// The findings that fail an audit, by their reach. One whose reach is not known always does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum FailOn {
    Called,
    Possible,
    #[default]
    Any,
}

impl AuditOptions<'_> {
    fn fails(&self, finding: &AdvisoryFinding) -> bool {
        let may_run = match self.fail_on {
            FailOn::Called => matches!(finding.reach, Reachability::Called | Reachability::Unknown),
            FailOn::Possible => !finding.reach.is_ruled_out(),
            FailOn::Any => true,
        };
        let is_severe =
            finding.severity == Severity::Unknown || self.severity.is_none_or(|least| finding.severity <= least);
        finding.excused.is_none() && (finding.malicious || may_run && is_severe)
    }
}

impl Audit {
    /// Matches the installed, locked and bundled packages of a scan against a database. It fails if the scan lacks some types of
    /// record, or if the input holds no file.
    pub fn new(inventory: &Inventory, database: &Database, options: &AuditOptions) -> Result<Self, Error> {
        Self::of_matching(inventory, database, options, |_| true)
    }

    /// Does the same as [`Self::new`], with only the findings that `is_wanted` chooses.
    fn of_matching(
        inventory: &Inventory,
        database: &Database,
        options: &AuditOptions,
        is_wanted: impl Fn(&AdvisoryFinding) -> bool,
    ) -> Result<Self, Error> {
        inventory.require_all()?;
        if inventory.summary().files == 0 && inventory.records.len() == 1 {
            return Err(Error("the input holds no file, so there is nothing to audit; check the path".to_owned()));
        }
        let no_policy = Policy::default();
        let policy = options.policy.unwrap_or(&no_policy);
        let names: BTreeSet<_> = inventory.packages.iter().map(|package| package.id.name.as_str()).collect();
        let advisories = database.about(&names).map_err(|error| Error(format!("{error}; run the command again")))?;
        let mut matches = Matches::new(inventory, &advisories, options.is_package);
        matches.all.retain(|found| is_wanted(&found.finding));
        let reach = states::add(inventory, options.lookup, policy, &mut matches.all);
        let unread = warnings::unread(inventory);
        let warnings = warnings::all(inventory, database.data(), policy, &matches, &unread, reach.as_ref());

        let mut findings: Vec<_> = matches.all.into_iter().map(|found| found.finding).collect();
        let unused = excuse(&mut findings, policy);
        for finding in &mut findings {
            finding.fails = options.fails(finding);
        }
        findings.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        let is_whole =
            database.data().unreadable.is_empty() && !unread.files.iter().any(|file| is_damage(file.code, &file.path));
        let is_audited = |origin| options.is_package || origin != Origin::Project;
        let packages = inventory
            .packages
            .iter()
            .filter(|package| !package.records.is_empty() && is_audited(package.id.origin))
            .count();
        let has_audited = packages > 0 || unread.packages.is_empty();
        Ok(Self {
            passed: is_whole && has_audited && !findings.iter().any(|finding| finding.fails),
            project: inventory.root().map(|root| inventory.packages[root].id.clone()),
            packages,
            data: database.data().clone(),
            findings,
            policy: policy.file.clone(),
            unused,
            gaps: warnings.iter().map(Gap::sentence).collect(),
            unread,
            reach,
            is_whole: is_whole && has_audited,
            warnings,
        })
    }
}

/// Marks the findings that an exception excuses, and returns the exceptions that excuse none.
fn excuse(findings: &mut [AdvisoryFinding], policy: &Policy) -> Vec<Unused> {
    let mut unused = Vec::new();
    for rule in &policy.allowed_advisories {
        let mut is_used = false;
        for finding in findings.iter_mut() {
            let (package, path) = (&finding.package, finding.evidence.bundle.as_ref().unwrap_or(&finding.package.path));
            let case = Case { subject: &Subject::Package, package, inside: None, path, reach: finding.reach };
            // A malicious package is excused only by the id of its advisory.
            let is_named = rule.advisory.iter().any(|id| id.one().map_or(!finding.malicious, |id| finding.has_id(id)));
            if is_named && rule.allows(&case, super::policy::Through::Any) {
                let (reason, expires) =
                    (rule.reason.clone().unwrap_or_default(), rule.expires.map(|day| day.to_string()));
                finding.excused.get_or_insert(Excuse { line: rule.line, reason, expires });
                is_used = true;
            }
        }
        if !is_used {
            unused.push(Unused { line: rule.line, what: "this exception".to_owned() });
        }
    }
    unused
}
