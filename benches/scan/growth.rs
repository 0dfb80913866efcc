//! Trees of the shapes that invite a quadratic algorithm, and how the cost of each command grows with their size.

use std::fs;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Map, Value, json};

use crate::measure;

/// The files of a tree, each with its content. One called `policy.toml` is the policy for `check`.
type Files = Vec<(String, String)>;
type Shape = fn(usize) -> Files;

const SPAWNS: &str = "require('child_process').exec('ls');";

const SHAPES: [(&str, Shape); 15] = [
    ("patterns", patterns),
    ("wide-patterns", wide_patterns),
    ("package-patterns", package_patterns),
    ("aliases", aliases),
    ("shared-tsconfig", shared_tsconfig),
    ("exports", exports),
    ("imports", imports),
    ("workspaces", workspaces),
    ("chain", chain),
    ("copies", copies),
    ("fan-in", fan_in),
    ("bundles", bundles),
    ("entrypoints", entrypoints),
    ("rules", rules),
    ("unreached", unreached),
];

fn each(size: usize, file: impl Fn(usize) -> (String, String)) -> Files {
    (0..size).map(file).collect()
}

fn object(size: usize, entry: impl Fn(usize) -> (String, Value)) -> Map<String, Value> {
    (0..size).map(entry).collect()
}

fn with(mut files: Files, path: &str, content: impl ToString) -> Files {
    files.push((path.to_owned(), content.to_string()));
    files
}

/// A project that depends on packages `p0`, `p1` and so on, each with these dependencies and this code.
fn packages(size: usize, direct: usize, needs: impl Fn(usize) -> Value, code: impl Fn(usize) -> String) -> Files {
    let manifest = |n| json!({"name": format!("p{n}"), "version": "1.0.0", "dependencies": needs(n)}).to_string();
    let mut files = each(size, |n| (format!("node_modules/p{n}/package.json"), manifest(n)));
    files.extend(each(size, |n| (format!("node_modules/p{n}/index.js"), code(n))));
    let dependencies = object(direct, |n| (format!("p{n}"), json!("*")));
    with(with(files, "index.js", "require('p0')"), "package.json", json!({"name": "app", "dependencies": dependencies}))
}

fn patterns(size: usize) -> Files {
    each(size, |n| (format!("lib/f{n}.js"), format!("require(a + '/f{n}.js'); require(a + '/d{n}/' + b);")))
}

/// Every file may load every other, which is past the limit on edges from patterns.
fn wide_patterns(size: usize) -> Files {
    each(size, |n| (format!("lib/f{n}.js"), "require('./' + a + '.js');".to_owned()))
}

fn package_patterns(size: usize) -> Files {
    packages(size, size, |_| json!({}), |n| format!("require('p{n}-' + a); require('p1' + a);"))
}

fn alias_config(size: usize) -> Value {
    json!({"compilerOptions": {"paths": object(size, |n| (format!("@a/l{n}/*"), json!([format!("./l{n}/*")])))}})
}

fn aliases(size: usize) -> Files {
    let files = each(size, |n| (format!("l{n}/a.ts"), format!("import '@a/l{}/a'; import 'b{n}';", (n + 1) % size)));
    with(files, "tsconfig.json", alias_config(size))
}

/// Each library has a configuration of its own, which extends the one that has all aliases.
fn shared_tsconfig(size: usize) -> Files {
    let mut files = aliases(size);
    files.extend(each(size, |n| (format!("l{n}/tsconfig.json"), json!({"extends": "../tsconfig.json"}).to_string())));
    files
}

fn exports(size: usize) -> Files {
    let mut exports = object(size, |n| (format!("./d{n}/*"), json!(format!("./d{n}/*.js"))));
    exports.extend(object(size, |n| (format!("./*.e{n}"), json!(format!("./*/e{n}.js")))));
    let files = each(size, |n| (format!("d{n}/e{n}.js"), format!("require('app/d{n}/e{n}');")));
    with(files, "package.json", json!({"name": "app", "exports": exports}))
}

fn imports(size: usize) -> Files {
    let imports = object(size, |n| (format!("#d{n}/*"), json!(format!("./d{n}/*.js"))));
    let files = each(size, |n| (format!("d{n}/a.js"), format!("require('#d{n}/a'); require('#b{n}');")));
    with(files, "package.json", json!({"name": "app", "imports": imports}))
}

fn workspaces(size: usize) -> Files {
    let files = each(size, |n| (format!("g{n}/a/package.json"), json!({"name": format!("w{n}")}).to_string()));
    let globs: Vec<_> = (0..size).map(|n| format!("g{n}/*")).collect();
    with(files, "package.json", json!({"name": "app", "workspaces": globs}))
}

fn chain(size: usize) -> Files {
    packages(size, 1, |n| json!({format!("p{}", n + 1): "*"}), |n| format!("require('p{}');{SPAWNS}", n + 1))
}

fn copies(size: usize) -> Files {
    let mut files = packages(size, size, |_| json!({"x": "*"}), |_| String::new());
    let manifest =
        |n| json!({"name": "x", "version": format!("1.0.{n}"), "scripts": {"install": format!("make t{n}")}});
    files.extend(each(size, |n| (format!("node_modules/p{n}/node_modules/x/package.json"), manifest(n).to_string())));
    files.extend(each(size, |n| (format!("node_modules/p{n}/node_modules/x/index.js"), SPAWNS.to_owned())));
    files
}

/// All packages depend on the first, which has as many files.
fn fan_in(size: usize) -> Files {
    let mut files = packages(size, size, |_| json!({"p0": "*"}), |_| "require('p0');".to_owned());
    files.extend(each(size, |n| (format!("node_modules/p0/d{n}/index.js"), SPAWNS.to_owned())));
    files
}

fn bundles(size: usize) -> Files {
    let code =
        |n| format!("/*! b{n} v1.0.0 | MIT */\n/*! x v1.0.{n} | MIT */\n{SPAWNS}\n//# sourceMappingURL=gone.map");
    with(each(size, |n| (format!("dist/b{n}.js"), code(n))), "package.json", json!({"name": "app"}))
}

fn entrypoints(size: usize) -> Files {
    let bin = object(size, |n| (format!("c{n}"), json!(format!("bin/c{n}.js"))));
    let scripts = object(size, |n| (format!("s{n}"), json!(format!("node bin/c{n}.js"))));
    let files = each(size, |n| (format!("bin/c{n}.js"), SPAWNS.to_owned()));
    with(files, "package.json", json!({"name": "app", "bin": bin, "scripts": scripts}))
}

fn rules(size: usize) -> Files {
    let mut policy = "[[deny]]\ncapability = '*'\n".to_owned();
    for n in 0..size {
        policy += &format!("[[deny]]\npackage = ['bad{n}', '@bad{n}/*']\n[[allow]]\npackage = 'p{n}'\nreason = 'r'\n");
        policy += &format!("[[allow]]\npath = '/node_modules/p{n}/*.js'\nreason = 'r'\n");
    }
    with(packages(size, size, |_| json!({}), |_| SPAWNS.to_owned()), "policy.toml", policy)
}

/// No chain leads to the packages, and as many dynamic loads could hide one.
fn unreached(size: usize) -> Files {
    let mut files = packages(size, size, |_| json!({}), |_| SPAWNS.to_owned());
    files.extend(each(size, |n| (format!("lib/f{n}.js"), format!("require(a); require(b + '/m{n}');"))));
    with(files, "index.js", (0..size).map(|n| format!("require('./lib/f{n}');")).collect::<String>())
}

/// The commands to measure. They run in a folder that has the `tree`, its saved `scan`, and an `empty` folder.
const COMMANDS: [(&str, &str); 9] = [
    ("scan", "scan tree --quiet"),
    ("summary", "summary scan"),
    ("why a capability", "why child-process scan --format json"),
    ("why a file", "why file:index.js scan --format json"),
    ("diff, no change", "diff scan scan"),
    ("diff, all new", "diff empty scan --format json"),
    ("check", "check scan --policy tree/policy.toml"),
    ("sbom", "sbom scan"),
    ("report", "report scan"),
];

fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
    command.current_dir(folder).args(words.split(' ')).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Writes a tree with its saved scan and, unless it has a policy, one that it passes.
fn prepare(folder: &Path, files: Files) -> io::Result<()> {
    fs::create_dir_all(folder.join("empty"))?;
    for (path, content) in files {
        let path = folder.join("tree").join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, content)?;
    }
    measure::run(command(folder, "scan tree --quiet --output scan"))?;
    if !folder.join("tree/policy.toml").exists() {
        measure::run(command(folder, "check scan --init --policy tree/policy.toml"))?;
    }
    Ok(())
}

/// Prints, for each shape that is `wanted` (all, if none is) and each command, the cost of ten times `size` over that of
/// `size`. Linear growth gives 10 or less, and quadratic growth up to 100.
pub fn print(wanted: &[String], size: usize, runs: usize) -> io::Result<()> {
    if let Some(unknown) = wanted.iter().find(|name| SHAPES.iter().all(|(known, _)| known != name)) {
        let known = SHAPES.map(|(name, _)| name).join(", ");
        return Err(io::Error::other(format!("there is no shape {unknown}; the shapes are {known}")));
    }
    println!("CPU time and peak memory at size {}, over those at size {size}:\n", 10 * size);
    println!("| shape | {} |\n|---|{}", COMMANDS.map(|(name, _)| name).join(" | "), "--:|".repeat(COMMANDS.len()));
    for (name, shape) in SHAPES.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name)) {
        let work = tempfile::tempdir()?;
        let (small, large) = (work.path().join("small"), work.path().join("large"));
        prepare(&small, shape(size))?;
        prepare(&large, shape(10 * size))?;
        let mut cells = Vec::new();
        for (_, words) in COMMANDS {
            let subjects: [measure::Subject; 2] =
                [("", &|| Ok(command(&small, words))), ("", &|| Ok(command(&large, words)))];
            let [before, after] = measure::Table::default().rounds(runs, subjects)?;
            let growth = |measure| measure::median_ratio(measure, &after, &before);
            cells.push(format!("{:.0}, {:.0}", growth(measure::CPU), growth(measure::MEMORY)));
        }
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}
