//! Which copies an advisory applies to.

use serde_json::{Value, json};

use super::{Project, advisory, rows, with, with_events};

const VERSIONS: [&str; 8] = ["0.0.0-a", "0.9.0", "1.0.0-rc.1", "1.0.0", "1.1.0", "1.2.0", "2.0.0-rc.1", "2.0.0+build"];

/// Returns those of [`VERSIONS`] that an advisory about `a` affects. An uncertain one ends in `?`.
fn affected(advisory: Value) -> String {
    let copies: Vec<_> = (0..).zip(VERSIONS).map(|(n, version)| format!("p{n}/node_modules/a@{version}")).collect();
    let project = Project::new("", &copies.iter().map(String::as_str).collect::<Vec<_>>(), &[advisory]);
    let mut found = project.findings("path version uncertain");
    found.sort();
    found.iter().map(|row| row.split_once(' ').unwrap().1.replace(" true", "?")).collect::<Vec<_>>().join(" ")
}

#[test]
fn ranges_are_read_as_the_schema_defines_them() {
    for (events, expected) in [
        ("introduced=0 fixed=1.0.0", "0.0.0-a 0.9.0 1.0.0-rc.1"),
        ("fixed=2.0.0 introduced=1.2.0 fixed=1.0 introduced=0.9", "0.9.0 1.0.0-rc.1 1.2.0 2.0.0-rc.1"),
        ("introduced=1 last_affected=1.1.0", "1.0.0 1.1.0"),
        ("introduced=1.1.0 last_affected=1.1.0", "1.1.0"),
        ("introduced=1.0.0 limit=1.1.0 limit=2.0.0", "1.0.0 1.1.0 1.2.0 2.0.0-rc.1"),
        ("introduced=1.2.0 limit=1.1.0 limit=*", "1.2.0 2.0.0-rc.1 2.0.0+build"),
        ("introduced=1.0.0 fixed=1.1.0 introduced=1.1.0 fixed=1.2.0", "1.0.0 1.1.0"),
        ("introduced=1.0.0 fixed=1.0.0", ""),
        ("introduced=v2.0.0-beta fixed=2.0.1", "2.0.0-rc.1 2.0.0+build"),
    ] {
        let event = |written: &str| written.split_once('=').map(|(name, version)| json!({name: version}));
        assert_eq!(
            affected(with_events("A", "a", events.split(' ').filter_map(event).collect())),
            expected,
            "{events}"
        );
    }
    let listed = with(advisory("A", "a"), "affected/0/versions", json!(["1.1.0", "2.0.0"]));
    assert_eq!(affected(with(listed, "affected/0/ranges", Value::Null)), "1.1.0 2.0.0+build");
}

#[test]
fn a_range_in_doubt_gives_an_uncertain_finding() {
    let open = with_events("A", "a", json!([{"introduced": "1.1.0"}]));
    let noted = with(open, "affected/0/database_specific/last_known_affected_version_range", json!("< 1.2.0"));
    assert_eq!(affected(noted), "1.1.0 1.2.0? 2.0.0-rc.1? 2.0.0+build?");
    let odd = affected(with_events("A", "a", json!([{"introduced": "0"}, {"fixed": "next week"}])));
    assert_eq!(odd.matches('?').count(), VERSIONS.len());
}

#[test]
fn withdrawn_entries_and_other_ecosystems_do_not_apply() {
    let withdrawn = with(advisory("W", "a"), "withdrawn", json!("2026-01-01T00:00:00Z"));
    let python = with(advisory("P", "a"), "affected/0/package/ecosystem", json!("PyPI"));
    let retracted = with(with(withdrawn.clone(), "id", json!("R")), "modified", json!("2026-02-01T00:00:00Z"));
    let project =
        Project::new("", &["a@1.0.0"], &[withdrawn, python, advisory("R", "a"), retracted, advisory("A", "a")]);
    assert_eq!(project.findings("id"), ["A"]);
}

#[test]
fn aliases_of_each_other_make_one_finding_with_the_fix_that_suits_all() {
    let later = with_events("OTHER-1", "a", json!([{"introduced": "0"}, {"fixed": "2.1.0"}]));
    let advisories = [
        with(advisory("GHSA-aaaa", "a"), "aliases", json!(["CVE-1"])),
        with(
            with(later, "aliases", json!(["CVE-1"])),
            "severity",
            json!([{"score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}]),
        ),
        advisory("GHSA-bbbb", "a"),
    ];
    assert_eq!(
        Project::new("", &["a@1.0.0"], &advisories).findings("id aliases severity fixed"),
        [r#"GHSA-aaaa ["CVE-1","OTHER-1"] critical 2.1.0"#, "GHSA-bbbb [] unknown 2.0.0"]
    );
}

#[test]
fn the_fix_is_the_lowest_fixed_version_after_the_copy() {
    let events = json!([{"introduced": "0"}, {"fixed": "1.0.5"}, {"introduced": "1.1.0"}, {"fixed": "3.0.0"}, {"introduced": "4.0.0"}]);
    let copies = ["a@1.0.0", "b/node_modules/a@1.1.0", "c/node_modules/a@4.0.0"];
    assert_eq!(
        Project::new("", &copies, &[with_events("A", "a", events)]).findings("version fix"),
        ["1.0.0 node-scan fix npm a --to '^1.0.5'", "1.1.0 node-scan fix npm a --to '^3.0.0' --allow-major", "4.0.0"]
    );
}

#[test]
fn a_package_under_an_alias_counts_by_its_real_name() {
    let project = Project::new("", &[], &[advisory("A", "real"), advisory("B", "alias"), advisory("C", "locked")]);
    let dependencies = json!({"alias": "npm:real@1", "locked": "npm:real@1"});
    project.write("app/package.json", json!({"name": "app", "dependencies": dependencies}));
    project.write("app/node_modules/alias/package.json", json!({"name": "real", "version": "1.0.0"}));
    let packages = json!({
        "": {"dependencies": dependencies},
        "node_modules/alias": {"name": "real", "version": "1.0.0"},
        "node_modules/locked": {"name": "real", "version": "1.5.0"},
    });
    project.write("app/package-lock.json", json!({"lockfileVersion": 3, "packages": packages}));
    let mut found = project.findings("id path");
    found.sort();
    assert_eq!(found, ["A /node_modules/alias", "A /package-lock.json!/real@1.5.0"]);
}

#[test]
fn a_bundled_package_without_a_version_is_uncertain_in_each_bundle() {
    let project = Project::new("require('./one')", &[], &[advisory("A", "a"), advisory("B", "b"), advisory("C", "c")]);
    let sources = [
        "node_modules/a/i.js",
        "node_modules/.pnpm/b@1.0.0/node_modules/b/i.js",
        "node_modules/.pnpm/c@2.0.0/node_modules/c/i.js",
    ];
    for name in ["one", "two"] {
        project.write(&format!("app/{name}.js"), format!("//# sourceMappingURL={name}.js.map"));
        project.write(&format!("app/{name}.js.map"), json!({"version": 3, "mappings": "", "sources": sources}));
    }
    assert_eq!(
        project.findings("path reach doubt fix"),
        [
            "/one.js!/b@1.0.0 possible",
            "/one.js!/a possible no-version",
            "/two.js!/b@1.0.0 not-loaded",
            "/two.js!/a not-loaded no-version"
        ]
    );
}

#[test]
fn a_project_is_a_finding_only_as_a_published_tarball() {
    let project = Project::new("", &[], &[advisory("A", "app")]);
    let audit = project.json("audit app --db db --format json");
    assert!(audit["findings"] == json!([]) && audit["gaps"][0].as_str().unwrap().contains("app@1.0.0"));
    let mut tarball = tar::Builder::new(Vec::new());
    tarball.append_dir_all("package", project.path().join("app")).unwrap();
    std::fs::write(project.path().join("app.tar"), tarball.into_inner().unwrap()).unwrap();
    assert_eq!(rows(&project.json("audit app.tar --db db --format json")["findings"], "id path reach"), ["A / called"]);
}
