//! Tells which `package.json` files are packages.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, Packages};
use crate::formats::manifest::{self, Manifest, naming};
use crate::formats::{document, lockfile};
use crate::limits;
use crate::record::{Code, Problem};
use crate::scan::resolve::Resolver;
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

/// A copy of another package, with its manifest, inside a package.
pub(in crate::scan) struct Vendored<'a> {
    pub folder: &'a str,
    pub name: &'a str,
    pub version: Option<&'a str>,
}

/// The workspaces that a project lists.
struct Members {
    wanted: GlobSet,
    unwanted: GlobSet,
}

pub(super) fn is_fixture(relative: &str) -> bool {
    relative.split('/').any(|segment| FIXTURES.contains(&segment))
}

impl<'a> Packages<'a> {
    pub(super) fn discover(&mut self, resolver: &Resolver<'a>) {
        let (tree, manifests) = (resolver.tree, resolver.manifests);
        let is_slot = |path: &str| {
            let parent = path::parent(path);
            let modules = if path::name(parent).starts_with('@') { path::parent(parent) } else { parent };
            path != "/" && manifests.is_modules(modules) && !path::name(path).starts_with(['.', '@'])
        };
        let linked: FxHashSet<&str> =
            tree.links_under("/").iter().filter(|link| is_slot(link)).filter_map(|link| tree.folder(link)).collect();
        let mut members: FxHashMap<&str, Members> = FxHashMap::default();
        let mut declared: FxHashSet<String> = FxHashSet::default();
        if manifests.get("/").is_none() {
            members.extend(self.members(resolver, "/", None).map(|listed| ("/", listed)));
        }

        for (folder, read) in manifests.all() {
            let manifest = read.as_ref().ok();
            let around = path::ancestors(folder)
                .skip(1)
                .find_map(|folder| self.by_path.get(folder))
                .map(|&index| &self.all[index]);
            let inner = around.and_then(|around| path::below(&around.path, folder)).unwrap_or(folder);
            let name = manifest.and_then(|manifest| manifest.name.as_deref());
            let is_member = || {
                path::ancestors(folder)
                    .skip(1)
                    .any(|root| members.get(root).is_some_and(|listed| listed.holds(root, folder)))
            };
            let is_marker = manifest.is_some_and(|manifest| {
                name.is_none() && manifest.version.is_none() && manifest.dependencies.is_empty()
            });
            let in_package = around.is_some_and(|around| around.kind == Kind::Installed);

            let kind = if manifest.is_some_and(|manifest| manifest.is_mock && manifest.version.is_none()) {
                None
            } else if is_slot(folder) {
                let above = inner.rsplit_once("node_modules/").map_or("", |(above, _)| above);
                (!(is_marker || around.is_some() && is_fixture(above))).then_some(Kind::Installed)
            } else if folder == "/" {
                let has_scripts = manifest.is_some_and(|manifest| {
                    !manifest.scripts.0.is_empty()
                        || manifest.main.is_some()
                        || manifest.exports.is_some()
                        || !manifest.workspaces.is_empty()
                        || !manifest.bins.is_empty()
                });
                (!is_marker || has_scripts || has_own_install(resolver, folder)).then_some(Kind::Project)
            } else if !in_package && is_member() {
                self.workspaces.insert(folder.to_owned());
                Some(Kind::Project)
            } else if linked.contains(folder) || declared.contains(folder) {
                Some(if in_package || folder.contains("/node_modules/") { Kind::Installed } else { Kind::Linked })
            } else if around.is_some() && is_fixture(inner) || is_marker && !has_own_install(resolver, folder) {
                None
            } else if in_package {
                let copied = manifest.zip(name).filter(|(manifest, name)| {
                    is_copy(folder, manifest, name) && around.and_then(|around| around.name.as_deref()) != Some(name)
                });
                self.vendored.extend(copied.map(|(manifest, name)| Vendored {
                    folder,
                    name,
                    version: manifest.version.as_deref(),
                }));
                None
            } else {
                let repeats = name.is_some() && around.is_some_and(|around| around.name.as_deref() == name);
                let stands_alone = manifest.is_some_and(|manifest| {
                    (manifest.version.is_some() || !manifest.dependencies.is_empty() || !manifest.scripts.0.is_empty())
                        && !is_stub(manifest)
                });
                (around.is_none() || has_own_install(resolver, folder) || stands_alone && !repeats)
                    .then_some(Kind::Project)
            };

            if let Err(problem) = read {
                self.problems.push((path::child(folder, "package.json"), problem.clone()));
            }
            let Some(kind) = kind else { continue };
            self.add(
                folder,
                kind,
                manifest,
                (name.map(str::to_owned), manifest.and_then(|manifest| manifest.version.clone())),
            );
            if kind == Kind::Project {
                members.extend(self.members(resolver, folder, manifest).map(|listed| (folder, listed)));
                let specs =
                    manifest.into_iter().flat_map(|manifest| &manifest.dependencies).map(|dependency| &dependency.spec);
                let local = specs.filter_map(|spec| naming::local_path(spec));
                declared.extend(local.filter_map(|target| path::join_within(folder, target)));
            }
        }
    }

    fn members(&mut self, resolver: &Resolver, folder: &str, manifest: Option<&Manifest>) -> Option<Members> {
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
            globs.extend(listed.map_err(|problem| self.problems.push((path, problem))).unwrap_or_default());
        }
        let compile = |negated: bool| {
            let mut set = GlobSetBuilder::new();
            for glob in globs.iter().filter(|glob| glob.starts_with('!') == negated) {
                let glob = glob.trim_start_matches('!').replace('\\', "/");
                set.add(
                    GlobBuilder::new(glob.trim_start_matches("./").trim_matches('/'))
                        .literal_separator(true)
                        .build()?,
                );
            }
            set.build()
        };
        let members = compile(false).and_then(|wanted| Ok(Members { wanted, unwanted: compile(true)? }));
        let problem = |error: globset::Error| {
            Problem::new(Code::ManifestInvalid, format!("a workspace glob is not valid: {}", error.kind()))
        };
        members
            .map_err(|error| self.problems.push((path::child(folder, "package.json"), problem(error))))
            .ok()
            .filter(|_| !globs.is_empty())
    }
}

impl Members {
    fn holds(&self, root: &str, folder: &str) -> bool {
        path::below(root, folder).is_some_and(|inner| {
            // `!**/test/**` also rules out the folder `test` itself.
            self.wanted.is_match(inner)
                && !self.unwanted.is_match(inner)
                && !self.unwanted.is_match(format!("{inner}/"))
        })
    }
}

fn has_own_install(resolver: &Resolver, folder: &str) -> bool {
    let has_lockfile = lockfile::NAMES
        .iter()
        .flat_map(|names| *names)
        .any(|name| resolver.tree.file(&path::child(folder, name)).is_some());
    has_lockfile || resolver.tree.folder(&path::child(folder, "node_modules")).is_some()
}

/// A stub only points a subpath at a file elsewhere in its package.
fn is_stub(manifest: &Manifest) -> bool {
    manifest
        .main
        .as_ref()
        .or(manifest.module.as_ref())
        .is_some_and(|main| main.trim_start_matches("./").starts_with(".."))
        || manifest.name.as_deref().is_some_and(|name| !naming::split_specifier(name).1.is_empty())
}

/// A copy lies in a folder of its own name, and says more about itself than that name.
fn is_copy(folder: &str, manifest: &Manifest, name: &str) -> bool {
    let named = folder.strip_suffix(name).is_some_and(|above| above.ends_with('/'));
    let in_vendor_folder =
        folder.split('/').any(|segment| matches!(segment, "compiled" | "vendor" | "vendored" | "third_party" | "deps"));
    naming::is_name(name)
        && !is_stub(manifest)
        && (in_vendor_folder
            || named && !manifest.is_private && (manifest.version.is_some() || manifest.license.is_some()))
}
