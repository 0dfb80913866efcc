//! Security advisories in the OSV format, and which versions of an npm package they affect.
//!
//! `osv` reads a document into an [`Advisory`], and `affected` answers questions about versions.

mod affected;
mod osv;

pub use affected::Advisory;
