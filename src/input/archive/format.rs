//! Tells the format of an archive from its first bytes.

use std::io::{self, BufReader, Read};

use crate::input::Opened;
use crate::input::problem::invalid_archive;
use crate::record::Problem;

/// The bytes that tell the format of an archive: one block of a tar.
pub(in crate::input) const HEAD_BYTES: u64 = 512;

/// A format of archive. `Gzip` and `Zstd` stand for a tar that is compressed in that way.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::input) enum Format {
    Tar,
    Gzip,
    Zstd,
    Zip,
    Asar,
}

impl Format {
    /// Returns the format of a file, or `None` if it is no archive. It fails for a known format that is not supported.
    pub fn detect(file: &Opened) -> Result<Option<Self>, Problem> {
        Self::of_head(&file.head(HEAD_BYTES)?)
    }

    /// Does the same as [`Self::detect`] for the first [`HEAD_BYTES`] of a file.
    pub fn of_head(head: &[u8]) -> Result<Option<Self>, Problem> {
        Ok(match *head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            // npm knows only the two formats above, and takes anything else for a plain tar.
            _ if is_tar_header(head) => Some(Self::Tar),
            [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [4, 0, 0, 0, ..] if head.get(16..18) == Some(b"{\"") => Some(Self::Asar),
            [0xfd, b'7', b'z', b'X', b'Z', ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]
            | [b'7', b'z', 0xbc, 0xaf, ..] => {
                return Err(invalid_archive("xz, bzip2 and 7z are not read; decompress it first"));
            }
            _ => None,
        })
    }

    /// Returns the plain bytes of a file in this format.
    pub(super) fn decompress(self, file: Opened) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(1 << 16, file))),
            Self::Zstd => Box::new(zstd::Decoder::new(file)?),
            Self::Tar | Self::Zip | Self::Asar => Box::new(file),
        })
    }

    /// Returns whether a file in this format is only one compressed file, such as a manual page, and no tar.
    pub fn is_lone_file(self, file: &Opened) -> bool {
        let mut block = [0; HEAD_BYTES as usize];
        let mut starts_like_tar = || {
            self.decompress(file.clone()).and_then(|mut plain| plain.read_exact(&mut block)).is_ok()
                && is_tar_header(&block)
        };
        matches!(self, Self::Gzip | Self::Zstd) && !starts_like_tar()
    }
}

/// Returns whether a block has the checksum of a tar header. The oldest tar format has no magic number to look for.
fn is_tar_header(block: &[u8]) -> bool {
    // The checksum is octal, which rules out most files at once. Its own field counts as spaces.
    let is_octal = |field: &[u8]| matches!(field[2], b'0'..=b'7' | b' ');
    let value = |(offset, &byte): (usize, &u8)| u32::from(if (148..156).contains(&offset) { b' ' } else { byte });
    let sum = || block.iter().enumerate().map(value).sum::<u32>();
    block.len() == 512
        && is_octal(&block[148..156])
        && tar::Header::from_byte_slice(block).cksum().is_ok_and(|stated| stated == sum())
}
