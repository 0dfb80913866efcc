//! The scripts of Vue, Svelte, Astro and HTML files, and JSX.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan_fuzz::scan_as(&["a.vue", "a.svelte", "a.astro", "a.html", "a.tsx"], data, &[("b.js", "")]);
});
