use std::io::{BufReader, Read};

use super::invalid;
use super::listing::{Listing, Node};
use crate::input::Opened;
use crate::limits;
use crate::record::Problem;
use crate::support::path;

pub(super) fn read(file: Opened, listing: &mut Listing) -> Result<(), Problem> {
    let mut archive =
        zip::ZipArchive::new(BufReader::new(file)).map_err(|_| invalid("the zip archive is cut or damaged"))?;
    for index in 0..archive.len() {
        let Ok(mut name) = archive.by_index_raw(index).map(|entry| entry.name_raw().to_vec()) else {
            listing.problems.push(invalid(format!("entry {} of the zip archive is damaged", index + 1)));
            listing.add(b"/", Node::Folder)?;
            continue;
        };
        // Windows PowerShell writes its own separators.
        name.iter_mut().filter(|byte| **byte == b'\\').for_each(|byte| *byte = b'/');
        let node = match archive.by_index(index) {
            _ if name.ends_with(b"/") => Node::Folder,
            Ok(entry) if entry.is_symlink() => {
                let mut target = Vec::new();
                let read = entry.take(limits::PATH_BYTES as u64).read_to_end(&mut target);
                read.map_or_else(
                    |_| Node::Unread(invalid("the entry is damaged")),
                    |_| Node::Link(path::escape(&target).into_owned()),
                )
            }
            Ok(mut entry) => {
                let size = entry.size();
                match listing.unpack(&mut entry, size) {
                    // The read after the last byte checks the checksum, and that the stated size is the real one.
                    Node::File(..) if !matches!(entry.read(&mut [0]), Ok(0)) => {
                        Node::Unread(invalid("the entry is damaged"))
                    }
                    node => node,
                }
            }
            Err(_) => Node::Unread(invalid("the entry is encrypted, or compressed with something other than deflate")),
        };
        listing.add(&name, node)?;
    }
    Ok(())
}
