//! Describes each kustomization, and follows its bases to list the files that it reaches. Patches are not applied.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::limits;
use crate::repo::context::document::{DocNode, YamlFile};
use crate::repo::context::reader::Reader;
use crate::repo::context::repo_path::RepoPath;
use crate::repo::context::warning::WarningId;
use crate::support::path;

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Serialize, JsonSchema)]
pub(super) struct Kustomization {
    file: RepoPath,
    namespace: Option<String>,
    /// The kustomizations that it builds on, at any depth.
    bases: Vec<RepoPath>,
    /// The manifests that it and its bases name.
    resources: Vec<RepoPath>,
    patches: Vec<RepoPath>,
    /// Its own image overrides. `workloads` has the images as their files write them.
    images: Vec<Image>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Image {
    name: String,
    new_name: Option<String>,
    new_tag: Option<String>,
    digest: Option<String>,
}

/// The rooted paths of the manifests and patches that kustomizations name.
#[derive(Default)]
pub(super) struct ReferencedFiles {
    pub resources: BTreeSet<String>,
    pub patches: BTreeSet<String>,
}

/// The content of one kustomization file, with its paths as they are written.
#[derive(Default)]
struct Spec {
    namespace: Option<String>,
    /// The entries of `resources`, `bases` and `components`.
    resources: Vec<String>,
    patches: Vec<String>,
    images: Vec<Image>,
}

impl Spec {
    fn parse(root: DocNode) -> Self {
        let image = |node: DocNode| {
            Some(Image {
                name: node.require("name").text()?,
                new_name: node.get("newName").text(),
                new_tag: node.get("newTag").text(),
                digest: node.get("digest").text(),
            })
        };
        let namespace = root.get("namespace").text();
        let resources = ["resources", "bases", "components"].iter().flat_map(|key| root.get(key).texts()).collect();
        let mut patches = Vec::new();
        for patch in ["patches", "patchesJson6902"].iter().flat_map(|key| root.get(key).items()) {
            patches.extend(if patch.value.is_string() { patch.text() } else { patch.get("path").text() });
        }
        patches.extend(root.get("patchesStrategicMerge").texts());
        // An inline patch is no path, and its values may be secrets.
        patches.retain(|patch| !patch.contains(['\n', '{']));
        Self { namespace, resources, patches, images: root.get("images").items().filter_map(image).collect() }
    }
}

/// A depth-first walk from one kustomization through its bases.
struct Walk<'r> {
    reader: &'r Reader<'r>,
    /// The files that were parsed already, which many kustomizations may share.
    specs: BTreeMap<String, Rc<Spec>>,
    /// The kustomizations from the top one down to the one being visited.
    stack: Vec<String>,
    bases: BTreeSet<String>,
    files: ReferencedFiles,
}

impl Walk<'_> {
    /// Returns the content of a kustomization file, which is empty if the file cannot be read.
    fn spec(&mut self, file: &str) -> Rc<Spec> {
        let read = || YamlFile::read(self.reader, file).map(|yaml| Spec::parse(yaml.only_document()));
        self.specs.entry(file.to_owned()).or_insert_with(|| Rc::new(read().unwrap_or_default())).clone()
    }

    /// Returns the real path of the manifest that an entry names, or of the kustomization in the folder that it names.
    /// If there is none, it warns and returns `None`.
    fn resolve(&self, from: &str, entry: &str) -> Option<String> {
        let (is_absolute, is_url) = (entry.starts_with('/'), path::scheme(entry).is_some());
        let target = if is_absolute || is_url { None } else { path::join_within(path::parent(from), entry) };
        if let Some(target) = &target {
            let in_folder = || NAMES.iter().find_map(|name| self.reader.file(&path::child(target, name)));
            if let Some(file) = self.reader.file(target).or_else(in_folder) {
                return Some(file.path.to_string());
            }
        }
        let (id, fault) = if is_url || entry.starts_with("git@") || entry.starts_with("github.com/") {
            (WarningId::KustomizeRemote, "is not fetched")
        } else if target.is_none() {
            (WarningId::KustomizeOutside, "leaves the repository")
        } else {
            (WarningId::KustomizeMissing, "is not there")
        };
        let shown = if is_absolute { "an absolute path" } else { entry };
        self.reader.warn(id, from, format!("{shown} {fault}"));
        None
    }

    /// Adds the files that a kustomization names, and visits its bases.
    fn visit(&mut self, file: &str) {
        let spec = self.spec(file);
        self.stack.push(file.to_owned());
        for (index, entry) in spec.resources.iter().chain(&spec.patches).enumerate() {
            let reached = self.bases.len() + self.files.resources.len() + self.files.patches.len();
            if index.max(reached) >= limits::PROBE_FILES {
                let message = format!("files past the first {} are not followed", limits::PROBE_FILES);
                self.reader.warn(WarningId::KustomizeTooMany, &self.stack[0], message);
                break;
            }
            let Some(found) = self.resolve(file, entry) else { continue };
            let is_patch = index >= spec.resources.len();
            if is_patch {
                self.files.patches.insert(found);
            } else if !NAMES.contains(&path::name(&found)) {
                self.files.resources.insert(found);
            } else if self.stack.contains(&found) {
                self.reader.warn(WarningId::KustomizeCycle, file, format!("{entry} leads back to it"));
            } else if self.stack.len() > limits::KUSTOMIZE_DEPTH {
                let message = format!("bases deeper than {} are not followed", limits::KUSTOMIZE_DEPTH);
                self.reader.warn(WarningId::KustomizeTooDeep, &self.stack[0], message);
            } else if self.bases.insert(found.clone()) {
                self.visit(&found);
            }
        }
        self.stack.pop();
    }
}

/// Returns every kustomization, and all files that any of them reaches.
pub(super) fn kustomizations(reader: &Reader) -> (Vec<Kustomization>, ReferencedFiles) {
    let mut walk =
        Walk { reader, specs: BTreeMap::new(), stack: Vec::new(), bases: BTreeSet::new(), files: Default::default() };
    let mut kustomizations = Vec::new();
    let mut referenced = ReferencedFiles::default();
    let paths = |files: &BTreeSet<String>| files.iter().map(|file| RepoPath::of(file)).collect();
    for file in reader.repo.named_outside_fixtures(&NAMES).filter(|file| !super::helm::is_template(reader.repo, file)) {
        walk.visit(file);
        let spec = walk.spec(file);
        let (bases, files) = (std::mem::take(&mut walk.bases), std::mem::take(&mut walk.files));
        kustomizations.push(Kustomization {
            file: RepoPath::of(file),
            namespace: spec.namespace.clone(),
            bases: paths(&bases),
            resources: paths(&files.resources),
            patches: paths(&files.patches),
            images: spec.images.clone(),
        });
        referenced.resources.extend(files.resources);
        referenced.patches.extend(files.patches);
    }
    (kustomizations, referenced)
}
