//! Tests `query` through the binary.

use std::path::Path;

use serde_json::Value;

use crate::kit::{on_disk, project, run, table, write};
use crate::real::shell;

/// Runs `query` with the words of `question`, and returns its JSON answer.
pub fn ask(folder: &Path, question: &str) -> Value {
    let arguments: Vec<_> = ["query"].into_iter().chain(question.split(' ')).chain(["--format", "json"]).collect();
    let (status, stdout, stderr) = run(folder, &arguments);
    assert_eq!(status, 0, "{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

/// Returns one line for each item of a list, with the values of `keys`.
fn column(list: &Value, keys: &[&str]) -> Vec<String> {
    let row =
        |item: &Value| keys.iter().map(|key| item[key].to_string().replace('"', "")).collect::<Vec<_>>().join(" ");
    list.as_array().unwrap().iter().map(row).collect()
}

/// Runs `query refs`, and returns the confidence, then a line for each symbol with its origin and its uses.
pub fn refs(folder: &Path, question: &str) -> Vec<String> {
    let answer = ask(folder, &format!("refs {question}"));
    let position = |at: &Value| format!("{}:{}:{}", at["file"].as_str().unwrap(), at["line"], at["column"]);
    let symbol = |symbol: &Value| {
        let origin = symbol
            .get("definition")
            .map(position)
            .or(symbol["package"].as_str().map(str::to_owned))
            .unwrap_or_else(|| "?".into());
        format!("{origin} <- {}", symbol["uses"].as_array().unwrap().iter().map(position).collect::<Vec<_>>().join(" "))
    };
    [answer["confidence"].as_str().unwrap().to_owned()]
        .into_iter()
        .chain(answer["symbols"].as_array().unwrap().iter().map(symbol))
        .collect()
}

#[test]
fn consumers_come_from_the_lockfile_and_stop_at_development_tools() {
    let consumers = |package: &str| {
        column(
            &ask(&project("fixtures/repos/pnpm-monorepo"), &format!("consumers {package}"))["consumers"],
            &["package", "through"],
        )
    };
    table(
        &[
            (
                "@img/sharp-linux-x64",
                &[
                    "@shop/images@1.0.0 [sharp@0.34.1]",
                    "api@1.0.0 [@shop/images@1.0.0,sharp@0.34.1]",
                    "sharp@0.34.1 []",
                ],
            ),
            ("@shop/images", &["api@1.0.0 []"]),
            ("sharp@1", &[]),
            ("vitest", &["api@1.0.0 []"]),
        ],
        consumers,
    );
    let unlocked = on_disk(&[
        ("package.json", r#"{"name":"a","workspaces":["b"],"dependencies":{"b":"*"}}"#),
        ("b/package.json", r#"{"name":"b","dependencies":{"x":"1"},"devDependencies":{"tool":"1"}}"#),
    ]);
    assert_eq!(column(&ask(unlocked.path(), "consumers x")["consumers"], &["package"]), ["b", "a"]);
    let answer = ask(unlocked.path(), "consumers tool");
    assert_eq!(
        (column(&answer["consumers"], &["package"]), &answer["unknown"]),
        (vec!["b".to_owned()], &serde_json::json!(["x"]))
    );
}

#[test]
fn importers_cross_workspaces_that_are_neither_installed_nor_built() {
    let root = project("fixtures/repos/pnpm-monorepo");
    let importers =
        |question: &str| column(&ask(&root, &format!("importers {question}"))["importers"], &["from", "depth", "sure"]);
    let chain = [
        "packages/images/src/shrink.ts 1 true",
        "packages/images/src/index.ts 2 true",
        "apps/api/src/upload.ts 3 false",
        "apps/api/src/upload.test.ts 4 true",
    ];
    table(
        &[
            ("sharp", &chain[..1]),
            ("sharp --transitive", &chain),
            ("@shop/images", &["apps/api/src/upload.ts 1 true"]),
            ("packages/images/src/shrink.ts", &["packages/images/src/index.ts 1 true"]),
        ],
        importers,
    );
    assert_eq!(run(&root, &["query", "importers", "packages/images/src/gone.ts"]).0, 2);

    let folder = on_disk(&[
        ("a.js", "require('fs/promises'); require('b/c')"),
        ("d.js", "require(x)"),
        ("node_modules/b/c.js", "require('node:fs')"),
    ]);
    assert_eq!(column(&ask(folder.path(), "importers b")["importers"], &["from"]), ["a.js"]);
    let answer = ask(folder.path(), "importers fs --dependencies");
    assert_eq!(column(&answer["importers"], &["from"]), ["a.js", "node_modules/b/c.js"]);
    assert_eq!(answer["uncertain"]["d.js"], "loads something computed at line 1");
}

/// Returns a repository with a test for each way of reaching a file.
fn tested() -> tempfile::TempDir {
    on_disk(&[
        (".gitignore", "dist"),
        ("package.json", r#"{"name":"a"}"#),
        ("src/a.ts", "export const a = 1"),
        ("src/b.ts", "export * from './a'"),
        ("src/c.jsx", ""),
        ("src/types.ts", "export type T = 1"),
        ("src/setup.ts", ""),
        ("src/__mocks__/c.jsx", ""),
        ("dist/a.js", ""),
        ("jest.config.js", "require('./src/setup')"),
        ("test/b.test.ts", "import '../src/b'; import type { T } from '../src/types'"),
        ("test/built.test.js", "require('../dist/a')"),
        ("test/c.test.js", "jest.requireActual('../src/c')"),
        ("test/open.test.js", "require('@/alias')"),
        ("test/__snapshots__/c.test.js.snap", ""),
    ])
}

#[test]
fn tests_are_those_that_reach_a_file() {
    let folder = tested();
    let tests = |question: &str| {
        column(&ask(folder.path(), &format!("tests {question}"))["tests"], &["file", "reason"])
            .iter()
            .map(|test| test.replace("test/", ""))
            .collect()
    };
    let all = ["b.test.ts settings", "built.test.js settings", "c.test.js settings", "open.test.js settings"];
    table(
        &[
            ("src/a.ts", &["b.test.ts imports", "built.test.js imports"]),
            ("src/c.jsx test/b.test.ts", &["b.test.ts given", "c.test.js imports"]),
            ("src/__mocks__", &["c.test.js imports"]),
            ("test/__snapshots__/c.test.js.snap", &["c.test.js snapshot"]),
            ("src/types.ts", &[]),
            ("src/types.ts --uncertain", &["open.test.js uncertain"]),
            ("package.json", &all),
            ("src/setup.ts", &all),
        ],
        tests,
    );
    let (status, stdout, stderr) =
        run(&folder.path().join("src"), &["query", "tests", "--root", "..", "b.ts", "types.ts"]);
    assert_eq!((status, stdout.as_str()), (0, "test/b.test.ts\n"));
    assert!(
        stderr.contains("reach 1 file, such as src/types.ts") && stderr.contains("imports @/alias at line 1"),
        "{stderr}"
    );
}

#[test]
#[ignore = "tests/run"]
fn a_change_is_what_git_says_and_the_checkouts_configuration_runs_nothing() {
    let folder = tested();
    let git = |script: &str| {
        shell(
            folder.path(),
            &format!("git() {{ command git -c user.name=test -c user.email=test@example.com \"$@\"; }}\n{script}"),
        )
    };
    let changed = || column(&ask(folder.path(), "tests --changed main")["tests"], &["file"]);
    git("git init -qb main && git add . && git commit -qm base && git checkout -qb topic");
    assert_eq!(changed(), [""; 0]);
    git(
        "git checkout -q main && echo >> src/c.jsx && git commit -qam other && git checkout -q topic && git rm -q src/b.ts && git commit -qm gone",
    );
    assert_eq!(changed(), ["test/b.test.ts"]);

    write(&folder.path().join("test/new.test.js"), "");
    git("echo '* filter=a.b' > .git/info/attributes && touch -d 2001-01-01 src/*.ts && echo >> test/c.test.js
        for key in core.fsmonitor filter.a.b.clean filter.a.b.process diff.external; do git config $key 'touch ran; cat'; done");
    assert_eq!(changed(), ["test/b.test.ts", "test/c.test.js", "test/new.test.js"]);
    assert!(!folder.path().join("ran").exists());
    for reference in ["gone", "--output=ran"] {
        let (status, _, stderr) = run(folder.path(), &["query", "tests", &format!("--changed={reference}")]);
        assert!(status == 2 && stderr.contains("is no commit here"), "{stderr}");
    }
}

/// Returns a repository with each way to pass a name on, and with unrelated symbols of the same name.
pub fn symbols() -> tempfile::TempDir {
    on_disk(&[
        ("package.json", r#"{"name":"a","version":"1.0.0"}"#),
        ("tsconfig.json", r#"{"compilerOptions":{"jsx":"preserve"}}"#),
        ("a.ts", "export function greet() {}\nexport default class Box { open() { greet() } constructor() {} }\n"),
        (
            "barrel.ts",
            "export * from './a';\nexport { greet as hello, default as Crate } from './a';\nexport * as all from './a';\n",
        ),
        (
            "b.ts",
            "import { greet as hi, hello, all, Crate } from './barrel';\n'é😀'; hi(); hello();\nall.greet(); new Crate().open();\n",
        ),
        (
            "c.tsx",
            "import * as a from './a';\nimport Any from './a';\nlet x: typeof a.greet = <Any />;\nfunction f(greet: 1) { return { greet: greet } } // greet\n",
        ),
        ("other.ts", "const greet = 1;\nexport const door = { open: greet };\n"),
    ])
}

pub const GREET: [&str; 2] = [
    "a.ts:1:17 <- a.ts:2:37 b.ts:1:10 b.ts:1:19 b.ts:1:23 b.ts:2:8 b.ts:2:14 b.ts:3:5 barrel.ts:2:10 barrel.ts:2:19 c.tsx:3:17",
    "other.ts:1:7 <- other.ts:2:29",
];

#[test]
fn without_an_index_uses_come_from_imports_and_say_so() {
    let folder = symbols();
    assert_eq!(refs(folder.path(), "greet"), ["medium", GREET[0], GREET[1]]);
    assert_eq!(refs(folder.path(), "greet --file other.ts"), ["medium", GREET[1]]);
    assert_eq!(
        refs(folder.path(), "Box")[1],
        "a.ts:2:22 <- b.ts:1:35 b.ts:3:18 barrel.ts:2:26 barrel.ts:2:37 c.tsx:2:8 c.tsx:3:26"
    );
    assert_eq!(refs(folder.path(), "Box.open"), ["low", "? <- a.ts:2:28 b.ts:3:26 other.ts:2:23"]);
    assert!(run(folder.path(), &["query", "refs", "greet"]).1.contains("Without --scip"));
    assert_eq!(run(folder.path(), &["query", "refs", "greet", "--scip", "a.ts"]).0, 2);
}

#[test]
fn commonjs_and_packages_are_followed_too() {
    let folder = on_disk(&[
        ("a.js", "function one() {}\nmodule.exports = { one, two() {} };\n"),
        ("whole.js", "module.exports = function three() {};\n"),
        ("again.js", "module.exports = require('./a');\n"),
        (
            "b.js",
            "const { one: uno } = require('./again'), a = require('./a');\nuno(); a.two(); require('./a').one();\nconst t = require('./whole'); t();\n",
        ),
        (
            "c.mjs",
            "import a from './a.js';\nimport { join } from 'node:path';\nimport p from 'path';\na.one(join(), p.join(), [].join());\n",
        ),
        ("deep.js", &format!("const one = {}1", "1+".repeat(15_000))),
    ]);
    table(
        &[
            ("one --file a.js", &["medium", "a.js:1:10 <- a.js:2:20 b.js:1:9 b.js:1:14 b.js:2:1 b.js:2:32 c.mjs:4:3"]),
            ("two", &["medium", "a.js:2:25 <- b.js:2:10"]),
            ("three", &["medium", "whole.js:1:27 <- b.js:3:7 b.js:3:31"]),
            ("join", &["medium", "path <- c.mjs:2:10 c.mjs:4:7 c.mjs:4:17"]),
        ],
        |question| refs(folder.path(), question),
    );
}

#[test]
fn refs_resolves_scopes_namespaces_and_compiled_imports() {
    let folder = on_disk(&[
        (
            "scope.js",
            "try { var found = 1 } catch {}\nfound++;\nfunction f(o) { for (var found in o) {} return found }\n",
        ),
        ("e.ts", "namespace e { export function ef() {} ef() }\nexport = e;\n"),
        ("u.ts", "import { ef } from './e'; ef();\n"),
        ("m.js", "exports.go = () => {};\n"),
        ("late.js", "let late;\nlate = require('./m');\nlate.go();\n"),
        ("compiled.js", "var m = __importDefault(require('./m'));\nm.default.go();\n"),
    ]);
    table(
        &[
            ("found", &["medium", "scope.js:1:11 <- scope.js:2:1"]),
            ("ef", &["medium", "e.ts:1:31 <- e.ts:1:39 u.ts:1:10 u.ts:1:27"]),
            ("late", &["medium", "late.js:1:5 <- late.js:2:1 late.js:3:1"]),
            ("go", &["medium", "m.js:1:9 <- compiled.js:2:11 late.js:3:6"]),
        ],
        |question| refs(folder.path(), question),
    );
}

#[test]
fn a_declaration_file_or_an_unknown_alias_does_not_hide_the_source() {
    let folder = on_disk(&[
        ("package.json", r#"{"name":"a","main":"lib/a.js"}"#),
        ("index.d.ts", ""),
        ("src/index.js", "import './b'"),
        ("src/b.js", ""),
        ("test/one.test.js", "import '../'"),
        ("test/three.test.js", "import '@internal/b'"),
        ("test/two.test.ts", "import '..'"),
    ]);
    assert_eq!(
        column(&ask(folder.path(), "tests src/b.js")["tests"], &["file"]),
        ["test/one.test.js", "test/three.test.js", "test/two.test.ts"]
    );
}

#[test]
fn components_globs_and_settings_lead_to_tests() {
    let folder = on_disk(&[
        ("package.json", r#"{"name":"a","jest":{"globalSetup":"<rootDir>/tools/up.js"}}"#),
        (
            "vite.config.ts",
            "import './tools/base';\nexport default { build: { lib: 'src/v.ts' }, test: { setupFiles: ['./tools/init.ts'] } }",
        ),
        ("tools/base.ts", ""),
        ("tools/init.ts", ""),
        ("tools/up.js", ""),
        ("src/v.ts", "export const v = 1"),
        ("src/A.vue", "<template>{{ v }}</template>\n<script setup>import { v } from './v'</script>"),
        ("src/lazy.ts", "import('./v').then(({ v }) => v)"),
        ("a.test.ts", "import './src/A.vue'"),
        ("g.test.ts", "import.meta.glob(['./src/{v,w}.ts'])"),
        ("other.test.ts", ""),
    ]);
    let all: &[&str] = &["a.test.ts", "g.test.ts", "other.test.ts"];
    table(&[("src/v.ts", &all[..2]), ("tools/base.ts", all), ("tools/init.ts", all), ("tools/up.js", all)], |file| {
        column(&ask(folder.path(), &format!("tests {file}"))["tests"], &["file"])
    });
    assert_eq!(refs(folder.path(), "v")[1], "src/v.ts:1:14 <- src/A.vue:2:24 src/lazy.ts:1:23 src/lazy.ts:1:31");
}

#[test]
fn a_file_that_nothing_imports_selects_the_tests_that_may_load_it() {
    let folder = on_disk(&[
        (
            "package.json",
            r#"{"dependencies":{"@fastify/autoload":"6"},"scripts":{"test":"node --test","seed":"node seed.js"}}"#,
        ),
        ("src/app.js", "register(require('@fastify/autoload'), { dir: join(__dirname, 'routes') })"),
        ("src/routes/books/index.js", "require('../../shelf')"),
        ("src/shelf.js", ""),
        ("src/orm.js", "connect({ entities: [__dirname + '/**/*.entity{.ts,.js}'] })"),
        ("src/user.entity.js", ""),
        ("lib/unknown.js", ""),
        ("seed.js", ""),
        ("cli.js", ""),
        ("test/cli.test.js", "require('child_process').execSync('node cli.js --help')"),
        ("test/app.test.js", "require('./build')"),
        ("test/orm.test.js", "require('../src/orm')"),
        ("test/shelf.test.js", "require('../src/shelf')"),
        ("test/build.js", "require('../src/app');\nmodule.exports = {}"),
        ("test/utils.js", "require('../src/shelf');\ntest('it is a test', () => {})"),
    ]);
    let forms: &[(&str, &[&str])] = &[
        ("src/routes/books/index.js", &["test/app.test.js may-load"]),
        ("src/shelf.js", &["test/app.test.js may-load", "test/shelf.test.js imports", "test/utils.js imports"]),
        ("src/user.entity.js", &["test/app.test.js uncertain", "test/orm.test.js may-load"]),
        ("lib/unknown.js", &["test/app.test.js uncertain"]),
        ("seed.js", &[]),
        ("cli.js", &["test/app.test.js uncertain", "test/cli.test.js may-load"]),
    ];
    table(forms, |file| column(&ask(folder.path(), &format!("tests {file}"))["tests"], &["file", "reason"]));
}
