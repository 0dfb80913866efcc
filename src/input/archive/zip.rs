//! Reads a zip archive. Its files are unpacked into the spool on all threads, and a damaged entry does not stop the others.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use rayon::prelude::*;
use zip::ZipArchive;

use super::listing::{Listing, Member};
use crate::input::Opened;
use crate::input::problem::invalid_archive;
use crate::input::spool::Spool;
use crate::limits;
use crate::record::Problem;
use crate::support::path;

/// So many entries are unpacked together. Between two batches, the limit on entries can end the reading.
const BATCH: usize = 1_024;

/// A buffered reader that can be cloned, so that each thread has its own position in the archive.
struct Source(BufReader<Opened>);

impl Clone for Source {
    fn clone(&self) -> Self {
        Self(BufReader::new(self.0.get_ref().clone()))
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

/// An entry whose header has been read.
struct Entry {
    index: usize,
    name: Vec<u8>,
    /// What it is, if that is known without unpacking it.
    member: Option<Member>,
}

/// Adds the entries of a zip to the listing.
pub(super) fn read(file: Opened, listing: &mut Listing, spool: &Spool) -> Result<(), Problem> {
    let mut archive = ZipArchive::new(Source(BufReader::new(file)))
        .map_err(|_| invalid_archive("the zip archive is cut or damaged"))?;
    for first in (0..archive.len()).step_by(BATCH) {
        let indices = first..archive.len().min(first + BATCH);
        let entries: Vec<_> = indices.map(|index| admit(&mut archive, index, listing)).collect();
        let finish = |archive: &mut ZipArchive<Source>, Entry { index, name, member }| {
            (name, member.unwrap_or_else(|| unpack(archive, index, spool)))
        };
        let members: Vec<_> = entries.into_par_iter().map_init(|| archive.clone(), finish).collect();
        for (name, member) in members {
            listing.add(&name, member)?;
        }
    }
    Ok(())
}

/// Reads the header of an entry, and takes its size from the budget. This happens in order, so the same entries always fit.
fn admit(archive: &mut ZipArchive<Source>, index: usize, listing: &mut Listing) -> Entry {
    let Ok(entry) = archive.by_index_raw(index) else {
        listing.problems.push(invalid_archive(format!("entry {} of the zip archive is damaged", index + 1)));
        // The entry still counts towards the limits.
        return Entry { index, name: b"/".to_vec(), member: Some(Member::Folder) };
    };
    // Windows PowerShell writes backslashes as separators.
    let name: Vec<u8> = entry.name_raw().iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
    let member = if name.ends_with(b"/") {
        Some(Member::Folder)
    } else {
        listing.reserve(entry.size()).err().map(Member::Unread)
    };
    Entry { index, name, member }
}

fn unpack(archive: &mut ZipArchive<Source>, index: usize, spool: &Spool) -> Member {
    let damaged = || Member::invalid("the entry is damaged");
    let Ok(mut entry) = archive.by_index(index) else {
        return Member::invalid("the entry is encrypted, or compressed with something other than deflate");
    };
    if entry.is_symlink() {
        let mut target = Vec::new();
        return match entry.take(limits::PATH_BYTES as u64).read_to_end(&mut target) {
            Ok(_) => Member::Link(path::escape(&target).into_owned()),
            Err(_) => damaged(),
        };
    }
    let size = entry.size();
    match spool.store(&mut entry, size) {
        // The read after the last byte checks the checksum, and that the stated size is the real one.
        Ok(content) if matches!(entry.read(&mut [0]), Ok(0)) => Member::File(size, content),
        Ok(_) => damaged(),
        Err(problem) => Member::Unread(problem),
    }
}
