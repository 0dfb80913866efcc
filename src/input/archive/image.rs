//! A container image, as `docker save` or an OCI layout holds it, laid out as the container's file system.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::listing::Listing;
use super::{Kind, Spool, invalid, sniff, tar};
use crate::input::{File, Item, Tree};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::path;

/// What a container of the image starts.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Launch {
    pub entrypoint: Option<Vec<String>>,
    pub cmd: Option<Vec<String>>,
    pub working_dir: Option<String>,
    env: Option<Vec<String>>,
}

impl Launch {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().flatten().find_map(|setting| setting.strip_prefix(name)?.strip_prefix('='))
    }
}

/// An entry of Docker's `manifest.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Image {
    config: String,
    layers: Vec<String>,
}

/// An OCI index or manifest.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    manifests: Vec<Descriptor>,
    config: Option<Descriptor>,
    layers: Vec<Descriptor>,
}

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

#[derive(Deserialize)]
struct Config {
    config: Option<Launch>,
}

impl Descriptor {
    fn blob(&self) -> String {
        format!("blobs/{}", self.digest.replace(':', "/"))
    }
}

fn file<'t>(tree: &'t Tree, name: &str) -> Option<&'t File> {
    tree.file(&path::join_within("/", name)?)
}

fn json<T: DeserializeOwned>(tree: &Tree, name: &str) -> Option<T> {
    serde_json::from_slice(&tree.read(file(tree, name)?, limits::MANIFEST_BYTES, Code::FileTooLarge).ok()?).ok()
}

/// The images of an OCI layout whose manifests it holds, those for x64 first.
fn oci_images(tree: &Tree) -> Vec<Image> {
    const MOST_DOCUMENTS: usize = 1_000;
    let (mut images, mut pending) = (Vec::new(), vec!["index.json".to_owned()]);
    for _ in 0..MOST_DOCUMENTS {
        let Some(name) = pending.pop() else { break };
        let Some(Document { mut manifests, config, layers }) = json(tree, &name) else { continue };
        let is_for = |descriptor: &Descriptor, wanted| {
            descriptor.platform.as_ref().is_some_and(|platform| platform.architecture == wanted)
        };
        // An attestation poses as an image for the platform `unknown`.
        manifests.retain(|descriptor| !is_for(descriptor, "unknown"));
        manifests.sort_by_key(|descriptor| !is_for(descriptor, "amd64"));
        pending.extend(manifests.iter().take(MOST_DOCUMENTS).rev().map(Descriptor::blob));
        let image =
            config.map(|config| Image { config: config.blob(), layers: layers.iter().map(Descriptor::blob).collect() });
        images.extend(image.filter(|image| images.iter().all(|known: &Image| known.config != image.config)));
    }
    images
}

/// An image's files, and what it starts.
type Unpacked = (Vec<Item>, Option<Launch>);

/// `None` if the tree is no saved image.
pub(in crate::input) fn read(tree: &Tree, spool: &Spool) -> Result<Option<Unpacked>, Problem> {
    let is_oci = tree.file("/oci-layout").is_some() && tree.file("/index.json").is_some();
    // A package must not be able to hide its files by posing as an image.
    let is_part = |file: &File| {
        let top = file.path[1..].split(['/', '.']).next().unwrap_or_default();
        matches!(top, "blobs" | "manifest" | "index" | "oci-layout" | "repositories")
            && crate::support::path::extension(&file.path) != "js"
            || top.len() == 64
    };
    let docker: Option<Vec<Image>> = json(tree, "manifest.json").filter(|images: &Vec<_>| !images.is_empty());
    if docker.is_none() && !is_oci || tree.file("/package.json").is_some() {
        return Ok(None);
    }
    let images = docker.unwrap_or_else(|| oci_images(tree));
    let image =
        images.first().ok_or_else(|| invalid("the OCI layout holds no image manifest; save the image again"))?;

    let layers: Vec<_> = image.layers.iter().map(|name| file(tree, name)).collect();
    let mut distinct: Vec<_> = layers.iter().flatten().map(|layer| (&layer.path, layer.size)).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let mut listing = Listing::new(distinct.iter().map(|(_, size)| size).sum(), spool);
    listing.problems.extend(tree.problems().iter().map(|(_, problem)| problem.clone()));
    if images.len() > 1 {
        listing.problems.push(Problem::new(
            Code::ImageSkipped,
            format!("the input holds {} images, and only the first is scanned; save each on its own", images.len()),
        ));
    }
    if let Some(stray) = tree.files().iter().find(|file| {
        !is_part(file) && !distinct.iter().any(|(path, _)| **path == file.path) && file.path[1..] != image.config
    }) {
        listing.problems.push(Problem::new(
            Code::ImageSkipped,
            format!("files beside the image, such as {}, are not scanned", stray.path),
        ));
    }
    let mut outcome = Ok(());
    for (number, layer) in layers.iter().enumerate() {
        listing.layer = Some(number);
        let opened = layer.ok_or_else(|| invalid("it is not in the input")).and_then(|layer| tree.open(layer));
        let read = opened.and_then(|opened| match sniff(&opened)? {
            Some(kind @ (Kind::Gzip | Kind::Zstd)) => tar::read(opened, kind, &mut listing),
            _ if opened.size == 0 => Ok(()),
            _ => tar::read(opened, Kind::Tar, &mut listing),
        });
        if let Err(problem) = read {
            let problem = Problem::new(problem.code, format!("layer {}: {}", number + 1, problem.message));
            listing.problems.push(problem.clone());
            let stop = problem.code == Code::ArchiveTooLarge;
            outcome = Err(problem);
            if stop {
                break;
            }
        }
    }
    let config: Option<Config> = json(tree, &image.config);
    listing.problems.extend(config.is_none().then(|| invalid("the image's configuration is missing or damaged")));
    Ok(Some((listing.finish("/", outcome)?, config.and_then(|config| config.config))))
}
