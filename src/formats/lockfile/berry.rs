//! Reads the `yarn.lock` of Yarn 2 and later.
//!
//! It is YAML. Each key lists the descriptors (`name@range`) that resolve to one package or workspace. A dependency is
//! linked by applying the project's [`YarnSettings`] to it, and looking the resulting descriptor up. Peers are not
//! locked, and are inferred afterwards.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::graph::{Importer, Link, Lock, Locked, Need, exact_version, invalid, is_peer, link_all};
use super::yarn_settings::{YarnSettings, normalise};
use crate::formats::document::{self, Entries, Lenient};
use crate::formats::manifest::{Declared, Dependency, naming};
use crate::record::{Code, Problem};
use crate::support::path;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    version: Lenient<String>,
    resolution: String,
    /// The field that Yarn writes last.
    link_type: Lenient<String>,
    #[serde(flatten)]
    declared: Declared,
}

/// An entry whose dependencies are still to be linked.
struct Dependent {
    link: Link,
    /// The entry's `resolution`, and the name and the normalised reference in it.
    locator: String,
    name: String,
    reference: String,
    dependencies: Vec<Dependency>,
}

/// The descriptors of all entries.
#[derive(Default)]
struct Descriptors {
    /// The target of each name and normalised range.
    by_name: BTreeMap<String, BTreeMap<String, Link>>,
    /// The target of each name, relative path and locator of the dependent. One path can mean several folders.
    by_dependent: FxHashMap<(String, String, String), Link>,
    /// The names and normalised ranges that a dependency has asked for.
    used: FxHashSet<(String, String)>,
}

impl Descriptors {
    fn add(&mut self, descriptor: &str, link: &Link) {
        let Some((name, range)) = naming::split_descriptor(descriptor) else { return };
        if let Some((_, locator)) = range.rsplit_once("::locator=") {
            self.by_dependent.insert((name.to_owned(), normalise(range), path::from_url(locator)), link.clone());
        }
        self.by_name.entry(name.to_owned()).or_default().insert(normalise(range), link.clone());
    }

    /// Returns the target of a name and range for the dependent with this locator, and marks the descriptor as used.
    fn find(&mut self, name: &str, range: &str, locator: &str) -> Option<Link> {
        let range = normalise(range);
        let own = self.by_dependent.get(&(name.to_owned(), range.clone(), locator.to_owned()));
        let link = own.or_else(|| self.by_name.get(name)?.get(&range))?.clone();
        self.used.insert((name.to_owned(), range));
        Some(link)
    }

    /// Returns the range and target of each descriptor of a name that no dependency has asked for.
    fn unused(&self, name: &str) -> Vec<(&String, &Link)> {
        let all = self.by_name.get(name).into_iter().flatten();
        all.filter(|(range, _)| !self.used.contains(&(name.to_owned(), (*range).clone()))).collect()
    }

    /// Returns the target of a dependency that a setting outside the input has redirected. Yarn keeps no descriptor
    /// without a use, so a single unused one is the target. If `may_share` is set, so is the only entry of that name.
    fn infer(&mut self, name: &str, may_share: bool) -> Option<Link> {
        if let [(range, _)] = self.unused(name)[..] {
            let range = range.clone();
            return self.find(name, &range, "");
        }
        let mut links = self.by_name.get(name)?.values();
        let first = links.next()?;
        if may_share && links.all(|other| other == first) { Some(first.clone()) } else { None }
    }
}

pub(super) fn read(text: &str, settings: &YarnSettings) -> Result<Lock, Problem> {
    let document = document::yaml(text, Code::LockfileInvalid)?.pop().unwrap_or_default();
    let Entries(mut entries) = document::typed::<Entries<Lenient<Entry>>>(document, Code::LockfileInvalid)?;
    entries.retain(|(key, _)| key != "__metadata");
    if entries.is_empty() {
        return Err(invalid("it has no entries; restore the file, or run `yarn install`"));
    }

    let mut lock = Lock { locks_every_dependency: true, ..Lock::default() };
    let is_whole = |(_, entry): &(String, Lenient<Entry>)| {
        entry.0.as_ref().is_some_and(|entry| matches!(entry.link_type.0.as_deref(), Some("hard" | "soft")))
    };
    if let [others @ .., last] = &entries[..] {
        lock.is_cut = !others.is_empty() && others.iter().all(is_whole) && !is_whole(last);
    }
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));

    let mut descriptors = Descriptors::default();
    let mut dependents = Vec::new();
    for (key, entry) in entries {
        let dependent = add_entry(&mut lock, entry.0.unwrap_or_default(), settings)?;
        for descriptor in key.split(", ") {
            descriptors.add(descriptor, &dependent.link);
        }
        dependents.push(dependent);
    }
    link_dependencies(&mut lock, dependents, &mut descriptors, settings);

    // Yarn has built-in extensions, which add dependencies to old packages and leave only a descriptor behind.
    let unused = descriptors.by_name.keys().flat_map(|name| descriptors.unused(name));
    lock.unexplained = unused.filter_map(|(_, link)| link.package_index()).collect();
    provide_peers(&mut lock);
    Ok(lock)
}

/// Adds the package or workspace of an entry to `lock`, without its dependencies.
fn add_entry(lock: &mut Lock, entry: Entry, settings: &YarnSettings) -> Result<Dependent, Problem> {
    let (name, reference) = naming::split_descriptor(&entry.resolution)
        .ok_or_else(|| invalid("an entry has no resolution; restore the file, or run `yarn install`"))?;
    let reference = normalise(reference);
    let version = exact_version(entry.version.0);

    let mut dependencies = entry.declared.into_list();
    let declared: BTreeSet<_> =
        dependencies.iter().map(|dependency| (dependency.name.clone(), is_peer(dependency))).collect();
    let added = settings.extensions(name, version.as_deref()).into_iter();
    dependencies.extend(added.filter(|added| !declared.contains(&(added.name.clone(), is_peer(added)))));

    let link = if let Some(folder) = reference.strip_prefix("workspace:") {
        // Yarn names a project that has no name after its folder, or `root-workspace-…`.
        let name = if name.starts_with("root-workspace-") { None } else { Some(name.to_owned()) };
        lock.importers.push(Importer { folder: folder.to_owned(), name, mixes_kinds: true, ..Importer::default() });
        Link::Folder(folder.to_owned())
    } else {
        let source = if reference.starts_with("npm:") { None } else { Some(reference.clone()) };
        let url = reference
            .split_once("__archiveUrl=")
            .map(|(_, url)| percent_encoding::percent_decode_str(url).decode_utf8_lossy().into_owned());
        lock.packages.push(Locked { name: name.to_owned(), version, source, url, ..Locked::default() });
        Link::Package(lock.packages.len() - 1)
    };
    Ok(Dependent { link, name: name.to_owned(), locator: entry.resolution, reference, dependencies })
}

/// Gives each package and workspace its dependencies, with the targets of all but the peers.
fn link_dependencies(
    lock: &mut Lock,
    dependents: Vec<Dependent>,
    descriptors: &mut Descriptors,
    settings: &YarnSettings,
) {
    let mut linked = Vec::new();
    for Dependent { link, locator, name, reference, dependencies } in dependents {
        let needs = link_all(dependencies, |dependency| {
            if is_peer(dependency) {
                return None;
            }
            let range = settings.effective_range(&name, &reference, dependency);
            // A resolution that was added since the last install is not in the lockfile yet.
            descriptors
                .find(&dependency.name, &range, &locator)
                .or_else(|| descriptors.find(&dependency.name, &dependency.spec, &locator))
        });
        linked.push((link, needs));
    }

    // Nothing is inferred until every exact match is known, and then only once for each name.
    let mut inferred: FxHashMap<String, Option<Link>> = FxHashMap::default();
    // The importers were added in the order of their entries.
    let mut importers = lock.importers.iter_mut();
    for (owner, mut needs) in linked {
        for need in needs.iter_mut().filter(|need| need.to.is_none() && !is_peer(&need.dependency)) {
            let Dependency { name, spec, .. } = &need.dependency;
            let may_share = !settings.has_manifest || spec.starts_with("catalog:");
            need.to = inferred.entry(name.clone()).or_insert_with(|| descriptors.infer(name, may_share)).clone();
        }
        if let Link::Package(index) = owner {
            lock.packages[index].needs = needs;
        } else if let Some(importer) = importers.next() {
            importer.needs = needs;
        }
    }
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
