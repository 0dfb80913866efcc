//! What fails an audit, and what excuses a finding.

use serde_json::{Value, json};

use super::{Project, advisory, with};

fn rated(id: &str, package: &str, severity: &str) -> Value {
    with(advisory(id, package), "database_specific/severity", json!(severity))
}

#[test]
fn reach_and_severity_narrow_what_fails() {
    let code = "require('a'); unknown({ load: () => require('b') });";
    let advisories = [rated("A", "a", "LOW"), rated("B", "b", "MEDIUM"), rated("C", "c", "HIGH")];
    let project = Project::new(code, &["a@1.0.0", "b@1.0.0", "c@1.0.0"], &advisories);
    assert_eq!(project.findings("name reach"), ["a called", "b possible", "c not-loaded"]);
    for (flags, status) in [
        ("", 1),
        ("--severity high", 1),
        ("--severity critical", 0),
        ("--fail-on called", 1),
        ("--fail-on called --severity moderate", 0),
        ("--fail-on possible --severity medium", 1),
        ("--fail-on possible --severity high", 0),
        ("--severity grave", 2),
    ] {
        assert_eq!(project.status(flags), status, "{flags}");
    }
    project.write("db/unrated.json", advisory("U", "a"));
    assert_eq!(project.status("--severity critical"), 1);
}

#[test]
fn a_malicious_package_comes_first_and_always_fails() {
    let by_weakness = with(rated("GHSA-x", "c", "LOW"), "database_specific/cwe_ids", json!(["CWE-506"]));
    let advisories = [rated("A", "a", "HIGH"), rated("MAL-2026-1", "b", "LOW"), by_weakness];
    let project = Project::new("require('a')", &["a@1.0.0", "b@1.0.0", "c@1.0.0"], &advisories);
    assert_eq!(project.findings("name reach malicious"), ["b not-loaded true", "c not-loaded true", "a called"]);
    project.write("node-scan.toml", "[[allow]]\nadvisory = '*'\nreason = 'All.'");
    assert_eq!(project.status("--fail-on called --severity critical"), 1);
}

#[test]
fn an_exception_names_its_advisory_has_a_reason_and_may_expire() {
    let project = Project::new("require('a')", &["a@1.0.0"], &[with(advisory("A", "a"), "aliases", json!(["CVE-1"]))]);
    for (rule, status, words) in [
        ("advisory = 'cve-1'\nreason = 'Safe.'", 0, "excused"),
        ("advisory = ['A']\npackage = 'a@1'\nreason = 'Safe.'\nexpires = 2999-01-01", 0, "excused"),
        ("advisory = 'A'\nreason = 'Safe.'\nexpires = '2020-01-01'", 1, "line 1 of the policy expired on 2020-01-01"),
        (
            "advisory = 'A'\nreach = 'unreached'\nreason = 'Safe.'",
            1,
            "node-scan.toml:1: this exception excuses nothing",
        ),
        ("package = 'a'\nreason = 'It may do anything.'", 1, "failed"),
        ("advisory = 'A'", 2, "node-scan.toml:1: an exception needs a reason"),
        ("advisory = 'A'\nreason = 'Safe.'\nexpires = 'soon'", 2, "node-scan.toml:4: this is no date"),
    ] {
        project.write("node-scan.toml", format!("[[allow]]\n{rule}"));
        let (found, stdout, stderr) = project.run("audit app --db db");
        assert!(found == status && (stdout.clone() + &stderr).contains(words), "{rule}\n{stdout}{stderr}");
    }
}

#[test]
fn check_ignores_exceptions_for_advisories_and_honours_an_expiry() {
    let project = Project::new("", &["a@1.0.0"], &[]);
    for (rule, status) in
        [("advisory = '*'", 1), ("package = 'a'\nexpires = 2999-01-01", 0), ("package = 'a'\nexpires = 2020-01-01", 1)]
    {
        project.write("node-scan.toml", format!("[[deny]]\npackage = 'a'\n[[allow]]\nreason = 'r'\n{rule}"));
        assert_eq!(project.run("check app").0, status, "{rule}");
    }
}

#[test]
fn a_dependency_without_a_version_is_named_as_not_audited() {
    let project = Project::new("", &[], &[advisory("A", "a")]);
    project.write("app/package.json", json!({"name": "app", "dependencies": {"a": "^1"}}));
    let (status, text, _) = project.run("audit app --db db");
    assert!(
        status == 1 && text.contains("such as a; install first") && text.contains("with 1 more not audited"),
        "{text}"
    );
}
