//! Lists the report's bundles, each with its packages, modules and capabilities.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::data::{Bundle, Module, Recognised};
use crate::formats::manifest::naming;
use crate::record::{Component, Reason, Record, Step};
use crate::views::evidence::recovered_from;
use crate::views::package::Places;
use crate::views::{Capability, Inventory};

/// Returns the bundles to show. A file that a compiler made from one source has a map too, but is left out. `row_of`
/// has the row of each package.
pub(super) fn bundles(inventory: &Inventory, row_of: &[usize]) -> Vec<Bundle> {
    let mut abilities = Abilities::new(inventory);
    let (mut row_of_record, mut embedded) = (FxHashMap::default(), FxHashMap::<usize, Vec<usize>>::default());
    for (package, &row) in inventory.packages.iter().zip(row_of) {
        for &record in package.records.iter().chain(&package.modules) {
            if inventory.extras()[record].embeds.iter().any(|inner| inner.name == package.id.name) {
                embedded.entry(record).or_default().push(row);
            } else {
                row_of_record.insert(record, row);
            }
        }
    }
    let mut bundles = BTreeMap::new();
    for (index, record) in inventory.records.iter().enumerate() {
        let Record::Component(component) = record else { continue };
        let Some(path) = component.basis().resolver_trace.value(Step::Bundle) else { continue };
        let bundle = bundles.entry(path).or_insert_with(|| Bundle {
            path: path.to_owned(),
            owner: inventory.holder(path).map(|holder| row_of[holder]),
            capabilities: abilities.of_file.remove(path).unwrap_or_default(),
            ..Bundle::default()
        });
        let (row, extras) = (row_of_record.get(&index).copied(), &inventory.extras()[index]);
        match component {
            Component::Bundle(found) if found.basis.reason == Reason::CodeObfuscated => {
                bundle.is_obfuscated = true;
                bundle.map_status.get_or_insert(found.map_status);
            }
            Component::Bundle(found) => {
                bundle.bundler = Some(found.bundler.clone());
                bundle.map_status = Some(found.map_status);
                (bundle.bytes, bundle.accounted_share) = (extras.file_bytes, extras.accounted_share);
            }
            Component::Pkg(module) if module.basis.reason == Reason::SourceMap => {
                let own = inventory.holder(path).map(|holder| &inventory.packages[holder].id.name);
                bundle.modules.push(Module {
                    path: module.path.to_string(),
                    bytes: module.bytes,
                    from: naming::package_in_path(&module.path).map(|(name, _)| name).filter(|name| Some(name) != own),
                    package: row,
                    capabilities: abilities.of_module.remove(&(path, &*module.path)).unwrap_or_default(),
                });
            }
            _ => {
                bundle.holds.extend(row.into_iter().chain(embedded.remove(&index).unwrap_or_default()));
                if let (Some(package), Some(bytes)) = (row, extras.bundled_bytes) {
                    let capabilities = abilities.of_parts.remove(&index).unwrap_or_default();
                    bundle.recognised.push(Recognised { package, bytes, capabilities });
                }
            }
        }
    }
    let is_worth_showing = |bundle: &Bundle| {
        let has_bundler = bundle.bundler.as_ref().is_some_and(|name| name != "unknown");
        has_bundler || !bundle.holds.is_empty() || bundle.modules.len() > 1
    };
    bundles.into_values().filter(is_worth_showing).collect()
}

/// The capabilities of each file and of each recovered module.
#[derive(Default)]
struct Abilities<'r> {
    /// By the path of a file on disk. It has the capabilities of its own text, and of all that lies inside it.
    of_file: FxHashMap<&'r str, BTreeSet<Capability>>,
    /// By the paths of a bundle and of one of its modules.
    of_module: FxHashMap<(&'r str, &'r str), BTreeSet<Capability>>,
    /// By the record of a package that is known by its code.
    of_parts: FxHashMap<usize, BTreeSet<Capability>>,
}

impl<'r> Abilities<'r> {
    fn new(inventory: &'r Inventory) -> Self {
        let mut abilities = Self::default();
        for finding in inventory.packages.iter().flat_map(|package| &package.findings) {
            let record = &inventory.records[finding.record];
            let path = match record.subject().rsplit_once("!/") {
                Some((outer, _)) if record.basis().reason == Reason::WasmEmbedded => outer,
                _ => record.subject(),
            };
            if let Places::InPackage { component, .. } = finding.places {
                abilities.of_parts.entry(component).or_default().insert(finding.capability);
            }
            let bundle = recovered_from(record);
            abilities.of_file.entry(bundle.unwrap_or(path)).or_default().insert(finding.capability);
            if let Some(bundle) = bundle {
                abilities.of_module.entry((bundle, path)).or_default().insert(finding.capability);
            }
        }
        abilities
    }
}
