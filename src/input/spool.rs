//! The one temporary file that holds everything that was decompressed from an input.
//!
//! Each writer reserves its range with an atomic counter, so several threads can unpack at once.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::budget::Budget;
use super::content::Content;
use super::problem::invalid_archive;
use crate::record::{Code, Problem};
use crate::support::os;

#[derive(Default)]
pub(super) struct Spool {
    /// The file, which is created on first use. A whole `io::Error` here would keep a tree from being `UnwindSafe`.
    file: OnceLock<Result<Arc<std::fs::File>, io::ErrorKind>>,
    end: AtomicU64,
    /// The first failure to create or write the file.
    failure: OnceLock<Problem>,
    budget: Mutex<Budget>,
}

impl Spool {
    pub(super) fn budget(&self) -> MutexGuard<'_, Budget> {
        self.budget.lock().expect("no holder panics")
    }

    /// Raises the budget for an archive of this size, which lies in no other archive.
    pub(super) fn allow_for(&self, packed_size: u64) {
        self.budget().earn(packed_size);
    }

    /// Fails if the file could not be created or written. That is a fault of the host, and not one of the input.
    pub(super) fn check(&self) -> Result<(), Problem> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Copies exactly `size` bytes into the spool, and returns where they lie.
    pub(super) fn store(&self, mut source: impl Read, size: u64) -> Result<Content, Problem> {
        const CHUNK_BYTES: u64 = 1 << 18;
        let no_room = |cause: io::ErrorKind| {
            let cure = "set TMPDIR to a folder that you may write, and that has room";
            let message = format!("cannot unpack into the temporary folder: {cause}; {cure}");
            self.failure.get_or_init(|| Problem::new(Code::FileUnreadable, message)).clone()
        };
        let create = || tempfile::tempfile().map(Arc::new).map_err(|error| error.kind());
        let file = self.file.get_or_init(create).as_ref().map_err(|&cause| no_room(cause))?;
        let start = self.end.fetch_add(size, Relaxed);
        let mut buffer = vec![0; size.min(CHUNK_BYTES) as usize];
        let mut done = 0;
        while done < size {
            let part = &mut buffer[..(size - done).min(CHUNK_BYTES) as usize];
            source.read_exact(part).map_err(|_| invalid_archive("the archive is cut or damaged"))?;
            os::write_all_at(file, part, start + done).map_err(|error| no_room(error.kind()))?;
            done += part.len() as u64;
        }
        Ok(Content::Stored(file.clone(), start))
    }
}
