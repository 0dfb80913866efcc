//! package.json with its exports and imports, tsconfig.json, workspace lists and Yarn's table.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let names = [
        "package.json",
        "node_modules/hasher/package.json",
        "tsconfig.json",
        "pnpm-workspace.yaml",
        "lerna.json",
        ".pnp.cjs",
    ];
    let code = r##"import "hasher"; import "hasher/a"; import "@/a"; import "#a"; import "./b";
        require("node-pre-gyp").find()"##;
    node_scan_fuzz::scan_as(&names, data, &[("src/a.ts", code)]);
});
