//! General helpers that know nothing about Node: paths, text, patterns, hashes, and files that are written whole.

pub mod allocator;
pub mod digest;
pub mod path;
pub mod pattern;
pub mod redact;
pub mod store;
pub mod text;
