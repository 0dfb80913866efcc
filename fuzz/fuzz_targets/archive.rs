//! The bytes of a tar, zip or asar archive, with any compression.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan_fuzz::scan_input(data);
});
