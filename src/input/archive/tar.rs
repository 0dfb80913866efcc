//! Reads a tar archive. The files of a plain tar are read in place, and those of a compressed one go into the spool.
//!
//! Tar programs disagree on malformed archives. Outside an image, the archive therefore gets a problem wherever npm
//! might find other entries in it than those that are read here.

use std::cell::{Cell, RefCell};
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tar::{Archive, Entries, Entry, EntryType};

use super::Format;
use super::listing::{Listing, Member};
use super::npm_headers::{self, BLOCK};
use super::npm_package::TarEntry;
use crate::input::Opened;
use crate::input::problem::{ambiguous_archive, invalid_archive, oversized_archive, special_file};
use crate::record::Problem;
use crate::support::path;

/// The most that may be read between two entries. Without this limit, the `tar` crate reads a long name or an extended
/// header whole, however long it claims to be.
const HEADER_BYTES: u64 = 1 << 20;

/// What the `tar` crate may read and has read. It is shared, because the crate owns the reader.
#[derive(Default)]
struct Meter {
    /// The number of bytes after which reading fails.
    allowance: Cell<u64>,
    /// The offset in the uncompressed archive.
    position: Cell<u64>,
    /// The offset at which the headers of the next entry start.
    next_entry: Cell<u64>,
    /// The bytes that were read from that offset on.
    headers: RefCell<Vec<u8>>,
}

/// A reader that keeps a [`Meter`].
struct Metered<'a, R> {
    source: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Meter { allowance, position, next_entry, headers } = self.meter;
        let count = self.source.read(buffer)?;
        allowance.set(allowance.get().checked_sub(count as u64).ok_or(io::ErrorKind::FileTooLarge)?);
        let of_content = next_entry.get().saturating_sub(position.get()).min(count as u64) as usize;
        headers.borrow_mut().extend_from_slice(&buffer[of_content..count]);
        position.set(position.get() + count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = self.source.seek(to)?;
        // Between two headers of one entry, only padding is passed over. It is recorded as zeros.
        let start = self.meter.position.replace(position).max(self.meter.next_entry.get());
        let padding = position.saturating_sub(start).min(BLOCK as u64) as usize;
        self.meter.headers.borrow_mut().extend_from_slice(&[0; BLOCK][..padding]);
        Ok(position)
    }
}

/// The state of reading one archive.
struct Reader<'r, 'a> {
    listing: &'r mut Listing<'a>,
    meter: &'r Meter,
    /// The archive itself, if it is not compressed.
    in_place: Option<&'r Opened>,
    /// The entries in their order. It stays empty for a layer of an image.
    entries: &'r mut Vec<TarEntry>,
    is_ambiguous: bool,
}

/// Adds the entries of a tar to the listing and, unless it is a layer of an image, to `entries`. On failure, the
/// entries before the fault stay in both.
pub(super) fn read(
    file: Opened,
    format: Format,
    listing: &mut Listing,
    entries: &mut Vec<TarEntry>,
) -> Result<(), Problem> {
    let meter = &Meter { allowance: Cell::new(HEADER_BYTES), ..Meter::default() };
    let mut reader = Reader { listing, meter, in_place: None, entries, is_ambiguous: false };
    let source = match format {
        Format::Gzip | Format::Zstd => format.decompress(file).map_err(damaged)?,
        _ => {
            reader.in_place = Some(&file);
            let mut archive = Archive::new(Metered { source: file.clone(), meter });
            archive.set_ignore_zeros(reader.is_for_npm());
            // A tar that is cut between two entries only lacks the empty block that ends it.
            let ended = reader.add_entries(archive.entries_with_seek().map_err(damaged)?)?;
            return if ended { Ok(()) } else { Err(damaged(io::ErrorKind::UnexpectedEof.into())) };
        }
    };
    let mut archive = Archive::new(Metered { source: BufReader::with_capacity(1 << 16, source), meter });
    archive.set_ignore_zeros(reader.is_for_npm());
    reader.add_entries(archive.entries().map_err(damaged)?)?;
    // The checksum of the compressed stream comes at its very end.
    match io::copy(&mut archive.into_inner().take(HEADER_BYTES / 2), &mut io::sink()) {
        Err(error) if is_damaged_stream(&error) => Err(damaged(error)),
        _ => Ok(()),
    }
}

/// Returns whether an error after the last entry is a fault of the compressed stream, and not just padding behind it.
fn is_damaged_stream(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::UnexpectedEof || error.to_string().contains("checksum")
}

/// Returns the number of bytes in the empty blocks at the start of `bytes`.
fn empty_blocks(bytes: &[u8]) -> usize {
    bytes.as_chunks::<BLOCK>().0.iter().take_while(|block| **block == [0; BLOCK]).count() * BLOCK
}

/// Replaces an error of the `tar` crate, whose own message may quote the archive's bytes.
fn damaged(_: io::Error) -> Problem {
    invalid_archive("it is no tar archive, or one that is cut or damaged")
}

impl Reader<'_, '_> {
    /// Returns whether npm could be given this archive. A layer of an image is unpacked by a container runtime.
    fn is_for_npm(&self) -> bool {
        self.listing.layer.is_none()
    }

    /// Adds a problem for the first place at which tar programs disagree.
    fn disagreement(&mut self, cause: &str) {
        if self.is_for_npm() && !std::mem::replace(&mut self.is_ambiguous, true) {
            self.listing
                .problems
                .push(ambiguous_archive(format!("{cause}; unpack it as you deploy it, and scan the folder")));
        }
    }

    /// Adds each entry to the listing. Returns whether an empty block follows the last one.
    fn add_entries<R: Read>(&mut self, mut entries: Entries<R>) -> Result<bool, Problem> {
        loop {
            let next = entries.next();
            let headers = self.meter.headers.take();
            let gap = empty_blocks(&headers);
            let is_only_padding = gap > 0 && headers[gap..].iter().all(|&byte| byte == 0);
            let entry = match next {
                None => return Ok(gap > 0),
                Some(Ok(entry)) => entry,
                Some(Err(error)) if error.kind() == io::ErrorKind::FileTooLarge && is_only_padding => {
                    self.disagreement("it goes on long after its end, and older releases of npm read on");
                    return Ok(true);
                }
                Some(Err(error)) if is_only_padding && !is_damaged_stream(&error) => return Ok(true),
                Some(Err(error)) => return Err(damaged(error)),
            };
            if gap > BLOCK {
                self.disagreement("it has entries after its end, which are not read, but older releases of npm unpack");
                return Ok(true);
            }
            if gap > 0 {
                self.disagreement("it has entries after an empty block, which npm unpacks and tar does not");
            }
            if self.is_for_npm() && !npm_headers::agree(&headers[gap..], &entry.path_bytes(), entry.size()) {
                let name = path::escape(&entry.path_bytes()).into_owned();
                self.disagreement(&format!("npm may read the header of {name} in another way than tar"));
            }
            self.add_entry(entry)?;
        }
    }

    fn add_entry<R: Read>(&mut self, mut entry: Entry<R>) -> Result<(), Problem> {
        let mut name = entry.path_bytes().into_owned();
        let (size, kind) = (entry.size(), entry.header().entry_type());
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let stored_size = if kind.is_gnu_sparse() { entry.header().entry_size().unwrap_or(size) } else { size };
        let end = self.meter.position.get().saturating_add(stored_size);
        self.meter.next_entry.set(end.checked_next_multiple_of(BLOCK as u64).unwrap_or(u64::MAX));
        self.meter.allowance.set(stored_size.saturating_add(HEADER_BYTES));
        // The bytes of this entry that must still be passed over to reach the next one.
        let mut unread = stored_size;
        let member = match (kind, self.in_place) {
            (EntryType::Directory, _) => Member::Folder,
            (EntryType::Regular, _) if name.ends_with(b"/") => Member::Folder,
            (EntryType::Symlink, _) => Member::Link(path::escape(&target).into_owned()),
            (EntryType::Link, _) => self.listing.hard_link(&target),
            (EntryType::Regular | EntryType::Continuous, Some(archive)) => {
                match archive.part(entry.raw_file_position(), size) {
                    Some(content) => Member::File(size, content),
                    None => Member::invalid("the archive is cut"),
                }
            }
            (EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse, _) => {
                let unpacked = self.listing.unpack(&mut entry, size);
                if matches!(unpacked, Member::File(..)) {
                    unread = 0;
                }
                unpacked
            }
            (EntryType::Fifo | EntryType::Char | EntryType::Block, _) => Member::Unread(special_file()),
            // A header that is no file, such as a global one, adds nothing but still counts towards the limits.
            _ => {
                self.check_other_entry(&mut entry)?;
                name = b"/".to_vec();
                Member::Folder
            }
        };
        self.listing.add(&name, member.clone())?;
        if self.is_for_npm() {
            let is_file = matches!(kind, EntryType::Regular | EntryType::Continuous);
            self.entries.push(TarEntry { name, is_file, member });
        }
        if self.in_place.is_none() && !self.listing.may_skip(unread) {
            return Err(oversized_archive("the entries behind an oversized one are not read"));
        }
        let to_pass = self.meter.next_entry.get().saturating_sub(self.meter.position.get());
        self.meter.allowance.set(if self.in_place.is_some() { 0 } else { to_pass }.saturating_add(HEADER_BYTES));
        Ok(())
    }

    /// Checks an entry that is no file, folder or link. It is harmless if it is a comment, as `git archive` writes one.
    fn check_other_entry<R: Read>(&mut self, entry: &mut Entry<R>) -> Result<(), Problem> {
        let mut content = Vec::new();
        entry.by_ref().take(HEADER_BYTES).read_to_end(&mut content).map_err(damaged)?;
        if entry.header().entry_type() != EntryType::XGlobalHeader {
            if !content.is_empty() {
                self.disagreement("it has an entry of an unknown kind, which tar may unpack as a file");
            }
        } else if npm_headers::changes_entries(&content) {
            self.disagreement("a global header changes the name or size of its entries");
        }
        Ok(())
    }
}
