//! Works out where each package comes from, and which package manager installs it. Both decide which of its scripts
//! run at install.

use std::ops::Bound;

use super::{Kind, Package, Packages};
use crate::formats::lockfile;
use crate::formats::manifest::script::Manager;
use crate::scan::resolve::Resolver;
use crate::support::path;

/// Where a package comes from, as far as that changes its install.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::scan) enum Origin {
    /// A tarball, from a registry or elsewhere.
    Tarball,
    /// A folder that a `file:` dependency or a link names.
    Folder,
    /// A git repository, which the package manager clones, installs and packs.
    Git,
    Workspace,
    /// A project in which the install itself is run.
    Root,
}

impl Packages<'_> {
    pub(super) fn assign_origins(&mut self, resolver: &Resolver) {
        // The origin that the dependents of each package ask for.
        let mut asked = vec![None; self.all.len()];
        for need in self.all.iter().flat_map(|package| &package.needs) {
            if let Some(to) = need.to {
                asked[to] = asked[to].max(Some(origin_of(&need.dependency.spec)));
            }
        }
        for (package, asked) in self.all.iter_mut().zip(asked) {
            package.origin = match package.kind {
                Kind::Project if resolver.tree.is_package_tarball() => Origin::Tarball,
                Kind::Project if self.workspaces.contains(&package.path) => Origin::Workspace,
                Kind::Project => Origin::Root,
                Kind::Linked if package.source.as_deref().is_some_and(is_bare_link) => Origin::Tarball,
                Kind::Linked => Origin::Folder,
                _ => package.fetched_from(asked),
            };
        }
    }

    /// Yields the folders of the workspaces below `root`.
    pub fn workspaces_under(&self, root: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = path::child(root, "");
        let after = self.workspaces.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        after.map(String::as_str).take_while(move |folder| folder.starts_with(&prefix))
    }
}

impl Package<'_> {
    /// Returns the origin of an installed package. What was recorded at install outranks what its dependents ask for.
    fn fetched_from(&self, asked: Option<Origin>) -> Origin {
        let noted = self.manifest.and_then(|manifest| manifest.resolved.as_deref());
        match self.source.as_deref().or(noted) {
            // pnpm and Yarn record the host's archive of a commit in place of the repository.
            Some(url)
                if is_commit_archive(url) && self.lockfile.as_ref().is_some_and(|file| file.ends_with(".yaml")) =>
            {
                Origin::Git
            }
            Some(url) if is_commit_archive(url) => asked.unwrap_or(Origin::Tarball),
            Some(source) => origin_of(source),
            None if self.integrity.is_some() => Origin::Tarball,
            None => asked.unwrap_or(Origin::Tarball),
        }
    }
}

/// Returns whether a source is a link of pnpm or Yarn, for which neither prepares the folder.
fn is_bare_link(source: &str) -> bool {
    source.starts_with("link:") || source.starts_with("portal:")
}

fn is_commit_archive(url: &str) -> bool {
    url.contains("//codeload.github.com/")
        || url.contains("gitlab.com/") && url.contains("archive")
        || url.contains("bitbucket.org/") && url.contains("/get/")
}

/// Returns the origin that a dependency's spec, or a lockfile's source, stands for.
fn origin_of(spec: &str) -> Origin {
    const GIT: [&str; 8] = ["git+", "git:", "git@", "ssh:", "github:", "gitlab:", "bitbucket:", "gist:"];
    const HOSTS: [&str; 3] = ["github.com", "gitlab.com", "bitbucket.org"];
    let place = spec.split('#').next().unwrap_or(spec).trim_end_matches('/');
    if [".tgz", ".tar.gz", ".tar"].iter().any(|ending| place.ends_with(ending)) {
        return Origin::Tarball;
    }
    if ["file:", "./", "../", "/", "~/"].iter().any(|start| place.starts_with(start)) {
        return Origin::Folder;
    }
    let is_repository = match place.split('/').collect::<Vec<_>>()[..] {
        [user, _repository] => !user.contains([':', '@']),
        ["http:" | "https:", "", host, _, _] | ["http:" | "https:", "", host, _, _, "tree", _] => {
            HOSTS.iter().any(|known| host.ends_with(known))
        }
        _ => false,
    };
    let has_git_mark = GIT.iter().any(|start| place.starts_with(start)) || place.ends_with(".git");
    if is_repository || has_git_mark || spec.contains("#commit=") { Origin::Git } else { Origin::Tarball }
}

/// Returns the package managers that may install the package in `folder`. They are those that the nearest project
/// shows signs of, or else all.
pub(in crate::scan) fn managers(resolver: &Resolver, folder: &str) -> Vec<Manager> {
    const ALL: [(Manager, &str, &[&str]); 4] = [
        (Manager::Npm, "npm", &["node_modules/.package-lock.json"]),
        (Manager::Pnpm, "pnpm", &["node_modules/.modules.yaml", "pnpm-workspace.yaml"]),
        (Manager::Yarn, "yarn", &["node_modules/.yarn-integrity", "node_modules/.yarn-state.yml", ".yarnrc.yml"]),
        (Manager::Bun, "bun", &["bunfig.toml"]),
    ];
    // A package's own files say nothing about who installs it.
    let outside = path::ancestors(folder).filter(|above| !path::is_installed(above));
    for project in outside.filter(|_| !resolver.tree.is_package_tarball()) {
        let has = |name: &&str| resolver.tree.file(&path::child(project, name)).is_some();
        let declared = resolver.manifests.get(project).and_then(|manifest| manifest.package_manager.as_deref());
        let mut found = Vec::new();
        for (manager, name, signs) in ALL {
            let mut lockfiles = lockfile::NAMES.concat().into_iter().filter(|file| lockfile::manager(file) == name);
            let is_declared = declared.is_some_and(|declared| declared.split('@').next() == Some(name));
            if is_declared || signs.iter().any(has) || lockfiles.any(|file| has(&file)) {
                found.push(manager);
            }
        }
        if !found.is_empty() {
            return found;
        }
    }
    ALL.map(|(manager, ..)| manager).to_vec()
}
