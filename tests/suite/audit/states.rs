//! The reach of a finding.

use serde_json::json;

use super::{Project, advisory, listing, rows, with};

#[test]
fn listed_functions_decide_unless_one_of_them_is_not_found() {
    let advisories = [
        advisory("1-whole", "a"),
        listing("2-used", "a", &["a.idle", "(a).used"]),
        listing("3-idle", "a", &["a.idle()", ""]),
        listing("4-missing", "a", &["idle", "gone"]),
        listing("5-itself", "a", &["idle", "a"]),
        listing("6-other-file", "a", &["Extra#more"]),
        listing("7-not-loaded", "b", &["used"]),
    ];
    let project = Project::new("require('a').used()", &["a@1.0.0", "b@1.0.0"], &advisories);
    project.write("app/node_modules/a/extra.js", "exports.more = () => {};");
    assert_eq!(
        project.findings("id reach functionsNotFound calls/1/name"),
        [
            "1-whole called",
            "2-used called used",
            r#"4-missing called ["gone"]"#,
            r#"5-itself called ["a"]"#,
            "3-idle unreached",
            "6-other-file unreached",
            "7-not-loaded not-loaded"
        ]
    );
}

#[test]
fn a_name_in_idle_sources_does_not_clear_a_minified_build() {
    let project = Project::new("require('a').run()", &["a@1.0.0"], &[listing("A", "a", &["parseHeader"])]);
    project.write("app/node_modules/a/src/header.js", "export function parseHeader() {}");
    project
        .write("app/node_modules/a/index.js", format!("{}function p(){{}}exports.run=()=>p()", "var x=1;".repeat(80)));
    assert_eq!(project.findings("reach functionsNotFound"), [r#"called ["parseHeader"]"#]);
}

#[test]
fn the_policy_can_list_the_functions() {
    let advisories = [with(advisory("A", "a"), "aliases", json!(["CVE-1"])), listing("B", "a", &["idle"])];
    let project = Project::new("require('a').used()", &["a@1.0.0"], &advisories);
    project.write(
        "node-scan.toml",
        "[[advisory]]\nid = 'CVE-1'\nfunctions = 'idle'\n[[advisory]]\nid = 'B'\nfunctions = ['used']",
    );
    assert_eq!(project.findings("id reach"), ["B called", "A unreached"]);
}

#[test]
fn mentioned_functions_order_the_list_and_clear_nothing() {
    let saying = |id, details: &str| with(advisory(id, "a"), "details", json!(details));
    let advisories = [
        saying("A", "The `idle` function."),
        saying("B", "Of `nothing` here."),
        saying("C", "In a.used() and idle()."),
    ];
    assert_eq!(
        Project::new("require('a').used()", &["a@1.0.0"], &advisories)
            .findings("id reach mentioned/0/name mentioned/0/state"),
        ["C called used called", "B called", "A called idle unreached"]
    );
}

#[test]
fn without_an_entry_nothing_is_known() {
    let project = Project::new("", &["a@1.0.0"], &[advisory("A", "a")]);
    std::fs::remove_file(project.path().join("app/index.js")).unwrap();
    project.write("app/package.json", json!({"name": "app", "dependencies": {"a": "*"}}));
    assert_eq!(project.findings("reach"), ["unknown"]);
    assert_eq!([project.status("--fail-on called"), project.status("--entry gone.js")], [1, 2]);
    project.write("app/start.js", "");
    project.write("node-scan.toml", "entry = 'start.js'");
    assert_eq!(project.findings("reach"), ["not-loaded"]);
}

#[test]
fn a_saved_scan_rules_out_only_what_nothing_imports() {
    let states = |code: &str| {
        let project = Project::new(code, &["a@1.0.0", "b@1.0.0"], &[advisory("A", "a"), advisory("B", "b")]);
        project.run("app -o saved.ndjson");
        rows(&project.json("audit saved.ndjson --db db --format json")["findings"], "name reach")
    };
    assert_eq!(states("require('a')"), ["a unknown", "b not-loaded"]);
    assert_eq!(states("require(process.argv[2])"), ["a unknown", "b unknown"]);
}

#[test]
fn a_locked_package_is_ruled_out_only_if_a_production_install_left_it_out() {
    let states = |code: &str, installed: &[&str]| {
        let project = Project::new(code, installed, &[advisory("T", "tool")]);
        let root =
            json!({"name": "app", "main": "index.js", "dependencies": {"a": "*"}, "devDependencies": {"tool": "*"}});
        let packages = json!({"": root, "node_modules/a": {"version": "1.0.0"}, "node_modules/tool": {"version": "1.0.0", "dev": true}});
        project.write("app/package.json", root);
        project.write("app/package-lock.json", json!({"lockfileVersion": 3, "packages": packages}));
        project.findings("reach").join("")
    };
    assert_eq!(
        [states("", &["a@1.0.0"]), states("require('tool')", &["a@1.0.0"]), states("", &[])],
        ["not-loaded", "unknown", "unknown"]
    );
}

#[test]
fn why_explains_one_advisory_by_any_of_its_ids() {
    let named = with(listing("GHSA-aaaa-bbbb-cccc", "a", &["used"]), "aliases", json!(["CVE-2026-1"]));
    let project =
        Project::new("require('a').used()", &["a@1.0.0", "b/node_modules/a@2.0.0"], &[named, advisory("B", "a")]);
    let (status, text, _) = project.run("why cve-2026-1 app --db db");
    assert!(
        status == 0
            && text.contains("index.js:1:")
            && text.contains("calls used")
            && text.contains("a@2.0.0 is not affected"),
        "{text}"
    );
    assert_eq!(
        rows(&project.json("why GHSA-aaaa-bbbb-cccc app --db db --format json")["findings"], "id"),
        ["GHSA-aaaa-bbbb-cccc"]
    );
    let (status, _, stderr) = project.run("why CVE-2026-2 app --db db");
    assert!(status == 2 && stderr.contains("has no advisory CVE-2026-2"), "{stderr}");
}

#[test]
fn what_a_loading_bundle_may_hold_unrecognised_is_not_ruled_out() {
    let project = Project::new(
        "require('./bundle')",
        &["outer@1.0.0", "tiny@1.0.0", "other@1.0.0"],
        &[advisory("T", "tiny"), advisory("O", "other")],
    );
    project.write(
        "app/node_modules/outer/package.json",
        json!({"name": "outer", "version": "1.0.0", "dependencies": {"tiny": "1"}}),
    );
    project.write("app/bundle.js", "var __commonJS = 1;\n// node_modules/outer/index.js\nvar a = 1;");
    assert_eq!(project.findings("name reach mayBeIn"), ["tiny possible /bundle.js", "other not-loaded"]);
}
