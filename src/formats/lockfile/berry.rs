//! `yarn.lock` of Yarn 2 and later.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Importer, Link, Lock, Locked, Need, invalid, link_all, version};
use crate::formats::document::{self, Lenient};
use crate::formats::manifest::{Declared, Dependency, DependencyKind, naming};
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

/// Without the parameters after `::`, which say who asked.
fn plain(reference: &str) -> &str {
    reference.split("::").next().unwrap_or(reference)
}

/// The reference that a `patch:` is applied to.
fn unpatched(reference: &str) -> String {
    let inner = reference.strip_prefix("patch:").and_then(|rest| rest.split('#').next()).map(path::from_url);
    inner.as_deref().and_then(naming::split_descriptor).map_or(reference, |(_, reference)| reference).to_owned()
}

pub(super) fn read(text: &str) -> Result<Lock, Problem> {
    let document = document::yaml(text, Code::LockfileInvalid)?.pop().unwrap_or_default();
    let mut entries: BTreeMap<String, Entry> = document::typed(document, Code::LockfileInvalid)?;
    entries.remove("__metadata");

    let (mut lock, mut owners) = (Lock::default(), Vec::new());
    // `resolutions` in the manifest can send a dependency to an entry of another range. Then only its name leads there.
    let mut by_name: FxHashMap<String, Vec<(Option<String>, Link)>> = FxHashMap::default();
    for (descriptors, entry) in entries {
        let (name, reference) =
            naming::split_descriptor(&entry.resolution).ok_or_else(|| invalid("an entry has no resolution"))?;
        let (reference, stated) = (unpatched(plain(reference)), version(entry.version.0));
        let link = if let Some(folder) = reference.strip_prefix("workspace:") {
            // Yarn names a project that has no name after its folder, or `root-workspace-…`.
            let name = Some(name.to_owned()).filter(|name| !name.starts_with("root-workspace-"));
            lock.importers.push(Importer { folder: folder.to_owned(), name, mixes_kinds: true, ..Importer::default() });
            Link::Folder(folder.to_owned())
        } else {
            let source = (!reference.starts_with("npm:")).then(|| plain(&reference).to_owned());
            lock.packages.push(Locked { name: name.to_owned(), version: stated.clone(), source, ..Locked::default() });
            Link::Package(lock.packages.len() - 1)
        };
        lock.descriptors.extend(descriptors.split(", ").map(|descriptor| (plain(descriptor).to_owned(), link.clone())));
        by_name.entry(name.to_owned()).or_default().push((stated, link.clone()));
        owners.push((link, entry.declared.into_list()));
    }

    let is_peer =
        |dependency: &Dependency| matches!(dependency.kind, DependencyKind::Peer | DependencyKind::OptionalPeer);
    let find = |dependency: &Dependency| {
        let Dependency { name, spec, .. } = dependency;
        let only =
            || by_name.get(name).filter(|all| all.iter().all(|(version, _)| *version == all[0].0)).map(|all| &all[0].1);
        let exact = lock.lookup(dependency).or_else(|| lock.descriptors.get(&format!("{name}@npm:{spec}")));
        exact.or_else(only).filter(|_| !is_peer(dependency)).cloned()
    };
    let linked: Vec<_> =
        owners.into_iter().map(|(owner, dependencies)| (owner, link_all(dependencies, find))).collect();
    let mut importers = lock.importers.iter_mut();
    for (owner, needs) in linked {
        match owner {
            Link::Package(index) => lock.packages[index].needs = needs,
            Link::Folder(_) => importers.next().into_iter().for_each(|importer| importer.needs = needs.clone()),
        }
    }
    provide_peers(&mut lock, is_peer);
    Ok(lock)
}

/// A peer is whatever a dependent has under that name, which may in turn be a peer of the dependent.
fn provide_peers(lock: &mut Lock, is_peer: impl Fn(&Dependency) -> bool) {
    const LEVELS: usize = 8;
    for _ in 0..LEVELS {
        let mut provided = Vec::new();
        for needs in lock
            .importers
            .iter()
            .map(|importer| &importer.needs)
            .chain(lock.packages.iter().map(|package| &package.needs))
        {
            let has: FxHashMap<_, _> =
                needs.iter().filter_map(|Need { dependency, to }| Some((&dependency.name, to.as_ref()?))).collect();
            for index in needs
                .iter()
                .filter_map(|need| if let Some(Link::Package(index)) = need.to { Some(index) } else { None })
            {
                let open = lock.packages[index]
                    .needs
                    .iter()
                    .enumerate()
                    .filter(|(_, need)| need.to.is_none() && is_peer(&need.dependency));
                provided.extend(
                    open.filter_map(|(place, need)| Some((index, place, (*has.get(&need.dependency.name)?).clone()))),
                );
            }
        }
        if provided.is_empty() {
            return;
        }
        for (index, place, link) in provided {
            lock.packages[index].needs[place].to.get_or_insert(link);
        }
    }
}
