//! Reads ELF, PE and Mach-O files: their platform, the libraries that they need and the capabilities that they import.
//!
//! The `goblin` crate parses the headers and symbol tables. Each format has a module that turns them into a [`Slice`].

mod abi;
mod elf;
mod macho;
mod pe;
mod slice;

use serde::{Deserialize, Serialize};

pub use slice::Slice;

use crate::record::{Code, Format, Problem};
use crate::support::digest::Digest;

/// What a scan learns from one native file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NativeFacts {
    pub sha256: Digest,
    pub format: Format,
    /// One slice, or one for each architecture of a universal Mach-O file.
    pub slices: Vec<Slice>,
}

/// Returns the native format that a file's first bytes announce, if any.
pub fn sniff(head: &[u8]) -> Option<Format> {
    match head {
        [0x7f, b'E', b'L', b'F', ..] => Some(Format::Elf),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => Some(Format::Macho),
        // A Java class has the same magic, followed by a version of 45 or more.
        [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, 1..45, ..] => Some(Format::Macho),
        // Text may start with these two letters, but has no zero byte.
        [b'M', b'Z', rest @ ..] if rest.contains(&0) => Some(Format::Pe),
        _ => None,
    }
}

/// Returns the facts of a native file, or a problem if it is damaged or of another format.
pub fn extract(bytes: &[u8]) -> Result<NativeFacts, Problem> {
    let format = sniff(bytes).ok_or_else(|| Problem::new(Code::NativeInvalid, "not an ELF, PE or Mach-O file"))?;
    let slices = match format {
        Format::Elf => elf::read(bytes).map(|slice| vec![slice]),
        Format::Pe => pe::read(bytes).map(|slice| vec![slice]),
        _ => macho::read(bytes),
    };
    let slices =
        slices.map_err(|error| Problem::new(Code::NativeInvalid, format!("a damaged {format} file: {error}")))?;
    Ok(NativeFacts { sha256: Digest::of(bytes), format, slices })
}
