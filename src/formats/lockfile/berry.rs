//! Reads the `yarn.lock` of Yarn 2 and later.
//!
//! It is YAML. Each key lists the descriptors (`name@range`) that resolve to one package or workspace, so a dependency
//! is linked by looking its descriptor up. Peers are not locked, and are inferred afterwards.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::graph::{Importer, Link, Lock, Locked, Need, exact_version, invalid, is_peer, link_all};
use crate::formats::document::{self, Lenient};
use crate::formats::manifest::{Declared, Dependency, naming};
use crate::record::{Code, Problem};
use crate::support::path;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    version: Lenient<String>,
    resolution: String,
    #[serde(flatten)]
    declared: Declared,
}

/// Returns a reference without the parameters after `::`, which say who asked for it.
fn without_parameters(reference: &str) -> &str {
    reference.split("::").next().unwrap_or(reference)
}

/// Returns the reference that a `patch:` is applied to. Any other reference is returned as it is.
fn unpatched(reference: &str) -> String {
    let inner = reference.strip_prefix("patch:").and_then(|rest| rest.split('#').next()).map(path::from_url);
    inner.as_deref().and_then(naming::split_descriptor).map_or(reference, |(_, reference)| reference).to_owned()
}

pub(super) fn read(text: &str) -> Result<Lock, Problem> {
    let document = document::yaml(text, Code::LockfileInvalid)?.pop().unwrap_or_default();
    let mut entries: BTreeMap<String, Entry> = document::typed(document, Code::LockfileInvalid)?;
    entries.remove("__metadata");

    let mut lock = Lock::default();
    let mut owners = Vec::new();
    // `resolutions` in the manifest can send a dependency to an entry of another range. Then only its name leads there.
    let mut by_name: FxHashMap<String, Vec<(Option<String>, Link)>> = FxHashMap::default();
    for (descriptors, entry) in entries {
        let (name, reference) =
            naming::split_descriptor(&entry.resolution).ok_or_else(|| invalid("an entry has no resolution"))?;
        let reference = unpatched(without_parameters(reference));
        let stated = exact_version(entry.version.0);
        let link = if let Some(folder) = reference.strip_prefix("workspace:") {
            // Yarn names a project that has no name after its folder, or `root-workspace-…`.
            let name = if name.starts_with("root-workspace-") { None } else { Some(name.to_owned()) };
            lock.importers.push(Importer { folder: folder.to_owned(), name, mixes_kinds: true, ..Importer::default() });
            Link::Folder(folder.to_owned())
        } else {
            let source = (!reference.starts_with("npm:")).then(|| without_parameters(&reference).to_owned());
            lock.packages.push(Locked { name: name.to_owned(), version: stated.clone(), source, ..Locked::default() });
            Link::Package(lock.packages.len() - 1)
        };
        for descriptor in descriptors.split(", ") {
            lock.descriptors.insert(without_parameters(descriptor).to_owned(), link.clone());
        }
        by_name.entry(name.to_owned()).or_default().push((stated, link.clone()));
        owners.push((link, entry.declared.into_list()));
    }

    let find = |dependency: &Dependency| {
        let Dependency { name, spec, .. } = dependency;
        let only_version =
            || by_name.get(name).filter(|all| all.iter().all(|(version, _)| *version == all[0].0)).map(|all| &all[0].1);
        let exact = lock.lookup(dependency).or_else(|| lock.descriptors.get(&format!("{name}@npm:{spec}")));
        if is_peer(dependency) { None } else { exact.or_else(only_version).cloned() }
    };
    let linked: Vec<_> =
        owners.into_iter().map(|(owner, dependencies)| (owner, link_all(dependencies, find))).collect();
    // The importers were added in the order of their entries.
    let mut importers = lock.importers.iter_mut();
    for (owner, needs) in linked {
        if let Link::Package(index) = owner {
            lock.packages[index].needs = needs;
        } else if let Some(importer) = importers.next() {
            importer.needs = needs;
        }
    }
    provide_peers(&mut lock);
    Ok(lock)
}

/// Links each peer dependency to what a dependent has under that name. That may in turn be a peer of the dependent, so
/// this takes several rounds.
fn provide_peers(lock: &mut Lock) {
    const MAX_ROUNDS: usize = 8;
    for _ in 0..MAX_ROUNDS {
        let mut provided = Vec::new();
        let of_importers = lock.importers.iter().map(|importer| &importer.needs);
        for needs in of_importers.chain(lock.packages.iter().map(|package| &package.needs)) {
            let available: FxHashMap<_, _> =
                needs.iter().filter_map(|Need { dependency, to }| Some((&dependency.name, to.as_ref()?))).collect();
            for index in needs.iter().filter_map(Need::package_index) {
                for (position, need) in lock.packages[index].needs.iter().enumerate() {
                    if need.to.is_none()
                        && is_peer(&need.dependency)
                        && let Some(&link) = available.get(&need.dependency.name)
                    {
                        provided.push((index, position, link.clone()));
                    }
                }
            }
        }
        if provided.is_empty() {
            return;
        }
        for (index, position, link) in provided {
            lock.packages[index].needs[position].to.get_or_insert(link);
        }
    }
}
