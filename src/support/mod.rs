//! General helpers that know nothing about Node: paths, text, patterns, hashes, signals, system calls and whole-file writes.

pub mod affixes;
pub mod allocator;
pub mod digest;
#[cfg(feature = "network")]
pub mod http;
pub mod os;
pub mod path;
pub mod pattern;
pub mod redact;
pub mod signals;
pub mod store;
pub mod text;
