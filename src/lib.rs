#![doc = include_str!("../docs/library.md")]
#![warn(unnameable_types, private_interfaces)]
// The lower layers have helpers that only the repository commands use.
#![cfg_attr(not(feature = "repository"), allow(dead_code, unused_imports))]

pub mod advisory;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
#[allow(unnameable_types, reason = "it is public for the benchmarks only, and is not part of the API")]
pub mod js;
pub mod limits;
pub mod reach;
pub mod record;
pub mod views;

mod catalog;
mod formats;
mod input;
#[cfg(feature = "repository")]
mod repo;
mod scan;
mod support;

pub use input::{Bytes, File, Launch, MemoryTree, Opened, Selection, Tree};
#[cfg(feature = "repository")]
pub use repo::fix;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use repo::fuzzing;
pub use scan::cache::Cache;
pub use scan::{Index, IndexBuilder, IndexError, Options, Progress, Scanner};
pub use support::allocator::Allocator;
pub use support::digest::Digest;
pub use support::os::Mapped;
pub use support::path::Rooted;

// Only the hidden module `js` has these types in its signatures.
#[doc(hidden)]
pub use formats::wasm::WasmFacts;
#[doc(hidden)]
pub use support::pattern::{Anchor, Part, Pattern};
