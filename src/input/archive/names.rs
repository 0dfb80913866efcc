//! Looks through the names in an archive without unpacking it, so that one that holds only data costs no room.

use std::io::{self, BufReader, Read};

use tar::EntryType;

use super::Format;
use crate::input::Opened;
use crate::input::spool::Spool;
use crate::limits;
use crate::support::path;

/// Returns whether an archive has a file whose name `is_wanted`. If its names cannot all be read here, it may have one.
pub(in crate::input) fn may_have(
    file: &Opened,
    format: Format,
    spool: &Spool,
    is_wanted: &dyn Fn(&str) -> bool,
) -> bool {
    let is_wanted = |name: &[u8]| !name.ends_with(b"/") && is_wanted(&path::escape(name));
    let found = match format {
        Format::Zip => in_zip(file, &is_wanted),
        Format::Asar => return true,
        Format::Tar | Format::Gzip | Format::Zstd => in_tar(file, format, spool, &is_wanted),
    };
    found.unwrap_or(true)
}

fn in_zip(file: &Opened, is_wanted: &dyn Fn(&[u8]) -> bool) -> io::Result<bool> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file.clone()))?;
    for index in 0..archive.len() {
        if is_wanted(archive.by_index_raw(index)?.name_raw()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn in_tar(file: &Opened, format: Format, spool: &Spool, is_wanted: &dyn Fn(&[u8]) -> bool) -> io::Result<bool> {
    let allowed = spool.budget().skippable;
    let mut archive = tar::Archive::new(format.decompress(file.clone())?.take(allowed));
    archive.set_ignore_zeros(true);
    let found = in_entries(&mut archive, is_wanted);
    let left = archive.into_inner().limit();
    spool.budget().skippable = left;
    Ok(found? || left == 0)
}

/// The entries are read raw, because the `tar` crate would hold an extended header of any length in memory.
fn in_entries(archive: &mut tar::Archive<impl Read>, is_wanted: &dyn Fn(&[u8]) -> bool) -> io::Result<bool> {
    for entry in archive.entries()?.raw(true) {
        let entry = entry?;
        let is_found = match entry.header().entry_type() {
            EntryType::Directory | EntryType::Symlink => false,
            EntryType::Regular | EntryType::Link => is_wanted(&entry.path_bytes()),
            // An extended header mostly holds only times.
            EntryType::XHeader | EntryType::XGlobalHeader if entry.size() <= limits::PATH_BYTES as u64 => {
                let fields = io::read_to_string(entry)?;
                fields.contains("path=") || fields.contains("size=")
            }
            _ => true,
        };
        if is_found {
            return Ok(true);
        }
    }
    Ok(false)
}
