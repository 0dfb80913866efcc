//! Decides which `package.json` files are packages, and of what kind.
//!
//! Many are not: test fixtures, stubs for a subpath, or files that only set `"type"`. Folders are visited from the root
//! down, so each decision can use the enclosing package and the workspaces that it lists.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, Packages, Vendored};
use crate::formats::manifest::{self, Manifest, naming};
use crate::formats::{document, lockfile};
use crate::input::Wrapping;
use crate::limits;
use crate::record::{Code, Problem};
use crate::scan::resolve::{Manifests, Resolver};
use crate::support::{path, text};

/// Folders whose manifests are test data or templates.
const FIXTURES: [&str; 19] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "fixture",
    "fixtures",
    "__fixtures__",
    "__mocks__",
    "testdata",
    "test-fixtures",
    "example",
    "examples",
    "benchmark",
    "benchmarks",
    "demo",
    "template",
    "templates",
    "sample",
    "samples",
];

/// The globs by which a project lists its workspaces.
struct WorkspaceGlobs {
    included: GlobSet,
    excluded: GlobSet,
}

/// Returns whether a relative path passes through a folder of test data or templates.
pub(super) fn is_fixture(relative: &str) -> bool {
    relative.split('/').any(|segment| FIXTURES.contains(&segment))
}

impl<'a> Packages<'a> {
    /// Adds every package on disk, and notes the vendored copies and the manifests that cannot be read.
    pub(super) fn discover(&mut self, resolver: &Resolver<'a>) {
        let (tree, manifests) = (resolver.tree, resolver.manifests);
        let links = tree.links_under("/").iter().filter(|link| is_install_path(manifests, link));
        let link_targets: FxHashSet<&str> = links.filter_map(|link| tree.folder(link)).collect();
        let mut local_dependencies: FxHashSet<String> = FxHashSet::default();
        let mut globs: FxHashMap<&str, WorkspaceGlobs> = FxHashMap::default();
        if manifests.get("/").is_none() {
            globs.extend(self.workspace_globs(resolver, "/", None).map(|listed| ("/", listed)));
        }

        for (folder, read) in manifests.all() {
            let manifest = read.as_ref().ok();
            let name = manifest.and_then(|manifest| manifest.name.as_deref());
            let version = manifest.and_then(|manifest| manifest.version.as_deref());
            let parent = self.enclosing(folder).next();
            let inner = parent.and_then(|parent| path::below(&parent.path, folder)).unwrap_or(folder);
            let in_installed = parent.is_some_and(|parent| parent.kind == Kind::Installed);
            let repeats_name = name.is_some() && parent.is_some_and(|parent| parent.name.as_deref() == name);
            let lists_folder = |root| globs.get(root).is_some_and(|listed| listed.contains(root, folder));
            // A marker does not describe a package. It mostly sets `"type"` for its folder.
            let is_marker = name.is_none()
                && version.is_none()
                && manifest.is_some_and(|manifest| manifest.dependencies.is_empty());

            // The first manifest in an archive describes something that is only shipped by the package around it.
            let enclosure = tree.enclosure(folder);
            let is_wrapped = enclosure != "/" && parent.is_none_or(|parent| tree.enclosure(&parent.path) != enclosure);
            let is_published = tree.wrapping(folder) == Some(&Wrapping::Package) || is_webjar(folder);

            let mut may_be_copy = false;
            let kind = if version.is_none() && manifest.is_some_and(|manifest| manifest.is_mock) {
                None
            } else if is_install_path(manifests, folder) {
                let above = inner.rsplit_once("node_modules/").map_or("", |(above, _)| above);
                // A bundled dependency needs no name for its scripts to run.
                let installs = manifest.is_some_and(|manifest| !manifest.scripts.0.is_empty())
                    || is_marker && tree.file(&path::child(folder, "binding.gyp")).is_some();
                if is_marker && !installs || parent.is_some() && is_fixture(above) {
                    None
                } else {
                    Some(Kind::Installed)
                }
            } else if folder == "/" {
                let is_project = !is_marker || manifest.is_some_and(offers_code) || has_own_install(resolver, folder);
                is_project.then_some(Kind::Project)
            } else if !in_installed && manifests.upwards(folder).skip(1).any(lists_folder) {
                self.workspaces.insert(folder.to_owned());
                Some(Kind::Project)
            } else if link_targets.contains(folder) || local_dependencies.contains(folder) {
                Some(if in_installed || folder.contains("/node_modules/") { Kind::Installed } else { Kind::Linked })
            } else if parent.is_some() && is_fixture(inner) || is_marker && !has_own_install(resolver, folder) {
                None
            } else if is_wrapped {
                Some(if is_published || in_installed { Kind::Installed } else { Kind::Project })
            } else if in_installed {
                may_be_copy = true;
                None
            } else {
                let stands_alone = manifest.is_some_and(describes_project) && !repeats_name;
                let is_project = parent.is_none() || stands_alone || has_own_install(resolver, folder);
                may_be_copy = !is_project;
                is_project.then_some(Kind::Project)
            };

            if let (Some(manifest), Some(name)) = (manifest, name)
                && may_be_copy
                && !repeats_name
                && is_copy(folder, manifest, name)
            {
                self.vendored.push(Vendored { folder, name, version });
            }
            if let Err(problem) = read {
                self.problems.push((path::child(folder, "package.json"), problem.clone()));
            }
            let Some(kind) = kind else { continue };
            let index = self.add(folder, kind, name.map(str::to_owned), version.map(str::to_owned));
            self.all[index].manifest = manifest;
            self.all[index].license = manifest.and_then(|manifest| manifest.license.clone());
            if kind == Kind::Project {
                globs.extend(self.workspace_globs(resolver, folder, manifest).map(|listed| (folder, listed)));
                let dependencies = manifest.into_iter().flat_map(|manifest| &manifest.dependencies);
                let targets = dependencies.filter_map(|dependency| naming::local_path(&dependency.spec));
                local_dependencies.extend(targets.filter_map(|target| path::join_within(folder, target)));
            }
        }
    }

    /// Returns the workspace globs of the project in `folder`, or `None` if it has none or one is invalid.
    fn workspace_globs(
        &mut self,
        resolver: &Resolver,
        folder: &str,
        manifest: Option<&Manifest>,
    ) -> Option<WorkspaceGlobs> {
        let mut globs = manifest.map(|manifest| manifest.workspaces.clone()).unwrap_or_default();
        for name in ["pnpm-workspace.yaml", "lerna.json"] {
            let path = path::child(folder, name);
            let Some(file) = resolver.tree.file(&path) else { continue };
            let listed = resolver.tree.read(file, limits::MANIFEST_BYTES, Code::ManifestTooLarge).and_then(|bytes| {
                let text = text::decode(&bytes);
                let document = if name.ends_with("json") {
                    Some(document::jsonc(&text, Code::ManifestInvalid)?)
                } else {
                    document::yaml(&text, Code::ManifestInvalid)?.pop()
                };
                document.map_or(Ok(Vec::new()), manifest::workspace_globs)
            });
            match listed {
                Ok(listed) => globs.extend(listed),
                Err(problem) => self.problems.push((path, problem)),
            }
        }
        let compile = |negated: bool| {
            let mut set = GlobSetBuilder::new();
            for glob in globs.iter().filter(|glob| glob.starts_with('!') == negated) {
                let glob = glob.trim_start_matches('!').replace('\\', "/");
                let relative = glob.trim_start_matches("./").trim_matches('/');
                set.add(GlobBuilder::new(relative).literal_separator(true).build()?);
            }
            set.build()
        };
        match (compile(false), compile(true)) {
            _ if globs.is_empty() => None,
            (Ok(included), Ok(excluded)) => Some(WorkspaceGlobs { included, excluded }),
            (Err(error), _) | (_, Err(error)) => {
                let message = format!("a workspace glob is not valid: {}", error.kind());
                self.problems.push((path::child(folder, "package.json"), Problem::new(Code::ManifestInvalid, message)));
                None
            }
        }
    }
}

impl WorkspaceGlobs {
    /// Returns whether `folder` is a workspace of the project in `root`.
    fn contains(&self, root: &str, folder: &str) -> bool {
        let Some(inner) = path::below(root, folder) else { return false };
        // `!**/test/**` also rules out the folder `test` itself.
        self.included.is_match(inner) && !self.excluded.is_match(inner) && !self.excluded.is_match(format!("{inner}/"))
    }
}

/// Returns whether a package manager would install a package at `path`: `node_modules/a` or `node_modules/@s/a`.
fn is_install_path(manifests: &Manifests, path: &str) -> bool {
    let parent = path::parent(path);
    let modules = if path::name(parent).starts_with('@') { path::parent(parent) } else { parent };
    path != "/" && manifests.is_modules(modules) && !path::name(path).starts_with(['.', '@'])
}

/// Returns whether a folder is where a WebJar keeps its package: `webjars/<name>/<version>`.
fn is_webjar(folder: &str) -> bool {
    path::parent(path::parent(folder)).ends_with("/META-INF/resources/webjars")
}

/// Returns whether a folder has a lockfile or a `node_modules` of its own.
fn has_own_install(resolver: &Resolver, folder: &str) -> bool {
    let exists = |name: &&str| resolver.tree.file(&path::child(folder, name)).is_some();
    lockfile::NAMES.iter().any(|names| names.iter().any(exists))
        || resolver.tree.folder(&path::child(folder, "node_modules")).is_some()
}

/// Returns whether a manifest names something to run or load.
fn offers_code(manifest: &Manifest) -> bool {
    let has_entry = manifest.main.is_some() || manifest.exports.is_some() || !manifest.bins.is_empty();
    has_entry || !manifest.scripts.0.is_empty() || !manifest.workspaces.is_empty()
}

/// Returns whether a manifest inside a project says enough to be a project of its own.
fn describes_project(manifest: &Manifest) -> bool {
    let has_content = manifest.version.is_some() || !manifest.dependencies.is_empty() || !manifest.scripts.0.is_empty();
    has_content && !is_stub(manifest)
}

/// Returns whether a manifest only points a subpath at a file elsewhere in its package.
fn is_stub(manifest: &Manifest) -> bool {
    let entry = manifest.main.as_ref().or(manifest.module.as_ref());
    entry.is_some_and(|entry| entry.trim_start_matches("./").starts_with(".."))
        || manifest.name.as_deref().is_some_and(|name| !naming::split_specifier(name).1.is_empty())
}

/// Returns whether a manifest inside another package is that of a vendored copy. A copy lies in a vendor folder,
/// or lies in a folder of its own name and states a version or a licence.
fn is_copy(folder: &str, manifest: &Manifest, name: &str) -> bool {
    let named = folder.strip_suffix(name).is_some_and(|above| above.ends_with('/'));
    let in_vendor_folder =
        folder.split('/').any(|segment| matches!(segment, "compiled" | "vendor" | "vendored" | "third_party" | "deps"));
    let is_published = !manifest.is_private && (manifest.version.is_some() || manifest.license.is_some());
    naming::is_name(name) && !is_stub(manifest) && (in_vendor_folder || named && is_published)
}
