//! Lists archives and container images. Each format's reader adds its entries to a `Listing`, which enforces the limits.
//!
//! No entry's name ever reaches the disk. What must be decompressed goes into one nameless temporary file, the spool,
//! which the system removes when the process ends.

mod asar;
mod embedded;
mod format;
mod image;
mod image_index;
mod listing;
mod names;
mod npm_headers;
mod npm_package;
mod tar;
mod zip;

pub use embedded::{Embedded, Packing, Stored};
pub(super) use format::{Format, HEAD_BYTES};
pub(super) use image::read as read_image;
pub(super) use listing::Member;
pub(super) use names::may_have;

use super::Opened;
use super::spool::Spool;
use super::tree::Item;
use crate::record::Problem;
use listing::Listing;

/// Returns the items of a tar or zip archive, with their paths under the folder `root`.
pub(super) fn read(file: Opened, format: Format, root: &str, spool: &Spool) -> Result<Vec<Item>, Problem> {
    let mut listing = Listing::new(file.size, spool);
    let mut entries = Vec::new();
    let outcome = match format {
        Format::Zip => zip::read(file, &mut listing, spool),
        _ => tar::read(file, format, &mut listing, &mut entries),
    };
    npm_package::apply(entries, &mut listing);
    listing.finish(root, outcome)
}

/// Returns the items of an asar archive, with their paths under the folder `root`.
/// `beside` looks up a file that is stored in the `.unpacked` folder beside the archive.
pub(super) fn read_asar(file: Opened, root: &str, spool: &Spool, beside: &asar::Lookup) -> Result<Vec<Item>, Problem> {
    let mut listing = Listing::new(file.size, spool);
    let outcome = asar::read(file, &mut listing, beside);
    listing.finish(root, outcome)
}

/// Returns the items of a single executable, with their paths under the folder `root`.
pub(super) fn read_embedded(file: &Opened, found: Embedded, root: &str, spool: &Spool) -> Result<Vec<Item>, Problem> {
    let mut listing = Listing::new(file.size, spool);
    let outcome = embedded::read(file, found, &mut listing);
    listing.finish(root, outcome)
}
