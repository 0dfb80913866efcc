//! The result of the `fix` command, which is also its JSON output.

use std::io;

use schemars::JsonSchema;
use serde::Serialize;

use super::verify::Verification;
use super::{Outcome, Patch, Reason, WorkingCopy};

/// The result of `fix`.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Report {
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
    pub written: bool,
    /// For `fix audit`: what has become of each finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    #[serde(skip)]
    pub patch: Option<Patch>,
}

/// An advisory that applied to a package before the fix.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Finding {
    pub id: String,
    pub package: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Whether it is among those that were to be fixed.
    pub selected: bool,
    /// Why it still applies. It is missing if the finding is fixed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left: Option<String>,
}

impl Report {
    /// Returns the report on what [`super::apply_first`] has returned.
    /// It takes the patch at once, so that no code which runs in the copy later can change it.
    pub fn new(copy: &WorkingCopy, chosen: (Option<String>, Outcome), warnings: Vec<String>) -> io::Result<Self> {
        let (recipe, outcome) = chosen;
        let patch = if let Outcome::Applied { files, .. } = &outcome { Some(copy.patch(files)?) } else { None };
        let diff = patch.as_ref().map(Patch::diff);
        Ok(Self { outcome, recipe, warnings, diff, verification: None, written: false, findings: None, patch })
    }

    /// Returns the report on a fix that stopped before any recipe was chosen.
    pub fn not_applicable(reason: Reason, warnings: Vec<String>) -> Self {
        let outcome = reason.into();
        Self {
            outcome,
            recipe: None,
            warnings,
            diff: None,
            verification: None,
            written: false,
            findings: None,
            patch: None,
        }
    }
}
