//! How the versions of a package differ between two sides.

use std::collections::BTreeSet;

use serde::Serialize;

use super::graph::is_zero;
use super::package::title;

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
