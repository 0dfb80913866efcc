//! A capability that one file exports gives its edge in the file that uses it.

use node_scan::record::EdgeType;

use crate::capabilities::EXEC;
use crate::kit::{confidence, scan, table};

/// Returns the capabilities of the last file. The files are separated by ` | `, and named `a.js`, `b.js` and `c.js`.
fn of_last(files: &str) -> Vec<String> {
    let files: Vec<_> = ["/a.js", "/b.js", "/c.js"].into_iter().zip(files.split(" | ")).collect();
    scan(&files).targets(files[files.len() - 1].0, EdgeType::Capability)
}

#[test]
fn every_form_of_export_is_followed() {
    let forms = [
        "module.exports = require('child_process') | require('./a').exec('a')",
        "module.exports = require('child_process').exec | import run from './a.js'; run('a')",
        "exports.cp = require('child_process') | const { cp } = require('./a'); cp.exec('a')",
        "const all = module.exports = {}; all.cp = require('child_process') | require('./a').cp.exec('a')",
        "module.exports = { get: () => require('child_process') } | require('./a').get().exec('a')",
        "Object.assign(exports, { cp: require('child_process') }) | import a from './a.js'; a.cp.exec('a')",
        "export { exec as run } from 'child_process' | import { run } from './a.js'; run('a')",
        "export * from 'child_process' | import * as a from './a.js'; a.exec('a')",
        "import cp from 'child_process'; export default cp | (await import('./a.js')).default.exec('a')",
        "const c = require('child_process'); Object.defineProperty(exports, 'run', { get: () => c.exec }) | (0, require('./a').run)('a')",
        "tslib.__exportStar(require('child_process'), exports) | tslib.__importStar(require('./a')).exec('a')",
        "var e = {}; __export(e, { cp: () => c }); module.exports = __toCommonJS(e); var c = require('child_process') | require('./a').cp.exec('a')",
        "export { exec } from 'child_process' | export * from './a.js' | import { exec } from './b.js'; exec('a')",
        "exports.cp = require('child_process'); require('./b') | exports.a = require('./a') | require('./' + 'b').a.cp.exec('a')",
        "module.exports = process | require('./a').getBuiltinModule('child_process').exec('a')",
    ];
    table(&forms.map(|files| (files, EXEC)), of_last);
}

#[test]
fn an_import_that_uses_no_capability_gives_no_edge() {
    let rows: &[(&str, &[&str])] = &[
        ("module.exports = (name) => (name === 'Function' ? Function : Map) | new (require('./a')('Map'))(a)", &[]),
        (
            "module.exports = { cp: require('child_process'), b: /a/ } | const a = require('./a'); a.b.exec('a'); use(a)",
            &[],
        ),
        ("module.exports = require('child_process') | require('./a')", &[]),
        ("exports.run = (a) => require('child_process').exec(a) | require('./a').run('a')", &[]),
        ("const all = { eval, Map }; module.exports = (name) => all[name] | new (require('./a')('Map'))()", &[]),
        ("module.exports = globalThis | getNative(require('./a'), 'Map')", &[]),
        ("exports.env = process.env | require('./a').env.SECRET", &["process.env.SECRET"]),
        ("exports.cp = require('child_process') | use(require('./a').cp)", &["child_process"]),
    ];
    table(rows, of_last);
}

#[test]
fn a_patched_copy_of_a_module_is_likely_to_be_that_module() {
    let scan = scan(&[
        ("/node_modules/safe-fs/index.js", "module.exports = require('./patch')(require('fs'))"),
        ("/a.js", "require('safe-fs').readFileSync('/etc/hosts')"),
    ]);
    let edge = scan.edge("/a.js", "fs.readFileSync");
    assert_eq!((confidence(edge), &edge.arguments[..]), (0.75, &["/etc/hosts".to_owned()][..]));
}

#[test]
fn the_same_text_gets_the_edges_of_its_own_imports() {
    let user = "require('./a').exec('a')";
    let scan = scan(&[
        ("/one/a.js", "module.exports = require('child_process')"),
        ("/one/b.js", user),
        ("/two/a.js", "module.exports = /a/"),
        ("/two/b.js", user),
    ]);
    assert_eq!(scan.paths("capability-child-process"), ["/one/a.js", "/one/b.js"]);
}

#[test]
fn a_subpath_import_of_a_builtin_is_that_builtin() {
    let scan = scan(&[
        (
            "/package.json",
            r##"{"imports":{"#run":{"node":"child_process","default":"./none.js"},"#own":"./none.js"}}"##,
        ),
        ("/a.mjs", "import { exec } from '#run'; exec('a')"),
        ("/b.js", "require('#run')"),
        ("/c.js", "require('#own').exec('a')"),
        ("/none.js", ""),
    ]);
    assert_eq!(scan.targets("/a.mjs", EdgeType::Capability), EXEC);
    assert_eq!(scan.targets("/b.js", EdgeType::Capability), ["child_process"]);
    assert!(scan.targets("/c.js", EdgeType::Capability).is_empty());
}
