//! The probe `node_manifest`. Its facts are those of a scan that reads no code.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::Place;
use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::warning::WarningId;
use crate::catalog::{NATIVE_MODULES, SystemNeeds};
use crate::formats::manifest::{DependencyKind, naming};
use crate::record::{Problem, Reason, Record, Step};
use crate::repo::checkout::{self, Project};
use crate::support::{path, text};
use crate::views::{Inventory, Need, Origin, Package, is_for_one_system};

pub(super) fn probe() -> Probe {
    let inputs = Inputs { content: checkout::package_files(), installed: true, ..Inputs::default() };
    Probe { needs_node: true, ..Probe::new("node_manifest", inputs, run) }
}

#[derive(Serialize, JsonSchema)]
struct Dependencies {
    projects: Vec<Declaration>,
    lockfiles: Vec<Lockfile>,
    native_modules: Vec<NativeModule>,
}

#[derive(Serialize, JsonSchema)]
struct Declaration {
    path: Place,
    name: Option<String>,
    version: Option<String>,
    dependencies: Vec<Direct>,
}

#[derive(Serialize, JsonSchema)]
struct Direct {
    name: String,
    /// The field of `package.json`.
    field: &'static str,
    wants: String,
    /// The version that is installed, or else locked.
    version: Option<String>,
    /// The folder of the project that it is, if it is one of the repository's.
    workspace: Option<Place>,
}

#[derive(Serialize, JsonSchema)]
struct Lockfile {
    file: Place,
    /// Each `name@version`, with its scope.
    packages: BTreeMap<String, Need>,
}

#[derive(Serialize, JsonSchema)]
struct NativeModule {
    name: String,
    version: Option<String>,
    scope: Need,
    in_catalog: bool,
    /// What the scan found of its native code.
    evidence: BTreeSet<String>,
    /// Known only for a module in the catalog.
    system_packages: Option<SystemNeeds>,
}

fn run(reader: &Reader) -> Dependencies {
    reader.check_manifests();
    let (repo, inventory) = (reader.repo, reader.repo.scan_packages().expect("threads can be started"));
    let is_own = |file: &str| {
        repo.is_source(file) && !checkout::is_fixture(file) || repo.layout().projects.contains(path::parent(file))
    };
    for record in inventory.records() {
        if let Record::Diagnostic(diagnostic) = record
            && (is_own(&diagnostic.path) && crate::catalog::names(&checkout::package_files(), &diagnostic.path)
                || diagnostic.code == crate::record::Code::LockfileMismatch && !checkout::is_fixture(&diagnostic.path))
        {
            reader.problem(&diagnostic.path, &Problem::new(diagnostic.code, &diagnostic.message));
        }
    }
    let mut lockfiles = BTreeMap::<&str, BTreeMap<String, Need>>::new();
    for package in
        inventory.packages.iter().filter(|package| matches!(package.id.origin, Origin::Installed | Origin::Locked))
    {
        let mut listing = package
            .records
            .iter()
            .filter_map(|&record| inventory.records()[record].basis().resolver_trace.value(Step::Lockfile));
        if let Some(file) = listing.find(|file| is_own(file)) {
            let scope = lockfiles.entry(file).or_default().entry(package.id.title()).or_insert(package.id.scope);
            *scope = package.id.scope.min(*scope);
        }
    }
    Dependencies {
        projects: repo.projects().map(|project| declaration(reader, &inventory, project)).collect(),
        lockfiles: lockfiles.into_iter().map(|(file, packages)| Lockfile { file: Place::of(file), packages }).collect(),
        native_modules: native_modules(reader, &inventory),
    }
}

fn declaration(reader: &Reader, inventory: &Inventory, project: Project) -> Declaration {
    let needs = inventory.package_at(project.folder).into_iter().flat_map(|package| &inventory.packages[package].needs);
    let properties = |edge: usize| {
        inventory.records()[edge]
            .basis()
            .resolver_trace
            .values(Step::Property)
            .filter_map(|property| property.split_once('.'))
    };
    let found: BTreeMap<_, _> = needs
        .flat_map(|&(to, edge)| properties(edge).map(move |(_, name)| (name, &inventory.packages[to].id)))
        .collect();
    let declared = || project.manifest.into_iter().flat_map(|manifest| &manifest.dependencies);
    let direct = declared().map(|dependency| {
        let to = found.get(dependency.name.as_str());
        Direct {
            name: dependency.name.clone(),
            field: dependency.kind.field(),
            wants: dependency.spec.clone(),
            version: to.and_then(|to| to.version.clone()),
            workspace: to.filter(|to| reader.repo.layout().projects.contains(&to.path)).map(|to| Place::of(&to.path)),
        }
    });
    let mut open = declared().filter(|dependency| {
        matches!(dependency.kind, DependencyKind::Normal | DependencyKind::Dev)
            && !found.contains_key(dependency.name.as_str())
    });
    if let Some(first) = open.next() {
        let message = format!(
            "{} neither locked nor installed, such as {}, so what they bring is not known",
            text::count(1 + open.count(), "package"),
            first.name
        );
        reader.warn(WarningId::LockfileMissing, &path::child(project.folder, "package.json"), message);
    }
    Declaration {
        path: Place::of(project.folder),
        name: project.manifest.and_then(|manifest| manifest.name.clone()),
        version: project.manifest.and_then(|manifest| manifest.version.clone()),
        dependencies: direct.collect(),
    }
}

/// What shows that a package has native code.
fn signs(inventory: &Inventory, package: &Package) -> BTreeSet<String> {
    let found = package.findings.iter().filter_map(|finding| match &inventory.records()[finding.record] {
        record if record.basis().reason == Reason::NativeAddonFile => Some("has an addon file".to_owned()),
        Record::Entrypoint(script) if script.command.as_ref().is_some_and(|command| command.contains("node-gyp")) => {
            Some("runs node-gyp at install".to_owned())
        }
        _ => None,
    });
    let needed = package
        .needs
        .iter()
        .filter(|&&(_, edge)| inventory.field(edge) != "devDependencies")
        .map(|&(to, _)| &inventory.packages[to].id.name);
    let is_helper = NATIVE_MODULES.signs.contains(&package.id.name) || package.id.origin == Origin::Project;
    let helpers = needed
        .clone()
        .filter(|name| NATIVE_MODULES.signs.contains(name) && !is_helper)
        .map(|name| format!("depends on {name}"));
    let choice = (needed.filter(|name| is_for_one_system(name)).count() > 1 && !is_helper)
        .then(|| "has a package for each system".to_owned());
    found.chain(helpers).chain(choice).collect()
}

fn native_modules(reader: &Reader, inventory: &Inventory) -> Vec<NativeModule> {
    let mut modules = BTreeMap::new();
    let mut add = |name: &str, version: Option<&String>, scope: Need, evidence: BTreeSet<String>| {
        let known = NATIVE_MODULES.modules.get(name).cloned().map(|mut needs| {
            needs.build.debian.splice(..0, NATIVE_MODULES.toolchain.debian.clone());
            needs.build.alpine.splice(..0, NATIVE_MODULES.toolchain.alpine.clone());
            needs
        });
        if known.is_some() || !evidence.is_empty() {
            let (name, version) = (name.to_owned(), version.cloned());
            let fresh = NativeModule {
                name: name.clone(),
                version: version.clone(),
                scope,
                in_catalog: known.is_some(),
                evidence: BTreeSet::new(),
                system_packages: known,
            };
            let module = modules.entry((name, version)).or_insert(fresh);
            module.scope = module.scope.min(scope);
            module.evidence.extend(evidence);
        }
    };
    let needed: BTreeSet<usize> =
        inventory.packages.iter().flat_map(|package| &package.needs).map(|&(to, _)| to).collect();
    for (index, package) in inventory.packages.iter().enumerate() {
        // What lies in an ignored folder, such as a build's own copy of its dependencies, is not the repository's.
        let home = package.id.path.split("/node_modules/").next().unwrap_or_default();
        let is_own = package.id.origin == Origin::Locked && !checkout::is_fixture(home)
            || home.is_empty()
            || home.contains("/.yarn/")
            || reader.repo.layout().projects.contains(home);
        // A package for one system stands for the one that asks for it.
        if is_own && package.host.is_none() && !(is_for_one_system(&package.id.name) && needed.contains(&index)) {
            add(&package.id.name, package.id.version.as_ref(), package.id.scope, signs(inventory, package));
        }
        for &edge in package.missing.iter().filter(|_| is_own && package.id.origin == Origin::Project) {
            let wants = inventory.range(edge).and_then(|range| range.strip_prefix("npm:"));
            let name = wants.map_or(inventory.wanted(edge), |alias| {
                naming::split_descriptor(alias).map_or(alias, |(name, _)| name)
            });
            let scope = match inventory.field(edge) {
                "devDependencies" => Need::Dev,
                "optionalDependencies" => Need::Optional,
                _ => Need::Runtime,
            };
            add(name, None, scope, BTreeSet::new());
        }
    }
    modules.into_values().collect()
}
