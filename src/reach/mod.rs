//! Says which functions of a deployment can run, and by which calls.
//!
//! [`Reach::new`] takes a tree and its scan. `entries` finds where the program starts, and `program` gives the summary of each file
//! that loads. `solver` builds the call graph by points-to analysis, and `graph` turns that into states and shortest paths. `needed`
//! lists the files of a slim copy, and a [`Lookup`] finds functions by name.

mod analysis;
mod answer;
mod content;
mod entries;
mod graph;
mod lookup;
mod named;
mod needed;
mod program;
mod solver;
mod spans;

pub use analysis::Reach;
pub use answer::{File, Function, Hop, HopKind, Opening, OpeningKind, State};
pub(crate) use content::is_code;
pub use entries::{Entry, EntryError, Start};
pub use lookup::{Definition, Lookup};
