//! Packages in a minified bundle are named by their code. `real::bundled` does the same with a real bundler.

use std::sync::Arc;

use node_scan::views::{Check, Diff, Inventory, Policy, Sbom, SpecVersion, Why};
use node_scan::{Index, IndexBuilder, IndexError, MemoryTree, Options, Scanner};
use serde_json::{Value, json};

use crate::audit::rows;
use crate::kit::{checked, on_disk, project, run, write};
use crate::views::{lines, with};

/// Returns the functions `range` of a library, as they are written or as a minifier leaves them.
fn functions(name: &str, range: std::ops::Range<usize>, minified: bool) -> String {
    let function = |n| match minified {
        true => format!(
            "e.step{n}=function(t){{if(!t.{name}Ready{n})throw Error(`{name} cannot do step {n} now`);return t.length}};"
        ),
        false => format!(
            "exports.step{n} = function step(input) {{\n  if (!input.{name}Ready{n}) {{\n    throw new Error('{name} cannot do ' + 'step {n} now');\n  }}\n  return input.length;\n}};\n"
        ),
    };
    range.map(function).collect()
}

fn source(name: &str) -> String {
    functions(name, 0..8, false)
}

fn minified(name: &str) -> String {
    functions(name, 0..8, true)
}

/// Returns a tree with a bundle of modules, each of which is given as its minified text.
fn bundled(tree: MemoryTree, modules: &[String]) -> MemoryTree {
    tree.file("dist/main.js", modules.iter().map(|module| format!("m(function(e){{{module}}});")).collect::<String>())
}

fn packages(all: &[(&str, String)]) -> MemoryTree {
    all.iter().fold(MemoryTree::default(), |tree, (label, code)| with(tree, label, "", code))
}

fn index_of(trees: impl IntoIterator<Item = MemoryTree>) -> Index {
    let (scanner, mut builder) = (Scanner::new(Options::default()).unwrap(), IndexBuilder::default());
    for tree in trees {
        assert!(scanner.index(&tree.build(), &mut builder).is_empty());
    }
    builder.build().unwrap()
}

fn scan(tree: MemoryTree, index: Option<Index>) -> String {
    let mut options = Options::default();
    options.indexes.extend(index.map(Arc::new));
    checked(&Scanner::new(options).unwrap().scan(&tree.build())).text
}

/// Returns some fields of the records with a reason.
fn records(scan: &str, reason: &str, fields: &str) -> Vec<String> {
    let all = scan.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows(&all.filter(|record| record["reason"] == reason).collect(), fields)
}

fn named(scan: &str) -> Vec<String> {
    records(scan, "bundled-package", "path versions")
}

#[test]
fn installed_packages_are_a_reference_and_unknown_code_names_nothing() {
    let installed =
        packages(&[("red@1.2.0", source("red")), ("blue@1.0.0", source("blue")), ("green@1.0.0", source("green"))]);
    // Tree shaking has left half of blue.
    let scan = scan(bundled(installed, &[minified("red"), minified("other"), functions("blue", 2..6, true)]), None);
    assert_eq!(
        records(&scan, "bundled-package", "path version versions reference"),
        [r#"/dist/main.js!/blue ["1.0.0"] installed"#, r#"/dist/main.js!/red ["1.2.0"] installed"#]
    );
    let share: f64 = records(&scan, "bundle-signature", "accountedShare")[0].parse().unwrap();
    assert!((0.55..0.65).contains(&share), "{share}");
}

#[test]
fn versions_are_those_that_fit_best_and_two_of_them_are_two_records() {
    let releases = || {
        let all = [("red@1.0.0", 0..8), ("red@1.0.1", 0..8), ("red@2.0.0", 4..14)];
        index_of(all.map(|(label, range)| packages(&[(label, functions("red", range, false))])))
    };
    let of = |modules: &[String]| named(&scan(bundled(MemoryTree::default(), modules), Some(releases())));
    assert_eq!(of(&[minified("red")]), [r#"/dist/main.js!/red ["1.0.0","1.0.1"]"#]);
    let mut both = of(&[minified("red"), functions("own", 0..12, true), functions("red", 4..14, true)]);
    both.sort();
    assert_eq!(both, [r#"/dist/main.js!/red ["1.0.0","1.0.1"]"#, r#"/dist/main.js!/red ["2.0.0"]"#]);
}

#[test]
fn only_a_version_constant_makes_the_version_certain() {
    let installed = packages(&[("red@1.2.3", format!("exports.version = '1.2.3';\n{}", source("red")))]);
    let scan = scan(bundled(installed, &[format!("e.version='1.1.9';{}", minified("red"))]), None);
    assert_eq!(named(&scan), ["/dist/main.js!/red@1.1.9"]);
}

#[test]
fn a_package_wins_over_one_that_holds_a_copy_of_it() {
    let installed =
        packages(&[("red@1.0.0", source("red")), ("large@1.0.0", source("red") + &functions("large", 0..30, false))]);
    let found = named(&scan(bundled(installed, &[minified("red")]), None));
    assert!(
        found.contains(&r#"/dist/main.js!/red ["1.0.0"]"#.to_owned()) && !found.concat().contains("!/large"),
        "{found:?}"
    );
}

#[test]
fn code_that_many_packages_share_proves_nothing() {
    let labels: Vec<_> = (0..14).map(|number| format!("p{number}@1.0.0")).collect();
    let sharing: Vec<_> = labels.iter().map(|label| (label.as_str(), source("shared"))).collect();
    assert_eq!(named(&scan(bundled(packages(&sharing), &[minified("shared")]), None)), [""; 0]);
}

#[test]
fn a_package_of_json_is_found_as_a_literal_and_as_a_string() {
    let table: Value = (0..12).map(|n| (format!("application/x-sample-type-{n}"), json!({"source": "none"}))).collect();
    for module in [format!("e.t={table}"), format!("e.t=JSON.parse('{table}')")] {
        let installed =
            packages(&[("types@1.0.0", String::new())]).file("node_modules/types/db.json", format!("{table:#}"));
        assert_eq!(named(&scan(bundled(installed, &[module]), None)), [r#"/dist/main.js!/types ["1.0.0"]"#]);
    }
}

#[test]
fn a_vendored_copy_and_the_sources_of_a_map_get_their_versions() {
    let index = || Some(index_of([packages(&[("red@1.2.0", source("red"))])]));
    let vendored = MemoryTree::default().file("lib/vendor/thing.js", source("red"));
    assert_eq!(named(&scan(vendored, index())), [r#"/lib/vendor/thing.js!/red ["1.2.0"]"#]);

    let map = json!({"version": 3, "mappings": "", "sources": ["node_modules/red/index.js"], "sourcesContent": [source("red")]});
    let mapped =
        |tree: MemoryTree| tree.file("a.js", "//# sourceMappingURL=a.js.map").file("a.js.map", map.to_string());
    assert_eq!(named(&scan(mapped(MemoryTree::default()), index())), [r#"/a.js!/red ["1.2.0"]"#]);
    assert_eq!(named(&scan(mapped(packages(&[("red@1.2.0", source("red"))])), None)), ["/a.js!/red@1.2.0"]);
}

#[test]
fn a_capability_names_the_package_that_it_lies_in_and_the_views_use_that() {
    let spawn = "require('child_process').exec('ls');";
    let index = index_of([packages(&[("red@1.2.0", format!("{spawn}\n{}", source("red")))])]);
    let modules = [format!("{spawn}{}", minified("red")), minified("own") + "eval(x)"];
    let scan = scan(bundled(MemoryTree::default(), &modules), Some(index));
    assert_eq!(records(&scan, "capability-child-process", "from inPackages/0/name"), ["/dist/main.js red"]);
    assert_eq!(records(&scan, "capability-eval", "from inPackages/0/name"), ["/dist/main.js"]);

    let inventory = Inventory::read(scan.as_bytes()).unwrap();
    let check = |rule: &str| {
        Check::new(&inventory, &Policy::parse(format!("[[deny]]\n{rule}").as_bytes(), "p").unwrap(), &[]).unwrap()
    };
    let rules = [
        "package = 'red@<1.3'",
        "package = 'red'\ncapability = 'child-process'",
        "package = 'red'\ncapability = 'eval'",
    ];
    assert_eq!(rules.map(|rule| check(rule).passed), [false, false, true]);
    let unlikely = check("package = 'red@2'");
    assert!(unlikely.passed && unlikely.gaps.concat().contains("not ruled out"));
    assert!(lines(&Why::new(&inventory, "red", None).unwrap()).concat().contains("child_process.exec"));
    let bill = serde_json::to_string(&Sbom::new(&inventory, SpecVersion::V1_6).unwrap()).unwrap();
    assert!(bill.contains(r#""node-scan:likely-version","value":"1.2.0""#) && !bill.contains("red@1.2.0"));
    let before = crate::views::inventory(bundled(MemoryTree::default(), &modules[1..]));
    assert!(lines(&Diff::new(&before, &inventory).unwrap()).concat().contains("red"));
}

#[test]
fn index_takes_folders_tarballs_the_cache_of_npm_and_other_indexes() {
    let manifest = |name| json!({"name": name, "version": "1.0.0"}).to_string();
    let folder = on_disk(&[
        ("tree/node_modules/red/package.json", &manifest("red")),
        ("tree/node_modules/red/a.js", &source("red")),
    ]);
    for (name, file) in [("blue", "blue.tgz"), ("green", "npm/_cacache/content-v2/sha512/ab/cd/ef")] {
        let package = on_disk(&[("package.json", &manifest(name)), ("index.js", &source(name))]);
        let mut tarball = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        tarball.append_dir_all("package", package.path()).unwrap();
        write(&folder.path().join(file), tarball.into_inner().unwrap().finish().unwrap());
    }
    write(
        &folder.path().join("app/main.js"),
        ["red", "blue", "green"].map(|name| format!("m(e=>{{{}}});", minified(name))).concat(),
    );
    let run = |words: &str| run(folder.path(), &words.split(' ').collect::<Vec<_>>());
    for words in ["index tree blue.tgz -o two", "index npm two -o three", "index npm blue.tgz tree -o same"] {
        assert_eq!(run(words).0, 0, "{words}");
    }
    let bytes = |name| std::fs::read(folder.path().join(name)).unwrap();
    assert_eq!(bytes("three"), bytes("same"));
    assert_eq!(records(&run("app --index three").1, "bundled-package", "name"), ["blue", "green", "red"]);

    write(&folder.path().join("cut"), &bytes("three")[..200]);
    for (words, cause) in [
        ("app --index cut", "damaged"),
        ("summary app --index blue.tgz", "no index"),
        ("index app -o none", "no code of a package"),
    ] {
        let (status, stdout, stderr) = run(words);
        assert!(status == 2 && stdout.is_empty() && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn an_index_with_any_byte_changed_or_missing_is_refused() {
    let bytes = index_of([packages(&[("red@1.0.0", source("red"))])]).bytes().to_vec();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 0x10;
        assert!(Index::read(changed).is_err() && Index::read(bytes[..at].to_vec()).is_err(), "{at}");
    }
    let later = [&bytes[..16], &[9, 0, 0, 0], &bytes[20..]].concat();
    assert_eq!(Index::read(later).unwrap_err(), IndexError::OtherFormat(9));
}

/// If this fails, prints are made in another way than users' stored indexes have them.
#[test]
fn a_stored_index_of_format_1_still_names_its_package() {
    let stored = Index::read(std::fs::read(project("fixtures/format-1.index")).unwrap()).unwrap();
    let bundle = std::fs::read(project("samples/notes/vendor/search.min.js")).unwrap();
    assert_eq!(named(&scan(MemoryTree::default().file("a.js", bundle), Some(stored))), ["/a.js!/@sample/query@2.0.3"]);
}

#[test]
fn the_built_in_index_is_whole_small_and_made_from_the_locked_project() {
    let index = Index::read(Index::built_in().bytes().to_vec()).unwrap();
    assert!(index.bytes().len() < 5_000_000 && index.packages().len() > 500);
    let lock: Value = serde_json::from_slice(&std::fs::read(project("index/package-lock.json")).unwrap()).unwrap();
    let is_locked = |(name, version): (&str, &str)| {
        lock["packages"].as_object().unwrap().iter().any(|(folder, locked)| {
            locked["version"] == version
                && (locked["name"] == name || folder.ends_with(&format!("node_modules/{name}")))
        })
    };
    assert_eq!(index.packages().filter(|&package| !is_locked(package)).collect::<Vec<_>>(), []);
}
