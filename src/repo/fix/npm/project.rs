//! An npm project as it is before the fix: its manifests and its lockfile.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use node_semver::Version;
use serde_json::Value;

use super::client::{Client, require_success};
use super::edit;
use super::lockfile::{Lockfile, excludes, linked_copy};
use crate::formats::document::Spanned;
use crate::formats::lockfile::{self, Link};
use crate::formats::manifest::{Dependency, DependencyKind, Manifest, naming, range};
use crate::limits;
use crate::record::Code;
use crate::repo::fix::{Reason, ReasonCode, WorkingCopy};
use crate::support::{path, store, text};

pub(super) struct Project {
    /// The manifests of the root and of each workspace, by their paths from the root.
    pub manifests: BTreeMap<String, ManifestFile>,
    pub lock_name: &'static str,
    /// The lockfile as it is on disk. If the project has none, this is `None` and `lockfile` was made only to look at.
    pub lock_bytes: Option<Vec<u8>>,
    pub lockfile: Lockfile,
}

/// A `package.json`, as it is on disk and parsed.
pub(super) struct ManifestFile {
    pub bytes: Vec<u8>,
    parsed: Manifest,
}

/// An entry of one of the project's manifests that asks for the package.
pub(super) struct DirectDependency<'p> {
    pub file: &'p str,
    pub dependency: &'p Dependency,
    /// What stands before the range: `npm:<name>@` for an alias, and else nothing.
    pub prefix: &'p str,
    pub range: &'p str,
    /// The copy in the lockfile that it leads to.
    pub copy: Option<usize>,
}

/// Returns a refusal if the project uses a package manager other than npm.
fn other_manager(copy: &WorkingCopy, root: &Manifest) -> Option<Reason> {
    let (manager, evidence) = match root.package_manager.as_deref() {
        Some(named) => (named.split('@').next()?, "packageManager"),
        None => {
            let mut names = lockfile::NAMES[1..].iter().flat_map(|names| *names).chain(&["pnpm-workspace.yaml"]);
            let file = *names.find(|name| copy.repo.tree.file(&path::child("/", name)).is_some())?;
            (if file.starts_with("pnpm") { "pnpm" } else { lockfile::manager(file) }, file)
        }
    };
    let cause = format!("this project uses {manager}, as {evidence} shows, and only npm's lockfile can be rewritten");
    let message = format!("{cause}; upgrade with {manager}, then run `node-scan diff`");
    (manager != "npm").then(|| Reason::new(ReasonCode::OtherManager, message))
}

/// Returns a refusal if the folder has no lockfile of its own, and a folder above it has workspaces.
fn inside_workspace(copy: &WorkingCopy) -> Option<Reason> {
    if lockfile::NAMES[0].iter().any(|name| copy.repo.tree.file(&path::child("/", name)).is_some()) {
        return None;
    }
    let has_workspaces = |folder: &&Path| {
        let bytes = store::read(&folder.join("package.json"), limits::MANIFEST_BYTES).ok();
        let manifest = bytes.and_then(|bytes| Manifest::parse(&text::decode(&bytes)).ok());
        folder.join("pnpm-workspace.yaml").exists() || manifest.is_some_and(|manifest| !manifest.workspaces.is_empty())
    };
    let top = copy.repo.root.ancestors().skip(1).find(has_workspaces)?;
    let message = format!("this folder has no lockfile and lies in a workspace; run the fix in {}", top.display());
    Some(Reason::new(ReasonCode::NotFound, message))
}

fn read_manifest(copy: &mut WorkingCopy, file: &str) -> io::Result<Option<ManifestFile>> {
    let Some(bytes) = copy.snapshot(file, limits::FIX_MANIFEST_BYTES)? else { return Ok(None) };
    let parsed = Manifest::parse(&text::decode(&bytes))
        .map_err(|problem| io::Error::other(format!("cannot read {file}: {}", problem.message)))?;
    Ok(Some(ManifestFile { bytes, parsed }))
}

impl Project {
    /// Reads the project and fills the copy, where the manifests are written in the UTF-8 that npm reads.
    /// The inner error says why this is not a project that npm can fix.
    pub fn read(copy: &mut WorkingCopy, client: &Client) -> io::Result<Result<Self, Reason>> {
        let Some(root) = read_manifest(copy, "package.json")? else {
            let message = "there is no package.json; run the fix in the project's folder, or name it with --repo";
            return Ok(Err(Reason::new(ReasonCode::NotFound, message)));
        };
        if let Some(reason) = other_manager(copy, &root.parsed).or_else(|| inside_workspace(copy)) {
            return Ok(Err(reason));
        }
        let mut manifests = BTreeMap::from([("package.json".to_owned(), root)]);
        for folder in copy.repo.layout().workspaces.clone() {
            let file = format!("{}/package.json", path::relative(&folder));
            if let Some(manifest) = read_manifest(copy, &file)? {
                manifests.insert(file, manifest);
            }
        }
        // A shrinkwrap file wins over `package-lock.json`, so it is read last.
        let (mut lock_name, mut lock_bytes) = ("package-lock.json", None);
        for name in lockfile::NAMES[0].iter().rev() {
            if let Some(bytes) = copy.snapshot(name, limits::FIX_LOCKFILE_BYTES)? {
                (lock_name, lock_bytes) = (name, Some(bytes));
            }
        }
        let existing = lock_bytes.as_ref().map(|bytes| Lockfile::read(lock_name, bytes)).transpose()?;
        copy.fill(|_| true)?;
        for (file, manifest) in &manifests {
            copy.write(file, text::decode(&manifest.bytes).as_bytes())?;
        }
        let lockfile = match existing {
            Some(lockfile) => lockfile,
            None => {
                require_success(&client.lock(&copy.jail, copy.folder(), &[])?)?;
                Lockfile::read(lock_name, &copy.read(lock_name)?)?
            }
        };
        Ok(Ok(Self { manifests, lock_name, lock_bytes, lockfile }))
    }

    fn root(&self) -> &ManifestFile {
        &self.manifests["package.json"]
    }

    /// Returns each entry of the project's manifests that asks for a package, by its name or through an alias.
    pub fn direct_dependencies(&self, package: &str) -> Vec<DirectDependency<'_>> {
        let lock = &self.lockfile.lock;
        let mut found = Vec::new();
        for (file, manifest) in &self.manifests {
            let folder = file.trim_end_matches("package.json").trim_end_matches('/');
            let importer = lock.importers.iter().find(|importer| importer.folder == folder);
            for dependency in &manifest.parsed.dependencies {
                let aliased = dependency.spec.strip_prefix("npm:").and_then(naming::split_descriptor);
                let (name, range) = aliased.unwrap_or((&dependency.name, &dependency.spec));
                if name != package {
                    continue;
                }
                let mut needs = importer.iter().flat_map(|importer| &importer.needs);
                let link = needs.find(|need| need.dependency.name == dependency.name).and_then(|need| need.to.as_ref());
                let copy = linked_copy(link.or_else(|| lock.lookup(dependency)));
                let prefix = &dependency.spec[..dependency.spec.len() - range.len()];
                found.push(DirectDependency { file, dependency, prefix, range, copy });
            }
        }
        found
    }

    /// Returns the path of keys to each override, at any depth, that allows this version of a package.
    pub fn overrides_of(&self, package: &str, version: &Version) -> Vec<Vec<String>> {
        let root = Spanned::json(&text::decode(&self.root().bytes), Code::ManifestInvalid).ok();
        let Some(overrides) = root.as_ref().and_then(|root| root.get("overrides")) else { return Vec::new() };
        let mut pending = vec![(vec!["overrides".to_owned()], overrides)];
        let mut found = Vec::new();
        while let Some((outer_keys, table)) = pending.pop() {
            for entry in table.entries() {
                let keys = [&outer_keys[..], std::slice::from_ref(&entry.key)].concat();
                let is_for_package =
                    entry.key.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'));
                let spec = entry.value.get(".").unwrap_or(&entry.value).text();
                if is_for_package && spec.and_then(range::parse).is_some_and(|range| range.satisfies(version)) {
                    found.push(keys.clone());
                }
                pending.push((keys, &entry.value));
            }
        }
        found
    }

    /// Returns a dependency of the root that the lockfile lacks or has outside its range, if there is one.
    pub fn stale_dependency(&self) -> Option<&str> {
        let lockfile = &self.lockfile;
        let is_stale = |dependency: &&Dependency| match lockfile.lock.lookup(dependency) {
            Some(Link::Package(copy)) => lockfile.version(*copy).is_some_and(|has| excludes(&dependency.spec, &has)),
            Some(_) => false,
            None => matches!(dependency.kind, DependencyKind::Normal | DependencyKind::Dev),
        };
        self.root().parsed.dependencies.iter().find(is_stale).map(|dependency| &*dependency.name)
    }

    /// Returns the flags that make npm keep the lockfile's format, whatever the user's own settings say.
    pub fn lock_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if let Some(version @ 1..=3) = self.lockfile.document["lockfileVersion"].as_u64() {
            flags.push(format!("--lockfile-version={version}"));
        }
        let packages = &self.lockfile.lock.packages;
        let has_urls = packages.iter().any(|package| package.url.is_some() && package.source.is_none());
        flags.push(format!("--omit-lockfile-registry-resolved={}", !has_urls));
        flags
    }

    /// Returns a new lockfile in the style of the old one, or `None` if the project had no lockfile.
    pub fn lock_in_style(&self, new: &Lockfile) -> Option<Vec<u8>> {
        let mut document = new.document.clone();
        // npm names a project without a name after its folder, which here is the copy's. That is undone.
        if self.root().parsed.name.is_none() {
            for pointer in ["", "/packages/"] {
                let Some(Value::Object(project)) = document.pointer_mut(pointer) else { continue };
                match self.lockfile.document.pointer(pointer).and_then(|old| old.get("name")) {
                    Some(old) => project.insert("name".into(), old.clone()),
                    None => project.shift_remove("name"),
                };
            }
        }
        Some(edit::in_style_of(self.lock_bytes.as_ref()?, &document))
    }
}
