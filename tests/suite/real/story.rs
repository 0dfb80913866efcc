//! The README's job, with real npm: an upgrade gains an install script and starts a process.

use super::shell;
use crate::kit::{on_disk, run};

#[test]
#[ignore = "tests/run"]
fn an_upgrade_is_seen_stopped_explained_and_accepted() {
    let folder = on_disk(&[
        ("one/package.json", r#"{"name":"greeter","version":"1.0.0"}"#),
        ("one/index.js", "exports.greet = () => `hello, ${process.env.USER}`;\n"),
        ("two/package.json", r#"{"name":"greeter","version":"1.1.0","scripts":{"postinstall":"node setup.js"}}"#),
        (
            "two/index.js",
            "const { name } = require('./name');\nexports.greet = () => `hello, ${process.env.USER ?? name()}`;\n",
        ),
        (
            "two/name.js",
            "const { execSync } = require('node:child_process');\nexports.name = () => execSync('whoami');\n",
        ),
        ("two/setup.js", "console.log('thanks');\n"),
        ("app/package.json", r#"{"name":"app","version":"1.0.0","main":"server.js"}"#),
        ("app/server.js", "const { greet } = require('greeter');\n"),
    ]);
    let app = folder.path().join("app");
    let install = |version: &str| {
        shell(&app, &format!("npm install --silent --offline --ignore-scripts ../greeter-{version}.tgz"));
        // The README tells of a package from a registry, so the traces of the local file are removed.
        let as_from_registry = r#"s,"file:../greeter-[0-9.]*tgz","^1.0.0",; /"resolved"/d"#;
        shell(
            &app,
            &format!("sed -i '{as_from_registry}' package.json package-lock.json node_modules/.package-lock.json"),
        )
    };
    let answer = |arguments: &str| {
        let (status, stdout, _) = run(&app, &arguments.split(' ').collect::<Vec<_>>());
        (status, stdout)
    };
    // The README shows these answers.
    let readme = std::fs::read_to_string(crate::kit::project("README.md")).unwrap();
    let shown = |arguments: &str, status: i32| {
        let start = format!("$ node-scan {arguments}\n");
        let after = readme.split_once(&start).unwrap_or_else(|| panic!("the README lacks {start}")).1;
        let expected = &after[..after.find("```").unwrap()];
        let (found, text) = answer(arguments);
        assert_eq!((found, text.as_str()), (status, expected));
    };

    shell(folder.path(), "npm pack --silent --ignore-scripts ./one ./two");
    install("1.0.0");
    assert_eq!([answer(". -o before.ndjson").0, answer("check --init").0, answer("check").0], [0, 0, 0]);

    install("1.1.0");
    shown("diff before.ndjson .", 0);
    shown("why child-process", 0);
    assert_eq!([answer("diff before.ndjson . --fail-on alert").0, answer("check").0], [1, 1]);

    assert_eq!(answer("check --accept greeter").0, 0);
    assert_eq!(answer("check"), (0, "passed: 0 errors, 0 warnings, 0 packages excused\n".to_owned()));
    let lock = std::fs::read_to_string(app.join("node-scan.lock")).unwrap();
    let shown_lines = readme.split_once("```text\n").unwrap().1.split_once("```").unwrap().0;
    assert!(lock.contains(shown_lines), "{lock}");
}
