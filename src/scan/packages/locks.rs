//! Merges the graph of each lockfile into the graph of the packages on disk.
//!
//! Each locked package is paired with its installed copies: by folder, by name and version, or by where its dependent
//! finds it. One without a copy is added as [`Kind::Locked`]. Where the two graphs disagree, what is installed wins.
//!
//! In this file an `index` points into [`Lock::packages`], and a `node` into [`Packages::all`].

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::discover::is_fixture;
use super::gaps::Gaps;
use super::{Kind, Packages, Requirement};
use crate::formats::lockfile::{self, Link, Lock, YarnSettings};
use crate::formats::manifest::{Dependency, DependencyKind, naming};
use crate::limits;
use crate::record::{Code, Problem};
use crate::scan::resolve::Resolver;
use crate::support::path::{self, Rooted};
use crate::support::{redact, text};

/// The state of merging one lockfile.
struct Merge<'m, 'a> {
    packages: &'m mut Packages<'a>,
    resolver: &'m Resolver<'a>,
    path: &'m str,
    folder: &'m str,
    lock: &'m Lock,
    /// The nodes of each locked package. There may be several, as pnpm installs one copy for each set of peers.
    nodes: Vec<Vec<usize>>,
    /// The installed packages that are paired with a locked one.
    claimed: FxHashSet<usize>,
    /// The node of each project outside the input, by its folder relative to the lockfile.
    outside: FxHashMap<&'m str, usize>,
}

impl<'a> Packages<'a> {
    /// Merges every lockfile that belongs to a project, or to no package at all. Returns the gaps of each by its path.
    pub(super) fn merge_lockfiles(&mut self, resolver: &Resolver<'a>) -> BTreeMap<String, Gaps> {
        let mut gaps = BTreeMap::new();
        let tree = resolver.tree;
        let paths = tree.files().iter().map(|file| &file.path).chain(tree.links_under("/"));
        let lockfiles = paths.filter(|path| lockfile::NAMES.iter().any(|names| names.contains(&path::name(path))));
        let folders: BTreeSet<&str> = lockfiles.map(|path| path::parent(path)).collect();
        for folder in folders {
            // A lockfile that an installed package or a test ships does not say what is deployed.
            let counts = match self.owner(folder) {
                Some(owner) => {
                    owner.kind == Kind::Project && !is_fixture(path::below(&owner.path, folder).unwrap_or_default())
                }
                None => !folder.contains("/node_modules/"),
            };
            if !counts {
                continue;
            }
            for names in lockfile::NAMES {
                let mut candidates = names.iter().map(|name| path::child(folder, name));
                let Some((file, path)) = candidates.find_map(|path| Some((tree.file(&path)?, path))) else { continue };
                let bytes = tree.read(file, limits::LOCKFILE_BYTES, Code::LockfileTooLarge);
                let settings = || self.yarn_settings(resolver, folder);
                match bytes.and_then(|bytes| Lock::parse(path::name(&path), &text::decode(&bytes), settings)) {
                    Ok(lock) => {
                        let nodes = vec![Vec::new(); lock.packages.len()];
                        let (claimed, outside) = Default::default();
                        Merge { packages: self, resolver, path: &path, folder, lock: &lock, nodes, claimed, outside }
                            .run();
                        gaps.insert(path, Gaps::of(&lock));
                    }
                    Err(problem) => self.problems.push((path, problem)),
                }
            }
        }
        gaps
    }

    /// Reads Yarn's settings for the project in `folder`. A `.yarnrc.yml` that cannot be read becomes a problem.
    fn yarn_settings(&mut self, resolver: &Resolver, folder: &str) -> YarnSettings {
        let mut settings = YarnSettings::new(resolver.manifests.get(folder));
        let path = path::child(folder, ".yarnrc.yml");
        if let Some(file) = resolver.tree.file(&path) {
            let bytes = resolver.tree.read(file, limits::MANIFEST_BYTES, Code::ManifestTooLarge);
            if let Err(problem) = bytes.and_then(|bytes| settings.add_configuration(&text::decode(&bytes))) {
                self.problems.push((path, problem));
            }
        }
        settings
    }
}

/// Returns the dependency that Yarn 1 locks for an entry of `resolutions`. Its key is a path that ends in the name.
fn forced_dependency(key: &str, spec: &str) -> Dependency {
    let start = key.rfind('@').filter(|&at| key[at..].matches('/').count() == 1);
    let name = start.map_or(path::name(key), |at| &key[at..]);
    Dependency { name: name.to_owned(), spec: spec.to_owned(), kind: DependencyKind::Normal }
}

impl<'m> Merge<'m, '_> {
    fn run(mut self) {
        let projects = self.projects();
        self.pair_by_identity();
        self.pair_by_position(&projects);
        for (index, locked) in self.lock.packages.iter().enumerate() {
            if self.nodes[index].is_empty() {
                let label = naming::label(&locked.name, locked.version.as_deref());
                let path = Rooted::inside(self.path, &redact::url(&label));
                let name = redact::url(&locked.name).into_owned();
                self.nodes[index].push(self.packages.add(&path, Kind::Locked, Some(name), locked.version.clone()));
            }
            for &node in &self.nodes[index] {
                let package = &mut self.packages.all[node];
                package.lockfile.get_or_insert_with(|| self.path.to_owned());
                if package.version == locked.version || locked.version.is_none() {
                    package.integrity = package.integrity.take().or(locked.integrity.clone());
                    package.source = package.source.take().or(locked.source.clone());
                    package.url = package.url.take().or(locked.url.clone());
                    package.license = package.license.take().or(locked.license.clone());
                }
            }
        }
        for (index, locked) in self.lock.packages.iter().enumerate() {
            for node in self.nodes[index].clone() {
                self.link(node, &locked.needs, &locked.bundled);
            }
        }
        self.mark_unexplained(&projects);
        for (node, needs) in projects {
            self.link(node, &needs, &BTreeSet::new());
        }
    }

    /// Marks the packages that are locked for a dependent which is not known.
    fn mark_unexplained(&mut self, projects: &[(usize, Vec<lockfile::Need>)]) {
        let mut unexplained = self.lock.unexplained.clone();
        // Without importers, that dependent is an entry which was cut off, or a workspace which is not in the input.
        if self.lock.importers.is_empty()
            && let Some(root) = self.resolver.manifests.get(self.folder)
            && (!root.workspaces.is_empty() || self.lock.is_cut || self.lock.missing().next().is_some())
        {
            let direct = projects.iter().flat_map(|(_, needs)| needs).map(|need| &need.dependency);
            let forced: Vec<_> = root.resolutions.0.iter().map(|(key, spec)| forced_dependency(key, spec)).collect();
            unexplained.extend(self.lock.unasked(direct.chain(&forced)));
        }
        for index in unexplained {
            for &node in &self.nodes[index] {
                self.packages.all[node].is_unexplained = true;
            }
        }
    }

    /// Returns the real path of a folder that is given relative to the lockfile.
    fn folder_of(&self, relative: &str) -> Option<String> {
        let folder = path::join_within(self.folder, relative)?;
        Some(self.resolver.tree.folder(&folder).map_or(folder, str::to_owned))
    }

    /// Returns the node of each project that the lockfile covers, with its locked dependencies. A project that is not
    /// on disk is added.
    fn projects(&mut self) -> Vec<(usize, Vec<lockfile::Need>)> {
        let mut projects = Vec::new();
        // pnpm names a project only where another one depends on it.
        let mut linked_names = FxHashMap::default();
        for need in self.lock.importers.iter().flat_map(|importer| &importer.needs) {
            if let Some(Link::Folder(folder)) = &need.to {
                linked_names.entry(self.folder_of(folder)).or_insert(&need.dependency.name);
            }
        }
        for importer in &self.lock.importers {
            let folder = self.folder_of(&importer.folder);
            let on_disk = folder.as_ref().and_then(|folder| self.packages.by_path.get(folder));
            let name = importer.name.as_ref().or(linked_names.get(&folder).copied().filter(|_| folder.is_some()));
            let node = match (on_disk, name, &folder) {
                (Some(&node), ..) => node,
                (None, Some(name), _) if folder.as_deref() != Some(self.folder) => {
                    let path = Rooted::inside(self.path, &naming::label(name, importer.version.as_deref()));
                    let node = self.packages.add(&path, Kind::Locked, Some(name.clone()), importer.version.clone());
                    match folder {
                        Some(folder) => self.packages.by_path.insert(folder, node),
                        None => self.outside.insert(&importer.folder, node),
                    };
                    self.packages.all[node].lockfile = Some(self.path.to_owned());
                    node
                }
                (None, _, Some(folder)) => self.packages.add(folder, Kind::Implied, None, None),
                (None, _, None) => continue,
            };
            let package = &mut self.packages.all[node];
            package.is_root |= package.manifest.is_none() && !importer.mixes_kinds && !importer.is_linked;
            projects.push((node, importer.needs.clone()));
        }
        // A format without importers covers each project that has no such lockfile nearer to it.
        if projects.is_empty() {
            let has_lockfile =
                |folder: &&str| self.resolver.tree.file(&path::child(folder, path::name(self.path))).is_some();
            for (node, package) in self.packages.all.iter().enumerate() {
                if matches!(package.kind, Kind::Project | Kind::Linked)
                    && self.resolver.manifests.upwards(&package.path).find(has_lockfile) == Some(self.folder)
                {
                    let locked = |need: &Requirement| lockfile::Need {
                        to: self.lock.lookup(&need.dependency).cloned(),
                        dependency: need.dependency.clone(),
                    };
                    projects.push((node, package.needs.iter().map(locked).collect()));
                }
            }
        }
        projects
    }

    /// Pairs each locked package by the folder that npm states, else by name and version, else by the folder that it
    /// links to.
    fn pair_by_identity(&mut self) {
        let mut installed: FxHashMap<(String, String), Vec<usize>> = FxHashMap::default();
        for (node, package) in self.packages.all.iter().enumerate() {
            if let (Kind::Installed | Kind::Linked, Some(name), Some(version)) =
                (package.kind, &package.name, &package.version)
                && path::below(self.folder, &package.path).is_some()
            {
                installed.entry((name.clone(), version.clone())).or_default().push(node);
            }
        }
        for (index, locked) in self.lock.packages.iter().enumerate() {
            let at = |relative: &str| self.packages.by_path.get(&self.folder_of(relative)?).copied();
            let linked = locked.source.as_deref().and_then(naming::local_path);
            let has_name =
                |&node: &usize| self.packages.all[node].name.as_ref().is_none_or(|name| *name == locked.name);
            let stated = locked.folder.as_deref().and_then(at).filter(has_name);
            let copies = locked.version.clone().and_then(|version| installed.get(&(locked.name.clone(), version)));
            match (stated, copies, linked.and_then(|folder| at(folder.split('#').next()?))) {
                (Some(node), ..) | (None, None, Some(node)) => self.pair(index, node),
                // npm lists each copy, so any further one has an entry of its own.
                (None, Some(copies), _) if locked.folder.is_some() => self.pair(index, copies[0]),
                (None, Some(copies), _) => {
                    for &node in copies {
                        self.pair(index, node);
                    }
                }
                (None, None, None) => {}
            }
        }
    }

    /// Pairs each locked package that is left with the package that its dependent finds on disk under its name.
    fn pair_by_position(&mut self, projects: &[(usize, Vec<lockfile::Need>)]) {
        let lock = self.lock;
        let mut pending: Vec<(usize, &[lockfile::Need])> =
            projects.iter().map(|(node, needs)| (*node, &needs[..])).collect();
        let paired = self.nodes.iter().zip(&lock.packages);
        pending.extend(paired.filter_map(|(nodes, locked)| Some((*nodes.first()?, &locked.needs[..]))));
        while let Some((dependent, needs)) = pending.pop() {
            for need in needs {
                let Some(Link::Package(index)) = need.to else { continue };
                let (locked, all) = (&lock.packages[index], &self.packages.all);
                if self.nodes[index].is_empty()
                    && let Some(node) =
                        self.packages.on_disk(self.resolver, &all[dependent].path, &need.dependency.name)
                    && !self.claimed.contains(&node)
                    && all[node].kind != Kind::Project
                    && all[node].name.as_ref().is_none_or(|name| *name == locked.name || locked.source.is_some())
                {
                    self.pair(index, node);
                    pending.push((node, &locked.needs));
                }
            }
        }
    }

    /// Pairs a locked package with an installed one, and reports it if their versions differ.
    fn pair(&mut self, index: usize, node: usize) {
        self.nodes[index].push(node);
        self.claimed.insert(node);
        let (locked, package) = (&self.lock.packages[index], &self.packages.all[node]);
        if let (Some(wanted), Some(found)) = (&locked.version, &package.version)
            && wanted.split('+').next() != found.split('+').next()
        {
            let message = format!(
                "{} locks {}@{wanted}, but {found} is installed; install again from the lockfile",
                self.path, locked.name
            );
            let problem = Problem::new(Code::LockfileMismatch, message);
            self.packages.problems.push((path::child(&package.path, "package.json"), problem));
        }
    }

    /// Returns the node that a link of the lockfile leads to.
    fn target(&self, link: &Link) -> Option<usize> {
        match link {
            Link::Package(index) => self.nodes[*index].first().copied(),
            Link::Folder(folder) => match self.folder_of(folder) {
                Some(folder) => self.packages.by_path.get(&folder).copied(),
                None => self.outside.get(folder.as_str()).copied(),
            },
        }
    }

    /// Gives a package the edges that the lockfile knows and the disk does not. `bundled` names the dependencies
    /// that need no entry.
    fn link(&mut self, node: usize, locked: &[lockfile::Need], bundled: &BTreeSet<String>) {
        let package = &self.packages.all[node];
        let from_lock = |dependency: &Dependency, to: Option<usize>| Requirement {
            dependency: dependency.clone(),
            to,
            lockfile: Some(self.path.to_owned()),
            unmatched_in: (to.is_none() && !bundled.contains(&dependency.name)).then(|| self.path.to_owned()),
            incidental: false,
        };
        if package.manifest.is_none() {
            let target = |need: &lockfile::Need| self.target(need.to.as_ref()?);
            let needs: Vec<_> = locked.iter().map(|need| from_lock(&need.dependency, target(need))).collect();
            self.packages.all[node].needs.extend(needs);
            return;
        }
        // If a name is both a production and a development dependency, the first of the two is installed.
        let targets: FxHashMap<&str, usize> = locked
            .iter()
            .rev()
            .filter_map(|need| Some((&*need.dependency.name, self.target(need.to.as_ref()?)?)))
            .collect();
        let mut needs = std::mem::take(&mut self.packages.all[node].needs);
        let mut more = Vec::new();
        for need in &mut needs {
            let Some(&target) = targets.get(&*need.dependency.name) else {
                if need.to.is_none() {
                    need.unmatched_in = Some(self.path.to_owned());
                }
                need.incidental = need.dependency.kind == DependencyKind::OptionalPeer
                    && need.lockfile.is_none()
                    && !self.lock.keeps_optional_peers;
                continue;
            };
            // An install that leaves a package out may hoist another version of it into the same node.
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
        // A package manager may add dependencies: Yarn adds node-gyp to an addon, and both it and pnpm have
        // `packageExtensions`.
        if self.packages.all[node].kind == Kind::Installed {
            let declared: FxHashSet<&str> = needs.iter().map(|need| need.dependency.name.as_str()).collect();
            for need in locked.iter().filter(|need| !declared.contains(&*need.dependency.name)) {
                if let Some(&target) = targets.get(&*need.dependency.name) {
                    more.push(from_lock(&need.dependency, Some(target)));
                }
            }
        }
        needs.extend(more);
        self.packages.all[node].needs = needs;
    }
}
