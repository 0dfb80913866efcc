//! Which folders are packages, why they are there, and their entrypoints.

use node_scan::record::{EdgeType, Record};

use crate::kit::{Scan, scan, scan_tree, tree};

fn package(name: &str, rest: &str) -> String {
    format!(r#"{{"name":"{name}","version":"1.0.0"{}{rest}}}"#, if rest.is_empty() { "" } else { "," })
}

fn entrypoints(scan: &Scan) -> Vec<String> {
    let show = |record: &Record| {
        if let Record::Entrypoint(entry) = record {
            Some(format!("{} {} {}", entry.path, entry.format, entry.basis.reason))
        } else {
            None
        }
    };
    scan.records.iter().filter_map(show).collect()
}

#[test]
fn markers_stubs_and_fixtures_are_no_packages() {
    let scan = scan(&[
        ("package.json", &package("app", "")),
        ("dist/package.json", &package("app", "")),
        ("esm/package.json", r#"{"type":"module"}"#),
        ("test/fixtures/x/package.json", &package("x", "")),
        ("test/fixtures/x/node_modules/y/package.json", &package("y", "")),
        ("services/api/package.json", &package("api", "")),
        ("node_modules/@s/a/package.json", &package("@s/a", "")),
        ("node_modules/@s/a/sub/package.json", r#"{"name":"@s/a/sub","main":"../i.js"}"#),
        ("node_modules/@s/a/test/node_modules/z/package.json", &package("z", "")),
        ("node_modules/@s/a/test/yarn.lock", "z@1:\n  version \"1.0.0\"\n"),
        ("node_modules/@s/a/dist/node_modules/kept/package.json", &package("kept", "")),
        ("node_modules/test/package.json", &package("test", "")),
        ("node_modules/test/node_modules/inner/package.json", &package("inner", "")),
    ]);
    let expected = [
        "/",
        "/node_modules/@s/a",
        "/node_modules/@s/a/dist/node_modules/kept",
        "/node_modules/test",
        "/node_modules/test/node_modules/inner",
        "/services/api",
    ];
    assert_eq!(scan.packages().map(|package| &*package.path).collect::<Vec<_>>(), expected);
}

#[test]
fn scopes_follow_the_graph_through_cycles_and_peers() {
    let root = r#""dependencies":{"a":"1"},"optionalDependencies":{"o":"1"},"devDependencies":{"d":"1","peer":"1","maybe":"1"}"#;
    let manifests = [
        (
            "a",
            r#""dependencies":{"b":"1"},"peerDependencies":{"peer":"1","maybe":"1","absent":"1"},"peerDependenciesMeta":{"maybe":{"optional":true},"absent":{"optional":true}}"#,
        ),
        (
            "b",
            r#""dependencies":{"a":"1","gone":"1"},"bundleDependencies":["bundled"],"devDependencies":{"stray":"1"}"#,
        ),
        ("o", r#""dependencies":{"both":"1"}"#),
        ("d", r#""dependencies":{"both":"1","b":"1"}"#),
        ("both", ""),
        ("peer", ""),
        ("maybe", ""),
        ("stray", ""),
        ("bundled", ""),
    ];
    let files = manifests.iter().fold(tree(&[("package.json", &package("app", root))]), |files, (name, rest)| {
        files.file(&format!("node_modules/{name}/package.json"), package(name, rest))
    });
    let scan = scan_tree(files);
    let expected = [
        "a runtime",
        "app runtime",
        "b runtime",
        "both dev optional",
        "bundled runtime",
        "d dev",
        "maybe dev optional",
        "o optional",
        "peer runtime",
        "stray",
    ];
    assert_eq!(scan.scopes().iter().map(|line| line.replace("@1.0.0", "")).collect::<Vec<_>>(), expected);
    assert_eq!(
        scan.targets("/node_modules/b", EdgeType::Dependency),
        ["/node_modules/a", "/node_modules/bundled", "gone unresolved"]
    );
}

#[test]
fn a_linked_store_gives_each_package_once() {
    let scan = scan_tree(
        tree(&[
            ("package.json", r#"{"devDependencies":{"nick":"npm:a@1","tool":"file:tools/t"}}"#),
            ("pnpm-workspace.yaml", "packages:\n  - apps/*\n  - '!apps/old'\n"),
            ("apps/web/package.json", r#"{"name":"web","dependencies":{"lib":"workspace:*"}}"#),
            ("apps/lib/package.json", r#"{"name":"lib"}"#),
            ("apps/old/package.json", r#"{"name":"old"}"#),
            ("tools/t/package.json", &package("tool", "")),
            ("node_modules/.pnpm/a@1.0.0/node_modules/a/package.json", &package("a", "")),
            ("node_modules/.pnpm/a@1.0.0/node_modules/a/i.js", "eval(a)"),
            ("node_modules/loose.js", "eval(a)"),
        ])
        .link("node_modules/nick", ".pnpm/a@1.0.0/node_modules/a"),
    );
    assert_eq!(scan.scopes(), ["? runtime", "a@1.0.0 dev", "lib runtime", "tool@1.0.0 dev", "web runtime"]);
    assert_eq!(scan.targets("/apps/web", EdgeType::Dependency), ["/apps/lib"]);
    assert_eq!(
        scan.edge("/node_modules/.pnpm/a@1.0.0/node_modules/a/i.js", "eval").owner.package.as_deref(),
        Some("a@1.0.0")
    );
    assert_eq!(scan.edge("/node_modules/loose.js", "eval").owner.package, None);
}

#[test]
fn a_node_modules_folder_can_be_the_input() {
    let scan = scan(&[
        (".package-lock.json", "{}"),
        ("a/package.json", &package("a", r#""dependencies":{"b":"1"}"#)),
        ("a/i.js", "require('b')"),
        ("b/package.json", &package("b", "")),
        ("b/index.js", ""),
    ]);
    assert_eq!(scan.scopes(), ["a@1.0.0", "b@1.0.0"]);
    assert_eq!(scan.targets("/a/i.js", EdgeType::Import), ["/b/index.js"]);
}

#[test]
fn old_spellings_and_odd_types_are_read() {
    let scan = scan(&[
        (
            "node_modules/a/package.json",
            r#"{"name":"a","version":"v1.0.0","licenses":[{"type":"MIT"},{"type":"ISC"}],"bin":"./cli","main":false,"scripts":null}"#,
        ),
        ("node_modules/a/cli", "#!/usr/bin/env node\nimport 'fs'"),
        (
            "node_modules/b/package.json",
            r#"{"name":"b","name":"b","license":{"type":"BSD"},"directories":{"bin":"bin"},"dependencies":["a"]}"#,
        ),
        ("node_modules/b/bin/run.sh", "#!/bin/sh"),
        ("node_modules/c/package.json", "{"),
    ]);
    let fields: Vec<_> = scan.packages().map(|package| (package.purl.as_deref(), package.license.as_deref())).collect();
    assert_eq!(
        fields,
        [(Some("pkg:npm/a@1.0.0"), Some("(MIT OR ISC)")), (Some("pkg:npm/b"), Some("BSD")), (None, None)]
    );
    assert_eq!(
        entrypoints(&scan),
        ["/node_modules/a/cli esm package-bin", "/node_modules/b/bin/run.sh shell package-bin"]
    );
    assert_eq!(scan.diagnostics(), ["/node_modules/c/package.json MANIFEST_INVALID"]);
}

#[test]
fn a_project_offers_its_exports_scripts_shebangs_and_bundles() {
    let manifest = r#""main":"lib/main","exports":{"./*":{"types":"./lib/*.d.ts","import":"./lib/*.mjs"},"./private/*":null,"./package.json":"./package.json"},
        "scripts":{"start":"node -r ./pre.cjs src/app && ./deploy.sh","dev":"tsx watch src/dev.ts","lint":"eslint src/app.js"}"#;
    let files = ["lib/main.js", "lib/a.mjs", "lib/a.d.ts", "lib/private/b.mjs", "pre.cjs", "src/dev.ts", "deploy.sh"]
        .map(|path| (path, ""));
    let bundle = "var __commonJS = 1";
    let more = [
        ("src/app.js", "require('../dist/chunk')"),
        ("tool", "#!/usr/bin/node"),
        ("dist/chunk.js", bundle),
        ("dist/lambda.js", bundle),
        ("package.json", &package("app", manifest)),
    ];
    let expected = [
        "/deploy.sh shell package-script",
        "/dist/lambda.js cjs bundle-entrypoint",
        "/lib/a.mjs esm package-exports",
        "/lib/main.js cjs package-main",
        "/pre.cjs cjs package-script",
        "/src/app.js cjs package-script",
        "/src/dev.ts cjs package-script",
        "/tool cjs shebang",
    ];
    assert_eq!(entrypoints(&scan(&[&files[..], &more].concat())), expected);
}

#[test]
fn install_scripts_lead_to_the_code_that_they_run() {
    let scan = scan(&[
        (
            "node_modules/a/package.json",
            &package("a", r#""scripts":{"postinstall":"npm run setup","setup":"node setup.dat","prepare":"tsc"}"#),
        ),
        ("node_modules/a/setup.dat", "fetch('a')"),
        (
            "node_modules/b/package.json",
            &package("b", r#""scripts":{"preinstall":"NPM_TOKEN=hunter2 node -e \"require('./i'); eval(a)\""}"#),
        ),
        ("node_modules/b/i.js", ""),
        ("node_modules/b/binding.gyp", ""),
        ("node_modules/c/package.json", &package("c", "")),
        ("node_modules/c/binding.gyp", ""),
        ("node_modules/d/package.json", &package("d", r#""gypfile":false"#)),
        ("node_modules/d/binding.gyp", ""),
        ("node_modules/.package-lock.json", "{}"),
    ]);
    assert_eq!(
        scan.paths("package-install-script"),
        ["/node_modules/a/setup.dat", "/node_modules/b/i.js", "/node_modules/c/package.json"]
    );
    assert_eq!(scan.paths("capability-network"), ["/node_modules/a/setup.dat"]);
    assert_eq!(scan.paths("capability-eval"), ["/node_modules/b/package.json"]);
    assert!(scan.text.contains("node-gyp rebuild") && !scan.text.contains("hunter2"));
}

#[test]
fn an_install_script_is_read_as_a_shell_reads_it_and_never_vanishes() {
    let rows: &[(&str, &[&str])] = &[
        ("node a.js # && node b.js", &["a.js"]),
        ("node a.js # it's done\nnode b.js", &["a.js", "b.js"]),
        ("echo a#b '#'&&node a.js>log||node lib\\c.js", &["a.js", "lib/c.js"]),
        ("node \\\n  a.js", &["a.js"]),
        ("# node a.js", &["package.json"]),
        // These have an unclosed quote.
        ("echo it's done && node b.js", &["b.js"]),
        ("node \"a.js", &["a.js"]),
        ("sh \"x 'y", &["package.json"]),
    ];
    crate::kit::table(rows, |command| {
        let scripts = format!(r#""scripts":{}"#, serde_json::json!({ "postinstall": command }));
        let scan = scan(&[
            ("node_modules/a/package.json", &package("a", &scripts)),
            ("node_modules/a/a.js", ""),
            ("node_modules/a/b.js", ""),
            ("node_modules/a/lib/c.js", ""),
        ]);
        scan.paths("package-install-script").iter().map(|path| path.replace("/node_modules/a/", "")).collect()
    });
}
