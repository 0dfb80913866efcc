//! `why`: who installs a package, capability or file, and what loads it.
//!
//! [`Why::new`] decides what the query names. `explain` then builds an [`Answer`] for each package that matches, from
//! the dependency graph in the inventory and the import graph in `graph`.

mod answer;
mod explain;
mod function;
mod text;
mod unseen;

use std::collections::BTreeSet;

use serde::Serialize;

pub use answer::{Answer, Proof, Route};
pub(super) use explain::Explainer;
pub use function::{FunctionAnswer, WhyFunction};

use super::policy::PackagePattern;
use super::unread::Gap;
use super::{Error, Inventory, Premises, Unread};
use explain::Named;

/// The result of one `why` query.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Why {
    /// The query, without its `package:`, `capability:` or `file:` prefix.
    pub query: String,
    /// How the query was read: as a `package`, a `capability` or a `file`.
    pub kind: &'static str,
    /// One answer for each copy of a package. Production packages come first.
    pub answers: Vec<Answer>,
    /// Other queries that the user may have meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub see_also: Vec<String>,
    /// Whether a project in the scan has an entrypoint.
    pub has_entrypoint: bool,
    /// What was not read, and could change the answer.
    #[serde(skip_serializing_if = "Unread::is_empty")]
    pub unread: Unread,
    /// What the states in the answers rest on, if the inventory has the answer of `reach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Premises>,
}

/// The ways to read a query, in the order in which they are tried.
const KINDS: [&str; 3] = ["capability", "package", "file"];

impl Why {
    /// Answers `query`, which is a capability, an API, a file, or a package with or without a range.
    ///
    /// The prefix `package:`, `capability:` or `file:` says how to read an ambiguous query. If `within` is given, only the
    /// packages that match that name or `name@range` are kept, and it is an error if there are none in the scan.
    pub fn new(inventory: &Inventory, query: &str, within: Option<&str>) -> Result<Self, Error> {
        inventory.require_all()?;
        let within = within.map(str::parse::<PackagePattern>).transpose()?;
        let explainer = Explainer::new(inventory);
        if let Some(within) = &within
            && !inventory.packages.iter().any(|package| within.may_match(&package.id))
        {
            let similar = explainer.similar(&within.written);
            let cure = similar.first().map_or_else(|| "check the name".to_owned(), |name| format!("try {name}"));
            let unread = unseen::around_package(inventory, &within.written, &BTreeSet::new());
            let hidden = if unread.is_empty() { "" } else { ", but not all was read, as `why` with that name shows" };
            return Err(Error(format!("no package fits {}{hidden}; {cure}", within.written)));
        }
        let prefixed = KINDS.into_iter().find_map(|kind| Some((kind, query.strip_prefix(kind)?.strip_prefix(':')?)));
        let (stated_kind, word) = prefixed.map_or((None, query), |(kind, word)| (Some(kind), word));
        let answers_as = |kind| match kind {
            "capability" => explainer.of_capability(word),
            "package" => explainer.of_package(word),
            _ => explainer.of_file(word),
        };
        let kinds = KINDS.into_iter().filter(|kind| stated_kind.is_none_or(|stated| stated == *kind));
        let mut readings = kinds.filter_map(|kind| Some((kind, answers_as(kind)?)));
        let (kind, named, see_also) = if let Some((kind, named)) = readings.next() {
            // A package can have the name of a capability, as `eval` does.
            let as_package = readings.filter(|(kind, _)| *kind == "package");
            let mut see_also: Vec<_> = as_package.map(|_| format!("package:{word}")).collect();
            // A package can also have the name of another's function, as `lodash.template` does.
            if kind == "package" && stated_kind.is_none() && function::in_package(inventory, word).is_some() {
                see_also.push(format!("function:{word}"));
            }
            (kind, Some(named), see_also)
        } else {
            let guess = if word.starts_with(['.', '/']) { "file" } else { "package" };
            (stated_kind.unwrap_or(guess), None, explainer.similar(word))
        };
        let unread = match &named {
            Some(Named::Packages(found)) => unseen::around_package(inventory, word, &found.iter().copied().collect()),
            Some(Named::Files(files)) => unseen::in_files(inventory, &files.iter().map(|file| file.path).collect()),
            None if kind == "package" => unseen::around_package(inventory, word, &BTreeSet::new()),
            _ => unseen::around_code(inventory, within.as_ref()),
        };
        let mut answers = Vec::new();
        if let Some(mut named) = named {
            if let Some(within) = &within {
                named.retain(|package| within.may_match(&inventory.packages[package].id));
            }
            answers = explainer.answers(&named);
        }
        answers.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        let (has_entrypoint, reach) = (explainer.has_entrypoint(), inventory.reach().map(Premises::of));
        Ok(Self { query: word.to_owned(), kind, answers, see_also, has_entrypoint, unread, reach })
    }

    /// Returns the warnings about what was not read.
    fn gaps(&self) -> impl Iterator<Item = Gap> {
        let hidden = match self.kind {
            "package" if self.answers.is_empty() => "it",
            "package" => "another copy",
            _ => "code of that package",
        };
        let unread = &self.unread;
        [unread.bundles_gap(hidden), unread.files_gap(), unread.packages_gap(), unread.filter_gap()]
            .into_iter()
            .flatten()
    }
}
