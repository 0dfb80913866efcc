//! Where a file's bytes lie, and how they are read.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Deref;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{disk, mapped};
use crate::record::{Code, Problem};

pub struct File {
    pub path: Arc<str>,
    pub size: u64,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    /// At its own path under the tree's root, or else at this one.
    Disk(Option<PathBuf>),
    /// From this offset on in an open file: an archive, or the spool that archives are unpacked into.
    Stored(Arc<std::fs::File>, u64),
    Memory(Arc<[u8]>),
}

impl File {
    pub(super) fn raw_path(&self) -> Option<&PathBuf> {
        if let Content::Disk(raw) = &self.content { raw.as_ref() } else { None }
    }

    pub(super) fn open(&self, root: &Path) -> Result<Opened, Problem> {
        let source = match &self.content {
            Content::Disk(raw) => {
                let path = raw.clone().unwrap_or_else(|| root.join(&self.path[1..]));
                Source::File(Arc::new(disk::open(&path).map_err(|error| unreadable(&error))?), 0)
            }
            Content::Stored(file, offset) => Source::File(file.clone(), *offset),
            Content::Memory(bytes) => Source::Memory(bytes.clone()),
        };
        Ok(Opened { size: self.size, position: 0, source })
    }
}

/// The bytes of a file.
pub enum Bytes {
    Read(Vec<u8>),
    Shared(Arc<[u8]>),
    Mapped(mapped::Mapped),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Shared(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }
}

impl Bytes {
    /// Fails if the file shrank while these bytes were in use, so that some of them read as zeros.
    pub fn verify(&self) -> Result<(), Problem> {
        match self {
            Self::Mapped(mapped) if mapped.shrank() => Err(changed()),
            _ => Ok(()),
        }
    }
}

#[derive(Clone)]
pub struct Opened {
    pub(super) size: u64,
    /// Where [`Read`] goes on.
    position: u64,
    source: Source,
}

#[derive(Clone)]
enum Source {
    File(Arc<std::fs::File>, u64),
    Memory(Arc<[u8]>),
}

impl Opened {
    /// A copy of at most the first `count` bytes.
    pub fn head(&self, count: u64) -> Result<Bytes, Problem> {
        let count = count.min(self.size) as usize;
        match &self.source {
            Source::File(file, offset) => disk::read(file, *offset, count).map(Bytes::Read),
            Source::Memory(bytes) if count == bytes.len() => Ok(Bytes::Shared(Arc::clone(bytes))),
            Source::Memory(bytes) => Ok(Bytes::Read(bytes[..count].to_vec())),
        }
    }

    /// A copy of the file. Text must be copied: a mapping could change after it was found to be UTF-8.
    pub fn whole(&self) -> Result<Bytes, Problem> {
        self.head(self.size)
    }

    /// The file's bytes, mapped if they are many. Call [`Bytes::verify`] after using them.
    pub fn map(&self) -> Result<Bytes, Problem> {
        const WORTH_MAPPING: u64 = 1 << 20;
        let mapped = match &self.source {
            Source::File(file, offset) if self.size >= WORTH_MAPPING => {
                mapped::Mapped::new(file, *offset, self.size as usize)
            }
            _ => None,
        };
        mapped.map_or_else(|| self.whole(), |mapped| Ok(Bytes::Mapped(mapped)))
    }

    /// A part of this file as the content of another, without a copy on disk. `None` if it is not all there.
    pub(super) fn part(&self, start: u64, size: u64) -> Option<Content> {
        let end = start.checked_add(size).filter(|end| *end <= self.size)?;
        Some(match &self.source {
            Source::File(file, offset) => Content::Stored(file.clone(), offset + start),
            Source::Memory(bytes) => Content::Memory(bytes[start as usize..end as usize].into()),
        })
    }
}

impl Read for Opened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.size.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let count = match &self.source {
            _ if wanted == 0 => 0,
            Source::File(file, offset) => file.read_at(&mut buffer[..wanted], offset + self.position)?,
            Source::Memory(bytes) => (&bytes[self.position as usize..]).read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Opened {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// The kind of error only: the system's own words depend on the host.
pub(super) fn unreadable(error: &io::Error) -> Problem {
    Problem::new(Code::FileUnreadable, format!("cannot be read: {}", error.kind()))
}

pub(super) fn special() -> Problem {
    Problem::new(Code::FileSpecial, "a FIFO, socket or device is never opened")
}

pub(super) fn changed() -> Problem {
    Problem::new(Code::FileChanged, "the file shrank during the scan; scan again")
}
