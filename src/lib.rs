//! Says what is in a Node.js deployment, what it can do, and where the proof is, without running it.
//!
//! ```
//! use node_scan::record::Record;
//! use node_scan::{MemoryTree, Options, Scanner};
//!
//! let tree = MemoryTree::default().file("a.js", "require('child_process').exec('ls')").build();
//! let scan = Scanner::new(Options::default())?.scan(&tree);
//! assert!(scan.records().any(|record| matches!(record, Record::Edge(edge) if edge.to == "child_process.exec")));
//! # Ok::<(), std::io::Error>(())
//! ```

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod js;
pub mod limits;
pub mod record;

mod allocator;
mod cache;
mod catalog;
mod digest;
mod document;
mod encoding;
mod lockfile;
mod manifest;
mod native;
mod path;
mod pattern;
mod redact;
mod resolve;
mod scan;
mod sourcemap;
mod text;
mod tree;
mod wasm;

pub use allocator::Allocator;
pub use cache::Cache;
pub use path::Rooted;
pub use scan::{Options, Progress, Scanner};
pub use tree::{MemoryTree, Selection, Tree};
