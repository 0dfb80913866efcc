//! Constructors for the problems that several kinds of input share.

use std::io;

use crate::record::{Code, Problem};

/// Reports only the kind of the error, because the system's own message depends on the host.
pub(super) fn unreadable(error: io::Error) -> Problem {
    Problem::new(Code::FileUnreadable, format!("cannot be read: {}", error.kind()))
}

pub(super) fn special_file() -> Problem {
    Problem::new(Code::FileSpecial, "a FIFO, socket or device is never opened")
}

pub(super) fn file_shrank() -> Problem {
    Problem::new(Code::FileChanged, "the file shrank during the scan; scan again")
}

pub(super) fn invalid_archive(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::ArchiveInvalid, message)
}

pub(super) fn oversized_archive(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::ArchiveTooLarge, message)
}

pub(super) fn ambiguous_archive(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::ArchiveAmbiguous, message)
}
