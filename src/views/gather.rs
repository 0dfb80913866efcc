//! Finds the package that each record belongs to.

use rustc_hash::FxHashMap;

use super::Capability;
use super::evidence::recovered_from;
use super::package::{Finding, Need, Origin, Package, PackageRef};
use crate::formats::manifest::naming;
use crate::record::{self, Component, EdgeType, Owner, Reason, Record, Resolution, Step};
use crate::support::path;

#[derive(Default)]
pub(super) struct Gathering<'r> {
    pub packages: Vec<Package>,
    /// Each package's `package` field.
    labels: Vec<Option<&'r str>>,
    pub by_path: FxHashMap<String, usize>,
    /// The packages that records name but that have no component.
    loose: FxHashMap<Option<&'r str>, usize>,
    shippers: FxHashMap<&'r str, usize>,
    /// By host, name and version.
    bundled: FxHashMap<(usize, &'r str, Option<&'r str>), usize>,
    /// By bundle and name.
    in_bundle: FxHashMap<(&'r str, &'r str), Vec<usize>>,
}

impl<'r> Gathering<'r> {
    pub fn add_all(&mut self, records: &'r [Record]) {
        let components = || {
            records.iter().enumerate().filter_map(|(index, record)| {
                if let Record::Component(component) = record { Some((index, component)) } else { None }
            })
        };
        for (index, component) in components() {
            if let Component::Pkg(package @ record::Package { from_bundle: false, .. }) = component {
                self.add_package(index, package);
            }
        }
        for (_, component) in components() {
            if let Component::Bundle(bundle) = component {
                let shipper = self.owner(&bundle.path, bundle.owner.package.as_deref(), None);
                self.shippers.insert(&bundle.path, shipper);
            }
        }
        for (index, component) in components() {
            if let Component::Pkg(package @ record::Package { from_bundle: true, name: Some(name), .. }) = component {
                self.add_bundled(index, package, name);
            }
        }
        records.iter().enumerate().for_each(|(index, record)| self.add_fact(index, record));
    }

    fn push(&mut self, id: PackageRef, label: Option<&'r str>) -> usize {
        self.packages.push(Package::new(id));
        self.labels.push(label);
        self.packages.len() - 1
    }

    fn add_package(&mut self, record: usize, package: &'r record::Package) {
        let scope = Need::of(&package.owner.scopes);
        let origin = match () {
            () if package.basis.reason == Reason::PackageLockfile => Origin::Locked,
            () if scope == Need::Runtime && !package.path.contains("/node_modules/") => Origin::Project,
            () => Origin::Installed,
        };
        let name = package.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| package.path.to_string());
        let id = PackageRef { name, version: package.version.clone(), path: package.path.to_string(), origin, scope };
        let index = self.push(id, package.owner.package.as_deref());
        self.packages[index].records.push(record);
        self.by_path.insert(package.path.to_string(), index);
    }

    fn add_bundled(&mut self, record: usize, package: &'r record::Package, name: &'r str) {
        let bundle = package.basis.resolver_trace.value(Step::Bundle).unwrap_or(&package.path);
        let host = self.owner(bundle, package.owner.package.as_deref(), Some(&package.owner));
        let key = (host, name, package.version.as_deref());
        let index = self.bundled.get(&key).copied().unwrap_or_else(|| {
            let (version, path, scope) =
                (package.version.clone(), package.path.to_string(), self.packages[host].id.scope);
            self.push(PackageRef { name: name.to_owned(), version, path, origin: Origin::Bundled, scope }, None)
        });
        self.bundled.insert(key, index);
        self.in_bundle.entry((bundle, name)).or_default().push(index);
        self.packages[index].host = Some(host);
        self.packages[index].records.push(record);
    }

    fn add_fact(&mut self, index: usize, record: &'r Record) {
        let capability = Capability::of(record.basis().reason);
        let (label, owner) = match record {
            Record::Edge(edge) if edge.edge_type == EdgeType::Dependency => return self.add_need(index, edge),
            Record::Diagnostic(diagnostic) => (&diagnostic.package, None),
            _ if capability.is_none() => return,
            Record::Entrypoint(entrypoint) => (&entrypoint.package, None),
            Record::Edge(record::Edge { owner, .. })
            | Record::Component(
                Component::Native(record::Native { owner, .. }) | Component::Wasm(record::Wasm { owner, .. }),
            ) => (&owner.package, Some(owner)),
            _ => return,
        };
        let trace = &record.basis().resolver_trace;
        // An install script may start a file of another package.
        let file = trace.value(Step::Bundle).or(trace.value(Step::Manifest)).unwrap_or(record.subject());
        let package = self.shippers.get(file).copied().unwrap_or_else(|| self.owner(file, label.as_deref(), owner));
        let Some(capability) = capability else { return self.packages[package].diagnostics.push(index) };
        let finding = Finding { capability, record: index, inside: self.author(record) };
        [package].into_iter().chain(finding.inside).for_each(|package| self.packages[package].findings.push(finding));
    }

    /// The bundled package that a recovered module's path names.
    fn author(&self, record: &Record) -> Option<usize> {
        let bundle = recovered_from(record)?;
        let (name, version) = naming::package_in_path(record.subject())?;
        let copies = self.in_bundle.get(&(bundle, name.as_str()))?;
        copies.iter().find(|&&copy| self.packages[copy].id.version == version).or(copies.first()).copied()
    }

    fn add_need(&mut self, index: usize, edge: &'r record::Edge) {
        let from = self.by_path.get(&*edge.from).copied().unwrap_or_else(|| {
            // A lockfile without a manifest beside it implies a project.
            let path = edge.from.to_string();
            let project = self.push(
                PackageRef {
                    name: path.clone(),
                    version: None,
                    path: path.clone(),
                    origin: Origin::Project,
                    scope: Need::Runtime,
                },
                None,
            );
            self.by_path.insert(path, project);
            project
        });
        match self.by_path.get(&edge.to) {
            Some(&to) => self.packages[from].needs.push((to, index)),
            None if edge.resolution == Some(Resolution::Unresolved) => self.packages[from].missing.push(index),
            None => {}
        }
    }

    /// The nearest package above a file that has the record's label.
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
        let id = PackageRef {
            name: name.to_owned(),
            version: version.map(str::to_owned),
            path: folder.to_owned(),
            origin: Origin::Loose,
            scope,
        };
        let index = self.push(id, label);
        self.loose.insert(label, index);
        index
    }
}
