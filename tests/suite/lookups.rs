//! Imports that are not looked up from their own file: merged folders, suffixes, search paths and the working folder.

use node_scan::record::EdgeType;

use crate::kit::{confidence, scan, table};

#[test]
fn a_tsconfig_merges_folders_and_adds_suffixes() {
    let rows: &[(&str, &[&str])] = &[
        ("{}", &["./made unresolved", "/src/b.ts", "/src/c/index.ts"]),
        (r#"{"rootDirs":["src","out"]}"#, &["/out/made.ts", "/src/b.ts", "/src/c/index.ts"]),
        (r#"{"rootDirs":["other","out"]}"#, &["./made unresolved", "/src/b.ts", "/src/c/index.ts"]),
        (r#"{"moduleSuffixes":[".ios",""]}"#, &["./made unresolved", "/src/b.ios.ts", "/src/c/index.ios.ts"]),
        (r#"{"moduleSuffixes":["",".ios"]}"#, &["./made unresolved", "/src/b.ts", "/src/c/index.ts"]),
    ];
    for top in [r#"{"extends":"./app.json"}"#, r#"{"references":[{"path":"./app.json"}]}"#] {
        table(rows, |options| {
            let config = format!(r#"{{"compilerOptions":{options}}}"#);
            let code = "import './made'; import './b.js'; import './c'";
            let mut files = vec![("tsconfig.json", top), ("app.json", &config), ("src/a.ts", code)];
            let others =
                ["out/made.ts", "out/b.ts", "src/b.ts", "src/b.ios.ts", "src/c/index.ts", "src/c/index.ios.ts"];
            files.extend(others.map(|path| (path, "")));
            scan(&files).targets("/src/a.ts", EdgeType::Import)
        });
    }
}

#[test]
fn a_list_past_the_limit_is_reported() {
    let config = serde_json::json!({"compilerOptions": {"rootDirs": vec!["a"; node_scan::limits::TSCONFIG_LIST + 1]}});
    let scan = scan(&[("tsconfig.json", &config.to_string()), ("a.ts", "import './b'")]);
    assert_eq!(scan.diagnostics(), ["/tsconfig.json TSCONFIG_INVALID"]);
}

#[test]
fn a_load_starts_where_its_arguments_say() {
    let (near, far) = ("/app/node_modules/tool/node_modules/b/index.js", "/app/node_modules/b/index.js");
    let rows: &[(&str, &[&str])] = &[
        ("require(require.resolve('b'))", &[near]),
        ("require(require.resolve('b', { paths: [path.join(__dirname, '../..')] }))", &[far]),
        ("const file = require.resolve('b', { paths: [__dirname + '/../..'] }); require(file)", &[far]),
        ("require.resolve('b', { paths: [unknown] })", &[near]),
        ("require.resolve('b', { paths: [process.cwd()] })", &[far, near]),
        ("require(path.resolve('tool.config.js'))", &["/app/tool.config.js"]),
        ("require(process.cwd() + '/plugins/' + name)", &["/app/plugins/p.js"]),
        ("require(path.join(process.cwd(), name))", &[]),
        ("require('./tool.config.js')", &[]),
        ("require('module').register('./plugins/p.js', require('url').pathToFileURL('./'))", &["/app/plugins/p.js"]),
        ("require('module').register('./plugins/p.js', { parentURL: process.cwd() + '/' })", &["/app/plugins/p.js"]),
        ("require('module').register('./plugins/p.js', __filename)", &[]),
    ];
    table(rows, |code| {
        let scan = scan(&[
            ("app/package.json", r#"{"name":"app"}"#),
            ("app/tool.config.js", ""),
            ("app/plugins/p.js", ""),
            ("app/node_modules/tool/package.json", r#"{"name":"tool"}"#),
            ("app/node_modules/tool/a.js", &format!("const path = require('path'); {code}")),
            (near, ""),
            (far, ""),
        ]);
        let guessed = scan
            .edges(EdgeType::Import)
            .filter(|edge| !edge.to.contains("node_modules") && edge.to.starts_with("/app"));
        assert!(guessed.map(confidence).all(|confidence| confidence < 0.9), "{code}");
        let mut targets = scan.targets("/app/node_modules/tool/a.js", EdgeType::Import);
        targets.retain(|target| target.starts_with('/') && !target.contains(' '));
        targets
    });
}
