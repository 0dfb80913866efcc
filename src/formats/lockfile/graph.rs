//! The graph that every lockfile reader builds, and the helpers that the readers share.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::formats::manifest::{Dependency, DependencyKind, naming};
use crate::record::{Code, Problem};

/// The dependency graph of one lockfile.
#[derive(Debug, Default)]
pub struct Lock {
    pub packages: Vec<Locked>,
    /// The project and its workspaces, where the format lists them.
    pub importers: Vec<Importer>,
    /// Whether the format lists no peers, and its manager keeps an optional peer wherever one can be resolved.
    pub keeps_optional_peers: bool,
    /// Whether the file ends in the middle of an entry.
    pub is_cut: bool,
    /// The indices of the packages that production may need through a dependent which the lockfile does not name.
    pub unexplained: Vec<usize>,
    /// Whether the format has an entry for every dependency that it lists, other than peers.
    pub(super) locks_every_dependency: bool,
    /// Maps `name@spec`, or a bare name, to its target. Formats without importers need it.
    pub(super) descriptors: FxHashMap<String, Link>,
}

/// One package in a lockfile.
#[derive(Debug, Default)]
pub struct Locked {
    pub name: String,
    /// Only an exact version that the lockfile states.
    pub version: Option<String>,
    pub integrity: Option<String>,
    pub license: Option<String>,
    /// Where the package comes from, if not from a registry.
    pub source: Option<String>,
    /// The URL of its tarball, where the lockfile states one.
    pub url: Option<String>,
    /// The folder in which npm installs the package, relative to the lockfile.
    pub folder: Option<String>,
    /// The names of the dependencies that come inside its tarball. They need no entry of their own.
    pub bundled: BTreeSet<String>,
    pub needs: Vec<Need>,
}

/// A project or workspace whose dependencies the lockfile records.
#[derive(Debug, Default)]
pub struct Importer {
    /// The project's folder, relative to the lockfile.
    pub folder: String,
    pub name: Option<String>,
    pub version: Option<String>,
    pub needs: Vec<Need>,
    /// Whether the format fails to tell development dependencies from others.
    pub mixes_kinds: bool,
    /// Whether it is no workspace, but a folder that is there only as a dependency.
    pub is_linked: bool,
}

/// A dependency, with the target that the lockfile gives it, if any.
#[derive(Clone, Debug)]
pub struct Need {
    pub dependency: Dependency,
    pub to: Option<Link>,
}

/// The target of a dependency.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    /// An index into [`Lock::packages`].
    Package(usize),
    /// A workspace or a linked folder, relative to the lockfile.
    Folder(String),
}

impl Lock {
    /// Returns what a project's dependency is locked to, in a format without importers.
    pub fn lookup(&self, dependency: &Dependency) -> Option<&Link> {
        self.descriptors
            .get(&format!("{}@{}", dependency.name, dependency.spec))
            .or_else(|| self.descriptors.get(&dependency.name))
    }

    /// Yields the dependencies of all packages and projects.
    pub(super) fn needs(&self) -> impl Iterator<Item = &Need> {
        let of_packages = self.packages.iter().flat_map(|package| &package.needs);
        of_packages.chain(self.importers.iter().flat_map(|importer| &importer.needs))
    }

    /// Yields the names of the dependencies that should have an entry, and have none.
    pub fn missing(&self) -> impl Iterator<Item = &str> {
        let of_packages = self
            .packages
            .iter()
            .flat_map(|package| package.needs.iter().filter(|need| !package.bundled.contains(&need.dependency.name)));
        let needs = of_packages.chain(self.importers.iter().flat_map(|importer| &importer.needs));
        let is_missing = |need: &&Need| self.locks_every_dependency && need.to.is_none() && !is_peer(&need.dependency);
        needs.filter(is_missing).map(|need| need.dependency.name.as_str())
    }

    /// Returns the indices of the packages that have a descriptor which no package and none of `direct` asks for. It
    /// is for a format without importers, in which such a descriptor may be that of a workspace outside the input.
    pub fn unasked<'d>(&'d self, direct: impl Iterator<Item = &'d Dependency>) -> Vec<usize> {
        let dependencies = self.needs().map(|need| &need.dependency).chain(direct);
        let asked: FxHashSet<_> = dependencies.map(|dependency| (&*dependency.name, &*dependency.spec)).collect();
        // A local path is spelled in one way in a workspace, and in another in the lockfile.
        let is_unasked = |descriptor: &str| {
            naming::split_descriptor(descriptor)
                .is_some_and(|(name, spec)| naming::local_path(spec).is_none() && !asked.contains(&(name, spec)))
        };
        let unasked = self.descriptors.iter().filter(|(descriptor, _)| is_unasked(descriptor));
        unasked.filter_map(|(_, link)| link.package_index()).collect()
    }
}

impl Link {
    /// Returns the index into [`Lock::packages`], if the target is a package.
    pub(super) fn package_index(&self) -> Option<usize> {
        if let Self::Package(index) = self { Some(*index) } else { None }
    }
}

impl Need {
    /// Returns the index of the target in [`Lock::packages`], if the target is a package.
    pub(super) fn package_index(&self) -> Option<usize> {
        self.to.as_ref()?.package_index()
    }
}

impl Locked {
    /// Creates a package from a reference, which is an exact version or else may say where the package comes from.
    pub(super) fn new(name: &str, reference: &str) -> Self {
        let exact = naming::is_version(reference);
        let source = is_source(reference).then(|| reference.to_owned());
        Self { name: name.to_owned(), version: exact.then(|| reference.to_owned()), source, ..Self::default() }
    }
}

/// Returns whether a spec names a repository, a URL or a file, and not a registry's range, tag or alias.
pub(super) fn is_source(spec: &str) -> bool {
    !["npm:", "jsr:", "catalog:", "workspace:", "patch:"].iter().any(|protocol| spec.starts_with(protocol))
        && spec.contains([':', '/'])
}

/// Keeps the text only if it is an exact version, and not Yarn's placeholder for a workspace.
pub(super) fn exact_version(text: Option<String>) -> Option<String> {
    text.filter(|text| naming::is_version(text) && text != "0.0.0-use.local")
}

pub(super) fn is_peer(dependency: &Dependency) -> bool {
    matches!(dependency.kind, DependencyKind::Peer | DependencyKind::OptionalPeer)
}

/// Pairs each dependency with the target that `link` finds for it.
pub(super) fn link_all(dependencies: Vec<Dependency>, mut link: impl FnMut(&Dependency) -> Option<Link>) -> Vec<Need> {
    dependencies.into_iter().map(|dependency| Need { to: link(&dependency), dependency }).collect()
}

pub(super) fn invalid(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::LockfileInvalid, message)
}

pub(super) fn unsupported(manager: &str, version: impl std::fmt::Display) -> Problem {
    let message = format!("version {version} of {manager}'s lockfile is not known to this release");
    Problem::new(Code::LockfileUnsupported, message)
}
