//! The packages of a tree: which there are, what they need, why they are there and which files they own.

mod discover;
mod locks;
mod records;
mod scopes;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

pub(super) use discover::Vendored;

use crate::formats::manifest::{Dependency, Manifest, naming};
use crate::record::{Owner, Problem};
use crate::scan::resolve::Resolver;
use crate::support::path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The scanned project, a workspace, or another project in the input.
    Project,
    /// A folder outside `node_modules` that is there only as some package's dependency.
    Linked,
    Installed,
    /// Locked, but not installed.
    Locked,
    /// A project that only its lockfile tells of. It has edges, but no record of its own.
    Implied,
}

pub(super) struct Package<'a> {
    pub path: String,
    pub kind: Kind,
    pub manifest: Option<&'a Manifest>,
    pub name: Option<String>,
    pub version: Option<String>,
    /// What its files' records carry.
    pub owner: Owner,
    license: Option<String>,
    integrity: Option<String>,
    /// Where it comes from, if not from a registry.
    source: Option<String>,
    /// The lockfile that lists it.
    lockfile: Option<String>,
    /// The walk that gives scopes starts here.
    is_root: bool,
    pub needs: Vec<Need>,
}

pub(super) struct Need {
    pub dependency: Dependency,
    pub to: Option<usize>,
    /// The lockfile that says where it leads; `None` if it was found on disk.
    lockfile: Option<String>,
    /// An optional peer that happens to be in reach, but that no install adds for this package's sake.
    incidental: bool,
}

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

pub(crate) fn layout(resolver: &Resolver) -> Layout {
    let mut packages = Packages::default();
    packages.discover(resolver);
    let own = packages.all.into_iter().filter(|package| matches!(package.kind, Kind::Project | Kind::Linked));
    Layout {
        projects: own.map(|package| package.path).collect(),
        workspaces: packages.workspaces,
        problems: packages.problems,
    }
}

static NOBODY: Owner = Owner { package: None, scopes: Vec::new() };

impl<'a> Packages<'a> {
    pub fn find(resolver: &Resolver<'a>) -> Self {
        let mut packages = Self::default();
        packages.discover(resolver);
        packages.link_on_disk(resolver);
        packages.merge_lockfiles(resolver);
        packages.link_workspaces();
        packages.assign_scopes();
        packages
    }

    fn add(
        &mut self,
        path: &str,
        kind: Kind,
        manifest: Option<&'a Manifest>,
        identity: (Option<String>, Option<String>),
    ) -> usize {
        *self.by_path.entry(path.to_owned()).or_insert_with(|| {
            let (name, version) = identity;
            self.all.push(Package {
                path: path.to_owned(),
                kind,
                manifest,
                owner: Owner {
                    package: name.as_deref().map(|name| naming::label(name, version.as_deref())),
                    scopes: Vec::new(),
                },
                name,
                version,
                license: manifest.and_then(|manifest| manifest.license.clone()),
                integrity: None,
                source: None,
                lockfile: None,
                is_root: kind == Kind::Project,
                needs: Vec::new(),
            });
            self.all.len() - 1
        })
    }

    /// The package on disk that a path lies in. A project does not own what is loose in its `node_modules`.
    pub fn owner(&self, path: &str) -> Option<&Package<'a>> {
        let on_disk = |folder| {
            self.by_path
                .get(folder)
                .map(|&index| &self.all[index])
                .filter(|package| !matches!(package.kind, Kind::Locked | Kind::Implied))
        };
        let package = path::ancestors(path).find_map(on_disk)?;
        let loose = || {
            package.kind != Kind::Installed
                && path[package.path.len() - usize::from(package.path == "/")..].contains("/node_modules/")
        };
        (!loose()).then_some(package)
    }

    /// What the records of a path carry.
    pub fn label(&self, path: &str) -> &Owner {
        self.owner(path).map_or(&NOBODY, |package| &package.owner)
    }

    fn on_disk(&self, resolver: &Resolver, folder: &str, name: &str) -> Option<usize> {
        self.by_path.get(resolver.package_folder(folder, name)?).copied()
    }

    /// Leads each dependency to the package that Node would find for it.
    fn link_on_disk(&mut self, resolver: &Resolver) {
        for index in 0..self.all.len() {
            let package = &self.all[index];
            let declared = package.manifest.into_iter().flat_map(|manifest| &manifest.dependencies);
            let wanted = declared.filter(|dependency| {
                package.kind == Kind::Project || dependency.kind != crate::formats::manifest::DependencyKind::Dev
            });
            let need = |dependency: &Dependency| Need {
                to: self.on_disk(resolver, &package.path, &dependency.name),
                dependency: dependency.clone(),
                lockfile: None,
                incidental: false,
            };
            self.all[index].needs = wanted.map(need).collect();
        }
    }

    /// Leads a project's dependency that is neither installed nor locked to the folder or workspace that it names.
    fn link_workspaces(&mut self) {
        let mut by_name: FxHashMap<String, Option<usize>> = FxHashMap::default();
        for (index, package) in self.all.iter().enumerate().filter(|(_, package)| package.kind == Kind::Project) {
            if let Some(name) = &package.name {
                by_name.entry(name.clone()).and_modify(|one| *one = None).or_insert(Some(index));
            }
        }
        for (index, package) in self.all.iter_mut().enumerate().filter(|(_, package)| package.kind != Kind::Installed) {
            for need in package.needs.iter_mut().filter(|need| need.to.is_none()) {
                need.to = match naming::local_path(&need.dependency.spec) {
                    Some(folder) => {
                        path::join_within(&package.path, folder).and_then(|folder| self.by_path.get(&folder).copied())
                    }
                    None => by_name
                        .get(&need.dependency.name)
                        .copied()
                        .flatten()
                        .filter(|&other| other != index && package.kind == Kind::Project),
                };
            }
        }
    }
}
