//! What one thing loads, needs or can do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Basis, Confidence, EdgeType, Owner, Resolution, Step};
use crate::limits;
use crate::support::path::Rooted;
use crate::support::{redact, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Edge {
    pub edge_type: EdgeType,
    pub from: Rooted,
    pub to: String,
    /// Every edge but a capability has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
    /// Constant commands, paths or URLs given to the API.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
    /// The first places in `from` that show the edge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Position>,
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub basis: Basis,
}

/// A place in a file. Both count from 1; columns are UTF-16 units.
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
    /// A capability's API.
    Api(String),
    File(Rooted),
    /// `node:<name>`.
    Builtin(String),
    /// Known, but not there.
    Unresolved(String),
    /// A pattern, with `*` for each unknown part.
    Dynamic(String),
}

impl Edge {
    /// # Panics
    /// If the reason is not one that edges have, or the target does not suit it.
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
        Self {
            edge_type,
            from: Rooted::new(from),
            to,
            resolution,
            arguments: Vec::new(),
            evidence: Vec::new(),
            owner,
            basis,
        }
    }

    pub fn add_evidence(&mut self, places: &[Position]) {
        self.evidence.extend(places);
        self.evidence.sort_unstable();
        self.evidence.dedup();
        self.evidence.truncate(limits::EDGE_ITEMS);
    }

    pub fn add_argument(&mut self, value: &str) {
        let value = text::cut(&redact::command(value), limits::ARGUMENT_CHARS).to_owned();
        if self.arguments.len() < limits::EDGE_ITEMS && !self.arguments.contains(&value) {
            self.arguments.push(value);
        }
    }

    /// Leaves one edge for each `from`, `to`, reason, bundle and specifier.
    pub fn merge_repeats(edges: &mut Vec<Self>) {
        edges.sort_by(|a, b| a.identity().cmp(&b.identity()).then(b.basis.confidence.cmp(&a.basis.confidence)));
        edges.dedup_by(|repeat, kept| {
            let same = repeat.identity() == kept.identity();
            if same {
                kept.add_evidence(&repeat.evidence);
                repeat.arguments.iter().for_each(|value| kept.add_argument(value));
                kept.basis.resolver_trace.merge(repeat.basis.resolver_trace.clone());
            }
            same
        });
    }

    fn identity(&self) -> impl Ord {
        let trace = &self.basis.resolver_trace;
        (&self.to, self.basis.reason, &self.from, trace.value(Step::Bundle), trace.value(Step::Specifier))
    }
}
