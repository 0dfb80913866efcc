#![doc = include_str!("../docs/library.md")]

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod js;
pub mod limits;
pub mod record;
pub mod views;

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
