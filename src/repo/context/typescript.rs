//! The main project's `tsconfig.json`, with what it extends.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::Place;
use super::node::Node;
use super::reader::Reader;
use super::warning::WarningId;
use crate::limits;
use crate::repo::checkout::Repo;
use crate::scan::resolve::{ConfigChain, ConfigFault};
use crate::support::path;

#[derive(Serialize, JsonSchema)]
pub(super) struct TypeScript {
    file: Place,
    /// The files that it extends, in the order in which they are reached.
    extends: Vec<Place>,
    /// After `extends`. Paths are as the file that sets them writes them.
    compiler_options: Options,
    references: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Options {
    target: Option<String>,
    module: Option<String>,
    module_resolution: Option<String>,
    jsx: Option<String>,
    strict: Option<bool>,
    allow_js: Option<bool>,
    no_emit: Option<bool>,
    root_dir: Option<String>,
    out_dir: Option<String>,
    base_url: Option<String>,
    paths: BTreeMap<String, Vec<String>>,
}

/// A monorepo may keep only a base for its workspaces at the root.
fn candidates(repo: &Repo) -> impl Iterator<Item = String> {
    repo.main_project()
        .into_iter()
        .flat_map(|project| ["tsconfig.json", "tsconfig.base.json"].map(|name| path::child(project.folder, name)))
}

pub(super) fn chain(repo: &Repo) -> Option<ConfigChain> {
    candidates(repo)
        .find(|file| repo.tree.file(file).is_some())
        .map(|file| repo.resolver().tsconfig(&file, limits::PROBE_EXTENDS))
}

pub(super) fn read(reader: &Reader) -> Option<TypeScript> {
    candidates(reader.repo).find(|file| reader.exists(file))?;
    let ConfigChain { files, documents, options, faults } = chain(reader.repo)?;
    for (file, fault) in &faults {
        match fault {
            ConfigFault::Unreadable(problem) => reader.problem(file, problem),
            ConfigFault::Cycle => reader.warn(WarningId::ExtendsCycle, file, "its extends lead back to it"),
            ConfigFault::TooLong => reader.warn(
                WarningId::ExtendsTooDeep,
                file,
                format!("extends deeper than {} are not followed", limits::PROBE_EXTENDS),
            ),
            // The path may be one of the host's.
            ConfigFault::Outside(_) => reader.warn(
                WarningId::ExtendsOutside,
                file,
                "it extends a file outside the repository, which is not read",
            ),
            ConfigFault::Missing(_) => reader.warn(WarningId::ExtendsMissing, file, fault.to_string()),
        }
    }
    // The resolver is lenient, as a bundler is; here a wrong shape is worth a warning.
    for (file, document) in &documents {
        let root = Node::root(reader, file, document);
        let (_, extends) = (root.get("compilerOptions").entries(), root.get("extends"));
        if !extends.value.is_string() {
            extends.texts();
        }
    }
    files.iter().for_each(|file| reader.note(file));
    let (file, options) = (files.first()?, Value::Object(options));
    let get = |key| Node::root(reader, file, &options).get(key);
    let own = documents.first().map(|(file, document)| Node::root(reader, file, document));
    Some(TypeScript {
        file: Place::of(file),
        extends: files[1..].iter().map(|file| Place::of(file)).collect(),
        compiler_options: Options {
            target: get("target").text(),
            module: get("module").text(),
            module_resolution: get("moduleResolution").text(),
            jsx: get("jsx").text(),
            strict: get("strict").boolean(),
            allow_js: get("allowJs").boolean(),
            no_emit: get("noEmit").boolean(),
            root_dir: get("rootDir").text(),
            out_dir: get("outDir").text(),
            base_url: get("baseUrl").text(),
            paths: get("paths").entries().map(|entry| (entry.key.to_owned(), entry.texts())).collect(),
        },
        references: own
            .into_iter()
            .flat_map(|own| own.get("references").items())
            .filter_map(|reference| reference.need("path").text())
            .collect(),
    })
}
