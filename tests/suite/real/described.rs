//! Records of real packages, held against their source and against Node.

use serde_json::Value;

use super::shell;
use crate::describe::describe_with;
use crate::kit::{project, snapshot, write};

fn checked(record: &std::path::Path, codebase: &std::path::Path) -> Value {
    serde_json::from_str(&shell(record, &format!("node $TOOLS/described.js . {} --load", codebase.display()))).unwrap()
}

#[test]
#[ignore = "tests/run"]
fn each_cite_and_export_of_real_packages_holds() {
    // CommonJS twice, ES modules, and compiled TypeScript.
    for package in ["express", "fastify", "execa", "ioredis"] {
        let codebase = project("tests/tools/node_modules").join(package);
        let [first, second] = [(); 2].map(|()| describe_with(&codebase, &[], &[]));
        assert!(snapshot(&first.path("")) == snapshot(&second.path("")), "{package}");
        let counts = checked(&first.path(""), &codebase);
        let at_least = |name: &str, least| counts[name].as_u64().unwrap() >= least;
        assert!(
            counts["faults"] == Value::Array(Vec::new()) && at_least("quotes", 400) && at_least("exports", 90),
            "{package}: {counts}"
        );
        // Express makes one method of its app for each of Node's HTTP methods, which is a gap.
        assert_eq!(at_least("excused", 1), package == "express");
    }
}

#[test]
#[ignore = "tests/run"]
fn the_checker_finds_a_wrong_quote_and_a_wrong_export() {
    let codebase = crate::kit::on_disk(&[("a.js", "exports.a = 'some words';")]);
    let described = describe_with(codebase.path(), &[], &[]);
    write(&codebase.path().join("a.js"), "exports.b = 'other words';");
    let faults = ["a.js:1 lacks \"some words\"", "a.js exports b, which is not recorded", "a.js does not export a"];
    assert_eq!(checked(&described.path(""), codebase.path())["faults"], serde_json::json!(faults));
}

#[test]
#[ignore = "tests/run"]
fn the_bill_of_a_record_is_cyclonedx() {
    let codebase = crate::kit::on_disk(&[
        ("package.json", r#"{"name":"a","dependencies":{"b":"^1"}}"#),
        ("requirements.txt", "a==1.0\na==1.0\n"),
        ("Cargo.lock", &std::fs::read_to_string(project("Cargo.lock")).unwrap()),
    ]);
    let bill = describe_with(codebase.path(), &[], &[]).part("sbom.cdx");
    assert!(bill["components"].as_array().unwrap().len() > 100);
    super::formats::is_cyclonedx(bill, "1.5");
}
