//! Import edges and their traces, and the same answers as oxc_resolver on random trees.

use node_scan::record::{EdgeType, Resolution, Step};
use node_scan::{Options, Scanner};
use oxc_resolver::{ResolveContext, ResolveOptions, Resolver};

use crate::kit::{checked, confidence, on_disk, scan, scan_tree, table, tree, write};

/// The decisions and the end of the one import in `code`.
fn steps(files: &[(&str, &str)], from: &str, code: &str) -> Vec<String> {
    let scan = scan_tree(tree(files).file(from, code).link("node_modules/linked", "../packages/l"));
    let edge = scan.edges(EdgeType::Import).find(|edge| &*edge.from == from).unwrap();
    let decisions = edge
        .basis
        .resolver_trace
        .steps()
        .iter()
        .filter_map(|step| step.strip_prefix("step:"))
        .map(|step| step[3..].to_owned());
    decisions
        .chain(edge.basis.resolver_trace.value(Step::Target).map(|target| format!("{target} {}", confidence(edge))))
        .collect()
}

#[test]
fn node_s_steps() {
    let exports = r#"{"exports":{".":{"browser":"./b.js","node":{"import":"./m.mjs","require":["bad","./c.js"]}},"./*":"./lib/*.js","./lib/x/*":null,"./b":{"browser":"./b.js"}}}"#;
    let files = [
        ("package.json", r##"{"name":"app","exports":"./b.js","imports":{"#p/*":"p/*","#fs":{"node":"fs"}}}"##),
        ("b.js", ""),
        ("b/index.js", ""),
        ("a b.mjs", ""),
        ("node_modules/p/package.json", exports),
        ("node_modules/p/m.mjs", ""),
        ("node_modules/p/c.js", ""),
        ("node_modules/p/lib/y.js", ""),
        ("packages/l/package.json", r#"{"main":"src"}"#),
        ("packages/l/src/index.js", ""),
    ];
    let rows: &[(&str, &[&str])] = &[
        ("require('./b')", &["relative", "ending .js", "/b.js 1"]),
        ("require('./b/')", &["relative", "index", "ending .js", "/b/index.js 1"]),
        ("import './b'", &["as a bundler would", "relative", "ending .js", "/b.js 0.75"]),
        ("import './a%20b.mjs?x#y'", &["relative", "/a b.mjs 1"]),
        ("require('../a.js')", &["relative", "stop: the path leaves the input"]),
        ("require('p')", &["package /node_modules/p", "exports . node require", "/node_modules/p/c.js 1"]),
        ("import('p')", &["package /node_modules/p", "exports . node import", "/node_modules/p/m.mjs 1"]),
        ("require.resolve('p/y')", &["package /node_modules/p", "exports ./*", "/node_modules/p/lib/y.js 1"]),
        ("require('p/lib/x/y')", &["package /node_modules/p", "exports ./lib/x/*", "stop: exports blocks ./lib/x/y"]),
        ("require('p/b')", &["package /node_modules/p", "exports ./b", "stop: no condition of exports holds for ./b"]),
        ("require('p/../c')", &["package /node_modules/p", "exports ./*", "stop: ./../c is no valid subpath"]),
        (
            "require('#p/y')",
            &["package /", "imports #p/*", "package /node_modules/p", "exports ./*", "/node_modules/p/lib/y.js 1"],
        ),
        ("require('#fs')", &["package /", "imports #fs node"]),
        ("export * from 'app'", &["self /", "exports .", "/b.js 1"]),
        (
            "require('linked')",
            &[
                "package /node_modules/linked",
                "link to /packages/l",
                "main src",
                "index",
                "ending .js",
                "/packages/l/src/index.js 1",
            ],
        ),
        ("require('q')", &["stop: no package q in any node_modules above /"]),
    ];
    table(rows, |code| steps(&files, "/a.js", code));
}

#[test]
fn typescript_s_steps() {
    let files = [
        ("tsconfig.json", r#"{"files":[],"references":[{"path":"./tsconfig.app.json"}]} // a solution"#),
        ("tsconfig.app.json", r#"{"extends":["base"],"compilerOptions":{"paths":{"@/*":["gone/*","lib/*"],},},}"#),
        ("node_modules/base/tsconfig.json", r#"{"compilerOptions":{"baseUrl":"${configDir}/src"}}"#),
        ("src/lib/b.ts", ""),
        ("src/lib/b.js", ""),
        ("src/t.d.ts", ""),
        ("node_modules/p/package.json", r#"{"types":"t.d.ts"}"#),
        ("node_modules/p/t.d.ts", ""),
        ("node_modules/p/index.js", ""),
        ("node_modules/p/index.ts", ""),
        ("node_modules/@types/s__q/index.d.ts", ""),
    ];
    let rows: &[(&str, &[&str])] = &[
        ("import '@/b'", &["paths @/* in /tsconfig.json", "ending .ts", "/src/lib/b.ts 1"]),
        ("import 'lib/b'", &["baseUrl in /tsconfig.json", "ending .ts", "/src/lib/b.ts 1"]),
        ("import b = require('./lib/b.js')", &["relative", "ending .ts", "/src/lib/b.ts 1"]),
        ("import { T } from './t'", &["relative", "ending .d.ts", "/src/t.d.ts 1"]),
        ("import 'p'", &["package /node_modules/p", "index", "ending .js", "/node_modules/p/index.js 1"]),
        ("import type { T } from 'p'", &["package /node_modules/p", "types t.d.ts", "/node_modules/p/t.d.ts 1"]),
        (
            "import type { T } from '@s/q'",
            &[
                "declarations",
                "package /node_modules/@types/s__q",
                "index",
                "ending .d.ts",
                "/node_modules/@types/s__q/index.d.ts 1",
            ],
        ),
    ];
    table(rows, |code| steps(&files, "/src/a.ts", code));
}

#[test]
fn a_broken_tsconfig_is_said() {
    for config in [r#"{"extends":"./tsconfig.json"}"#, r#"{"extends":"../out.json"}"#, "{"] {
        assert_eq!(
            scan(&[("tsconfig.json", config), ("a.ts", "import 'x'")]).diagnostics(),
            ["/tsconfig.json TSCONFIG_INVALID"],
            "{config}"
        );
    }
}

#[test]
fn any_file_that_is_required_is_code() {
    let scan = scan(&[
        ("a.js", "require('./b.txt'); require('./d.css'); import('./e.txt')"),
        ("b.txt", "require('./c')"),
        ("c", "eval(a)"),
        ("d.css", "a > b { c: d }"),
        ("e.txt", "eval(a)"),
    ]);
    assert_eq!((scan.paths("capability-eval"), scan.diagnostics()), (vec!["/c"], vec![]));
}

fn oxc(condition: &str) -> Resolver {
    let options = ResolveOptions::default().with_condition_names(&["node", condition]).with_node_path(false);
    Resolver::new(options.with_fully_specified(condition == "import"))
}

/// The reason for a resolver of our own: the trace names the key and the conditions.
#[test]
fn oxc_cannot_tell_which_condition_decided() {
    let folder = on_disk(&[("node_modules/p/a.js", ""), ("a.js", "require('p/a')")]);
    let answers = [r#"{"./a":{"require":"./a.js"}}"#, r#"{"./*":{"node":"./*.js"}}"#].map(|exports| {
        write(&folder.path().join("node_modules/p/package.json"), format!(r#"{{"exports":{exports}}}"#));
        let mut context = ResolveContext::default();
        let found = oxc("require").resolve_with_context(folder.path(), "p/a", None, &mut context).unwrap();
        let scanner = Scanner::new(Options::default()).unwrap();
        let ours = checked(&scanner.scan(&scanner.open(folder.path()).unwrap()))
            .edge("/a.js", "/node_modules/p/a.js")
            .basis
            .resolver_trace
            .clone();
        ((found.full_path(), context.file_dependencies, context.missing_dependencies), ours)
    });
    assert_eq!(answers[0].0, answers[1].0);
    assert_ne!(answers[0].1, answers[1].1);
}

#[test]
fn random_trees_resolve_as_in_oxc() {
    const FILES: [&str; 8] =
        ["index.js", "a.js", "a.json", "a/index.js", "lib.js", "lib/a.js", "lib/index.json", "lib/b.js"];
    const FIELDS: [&str; 7] = [
        r#""private":true"#,
        r#""main":"lib""#,
        r#""main":"./a.js""#,
        r#""exports":"./a.js""#,
        r#""exports":{"import":"./a.js","default":"./lib.js"}"#,
        r#""exports":{".":["./index.js"],"./*":"./lib/*.js","./b":null}"#,
        r#""exports":{"./lib/*":{"node":{"require":"./lib/*"},"default":"./*"}}"#,
    ];
    let specifiers: Vec<_> = ["p", "@s/q", "."]
        .iter()
        .flat_map(|start| ["", "/a", "/a.js", "/b", "/lib", "/lib/a.js"].map(|rest| format!("{start}{rest}")))
        .collect();
    let code: String =
        specifiers.iter().map(|specifier| format!("require('{specifier}'); import('{specifier}');")).collect();
    let (mut random, mut compared) = (fastrand::Rng::with_seed(7), 0);
    let scanner = Scanner::new(Options::default()).unwrap();
    for round in 0..40 {
        let folder = on_disk(&[("app/main.js", &code)]);
        let root = folder.path().canonicalize().unwrap();
        for package in ["app", "node_modules/p", "app/node_modules/@s/q"] {
            write(&root.join(package).join("package.json"), format!("{{{}}}", random.choice(FIELDS).unwrap()));
            for file in FILES {
                if random.u8(0..4) > 0 {
                    write(&root.join(package).join(file), "");
                }
            }
        }
        let scan = checked(&scanner.scan(&scanner.open(&root).unwrap()));
        for edge in scan.edges(EdgeType::Import) {
            let specifier = edge.basis.resolver_trace.value(Step::Specifier).unwrap();
            let condition = if edge.basis.reason.as_str() == "import-require" { "require" } else { "import" };
            let theirs = oxc(condition).resolve(root.join("app"), specifier).ok().map(|found| found.full_path());
            let ours = (edge.resolution == Some(Resolution::File) && confidence(edge) == 1.0)
                .then(|| root.join(&edge.to[1..]));
            // For `import`, oxc departs from Node on folders and on a `main` without its ending.
            if condition == "require" || specifier.ends_with(".js") {
                assert_eq!(ours, theirs, "round {round}: {condition} {specifier}");
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 40 * 24);
}
