//! Writes an audit as an OpenVEX 0.2.0 document. The specification explains the fields.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Serialize;

use super::vex::Status;
use super::{AdvisoryFinding, Audit};
use crate::views::sbom::serial_number;

#[derive(Serialize)]
struct Document {
    #[serde(rename = "@context")]
    context: &'static str,
    #[serde(rename = "@id")]
    id: String,
    author: &'static str,
    timestamp: String,
    version: u32,
    tooling: String,
    statements: Vec<Statement>,
}

#[derive(Serialize)]
struct Statement {
    vulnerability: Vulnerability,
    products: [Product; 1],
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_notes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    justification: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    impact_statement: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_statement: Option<String>,
}

#[derive(Serialize)]
struct Vulnerability {
    name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    aliases: Vec<String>,
}

#[derive(Serialize)]
struct Product {
    #[serde(rename = "@id")]
    id: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subcomponents: Vec<Product>,
}

impl Audit {
    /// Returns the OpenVEX document, to be serialised as JSON. With `product`, which is the package URL of the deployment, each
    /// statement is about a package inside that. Otherwise the package itself is the product.
    pub fn openvex(&self, product: Option<&str>, issued: SystemTime) -> impl Serialize + use<> {
        // A package URL does not tell copies apart, and one without a version stands for all versions. So the worst copy counts.
        let mut copies = BTreeMap::<_, Vec<&AdvisoryFinding>>::new();
        for finding in &self.findings {
            copies.entry((&finding.id, &finding.package.name)).or_default().push(finding);
        }
        let mut statements = Vec::new();
        for copies in copies.values() {
            let by_purl: BTreeMap<_, _> = copies.iter().map(|copy| (copy.purl(), &copy.package.version)).collect();
            for (purl, version) in by_purl {
                let meant = copies.iter().filter(|copy| {
                    version.is_none() || copy.package.version.is_none() || copy.package.version == *version
                });
                statements
                    .extend(meant.min_by_key(|copy| copy.status()).map(|worst| self.statement(worst, purl, product)));
            }
        }
        let mut document = Document {
            context: "https://openvex.dev/ns/v0.2.0",
            id: String::new(),
            author: "node-scan",
            timestamp: humantime::format_rfc3339_seconds(issued).to_string(),
            version: 1,
            tooling: format!("node-scan audit: {}", self.headline()),
            statements,
        };
        document.id = serial_number(&serde_json::to_vec(&document).expect("a document is plain data"));
        document
    }

    fn statement(&self, finding: &AdvisoryFinding, purl: String, product: Option<&str>) -> Statement {
        let package = Product { id: purl, subcomponents: Vec::new() };
        let product = match product {
            Some(id) => Product { id: id.to_owned(), subcomponents: vec![package] },
            None => package,
        };
        let statement = Statement {
            vulnerability: Vulnerability { name: finding.id.clone(), aliases: finding.aliases.clone() },
            products: [product],
            status: "under_investigation",
            status_notes: Some(self.grounds(finding)),
            justification: None,
            impact_statement: None,
            action_statement: None,
        };
        match finding.status() {
            Status::Affected => Statement { status: "affected", action_statement: Some(finding.advice()), ..statement },
            Status::UnderInvestigation => statement,
            Status::NotAffected => Statement {
                status: "not_affected",
                justification: Some("vulnerable_code_not_in_execute_path"),
                impact_statement: statement.status_notes,
                status_notes: None,
                ..statement
            },
        }
    }
}
