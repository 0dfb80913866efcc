//! The only place that starts a process.
//!
//! Every program gets a stripped environment and a time limit, and none is taken from inside the repository. A
//! [`Jail`] runs npm and a project's own code on temporary copies, in a sandbox if the host has one. `git` and
//! `program` only ask the host's git and Node questions, and use no sandbox.

mod child;
mod environment;
mod git;
mod program;
mod runner;
mod sandbox;

pub use child::{End, ProcessOutput};
#[cfg(feature = "fuzzing")]
pub use git::fuzz;
pub use git::{changed_since, check_out, checkout, top_of};
pub use program::node_version;
pub use runner::{Access, Jail, Job, Tool};
pub use sandbox::Isolation;
