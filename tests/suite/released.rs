//! The files that the last release wrote, in `fixtures/released`, still open whole. `describe::history` tests the record.

use node_scan::views::{Diff, Inventory};

use crate::kit::{fits_schema, project, run, snapshot, write};

fn stored(name: &str) -> String {
    project("fixtures/released").join(name).to_str().unwrap().to_owned()
}

#[test]
fn a_saved_scan_serves_every_view() {
    let scan = stored("scan.ndjson");
    for view in [&["validate"][..], &["summary"], &["sbom"], &["report", "--format", "json"], &["why", "native"]] {
        assert_eq!(run(&project(""), &[view, &[&scan]].concat()).0, 0, "{view:?}");
    }
    let text = std::fs::read_to_string(&scan).unwrap();
    let old = Inventory::read(text.as_bytes()).unwrap();
    assert_eq!(old.records().len(), text.lines().count());
    let today = Inventory::read(&std::fs::read(project("fixtures/server.ndjson")).unwrap()).unwrap();
    let diff = Diff::new(&old, &today).unwrap();
    assert!(diff.alerts.is_empty() && diff.gains.is_empty() && diff.analysis.is_some(), "{diff:?}");
}

#[test]
fn a_policy_keeps_its_meaning() {
    let check = |input: &str| run(&project(""), &["check", input, "--policy", &stored("node-scan.toml")]).0;
    assert_eq!([check(&stored("scan.ndjson")), check("fixtures/server"), check("samples/node-phase22")], [0, 0, 1]);
}

#[test]
fn the_context_files_fit_their_schemas_and_can_be_written_over() {
    let (files, output) = (snapshot(stored("context").as_ref()), tempfile::tempdir().unwrap());
    for (path, bytes) in &files {
        write(&output.path().join(path), bytes);
        if path.starts_with("raw") || path.starts_with("runs") {
            let schema = if path.starts_with("runs") { "run" } else { path.file_stem().unwrap().to_str().unwrap() };
            fits_schema(schema, &serde_json::from_slice(bytes).unwrap());
        }
    }
    assert_eq!(run(&project(""), &["context", "fixtures/repos/service", "-o", output.path().to_str().unwrap()]).0, 0);
    // The earlier audit record stays, beside the new one.
    assert_eq!(snapshot(output.path()).len(), files.len() + 1);
}
