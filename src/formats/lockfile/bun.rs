//! `bun.lock`: JSON with trailing commas, keyed by the chain of names under which a package lies.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Importer, Link, Lock, Locked, invalid, link_all, version};
use crate::formats::document::{self, Lenient};
use crate::formats::manifest::{Declared, naming};
use crate::record::{Code, Problem};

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

/// An entry is `name@reference`, then by its kind a registry, the dependencies, and a hash or a tag.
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
    let (mut lock, mut declared) = (Lock::default(), Vec::new());
    let mut links: FxHashMap<String, Link> = FxHashMap::default();
    for (key, fields) in file.packages {
        let (mut texts, mut dependencies) = (Vec::new(), Vec::new());
        for field in fields {
            match field {
                Field::Text(text) => texts.push(text),
                Field::Declared(fields) => dependencies = fields.into_list(),
            }
        }
        let (name, reference) = texts
            .first()
            .and_then(|first| naming::split_descriptor(first))
            .ok_or_else(|| invalid("an entry has no name"))?;
        if let Some(folder) = reference.strip_prefix("workspace:").or(reference.strip_prefix("root:")) {
            links.insert(key, Link::Folder(folder.to_owned()));
            continue;
        }
        let integrity = texts
            .iter()
            .skip(1)
            .find(|text| text.starts_with("sha") && text.ends_with('=') || text.starts_with("sha384-"))
            .cloned();
        links.insert(key.clone(), Link::Package(lock.packages.len()));
        lock.packages.push(Locked { integrity, ..Locked::new(name, reference) });
        declared.push((key, dependencies));
    }

    let find = |key: &str, name: &str| {
        // A chain can end after any name, but not after a scope.
        let ends = key
            .rmatch_indices('/')
            .map(|(slash, _)| &key[..slash])
            .filter(|chain| !crate::support::path::name(chain).starts_with('@'));
        [key]
            .into_iter()
            .chain(ends)
            .find_map(|chain| links.get(&format!("{chain}/{name}")))
            .or_else(|| links.get(name))
            .cloned()
    };
    for (package, (key, dependencies)) in lock.packages.iter_mut().zip(declared) {
        package.needs = link_all(dependencies, |dependency| find(&key, &dependency.name));
    }
    for (folder, workspace) in file.workspaces {
        let name = workspace.name.text();
        let key = name.as_deref().filter(|_| !folder.is_empty()).unwrap_or_default();
        let needs = link_all(workspace.declared.into_list(), |dependency| find(key, &dependency.name));
        lock.importers.push(Importer {
            folder,
            name,
            version: version(workspace.version.0),
            needs,
            mixes_kinds: false,
        });
    }
    Ok(lock)
}
