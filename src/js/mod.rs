//! JavaScript and TypeScript: text in, facts out. Only this folder knows swc.
//!
//! `parse` gives a syntax tree, and `ir` lowers it to the one form that every analysis reads:
//!
//! - `analysis` makes the [`CodeFacts`] of a scan. `survey` looks over the IR for bundlers and embedded data, and
//!   `uses` follows each API of the catalog through it, with the value tracking of `track`.
//! - `obfuscation` decodes what an obfuscator has hidden, so that the file can be lowered again as plain code.
//! - `prints` hashes what survives a minifier, so that packages can be recognised in a bundle.
//! - `summary` translates it to the steps from which `reach` builds a call graph.
//! - `symbols` lists what a file declares, imports and exports, for `query refs` and `describe`.
//!
//! Call the functions of this module on a thread with a stack of [`crate::limits::WORKER_STACK_BYTES`].

mod analysis;
mod comments;
mod facts;
mod fallback;
mod findings;
mod guard;
pub mod ir;
mod literals;
mod markup;
mod module_tables;
mod obfuscation;
mod parse;
mod positions;
pub mod prints;
mod stack;
pub mod summary;
mod survey;
pub mod symbols;
mod track;
mod uses;

pub use analysis::{FullCode, extract, extract_in_full, extract_with, lower};
pub use facts::*;
pub use markup::{Scripts, has_script_blocks, is_component, is_page, scripts_of};
pub use parse::{Dialect, is_declaration};
pub use positions::locate;
pub use survey::banner_mentions;
