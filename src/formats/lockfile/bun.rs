//! Reads `bun.lock`, which is JSON with trailing commas.
//!
//! A package's key is the chain of names under which it is installed, such as `a/@s/b`. A dependency is looked up under
//! its dependent's chain first, and then under each shorter one.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::graph::{Importer, Link, Lock, Locked, exact_version, invalid, link_all};
use crate::formats::document::{self, Lenient};
use crate::formats::manifest::{Declared, naming};
use crate::record::{Code, Problem};
use crate::support::path;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    workspaces: BTreeMap<String, Workspace>,
    #[serde(default)]
    packages: BTreeMap<String, Vec<Field>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Workspace {
    name: Lenient<String>,
    version: Lenient<String>,
    #[serde(flatten)]
    declared: Declared,
}

/// One item of a package's entry. The first is `name@reference`. Depending on the kind of package, a registry, the
/// dependencies, and a hash or a tag follow.
#[derive(Deserialize)]
#[serde(untagged)]
enum Field {
    Text(String),
    Declared(Box<Declared>),
}

pub(super) fn read(text: &str) -> Result<Lock, Problem> {
    let file: File = document::typed(document::jsonc(text, Code::LockfileInvalid)?, Code::LockfileInvalid)?;
    if file.workspaces.is_empty() && file.packages.is_empty() {
        return Err(invalid("it has neither workspaces nor packages"));
    }
    let mut lock = Lock::default();
    let mut declared = Vec::new();
    let mut links: FxHashMap<String, Link> = FxHashMap::default();
    for (key, fields) in file.packages {
        let (mut texts, mut dependencies) = (Vec::new(), Vec::new());
        for field in fields {
            match field {
                Field::Text(text) => texts.push(text),
                Field::Declared(fields) => dependencies = fields.into_list(),
            }
        }
        let descriptor = texts.first().and_then(|first| naming::split_descriptor(first));
        let (name, reference) = descriptor.ok_or_else(|| invalid("an entry has no name"))?;
        if let Some(folder) = reference.strip_prefix("workspace:").or(reference.strip_prefix("root:")) {
            links.insert(key, Link::Folder(folder.to_owned()));
            continue;
        }
        let is_hash = |text: &&String| text.starts_with("sha") && text.ends_with('=') || text.starts_with("sha384-");
        let integrity = texts.iter().skip(1).find(is_hash).cloned();
        links.insert(key.clone(), Link::Package(lock.packages.len()));
        let url = texts.get(1).filter(|text| text.contains("://")).cloned();
        lock.packages.push(Locked { integrity, url, ..Locked::new(name, reference) });
        declared.push((key, dependencies));
    }

    let find = |key: &str, name: &str| {
        // A chain can end after any name, but not after a scope.
        let prefixes = key.rmatch_indices('/').map(|(slash, _)| &key[..slash]);
        let shorter = prefixes.filter(|chain| !path::name(chain).starts_with('@'));
        let nested = [key].into_iter().chain(shorter).find_map(|chain| links.get(&format!("{chain}/{name}")));
        nested.or_else(|| links.get(name)).cloned()
    };
    for (package, (key, dependencies)) in lock.packages.iter_mut().zip(declared) {
        package.needs = link_all(dependencies, |dependency| find(&key, &dependency.name));
    }
    for (folder, workspace) in file.workspaces {
        let (name, version) = (workspace.name.text(), exact_version(workspace.version.0));
        let key = if folder.is_empty() { "" } else { name.as_deref().unwrap_or_default() };
        let needs = link_all(workspace.declared.into_list(), |dependency| find(key, &dependency.name));
        lock.importers.push(Importer { folder, name, version, needs, ..Importer::default() });
    }
    Ok(lock)
}
