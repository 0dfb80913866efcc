//! What a diff could not compare, apart from the unread files that it reports as gains.

use std::collections::BTreeSet;

use serde::Serialize;

use super::change::{Change, ChangeKind};
use crate::views::unread::{Gap, UnreadFile};
use crate::views::{Inventory, Unread};

/// The `analysis` of the two scans. One with a higher number sees more in the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Analyses {
    pub old: u32,
    pub new: u32,
}

/// Returns what was not read in the new scan, and is not among the `gains` or the packages that are `listed` as unread.
pub(super) fn unread(old: &Inventory, new: &Inventory, gains: &[Change], listed: &BTreeSet<&str>) -> Unread {
    let gained = gains.iter().filter(|gain| gain.kind == ChangeKind::NotAnalysed);
    let gained: BTreeSet<_> = gained.map(|gain| (gain.evidence.path.as_str(), gain.subject.as_str())).collect();
    let files = new.diagnostics().into_iter().filter_map(|(record, _)| UnreadFile::of(&new.records[record]));
    // A bundle that has not changed holds the same packages as before.
    let known: BTreeSet<_> = old.unmapped_bundles().into_iter().map(|(bundle, _)| &bundle.sha256).collect();
    let bundles = new.unmapped_bundles().into_iter().filter(|(bundle, _)| !known.contains(&bundle.sha256));
    Unread {
        files: files.filter(|file| !gained.contains(&(file.path.as_str(), file.code.as_str()))).collect(),
        bundles: bundles.map(|(bundle, _)| bundle.path.to_string()).collect(),
        packages: new.absent_packages().difference(listed).map(|name| (*name).to_owned()).collect(),
        filtered: old.summary().filtered || new.summary().filtered,
    }
}

/// Returns the paths of the unread files in the new scan that have the digest of one in the old scan.
fn unchanged_files<'n>(old: &Inventory, new: &'n Inventory) -> BTreeSet<&'n str> {
    let known: BTreeSet<_> = old.extras().iter().filter_map(|extras| extras.file_sha256.as_ref()).collect();
    let lines = new.records.iter().zip(new.extras());
    let same = lines.filter(|(_, extras)| extras.file_sha256.as_ref().is_some_and(|digest| known.contains(digest)));
    same.map(|(record, _)| record.subject()).collect()
}

/// Returns the warnings of a diff, the most serious last.
pub(super) fn gaps(old: &Inventory, new: &Inventory, unread: &Unread) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let hiding = |bundles: &str| format!("{bundles} without a source map could hide a new package");
    gaps.extend(Gap::about(unread.bundles.iter(), "new or changed bundle", hiding));

    let unchanged = unchanged_files(old, new);
    let (same, others): (Vec<_>, Vec<_>) =
        unread.files.iter().map(|file| &file.path).partition(|path| unchanged.contains(path.as_str()));
    let on_both_sides = |files: &str| format!("{files} could not be analysed whole on either side");
    gaps.extend(Gap::about(same.into_iter(), "unchanged file", on_both_sides));
    gaps.extend(Gap::about(others.into_iter(), "file", |files| {
        format!("{}, and may have changed", on_both_sides(files))
    }));
    gaps.extend(unread.packages_gap());

    let filtered = match (old.summary().filtered, new.summary().filtered) {
        (true, true) => Some("both scans left files out with --include or --exclude, so gains in those are not seen"),
        (true, false) => {
            Some("only the old scan left files out with --include or --exclude, so some gains may not be new")
        }
        (false, true) => Some(
            "only the new scan left files out with --include or --exclude, so gains may be missing and losses false",
        ),
        (false, false) => None,
    };
    gaps.extend(filtered.map(Gap::plain));

    let (before, after) = (old.analysis(), new.analysis());
    if before != after {
        let effect = if before < after { "some gains may not be new" } else { "gains may be missing and losses false" };
        let claim = format!("the old scan has analysis {before} and the new one analysis {after}, so {effect}");
        gaps.push(Gap::plain(claim).with_cure("scan both with the same release"));
    }
    gaps
}
