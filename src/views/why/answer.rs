//! The answer of `why` for one copy of a package.

use serde::Serialize;

use crate::reach;
use crate::views::graph::is_zero;
use crate::views::{Capability, Chain, Dependent, Evidence, Need, Origin, PackageRef, Reachability};

/// How one copy of a package comes to be installed and loaded, and what it can do.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Answer {
    pub package: PackageRef,
    /// The dependency chain from a project down to the package. It is empty if nothing is known to install it.
    pub installed_by: Vec<Dependent>,
    /// Every package that depends on it directly, as `name@version`.
    pub dependents: Vec<String>,
    /// The number of further dependents. Some are left out if a query names many files, which would each repeat them.
    #[serde(skip_serializing_if = "is_zero")]
    pub omitted_dependents: usize,
    /// The route to the package or file that the query names. A query for a capability has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loaded: Option<Route>,
    /// The capabilities that the query is about.
    pub capabilities: Vec<Proof>,
    /// The state of the package, file or capability, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reachability>,
    /// The shortest path of calls that loads the package or file, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<reach::Hop>,
}

/// A capability with its evidence. The evidence that is nearest to an entrypoint comes first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Proof {
    pub capability: Capability,
    pub evidence: Vec<Evidence>,
    /// The route to the first evidence.
    pub route: Route,
    /// The shortest path of calls to the first evidence, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<reach::Hop>,
}

/// The import chain from an entrypoint to a file, or else the places that could hide such a chain.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Route {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
    /// If there is no chain, the number of places in reached code that could load the file unseen. These are dynamic
    /// loads, and files that were not read in full.
    pub hidden_by_count: usize,
    /// The first few of those places.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_by: Vec<Evidence>,
}

impl Answer {
    /// Returns an empty answer for a file that belongs to no package.
    pub(super) fn outside() -> Self {
        let (origin, scope) = (Origin::Loose, Need::Unknown);
        let package = PackageRef::new("/".into(), None, "/".into(), origin, scope);
        Self {
            package,
            installed_by: Vec::new(),
            dependents: Vec::new(),
            omitted_dependents: 0,
            loaded: None,
            capabilities: Vec::new(),
            reach: None,
            calls: Vec::new(),
        }
    }

    /// Returns a key that puts what is called first, then production, and within it what the project's own entrypoints reach.
    pub(super) fn sort_key(&self) -> impl Ord {
        let route = self.loaded.as_ref().or(self.capabilities.first().map(|proof| &proof.route));
        let own = route.and_then(|route| route.chain.as_ref()).map(|chain| chain.entrypoint.own);
        (self.reach, !self.package.scope.is_production(), std::cmp::Reverse(own), self.package.origin, &self.package)
    }
}
