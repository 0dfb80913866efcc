//! The commands that answer from a scan.

mod check;
mod diff;
mod reading;
mod report;
mod sbom;
mod summary;
mod target;
mod unread;
mod why;

use node_scan::MemoryTree;
use node_scan::views::{Inventory, Look, View};
use serde_json::json;

use crate::kit::{scan_tree, tree};

/// Through the saved form, as most people use it.
pub fn inventory(tree: MemoryTree) -> Inventory {
    Inventory::read(scan_tree(tree).text.as_bytes()).unwrap()
}

/// The lines of a view, with single spaces.
pub fn lines(view: &impl View) -> Vec<String> {
    let text = view.text(Look::default());
    text.lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .filter(|line| !line.is_empty())
        .collect()
}

/// Adds `node_modules/<name>` from `name@version`, with more fields for its manifest and the code of its `index.js`.
pub fn with(tree: MemoryTree, label: &str, fields: &str, code: &str) -> MemoryTree {
    let (name, version) = label.rsplit_once('@').unwrap();
    let manifest =
        format!(r#"{{"name":"{name}","version":"{version}"{}{fields}}}"#, if fields.is_empty() { "" } else { "," });
    tree.file(&format!("node_modules/{name}/package.json"), manifest)
        .file(&format!("node_modules/{name}/index.js"), code)
}

/// The project `app@1.0.0`, with more fields for its manifest and the code of its `index.js`.
pub fn app(fields: &str, code: &str) -> MemoryTree {
    tree(&[("package.json", &format!(r#"{{"name":"app","version":"1.0.0",{fields}}}"#)), ("index.js", code)])
}

/// `app` needs `lib`, which needs `helper`; it develops with `tool`, and its bundle holds `hidden`. One package has a hostile name.
pub fn hostile() -> Vec<(&'static str, String)> {
    let sources = [format!("{:300}", "export const a = 1"), format!("{:100}", "require('net').connect(80)")];
    let map = json!({"version": 3, "mappings": "", "sources": ["../src/a.js", "../node_modules/hidden/index.js"], "sourcesContent": sources});
    let files = [
        (
            "package.json",
            r#"{"name":"app","version":"1.0.0","license":"SEE LICENSE IN x","dependencies":{"lib":"^1.0.0","evil":"*"},"devDependencies":{"tool":"3"}}"#,
        ),
        ("index.js", "require('lib')"),
        ("dist/out.js", "require('net').connect(80)\n//# sourceMappingURL=out.js.map"),
        ("dist/out.js.map", &map.to_string()),
        (
            "node_modules/lib/package.json",
            r#"{"name":"lib","version":"1.0.0","license":"MIT","dependencies":{"helper":"^2"}}"#,
        ),
        ("node_modules/lib/index.js", "require('helper')"),
        (
            "node_modules/helper/package.json",
            r#"{"name":"helper","version":"2.0.0","license":"(MIT OR Apache-2.0)","scripts":{"postinstall":"sh setup.sh"}}"#,
        ),
        ("node_modules/helper/index.js", "\nrequire('child_process').exec('ls')"),
        ("node_modules/tool/package.json", r#"{"name":"tool","version":"3.0.0"}"#),
        ("node_modules/tool/index.js", "eval(code)"),
        ("node_modules/tool/broken {1} [x].js", "let let let"),
        ("node_modules/evil/package.json", r#"{"name":"</script><img src=x onerror=alert(1)>","version":"1.0.0"}"#),
        (
            "node_modules/evil/index.js",
            r#"require('child_process').exec('</script><img src=y onerror=alert(2)>\x1b[2J\x9b\u202e` @me\n# a')"#,
        ),
    ];
    files.map(|(path, text)| (path, text.to_owned())).into()
}

pub fn hostile_tree() -> MemoryTree {
    hostile().iter().fold(tree(&[]), |tree, (path, text)| tree.file(path, text))
}

/// A scratch folder with that tree in `app`.
pub fn hostile_on_disk() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    hostile().iter().for_each(|(path, text)| crate::kit::write(&folder.path().join("app").join(path), text));
    folder
}
