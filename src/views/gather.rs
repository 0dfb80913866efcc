//! Groups the records of a scan by package.
//!
//! There are four passes, because each needs the result of the one before: the packages on disk and in lockfiles, the
//! owners of bundles, the packages inside bundles, and then all dependencies, recovered modules, findings and diagnostics.

use rustc_hash::FxHashMap;

use super::Capability;
use super::evidence::recovered_from;
use super::package::{Finding, Need, Origin, Package, PackageRef, Places};
use crate::formats::manifest::naming;
use crate::record::{
    self, Component, EdgeType, Embedded, Extras, InPackage, Owner, Reason, Record, Resolution, Span, Step,
};
use crate::support::path;

/// The packages of a scan.
pub(super) struct Gathered {
    pub packages: Vec<Package>,
    /// The index of the package at each path.
    pub by_path: FxHashMap<String, usize>,
    /// For each edge with `inPackages`, by the index of its record: one finding for each package that it has places in.
    pub shares: FxHashMap<usize, Vec<Finding>>,
}

pub(super) fn gather(records: &[Record], extras: &[Extras]) -> Gathered {
    let mut gatherer = Gatherer { extras, ..Gatherer::default() };
    for (index, record) in records.iter().enumerate() {
        if let Record::Component(Component::Pkg(package)) = record
            && !package.from_bundle
        {
            gatherer.add_package(index, package);
        }
    }
    for record in records {
        if let Record::Component(Component::Bundle(bundle)) = record {
            let owner = gatherer.owner(&bundle.path, bundle.owner.package.as_deref(), None);
            gatherer.bundle_owners.insert(&bundle.path, owner);
        }
    }
    for (index, record) in records.iter().enumerate() {
        if let Record::Component(Component::Pkg(package)) = record
            && package.from_bundle
            && let Some(name) = &package.name
        {
            gatherer.add_bundled(index, package, name);
        }
    }
    for (index, record) in records.iter().enumerate() {
        match record {
            Record::Edge(edge) if edge.edge_type == EdgeType::Dependency => gatherer.add_dependency(index, edge),
            Record::Component(Component::Pkg(module)) if module.basis.reason == Reason::SourceMap => {
                if let Some(bundled) = gatherer.bundled_copy_of(record) {
                    gatherer.packages[bundled].modules.push(index);
                }
            }
            _ => gatherer.add_finding_or_diagnostic(index, record),
        }
    }
    Gathered { packages: gatherer.packages, by_path: gatherer.by_path, shares: gatherer.shares }
}

/// The name of a bundled package, its version, and the versions that are likely if it has none.
type Identity<'r> = (&'r str, Option<&'r str>, &'r [String]);

/// The packages that were found so far, with the tables that lead from a record to the index of its package.
#[derive(Default)]
struct Gatherer<'r> {
    extras: &'r [Extras],
    shares: FxHashMap<usize, Vec<Finding>>,
    packages: Vec<Package>,
    /// The label of each package: the `name@version` that records have in their `package` field.
    labels: Vec<Option<&'r str>>,
    by_path: FxHashMap<String, usize>,
    /// The packages that have no component record, by their label.
    loose: FxHashMap<Option<&'r str>, usize>,
    /// The package that ships each bundle, by the bundle's path.
    bundle_owners: FxHashMap<&'r str, usize>,
    /// The bundled packages, by their host and identity.
    bundled: FxHashMap<(usize, Identity<'r>), usize>,
    /// The number of bundled packages whose first record has each path.
    with_path: FxHashMap<String, usize>,
    /// The copies of each bundled package with their records, by the bundle's path and the package's name.
    in_bundle: FxHashMap<(&'r str, &'r str), Vec<(usize, usize)>>,
    /// The bundled packages, by the bundle's path and the package's name and version.
    by_version: FxHashMap<(&'r str, &'r str, Option<&'r str>), usize>,
    /// The bundled packages whose records name the folders that they had, by the bundle's path and the folder.
    in_folder: FxHashMap<(&'r str, &'r str), usize>,
}

impl<'r> Gatherer<'r> {
    /// Adds a package and returns its index.
    fn push(&mut self, id: PackageRef, label: Option<&'r str>) -> usize {
        self.packages.push(Package::new(id));
        self.labels.push(label);
        self.packages.len() - 1
    }

    fn add_package(&mut self, record: usize, package: &'r record::Package) {
        let scope = Need::of(&package.owner.scopes);
        let origin = if package.basis.reason == Reason::PackageLockfile {
            Origin::Locked
        } else if scope == Need::Runtime && !package.path.contains("/node_modules/") {
            Origin::Project
        } else {
            Origin::Installed
        };
        let name = package.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| package.path.to_string());
        let id = PackageRef::new(name, package.version.clone(), package.path.to_string(), origin, scope);
        let index = self.push(id, package.owner.package.as_deref());
        self.packages[index].records.push(record);
        self.by_path.insert(package.path.to_string(), index);
    }

    /// Adds a record of a bundled package. The same version in several bundles of one host is one package.
    fn add_bundled(&mut self, record: usize, package: &'r record::Package, name: &'r str) {
        let bundle = package.basis.resolver_trace.value(Step::Bundle).unwrap_or(&package.path);
        let host = self.owner(bundle, package.owner.package.as_deref(), Some(&package.owner));
        let extras = &self.extras[record];
        let index = self.bundled_package(host, &package.path, (name, package.version.as_deref(), &extras.versions));
        for Embedded { name, versions, .. } in &extras.embeds {
            let embedded = self.bundled_package(host, &format!("{bundle}!/{name}"), (name, None, versions));
            self.packages[embedded].records.push(record);
        }
        self.in_bundle.entry((bundle, name)).or_default().push((index, record));
        // A copy whose record names its folders is found by those.
        if package.version.is_some() || package.basis.resolver_trace.value(Step::Target).is_none() {
            self.by_version.insert((bundle, name, package.version.as_deref()), index);
        }
        for folder in package.basis.resolver_trace.values(Step::Target) {
            self.in_folder.insert((bundle, folder), index);
        }
        self.packages[index].records.push(record);
    }

    /// Returns the package of this name, version and likely versions in the bundles of a host. A new one gets `path`.
    fn bundled_package(&mut self, host: usize, path: &str, identity: Identity<'r>) -> usize {
        if let Some(&index) = self.bundled.get(&(host, identity)) {
            return index;
        }
        // Two copies without a certain version have records with one path, but the views tell packages apart by it.
        let count = *self.with_path.entry(path.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        let path = if count == 1 { path.to_owned() } else { format!("{path}~{count}") };
        let ((name, version, versions), scope) = (identity, self.packages[host].id.scope);
        let id = PackageRef::new(name.to_owned(), version.map(str::to_owned), path, Origin::Bundled, scope);
        let index = self.push(PackageRef { versions: versions.to_vec(), ..id }, None);
        self.packages[index].host = Some(host);
        self.bundled.insert((host, identity), index);
        index
    }

    /// Gives a record to its package if it shows a capability or is a diagnostic. Other records are ignored.
    fn add_finding_or_diagnostic(&mut self, index: usize, record: &'r Record) {
        let capability = Capability::of(record.basis().reason);
        let (label, owner) = match record {
            Record::Diagnostic(diagnostic) => (&diagnostic.package, None),
            _ if capability.is_none() => return,
            Record::Entrypoint(entrypoint) => (&entrypoint.package, None),
            Record::Edge(edge) => (&edge.owner.package, Some(&edge.owner)),
            Record::Component(Component::Native(native)) => (&native.owner.package, Some(&native.owner)),
            Record::Component(Component::Wasm(wasm)) => (&wasm.owner.package, Some(&wasm.owner)),
            _ => return,
        };
        let trace = &record.basis().resolver_trace;
        // Recovered code belongs to the owner of its bundle. An install script belongs to the package that declares it,
        // even if it starts a file of another package.
        let file = trace.value(Step::Bundle).or(trace.value(Step::Manifest)).unwrap_or(record.subject());
        let bundle_owner = self.bundle_owners.get(file).copied();
        let package = bundle_owner.unwrap_or_else(|| self.owner(file, label.as_deref(), owner));
        if let Some(capability) = capability {
            let copy = self.bundled_copy_of(record);
            let inside = copy.or_else(|| self.first_copy_of(record));
            let finding = Finding { capability, record: index, inside, places: Places::All };
            self.add_shares(finding, record.subject());
            self.packages[package].findings.push(finding);
            if let Some(bundled) = copy {
                self.packages[bundled].findings.push(finding);
            }
        } else {
            self.packages[package].diagnostics.push(index);
        }
    }

    /// Gives an edge of a bundle to each package in whose code it has places.
    fn add_shares(&mut self, whole: Finding, bundle: &'r str) {
        let Extras { in_packages, own_evidence, .. } = &self.extras[whole.record];
        if in_packages.is_empty() {
            return;
        }
        let mut shares = Vec::new();
        let mut has_own = !own_evidence.is_empty();
        for (entry, InPackage { name, evidence, .. }) in in_packages.iter().enumerate() {
            let holds_it = |&&(_, component): &&(usize, usize)| {
                evidence.first().is_some_and(|&place| Span::any_holds(&self.extras[component].parts, place))
            };
            let copies = self.in_bundle.get(&(bundle, name.as_str()));
            let Some(&(copy, component)) = copies.and_then(|copies| copies.iter().find(holds_it)) else {
                has_own = true;
                continue;
            };
            let share = Finding { inside: Some(copy), places: Places::InPackage { entry, component }, ..whole };
            self.packages[copy].findings.push(share);
            shares.push(share);
        }
        if has_own {
            shares.push(Finding { places: Places::Own, ..whole });
        }
        self.shares.insert(whole.record, shares);
    }

    /// Returns the bundled package that a recovered module comes from, judging by the module's path. It is `None` if that
    /// could be either of two versions.
    fn bundled_copy_of(&self, record: &Record) -> Option<usize> {
        let bundle = recovered_from(record)?;
        let (name, version) = naming::package_in_path(record.subject())?;
        let copies = self.in_bundle.get(&(bundle, name.as_str()))?;
        let folder = naming::copy_folder(record.subject(), &name).unwrap_or_default();
        if let Some(&copy) = self.in_folder.get(&(bundle, folder.as_str())) {
            return Some(copy);
        }
        // A bundle may hold another version of its own package, beside its own code.
        let is_own_name = self.packages[copies[0].0].host.is_some_and(|host| self.packages[host].id.name == name);
        if version.is_none() && copies.len() == 1 && !is_own_name {
            return Some(copies[0].0);
        }
        self.by_version.get(&(bundle, name.as_str(), version.as_deref())).copied()
    }

    /// Returns the first of several versions that a recovered module could come from, so that a rule about the package's
    /// name still applies to it. Only a scan by an earlier release leaves that open.
    fn first_copy_of(&self, record: &Record) -> Option<usize> {
        let (name, _) = naming::package_in_path(record.subject())?;
        let copies = self.in_bundle.get(&(recovered_from(record)?, name.as_str()))?;
        if copies.len() > 1 { Some(copies[0].0) } else { None }
    }

    fn add_dependency(&mut self, index: usize, edge: &'r record::Edge) {
        let from = self.by_path.get(&*edge.from).copied().unwrap_or_else(|| {
            // A lockfile without a manifest beside it implies a project.
            let path = edge.from.to_string();
            let (origin, scope) = (Origin::Project, Need::Runtime);
            let id = PackageRef::new(path.clone(), None, path.clone(), origin, scope);
            let project = self.push(id, None);
            self.by_path.insert(path, project);
            project
        });
        match self.by_path.get(&edge.to) {
            Some(&to) => self.packages[from].needs.push((to, index)),
            None if edge.resolution == Some(Resolution::Unresolved) => self.packages[from].missing.push(index),
            None => {}
        }
    }

    /// Returns the nearest package above `file` that has this label. If there is none, it returns the loose package
    /// with that label, which is created on first use.
    fn owner(&mut self, file: &str, label: Option<&'r str>, owner: Option<&Owner>) -> usize {
        let mut around = path::ancestors(file).filter_map(|folder| self.by_path.get(folder));
        if let Some(&index) = around.find(|&&index| self.labels[index] == label).or(self.loose.get(&label)) {
            return index;
        }
        let (name, version) = label.map_or(("/", None), |label| {
            naming::split_descriptor(label).map_or((label, None), |(name, version)| (name, Some(version)))
        });
        let folder = path::ancestors(file).find(|folder| label.is_some() && folder.ends_with(name)).unwrap_or("/");
        let scope = owner.map_or(Need::Unknown, |owner| Need::of(&owner.scopes));
        let id = PackageRef::new(name.to_owned(), version.map(str::to_owned), folder.to_owned(), Origin::Loose, scope);
        let index = self.push(id, label);
        self.loose.insert(label, index);
        index
    }
}
