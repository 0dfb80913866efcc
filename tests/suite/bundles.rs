//! Signatures, source maps and the packages inside bundles.

use base64::Engine;
use node_scan::record::{Component, EdgeType};
use serde_json::json;

use crate::kit::{Scan, scan, table};

const TRAILER: &str = "1;\n//# sourceMappingURL=a.js.map";
const WEBPACK: &str = "function __webpack_require__() {}\n";

fn bundles(scan: &Scan) -> Vec<String> {
    let show = |component: &Component| {
        if let Component::Bundle(bundle) = component {
            Some(format!("{} {}", bundle.bundler, bundle.map_status))
        } else {
            None
        }
    };
    scan.components().filter_map(show).collect()
}

fn map(sources: &[(&str, &str)]) -> String {
    let (names, contents): (Vec<_>, Vec<_>) = sources.iter().copied().unzip();
    json!({"version": 3, "mappings": "", "sources": names, "sourcesContent": contents}).to_string()
}

#[test]
fn signatures() {
    let rows: &[(&str, &[&str])] = &[
        (WEBPACK, &["webpack absent"]),
        (
            "var t={};function n(r){var i=t[r]={exports:{}};return e[r].call(i.exports,i,i.exports,n),i.exports}",
            &["webpack absent"],
        ),
        ("(self.webpackChunkapp=self.webpackChunkapp||[]).push([[1],{}])", &["webpack absent"]),
        ("function __nccwpck_require__() {} var __webpack_modules__", &["ncc absent"]),
        ("var __commonJS = 1", &["esbuild absent"]),
        ("var c=(e,t)=>()=>(t||e((t={exports:{}}).exports,t),t.exports);", &["esbuild absent"]),
        ("// node_modules/a/index.js\nfunction a() {\n  b();\n}", &["esbuild absent"]),
        ("// node_modules/a/index.js\nfunction a() {\n\tb();\n}", &["rolldown absent"]),
        ("var c=(e,t)=>()=>(t||(e((t={exports:{}}).exports,t),e=null),t.exports);", &["rolldown absent"]),
        ("var __commonJS = 1; var $a$export$b = 2", &["esbuild absent"]),
        ("// @bun\nvar __commonJS = 1", &["bun absent"]),
        ("// @bundle this file\n1", &[]),
        ("const __vite__mapDeps = 1", &["vite absent"]),
        ("function getDefaultExportFromCjs() {}", &["rollup absent"]),
        (
            "function t(e){return e&&e.__esModule&&Object.prototype.hasOwnProperty.call(e,\"default\")?e.default:e}",
            &["rollup absent"],
        ),
        ("function $parcel$export() {}", &["parcel absent"]),
        ("var r=globalThis.parcelRequire94c2;", &["parcel absent"]),
        ("!function(e){var c={exports:{}}}({1:[function(r,m){},{}]})", &["browserify absent"]),
        ("exports.is = (t) => t.includes('__webpack_require__') || /parcelRequire/.test(t)", &[]),
        ("typeof __webpack_require__ === 'function'; // see node_modules/a/index.js", &[]),
        ("const t = `\n// node_modules/a/index.js\nvar __commonJS`", &[]),
        ("const routes = { a: [function (q, s) {}, { b: 1 }] }", &[]),
    ];
    table(rows, |code| bundles(&scan(&[("a.js", code)])));
}

#[test]
fn a_trailer_is_the_last_real_comment() {
    let inline = base64::engine::general_purpose::STANDARD.encode(map(&[("s.js", "1")]));
    let rows: &[(&str, &[&str])] = &[
        ("//# sourceMappingURL=gone.map\n1;\n//@ sourceMappingURL=m%20n.map?v=1\r\n// the end", &["unknown loaded"]),
        ("1;/*# sourceMappingURL=m n.map */", &["unknown loaded"]),
        ("1;//# sourceMappingURL=data:application/json;charset=utf-8;base64,MAP", &["unknown loaded"]),
        ("function f( {{\n//# sourceMappingURL=data:application/json;base64,MAP", &["unknown loaded"]),
        ("//# sourceMappingURL=data:application/json,%7B%22sources%22:[]%7D", &["unknown no-content"]),
        ("//# sourceMappingURL=data:application/json;base64,e30=", &["unknown invalid"]),
        ("//# sourceMappingURL=../m%20n.map", &["unknown missing"]),
        ("//# sourceMappingURL=//example.com/a.map", &["unknown remote"]),
        ("a = '//# sourceMappingURL=a.map'", &[]),
        ("a = `${b}\n//# sourceMappingURL=a.map\n`", &[]),
        ("a = <b>\n//# sourceMappingURL=a.map\n</b>", &[]),
        ("/* writes\n//# sourceMappingURL=a.map\n*/", &[]),
        ("//# sourceMappingURL=", &[]),
    ];
    table(rows, |code| bundles(&scan(&[("a.js", &code.replace("MAP", &inline)), ("m n.map", &map(&[("s.js", "1")]))])));
}

#[test]
fn a_map_beside_a_file_makes_it_a_bundle_only_if_a_bundler_wrote_it() {
    let rows: &[(&str, &[&str])] = &[("webpack://app/./s.js", &["webpack loaded"]), ("s.js", &[])];
    table(rows, |name| bundles(&scan(&[("a.js", "1"), ("a.js.map", &map(&[(name, "1")]))])));
}

#[test]
fn recovered_modules_come_on_top_of_the_bundle() {
    let sources = [
        ("../src/a.ts", "import './b'; import type { T } from 'vm'; process.dlopen(m, './x.node'); fetch('a')"),
        ("../src/b.js?1", "process.env.A"),
        ("../src/b.js?2", "process.env.B"),
        ("../src/c.vue", "<template>'</template>\n<script lang=\"ts\">let a: A = eval(b)</script>"),
        ("../src/d.css", "a > b {}"),
        ("../src/e.js", "function f(a: A) {}"),
    ];
    let scan = scan(&[
        ("dist/a.js", &format!("process.binding('a');{TRAILER}")),
        ("dist/a.js.map", &map(&sources)),
        ("dist/x.node", ""),
    ]);
    assert_eq!(scan.paths("source-map"), ["/src/a.ts", "/src/b.js", "/src/c.vue", "/src/d.css", "/src/e.js"]);
    assert_eq!(scan.targets("/dist/a.js", EdgeType::Capability), ["process.binding"]);
    assert_eq!(scan.targets("/src/a.ts", EdgeType::Import), ["/src/b.js", "node:vm"]);
    assert_eq!(scan.targets("/src/b.js", EdgeType::Capability), ["process.env.A", "process.env.B"]);
    assert_eq!(scan.edge("/src/c.vue", "eval").evidence[0].line, 2);
    assert_eq!(
        scan.edge("/src/a.ts", "/dist/x.node").basis.resolver_trace.steps()[..3],
        ["bundle:/dist/a.js", "map:/dist/a.js.map", "source:/src/a.ts"]
    );
    assert_eq!(scan.diagnostics(), ["/dist/x.node NATIVE_INVALID", "/src/e.js PARSE_FAILED"]);
}

#[test]
fn index_maps_guards_and_nameless_sources() {
    let section = |name: Option<&str>| json!({"offset": {"line": 0, "column": 0}, "map": {"sources": [name], "sourcesContent": ["1"], "sourceRoot": "r"}});
    let index = json!({"version": 3, "sections": [section(Some("one.js")), section(None), {"url": "other.map"}]});
    let scan = scan(&[("a.js", TRAILER), ("a.js.map", &format!("\u{feff})]}}'\n{index}"))]);
    assert_eq!(scan.paths("source-map"), ["/a.js!/source-1", "/r/one.js"]);
    assert_eq!(scan.diagnostics(), ["/a.js.map BUNDLE_MAP_NESTED"]);
}

fn inside(scan: &Scan) -> Vec<String> {
    scan.paths("bundled-package").iter().map(|path| path.split_once("!/").unwrap().1.to_owned()).collect()
}

#[test]
fn packages_from_the_text_of_a_bundle() {
    let rows: &[(&str, &[&str])] = &[
        ("// ../node_modules/.pnpm/@s+a@1.0.0/node_modules/@s/a/i.js\n1", &["@s/a@1.0.0"]),
        (
            ";// CONCATENATED MODULE: ./node_modules/a/i.js\n/*!***!*\\\n !*** ./node_modules/b/i.js ***!\n*/",
            &["a", "b"],
        ),
        (
            "m = { './node_modules/a/i.js': (m) => {}, '(disabled):node_modules/b/i.js'() {}, './node_modules/c/i.js': 1 }",
            &["a"],
        ),
        (
            "c = { exports: {} }; ({ 1: [function (r, m) {}, { 'a/x': 2, b: 3, path: 2, '2': 2, './c': 2, d: void 0 }], 2: [function (r, m) { f() }, {}], 3: [function (r, m) {}, {}] })",
            &["a"],
        ),
        (
            "/*! a v1.2.3 | MIT */ /** @license b@2.0.0 */ /*! jQuery JavaScript Library v3.7.1 */ /*! c. MIT License. Someone */",
            &["a@1.2.3", "b@2.0.0", "c", "jquery@3.7.1"],
        ),
        (
            "/** @license React v16.14.0\n * react-dom.production.min.js */ /*!\n * d\n * Copyright(c) someone */",
            &["d", "react-dom@16.14.0"],
        ),
        ("/*! Bundled license information:\n\n@s/a/i.js:\n  (*! text: *)\n*/", &["@s/a"]),
        (
            "var name = 'a', p = { name, version: '1.0.0', main: 'i.js' }; JSON.parse('{\"name\":\"b\",\"version\":\"2.0.0\",\"license\":\"MIT\"}')",
            &["a@1.0.0", "b@2.0.0"],
        ),
        (
            "/*! Some Title v1.2.3 */ /*! version 1.2.3 */ /*! e ^1.2.3 */ /*! app v1.0.0 */ /* f v1.0.0 */ /*! exports provided: a */",
            &[],
        ),
        (
            "p = { name: 'a', version: '1.0.0' }; q = { name: 'b', version: '^1.0.0', main: 'i.js' }; var lodash = 1",
            &[],
        ),
    ];
    table(rows, |code| {
        inside(&scan(&[("package.json", r#"{"name":"app","version":"1.0.0"}"#), ("a.js", &format!("{WEBPACK}{code}"))]))
    });
}

#[test]
fn packages_from_maps_licence_files_and_vendored_manifests() {
    let sources = [
        ("../node_modules/a/i.js", "1"),
        ("../node_modules/a/package.json", r#"{"name":"a","version":"1.0.0"}"#),
        ("../node_modules/b/i.js", ""),
    ];
    let scan = scan(&[
        ("dist/a.js", TRAILER),
        ("dist/a.js.map", &map(&sources)),
        ("dist/a.js.LICENSE.txt", "/*! c v3.0.0 */\n- b@2.0.0 (a link)"),
        ("node_modules/n/package.json", r#"{"name":"n","version":"1.0.0"}"#),
        ("node_modules/n/dist/compiled/d/package.json", r#"{"name":"d","main":"m.js"}"#),
        ("node_modules/n/dist/compiled/d/m.js", ""),
        ("node_modules/n/utils/package.json", r#"{"name":"utils","version":"1.0.0","main":"../u.js"}"#),
    ]);
    assert_eq!(
        scan.paths("bundled-package"),
        [
            "/dist/a.js!/a@1.0.0",
            "/dist/a.js!/b@2.0.0",
            "/dist/a.js!/c@3.0.0",
            "/node_modules/n/dist/compiled/d/m.js!/d"
        ]
    );
    assert!(scan.text.contains(r#"["bundle:/dist/a.js","signature:license-file"]"#));
}

#[test]
fn only_names_in_a_table_of_dependencies_are_packages() {
    let bundle = |modules: &str| {
        let code = format!(
            "!function(e){{var c={{exports:{{}}}}}}({{{modules},2:[function(r,m){{m.exports=r('vm')}},{{}}]}})"
        );
        scan(&[("a.js", &code)])
    };
    let stub = "3:[function(r,m,x){arguments[4][2][0].apply(x,arguments)},{dup:2}]";
    let repeated = bundle(&format!("1:[function(r,m){{r('b').runInThisContext(a)}},{{b:3}}],{stub}"));
    assert_eq!(repeated.paths("bundled-package"), ["/a.js!/b"]);
    repeated.edge("/a.js", "vm.runInThisContext");
    assert_eq!(bundle("1:[function(r,m){r('dup')},{dup:2}]").paths("bundled-package"), ["/a.js!/dup"]);
    let hashed = bundle("1:[function(r,m){r('e0b4c1ee3ec2d5a1');r('fade')},{e0b4c1ee3ec2d5a1:2,fade:2}]");
    assert_eq!(hashed.paths("bundled-package"), ["/a.js!/fade"]);
}

#[test]
fn a_package_names_its_vendored_copies_whether_it_is_installed_or_not() {
    for folder in ["", "/node_modules/host"] {
        let scan = scan(&[
            (&format!("{folder}/package.json"), r#"{"name":"host","version":"1.0.0"}"#),
            (&format!("{folder}/vendor/a/package.json"), r#"{"name":"a"}"#),
            (&format!("{folder}/vendor/a/index.js"), ""),
            (&format!("{folder}/hooks/package.json"), r#"{"name":"hooks","private":true}"#),
            (&format!("{folder}/test/vendor/b/package.json"), r#"{"name":"b"}"#),
        ]);
        assert_eq!(scan.paths("bundled-package"), [format!("{folder}/vendor/a/index.js!/a")]);
    }
}
