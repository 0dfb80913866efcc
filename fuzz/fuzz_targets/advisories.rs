//! A database of advisories as one file or a zip, and each answer of an audit with it.
#![no_main]

use std::sync::LazyLock;

use node_scan::Tree;
use node_scan::advisory::Database;
use node_scan::reach::{Lookup, Reach};
use node_scan::views::{Audit, AuditOptions, Inventory, Look, View};
use node_scan_fuzz::{SCANNER, on_disk};

static NOTES: LazyLock<(Tree, Inventory)> = LazyLock::new(|| {
    let tree =
        SCANNER.open(concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/notes").as_ref()).expect("the sample is there");
    let inventory = Inventory::of(&SCANNER.scan(&tree));
    let reach = Reach::new(&SCANNER, &tree, inventory.records(), &[]).expect("the sample has an entry");
    (tree, inventory.with_reach(reach))
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let folder = on_disk(&["db"], data);
    let Ok(database) = Database::open(&folder.path().join("db"), None) else { return };
    let (tree, inventory) = &*NOTES;
    let mut options = AuditOptions::default();
    options.lookup = inventory.reach().map(|reach| Lookup::new(&SCANNER, tree, reach));
    let audit = Audit::new(inventory, &database, &options).expect("the scan is whole");
    let _ = (audit.text(Look::default()), audit.markdown(), audit.sarif(""), audit.cyclonedx());
    let _ = audit.openvex(None, std::time::UNIX_EPOCH);
});
