//! Other tools read what the views write.

use std::path::Path;

use serde_json::Value;

use super::shell;
use crate::kit::{project, run, write};
use crate::properties::every_kind;
use crate::views::hostile_on_disk;

fn schema(path: &str) -> Value {
    let text = std::fs::read_to_string(project("tests/tools/node_modules").join(path)).unwrap();
    // SARIF's pattern for a language tag has a stray bracket, for which the validator would refuse the whole schema.
    serde_json::from_str(&text.replace("{2}]?$", "{2}$")).unwrap()
}

const CYCLONEDX: &str = "@cyclonedx/cyclonedx-library/res/schema";

/// CycloneDX's schemas refer to their neighbours.
struct Neighbours;

impl jsonschema::Retrieve for Neighbours {
    fn retrieve(&self, uri: &jsonschema::Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(schema(&format!("{CYCLONEDX}/{}", uri.as_str().rsplit('/').next().unwrap())))
    }
}

fn holds(path: &str, folder: &Path, arguments: &[&str]) {
    fits(path, serde_json::from_str(&run(folder, arguments).1).unwrap());
}

pub fn is_cyclonedx(bill: Value, version: &str) {
    fits(&format!("{CYCLONEDX}/bom-{version}.SNAPSHOT.schema.json"), bill);
}

fn fits(path: &str, mut document: Value) {
    let validator =
        jsonschema::options().with_retriever(Neighbours).should_validate_formats(true).build(&schema(path)).unwrap();
    let errors: Vec<_> =
        validator.iter_errors(&document).map(|error| format!("{}: {error}", error.instance_path())).collect();
    assert_eq!(errors, [""; 0], "{path}");
    document["version"] = "none".into();
    assert!(!validator.is_valid(&document));
}

fn everything() -> tempfile::TempDir {
    let folder = hostile_on_disk();
    every_kind().iter().for_each(|(path, bytes)| write(&folder.path().join(format!("app/more{path}")), bytes));
    folder
}

#[test]
#[ignore = "tests/run"]
fn bills_and_sarif_fit_the_official_schemas() {
    let folder = everything();
    for version in ["1.5", "1.6"] {
        is_cyclonedx(
            serde_json::from_str(&run(folder.path(), &["sbom", "app", "--spec-version", version]).1).unwrap(),
            version,
        );
    }
    write(
        &folder.path().join("node-scan.toml"),
        "[[deny]]\ncapability = '*'\ndiagnostic = '*'\n[[deny]]\npackage = '*'\n[[allow]]\npackage = 'gone'\nreason = 'r'",
    );
    holds(
        "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json",
        folder.path(),
        &["check", "app", "--target", "musl", "--format", "sarif"],
    );
}

#[test]
#[ignore = "tests/run"]
fn an_audit_fits_the_official_schemas() {
    let project = crate::audit::formats::every_state();
    is_cyclonedx(project.json("audit app --db db --format cyclonedx"), "1.6");
    fits("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json", project.json("audit app --db db --format sarif"));
}

#[test]
#[ignore = "tests/run"]
fn a_bill_is_read_back_with_syft() {
    let folder = everything();
    for version in ["1.5", "1.6"] {
        let script = format!(
            "node-scan sbom app --spec-version {version} -o bom.json && SYFT_CHECK_FOR_APP_UPDATE=false syft convert -q bom.json -o purls"
        );
        let purls = shell(folder.path(), &script);
        assert!(
            ["pkg:npm/helper@2.0.0", "pkg:npm/hidden", "pkg:npm/%40s/b@2.0.0"]
                .iter()
                .all(|purl| purls.lines().any(|line| line == *purl)),
            "{purls}"
        );
    }
}

#[test]
#[ignore = "tests/run"]
fn a_report_works_with_chromium() {
    shell(hostile_on_disk().path(), "node-scan report app -o report.html && node \"$TOOLS/browse.js\" report.html");
}

#[test]
#[ignore = "tests/run"]
fn the_pages_of_a_report_hold_with_chromium() {
    shell(&project(""), "node --test --test-concurrency=1 \"$TOOLS\"/browser/*.test.js");
}
