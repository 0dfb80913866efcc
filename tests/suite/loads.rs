//! From code to addons, WASM and other files, through the paths that it builds.

use base64::Engine;
use node_scan::record::EdgeType;

use crate::kit::{Scan, confidence, scan_tree, table, tree};
use crate::objects::{ADDON, wasm};

/// Scans `code` as `/p/lib/a.js`, in a package with addons, WASM and per-platform dependencies.
fn in_package(code: &str) -> Scan {
    let encoded = base64::engine::general_purpose::STANDARD.encode(wasm());
    let code = code
        .replace("BASE64", &encoded)
        .replace("BYTES", &format!("{:?}", wasm()))
        .replace("HEX", &hex::encode(wasm()));
    let mut gzip = Vec::new();
    std::io::copy(&mut flate2::read::GzEncoder::new(&wasm()[..], Default::default()), &mut gzip).unwrap();
    let code = code.replace("GZIP", &base64::engine::general_purpose::STANDARD.encode(gzip));
    let manifest = r#"{"name":"p","optionalDependencies":{"p-linux-x64":"1"},"binary":{"module_name":"pre","module_path":"./pre/{platform}-{arch}"}}"#;
    let files = tree(&[
        ("p/package.json", manifest),
        ("p/lib/a.js", &code),
        ("p/lib/held.js", &format!("module.exports = Buffer.from('{encoded}', 'base64')")),
        ("p/lib/job.js", ""),
        ("p/lib/reader.js", "module.exports = () => require('fs').promises.readFile(__dirname + '/a.wasm')"),
        ("p/locale/de.js", ""),
        ("p/locale/en/index.js", ""),
        ("p/locale/notes.md", ""),
        ("p/node_modules/p-linux-x64/package.json", r#"{"name":"p-linux-x64","os":["linux"]}"#),
        ("p/node_modules/p-linux-x64/index.js", ""),
        (
            "p/node_modules/w/package.json",
            r#"{"name":"w","exports":{"./package.json":"./package.json","./w.wasm":"./dist/w.wasm"}}"#,
        ),
    ]);
    let addons = [
        "build/Release/a.node",
        "prebuilds/linux-x64/b.node",
        "prebuilds/win32-x64/b.node",
        "pre/linux-x64/pre.node",
        "node_modules/p-linux-x64/c.node",
    ];
    let files = addons.iter().fold(files, |files, path| files.file(&format!("p/{path}"), ADDON.elf()));
    scan_tree(
        ["lib/a.wasm", "b.wasm", "node_modules/w/dist/w.wasm"]
            .iter()
            .fold(files, |files, path| files.file(&format!("p/{path}"), wasm())),
    )
}

#[track_caller]
fn check(kind: EdgeType, rows: &[(&str, &[&str])]) {
    table(rows, |code| {
        in_package(code).targets("/p/lib/a.js", kind).into_iter().filter(|to| !to.starts_with("node:")).collect()
    });
}

const RELEASE: &str = "/p/build/Release/a.node";
const PREBUILDS: [&str; 2] = ["/p/prebuilds/linux-x64/b.node", "/p/prebuilds/win32-x64/b.node"];
const PLATFORM: &str = "/p/node_modules/p-linux-x64/c.node";

#[test]
fn addons_by_path() {
    check(
        EdgeType::NativeAddon,
        &[
            ("process.dlopen(module, '../build/Release/a.node')", &[RELEASE]),
            ("process.dlopen('./build/Release/a.node')", &[RELEASE]),
            (
                "import { dlopen } from 'process'; dlopen(m, import.meta.dirname + '/../build/Release/a.node', 1)",
                &[RELEASE],
            ),
            (
                "const p = require('path'); process.dlopen(m, p.resolve(p.dirname(__filename), '..', 'build/Release', 'a.node'))",
                &[RELEASE],
            ),
            ("process.dlopen(m, require.resolve('../build/Release/a'))", &[RELEASE]),
            ("require('../build/Release/a')", &[RELEASE]),
            ("process.dlopen(m, './gone.node')", &["/p/lib/gone.node unresolved"]),
            ("require.extensions['.node'](m, __dirname + '/../build/Release/a.node')", &[RELEASE]),
            (
                "m = { 1(m, e, __nccwpck_require__) { process.dlopen(m, __nccwpck_require__.ab + '../build/Release/a.node') } }; function __nccwpck_require__() {} __nccwpck_require__.ab = __dirname + '/'",
                &[RELEASE],
            ),
            ("require('react-dom/server.node')", &[]),
            ("process.dlopen(m, file)", &["* dynamic"]),
            ("process.dlopen(m, `${dir}/a.node`)", &["*/a.node dynamic", RELEASE]),
            (
                "for (const k of ['Debug', 'Release']) require(`../build/${k}/a.node`)",
                &["/p/build/Debug/a.node unresolved", RELEASE],
            ),
            (
                "let d; switch (os) { case 1: d = 'linux'; break; default: d = 'win32' } require(`../prebuilds/${d}-x64/b.node`)",
                &PREBUILDS,
            ),
            (
                "require(`../prebuilds/${process.platform}-${require('os').arch()}/b.node`)",
                &["/p/prebuilds/*-*/b.node dynamic", PREBUILDS[0], PREBUILDS[1]],
            ),
            ("require(`../${process.platform}.node`)", &["/p/*.node dynamic"]),
            ("require.resolve('../build/Release/a.node')", &[]),
        ],
    );
}

#[test]
fn dlopen_tells_a_string_from_a_template() {
    let scan =
        in_package("process.dlopen(m, '../build/Release/a.node'); process.dlopen(m, `../prebuilds/${x}/b.node`)");
    let seen = |to| (scan.edge("/p/lib/a.js", to).basis.reason.as_str(), confidence(scan.edge("/p/lib/a.js", to)));
    assert_eq!([seen(RELEASE), seen(PREBUILDS[0])], [("native-dlopen-string", 0.9), ("native-dlopen-template", 0.75)]);
}

#[test]
fn addons_through_loaders() {
    check(
        EdgeType::NativeAddon,
        &[
            ("require('bindings')('a')", &[RELEASE]),
            ("import b from 'bindings'; b({ bindings: 'a.node' })", &[RELEASE]),
            ("require('bindings')()", &["/p/build/Release/bindings.node unresolved"]),
            (
                "require('node-gyp-build')(require('path').join(__dirname, '..'))",
                &[RELEASE, PREBUILDS[0], PREBUILDS[1]],
            ),
            ("require('node-gyp-build')(__dirname)", &["/p/lib/build/Release/*.node unresolved"]),
            (
                "require('node-gyp-build-optional-packages')(__dirname + '/..')",
                &[RELEASE, PLATFORM, PREBUILDS[0], PREBUILDS[1]],
            ),
            (
                "require(require('@mapbox/node-pre-gyp').find(require.resolve('../package.json')))",
                &["/p/pre/linux-x64/pre.node"],
            ),
            ("require.addon = require('require-addon'); require.addon('..', __filename)", &PREBUILDS),
            ("require('p-linux-x64')", &[PLATFORM]),
            ("require(`p-${process.platform}-${process.arch}`)", &[PLATFORM]),
            ("const bindings = (n) => n; bindings('a')", &[]),
        ],
    );
}

#[test]
fn wasm_from_files() {
    const A: &[&str] = &["/p/lib/a.wasm"];
    check(
        EdgeType::Wasm,
        &[
            ("WebAssembly.instantiateStreaming(fetch('./a.wasm'))", A),
            ("WebAssembly.compileStreaming(fetch(new URL('a.wasm', import.meta.url).href))", A),
            ("fetch('a.wasm').then((r) => r.arrayBuffer()).then((b) => WebAssembly.instantiate(b))", A),
            ("WebAssembly.compile(await (await fetch('a.wasm?v=1')).arrayBuffer()).then(WebAssembly.instantiate)", A),
            ("new WebAssembly.Module(new Uint8Array(require('fs').readFileSync(`${__dirname}/a.wasm`)))", A),
            ("require('fs').readFile(__dirname + '/a.wasm', (e, bytes) => WebAssembly.compile(bytes))", A),
            (
                "const { promisify } = require('util'); WebAssembly.compile(await promisify(require('fs').readFile)('./a.wasm'))",
                A,
            ),
            ("WebAssembly.compile(require('fs').readFileSync(new URL('.', import.meta.url).pathname + 'a.wasm'))", A),
            ("WebAssembly.compile(await require('./reader')())", &["* dynamic", A[0]]),
            ("import * as w from './a.wasm'", A),
            ("import source w from './a.wasm'; WebAssembly.instantiate(w)", A),
            ("WebAssembly.compile(require('fs').readFileSync('b.wasm'))", &["/p/b.wasm"]),
            (
                "WebAssembly.compile(require('fs').readFileSync(require.resolve('w/w.wasm')))",
                &["/p/node_modules/w/dist/w.wasm"],
            ),
            (
                "const p = require('path'); WebAssembly.compile(require('fs').readFileSync(p.join(p.dirname(require.resolve('w/package.json')), 'dist/w.wasm')))",
                &["/p/node_modules/w/dist/w.wasm"],
            ),
            (
                "WebAssembly.instantiateStreaming(fetch('https://example.com/a.wasm'))",
                &["https://example.com/a.wasm unresolved"],
            ),
            ("exports.f = (b) => WebAssembly.instantiate(b)", &["* dynamic"]),
            (
                "export default async function init(i = new URL('a.wasm', import.meta.url)) { if (i instanceof URL) i = fetch(i); return WebAssembly.instantiateStreaming(await i) }",
                &["* dynamic", A[0]],
            ),
            (
                "const file = Module.locateFile('a.wasm'); WebAssembly.instantiate(Module.read(file)); name('gone.wasm')",
                &["* dynamic", A[0]],
            ),
            ("WebAssembly.validate(a); new WebAssembly.Memory(a); new WebAssembly.Instance(a); fetch('a.wasm')", &[]),
        ],
    );
}

#[test]
fn wasm_in_disguise() {
    const OWN: &[&str] = &["/p/lib/a.js!/0.wasm"];
    check(
        EdgeType::Wasm,
        &[
            ("new WebAssembly.Module(Buffer.from('BASE64', 'base64'))", OWN),
            ("new WebAssembly.Module(Buffer.from('HEX', 'hex'))", OWN),
            ("new WebAssembly.Module(new Uint8Array(BYTES))", OWN),
            ("WebAssembly.compile(Uint8Array.from(atob('BASE64'), (c) => c.charCodeAt(0)))", OWN),
            ("WebAssembly.compileStreaming(fetch('data:application/octet-stream;base64,BASE64'))", OWN),
            ("WebAssembly.compile(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0))", OWN),
            ("WebAssembly.compile(gunzip(decode('GZIP')))", &["* dynamic", OWN[0]]),
            ("WebAssembly.compile(decode('BASE64'))", &["* dynamic", OWN[0]]),
            ("WebAssembly.compile(require('./held'))", &["/p/lib/held.js!/0.wasm"]),
            (
                "import { bytes } from './held.js'; WebAssembly.compile(decode(bytes))",
                &["* dynamic", "/p/lib/held.js!/0.wasm"],
            ),
        ],
    );
    let embedded = |code| {
        in_package(code)
            .paths("wasm-embedded")
            .into_iter()
            .filter(|path| path.contains("a.js!"))
            .map(str::to_owned)
            .collect()
    };
    table(&[("use('BASE64')", OWN), ("use('AGFzbQ', 'AGFzbQEAAAA=', [0, 97, 115, 109, 1, 0, 0, 0])", &[])], embedded);
}

#[test]
fn patterns_and_scripts() {
    check(
        EdgeType::Import,
        &[
            ("require('../locale/' + name)", &["/p/locale/* dynamic", "/p/locale/de.js", "/p/locale/en/index.js"]),
            ("import(`../locale/d${rest}.js`)", &["/p/locale/d*.js dynamic", "/p/locale/de.js"]),
            ("require(`${root}/locale/${name}`)", &["*/locale/* dynamic", "/p/locale/de.js"]),
            ("require(name)", &["* dynamic"]),
            ("require(require('path').resolve('package.json'))", &["*/package.json dynamic", "/p/package.json"]),
            ("new (require('worker_threads').Worker)(new URL('./job.js', import.meta.url))", &["/p/lib/job.js"]),
            ("new (require('worker_threads').Worker)(__filename)", &["/p/lib/a.js"]),
            ("require('child_process').fork(require('path').join(__dirname, 'job'))", &["/p/lib/job.js"]),
            (
                "class W extends require('worker_threads').Worker { constructor() { super(__dirname + '/job.js') } }",
                &["/p/lib/job.js"],
            ),
            ("new Worker(new URL('./job.js', import.meta.url))", &["/p/lib/job.js"]),
            ("require('module').register('./job.js', import.meta.url)", &["/p/lib/job.js"]),
            ("require('child_process').fork(require.resolve('./job'))", &["/p/lib/job.js"]),
            ("require('module').createRequire(other)('./job')", &["*/job dynamic"]),
            ("require('module').createRequire(__dirname + '/../locale/')('./de')", &["/p/locale/de.js"]),
        ],
    );
}
