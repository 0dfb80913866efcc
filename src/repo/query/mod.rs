//! What a change to a repository touches: who depends on a package, imports a file, tests it, or uses a symbol.

mod consumers;
mod importers;
mod imports;
mod refs;
mod selection;
mod tooling;

pub use consumers::Consumers;
pub use importers::Importers;
pub use imports::Imports;
pub use refs::{Index, Refs};
pub use selection::Selected;
