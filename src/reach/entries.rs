//! Finds the entries of a program: those that the user names, or else those that the scan has found.

use std::fmt;

use serde::Serialize;

use crate::input::Wrapping;
use crate::record::{Entrypoint, Format, Reason, Record, Step};
use crate::scan::resolve::{Mode, Resolver};
use crate::support::{os, path};

/// A file at which the program starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    pub path: String,
    /// What names it: `--entry`, or the reason of its entrypoint record.
    pub source: &'static str,
    #[serde(flatten)]
    pub start: Start,
    /// Its index in the tree.
    #[serde(skip)]
    pub(super) file: usize,
}

/// Shows the entry as `--entry` takes it.
impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(path::relative(&self.path))?;
        if let Start::Export(name) = &self.start { write!(out, "#{name}") } else { Ok(()) }
    }
}

/// What is called once an entry has loaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "calls", content = "export", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Start {
    /// Nothing: only its top level runs.
    #[serde(rename = "nothing")]
    Run,
    /// Everything that it exports, as for a library.
    AllExports,
    /// The export of this name, as for a Lambda handler.
    Export(String),
}

/// The reason why a program has no entries. Its message names the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EntryError {
    #[error("the entry {0} is not in the input; give its path from the top of the input")]
    NotFound(String),
    #[error("the entry {0} has no name after its #; write file#export, or the file alone")]
    NoExportName(String),
    #[error("the entry {0} names no export of its file; check the name after the #")]
    NoSuchExport(String),
    #[error("found no entry: the input has no image command, start script, bin or main; name a file with --entry")]
    NoneFound,
}

/// Returns the entries that are written as `file` or `file#export`, or the default ones if none is.
pub(super) fn find(resolver: &Resolver, records: &[Record], written: &[String]) -> Result<Vec<Entry>, EntryError> {
    let mut entries = if written.is_empty() {
        defaults(resolver, records)
    } else {
        written.iter().map(|written| named(resolver, written)).collect::<Result<_, _>>()?
    };
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    entries.dedup_by(|a, b| a.file == b.file && a.start == b.start);
    if entries.is_empty() { Err(EntryError::NoneFound) } else { Ok(entries) }
}

fn named(resolver: &Resolver, written: &str) -> Result<Entry, EntryError> {
    let find = |file: &str| resolver.resolve("/_", &path::join("/", &os::with_slashes(file)), Mode::Require).file();
    let (file, start) = match (find(written), written.rsplit_once('#')) {
        (Some(file), _) => (Some(file), Start::Run),
        (None, Some((_, ""))) => return Err(EntryError::NoExportName(written.to_owned())),
        (None, Some((file, export))) => (find(file), Start::Export(export.to_owned())),
        (None, None) => (None, Start::Run),
    };
    let file = file.ok_or_else(|| EntryError::NotFound(written.to_owned()))?;
    Ok(Entry { path: resolver.tree.files()[file].path.to_string(), source: "--entry", start, file })
}

/// Returns what an image starts, or else the start scripts, commands and public files of the input's own projects.
fn defaults(resolver: &Resolver, records: &[Record]) -> Vec<Entry> {
    let tree = resolver.tree;
    // A single executable stands for the files that it starts.
    let starts_in = |executable: &str| match tree.wrapping(&format!("{executable}!")) {
        Some(Wrapping::Executable(starts)) => starts.as_slice(),
        _ => &[],
    };
    let runs_code =
        |entrypoint: &Entrypoint| entrypoint.format != Format::Shell || !starts_in(&entrypoint.path).is_empty();
    let entrypoints = records.iter().filter_map(|record| match record {
        Record::Entrypoint(entrypoint) if runs_code(entrypoint) => Some(entrypoint),
        _ => None,
    });
    let manifest =
        |entrypoint: &'_ Entrypoint| entrypoint.basis.resolver_trace.value(Step::Manifest).map(str::to_owned);
    let is_of_project = |entrypoint: &&Entrypoint| {
        let mut properties = entrypoint.basis.resolver_trace.values(Step::Property);
        manifest(entrypoint).is_some_and(|manifest| !path::is_installed(&manifest))
            && match entrypoint.basis.reason {
                Reason::PackageScript => {
                    properties.any(|property| matches!(property, "scripts.prestart" | "scripts.start"))
                }
                reason => matches!(reason, Reason::PackageBin | Reason::PackageMain | Reason::PackageExports),
            }
    };
    let of_image: Vec<_> =
        entrypoints.clone().filter(|entrypoint| entrypoint.basis.reason == Reason::ContainerCommand).collect();
    let is_of_executable = |entrypoint: &&Entrypoint| {
        let executable = entrypoint.basis.resolver_trace.value(Step::File);
        entrypoint.basis.reason == Reason::BundleEntrypoint && executable.is_some_and(|file| !path::is_installed(file))
    };
    let of_projects: Vec<_> =
        entrypoints.filter(|entrypoint| is_of_project(entrypoint) || is_of_executable(entrypoint)).collect();
    let of_root = of_projects
        .iter()
        .copied()
        .filter(|entrypoint| manifest(entrypoint).as_deref() == Some("/package.json"))
        .collect();
    let chosen: Vec<_> =
        [of_image, of_root, of_projects].into_iter().find(|found| !found.is_empty()).unwrap_or_default();
    let mut entries = Vec::new();
    for entrypoint in chosen {
        let (own, source) = ([entrypoint.path.to_string()], entrypoint.basis.reason.as_str());
        for path in if entrypoint.format == Format::Shell { starts_in(&entrypoint.path) } else { &own } {
            if let Some(file) = tree.index_of(path) {
                entries.push(Entry { file, path: path.clone(), source, start: Start::AllExports });
            }
        }
    }
    entries
}
