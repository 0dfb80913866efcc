//! The entries of a diff: what one package gained or lost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::vocabulary;
use crate::views::{Evidence, Need, VersionChange};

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

/// Splits a sorted list of changes into groups, one for each package in production and one for each in development.
pub(super) fn by_package(changes: &[Change]) -> impl Iterator<Item = &[Change]> {
    changes.chunk_by(|a, b| a.package.name == b.package.name && a.scope.is_production() == b.scope.is_production())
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
