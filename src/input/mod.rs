//! The files of an input. A scan lists and reads only through a [`Tree`], so it cannot leave the input.
//!
//! `open` decides what kind of input a path is. `disk`, `archive` and `memory` each list their source as items, `tree`
//! indexes the items, and `content` reads the bytes of a file on demand. `wrappings` adds what lies in the archives and
//! executables among those files.

mod archive;
mod budget;
mod content;
mod copy;
mod disk;
mod launch;
mod memory;
mod open;
mod pnp;
mod problem;
mod select;
mod spool;
mod tree;
mod wrappings;

pub use archive::{Embedded, Packing, Stored};
pub use content::{Bytes, File, Opened};
pub use launch::Launch;
pub use memory::MemoryTree;
pub use select::Selection;
pub(crate) use tree::Wrapping;
pub use tree::{Tree, with_prefix};
pub use wrappings::{FileKind, Readers};
