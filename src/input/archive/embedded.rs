//! Lists the files that a single executable carries. `formats::executable` finds them, and this module stores them.

use std::io::{self, Read};
use std::ops::Range;

use super::listing::{Listing, Member};
use crate::input::Opened;
use crate::limits;
use crate::record::{Code, Problem};

/// The program in a single executable.
#[derive(Default)]
pub struct Embedded {
    /// Each file, by its rooted path as the program sees it.
    pub files: Vec<(String, Stored)>,
    /// The rooted paths of the files that the executable starts.
    pub starts: Vec<String>,
    /// The problems with the executable as a whole.
    pub problems: Vec<Problem>,
}

/// How a file of an executable is stored.
pub enum Stored {
    /// In a range of the executable's bytes.
    At(Range<usize>, Packing),
    /// Nowhere in this form: these bytes were put together from several places.
    Made(Vec<u8>),
    /// As a link to this rooted path.
    Link(String),
    Unread(Problem),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    Plain,
    /// Text in UTF-16, little end first, without a byte order mark.
    Utf16,
    Gzip,
    Brotli,
    Zstd,
}

/// Adds the files of an executable to the listing.
pub(super) fn read(file: &Opened, embedded: Embedded, listing: &mut Listing) -> Result<(), Problem> {
    listing.problems.extend(embedded.problems);
    for (path, stored) in embedded.files {
        let member = match stored {
            Stored::At(range, packing) => member_at(file, range, packing, listing).unwrap_or_else(|_| {
                Member::Unread(Problem::new(Code::ExecutableInvalid, "its bytes in the executable are cut or damaged"))
            }),
            Stored::Made(bytes) => listing.unpack(&bytes[..], bytes.len() as u64),
            Stored::Link(target) => Member::Link(target),
            Stored::Unread(problem) => Member::Unread(problem),
        };
        listing.add(path.as_bytes(), member)?;
    }
    Ok(())
}

fn member_at(file: &Opened, range: Range<usize>, packing: Packing, listing: &mut Listing) -> io::Result<Member> {
    let (start, size) = (range.start as u64, range.len() as u64);
    let content = file.part(start, size).ok_or(io::ErrorKind::UnexpectedEof)?;
    let packed = file.reader_at(start).take(size);
    let plain: Box<dyn Read> = match packing {
        Packing::Plain => return Ok(listing.counted_file(size, content)),
        Packing::Utf16 => return Ok(listing.unpack([0xff, 0xfe].chain(packed), size + 2)),
        Packing::Gzip => Box::new(flate2::read::GzDecoder::new(packed)),
        Packing::Brotli => Box::new(brotli_decompressor::Decompressor::new(packed, 1 << 14)),
        Packing::Zstd => Box::new(zstd::Decoder::new(packed)?),
    };
    // The plain size is not stated, so the file is decompressed in memory first.
    let (limit, mut bytes) = (listing.bytes_left().min(limits::CODE_BYTES), Vec::new());
    let outcome = plain.take(limit + 1).read_to_end(&mut bytes);
    let length = bytes.len() as u64;
    if outcome.is_ok() && length <= limit {
        return Ok(listing.unpack(&bytes[..], length));
    }
    // The work counts even though it was in vain.
    let _ = listing.reserve(length.min(limit));
    outcome?;
    Ok(Member::Unread(Problem::new(
        Code::ArchiveTooLarge,
        format!("it unpacks to more than the {limit} bytes that it may"),
    )))
}
