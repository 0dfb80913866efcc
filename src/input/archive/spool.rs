//! The one temporary file that holds everything that was decompressed.

use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::invalid;
use crate::input::content::Content;
use crate::record::{Code, Problem};

#[derive(Default)]
pub(in crate::input) struct Spool {
    file: OnceLock<io::Result<Arc<std::fs::File>>>,
    end: AtomicU64,
}

impl Spool {
    /// Copies exactly `size` bytes.
    pub(super) fn store(&self, mut source: impl Read, size: u64) -> Result<Content, Problem> {
        let no_room = |error: &io::Error| {
            Problem::new(
                Code::FileUnreadable,
                format!("cannot be unpacked: {}; set TMPDIR to a folder with room", error.kind()),
            )
        };
        let file = self.file.get_or_init(|| tempfile::tempfile().map(Arc::new)).as_ref().map_err(no_room)?;
        let start = self.end.fetch_add(size, Relaxed);
        let (mut buffer, mut done) = (vec![0; size.min(1 << 18) as usize], 0);
        while done < size {
            let part = &mut buffer[..(size - done).min(1 << 18) as usize];
            source.read_exact(part).map_err(|_| invalid("the archive is cut or damaged"))?;
            file.write_all_at(part, start + done).map_err(|error| no_room(&error))?;
            done += part.len() as u64;
        }
        Ok(Content::Stored(file.clone(), start))
    }
}
