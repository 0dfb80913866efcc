//! `reach --files` and `reach --copy`.

use super::{analyse, open};
use crate::kit::{on_disk, project, run, snapshot, tree};

#[test]
fn the_needed_files_are_code_manifests_assets_and_the_links_to_them() {
    let app = "const fs = require('fs'), path = require('path');\n\
               require('a'); require('a/alias'); require('./data.json'); require('./locales/' + process.argv[2]);\n\
               fs.readFileSync(path.join(__dirname, 'one.txt')); fs.readFileSync('etc/config.yml');\n\
               fs.readFileSync(`${__dirname}/mail/${process.argv[3]}.html`);\n\
               const root = path.resolve(__dirname); serve({ views: path.join(root, 'views') }, 'public');\n\
               function idle() { require('b'); fs.readFileSync(path.join(__dirname, 'idle.txt')); }";
    let kept = [
        ("app.js", app),
        ("data.json", "{}"),
        ("etc/config.yml", ""),
        ("locales/de.js", ""),
        ("locales/en.js", ""),
        ("mail/hello.html", ""),
        ("node_modules/.pnpm/a@1/node_modules/a/alias/package.json", r#"{"main":"../lib/other.js"}"#),
        ("node_modules/.pnpm/a@1/node_modules/a/lib/main.js", ""),
        ("node_modules/.pnpm/a@1/node_modules/a/lib/other.js", ""),
        ("node_modules/.pnpm/a@1/node_modules/a/package.json", r#"{"main":"lib/main.js"}"#),
        ("one.txt", ""),
        ("package.json", "{}"),
        ("public/logo.svg", ""),
        ("views/home.hbs", ""),
    ];
    let dropped = [
        "README.md",
        "idle.txt",
        "etc/other.yml",
        "node_modules/.pnpm/a@1/node_modules/a/README.md",
        "node_modules/.pnpm/b@1/node_modules/b/index.js",
    ];
    let tree = dropped.iter().fold(tree(&kept), |tree, path| tree.file(path, ""));
    let tree = tree
        .link("node_modules/a", "../store")
        .link("store", "node_modules/.pnpm/a@1/node_modules/a")
        .link("node_modules/b", ".pnpm/b@1/node_modules/b")
        .link("node_modules/.pnpm/b@1/node_modules/a", "../../a@1/node_modules/a");
    let mut expected: Vec<_> = kept.iter().map(|(path, _)| format!("/{path}")).collect();
    expected.extend(["/node_modules/a".to_owned(), "/store".to_owned()]);
    expected.sort();
    assert_eq!(analyse(&tree.build(), &["app.js"]).unwrap().needed_files(), expected);
}

#[test]
fn an_addon_and_a_wasm_file_that_load_are_needed() {
    let sample = open(&project("samples/node-phase22"));
    let reach = analyse(&sample, &[]).unwrap();
    assert_eq!(reach.needed_files(), ["/dist/main.js", "/native/addon.node", "/package.json", "/pkg.wasm"]);
}

#[test]
fn a_copy_has_the_listed_files_and_replaces_nothing() {
    let folder =
        on_disk(&[("app/a.js", "require('./b'); require(process.argv[2]);"), ("app/b.js", "1"), ("app/c.js", "")]);
    let reach = |more: &[&str]| run(folder.path(), &[&["reach", "app", "--entry", "a.js"], more].concat());
    let (status, listed, note) = reach(&["--files"]);
    assert_eq!((status, listed.as_str()), (0, "a.js\nb.js\n"));
    assert!(note.contains("1 place may load files that are not known"), "{note}");

    assert_eq!(reach(&["--copy", "slim"]).0, 0);
    let copied = snapshot(&folder.path().join("slim"));
    assert_eq!(copied.keys().map(|path| path.to_str().unwrap()).collect::<Vec<_>>(), ["a.js", "b.js"]);
    for (target, cause) in [("slim", "not an empty folder"), ("app/slim", "inside the input")] {
        let (status, _, message) = reach(&["--copy", target]);
        assert!(status == 2 && message.contains(cause), "{message}");
    }
    assert_eq!(snapshot(&folder.path().join("slim")), copied);
}
