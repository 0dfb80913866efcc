//! What the record does not know.

use std::cell::RefCell;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::source::Cite;
use crate::record::vocabulary;
use crate::support::path;

vocabulary! {
    GapKind {
        Unread = "unread-file",
        Language = "unread-language",
        Framework = "unread-framework",
        Import = "unknown-import",
        Export = "missing-export",
        Value = "unknown-value",
        Callers = "unknown-callers",
        Flag = "unknown-flag",
        RequiredFlag = "missing-required-flag",
        Route = "unknown-route",
        Variable = "unknown-variable",
        Declaration = "missing-declaration",
        WrittenFile = "missing-written-file",
        Shape = "unknown-shape",
        Text = "missing-string",
        Credential = "withheld-credential",
        Version = "unknown-version",
        Test = "no-test",
        Support = "missing-support",
        Baseline = "no-baseline",
        Isolation = "no-isolation",
        Commit = "unchecked-commit",
        Draft = "no-draft",
        ClaimUnchecked = "claim-unchecked",
        ClaimJudges = "claim-judges",
        ClaimUnchanged = "claim-unchanged",
        Limit = "limit",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Gap {
    pub kind: GapKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub detail: String,
}

#[derive(Default)]
pub struct Gaps(RefCell<BTreeSet<Gap>>);

impl Gaps {
    fn add(&self, kind: GapKind, file: Option<String>, line: Option<u32>, detail: impl Into<String>) {
        self.0.borrow_mut().insert(Gap { kind, file, line, detail: detail.into() });
    }

    pub fn at(&self, kind: GapKind, at: Cite, detail: impl Into<String>) {
        self.add(kind, Some(at.file), Some(at.line), detail);
    }

    pub fn in_file(&self, kind: GapKind, rooted: &str, detail: impl Into<String>) {
        self.add(kind, Some(path::relative(rooted).to_owned()), None, detail);
    }

    pub fn whole(&self, kind: GapKind, detail: impl Into<String>) {
        self.add(kind, None, None, detail);
    }

    pub fn count(&self, kind: GapKind) -> usize {
        self.0.borrow().iter().filter(|gap| gap.kind == kind).count()
    }

    pub fn take(&self) -> Vec<Gap> {
        self.0.take().into_iter().collect()
    }
}
