//! Every lockfile format, and YAML. The further parts of an input are a `package.json` and a `.yarnrc.yml`.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [lockfile, manifest, settings] = node_scan_fuzz::parts(data, ["", r#"{"dependencies":{"a":"^1.0.0"}}"#, ""]);
    let mut tree = node_scan::MemoryTree::default()
        .file("package.json", manifest)
        .file(".yarnrc.yml", settings)
        .file("node_modules/a/package.json", r#"{"name":"a","version":"1.0.0"}"#);
    for name in ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"] {
        tree = tree.file(name, lockfile);
    }
    node_scan_fuzz::scan(&tree.build());
});
