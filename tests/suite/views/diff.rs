use node_scan::MemoryTree;
use node_scan::views::Diff;

use super::{app, hostile_tree, inventory, with};
use crate::objects::ADDON;

fn a(version: &str, fields: &str, code: &str) -> MemoryTree {
    with(app(r#""dependencies":{"a":"*"}"#, ""), &format!("a@{version}"), fields, code)
}

fn changes(old: MemoryTree, new: MemoryTree) -> Vec<String> {
    let diff = Diff::new(&inventory(old), &inventory(new)).unwrap();
    let signed = diff.gains.iter().map(|change| ('+', change)).chain(diff.losses.iter().map(|change| ('-', change)));
    signed.map(|(sign, change)| format!("{sign}{} {} {}", change.package.name, change.kind, change.subject)).collect()
}

#[test]
fn versions_hashes_moved_lines_and_second_copies_are_no_change() {
    let release = |version: &str, hash: &str, code: &str| {
        a(version, &format!(r#""scripts":{{"install":"fetch-binary {version}"}}"#), "")
            .file(&format!("node_modules/a/{hash}/main.js"), code)
            .file(&format!("node_modules/a/{hash}/a-{version}.node"), ADDON.elf())
            .file(&format!("node_modules/a/chunk-{hash}.js"), "let let let")
            .file("node_modules/a/bundle.js", format!("/*! left-pad v{version} | MIT */\nx()"))
    };
    let old = || release("1.0.0", "AB12cd34", "require('fs').readFileSync(a); require('child_process').exec(a)");
    let new = release("1.10.2", "zzQ9Lm0p", "\n\nrequire('fs/promises').rm(a); require('child_process').spawn(b)")
        .file("node_modules/a/node_modules/a/package.json", r#"{"name":"a","version":"0.9.0"}"#)
        .file("node_modules/a/node_modules/a/a-0.9.0.node", ADDON.elf());
    assert_eq!(changes(old(), new), [""; 0]);
    assert_eq!(changes(a("1.0.0", "", ""), old()).len(), 6);
}

#[test]
fn each_kind_of_gain_stands_out_and_is_a_loss_the_other_way() {
    let plain =
        || a("1.0.0", r#""scripts":{"install":"make"}"#, "eval(x)").file("node_modules/a/one.node", ADDON.elf());
    let with_file = |name: &str, bytes: &[u8]| plain().file(&format!("node_modules/a/{name}"), bytes);
    let gains: [(&dyn Fn() -> MemoryTree, &str); 6] = [
        (&|| with_file("b.js", b"fetch(x)"), "a capability network"),
        (&|| with_file("two.node", &ADDON.elf()), "a native-file two.node"),
        (&|| with_file("other/one.node", &ADDON.elf()), "a native-file one.node"),
        (&|| with_file("b.js", b"/*! left-pad v1.0.0 | MIT */\nx()"), "a bundled-package left-pad@1.0.0"),
        (&|| with_file("b.js", b"let let let"), "a not-analysed ERR_NODE_PARSE_FAILED"),
        (&|| with(plain(), "b@1.0.0", "", "eval(x)"), "b capability eval"),
    ];
    for (new, gain) in gains {
        assert_eq!(changes(plain(), new()), [format!("+{gain}")]);
        assert_eq!(changes(new(), plain()), [format!("-{gain}")]);
    }
}

#[test]
fn another_hook_command_or_address_is_a_new_install_script() {
    let script = |hook: &str, command: &str| a("1.0.0", &format!(r#""scripts":{{"{hook}":"{command}"}}"#), "");
    for (old, hook, new) in [
        ("make", "preinstall", "make"),
        ("make", "install", "make; id"),
        ("nc 192.0.2.1", "install", "nc 198.51.100.1"),
    ] {
        assert_eq!(changes(script("install", old), script(hook, new)), [format!("+a install-script {hook}: {new}")]);
    }
}

#[test]
fn a_tool_that_moves_into_production_is_a_gain() {
    let tool = || with(app(r#""devDependencies":{"a":"*"}"#, ""), "a@1.0.0", "", "eval(x)");
    assert_eq!(changes(tool(), a("1.0.0", "", "eval(x)")), ["+a capability eval"]);
    assert_eq!(changes(a("1.0.0", "", "eval(x)"), tool()), [""; 0]);
}

#[test]
fn a_version_that_is_only_locked_is_said_to_be_unread() {
    let lock =
        r#"{"lockfileVersion":3,"packages":{"":{"dependencies":{"a":"*"}},"node_modules/a":{"version":"2.0.0"}}}"#;
    let locked = inventory(app(r#""dependencies":{"a":"*"}"#, "").file("package-lock.json", lock));
    let diff = Diff::new(&inventory(a("1.0.0", "", "eval(x)")), &locked).unwrap();
    assert_eq!(
        super::lines(&diff),
        ["1 package locked only, so not analysed: a 1.0.0 → 2.0.0", "no alerts, no gains, no losses"]
    );
}

#[test]
fn markdown_keeps_scanned_text_in_code_and_fits_a_comment() {
    let empty = inventory(app(r#""main":"index.js""#, ""));
    let markdown = Diff::new(&empty, &inventory(hostile_tree())).unwrap().markdown();
    let outside = regex::Regex::new("`` .*? ``|`[^`\n]*`").unwrap().replace_all(&markdown, "").into_owned();
    assert!(
        markdown.contains("@me")
            && !outside.contains(['@', '`'])
            && !outside.contains("<img")
            && !outside.contains("# a"),
        "{markdown}"
    );

    let many = (0..1_500)
        .fold(app(r#""main":"index.js""#, ""), |tree, number| with(tree, &format!("p{number}@1.0.0"), "", "eval(x)"));
    let markdown = Diff::new(&empty, &inventory(many)).unwrap().markdown();
    assert!(
        (60_000..=65_536).contains(&markdown.len())
            && markdown.starts_with("### node-scan: no alerts, 1500 gains in 1500 packages")
            && markdown.contains("more lines")
    );
}
