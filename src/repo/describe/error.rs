//! The reasons why `describe` writes no record.

use std::io;
use std::path::PathBuf;

/// Why no record was written. Each message is one line that names the cause and the cure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {0}: {1}; check the path")]
    InputUnreadable(PathBuf, io::Error),
    #[error("{0} is neither a folder nor an archive; name the codebase's folder")]
    InputIsPlainFile(PathBuf),
    #[error("{0} holds no file to describe; check the path")]
    InputEmpty(PathBuf),
    #[error("--repository-root must be a folder that holds the codebase's folder; name one above it")]
    InputOutsideRoot,
    /// The git checkout cannot be read, or does not match the commit.
    #[error(transparent)]
    Checkout(io::Error),
    #[error("cannot write {0}: {1}; name a new or empty folder as --output")]
    OutputUnusable(PathBuf, io::Error),
    #[error(
        "cannot write {0}: it holds {1}, which is no part of an earlier record; name a new or empty folder as --output"
    )]
    OutputOccupied(PathBuf, String),
    #[error("--output holds tracked files, and the codebase is never changed; name another folder")]
    OutputHoldsTrackedFiles,
    #[error("--output holds the previous record, which would be lost; name another folder")]
    OutputHoldsPrevious,
    #[error("cannot write {0}: {1}; choose another --output")]
    Write(PathBuf, io::Error),
    #[error("cannot read {0}: {1}; give --previous the record.json of an earlier run")]
    PreviousUnreadable(PathBuf, String),
    #[error("{0} has version {1}, which this release does not know; upgrade node-scan")]
    PreviousTooNew(PathBuf, u32),
    #[error("the previous record is of {0}; give the same --repository")]
    PreviousOfOtherRepository(String),
    /// The user interrupted the run of the tests.
    #[error(transparent)]
    Interrupted(io::Error),
    #[error(transparent)]
    Bill(#[from] crate::views::Error),
}
