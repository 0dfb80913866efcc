//! A package's tarball is read as npm unpacks it, and what another reader would take differently is reported.

use std::process::Command;

use node_scan::MemoryTree;

use crate::inputs::{gzip, input};
use crate::kit::{Scan, command, finish, on_disk, run, scan_with, write};

const EMPTY: [u8; 512] = [0; 512];
const EVAL: &str = "eval(a)";

/// Returns one entry of the given kind. `edits` are bytes to put at offsets of its header.
fn entry(kind: u8, name: &str, content: &[u8], edits: &[(usize, &[u8])]) -> Vec<u8> {
    let mut header = tar::Header::new_ustar();
    header.set_size(content.len() as u64);
    header.set_mode(0o644);
    for (offset, bytes) in [(0, name.as_bytes()), (156, &[kind])].iter().chain(edits) {
        header.as_mut_bytes()[*offset..][..bytes.len()].copy_from_slice(bytes);
    }
    header.set_cksum();
    [header.as_bytes(), content, &EMPTY[..content.len().wrapping_neg() % 512]].concat()
}

fn file(name: &str, text: &str) -> Vec<u8> {
    entry(b'0', name, text.as_bytes(), &[])
}

fn link(kind: u8, name: &str, target: &str) -> Vec<u8> {
    entry(kind, name, b"", &[(157, target.as_bytes())])
}

/// Returns a pax record. Its length must have two digits.
fn record(key: &str, value: &str) -> String {
    format!("{} {key}={value}\n", key.len() + value.len() + 5)
}

fn pax(records: &str) -> Vec<u8> {
    entry(b'x', "header", records.as_bytes(), &[])
}

fn manifest(top: &str, main: &str) -> Vec<u8> {
    file(&format!("{top}/package.json"), &format!(r#"{{"name":"p","version":"1.0.0","main":"{main}"}}"#))
}

fn archive(entries: &[Vec<u8>]) -> Vec<u8> {
    [&entries.concat()[..], &EMPTY, &EMPTY].concat()
}

/// Returns a package's tarball with these entries after its manifest.
fn package(entries: &[Vec<u8>]) -> Vec<u8> {
    archive(&[manifest("package", "a.js"), entries.concat()])
}

/// Scans an archive plain and compressed, which must give the same records.
fn scanned(archive: &[u8]) -> Scan {
    let scan = input(archive);
    assert_eq!(input(&gzip(archive)).text, scan.text);
    scan
}

fn is_ambiguous(scan: &Scan) -> bool {
    scan.text.contains("ERR_NODE_ARCHIVE_AMBIGUOUS")
}

/// Returns tarballs from which npm installs an `a.js` that calls `eval`, though a plain reading hides or moves it.
pub fn disguised() -> Vec<(&'static str, Vec<u8>)> {
    let (plain, evil) = (|| file("package/a.js", ""), || file("package/a.js", EVAL));
    let rows = [
        ("one empty block", vec![plain(), EMPTY.to_vec(), evil()]),
        ("a link over it", vec![evil(), link(b'2', "package/a.js", "package.json")]),
        ("a hard link over it", vec![evil(), link(b'1', "package/a.js", "package/package.json")]),
        ("a FIFO over it", vec![evil(), entry(b'6', "package/a.js", b"", &[])]),
        ("a file below it", vec![evil(), file("package/a.js/b.js", "")]),
        ("a file through a link", vec![evil(), link(b'2', "package/here", "."), file("package/here/a.js", "")]),
        ("a name with ..", vec![evil(), file("package/b/../a.js", "")]),
        ("a name with ./", vec![evil(), file("./package/a.js", "")]),
        ("a second top folder", vec![plain(), file("other/a.js", EVAL)]),
        ("a drive letter", vec![plain(), file("package/c:a.js", EVAL)]),
        ("two empty blocks", vec![evil(), EMPTY.to_vec(), EMPTY.to_vec(), plain()]),
    ];
    rows.into_iter().map(|(about, entries)| (about, package(&entries))).collect()
}

#[test]
fn the_files_that_npm_installs_are_read_and_the_disguise_is_reported() {
    for (about, tarball) in disguised() {
        let scan = scanned(&tarball);
        assert!(scan.paths("capability-eval") == ["/a.js"] && is_ambiguous(&scan), "{about}\n{}", scan.text);
    }
    let blocked = scanned(&package(&[file("package/lib/a.js", EVAL), file("package/lib", "")]));
    assert_eq!(blocked.paths("capability-eval"), ["/lib/a.js"]);
    assert_eq!(blocked.diagnostics(), ["/lib ARCHIVE_AMBIGUOUS"]);
    let in_comment = pax(&record("comment", &format!("a\n{}", record("path", "package/a.js"))));
    assert_eq!(scanned(&package(&[in_comment, file("package/a.txt", EVAL)])).paths("capability-eval"), ["/a.js"]);
    let renamed = scanned(&archive(&[manifest("package", ".npmignore"), file("package/.gitignore", EVAL)]));
    assert_eq!(renamed.paths("capability-eval"), ["/.npmignore"]);
}

#[test]
fn a_header_that_readers_take_differently_is_reported() {
    let (inner, text) = (file("package/a.js", EVAL), || file("package/a.txt", EVAL));
    let path = record("path", "package/a.js");
    for (about, entries) in [
        ("a folder with content", vec![entry(b'5', "package/b", &inner, &[])]),
        ("a file with a target", vec![entry(b'0', "package/b", &inner, &[(157, b"c")])]),
        ("a number that is none", vec![entry(b'0', "package/b", &inner, &[(108, b"\x81")])]),
        ("a line break after a name", vec![entry(b'0', "package/b", b"", &[(20, b"\n")])]),
        ("a byte after an empty prefix", vec![entry(b'0', "package/b", b"", &[(475, b"c")])]),
        ("a record without its space", vec![pax("021path=package/a.js\n"), text()]),
        ("two names", vec![pax(&(record("path", "package/a.txt") + &path)), text()]),
        ("a long name and a pax name", vec![entry(b'L', "name", b"package/a.txt\0", &[]), pax(&path), text()]),
        ("an old pax header", vec![entry(b'X', "header", path.as_bytes(), &[]), text()]),
        ("another size", vec![pax(&record("size", "00")), entry(b'0', "package/b", &inner, &[])]),
        ("a global size", vec![entry(b'g', "header", record("size", "10").as_bytes(), &[]), text()]),
        ("names that differ in case", vec![text(), file("package/A.TXT", "")]),
        ("two contents", vec![text(), file("package/a.txt", "")]),
    ] {
        assert!(is_ambiguous(&scanned(&package(&entries))), "{about}");
    }
}

#[test]
fn what_the_usual_packers_write_is_not_reported() {
    let evil = || file("package/a.js", EVAL);
    let folder = |name| entry(b'5', name, b"", &[]);
    for (about, entries) in [
        ("folders", vec![folder("package"), evil(), folder("package/a.js/")]),
        ("a pax name", vec![pax(&record("path", "package/a.js")), file("package/cut", EVAL)]),
        ("a long name", vec![entry(b'L', "name", b"package/a.js\0", &[]), file("package/cut", EVAL)]),
        ("a prefix", vec![entry(b'0', "a.js", EVAL.as_bytes(), &[(345, b"package")])]),
        ("an attribute", vec![pax(&record("SCHILY.xattr.a", "\n\u{1}\0")), evil()]),
        ("a commit", vec![entry(b'g', "header", record("comment", "abc").as_bytes(), &[]), evil()]),
        ("a large user id", vec![entry(b'0', "package/a.js", EVAL.as_bytes(), &[(108, b"\x80\0\0\0\x7f\0\0\0")])]),
        ("a repeated file", vec![evil(), evil()]),
        ("two lists of ignored files", vec![evil(), file("package/.gitignore", "a"), file("package/.npmignore", "b")]),
        ("padding", vec![evil(), EMPTY.repeat(20)]),
    ] {
        let scan = scanned(&package(&entries));
        assert_eq!((scan.paths("capability-eval"), scan.diagnostics()), (vec!["/a.js"], vec![]), "{about}");
    }
}

#[test]
fn another_archive_is_read_as_tar_does_and_reported_only_if_npm_would_differ() {
    let app = [entry(b'5', "app", b"", &[]), manifest("app", "a.js"), file("app/a.js", EVAL)].concat();
    let with = |last: Vec<u8>| scanned(&archive(&[app.clone(), last]));
    for harmless in [
        link(b'2', "app/b.js", "a.js"),
        file("app/.git/b.js", EVAL),
        file("notes.txt", ""),
        file("app/.gitignore", "a"),
    ] {
        let scan = with(harmless);
        assert_eq!((scan.paths("capability-eval"), scan.diagnostics()), (vec!["/app/a.js"], vec![]));
    }
    assert_eq!(with(link(b'2', "app/a.js", "package.json")).diagnostics(), ["/ ARCHIVE_AMBIGUOUS"]);
    assert_eq!(with(file("other/binding.gyp", "")).diagnostics(), ["/ ARCHIVE_AMBIGUOUS"]);
}

#[test]
fn a_tarball_cannot_pose_as_another_format() {
    let posing = archive(&[file("PK\u{3}\u{4}/package.json", "{}"), file("PK\u{3}\u{4}/a.js", EVAL)]);
    assert_eq!(input(&posing).paths("capability-eval"), ["/a.js"]);
    let after_junk = [&[b'x'; 512][..], &package(&[])].concat();
    let diagnostics = |name| scan_with(&MemoryTree::input(name, &after_junk).unwrap(), 1).diagnostics();
    assert_eq!([diagnostics("p.tgz"), diagnostics("p.txt")].concat(), ["/ ARCHIVE_AMBIGUOUS"]);
}

#[test]
fn git_is_a_folder_like_any_other_in_a_package() {
    let tarball = scanned(&archive(&[manifest("package", ".git/a.js"), file("package/.git/a.js", EVAL)]));
    assert_eq!((tarball.paths("capability-eval"), tarball.diagnostics()), (vec!["/.git/a.js"], vec![]));

    let folder = on_disk(&[("node_modules/p/.git/a.js", EVAL), (".git/b.js", EVAL), (".github/c.js", EVAL)]);
    let records = run(folder.path(), &["."]).1;
    assert_eq!(records.matches("capability-eval").count(), 2);
    assert!(!records.contains("b.js") && !records.contains("diagnostic"), "{records}");
}

#[test]
fn a_repository_s_git_is_reported_if_something_loads_from_it() {
    for loader in [
        ("package.json", r#"{"main":".git/b.js"}"#),
        ("package.json", r#"{"bin":{"b":".git/b.js"}}"#),
        ("package.json", r#"{"scripts":{"postinstall":"node .git/b.js"}}"#),
        ("a.js", "require('./.git/b')"),
    ] {
        let folder = on_disk(&[loader, (".git/b.js", EVAL)]);
        let records = run(folder.path(), &["."]).1;
        assert!(records.contains(r#""path":"/.git","code":"ERR_NODE_GIT_SKIPPED""#), "{loader:?}");
    }
    let packed = archive(&[manifest(".", ".git/b.js"), file("./.git/b.js", EVAL)]);
    assert_eq!(scanned(&packed).diagnostics(), ["/.git GIT_SKIPPED"]);
}

#[test]
fn an_unusable_temporary_folder_stops_the_command() {
    let folder = on_disk(&[]);
    let tarball = package(&[file("package/a.js", EVAL), file("package/b.txt", &"b".repeat(1 << 20))]);
    write(&folder.path().join("p.tar"), &tarball);
    write(&folder.path().join("p.tgz"), gzip(&tarball));
    let assert_stops = |(status, stdout, stderr): (i32, String, String)| {
        assert!(status == 2 && stdout.is_empty() && stderr.lines().count() == 1, "{status} {stderr}");
        assert!(stderr.contains("temporary folder") && stderr.contains("set TMPDIR"), "{stderr}");
    };
    let without_folder =
        |arguments| finish(command(folder.path(), arguments).env("TMPDIR", folder.path().join("absent")));
    assert_stops(without_folder(&["p.tgz"]));
    assert_stops(without_folder(&["diff", "p.tar", "p.tgz"]));
    assert_eq!(without_folder(&["p.tar"]).0, 0, "a plain tar is read in place");

    // A limit on the size of files stands in for a disk that fills up after the first entries.
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 64; exec "$0" p.tgz"#, env!("CARGO_BIN_EXE_node-scan")]);
    assert_stops(finish(limited.current_dir(folder.path())));
}
