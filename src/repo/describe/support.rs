//! The copies of the tests, and of what they need from outside the codebase.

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

/// What a file loads, and each other relative path in it, as in `join(here, '..', 'a.json')`. Each has its line, and whether it is loaded.
fn named(file: &str, text: String) -> Vec<(String, u32, bool)> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"["'`](?:<rootDir>/)?\.\.?(?:/[^"'`\s$]*)?["'`](?:,\s*["'][^"'\s]+["'])*"#)
            .expect("the pattern is valid")
    });
    let facts = Dialect::of(file).and_then(|dialect| scan::contained(|| Ok(js::extract(&text, dialect))).ok());
    let loads = facts
        .iter()
        .flat_map(|facts| &facts.loads)
        .filter_map(|(load, seen)| Some((load.target.as_text()?.to_owned(), seen.evidence.first()?.line, true)));
    let (mut all, source): (Vec<_>, _) = (loads.collect(), Source::new(file, text));
    for found in PATH.find_iter(&source.text) {
        let parts: Vec<_> = found
            .as_str()
            .split(',')
            .map(|part| part.trim().trim_matches(['"', '\'', '`']).trim_start_matches("<rootDir>/"))
            .collect();
        let paths = [parts.join("/")].into_iter().chain(
            parts.iter().filter(|part| part.starts_with("../") || part.starts_with("./")).map(|&part| part.to_owned()),
        );
        all.extend(paths.map(|path| (path, source.line(found.start()), false)));
    }
    all
}

/// As paths of `codebase.around`.
fn needed(codebase: &Codebase, tests: &BTreeSet<&str>, gaps: &Gaps) -> BTreeSet<String> {
    let (tree, manifests) = (&codebase.around, Manifests::read(&codebase.around));
    let (resolver, is_outside) =
        (Resolver::new(tree, &manifests), |place: &str| path::below(&codebase.folder, place).is_none());
    let settings: Vec<_> = REPOSITORY
        .test_framework
        .iter()
        .flat_map(|tool| &tool.files)
        .map(String::as_str)
        .chain(["package.json"])
        .collect();
    let starts = tests
        .iter()
        .copied()
        .filter(|file| Dialect::of(file).is_some())
        .chain(codebase.repo.in_use(&settings).filter(|_| !tests.is_empty()));
    let (mut all, mut pending): (_, Vec<_>) =
        (BTreeSet::new(), starts.map(|file| (codebase.outer(file), file)).collect());
    while let Some((file, test)) = pending.pop() {
        let Ok(bytes) = read(tree, &file) else { continue };
        for (specifier, line, is_loaded) in named(&file, text::decode(&bytes).into_owned()) {
            let (place, from) =
                (path::join_within(path::parent(&file), &specifier), path::child(path::parent(&file), "_.ts"));
            let may_load = place.as_ref().is_some_and(|place| is_loaded || tree.folder(place).is_none());
            let found = [Mode::Require, Mode::Import]
                .into_iter()
                .filter(|_| may_load)
                .find_map(|mode| resolver.resolve(&from, &specifier, mode).found);
            let found = if let Some(Found::File(index)) = found { Some(&*tree.files()[index].path) } else { None };
            match found.filter(|found| codebase.reads(found)) {
                Some(found) if is_outside(found) && !path::is_installed(found) => pending.extend(
                    (all.insert(found.to_owned()) && Dialect::of(found).is_some()).then(|| (found.to_owned(), test)),
                ),
                None if path::is_relative(&specifier)
                    && place.as_deref().is_none_or(is_outside)
                    && (is_loaded || !path::extension(&specifier).is_empty()) =>
                {
                    let why = if place.is_none() { "lies above --repository-root" } else { "is not in the commit" };
                    match is_outside(&file) {
                        false => gaps.at(GapKind::Support, Cite::new(test, line), format!("{specifier} {why}")),
                        true => gaps.in_file(
                            GapKind::Support,
                            test,
                            format!("{specifier}, which support{file} names, {why}"),
                        ),
                    }
                }
                _ => {}
            }
        }
    }
    all
}

pub fn copy(codebase: &Codebase, tests: &BTreeSet<&str>, ledger: &mut Ledger, files: &mut Files, gaps: &Gaps) {
    let own = tests.iter().map(|file| (format!("tests{file}"), codebase.outer(file), *file));
    for (copy, file, blamed) in
        own.chain(needed(codebase, tests, gaps).into_iter().map(|file| (format!("support{file}"), file, "/")))
    {
        match read(&codebase.around, &file) {
            _ if is_env_file(&file) || path::name(&file) == ".npmrc" => {
                gaps.in_file(GapKind::Credential, blamed, format!("{copy} may hold credentials, and is left out"))
            }
            Ok(bytes) if ledger.note(format!("copy {copy}"), &Digest::of(&bytes), "") => files.add(copy, &*bytes),
            Ok(_) => {}
            Err(problem) => gaps.in_file(GapKind::Support, blamed, format!("{copy} is left out: {}", problem.message)),
        }
    }
}
