//! One advisory that applies to one copy of a package.

use serde::Serialize;

use crate::advisory::Severity;
use crate::reach::{Hop, State};
use crate::record::Position;
use crate::views::{Dependent, Evidence, Origin, PackageRef, Reachability};

/// An advisory that applies to one copy of a package. Advisories that are aliases of each other make one finding.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AdvisoryFinding {
    pub id: String,
    pub aliases: Vec<String>,
    #[serde(flatten)]
    pub package: PackageRef,
    pub summary: String,
    pub severity: Severity,
    /// Whether the advisory says that the package itself is malicious.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub malicious: bool,
    /// Whether it is not certain that this copy is affected. `doubt` says why.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// The strongest state of `functions`, or that of the package if there are none.
    pub reach: Reachability,
    /// A bundle that loads and may hold the package unrecognised, if that is why `reach` is `possible`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub may_be_in: Option<String>,
    /// The functions that the advisory or the policy lists, if `reach` rests on them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<FunctionState>,
    /// The listed functions that could not be found, so that `reach` is that of the package.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub functions_not_found: Vec<String>,
    /// The package's functions that the advisory's text speaks of. They never clear a finding.
    pub mentioned: Vec<FunctionState>,
    /// The shortest path from an entry to a listed function, else to a mentioned one, and else to the package.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Hop>,
    /// The dependency chain from a project down to the package. It is empty if nothing is known to install it.
    pub installed_by: Vec<Dependent>,
    /// The record that shows the package.
    pub evidence: Evidence,
    /// The lowest later version that the advisory calls fixed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<String>,
    /// The command that upgrades the package. There is none for a bundled one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excused: Option<Excuse>,
    /// Whether it fails the audit.
    pub fails: bool,
}

/// Why it is not certain that a copy is affected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Doubt {
    /// One of the versions that fit its code is affected.
    LikelyVersion,
    NoVersion,
    /// The advisory's range has no end, but it notes an earlier version as the last that is known to be affected.
    PastLastKnown,
    /// The advisory's versions could not be read.
    UnreadableRange,
}

/// A function of a package, at the definition that has the strongest state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FunctionState {
    pub name: String,
    pub state: State,
    pub path: String,
    #[serde(flatten)]
    pub start: Position,
}

/// The exception that excuses a finding.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Excuse {
    /// Its line in the policy file.
    pub line: usize,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
}

impl Doubt {
    pub(in crate::views) fn words(self) -> &'static str {
        match self {
            Self::LikelyVersion => "a version that fits its code is affected, but its version is not certain",
            Self::NoVersion => "its version is not known",
            Self::PastLastKnown => {
                "the advisory's range has no end, but its last known affected version is an earlier one"
            }
            Self::UnreadableRange => "the advisory's versions could not be read",
        }
    }
}

impl AdvisoryFinding {
    pub(super) fn has_id(&self, wanted: &str) -> bool {
        self.aliases.iter().chain([&self.id]).any(|id| id.eq_ignore_ascii_case(wanted))
    }

    /// Returns a key that puts first what a person should read first.
    pub(super) fn sort_key(&self) -> impl Ord {
        let mentioned = self.mentioned.iter().map(|function| function.state).min().unwrap_or(State::Possible);
        let urgency = (self.excused.is_some(), !self.malicious, self.reach, mentioned == State::Unreached);
        (
            urgency,
            !self.package.scope.is_production(),
            self.severity,
            mentioned,
            self.uncertain,
            &self.package,
            &self.id,
        )
    }

    /// Returns `malicious`, or else the severity.
    pub(crate) fn rating(&self) -> &'static str {
        match self.severity {
            _ if self.malicious => "malicious",
            Severity::Unknown => "unrated",
            severity => severity.as_str(),
        }
    }

    /// Says what to do about the finding. The sentence holds no scanned text but a version.
    pub(crate) fn advice(&self) -> String {
        match &self.fixed {
            _ if self.malicious => "remove it, and treat each machine that installed it as compromised".to_owned(),
            Some(fixed) if self.package.origin == Origin::Bundled => {
                format!("build the bundle again with {fixed}, or upgrade the package that ships it")
            }
            Some(fixed) => format!("upgrade to {fixed}"),
            None => "the advisory names no fixed version".to_owned(),
        }
    }
}
