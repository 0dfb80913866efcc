//! The error that all views return.

/// The reason why a view cannot be made. Its message is one line that names the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) String);
