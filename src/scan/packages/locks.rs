//! Joins each lockfile's graph to the installed packages. What is installed wins.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::discover::is_fixture;
use super::{Kind, Need, Packages};
use crate::formats::lockfile::{self, Link, Lock};
use crate::formats::manifest::{Dependency, DependencyKind, naming};
use crate::limits;
use crate::record::{Code, Problem};
use crate::scan::resolve::Resolver;
use crate::support::path::{self, Rooted};
use crate::support::{redact, text};

/// One lockfile on its way into the graph.
struct Merge<'m, 'a> {
    packages: &'m mut Packages<'a>,
    resolver: &'m Resolver<'a>,
    path: &'m str,
    folder: &'m str,
    lock: &'m Lock,
    /// For each locked package, those that stand for it. pnpm installs one copy for each set of peers.
    places: Vec<Vec<usize>>,
    /// The installed packages that some locked one stands for.
    claimed: FxHashSet<usize>,
}

impl<'a> Packages<'a> {
    pub(super) fn merge_lockfiles(&mut self, resolver: &Resolver<'a>) {
        let tree = resolver.tree;
        let paths = tree.files().iter().map(|file| &file.path).chain(tree.links_under("/"));
        let is_lockfile =
            |path: &&std::sync::Arc<str>| lockfile::NAMES.iter().any(|names| names.contains(&path::name(path)));
        let folders: BTreeSet<&str> = paths.filter(is_lockfile).map(|path| path::parent(path)).collect();
        for folder in folders {
            // A lockfile that an installed package or a test ships does not say what is deployed.
            let counts = match self.owner(folder) {
                Some(owner) => {
                    owner.kind == Kind::Project && !is_fixture(path::below(&owner.path, folder).unwrap_or_default())
                }
                None => !folder.contains("/node_modules/"),
            };
            for names in lockfile::NAMES.iter().filter(|_| counts) {
                let mut candidates = names.iter().map(|name| path::child(folder, name));
                let Some((file, path)) = candidates.find_map(|path| Some((tree.file(&path)?, path))) else { continue };
                let bytes = tree.read(file, limits::LOCKFILE_BYTES, Code::LockfileTooLarge);
                match bytes.and_then(|bytes| Lock::parse(path::name(&path), &text::decode(&bytes))) {
                    Ok(lock) => {
                        let places = vec![Vec::new(); lock.packages.len()];
                        Merge {
                            packages: self,
                            resolver,
                            path: &path,
                            folder,
                            lock: &lock,
                            places,
                            claimed: FxHashSet::default(),
                        }
                        .run();
                    }
                    Err(problem) => self.problems.push((path, problem)),
                }
            }
        }
    }
}

impl<'m> Merge<'m, '_> {
    fn run(mut self) {
        let projects = self.projects();
        self.pair_by_identity();
        self.pair_by_position(&projects);
        for (index, locked) in self.lock.packages.iter().enumerate() {
            if self.places[index].is_empty() {
                let path =
                    Rooted::inside(self.path, &redact::url(&naming::label(&locked.name, locked.version.as_deref())));
                let name = redact::url(&locked.name).into_owned();
                self.places[index].push(self.packages.add(
                    &path,
                    Kind::Locked,
                    None,
                    (Some(name), locked.version.clone()),
                ));
            }
            for &place in &self.places[index] {
                let package = &mut self.packages.all[place];
                package.lockfile.get_or_insert_with(|| self.path.to_owned());
                if package.version == locked.version || locked.version.is_none() {
                    package.integrity = package.integrity.take().or(locked.integrity.clone());
                    package.source = package.source.take().or(locked.source.clone());
                    package.license = package.license.take().or(locked.license.clone());
                }
            }
        }
        for (index, locked) in self.lock.packages.iter().enumerate() {
            self.places[index].clone().into_iter().for_each(|place| self.link(place, &locked.needs));
        }
        projects.iter().for_each(|(place, needs)| self.link(*place, needs));
    }

    fn folder_of(&self, relative: &str) -> Option<String> {
        let folder = path::join_within(self.folder, relative)?;
        Some(self.resolver.tree.folder(&folder).map_or(folder, str::to_owned))
    }

    /// The projects that the lockfile covers, each with what it is locked to.
    fn projects(&mut self) -> Vec<(usize, Vec<lockfile::Need>)> {
        let mut projects = Vec::new();
        for importer in &self.lock.importers {
            let folder = self.folder_of(&importer.folder);
            let place =
                match (folder.as_ref().and_then(|folder| self.packages.by_path.get(folder)), &importer.name, &folder) {
                    (Some(&place), ..) => place,
                    (None, Some(name), _) if folder.as_deref() != Some(self.folder) => {
                        let path = Rooted::inside(self.path, &naming::label(name, importer.version.as_deref()));
                        let place = self.packages.add(
                            &path,
                            Kind::Locked,
                            None,
                            (Some(name.clone()), importer.version.clone()),
                        );
                        self.packages.by_path.extend(folder.map(|folder| (folder, place)));
                        self.packages.all[place].lockfile = Some(self.path.to_owned());
                        place
                    }
                    (None, _, Some(folder)) => self.packages.add(folder, Kind::Implied, None, (None, None)),
                    (None, _, None) => continue,
                };
            let package = &mut self.packages.all[place];
            package.is_root |= package.manifest.is_none() && !importer.mixes_kinds;
            projects.push((place, importer.needs.clone()));
        }
        if projects.is_empty() {
            let has_lockfile =
                |folder: &&str| self.resolver.tree.file(&path::child(folder, path::name(self.path))).is_some();
            for (place, package) in self.packages.all.iter().enumerate() {
                if matches!(package.kind, Kind::Project | Kind::Linked)
                    && path::ancestors(&package.path).find(has_lockfile) == Some(self.folder)
                {
                    let locked = |need: &Need| lockfile::Need {
                        to: self.lock.lookup(&need.dependency).cloned(),
                        dependency: need.dependency.clone(),
                    };
                    projects.push((place, package.needs.iter().map(locked).collect()));
                }
            }
        }
        projects
    }

    /// Pairs by the folder that npm states, or else by name and version.
    fn pair_by_identity(&mut self) {
        let mut installed: FxHashMap<(String, String), Vec<usize>> = FxHashMap::default();
        for (place, package) in self.packages.all.iter().enumerate() {
            if let (Kind::Installed | Kind::Linked, Some(name), Some(version)) =
                (package.kind, &package.name, &package.version)
                && path::below(self.folder, &package.path).is_some()
            {
                installed.entry((name.clone(), version.clone())).or_default().push(place);
            }
        }
        for (index, locked) in self.lock.packages.iter().enumerate() {
            let at = |relative: &str| self.packages.by_path.get(&self.folder_of(relative)?).copied();
            let linked = locked.source.as_deref().and_then(naming::local_path);
            let stated = locked
                .folder
                .as_deref()
                .and_then(at)
                .filter(|&place| self.packages.all[place].name.as_ref().is_none_or(|name| *name == locked.name));
            let twins = locked.version.clone().and_then(|version| installed.get(&(locked.name.clone(), version)));
            match (stated, twins, linked.and_then(|folder| at(folder.split('#').next()?))) {
                (Some(place), ..) | (None, None, Some(place)) => self.pair(index, place),
                // npm lists each copy, so a twin elsewhere has an entry of its own.
                (None, Some(twins), _) => twins
                    .iter()
                    .take(if locked.folder.is_some() { 1 } else { usize::MAX })
                    .for_each(|&place| self.pair(index, place)),
                (None, None, None) => {}
            }
        }
    }

    /// Pairs what is left by the place where its dependent finds it.
    fn pair_by_position(&mut self, projects: &[(usize, Vec<lockfile::Need>)]) {
        let lock = self.lock;
        let mut pending: Vec<(usize, &[lockfile::Need])> =
            projects.iter().map(|(place, needs)| (*place, &needs[..])).collect();
        pending.extend(
            self.places
                .iter()
                .zip(&lock.packages)
                .filter_map(|(places, locked)| Some((*places.first()?, &locked.needs[..]))),
        );
        while let Some((dependent, needs)) = pending.pop() {
            for need in needs {
                if let Some(Link::Package(index)) = need.to
                    && self.places[index].is_empty()
                    && let Some(place) =
                        self.packages.on_disk(self.resolver, &self.packages.all[dependent].path, &need.dependency.name)
                    && !self.claimed.contains(&place)
                    && self.packages.all[place].kind != Kind::Project
                    && self.packages.all[place]
                        .name
                        .as_ref()
                        .is_none_or(|name| *name == lock.packages[index].name || lock.packages[index].source.is_some())
                {
                    self.pair(index, place);
                    pending.push((place, &lock.packages[index].needs));
                }
            }
        }
    }

    fn pair(&mut self, index: usize, place: usize) {
        self.places[index].push(place);
        self.claimed.insert(place);
        let (locked, package) = (&self.lock.packages[index], &self.packages.all[place]);
        if let (Some(wanted), Some(found)) = (&locked.version, &package.version)
            && wanted.split('+').next() != found.split('+').next()
        {
            let message = format!(
                "{} locks {}@{wanted}, but {found} is installed; install again from the lockfile",
                self.path, locked.name
            );
            self.packages
                .problems
                .push((path::child(&package.path, "package.json"), Problem::new(Code::LockfileMismatch, message)));
        }
    }

    fn target(&self, link: &Link) -> Option<usize> {
        match link {
            Link::Package(index) => self.places[*index].first().copied(),
            Link::Folder(folder) => self.packages.by_path.get(&self.folder_of(folder)?).copied(),
        }
    }

    /// Gives a package the edges that the lockfile knows and the disk does not.
    fn link(&mut self, place: usize, locked: &[lockfile::Need]) {
        let package = &self.packages.all[place];
        let from_lock = |dependency: &Dependency, to| Need {
            dependency: dependency.clone(),
            to,
            lockfile: Some(self.path.to_owned()),
            incidental: false,
        };
        if package.manifest.is_none() {
            let needs: Vec<_> = locked
                .iter()
                .map(|need| from_lock(&need.dependency, need.to.as_ref().and_then(|link| self.target(link))))
                .collect();
            return self.packages.all[place].needs.extend(needs);
        }
        let targets: FxHashMap<&str, usize> =
            locked.iter().filter_map(|need| Some((&*need.dependency.name, self.target(need.to.as_ref()?)?))).collect();
        let mut needs = std::mem::take(&mut self.packages.all[place].needs);
        let mut more = Vec::new();
        for need in &mut needs {
            let Some(&target) = targets.get(&*need.dependency.name) else {
                need.incidental = need.dependency.kind == DependencyKind::OptionalPeer
                    && need.lockfile.is_none()
                    && !self.lock.keeps_optional_peers;
                continue;
            };
            // An install that leaves a package out may hoist another version of it into the same place.
            let left_out = self.packages.all[target].kind == Kind::Locked
                && need.to.is_some_and(|found| self.claimed.contains(&found));
            if need.to.is_none()
                || left_out && matches!(need.dependency.kind, DependencyKind::Dev | DependencyKind::Optional)
            {
                *need = from_lock(&need.dependency, Some(target));
            } else if need.lockfile.as_deref().is_some_and(|other| other != self.path) {
                more.push(from_lock(&need.dependency, Some(target)));
            }
        }
        // A manager may add dependencies: Yarn adds node-gyp to an addon, and both it and pnpm have `packageExtensions`.
        if self.packages.all[place].kind == Kind::Installed {
            let declared: FxHashSet<&str> = needs.iter().map(|need| need.dependency.name.as_str()).collect();
            let added = locked.iter().filter(|need| !declared.contains(&*need.dependency.name));
            more.extend(
                added.filter_map(|need| Some(from_lock(&need.dependency, Some(*targets.get(&*need.dependency.name)?)))),
            );
        }
        needs.extend(more);
        self.packages.all[place].needs = needs;
    }
}
