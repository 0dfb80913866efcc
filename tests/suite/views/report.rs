//! The data of `report`. The page itself is tested in a browser, by `tests/tools/browser/`.

use node_scan::MemoryTree;
use node_scan::views::{Inventory, Report, Why};
use serde_json::{Value, json};

use super::{app, hostile_tree, inventory, with};
use crate::kit::{scan_tree, table, tree};

const SPAWNS: &str = "require('child_process').exec('ls');";

fn data(inventory: &Inventory) -> Value {
    serde_json::to_value(Report::new(inventory).unwrap()).unwrap()
}

fn row<'d>(data: &'d Value, name: &str) -> &'d Value {
    data["packages"].as_array().unwrap().iter().find(|row| row["package"]["name"] == name).unwrap()
}

/// A project in which each package needs and loads the next.
fn chain(length: usize) -> MemoryTree {
    let link = |tree, number: usize| {
        let next = number + 1;
        let (fields, code) = (format!(r#""dependencies":{{"p{next}":"*"}}"#), format!("require('p{next}');{SPAWNS}"));
        with(tree, &format!("p{number}@1.0.0"), &fields, &code)
    };
    (0..length).fold(app(r#""dependencies":{"p0":"*"}"#, "require('p0')"), link)
}

#[test]
fn the_json_has_the_chains_that_why_gives() {
    let inventory = inventory(hostile_tree());
    let data = data(&inventory);
    for name in ["app", "helper", "hidden", "tool"] {
        let why = serde_json::to_value(Why::new(&inventory, name, None).unwrap()).unwrap();
        for part in ["/installedBy", "/dependents", "/loaded/chain", "/capabilities/0/route/chain"] {
            assert_eq!(row(&data, name).pointer(part), why["answers"][0].pointer(part), "{name} {part}");
        }
    }
    assert_eq!(row(&data, "helper")["installedBy"].as_array().unwrap().len(), 3);
}

#[test]
fn the_chain_of_a_capability_leads_to_its_first_evidence() {
    let tree = app(r#""main":"index.js""#, "require('./a'); require('./b')")
        .file("a.js", "process.dlopen(module, name)")
        .file("b.js", "require('./b.node')");
    let data = data(&inventory(tree));
    let proofs = row(&data, "app")["capabilities"].as_array().unwrap();
    let native = proofs.iter().find(|proof| proof["capability"] == "native").unwrap();
    assert!(native["evidence"][0]["path"] == "/b.js" && native["evidence"][1]["path"] == "/a.js", "{native}");
    assert_eq!(native["route"]["chain"]["hops"][0]["to"], "/b.js");
}

#[test]
fn ten_times_the_chain_gives_about_ten_times_the_report() {
    let sizes = |length| {
        let report = Report::new(&inventory(chain(length))).unwrap();
        [report.html().len(), serde_json::to_string(&report).unwrap().len()]
    };
    let (small, large) = (sizes(120), sizes(1_200));
    assert!(large[0] < 11 * small[0] && large[1] < 11 * small[1], "{small:?} {large:?}");
}

#[test]
fn the_json_says_where_it_cuts_a_chain() {
    let data = data(&inventory(chain(102)));
    let (whole, cut) = (row(&data, "p98"), row(&data, "p101"));
    assert_eq!(whole["installedBy"].as_array().unwrap().len(), 100);
    assert!(whole.get("installedByIsCut").is_none() && whole["loaded"].get("chainIsCut").is_none());
    assert!(cut["installedByIsCut"] == true && cut["loaded"]["chainIsCut"] == true);
    assert_eq!(cut["loaded"]["chain"]["entrypoint"]["path"], "/index.js");
    assert_eq!(cut["loaded"]["chain"]["hops"][0]["to"], "/node_modules/p101/index.js");
}

/// A tree with one bundle, which starts with `banner`. Each word of `sources` is a folder of the package `twin` below
/// `node_modules`, then `=` and a version if the map has its manifest, and then `+` if its code starts a process.
fn bundle(banner: &str, sources: &str) -> MemoryTree {
    let (mut names, mut contents) = (Vec::new(), Vec::new());
    for source in sources.split(' ') {
        let plain = source.trim_end_matches('+');
        let (folder, version) = plain.split_once('=').unwrap_or((plain, ""));
        names.push(format!("node_modules/{folder}/index.js"));
        contents.push(if source.ends_with('+') { SPAWNS.to_owned() } else { "1".to_owned() });
        if !version.is_empty() {
            names.push(format!("node_modules/{folder}/package.json"));
            contents.push(json!({"name": "twin", "version": version}).to_string());
        }
    }
    let map = json!({"version": 3, "mappings": "", "sources": names, "sourcesContent": contents}).to_string();
    let code = format!("{banner}\nvar __commonJS = 1;\n//# sourceMappingURL=out.js.map");
    tree(&[("out.js", &code), ("out.js.map", &map)])
}

/// The version of each bundled package, with `+` if it is given a capability.
fn bundled(inventory: &Inventory) -> Vec<String> {
    let show = |row: &Value| {
        let mark = if row["capabilities"] == json!([]) { "" } else { "+" };
        format!("{}{mark}", row["package"]["version"].as_str().unwrap_or("unknown"))
    };
    let data = data(inventory);
    data["packages"].as_array().unwrap().iter().filter(|row| row["package"]["origin"] == "bundled").map(show).collect()
}

#[test]
fn a_capability_goes_to_the_copy_that_has_it() {
    let rows: &[(&str, &[&str])] = &[
        ("twin=1.0.0+", &["1.0.0+"]),
        ("twin=1.0.0 a/node_modules/twin=2.0.0+", &["1.0.0", "2.0.0+"]),
        ("twin=1.0.0 a/node_modules/twin=1.0.0+", &["1.0.0+"]),
        ("twin=1.0.0 a/node_modules/twin+", &["unknown+", "1.0.0"]),
        ("twin=1.0.0+ a/node_modules/twin", &["unknown", "1.0.0+"]),
        ("twin a/node_modules/twin+", &["unknown+"]),
        ("twin+ .pnpm/twin@1.0.0/node_modules/twin", &["unknown+", "1.0.0"]),
    ];
    table(rows, |sources| bundled(&inventory(bundle("", sources))));
}

#[test]
fn a_banner_gives_its_version_only_to_the_one_copy_that_lacks_one() {
    let rows: &[(&str, &[&str])] = &[
        ("twin+", &["2.0.0+"]),
        ("twin=1.0.0 a/node_modules/twin+", &["1.0.0", "2.0.0+"]),
        ("twin a/node_modules/twin+", &["unknown+", "2.0.0"]),
    ];
    table(rows, |sources| bundled(&inventory(bundle("/*! twin v2.0.0 | MIT License */", sources))));
}

#[test]
fn a_package_keeps_its_own_code_when_it_bundles_another_version_of_itself() {
    let sources = ["../src/own.js", "../node_modules/.pnpm/twin@1.0.0/node_modules/twin/index.js"];
    let map = json!({"version": 3, "mappings": "", "sources": sources, "sourcesContent": [SPAWNS, "1"]});
    let tree = with(tree(&[]), "twin@2.0.0", "", "")
        .file("node_modules/twin/dist/out.js", "//# sourceMappingURL=out.js.map")
        .file("node_modules/twin/dist/out.js.map", map.to_string());
    assert_eq!(bundled(&inventory(tree)), ["1.0.0"]);
}

#[test]
fn a_scan_that_names_no_folders_gives_a_capability_to_neither_version() {
    let scan = scan_tree(bundle("", "twin=1.0.0 a/node_modules/twin=2.0.0+")).text;
    let folders = regex::Regex::new(r#","target:[^"]*/twin""#).unwrap();
    let earlier = Inventory::read(folders.replace_all(&scan, "").as_bytes()).unwrap();
    assert_eq!(bundled(&earlier), ["1.0.0", "2.0.0"]);
    assert_eq!(data(&earlier)["bundles"][0]["capabilities"], json!(["child-process"]));
}
