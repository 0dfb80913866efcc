//! The tests that need nothing but Rust, and that must pass on Linux, macOS and Windows alike.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

fn project(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Returns the exit status, stdout and stderr of the binary.
fn run(folder: &Path, arguments: &[&str]) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_node-scan")).current_dir(folder).args(arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[track_caller]
fn stdout(folder: &Path, arguments: &[&str]) -> String {
    let (status, stdout, stderr) = run(folder, arguments);
    assert_eq!(status, 0, "{stderr}");
    stdout
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    folder
}

fn golden() -> String {
    std::fs::read_to_string(project("samples/node-phase22/node-phase22-sample.ndjson")).unwrap()
}

#[test]
fn the_sample_gives_the_same_bytes_on_every_system() {
    assert_eq!(stdout(&project("samples"), &["node-phase22"]), golden());
}

#[test]
fn the_cache_and_the_output_file_work() {
    let (work, sample) = (folder_with(&[("out.ndjson", "old")]), project("samples/node-phase22"));
    for _ in 0..2 {
        stdout(work.path(), &[sample.to_str().unwrap(), "--cache", "cache", "-o", "out.ndjson"]);
        assert_eq!(std::fs::read_to_string(work.path().join("out.ndjson")).unwrap(), golden());
        // The second scan finds everything in the first one's pack, and so writes none.
        assert_eq!(std::fs::read_dir(work.path().join("cache")).unwrap().count(), 1);
    }
    stdout(work.path(), &["validate", "out.ndjson"]);
}

#[test]
fn an_archive_inside_a_folder_is_unpacked() {
    let folder = folder_with(&[("größe/名前.js", "require('./b')"), ("größe/b.js", "")]);
    let mut zip = zip::ZipWriter::new(std::fs::File::create(folder.path().join("größe/handler.zip")).unwrap());
    zip.start_file("lib/index.js", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b"require('child_process').exec('ls')").unwrap();
    zip.finish().unwrap();
    let records = stdout(folder.path(), &["."]);
    assert!(records.contains(r#""from":"/größe/handler.zip!/lib/index.js","to":"child_process.exec""#), "{records}");
    assert!(records.contains(r#""from":"/größe/名前.js","to":"/größe/b.js""#), "{records}");
}

/// Links a folder as npm and pnpm do on this system.
fn link_folder(link: &Path, target: &Path) {
    #[cfg(unix)]
    std::os::unix::fs::symlink(target, link).unwrap();
    #[cfg(windows)]
    assert!(Command::new("cmd").args(["/c", "mklink", "/J"]).arg(link).arg(target).status().unwrap().success());
}

#[test]
fn a_linked_package_appears_once_under_its_target() {
    let folder = folder_with(&[
        ("main.js", "require('a')"),
        ("node_modules/.pnpm/a/package.json", r#"{"name":"a","version":"1.0.0"}"#),
        ("node_modules/.pnpm/a/index.js", "eval(process.argv[2])"),
    ]);
    let modules = dunce::canonicalize(folder.path()).unwrap().join("node_modules");
    link_folder(&modules.join("a"), &modules.join(".pnpm").join("a"));
    let records = stdout(folder.path(), &[".", "--strict"]);
    assert!(records.contains(r#""from":"/main.js","to":"/node_modules/.pnpm/a/index.js""#), "{records}");
    assert_eq!(records.matches("capability-eval").count(), 1);
}

#[test]
fn reach_takes_this_systems_separator_and_writes_a_slim_copy() {
    let folder = folder_with(&[("app/src/main.js", "require('../lib/a')"), ("app/lib/a.js", ""), ("app/lib/b.js", "")]);
    let entry = format!("src{}main.js", std::path::MAIN_SEPARATOR);
    assert_eq!(stdout(folder.path(), &["reach", "app", "--entry", &entry, "--files"]), "lib/a.js\nsrc/main.js\n");
    stdout(folder.path(), &["reach", "app", "--entry", &entry, "--copy", "slim"]);
    assert!(folder.path().join("slim/lib/a.js").is_file() && !folder.path().join("slim/lib/b.js").exists());
}

#[test]
fn the_views_answer() {
    let samples = project("samples");
    let (status, findings, _) = run(&samples, &["audit", "notes", "--db", "advisories"]);
    assert_eq!(status, 1);
    assert!(findings.contains("node_modules/@sample/markdown/index.js:6:16  calls links"), "{findings}");
    assert!(stdout(&samples, &["summary", "node-phase22"]).contains("process-at-load"));
    assert!(stdout(&samples, &["sbom", "notes"]).contains("pkg:npm/%40sample/markdown@1.4.0"));
}

#[test]
fn deep_code_is_refused_and_overflows_no_stack() {
    let folder =
        folder_with(&[("deep.js", &"[".repeat(100_000)), ("fine.js", &("[".repeat(2_000) + &"]".repeat(2_000)))]);
    let records = stdout(folder.path(), &["."]);
    assert!(records.contains(r#""path":"/deep.js","code":"ERR_NODE_PARSE_TOO_DEEP""#), "{records}");
    assert!(!records.contains("/fine.js"), "{records}");
}

#[test]
#[cfg(feature = "repository")]
fn the_repository_commands_that_need_no_jail_work() {
    let folder = folder_with(&[
        ("repo/package.json", r#"{"name":"a","version":"1.0.0","main":"lib/a.js"}"#),
        ("repo/lib/a.js", "exports.add = (a, b) => require('./b')(a, b)"),
        ("repo/lib/b.js", "module.exports = (a, b) => a + b"),
    ]);
    let file = format!("lib{}b.js", std::path::MAIN_SEPARATOR);
    assert!(stdout(&folder.path().join("repo"), &["query", "importers", &file]).contains("lib/a.js"));
    // The second round replaces the folders that the first has written.
    for _ in 0..2 {
        stdout(folder.path(), &["context", "repo", "-o", "context"]);
        stdout(folder.path(), &["describe", "repo", "--repository", "a", "--commit", "0000000", "--output", "record"]);
    }
    assert!(folder.path().join("record/behaviors.json").is_file());
}

#[test]
#[cfg(all(windows, feature = "repository"))]
fn a_command_that_needs_the_jail_says_so() {
    let folder = folder_with(&[
        ("package.json", r#"{"name":"a","dependencies":{"b":"^1.0.0"}}"#),
        (
            "package-lock.json",
            r#"{"lockfileVersion":3,"packages":{"":{"dependencies":{"b":"^1.0.0"}},"node_modules/b":{"version":"1.0.0"}}}"#,
        ),
    ]);
    let (status, _, message) = run(folder.path(), &["fix", "npm", "b", "--to", "^1.0.1"]);
    assert_eq!(status, 2);
    assert!(message.contains("run it under WSL"), "{message}");
}
