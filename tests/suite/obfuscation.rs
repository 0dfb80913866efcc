//! Obfuscated code that is written for these tests. `real::obfuscator` has the output of the real tool.

use node_scan::record::EdgeType;

use crate::kit::{Scan, scan, table};

/// Returns each capability with its arguments, and `obfuscated` if the file is marked so.
pub fn findings(scan: &Scan) -> Vec<String> {
    let edges = scan.edges(EdgeType::Capability);
    let mut found: Vec<_> =
        edges.map(|edge| format!("{} {}", edge.to, edge.arguments.join(",")).trim().to_owned()).collect();
    found.extend(scan.paths("code-obfuscated").first().map(|_| "obfuscated".to_owned()));
    found
}

fn of(code: &str) -> Vec<String> {
    findings(&scan(&[("a.js", code)]))
}

/// A table that must be rotated twice, with a decoder that reads each string backwards.
const TABLE: &str = "
    function table() { const all = ['di', '7', 'ssecorp_dlihc', 'cexe']; table = function () { return all; }; return table(); }
    function decode(index) { return table()[index - 100].split('').reverse().join(''); }
    (function (get, goal) {
        const all = get();
        while (true) {
            try {
                if (parseInt(decode(103)) + parseInt(decode(103)) * parseInt(decode(103)) === goal) break;
                else all.push(all.shift());
            } catch (error) { all.push(all.shift()); }
        }
    })(table, 56);";

#[test]
fn strings_wrappers_proxies_and_flattened_flow_read_as_plain_code() {
    let expected: &[&str] = &["child_process.exec id", "obfuscated"];
    let uses = [
        "require(decode(100))[decode(101)](decode(102))",
        "function wrap(a, b) { return decode(b - -50, a); } const alias = wrap; require(alias(0, 50))[wrap(0, 51)](wrap(1, 0x34))",
        "const p = { load: function (f, a) { return f(a); }, name: decode(101) }; p.load(require, decode(100))[p.name]('i' + 'd')",
        "function run() { const order = '2|0|3|1'.split('|'); let i = 0; while (true) { switch (order[i++]) {
            case '0': var run = cp[decode(101)]; continue; case '1': run(line); continue;
            case '2': var cp = require(decode(100)); continue; case '3': var line = decode(102); continue; } break; } }",
    ];
    table(&uses.map(|code| (code, expected)), |code| of(&format!("{TABLE}\n{code}")));
}

#[test]
fn a_decoder_may_start_its_result_as_an_empty_array() {
    let table = TABLE.replace("return table()[index - 100]", "return ([] + table()[index - 100])");
    assert_eq!(
        of(&format!("{table} require(decode(100))[decode(101)](decode(102))")),
        ["child_process.exec id", "obfuscated"]
    );
}

#[test]
fn a_part_of_a_file_is_decoded_and_keeps_its_lines() {
    let plain = "exports.add = (first, second) => first + second;\n".repeat(500);
    let scan = scan(&[(
        "a.js",
        &format!("{plain}(function () {{ {} require(decode(100))[decode(101)](line) }})()", TABLE.replace('\n', " ")),
    )]);
    assert_eq!(findings(&scan), ["child_process.exec", "obfuscated"]);
    assert_eq!(scan.edge("/a.js", "child_process.exec").evidence[0].line, 501);
}

#[test]
fn code_that_cannot_be_decoded_is_still_marked_and_its_load_is_unknown() {
    let call = "require(decode(100))[decode(101)](decode(102))";
    for (what, instead) in [
        ("(table, 56)", "(table, 57)"),
        ("index - 100", "index - process.pid"),
        ("return table()[", "for (;;) {} return table()["),
        ("return table()[", "let big = 'a'; for (;;) big += big; return table()["),
        ("return table()[", "return decode(index); return table()["),
    ] {
        let scan = scan(&[("a.js", &format!("{}\n{call}", TABLE.replace(what, instead)))]);
        let found = findings(&scan);
        assert!(
            found.contains(&"require".to_owned()) && found.contains(&"obfuscated".to_owned()),
            "{instead}: {found:?}"
        );
        assert!(scan.text.contains(r#""decoded":0"#), "{}", scan.text);
    }
    let broken: String = (0..30).map(|number| format!("let let _0x{:04x};", 0x1000 + number)).collect();
    assert_eq!(of(&broken), ["obfuscated"]);
}

#[test]
fn minified_and_ordinary_code_is_not_obfuscated() {
    let look_alikes = [
        "var t=['a','b','c'],n=function(e){return t[e]};exports.a=e=>n(0x1)+n(e)",
        "function next(servers) { servers.push(servers.shift()); return servers[0]; }",
        "const digits = '0|1|2|3|4|5'.split('|'), codes = '301|302|307|303'.split('|');",
        "const KEY_0x1f = 1, mask = 0xdeadbeef, text = '_0x1a2b _0x3c4d _0x5e6f';",
        "function names() { const all = ['a', 'b']; return all; }",
    ];
    table(&look_alikes.map(|code| (code, &[][..])), of);
}
