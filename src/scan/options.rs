//! What the caller of a scan sets beforehand, and what it can watch meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::cache::Cache;
use super::fingerprints::Index;
use crate::input::Selection;
use crate::record::RecordType;

/// The settings of a [`Scanner`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The number of worker threads. 0 means one for each core.
    pub threads: usize,
    /// The files to read.
    pub selection: Selection,
    /// The types of record to write. An empty list means all. The summary is always written.
    pub emit: Vec<RecordType>,
    /// Whether to write bundle, native, WASM and capability records.
    pub phase22: bool,
    /// A cache of facts from earlier scans. Call [`Cache::save`] after the scan to keep what it adds.
    pub cache: Option<Arc<Cache>>,
    /// Further packages to recognise by their code, beside the installed and the built-in ones.
    pub indexes: Vec<Arc<Index>>,
    /// Whether a view will read the result. Its lines then keep the records that they were written from.
    pub(crate) is_for_view: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: 0,
            selection: Selection::default(),
            emit: Vec::new(),
            phase22: true,
            cache: None,
            indexes: Vec::new(),
            is_for_view: false,
        }
    }
}

/// How far a scan has come, in bytes. Another thread may read it while the scan runs.
#[derive(Debug, Default)]
pub struct Progress {
    pub(super) total: AtomicU64,
    pub(super) done: AtomicU64,
}

impl Progress {
    /// Returns the bytes that are done and the total. The total grows when the scan finds more to read.
    pub fn get(&self) -> (u64, u64) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }
}
