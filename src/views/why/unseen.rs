//! Picks, from all that a scan did not read, what could change the answer to one query.

use std::collections::BTreeSet;

use crate::record::{Code, Record, Step};
use crate::views::policy::PackagePattern;
use crate::views::unread::UnreadFile;
use crate::views::{Inventory, Origin, Unread};

/// Returns what could hide a capability or a file, in the packages that match `within` if that is given.
pub(super) fn around_code(inventory: &Inventory, within: Option<&PackagePattern>) -> Unread {
    let is_asked = |package: usize| within.is_none_or(|within| within.may_match(&inventory.packages[package].id));
    let hides = |file: &UnreadFile, package| file.code.hides_code() && (is_asked(package) || file.path == "/");
    let absent = inventory.absent_packages().into_iter();
    let absent = absent.filter(|name| within.is_none_or(|within| within.may_name(name)));
    let mut unread = Unread {
        files: files(inventory, hides),
        packages: absent.map(str::to_owned).collect(),
        filtered: inventory.summary().filtered,
        ..Unread::default()
    };
    if let Some(within) = within {
        // Even a bundle that is known to hold the package does not say which of its code is the package's.
        unread.bundles = bundles(inventory, |_, host| host.is_none_or(|host| !is_asked(host)));
        let locked = inventory.packages.iter().map(|package| &package.id).filter(|id| id.origin == Origin::Locked);
        unread.packages.extend(locked.filter(|id| within.may_match(id)).map(|id| id.name.clone()));
        unread.packages.sort();
        unread.packages.dedup();
    }
    unread
}

/// Returns what could hide a package called `word`. `found` has the copies that are known.
pub(super) fn around_package(inventory: &Inventory, word: &str, found: &BTreeSet<usize>) -> Unread {
    let records = found.iter().flat_map(|&package| &inventory.packages[package].records);
    let known: BTreeSet<_> =
        records.filter_map(|&record| inventory.records[record].basis().resolver_trace.value(Step::Bundle)).collect();
    // Where there are answers, the syntax errors of other packages would only drown them.
    let hides = |file: &UnreadFile, package| {
        found.contains(&package) || may_hide_package(file.code) && (found.is_empty() || file.code != Code::ParseFailed)
    };
    // A dependency that is neither installed nor locked may be the package, or may bring it in.
    let pattern = word.parse::<PackagePattern>().ok();
    let is_asked = |name: &str| pattern.as_ref().is_some_and(|pattern| pattern.may_name(name));
    let mut missing: Vec<_> = inventory.missing_dependencies().into_iter().collect();
    missing.retain(|name| found.is_empty() || is_asked(name));
    missing.sort_by_key(|name| !is_asked(name));
    Unread {
        files: files(inventory, hides),
        bundles: bundles(inventory, |path, host| {
            !known.contains(path) && host.is_none_or(|host| !found.contains(&host))
        }),
        packages: missing.into_iter().map(str::to_owned).collect(),
        filtered: inventory.summary().filtered,
    }
}

/// Returns what was not read of the files at `paths`, which a query has found.
pub(super) fn in_files(inventory: &Inventory, paths: &BTreeSet<&str>) -> Unread {
    let files = files(inventory, |file, _| paths.contains(file.path.as_str()));
    Unread { files, filtered: inventory.summary().filtered, ..Unread::default() }
}

/// Returns whether a diagnostic stands for something that could have named a package.
fn may_hide_package(code: Code) -> bool {
    !matches!(
        code,
        Code::ValueBudget | Code::EvalUnread | Code::PatternTooWide | Code::TsconfigInvalid | Code::LockfileMismatch
    )
}

/// Returns the diagnostics that `wanted` accepts. It is given the index of the file's package too.
fn files(inventory: &Inventory, wanted: impl Fn(&UnreadFile, usize) -> bool) -> Vec<UnreadFile> {
    let file = |(record, package): (usize, usize)| {
        let record: &Record = &inventory.records[record];
        UnreadFile::of(record).filter(|file| wanted(file, package))
    };
    inventory.diagnostics().into_iter().filter_map(file).collect()
}

/// Returns the unmapped bundles that `wanted` accepts, given the path and the package that ships it.
fn bundles(inventory: &Inventory, wanted: impl Fn(&str, Option<usize>) -> bool) -> Vec<String> {
    let bundles = inventory.unmapped_bundles().into_iter().filter(|&(bundle, host)| wanted(&bundle.path, host));
    bundles.map(|(bundle, _)| bundle.path.to_string()).collect()
}
