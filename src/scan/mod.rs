//! A scan: list the tree, turn each file's bytes into facts, and link the facts into records.

pub mod cache;
mod extract;
mod link;
mod maps;
mod memo;
mod packages;
pub mod resolve;
mod schedule;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::input::{Selection, Tree};
use crate::limits;
use crate::record::{Format, RecordType, Stream};
use crate::scan::cache::Cache;
use crate::scan::resolve::{Manifests, Resolver};

pub(crate) use memo::contained;
pub(crate) use packages::{Layout, layout};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// 0 for one on each core.
    pub threads: usize,
    pub selection: Selection,
    /// The types of record to write; none for all. The summary is always written.
    pub emit: Vec<RecordType>,
    /// Whether to write bundle, native, WASM and capability records.
    pub phase22: bool,
    /// Call [`Cache::save`] after the scan to keep what it learnt.
    pub cache: Option<Arc<Cache>>,
}

impl Default for Options {
    fn default() -> Self {
        Self { threads: 0, selection: Selection::default(), emit: Vec::new(), phase22: true, cache: None }
    }
}

/// How far a scan has come, in bytes. Another thread may read it meanwhile.
#[derive(Debug, Default)]
pub struct Progress {
    total: AtomicU64,
    done: AtomicU64,
}

impl Progress {
    /// What is done, and the total so far.
    pub fn get(&self) -> (u64, u64) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }
}

/// Scans on threads of its own, whose stacks are deep enough for any code within the limits.
pub struct Scanner {
    options: Options,
    pool: rayon::ThreadPool,
    progress: Progress,
}

impl Scanner {
    pub fn new(options: Options) -> io::Result<Self> {
        // rayon would also obey an environment variable.
        let threads = if options.threads == 0 {
            std::thread::available_parallelism().map_or(1, usize::from)
        } else {
            options.threads
        };
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(limits::WORKER_STACK_BYTES as usize);
        let pool = builder.thread_name(|index| format!("worker {index}")).build().map_err(io::Error::other)?;
        Ok(Self { options, pool, progress: Progress::default() })
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Lists an input: a folder, one file, a tar, zip or asar archive, or a container image.
    pub fn open(&self, input: &Path) -> io::Result<Tree> {
        self.pool.install(|| Tree::from_path(input))
    }

    /// Runs `work` where the stack is deep enough to parse.
    pub(crate) fn on_worker<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// The module system that a file's syntax shows, if any.
    pub(crate) fn syntax_of(&self, tree: &Tree, path: &str) -> Option<Format> {
        let extractor = extract::Extractor::new(tree, &self.options, &self.progress);
        match self.pool.install(|| Some(extractor.some(&[tree.index_of(path)?], true).pop()?.1))? {
            extract::Facts::Code(code) => code.facts.format,
            _ => None,
        }
    }

    pub fn scan(&self, tree: &Tree) -> Stream {
        self.pool.install(|| {
            let options = &self.options;
            let extractor = extract::Extractor::new(tree, options, &self.progress);
            let selected: Vec<usize> =
                (0..tree.files().len()).filter(|&index| options.selection.holds(&tree.files()[index].path)).collect();
            let manifests = Manifests::read(tree);
            let resolver = Resolver::new(tree, &manifests);
            // The package graph is built on one thread, so the others start on the files meanwhile.
            let (packages, facts) = rayon::join(|| packages::Packages::find(&resolver), || extractor.all(&selected));
            let lines = link::link(&resolver, &packages, &extractor, facts);
            Stream::new(lines, selected.len(), selected.len() < tree.files().len(), options.phase22, &options.emit)
        })
    }
}
