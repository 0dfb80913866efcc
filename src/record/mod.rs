//! The record contract as types. A value of these types cannot break a rule that holds for one line.

mod basis;
mod codes;
mod component;
mod edge;
mod saved;
mod stream;
mod validate;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use basis::{Basis, Confidence, Owner, Step, Trace};
pub use codes::*;
pub use component::{Bundle, Component, Native, NativeHeader, Package, Wasm, WasmInterface};
pub use edge::{Edge, Position, Target};
pub(crate) use saved::starts_a_scan;
pub use saved::{Unreadable, read};
pub use stream::{Line, Stream};
pub use validate::{Violation, validate};

use crate::support::path::Rooted;

/// The version of the record format.
pub const SCHEMA: u32 = 1;

/// The feature behind which bundle, native, WASM and capability records sit.
pub const PHASE22: &str = "scanner:node:phase22";

/// One line of a scan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Record {
    Component(Component),
    Diagnostic(Diagnostic),
    Edge(Edge),
    Entrypoint(Entrypoint),
    Summary(Summary),
}

/// A file that something outside the code can start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entrypoint {
    pub path: Rooted,
    pub format: Format,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    #[serde(flatten)]
    pub basis: Basis,
}

/// Something that should have been read, and was not read whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    pub path: Rooted,
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    #[serde(flatten)]
    pub basis: Basis,
}

/// The last line of a whole stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub schema: u32,
    /// The lines before this one.
    pub records: usize,
    /// The files seen.
    pub files: usize,
    pub features: BTreeMap<String, FeatureState>,
    /// The types of record that were written, where that is not all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub emit: Vec<RecordType>,
    /// Globs left some files out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub filtered: bool,
    #[serde(flatten)]
    pub basis: Basis,
}

/// A diagnostic before it has a place: what a reader of bytes can say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub code: Code,
    pub message: String,
}

impl Problem {
    pub fn new(code: Code, message: impl AsRef<str>) -> Self {
        // A parser's message may quote any amount of scanned text.
        let message = crate::support::redact::url(message.as_ref());
        Self { code, message: crate::support::text::cut(&message, 400).to_owned() }
    }

    pub fn too_large(code: Code, size: u64, limit: u64) -> Self {
        Self::new(code, format!("{size} bytes, over the limit of {limit}"))
    }

    pub fn at(&self, path: &str, package: Option<String>, trace: Trace) -> Record {
        Record::Diagnostic(Diagnostic {
            path: Rooted::new(path),
            code: self.code,
            message: self.message.clone(),
            package,
            basis: Basis::new(self.code.reason(), Confidence::CERTAIN, trace),
        })
    }
}

impl Record {
    pub fn kind(&self) -> RecordType {
        match self {
            Self::Component(_) => RecordType::Component,
            Self::Diagnostic(_) => RecordType::Diagnostic,
            Self::Edge(_) => RecordType::Edge,
            Self::Entrypoint(_) => RecordType::Entrypoint,
            Self::Summary(_) => RecordType::Summary,
        }
    }

    /// The record's `path` or `from`; empty for the summary.
    pub fn subject(&self) -> &str {
        match self {
            Self::Component(component) => component.path(),
            Self::Diagnostic(diagnostic) => &diagnostic.path,
            Self::Edge(edge) => &edge.from,
            Self::Entrypoint(entrypoint) => &entrypoint.path,
            Self::Summary(_) => "",
        }
    }

    pub fn basis(&self) -> &Basis {
        match self {
            Self::Component(component) => component.basis(),
            Self::Diagnostic(diagnostic) => &diagnostic.basis,
            Self::Edge(edge) => &edge.basis,
            Self::Entrypoint(entrypoint) => &entrypoint.basis,
            Self::Summary(summary) => &summary.basis,
        }
    }

    /// Whether the record sits behind the feature [`PHASE22`].
    pub fn is_phase22(&self) -> bool {
        let recovered = || self.basis().resolver_trace.value(Step::Bundle).is_some();
        match self {
            Self::Component(Component::Pkg(package)) => package.from_bundle,
            Self::Component(_) => true,
            Self::Edge(edge) => edge.edge_type.is_hint() || recovered(),
            Self::Diagnostic(diagnostic) => diagnostic.code.is_phase22() || recovered(),
            Self::Entrypoint(entrypoint) => entrypoint.basis.reason == Reason::BundleEntrypoint,
            Self::Summary(_) => false,
        }
    }

    /// The JSON Schema of one record.
    pub fn json_schema() -> schemars::Schema {
        let generator = schemars::generate::SchemaSettings::draft2020_12()
            .with_transform(schemars::transform::RecursiveTransform(forbid_null));
        generator.into_generator().into_root_schema_for::<Self>()
    }
}

/// An absent value is left out, but schemars describes every `Option` as nullable.
fn forbid_null(schema: &mut schemars::Schema) {
    if let Some(types) = schema.get_mut("type").and_then(|types| types.as_array_mut()) {
        types.retain(|name| name != "null");
    }
    if let Some(choices) = schema.get_mut("anyOf").and_then(|choices| choices.as_array_mut()) {
        choices.retain(|choice| choice["type"] != "null");
    }
}
