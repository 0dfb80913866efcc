//! A scan as one HTML file. The page gets its data as JSON, and its script only ever makes text of it.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use serde::Serialize;

use super::evidence::recovered_from;
use super::why::Explainer;
use super::{Answer, Capability, Error, Evidence, Inventory};
use crate::formats::manifest::naming;
use crate::record::{Component, MapStatus, Reason, Record, Step};
use crate::support::digest::Digest;

/// Serialised, it is the data of the page. `page/types.d.ts` describes the same shape.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    title: String,
    files: usize,
    capabilities: Vec<Column>,
    packages: Vec<Row>,
    bundles: Vec<Bundle>,
}

#[derive(Clone, Debug, Serialize)]
struct Column {
    name: Capability,
    phrase: &'static str,
}

#[derive(Clone, Debug, Serialize)]
struct Row {
    #[serde(flatten)]
    answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    license: Option<String>,
    /// What shows that the package is there.
    found: Vec<Evidence>,
    diagnostics: Vec<Evidence>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    bundler: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    map_status: Option<MapStatus>,
    /// Places in [`Report::packages`]: the package that ships it, and those in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<usize>,
    holds: BTreeSet<usize>,
    modules: Vec<Module>,
}

#[derive(Clone, Debug, Serialize)]
struct Module {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    /// The package that its path names.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    capabilities: BTreeSet<Capability>,
}

const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/matrix.js"),
    include_str!("page/package.js"),
    include_str!("page/bundles.js"),
    include_str!("page/main.js"),
);
const STYLE: &str = include_str!("page/style.css");

impl Report {
    pub fn new(inventory: &Inventory) -> Result<Self, Error> {
        inventory.require_all()?;
        let (explainer, order) = (Explainer::new(inventory), inventory.sorted());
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

    /// The whole page. Its content security policy lets it fetch nothing and run no script but its own.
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

/// The files that hold a package or several modules. One that a compiler made from one source is no bundle to look at.
fn bundles(inventory: &Inventory, order: &[usize]) -> Vec<Bundle> {
    let row: BTreeMap<usize, usize> = order.iter().enumerate().map(|(row, &package)| (package, row)).collect();
    let mut able = BTreeMap::<_, BTreeSet<_>>::new();
    for finding in inventory.packages.iter().flat_map(|package| &package.findings) {
        let record = &inventory.records[finding.record];
        if let Some(bundle) = recovered_from(record) {
            able.entry((bundle, record.subject())).or_default().insert(finding.capability);
        }
    }
    let packaged: BTreeMap<usize, usize> = inventory
        .packages
        .iter()
        .enumerate()
        .flat_map(|(index, package)| package.records.iter().map(move |&record| (record, index)))
        .collect();
    let mut bundles = BTreeMap::new();
    for (index, record) in inventory.records.iter().enumerate() {
        let (Record::Component(component), Some(path)) = (record, record.basis().resolver_trace.value(Step::Bundle))
        else {
            continue;
        };
        let bundle = bundles.entry(path).or_insert_with(|| {
            let owner = inventory.holder(path).map(|holder| row[&holder]);
            Bundle {
                path: path.to_owned(),
                bundler: None,
                map_status: None,
                owner,
                holds: BTreeSet::new(),
                modules: Vec::new(),
            }
        });
        match component {
            Component::Bundle(found) => {
                (bundle.bundler, bundle.map_status) = (Some(found.bundler.clone()), Some(found.map_status))
            }
            Component::Pkg(module) if module.basis.reason == Reason::SourceMap => {
                let own = inventory.holder(path).map(|holder| &inventory.packages[holder].id.name);
                let from = naming::package_in_path(&module.path).map(|(name, _)| name).filter(|name| Some(name) != own);
                let capabilities = able.remove(&(path, &*module.path)).unwrap_or_default();
                bundle.modules.push(Module { path: module.path.to_string(), bytes: module.bytes, from, capabilities });
            }
            _ => bundle.holds.extend(packaged.get(&index).map(|package| row[package])),
        }
    }
    bundles
        .into_values()
        .filter(|bundle| {
            !bundle.holds.is_empty()
                || bundle.modules.len() > 1
                || bundle.bundler.as_ref().is_some_and(|name| name != "unknown")
        })
        .collect()
}
