//! Writes an audit as a CycloneDX 1.6 VEX document. The specification explains the fields.
//!
//! It lists the affected packages only. As in the bill of materials, a package's reference is its path.

use std::collections::BTreeMap;

use serde::Serialize;

use super::vex::Status;
use super::{AdvisoryFinding, Audit};
use crate::advisory::Severity;
use crate::support::text::truncate;
use crate::views::sbom::serial_number;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    bom_format: &'static str,
    spec_version: &'static str,
    serial_number: String,
    version: u32,
    metadata: Metadata,
    components: Vec<Component>,
    vulnerabilities: Vec<Vulnerability>,
}

#[derive(Serialize)]
struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    component: Option<Component>,
    properties: Vec<Property>,
}

#[derive(Serialize)]
struct Property {
    name: &'static str,
    value: String,
}

#[derive(Serialize)]
struct Component {
    r#type: &'static str,
    #[serde(rename = "bom-ref", skip_serializing_if = "Option::is_none")]
    reference: Option<String>,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    purl: Option<String>,
}

#[derive(Serialize)]
struct Vulnerability {
    id: String,
    references: Vec<Reference>,
    description: String,
    ratings: [Rating; 1],
    recommendation: String,
    analysis: Analysis,
    affects: [Affects; 1],
}

#[derive(Serialize)]
struct Reference {
    id: String,
    source: Source,
}

#[derive(Serialize)]
struct Source {
    name: &'static str,
}

#[derive(Serialize)]
struct Rating {
    severity: &'static str,
}

#[derive(Serialize)]
struct Analysis {
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    justification: Option<&'static str>,
    detail: String,
}

#[derive(Serialize)]
struct Affects {
    r#ref: String,
}

impl Audit {
    /// Returns the CycloneDX VEX document, to be serialised as JSON.
    pub fn cyclonedx(&self) -> impl Serialize + use<> {
        // CycloneDX 1.6 bounds a version's length.
        let bounded = |version: &Option<String>| version.as_deref().map(|version| truncate(version, 1_024).to_owned());
        let mut components = BTreeMap::new();
        for finding in &self.findings {
            let (package, reference) = (&finding.package, Some(finding.package.path.clone()));
            let (name, version, purl) = (package.name.clone(), bounded(&package.version), Some(finding.purl()));
            components.insert(&package.path, Component { r#type: "library", reference, name, version, purl });
        }
        let project = self.project.as_ref().map(|project| {
            let (name, version) = (project.name.clone(), bounded(&project.version));
            Component { r#type: "application", reference: None, name, version, purl: None }
        });
        let mut properties = vec![Property { name: "node-scan:audit", value: self.headline() }];
        properties.extend(self.gaps.iter().map(|gap| Property { name: "node-scan:warning", value: gap.clone() }));
        let mut document = Document {
            bom_format: "CycloneDX",
            spec_version: "1.6",
            serial_number: String::new(),
            version: 1,
            metadata: Metadata { component: project, properties },
            components: components.into_values().collect(),
            vulnerabilities: self.findings.iter().map(|finding| self.vulnerability(finding)).collect(),
        };
        document.serial_number = serial_number(&serde_json::to_vec(&document).expect("a document is plain data"));
        document
    }

    fn vulnerability(&self, finding: &AdvisoryFinding) -> Vulnerability {
        let (state, justification) = match finding.status() {
            Status::Affected => ("exploitable", None),
            Status::UnderInvestigation => ("in_triage", None),
            Status::NotAffected => ("not_affected", Some("code_not_reachable")),
        };
        let severity = if finding.severity == Severity::Moderate { "medium" } else { finding.severity.as_str() };
        let reference = |id: &String| Reference { id: id.clone(), source: Source { name: "OSV" } };
        Vulnerability {
            id: finding.id.clone(),
            references: finding.aliases.iter().map(reference).collect(),
            description: finding.summary.clone(),
            ratings: [Rating { severity }],
            recommendation: finding.advice(),
            analysis: Analysis { state, justification, detail: self.grounds(finding) },
            affects: [Affects { r#ref: finding.package.path.clone() }],
        }
    }
}
