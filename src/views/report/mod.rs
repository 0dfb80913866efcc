//! `report`: a scan as one self-contained HTML file.
//!
//! The page gets its data as embedded JSON, and the scripts in `page/` draw it. They only ever turn that data into text
//! nodes, so scanned text cannot become markup.

mod bundles;
mod chains;
mod data;
mod findings;
mod rows;

use base64::Engine;
use serde::{Serialize, Serializer};

use super::{Audit, Capability, Error, Inventory, Premises};
use crate::support::digest::Digest;
use data::{Column, Data};
use rows::RowWriter;

/// The data of the report. [`Report::html`] wraps it in the page. It serialises to the same data, with each dependency
/// and import chain also spelled out.
#[derive(Clone, Debug)]
pub struct Report {
    data: Data,
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        chains::spelled_out(&self.data).serialize(serializer)
    }
}

/// The page's scripts, joined into one module. Each may use the constants of those before it.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/data.js"),
    include_str!("page/address.js"),
    include_str!("page/search.js"),
    include_str!("page/parts.js"),
    include_str!("page/facts.js"),
    include_str!("page/matrix.js"),
    include_str!("page/package.js"),
    include_str!("page/findings.js"),
    include_str!("page/treemap.js"),
    include_str!("page/bundles.js"),
    include_str!("page/gaps.js"),
    include_str!("page/visits.js"),
    include_str!("page/main.js"),
);
const STYLE: &str = include_str!("page/style.css");

impl Report {
    /// Collects the data of the report. It fails if the scan was written without some types of record.
    pub fn new(inventory: &Inventory) -> Result<Self, Error> {
        inventory.require_all()?;
        let order = inventory.sorted();
        let mut row_of = vec![0; order.len()];
        for (row, &package) in order.iter().enumerate() {
            row_of[package] = row;
        }
        let mut writer = RowWriter::new(inventory, &row_of);
        let data = Data {
            title: inventory.root().map_or_else(|| "Scan".to_owned(), |root| inventory.packages[root].id.title()),
            files: inventory.summary().files,
            filtered: inventory.summary().filtered,
            capabilities: Capability::ALL.iter().map(|&name| Column { name, phrase: name.phrase() }).collect(),
            packages: order.iter().map(|&package| writer.row(package)).collect(),
            absent: writer.absent(&order),
            bundles: bundles::bundles(inventory, &row_of),
            steps: writer.into_steps(),
            reach: inventory.reach().map(Premises::of),
            audit: None,
        };
        Ok(Self { data })
    }

    /// Adds a page with the findings of an audit of the same inventory.
    pub fn with_audit(mut self, audit: &Audit) -> Self {
        self.data.audit = Some(findings::findings(audit, &self.data.packages));
        self
    }

    /// Returns the whole page. Its content security policy lets it fetch nothing and run no script but its own.
    pub fn html(&self) -> String {
        let hash = |text: &str| base64::engine::general_purpose::STANDARD.encode(Digest::of(text.as_bytes()).0);
        let policy = format!(
            "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; base-uri 'none'; form-action 'none'",
            hash(SCRIPT),
            hash(STYLE)
        );
        // Without a `<`, nothing in the data can end its element.
        let data = serde_json::to_string(&self.data).expect("a report is plain data").replace('<', "\\u003c");
        format!(include_str!("page/page.html"), policy = policy, style = STYLE, script = SCRIPT, data = data)
    }
}
