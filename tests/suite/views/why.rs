use node_scan::MemoryTree;
use node_scan::views::Why;

use super::{app, hostile_tree, inventory, lines, with};

fn why(tree: MemoryTree, query: &str) -> Vec<String> {
    // The warnings about what was not read have tests of their own.
    let mut lines = lines(&Why::new(&inventory(tree), query, None).unwrap());
    lines.retain(|line| !line.starts_with("warning: "));
    lines
}

const SPAWN: &str = "require('child_process').exec(x)";

#[test]
fn a_capability_has_both_chains_down_to_its_line() {
    let expected = [
        "helper@2.0.0 runtime, node_modules/helper",
        "installed by app@1.0.0 → lib@1.0.0 (^1.0.0) → helper@2.0.0 (^2)",
        "reached from index.js (package-main)",
        "index.js:1:1 requires node_modules/lib/index.js",
        "node_modules/lib/index.js:1:1 requires node_modules/helper/index.js",
        "child-process node_modules/helper/index.js:2:1 child_process.exec \"ls\"",
    ];
    let inventory = inventory(hostile_tree());
    for query in
        ["child-process", "child_process", "node:child_process", "child_process.exec", "capability-child-process"]
    {
        assert_eq!(lines(&Why::new(&inventory, query, Some("helper@2")).unwrap()), expected, "{query}");
    }
}

#[test]
fn a_package_a_file_and_a_bundled_package_can_be_asked_for() {
    for query in ["helper", "helper@^2", "node_modules/helper", "./node_modules/helper/index.js", "helper/index.js:2:1"]
    {
        let answer = why(hostile_tree(), query);
        assert!(
            answer[4].ends_with("requires node_modules/helper/index.js")
                && answer.iter().any(|line| line.starts_with("child-process")),
            "{answer:?}"
        );
    }
    let expected = [
        "hidden runtime, inside dist/out.js",
        "installed by app@1.0.0 → hidden (bundled)",
        "loaded from dist/out.js (bundle-entrypoint)",
        "network node_modules/hidden/index.js:1:1 net.connect (in dist/out.js)",
        "through dist/out.js holds node_modules/hidden/index.js",
    ];
    assert_eq!(why(hostile_tree(), "hidden"), expected);
    assert_eq!(why(hostile_tree(), "helpr"), ["No record names the package helpr.", "See also: helper@2.0.0"]);
    assert!(
        Why::new(&inventory(hostile_tree()), "vm", Some("helpr"))
            .unwrap_err()
            .to_string()
            .ends_with("try helper@2.0.0")
    );
    assert!(why(hostile_tree(), "evil")[0].ends_with("node_modules/evil"), "a package goes by its folder's name too");
    assert_eq!(why(hostile_tree(), "vm"), ["No package was seen to run code through vm."]);
    assert_eq!(why(with(hostile_tree(), "vm@1.0.0", "", ""), "vm")[1], "See also: package:vm");
}

#[test]
fn the_shortest_sure_chain_wins_and_production_installs_first() {
    let tree = app(
        r#""dependencies":{"b":"1"},"devDependencies":{"a":"1"}"#,
        "require('./long'); require('./short'); require.resolve('a')",
    )
    .file("long.js", "require('./longer')")
    .file("longer.js", "require('a')")
    .file("short.js", "require('a')");
    let answer = why(with(with(tree, "a@1.0.0", "", ""), "b@1.0.0", r#""dependencies":{"a":"1"}"#, ""), "a");
    assert_eq!(answer[1], "installed by app@1.0.0 → b@1.0.0 (1) → a@1.0.0 (1)");
    assert_eq!(answer[4..], ["index.js:1:20 requires short.js", "short.js:1:1 requires node_modules/a/index.js"]);
}

#[test]
fn without_a_chain_it_says_what_could_hide_one() {
    let hider = |code: &str| {
        let tree = app(r#""main":"main.ts","dependencies":{"plugin-a":"1"}"#, "")
            .file("main.ts", code)
            .file("unreached.js", "require(x)");
        let tree =
            with(with(tree, "plugin-a@1.0.0", r#""dependencies":{"b":"1"}"#, "require('b')"), "b@1.0.0", "", SPAWN);
        let answer = why(tree.file("broken.js", "let let let"), "child-process");
        assert!(answer[2].starts_with("reached from no known chain"), "{answer:?}");
        assert_eq!(answer[2].contains("no dynamic load"), answer.len() == 4);
        answer[3..answer.len() - 1].iter().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    };
    crate::kit::table(
        &[
            ("import type { T } from 'plugin-a'", &[]),
            ("require('other-' + name)", &[]),
            ("require('./locales/' + name)", &[]),
            ("require(name)", &["main.ts:1:1"]),
            ("load(require)", &["main.ts:1:6"]),
            ("require('./broken.js')", &["broken.js"]),
        ],
        hider,
    );
}

#[test]
fn requiring_a_manifest_does_not_run_its_scripts() {
    let tree = with(
        app(r#""dependencies":{"a":"1"}"#, "require('a/package.json')"),
        "a@1.0.0",
        r#""scripts":{"install":"node -e 'eval(x)'"}"#,
        "",
    );
    assert!(why(tree, "eval")[2].starts_with("reached from node_modules/a/package.json (package-install-script"));
}
