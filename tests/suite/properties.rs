//! What holds for any input. The seeds are fixed, so a failure repeats.

use fastrand::Rng;
use node_scan::MemoryTree;
use node_scan::views::{Check, Diff, Inventory, Look, Policy, Report, Sbom, SpecVersion, Summary, View, Why};

use crate::kit::{project, scan_with};
use crate::lockfiles::{FORMATS, fixture};

fn files_under(folder: &std::path::Path, prefix: &str, files: &mut Vec<(String, Vec<u8>)>) {
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = format!("{prefix}/{}", entry.file_name().to_str().unwrap());
        if entry.path().is_dir() {
            files_under(&entry.path(), &path, files)
        } else {
            files.push((path, std::fs::read(entry.path()).unwrap()))
        }
    }
}

/// A file of every kind that a scan reads.
pub fn every_kind() -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    files_under(&project("fixtures/server"), "", &mut files);
    files_under(&project("samples/node-phase22"), "/sample", &mut files);
    files.extend(FORMATS.map(|(format, name)| (format!("/{format}/{name}"), fixture(format, name).into_bytes())));
    files.sort();
    files
}

fn build(files: &[(String, Vec<u8>)]) -> MemoryTree {
    files.iter().fold(MemoryTree::default(), |tree, (path, bytes)| tree.file(path, bytes))
}

#[test]
fn neither_the_order_of_files_nor_the_thread_count_changes_a_byte() {
    let (mut files, mut random) = (every_kind(), Rng::with_seed(1));
    let first = scan_with(&build(&files).build(), 1).text;
    for threads in [1, 2, 3, 8] {
        random.shuffle(&mut files);
        assert_eq!(scan_with(&build(&files).build(), threads).text, first);
    }
}

/// Half of the time it leaves the bytes as they are.
fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..bytes.len().max(1));
    match random.u8(0..6) {
        0 => bytes.truncate(at),
        1 if at < bytes.len() => bytes[at] = random.u8(..),
        2 => {
            drop(bytes.splice(at..at, random.choice(["../", "\\", "@", "é", "*", "!/", "\"", "%00"]).unwrap().bytes()))
        }
        _ => {}
    }
}

#[test]
fn a_damaged_scan_or_policy_is_refused_or_answered() {
    let (mut random, mut answered) = (Rng::with_seed(4), 0);
    let scan = scan_with(&build(&every_kind()).build(), 1).text;
    let policy = Policy::first(&Inventory::read(scan.as_bytes()).unwrap(), &["musl".parse().unwrap()]).unwrap();
    for _ in 0..400 {
        let [mut saved, mut policy] = [&scan, &policy].map(|text| text.clone().into_bytes());
        [&mut saved, &mut policy].into_iter().for_each(|bytes| damage(bytes, &mut random));
        let Ok(inventory) = Inventory::read(&saved) else { continue };
        let check = Policy::parse(&policy, "p").and_then(|policy| Check::new(&inventory, &policy, &[]));
        let shown = [
            Summary::new(&inventory).map(|view| view.text(Look::default())),
            Why::new(&inventory, "native", None).map(|view| view.text(Look::default())),
            check.map(|view| view.text(Look::default())),
        ];
        assert!(
            shown
                .iter()
                .flatten()
                .all(|text| !text.contains(|character: char| character.is_control() && character != '\n'))
        );
        assert!(Report::new(&inventory).is_ok() && Sbom::new(&inventory, SpecVersion::V1_5).is_ok());
        assert!(Diff::new(&inventory, &inventory).unwrap().gains.is_empty());
        answered += 1;
    }
    assert!((200..400).contains(&answered));
}

/// `Place::run` fails where a probe panics or breaks its schema.
#[test]
fn a_damaged_repository_still_gets_every_slice() {
    let (mut random, mut warned) = (Rng::with_seed(5), 0);
    for name in crate::context::REPOS.iter().cycle().take(40) {
        let (place, mut files) = (crate::context::Place::new(&[]), Vec::new());
        files_under(&project(&format!("fixtures/repos/{name}")), "repo", &mut files);
        files.sort();
        for (path, mut bytes) in files {
            // Damage to the word `password` would leave its value unmarked.
            bytes = String::from_utf8(bytes).unwrap().replace("hunter2", "x").into_bytes();
            damage(&mut bytes, &mut random);
            crate::kit::write(&place.at(&path), bytes);
        }
        warned += place.run()["probes"].as_array().unwrap().iter().filter(|probe| probe["warnings"] != 0).count();
    }
    assert!(warned > 40);
}

/// `scan_with` fails on a stream that breaks the contract, and on a reader that panics.
#[test]
fn damaged_files_still_give_a_valid_stream() {
    let (files, mut random) = (every_kind(), Rng::with_seed(2));
    let mut diagnostics = 0;
    for _ in 0..150 {
        let mut damaged = files.clone();
        damaged.iter_mut().for_each(|(_, bytes)| damage(bytes, &mut random));
        diagnostics += scan_with(&build(&damaged).build(), 1).diagnostics().len();
    }
    assert!(diagnostics > 500);
}

#[test]
fn no_path_leaves_the_root() {
    let mut random = Rng::with_seed(3);
    for _ in 0..200 {
        let mut path = || {
            (0..random.usize(1..6))
                .map(|_| random.choice(["..", "..", ".", "", "a", "%2e%2e", "C:", "x!"]).unwrap())
                .collect::<Vec<_>>()
                .join("/")
        };
        let code = format!(
            "require('{}'); import('{}' + a); process.dlopen(m, __dirname + '/{}')\n//# sourceMappingURL=b.map",
            path(),
            path(),
            path()
        );
        let map = serde_json::json!({"sourceRoot": path(), "sources": [path(), format!("webpack://{}", path())], "sourcesContent": ["eval(a)", "1"]});
        let manifest = serde_json::json!({"name": path(), "main": path(), "bin": path(), "dependencies": {path(): format!("file:{}", path())}});
        let lock = serde_json::json!({"packages": {path(): {"name": path()}, format!("node_modules/{}", path()): {"version": "1.0.0"}}});
        let files = [
            ("a/b.js", code),
            ("a/b.map", map.to_string()),
            ("package.json", manifest.to_string()),
            ("package-lock.json", lock.to_string()),
        ];
        let tree =
            files.iter().fold(MemoryTree::default(), |tree, (name, text)| tree.file(name, text)).link("a/a", &path());
        let scan = scan_with(&tree.build(), 1);
        let subjects = scan.records.iter().map(|record| record.subject()).filter(|subject| !subject.is_empty());
        assert!(
            subjects.clone().count() > 5
                && subjects.flat_map(|subject| subject.split('/')).all(|segment| segment != ".."),
            "{}",
            scan.text
        );
    }
}
