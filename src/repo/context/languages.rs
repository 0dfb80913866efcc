//! The probe `language_detection`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::{Place, Used};
use crate::catalog::REPOSITORY;
use crate::support::path;

pub(super) fn probe() -> Probe {
    let inputs = Inputs {
        content: vec!["package.json", "pnpm-workspace.yaml", "lerna.json"],
        names: vec!["*"],
        ..Inputs::default()
    };
    Probe::new("language_detection", inputs, run)
}

#[derive(Serialize, JsonSchema)]
struct Languages {
    /// The repository's own files, of any kind.
    files: usize,
    /// The programming language with the most files.
    primary: Option<&'static str>,
    languages: Vec<Language>,
    frameworks: Vec<Used>,
    /// Each folder with a `package.json` of the repository's own.
    projects: Vec<Place>,
    monorepo: Option<Monorepo>,
}

#[derive(Serialize, JsonSchema)]
struct Language {
    name: &'static str,
    files: usize,
}

#[derive(Serialize, JsonSchema)]
struct Monorepo {
    tools: Vec<&'static str>,
    workspaces: Vec<Place>,
}

fn run(reader: &Reader) -> Languages {
    let repo = reader.repo;
    reader.check_manifests();
    repo.tree
        .problems()
        .iter()
        .filter(|(file, _)| repo.is_source(file))
        .for_each(|(file, problem)| reader.problem(file, problem));
    let rows = REPOSITORY.languages.iter().chain(&REPOSITORY.formats);
    let by_ending: BTreeMap<&str, &str> =
        rows.flat_map(|(name, endings)| endings.iter().map(move |ending| (ending.as_str(), name.as_str()))).collect();
    // A link is counted where its target lies.
    let files =
        || repo.sources().iter().filter(|source| repo.tree.file(source).is_some_and(|file| *file.path == ***source));
    let mut counts = BTreeMap::<&str, usize>::new();
    for file in files() {
        let whole = || {
            by_ending
                .get(path::name(file).split('.').next()?)
                .filter(|_| path::name(file).starts_with(char::is_uppercase) && !file.ends_with(".dockerignore"))
        };
        if let Some(language) = by_ending.get(path::extension(file).to_lowercase().as_str()).or_else(whole) {
            *counts.entry(language).or_default() += 1;
        }
    }
    let mut languages: Vec<_> = counts.into_iter().map(|(name, files)| Language { name, files }).collect();
    languages.sort_by_key(|language| std::cmp::Reverse(language.files));
    Languages {
        files: files().count(),
        primary: languages.iter().map(|language| language.name).find(|name| REPOSITORY.languages.contains_key(*name)),
        languages,
        frameworks: Used::among(repo, &REPOSITORY.framework),
        projects: repo.projects().map(|project| Place::of(project.folder)).collect(),
        monorepo: monorepo(reader),
    }
}

fn monorepo(reader: &Reader) -> Option<Monorepo> {
    let repo = reader.repo;
    let has_workspaces =
        repo.projects().any(|project| project.manifest.is_some_and(|manifest| !manifest.workspaces.is_empty()));
    // pnpm also keeps settings in this file, for a single package too.
    let lists_packages = |folder: &str| {
        reader
            .yaml(&path::child(folder, "pnpm-workspace.yaml"))
            .is_some_and(|file| file.one().get("packages").items().next().is_some())
    };
    let by_pnpm = repo.projects().map(|project| project.folder).chain(["/"]).any(lists_packages);
    let managers =
        [("workspaces", has_workspaces), ("pnpm", by_pnpm)].into_iter().filter_map(|(name, used)| used.then_some(name));
    let at_root = |tool: &&crate::catalog::Tool| {
        tool.files.iter().any(|name| {
            repo.projects()
                .map(|project| project.folder)
                .chain(["/"])
                .any(|folder| repo.is_source(&path::child(folder, name)))
        })
    };
    let tools: Vec<_> =
        managers.chain(REPOSITORY.monorepo.iter().filter(at_root).map(|tool| tool.name.as_str())).collect();
    (!tools.is_empty()).then(|| Monorepo {
        tools,
        workspaces: repo.layout().workspaces.iter().map(|folder| Place::of(folder)).collect(),
    })
}
