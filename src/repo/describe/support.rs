//! Copies the tests into `tests/`, and the files that they need from outside the codebase into `support/`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::codebase::{Codebase, read};
use super::documents::is_env_file;
use super::drift::Ledger;
use super::gap::{GapKind, Gaps};
use super::output::Files;
use super::source::{Cite, Source};
use crate::catalog::REPOSITORY;
use crate::js::{self, Dialect};
use crate::scan;
use crate::scan::resolve::{Found, Manifests, Mode, Resolver};
use crate::support::digest::Digest;
use crate::support::{path, text};

/// A module specifier or relative path that a file names.
struct Reference {
    specifier: String,
    line: u32,
    /// Whether it is imported or required, and not only a string.
    is_loaded: bool,
}

/// Returns what a file loads, and each other relative path in it, as in `join(here, '..', 'a.json')`.
fn references(file: &str, text: String) -> Vec<Reference> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"["'`](?:<rootDir>/)?\.\.?(?:/[^"'`\s$]*)?["'`](?:,\s*["'][^"'\s]+["'])*"#)
            .expect("the pattern is valid")
    });
    let facts = Dialect::of(file).and_then(|dialect| scan::contained(|| Ok(js::extract(&text, dialect))).ok());
    let mut all = Vec::new();
    for (load, seen) in facts.iter().flat_map(|facts| &facts.loads) {
        if let (Some(specifier), Some(evidence)) = (load.target.as_text(), seen.evidence.first()) {
            all.push(Reference { specifier: specifier.to_owned(), line: evidence.line, is_loaded: true });
        }
    }
    let source = Source::new(file, text);
    for found in PATH.find_iter(&source.text) {
        let unquoted = found.as_str().split(',').map(|part| part.trim().trim_matches(['"', '\'', '`']));
        let parts: Vec<_> = unquoted.map(|part| part.trim_start_matches("<rootDir>/")).collect();
        // The strings may be the parts of one path, or a list of paths.
        let relative = parts.iter().filter(|part| part.starts_with("../") || part.starts_with("./"));
        for specifier in [parts.join("/")].into_iter().chain(relative.map(|&part| part.to_owned())) {
            all.push(Reference { specifier, line: source.line(found.start()), is_loaded: false });
        }
    }
    all
}

/// Returns the files outside the codebase that the tests and their settings lead to, as paths in `codebase.around`.
fn needed(codebase: &Codebase, tests: &BTreeSet<&str>, gaps: &Gaps) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    if tests.is_empty() {
        return all;
    }
    let tree = &codebase.around;
    let manifests = Manifests::read(tree);
    let resolver = Resolver::new(tree, &manifests);
    let is_outside = |place: &str| path::below(&codebase.folder, place).is_none();
    let settings = REPOSITORY.test_framework.iter().flat_map(|tool| &tool.files);
    let settings: Vec<_> = settings.map(String::as_str).chain(["package.json"]).collect();
    let starts = tests.iter().copied().filter(|file| Dialect::of(file).is_some());
    // Each file to read comes with the test that led to it, where its gaps are reported.
    let mut pending: Vec<_> = starts
        .chain(codebase.repo.named_outside_fixtures(&settings))
        .map(|file| (codebase.outer(file), file))
        .collect();
    while let Some((file, test)) = pending.pop() {
        let Ok(bytes) = read(tree, &file) else { continue };
        let importer = path::child(path::parent(&file), "_.ts");
        for Reference { specifier, line, is_loaded } in references(&file, text::decode(&bytes).into_owned()) {
            let place = path::join_within(path::parent(&file), &specifier);
            let resolve = |mode| resolver.resolve(&importer, &specifier, mode).found;
            if place.as_ref().is_some_and(|place| is_loaded || tree.folder(place).is_none())
                && let Some(Found::File(index)) = resolve(Mode::Require).or_else(|| resolve(Mode::Import))
                && codebase.reads(&tree.files()[index].path)
            {
                let found = &*tree.files()[index].path;
                let is_new = is_outside(found) && !path::is_installed(found) && all.insert(found.to_owned());
                if is_new && Dialect::of(found).is_some() {
                    pending.push((found.to_owned(), test));
                }
            } else if path::is_relative(&specifier)
                && place.as_deref().is_none_or(is_outside)
                && (is_loaded || !path::extension(&specifier).is_empty())
            {
                let why = if place.is_none() { "lies above --repository-root" } else { "is not in the commit" };
                if is_outside(&file) {
                    gaps.in_file(GapKind::Support, test, format!("{specifier}, which support{file} names, {why}"));
                } else {
                    gaps.at(GapKind::Support, Cite::new(test, line), format!("{specifier} {why}"));
                }
            }
        }
    }
    all
}

/// Adds a copy of each test and support file that is new or changed, except for files that are meant for credentials.
pub fn copy(codebase: &Codebase, tests: &BTreeSet<&str>, ledger: &mut Ledger, files: &Files, gaps: &Gaps) {
    let own = tests.iter().map(|file| (format!("tests{file}"), codebase.outer(file), *file));
    let outside = needed(codebase, tests, gaps).into_iter().map(|file| (format!("support{file}"), file, "/"));
    for (copy, file, blamed) in own.chain(outside) {
        if is_env_file(&file) || path::name(&file) == ".npmrc" {
            gaps.in_file(GapKind::Credential, blamed, format!("{copy} may hold credentials, and is left out"));
            continue;
        }
        match read(&codebase.around, &file) {
            Ok(bytes) if ledger.note(format!("copy {copy}"), &Digest::of(&bytes), "") => {
                files.add(&copy, bytes.to_vec())
            }
            Ok(_) => {}
            Err(problem) => gaps.in_file(GapKind::Support, blamed, format!("{copy} is left out: {}", problem.message)),
        }
    }
}
