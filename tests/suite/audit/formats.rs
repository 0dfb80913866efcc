//! The answers for a pipeline. `real::formats` holds them against the official schemas.

use serde_json::json;

use super::{Project, advisory, listing, rows, with};

/// A project with a finding in each state, one of them excused, and a malicious package.
pub fn every_state() -> Project {
    let hostile = with(listing("CALLED", "a", &["used"]), "summary", json!("\u{1b}[2J <b> [x](y) @user `"));
    let advisories = [
        with(hostile, "aliases", json!(["CVE-2026-1"])),
        listing("IDLE", "a", &["idle"]),
        advisory("PERHAPS", "@s/b"),
        advisory("ABSENT", "c"),
        advisory("MAL-2026-1", "d"),
    ];
    let code = "require('a').used();\nunknown({ load: () => require('@s/b') });\neval(process.argv[2]);";
    let project =
        Project::new(code, &["a@1.0.0", "@s/b@1.0.0", "c@1.0.0", "c/node_modules/a@1.0.0", "d@1.0.0"], &advisories);
    project.write("node-scan.toml", "[[allow]]\nadvisory = 'PERHAPS'\nreason = 'Input is trusted.'");
    project
}

#[test]
fn vex_clears_only_what_cannot_run_and_says_what_that_rests_on() {
    let project = every_state();
    let statements = &project.json("audit app --db db --format openvex")["statements"];
    // The copy of `a` that never loads has the same package URL as the one that is called.
    assert_eq!(
        rows(statements, "vulnerability/name products/0/@id status justification"),
        [
            "ABSENT pkg:npm/c@1.0.0 not_affected vulnerable_code_not_in_execute_path",
            "CALLED pkg:npm/a@1.0.0 affected",
            "IDLE pkg:npm/a@1.0.0 not_affected vulnerable_code_not_in_execute_path",
            "MAL-2026-1 pkg:npm/d@1.0.0 affected",
            "PERHAPS pkg:npm/%40s/b@1.0.0 under_investigation",
        ]
    );
    let impact = statements[2]["impact_statement"].as_str().unwrap();
    assert!(impact.contains("calls idle. Entries: index.js") && impact.ends_with("index.js:3:1."), "{impact}");
    let scoped = project.json("audit app --db db --format openvex --product pkg:oci/app");
    assert_eq!(
        rows(&scoped["statements"], "products/0/@id products/0/subcomponents/0/@id")[0],
        "pkg:oci/app pkg:npm/c@1.0.0"
    );

    let all = rows(
        &project.json("audit app --db db --format cyclonedx")["vulnerabilities"],
        "id affects/0/ref analysis/state",
    );
    for expected in [
        "MAL-2026-1 /node_modules/d exploitable",
        "CALLED /node_modules/a exploitable",
        "CALLED /node_modules/c/node_modules/a not_affected",
        "PERHAPS /node_modules/@s/b in_triage",
    ] {
        assert!(all.iter().any(|row| row == expected), "{all:?}");
    }
}

#[test]
fn sarif_has_the_calls_as_a_code_flow() {
    let log = every_state().json("audit app --db db --format sarif --prefix api");
    let fields = "ruleId level locations/0/physicalLocation/artifactLocation/uri codeFlows/0/threadFlows/0/locations/1/location/message/text";
    let results = rows(&log["runs"][0]["results"], &format!("{fields} suppressions/0/justification"));
    assert_eq!(results[1], "CALLED error api/index.js calls used");
    assert!(
        results[2].starts_with("IDLE note") && results.last().unwrap().ends_with("Input is trusted."),
        "{results:?}"
    );
}

#[test]
fn text_and_markdown_fold_what_cannot_run_and_keep_hostile_text_inert() {
    let project = every_state();
    let text = project.run("audit app --db db").1;
    assert!(text.starts_with("d@1.0.0  malicious") && !text.contains('\u{1b}') && !text.contains("IDLE"), "{text}");
    assert!(project.run("audit app --db db --all").1.contains("no code that can run calls these"));
    let markdown = project.run("audit app --db db --format markdown").1;
    assert!(
        markdown.contains(r"`` \u{1b}[2J <b> [x](y) @user ` ``") && markdown.contains("<summary>1 unreached"),
        "{markdown}"
    );
}
