//! The points-to analysis that builds the call graph.
//!
//! Each variable, temporary value and property has a set of *tokens*. A token stands for the objects or functions that are made at
//! one place, or for a string. The steps of a function become *constraints* on those sets when the function is first called, and a
//! worklist applies each constraint to each token until nothing changes. The order of statements is ignored.
//!
//! It runs in two phases. The first follows only what is understood, and the functions that it reaches are `called`. The second lets
//! values *escape*: whatever was given to code that is not understood may be called or read by it, and comes back as the token
//! `UNKNOWN`. The functions that it adds are `possible`. A set that grows too large lets its further tokens escape, which bounds the
//! work and stays sound.
//!
//! - `data` has the tables, and `sets` the worklist.
//! - `steps` turns a function's summary into constraints. `properties`, `calls`, `escape` and `modules` apply them.
//! - `host` builds the global object and Node's modules from the catalog's models.

mod calls;
mod data;
mod escape;
mod host;
mod modules;
mod properties;
mod run;
mod sets;
mod steps;

pub(super) use data::{CallEdge, InstanceId, Origin, Solution};
pub(super) use run::solve;
