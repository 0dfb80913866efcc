//! The `query` command, which says what a change to a repository touches.
//!
//! Each question has a module: `consumers` of a package, `importers` of a file, the `selection` of tests, and `refs` of
//! a symbol. All but the first search the graph in `imports`, which `gather` builds from a scan and from `tooling`.

mod consumers;
mod gather;
mod importers;
mod imports;
mod named_paths;
mod refs;
mod selection;
mod tooling;

pub use consumers::Consumers;
pub use importers::Importers;
pub use imports::Imports;
pub use refs::{Index, Refs};
pub use selection::Selected;
