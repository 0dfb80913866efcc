//! The entries of a diff: what one package gained or lost, and how its versions changed.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::vocabulary;
use crate::views::graph::is_zero;
use crate::views::package::title;
use crate::views::{Evidence, Need};

vocabulary! {
    /// The kind of thing that a package gained or lost.
    #[non_exhaustive]
    ChangeKind {
        InstallScript = "install-script",
        Capability = "capability",
        NativeFile = "native-file",
        BundledPackage = "bundled-package",
        NotAnalysed = "not-analysed",
    }
}

/// One thing that a package gained or lost.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Change {
    pub package: VersionChange,
    pub scope: Need,
    pub kind: ChangeKind,
    /// The capability, the script, the file's name, the bundled package or the diagnostic's code, depending on `kind`.
    pub subject: String,
    /// Whether the package had this before too, but was only needed for development then.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_dev: bool,
    /// The install script that this one replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// Whether the file was not analysed in the old scan either, but is not the same file any more.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub changed: bool,
    pub evidence: Evidence,
}

/// The versions of a package in the old and the new scan. A copy without a version counts as the empty string.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct VersionChange {
    pub name: String,
    pub old: BTreeSet<String>,
    pub new: BTreeSet<String>,
    /// Whether a new version is locked but not installed, so that its capabilities are unknown.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub not_installed: bool,
    /// The number of versions that `old` and `new` leave out. Only the many changes of a package with many versions do so.
    #[serde(skip_serializing_if = "is_zero")]
    pub omitted_versions: usize,
}

/// Splits a sorted list of changes into groups, one for each package in production and one for each in development.
pub(super) fn by_package(changes: &[Change]) -> impl Iterator<Item = &[Change]> {
    changes.chunk_by(|a, b| a.package.name == b.package.name && a.scope.is_production() == b.scope.is_production())
}

impl VersionChange {
    /// Returns the name with the old and new versions, as in `name 1.0.0 → 2.0.0`.
    pub fn title(&self) -> String {
        let list = |versions: &BTreeSet<String>| versions.iter().map(String::as_str).collect::<Vec<_>>().join(" + ");
        let mut sides = vec![list(&self.old), list(&self.new)];
        sides.retain(|side| !side.is_empty());
        sides.dedup();
        if self.omitted_versions > 0 {
            return format!("{} {} and {} more", title(&self.name, None), sides.join(" → "), self.omitted_versions);
        }
        format!("{} {}", title(&self.name, None), sides.join(" → ")).trim_end().to_owned()
    }

    /// Returns a copy with at most that many versions on each side.
    pub(super) fn shortened(&self, most: usize) -> Self {
        let first = |versions: &BTreeSet<String>| versions.iter().take(most).cloned().collect();
        Self {
            name: self.name.clone(),
            old: first(&self.old),
            new: first(&self.new),
            not_installed: self.not_installed,
            omitted_versions: self.old.len().saturating_sub(most) + self.new.len().saturating_sub(most),
        }
    }
}

impl Change {
    /// Returns a label for the change, and the name that follows the label, if any. The label is never scanned text, so
    /// it needs no escaping, but the name is.
    pub(super) fn label(&self) -> (&str, Option<&str>) {
        match self.kind {
            ChangeKind::Capability => (&self.subject, None),
            ChangeKind::BundledPackage => ("bundled package", Some(&self.subject)),
            ChangeKind::InstallScript if self.replaces.is_some() => ("changed script", None),
            ChangeKind::InstallScript => ("install script", None),
            ChangeKind::NativeFile => ("native file", None),
            ChangeKind::NotAnalysed if self.changed => ("changed, unread", None),
            ChangeKind::NotAnalysed => ("not analysed", None),
        }
    }

    /// Describes the package's scope and what happened to the package as a whole, as in `runtime, new`.
    pub(super) fn circumstances(&self) -> String {
        let state = if self.package.old.is_empty() {
            ", new"
        } else if self.package.new.is_empty() {
            ", removed"
        } else if self.was_dev {
            ", was dev only"
        } else {
            ""
        };
        format!("{}{state}", self.scope.words())
    }
}
