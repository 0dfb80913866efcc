//! Input built to crash or stall a scanner costs a diagnostic, and large ordinary input costs nothing.

use std::fs::File;

use node_scan::{Options, Scanner, limits};

use crate::kit::{checked, on_disk, scan, scan_tree, tree};

const USE: &str = ";\nrequire('vm').Script";

#[test]
fn deep_code_is_refused_and_its_plain_imports_still_show() {
    let (deep, long) = (limits::CODE_NESTING + 1, limits::CODE_CHAIN as usize + 1);
    let nest = |open: &str, close: &str, count: usize| format!("{}a{}", open.repeat(count), close.repeat(count));
    for (name, code) in [
        ("a.js", nest("(", ")", deep)),
        ("a.js", nest("`${", "}`", deep)),
        ("a.js", nest("!", "", long)),
        ("a.js", nest("a=>", "", long)),
        ("a.js", nest("new ", "", long)),
        ("a.js", nest("", "+1", long)),
        ("a.js", nest("", ".b(()=>{;})", long)),
        ("a.js", nest("(", &format!("{})", "+1".repeat(long / 4)), 5)),
        ("a.js", nest("if(a) ", "", 2_000_000)),
        ("a.js", nest("l:", "", deep)),
        ("a.js", nest("l:while(a)", "", deep)),
        ("a.js", nest("<a>", "</a>", long)),
        ("a.ts", format!("let a: {}", nest("A<", " >", long))),
        ("a.ts", format!("let a: {}", nest("", "[]", long))),
    ] {
        let scan = scan(&[(name, &format!("{code}{USE}"))]);
        assert_eq!(scan.diagnostics(), [format!("/{name} PARSE_TOO_DEEP")], "{}", &code[..30]);
        assert_eq!(scan.paths("capability-vm").len(), 1);
    }
}

#[test]
fn code_that_would_stall_the_parser_is_refused() {
    let scan = scan(&[("a.js", &format!("{}{USE}", "if(a);else ".repeat(200_000)))]);
    assert_eq!(
        (scan.diagnostics(), scan.paths("capability-vm")),
        (vec!["/a.js PARSE_TOO_COMPLEX".to_owned()], vec!["/a.js"])
    );
}

#[test]
fn a_jsx_name_with_a_namespace_and_a_member_is_a_syntax_error() {
    for (name, code) in [("a.js", "<a:b.c/>"), ("a.js", "<a></a:if-b /* c */ .d>"), ("a.tsx", "<a : b\n.c/>")] {
        let scan = scan(&[(name, &format!("{code}{USE}"))]);
        assert_eq!(scan.diagnostics(), [format!("/{name} PARSE_FAILED")], "{code}");
        assert_eq!(scan.paths("capability-vm").len(), 1);
    }
    assert_eq!(scan(&[("a.js", "x ? <a:b c:d={e.f}>.</a:b> : <g.h.i/>")]).diagnostics(), [""; 0]);
}

#[test]
fn what_generated_code_holds_is_analysed() {
    for code in [
        format!("x={}1", "'a'+".repeat(5_000)),
        format!("{};", "if(a);else ".repeat(2_000)),
        format!("x={}1{}", "[{a:".repeat(200), "}]".repeat(200)),
        format!("x='{0}';/*{0}*/y=/{1}/", "(".repeat(30_000), "[(]".repeat(30_000)),
        format!("x={}1", "a?b:".repeat(5_000)),
        "l:for(;;){}".repeat(30_000),
        "a.b(c)\n".repeat(30_000),
        "async function f(){}".repeat(30_000),
        format!("x=<a>{}</a>", "<b c={d}/>".repeat(30_000)),
    ] {
        let scan = scan(&[("a.js", &format!("{code}{USE}"))]);
        assert_eq!(
            (scan.diagnostics(), scan.edge("/a.js", "vm.Script").evidence.len()),
            (vec![], 1),
            "{}",
            &code[..30]
        );
    }
}

#[test]
fn values_that_explode_stay_unknown() {
    let doubling: String = (0..60).map(|n| format!("const s{}=s{n}+s{n};", n + 1)).collect();
    let choices: Vec<_> = (0..60).map(|n| format!("(c{n}?'a':'b')")).collect();
    for code in [
        format!("const s0='ab';{doubling}require(s60)"),
        format!("require({})", choices.join("+")),
        "var a=b,b=a;function f(x){return f(x)}require(f(a))".into(),
    ] {
        assert!(!scan(&[("a.js", &code)]).paths("capability-dynamic-require").is_empty(), "{}", &code[..30]);
    }
}

#[test]
fn a_used_up_budget_is_said_and_direct_uses_still_show() {
    let chain: String = (0..90).map(|n| format!("const s{}=c?s{n}+'a':s{n};", n + 1)).collect();
    let scan = scan(&[(
        "a.js",
        &format!("const s0='a';{chain}{}const vm = require('v' + 'm'); vm.Script{USE}", "require(s90);".repeat(200)),
    )]);
    assert_eq!(scan.diagnostics(), ["/a.js VALUE_BUDGET"]);
    assert!(scan.edge("/a.js", "vm.Script").evidence.iter().any(|place| place.line == 2));
}

#[test]
fn oversized_files_are_refused_by_their_size() {
    let folder = on_disk(&[("b.js", "1;\n//# sourceMappingURL=b.js.map")]);
    let sizes = [
        ("a.js", limits::CODE_BYTES),
        ("a.node", limits::BINARY_BYTES),
        ("b.js.map", limits::MAP_BYTES),
        ("package.json", limits::MANIFEST_BYTES),
        ("yarn.lock", limits::LOCKFILE_BYTES),
    ];
    sizes.iter().for_each(|(name, limit)| File::create(folder.path().join(name)).unwrap().set_len(limit + 1).unwrap());
    let scanner = Scanner::new(Options::default()).unwrap();
    let scan = checked(&scanner.scan(&scanner.open(folder.path()).unwrap()));
    let expected = [
        "/a.js FILE_TOO_LARGE",
        "/a.node FILE_TOO_LARGE",
        "/b.js.map BUNDLE_MAP_TOO_LARGE",
        "/package.json MANIFEST_TOO_LARGE",
        "/yarn.lock LOCKFILE_TOO_LARGE",
    ];
    assert_eq!(scan.diagnostics(), expected);
    assert!(scan.text.contains(r#""mapStatus":"too-large""#) && scan.text.contains(r#""confidence":0.51"#));
}

#[test]
fn documents_nest_up_to_the_limit() {
    let nested = |levels: usize| format!(r#"{{"name":"a","x":{}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1));
    assert_eq!(scan(&[("package.json", &nested(limits::DOCUMENT_NESTING))]).diagnostics(), [""; 0]);
    assert_eq!(
        scan(&[("package.json", &nested(limits::DOCUMENT_NESTING + 1))]).diagnostics(),
        ["/package.json JSON_TOO_DEEP"]
    );
}

#[test]
fn long_ways_through_variables_do_not_use_the_stack() {
    let chain: String = (0..60_000).map(|n| format!("const m{}=m{n}.parent;", n + 1)).collect();
    assert_eq!(
        scan(&[("a.js", &format!("const m0=module;{chain}m60000.require('vm').Script"))]).paths("capability-vm"),
        ["/a.js"]
    );
}

#[test]
fn neither_patterns_nor_a_shared_map_multiply_the_records() {
    let patterns: String = (0..2_100).map(|n| format!("require('./{n}/../' + a + '{n}');")).collect();
    assert_eq!(scan(&[("a.js", &patterns)]).diagnostics(), ["/a.js PATTERN_TOO_WIDE"]);

    let map = tree(&[("m.map", r#"{"sources":["s.js"],"sourcesContent":["1"]}"#)]);
    let scan = scan_tree(
        (0..=limits::MAP_BUNDLES).fold(map, |tree, n| tree.file(&format!("{n}.js"), "//# sourceMappingURL=m.map")),
    );
    assert_eq!(
        (scan.paths("source-map").len(), scan.diagnostics()),
        (limits::MAP_BUNDLES, vec!["/m.map BUNDLE_MAP_TOO_LARGE".to_owned()])
    );
}
