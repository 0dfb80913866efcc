//! Reads `pnpm-lock.yaml`, versions 5 to 9.
//!
//! `packages` lists each package under a key made of its name and version. Version 9 keeps their dependencies apart in
//! `snapshots`, once for each set of peers. `importers` lists the projects.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::graph::{Importer, Link, Lock, Locked, Need, exact_version, invalid, is_peer, link_all, unsupported};
use crate::formats::document::{self, Entries, Flag, Lenient};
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

/// What a project's dependency is locked to. Version 5 keeps the specifier apart, in `specifiers`.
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
    /// Before version 9, this marks a package that only development needs.
    dev: Flag,
    #[serde(flatten)]
    declared: Declared,
}

pub(super) fn read(text: &str) -> Result<Lock, Problem> {
    let mut lock = Lock { locks_every_dependency: true, ..Lock::default() };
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
    name_by_dependents(&mut lock);
    // pnpm keeps no package that nothing depends on, so the entry of its dependent is lost.
    let needed: FxHashSet<_> = lock.needs().filter_map(Need::package_index).collect();
    lock.unexplained.extend((0..lock.packages.len()).filter(|index| !needed.contains(index)));
    Ok(lock)
}

/// Gives each package that has only its key for a name the name under which a dependent installs it.
fn name_by_dependents(lock: &mut Lock) {
    let mut names = BTreeMap::new();
    for need in lock.needs() {
        if let Some(index) = need.package_index()
            && lock.packages[index].source.is_some()
            && !naming::is_name(&lock.packages[index].name)
        {
            names.entry(index).or_insert_with(|| need.dependency.name.clone());
        }
    }
    for (index, name) in names {
        lock.packages[index].name = name;
    }
}

/// Returns a key or reference without the peers that follow it in parentheses.
fn without_peers(key: &str) -> &str {
    key.split('(').next().unwrap_or(key)
}

/// Splits a key into the name and the reference. Returns `None` for a repository, tarball or folder before version 9.
///
/// A key is `/name/1.0.0_peer@2` in version 5, `/name@1.0.0(peer@2)` in version 6, and that without the `/` in version
/// 9. Before version 9, a package of another registry than the project's has that registry's host before the `/`.
fn split_key(key: &str, major: u32) -> Option<(&str, &str)> {
    let key = without_peers(key);
    if major > 6 {
        return naming::split_descriptor(key.trim_start_matches('/'));
    }
    let (host, key) = key.split_once('/')?;
    let (name, reference) = if major == 6 {
        naming::split_descriptor(key)?
    } else {
        let (name, rest) = naming::split_specifier(key);
        (name, rest.get(1..)?.split('_').next()?)
    };
    let is_in_registry = !host.starts_with("file:") && naming::is_name(name) && naming::is_version(reference);
    if host.is_empty() || is_in_registry { Some((name, reference)) } else { None }
}

/// Returns the package that an entry of `packages` describes, without its dependencies.
fn package(key: &str, entry: &Entry, major: u32) -> Locked {
    let (name_in_key, reference) = split_key(key, major).unwrap_or((key, key));
    let name = entry.name.clone().text().unwrap_or_else(|| name_in_key.to_owned());
    let mut package = Locked::new(&name, reference);
    let field = |name| entry.resolution.get(name);
    // The address of a registry may have a path, and then the key holds more than its host.
    let stated = exact_version(entry.version.0.clone());
    let in_registry = stated.as_ref().is_some_and(|version| {
        ['/', '@'].iter().any(|mark| key.contains(&format!("/{name}{mark}{version}")) && !key.ends_with("gz"))
    });
    if package.version.is_none() && !in_registry {
        let commit = field("commit").map_or("", String::as_str);
        let repository = field("repo").map(|repo| format!("git+{}#{commit}", repo.trim_start_matches("git+")));
        package.source = repository.or(field("tarball").cloned()).or(package.source);
    } else {
        package.source = None;
    }
    let integrity = field("integrity").cloned();
    package.url = field("tarball").cloned();
    Locked { version: package.version.or(stated), integrity, bundled: entry.declared.bundled(), ..package }
}

/// Adds the packages and projects of one YAML document to `lock`.
fn add(lock: &mut Lock, file: File, major: u32) {
    let first = lock.packages.len();
    let mut declared = Vec::new();
    let mut by_key: FxHashMap<String, usize> = FxHashMap::default();
    let entries = file.packages.unwrap_or_default();
    let marks_dev = entries.values().flatten().any(|entry| entry.dev.0);
    for (key, entry) in entries {
        lock.is_cut |= entry.is_none();
        let entry = entry.unwrap_or_default();
        // Production needs such a package, even if the edge that shows why is lost.
        if marks_dev && !entry.dev.0 {
            lock.unexplained.push(lock.packages.len());
        }
        lock.packages.push(package(&key, &entry, major));
        by_key.insert(key, lock.packages.len() - 1);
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
        let index = keys.iter().find_map(|key| by_key.get(key).or_else(|| by_key.get(without_peers(key))))?;
        Some(Link::Package(*index))
    };
    // A peer is listed twice: with its range, and among the dependencies with the version that it got.
    let needs = |stated: &[Dependency], resolved: Vec<Dependency>| -> Vec<Need> {
        let peers: FxHashMap<_, _> =
            stated.iter().filter(|peer| is_peer(peer)).map(|peer| (&peer.name, peer)).collect();
        let resolved = resolved.into_iter().filter(|dependency| !is_peer(dependency)).collect();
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
    let mut with_snapshot = FxHashSet::default();
    for (key, snapshot) in file.snapshots.into_iter().flatten() {
        // A package without dependencies has `{}` here.
        lock.is_cut |= snapshot.is_none();
        if let Some(&index) = by_key.get(without_peers(&key)) {
            with_snapshot.insert(index);
            let resolved = snapshot.unwrap_or_default().into_list();
            lock.packages[index].needs.extend(needs(&declared[index - first], resolved));
        }
    }
    lock.is_cut |= major >= 9 && with_snapshot.len() < by_key.len();

    for (folder, project) in file.importers.unwrap_or_else(|| [(".".to_owned(), Some(file.root))].into()) {
        let project = project.unwrap_or_default();
        let mut needs = Vec::new();
        for (kind, entries) in [
            (DependencyKind::Normal, project.dependencies),
            (DependencyKind::Optional, project.optional_dependencies),
            (DependencyKind::Dev, project.dev_dependencies),
            (DependencyKind::Dev, project.config_dependencies),
            (DependencyKind::Dev, project.package_manager_dependencies),
        ] {
            for (name, reference) in entries.0 {
                let (spec, reference) = match reference {
                    Reference::Plain(version) => (project.specifiers.get(&name).unwrap_or(&version).clone(), version),
                    Reference::Specified { specifier, version } => (specifier, version),
                };
                needs.push(Need { to: link(&folder, &name, &reference), dependency: Dependency { name, spec, kind } });
            }
        }
        lock.importers.push(Importer { folder, needs, ..Importer::default() });
    }
}
