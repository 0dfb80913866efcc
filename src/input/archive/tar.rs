use std::cell::Cell;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tar::{Archive, Entries, EntryType};

use super::listing::{Listing, Node};
use super::{Kind, invalid, too_large};
use crate::input::Opened;
use crate::limits;
use crate::record::Problem;
use crate::support::path;

/// The `tar` crate reads a long name or an extended header whole, however long it claims to be.
const HEADER_BYTES: u64 = 1 << 20;

/// Fails once more than the allowance has been read.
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

/// Whether a block's checksum is that of a tar header. The oldest format has no magic number.
pub(super) fn is_header(block: &[u8]) -> bool {
    let sum = || {
        block
            .iter()
            .enumerate()
            .map(|(at, &byte)| if (148..156).contains(&at) { 32 } else { u32::from(byte) })
            .sum::<u32>()
    };
    block.len() == 512 && tar::Header::from_byte_slice(block).cksum().is_ok_and(|stated| stated == sum())
}

pub(super) fn read(file: Opened, kind: Kind, listing: &mut Listing) -> Result<(), Problem> {
    let allowance = &Cell::new(HEADER_BYTES);
    let source: Box<dyn Read> = match kind {
        Kind::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(1 << 16, file))),
        Kind::Zstd => Box::new(zstd::Decoder::new(file).map_err(damaged)?),
        _ => {
            let mut archive = Archive::new(Metered { source: file.clone(), allowance });
            entries(archive.entries_with_seek().map_err(damaged)?, Some(&file), allowance, listing)?;
            // A tar that is cut between two entries only lacks the empty block that ends it.
            let ended = archive.into_inner().source.stream_position().is_ok_and(|end| ends_well(&file, end));
            return if ended { Ok(()) } else { Err(damaged(io::ErrorKind::UnexpectedEof.into())) };
        }
    };
    let mut archive = Archive::new(Metered { source: BufReader::with_capacity(1 << 16, source), allowance });
    entries(archive.entries().map_err(damaged)?, None, allowance, listing)?;
    // The checksum of the compressed stream comes at its very end.
    match io::copy(&mut archive.into_inner().take(HEADER_BYTES / 2), &mut io::sink()) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof || error.to_string().contains("checksum") => {
            Err(damaged(error))
        }
        _ => Ok(()),
    }
}

/// Whether the last block that was read, which ends at `end`, is empty.
fn ends_well(file: &Opened, end: u64) -> bool {
    let (mut file, mut block) = (file.clone(), [1; 512]);
    file.seek(SeekFrom::Start(end.saturating_sub(512))).and_then(|_| file.read_exact(&mut block)).is_ok()
        && block == [0; 512]
}

/// The crate's own message may quote the archive's bytes.
fn damaged(_: io::Error) -> Problem {
    invalid("it is no tar archive, or one that is cut or damaged")
}

/// `in_place` is the archive itself where it is not compressed.
fn entries<R: Read>(
    entries: Entries<R>,
    in_place: Option<&Opened>,
    allowance: &Cell<u64>,
    listing: &mut Listing,
) -> Result<(), Problem> {
    let mut skipped = 0u64;
    for entry in entries {
        let mut entry = entry.map_err(damaged)?;
        let (name, size, kind) = (entry.path_bytes().into_owned(), entry.size(), entry.header().entry_type());
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        allowance.set(size.saturating_add(HEADER_BYTES));
        let mut unread = size;
        let node = match (kind, in_place) {
            (EntryType::Directory, _) => Some(Node::Folder),
            (EntryType::Regular, _) if name.ends_with(b"/") => Some(Node::Folder),
            (EntryType::Symlink, _) => Some(Node::Link(path::escape(&target).into_owned())),
            (EntryType::Link, _) => Some(listing.copy_of(&target)),
            (EntryType::Regular | EntryType::Continuous, Some(archive)) => {
                let content = archive.part(entry.raw_file_position(), size);
                Some(
                    content.map_or_else(
                        || Node::Unread(invalid("the archive is cut")),
                        |content| Node::File(size, content),
                    ),
                )
            }
            (EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse, _) => {
                let node = listing.unpack(&mut entry, size);
                unread = if matches!(node, Node::File(..)) { 0 } else { entry.header().entry_size().unwrap_or(size) };
                Some(node)
            }
            (EntryType::Fifo | EntryType::Char | EntryType::Block, _) => {
                Some(Node::Unread(crate::input::content::special()))
            }
            _ => None,
        };
        // A header that is no file, such as a global one, still counts as an entry.
        listing.add(if node.is_some() { &name } else { b"/" }, node.unwrap_or(Node::Folder))?;
        skipped = skipped.saturating_add(if in_place.is_some() { 0 } else { unread });
        if skipped > limits::ARCHIVE_SKIPPED_BYTES {
            return Err(too_large("the entries behind an oversized one are not read"));
        }
        allowance.set(unread.saturating_add(HEADER_BYTES));
    }
    Ok(())
}
