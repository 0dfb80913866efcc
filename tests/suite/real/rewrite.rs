//! `fix rewrite` with the real OpenRewrite.

use serde_json::Value;

use crate::describe::{row, rows};
use crate::kit::{fits_schema, on_disk, project, run, snapshot};

const CHANGE: &str = "change-import --option oldModule=fs --option oldMember=readFileSync --option newModule=node:fs";

fn rewrite(folder: &std::path::Path, words: &str) -> (i32, String, String) {
    let from = project("tests/engines");
    let start = ["fix", "--format", "json", "rewrite", "--from", from.to_str().unwrap()];
    run(folder, &start.into_iter().chain(words.split(' ')).collect::<Vec<_>>())
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_a_recipe_is_verified_and_written_in_the_style_of_each_file() {
    let code = "\u{feff}import { readFileSync } from 'fs';\r\nreadFileSync('package.json');\r\n";
    let folder = on_disk(&[
        ("package.json", r#"{"scripts":{"test":"node src/a.mjs"}}"#),
        ("src/a.mjs", code),
        ("src/other.ts", "export const a: number = 1;\n"),
    ]);
    let before = snapshot(folder.path());
    let (status, stdout, stderr) =
        rewrite(folder.path(), &format!("{} --verify --write", CHANGE.replace("node:fs", "absent")));
    assert!(
        status == 1 && stdout.contains("it passes without the change") && snapshot(folder.path()) == before,
        "{stdout}{stderr}"
    );

    let (status, stdout, stderr) = rewrite(folder.path(), &format!("{CHANGE} --verify --write"));
    let report: Value = serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("{stderr}"));
    fits_schema("fix", &report);
    assert_eq!(
        (status, &*row(&report, "recipe files written")),
        (0, r#"org.openrewrite.javascript.change-import ["src/a.mjs"] true"#)
    );
    assert_eq!(std::fs::read_to_string(folder.path().join("src/a.mjs")).unwrap(), code.replace("'fs'", "'node:fs'"));
    assert!(rewrite(folder.path(), CHANGE).1.contains("the recipe changes none of 2 files"));
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_recipes_are_listed_and_a_wrong_request_is_explained() {
    let folder = on_disk(&[("a.js", "")]);
    let listed: Value = serde_json::from_str(&rewrite(folder.path(), "--list").1).unwrap();
    assert!(
        rows(&listed, "name options/0/name options/0/required")
            .contains(&"org.openrewrite.javascript.change-import oldModule true".into())
    );
    for (words, cause) in [
        ("absent", "there is no recipe absent"),
        ("change-import", "needs --option oldModule=<value>"),
        ("change-import --option old=a", "has no option old; it takes oldModule"),
    ] {
        let (status, _, stderr) = rewrite(folder.path(), words);
        assert!(status == 2 && stderr.contains(cause), "{stderr}");
    }
    let (status, _, stderr) = run(folder.path(), &["fix", "rewrite", "--list"]);
    assert!(status == 2 && stderr.contains("@openrewrite/rewrite is not installed"), "{stderr}");
}
