//! Module summaries, the call graph and its answer, on two files that may load each other.
#![no_main]

use node_scan::MemoryTree;
use node_scan::reach::Reach;
use node_scan::views::{Inventory, ReachOverview};
use node_scan_fuzz::{SCANNER, parts};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [first, second] = parts(data, ["", "module.exports = (run) => run(require('./a'));"]);
    let tree = MemoryTree::default().file("a.js", first).file("b.ts", second).build();
    let inventory = Inventory::of(&SCANNER.scan(&tree));
    let entries = ["a.js".to_owned(), "b.ts".to_owned()];
    let reach = Reach::new(&SCANNER, &tree, inventory.records(), &entries).expect("the entries are there");
    ReachOverview::new(&inventory.with_reach(reach)).expect("the scan is whole");
});
