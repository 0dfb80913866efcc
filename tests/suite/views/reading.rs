//! What the commands take as input, and what they let through to a terminal.

use std::process::Stdio;

use super::hostile_on_disk;
use crate::kit::{command, run, write};

const VIEWS: [&[&str]; 6] =
    [&["summary"], &["why", "child-process"], &["diff", "empty"], &["check"], &["sbom"], &["report"]];

/// `app`, its saved scan, an empty tree and a policy.
fn scratch() -> (tempfile::TempDir, String) {
    let folder = hostile_on_disk();
    let scan = run(folder.path(), &["app"]).1;
    write(&folder.path().join("saved"), &scan);
    write(&folder.path().join("empty/a.js"), "");
    write(&folder.path().join("node-scan.toml"), "[[deny]]\ncapability = '*'");
    (folder, scan)
}

#[test]
fn a_tree_a_saved_scan_and_stdin_give_one_answer() {
    let (folder, scan) = scratch();
    let wide: Vec<u8> =
        format!("\u{feff}{}", scan.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    write(&folder.path().join("by-powershell"), wide);
    for (view, format) in VIEWS.iter().flat_map(|view| [(view, &[][..]), (view, &["--format", "json"])]) {
        let arguments = |input| [view, &[input][..], format].concat();
        let (status, answer, stderr) = run(folder.path(), &arguments("app"));
        assert_eq!((status, stderr.as_str()), (i32::from(view[0] == "check"), ""), "{view:?}");
        assert!(
            answer.contains("helper")
                && (format.is_empty() || serde_json::from_str::<serde_json::Value>(&answer).is_ok())
        );
        // The page's script makes its data harmless; the file is not for a terminal.
        assert!(
            view[0] == "report" && format.is_empty() || !answer.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{view:?}"
        );
        for input in ["saved", "by-powershell", "-"] {
            let stdin = Stdio::from(std::fs::File::open(folder.path().join("saved")).unwrap());
            let output = command(folder.path(), &arguments(input)).stdin(stdin).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), answer, "{view:?} {input}");
        }
    }
}

#[test]
fn what_is_not_a_whole_scan_is_refused_and_never_passes() {
    let (folder, scan) = scratch();
    let without = |word: &str| scan.split_inclusive('\n').filter(|line| !line.contains(word)).collect::<String>();
    for (name, text, cause) in [
        ("a.ndjson", String::new(), "it is empty"),
        ("a.ndjson", "npm error".to_owned(), "no saved scan"),
        ("a.log", "npm error".to_owned(), "holds no package or code"),
        ("a", scan[..scan.len() / 2].to_owned(), "cut short"),
        ("a", without("capability"), "give the scan unfiltered"),
        ("a", scan.repeat(2), "several scans"),
        ("a", scan.replace(",\"", ",\n  \""), "one JSON record on each line"),
        ("a", scan.replace("capability-eval", "capability-future"), "upgrade node-scan"),
        ("a", scan.replace("\"schema\":1", "\"schema\":2"), "schema 2"),
        ("a", run(folder.path(), &["app", "--emit", "component"]).1, "without --emit"),
        ("a", run(folder.path(), &["app", "--feature", "scanner:node:phase22=false"]).1, "without --feature"),
    ] {
        write(&folder.path().join(name), text);
        let (status, stdout, stderr) = run(folder.path(), &["check", name]);
        assert!(
            status == 2 && stdout.is_empty() && stderr.contains(cause) && stderr.lines().count() == 1,
            "{cause}: {stderr}"
        );
    }
    write(&folder.path().join("part"), run(folder.path(), &["app", "--exclude", "node_modules"]).1);
    for view in [&["check", "part"][..], &["summary", "part"], &["diff", "saved", "part"]] {
        assert!(run(folder.path(), view).1.contains("--exclude"), "{view:?}");
    }
    write(&folder.path().join("later"), scan.replace("\"reason\":", "\"later\":[1],\"reason\":"));
    assert_eq!(run(folder.path(), &["summary", "later"]), run(folder.path(), &["summary", "saved"]));
}

#[test]
fn colour_is_for_a_terminal_unless_no_color_is_set() {
    use std::io::Read;
    use std::os::fd::FromRawFd;
    let (folder, _) = scratch();
    let on_terminal = |no_color: &str| {
        let (mut outer, mut inner) = (0, 0);
        // SAFETY: the call fills two descriptors, which nothing else owns.
        let (mut outer, inner) = unsafe {
            assert_eq!(
                libc::openpty(&mut outer, &mut inner, std::ptr::null_mut(), std::ptr::null_mut(), std::ptr::null_mut()),
                0
            );
            (std::fs::File::from_raw_fd(outer), std::fs::File::from_raw_fd(inner))
        };
        let mut summary = command(folder.path(), &["summary", "saved"]);
        assert!(
            summary
                .env_clear()
                .env("TERM", "xterm")
                .env("NO_COLOR", no_color)
                .stdout(inner)
                .status()
                .unwrap()
                .success()
        );
        let mut start = [0; 8];
        outer.read_exact(&mut start).unwrap();
        start.contains(&0x1b)
    };
    assert!(on_terminal("") && !on_terminal("1"));
    assert!(run(folder.path(), &["summary", "saved", "--color", "always"]).1.contains('\u{1b}'));
}

#[test]
fn only_gains_fail_a_diff_and_init_overwrites_nothing() {
    let (folder, _) = scratch();
    let status = |arguments: &[&str]| run(folder.path(), arguments).0;
    assert_eq!(
        [status(&["diff", "empty", "saved", "--exit-code"]), status(&["diff", "saved", "empty", "--exit-code"])],
        [1, 0]
    );
    assert_eq!([status(&["check", "saved", "--init"]), status(&["check", "saved"])], [2, 1]);
}

#[test]
fn completions_and_man_pages_know_every_command() {
    let folder = tempfile::tempdir().unwrap();
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(folder.path(), &["completions", shell]).1.contains("exit-code"), "{shell}");
    }
    assert!(run(folder.path(), &["man"]).1.contains("node\\-scan\\-diff"));
    assert_eq!(run(folder.path(), &["man", "-o", "man1"]).0, 0);
    assert!(std::fs::read_to_string(folder.path().join("man1/node-scan-check.1")).unwrap().contains("\\-\\-target"));
}
