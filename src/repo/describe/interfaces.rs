//! Collects the interfaces of a codebase: its exports, commands, routes, settings, written files and schemas.

use schemars::JsonSchema;
use serde::Serialize;

use super::commands::{self, Command};
use super::documents::{Declaration, Document, DocumentKind};
use super::exports::{self, Export};
use super::flow::Flow;
use super::gap::Gaps;
use super::routes::{self, Route};
use super::settings::{self, Setting};
use super::source::Cite;
use super::written::{self, Written};
use crate::formats::document::Spanned;
use crate::repo::checkout::Repo;
use crate::support::text::json;
use crate::views::Inventory;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Interfaces {
    pub exports: Vec<Export>,
    pub commands: Vec<Command>,
    pub routes: Vec<Route>,
    pub variables: Vec<Setting>,
    pub settings: Vec<Setting>,
    pub declarations: Vec<Declaration>,
    pub written_files: Vec<Written>,
    pub schemas: Vec<FoundSchema>,
}

/// An OpenAPI description or a JSON Schema in the codebase.
#[derive(Serialize, JsonSchema)]
pub struct FoundSchema {
    pub kind: DocumentKind,
    #[serde(flatten)]
    pub at: Cite,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<Operation>,
    /// Its copy in the record.
    pub copy: String,
    #[serde(skip)]
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Operation {
    pub method: String,
    pub path: String,
    #[serde(flatten)]
    pub at: Cite,
}

/// Returns the entry for a document that is an OpenAPI description or a JSON Schema.
fn found_schema(document: &Document) -> Option<FoundSchema> {
    if !matches!(document.kind, DocumentKind::OpenApi | DocumentKind::Schema) {
        return None;
    }
    let (root, source) = (document.roots.first()?, &document.source);
    let mut operations = Vec::new();
    for path in root.get("paths").into_iter().flat_map(Spanned::entries) {
        for entry in path.value.entries() {
            if routes::METHODS.contains(&&*entry.key) || entry.key == "trace" {
                let method = entry.key.to_uppercase();
                operations.push(Operation { method, path: path.key.clone(), at: document.cite(entry) });
            }
        }
    }
    Some(FoundSchema {
        kind: document.kind,
        at: source.cite(root.span.start),
        title: root.get("info").unwrap_or(root).get("title").and_then(Spanned::text).map(str::to_owned),
        operations,
        copy: format!("schemas/found{}", source.path),
        // Masking a secret in place may break the syntax, so such a file is written anew, as JSON. That is YAML too.
        text: if source.secrets.is_empty() { source.masked(0..source.text.len()) } else { json(&document.value()) },
    })
}

impl Interfaces {
    pub fn read(flow: &Flow, repo: &Repo, inventory: &Inventory, documents: &[Document], gaps: &Gaps) -> Self {
        let (program, own) = (flow.program, || documents.iter().filter(|document| !document.is_test));
        Self {
            exports: exports::all(flow, gaps),
            commands: commands::all(flow, repo, gaps),
            routes: routes::all(program, repo, gaps),
            variables: settings::variables(program, repo, inventory, documents, gaps),
            settings: settings::settings(program, gaps),
            declarations: own().flat_map(|document| document.declarations(gaps)).collect(),
            written_files: written::all(program, inventory, gaps),
            schemas: own().filter_map(found_schema).collect(),
        }
    }
}
