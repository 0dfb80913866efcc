//! Tells the format of an archive from its first bytes.

use crate::input::Opened;
use crate::input::problem::invalid_archive;
use crate::record::Problem;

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
        let head = file.head(512)?;
        Ok(match head[..] {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            // npm knows only the two formats above, and takes anything else for a plain tar.
            _ if is_tar_header(&head) => Some(Self::Tar),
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
}

/// Returns whether a block has the checksum of a tar header. The oldest tar format has no magic number to look for.
fn is_tar_header(block: &[u8]) -> bool {
    // The checksum's own field counts as spaces.
    let value = |(offset, &byte): (usize, &u8)| u32::from(if (148..156).contains(&offset) { b' ' } else { byte });
    let sum: u32 = block.iter().enumerate().map(value).sum();
    block.len() == 512 && tar::Header::from_byte_slice(block).cksum().is_ok_and(|stated| stated == sum)
}
