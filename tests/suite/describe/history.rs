//! Checkouts and drift.

use std::path::Path;
use std::process::Command;

use super::{describe_with, describing, row, rows};
use crate::kit::{finish, on_disk, project, snapshot, write};

fn git(folder: &Path, words: &str) -> String {
    let mut command = Command::new("git");
    let (status, stdout, stderr) = finish(
        command
            .args(["-c", "user.name=t", "-c", "user.email=t@example.com"])
            .args(words.split(' '))
            .current_dir(folder),
    );
    assert_eq!(status, 0, "{stderr}");
    stdout.trim().to_owned()
}

#[test]
fn a_checkout_must_be_the_commit_and_runs_nothing() {
    let checkout = on_disk(&[
        ("app/a.js", "exports.a = 1"),
        ("app/b.js", "exports.b = 1"),
        (".gitignore", "b.js"),
        (".gitattributes", "* filter=f"),
    ]);
    let (root, app) = (checkout.path(), checkout.path().join("app"));
    ["init -q", "add -f .", "commit -qm a"].iter().for_each(|words| _ = git(root, words));
    let head = git(root, "rev-parse HEAD");
    let trap = format!("touch {}/ran", root.display());
    let settings = std::fs::read_to_string(root.join(".git/config")).unwrap();
    write(&root.join(".git/config"), format!("{settings}[core]\nfsmonitor = {trap}\n[filter \"f\"]\nclean = {trap}\n"));
    write(&app.join("a.js"), "exports.a = 1");
    write(&app.join("untracked.js"), "exports.c = 1");
    let before = snapshot(root);
    let described = describe_with(&app, &["--commit", &head[..10]], &[]);
    assert_eq!(row(&described.part("record"), "commit commitChecked readMode"), format!("{head} true tracked-files"));
    assert!(described.interfaces("exports", "name") == ["a", "b"] && snapshot(root) == before);

    let refusal = |commit: &str| {
        let (status, _, stderr) = finish(&mut describing(&app, &root.join("out"), &["--commit", commit]));
        assert!(status == 2 && !root.join("out").exists() && !root.join("ran").exists(), "{stderr}");
        stderr
    };
    assert!(refusal("fffffff").contains(&format!("{head} is checked out")) && refusal("main").contains("hexadecimal"));
    write(&app.join("a.js"), "exports.a = 2");
    assert!(refusal(&head).contains("app/a.js has changed; commit or stash"));
    write(&root.join(".git/config"), settings);
    git(root, "update-index --assume-unchanged app/a.js");
    assert!(refusal(&head).contains("does not look for changes in a.js"));
}

#[test]
fn drift_covers_what_changed_and_keeps_ids() {
    let lib = "exports.same = () => 'Same words';\nexports.deep = () => help();\nconst help = () => RATE;\nconst RATE = 3;\nexports.gone = 1;\n";
    let user = "const { same, deep, gone, fresh } = require('./lib');\nrequire('./old').moved();";
    let codebase =
        on_disk(&[("lib.js", lib), ("old.js", "exports.moved = () => {}"), ("use.js", user), ("a.test.js", "")]);
    let first = describe_with(codebase.path(), &[], &[]);
    write(
        &codebase.path().join("lib.js"),
        format!("\n\n{}", lib.replace("= 3", "= 4").replace("gone = 1", "fresh = 'New words'")),
    );
    std::fs::rename(codebase.path().join("old.js"), codebase.path().join("new.js")).unwrap();
    write(&codebase.path().join("use.js"), user.replace("./old", "./new"));
    let after = |previous: &super::Described| {
        describe_with(codebase.path(), &["--previous", previous.path("record.json").to_str().unwrap()], &[])
    };
    let second = after(&first);
    assert_eq!(
        rows(&second.part("behaviors")["behaviors"], "anchor/name change"),
        ["deep changed", "fresh added", "moved changed"]
    );
    assert!(["deep", "moved"].iter().all(|name| first.behavior(name)["id"] == second.behavior(name)["id"]));
    let record = second.part("record");
    assert_eq!(
        rows(&record["behaviors"], "anchor/name change").join(", "),
        "same unchanged, deep changed, fresh added, moved changed, gone removed"
    );
    assert_eq!(
        row(&record, "mode drift/files"),
        r#"drift {"lib.js":"changed","new.js":"added","old.js":"removed","use.js":"changed"}"#
    );
    assert_eq!(
        [second.interfaces("exports", "name"), rows(&second.part("strings")["strings"], "text")].concat(),
        ["fresh", "moved", "New words"]
    );
    assert!(!second.path("tests").exists());

    let third = after(&second).part("record");
    assert_eq!(
        rows(&third["behaviors"], "id change"),
        rows(&record["behaviors"], "id")[..4].iter().map(|id| format!("{id} unchanged")).collect::<Vec<_>>()
    );
    assert_eq!(row(&third, "drift/files drift/facts"), "{} {}");
}

#[test]
fn a_stored_record_of_version_1_opens() {
    let (stored, codebase) = (project("fixtures/released/record.json"), tempfile::tempdir().unwrap());
    snapshot(&project("samples/ledger")).iter().for_each(|(file, bytes)| write(&codebase.path().join(file), bytes));
    let text = std::fs::read_to_string(&stored).unwrap();
    let (old, new) = (
        serde_json::from_str::<serde_json::Value>(&text).unwrap(),
        describe_with(codebase.path(), &["--previous", stored.to_str().unwrap()], &[]),
    );
    assert!(
        rows(&old["behaviors"], "id").len() > 3
            && rows(&old["behaviors"], "id") == rows(&new.part("record")["behaviors"], "id")
    );
    assert!(new.stderr.contains("another release made the previous record"), "{}", new.stderr);
    let again = describe_with(codebase.path(), &["--previous", new.path("record.json").to_str().unwrap()], &[]);
    assert!(!again.stderr.contains("another release"), "{}", again.stderr);
    for (damaged, cause) in [
        (text.replace("\"version\": 1", "\"version\": 2"), "upgrade node-scan"),
        (text.replace("example.com/a", "example.com/b"), "same --repository"),
        ("{}".into(), "no as-built record"),
    ] {
        let file = codebase.path().join("previous.json");
        write(&file, damaged);
        let (status, _, stderr) = finish(&mut describing(
            codebase.path(),
            &codebase.path().join("out"),
            &["--previous", file.to_str().unwrap()],
        ));
        assert!(status == 2 && stderr.contains(cause), "{stderr}");
    }
}
