//! The graph that every lockfile reader builds, and the helpers that the readers share.

use rustc_hash::FxHashMap;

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
    /// The `resolved` field of npm's lockfile.
    pub url: Option<String>,
    /// The folder in which npm installs the package, relative to the lockfile.
    pub folder: Option<String>,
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
}

impl Need {
    /// Returns the index of the target in [`Lock::packages`], if the target is a package.
    pub(super) fn package_index(&self) -> Option<usize> {
        if let Some(Link::Package(index)) = self.to { Some(index) } else { None }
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
