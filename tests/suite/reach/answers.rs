//! What `reach`, `why`, `summary` and `check` say with the answer of `reach`.

use serde_json::{Value, json};

use crate::kit::{on_disk, run, write};

/// A project that calls `runner`, hands a function of `maybe` to unknown code, never calls `lazy`, and loads `quiet` to no purpose.
fn service() -> tempfile::TempDir {
    let spawns =
        "exports.go = function go() {\n  require('child_process').exec('ls');\n};\nexports.rest = function rest() {};";
    let app = "require('runner').start();\nprocess.stdout.hold = require('maybe').go;\nrequire('quiet');\n\
               exports.later = () => require('lazy').go();";
    let folder = on_disk(&[
        (
            "package.json",
            r#"{"name":"app","version":"1.0.0","dependencies":{"runner":"1","maybe":"1","quiet":"1","lazy":"1"}}"#,
        ),
        ("app.js", app),
        (
            "node_modules/runner/index.js",
            "const each = require('./each');\nexports.start = () => each(require('./spawn').go);",
        ),
        ("node_modules/runner/each.js", "module.exports = function each(run) { run(); };"),
        ("node_modules/runner/spawn.js", spawns),
        ("node_modules/runner/extra.js", "exports.extra = function extra() {};"),
        ("node_modules/maybe/index.js", spawns),
        ("node_modules/quiet/index.js", spawns),
        ("node_modules/lazy/index.js", spawns),
    ]);
    for name in ["runner", "maybe", "quiet", "lazy"] {
        let manifest = json!({ "name": name, "version": "1.0.0" }).to_string();
        write(&folder.path().join(format!("node_modules/{name}/package.json")), manifest);
    }
    folder
}

fn text(folder: &tempfile::TempDir, arguments: &[&str]) -> String {
    let (status, stdout, stderr) = run(folder.path(), &[arguments, &["--entry", "app.js"]].concat());
    assert!(status < 2, "{stderr}");
    stdout
}

fn json_of(folder: &tempfile::TempDir, arguments: &[&str]) -> Value {
    serde_json::from_str(&text(folder, &[arguments, &["--format", "json"]].concat())).unwrap()
}

/// Returns the values at a JSON pointer in each item of a list.
fn each<'v>(list: &'v Value, pointer: &str) -> Vec<&'v str> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().as_str().unwrap()).collect()
}

#[test]
fn the_overview_sorts_packages_and_capabilities_by_what_can_run() {
    let expected = "\
app@1.0.0 from app.js
6 files can load, with 9 functions: 3 called, 1 possible, 5 unreached

Packages
  load                     4  app, maybe, quiet, runner
  never load               1  lazy

Capabilities
  start processes        called          1  runner
                         borrowed        1  app (from runner)
                         possible        1  maybe
                         out of reach    2  quiet, lazy
  evaluate code          no package can
  use the network        no package can
  load native code       no package can
  use the file system    no package can

No openings: no code that may run loads or evaluates what is not known
";
    assert_eq!(text(&service(), &["reach"]), expected);
}

#[test]
fn the_json_has_each_function_with_its_span_and_state() {
    let answer = json_of(&service(), &["reach"]);
    let spawn = answer["files"].as_array().unwrap().iter().find(|file| file["path"] == "/node_modules/runner/spawn.js");
    let go =
        json!({"name": "go", "start": {"line": 1, "column": 14}, "end": {"line": 3, "column": 2}, "state": "called"});
    assert_eq!(spawn.unwrap()["functions"][0], go);
    assert_eq!(answer["capabilities"]["child-process"]["borrowed"][0]["call"], "app.js:1:1");
}

#[test]
fn a_package_that_only_calls_back_borrows_nothing() {
    let folder = on_disk(&[
        ("app.js", "require('each')(() => require('child_process').exec('ls'));"),
        ("node_modules/each/package.json", r#"{"name":"each"}"#),
        ("node_modules/each/index.js", "module.exports = (run) => run();"),
    ]);
    assert_eq!(json_of(&folder, &["reach"])["capabilities"]["child-process"]["borrowed"], json!([]));
}

#[test]
fn why_prints_the_shortest_calls_to_a_function() {
    let expected = "\
go is called  node_modules/runner/spawn.js:1:14  runner@1.0.0
  reached from  app.js  is an entry
                app.js:1:1  calls start
                node_modules/runner/index.js:2:23  calls each
                node_modules/runner/each.js:1:39  calls go
";
    let folder = service();
    for query in [
        "runner.go",
        "runner#go",
        "runner@^1.go",
        "runner/spawn.js#go",
        "node_modules/runner/spawn.js#2",
        "function:runner.go",
    ] {
        assert_eq!(text(&folder, &["why", query]).trim_end(), expected.trim_end(), "{query}");
    }
    assert!(text(&folder, &["why", "runner.rest"]).contains("nothing that can run can call it"));
    assert!(text(&folder, &["why", "runner.extra"]).contains("No code that can run loads its file"));
    assert!(text(&folder, &["why", "maybe.go"]).contains("lets go get to code that is not understood  (perhaps)"));
    let (status, _, message) = run(folder.path(), &["why", "runner.gone", "--entry", "app.js"]);
    assert!(status == 2 && message.contains("no function is declared or exported as runner.gone"), "{message}");
}

#[test]
fn why_finds_a_function_by_the_name_that_it_is_exported_under() {
    let folder = on_disk(&[
        ("app.js", "require('qs').parse();"),
        ("node_modules/qs/package.json", r#"{"name":"qs"}"#),
        ("node_modules/qs/index.js", "module.exports = { parse: require('./read') };"),
        ("node_modules/qs/read.js", "module.exports = function () {};"),
    ]);
    let answer = &json_of(&folder, &["why", "qs.parse"])["answers"][0];
    assert_eq!((&answer["path"], &answer["state"]), (&json!("/node_modules/qs/read.js"), &json!("called")));
}

#[test]
fn summary_why_and_the_report_put_what_is_called_first() {
    let (folder, order) = (service(), ["runner", "maybe", "quiet", "lazy"]);
    let holders = &json_of(&folder, &["summary"])["production"]["child-process"];
    assert_eq!(each(holders, "/name"), order);
    assert_eq!(each(holders, "/reach"), ["called", "possible", "unreached", "not-loaded"]);
    let answers = &json_of(&folder, &["why", "child-process"])["answers"];
    assert_eq!(each(answers, "/package/name"), order);
    assert_eq!(answers[0]["capabilities"][0]["calls"][3]["name"], "go");
    assert!(text(&folder, &["why", "lazy"]).contains("nowhere: no code that can run loads it"));
    let rows = &json_of(&folder, &["report"])["packages"];
    assert_eq!(each(rows, "/reach"), ["called", "not-loaded", "called", "called", "called"]);
}

#[test]
fn a_capability_with_more_places_than_an_edge_lists_is_not_ruled_out() {
    let idle = "function idle() { cp.exec(command); }\n".repeat(8);
    let folder = on_disk(&[("app.js", &format!("const cp = require('child_process');\n{idle}cp.exec(command);"))]);
    assert_eq!(json_of(&folder, &["reach"])["capabilities"]["child-process"]["uses"][0]["reach"], "possible");
}

#[test]
fn a_rule_can_name_a_reach() {
    let folder = service();
    let objections = |policy: &str, input: &str| {
        write(
            &folder.path().join("node-scan.toml"),
            format!("entry = 'app.js'\n[[deny]]\ncapability = 'child-process'\n{policy}"),
        );
        let check: Value = serde_json::from_str(&run(folder.path(), &["check", input, "--format", "json"]).1).unwrap();
        (each(&check["objections"], "/package/name").join(" "), check["gaps"].to_string())
    };
    assert_eq!(objections("reach = 'called'", ".").0, "runner");
    assert_eq!(objections("reach = 'possible'", ".").0, "runner maybe");
    assert_eq!(objections("[[allow]]\nreach = 'not-loaded'\nreason = 'r'", ".").0, "runner maybe quiet");
    assert_eq!(objections("[[allow]]\nreach = 'unreached'\nreason = 'r'", ".").0, "runner maybe");

    run(folder.path(), &[".", "-o", "saved.ndjson"]);
    let (names, gaps) = objections("reach = 'called'\n[[allow]]\nreach = 'unreached'\nreason = 'r'", "saved.ndjson");
    assert_eq!(names, "lazy maybe quiet runner");
    assert!(gaps.contains("a saved scan cannot tell"), "{gaps}");

    write(&folder.path().join("app.js"), "require(process.argv[2]);");
    let (names, gaps) = objections("reach = 'called'", ".");
    assert!(
        names.is_empty() && gaps.contains("1 opening could lead to what is out of reach, such as app.js:1:1"),
        "{gaps}"
    );
}

#[test]
fn a_saved_scan_has_no_reach_and_says_so() {
    let folder = service();
    run(folder.path(), &[".", "-o", "saved.ndjson"]);
    let (status, _, message) = run(folder.path(), &["summary", "saved.ndjson", "--reach"]);
    assert!(status == 2 && message.contains("give the tree itself"), "{message}");
    assert!(
        run(folder.path(), &["why", "runner.go", "saved.ndjson"]).1.contains("No record names the package runner.go")
    );
}

#[test]
fn a_cache_changes_no_answer() {
    let (folder, cache) = (service(), tempfile::tempdir().unwrap());
    let plain = json_of(&folder, &["reach"]);
    for _ in 0..2 {
        assert_eq!(json_of(&folder, &["reach", "--cache", cache.path().to_str().unwrap()]), plain);
    }
    assert_eq!(std::fs::read_dir(cache.path()).unwrap().count(), 1, "the second run found all that it needed");
}
