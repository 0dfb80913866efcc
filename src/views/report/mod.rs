//! `report`: a scan as one self-contained HTML file.
//!
//! The page gets its data as embedded JSON, and the scripts in `page/` draw it. They only ever turn that data into text
//! nodes, so scanned text cannot become markup.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use serde::Serialize;

use super::evidence::recovered_from;
use super::why::Explainer;
use super::{Answer, Capability, Error, Evidence, Inventory};
use crate::formats::manifest::naming;
use crate::record::{Component, MapStatus, Reason, Record, Step};
use crate::support::digest::Digest;

/// The data of the report. [`Report::html`] wraps it in the page, and `page/types.d.ts` describes its JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    title: String,
    files: usize,
    capabilities: Vec<Column>,
    packages: Vec<Row>,
    bundles: Vec<Bundle>,
}

/// A capability, which is a column of the matrix.
#[derive(Clone, Debug, Serialize)]
struct Column {
    name: Capability,
    phrase: &'static str,
}

/// A package, which is a row of the matrix.
#[derive(Clone, Debug, Serialize)]
struct Row {
    #[serde(flatten)]
    answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    license: Option<String>,
    /// The records that show that the package is there.
    found: Vec<Evidence>,
    diagnostics: Vec<Evidence>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    bundler: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    map_status: Option<MapStatus>,
    /// The index in [`Report::packages`] of the package that ships the bundle.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<usize>,
    /// The indices of the packages inside the bundle.
    holds: BTreeSet<usize>,
    modules: Vec<Module>,
}

/// A module that was recovered from a bundle's source map.
#[derive(Clone, Debug, Serialize)]
struct Module {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    /// The package that the module's path names, unless that is the bundle's own package.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    capabilities: BTreeSet<Capability>,
}

/// The page's scripts, joined into one module. Each may use the constants of those before it.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/matrix.js"),
    include_str!("page/package.js"),
    include_str!("page/bundles.js"),
    include_str!("page/main.js"),
);
const STYLE: &str = include_str!("page/style.css");

impl Report {
    /// Collects the data of the report. It fails if the scan was written without some types of record.
    pub fn new(inventory: &Inventory) -> Result<Self, Error> {
        inventory.require_all()?;
        let explainer = Explainer::new(inventory);
        let order = inventory.sorted();
        let evidence = |records: &[usize]| records.iter().map(|&record| inventory.evidence(record)).collect();
        let row = |&index: &usize| {
            let package = &inventory.packages[index];
            let license = package.records.iter().find_map(|&record| match &inventory.records[record] {
                Record::Component(Component::Pkg(package)) => package.license.clone(),
                _ => None,
            });
            Row {
                answer: explainer.whole(index),
                license,
                found: evidence(&package.records),
                diagnostics: evidence(&package.diagnostics),
            }
        };
        Ok(Self {
            title: inventory.root().map_or_else(|| "Scan".to_owned(), |root| inventory.packages[root].id.title()),
            files: inventory.summary().files,
            capabilities: Capability::ALL.iter().map(|&name| Column { name, phrase: name.phrase() }).collect(),
            packages: order.iter().map(row).collect(),
            bundles: bundles(inventory, &order),
        })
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
        let data = serde_json::to_string(self).expect("a report is plain data").replace('<', "\\u003c");
        format!(include_str!("page/page.html"), policy = policy, style = STYLE, script = SCRIPT, data = data)
    }
}

/// Returns the bundles to show. A file that a compiler made from one source has a map too, but is left out. `order`
/// lists the packages in the order of the report's rows.
fn bundles(inventory: &Inventory, order: &[usize]) -> Vec<Bundle> {
    let row: BTreeMap<usize, usize> = order.iter().enumerate().map(|(row, &package)| (package, row)).collect();
    // The capabilities of each recovered module, by the paths of its bundle and of itself.
    let mut capabilities = BTreeMap::<_, BTreeSet<_>>::new();
    for finding in inventory.packages.iter().flat_map(|package| &package.findings) {
        let record = &inventory.records[finding.record];
        if let Some(bundle) = recovered_from(record) {
            capabilities.entry((bundle, record.subject())).or_default().insert(finding.capability);
        }
    }
    let mut row_of_record = BTreeMap::new();
    for (row, &package) in order.iter().enumerate() {
        row_of_record.extend(inventory.packages[package].records.iter().map(|&record| (record, row)));
    }
    let mut bundles = BTreeMap::new();
    for (index, record) in inventory.records.iter().enumerate() {
        let Record::Component(component) = record else { continue };
        let Some(path) = component.basis().resolver_trace.value(Step::Bundle) else { continue };
        let bundle = bundles.entry(path).or_insert_with(|| {
            let owner = inventory.holder(path).map(|holder| row[&holder]);
            Bundle { path: path.to_owned(), owner, ..Bundle::default() }
        });
        match component {
            Component::Bundle(found) => {
                bundle.bundler = Some(found.bundler.clone());
                bundle.map_status = Some(found.map_status);
            }
            Component::Pkg(module) if module.basis.reason == Reason::SourceMap => {
                let own = inventory.holder(path).map(|holder| &inventory.packages[holder].id.name);
                let from = naming::package_in_path(&module.path).map(|(name, _)| name).filter(|name| Some(name) != own);
                let capabilities = capabilities.remove(&(path, &*module.path)).unwrap_or_default();
                bundle.modules.push(Module { path: module.path.to_string(), bytes: module.bytes, from, capabilities });
            }
            _ => bundle.holds.extend(row_of_record.get(&index)),
        }
    }
    let is_worth_showing = |bundle: &Bundle| {
        let has_bundler = bundle.bundler.as_ref().is_some_and(|name| name != "unknown");
        has_bundler || !bundle.holds.is_empty() || bundle.modules.len() > 1
    };
    bundles.into_values().filter(is_worth_showing).collect()
}
