#![doc = include_str!("../../../docs/engines.md")]

mod copy;
pub(crate) mod image;
pub(crate) mod npm;
mod recipe;
mod report;
mod review;
pub(crate) mod rewrite;
pub(crate) mod typecheck;
pub(crate) mod verify;

pub use copy::{Patch, WorkingCopy};
pub use recipe::{Conflict, Outcome, Reason, ReasonCode, Recipe, apply_first};
pub(crate) use report::{Finding, Report};
