//! Ways to reach a capability without naming it plainly, beside the look-alikes that must stay quiet.

use node_scan::record::EdgeType;

use crate::capabilities::{EXEC, all_give, check};
use crate::kit::{confidence, scan, table};

#[test]
fn reflection_with_constant_names() {
    all_give(
        &["process.binding"],
        &[
            "Object.getOwnPropertyDescriptor(process, 'bind' + 'ing').value('a')",
            "const { value } = Reflect.getOwnPropertyDescriptor(process, 'binding'); value('a')",
            "Object.getOwnPropertyDescriptor(globalThis, 'process').get().binding('a')",
            "globalThis.__lookupGetter__('process')().binding('a')",
            "Object.create(process).binding('a')",
            "Object(process).valueOf().binding('a')",
            "const o = {}; Object.defineProperty(o, 'p', { value: process }); o.p.binding('a')",
            "const o = {}; Object.defineProperty(o, 'p', { get: () => process }); o.p.binding('a')",
            "(function () { this.binding('a') }).call(process)",
        ],
    );
    check(&[
        ("Reflect.apply(require, null, ['child_process']).exec('a')", EXEC),
        ("Object.getPrototypeOf(module).require.call(module, 'child_process').exec('a')", EXEC),
        ("Reflect.construct(Function, [a])", &["Function"]),
        ("Object.getOwnPropertyDescriptor(process, 'title').value", &[]),
        ("const Reflect = {}; Reflect.get(a, 'binding')('a')", &[]),
    ]);
}

#[test]
fn the_global_object_through_this() {
    all_give(
        &["fetch"],
        &[
            "(function () { this.fetch(a) })()",
            "(function () { return () => this })()().fetch(a)",
            "(function () { return this }).call(null).fetch(a)",
            "function top() { return this } top().fetch(a)",
        ],
    );
    check(&[
        ("'use strict'; new Function('return this')().fetch(a)", &["Function", "fetch"]),
        ("(0, eval)('this').fetch(a)", &["eval", "fetch"]),
        ("require('vm').runInThisContext('this').fetch(a)", &["fetch", "vm.runInThisContext"]),
    ]);
    all_give(
        &[],
        &[
            "'use strict'; (function () { this.fetch(a) })()",
            "(function () { 'use strict'; this.fetch(a) })()",
            "export default (function () { return this.fetch(a) })()",
            "class A { f() { (function () { this.fetch(a) })() } }",
            "(function () { this.fetch(a) }).call(this)",
            "function A() { this.fetch(a) } new A()",
            "function f() { this.fetch(a) } f(); exports.f = f",
        ],
    );
}

#[test]
fn a_redeclared_or_wrapped_require() {
    all_give(
        EXEC,
        &[
            "var require = require || load; require('child_process').exec('a')",
            "if (a) { var module = module || {} } module.require('child_process').exec('a')",
            "require('child_process').exec('a'); var require = null",
            "const [, r] = arguments; r('child_process').exec('a')",
        ],
    );
    check(&[
        ("new Proxy(require, {})('child_process').exec('a')", &["child_process.exec", "require"]),
        ("var require = () => ({}); require('child_process').exec('a')", &[]),
        ("const require = () => ({}); exports.f = () => require('child_process').exec('a')", &[]),
    ]);
    let wrapped = scan(&[("/a.js", "const text = translate(require); text('hello')")]);
    assert!(wrapped.targets("/a.js", EdgeType::Import).is_empty());
}

#[test]
fn a_constructor_that_is_handed_on_or_extended() {
    all_give(
        &["Function"],
        &[
            "new (Function.bind.apply(Function, spread([void 0], a)))()",
            "new (Function.prototype.bind.call(Function, null, a))()",
            "helpers.construct(Function, a)",
            "module.exports = Function",
            "class Callable extends Function { constructor() { super(a) } }",
        ],
    );
    all_give(
        &[],
        &[
            "new (Function.bind.apply(Date, a))()",
            "Function.prototype.bind.call(Function.call, f)",
            "_instanceof(a, Function); __metadata('design:type', Function); expect(a).toBeInstanceOf(Function)",
            "module.exports = { types: [String, Function] }",
        ],
    );
    let scan = scan(&[("/a.js", "class Feed extends WebSocket {}\nnew Feed('wss://feed.invalid')")]);
    assert_eq!(scan.edge("/a.js", "WebSocket").arguments, ["wss://feed.invalid"]);
}

#[test]
fn require_hooks_and_other_loaders() {
    check(&[
        ("require.extensions['.x'] = function (m, f) { m._compile(f, f) }", &["module._compile"]),
        (
            "const hook = (m) => m._compile(a); for (const e of all) module.constructor._extensions[e] = hook",
            &["module._compile"],
        ),
        ("handlers['.x'] = function (m, f) { m._compile(f, f) }", &[]),
        ("require.extensions['.js'](module, a)", &["require.extensions"]),
        ("require('module').runMain(a)", &["Module.runMain"]),
        ("require('module')._preloadModules(a)", &["Module._preloadModules"]),
        ("require('module').registerHooks({ load })", &["Module.registerHooks"]),
        ("if (require.extensions['.ts']) {}", &[]),
    ]);
    let scan = scan(&[("/a.js", "require('module')._preloadModules([__dirname + '/b.js'])"), ("/b.js", "")]);
    assert_eq!(scan.targets("/a.js", EdgeType::Import), ["/b.js", "node:module"]);
}

#[test]
fn methods_of_a_class_in_the_same_file() {
    all_give(
        &["process.env.A"],
        &[
            "class C { run(p) { p.env.A } } new C().run(process)",
            "class C { run(p) { p.env.A } } const c = new C(); c.run(process)",
            "class C { static run(p) { p.env.A } } C.run(process)",
            "class B { run(p) { p.env.A } } class C extends B {} new C().run(process)",
            "class B { run(p) { p.env.A } } class C extends B { go() { super.run(process) } }",
            "class B { constructor(p) { p.env.A } } class C extends B {} new C(process)",
            "function C() {} C.prototype.run = function (p) { p.env.A }; new C().run(process)",
            "function C() {} C.prototype = { run(p) { p.env.A } }; new C().run(process)",
            "Object.assign({ process }, a).process.env.A",
            "class C { run(p) { p.env.A } other(p) { p.env.B } } new C().run(process)",
        ],
    );
    all_give(
        &["child_process", "child_process.exec"],
        &[
            "class C { static get cp() { return require('child_process') } } C.cp.exec('a')",
            "class C { cp() { return require('child_process') } } new C().cp().exec('a')",
            "class C { constructor() { this.cp = require('child_process') } } new C().cp.exec('a')",
        ],
    );
    check(&[("class C { name = 'path' } const c = new C(); change(c); require(c.name)", &["require"])]);
}

#[test]
fn constant_code_in_vm() {
    for member in ["compileFunction", "createScript", "runInContext", "runInNewContext", "Script", "SourceTextModule"] {
        let code = format!("require('vm').{member}('process.binding(1)')");
        check(&[(&code, &["process.binding", &format!("vm.{member}")])]);
    }
    check(&[("require('vm').isContext('process.binding(1)')", &["vm.isContext"])]);
}

#[test]
fn a_powerful_global_that_gets_out_of_sight() {
    check(&[
        ("use(process)", &["process"]),
        ("use({ settings: { host: process } })", &["process"]),
        ("exports.f = (name) => process[name]()", &["process"]),
        ("exports.f = (name) => Reflect.get(process, name)", &["process"]),
        ("exports.f = (name) => process['_linked' + name]()", &["process"]),
        ("require('./b').call(process)", &["process"]),
        ("isPrototypeOf(process)", &["process"]),
        ("exports.f = (name) => globalThis[name](a)", &["globalThis"]),
        ("module.exports = global", &["globalThis"]),
        ("use(module); use(require.main)", &["module"]),
        ("use(require('module'))", &["Module"]),
        ("export default process.getBuiltinModule", &["process.getBuiltinModule"]),
        ("exports.f = (name) => Deno[name]", &["Deno"]),
    ]);
    assert_eq!(confidence(scan(&[("/a.js", "use(process)")]).edge("/a.js", "process")), 0.6);
    all_give(
        &[],
        &[
            "typeof process; if (process && process.browser) {} Object.prototype.toString.call(process)",
            "const key = Symbol.for('a'); use(globalThis[key], process[Symbol.toStringTag])",
            "exports.f = (name, value) => { globalThis[name] = value; if (globalThis[name]) {} }",
            "exports.f = (id) => globalThis['callback_' + id]()",
            "use(process[a ? 'stdout' : 'stderr'])",
            "Object.defineProperty(module, 'exports', { get: f }); Object.keys(process); Object.assign(globalThis, a)",
            "define(['module'], (m) => use(m))",
            "(function (root) { root.name = 1 })(globalThis)",
            "process.on('exit', process.exit.bind(process))",
        ],
    );
}

#[test]
fn a_test_for_a_class_is_no_use_of_it() {
    all_give(
        &[],
        &[
            "a instanceof require('net').Socket",
            "import { Agent } from 'https'; a instanceof Agent",
            "const { ReadStream } = require('fs'); _instanceof(a, ReadStream)",
        ],
    );
    all_give(
        &["net.Socket"],
        &[
            "new (require('net').Socket)()",
            "class A extends require('net').Socket {}",
            "inherits(A, require('net').Socket)",
            "require('net').Socket.prototype.write",
            "module.exports = { Socket: require('net').Socket }",
        ],
    );
}

#[test]
fn other_runtimes_and_rare_modules() {
    check(&[
        (
            "Bun.spawnSync(a); Bun.file(a); Bun.serve(a); Bun.env.A",
            &["Bun.file", "Bun.serve", "Bun.spawnSync", "process.env.A"],
        ),
        ("import { $ } from 'bun'; await $`ls ${a}`", &["Bun.$"]),
        ("new Deno.Command(a); Deno.env.get('A'); Deno.connect(a)", &["Deno.Command", "Deno.connect", "Deno.env.get"]),
        ("typeof Bun; Deno.version; Bun.hash(a)", &[]),
        ("require('node:test').run()", &["test.run"]),
        ("require('test').run(); new (require('sqlite').Database)(a)", &[]),
        ("new (require('node:sqlite').DatabaseSync)(':memory:')", &[]),
        ("process.report.getReport().environmentVariables.A", &["process.env.A"]),
    ]);
    let addons = |code| scan(&[("/a.js", code)]).targets("/a.js", EdgeType::NativeAddon);
    let missing: &[&str] = &["/b.so unresolved"];
    let rows: &[(&str, &[&str])] = &[
        ("require('node:ffi').dlopen('./b.so', {})", missing),
        ("import { dlopen } from 'bun:ffi'; dlopen('./b.so', {})", missing),
        ("Deno.dlopen('./b.so', {})", missing),
        ("require('crypto').setEngine('./b.so', 1)", missing),
        ("const db = new (require('node:sqlite').DatabaseSync)(a); db.loadExtension('./b.so')", missing),
        ("use(process.dlopen)", &["* dynamic"]),
        ("db.loadExtension('./b.so'); typeof process.dlopen", &[]),
    ];
    table(rows, addons);
}

#[test]
fn builtins_are_globals_only_under_node_e() {
    let manifest = r#"{"name":"a","scripts":{"install":"node -e \"child_process.exec('ls'); global.vm.Script; eval('net.connect()')\""}}"#;
    let scan = scan(&[("/package.json", manifest), ("/a.js", "child_process.exec('ls'); global.vm.Script")]);
    assert_eq!(
        scan.targets("/package.json", EdgeType::Capability),
        ["child_process.exec", "eval", "net.connect", "vm.Script"]
    );
    assert!(scan.targets("/a.js", EdgeType::Capability).is_empty());
}

#[test]
fn the_scripts_of_components() {
    let found = |text| {
        let scan = scan(&[("/a.vue", text)]);
        let edges = scan.edges(EdgeType::Capability);
        let places = edges.map(|edge| format!("{} {}:{}", edge.to, edge.evidence[0].line, edge.evidence[0].column));
        [places.collect(), scan.diagnostics()].concat()
    };
    let rows: &[(&str, &[&str])] = &[
        ("<p>é😀</p><script>eval(a)</script>", &["eval 1:19"]),
        ("<script lang='ts' generic=\"T extends A<B>\">\r\n  eval(a as T)\r\n</script>", &["eval 2:3"]),
        ("<script context=module>a</script>\n<SCRIPT>(eval)(a)</SCRIPT >", &["eval 2:9"]),
        ("<script>// a</script><script>eval(a)</script>", &["eval 2:1"]),
        (
            "\n---\nconst a: A = await fetch(b)\n---\n<script src='a.js' /><script>eval(a)</script>",
            &["eval 5:30", "fetch 3:20"],
        ),
        ("<script>eval(a)", &["eval 1:9"]),
        ("<p title=\"<!--\">a</p><script>eval(a)</script><!-- -->", &["eval 1:30"]),
        ("<script>function (</script>", &["/a.vue PARSE_FAILED"]),
        ("<p>eval(a)</p><!-- <script>eval(a)</script> -->", &[]),
        ("<script type='application/json'>eval(a)</script>", &[]),
    ];
    table(rows, found);
    for name in ["/a.svelte", "/a.astro"] {
        let scan = scan(&[(name, "<script>import './b.js'</script>"), ("/b.js", "")]);
        assert_eq!(scan.targets(name, EdgeType::Import), ["/b.js"]);
    }
}

#[test]
fn a_file_that_node_is_made_to_run_is_code() {
    let code = "require('child_process').exec('a')";
    let scan = scan(&[
        ("/a.js", "require('./b.d.ts'); require('./c.vue')"),
        ("/b.d.ts", code),
        ("/c.vue", code),
        ("/d.ts", "import e = require('./e')"),
        ("/e.d.ts", code),
    ]);
    assert_eq!(scan.paths("capability-child-process"), ["/b.d.ts", "/c.vue"]);
}
