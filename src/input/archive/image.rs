//! Reads a container image from `docker save` output or an OCI layout, and applies its layers in order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;

use super::image_index::{self, Image, file, json};
use super::listing::Listing;
use super::{Format, tar};
use crate::input::problem::invalid_archive;
use crate::input::spool::Spool;
use crate::input::{File, Launch, Tree};
use crate::record::{Code, Problem};
use crate::support::path;

/// An image's configuration file.
#[derive(Deserialize)]
struct Config {
    config: Option<Launch>,
}

/// Returns whether a file is named like a part of a saved image. Docker names the parts by 64 hexadecimal digits.
fn is_image_part(file: &File) -> bool {
    let top = file.path[1..].split(['/', '.']).next().unwrap_or_default();
    let is_known = matches!(top, "blobs" | "manifest" | "index" | "oci-layout" | "repositories");
    (is_known && path::extension(&file.path) != "js" || top.len() == 64) && path::name(&file.path) != "package.json"
}

/// Returns the problem of an input that holds `count` images, of which only one is scanned.
fn skipped_images(scanned: &Image, count: usize) -> Problem {
    let which = scanned.platform.name().map_or_else(String::new, |platform| format!(" for {platform}"));
    let message = format!("the input holds {count} images, and only the first{which} is scanned; save each on its own");
    Problem::new(Code::ImageSkipped, message)
}

/// Adds the entries of one layer to the listing.
fn read_layer(tree: &Tree, name: &str, listing: &mut Listing) -> Result<(), Problem> {
    let opened = tree.open(file(tree, name).ok_or_else(|| invalid_archive("it is not in the input"))?)?;
    match Format::detect(&opened)? {
        Some(format @ (Format::Gzip | Format::Zstd)) => tar::read(opened, format, listing, &mut Vec::new()),
        _ if opened.size == 0 => Ok(()),
        _ => tar::read(opened, Format::Tar, listing, &mut Vec::new()),
    }
}

/// Returns the file system of the preferred image that `tree` holds, or `None` if the tree is no saved image.
pub(in crate::input) fn read(tree: &Tree, spool: &Spool) -> Result<Option<Tree>, Problem> {
    // A package must not be able to hide its files by posing as an image.
    if tree.file("/package.json").is_some() {
        return Ok(None);
    }
    let Some(images) = image_index::images(tree) else { return Ok(None) };
    let Some(image) = images.first() else {
        return Err(invalid_archive("the OCI layout holds no image manifest; save the image again"));
    };

    // A layer that is listed several times counts once towards what the image may unpack to.
    let layers = image.layers.iter().filter_map(|name| file(tree, name));
    let layer_sizes: BTreeMap<_, _> = layers.map(|layer| (&layer.path, layer.size)).collect();
    let packed_size = layer_sizes.values().sum();
    if tree.is_folder() {
        spool.allow_for(packed_size);
    }
    let mut listing = Listing::new(packed_size, spool);
    listing.problems.extend(tree.problems().iter().map(|(_, problem)| problem.clone()));
    if images.len() > 1 {
        listing.problems.push(skipped_images(image, images.len()));
    }
    let parts = images.iter().flat_map(|image| image.layers.iter().chain([&image.config]));
    let parts: BTreeSet<_> = parts.filter_map(|name| Some(&file(tree, name)?.path)).collect();
    let is_used = |file: &File| parts.contains(&file.path);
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
