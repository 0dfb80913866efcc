//! Reads the bytes of a file, whether they lie on disk, inside another file or in memory.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::problem::{file_shrank, unreadable};
use crate::limits;
use crate::record::Problem;
use crate::support::os::{self, Mapped};
use crate::support::signals;

/// A regular file of a tree, with its rooted path and its size in bytes.
pub struct File {
    pub path: Arc<str>,
    pub size: u64,
    pub(super) content: Content,
    /// Whether its first bytes have been looked at, and show nothing that a scan reads.
    pub(super) is_known_as_data: AtomicBool,
}

/// Where the bytes of a file lie.
#[derive(Clone)]
pub(super) enum Content {
    /// On disk at the given path, or else at the file's own path under the tree's root.
    Disk(Option<PathBuf>),
    /// In an open file, from the given offset on. That file is an archive, or the spool that archives are unpacked into.
    Stored(Arc<std::fs::File>, u64),
    Memory(Arc<[u8]>),
}

impl Content {
    /// Returns whether two contents of `size` bytes are equal. Those on disk, and those too large to be code, are
    /// equal only if they lie in the same place.
    pub(super) fn equals(&self, other: &Self, size: u64) -> bool {
        match (self, other) {
            (Self::Memory(bytes), Self::Memory(other)) => bytes == other,
            (Self::Stored(file, start), Self::Stored(other, other_start)) => {
                let read = |file, start| read_range(file, start, size as usize).ok();
                Arc::ptr_eq(file, other) && start == other_start
                    || size <= limits::CODE_BYTES
                        && read(file, *start).is_some_and(|bytes| Some(bytes) == read(other, *other_start))
            }
            _ => false,
        }
    }
}

impl File {
    pub(super) fn new(path: impl Into<Arc<str>>, size: u64, content: Content) -> Self {
        Self { path: path.into(), size, content, is_known_as_data: AtomicBool::new(false) }
    }

    /// Returns whether the file is known to be plain data, so that a scan need not open it again to find that out.
    pub(crate) fn is_known_as_data(&self) -> bool {
        self.is_known_as_data.load(Relaxed)
    }

    /// Returns the file's path on disk, if that cannot be derived from its rooted path.
    pub(super) fn raw_path(&self) -> Option<&PathBuf> {
        if let Content::Disk(raw) = &self.content { raw.as_ref() } else { None }
    }

    /// Returns where a file on disk lies, given the root of its tree.
    pub(super) fn disk_path(&self, root: &Path) -> PathBuf {
        self.raw_path().cloned().unwrap_or_else(|| root.join(&self.path[1..]))
    }

    pub(super) fn open(&self, root: &Path) -> Result<Opened, Problem> {
        let source = match &self.content {
            Content::Disk(_) => Source::File(os::open_listed(&self.disk_path(root)).map_err(unreadable)?.into(), 0),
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
    Mapped(Mapped),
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
            Self::Mapped(mapped) if mapped.shrank() => Err(file_shrank()),
            _ => Ok(()),
        }
    }
}

/// An open file. Its clones share the descriptor, but each has its own position.
#[derive(Clone)]
pub struct Opened {
    pub(super) size: u64,
    /// The offset at which [`Read`] continues.
    position: u64,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// An open file, and the offset in it at which the content starts.
    File(Arc<std::fs::File>, u64),
    Memory(Arc<[u8]>),
}

impl Opened {
    /// Returns a copy of at most the first `count` bytes.
    pub fn head(&self, count: u64) -> Result<Bytes, Problem> {
        let count = count.min(self.size) as usize;
        match &self.source {
            Source::File(file, offset) => read_range(file, *offset, count).map(Bytes::Read),
            Source::Memory(bytes) if count == bytes.len() => Ok(Bytes::Shared(Arc::clone(bytes))),
            Source::Memory(bytes) => Ok(Bytes::Read(bytes[..count].to_vec())),
        }
    }

    /// Returns a copy of the whole file. Text must be copied, because a mapping could change after it was validated.
    pub fn whole(&self) -> Result<Bytes, Problem> {
        self.head(self.size)
    }

    /// Returns the bytes of the file. Call [`Bytes::verify`] after using them.
    ///
    /// The `node-scan` binary maps a large file into memory. In any other program the file is read, because a mapping
    /// is only safe with a signal handler.
    pub fn map(&self) -> Result<Bytes, Problem> {
        const WORTH_MAPPING: u64 = 1 << 20;
        if let Source::File(file, offset) = &self.source
            && self.size >= WORTH_MAPPING
            && signals::is_opted_in()
            && let Some(mapped) = Mapped::new(file, *offset, self.size as usize)
        {
            return Ok(Bytes::Mapped(mapped));
        }
        self.whole()
    }

    /// Returns a reader of this file that starts at an offset.
    pub(super) fn reader_at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    /// Returns a range of this file as the content of another, or `None` if the range goes past the end.
    /// Nothing on disk is copied.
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
            Source::File(file, offset) => os::read_at(file, &mut buffer[..wanted], offset + self.position)?,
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

fn read_range(file: &std::fs::File, offset: u64, count: usize) -> Result<Vec<u8>, Problem> {
    let mut bytes = vec![0; count];
    match os::read_exact_at(file, &mut bytes, offset) {
        Ok(()) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(file_shrank()),
        Err(error) => Err(unreadable(error)),
    }
}
