//! Says in a bill what it may lack: as CycloneDX `compositions`, and as properties that name the files.
//!
//! No composition is ever `complete`, because code can hold a copy of a package that leaves no trace.

use std::collections::BTreeSet;

use super::document::{Bom, Composition};
use super::property;
use crate::record::{Code, FeatureState, PHASE22, RecordType};
use crate::views::unread::UnreadFile;
use crate::views::{Inventory, Origin};

pub(super) fn add(bom: &mut Bom, inventory: &Inventory) {
    // A composition may only refer to what the bill has, and a package without a component record is not in it.
    let references = |packages: &[Option<usize>]| -> Vec<String> {
        let listed = packages.iter().flatten().map(|&package| &inventory.packages[package]);
        let paths: BTreeSet<_> =
            listed.filter(|package| !package.records.is_empty()).map(|package| &package.id.path).collect();
        paths.into_iter().cloned().collect()
    };
    let assemblies = |name: &str, aggregate, packages: &[Option<usize>]| Composition {
        reference: format!("node-scan:{name}"),
        aggregate,
        assemblies: references(packages),
        dependencies: Vec::new(),
    };

    let left_out = left_out(inventory);
    if !left_out.is_empty() {
        bom.compositions.push(assemblies("left-out", "incomplete", &[inventory.root()]));
        bom.metadata.properties.extend(left_out.into_iter().map(|what| property("left-out", what)));
    }

    let mut unread = Vec::new();
    for (record, package) in inventory.diagnostics() {
        // These two leave no component out: the installed version is listed, and so is each file that a pattern fits.
        let file = UnreadFile::of(&inventory.records[record]);
        if file.is_some_and(|file| !matches!(file.code, Code::LockfileMismatch | Code::PatternTooWide)) {
            unread.push(Some(package));
        }
    }
    if !unread.is_empty() {
        bom.compositions.push(assemblies("unread-files", "incomplete", &unread));
    }

    let (mut lacking, mut locked) = (Vec::new(), Vec::new());
    for (index, package) in inventory.packages.iter().enumerate() {
        if package.missing.iter().any(|&edge| inventory.field(edge) == "dependencies") {
            lacking.push(Some(index));
        }
        if package.id.origin == Origin::Locked {
            locked.push(Some(index));
        }
    }
    if !lacking.is_empty() {
        let dependencies = references(&lacking);
        bom.compositions.push(Composition { dependencies, ..assemblies("missing-dependencies", "incomplete", &[]) });
        let names = inventory.missing_dependencies().into_iter();
        bom.metadata.properties.extend(names.map(|name| property("missing-dependency", name)));
    }
    if !locked.is_empty() {
        bom.compositions.push(assemblies("locked-only", "unknown", &locked));
    }

    let (bundles, hosts): (Vec<_>, Vec<_>) = inventory.unmapped_bundles().into_iter().unzip();
    if !bundles.is_empty() {
        bom.compositions.push(assemblies("unmapped-bundles", "unknown", &hosts));
        bom.metadata.properties.extend(bundles.iter().map(|bundle| property("unmapped-bundle", &bundle.path)));
    }
}

/// Describes what the flags of the scan left out.
fn left_out(inventory: &Inventory) -> Vec<&'static str> {
    let summary = inventory.summary();
    let mut parts = Vec::new();
    if summary.filtered {
        parts.push("files, by --include or --exclude");
    }
    if summary.features.get(PHASE22) == Some(&FeatureState::Off) {
        parts.push("bundled packages, native files and WASM modules, by --feature");
    }
    if !summary.emit.is_empty() && !summary.emit.contains(&RecordType::Diagnostic) {
        parts.push("diagnostics, by --emit");
    }
    parts
}
