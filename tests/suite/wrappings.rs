//! Archives inside an input are opened if they hold Node code, within one depth and one budget.

use node_scan::record::EdgeType::{Capability, Import};
use node_scan::{MemoryTree, Options, Scanner, limits};
use serde_json::{Value, json};

use crate::inputs::{asar, gzip, tar, zip};
use crate::kit::{Scan, checked, run, write};

const SPAWNS: &str = "require('child_process').exec('ls')";

type Files = Vec<(String, Vec<u8>)>;

fn files<B: AsRef<[u8]>>(files: &[(&str, B)]) -> Files {
    files.iter().map(|(path, bytes)| (path.to_string(), bytes.as_ref().to_vec())).collect()
}

fn scan_on(threads: usize, files: &[(&str, Vec<u8>)]) -> Scan {
    let mut options = Options::default();
    options.threads = threads;
    let scanner = Scanner::new(options).unwrap();
    let tree = files.iter().fold(MemoryTree::default(), |tree, (path, bytes)| tree.file(path, bytes)).build();
    checked(&scanner.scan(&scanner.open_wrappings(tree).unwrap()))
}

pub fn scan(files: &[(&str, Vec<u8>)]) -> Scan {
    scan_on(1, files)
}

fn spawning(scan: &Scan) -> Vec<&str> {
    scan.edges(Capability).filter(|edge| edge.to == "child_process.exec").map(|edge| &*edge.from).collect()
}

fn manifest(name: &str) -> String {
    json!({"name": name, "version": "1.0.0"}).to_string()
}

#[test]
fn each_kind_of_archive_is_known_by_its_bytes() {
    let code = files(&[("/index.js", SPAWNS)]);
    let scan = scan(&[
        ("/a.zip", zip(&code)),
        ("/b.vsix", zip(&code)),
        ("/c.tar.gz", gzip(&tar(&code, "."))),
        ("/d.tar", tar(&code, ".")),
        ("/e.tar.zst", zstd::encode_all(&tar(&code, ".")[..], 1).unwrap()),
        ("/f.png", zip(&code)),
        ("/g", gzip(&tar(&code, "."))),
        ("/h.jar", [b"#!/bin/sh\nexec java -jar $0\n".to_vec(), zip(&code)].concat()),
        ("/i.zip", zip(&files(&[("/app.asar", asar(&code, "none"))]))),
    ]);
    let archives = ["a.zip", "b.vsix", "c.tar.gz", "d.tar", "e.tar.zst", "f.png", "g", "h.jar", "i.zip!/app.asar"];
    assert_eq!(spawning(&scan), archives.map(|archive| format!("/{archive}!/index.js")));
    assert_eq!(scan.diagnostics(), [""; 0]);
}

#[test]
fn a_script_without_an_ending_counts_as_code() {
    let script = files(&[("/bootstrap", format!("#!/usr/bin/env node\n{SPAWNS}"))]);
    let scan = scan(&[("/a.zip", zip(&script)), ("/b.tgz", gzip(&tar(&script, ".")))]);
    assert_eq!(spawning(&scan), ["/a.zip!/bootstrap", "/b.tgz!/bootstrap"]);
}

#[test]
fn what_holds_no_node_code_adds_nothing() {
    let library = crate::objects::ADDON.elf();
    let data = files(&[("/A.class", &b"\xca\xfe\xba\xbe"[..]), ("/lib/a.so", &library), ("/configure", b"#!/bin/sh")]);
    let scan = scan(&[
        ("/package.json", manifest("app").into()),
        ("/a.jar", zip(&data)),
        ("/b.tgz", gzip(&tar(&data, "."))),
        ("/c.zip", zip(&files(&[("/inner.jar", zip(&data))]))),
        ("/page.1.gz", gzip(&[b'a'; 2_000])),
        ("/empty.zip", Vec::new()),
        ("/.npm/_cacache/content-v2/sha512/00/11", gzip(&tar(&files(&[("/index.js", SPAWNS)]), "package"))),
    ]);
    assert!(!scan.text.contains('!') && scan.text.contains(r#""files":7"#), "{}", scan.text);
    assert_eq!(scan.diagnostics(), [""; 0]);
}

#[test]
fn what_cannot_be_read_is_said() {
    let whole = zip(&files(&[("/index.js", SPAWNS)]));
    let scan = scan(&[
        ("/cut.zip", whole[..whole.len() / 2].to_vec()),
        ("/pointer.jar", b"version https://git-lfs.invalid/spec/v1".to_vec()),
        ("/text.tgz", gzip(&[b'a'; 2_000])),
        ("/x.tar.xz", b"\xfd7zXZ\0 and so on".to_vec()),
        ("/app.jsc", b"\x28\x06\xde\xc0 and so on".to_vec()),
    ]);
    let invalid = ["/cut.zip", "/pointer.jar", "/text.tgz", "/x.tar.xz"].map(|path| format!("{path} ARCHIVE_INVALID"));
    assert_eq!(scan.diagnostics(), [&["/app.jsc BYTECODE_UNREAD".to_owned()][..], &invalid].concat());
}

#[test]
fn nesting_ends_at_the_limit() {
    let nested = |depth: usize| {
        (1..depth).fold(zip(&files(&[("/index.js", SPAWNS)])), |inner, _| zip(&files(&[("/a.zip", inner)])))
    };
    let deepest = "/a.zip!".repeat(limits::ARCHIVE_DEPTH);
    assert_eq!(spawning(&scan(&[("/a.zip", nested(limits::ARCHIVE_DEPTH))])), [format!("{deepest}/index.js")]);
    let too_deep = scan(&[("/a.zip", nested(limits::ARCHIVE_DEPTH + 1))]);
    assert_eq!(too_deep.diagnostics(), [format!("{deepest}/a.zip ARCHIVE_TOO_DEEP")]);
}

#[test]
fn all_archives_share_one_budget_and_the_same_ones_fit_it() {
    // Each of these may be unpacked alone, but not two of them.
    let filler = vec![0; (limits::ARCHIVE_BYTES_BASE * 2 / 3) as usize];
    let bomb = tar(&files(&[("/filler.txt", &filler[..]), ("/index.js", SPAWNS.as_bytes())]), ".");
    let bomb = zstd::encode_all(&bomb[..], 1).unwrap();
    let input =
        [("/a.zip", zip(&files(&[("/1.tar.zst", &bomb), ("/2.tar.zst", &bomb)]))), ("/b.tar.zst", bomb.clone())];
    let scan = scan_on(1, &input);
    assert_eq!(
        scan.diagnostics(),
        ["/a.zip!/2.tar.zst!/filler.txt ARCHIVE_TOO_LARGE", "/b.tar.zst!/filler.txt ARCHIVE_TOO_LARGE"]
    );
    assert_eq!(spawning(&scan).len(), 3);
    assert_eq!(scan.text, scan_on(4, &input).text);
}

#[test]
fn no_import_leads_into_an_archive_or_out_of_it() {
    let loads =
        "require('inner'); require('outer'); require('../main'); require('/lib/a'); require(__dirname + '/lib/' + x)";
    let inner = files(&[("/index.js", loads), ("/lib/a.js", ""), ("/node_modules/inner/index.js", "")]);
    let scan = scan(&[
        ("/package.json", br#"{"name":"app","type":"module"}"#.to_vec()),
        ("/main.js", b"import(`./${name}.js`)".to_vec()),
        ("/node_modules/outer/index.js", Vec::new()),
        ("/fn.zip", zip(&inner)),
    ]);
    assert_eq!(
        scan.targets("/fn.zip!/index.js", Import),
        [
            "../main unresolved",
            "/fn.zip!/lib/* dynamic",
            "/fn.zip!/lib/a.js",
            "/fn.zip!/node_modules/inner/index.js",
            "outer unresolved"
        ]
    );
    assert_eq!(scan.targets("/main.js", Import), ["/*.js dynamic"]);
}

#[test]
fn the_packages_in_archives_are_named() {
    let with_scripts = json!({"name": "packed", "version": "1.0.0", "scripts": {"prepare": "a", "postinstall": "b"}});
    let packed = gzip(&tar(&files(&[("/package.json", with_scripts.to_string())]), "package"));
    let scan = scan(&[
        ("/package.json", manifest("app").into()),
        ("/vendor/packed.tgz", packed),
        ("/a.vsix", zip(&files(&[("/extension/package.json", manifest("extension"))]))),
        ("/a.jar", zip(&files(&[("/META-INF/resources/webjars/web/1.0.0/package.json", manifest("web"))]))),
        ("/node_modules/dep/package.json", manifest("dep").into()),
        ("/node_modules/dep/fn.zip", zip(&files(&[("/package.json", manifest("shipped"))]))),
    ]);
    let expected =
        ["app@1.0.0 runtime", "dep@1.0.0", "extension@1.0.0 runtime", "packed@1.0.0", "shipped@1.0.0", "web@1.0.0"];
    assert_eq!(scan.scopes(), expected);
    assert_eq!(scan.paths("package-install-script"), ["/vendor/packed.tgz!/package.json"]);
}

#[test]
fn an_audit_clears_nothing_in_an_archive_that_no_entry_leads_into() {
    let folder = tempfile::tempdir().unwrap();
    let (app, advisory) = (folder.path().join("app"), folder.path().join("advisory.json"));
    let affected = json!({"package": {"ecosystem": "npm", "name": "old"}, "versions": ["1.0.0"]});
    write(&advisory, json!({"id": "TEST-1", "modified": "2026-01-01T00:00:00Z", "affected": [affected]}).to_string());
    write(&app.join("package.json"), manifest("app"));
    write(&app.join("index.js"), "");
    let inner = [
        ("/index.js", "exports.handler = require('old')".to_owned()),
        ("/node_modules/old/package.json", manifest("old")),
        ("/node_modules/old/index.js", "module.exports = () => {}".to_owned()),
    ];
    write(&app.join("fn.zip"), zip(&files(&inner)));
    let reach = |flags: &[&str]| {
        let arguments = [&["audit", "app", "--db", "advisory.json", "--format", "json"], flags].concat();
        serde_json::from_str::<Value>(&run(folder.path(), &arguments).1).unwrap()["findings"][0]["reach"].clone()
    };
    assert_eq!(reach(&[]), "unknown");
    assert_eq!(reach(&["--entry", "fn.zip!/index.js#handler"]), "called");
}

#[test]
fn the_wrapper_of_buns_commonjs_bundles_is_the_module_itself() {
    let wrapped = |parameters: &str| format!("// @bun @bun-cjs\n(function({parameters}) {{{SPAWNS}}})").into_bytes();
    let scan =
        scan(&[("/a.js", wrapped("exports, require, module, __filename, __dirname")), ("/b.js", wrapped("require"))]);
    assert_eq!(spawning(&scan), ["/a.js"]);
}
