//! package.json with its scripts and exports, tsconfig.json, workspace lists and Yarn's table.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let names =
        ["package.json", "node_modules/hasher/package.json", "tsconfig.json", "pnpm-workspace.yaml", ".pnp.cjs"];
    let code = "import \"hasher\"; import \"@/a\"; import \"#a\"; require(\"node-pre-gyp\").find()";
    node_scan_fuzz::scan_as(&names, data, &[("src/a.ts", code)]);
});
