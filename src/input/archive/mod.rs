//! Archives and images as trees. No entry's name ever reaches the disk: what must be decompressed goes
//! into one nameless temporary file, which the system removes when the process ends.

mod asar;
mod image;
mod listing;
mod spool;
mod tar;
mod zip;

pub use image::Launch;
pub(super) use image::read as read_image;
pub(super) use listing::Node;
pub(super) use spool::Spool;

use super::{Item, Opened};
use crate::record::{Code, Problem};
use listing::Listing;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Tar,
    Gzip,
    Zstd,
    Zip,
    Asar,
}

/// The kind of archive that a file's first bytes announce.
pub(super) fn sniff(file: &Opened) -> Result<Option<Kind>, Problem> {
    let head = file.head(512)?;
    Ok(match head[..] {
        [0x1f, 0x8b, ..] => Some(Kind::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Kind::Zstd),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Kind::Zip),
        [4, 0, 0, 0, ..] if head.get(16..18) == Some(b"{\"") => Some(Kind::Asar),
        _ if tar::is_header(&head) => Some(Kind::Tar),
        [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]
        | [b'7', b'z', 0xbc, 0xaf, ..] => {
            return Err(invalid("xz, bzip2 and 7z are not read; decompress it first"));
        }
        _ => None,
    })
}

/// The items of a tar or zip, under the folder `root`.
pub(super) fn read(file: Opened, kind: Kind, root: &str, spool: &Spool) -> Result<Vec<Item>, Problem> {
    let mut listing = Listing::new(file.size, spool);
    let outcome = if kind == Kind::Zip { zip::read(file, &mut listing) } else { tar::read(file, kind, &mut listing) };
    if kind != Kind::Zip {
        listing.strip_package_folder();
    }
    listing.finish(root, outcome)
}

/// The items of an asar. `unpacked` gives a file that lies in the folder beside it.
pub(super) fn read_asar(
    file: Opened,
    root: &str,
    unpacked: impl Fn(&str) -> Option<Node>,
) -> Result<Vec<Item>, Problem> {
    let spool = Spool::default();
    let mut listing = Listing::new(file.size, &spool);
    let outcome = asar::read(file, &mut listing, unpacked);
    listing.finish(root, outcome)
}

fn invalid(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::ArchiveInvalid, message)
}

fn too_large(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::ArchiveTooLarge, message)
}
