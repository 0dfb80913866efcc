//! What a scan did not read, as far as it bears on an answer, and the warnings that say so.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::evidence::recovered_from;
use super::page::{Page, Tone};
use super::{Inventory, Need, Origin};
use crate::record::{Bundle, Code, Component, EdgeType, MapStatus, Reason, Record, Step};
use crate::support::path::{self, relative};
use crate::support::text::count;

/// What an answer could not take into account.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Unread {
    /// The files that were not analysed in full, once for each diagnostic.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<UnreadFile>,
    /// The bundles whose sources no map gives. Their code was read, but they may hold packages that no clue names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bundles: Vec<String>,
    /// The names of the packages that production needs, but whose code is not in the input.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<String>,
    /// Whether `--include` or `--exclude` left files out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub filtered: bool,
}

/// A file that was not analysed in full, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UnreadFile {
    pub path: String,
    /// The bundle whose source map holds `path`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    pub code: Code,
    pub message: String,
}

impl UnreadFile {
    /// Returns what a diagnostic says, or `None` for any other record.
    pub(super) fn of(record: &Record) -> Option<Self> {
        let Record::Diagnostic(diagnostic) = record else { return None };
        Some(Self {
            path: diagnostic.path.to_string(),
            bundle: recovered_from(record).map(str::to_owned),
            code: diagnostic.code,
            message: diagnostic.message.clone(),
        })
    }
}

/// One warning about what was not read. It names one example, however many there are.
#[derive(Clone, Debug)]
pub(super) struct Gap {
    /// The words before the example. They hold no scanned text.
    claim: String,
    /// The rooted paths, or the names of packages, that the gap is about. The first is the example.
    pub names: Vec<String>,
    cure: Option<&'static str>,
}

impl Gap {
    pub fn plain(claim: impl Into<String>) -> Self {
        Self { claim: claim.into(), names: Vec::new(), cure: None }
    }

    /// Returns the gap about `names`, or `None` if there are none. `claim` is given their number with the noun.
    pub fn about<'n>(
        names: impl Iterator<Item = &'n String>,
        noun: &str,
        claim: impl Fn(&str) -> String,
    ) -> Option<Self> {
        let mut seen = BTreeSet::new();
        let names: Vec<_> = names.filter(|name| seen.insert(*name)).cloned().collect();
        if names.is_empty() { None } else { Some(Self { claim: claim(&count(names.len(), noun)), names, cure: None }) }
    }

    pub fn with_cure(self, cure: &'static str) -> Self {
        Self { cure: Some(cure), ..self }
    }

    /// Returns the warning as one sentence. `quote` prepares the example, which is scanned text.
    pub fn sentence_with(&self, quote: impl Fn(&str) -> String) -> String {
        let example = self.names.first().map(|name| format!(", such as {}", quote(shown(name))));
        let cure = self.cure.map(|cure| format!("; {cure}"));
        format!("{}{}{}", self.claim, example.unwrap_or_default(), cure.unwrap_or_default())
    }

    pub fn sentence(&self) -> String {
        self.sentence_with(str::to_owned)
    }

    /// Returns the names after the example, as they are shown.
    pub fn others(&self) -> Vec<&str> {
        self.names.iter().skip(1).map(|name| shown(name)).collect()
    }

    /// Writes the warning, and under it a line with as many more names as fit.
    pub fn write(&self, page: &mut Page) {
        const ALSO: &str = "  also ";
        page.put(Tone::Warning, "warning").text(format!(": {}", self.sentence())).end();
        if self.names.len() > 1 {
            page.put(Tone::Faint, ALSO).names(ALSO.len(), &self.others());
        }
    }
}

fn shown(name: &str) -> &str {
    if name == "/" { "the input itself" } else { relative(name) }
}

impl Unread {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn packages_gap(&self) -> Option<Gap> {
        let claim = |packages: &str| format!("the code of {packages} is not there");
        Some(
            Gap::about(self.packages.iter(), "needed package", claim)?
                .with_cure("install first, with --ignore-scripts"),
        )
    }

    pub(super) fn files_gap(&self) -> Option<Gap> {
        let paths = self.files.iter().map(|file| &file.path);
        Gap::about(paths, "file", |files| format!("{files} could not be analysed whole"))
    }

    /// Returns the warning that bundles could hide `what`.
    pub(super) fn bundles_gap(&self, what: &str) -> Option<Gap> {
        Gap::about(self.bundles.iter(), "bundle", |bundles| format!("{bundles} without a source map could hide {what}"))
    }

    pub(super) fn filter_gap(&self) -> Option<Gap> {
        if self.filtered { Some(Gap::plain("the scan left files out with --include or --exclude")) } else { None }
    }
}

/// Returns whether a diagnostic says that the input as a whole is damaged, so that any part of it may be missing.
pub(super) fn is_damage(code: Code, path: &str) -> bool {
    path == "/" && matches!(code, Code::ArchiveInvalid | Code::ArchiveTooLarge)
}

/// Returns whether a bundle may hold packages that the scan could not name. A file with no bundler's signature whose map
/// lists its sources is what a compiler makes of one source, and hides nothing.
fn may_hide_packages(bundle: &Bundle) -> bool {
    match bundle.map_status {
        MapStatus::Loaded => false,
        MapStatus::NoContent | MapStatus::Absent => bundle.basis.resolver_trace.value(Step::Signature).is_some(),
        _ => true,
    }
}

/// Returns whether a dependency's file counts as a bundle only because it names a map that was not published with it.
fn only_names_a_map(bundle: &Bundle) -> bool {
    bundle.bundler == "unknown" && bundle.map_status == MapStatus::Missing && path::is_installed(&bundle.path)
}

impl Inventory {
    /// Returns the files that only name a map, and import or are imported by another such file of their package. A
    /// compiler leaves one for each source, and naming them all would bury the real bundles.
    fn compiled_file_by_file(&self, bundles: &[(&Bundle, Option<usize>)]) -> FxHashSet<&str> {
        let unsigned = bundles.iter().filter(|(bundle, _)| only_names_a_map(bundle));
        let hosts: FxHashMap<&str, _> = unsigned.map(|&(bundle, host)| (&*bundle.path, host)).collect();
        let mut compiled = FxHashSet::default();
        for record in &self.records {
            if let Record::Edge(edge) = record
                && edge.edge_type == EdgeType::Import
                && let Some(host) = hosts.get(&*edge.from)
                && edge.to != *edge.from
                && hosts.get(edge.to.as_str()) == Some(host)
            {
                compiled.extend([&*edge.from, edge.to.as_str()]);
            }
        }
        compiled
    }

    /// Returns the bundles that may hide packages, each with the index of the package that ships it. The likeliest come
    /// first: those of projects, then those in production, and within each those with a bundler's signature.
    pub(super) fn unmapped_bundles(&self) -> Vec<(&Bundle, Option<usize>)> {
        let mut bundles = Vec::new();
        for record in &self.records {
            if let Record::Component(Component::Bundle(bundle)) = record
                && bundle.basis.reason != Reason::CodeObfuscated
                && may_hide_packages(bundle)
            {
                bundles.push((bundle, self.holder(&bundle.path)));
            }
        }
        let compiled = self.compiled_file_by_file(&bundles);
        bundles.retain(|(bundle, _)| !compiled.contains(&*bundle.path));
        bundles.sort_by_cached_key(|&(bundle, host)| {
            (path::is_installed(&bundle.path), !self.scope_of(host).is_production(), bundle.bundler == "unknown")
        });
        bundles
    }

    /// Returns the scope of a package, which is unknown if there is no package.
    pub(super) fn scope_of(&self, package: Option<usize>) -> Need {
        package.map_or(Need::Unknown, |package| self.packages[package].id.scope)
    }

    /// Returns the names of the packages that production needs, but whose code is not in the input.
    pub(super) fn absent_packages(&self) -> BTreeSet<&str> {
        let ids = self.packages.iter().map(|package| &package.id);
        let locked = ids.filter(|id| id.origin == Origin::Locked && matches!(id.scope, Need::Runtime | Need::Unknown));
        locked.map(|id| id.name.as_str()).chain(self.missing_dependencies()).collect()
    }

    /// Returns the indices of the diagnostics, each with that of its package. Those in production come first, and within
    /// each scope those outside tests.
    pub(super) fn diagnostics(&self) -> Vec<(usize, usize)> {
        let mut all = Vec::new();
        for (index, package) in self.packages.iter().enumerate() {
            all.extend(package.diagnostics.iter().map(|&record| (record, index)));
        }
        all.sort_by_key(|&(record, package)| {
            (!self.packages[package].id.scope.is_production(), self.is_in_tests(record), record)
        });
        all
    }
}
