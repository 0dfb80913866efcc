//! Translates the IR of a file to a [`ModuleSummary`], from which `reach` builds the call graph of a whole program.
//!
//! A summary lists, for each function, the steps that move functions and objects around: assignments, reads and writes of
//! properties, and calls. Their order does not matter. A summary depends only on the text of its file, so it is cached by content.
//!
//! - `data` defines the summary, and `builder` has the state of the translation.
//! - `values`, `objects` and `calls` each translate some kinds of node.
//! - `idioms` recognises the code that is better understood as a whole, and `paths` finds the files that the code names.

mod builder;
mod calls;
mod data;
mod idioms;
mod objects;
mod paths;
mod translate;
mod values;

pub use data::*;
pub use translate::{summarise, summarise_models};
