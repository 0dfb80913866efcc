//! The `language_detection` probe: counts files by language, and finds frameworks, projects and monorepo tools.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::document::YamlFile;
use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::repo_path::RepoPath;
use super::tools::{self, UsedTool};
use crate::catalog::{REPOSITORY, Tool};
use crate::support::path;

pub(super) fn probe() -> Probe {
    let content = vec!["package.json", "pnpm-workspace.yaml", "lerna.json"];
    Probe::new("language_detection", Inputs { content, names: vec!["*"], ..Inputs::default() }, run)
}

#[derive(Serialize, JsonSchema)]
struct Languages {
    /// The number of the repository's own files, of any kind.
    files: usize,
    /// The programming language with the most files.
    primary: Option<&'static str>,
    languages: Vec<Language>,
    frameworks: Vec<UsedTool>,
    /// The folders that have a `package.json` of the repository's own.
    projects: Vec<RepoPath>,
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
    workspaces: Vec<RepoPath>,
}

fn run(reader: &Reader) -> Languages {
    let repo = reader.repo;
    reader.check_manifests();
    for (file, problem) in repo.tree.problems().iter().filter(|(file, _)| repo.is_source(file)) {
        reader.report(file, problem);
    }
    // Links are left out, so that a linked file counts once, at its target.
    let is_real = |source: &&String| repo.tree.file(source).is_some_and(|file| *file.path == ***source);
    let files: Vec<_> = repo.sources().iter().filter(is_real).collect();
    let languages = count_languages(&files);
    Languages {
        files: files.len(),
        primary: languages.iter().map(|language| language.name).find(|name| REPOSITORY.languages.contains_key(*name)),
        languages,
        frameworks: tools::used_in_production(repo, &REPOSITORY.framework),
        projects: repo.projects().map(|project| RepoPath::of(project.folder)).collect(),
        monorepo: monorepo(reader),
    }
}

/// Counts the files of each language and data format, and returns the most common first.
fn count_languages(files: &[&String]) -> Vec<Language> {
    let mut by_ending = BTreeMap::new();
    for (name, endings) in REPOSITORY.languages.iter().chain(&REPOSITORY.formats) {
        by_ending.extend(endings.iter().map(|ending| (ending.as_str(), name.as_str())));
    }
    let mut counts = BTreeMap::<&str, usize>::new();
    for file in files {
        let name = path::name(file);
        let mut language = by_ending.get(path::extension(file).to_lowercase().as_str());
        // A file such as `Dockerfile` or `Dockerfile.dev` is known by the start of its name.
        if language.is_none() && name.starts_with(char::is_uppercase) && !name.ends_with(".dockerignore") {
            language = name.split('.').next().and_then(|stem| by_ending.get(stem));
        }
        if let Some(language) = language {
            *counts.entry(language).or_default() += 1;
        }
    }
    let mut languages: Vec<_> = counts.into_iter().map(|(name, files)| Language { name, files }).collect();
    languages.sort_by_key(|language| std::cmp::Reverse(language.files));
    languages
}

/// Returns the monorepo tools in use with the workspaces, or `None` if there is no such tool.
fn monorepo(reader: &Reader) -> Option<Monorepo> {
    let repo = reader.repo;
    let folders = || repo.projects().map(|project| project.folder).chain(["/"]);
    let mut tools = Vec::new();
    if repo.manifests().any(|(_, manifest)| !manifest.workspaces.is_empty()) {
        tools.push("workspaces");
    }
    // The file alone proves nothing, because pnpm also keeps the settings of a single package in it.
    let pnpm_file = |folder| YamlFile::read(reader, &path::child(folder, "pnpm-workspace.yaml"));
    if folders().filter_map(pnpm_file).any(|file| file.only_document().get("packages").items().next().is_some()) {
        tools.push("pnpm");
    }
    let has_file = |name: &String| folders().any(|folder| repo.is_source(&path::child(folder, name)));
    let is_configured = |tool: &&Tool| tool.files.iter().any(has_file);
    tools.extend(REPOSITORY.monorepo.iter().filter(is_configured).map(|tool| tool.name.as_str()));
    let workspaces = repo.layout().workspaces.iter().map(|folder| RepoPath::of(folder)).collect();
    if tools.is_empty() { None } else { Some(Monorepo { tools, workspaces }) }
}
