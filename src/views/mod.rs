//! Answers that are made from the records of a scan, and from the answer of `reach` where there is one. No view reads a
//! file of the input.
//!
//! Start with an [`Inventory`], which groups the records by package. [`Summary`], [`Why`], [`Diff`] and [`Check`] are
//! made from it. Each is a [`View`], which gives text for a person and JSON through serde. [`Sbom`] and [`Report`] give
//! a bill of materials and an HTML page. After [`Inventory::with_reach`] they also say what can run, and
//! [`ReachOverview`] and [`WhyFunction`] can be made. [`Audit`] and [`WhyAdvisory`] also take a database of advisories.

mod addons;
mod alerts;
mod audit;
mod calls;
mod capability;
mod check;
mod detail;
mod diff;
mod error;
mod evidence;
mod first_policy;
mod gather;
mod graph;
mod installers;
mod inventory;
mod markdown;
mod package;
mod page;
mod policy;
mod reach;
mod reachability;
mod report;
mod sarif;
mod sbom;
mod shares;
mod stable;
mod subject;
mod summary;
mod target;
mod test_files;
mod unread;
mod versions;
mod why;
mod with_reach;

pub use alerts::{Alert, Baseline};
pub use audit::{
    AdvisoryFinding, AdvisoryText, Audit, AuditOptions, Doubt, Excuse, FailOn, FunctionState, WhyAdvisory,
};
pub use calls::Premises;
pub use capability::Capability;
pub use check::{Check, Level, Objection, Unused};
pub use detail::DetailKind;
pub use diff::{Analyses, Change, ChangeKind, Detail, Diff};
pub use error::Error;
pub use evidence::Evidence;
pub(crate) use evidence::place;
pub use graph::{Chain, Hop, Start};
pub use installers::Dependent;
pub use inventory::Inventory;
pub(crate) use package::Package;
pub use package::{Need, Origin, PackageRef};
pub use page::{Look, View};
pub(crate) use page::{Page, Tone};
pub(crate) use policy::PackagePattern;
pub use policy::Policy;
pub use reach::{Borrowed, CapabilityReach, CapabilityUse, PackageReach, ReachOverview};
pub use reachability::Reachability;
pub use report::Report;
pub(crate) use sbom::Listed;
pub use sbom::{Sbom, SpecVersion};
pub use subject::Subject;
pub use summary::{Holder, Summary};
pub use target::Target;
pub(crate) use target::is_for_one_system;
pub use unread::{Unread, UnreadFile};
pub use versions::VersionChange;
pub use why::{Answer, FunctionAnswer, Proof, Route, Why, WhyFunction};

/// Returns how many steps of a chain, or versions of a package, each of that many entries of an answer may list.
fn repeats_for(entries: usize) -> usize {
    (crate::limits::VIEW_REPEATS / entries.max(1)).max(crate::limits::VIEW_REPEATS_EACH)
}
