//! The binary as a user meets it: flags, exit status, stdout and stderr.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::kit::{command, on_disk, run, write};

const APP: &[(&str, &str)] = &[
    ("app/package.json", r#"{"name":"app"}"#),
    ("app/a.js", "eval(a); require('./test/b')"),
    ("app/test/b.js", "fetch(a)"),
];

#[test]
fn scan_is_the_default_and_stdout_holds_only_records() {
    let folder = on_disk(APP);
    let (status, records, closing) = run(folder.path(), &["app"]);
    assert_eq!((status, records.lines().count()), (0, 5));
    assert!(
        closing.starts_with("node-scan: 3 files, 4 records, 0 diagnostics in ") && closing.lines().count() == 1,
        "{closing}"
    );
    assert_eq!(run(folder.path(), &["scan", "app", "--quiet", "--threads", "1"]), (0, records.clone(), String::new()));
    let (_, same, log) = run(folder.path(), &["--verbose", "app"]);
    assert!(same == records && log.contains("analysing /test/b.js"));
}

#[test]
fn flags_select_records() {
    let folder = on_disk(APP);
    let has = |flags: &[&str]| {
        let records = run(folder.path(), &[&["app"], flags].concat()).1;
        ["\"eval\"", "\"fetch\"", "import-require", "package-manifest", "scan-complete"]
            .map(|word| u8::from(records.contains(word)))
    };
    assert_eq!(has(&["--exclude", "test"]), [1, 0, 1, 1, 1]);
    assert_eq!(has(&["--include", "test/*.js"]), [0, 1, 0, 0, 1]);
    assert_eq!(has(&["--emit", "component,entrypoint"]), [0, 0, 0, 1, 1]);
    assert_eq!(has(&["--feature", "scanner:node:phase22=false"]), [0, 0, 1, 1, 1]);
}

#[test]
fn strict_fails_on_a_diagnostic_even_one_that_is_not_emitted() {
    let folder = on_disk(&[("a.js", "{{{ ]")]);
    assert_eq!(run(folder.path(), &["."]).0, 0);
    assert_eq!(run(folder.path(), &[".", "--strict", "--emit", "edge"]).0, 1);
}

#[test]
fn what_cannot_run_exits_2_with_one_line() {
    let folder = on_disk(APP);
    for (arguments, cause) in [
        (&["gone"][..], "does not exist"),
        (&["app", "--output", "gone/out"], "folder does not exist"),
        (&["app", "--exclude", "["], "glob"),
        (&["app", "--emit", "x"], "the types are"),
        (&["app", "--feature", "x=1"], "only feature"),
        (&["app", "--nothing"], "--nothing"),
        (&["validate", "gone"], "cannot read gone"),
        (&["resolve", "x", "--from", "gone.js"], "cannot find"),
    ] {
        let (status, out, error) = run(folder.path(), arguments);
        assert!(
            status == 2 && out.is_empty() && error.lines().count() == 1 && error.contains(cause),
            "{arguments:?}: {error}"
        );
    }
}

#[test]
fn output_is_replaced_whole_or_left_alone() {
    let folder = on_disk(&[APP, &[("out/scan.ndjson", "old")]].concat());
    let saved = || std::fs::read_to_string(folder.path().join("out/scan.ndjson")).unwrap();
    assert_eq!((run(folder.path(), &["gone", "-o", "out/scan.ndjson"]).0, saved()), (2, "old".into()));
    assert_eq!(run(folder.path(), &["app", "-qo", "out/scan.ndjson"]), (0, String::new(), String::new()));
    assert_eq!(saved(), run(folder.path(), &["app"]).1);
    assert_eq!(std::fs::read_dir(folder.path().join("out")).unwrap().count(), 1);

    assert_eq!(run(folder.path(), &["validate", "out/scan.ndjson"]).1, "valid: 5 lines\n");
    write(&folder.path().join("cut"), &saved()[..200]);
    let cut = command(folder.path(), &["validate", "-"])
        .stdin(std::fs::File::open(folder.path().join("cut")).unwrap())
        .output()
        .unwrap();
    assert!(cut.status.code() == Some(1) && String::from_utf8_lossy(&cut.stdout).contains("complete: "));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = on_disk(APP);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(folder.path(), &["app"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn odd_files_never_block_and_links_never_leave() {
    let folder = on_disk(&[("in/real/a.js", "eval(a)"), ("in/.git/a.js", "eval(a)"), ("secret.js", "fetch(a)")]);
    let input = folder.path().canonicalize().unwrap().join("in");
    write(
        &input.join(std::ffi::OsStr::from_bytes(b"\xff.js")),
        "require('./host/a'); require('./rooted/a'); require('./out')",
    );
    for (link, target) in [
        ("host", input.join("real")),
        ("rooted", "/real".into()),
        ("out.js", "../secret.js".into()),
        ("zero.js", "/dev/zero".into()),
        ("loop", "loop".into()),
    ] {
        symlink(target, input.join(link)).unwrap();
    }
    assert!(std::process::Command::new("mkfifo").arg(input.join("pipe.js")).status().unwrap().success());
    let (status, records, _) = run(&input, &["."]);
    assert_eq!((status, records.matches(r#""to":"eval""#).count(), records.contains("fetch")), (0, 1, false));
    assert_eq!(records.matches(r#""from":"/\\xff.js","to":"/real/a.js""#).count(), 2);
    assert!(
        ["FILE_SPECIAL", "LINK_OUTSIDE", "LINK_BROKEN", "LINK_LOOP"].iter().all(|code| records.contains(code)),
        "{records}"
    );
}

#[test]
fn resolve_shows_the_steps_to_a_person() {
    let folder = on_disk(&[
        ("package.json", "{}"),
        ("src/a.js", "import 'p'"),
        ("node_modules/p/package.json", r#"{"exports":{"import":"./m.js"}}"#),
        ("node_modules/p/m.js", ""),
    ]);
    let (status, shown, _) = run(&folder.path().join("src"), &["resolve", "p", "--from", "a.js"]);
    assert_eq!(
        (status, shown.split_once('\n').unwrap().1),
        (0, "  1. package /node_modules/p\n  2. exports . import\n/node_modules/p/m.js\n")
    );
    let (status, shown, _) =
        run(folder.path(), &["resolve", "p", "--from", "/src/a.js", "--root", ".", "--as", "require"]);
    assert!(status == 1 && shown.ends_with("stop: no condition of exports holds for .\nunresolved\n"), "{shown}");
}
