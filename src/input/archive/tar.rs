//! Reads a tar archive. The files of a plain tar are read in place, and those of a compressed one go into the spool.

use std::cell::Cell;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tar::{Archive, Entries, EntryType};

use super::Format;
use super::listing::{Listing, Member};
use crate::input::Opened;
use crate::input::problem::{invalid_archive, oversized_archive, special_file};
use crate::limits;
use crate::record::Problem;
use crate::support::path;

/// The most that may be read between two entries. Without this limit, the `tar` crate reads a long name or an extended
/// header whole, however long it claims to be.
const HEADER_BYTES: u64 = 1 << 20;

/// A reader that fails once more bytes have been read than the allowance holds.
struct Metered<'a, R> {
    source: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.allowance.set(self.allowance.get().checked_sub(count as u64).ok_or(io::ErrorKind::FileTooLarge)?);
        Ok(count)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.source.seek(to)
    }
}

/// Adds the entries of a tar to the listing. On failure, the entries before the fault stay in it.
pub(super) fn read(file: Opened, format: Format, listing: &mut Listing) -> Result<(), Problem> {
    let allowance = &Cell::new(HEADER_BYTES);
    let source: Box<dyn Read> = match format {
        Format::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(1 << 16, file))),
        Format::Zstd => Box::new(zstd::Decoder::new(file).map_err(damaged)?),
        _ => {
            let mut archive = Archive::new(Metered { source: file.clone(), allowance });
            add_entries(archive.entries_with_seek().map_err(damaged)?, Some(&file), allowance, listing)?;
            // A tar that is cut between two entries only lacks the empty block that ends it.
            let ended = archive.into_inner().source.stream_position().is_ok_and(|end| has_end_marker(file, end));
            return if ended { Ok(()) } else { Err(damaged(io::ErrorKind::UnexpectedEof.into())) };
        }
    };
    let mut archive = Archive::new(Metered { source: BufReader::with_capacity(1 << 16, source), allowance });
    add_entries(archive.entries().map_err(damaged)?, None, allowance, listing)?;
    // The checksum of the compressed stream comes at its very end.
    match io::copy(&mut archive.into_inner().take(HEADER_BYTES / 2), &mut io::sink()) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(damaged(error)),
        Err(error) if error.to_string().contains("checksum") => Err(damaged(error)),
        _ => Ok(()),
    }
}

/// Returns whether the block that ends at the offset `end` is all zeros.
fn has_end_marker(mut file: Opened, end: u64) -> bool {
    let mut block = [1; 512];
    let read = file.seek(SeekFrom::Start(end.saturating_sub(512))).and_then(|_| file.read_exact(&mut block));
    read.is_ok() && block == [0; 512]
}

/// Replaces an error of the `tar` crate, whose own message may quote the archive's bytes.
fn damaged(_: io::Error) -> Problem {
    invalid_archive("it is no tar archive, or one that is cut or damaged")
}

/// Adds each entry to the listing. `in_place` is the archive itself if it is not compressed.
fn add_entries<R: Read>(
    entries: Entries<R>,
    in_place: Option<&Opened>,
    allowance: &Cell<u64>,
    listing: &mut Listing,
) -> Result<(), Problem> {
    let mut skipped = 0u64;
    for entry in entries {
        let mut entry = entry.map_err(damaged)?;
        let mut name = entry.path_bytes().into_owned();
        let (size, kind) = (entry.size(), entry.header().entry_type());
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        allowance.set(size.saturating_add(HEADER_BYTES));
        // The bytes of this entry that must still be passed over to reach the next one.
        let mut unread = size;
        let added = match (kind, in_place) {
            (EntryType::Directory, _) => Member::Folder,
            (EntryType::Regular, _) if name.ends_with(b"/") => Member::Folder,
            (EntryType::Symlink, _) => Member::Link(path::escape(&target).into_owned()),
            (EntryType::Link, _) => listing.hard_link(&target),
            (EntryType::Regular | EntryType::Continuous, Some(archive)) => {
                match archive.part(entry.raw_file_position(), size) {
                    Some(content) => Member::File(size, content),
                    None => Member::invalid("the archive is cut"),
                }
            }
            (EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse, _) => {
                let unpacked = listing.unpack(&mut entry, size);
                let is_read = matches!(unpacked, Member::File(..));
                unread = if is_read { 0 } else { entry.header().entry_size().unwrap_or(size) };
                unpacked
            }
            (EntryType::Fifo | EntryType::Char | EntryType::Block, _) => Member::Unread(special_file()),
            // A header that is no file, such as a global one, adds nothing but still counts towards the limits.
            _ => {
                name = b"/".to_vec();
                Member::Folder
            }
        };
        listing.add(&name, added)?;
        if in_place.is_none() {
            skipped = skipped.saturating_add(unread);
        }
        if skipped > limits::ARCHIVE_SKIPPED_BYTES {
            return Err(oversized_archive("the entries behind an oversized one are not read"));
        }
        allowance.set(unread.saturating_add(HEADER_BYTES));
    }
    Ok(())
}
