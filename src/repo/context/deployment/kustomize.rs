//! Kustomizations, each with the files that it reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::limits;
use crate::repo::context::Place;
use crate::repo::context::node::Node;
use crate::repo::context::reader::Reader;
use crate::repo::context::warning::WarningId;
use crate::support::path;

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Serialize, JsonSchema)]
pub(super) struct Kustomization {
    file: Place,
    namespace: Option<String>,
    /// The kustomizations that it builds on, at any depth.
    bases: Vec<Place>,
    /// The manifests that it and those name.
    resources: Vec<Place>,
    patches: Vec<Place>,
    /// Its own overrides. `workloads` has the images as their files write them.
    images: Vec<Image>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Image {
    name: String,
    new_name: Option<String>,
    new_tag: Option<String>,
    digest: Option<String>,
}

/// The files that any kustomization names.
#[derive(Default)]
pub(super) struct Parts {
    pub resources: BTreeSet<String>,
    pub patches: BTreeSet<String>,
}

/// What one file says, with its paths as they are written.
#[derive(Default)]
struct Written {
    namespace: Option<String>,
    resources: Vec<String>,
    patches: Vec<String>,
    images: Vec<Image>,
}

struct Walk<'r> {
    reader: &'r Reader<'r>,
    read: BTreeMap<String, Rc<Written>>,
    /// The kustomizations from the top one down to the one in hand.
    open: Vec<String>,
    bases: BTreeSet<String>,
    parts: Parts,
}

fn written(root: Node) -> Written {
    let image = |node: Node| {
        Some(Image {
            name: node.need("name").text()?,
            new_name: node.get("newName").text(),
            new_tag: node.get("newTag").text(),
            digest: node.get("digest").text(),
        })
    };
    let by_path = ["patches", "patchesJson6902"].into_iter().flat_map(|key| root.get(key).items());
    let by_path =
        by_path.filter_map(|patch| if patch.value.is_string() { patch.text() } else { patch.get("path").text() });
    Written {
        namespace: root.get("namespace").text(),
        resources: ["resources", "bases", "components"].into_iter().flat_map(|key| root.get(key).texts()).collect(),
        // A patch may stand in the file itself, values and all.
        patches: by_path
            .chain(root.get("patchesStrategicMerge").texts())
            .filter(|patch| !patch.contains(['\n', '{']))
            .collect(),
        images: root.get("images").items().filter_map(image).collect(),
    }
}

impl Walk<'_> {
    fn written(&mut self, file: &str) -> Rc<Written> {
        let read = || Rc::new(self.reader.yaml(file).map(|documents| written(documents.one())).unwrap_or_default());
        self.read.entry(file.to_owned()).or_insert_with(read).clone()
    }

    /// The real path of the file that an entry means: a manifest, or a folder's kustomization.
    fn locate(&self, from: &str, entry: &str) -> Option<String> {
        let place = path::join_within(path::parent(from), entry)
            .filter(|_| !entry.starts_with('/') && path::scheme(entry).is_none());
        let candidates = place
            .iter()
            .flat_map(|place| [place.clone()].into_iter().chain(NAMES.map(|name| path::child(place, name))));
        let found =
            candidates.filter(|file| self.reader.exists(file)).find_map(|file| self.reader.repo.tree.file(&file));
        let is_remote = path::scheme(entry).is_some() || entry.starts_with("git@") || entry.starts_with("github.com/");
        let (id, fault) = match () {
            () if found.is_some() => return found.map(|file| file.path.to_string()),
            () if is_remote => (WarningId::KustomizeRemote, "is not fetched"),
            () if place.is_none() => (WarningId::KustomizeOutside, "leaves the repository"),
            () => (WarningId::KustomizeMissing, "is not there"),
        };
        let shown = if entry.starts_with('/') { "an absolute path" } else { entry };
        self.reader.warn(id, from, format!("{shown} {fault}"));
        None
    }

    fn visit(&mut self, file: &str) {
        let written = self.written(file);
        self.open.push(file.to_owned());
        let entries = written
            .resources
            .iter()
            .map(|entry| (entry, false))
            .chain(written.patches.iter().map(|entry| (entry, true)));
        for (index, (entry, is_patch)) in entries.enumerate() {
            if index.max(self.bases.len() + self.parts.resources.len() + self.parts.patches.len())
                >= limits::PROBE_FILES
            {
                self.reader.warn(
                    WarningId::KustomizeTooMany,
                    &self.open[0],
                    format!("files past the first {} are not followed", limits::PROBE_FILES),
                );
                break;
            }
            match self.locate(file, entry) {
                None => {}
                Some(found) if is_patch => self.parts.patches.extend([found]),
                Some(found) if !NAMES.contains(&path::name(&found)) => self.parts.resources.extend([found]),
                Some(found) if self.open.contains(&found) => {
                    self.reader.warn(WarningId::KustomizeCycle, file, format!("{entry} leads back to it"))
                }
                Some(_) if self.open.len() > limits::KUSTOMIZE_DEPTH => {
                    self.reader.warn(
                        WarningId::KustomizeTooDeep,
                        &self.open[0],
                        format!("bases deeper than {} are not followed", limits::KUSTOMIZE_DEPTH),
                    );
                }
                Some(found) if self.bases.insert(found.clone()) => self.visit(&found),
                Some(_) => {}
            }
        }
        self.open.pop();
    }
}

pub(super) fn all(reader: &Reader) -> (Vec<Kustomization>, Parts) {
    let mut walk =
        Walk { reader, read: BTreeMap::new(), open: Vec::new(), bases: BTreeSet::new(), parts: Parts::default() };
    let (mut all, mut named) = (Vec::new(), Parts::default());
    for file in reader.repo.in_use(&NAMES).filter(|file| !super::helm::is_template(reader.repo, file)) {
        walk.visit(file);
        let (written, bases, parts) =
            (walk.written(file), std::mem::take(&mut walk.bases), std::mem::take(&mut walk.parts));
        let places = |files: &BTreeSet<String>| files.iter().map(|file| Place::of(file)).collect();
        all.push(Kustomization {
            file: Place::of(file),
            namespace: written.namespace.clone(),
            bases: places(&bases),
            resources: places(&parts.resources),
            patches: places(&parts.patches),
            images: written.images.clone(),
        });
        named.resources.extend(parts.resources);
        named.patches.extend(parts.patches);
    }
    (all, named)
}
