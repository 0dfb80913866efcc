//! The `node_build_system` probe: finds the package manager, the version of Node, the bundlers, the scripts and the
//! TypeScript configuration.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::node_version::{self, NodeVersion};
use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::repo_path::RepoPath;
use super::tools::{self, UsedTool};
use super::typescript::{self, TypeScript};
use super::warning::WarningId;
use crate::catalog::REPOSITORY;
use crate::formats::lockfile;
use crate::formats::manifest::naming;
use crate::limits;
use crate::repo::checkout::{Project, Repo};
use crate::support::{path, redact};

/// The package managers, in the order in which their lockfiles win.
const MANAGERS: [&str; 4] = ["bun", "pnpm", "yarn", "npm"];

pub(super) fn probe() -> Probe {
    let names = REPOSITORY.bundler.iter().flat_map(|tool| &tool.files).map(String::as_str).collect();
    let content = vec!["package.json", ".nvmrc", ".node-version", ".tool-versions", "tsconfig*.json"];
    // Where an `extends` leads also depends on what is installed, so the chain itself is an input.
    let other = |repo: &Repo| format!("{:?}", (node_version::local(repo), typescript::chain(repo).map(|ts| ts.files)));
    let inputs = Inputs { content, names, other: Some(other), ..Inputs::default() };
    Probe { needs_node: true, ..Probe::new("node_build_system", inputs, run) }
}

#[derive(Serialize, JsonSchema)]
struct BuildSystem {
    /// The project that the other fields describe: the root, or else the one nearest to it.
    project: RepoPath,
    package_manager: PackageManager,
    node_version: NodeVersion,
    /// The first of `bundlers`.
    bundler: Option<&'static str>,
    /// The bundlers of all projects.
    bundlers: Vec<UsedTool>,
    scripts: BTreeMap<String, String>,
    /// The scripts of each other project.
    project_scripts: BTreeMap<String, BTreeMap<String, String>>,
    typescript: Option<TypeScript>,
}

#[derive(Serialize, JsonSchema)]
struct PackageManager {
    #[schemars(extend("enum" = ["bun", "pnpm", "yarn", "npm", null]))]
    name: Option<&'static str>,
    /// The version in `packageManager`, where that names the same manager.
    version: Option<String>,
    /// `packageManager` as it is written.
    declared: Option<String>,
    /// The lockfiles found, of which the first decides the manager.
    lockfiles: Vec<RepoPath>,
    yarn: Option<Yarn>,
}

#[derive(Serialize, JsonSchema)]
struct Yarn {
    #[schemars(extend("enum" = ["classic", "berry"]))]
    variant: &'static str,
    /// What shows the variant, if anything does.
    evidence: Option<&'static str>,
}

/// Returns a project's scripts, with credentials hidden.
fn scripts(project: Project) -> BTreeMap<String, String> {
    let scripts = project.manifest.iter().flat_map(|manifest| &manifest.scripts.0);
    scripts.map(|(name, script)| (name.clone(), redact::command(script))).collect()
}

fn run(reader: &Reader) -> BuildSystem {
    reader.check_manifests();
    let main = reader.repo.main_project().unwrap_or(Project { folder: "/", manifest: None });
    if main.folder != "/" {
        let message = "the root has no package.json, so this project is described";
        reader.warn(WarningId::ProjectNotAtRoot, main.folder, message);
    }
    let bundlers = tools::used(reader.repo, &REPOSITORY.bundler);
    let others = reader.repo.projects().filter(|project| project.folder != main.folder);
    BuildSystem {
        project: RepoPath::of(main.folder),
        package_manager: package_manager(reader, main),
        node_version: node_version::read(reader, main),
        bundler: bundlers.first().map(|used| used.name),
        bundlers,
        scripts: scripts(main),
        project_scripts: others.map(|project| (path::relative(project.folder).to_owned(), scripts(project))).collect(),
        typescript: typescript::read(reader),
    }
}

/// Returns the manager and path of each lockfile in the nearest folder that has any, in the order of [`MANAGERS`].
///
/// The search goes upwards, because the lockfile of a workspace lies above it.
fn nearest_lockfiles(reader: &Reader, project: Project) -> Vec<(&'static str, String)> {
    let in_folder = |folder: &str| {
        let mut found = Vec::new();
        for manager in MANAGERS {
            let names = lockfile::NAMES.iter().flat_map(|names| *names);
            let files = names.filter(|name| lockfile::manager(name) == manager).map(|name| path::child(folder, name));
            found.extend(files.filter(|file| reader.exists(file)).map(|file| (manager, file)));
        }
        found
    };
    path::ancestors(project.folder).map(in_folder).find(|found| !found.is_empty()).unwrap_or_default()
}

/// Splits a `packageManager` field into the manager and its version, or returns `None` for an unknown manager.
fn parse_declared(declared: &str) -> Option<(&'static str, Option<&str>)> {
    let (name, version) = naming::split_descriptor(declared).unwrap_or((declared, ""));
    let manager = MANAGERS.into_iter().find(|known| *known == name)?;
    Some((manager, version.split('+').next().filter(|version| naming::is_version(version))))
}

/// Decides the package manager by the lockfiles, or else by `packageManager`, and warns where they disagree.
fn package_manager(reader: &Reader, project: Project) -> PackageManager {
    let lockfiles = nearest_lockfiles(reader, project);
    let manifest = project.manifest_path();
    let declared = project.manifest.and_then(|manifest| manifest.package_manager.as_deref());
    let (declared_name, declared_version) = declared.and_then(parse_declared).unzip();
    if declared.is_some() && declared_name.is_none() {
        reader.warn(WarningId::ManagerInvalid, &manifest, "packageManager names none of bun, pnpm, yarn and npm");
    }
    match (lockfiles.first(), declared_name) {
        (None, _) => reader.warn(WarningId::NoLockfile, &manifest, "no lockfile tells the package manager"),
        (Some((manager, file)), Some(declared)) if *manager != declared => {
            let message = format!("packageManager names {declared}, but the lockfile is {}", path::name(file));
            reader.warn(WarningId::ManagerDisagrees, &manifest, message);
        }
        _ => {}
    }
    let name = lockfiles.first().map(|(manager, _)| *manager).or(declared_name);
    if lockfiles.iter().any(|(manager, _)| Some(*manager) != name) {
        let names: Vec<_> = lockfiles.iter().map(|(_, file)| path::name(file)).collect();
        let message = format!("several managers have a lockfile: {}", names.join(", "));
        reader.warn(WarningId::MultipleLockfiles, &lockfiles[0].1, message);
    }
    let version = if declared_name == name { declared_version.flatten() } else { None };
    let folder = lockfiles.first().map_or(project.folder, |(_, file)| path::parent(file));
    PackageManager {
        name,
        version: version.map(str::to_owned),
        declared: declared.map(str::to_owned),
        yarn: (name == Some("yarn")).then(|| yarn(reader, folder, version)),
        lockfiles: lockfiles.iter().map(|(_, file)| RepoPath::of(file)).collect(),
    }
}

/// Tells Yarn Berry from Yarn Classic by the declared version, else by the files in `folder`, else by the lockfile.
fn yarn(reader: &Reader, folder: &str, version: Option<&str>) -> Yarn {
    let lock = path::child(folder, "yarn.lock");
    let mut berry_files = [".yarnrc.yml", ".yarn", ".pnp.cjs"].into_iter();
    let (is_berry, evidence) = if let Some(version) = version {
        (!version.starts_with("1.") && !version.starts_with("0."), Some("packageManager"))
    } else if let Some(name) = berry_files.find(|name| reader.exists(&path::child(folder, name))) {
        (true, Some(name))
    } else if reader.text(&lock, limits::LOCKFILE_BYTES).is_some_and(|text| lockfile::is_berry(&text)) {
        (true, Some("yarn.lock"))
    } else {
        reader.warn(WarningId::YarnAssumed, &lock, "nothing names a version of Yarn, so it is taken for classic");
        (false, None)
    };
    Yarn { variant: if is_berry { "berry" } else { "classic" }, evidence }
}
