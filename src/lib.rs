#![doc = include_str!("../docs/library.md")]

#[doc(hidden)]
pub mod cli;
pub mod fix;
#[doc(hidden)]
pub mod js;
pub mod limits;
pub mod record;
pub mod views;

mod allocator;
mod cache;
mod catalog;
mod context;
mod describe;
mod digest;
mod dockerfile;
mod document;
mod encoding;
mod jail;
mod lockfile;
mod manifest;
mod model;
mod native;
mod path;
mod pattern;
mod query;
mod redact;
mod repo;
mod resolve;
mod scan;
mod sourcemap;
mod store;
mod text;
mod tree;
mod wasm;

pub use allocator::Allocator;
pub use cache::Cache;
pub use path::Rooted;
pub use scan::{Options, Progress, Scanner};
pub use tree::{MemoryTree, Selection, Tree};
