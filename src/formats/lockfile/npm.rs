//! Reads `package-lock.json` and `npm-shrinkwrap.json`, versions 1 to 3.
//!
//! Versions 2 and 3 list each package by the folder that it is installed in. The tree of version 1 is first flattened
//! into that form. A dependency is then linked as Node would find it, in the nearest `node_modules`.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::graph::{Importer, Link, Lock, Locked, exact_version, invalid, is_source, link_all, unsupported};
use crate::formats::document::{self, Entries, Flag, Lenient};
use crate::formats::manifest::{Declared, DependencyKind, License, naming};
use crate::record::{Code, Problem};
use crate::support::path::{self, is_installed};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    lockfile_version: Lenient<u32>,
    packages: Option<BTreeMap<String, Entry>>,
    dependencies: Option<BTreeMap<String, Nested>>,
}

/// An entry of `packages`, in versions 2 and 3.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    name: Lenient<String>,
    version: Lenient<String>,
    resolved: Lenient<String>,
    integrity: Lenient<String>,
    license: Lenient<License>,
    link: Flag,
    workspaces: Option<IgnoredAny>,
    #[serde(flatten)]
    declared: Declared,
}

/// An entry of version 1.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Nested {
    version: String,
    resolved: Lenient<String>,
    integrity: Lenient<String>,
    optional: Flag,
    requires: Entries<String>,
    dependencies: BTreeMap<String, Nested>,
}

pub(super) fn read(text: &str) -> Result<Lock, Problem> {
    let file: File = document::typed(document::json(text, Code::LockfileInvalid)?, Code::LockfileInvalid)?;
    let mut optional = Vec::new();
    let entries = match (file.packages, file.dependencies, file.lockfile_version.0) {
        (Some(packages), ..) => packages,
        (None, _, Some(newer @ 4..)) => return Err(unsupported("npm", newer)),
        (None, None, None) => return Err(invalid("it has neither a lockfileVersion nor packages")),
        (None, nested, _) => {
            let mut entries = BTreeMap::new();
            flatten("", nested.unwrap_or_default(), &mut entries, &mut optional);
            entries
        }
    };
    Ok(build(entries, &optional))
}

/// Adds the tree of version 1 to `entries` by folder, and the folders that it flags as optional to `optional`.
fn flatten(
    parent: &str,
    nested: BTreeMap<String, Nested>,
    entries: &mut BTreeMap<String, Entry>,
    optional: &mut Vec<String>,
) {
    for (alias, package) in nested {
        let folder = format!("{parent}node_modules/{alias}");
        let aliased = package.version.strip_prefix("npm:").and_then(naming::split_descriptor);
        let (name, reference) = aliased.unwrap_or((&alias, &package.version));
        let mut entry = Entry {
            name: Lenient(Some(name.to_owned())),
            version: Lenient(Some(reference.to_owned())),
            integrity: package.integrity,
            resolved: package.resolved,
            ..Entry::default()
        };
        entry.declared.dependencies = package.requires;
        if package.optional.0 {
            optional.push(folder.clone());
        }
        flatten(&format!("{folder}/"), package.dependencies, entries, optional);
        entries.insert(folder, entry);
    }
}

/// Builds the graph. `optional` lists the folders that version 1 flags as optional; it does not say which dependencies
/// are, so that is inferred from their targets.
fn build(entries: BTreeMap<String, Entry>, optional: &[String]) -> Lock {
    let mut links: FxHashMap<String, Link> = FxHashMap::default();
    let mut count = 0;
    for (folder, entry) in entries.iter().filter(|(folder, _)| is_installed(folder)) {
        if entry.link.0 {
            links.insert(folder.clone(), Link::Folder(entry.resolved.0.clone().unwrap_or_default()));
        } else {
            links.insert(folder.clone(), Link::Package(count));
            count += 1;
        }
    }
    let flagged: FxHashSet<_> = optional
        .iter()
        .filter_map(|folder| if let Link::Package(index) = links[folder] { Some(index) } else { None })
        .collect();
    let find = |folder: &str, name: &str| {
        let above = folder.rmatch_indices('/').map(|(slash, _)| &folder[..slash]);
        let nested =
            [folder].into_iter().chain(above).find_map(|base| links.get(&format!("{base}/node_modules/{name}")));
        nested.or_else(|| links.get(&format!("node_modules/{name}"))).cloned()
    };

    let has_workspaces = entries.get("").is_some_and(|root| root.workspaces.is_some());
    let mut lock = Lock::default();
    for (folder, entry) in entries.into_iter().filter(|(_, entry)| !entry.link.0) {
        let bundled = entry.declared.bundled();
        let mut needs = link_all(entry.declared.into_list(), |dependency| find(&folder, &dependency.name));
        if !is_installed(&folder) {
            let name = entry.name.text().or_else(|| name_of_folder(&folder));
            let version = exact_version(entry.version.0);
            lock.importers.push(Importer { folder, name, version, needs, ..Importer::default() });
            continue;
        }
        if !flagged.contains(&lock.packages.len()) {
            for need in &mut needs {
                if need.package_index().is_some_and(|index| flagged.contains(&index)) {
                    need.dependency.kind = DependencyKind::Optional;
                }
            }
        }
        let name =
            entry.name.text().unwrap_or_else(|| folder.rsplit("node_modules/").next().unwrap_or_default().to_owned());
        let plain = Locked::new(&name, &entry.version.0.unwrap_or_default());
        let url = entry.resolved.text();
        lock.packages.push(Locked {
            source: plain.source.clone().or(url.clone().filter(|url| is_source(url) && !url.starts_with("http"))),
            integrity: entry.integrity.text(),
            license: entry.license.0.and_then(License::expression),
            folder: Some(folder),
            url,
            bundled,
            needs,
            ..plain
        });
    }

    // A registry's tarball has a URL too. Only the spec that asks for a package tells the two apart.
    let outside_registry: Vec<_> =
        lock.needs().filter(|need| is_source(&need.dependency.spec)).filter_map(|need| need.package_index()).collect();
    for index in outside_registry {
        let package = &mut lock.packages[index];
        package.source = package.source.take().or_else(|| package.url.clone());
    }
    if !has_workspaces {
        mark_linked_folders(&mut lock);
    }
    let top = |(folder, link): (String, Link)| Some((folder.strip_prefix("node_modules/")?.to_owned(), link));
    lock.descriptors = links.into_iter().filter_map(top).collect();
    lock
}

/// Returns the name that npm leaves out of an entry, because the entry's folder has it: `a` for `x/a`, and `@s/a` for
/// `x/@s/a`.
fn name_of_folder(folder: &str) -> Option<String> {
    let (above, name) = folder.rsplit_once('/').unwrap_or(("", folder));
    let scope = path::name(above);
    let name = if scope.starts_with('@') { format!("{scope}/{name}") } else { name.to_owned() };
    naming::is_name(&name).then_some(name)
}

/// Marks the folders that a `file:` dependency leads to. In a project without workspaces, nothing else installs them.
fn mark_linked_folders(lock: &mut Lock) {
    let mut linked = FxHashSet::default();
    for need in lock.needs().filter(|need| naming::local_path(&need.dependency.spec).is_some()) {
        if let Some(Link::Folder(folder)) = &need.to {
            linked.insert(folder.clone());
        }
    }
    for importer in &mut lock.importers {
        importer.is_linked = !importer.folder.is_empty() && linked.contains(&importer.folder);
    }
}
