//! The probe `node_build_system`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::runtime::{self, NodeVersion};
use super::typescript::{self, TypeScript};
use super::warning::WarningId;
use super::{Place, Used};
use crate::catalog::REPOSITORY;
use crate::formats::lockfile;
use crate::formats::manifest::naming;
use crate::limits;
use crate::repo::checkout::Project;
use crate::support::{path, redact};

pub(super) fn probe() -> Probe {
    let names = REPOSITORY.bundler.iter().flat_map(|tool| &tool.files).map(String::as_str).collect();
    let content = vec!["package.json", ".nvmrc", ".node-version", ".tool-versions", "tsconfig*.json"];
    // Where an `extends` leads also depends on what is installed, so the chain itself is an input.
    let host = |reader: &Reader| {
        format!("{:?} {:?}", runtime::local(reader.repo), typescript::chain(reader.repo).map(|chain| chain.files))
    };
    Probe {
        needs_node: true,
        ..Probe::new("node_build_system", Inputs { content, names, host: Some(host), ..Inputs::default() }, run)
    }
}

#[derive(Serialize, JsonSchema)]
struct BuildSystem {
    /// The project that the other fields describe: the root, or else the one nearest to it.
    project: Place,
    package_manager: PackageManager,
    node_version: NodeVersion,
    /// The first of `bundlers`.
    bundler: Option<&'static str>,
    /// Those of every project.
    bundlers: Vec<Used>,
    scripts: BTreeMap<String, String>,
    /// The scripts of each other project.
    project_scripts: BTreeMap<String, BTreeMap<String, String>>,
    typescript: Option<TypeScript>,
}

#[derive(Serialize, JsonSchema)]
struct PackageManager {
    #[schemars(extend("enum" = ["bun", "pnpm", "yarn", "npm", null]))]
    name: Option<&'static str>,
    /// From `packageManager`, where that names the same manager.
    version: Option<String>,
    /// `packageManager` as it is written.
    declared: Option<String>,
    /// The first decides.
    lockfiles: Vec<Place>,
    yarn: Option<Yarn>,
}

#[derive(Serialize, JsonSchema)]
struct Yarn {
    #[schemars(extend("enum" = ["classic", "berry"]))]
    variant: &'static str,
    /// What tells it, if anything.
    evidence: Option<&'static str>,
}

fn scripts(project: Project) -> BTreeMap<String, String> {
    project
        .manifest
        .iter()
        .flat_map(|manifest| &manifest.scripts.0)
        .map(|(name, script)| (name.clone(), redact::command(script)))
        .collect()
}

fn run(reader: &Reader) -> BuildSystem {
    reader.check_manifests();
    let main = reader.repo.main_project().unwrap_or(Project { folder: "/", manifest: None });
    if main.folder != "/" {
        reader.warn(
            WarningId::ProjectNotAtRoot,
            main.folder,
            "the root has no package.json, so this project is described",
        );
    }
    let bundlers = Used::among(reader.repo, &REPOSITORY.bundler);
    let others = reader.repo.projects().filter(|project| project.folder != main.folder);
    BuildSystem {
        project: Place::of(main.folder),
        package_manager: package_manager(reader, main),
        node_version: runtime::node_version(reader, main),
        bundler: bundlers.first().map(|used| used.name),
        bundlers,
        scripts: scripts(main),
        project_scripts: others.map(|project| (path::relative(project.folder).to_owned(), scripts(project))).collect(),
        typescript: typescript::read(reader),
    }
}

fn package_manager(reader: &Reader, project: Project) -> PackageManager {
    // A workspace's lockfile lies above it.
    let in_folder = |folder: &str| {
        let names = lockfile::NAMES.iter().flat_map(|names| *names);
        let mut found: Vec<_> = names
            .map(|name| (lockfile::manager(name), path::child(folder, name)))
            .filter(|(_, file)| reader.exists(file))
            .collect();
        found.sort_by_key(|(manager, _)| MANAGERS.iter().position(|known| known == manager));
        Some(found).filter(|found| !found.is_empty())
    };
    let lockfiles = path::ancestors(project.folder).find_map(in_folder).unwrap_or_default();
    let manifest = path::child(project.folder, "package.json");
    let declared = project.manifest.and_then(|manifest| manifest.package_manager.as_deref());
    let named = declared.and_then(|declared| {
        let (name, version) = naming::split_descriptor(declared).unwrap_or((declared, ""));
        let known = MANAGERS.into_iter().find(|known| *known == name);
        if known.is_none() {
            reader.warn(WarningId::ManagerInvalid, &manifest, "packageManager names none of bun, pnpm, yarn and npm");
        }
        Some((known?, version.split('+').next().filter(|version| naming::is_version(version))))
    });
    let name = lockfiles.first().map(|(manager, _)| *manager).or(named.map(|(name, _)| name));
    match (lockfiles.first(), named) {
        (None, _) => reader.warn(WarningId::NoLockfile, &manifest, "no lockfile tells the package manager"),
        (Some((manager, file)), Some((declared, _))) if *manager != declared => {
            reader.warn(
                WarningId::ManagerDisagrees,
                &manifest,
                format!("packageManager names {declared}, but the lockfile is {}", path::name(file)),
            );
        }
        _ => {}
    }
    if lockfiles.iter().any(|(manager, _)| Some(*manager) != name) {
        let names: Vec<_> = lockfiles.iter().map(|(_, file)| path::name(file)).collect();
        reader.warn(
            WarningId::MultipleLockfiles,
            &lockfiles[0].1,
            format!("several managers have a lockfile: {}", names.join(", ")),
        );
    }
    let version = named.filter(|(declared, _)| Some(*declared) == name).and_then(|(_, version)| version);
    let folder = lockfiles.first().map_or(project.folder, |(_, file)| path::parent(file));
    PackageManager {
        name,
        version: version.map(str::to_owned),
        declared: declared.map(str::to_owned),
        yarn: (name == Some("yarn")).then(|| yarn(reader, folder, version)),
        lockfiles: lockfiles.iter().map(|(_, file)| Place::of(file)).collect(),
    }
}

/// In the order in which their lockfiles win.
const MANAGERS: [&str; 4] = ["bun", "pnpm", "yarn", "npm"];

fn yarn(reader: &Reader, folder: &str, version: Option<&str>) -> Yarn {
    if let Some(version) = version {
        let is_classic = version.starts_with("1.") || version.starts_with("0.");
        return Yarn { variant: if is_classic { "classic" } else { "berry" }, evidence: Some("packageManager") };
    }
    let lock = path::child(folder, "yarn.lock");
    let by_lock = || {
        reader.text(&lock, limits::LOCKFILE_BYTES).is_some_and(|text| lockfile::is_berry(&text)).then_some("yarn.lock")
    };
    let evidence = [".yarnrc.yml", ".yarn", ".pnp.cjs"]
        .into_iter()
        .find(|name| reader.exists(&path::child(folder, name)))
        .or_else(by_lock);
    if evidence.is_none() {
        reader.warn(WarningId::YarnAssumed, &lock, "nothing names a version of Yarn, so it is taken for classic");
    }
    Yarn { variant: if evidence.is_some() { "berry" } else { "classic" }, evidence }
}
