//! Each view says what the scan did not read, and stays quiet where all was read.

use node_scan::views::{Check, Diff, Inventory, Policy, Sbom, SpecVersion, Summary, Why};
use node_scan::{MemoryTree, Options, Scanner, Selection};
use serde_json::{Value, json};

use super::{app, inventory, lines, with};
use crate::kit::{on_disk, run, scan_tree, table};

const BROKEN: &str = "function f(a) { ) }";
const NO_MAP: &str = "run()\n//# sourceMappingURL=gone.map";

fn clean() -> MemoryTree {
    let tree = app(r#""dependencies":{"a":"1"},"devDependencies":{"tool":"1"}"#, "require('a')");
    with(with(tree, "a@1.0.0", "", "eval(x)"), "tool@1.0.0", "", "")
}

fn without(glob: &str, tree: MemoryTree) -> Inventory {
    let mut options = Options::default();
    options.selection = Selection::new(&[], &[glob.to_owned()]).unwrap();
    Inventory::of(&Scanner::new(options).unwrap().scan(&tree.build()))
}

/// The scan as a release before `analysis` wrote it.
fn of_earlier_release(tree: MemoryTree) -> Inventory {
    let added = regex::Regex::new(r#","analysis":2|,"fileSha256":"\w+""#).unwrap();
    Inventory::read(added.replace_all(&scan_tree(tree).text, "").as_bytes()).unwrap()
}

fn check(inventory: &Inventory, policy: &str) -> Check {
    Check::new(inventory, &Policy::parse(policy.as_bytes(), "p.toml").unwrap(), &[]).unwrap()
}

fn warnings(inventory: &Inventory, query: &str, within: Option<&str>) -> Vec<String> {
    let lines = lines(&Why::new(inventory, query, within).unwrap());
    lines.into_iter().filter(|line| line.starts_with("warning") || line.starts_with("also")).collect()
}

fn bill(inventory: &Inventory) -> Value {
    serde_json::to_value(Sbom::new(inventory, SpecVersion::V1_5).unwrap()).unwrap()
}

#[test]
fn a_tree_that_was_read_whole_gives_no_warning() {
    let map = json!({"version": 3, "sources": ["b.ts"], "mappings": ""}).to_string();
    let compiled = inventory(clean().file("b.js", "run()\n//# sourceMappingURL=b.js.map").file("b.js.map", map));
    let diff = Diff::new(&inventory(clean()), &compiled).unwrap();
    assert_eq!(lines(&diff), ["no alerts, no gains, no losses"]);
    assert_eq!(serde_json::to_value(&diff).unwrap().as_object().unwrap().len(), 7);
    assert!(check(&compiled, "[[deny]]\npackage = 'left-pad'").gaps.is_empty());
    for query in ["a", "left-pad", "eval", "vm", "index.js"] {
        assert_eq!(warnings(&compiled, query, None), [""; 0], "{query}");
    }
    assert_eq!(bill(&compiled).get("compositions"), None);
}

#[test]
fn a_file_that_is_unread_on_both_sides_is_named_in_every_format() {
    let side = || inventory(clean().file("b.js", BROKEN).file("@c.js", BROKEN));
    let diff = Diff::new(&side(), &side()).unwrap();
    let warning = "2 unchanged files could not be analysed whole on either side, such as";
    assert_eq!(lines(&diff), [&format!("warning: {warning} @c.js"), "also b.js", "no alerts, no gains, no losses"]);
    assert!(diff.markdown().contains(&format!("{warning} `@c.js`")) && diff.markdown().contains("- `b.js`"));
    let answer = serde_json::to_value(&diff).unwrap();
    assert_eq!(answer["gaps"], json!([format!("{warning} @c.js")]));
    assert_eq!(answer["unread"]["files"][1]["path"], "/b.js");
}

#[test]
fn an_unread_file_that_changed_is_a_gain() {
    for (file, old, new) in [
        ("b.js", BROKEN, "function f(a) { eval(a) ) }"),
        ("b.node", "one", "two"),
        ("b.wasm", "one", "two"),
        ("node_modules/a/b/package.json", "{1", "{2"),
    ] {
        let diff = Diff::new(&inventory(clean().file(file, old)), &inventory(clean().file(file, new))).unwrap();
        assert!(diff.gains.len() == 1 && diff.gains[0].changed, "{file}: {diff:?}");
        assert!(diff.losses.is_empty() && diff.gaps.is_empty(), "{file}: {diff:?}");
    }
    // The code beside a broken map was read, so a change of the map hides nothing that runs.
    let mapped = |map| inventory(clean().file("b.js", "//# sourceMappingURL=b.js.map").file("b.js.map", map));
    let diff = Diff::new(&mapped("{1"), &mapped("{2")).unwrap();
    assert!(diff.gains.is_empty() && diff.unread.files.len() == 1, "{diff:?}");

    let folder = on_disk(&[("old/b.js", BROKEN), ("same/b.js", BROKEN), ("new/b.js", "eval(a) )")]);
    let status = |new| run(folder.path(), &["diff", "old", new, "--exit-code"]).0;
    assert_eq!((status("same"), status("new")), (0, 1));
}

#[test]
fn a_damaged_input_is_a_gain_even_beside_another() {
    let archive = crate::inputs::tar(&crate::properties::every_kind(), "app");
    let cut = crate::kit::scan_with(&MemoryTree::input("a.tar", &archive[..3_000]).unwrap(), 1).text;
    let cut = Inventory::read(cut.as_bytes()).unwrap();
    assert!(Diff::new(&cut, &cut).unwrap().gains.iter().any(|gain| gain.subject == "ERR_NODE_ARCHIVE_INVALID"));
}

#[test]
fn a_further_problem_of_an_archive_is_a_gain() {
    let side = |names: &[&str]| {
        let mut archive = tar::Builder::new(Vec::new());
        for name in ["package/index.js"].iter().chain(names) {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_size(0);
            header.set_cksum();
            archive.append(&header, std::io::empty()).unwrap();
        }
        let tree = MemoryTree::input("a.tar", &archive.into_inner().unwrap()).unwrap();
        Inventory::read(crate::kit::scan_with(&tree, 1).text.as_bytes()).unwrap()
    };
    let same = Diff::new(&side(&["../a.js"]), &side(&["../a.js"])).unwrap();
    assert!(same.gains.is_empty() && same.gaps[0].contains("may have changed"), "{same:?}");
    assert_eq!(Diff::new(&side(&["../a.js"]), &side(&["../a.js", "../b.js"])).unwrap().gains.len(), 1);
}

#[test]
fn a_diff_against_an_earlier_release_warns_and_claims_no_change_that_it_cannot_know() {
    let old = of_earlier_release(clean().file("b.js", BROKEN));
    let diff = Diff::new(&old, &inventory(clean().file("b.js", ")"))).unwrap();
    assert!(diff.gains.is_empty());
    assert_eq!(serde_json::to_value(&diff).unwrap()["analysis"], json!({"old": 1, "new": 2}));
    assert!(diff.gaps[0].ends_with("and may have changed, such as b.js"), "{:?}", diff.gaps);
    assert!(diff.gaps[1].contains("analysis 1") && diff.markdown().contains("analysis 2"), "{:?}", diff.gaps);
    assert_eq!(Diff::new(&old, &old).unwrap().analysis, None);
}

#[test]
fn a_diff_names_the_bundles_that_changed_and_the_code_that_is_not_there() {
    let side = |code: &str| inventory(clean().file("same.js", NO_MAP).file("main.js", format!("{code};{NO_MAP}")));
    assert_eq!(Diff::new(&side("a"), &side("b")).unwrap().unread.bundles, ["/main.js"]);
    assert!(Diff::new(&side("a"), &side("a")).unwrap().gaps.is_empty());

    let uninstalled = inventory(app(r#""dependencies":{"a":"1"}"#, ""));
    assert_eq!(Diff::new(&uninstalled, &uninstalled).unwrap().unread.packages, ["a"]);
}

#[test]
fn every_view_says_that_a_glob_left_files_out() {
    let (whole, part) = (inventory(clean()), without("node_modules/a/*.js", clean()));
    assert!(Diff::new(&whole, &part).unwrap().gaps[0].starts_with("only the new scan left files out"));
    assert!(Diff::new(&part, &whole).unwrap().gaps[0].starts_with("only the old scan left files out"));
    assert!(check(&part, "[[deny]]\ncapability = 'eval'").unread.filtered);
    for query in ["eval", "a", "left-pad", "index.js", "./gone.js"] {
        assert_eq!(warnings(&part, query, None), ["warning: the scan left files out with --include or --exclude"]);
    }
    let composition = json!({"bom-ref": "node-scan:left-out", "aggregate": "incomplete", "assemblies": ["/"]});
    assert_eq!(bill(&part)["compositions"], json!([composition]));
}

#[test]
fn check_names_the_bundles_in_which_a_rule_could_miss_a_package() {
    let inventory = inventory(clean().file("node_modules/tool/all.js", NO_MAP).file("out/main.js", NO_MAP));
    let both = ["/out/main.js", "/node_modules/tool/all.js"];
    table(
        &[
            ("package = 'left-pad'", &both),
            ("package = 'left-pad'\ncapability = 'vm'", &both),
            ("package = 'left-pad'\nscope = 'production'", &both[..1]),
            ("package = 'left-pad'\npath = '/node_modules'", &both[1..]),
            ("package = 'left-pad'\n[[allow]]\nscope = 'dev'\nreason = 'r'", &both[..1]),
            ("capability = 'vm'", &[]),
            ("package = 'left-pad'\ndiagnostic = '*'", &[]),
        ],
        |rule| check(&inventory, &format!("[[deny]]\n{rule}")).unread.bundles,
    );
    let check = check(&inventory, "[[deny]]\npackage = 'left-pad'");
    let warning = "warning: 2 bundles without a source map could hide a denied package, such as out/main.js";
    let verdict = "passed: 0 errors, 1 warning, 0 packages excused";
    assert_eq!(lines(&check), [warning, "also node_modules/tool/all.js", verdict]);
    let log = serde_json::to_value(check.sarif("app")).unwrap();
    let places = &log["runs"][0]["invocations"][0]["toolExecutionNotifications"][0]["locations"];
    assert_eq!(places[1]["physicalLocation"]["artifactLocation"]["uri"], "app/out/main.js");
}

#[test]
fn the_files_that_a_compiler_made_of_a_dependency_are_no_bundles() {
    let pair = |tree: MemoryTree, folder: &str, code: &str| {
        tree.file(&format!("{folder}/b.js"), format!("{code};{NO_MAP}")).file(&format!("{folder}/c.js"), NO_MAP)
    };
    let tree = pair(pair(clean(), "node_modules/a", "require('./c')"), "node_modules/tool", "require('a/c')");
    let tree = tree.file("node_modules/a/all.js", NO_MAP);
    let bundles = Why::new(&inventory(pair(tree, "out", "require('./c')")), "left-pad", None).unwrap().unread.bundles;
    assert_eq!(
        bundles,
        ["/out/b.js", "/out/c.js", "/node_modules/a/all.js", "/node_modules/tool/b.js", "/node_modules/tool/c.js"]
    );
}

#[test]
fn why_warns_only_of_what_bears_on_the_query() {
    let inventory = inventory(clean().file("node_modules/tool/b.js", BROKEN).file("node_modules/a/all.js", NO_MAP));
    let file = "warning: 1 file could not be analysed whole, such as node_modules/tool/b.js";
    let bundle =
        |what| format!("warning: 1 bundle without a source map could hide {what}, such as node_modules/a/all.js");
    assert_eq!(warnings(&inventory, "left-pad", None), [&bundle("it"), file]);
    assert_eq!(warnings(&inventory, "tool", None), [&bundle("another copy"), file]);
    assert_eq!(warnings(&inventory, "a", None), [""; 0]);
    assert_eq!(warnings(&inventory, "vm", None), [file]);
    assert_eq!(warnings(&inventory, "vm", Some("a")), [""; 0]);
    assert_eq!(warnings(&inventory, "tool/b.js", None), [file]);
    assert_eq!(warnings(&inventory, "./index.js", None), [""; 0]);
    assert!(Why::new(&inventory, "vm", Some("left-pad")).unwrap_err().to_string().contains("not all was read"));

    let uninstalled = super::inventory(app(r#""dependencies":{"a":"1","b":"1"}"#, ""));
    assert_eq!(Why::new(&uninstalled, "b", None).unwrap().unread.packages, ["b", "a"]);
    assert_eq!(Why::new(&uninstalled, "eval", None).unwrap().unread.packages, ["a", "b"]);
}

#[test]
fn a_bill_says_which_of_its_components_may_hold_more() {
    let lock = json!({"lockfileVersion": 3, "packages": {"": {}, "node_modules/locked": {"version": "1.0.0"}}});
    let tree = with(clean(), "b@1.0.0", r#""dependencies":{"gone":"1"}"#, "")
        .file("package-lock.json", lock.to_string())
        .file("node_modules/tool/b.js", BROKEN)
        .file("node_modules/a/all.js", NO_MAP);
    let bill = bill(&inventory(tree));
    let expected = json!([
        {"bom-ref": "node-scan:unread-files", "aggregate": "incomplete", "assemblies": ["/node_modules/tool"]},
        {"bom-ref": "node-scan:missing-dependencies", "aggregate": "incomplete", "dependencies": ["/node_modules/b"]},
        {"bom-ref": "node-scan:locked-only", "aggregate": "unknown", "assemblies": ["/package-lock.json!/locked@1.0.0"]},
        {"bom-ref": "node-scan:unmapped-bundles", "aggregate": "unknown", "assemblies": ["/node_modules/a"]},
    ]);
    assert_eq!(bill["compositions"], expected);
    let properties = bill["metadata"]["properties"].as_array().unwrap();
    assert!(properties.contains(&json!({"name": "node-scan:unmapped-bundle", "value": "/node_modules/a/all.js"})));

    // A file outside any package has no component to refer to.
    let loose = self::bill(&inventory(crate::kit::tree(&[("b.js", BROKEN)])));
    assert_eq!(loose["compositions"], json!([{"bom-ref": "node-scan:unread-files", "aggregate": "incomplete"}]));
}

/// Returns whether the summary says that the one package that can use the network does so only in its tests.
fn only_in_tests(tree: MemoryTree) -> bool {
    let summary = serde_json::to_value(Summary::new(&inventory(tree)).unwrap()).unwrap();
    let holders = summary["production"]["network"].as_array().unwrap();
    assert_eq!(holders.len(), 1);
    holders[0]["onlyInTests"] == true
}

#[test]
fn a_file_is_only_a_test_if_nothing_else_loads_or_offers_it() {
    let dependency = |fields, code| {
        with(app(r#""dependencies":{"a":"1"}"#, ""), "a@1.0.0", fields, code)
            .file("node_modules/a/test/net.js", "fetch(x)")
            .file("node_modules/a/test/run.js", "require('./net')")
    };
    for (fields, code, expected) in [
        ("", "", true),
        ("", "require('./test/net')", false),
        ("", "require('./test/run')", false),
        ("", "require('./test/' + name)", false),
        (r#""main":"test/run""#, "", false),
        (r#""exports":{".":{"import":"./test/run.js"}}"#, "", false),
        (r#""exports":{"./t/*":"./test/*.js"}"#, "", false),
        (r#""exports":{"./*":"./*"}"#, "", true),
        (r#""bin":"test/run.js""#, "", false),
        (r#""scripts":{"install":"node test/run.js"}"#, "", false),
        (r#""scripts":{"test":"node test/run.js"}"#, "", true),
    ] {
        assert_eq!(only_in_tests(dependency(fields, code)), expected, "{fields} {code}");
    }
    assert!(!only_in_tests(dependency("", "").file("lib/b.js", "require('a/test/run')")));
    assert!(only_in_tests(dependency("", "").file("test/b.js", "require('a/test/run')")));
    assert!(only_in_tests(dependency("", "").file("b.ts", "import type { T } from 'a/test/run'")));

    let project = |fields| app(fields, "").file("examples/net.js", "#!/usr/bin/env node\nfetch(x)");
    assert!(!only_in_tests(project(r#""main":"examples/net.js""#)));
    assert!(!only_in_tests(project(r#""scripts":{"start":"node examples/net.js"}"#)));
    assert!(only_in_tests(project(r#""scripts":{"test:net":"node examples/net.js"}"#)));
}
