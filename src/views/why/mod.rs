//! Why a package, capability or file is there: who installs it, and what loads it.

mod explain;
mod text;

use serde::Serialize;

pub(super) use explain::Explainer;

use super::policy::PackagePattern;
use super::{Capability, Chain, Error, Evidence, Inventory, Origin, PackageRef};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Why {
    pub query: String,
    /// `package`, `capability` or `file`: what the query was taken for.
    pub kind: &'static str,
    /// One for each copy of a package. Production comes first.
    pub answers: Vec<Answer>,
    /// Other queries that may be meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub see_also: Vec<String>,
    /// Whether the scan has an entrypoint of a project.
    pub has_entrypoint: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Answer {
    pub package: PackageRef,
    /// From a project down to the package; empty where nothing is known to install it.
    pub installed_by: Vec<Dependent>,
    /// Every package that depends on it directly.
    pub dependents: Vec<String>,
    /// The way to the package or file that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loaded: Option<Route>,
    pub capabilities: Vec<Proof>,
}

/// One link of a dependency chain.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dependent {
    pub package: PackageRef,
    /// How the one before asks for it: a field of `package.json`, or `bundled`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wants: Option<String>,
}

/// A capability, with the nearest of its evidence first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Proof {
    pub capability: Capability,
    pub evidence: Vec<Evidence>,
    /// The way to the first evidence.
    pub route: Route,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Route {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
    /// Where there is no chain: how many dynamic loads, and files that were not read whole, in reached code could hide one.
    pub hidden_by_count: usize,
    /// The first of those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_by: Vec<Evidence>,
}

impl Why {
    /// `query` is a capability, an API, a file, or a package with or without a range. `package:`, `capability:` or `file:` before it says which.
    /// `within` keeps only the packages that fit it.
    pub fn new(inventory: &Inventory, query: &str, within: Option<&str>) -> Result<Self, Error> {
        inventory.require_all()?;
        let within = within.map(str::parse::<PackagePattern>).transpose().map_err(Error)?;
        let explainer = Explainer::new(inventory);
        if let Some(within) =
            within.as_ref().filter(|within| inventory.packages.iter().all(|package| !within.may_hold(&package.id)))
        {
            let similar = explainer
                .similar(&within.written)
                .first()
                .map_or_else(|| "check the name".to_owned(), |name| format!("try {name}"));
            return Err(Error(format!("no package fits {}; {similar}", within.written)));
        }
        let kinds = ["capability", "package", "file"];
        let (named, word) = kinds
            .into_iter()
            .find_map(|kind| Some((Some(kind), query.strip_prefix(kind)?.strip_prefix(':')?)))
            .unwrap_or((None, query));
        let answers = |kind| match kind {
            "capability" => explainer.of_capability(word),
            "package" => explainer.of_package(word),
            _ => explainer.of_file(word),
        };
        let mut readings = kinds
            .into_iter()
            .filter(|kind| named.is_none_or(|named| named == *kind))
            .filter_map(|kind| Some((kind, answers(kind)?)));
        let guess = named.unwrap_or(if word.starts_with(['.', '/']) { "file" } else { "package" });
        let found = readings.next();
        let see_also = match &found {
            Some(_) => {
                readings.filter(|(kind, _)| *kind == "package").map(|(kind, _)| format!("{kind}:{word}")).collect()
            }
            None => explainer.similar(word),
        };
        let (kind, mut answers) = found.unwrap_or((guess, Vec::new()));
        answers.retain(|answer| within.as_ref().is_none_or(|within| within.may_hold(&answer.package)));
        answers.sort_by(|a, b| a.order().cmp(&b.order()));
        let has_entrypoint = explainer.has_entrypoint();
        Ok(Self { query: word.to_owned(), kind, answers, see_also, has_entrypoint })
    }
}

impl Answer {
    fn outside() -> Self {
        let package = PackageRef {
            name: "/".into(),
            version: None,
            path: "/".into(),
            origin: Origin::Loose,
            scope: super::Need::Unknown,
        };
        Self { package, installed_by: Vec::new(), dependents: Vec::new(), loaded: None, capabilities: Vec::new() }
    }

    fn order(&self) -> impl Ord {
        let route = self.loaded.as_ref().or(self.capabilities.first().map(|proof| &proof.route));
        let own = route.and_then(|route| route.chain.as_ref()).map(|chain| chain.entrypoint.own);
        (!self.package.scope.is_production(), std::cmp::Reverse(own), self.package.origin, &self.package)
    }
}
