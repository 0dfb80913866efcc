//! A saved scan: the validator, the reader, and every view of what the reader accepts.
#![no_main]

use node_scan::views::{Diff, Inventory, Look, Policy, Report, Sbom, SpecVersion, Summary, View, Why};
use node_scan_fuzz::SAMPLE;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    node_scan::record::validate(data, drop).expect("memory gives the stream");
    let Ok(inventory) = Inventory::read(data) else { return };
    let look = Look::default();
    let _ = Summary::new(&inventory).map(|summary| summary.text(look));
    for question in ["hasher", "child-process", "/src/app.js"] {
        let _ = Why::new(&inventory, question, None).map(|why| why.text(look));
    }
    let _ = Diff::new(&SAMPLE, &inventory).map(|diff| (diff.text(look), diff.markdown()));
    let _ = Policy::first(&inventory, &[]);
    let _ = Sbom::new(&inventory, SpecVersion::V1_5);
    let _ = Report::new(&inventory).map(|report| report.html());
});
