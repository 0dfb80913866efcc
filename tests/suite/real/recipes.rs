//! Runs the recipes of `docs/recipes.md` as they stand there.

use super::shell;
use crate::kit::{on_disk, project, write};
use crate::views::hostile_on_disk;

fn blocks(language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(project("docs/recipes.md")).unwrap();
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}

fn scans() -> tempfile::TempDir {
    let folder = hostile_on_disk();
    shell(
        folder.path(),
        "node-scan app -q -o out.ndjson && mkdir scans && cp out.ndjson scans/a.ndjson && cp out.ndjson scans/b.ndjson",
    );
    folder
}

fn ends(outputs: impl Iterator<Item = String>) -> Vec<String> {
    outputs
        .map(|output| output.lines().last().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
#[ignore = "tests/run"]
fn queries_with_jq() {
    let folder = scans();
    let recipes: Vec<_> = blocks("sh").iter().flat_map(|block| block.split("\n\n").map(str::to_owned)).collect();
    let expected = [
        "helper@2.0.0",
        "helper@2.0.0: sh setup.sh",
        "/dist/out.js!/hidden",
        "scans/b.ndjson 2.0.0 /node_modules/helper",
        "2 helper@2.0.0",
    ];
    assert_eq!(ends(recipes.iter().map(|recipe| shell(folder.path(), recipe))), expected);
}

#[test]
#[ignore = "tests/run"]
fn queries_in_duckdb() {
    let folder = scans();
    let query = |sql: &String| {
        write(&folder.path().join("query.sql"), sql);
        shell(folder.path(), "node \"$TOOLS/duckdb.js\" < query.sql")
    };
    assert_eq!(ends(blocks("sql").iter().map(query)), ["tool@3.0.0 capability-eval 1", "helper@2.0.0 sh setup.sh 2"]);
}

#[test]
#[ignore = "tests/run"]
fn the_workflow_shows_an_alert_and_fails_on_it() {
    let folder = on_disk(&[
        ("repository/package.json", r#"{"name":"app","version":"1.0.0"}"#),
        ("repository/.gitignore", "node_modules"),
        ("dep/package.json", r#"{"name":"dep","version":"1.0.0"}"#),
        ("dep/index.js", "require('child_process').exec(line)"),
        ("temp/summary.md", ""),
    ]);
    write(
        &folder.path().join("step.sh"),
        blocks("yaml")[0].split_once("run: |\n").unwrap().1.split("      - ").next().unwrap(),
    );
    let script = r#"export RUNNER_TEMP=$PWD/temp GITHUB_STEP_SUMMARY=$PWD/temp/summary.md npm_config_offline=true npm_config_loglevel=silent
        cd repository && git init -q && npm install --ignore-scripts && node-scan check --init
        git add . && git -c user.name=test -c user.email=test@example.com commit -qm base
        npm install --ignore-scripts "./$(npm pack --ignore-scripts ../dep)"
        BASE=$(git rev-parse HEAD) bash -e ../step.sh || echo "status $?"
        cat ../temp/summary.md ../temp/check.sarif"#;
    let output = shell(folder.path(), script);
    assert!(
        ["status 1", "1 alert", "**process-at-load**", "\"ruleId\": \"alert-process-at-load\""]
            .iter()
            .all(|part| output.contains(part)),
        "{output}"
    );
}
