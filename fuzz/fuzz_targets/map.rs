//! Source maps, and the paths of their sources.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan_fuzz::scan_as(&["p/a.map"], data, &[("p/a.js", "//# sourceMappingURL=a.map")]);
});
