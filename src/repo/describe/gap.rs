//! Gaps, which say what the record does not know. Every step of `describe` adds to one shared set of them.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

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

/// The gaps found so far. They are a sorted set, so the order in which threads add them does not matter.
#[derive(Default)]
pub struct Gaps(Mutex<BTreeSet<Gap>>);

impl Gaps {
    fn lock(&self) -> MutexGuard<'_, BTreeSet<Gap>> {
        self.0.lock().expect("no thread panics with the lock")
    }

    fn add(&self, kind: GapKind, file: Option<String>, line: Option<u32>, detail: impl Into<String>) {
        self.lock().insert(Gap { kind, file, line, detail: detail.into() });
    }

    /// Adds a gap at one line.
    pub fn at(&self, kind: GapKind, at: Cite, detail: impl Into<String>) {
        self.add(kind, Some(at.file), Some(at.line), detail);
    }

    /// Adds a gap that concerns a whole file.
    pub fn in_file(&self, kind: GapKind, rooted: &str, detail: impl Into<String>) {
        self.add(kind, Some(path::relative(rooted).to_owned()), None, detail);
    }

    /// Adds a gap that concerns the whole codebase.
    pub fn whole(&self, kind: GapKind, detail: impl Into<String>) {
        self.add(kind, None, None, detail);
    }

    pub fn count(&self, kind: GapKind) -> usize {
        self.lock().iter().filter(|gap| gap.kind == kind).count()
    }

    /// Removes all gaps, and returns them in order.
    pub fn take(&self) -> Vec<Gap> {
        std::mem::take(&mut *self.lock()).into_iter().collect()
    }
}
