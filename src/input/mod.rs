//! The files of an input. A scan lists and reads only through a [`Tree`], so it cannot leave the input.
//!
//! `open` decides what kind of input a path is. `disk`, `archive` and `memory` each list their source as items, `tree`
//! indexes the items, and `content` reads the bytes of a file on demand.

mod archive;
mod content;
mod copy;
mod disk;
mod launch;
mod mapped;
mod memory;
mod open;
mod pnp;
mod problem;
mod select;
mod tree;

pub use content::{Bytes, File, Opened};
pub use launch::Launch;
pub use mapped::Mapped;
pub use memory::MemoryTree;
pub use select::Selection;
pub use tree::{Tree, with_prefix};
