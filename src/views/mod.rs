//! Answers made from the records of a scan alone. Each is a [`View`]: text for a person, and JSON through serde.

mod capability;
mod check;
mod diff;
mod evidence;
mod gather;
mod graph;
mod inventory;
mod markdown;
mod package;
mod page;
mod policy;
mod report;
mod sarif;
mod sbom;
mod summary;
mod target;
mod why;

pub use capability::Capability;
pub use check::{Check, Level, Objection, Subject, Unused};
pub use diff::{Change, ChangeKind, Diff, VersionChange};
pub use evidence::Evidence;
pub(crate) use evidence::place;
pub use graph::{Chain, Hop, Start};
pub use inventory::Inventory;
pub(crate) use package::Package;
pub use package::{Need, Origin, PackageRef};
pub use page::{Look, View};
pub(crate) use page::{Page, Tone};
pub(crate) use policy::PackagePattern;
pub use policy::Policy;
pub use report::Report;
pub(crate) use sbom::Listed;
pub use sbom::{Sbom, SpecVersion};
pub use summary::{Holder, Summary};
pub use target::Target;
pub(crate) use target::is_for_one_system;
pub use why::{Answer, Dependent, Proof, Route, Why};

/// Why a view cannot be made: the cause and the cure, in one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
