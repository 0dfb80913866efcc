//! The commands that work on a source repository: `context`, `query`, `describe`, `fix` and `typecheck`.
//!
//! They all see the repository through `checkout`. `jail` runs other programs for them, and `model` talks to a
//! language model. A plain scan uses nothing in this folder.

pub mod checkout;
pub mod context;
pub mod describe;
pub mod fix;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod jail;
pub mod model;
pub mod query;
