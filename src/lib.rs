#![doc = include_str!("../docs/library.md")]

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod js;
pub mod limits;
pub mod record;
pub mod views;

mod catalog;
mod formats;
mod input;
mod repo;
mod scan;
mod support;

pub use input::{MemoryTree, Selection, Tree};
pub use repo::fix;
pub use scan::cache::Cache;
pub use scan::{Options, Progress, Scanner};
pub use support::allocator::Allocator;
pub use support::path::Rooted;
