//! A Dockerfile's stages and arguments, and the rewriting of its `FROM` lines.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan::fuzzing::base_image(node_scan_fuzz::on_disk(&["Dockerfile"], data).path());
});
