//! All that a codebase offers to, and takes from, the world around it.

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
use crate::formats::document::Placed;
use crate::repo::checkout::Repo;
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

fn found_schema(document: &Document) -> Option<FoundSchema> {
    let (root, source) = (
        document.roots.first().filter(|_| matches!(document.kind, DocumentKind::OpenApi | DocumentKind::Schema))?,
        &document.source,
    );
    let paths = root
        .get("paths")
        .into_iter()
        .flat_map(Placed::entries)
        .flat_map(|path| path.value.entries().iter().map(move |method| (path, method)));
    let operations = paths.filter(|(_, method)| routes::METHODS.contains(&&*method.key) || method.key == "trace");
    let (masked, is_clean) = (source.masked(0..source.text.len()), source.secrets.is_empty());
    Some(FoundSchema {
        kind: document.kind,
        at: source.cite(root.span.start),
        title: root.get("info").unwrap_or(root).get("title").and_then(Placed::text).map(str::to_owned),
        operations: operations
            .map(|(path, method)| Operation {
                method: method.key.to_uppercase(),
                path: path.key.clone(),
                at: document.cite(method),
            })
            .collect(),
        copy: format!("schemas/found{}", source.path),
        // JSON is YAML too.
        text: if is_clean { masked } else { crate::support::text::json(&document.value()) },
    })
}

impl Interfaces {
    pub fn read(flow: &Flow, repo: &Repo, inventory: &Inventory, documents: &[Document], gaps: &Gaps) -> Self {
        let (program, own) = (flow.program, || documents.iter().filter(|document| !document.is_test));
        Self {
            exports: exports::all(flow, gaps),
            commands: commands::all(flow, repo, gaps),
            routes: routes::all(program, gaps),
            variables: settings::variables(program, inventory, documents, gaps),
            settings: settings::settings(program, gaps),
            declarations: own().flat_map(|document| document.declarations(gaps)).collect(),
            written_files: written::all(program, inventory, gaps),
            schemas: own().filter_map(found_schema).collect(),
        }
    }
}
