//! Reads a zip archive. Each file is unpacked into the spool, and a damaged entry does not stop the others.

use std::io::{BufReader, Read};

use super::listing::{Listing, Member};
use crate::input::Opened;
use crate::input::problem::invalid_archive;
use crate::limits;
use crate::record::Problem;
use crate::support::path;

/// Adds the entries of a zip to the listing.
pub(super) fn read(file: Opened, listing: &mut Listing) -> Result<(), Problem> {
    let mut archive =
        zip::ZipArchive::new(BufReader::new(file)).map_err(|_| invalid_archive("the zip archive is cut or damaged"))?;
    let damaged = || Member::invalid("the entry is damaged");
    for index in 0..archive.len() {
        let Ok(name) = archive.by_index_raw(index).map(|entry| entry.name_raw().to_vec()) else {
            listing.problems.push(invalid_archive(format!("entry {} of the zip archive is damaged", index + 1)));
            // The entry still counts towards the limits.
            listing.add(b"/", Member::Folder)?;
            continue;
        };
        // Windows PowerShell writes backslashes as separators.
        let name: Vec<u8> = name.into_iter().map(|byte| if byte == b'\\' { b'/' } else { byte }).collect();
        let added = match archive.by_index(index) {
            _ if name.ends_with(b"/") => Member::Folder,
            Ok(entry) if entry.is_symlink() => {
                let mut target = Vec::new();
                match entry.take(limits::PATH_BYTES as u64).read_to_end(&mut target) {
                    Ok(_) => Member::Link(path::escape(&target).into_owned()),
                    Err(_) => damaged(),
                }
            }
            Ok(mut entry) => {
                let size = entry.size();
                match listing.unpack(&mut entry, size) {
                    // The read after the last byte checks the checksum, and that the stated size is the real one.
                    Member::File(..) if !matches!(entry.read(&mut [0]), Ok(0)) => damaged(),
                    added => added,
                }
            }
            Err(_) => Member::invalid("the entry is encrypted, or compressed with something other than deflate"),
        };
        listing.add(&name, added)?;
    }
    Ok(())
}
