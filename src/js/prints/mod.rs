//! Fingerprints: hashes of the things in a piece of code that a minifier must keep.
//!
//! A minifier renames variables and rewrites statements, but it keeps strings, regular expressions, and the names of properties and globals.
//! These are the *tokens*. One *print* is the hash of the set of tokens of a function, without those of the functions inside it. So it
//! stays the same wherever a bundler moves the function, and whatever it removes around it. Data has prints too: one for each long
//! string, and one for each object or array of several items.
//!
//! `code` takes the tokens from the IR, and `json` from a JSON text. An index stores these hashes, so a change to how they are made
//! needs a new version of its format.

mod code;
mod collector;
mod json;

pub(super) use code::of_code;
pub use collector::{Fingerprint, PRINT_BITS, Print};
pub use json::of_json;
