//! Edge records, which say what a file loads or can do, and what a package depends on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Basis, Confidence, EdgeType, Owner, Resolution, Step};
use crate::limits;
use crate::support::path::Rooted;
use crate::support::{redact, text};

/// A link from a file or package to the file, package or API that it uses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Edge {
    pub edge_type: EdgeType,
    pub from: Rooted,
    pub to: String,
    /// What kind of target `to` is. Every edge but a capability has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
    /// The constant commands, paths or URLs that are given to the API.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
    /// The first places in `from` that show the edge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Position>,
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub basis: Basis,
    /// Each argument with the place of its call, in the order of the text. It is not limited to those in `arguments`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub argument_sites: Vec<ArgumentSite>,
}

/// A command, path, host or URL, at one of the calls that give it to an API.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ArgumentSite {
    pub value: String,
    /// Only a part of the value is known, and `*` stands for the rest. Such a value is not in `arguments`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The path in the input that a value which starts at `__dirname` or `__filename` leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Where the call is. Code in a command, such as that of `node -e`, has no position.
    #[serde(flatten)]
    pub position: Option<Position>,
}

impl ArgumentSite {
    /// Creates the site of a value, which is shortened and loses its credentials.
    pub(crate) fn new(value: &str, partial: bool, file: Option<String>, position: Position) -> Self {
        let value = text::truncate(&redact::command(value), limits::ARGUMENT_SITE_CHARS).to_owned();
        Self { value, partial, file: file.map(|file| redact::command(&file)), position: Some(position) }
    }
}

/// A position in a file. Lines and columns count from 1, and columns are UTF-16 units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    #[schemars(range(min = 1))]
    pub line: u32,
    #[schemars(range(min = 1))]
    pub column: u32,
}

/// Where an edge leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The API that a capability edge names, such as `child_process.exec`.
    Api(String),
    /// A file or package in the input.
    File(Rooted),
    /// One of Node's own modules, as `node:<name>`.
    Builtin(String),
    /// A specifier or path that is known, but leads to nothing in the input.
    Unresolved(String),
    /// A pattern, with `*` for each unknown part.
    Dynamic(String),
}

impl Edge {
    /// Creates an edge whose type follows from the reason in `basis`. A hint edge keeps the owner's scopes, and its
    /// confidence is clamped to the range from 0.6 to 0.9.
    ///
    /// # Panics
    /// Panics if the reason is not that of an edge. It also panics if the edge is a capability and the target is not
    /// [`Target::Api`], or the other way round.
    pub fn new(from: &str, target: Target, owner: &Owner, mut basis: Basis) -> Self {
        let edge_type = basis.reason.edge_type().expect("the reason is that of an edge");
        let (to, resolution) = match target {
            Target::Api(api) => (api, None),
            Target::File(path) => {
                basis.resolver_trace = basis.resolver_trace.with(Step::Target, &path);
                (path.to_string(), Some(Resolution::File))
            }
            Target::Builtin(name) => (name, Some(Resolution::Builtin)),
            Target::Unresolved(name) => (redact::url(&name).into_owned(), Some(Resolution::Unresolved)),
            Target::Dynamic(pattern) => (redact::url(&pattern).into_owned(), Some(Resolution::Dynamic)),
        };
        assert_eq!(resolution.is_none(), edge_type == EdgeType::Capability, "only a capability leads to an API");
        let owner = if edge_type.is_hint() {
            basis.confidence = basis.confidence.clamp(Confidence::WEAK, Confidence::HIGH);
            owner.clone()
        } else {
            owner.without_scopes()
        };
        let from = Rooted::new(from);
        let (arguments, evidence, argument_sites) = Default::default();
        Self { edge_type, from, to, resolution, arguments, evidence, owner, basis, argument_sites }
    }

    /// Adds positions to `evidence`, which stays sorted and keeps the first [`limits::EDGE_ITEMS`].
    pub fn add_evidence(&mut self, places: &[Position]) {
        self.evidence.extend(places);
        self.evidence.sort_unstable();
        self.evidence.dedup();
        self.evidence.truncate(limits::EDGE_ITEMS);
    }

    /// Adds a value to `arguments`, shortened and without credentials, unless it is there already or the list is full.
    pub fn add_argument(&mut self, value: &str) {
        let value = text::truncate(&redact::command(value), limits::ARGUMENT_CHARS).to_owned();
        if self.arguments.len() < limits::EDGE_ITEMS && !self.arguments.contains(&value) {
            self.arguments.push(value);
        }
    }

    /// Adds sites to `argument_sites`, which stays in the order of the text, and their constant values to `arguments`.
    pub(crate) fn add_argument_sites(&mut self, sites: Vec<ArgumentSite>) {
        for site in sites {
            if !site.partial {
                self.add_argument(&site.value);
            }
            let end = self.argument_sites.partition_point(|known| known.position <= site.position);
            let mut at_same_place =
                self.argument_sites[..end].iter().rev().take_while(|known| known.position == site.position);
            if !at_same_place.any(|known| *known == site) {
                self.argument_sites.insert(end, site);
            }
        }
    }

    /// Removes every position, for code whose lines are not those of the file `from`.
    pub(crate) fn forget_positions(&mut self) {
        self.evidence.clear();
        let mut sites = std::mem::take(&mut self.argument_sites);
        for site in &mut sites {
            site.position = None;
        }
        self.add_argument_sites(sites);
    }

    /// Sorts the edges and merges those with the same `from`, `to`, reason, bundle and specifier. The merged edge has
    /// the highest confidence, and the evidence, arguments and trace of all of them.
    pub fn merge_repeats(edges: &mut Vec<Self>) {
        edges.sort_by(|a, b| a.identity().cmp(&b.identity()).then(b.basis.confidence.cmp(&a.basis.confidence)));
        edges.dedup_by(|repeat, kept| {
            let same = repeat.identity() == kept.identity();
            if same {
                kept.add_evidence(&repeat.evidence);
                for value in &repeat.arguments {
                    kept.add_argument(value);
                }
                kept.add_argument_sites(std::mem::take(&mut repeat.argument_sites));
                kept.basis.resolver_trace.merge(repeat.basis.resolver_trace.clone());
            }
            same
        });
    }

    /// Returns the fields that make two edges the same edge.
    fn identity(&self) -> impl Ord {
        let trace = &self.basis.resolver_trace;
        (&self.to, self.basis.reason, &self.from, trace.value(Step::Bundle), trace.value(Step::Specifier))
    }
}
