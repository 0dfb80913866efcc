//! OSV advisories, ranges, image references, redaction, SCIP indexes, and the output of other programs.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan::fuzzing::text(&String::from_utf8_lossy(data));
    node_scan::fuzzing::scip(node_scan::MemoryTree::default().file("a.ts", "").build(), data);
});
