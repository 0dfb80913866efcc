//! A project as it is before an upgrade: its manifests, its lockfile, and the client that runs its package manager.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde_json::Value;

use super::client::{Client, Connection};
use super::edit;
use super::lockfile::{Lockfile, excludes};
use super::manager::{Kind, Manager};
use super::settings::PNPM_SETTINGS;
use crate::formats::lockfile::{self, Link};
use crate::formats::manifest::{Dependency, DependencyKind, Manifest};
use crate::limits;
use crate::repo::fix::{Reason, ReasonCode, WorkingCopy};
use crate::support::{path, store, text};

pub(in crate::repo::fix) struct Project {
    pub(super) client: Client,
    /// The manifests of the root and of each workspace, by their paths from the root.
    pub(super) manifests: BTreeMap<String, ManifestFile>,
    /// `pnpm-workspace.yaml` as it is on disk, which may hold catalogs and overrides.
    pub(super) pnpm_settings: Option<Vec<u8>>,
    pub(super) lock_name: &'static str,
    /// The lockfile as it is on disk. If the project has none, this is `None` and `lockfile` was made only to look at.
    pub(super) lock_bytes: Option<Vec<u8>>,
    pub(super) lockfile: Lockfile,
}

/// A `package.json`, as it is on disk and parsed.
pub(super) struct ManifestFile {
    pub bytes: Vec<u8>,
    pub parsed: Manifest,
}

/// Returns a refusal if the folder has no lockfile of its own, and a folder above it has workspaces.
fn inside_workspace(copy: &WorkingCopy) -> Option<Reason> {
    if lockfile::NAMES
        .iter()
        .flat_map(|names| *names)
        .any(|name| copy.repo.tree.file(&path::child("/", name)).is_some())
    {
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

/// Adds to the error of a package manager the settings that it did not get. After an error the user sees no warnings,
/// yet one of those may be the cause.
pub(super) fn explain(client: &Client, error: io::Error) -> io::Error {
    let is_from_manager = ["npm ", "pnpm ", "yarn "].iter().any(|name| error.to_string().starts_with(name));
    let Some((file, _)) = client.ignored.first().filter(|_| is_from_manager) else { return error };
    let keys: Vec<_> = client.ignored.iter().map(|(_, key)| key.as_str()).collect();
    io::Error::other(format!("{error} ({file} may set {} only with --trust-npmrc)", keys.join(", ")))
}

impl ManifestFile {
    fn parse(file: &str, bytes: Vec<u8>) -> io::Result<Self> {
        let parsed = Manifest::parse(&text::decode(&bytes))
            .map_err(|problem| io::Error::other(format!("cannot read {file}: {}", problem.message)))?;
        Ok(Self { bytes, parsed })
    }
}

fn read_manifest(copy: &mut WorkingCopy, file: &str) -> io::Result<Option<ManifestFile>> {
    copy.snapshot(file, limits::FIX_MANIFEST_BYTES)?.map(|bytes| ManifestFile::parse(file, bytes)).transpose()
}

impl Project {
    /// Reads the project and fills the copy. The inner error says why this is not a project that can be fixed.
    pub fn read(copy: &mut WorkingCopy, connection: Connection, seconds: u64) -> io::Result<Result<Self, Reason>> {
        let Some(root) = read_manifest(copy, "package.json")? else {
            let message = "there is no package.json; run the fix in the project's folder, or name it with --repo";
            return Ok(Err(Reason::new(ReasonCode::NotFound, message)));
        };
        let manager = match (Manager::of(copy, &root.parsed)?, inside_workspace(copy)) {
            (Err(reason), _) | (_, Some(reason)) => return Ok(Err(reason)),
            (Ok(manager), None) => manager,
        };
        let client = Client::new(copy, manager, connection, seconds)?;
        let mut manifests = BTreeMap::from([("package.json".to_owned(), root)]);
        for folder in copy.repo.layout().workspaces.clone() {
            let file = format!("{}/package.json", path::relative(&folder));
            if let Some(manifest) = read_manifest(copy, &file)? {
                manifests.insert(file, manifest);
            }
        }
        let names = client.kind().lock_names();
        // A shrinkwrap file wins over `package-lock.json`, so it is read last.
        let (mut lock_name, mut lock_bytes) = (names[names.len() - 1], None);
        for name in names.iter().rev() {
            if let Some(bytes) = copy.snapshot(name, limits::FIX_LOCKFILE_BYTES)? {
                (lock_name, lock_bytes) = (name, Some(bytes));
            }
        }
        let existing = lock_bytes
            .as_ref()
            .map(|bytes| Lockfile::read(lock_name, bytes, Some(&manifests["package.json"].parsed)))
            .transpose()?;
        let pnpm_settings = copy.snapshot(PNPM_SETTINGS, limits::FIX_MANIFEST_BYTES)?;
        // Yarn runs the script that such a dependency names while it resolves, and that step has the network.
        let generates = |manifest: &ManifestFile| text::decode(&manifest.bytes).contains("\"exec:");
        if client.kind() == Kind::Berry
            && !client.trusts_settings()
            && (manifests.values().any(generates)
                || existing.as_ref().is_some_and(|lockfile| lockfile.text.contains("@exec:")))
        {
            let message =
                "a dependency uses exec:, for which Yarn runs the repository's code; --trust-npmrc allows that";
            return Ok(Err(Reason::new(ReasonCode::NotFromRegistry, message)));
        }
        copy.fill(|_| true)?;
        let lockfile = match existing {
            Some(lockfile) => lockfile,
            None => {
                for (file, manifest) in &manifests {
                    copy.write(file, text::decode(&manifest.bytes).as_bytes())?;
                }
                client
                    .require_success(&client.lock(&copy.jail, copy.folder(), &[])?)
                    .map_err(|error| explain(&client, error))?;
                Lockfile::of_copy(copy, lock_name)?
            }
        };
        Ok(Ok(Self { client, manifests, pnpm_settings, lock_name, lock_bytes, lockfile }))
    }

    /// Returns each file that an upgrade may edit, apart from the lockfile, with its content.
    pub(super) fn editable_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let manifests = self.manifests.iter().map(|(file, manifest)| (file.as_str(), &manifest.bytes[..]));
        manifests.chain(self.pnpm_settings.as_deref().map(|bytes| (PNPM_SETTINGS, bytes)))
    }

    /// Writes the manifests and a lockfile into a folder, in the UTF-8 that package managers read.
    pub(super) fn write_for_manager(&self, folder: &Path, lock: &str) -> io::Result<()> {
        for (file, bytes) in self.editable_files().chain([(self.lock_name, lock.as_bytes())]) {
            store::replace(&folder.join(file), false, |out| out.write_all(text::decode(bytes).as_bytes()))?;
        }
        Ok(())
    }

    /// Takes over the files that an upgrade has changed in the copy, so that the next upgrade starts from them.
    pub(super) fn advance(&mut self, copy: &WorkingCopy, files: &[String]) -> io::Result<()> {
        self.lockfile = Lockfile::of_copy(copy, self.lock_name)?;
        for file in files {
            let bytes = copy.read(file)?;
            match &**file {
                PNPM_SETTINGS => self.pnpm_settings = Some(bytes),
                name if name == self.lock_name => self.lock_bytes = Some(bytes),
                _ => _ = self.manifests.insert(file.clone(), ManifestFile::parse(file, bytes)?),
            }
        }
        Ok(())
    }

    /// Returns the warnings about the project that hold for any upgrade.
    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for settings in self.client.ignored.chunk_by(|a, b| a.0 == b.0) {
            let keys: Vec<_> = settings.iter().map(|(_, key)| key.as_str()).collect();
            warnings.push(format!(
                "the repository's {} may not set {}; --trust-npmrc allows it",
                settings[0].0,
                keys.join(", ")
            ));
        }
        if self.lock_bytes.is_none() {
            warnings.push("there is no lockfile, so what an install would choose today stands in for it".to_owned());
        }
        if let Some(name) = self.stale_dependency() {
            let program = self.client.kind().program();
            warnings
                .push(format!("the lockfile does not match package.json for {name}, so {program} changes that too"));
        }
        warnings
    }

    pub(super) fn root(&self) -> &ManifestFile {
        &self.manifests["package.json"]
    }

    /// Returns a dependency of the root that the lockfile lacks or has outside its range, if there is one.
    fn stale_dependency(&self) -> Option<&str> {
        let lockfile = &self.lockfile;
        let root = lockfile.lock.importers.iter().find(|importer| matches!(&*importer.folder, "" | "."));
        let listed = |name: &str| root?.needs.iter().find(|need| need.dependency.name == name)?.to.as_ref();
        // Yarn 1 has no entry for a workspace.
        let is_workspace =
            |name: &str| self.manifests.values().any(|manifest| manifest.parsed.name.as_deref() == Some(name));
        let is_stale = |dependency: &&Dependency| match lockfile.lock.lookup(dependency).or(listed(&dependency.name)) {
            Some(Link::Package(copy)) => lockfile.version(*copy).is_some_and(|has| excludes(&dependency.spec, &has)),
            Some(_) => false,
            None => {
                matches!(dependency.kind, DependencyKind::Normal | DependencyKind::Dev)
                    && !is_workspace(&dependency.name)
            }
        };
        self.root().parsed.dependencies.iter().find(is_stale).map(|dependency| &*dependency.name)
    }

    /// Returns the flags that make npm keep the lockfile's format, whatever the user's own settings say.
    pub(super) fn lock_flags(&self) -> Vec<String> {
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
    pub(super) fn lock_in_style(&self, new: &Lockfile) -> Option<Vec<u8>> {
        if self.client.kind() != Kind::Npm {
            return Some(edit::with_line_ends_of(self.lock_bytes.as_ref()?, &new.text));
        }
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
