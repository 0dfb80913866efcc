//! The tests that exercise some files.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use super::imports::Imports;
use crate::catalog::{self, REPOSITORY};
use crate::repo::checkout::Repo;
use crate::support::path;
use crate::support::text::count;
use crate::views::{Look, Page, View};

#[derive(Serialize)]
pub struct Selected {
    files: Vec<String>,
    tests: Vec<Test>,
    /// The files that no test is known to reach.
    unreached: Vec<String>,
    /// Other tests that reach a load which could lead to any file, each with the file that has it.
    uncertain: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Test {
    file: String,
    /// `given`, `imports`, `snapshot`, or `settings` where a file bears on every test around it.
    reason: &'static str,
    /// From the test to one of the files.
    chain: Vec<String>,
}

/// For each file that leads to one of the starts, the next file on the shortest way.
struct Reach<'a>(BTreeMap<&'a str, Option<&'a str>>);

impl<'a> Reach<'a> {
    fn new(repo: &Repo, imports: &'a Imports, starts: impl Iterator<Item = &'a str>) -> Self {
        let mut ways: BTreeMap<_, _> = starts.map(|start| (start, None)).collect();
        let mut pending: VecDeque<_> = ways.keys().copied().collect();
        while let Some(file) = pending.pop_front() {
            // A manual mock takes the place of the module beside its folder.
            let mocked = file.contains("/__mocks__/").then(|| file.replacen("/__mocks__/", "/", 1));
            let importers =
                imports.of(repo, file).into_iter().chain(mocked.iter().flat_map(|mocked| imports.of(repo, mocked)));
            for from in importers.filter(|import| !import.types_only).map(|import| import.from.as_str()) {
                if !ways.contains_key(from) {
                    ways.insert(from, Some(file));
                    pending.push_back(from);
                }
            }
        }
        Self(ways)
    }

    fn chain(&self, file: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(file), |file| self.0[file])
    }
}

/// The folder whose tests a file bears on, without their importing it.
fn realm<'r>(repo: &'r Repo, file: &'r str) -> Option<&'r str> {
    let project = repo.project_of(file).map_or("/", |project| project.folder);
    let mocks_a_package = path::parent(file) == path::child(project, "__mocks__");
    let is_setup = mocks_a_package || catalog::names(&REPOSITORY.tests.setup, file);
    if super::tooling::is_settings(file) { Some(path::parent(file)) } else { is_setup.then_some(project) }
}

fn snapshot_owner(file: &str) -> Option<String> {
    file.strip_suffix(".snap").map(|rest| rest.replacen("/__snapshots__/", "/", 1))
}

impl Selected {
    /// `files` are rooted, and need not be there any more.
    pub fn new(repo: &Repo, imports: &Imports, files: &BTreeSet<String>) -> Self {
        let (all, shown) = (repo.tests(), |file: &str| path::relative(file).to_owned());
        let reach = Reach::new(repo, imports, files.iter().map(String::as_str));
        let mut chosen = BTreeMap::new();
        for &file in reach.0.keys().filter(|file| all.contains(*file)) {
            chosen.insert(
                file,
                (if files.contains(file) { "given" } else { "imports" }, reach.chain(file).collect::<Vec<_>>()),
            );
        }
        for (file, test) in files.iter().filter_map(|file| Some((file, *all.get(snapshot_owner(file)?.as_str())?))) {
            chosen.entry(test).or_insert(("snapshot", vec![test, file]));
        }
        let (mut bearing, mut searched) = (Vec::new(), BTreeSet::new());
        for (file, folder) in reach.0.keys().filter_map(|&file| Some((file, realm(repo, file)?))) {
            bearing.push(file);
            if !searched.insert(folder) {
                continue;
            }
            // A workspace's settings also bear on whoever imports from it.
            let around = Reach::new(repo, imports, repo.sources_under(folder).iter().map(String::as_str));
            for &test in all.iter().filter(|test| around.0.contains_key(*test)) {
                chosen
                    .entry(test)
                    .or_insert_with(|| ("settings", [test].into_iter().chain(reach.chain(file)).collect()));
            }
        }

        let mut leads_to = BTreeMap::<&str, Vec<&str>>::new();
        for (&file, import) in
            reach.0.keys().flat_map(|file| imports.of(repo, file).into_iter().map(move |import| (file, import)))
        {
            leads_to.entry(&import.from).or_default().extend((!import.types_only).then_some(file));
        }
        let mut pending: Vec<&str> = chosen.values().flat_map(|(_, chain)| chain).copied().chain(bearing).collect();
        let mut tested: BTreeSet<&str> = pending.iter().copied().collect();
        while let Some(file) = pending.pop() {
            pending.extend(leads_to.get(file).into_iter().flatten().filter(|next| tested.insert(next)));
        }

        let open = Reach::new(repo, imports, imports.open.keys().map(String::as_str).filter(|_| !files.is_empty()));
        let doubtful = all.iter().filter(|test| !chosen.contains_key(*test) && open.0.contains_key(*test));
        let cause = |test| {
            open.chain(test).last().map(|file| format!("{} {}", shown(file), imports.open[file])).unwrap_or_default()
        };
        Self {
            uncertain: doubtful.map(|&test| (shown(test), cause(test))).collect(),
            files: files.iter().map(|file| shown(file)).collect(),
            unreached: files.iter().filter(|file| !tested.contains(file.as_str())).map(|file| shown(file)).collect(),
            tests: chosen
                .into_iter()
                .map(|(file, (reason, chain))| Test {
                    file: shown(file),
                    reason,
                    chain: chain.into_iter().map(shown).collect(),
                })
                .collect(),
        }
    }

    /// Counts the uncertain tests among those to run.
    pub fn widen(&mut self) {
        self.tests.extend(std::mem::take(&mut self.uncertain).into_keys().map(|file| Test {
            chain: vec![file.clone()],
            file,
            reason: "uncertain",
        }));
        self.tests.sort_by(|a, b| a.file.cmp(&b.file));
    }

    /// What a person should know beside the list.
    pub fn notes(&self) -> Vec<String> {
        let unreached = self
            .unreached
            .first()
            .map(|first| format!("no test is known to reach {}, such as {first}", count(self.unreached.len(), "file")));
        let cause = self.uncertain.values().next();
        let uncertain = cause.map(|cause| {
            format!(
                "{} could be affected unseen, as {cause}; --uncertain adds them",
                count(self.uncertain.len(), "more test")
            )
        });
        unreached.into_iter().chain(uncertain).collect()
    }
}

/// Only the paths, to be handed to a test runner.
impl View for Selected {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            for test in &self.tests {
                // A name that starts with a dash would be an option there.
                page.text(if test.file.starts_with('-') { "./" } else { "" }).text(&test.file).end();
            }
        })
    }
}
