//! The reference pages name exactly what the code has.

use std::collections::BTreeSet;

use node_scan::record::{Code, Reason};
use regex::Regex;

use crate::kit::{project, run};

fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

fn all(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn the_reference_has_every_reason_and_code_and_no_other() {
    let page = read("docs/records.md");
    assert_eq!(all(r"`(ERR_NODE_\w+)`", &page), Code::ALL.iter().map(Code::to_string).collect());
    let mut listed = all(
        r"`((?:package|bundled?|native|wasm|capability|import|source|container|code|not|partly|scan)-[a-z-]+|shebang)`",
        &page,
    );
    assert!(listed.remove("native-addon"), "that one is a type of edge");
    assert_eq!(listed, Reason::ALL.iter().map(Reason::to_string).collect());
}

#[test]
fn the_limits_page_has_every_limit_with_its_value() {
    let plain = |row: String| row.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_uppercase();
    let source = Regex::new(r": \w+ =").unwrap().replace_all(&read("src/limits.rs"), "").into_owned();
    let in_code: BTreeSet<_> = all(r"pub const (.*);", &source).into_iter().map(plain).collect();
    assert_eq!(
        all(r"(?m)^\| (`\w+` \| [^|]+)\|", &read("docs/limits.md")).into_iter().map(plain).collect::<BTreeSet<_>>(),
        in_code
    );
    assert!(in_code.len() > 20);
}

#[test]
fn the_page_of_a_command_has_every_flag() {
    let pages = [
        ("usage", &["scan", "resolve"][..]),
        ("views", &["summary", "why", "diff", "sbom"]),
        ("reach", &["reach"]),
        ("audit", &["audit"]),
        ("fingerprints", &["index"]),
        ("report", &["report"]),
        ("policy", &["check"]),
        ("context", &["context"]),
        ("describe", &["describe"]),
        ("fix", &["fix npm", "fix base-image", "typecheck"]),
        ("query", &["query importers", "query tests", "query refs"]),
    ];
    for (page, command) in pages.iter().flat_map(|(page, commands)| commands.iter().map(move |command| (page, command)))
    {
        let page = read(&format!("docs/{page}.md"));
        let flags =
            all(r"(--[a-z-]+)", &run(&project(""), &command.split(' ').chain(["--help"]).collect::<Vec<_>>()).1);
        assert!(flags.len() > 1 && flags.iter().all(|flag| flag == "--help" || page.contains(flag)), "{flags:?}");
    }
}

#[test]
fn the_context_page_has_every_warning_and_no_other() {
    let schema = run(&project(""), &["schema", "ci"]).1;
    let ids = all(r#""([a-z_]+\.[a-z_]+)""#, &schema);
    assert_eq!(all(r"`([a-z_]+\.[a-z_]+)`", read("docs/context.md").split_once("## Warnings").unwrap().1), ids);
    assert!(ids.len() > 30);
}

#[test]
fn the_pages_of_describe_and_fix_have_every_gap_and_reason() {
    for (page, schema, name) in [
        ("as-built", "tests-and-gaps.json", "GapKind"),
        ("as-built", "behaviors.json", "BehaviorKind"),
        ("fix", "fix", "ReasonCode"),
    ] {
        let schema: serde_json::Value = serde_json::from_str(&run(&project(""), &["schema", schema]).1).unwrap();
        let (page, words) = (read(&format!("docs/{page}.md")), schema["$defs"][name]["enum"].as_array().unwrap());
        let missing: Vec<_> =
            words.iter().filter(|word| !page.contains(&format!("`{}`", word.as_str().unwrap()))).collect();
        assert!(words.len() > 5 && missing.is_empty(), "{missing:?}");
    }
}
