//! Runs a scan, which turns a file tree into records.
//!
//! `extract` turns the bytes of each file into facts, on all threads. Meanwhile `packages` builds the package graph
//! from manifests and lockfiles. `link` then combines the two, with the help of `resolve` and `fingerprints`, and writes the records.

pub mod cache;
mod extract;
mod facts;
mod fingerprints;
mod indexing;
mod kinds;
mod link;
mod maps;
mod memo;
mod options;
mod packages;
pub mod resolve;
pub(crate) mod schedule;

use std::io;
use std::path::Path;

use crate::input::Tree;
use crate::limits;
use crate::record::{Format, Stream};
use extract::Extractor;
use resolve::{Manifests, Resolver};

pub use fingerprints::{Index, IndexBuilder, IndexError};
pub(crate) use memo::{KnownCode, contained};
pub use options::{Options, Progress};
pub(crate) use packages::{Layout, layout};

/// Scans file trees. It has threads of its own, whose stacks are deep enough for any code within the limits.
pub struct Scanner {
    options: Options,
    pool: rayon::ThreadPool,
    progress: Progress,
}

impl Scanner {
    /// Starts the worker threads.
    pub fn new(options: Options) -> io::Result<Self> {
        // The default is chosen here, because rayon's own would obey an environment variable.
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

    /// Returns the progress of this scanner's scans.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Lists an input: a folder, one file, a tar, zip or asar archive, or a container image. The archives and single
    /// executables inside it are opened too.
    pub fn open(&self, input: &Path) -> io::Result<Tree> {
        self.open_wrappings(self.list(input)?)
    }

    /// Adds what lies in the archives and single executables of a tree, if that is Node code. [`Self::open`] does so itself.
    pub fn open_wrappings(&self, tree: Tree) -> io::Result<Tree> {
        self.pool.install(|| tree.with_wrappings_opened(&kinds::READERS))
    }

    /// Lists an input, and opens only the archives that Node or Electron reads in place.
    pub(crate) fn list(&self, input: &Path) -> io::Result<Tree> {
        self.pool.install(|| Tree::from_path(input))
    }

    /// Returns the cache that this scanner's scans use.
    pub(crate) fn cache(&self) -> Option<&cache::Cache> {
        self.options.cache.as_deref()
    }

    /// Runs `work` on a worker thread, where the stack is deep enough to parse code.
    pub(crate) fn on_worker<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Returns the module system that a file's syntax shows, if any.
    pub(crate) fn syntax_of(&self, tree: &Tree, path: &str) -> Option<Format> {
        let extractor = Extractor::new(tree, &self.options, &self.progress);
        let index = tree.index_of(path)?;
        match self.pool.install(|| extractor.extract(&[index], true)).pop()? {
            (_, facts::Facts::Code(code)) => code.facts.format,
            _ => None,
        }
    }

    /// Scans a tree and returns its sorted records. A file that cannot be read gives a diagnostic, not an error.
    pub fn scan(&self, tree: &Tree) -> Stream {
        self.scan_knowing(tree, Vec::new())
    }

    /// Scans without parsing the code in `known` again.
    pub(crate) fn scan_knowing(&self, tree: &Tree, known: Vec<KnownCode>) -> Stream {
        self.pool.install(|| {
            let options = &self.options;
            let extractor = Extractor::new(tree, options, &self.progress);
            for code in known {
                extractor.memo.add(code);
            }
            let selected: Vec<usize> =
                (0..tree.files().len()).filter(|&index| options.selection.holds(&tree.files()[index].path)).collect();
            let manifests = Manifests::read(tree);
            let resolver = Resolver::new(tree, &manifests);
            // The package graph is built on one thread, so the others start on the files meanwhile.
            let (packages, facts) =
                rayon::join(|| packages::Packages::find(&resolver), || extractor.extract_tree(&selected));
            let lines = link::link(&resolver, &packages, &extractor, facts);
            Stream::new(lines, selected.len(), selected.len() < tree.files().len(), options.phase22, &options.emit)
        })
    }
}
