//! `typecheck` with the real tsc.

use super::{only, shell};
use crate::kit::{command, finish, on_disk, run, snapshot, write};

const OPTIONS: &str = r#"{"compilerOptions":{"lib":["es5"],"types":[],"skipLibCheck":true}}"#;

fn checkout(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = on_disk(
        &[
            files,
            &[("package.json", r#"{"devDependencies":{"typescript":"*"}}"#), (".gitignore", "node_modules\nmade.d.ts")],
        ]
        .concat(),
    );
    let commit = "git init -qb main; git add .; git -c user.name=t -c user.email=t@example.com commit -qm a";
    shell(folder.path(), &format!("{commit}; mkdir node_modules; cp -r $TOOLS/node_modules/typescript node_modules"));
    folder
}

fn answer(folder: &tempfile::TempDir, more: &[&str]) -> String {
    let (status, stdout, stderr) = run(folder.path(), &[&["typecheck", "--base", "main"], more].concat());
    format!("{status} {stdout}{stderr}")
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_only_a_new_error_fails() {
    let old = "export const a: number = made;\n";
    // The root only refers to the project, so that tsc alone would check nothing.
    let root = r#"{"files":[],"references":[{"path":"./app"}]}"#;
    let folder = checkout(&[
        ("tsconfig.json", root),
        ("app/tsconfig.json", OPTIONS),
        ("app/a.ts", old),
        ("app/made.d.ts", "declare const made: string"),
    ]);
    std::fs::remove_file(folder.path().join("app/a.ts")).unwrap();
    write(&folder.path().join("app/b.ts"), format!("\n\n{old}"));
    let before = snapshot(folder.path());
    assert_eq!(answer(&folder, &[]), "0 passed: 0 new errors, 1 old, 0 fixed\n");
    assert!(snapshot(folder.path()) == before);
    write(&folder.path().join("app/b.ts"), format!("export const b: number = made;\n{old}"));
    let error = "app/b.ts:1:14: TS2322 Type 'string' is not assignable to type 'number'.";
    assert_eq!(answer(&folder, &[]), format!("1 {error}\nfailed: 1 new error, 1 old, 0 fixed\n"));
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_a_run_that_checks_nothing_never_passes() {
    let folder = checkout(&[("tsconfig.json", OPTIONS), ("a.ts", "const a = ;")]);
    let (tsc, search) = (folder.path().join("node_modules/typescript/bin/tsc"), only("node git"));
    assert!(
        answer(&folder, &[])
            .contains("failed: after the change, for tsconfig.json: tsc stopped before it checked the types")
    );
    for (code, cause) in [
        ("throw new Error()", "tsc crashed"),
        ("process.abort()", "tsc "),
        ("for (;;);", "stopped at the limit of 2 s"),
    ] {
        write(&tsc, code);
        let answer = answer(&folder, &["--step-seconds", "2"]);
        assert!(answer.starts_with("1 ") && answer.lines().last().unwrap().contains(cause), "{answer}");
    }
    let (status, _, stderr) =
        finish(command(folder.path(), &["typecheck", "--base", "main"]).env("PATH", search.path()));
    assert!(status == 2 && stderr.contains("--allow-unisolated"), "{stderr}");
    assert!(run(folder.path(), &["typecheck", "--base", "nowhere"]).2.contains("nowhere is no commit here"));
    std::fs::remove_file(tsc).unwrap();
    assert!(answer(&folder, &[]).starts_with("2 node-scan: no typescript is installed"));
    std::fs::remove_file(folder.path().join("tsconfig.json")).unwrap();
    assert_eq!(answer(&folder, &[]), "0 not applicable: there is no tsconfig.json\n");
}

#[test]
#[ignore = "tests/run"]
fn with_unshare_a_project_sees_the_change_in_one_that_it_refers_to() {
    let config = |more| OPTIONS.replace("}}", &format!(r#","composite":true,"outDir":"out"}}{more}}}"#));
    let (used, user) = (config(""), config(r#","references":[{"path":"../a"}]"#));
    let code = "import { v } from '../../a/i'; export const s: string = v;";
    let folder = checkout(&[
        ("a/tsconfig.json", &used),
        ("a/i.ts", "export const v = 'a';"),
        ("b/tsconfig.json", &user),
        ("b/src/j.ts", code),
    ]);
    assert_eq!(answer(&folder, &["b/src"]), "0 passed: 0 new errors, 0 old, 0 fixed\n");
    write(&folder.path().join("a/i.ts"), "export const v = 1;");
    assert!(answer(&folder, &["b/src"]).starts_with("1 b/src/j.ts:1:45: TS2322"));
}

#[test]
#[ignore = "tests/run"]
fn the_advice_to_install_names_the_projects_own_manager() {
    for (lockfile, command) in
        [("pnpm-lock.yaml", "`pnpm install"), ("yarn.lock", "`yarn install"), ("package-lock.json", "`npm ci")]
    {
        let folder = crate::kit::on_disk(&[
            ("package.json", r#"{"devDependencies":{"typescript":"5"}}"#),
            (lockfile, ""),
            ("w/tsconfig.json", "{}"),
        ]);
        super::shell(
            folder.path(),
            "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a",
        );
        let (status, _, stderr) = crate::kit::run(folder.path(), &["typecheck", "w", "--base", "HEAD"]);
        assert!(status == 2 && stderr.contains(command), "{stderr}");
    }
}
