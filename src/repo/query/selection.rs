//! `query tests`: selects the tests that exercise some files.
//!
//! It walks the import graph backwards from the files. A test is also selected if its snapshot is among them, or if
//! the walk reaches settings that apply to it. A second walk adds the tests that may load a file in another way.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use super::imports::Imports;
use super::named_paths::NamedPaths;
use super::tooling;
use crate::catalog::{self, REPOSITORY};
use crate::js::Dialect;
use crate::repo::checkout::Repo;
use crate::support::path;
use crate::support::text::count;
use crate::views::{Look, Page, View};

/// The answer of `query tests`.
#[derive(Serialize)]
pub struct Selected {
    /// The files that were asked about.
    files: Vec<String>,
    tests: Vec<Test>,
    /// The files that no test is known to reach.
    unreached: Vec<String>,
    /// The other tests that reach a load which could lead to any file, each with a description of that load.
    uncertain: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Test {
    file: String,
    /// Why the test is selected: `given`, `imports`, `snapshot`, `settings`, `may-load` or `uncertain`.
    reason: &'static str,
    /// The files that lead from the test to one of the given files.
    chain: Vec<String>,
}

/// The files that import one of some start files at any depth, and the start files themselves.
struct Dependents<'a> {
    /// For each file, the next one on its shortest path to a start. A start has none.
    next: BTreeMap<&'a str, Option<&'a str>>,
}

impl<'a> Dependents<'a> {
    /// Searches breadth first. Imports of types are not followed, because they load nothing.
    fn of(repo: &Repo, imports: &'a Imports, starts: impl IntoIterator<Item = &'a String>) -> Self {
        Self::with_named(repo, imports, &NamedPaths::default(), starts)
    }

    /// Works like [`Self::of`], and also goes from each file to those that name it or its folder.
    fn with_named(
        repo: &Repo,
        imports: &'a Imports,
        named: &NamedPaths<'a>,
        starts: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        let mut next: BTreeMap<_, _> = starts.into_iter().map(|start| (start.as_str(), None)).collect();
        let mut pending: VecDeque<_> = next.keys().copied().collect();
        while let Some(file) = pending.pop_front() {
            let mut importers = imports.of(repo, file);
            // A manual mock takes the place of the module beside its folder.
            if file.contains("/__mocks__/") {
                importers.extend(imports.of(repo, &file.replacen("/__mocks__/", "/", 1)));
            }
            let loading = importers.into_iter().filter(|import| !import.types_only).map(|import| import.from.as_str());
            for from in loading.chain(named.of(file)) {
                if !next.contains_key(from) {
                    next.insert(from, Some(file));
                    pending.push_back(from);
                }
            }
        }
        Self { next }
    }

    fn files(&self) -> impl Iterator<Item = &'a str> {
        self.next.keys().copied()
    }

    fn contains(&self, file: &str) -> bool {
        self.next.contains_key(file)
    }

    /// Returns the shortest path from one of the files to a start, with both ends.
    fn chain(&self, file: &'a str) -> Vec<&'a str> {
        std::iter::successors(Some(file), |file| self.next[file]).collect()
    }

    /// Returns `roots`, and those of the files that they import at any depth.
    fn imported_by(&self, repo: &Repo, imports: &'a Imports, mut roots: Vec<&'a str>) -> BTreeSet<&'a str> {
        let mut imported = BTreeMap::<&str, Vec<&str>>::new();
        for file in self.files() {
            for import in imports.of(repo, file).into_iter().filter(|import| !import.types_only) {
                imported.entry(&import.from).or_default().push(file);
            }
        }
        let mut reached: BTreeSet<&str> = roots.iter().copied().collect();
        while let Some(file) = roots.pop() {
            roots.extend(imported.get(file).into_iter().flatten().filter(|next| reached.insert(next)));
        }
        reached
    }
}

/// Returns the folder whose tests a file affects without their importing it, or `None` for an ordinary file.
///
/// Settings apply to their own folder. A setup file, or the mock of a package, applies to its whole project.
fn affected_folder<'r>(repo: &'r Repo, file: &'r str) -> Option<&'r str> {
    if tooling::is_settings(file) {
        return Some(path::parent(file));
    }
    let project = repo.project_of(file).map_or("/", |project| project.folder);
    let mocks_a_package = path::parent(file) == path::child(project, "__mocks__");
    if mocks_a_package || catalog::matches_file(&REPOSITORY.tests.setup, file) { Some(project) } else { None }
}

/// Returns whether nothing explains how a code file is loaded: no file imports it, and its manifest does not name it.
fn has_no_known_loader(repo: &Repo, imports: &Imports, file: &str) -> bool {
    let project = repo.project_of(file).map_or("/", |project| project.folder);
    let manifest = tooling::text_of(repo, &path::child(project, "package.json")).unwrap_or_default();
    let stem = path::name(file).split('.').next().unwrap_or_default();
    let is_entry = stem == "index" && matches!(path::below(project, path::parent(file)), Some("" | "src"))
        || ['/', ' ', '"'].iter().any(|before| manifest.contains(&format!("{before}{stem}.")));
    let is_loaded_by_runner = path::name(file).contains(".config.") || file.contains("/__mocks__/");
    Dialect::of(file).is_some() && !is_entry && !is_loaded_by_runner && imports.of(repo, file).is_empty()
}

/// Returns the test that a snapshot file belongs to, or `None` if the file is no snapshot.
fn snapshot_owner(file: &str) -> Option<String> {
    file.strip_suffix(".snap").map(|rest| rest.replacen("/__snapshots__/", "/", 1))
}

/// Returns a rooted path as the answer shows it.
fn shown(file: &str) -> String {
    path::relative(file).to_owned()
}

impl Selected {
    /// Selects the tests for some rooted paths. A path may be that of a deleted file.
    pub fn new(repo: &Repo, imports: &Imports, files: &BTreeSet<String>) -> Self {
        let all_tests = repo.tests();
        let dependents = Dependents::of(repo, imports, files);

        // Each selected test has its reason and its chain. The first reason that is found stays.
        let mut selected = BTreeMap::new();
        for test in dependents.files().filter(|file| all_tests.contains(file)) {
            let reason = if files.contains(test) { "given" } else { "imports" };
            selected.insert(test, (reason, dependents.chain(test)));
        }
        for file in files {
            if let Some(&test) = snapshot_owner(file).and_then(|owner| all_tests.get(owner.as_str())) {
                selected.entry(test).or_insert(("snapshot", vec![test, file]));
            }
        }
        let mut exercised = Vec::new();
        let mut searched = BTreeSet::new();
        for file in dependents.files() {
            let Some(folder) = affected_folder(repo, file) else { continue };
            exercised.push(file);
            if searched.insert(folder) {
                // A workspace's settings also affect the tests that import from it.
                let affected = Dependents::of(repo, imports, repo.sources_under(folder));
                for &test in all_tests.iter().filter(|test| affected.contains(test)) {
                    selected.entry(test).or_insert_with(|| ("settings", [vec![test], dependents.chain(file)].concat()));
                }
            }
        }
        let named = NamedPaths::find(repo, imports);
        let possible = Dependents::with_named(repo, imports, &named, files);
        for test in possible.files().filter(|file| all_tests.contains(file)) {
            selected.entry(test).or_insert_with(|| ("may-load", possible.chain(test)));
        }
        // A chain ends at the nearest given file, but its test may reach others too.
        exercised.extend(selected.values().flat_map(|(_, chain)| chain));
        let exercised = dependents.imported_by(repo, imports, exercised);

        let mut uncertain = BTreeMap::new();
        if !files.is_empty() {
            let loaders = Dependents::of(repo, imports, imports.uncertain.keys());
            for &test in all_tests.iter().filter(|test| !selected.contains_key(*test) && loaders.contains(test)) {
                let loader = loaders.chain(test).pop().unwrap_or(test);
                uncertain.insert(shown(test), format!("{} {}", shown(loader), imports.uncertain[loader]));
            }
        }
        let mut tests = Vec::new();
        for (file, (reason, chain)) in selected {
            tests.push(Test { file: shown(file), reason, chain: chain.into_iter().map(shown).collect() });
        }
        let files = files.iter().map(String::as_str);
        let unreached = files.clone().filter(|file| !exercised.contains(file)).map(shown).collect();
        let mut answer = Self { files: files.map(shown).collect(), tests, unreached, uncertain };
        // Something must load such a file, and a computed load is the likely one.
        if dependents.files().any(|file| !all_tests.contains(file) && has_no_known_loader(repo, imports, file)) {
            answer.include_uncertain();
        }
        answer
    }

    /// Adds the uncertain tests to those that are selected.
    pub fn include_uncertain(&mut self) {
        for file in std::mem::take(&mut self.uncertain).into_keys() {
            self.tests.push(Test { chain: vec![file.clone()], file, reason: "uncertain" });
        }
        self.tests.sort_by(|a, b| a.file.cmp(&b.file));
    }

    /// Returns the notes for stderr about unreached files and uncertain tests, which the plain list leaves out.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(first) = self.unreached.first() {
            notes.push(format!("no test is known to reach {}, such as {first}", count(self.unreached.len(), "file")));
        }
        if let Some(cause) = self.uncertain.values().next() {
            let tests = count(self.uncertain.len(), "more test");
            notes.push(format!("{tests} could be affected unseen, as {cause}; --uncertain adds them"));
        }
        notes
    }
}

/// The text has only the paths, so that it can be handed to a test runner.
impl View for Selected {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            for test in &self.tests {
                // The runner would take a name that starts with a dash for an option.
                page.text(if test.file.starts_with('-') { "./" } else { "" }).text(&test.file).end();
            }
        })
    }
}
