//! Every lockfile format, and YAML.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let names = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];
    let installed = ("node_modules/a/package.json", r#"{"name":"a","version":"1.0.0"}"#);
    node_scan_fuzz::scan_as(&names, data, &[("package.json", r#"{"dependencies":{"a":"^1.0.0"}}"#), installed]);
});
