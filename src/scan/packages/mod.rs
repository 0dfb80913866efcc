//! Builds the package graph of a tree: which packages there are, what they depend on, and which files they own.
//!
//! `discover` finds the packages on disk, and each dependency is linked to the package that Node would find. `locks`
//! adds what the lockfiles know, and `gaps` reports what they lack. `scopes` works out why each package is there, and
//! `records` writes the result.

mod discover;
mod gaps;
mod locks;
mod origin;
mod records;
mod scopes;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

pub(super) use origin::{Origin, managers};

use crate::formats::manifest::{Dependency, DependencyKind, Manifest, naming};
use crate::record::{Owner, Problem};
use crate::scan::resolve::Resolver;
use crate::support::path;

/// How a package comes to be in the graph.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The scanned project, a workspace, or another project in the input.
    Project,
    /// A folder outside `node_modules` that is there only as some package's dependency.
    Linked,
    /// A package in a `node_modules` folder.
    Installed,
    /// A package that a lockfile lists, but that is not installed.
    Locked,
    /// A project that is known only from its lockfile. It has edges, but no record of its own.
    Implied,
}

/// One node of the package graph.
pub(super) struct Package<'a> {
    /// The package's folder, or `<lockfile>!/<name>@<version>` if it is only locked.
    pub path: String,
    pub kind: Kind,
    pub origin: Origin,
    pub manifest: Option<&'a Manifest>,
    pub name: Option<String>,
    pub version: Option<String>,
    /// The label and scopes that the records of its files carry.
    pub owner: Owner,
    license: Option<String>,
    integrity: Option<String>,
    /// Where it comes from, if not from a registry.
    source: Option<String>,
    /// The URL that its lockfile fetches it from.
    pub url: Option<String>,
    /// The lockfile that lists it.
    lockfile: Option<String>,
    /// Whether the walk that assigns scopes starts here.
    is_root: bool,
    /// Whether a lockfile holds it for a dependent that is not known, and that may be in production.
    is_unexplained: bool,
    pub needs: Vec<Requirement>,
}

/// One edge of the package graph: a declared dependency and the package that it leads to.
pub(super) struct Requirement {
    pub dependency: Dependency,
    /// An index into [`Packages::all`], or `None` if the dependency is neither installed nor locked.
    pub to: Option<usize>,
    /// The lockfile that says where it leads; `None` if it was found on disk.
    lockfile: Option<String>,
    /// The lockfile that covers the dependent, but gives this dependency no target.
    unmatched_in: Option<String>,
    /// Whether it is an optional peer that happens to resolve, but that no install adds for this package's sake.
    incidental: bool,
}

/// A copy of another package, with its manifest, inside a package.
pub(super) struct Vendored<'a> {
    pub folder: &'a str,
    pub name: &'a str,
    pub version: Option<&'a str>,
}

/// The package graph of a tree.
#[derive(Default)]
pub(super) struct Packages<'a> {
    /// The projects that another lists as its workspaces.
    workspaces: BTreeSet<String>,
    pub all: Vec<Package<'a>>,
    by_path: FxHashMap<String, usize>,
    pub vendored: Vec<Vendored<'a>>,
    pub problems: Vec<(String, Problem)>,
}

/// The folders of a tree's projects, without the graph of what they need.
pub(crate) struct Layout {
    pub projects: BTreeSet<String>,
    pub workspaces: BTreeSet<String>,
    /// The manifests and workspace lists that cannot be read.
    pub problems: Vec<(String, Problem)>,
}

/// Finds the projects of a tree. It reads no lockfile and links no dependency.
pub(crate) fn layout(resolver: &Resolver) -> Layout {
    let mut packages = Packages::default();
    packages.discover(resolver);
    let own = packages.all.into_iter().filter(|package| matches!(package.kind, Kind::Project | Kind::Linked));
    let projects = own.map(|package| package.path).collect();
    Layout { projects, workspaces: packages.workspaces, problems: packages.problems }
}

static NO_OWNER: Owner = Owner { package: None, scopes: Vec::new() };

impl<'a> Packages<'a> {
    /// Builds the whole graph.
    pub fn find(resolver: &Resolver<'a>) -> Self {
        let mut packages = Self::default();
        packages.discover(resolver);
        packages.link_on_disk(resolver);
        let gaps = packages.merge_lockfiles(resolver);
        packages.link_workspaces();
        packages.report_gaps(gaps);
        packages.assign_scopes();
        packages.assign_origins(resolver);
        packages
    }

    /// Adds a package unless there is one at `path` already, and returns its index.
    fn add(&mut self, path: &str, kind: Kind, name: Option<String>, version: Option<String>) -> usize {
        *self.by_path.entry(path.to_owned()).or_insert_with(|| {
            let label = name.as_deref().map(|name| naming::label(name, version.as_deref()));
            self.all.push(Package {
                path: path.to_owned(),
                kind,
                origin: Origin::Tarball,
                manifest: None,
                name,
                version,
                owner: Owner { package: label, scopes: Vec::new() },
                license: None,
                integrity: None,
                source: None,
                url: None,
                lockfile: None,
                is_root: kind == Kind::Project,
                is_unexplained: false,
                needs: Vec::new(),
            });
            self.all.len() - 1
        })
    }

    /// Returns the packages at `path` and at the folders above it, the nearest first.
    fn enclosing<'s>(&'s self, path: &str) -> impl Iterator<Item = &'s Package<'a>> {
        path::ancestors(path).filter_map(|folder| Some(&self.all[*self.by_path.get(folder)?]))
    }

    /// Returns the package on disk that a path lies in. A project does not own the loose files in its `node_modules`.
    pub fn owner(&self, path: &str) -> Option<&Package<'a>> {
        let package = self.enclosing(path).find(|package| !matches!(package.kind, Kind::Locked | Kind::Implied))?;
        let inner = &path[package.path.trim_end_matches('/').len()..];
        if package.kind != Kind::Installed && inner.contains("/node_modules/") { None } else { Some(package) }
    }

    /// Returns the label and scopes that the records of a path carry.
    pub fn label(&self, path: &str) -> &Owner {
        self.owner(path).map_or(&NO_OWNER, |package| &package.owner)
    }

    /// Returns the index of the package that code in `folder` gets under `name`.
    fn on_disk(&self, resolver: &Resolver, folder: &str, name: &str) -> Option<usize> {
        self.by_path.get(resolver.package_folder(folder, name)?).copied()
    }

    /// Links each dependency to the package that Node would find. Only projects keep their development dependencies.
    fn link_on_disk(&mut self, resolver: &Resolver) {
        for index in 0..self.all.len() {
            let package = &self.all[index];
            let declared = package.manifest.into_iter().flat_map(|manifest| &manifest.dependencies);
            let wanted =
                declared.filter(|declared| package.kind == Kind::Project || declared.kind != DependencyKind::Dev);
            let need = |dependency: &Dependency| Requirement {
                to: self.on_disk(resolver, &package.path, &dependency.name),
                dependency: dependency.clone(),
                lockfile: None,
                unmatched_in: None,
                incidental: false,
            };
            self.all[index].needs = wanted.map(need).collect();
        }
    }

    /// Links each dependency that is neither installed nor locked to the folder or workspace that it names.
    fn link_workspaces(&mut self) {
        // A name that two projects share maps to `None`.
        let mut by_name: FxHashMap<String, Option<usize>> = FxHashMap::default();
        for (index, package) in self.all.iter().enumerate().filter(|(_, package)| package.kind == Kind::Project) {
            if let Some(name) = &package.name {
                by_name.entry(name.clone()).and_modify(|one| *one = None).or_insert(Some(index));
            }
        }
        for (index, package) in self.all.iter_mut().enumerate().filter(|(_, package)| package.kind != Kind::Installed) {
            for need in package.needs.iter_mut().filter(|need| need.to.is_none()) {
                if let Some(folder) = naming::local_path(&need.dependency.spec) {
                    let folder = path::join_within(&package.path, folder);
                    need.to = folder.and_then(|folder| self.by_path.get(&folder).copied());
                } else if package.kind == Kind::Project {
                    need.to = by_name.get(&need.dependency.name).copied().flatten().filter(|&other| other != index);
                }
            }
        }
    }
}
