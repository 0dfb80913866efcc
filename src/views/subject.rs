//! The things that a policy rule can be about.

use serde::Serialize;

use super::{Capability, Target};
use crate::record::Code;

/// What a rule can be about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Subject {
    /// The presence of the package itself.
    Package,
    /// A capability of the package.
    Capability(Capability),
    /// An addon of the package that has no binary for this target.
    Target(Target),
    /// A file of the package that was not analysed in full.
    Diagnostic(Code),
}

impl Subject {
    /// Returns the key that names this kind of subject in a rule.
    pub(super) fn key(&self) -> &'static str {
        match self {
            Self::Package => "package",
            Self::Capability(_) => "capability",
            Self::Target(_) => "target",
            Self::Diagnostic(_) => "diagnostic",
        }
    }

    /// Returns the value that names this subject in a rule. It is empty for [`Subject::Package`].
    pub(super) fn word(&self) -> String {
        match self {
            Self::Package => String::new(),
            Self::Capability(capability) => capability.to_string(),
            Self::Target(target) => target.to_string(),
            Self::Diagnostic(code) => code.to_string(),
        }
    }
}
