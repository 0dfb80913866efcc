//! Decides which records lie only in tests, examples or benchmarks.
//!
//! A file's name is not enough, because a package can keep what it runs in a folder called `test`. So a file with such a
//! name counts only if no other kind of code loads it, directly or through more such files, and no manifest offers it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::recovered_from;
use crate::record::{EdgeType, Extras, Reason, Record, Resolution, Step};
use crate::support::path;

/// Returns, for each record, whether it lies only in tests. `packages` has the folder of each package as a key.
pub(super) fn in_tests(records: &[Record], extras: &[Extras], packages: &FxHashMap<String, usize>) -> Vec<bool> {
    // The name of a package, or of a folder above it, says nothing about its files.
    let is_named_as_test = |file: &str| {
        let folder = || path::ancestors(file).find(|folder| packages.contains_key(*folder)).unwrap_or("/");
        path::is_named_as_test(file) && path::below(folder(), file).is_some_and(path::is_named_as_test)
    };
    let mut pending: Vec<&str> =
        extras.iter().flat_map(|extras| &extras.offered_test_files).map(|file| &**file).collect();
    // What each file that is named as a test loads among such files.
    let mut loads = FxHashMap::<&str, Vec<&str>>::default();
    for record in records {
        match record {
            Record::Entrypoint(entrypoint) if starts_real_code(record) => pending.push(&entrypoint.path),
            Record::Edge(edge)
                if edge.resolution == Some(Resolution::File)
                    && edge.edge_type != EdgeType::Dependency
                    && edge.basis.reason != Reason::ImportType
                    && is_named_as_test(&edge.to)
                    && !is_from_test_script(record) =>
            {
                let from = shipped_file(record);
                if is_named_as_test(from) {
                    loads.entry(from).or_default().push(&edge.to);
                } else {
                    pending.push(&edge.to);
                }
            }
            _ => {}
        }
    }
    let mut used = FxHashSet::default();
    while let Some(file) = pending.pop() {
        if used.insert(file) {
            pending.extend(loads.get(file).into_iter().flatten());
        }
    }
    let is_in_tests = |record: &Record| {
        let file = shipped_file(record);
        !matches!(record, Record::Entrypoint(_)) && is_named_as_test(file) && !used.contains(file)
    };
    records.iter().map(is_in_tests).collect()
}

/// Returns the file in the input that holds what a record is about.
fn shipped_file(record: &Record) -> &str {
    let file = recovered_from(record).unwrap_or(record.subject());
    if record.basis().reason == Reason::WasmEmbedded {
        file.rsplit_once("!/").map_or(file, |(outer, _)| outer)
    } else {
        file
    }
}

/// Returns whether an entrypoint shows that its file is more than a test. A shebang does not, and neither does being a
/// bundle that nothing loads.
fn starts_real_code(entrypoint: &Record) -> bool {
    match entrypoint.basis().reason {
        Reason::Shebang | Reason::BundleEntrypoint => false,
        Reason::PackageScript => !is_from_test_script(entrypoint),
        _ => true,
    }
}

/// Returns whether a record comes only from package scripts with names such as `test`, `pretest` or `bench:parse`.
fn is_from_test_script(record: &Record) -> bool {
    let properties = record.basis().resolver_trace.values(Step::Property);
    let mut scripts = properties.filter_map(|property| property.strip_prefix("scripts.")).peekable();
    let is_test = |script: &str| {
        let script = script.strip_prefix("pre").or(script.strip_prefix("post")).unwrap_or(script);
        script.split([':', '-', '_']).any(path::is_named_as_test)
    };
    scripts.peek().is_some() && scripts.all(is_test)
}
