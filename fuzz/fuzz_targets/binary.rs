//! ELF, PE, Mach-O and WASM.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan_fuzz::scan_as(&["a.node"], data, &[]);
});
