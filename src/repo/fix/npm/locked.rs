//! A lockfile of npm, and the rules that a new one must keep.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use node_semver::Version;
use serde_json::Value;

use crate::formats::document;
use crate::formats::lockfile::{Link, Lock, Need};
use crate::formats::manifest::{DependencyKind, naming, range};
use crate::limits;
use crate::record::Code;
use crate::repo::fix::Conflict;
use crate::support::{redact, text};

pub(super) struct Locked {
    pub lock: Lock,
    pub document: Value,
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The scheme and host of a URL, and the path before a registry's `<name>/-/`.
fn registry(name: &str, url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let base = rest
        .split_once(&format!("/{name}/-/"))
        .map_or_else(|| rest.split('/').next().unwrap_or(rest), |(base, _)| base);
    Some(redact::url(&format!("{scheme}://{base}")).to_lowercase())
}

impl Locked {
    pub fn read(name: &str, bytes: &[u8]) -> io::Result<Self> {
        let refuse = |cause: String| io::Error::other(format!("cannot use {name}: {cause}"));
        if bytes.len() as u64 > limits::FIX_LOCKFILE_BYTES {
            return Err(refuse(format!(
                "it has {} bytes, over the limit of {}",
                bytes.len(),
                limits::FIX_LOCKFILE_BYTES
            )));
        }
        let text = text::decode(bytes);
        let lock = Lock::parse("package-lock.json", &text).map_err(|problem| refuse(problem.message))?;
        let document = document::json(&text, Code::LockfileInvalid).map_err(|problem| refuse(problem.message))?;
        match depth(&document) > limits::FIX_LOCKFILE_NESTING {
            true => {
                Err(refuse(format!("it is nested deeper than the limit of {} levels", limits::FIX_LOCKFILE_NESTING)))
            }
            false => Ok(Self { lock, document }),
        }
    }

    pub fn version(&self, index: usize) -> Option<Version> {
        Version::parse(self.lock.packages[index].version.as_ref()?).ok()
    }

    /// Each copy of a package, by its place in the lock.
    pub fn copies<'l>(&'l self, name: &'l str) -> impl Iterator<Item = (usize, Version)> + 'l {
        (0..self.lock.packages.len())
            .filter(move |&index| self.lock.packages[index].name == name)
            .filter_map(|index| Some((index, self.version(index)?)))
    }

    pub fn folder(&self, index: usize) -> &str {
        self.lock.packages[index].folder.as_deref().unwrap_or_default()
    }

    /// Each package's name with a registry that it comes from.
    pub fn registries(&self) -> BTreeSet<(&str, String)> {
        self.lock
            .packages
            .iter()
            .filter_map(|package| Some((&*package.name, registry(&package.name, package.url.as_ref()?)?)))
            .collect()
    }

    /// A registry that `old` lacks, or that it did not have for that package.
    pub fn new_registry(&self, old: &Self) -> Option<String> {
        let before = old.registries();
        let (hosts, names): (BTreeSet<_>, BTreeSet<_>) = before.iter().map(|(name, host)| (host, *name)).unzip();
        let (name, host) = self
            .registries()
            .into_iter()
            .find(|pair| !hosts.contains(&pair.1) || names.contains(pair.0) && !before.contains(pair))?;
        Some(format!(
            "{name} would come from {host}, which is new to the lockfile; name the lockfile's own with --registry"
        ))
    }

    /// The peers that are outside their range, once each copy in `moved` has that version.
    pub fn conflicts(&self, moved: &BTreeMap<usize, Version>) -> BTreeSet<Conflict> {
        let packages = self.lock.packages.iter().map(|it| (naming::label(&it.name, it.version.as_deref()), &it.needs));
        let mut all = BTreeSet::new();
        for (dependent, needs) in packages {
            for need in needs
                .iter()
                .filter(|need| matches!(need.dependency.kind, DependencyKind::Peer | DependencyKind::OptionalPeer))
            {
                let Some(Link::Package(index)) = need.to else { continue };
                let gets = moved.get(&index).cloned().or_else(|| self.version(index));
                if let Some(gets) =
                    gets.filter(|gets| range::parse(&need.dependency.spec).is_some_and(|range| !range.satisfies(gets)))
                {
                    all.insert(Conflict {
                        dependent: dependent.clone(),
                        peer: need.dependency.name.clone(),
                        wants: need.dependency.spec.clone(),
                        gets: gets.to_string(),
                    });
                }
            }
        }
        all
    }

    /// Each package that needs another: its name and version, the need, and the version that it gets.
    pub fn needs(&self) -> impl Iterator<Item = (String, &Need, Option<Version>)> {
        self.lock.packages.iter().flat_map(move |package| {
            let gets = |need: &Need| if let Some(Link::Package(index)) = need.to { self.version(index) } else { None };
            package
                .needs
                .iter()
                .map(move |need| (naming::label(&package.name, package.version.as_deref()), need, gets(need)))
        })
    }

    /// Each package whose versions differ, as `name 1.0.0 → 1.0.1`.
    pub fn changes(&self, old: &Self) -> Vec<String> {
        let mut all = BTreeMap::<&str, [BTreeSet<&str>; 2]>::new();
        for (side, package) in [old, self]
            .into_iter()
            .enumerate()
            .flat_map(|(side, locked)| locked.lock.packages.iter().map(move |package| (side, package)))
        {
            all.entry(&package.name).or_default()[side].insert(package.version.as_deref().unwrap_or("?"));
        }
        let listed = |versions: BTreeSet<&str>| {
            if versions.is_empty() { "none".to_owned() } else { Vec::from_iter(versions).join(", ") }
        };
        all.into_iter()
            .filter(|(_, [old, new])| old != new)
            .map(|(name, [old, new])| format!("{name} {} → {}", listed(old), listed(new)))
            .collect()
    }
}
