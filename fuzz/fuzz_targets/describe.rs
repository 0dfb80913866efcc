//! The code and the data files that `describe` reads, with the places of their keys and values.
#![no_main]

use node_scan_fuzz::{SCANNER, on_disk};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let names = ["package.json", "a.json", "a.yaml", "a.toml", "Procfile", ".env.example", "Dockerfile", "index.ts"];
    let (folder, output) = (on_disk(&names, data), on_disk(&[], data));
    node_scan::fuzzing::describe(&SCANNER, folder.path(), output.path());
});
