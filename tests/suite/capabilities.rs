//! Each way to reach a capability, beside the look-alikes that must stay quiet.

use node_scan::record::EdgeType;

use crate::kit::{confidence, scan, table};

pub const EXEC: &[&str] = &["child_process.exec"];

fn found_in(name: &str, code: &str) -> Vec<String> {
    let scan = scan(&[(name, code)]);
    [scan.targets(name, EdgeType::Capability), scan.diagnostics()].concat()
}

#[track_caller]
pub fn check(rows: &[(&str, &[&str])]) {
    table(rows, |code| found_in("/a.js", code));
}

#[track_caller]
pub fn all_give(expected: &[&str], codes: &[&str]) {
    check(&codes.iter().map(|code| (*code, expected)).collect::<Vec<_>>());
}

#[test]
fn bindings() {
    all_give(
        EXEC,
        &[
            "import { exec as run } from 'node:child_process'; run('a')",
            "import cp from 'child_process'; cp.exec('a')",
            "import * as cp from 'child_process'; cp.default['exec']('a')",
            "import { default as cp } from 'child_process'; cp.exec('a')",
            "import { exec } from 'child_process'",
            "export { exec } from 'child_process'",
            "const { exec: run = null } = require('child_process'); run('a')",
            "const { ...rest } = require('child_process'); rest.exec('a')",
            "let run; ({ exec: run } = require('child_process')); run('a')",
            "const [cp] = [require('child_process')]; cp.exec('a')",
            "let cp; try { cp = require('child_process') } catch { cp = null } cp?.exec?.('a')",
            "function f() { cp.exec('a') } var cp = require(`child_process`)",
            "import { createRequire as c } from 'module'; c(import.meta.url)('child_process').exec('a')",
            "import m from 'node:module'; const require = m.createRequire(import.meta.url); require('child_process').exec('a')",
            "const { exec } = await import('child_process'); exec('a')",
            "import('child_process').then(({ exec }) => exec('a'))",
            "import('child_process').then((m) => m.default).then((cp) => cp.exec('a'))",
            "const [, cp] = await Promise.all([import('path'), import('child_process')]); cp.exec('a')",
            "process.getBuiltinModule('child_process').exec('a')",
            "const o = { deep: { cp: require('child_process') } }; o.deep.cp.exec('a')",
            "const o = {}; o.cp = require('child_process'); o.cp.exec('a')",
            "function run(cp) { cp.exec('a') } run(require('child_process'))",
            "let cached; const get = () => (cached ??= require('child_process')); get().exec('a')",
            "const o = { get cp() { return require('child_process') } }; o.cp.exec('a')",
            "define(['require'], (r) => { r(['child_process'], (cp) => cp.exec('a')) })",
            "System.register(['path', 'child_process'], function () { var cp; return { setters: [null, function (m) { cp = m }], execute() { cp.exec() } } })",
            "arguments[1]('child_process').exec('a')",
            "new (require('module'))('a').require('child_process').exec('a')",
            "require.cache[__filename].require('child_process').exec('a')",
            "var require; require('child_process').exec('a')",
            "define(function (require) { require('child_process').exec('a') })",
            "define(['child_process'], function (cp) { cp.exec('a') })",
            "1;\n<!-- old\nrequire('child_process').exec('a')",
            "1;\n--> old\n/* and new */ require('child_process').exec('a')",
            r"\u0072equire('child\x5fprocess').\u0065xec('a')",
            "export default () => <b a={require('child_process').exec('a')} />",
            "class A { static #a = require('child_process').exec('a'); static {} }",
        ],
    );
}

#[test]
fn the_bare_module_stands_where_no_member_is_known() {
    all_give(
        &["child_process"],
        &[
            "require('child_process')",
            "import 'child_process'",
            "export * from 'child_process'",
            "module.exports = require('child_process')",
            "exports.f = (name) => require('child_process')[name]('a')",
        ],
    );
    check(&[
        ("const cp = require('child_process'); cp.exec('a'); use(cp)", &["child_process", "child_process.exec"]),
        (
            "class A { cp = require('child_process'); f() { this.cp.exec('a') } }",
            &["child_process", "child_process.exec"],
        ),
        (
            "function A() { this.cp = require('child_process') } A.prototype.f = function () { this.cp.exec() }",
            &["child_process", "child_process.exec"],
        ),
    ]);
}

#[test]
fn each_reason_has_its_apis() {
    check(&[
        ("require('vm').anythingNew()", &["vm.anythingNew"]),
        ("const { isMainThread } = require('worker_threads')", &["worker_threads.isMainThread"]),
        ("new (require('inspector/promises').Session)()", &["inspector.Session"]),
        ("require('cluster').fork()", &["cluster.fork"]),
        ("process.binding('fs'); process._linkedBinding('a')", &["process._linkedBinding", "process.binding"]),
        ("require('fs').promises.open(); require('fs/promises').rm()", &["fs.promises.open", "fs.promises.rm"]),
        ("import { promises } from 'fs'; export default promises", &["fs.promises"]),
        ("require('dns').promises.lookup('a'); require('net').connect(1)", &["dns.promises.lookup", "net.connect"]),
        ("globalThis.fetch('a'); new WebSocket('b')", &["WebSocket", "fetch"]),
        ("use({ fetch })", &["fetch"]),
        ("(0, eval)(a); Function(a)", &["Function", "eval"]),
        ("(async () => {}).constructor(a)", &["Function"]),
        ("const F = Object.getPrototypeOf(async function () {}).constructor; new F(a)", &["Function"]),
        (
            "const { env: { A }, env } = process; env['B']; process.env.C = 1",
            &["process.env.A", "process.env.B", "process.env.C"],
        ),
        ("spawn({ ...process.env })", &["process.env"]),
        ("for (const name of ['A', 'B']) process.env[name]", &["process.env.A", "process.env.B"]),
        ("exports.f = (name) => [require(name), import(name)]", &["import", "require"]),
        ("lazy(require)", &["require"]),
        ("module.exports = require", &["require"]),
        ("global.r = require; r('child_process').exec()", &["child_process.exec", "require"]),
        ("module._compile(a, 'b.js')", &["module._compile"]),
        ("Reflect.get(process, 'binding')('a')", &["process.binding"]),
        ("'A' in process.env", &["process.env.A"]),
        ("require('vm').runInThisContext('process.binding(1)')", &["process.binding", "vm.runInThisContext"]),
    ]);
}

#[test]
fn look_alikes() {
    all_give(
        &[],
        &[
            "const exec = (s) => /a/.exec(s); exec('a')",
            "// require('child_process')\n'eval(a)'; `process.binding('a')`",
            "function f(process, fetch, eval) { process.binding('a'); process.env.A; fetch('a'); eval('a') }",
            "function require() { return { exec() {} } } require('child_process').exec('a')",
            "exports.f = (require) => require('child_process').exec('a')",
            "{ const require = () => {}; require(a) }",
            "try {} catch (process) { process.env.A }",
            "import fetch from './mine'; fetch('a')",
            "class Function {} new Function(a)",
            "a instanceof Function; Function.prototype.call; props({ type: Function }); typeof fetch; if (globalThis.fetch) {}",
            "redis.eval('a'); this.fetch(); a.process.env.A; ({ eval: 1 })",
            "require('./vm').runInThisContext(); require('vm2').run(); require('fs/').open()",
            "require('net').isIP('a'); require('http').STATUS_CODES; require('fs').constants.R_OK",
            "require.resolve(a); require.main === module; typeof require",
            "require('./a' + '.js'); require(c ? './a' : './b')",
            "const log = require('debug')('http'); log('a')",
        ],
    );
}

#[test]
fn one_value_is_not_taken_for_another() {
    check(&[
        (
            "const cp = require('child_process'); function f(cp) { cp.exec() } f(/a/); cp.spawn()",
            &["child_process.spawn"],
        ),
        ("const id = (x) => x; id(require('child_process')).spawn(); id(/a/).exec()", &["child_process.spawn"]),
        ("var e = require('child_process'); e.spawn(); e = /a/; e.exec()", &["child_process.spawn"]),
        ("const t = (n) => require(n); t('child_process').spawn(); t('./a').exec()", &["child_process.spawn"]),
        ("const o = { a: require('child_process'), b: /a/ }; o.a.spawn(); o.b.exec()", &["child_process.spawn"]),
        (
            "function v(k, n) { if (n === undefined) return process.env['P' + k] } v('A'); v('B', false); v('C', undefined)",
            &["process.env.PA", "process.env.PC"],
        ),
        ("const size = (o) => o.size; size(process.env); size(new Map())", &["process.env"]),
        (
            "const all = { a: () => require('vm'), b: () => require('zlib') }; exports.f = (k) => { const m = all[k](); m.Script; m.gzip }",
            &["vm.Script"],
        ),
        (
            "const all = { a: () => require('vm'), b: () => require('zlib') }; const get = (k) => all[k](); get('a').Script; get('b').gzip",
            &["vm.Script"],
        ),
    ]);
}

#[test]
fn disguises() {
    all_give(
        EXEC,
        &[
            "require('child_' + 'process')['ex' + 'ec']('a')",
            "let n = 'child'; n += '_process'; require(n).exec('a')",
            "require(['child', 'process'].join('_')).exec('a')",
            "require(`${'child'}_process`).exec('a')",
            "require('child'.concat('_', 'process')).exec('a')",
            "require('ssecorp_dlihc'.split('').reverse().join('')).exec('a')",
            "require('CHILD-PROCESS'.toLowerCase().replace('-', '_')).exec('a')",
            "require(Buffer.from('Y2hpbGRfcHJvY2Vzcw==', 'base64').toString('utf8')).exec('a')",
            "require(Buffer.from([99,104,105,108,100,95,112,114,111,99,101,115,115]).toString()).exec('a')",
            "require(String.fromCharCode(...[99,104,105,108,100,95,112,114,111,99,101,115,115])).exec('a')",
            "require('child_process')[String.fromCharCode.apply(null, [101, 120, 101, 99])]('a')",
            "require('child_process')[[101, 120, 101, 99].map((c) => String.fromCharCode(c)).join('')]('a')",
            "require(decodeURIComponent('child%5Fprocess'))[atob('ZXhlYw==')]('a')",
            "const d = (s) => Buffer.from(s, 'hex').toString(); require(d('6368696c645f70726f63657373'))[d('65786563')]('a')",
            "const t = ['exec', 'child_process']; require(t[1])[t[0]]('a')",
            "const names = { cp: 'child_process' }; require(names.cp).exec('a')",
            "module.require('child_process').exec('a')",
            "module['req' + 'uire']('child_process').exec('a')",
            "global.process.mainModule.require('child_process').exec('a')",
            "require.main.require('child_process').exec('a')",
            "module.constructor._load('child_process').exec('a')",
            "require.call(null, 'child_process').exec.apply(null, ['a'])",
            "const cp = require('child_process'); cp.exec.bind(cp)('a')",
            "Reflect.apply(Reflect.get(require('child_process'), 'exec'), null, ['a'])",
            "['child_process'].forEach((n) => require(n).exec('a'))",
            "const [cp] = ['child_process'].map(require); cp.exec('a')",
            "const a = (n) => require(n), b = (n) => a(n); b('child_process').exec('a')",
            "const { promisify } = require('util'); promisify(require('child_process').exec)('a')",
        ],
    );
    all_give(
        &["child_process.exec", "eval"],
        &[
            "eval('require')('child_process').exec('a')",
            "eval('quire'.replace(/^/, 're'))('child_process').exec('a')",
            "const cp = require('child_process'); eval('cp.exec(1)')",
            "eval(atob('cmVxdWlyZSgnY2hpbGRfcHJvY2VzcycpLmV4ZWMoKQ=='))",
            r#"eval("eval('require(`child_process`).exec()')")"#,
        ],
    );
    all_give(
        &["Function", "child_process.exec"],
        &[
            "new Function('r', 'r(\"child_process\").exec()')(require)",
            "[].constructor.constructor('return process')().mainModule.require('child_process').exec()",
            "Function('return process')().mainModule.require('child_process').exec()",
            "const load = new Function('m', 'return import(m)'); (await load('child_process')).exec()",
        ],
    );
    check(&[
        ("import 'data:text/javascript,process.binding(1)'", &["process.binding"]),
        (
            "new (require('worker_threads').Worker)('require(\"vm\").Script', { eval: true })",
            &["vm.Script", "worker_threads.Worker"],
        ),
        ("eval('{{{')", &["eval", "/a.js EVAL_UNREAD"]),
    ]);
}

#[test]
fn what_stays_unknown_is_said() {
    all_give(
        &["require"],
        &[
            "let n = 'path'; exports.set = (v) => { n = v }; exports.f = () => require(n)",
            "const o = { n: 'path' }; change(o); require(o.n)",
            "const o = { n: 'path' }; o[key] = value; require(o.n)",
            "const l = ['path']; l.push(x); for (const n of l) require(n)",
            "let n = 'a'; while (more()) n += 'a'; require(n)",
            "function f(n) { return require(n) } f('path'); module.exports = f",
            "let n = 'path'; [n] = other; require(n)",
            "let n = 'path'; for (n in other) {} require(n)",
            "const o = { n: 'path', set(v) { this.n = v } }; o.set(x); require(o.n)",
            "const o = { in: { n: 'path' } }; o.in.n = x; require(o.in.n)",
            "require(...args)",
        ],
    );
}

#[test]
fn compiled_forms_give_the_edges_of_their_source() {
    all_give(
        EXEC,
        &[
            "const t = require('tslib'), cp = t.__importDefault(require('child_process')); (0, cp.default.exec)('a')",
            "var i = (this && this.i) || function (m) { return m && m.__esModule ? m : { default: m } }; i(require('child_process')).default.exec(); i(require('./a')).default.fork()",
            "var e, c = (e = require('child_process')) && e.__esModule ? e : { default: e }; c.default.exec()",
            "function _c() { const d = require('child_process'); _c = function () { return d }; return d } (0, _c().exec)('a')",
            "Promise.resolve().then(() => __importStar(require('child_process'))).then((cp) => cp.exec())",
            "__awaiter(this, 0, 0, function* () { const cp = yield import('child_process'); cp.exec() })",
            "function n(e) { var t = Object.create(null); Object.keys(e).forEach((k) => t[k] = e[k]); return t.default = e, Object.freeze(t) } n(require('child_process')).exec()",
            "!function (g, f) { typeof exports == 'object' ? f(exports, require('child_process')) : f(g.a = {}, g.cp) }(this, function (e, n) { n.exec() })",
            "(function (f) { f(require, exports) })(function (require) { require('child_process').exec() })",
            "(typeof __webpack_require__ == 'function' ? __non_webpack_require__ : require)('child_process').exec()",
            "import { t as __require } from './runtime.js'; __require('child_process').exec()",
            "import { t as n } from './runtime.js'; n('child_process').exec()",
            r#"var r = ((x) => typeof require < "u" ? require : x)(function (x) { if (typeof require < "u") return require.apply(this, arguments); throw Error('Dynamic require of "' + x + '" is not supported') }); r('child_process').exec()"#,
            "var w = (f, m) => () => (m || f((m = { exports: {} }).exports, m), m.exports), a = w((e, m) => { m.exports = require('child_process') }), b = w((e, m) => { m.exports = /a/ }); a().exec(); b().fork()",
            "var e = { 317(e) { e.exports = require('child_process') }, 5(e, t, n) { n(317).exec(); n(6).fork() } }, t = {}; function n(r) { var i = t[r] = { exports: {} }; return e[r](i, i.exports, n), i.exports } var c = n(317); n.n(c)().exec()",
            "exports.ids = [1]; exports.modules = { 1: (e) => { e.exports = require('child_process') }, 2: (e, t, n) => { Promise.resolve().then(n.t.bind(n, 1, 23)).then((c) => c.exec()) } }",
            "function __webpack_require__() {} var o = __webpack_require__.cw((e) => { e.exports = require('child_process') }); o().exec()",
            "(function (m) { var c = { exports: {} } })({ 1: [function (r, m, e) { r('child_process').exec(); r('vm').Script }, { child_process: void 0, vm: 2 }], 2: [function (r, m, e) {}, {}] })",
        ],
    );
    all_give(
        &["child_process", "child_process.exec"],
        &[
            "t.__generator(this, function (s) { switch (s.label) { case 0: return [4, Promise.resolve().then(() => require('child_process'))]; case 1: cp = s.sent(); cp.exec() } })",
            "g().w(function (s) { while (1) switch (s.n) { case 0: s.n = 1; return import('child_process'); case 1: cp = s.v; cp.exec() } })",
        ],
    );
    check(&[(
        r#"var m = { cp(module) { eval("module.exports = require('child_process')") }, a(m, e, __webpack_require__) { eval("__webpack_require__('cp').exec()") } }"#,
        &["child_process.exec", "eval"],
    )]);
}

#[test]
fn typescript() {
    let rows: &[(&str, &[&str])] = &[
        ("import cp = require('child_process'); <any>cp.exec!('a' as string)", EXEC),
        ("import { exec, ChildProcess } from 'child_process'; let a: ChildProcess = exec('a')", EXEC),
        ("declare const require: any; namespace N { export const a = require('child_process').exec() }", EXEC),
        ("enum M { cp = 'child_process' } require(M.cp).exec()", EXEC),
        (
            "import type { Script } from 'vm'; import { type Worker } from 'worker_threads'; export type { Session } from 'inspector'",
            &[],
        ),
        ("import { Script } from 'vm'; import * as cp from 'child_process'; let a: Script | cp.ChildProcess", &[]),
        ("import type cp = require('child_process'); type A = typeof import('vm')", &[]),
        ("class A { constructor(private fetch: F) { fetch('a') } }", &[]),
    ];
    table(rows, |code| found_in("/a.ts", code));
}

#[test]
fn code_that_does_not_parse_still_shows_its_plain_imports() {
    for code in [
        "// @flow\nimport type { A } from 'vm';\nimport { exec } from 'child_process';\nfunction f(a: string): void {}",
        "const r = /'/;\nconst cp = require('child_process'); // require('vm')\nfunction f( {{{ ]",
        "const cp = require('child_process'); a.require('vm');\nfunction f() {",
    ] {
        let scan = scan(&[("/a.js", code)]);
        assert_eq!(scan.targets("/a.js", EdgeType::Capability), ["child_process"], "{code}");
        assert_eq!(confidence(scan.edge("/a.js", "child_process")), 0.6);
        assert_eq!(scan.diagnostics(), ["/a.js PARSE_FAILED"]);
    }
}

#[test]
fn evidence_and_arguments_are_the_first_eight() {
    let calls: String = (0..12).map(|number| format!("\n'😀'; cp.exec('c{number}');")).collect();
    let scan = scan(&[("/a.js", &format!("const cp = require('child_process');{calls}"))]);
    let edge = scan.edge("/a.js", "child_process.exec");
    assert_eq!(edge.arguments, (0..8).map(|number| format!("c{number}")).collect::<Vec<_>>());
    assert_eq!(
        edge.evidence.iter().map(|place| (place.line, place.column)).collect::<Vec<_>>(),
        (2..10).map(|line| (line, 7)).collect::<Vec<_>>()
    );
}

#[test]
fn arguments_are_constants_without_credentials() {
    let code = format!(
        "fetch('https://me:hunter2@example.com/'); fetch(a + 'b'); fetch('{}');
         require('child_process').exec('TOKEN=hunter2 deploy'); require('fs').rename(__dirname + '/../a', 'b')",
        "é".repeat(300)
    );
    let scan = scan(&[("/lib/a.js", &code)]);
    assert_eq!(scan.edge("/lib/a.js", "fetch").arguments, ["https://***@example.com/".to_owned(), "é".repeat(200)]);
    assert_eq!(scan.edge("/lib/a.js", "child_process.exec").arguments, ["TOKEN=*** deploy"]);
    assert_eq!(scan.edge("/lib/a.js", "fs.rename").arguments, ["__dirname/../a", "b"]);
}
