//! The `node_manifest` probe: lists each project's dependencies, each lockfile's packages, and the native modules.
//!
//! The facts come from a scan that reads no code.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::repo_path::RepoPath;
use super::warning::WarningId;
use crate::catalog::{self, NATIVE_MODULES, SystemNeeds};
use crate::formats::manifest::{DependencyKind, naming};
use crate::record::{Code, Problem, Reason, Record, Step};
use crate::repo::checkout::{self, Project, Repo};
use crate::support::{path, text};
use crate::views::{Inventory, Need, Origin, Package, is_for_one_system};

pub(super) fn probe() -> Probe {
    let inputs = Inputs { content: checkout::package_files(), installed: true, ..Inputs::default() };
    Probe { needs_node: true, ..Probe::new("node_manifest", inputs, run) }
}

#[derive(Serialize, JsonSchema)]
struct Dependencies {
    projects: Vec<ProjectDependencies>,
    lockfiles: Vec<Lockfile>,
    native_modules: Vec<NativeModule>,
}

#[derive(Serialize, JsonSchema)]
struct ProjectDependencies {
    path: RepoPath,
    name: Option<String>,
    version: Option<String>,
    dependencies: Vec<DirectDependency>,
}

#[derive(Serialize, JsonSchema)]
struct DirectDependency {
    name: String,
    /// The field of `package.json` that declares it.
    field: &'static str,
    wants: String,
    /// The version that is installed, or else locked.
    version: Option<String>,
    /// The dependency's folder, if it is one of the repository's own projects.
    workspace: Option<RepoPath>,
}

#[derive(Serialize, JsonSchema)]
struct Lockfile {
    file: RepoPath,
    /// The scope of each locked package, by `name@version`.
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
    /// The system packages that it needs, which are known only for a module in the catalog.
    system_packages: Option<SystemNeeds>,
}

fn run(reader: &Reader) -> Dependencies {
    reader.check_manifests();
    let repo = reader.repo;
    let inventory = repo.scan_packages().expect("threads can be started");
    let package_files = checkout::package_files();
    for record in inventory.records() {
        let Record::Diagnostic(diagnostic) = record else { continue };
        // A dependency without an entry gets a warning of its own, at its manifest.
        if diagnostic.code == Code::LockfileIncomplete {
            continue;
        }
        let file = &diagnostic.path;
        let is_about_own_file = belongs_to_repo(repo, file) && catalog::matches_file(&package_files, file);
        if is_about_own_file || diagnostic.code == Code::LockfileMismatch && !checkout::is_fixture(file) {
            reader.report(file, &Problem::new(diagnostic.code, &diagnostic.message));
        }
    }
    Dependencies {
        projects: repo.projects().map(|project| project_dependencies(reader, &inventory, project)).collect(),
        lockfiles: lockfiles(repo, &inventory),
        native_modules: native_modules(repo, &inventory),
    }
}

/// Returns whether a manifest or lockfile is the repository's own. One in a project's folder is, even if ignored.
fn belongs_to_repo(repo: &Repo, file: &str) -> bool {
    repo.is_source(file) && !checkout::is_fixture(file) || repo.layout().projects.contains(path::parent(file))
}

/// Groups the packages by the lockfile that lists them. A package with several copies gets the strongest scope.
fn lockfiles(repo: &Repo, inventory: &Inventory) -> Vec<Lockfile> {
    let mut by_file = BTreeMap::<&str, BTreeMap<String, Need>>::new();
    let lockfile_of = |&record: &usize| inventory.records()[record].basis().resolver_trace.value(Step::Lockfile);
    for package in &inventory.packages {
        if matches!(package.id.origin, Origin::Installed | Origin::Locked)
            && let Some(file) = package.records.iter().filter_map(lockfile_of).find(|file| belongs_to_repo(repo, file))
        {
            let scope = by_file.entry(file).or_default().entry(package.id.title()).or_insert(package.id.scope);
            *scope = package.id.scope.min(*scope);
        }
    }
    by_file.into_iter().map(|(file, packages)| Lockfile { file: RepoPath::of(file), packages }).collect()
}

/// Lists what a project declares, and warns if some of it is neither locked nor installed.
fn project_dependencies(reader: &Reader, inventory: &Inventory, project: Project) -> ProjectDependencies {
    // An edge's trace has the name under which it is declared, as in `property:dependencies.express`.
    let mut resolved = BTreeMap::new();
    let needs = inventory.package_at(project.folder).into_iter().flat_map(|package| &inventory.packages[package].needs);
    for &(to, edge) in needs {
        let properties = inventory.records()[edge].basis().resolver_trace.values(Step::Property);
        for (_, name) in properties.filter_map(|property| property.split_once('.')) {
            resolved.insert(name, &inventory.packages[to].id);
        }
    }
    let (mut dependencies, mut missing) = (Vec::new(), Vec::new());
    for dependency in project.manifest.iter().flat_map(|manifest| &manifest.dependencies) {
        let package = resolved.get(dependency.name.as_str());
        if package.is_none() && matches!(dependency.kind, DependencyKind::Normal | DependencyKind::Dev) {
            missing.push(&dependency.name);
        }
        let workspace = package.filter(|package| reader.repo.layout().projects.contains(&package.path));
        dependencies.push(DirectDependency {
            name: dependency.name.clone(),
            field: dependency.kind.field(),
            wants: dependency.spec.clone(),
            version: package.and_then(|package| package.version.clone()),
            workspace: workspace.map(|workspace| RepoPath::of(&workspace.path)),
        });
    }
    if let Some(first) = missing.first() {
        let count = text::count(missing.len(), "package");
        let message = format!("{count} neither locked nor installed, such as {first}, so what they bring is not known");
        reader.warn(WarningId::LockfileMissing, &project.manifest_path(), message);
    }
    ProjectDependencies {
        path: RepoPath::of(project.folder),
        name: project.manifest.and_then(|manifest| manifest.name.clone()),
        version: project.manifest.and_then(|manifest| manifest.version.clone()),
        dependencies,
    }
}

/// Returns what shows that a package has native code.
fn native_evidence(inventory: &Inventory, package: &Package) -> BTreeSet<String> {
    let mut evidence = BTreeSet::new();
    for record in package.findings.iter().map(|finding| &inventory.records()[finding.record]) {
        if record.basis().reason == Reason::NativeAddonFile {
            evidence.insert("has an addon file".to_owned());
        } else if let Record::Entrypoint(script) = record
            && script.command.as_ref().is_some_and(|command| command.contains("node-gyp"))
        {
            evidence.insert("runs node-gyp at install".to_owned());
        }
    }
    // The dependencies of a project, or of a native loader itself, do not show that it is native.
    if package.id.origin == Origin::Project || NATIVE_MODULES.signs.contains(&package.id.name) {
        return evidence;
    }
    let needs = package.needs.iter().filter(|&&(_, edge)| inventory.field(edge) != "devDependencies");
    let names: Vec<_> = needs.map(|&(to, _)| &inventory.packages[to].id.name).collect();
    for loader in names.iter().filter(|name| NATIVE_MODULES.signs.contains(name)) {
        evidence.insert(format!("depends on {loader}"));
    }
    if names.iter().filter(|name| is_for_one_system(name)).count() > 1 {
        evidence.insert("has a package for each system".to_owned());
    }
    evidence
}

/// Returns the system packages that a module of the catalog needs, the compiler first, or `None` for any other module.
fn system_needs(name: &str) -> Option<SystemNeeds> {
    let mut needs = NATIVE_MODULES.modules.get(name)?.clone();
    needs.build.debian.splice(..0, NATIVE_MODULES.toolchain.debian.clone());
    needs.build.alpine.splice(..0, NATIVE_MODULES.toolchain.alpine.clone());
    Some(needs)
}

/// Returns whether a package is one of the repository's projects, or is locked or installed for one.
///
/// A package in an ignored folder, such as a build's own copy of its dependencies, is not.
fn is_used_by_repo(repo: &Repo, package: &Package) -> bool {
    let owner = package.id.path.split("/node_modules/").next().unwrap_or_default();
    package.id.origin == Origin::Locked && !checkout::is_fixture(owner)
        || owner.is_empty()
        || owner.contains("/.yarn/")
        || repo.layout().projects.contains(owner)
}

/// Returns the packages that the catalog knows as native or that show native code, once for each name and version.
fn native_modules(repo: &Repo, inventory: &Inventory) -> Vec<NativeModule> {
    let mut modules = BTreeMap::new();
    let mut add_if_native = |name: &str, version: Option<&String>, scope: Need, evidence: BTreeSet<String>| {
        let system_packages = system_needs(name);
        if system_packages.is_none() && evidence.is_empty() {
            return;
        }
        let module = modules.entry((name.to_owned(), version.cloned())).or_insert(NativeModule {
            name: name.to_owned(),
            version: version.cloned(),
            scope,
            in_catalog: system_packages.is_some(),
            evidence: BTreeSet::new(),
            system_packages,
        });
        module.scope = module.scope.min(scope);
        module.evidence.extend(evidence);
    };
    let packages = &inventory.packages;
    let needed: BTreeSet<_> = packages.iter().flat_map(|package| &package.needs).map(|&(to, _)| to).collect();
    for (index, package) in packages.iter().enumerate().filter(|(_, package)| is_used_by_repo(repo, package)) {
        let id = &package.id;
        // A package with the binary for one system is reported through the package that depends on it.
        let is_platform_package = is_for_one_system(&id.name) && needed.contains(&index);
        if package.host.is_none() && !is_platform_package {
            add_if_native(&id.name, id.version.as_ref(), id.scope, native_evidence(inventory, package));
        }
        if id.origin != Origin::Project {
            continue;
        }
        // The catalog can still tell a dependency that is neither locked nor installed, also behind an `npm:` alias.
        for &edge in &package.missing {
            let name = match inventory.range(edge).and_then(|range| range.strip_prefix("npm:")) {
                Some(aliased) => naming::split_descriptor(aliased).map_or(aliased, |(name, _)| name),
                None => inventory.wanted(edge),
            };
            let scope = match inventory.field(edge) {
                "devDependencies" => Need::Dev,
                "optionalDependencies" => Need::Optional,
                _ => Need::Runtime,
            };
            add_if_native(name, None, scope, BTreeSet::new());
        }
    }
    modules.into_values().collect()
}
