//! The changes within a capability that `diff` lists, and the records that they come from.

use node_scan::record::EdgeType;

use super::{diff, release};
use crate::kit::{scan, table};

/// Returns the changes between two releases, as their JSON has them.
fn changes(old: (&str, &str), new: (&str, &str)) -> Vec<String> {
    let diff = diff(release("1.0.0", old.0, old.1), release("1.0.1", new.0, new.1));
    let show = |change: &node_scan::views::Detail| {
        format!("{}{} {}", if change.added { '+' } else { '-' }, change.kind, change.value)
    };
    diff.changes.iter().map(show).collect()
}

#[test]
fn each_kind_of_evidence_is_compared() {
    let rows: &[(&str, &[&str])] = &[
        ("fs.readFileSync(a) | fs.statSync(a)", &["+api fs.statSync", "-api fs.readFileSync"]),
        ("fs.statSync('/etc/a') | fs.statSync('/etc/b')", &["+path /etc/b", "-path /etc/a"]),
        ("fetch('https://a.invalid/x') | fetch('https://B.invalid/x')", &["+host b.invalid", "-host a.invalid"]),
        ("fetch('https://a.invalid/x') | \n\nfetch('https://a.invalid/y')", &[]),
        ("cp.exec('ls') | cp.exec('ls'); cp.exec('id')", &["+command id"]),
        ("process.env.A | process.env.A + process.env.B", &["+variable B"]),
        ("0 | require('left-pad'); require('./own')", &["+import left-pad"]),
        ("0 | JSON.parse = wrap", &["+patch globalThis.JSON.parse"]),
    ];
    table(rows, |row| {
        let code = |side: &str| {
            format!("const fs = require('fs'), cp = require('child_process'); cp.exec(fs.rmSync(a)); {side}")
        };
        let (old, new) = row.split_once(" | ").unwrap();
        changes(("", &code(old)), ("", &code(new)))
    });
    let ranges = changes((r#""dependencies":{"b":"^1"}"#, ""), (r#""dependencies":{"b":"*"}"#, ""));
    assert_eq!(ranges, ["+dependency b@*", "-dependency b@^1"]);
}

#[test]
fn a_ninth_argument_does_not_hide() {
    let eight: String =
        (1..=8).map(|number| format!("exports.a{number} = () => fetch('https://a{number}.invalid/');\n")).collect();
    let nine = format!("{eight}exports.z = () => fetch('https://z.invalid/');");
    assert_eq!(changes(("", &eight), ("", &nine)), ["+host z.invalid"]);
}

#[test]
fn a_write_to_a_global_or_a_builtin_gives_an_edge() {
    let rows: &[(&str, &[&str])] = &[
        ("globalThis.fetch = f", &["globalThis.fetch"]),
        ("const w = window; w['fe' + 'tch'] = f", &["globalThis.fetch"]),
        ("XMLHttpRequest.prototype.send = f", &["globalThis.XMLHttpRequest.prototype.send"]),
        ("const https = require('node:https'); https.request = f", &["https.request"]),
        ("Object.defineProperty(globalThis, 'fetch', { value: f })", &["globalThis.fetch"]),
        ("let fetch; fetch = f; const JSON = {}; JSON.parse = f", &[]),
        ("process.env.A = 'a'; process.exitCode = 1; globalThis.myOwn = 1", &[]),
    ];
    table(rows, |code| {
        let scan = scan(&[("a.js", code)]);
        let patches = scan.edges(EdgeType::Capability).filter(|edge| edge.basis.reason.as_str() == "capability-patch");
        patches.map(|edge| edge.to.clone()).collect()
    });
}
