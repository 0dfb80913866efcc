//! Reads the main project's `tsconfig.json` and the files that it extends, through the scanner's resolver.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::document::DocNode;
use super::reader::Reader;
use super::repo_path::RepoPath;
use super::warning::WarningId;
use crate::limits;
use crate::repo::checkout::{Project, Repo};
use crate::scan::resolve::{ConfigChain, ConfigFault};
use crate::support::path;

#[derive(Serialize, JsonSchema)]
pub(super) struct TypeScript {
    file: RepoPath,
    /// The files that it extends, in the order in which they are reached.
    extends: Vec<RepoPath>,
    /// The options after `extends` is applied. Paths are as the file that sets them writes them.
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

/// Returns the paths at which the configuration may lie. A monorepo may have only a base for its workspaces at the root.
fn candidates(repo: &Repo) -> impl Iterator<Item = String> {
    let in_project = |main: Project| ["tsconfig.json", "tsconfig.base.json"].map(|name| path::child(main.folder, name));
    repo.main_project().into_iter().flat_map(in_project)
}

/// Returns the configuration with all that it extends, or `None` if there is none.
pub(super) fn chain(repo: &Repo) -> Option<ConfigChain> {
    let file = candidates(repo).find(|file| repo.tree.file(file).is_some())?;
    Some(repo.resolver().tsconfig(&file, limits::PROBE_EXTENDS))
}

fn report_fault(reader: &Reader, file: &str, fault: &ConfigFault) {
    match fault {
        ConfigFault::Unreadable(problem) => reader.report(file, problem),
        ConfigFault::Cycle => reader.warn(WarningId::ExtendsCycle, file, "its extends lead back to it"),
        ConfigFault::TooLong => {
            let message = format!("extends deeper than {} are not followed", limits::PROBE_EXTENDS);
            reader.warn(WarningId::ExtendsTooDeep, file, message);
        }
        // The path is not quoted, because it may be a path on the host.
        ConfigFault::Outside(_) => {
            reader.warn(WarningId::ExtendsOutside, file, "it extends a file outside the repository, which is not read")
        }
        ConfigFault::Missing(_) => reader.warn(WarningId::ExtendsMissing, file, fault.to_string()),
    }
}

/// Describes the configuration, or returns `None` if there is none.
pub(super) fn read(reader: &Reader) -> Option<TypeScript> {
    // Asking the reader makes the candidates inputs of the cache, and warns about broken links.
    candidates(reader.repo).find(|file| reader.exists(file))?;
    let ConfigChain { files, documents, options, faults } = chain(reader.repo)?;
    for (file, fault) in &faults {
        report_fault(reader, file, fault);
    }
    // The resolver ignores values of the wrong shape, as a bundler does. These getters are called for their warnings.
    for (file, document) in &documents {
        let root = DocNode::root(reader, file, document);
        root.get("compilerOptions").keys();
        if !root.get("extends").value.is_string() {
            root.get("extends").texts();
        }
    }
    for file in &files {
        reader.depend_on(file);
    }
    let file = files.first()?;
    let options = Value::Object(options);
    let get = |key| DocNode::root(reader, file, &options).get(key);
    let own = documents.first().map(|(file, document)| DocNode::root(reader, file, document));
    let references = own.into_iter().flat_map(|own| own.get("references").items());
    Some(TypeScript {
        file: RepoPath::of(file),
        extends: files[1..].iter().map(|file| RepoPath::of(file)).collect(),
        compiler_options: Options {
            target: get("target").text(),
            module: get("module").text(),
            module_resolution: get("moduleResolution").text(),
            jsx: get("jsx").text(),
            strict: get("strict").json_bool(),
            allow_js: get("allowJs").json_bool(),
            no_emit: get("noEmit").json_bool(),
            root_dir: get("rootDir").text(),
            out_dir: get("outDir").text(),
            base_url: get("baseUrl").text(),
            paths: get("paths").entries().map(|entry| (entry.key.to_owned(), entry.texts())).collect(),
        },
        references: references.filter_map(|reference| reference.require("path").text()).collect(),
    })
}
