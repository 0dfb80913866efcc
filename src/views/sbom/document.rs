//! The parts of a CycloneDX document that node-scan writes. The specification explains the fields.

use schemars::JsonSchema;
use serde::Serialize;

use crate::record::Confidence;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bom {
    #[serde(rename = "$schema")]
    pub schema: String,
    pub bom_format: &'static str,
    pub spec_version: &'static str,
    pub serial_number: String,
    pub version: u32,
    pub metadata: Metadata,
    pub components: Vec<Component>,
    pub dependencies: Vec<Dependency>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub compositions: Vec<Composition>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Composition {
    #[serde(rename = "bom-ref")]
    pub reference: String,
    pub aggregate: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assemblies: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Metadata {
    pub tools: Tools,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component: Option<Component>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<Property>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Tools {
    pub components: [Component; 1],
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(super) struct Component {
    #[serde(rename = "type")]
    pub kind: &'static str,
    #[serde(rename = "bom-ref", skip_serializing_if = "String::is_empty")]
    pub reference: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hashes: Vec<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub licenses: Option<[Licensing; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purl: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<Property>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub(super) struct Hash {
    pub alg: &'static str,
    pub content: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Licensing {
    License(License),
    Expression(String),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum License {
    Id(&'static str),
    Name(String),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Evidence {
    pub identity: Identities,
    pub occurrences: Vec<Occurrence>,
}

/// CycloneDX 1.5 has one identity object, and 1.6 has a list of them.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Identities {
    One(Identity),
    List([Identity; 1]),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Identity {
    pub field: &'static str,
    pub confidence: Confidence,
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Method {
    pub technique: &'static str,
    pub confidence: Confidence,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub(super) struct Occurrence {
    pub location: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub(super) struct Property {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dependency {
    #[serde(rename = "ref")]
    pub reference: String,
    pub depends_on: Vec<String>,
}
