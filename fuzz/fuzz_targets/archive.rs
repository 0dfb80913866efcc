//! tar, zip, asar and images, and saved scans. Put some small archives into `fuzz/corpus/archive` first.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan::record::validate(data, drop).expect("memory gives the stream");
    if let Ok(tree) = node_scan::MemoryTree::input("input", data) {
        node_scan_fuzz::scan(&tree);
    }
});
