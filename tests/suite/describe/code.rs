//! What is read from code: each row is a form that people write, or a look-alike.

use serde_json::{Value, json};

use super::{describe, row, rows};
use crate::kit::table;

#[test]
fn exports_are_those_that_node_would_give() {
    let forms: &[(&str, &[&str])] = &[
        ("exports.a = () => {}; module.exports.b = 2 * 3", &["a function", "b constant 6"]),
        ("exports.lost = 1; module.exports = { a() {}, ...require('./b') }", &["a function", "b constant b.js"]),
        (
            "exports = module.exports = f; function f() {} exports.a = `x${1}`",
            &["module.exports function", "a constant x1"],
        ),
        ("module.exports = class { static a = [1]; #b; c() {} }", &["module.exports class", "a constant [1]"]),
        (
            "exports.a = void 0; Object.defineProperty(exports, 'a', { get: () => require('./b').b })",
            &["a constant b.js"],
        ),
        ("__exportStar(require('./b'), exports)", &["b constant b.js"]),
        (
            "var all = {}; __export(all, { a: () => a }); module.exports = __toCommonJS(all); var a = 1",
            &["a constant 1"],
        ),
        ("['a', 'b'].forEach((name) => { exports[name] = () => {} })", &["a function", "b function"]),
        ("(function (f) { f(exports) })(function (it) { it.a = null })", &["a constant null"]),
        (
            "for (const k of ['a', 'b']) { if (k === x) continue; exports[k] = 1 }",
            &["a constant 1 true", "b constant 1 true"],
        ),
        ("exports.a = { __proto__: null, b: 1 }", &[r#"a constant {"b":1}"#]),
        ("exports.a = { b: { c: 1 } }; for (const [, it] of Object.entries(exports.a)) it[x] = 2", &["a object"]),
        ("if (process.env.A) exports.a = 1", &["a constant 1 true"]),
        (
            "export const a = Object.freeze({ b: [1, 'c'] }); export default class {}",
            &[r#"a constant {"b":[1,"c"]}"#, "default class"],
        ),
        (
            "export let a = 1; a++; export const b = []; b.push(1); export const c = Date.now()",
            &["a other", "b other", "c other"],
        ),
        ("let a; if (x) a = 1; export { a }; export const b = { c: 1 }; b[x] = 2", &["a other", "b object"]),
        (
            "export type T = 1; export interface I {} export enum E { A, B = 5, C }",
            &[r#"E constant {"A":0,"B":5,"C":6}"#],
        ),
        ("function f(exports) { exports.a = 1 } module.exports = {}", &[]),
    ];
    table(forms, |code| {
        let all = describe(&[("a.ts", code), ("b.js", "exports.b = 1")]).part("interfaces");
        let own = all["exports"].as_array().unwrap().iter().filter(|export| export["file"] == "a.ts");
        own.map(|export| row(export, "name kind value passesOn/file conditional")).collect()
    });
    let extended = describe(&[("a.js", "module.exports = {}"), ("b.js", "require('./a').late = 1")]);
    assert_eq!(extended.interfaces("exports", "name file conditional"), ["late a.js true"]);
    assert_eq!(describe(&[("a.js", "\nexports[process.argv[2]] = 1")]).gaps("missing-export"), ["a.js 2"]);
}

#[test]
fn a_function_throws_what_its_calls_let_out() {
    let other = "export function deep(n) { if (n > 3) throw new RangeError('big ' + n) }\n\
        export async function late() { throw new Error('late') }\n\
        export class Store { save() { throw new Error('full') } }";
    let forms: &[(&str, &[&str])] = &[
        ("deep(a)", &["RangeError big * n > 3 deep"]),
        ("try { deep(a) } catch {}", &[]),
        (
            "try { deep(a) } catch (error) { if (a) throw error }",
            &["the try block throws", "RangeError big * n > 3 deep"],
        ),
        ("late()", &[]),
        ("await late()", &["Error late late"]),
        ("new Store().save(); store.save()", &["Error full save"]),
        ("a.forEach(() => { throw 'each' }); setTimeout(() => { throw 'later' })", &["each forEach"]),
        ("return new Promise((_, no) => no(new TypeError('no')))", &["TypeError no Promise"]),
        ("const deep = () => {}; deep()", &[]),
    ];
    table(forms, |body| {
        let code = format!(
            "import {{ deep, late, Store }} from './b';\nexport async function f(a, store: Store) {{ {body} }}"
        );
        rows(
            &describe(&[("a.ts", &code), ("b.ts", other)]).part("interfaces")["exports"][0]["throws"],
            "error message when/0 through/0/calls",
        )
    });
}

#[test]
fn an_export_is_an_anchor_where_another_file_imports_it() {
    let described = describe(&[
        (
            "lib.js",
            "exports.used = (a, { size = 10 } = {}, ...rest) => Math.min(a, 99);\nexports.idle = () => {};\nexports.passed = 1",
        ),
        ("index.mjs", "export { passed as other } from './lib.js'"),
        ("a.js", "const lib = require('./lib');\nlib.used(1)"),
        ("b.mjs", "import { other } from './index.mjs'"),
    ]);
    assert_eq!(
        rows(&described.part("behaviors")["behaviors"], "anchor/name kind"),
        ["used computation", "passed value"]
    );
    let exports = described.part("interfaces")["exports"].clone();
    assert_eq!(
        rows(&exports[1]["parameters"], "name default optional rest"),
        ["a", "{ size = 10 } {} true", "rest true"]
    );
    assert_eq!(rows(&exports[3]["importers"], "file line through"), ["b.mjs 1 index.mjs", "index.mjs 1"]);
    let used = described.behavior("used");
    assert_eq!([rows(&used["limits"], "name value"), rows(&used["defaults"], "name value")], [["a 99"], ["size 10"]]);
}

fn commands(code: &str) -> Vec<String> {
    let all = describe(&[("package.json", r#"{"name":"t","bin":"cli.js"}"#), ("cli.js", code)]).part("interfaces");
    let flag = |flag: &Value| {
        format!(
            "{}{}",
            row(flag, "name aliases/0 default").replace(' ', ","),
            if flag["required"] == true { "!" } else { "" }
        )
    };
    let command = |it: &Value| {
        let flags = ["arguments", "flags"].into_iter().flat_map(|list| it[list].as_array().unwrap()).map(flag);
        [row(it, "name")].into_iter().chain(flags).collect::<Vec<_>>().join(" ")
    };
    all["commands"].as_array().unwrap().iter().map(command).collect()
}

#[test]
fn commands_have_their_flags_and_the_required_ones() {
    let forms: &[(&str, &[&str])] = &[
        (
            "const { program, Option } = require('commander');
             program.option('-v, --verbose').command('copy <from> [to]').requiredOption('--mode <m>').option('--n <n>', '', 3)
               .addOption(new Option('--key <k>').makeOptionMandatory()).action(() => {}); program.parse()",
            &["t --verbose,-v", "t copy from! to --mode! --n,3 --key!"],
        ),
        (
            "import { Command } from 'commander'; const db = new Command('db'); db.command('up').option('--to <v>');
             new Command().addCommand(db).command('ext', 'another program').option('--top')",
            &["t --top", "t db", "t db up --to", "t ext"],
        ),
        (
            "require('yargs').command('run <file>', 'Runs', (y) => y.option('port', { alias: 'p', demandOption: true }), () => {})
               .command({ command: 'stop', builder: { force: { default: false } }, handler() {} }).string('env').demandOption(['env']).argv",
            &["t --env!", "t run file! --port,-p!", "t stop --force,false"],
        ),
        (
            "const { values } = require('util').parseArgs({ options: { a: { type: 'string' }, 'out-dir': {}, c: {}, dd: {} } });
             for (const name of ['a', 'out-dir']) if (!values[name]) throw new Error(name); if (values.c) { if (!values.dd) process.exit(1) }",
            &["t -a! --out-dir! -c --dd"],
        ),
        (
            "const args = process.argv.slice(2); let out, level = 1;
             for (let i = 0; i < args.length; i++) { const arg = args[i];
               if (arg === '--out' || arg === '-o') out = args[++i]; else if (arg === '--level') level = args[++i]; }
             if (!out) usage(); function usage() { process.exit(2) }",
            &["t --out,-o! --level,1"],
        ),
        (
            "function parse(list) { const o = { dry: false }; while (list.length) switch (list.shift()) {
               case '-i': case '--input': o.file = list.shift(); break; case '--dry': o.dry = true; break; } return o }
             function main() { const o = parse(process.argv.slice(2)); if (o.file === undefined) return 2; } main()",
            &["t --input,-i! --dry,false"],
        ),
        (
            "const value = (name) => process.argv[process.argv.indexOf(name) + 1];
             const a = value('--aa'), b = value('--bb'); if (!b) process.exit(1); if (process.argv[2] === 'init') { process.argv.includes('--force') }",
            &["t --aa --bb!", "t init --force"],
        ),
        (
            "const FLAGS = { '--in': 'input', '--out': 'output' }, o = {}, v = process.argv.slice(2);
             for (let i = 0; i < v.length; i++) { const k = FLAGS[v[i]]; o[k] = v[++i]; if (/^--depth=/.test(v[i])) {} } if (!o.input) throw 1",
            &["t --depth --in! --out"],
        ),
        (
            "const argv = process.argv.slice(2), o = {}; for (let i = 0; i < argv.length; i += 2) o[argv[i].slice(2)] = argv[i + 1];
             if (!o.repo || !o.sha) process.exit(2); use(o.depth ?? 1)",
            &["t --repo! --sha! --depth,1"],
        ),
        ("const [from, to = 'out'] = process.argv.slice(2); require('assert')(from, 'no input')", &["t from! to,out"]),
        ("const all = { build() {}, clean() {} }; all[process.argv[2]]()", &["t", "t build", "t clean"]),
        ("function need(n) { const i = process.argv.indexOf(n); if (i === -1) throw 1; return process.argv[i + 1] } need('--src')", &["t --src!"]),
        ("const p = require('commander').program; for (const n of ['up', 'down']) p.command(n).requiredOption('--env <e>')", &["t", "t down --env!", "t up --env!"]),
        (
            "import { cac } from 'cac'; const cli = cac('t'); cli.option('--debug', 'More');
             cli.command('build <entry> [...more]', 'Builds').option('-o, --out <dir>', 'Where', { default: 'dist' }).action(() => {});
             cli.command('[root]', 'Serves').option('--port <n>', ''); cli.parse()",
            &["t root --debug --port", "t build entry! more --out,-o,dist"],
        ),
        (
            "const args = require('minimist')(process.argv.slice(2), { string: ['out'], alias: { o: 'out' }, default: { level: 1 } });
             if (!args.out) process.exit(1); use(args.o, args.verbose); if (args._[0] === 'init') { use(args.force) }",
            &["t --out,-o! --level,1 --verbose", "t init --force"],
        ),
        (
            "import { parseArgs } from 'node:util'; const { values, positionals: [command, ...rest] } = parseArgs({ options: { dry: {} }, allowPositionals: true });
             switch (command) { case 'up': up(rest); break; case 'down': down(); break }",
            &["t --dry", "t down", "t up"],
        ),
        (
            "import { parseArgs } from 'node:util'; const { positionals } = parseArgs({ allowPositionals: true }), all = { add() {}, list() {} };
             const name = positionals.shift() ?? 'list'; all[name]()",
            &["t", "t add", "t list"],
        ),
        ("const [input, output = 'out'] = require('util').parseArgs({ allowPositionals: true }).positionals", &["t input output,out"]),
        ("const words = ['--a']; if (words[0] === '--a') {} other.option('--b')", &["t"]),
    ];
    table(forms, commands);
    let odd =
        describe(&[("a.js", "const o = require('meow')(process.argv);\nif (!o.x) throw new Error('--x is required')")]);
    assert_eq!([odd.gaps("unread-framework"), odd.gaps("missing-required-flag")], [["a.js 1"], ["a.js 2"]]);
}

#[test]
fn a_written_file_has_the_schema_that_its_value_shows() {
    let code = "import { writeFile } from 'node:fs/promises'; import * as fs from 'fs';
        interface Job { state: 'new' | 'done'; tries?: number }
        const put = (file, value) => writeFile(file, JSON.stringify(value, null, 2) + '\\n');
        export function save(job: Job, all) {
          const report = { version: 2, job, rows: all.map((it) => ({ mark: it.ok ? 'pass' : 'fail' })) };
          if (all.length) report.note = `${all.length} rows`;
          put(`out/${job.id}.json`, report); put('index.json', [1]); fs.openSync('read.txt', 'r'); fs.appendFileSync('log.txt', 'x');
        }";
    let described = describe(&[("a.ts", code)]);
    assert_eq!(described.interfaces("writtenFiles", "path format"), ["index.json json", "out/*.json json", "log.txt"]);
    let written = &described.part("interfaces")["writtenFiles"][1];
    assert_eq!(
        written["allowedValues"],
        json!({"version": [2], "job.state": ["new", "done"], "rows[].mark": ["pass", "fail"]})
    );
    let schema =
        jsonschema::validator_for(&described.part(written["schema"].as_str().unwrap().trim_end_matches(".json")))
            .unwrap();
    let fits = |job: Value, more: &str| {
        schema.is_valid(&json!({"version": 2, "job": job, "rows": [{"mark": "pass"}], more: "text"}))
    };
    assert!(fits(json!({"state": "new", "tries": 1}), "note"));
    assert!(
        !fits(json!({"state": "lost"}), "note") && !fits(json!({}), "note") && !fits(json!({"state": "new"}), "other")
    );
    let hidden = describe(&[("a.js", "const fs = require('fs');\nqueue(fs.writeFileSync, 'a')")]);
    assert_eq!(
        (hidden.gaps("missing-written-file"), row(&hidden.part("record"), "completeness/writtenFiles/missing")),
        (vec!["a.js 2".into()], "1".into())
    );
}

#[test]
fn a_schema_allows_what_later_code_makes_of_the_value() {
    let forms: &[(&str, &[&str])] = &[
        ("const o = { k: 1, tmp: 2 }; delete o.tmp; save(JSON.stringify(o))", &[r#"["k"] [1]"#]),
        ("save(JSON.stringify({ k: 1, ...more }))", &[r#"["k"]"#]),
        ("save(JSON.stringify({ ...more, k: 1 }))", &[r#"["k"] [1]"#]),
        ("save(JSON.stringify({ k: 1 }, ['a']))", &[]),
    ];
    table(forms, |code| {
        let described =
            describe(&[("a.js", &format!("const save = (text) => require('fs').writeFileSync('a', text); {code}"))]);
        let schemas = described.interfaces("writtenFiles", "schema").into_iter().filter(|file| !file.is_empty());
        schemas.map(|file| row(&described.part(file.trim_end_matches(".json")), "required properties/k/enum")).collect()
    });
}

#[test]
fn strings_are_as_in_the_source() {
    let code = "'use strict'; import a from 'a';\r\nthrow new Error('No\\tgo'); x = { 'k.1': `a ${b} c`, r: /a\\/b/gi };\rconst y = <p title=\"é\">\n  Hi </p>";
    let strings = describe(&[("a.jsx", code), ("locales/de.json", "{\n\"bye\": \"Tsch\\u00fcss\"}")]).part("strings");
    let expected = [
        "2 text No\\tgo",
        "2 key k.1",
        "2 text a ${b} c",
        "2 regex /a\\/b/gi",
        "3 key é",
        "4 text Hi",
        "2 key bye",
        "2 text Tsch\\u00fcss",
    ];
    assert_eq!(rows(&strings["strings"], "line kind text"), expected);
}

#[test]
fn damaged_and_tangled_code_gives_a_record() {
    let mut random = fastrand::Rng::with_seed(8);
    let seeds = ["bin/ledger.js", "src/entries.js", "src/server.js", "src/store.js"]
        .map(|file| std::fs::read_to_string(crate::kit::project("samples/ledger").join(file)).unwrap());
    let mut damaged = |number: usize| {
        let mut words: Vec<_> = seeds[number % 4].split_inclusive(|it: char| !it.is_alphanumeric()).collect();
        (0..1 + number % 2).for_each(|_| {
            let (from, to) = (random.usize(..words.len()), random.usize(..words.len()));
            words[to] = words[from];
        });
        words.concat()
    };
    let mut files: Vec<(String, String)> = (0..200).map(|number| (format!("d{number}.js"), damaged(number))).collect();
    let doubling: String = (1..60)
        .map(|n| format!("const a{n} = [a{0}, a{0}], s{n} = s{0} + s{0}, f{n} = (x) => f{0}(f{0}(x));", n - 1))
        .collect();
    files.extend([
        ("a.js".into(), "module.exports = { ...require('./b'), a: require('./b').a }".into()),
        ("b.js".into(), "module.exports = require('./a'); class A extends A {} exports.c = new A(); exports.c.c = exports.c".into()),
        ("c.mjs".into(), format!("const a0 = 1, s0 = 's', f0 = (x) => x; {doubling} export {{ a59, s59 }}; export const v = f59(1); export * from './c.mjs'")),
        ("e.ts".into(), format!("type T = T | {{ t: T }}; export const f = (t: T) => t; export const g = x{}", ".y()".repeat(5_000))),
    ]);
    let described = describe(&files.iter().map(|(file, text)| (&**file, &**text)).collect::<Vec<_>>());
    assert!(described.gaps("unread-file").len() > 20 && described.interfaces("exports", "name").len() > 5);
    assert!(!described.text().contains("please report"));
}

#[test]
fn a_superclass_is_an_importer_and_arrays_that_spread_each_other_exhaust_no_limit() {
    let described = describe(&[
        ("base.js", "module.exports = class {}"),
        ("derived.js", "const Base = require('./base');\nmodule.exports = class extends Base {}"),
        ("lists.js", "const a = ['x'], b = []; a.push(...b); b.push(...a); for (const k of b) exports[k] = 1"),
    ]);
    let exports = rows(&described.part("interfaces")["exports"], "file name importers/0/file importers/0/line");
    assert_eq!(exports, ["base.js module.exports derived.js 2", "derived.js module.exports", "lists.js x"]);
    assert!(!rows(&described.part("tests-and-gaps")["gaps"], "kind").contains(&"limit".to_owned()));
}

#[test]
fn values_and_calls_cross_the_batches_of_a_large_codebase() {
    // The padded file has enough nodes to fill a batch of its own.
    let padding = format!("const table = [{}];\n", "'a',".repeat(110_000));
    let described = describe(&[
        ("a.js", &format!("exports.fail = (why) => {{ throw new Error(why) }};\n{padding}")),
        ("b.js", "exports.run = () => require('./a').fail('no'); exports.limit = require('./c').limit"),
        ("c.js", "exports.limit = 3; require('./b').run()"),
    ]);
    let exports = rows(&described.part("interfaces")["exports"], "name throws/0/file throws/0/through/0/calls kind");
    assert_eq!(exports, ["fail a.js function", "run a.js fail function", "limit constant", "limit constant"]);
}
