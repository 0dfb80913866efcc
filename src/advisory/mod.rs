//! Security advisories in the OSV format, and which versions of an npm package they affect.
//!
//! A [`Database`] is a file, a folder tree or a zip of advisories. `source` reads those files, and `database` keeps a list of the
//! packages that each is about, so that an audit parses only the few that matter. `osv` reads one document, `affected` answers
//! questions about versions, and `severity` rates an advisory. `mentions` finds the names of functions in its text, and `download`
//! fetches the data.

mod affected;
mod database;
#[cfg(feature = "network")]
mod download;
mod mentions;
mod osv;
mod severity;
mod source;

pub(crate) use affected::{Advisory, Verdict, parse_version};
pub use database::{Data, Database, DatabaseError, Unreadable};
#[cfg(feature = "network")]
pub(crate) use download::{Download, download};
pub(crate) use mentions::{function_name, mentioned_names};
pub use severity::Severity;
