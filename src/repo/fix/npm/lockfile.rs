//! A lockfile, and the questions that `fix` asks of it.
//!
//! A copy of a package is one entry of the lockfile, and is identified by its index in `lock.packages`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use node_semver::Version;
use serde_json::Value;

use crate::formats::document;
use crate::formats::lockfile::{Link, Lock, Locked, Need, YarnSettings};
use crate::formats::manifest::{Dependency, DependencyKind, Manifest, naming, range};
use crate::limits;
use crate::record::Code;
use crate::repo::fix::{Conflict, WorkingCopy};
use crate::support::{redact, text};

/// A lockfile, both parsed and as it is written.
pub(super) struct Lockfile {
    pub lock: Lock,
    /// Its text, with `\n` as the line end.
    pub text: String,
    /// Its JSON, which only npm's has.
    pub document: Value,
}

/// A locked package's need for another, with the version that it gets.
pub(super) struct Requirement<'l> {
    /// The `name@version` of the package that has the need.
    pub dependent: String,
    pub need: &'l Need,
    pub gets: Option<Version>,
}

/// Returns whether a dependency is a peer dependency, optional or not.
pub(super) fn is_peer(dependency: &Dependency) -> bool {
    matches!(dependency.kind, DependencyKind::Peer | DependencyKind::OptionalPeer)
}

/// Returns whether `spec` is a version range, and `version` is outside it.
pub(super) fn excludes(spec: &str, version: &Version) -> bool {
    range::parse(spec).is_some_and(|range| !range.satisfies(version))
}

/// Returns the copy that a link leads to, or `None` if it leads to a folder or nowhere.
pub(super) fn linked_copy(link: Option<&Link>) -> Option<usize> {
    if let Some(Link::Package(copy)) = link { Some(*copy) } else { None }
}

/// Returns how deeply a JSON value is nested.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Returns the registry that a tarball's URL belongs to: all that comes before `/<name>/-/`, or else its scheme and host.
fn registry(name: &str, url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let host = rest.split('/').next().unwrap_or(rest);
    let base = rest.split_once(&format!("/{name}/-/")).map_or(host, |(base, _)| base);
    // Yarn's default is another name of npm's.
    Some(
        redact::url(&format!("{scheme}://{base}"))
            .to_lowercase()
            .replace("//registry.yarnpkg.com", "//registry.npmjs.org"),
    )
}

impl Lockfile {
    /// Parses a lockfile within the limits. `name` is the name of its file. Yarn's needs the root's manifest, because
    /// the `resolutions` there decide which entry a dependency leads to.
    pub fn read(name: &str, bytes: &[u8], root: Option<&Manifest>) -> io::Result<Self> {
        let refuse = |cause: String| io::Error::other(format!("cannot use {name}: {cause}"));
        let (size, limit) = (bytes.len() as u64, limits::FIX_LOCKFILE_BYTES);
        if size > limit {
            return Err(refuse(format!("it has {size} bytes, over the limit of {limit}")));
        }
        let text = text::decode(bytes).replace("\r\n", "\n");
        let lock = Lock::parse(name, &text, || YarnSettings::new(root)).map_err(|problem| refuse(problem.message))?;
        let mut document = Value::Null;
        if name.ends_with(".json") {
            document = document::json(&text, Code::LockfileInvalid).map_err(|problem| refuse(problem.message))?;
        }
        let levels = limits::FIX_LOCKFILE_NESTING;
        if depth(&document) > levels {
            return Err(refuse(format!("it is nested deeper than the limit of {levels} levels")));
        }
        Ok(Self { lock, text, document })
    }

    /// Reads the lockfile that the working copy has now.
    pub fn of_copy(copy: &WorkingCopy, name: &str) -> io::Result<Self> {
        let root = Manifest::parse(&text::decode(&copy.read("package.json")?)).ok();
        Self::read(name, &copy.read(name)?, root.as_ref())
    }

    /// Returns the version of a copy, or `None` if the lockfile states no valid one.
    pub fn version(&self, index: usize) -> Option<Version> {
        Version::parse(self.lock.packages[index].version.as_ref()?).ok()
    }

    /// Yields each copy of a package that has a version, with that version.
    pub fn copies<'l>(&'l self, name: &'l str) -> impl Iterator<Item = (usize, Version)> + 'l {
        let copies = (0..self.lock.packages.len()).filter(move |&index| self.lock.packages[index].name == name);
        copies.filter_map(|index| Some((index, self.version(index)?)))
    }

    /// Returns the folder in which npm installs a copy.
    pub fn folder(&self, index: usize) -> &str {
        self.lock.packages[index].folder.as_deref().unwrap_or_default()
    }

    /// Describes a copy as `name@version`, with its folder if the lockfile has that.
    pub fn describe(&self, index: usize) -> String {
        let Locked { name, version, folder, .. } = &self.lock.packages[index];
        let place = folder.as_ref().map(|folder| format!(" at {folder}")).unwrap_or_default();
        naming::label(name, version.as_deref()) + &place
    }

    /// Returns each pair of a package's name and a registry that it comes from.
    fn registries(&self) -> BTreeSet<(&str, String)> {
        let packages = self.lock.packages.iter();
        packages.filter_map(|package| Some((&*package.name, registry(&package.name, package.url.as_ref()?)?))).collect()
    }

    /// Returns a message if a package comes from a registry that `old` does not use, or did not use for that package.
    pub fn new_registry(&self, old: &Self) -> Option<String> {
        let before = old.registries();
        let (hosts, names): (BTreeSet<_>, BTreeSet<_>) = before.iter().map(|(name, host)| (host, *name)).unzip();
        let is_new =
            |pair: &(&str, String)| !hosts.contains(&pair.1) || names.contains(pair.0) && !before.contains(pair);
        let (name, host) = self.registries().into_iter().find(is_new)?;
        let cure = "name the lockfile's own with --registry";
        Some(format!("{name} would come from {host}, which is new to the lockfile; {cure}"))
    }

    /// Returns the peer dependencies that are outside their range, once each copy in `moved` has its new version.
    pub fn conflicts(&self, moved: &BTreeMap<usize, Version>) -> BTreeSet<Conflict> {
        let mut conflicts = BTreeSet::new();
        for Requirement { dependent, need, gets } in self.requirements() {
            let Dependency { name, spec, .. } = &need.dependency;
            if is_peer(&need.dependency)
                && let Some(gets) = linked_copy(need.to.as_ref()).and_then(|copy| moved.get(&copy)).or(gets.as_ref())
                && excludes(spec, gets)
            {
                let (peer, wants) = (name.clone(), spec.clone());
                conflicts.insert(Conflict { dependent, peer, wants, gets: gets.to_string() });
            }
        }
        conflicts
    }

    /// Yields every need of every locked package.
    pub fn requirements(&self) -> impl Iterator<Item = Requirement<'_>> {
        self.lock.packages.iter().flat_map(move |package| {
            package.needs.iter().map(move |need| Requirement {
                dependent: naming::label(&package.name, package.version.as_deref()),
                need,
                gets: linked_copy(need.to.as_ref()).and_then(|copy| self.version(copy)),
            })
        })
    }

    /// Returns a line such as `name 1.0.0 → 1.0.1` for each package whose versions differ from those in `old`.
    pub fn changes(&self, old: &Self) -> Vec<String> {
        let mut all = BTreeMap::<&str, [BTreeSet<&str>; 2]>::new();
        for (side, lockfile) in [old, self].into_iter().enumerate() {
            for package in &lockfile.lock.packages {
                all.entry(&package.name).or_default()[side].insert(package.version.as_deref().unwrap_or("?"));
            }
        }
        let listed = |versions: BTreeSet<&str>| {
            if versions.is_empty() { "none".to_owned() } else { Vec::from_iter(versions).join(", ") }
        };
        all.retain(|_, [old, new]| old != new);
        all.into_iter().map(|(name, [old, new])| format!("{name} {} → {}", listed(old), listed(new))).collect()
    }
}
