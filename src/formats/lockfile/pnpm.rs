//! `pnpm-lock.yaml`, versions 5 to 9.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Importer, Link, Lock, Locked, Need, invalid, link_all, unsupported, version};
use crate::formats::document::{self, Entries, Lenient};
use crate::formats::manifest::{Declared, Dependency, DependencyKind, naming};
use crate::record::{Code, Problem};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    lockfile_version: String,
    importers: Option<BTreeMap<String, Option<Project>>>,
    packages: Option<BTreeMap<String, Option<Entry>>>,
    snapshots: Option<BTreeMap<String, Option<Declared>>>,
    /// Before version 9, a single project stands at the top.
    #[serde(flatten)]
    root: Project,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Project {
    specifiers: Entries<String>,
    dependencies: Entries<Reference>,
    optional_dependencies: Entries<Reference>,
    dev_dependencies: Entries<Reference>,
    config_dependencies: Entries<Reference>,
    package_manager_dependencies: Entries<Reference>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reference {
    Plain(String),
    Specified { specifier: String, version: String },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    name: Lenient<String>,
    version: Lenient<String>,
    resolution: Entries<String>,
    #[serde(flatten)]
    declared: Declared,
}

pub(super) fn read(text: &str) -> Result<Lock, Problem> {
    let mut lock = Lock::default();
    let documents = document::yaml(text, Code::LockfileInvalid)?;
    if documents.is_empty() {
        return Err(invalid("it is empty"));
    }
    // The first of two documents locks pnpm itself and its plugins.
    for document in documents {
        let file: File = document::typed(document, Code::LockfileInvalid)?;
        match file.lockfile_version.split('.').next().and_then(|major| major.parse().ok()) {
            Some(major @ 5..=9) => add(&mut lock, file, major),
            Some(_) => return Err(unsupported("pnpm", file.lockfile_version)),
            None => return Err(invalid("it has no lockfileVersion")),
        }
    }
    Ok(lock)
}

fn without_peers(key: &str) -> &str {
    key.split('(').next().unwrap_or(key)
}

/// The name and reference in a key: `/name/1.0.0_peer@2` in version 5, `/name@1.0.0(peer@2)` in 6, and that without the `/` in 9.
fn split_key(key: &str, major: u32) -> Option<(&str, &str)> {
    let key = without_peers(if major < 7 { key.strip_prefix('/')? } else { key.trim_start_matches('/') });
    if major > 5 {
        return naming::split_descriptor(key);
    }
    let (name, rest) = naming::split_specifier(key);
    Some((name, rest.get(1..)?.split('_').next()?))
}

fn add(lock: &mut Lock, file: File, major: u32) {
    let (first, mut declared) = (lock.packages.len(), Vec::new());
    let mut places: FxHashMap<String, usize> = FxHashMap::default();
    for (key, entry) in file.packages.into_iter().flatten() {
        let entry = entry.unwrap_or_default();
        let split = split_key(&key, major);
        let name = entry.name.text().unwrap_or_else(|| split.map_or(key.as_str(), |(name, _)| name).to_owned());
        let mut package = Locked::new(&name, split.map_or(&key, |(_, reference)| reference));
        let field = |name| entry.resolution.get(name);
        // Before version 9, a package of another registry has that registry's host in its key.
        let stated = version(entry.version.0);
        let in_registry = stated.as_ref().is_some_and(|version| {
            ['/', '@'].iter().any(|mark| key.contains(&format!("/{name}{mark}{version}")) && !key.ends_with("gz"))
        });
        if package.version.is_none() && !in_registry {
            let repository = field("repo").map(|repo| {
                format!("git+{}#{}", repo.trim_start_matches("git+"), field("commit").map_or("", String::as_str))
            });
            package.source = repository.or(field("tarball").cloned()).or(package.source);
        } else {
            package.source = None;
        }
        package.version = package.version.or(stated);
        package.integrity = field("integrity").cloned();
        places.insert(key, lock.packages.len());
        lock.packages.push(package);
        declared.push(entry.declared.into_list());
    }

    let link = |folder: &str, name: &str, reference: &str| {
        if let Some(target) = reference.strip_prefix("link:") {
            return Some(Link::Folder(format!("{folder}/{target}")));
        }
        let keys = [
            format!("{name}@{reference}"),
            format!("/{name}@{reference}"),
            format!("/{name}/{reference}"),
            reference.to_owned(),
        ];
        keys.iter()
            .find_map(|key| places.get(key).or_else(|| places.get(without_peers(key))))
            .copied()
            .map(Link::Package)
    };
    // A peer stands twice: with its range, and among the dependencies with the version that it got.
    let needs = |stated: &[Dependency], resolved: Vec<Dependency>| -> Vec<Need> {
        let is_peer =
            |dependency: &&Dependency| matches!(dependency.kind, DependencyKind::Peer | DependencyKind::OptionalPeer);
        let peers: FxHashMap<_, _> = stated.iter().filter(is_peer).map(|peer| (&peer.name, peer)).collect();
        let resolved = resolved.into_iter().filter(|dependency| !is_peer(&dependency)).collect();
        let mut needs = link_all(resolved, |dependency| link(".", &dependency.name, &dependency.spec));
        for need in &mut needs {
            let plain =
                || Dependency { spec: without_peers(&need.dependency.spec).to_owned(), ..need.dependency.clone() };
            need.dependency = peers.get(&need.dependency.name).map_or_else(plain, |&peer| peer.clone());
        }
        needs
    };
    for (package, stated) in lock.packages[first..].iter_mut().zip(&declared) {
        package.needs = needs(stated, stated.clone());
    }
    for (key, snapshot) in file.snapshots.into_iter().flatten() {
        if let Some(&place) = places.get(without_peers(&key)) {
            lock.packages[place]
                .needs
                .extend(needs(&declared[place - first], snapshot.unwrap_or_default().into_list()));
        }
    }

    for (folder, project) in file.importers.unwrap_or_else(|| [(".".to_owned(), Some(file.root))].into()) {
        let Project {
            specifiers,
            dependencies,
            optional_dependencies,
            dev_dependencies,
            config_dependencies,
            package_manager_dependencies,
        } = project.unwrap_or_default();
        let tools = [dev_dependencies, config_dependencies, package_manager_dependencies]
            .map(|entries| (DependencyKind::Dev, entries));
        let mut needs = Vec::new();
        for (kind, entries) in
            [(DependencyKind::Normal, dependencies), (DependencyKind::Optional, optional_dependencies)]
                .into_iter()
                .chain(tools)
        {
            for (name, reference) in entries.0 {
                let (spec, reference) = match reference {
                    Reference::Plain(version) => (specifiers.get(&name).unwrap_or(&version).clone(), version),
                    Reference::Specified { specifier, version } => (specifier, version),
                };
                needs.push(Need { to: link(&folder, &name, &reference), dependency: Dependency { name, spec, kind } });
            }
        }
        lock.importers.push(Importer { folder, needs, ..Importer::default() });
    }
}
