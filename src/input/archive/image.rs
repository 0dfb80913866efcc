//! Reads a container image from `docker save` output or an OCI layout, and applies its layers in order.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::listing::Listing;
use super::{Format, Spool, tar};
use crate::input::problem::invalid_archive;
use crate::input::{File, Launch, Tree};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::path;

/// The paths of an image's configuration and layers. This is also the shape of an entry of Docker's `manifest.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Image {
    config: String,
    layers: Vec<String>,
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
#[serde(default)]
struct Descriptor {
    digest: String,
    platform: Option<Platform>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Platform {
    architecture: String,
}

/// An image's configuration file.
#[derive(Deserialize)]
struct Config {
    config: Option<Launch>,
}

impl Descriptor {
    fn blob_path(&self) -> String {
        format!("blobs/{}", self.digest.replace(':', "/"))
    }

    fn is_for(&self, architecture: &str) -> bool {
        self.platform.as_ref().is_some_and(|platform| platform.architecture == architecture)
    }
}

/// Returns the file that a manifest names, or `None` if the name leaves the input.
fn file<'t>(tree: &'t Tree, name: &str) -> Option<&'t File> {
    tree.file(&path::join_within("/", name)?)
}

/// Parses a JSON file of the image, or returns `None` if it is missing or damaged.
fn json<T: DeserializeOwned>(tree: &Tree, name: &str) -> Option<T> {
    serde_json::from_slice(&tree.read(file(tree, name)?, limits::MANIFEST_BYTES, Code::FileTooLarge).ok()?).ok()
}

/// Returns the images of an OCI layout whose manifests it holds, those for x64 first.
fn oci_images(tree: &Tree) -> Vec<Image> {
    const MOST_DOCUMENTS: usize = 1_000;
    let mut images = Vec::<Image>::new();
    let mut pending = vec!["index.json".to_owned()];
    for _ in 0..MOST_DOCUMENTS {
        let Some(name) = pending.pop() else { break };
        let Some(OciDocument { mut manifests, config, layers }) = json(tree, &name) else { continue };
        // An attestation poses as an image for the platform `unknown`.
        manifests.retain(|descriptor| !descriptor.is_for("unknown"));
        manifests.sort_by_key(|descriptor| !descriptor.is_for("amd64"));
        pending.extend(manifests.iter().take(MOST_DOCUMENTS).rev().map(Descriptor::blob_path));
        let Some(config) = config.map(|config| config.blob_path()) else { continue };
        if images.iter().all(|known| known.config != config) {
            images.push(Image { config, layers: layers.iter().map(Descriptor::blob_path).collect() });
        }
    }
    images
}

/// Returns whether a file is named like a part of a saved image. Docker names the parts by 64 hexadecimal digits.
fn is_image_part(file: &File) -> bool {
    let top = file.path[1..].split(['/', '.']).next().unwrap_or_default();
    let is_known = matches!(top, "blobs" | "manifest" | "index" | "oci-layout" | "repositories");
    is_known && path::extension(&file.path) != "js" || top.len() == 64
}

/// Adds the entries of one layer to the listing.
fn read_layer(tree: &Tree, name: &str, listing: &mut Listing) -> Result<(), Problem> {
    let opened = tree.open(file(tree, name).ok_or_else(|| invalid_archive("it is not in the input"))?)?;
    match Format::detect(&opened)? {
        Some(format @ (Format::Gzip | Format::Zstd)) => tar::read(opened, format, listing),
        _ if opened.size == 0 => Ok(()),
        _ => tar::read(opened, Format::Tar, listing),
    }
}

/// Returns the file system of the first image that `tree` holds, or `None` if the tree is no saved image.
pub(in crate::input) fn read(tree: &Tree, spool: &Spool) -> Result<Option<Tree>, Problem> {
    // A package must not be able to hide its files by posing as an image.
    if tree.file("/package.json").is_some() {
        return Ok(None);
    }
    let images = match json::<Vec<Image>>(tree, "manifest.json") {
        Some(images) if !images.is_empty() => images,
        _ if tree.file("/oci-layout").is_some() && tree.file("/index.json").is_some() => oci_images(tree),
        _ => return Ok(None),
    };
    let Some(image) = images.first() else {
        return Err(invalid_archive("the OCI layout holds no image manifest; save the image again"));
    };

    // A layer that is listed several times counts once towards what the image may unpack to.
    let layers = image.layers.iter().filter_map(|name| file(tree, name));
    let layer_sizes: BTreeMap<_, _> = layers.map(|layer| (&layer.path, layer.size)).collect();
    let mut listing = Listing::new(layer_sizes.values().sum(), spool);
    listing.problems.extend(tree.problems().iter().map(|(_, problem)| problem.clone()));
    let count = images.len();
    if count > 1 {
        let message = format!("the input holds {count} images, and only the first is scanned; save each on its own");
        listing.problems.push(Problem::new(Code::ImageSkipped, message));
    }
    let is_used = |file: &File| layer_sizes.contains_key(&file.path) || file.path[1..] == image.config;
    if let Some(stray) = tree.files().iter().find(|file| !is_image_part(file) && !is_used(file)) {
        let message = format!("files beside the image, such as {}, are not scanned", stray.path);
        listing.problems.push(Problem::new(Code::ImageSkipped, message));
    }

    let mut outcome = Ok(());
    for (number, name) in image.layers.iter().enumerate() {
        listing.layer = Some(number);
        if let Err(Problem { code, message }) = read_layer(tree, name, &mut listing) {
            let problem = Problem::new(code, format!("layer {}: {message}", number + 1));
            listing.problems.push(problem.clone());
            outcome = Err(problem);
            if code == Code::ArchiveTooLarge {
                break;
            }
        }
    }
    let config: Option<Config> = json(tree, &image.config);
    if config.is_none() {
        listing.problems.push(invalid_archive("the image's configuration is missing or damaged"));
    }
    let mut unpacked = Tree::from_items(PathBuf::new(), listing.finish("/", outcome)?);
    unpacked.launch = config.and_then(|config| config.config);
    Ok(Some(unpacked))
}
