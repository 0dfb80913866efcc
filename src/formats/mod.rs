//! Readers for the file formats that a scan meets, other than JavaScript.
//!
//! Each reader takes the bytes or text of one file and returns typed facts. None of them opens a file or knows where
//! the file lies.

#[cfg(feature = "repository")]
pub mod dockerfile;
pub mod document;
pub mod encoding;
pub mod executable;
pub mod gyp;
pub mod lockfile;
pub mod manifest;
pub mod native;
pub mod shell;
pub mod sourcemap;
pub mod wasm;
