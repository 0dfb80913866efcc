//! The data that the page draws. `page/types.d.ts` describes the same for its scripts.
//!
//! A package is referred to by its row, which is its index in [`Data::packages`]. No chain is stored whole: each package
//! names the one that installs it, and each step of an import chain names the step before it. The data therefore grows
//! only as fast as the scan does.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::reach;
use crate::record::{Code, MapStatus};
use crate::views::{
    AdvisoryFinding, Capability, Chain, Dependent, Evidence, Hop, Need, PackageRef, Premises, Reachability, Start,
    calls,
};

#[derive(Clone, Debug, Serialize)]
pub(super) struct Data {
    pub title: String,
    pub files: usize,
    /// Whether `--include` or `--exclude` left files out of the scan.
    pub filtered: bool,
    pub capabilities: Vec<Column>,
    pub packages: Vec<Row>,
    pub absent: Vec<Absent>,
    pub bundles: Vec<Bundle>,
    /// The steps of all import chains.
    pub steps: Vec<Step>,
    /// What the states rest on, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Premises>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Findings>,
}

/// The answer of `audit`.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Findings {
    pub headline: String,
    pub gaps: Vec<String>,
    pub findings: Vec<Finding>,
}

/// A finding of `audit`, with the words that its text has.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Finding {
    #[serde(flatten)]
    pub finding: AdvisoryFinding,
    /// The row of its package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<usize>,
    pub rating: &'static str,
    pub advice: String,
    #[serde(rename = "doubtWords", skip_serializing_if = "Option::is_none")]
    pub doubt_words: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Call>,
}

/// One hop of a path of calls, in the words that `why` gives it.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Call {
    pub place: String,
    pub words: String,
    pub known: bool,
}

impl Call {
    pub fn path(hops: &[reach::Hop]) -> Vec<Self> {
        let call = |hop: &reach::Hop| {
            let (place, words) = calls::describe(hop);
            Self { place, words, known: hop.known }
        };
        hops.iter().map(call).collect()
    }
}

/// A capability, which is a column of the matrix.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Column {
    pub name: Capability,
    pub phrase: &'static str,
}

/// A package, which is a row of the matrix.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row {
    pub package: PackageRef,
    #[serde(flatten)]
    pub spelled_out: Option<Dependents>,
    /// The package before this one on the shortest dependency chain from a project, or the host of a bundled package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installer: Option<Dependency>,
    /// The rows of all packages that depend on it directly.
    pub needed_by: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loaded: Option<Route>,
    pub capabilities: Vec<Proof>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    /// The records that show that the package is there.
    pub found: Vec<Evidence>,
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reachability>,
    /// The shortest path of calls that loads it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
}

/// What [`Row::installer`] and [`Row::needed_by`] lead to, as `why` gives it. The page does without it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dependents {
    pub installed_by: Vec<Dependent>,
    /// Whether the chain is too long, so that `installed_by` has only its last link.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub installed_by_is_cut: bool,
    pub dependents: BTreeSet<String>,
}

/// How the package in `row` asks for another.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Dependency {
    pub row: usize,
    /// A field of `package.json`, or `bundled`.
    pub field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wants: Option<String>,
}

/// A dependency that is neither installed nor locked.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Absent {
    pub name: String,
    /// The strongest scope of the packages that want it.
    pub scope: Need,
    pub wanted_by: Vec<Dependency>,
}

/// A capability with its evidence. The evidence that is nearest to an entrypoint comes first.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Proof {
    pub capability: Capability,
    pub evidence: Vec<Use>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_in_tests: bool,
    /// The route to the first evidence.
    pub route: Route,
    /// The shortest path of calls to the first evidence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
}

/// One place that shows a capability.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Use {
    #[serde(flatten)]
    pub evidence: Evidence,
    /// Whether the place lies in the package's tests, examples or benchmarks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_tests: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Diagnostic {
    #[serde(flatten)]
    pub evidence: Evidence,
    pub code: Code,
}

/// The import chain from an entrypoint to a file, or else the places that could hide such a chain.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Route {
    /// The index in [`Data::steps`] of the chain's last step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// What `step` leads to, as `why` gives it. The page does without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
    /// Whether the chain is too long, so that `chain` has only its entrypoint and its last hop.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub chain_is_cut: bool,
    pub hidden_by_count: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_by: Vec<Evidence>,
}

/// A file on an import chain.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Step {
    /// The row of the package that holds the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<usize>,
    #[serde(flatten)]
    pub arrival: Arrival,
}

/// How a chain gets to a file.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Arrival {
    Start {
        entrypoint: Start,
    },
    /// `previous` is the index of the step before, which is always lower than this step's own.
    Hop {
        previous: usize,
        hop: Hop,
    },
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bundle {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundler: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_status: Option<MapStatus>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_obfuscated: bool,
    /// The row of the package that ships the bundle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<usize>,
    /// The rows of the packages inside the bundle.
    pub holds: BTreeSet<usize>,
    /// The capabilities of the bundle's own text and of its recovered modules.
    pub capabilities: BTreeSet<Capability>,
    pub modules: Vec<Module>,
    /// Its size, and the share of that which lies in the code of some package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accounted_share: Option<f64>,
    /// The packages that are known by their code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recognised: Vec<Recognised>,
}

/// The code of one package in a bundle.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Recognised {
    /// The row of the package.
    pub package: usize,
    pub bytes: u64,
    pub capabilities: BTreeSet<Capability>,
}

/// A module that was recovered from a bundle's source map.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Module {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// The package that the module's path names, unless that is the bundle's own package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The row of the bundled package that the module belongs to, if the scan says which version that is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<usize>,
    pub capabilities: BTreeSet<Capability>,
}
