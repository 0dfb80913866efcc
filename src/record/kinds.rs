//! [`Record`], which is one line of a scan, and the three small kinds of record: entrypoints, diagnostics and the summary.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::transform::{RecursiveTransform, Transform};
use serde::{Deserialize, Serialize};

use super::{Basis, Code, Component, Confidence, Edge, Extras, FeatureState, Format, Reason, RecordType, Step, Trace};
use crate::support::path::Rooted;

/// The version of the record format.
pub const SCHEMA: u32 = 1;

/// The name of the feature that turns bundle, native, WASM and capability records on.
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

/// Says that a file should have been read, and was not read in full.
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

/// The last line of a scan. A stream without it was cut short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub schema: u32,
    /// The number of lines before this one.
    pub records: usize,
    /// The number of files that the scan saw.
    pub files: usize,
    pub features: BTreeMap<String, FeatureState>,
    /// The types of record that were written. It is absent if all types were written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub emit: Vec<RecordType>,
    /// Whether `--include` or `--exclude` left a file out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub filtered: bool,
    #[serde(flatten)]
    pub basis: Basis,
}

/// A diagnostic without a path. Code that only sees the bytes of a file returns it, and the linker adds the path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub code: Code,
    pub message: String,
}

impl Problem {
    /// Creates a problem. The message is cut to 400 characters, and credentials in URLs are removed from it.
    pub fn new(code: Code, message: impl AsRef<str>) -> Self {
        // A parser's message may quote any amount of scanned text.
        let message = crate::support::redact::url(message.as_ref());
        Self { code, message: crate::support::text::truncate(&message, 400).to_owned() }
    }

    /// Creates the problem of a file whose `size` in bytes is over `limit`.
    pub fn too_large(code: Code, size: u64, limit: u64) -> Self {
        Self::new(code, format!("{size} bytes, over the limit of {limit}"))
    }

    /// Returns the diagnostic record for this problem in the file at `path`.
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
    /// Returns the record's `type`.
    pub fn kind(&self) -> RecordType {
        match self {
            Self::Component(_) => RecordType::Component,
            Self::Diagnostic(_) => RecordType::Diagnostic,
            Self::Edge(_) => RecordType::Edge,
            Self::Entrypoint(_) => RecordType::Entrypoint,
            Self::Summary(_) => RecordType::Summary,
        }
    }

    /// Returns the record's `path` or `from`, or the empty string for the summary.
    pub fn subject(&self) -> &str {
        match self {
            Self::Component(component) => component.path(),
            Self::Diagnostic(diagnostic) => &diagnostic.path,
            Self::Edge(edge) => &edge.from,
            Self::Entrypoint(entrypoint) => &entrypoint.path,
            Self::Summary(_) => "",
        }
    }

    /// Returns the record's reason, confidence and trace.
    pub fn basis(&self) -> &Basis {
        match self {
            Self::Component(component) => component.basis(),
            Self::Diagnostic(diagnostic) => &diagnostic.basis,
            Self::Edge(edge) => &edge.basis,
            Self::Entrypoint(entrypoint) => &entrypoint.basis,
            Self::Summary(summary) => &summary.basis,
        }
    }

    /// Returns whether the record is only written when the feature [`PHASE22`] is on.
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

    /// Returns the JSON Schema of one line of a scan: a record with its [`Extras`].
    pub fn json_schema() -> schemars::Schema {
        let mut generator = schemars::generate::SchemaSettings::draft2020_12().into_generator();
        let extras = Extras::json_schema(&mut generator);
        let mut schema = generator.into_root_schema_for::<Self>();
        schema.insert("properties".to_owned(), extras.as_value()["properties"].clone());
        RecursiveTransform(forbid_null).transform(&mut schema);
        schema
    }
}

/// Removes `null` from the allowed types. schemars makes every `Option` nullable, but a scan leaves absent values out.
fn forbid_null(schema: &mut schemars::Schema) {
    if let Some(types) = schema.get_mut("type").and_then(|types| types.as_array_mut()) {
        types.retain(|name| name != "null");
    }
    if let Some(choices) = schema.get_mut("anyOf").and_then(|choices| choices.as_array_mut()) {
        choices.retain(|choice| choice["type"] != "null");
    }
}
