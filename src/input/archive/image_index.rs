//! Finds the images in `docker save` output or an OCI layout, and puts the one to scan first.
//!
//! Docker writes both a `manifest.json` and an OCI index. The first may list only the platform of the machine that
//! saved it, so both are read.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::input::{File, Tree};
use crate::limits;
use crate::record::Code;
use crate::support::path;

/// The paths of an image's configuration and layers. This is also the shape of an entry of Docker's `manifest.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Image {
    pub config: String,
    pub layers: Vec<String>,
    #[serde(skip)]
    pub platform: Platform,
}

/// An OCI index or manifest.
#[derive(Default, Deserialize)]
#[serde(default)]
struct OciDocument {
    manifests: Vec<Descriptor>,
    config: Option<Descriptor>,
    layers: Vec<Descriptor>,
}

/// An OCI document's reference to a blob.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    platform: Option<Platform>,
}

/// The system that an image is for, as a descriptor or the image's configuration states it. A field may be empty.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Platform {
    os: String,
    architecture: String,
}

impl Descriptor {
    fn blob_path(&self) -> String {
        format!("blobs/{}", self.digest.replace(':', "/"))
    }

    /// Returns whether a layer is a signature, an attestation or another document, and not part of a file system.
    fn is_document(&self) -> bool {
        self.media_type.ends_with("+json")
    }
}

impl Platform {
    /// Returns a name such as `linux/amd64`, if both parts are known.
    pub fn name(&self) -> Option<String> {
        let Self { os, architecture } = self;
        if os.is_empty() || architecture.is_empty() { None } else { Some(format!("{os}/{architecture}")) }
    }

    /// Returns a key that sorts Linux before other systems, and then x64 before arm64 before the rest.
    fn rank(&self) -> (bool, bool, bool) {
        (!matches!(&*self.os, "linux" | ""), self.architecture != "amd64", self.architecture != "arm64")
    }
}

/// Returns the file that a manifest names, or `None` if the name leaves the input.
pub(super) fn file<'t>(tree: &'t Tree, name: &str) -> Option<&'t File> {
    tree.file(&path::join_within("/", name)?)
}

/// Parses a JSON file of the image, or returns `None` if it is missing or damaged.
pub(super) fn json<T: DeserializeOwned>(tree: &Tree, name: &str) -> Option<T> {
    serde_json::from_slice(&tree.read(file(tree, name)?, limits::MANIFEST_BYTES, Code::FileTooLarge).ok()?).ok()
}

/// Returns the images of an OCI layout whose manifests it holds, in the order of its indexes.
fn oci_images(tree: &Tree) -> Vec<Image> {
    let mut images = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![("index.json".to_owned(), Platform::default())];
    while let Some((name, platform)) = pending.pop() {
        // Each file is read once, however many names lead to it.
        if !file(tree, &name).is_some_and(|file| seen.insert(&file.path)) {
            continue;
        }
        let Some(OciDocument { manifests, config, layers }) = json(tree, &name) else { continue };
        for descriptor in manifests.into_iter().rev() {
            pending.push((descriptor.blob_path(), descriptor.platform.unwrap_or_else(|| platform.clone())));
        }
        // An attestation poses as an image for the platform `unknown`.
        let is_attached =
            platform.architecture == "unknown" || !layers.is_empty() && layers.iter().all(Descriptor::is_document);
        if let Some(config) = config
            && !is_attached
        {
            let layers = layers.iter().map(Descriptor::blob_path).collect();
            images.push(Image { config: config.blob_path(), layers, platform });
        }
    }
    images
}

/// Returns the distinct images that a tree holds, the one to scan first, or `None` if the tree is no saved image.
pub(super) fn images(tree: &Tree) -> Option<Vec<Image>> {
    let from_docker: Vec<Image> = json(tree, "manifest.json").unwrap_or_default();
    let is_oci = tree.file("/oci-layout").is_some() && tree.file("/index.json").is_some();
    if from_docker.is_empty() && !is_oci {
        return None;
    }
    let real_path = |name: &String| file(tree, name).map(|file| &*file.path);
    let mut images = Vec::<Image>::new();
    let mut places = BTreeMap::new();
    let mut configured: BTreeMap<Option<&str>, Platform> = BTreeMap::new();
    for mut image in from_docker.into_iter().chain(if is_oci { oci_images(tree) } else { Vec::new() }) {
        let config = real_path(&image.config);
        if image.platform.name().is_none() {
            let stated = configured.entry(config).or_insert_with(|| json(tree, &image.config).unwrap_or_default());
            if !stated.architecture.is_empty() {
                image.platform = stated.clone();
            }
        }
        let layers: Vec<_> = image.layers.iter().map(real_path).collect();
        let place = *places.entry((config, layers)).or_insert(images.len());
        match images.get_mut(place) {
            None => images.push(image),
            Some(known) if known.platform.name().is_none() => known.platform = image.platform,
            Some(_) => {}
        }
    }

    // An index also lists the platforms that were never pulled. They count only if the input has a layer of their own.
    let is_whole = |image: &Image| image.layers.iter().all(|layer| real_path(layer).is_some());
    images.sort_by_cached_key(|image| (!is_whole(image), image.platform.rank()));
    let layers_of_whole: BTreeSet<_> =
        images.iter().filter(|image| is_whole(image)).flat_map(|image| &image.layers).filter_map(real_path).collect();
    if !layers_of_whole.is_empty() {
        let is_own = |layer: &str| !layers_of_whole.contains(layer);
        images.retain(|image| is_whole(image) || image.layers.iter().filter_map(real_path).any(is_own));
    }
    Some(images)
}
