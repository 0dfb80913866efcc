//! An npm project as it is before the fix.

use std::collections::BTreeMap;
use std::io;

use node_semver::Version;

use super::client::{Client, failure};
use super::edit;
use super::locked::Locked;
use crate::formats::document::Placed;
use crate::formats::lockfile::{self, Link};
use crate::formats::manifest::{Dependency, DependencyKind, Manifest, naming, range};
use crate::limits;
use crate::record::Code;
use crate::repo::fix::{Reason, ReasonCode, WorkingCopy};
use crate::support::{path, store, text};

pub(super) struct Project {
    /// By their paths: the root's and each workspace's.
    pub manifests: BTreeMap<String, (Vec<u8>, Manifest)>,
    pub lock_name: &'static str,
    /// `None` where the project has no lockfile, so that one was made only to look at.
    pub lock_bytes: Option<Vec<u8>>,
    pub locked: Locked,
}

/// A line of a `package.json` that asks for the package.
pub(super) struct Direct<'p> {
    pub file: &'p str,
    pub dependency: &'p Dependency,
    /// `npm:name@` for an alias.
    pub prefix: &'p str,
    pub range: &'p str,
    pub copy: Option<usize>,
}

fn other_manager(copy: &WorkingCopy, manifest: &Manifest) -> Option<Reason> {
    let (tree, root) = (&copy.repo.tree, &copy.repo.root);
    let named = manifest.package_manager.as_deref().and_then(|it| it.split('@').next());
    let others = || lockfile::NAMES[1..].iter().flat_map(|names| *names).copied().chain(["pnpm-workspace.yaml"]);
    let manager = |file: &str| if file.starts_with("pnpm") { "pnpm" } else { lockfile::manager(file) };
    let by_file =
        others().find(|name| tree.file(&path::child("/", name)).is_some()).map(|name| (manager(name), name.to_owned()));
    if let Some((manager, sign)) =
        named.map(|name| (name, "packageManager".to_owned())).or(by_file).filter(|(manager, _)| *manager != "npm")
    {
        let message = format!(
            "this project uses {manager}, as {sign} shows, and only npm's lockfile can be rewritten; upgrade with {manager}, then run `node-scan diff`"
        );
        return Some(Reason::new(ReasonCode::OtherManager, message));
    }
    let has_workspaces = |folder: &std::path::Path| {
        let manifest = store::read(&folder.join("package.json"), limits::MANIFEST_BYTES)
            .ok()
            .and_then(|bytes| Manifest::parse(&text::decode(&bytes)).ok());
        folder.join("pnpm-workspace.yaml").exists() || manifest.is_some_and(|manifest| !manifest.workspaces.is_empty())
    };
    let is_locked = lockfile::NAMES[0].iter().any(|name| tree.file(&path::child("/", name)).is_some());
    let top = root.ancestors().skip(1).find(|above| !is_locked && has_workspaces(above))?;
    Some(Reason::new(
        ReasonCode::NotFound,
        format!("this folder has no lockfile and lies in a workspace; run the fix in {}", top.display()),
    ))
}

fn manifest(copy: &mut WorkingCopy, file: &str) -> io::Result<Option<(Vec<u8>, Manifest)>> {
    let Some(bytes) = copy.hold(file, limits::FIX_MANIFEST_BYTES)? else { return Ok(None) };
    let manifest = Manifest::parse(&text::decode(&bytes))
        .map_err(|problem| io::Error::other(format!("cannot read {file}: {}", problem.message)))?;
    Ok(Some((bytes, manifest)))
}

impl Project {
    /// Fills the copy, with its manifests and lockfile in the UTF-8 that npm reads.
    pub fn read(copy: &mut WorkingCopy, client: &Client) -> io::Result<Result<Self, Reason>> {
        let Some(root) = manifest(copy, "package.json")? else {
            return Ok(Err(Reason::new(
                ReasonCode::NotFound,
                "there is no package.json; run the fix in the project's folder, or name it with --repo",
            )));
        };
        if let Some(reason) = other_manager(copy, &root.1) {
            return Ok(Err(reason));
        }
        let mut manifests = BTreeMap::from([("package.json".to_owned(), root)]);
        for file in copy
            .repo
            .layout()
            .workspaces
            .iter()
            .map(|folder| format!("{}/package.json", path::relative(folder)))
            .collect::<Vec<_>>()
        {
            manifests.extend(manifest(copy, &file)?.map(|manifest| (file, manifest)));
        }
        let (mut lock_name, mut lock_bytes) = ("package-lock.json", None);
        for name in lockfile::NAMES[0].iter().rev() {
            copy.hold(name, limits::FIX_LOCKFILE_BYTES)?
                .into_iter()
                .for_each(|bytes| (lock_name, lock_bytes) = (name, Some(bytes)));
        }
        let locked = lock_bytes.as_ref().map(|bytes| Locked::read(lock_name, bytes)).transpose()?;
        copy.fill(|_| true)?;
        manifests.iter().try_for_each(|(file, (bytes, _))| copy.write(file, text::decode(bytes).as_bytes()))?;
        let locked = match locked {
            Some(locked) => locked,
            None => {
                let ran = client.lock(&copy.jail, copy.folder(), &[])?;
                Locked::read(lock_name, &if ran.passed() { copy.read(lock_name)? } else { return Err(failure(&ran)) })?
            }
        };
        Ok(Ok(Self { manifests, lock_name, lock_bytes, locked }))
    }

    pub fn directs(&self, package: &str) -> Vec<Direct<'_>> {
        let (lock, mut all) = (&self.locked.lock, Vec::new());
        for (file, (_, manifest)) in &self.manifests {
            let importer = lock
                .importers
                .iter()
                .find(|it| it.folder == file.trim_end_matches("package.json").trim_end_matches('/'));
            for dependency in &manifest.dependencies {
                let (name, range) = dependency
                    .spec
                    .strip_prefix("npm:")
                    .and_then(naming::split_descriptor)
                    .unwrap_or((&dependency.name, &dependency.spec));
                let needed = importer
                    .and_then(|it| it.needs.iter().find(|need| need.dependency.name == dependency.name)?.to.as_ref());
                let copy = if let Some(Link::Package(index)) = needed.or_else(|| lock.lookup(dependency)) {
                    Some(*index)
                } else {
                    None
                };
                let prefix = &dependency.spec[..dependency.spec.len() - range.len()];
                all.extend((name == package).then_some(Direct { file, dependency, prefix, range, copy }));
            }
        }
        all
    }

    /// The keys of each override, at any depth, that lets a package have a version.
    pub fn overrides_of(&self, package: &str, version: &Version) -> Vec<Vec<String>> {
        let root = Placed::json(&text::decode(&self.manifests["package.json"].0), Code::ManifestInvalid).ok();
        let mut pending: Vec<_> = root
            .iter()
            .filter_map(|root| root.get("overrides"))
            .map(|table| (vec!["overrides".to_owned()], table))
            .collect();
        let mut all = Vec::new();
        while let Some((keys, table)) = pending.pop() {
            for entry in table.entries() {
                let (keys, value) = (
                    [&keys[..], std::slice::from_ref(&entry.key)].concat(),
                    entry.value.get(".").unwrap_or(&entry.value),
                );
                let is_its =
                    entry.key.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'));
                all.extend(
                    (is_its && value.text().and_then(range::parse).is_some_and(|range| range.satisfies(version)))
                        .then(|| keys.clone()),
                );
                pending.push((keys, &entry.value));
            }
        }
        all
    }

    /// A dependency of the root that the lockfile has outside its range.
    pub fn stale(&self) -> Option<&str> {
        let is_stale = |it: &&Dependency| match self.locked.lock.lookup(it) {
            Some(Link::Package(index)) => range::parse(&it.spec)
                .zip(self.locked.version(*index))
                .is_some_and(|(range, version)| !range.satisfies(&version)),
            found => found.is_none() && matches!(it.kind, DependencyKind::Normal | DependencyKind::Dev),
        };
        self.manifests["package.json"].1.dependencies.iter().find(is_stale).map(|it| &*it.name)
    }

    /// Keeps the form that the lockfile has, whatever the user's npm would write.
    pub fn lock_flags(&self) -> Vec<String> {
        let version = self
            .locked
            .document
            .get("lockfileVersion")
            .and_then(|it| it.as_u64())
            .filter(|version| (1..=3).contains(version));
        let has_urls =
            self.locked.lock.packages.iter().any(|package| package.url.is_some() && package.source.is_none());
        version
            .map(|version| format!("--lockfile-version={version}"))
            .into_iter()
            .chain([format!("--omit-lockfile-registry-resolved={}", !has_urls)])
            .collect()
    }

    /// npm names a project without a name after its folder, which is the copy's.
    pub fn lock_in_style(&self, new: &Locked) -> Option<Vec<u8>> {
        let mut document = new.document.clone();
        for place in ["", "/packages/"].into_iter().filter(|_| self.manifests["package.json"].1.name.is_none()) {
            let Some(project) = document.pointer_mut(place).and_then(|project| project.as_object_mut()) else {
                continue;
            };
            match self.locked.document.pointer(place).and_then(|old| old.get("name")) {
                Some(old) => project.insert("name".into(), old.clone()),
                None => project.shift_remove("name"),
            };
        }
        Some(edit::in_style_of(self.lock_bytes.as_ref()?, &document))
    }
}
