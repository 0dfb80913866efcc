//! The guard, lowering, value tracking, comments, banners and the reader of code that does not parse.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan_fuzz::scan_as(&["p/a.js", "p/b.ts", "p/a.js.LICENSE.txt"], data, &[("p/c.js", ""), ("p/d.node", "")]);
});
