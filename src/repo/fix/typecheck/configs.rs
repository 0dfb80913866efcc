//! Finds the `tsconfig.json` files to check, in an order in which tsc can check them, and the compiler for each.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use crate::formats::document::Spanned;
use crate::limits;
use crate::record::Code;
use crate::repo::checkout::Repo;
use crate::support::{path, text};

/// A `tsconfig.json` that tsc is run on.
pub struct Config {
    /// The rooted path of the file.
    pub(super) file: String,
    /// Another project refers to this one, and sees it only through the declarations that it emits.
    pub(super) is_referenced: bool,
}

/// Returns the configuration of a folder and those of its workspaces, together with all that they refer to.
/// If the folder has none of its own, every project under it counts as a workspace.
pub fn configs(repo: &Repo, folder: &str) -> Vec<Config> {
    let has_own = repo.tree.file(&path::child(folder, "tsconfig.json")).is_some();
    let counts =
        |inner: &&str| path::below(folder, inner).is_some() && (!has_own || repo.layout().workspaces.contains(*inner));
    let folders = repo.projects().map(|project| project.folder).filter(counts).chain([folder]);
    with_references(repo, folders.map(|folder| path::child(folder, "tsconfig.json")))
}

/// Returns the configurations for `typecheck` in a folder: the `named` ones, or else those that are found.
pub(super) fn choose(repo: &Repo, folder: &str, named: &[String]) -> io::Result<Vec<Config>> {
    let named: Vec<_> = named.iter().map(|name| config_at(repo, path::join(folder, name))).collect();
    if let Some(missing) = named.iter().find(|config| repo.tree.file(config).is_none()) {
        return Err(io::Error::other(format!("there is no {}; check --project", path::relative(missing))));
    }
    if !named.is_empty() {
        return Ok(with_references(repo, named));
    }
    let found = configs(repo, folder);
    if !found.is_empty() {
        return Ok(found);
    }
    // Like tsc, this looks upwards from a folder that has no configuration.
    let mut candidates = path::ancestors(folder).map(|above| path::child(above, "tsconfig.json"));
    Ok(with_references(repo, candidates.find(|config| repo.tree.file(config).is_some())))
}

/// Returns the given configurations and all that they refer to, each after those that it refers to.
fn with_references(repo: &Repo, starts: impl IntoIterator<Item = String>) -> Vec<Config> {
    let (mut seen, mut ordered) = (BTreeSet::new(), Vec::new());
    for config in starts {
        visit(repo, &config, &mut seen, &mut ordered);
    }
    ordered
}

fn visit(repo: &Repo, config: &str, seen: &mut BTreeSet<String>, ordered: &mut Vec<Config>) {
    let Some(file) = repo.tree.file(config) else { return };
    if !seen.insert(config.to_owned()) {
        return;
    }
    let bytes = repo.tree.read(file, limits::MANIFEST_BYTES, Code::FileTooLarge);
    let root = bytes.and_then(|bytes| Spanned::json(&text::decode(&bytes), Code::ManifestInvalid)).ok();
    let list = |key| root.as_ref()?.get(key).map(Spanned::items);
    let written = list("references").unwrap_or_default().iter().filter_map(|entry| entry.get("path")?.text());
    let references: Vec<_> = written.map(|to| config_at(repo, path::join(path::parent(config), to))).collect();
    for reference in &references {
        visit(repo, reference, seen, ordered);
    }
    // A configuration that only refers to others would check nothing.
    let has_no_files = list("files").is_some_and(<[_]>::is_empty) && list("include").is_none_or(<[_]>::is_empty);
    if has_no_files && !references.is_empty() {
        return;
    }
    for earlier in ordered.iter_mut() {
        earlier.is_referenced |= references.contains(&earlier.file);
    }
    ordered.push(Config { file: config.to_owned(), is_referenced: false });
}

/// Returns the configuration that a path means: the file itself, or the `tsconfig.json` in that folder.
fn config_at(repo: &Repo, path: String) -> String {
    if repo.tree.file(&path).is_some() { path } else { path::child(&path, "tsconfig.json") }
}

impl Config {
    /// Returns the nearest tsc that is installed in a copy, as a path from the copy's root.
    pub(super) fn compiler(&self, copy: &Path) -> Option<String> {
        let in_folder = |folder| format!(".{}", path::child(folder, "node_modules/typescript/bin/tsc"));
        path::ancestors(path::parent(&self.file)).map(in_folder).find(|tsc| copy.join(tsc).is_file())
    }
}

/// Returns why a folder has no TypeScript to check, or `None` if it has some.
/// `installed` is where the repository lies with its dependencies.
pub fn nothing_to_check(repo: &Repo, folder: &str, configs: &[Config], installed: &Path) -> Option<&'static str> {
    let is_related = |other| path::below(folder, other).or(path::below(other, folder)).is_some();
    let manifests = repo.projects().filter(|project| is_related(project.folder)).filter_map(|project| project.manifest);
    let is_declared = manifests.flat_map(|manifest| &manifest.dependencies).any(|needed| needed.name == "typescript");
    if configs.is_empty() {
        Some("there is no tsconfig.json")
    } else if !is_declared && configs.iter().all(|config| config.compiler(installed).is_none()) {
        Some("the project does not depend on typescript")
    } else {
        None
    }
}
