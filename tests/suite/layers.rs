//! Checks the source code against the module rules in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::kit::project;

/// The top-level modules. Each may import only from the rows below its own.
const ROWS: &[&[&str]] = &[
    &["cli"],
    &["repo"],
    &["views"],
    &["advisory", "reach"],
    &["scan"],
    &["js"],
    &["formats"],
    &["input", "catalog"],
    &["record"],
    &["support"],
    &["limits"],
];

/// A module path below the crate root, such as `["js", "ir", "lower"]`.
type ModulePath = Vec<String>;

/// Returns the source of every module, without its comments and unit tests.
fn modules() -> BTreeMap<ModulePath, String> {
    fn read(folder: &Path, module: &[String], found: &mut BTreeMap<ModulePath, String>) {
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let child = [module, std::slice::from_ref(&name)].concat();
            if path.is_dir() {
                read(&path, &child, found);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = text.split("#[cfg(test)]\nmod").next().unwrap();
                let lines: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
                found.insert(if name == "mod" { module.to_vec() } else { child }, lines.join("\n"));
            }
        }
    }
    let mut found = BTreeMap::new();
    read(&project("src"), &[], &mut found);
    found.retain(|module, _| module != &["lib"] && module != &["main"]);
    found
}

/// Expands `a::{b, c::d}` into `a::b` and `a::c::d`. The project does not nest braces in imports.
fn expand(path: &str) -> Vec<ModulePath> {
    let (prefix, list) = path.split_once('{').unwrap_or(("", path));
    let items = list.trim_end_matches('}').split(',').filter_map(|item| item.split_whitespace().next());
    items.map(|item| format!("{prefix}{item}").split("::").map(str::to_owned).collect()).collect()
}

/// Returns the modules that each module imports from. An item that a `mod.rs` re-exports counts for its own file.
fn imports() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let modules = modules();
    let re_export = Regex::new(r"\buse (\w+::[^;]*);").unwrap();
    let mut homes = BTreeMap::new();
    for (module, text) in &modules {
        for path in re_export.captures_iter(text).flat_map(|found| expand(&found[1])) {
            let child = [module, &path[..1]].concat();
            if modules.contains_key(&child) {
                homes.insert([module, &path[path.len() - 1..]].concat(), child);
            }
        }
    }

    let reference = Regex::new(r"\b(?:crate|super)::(?:\w+::)*(?:\w+|\{[^}]*\})").unwrap();
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for (module, text) in &modules {
        for path in reference.find_iter(text).flat_map(|found| expand(found.as_str())) {
            let mut target = module.clone();
            for segment in path {
                let inner = [&target[..], std::slice::from_ref(&segment)].concat();
                if segment == "crate" {
                    target.clear();
                } else if segment == "super" {
                    target.pop();
                } else if modules.contains_key(&inner) {
                    target = inner;
                } else {
                    target = homes.get(&inner).cloned().unwrap_or(target);
                    break;
                }
            }
            imports.entry(module.clone()).or_default().insert(target);
        }
    }
    imports
}

#[test]
fn a_module_imports_only_from_below() {
    let row =
        |name: &str| ROWS.iter().position(|row| row.contains(&name)).unwrap_or_else(|| panic!("{name} is in no row"));
    for (module, targets) in imports() {
        for target in targets {
            let (from, to) = (&module[0], target.first().expect("inner code does not import from lib.rs"));
            assert!(from == to || row(to) > row(from), "{} imports {to}", module.join("::"));
        }
    }
}

#[test]
fn the_modules_of_a_folder_do_not_import_each_other_in_a_circle() {
    // An import counts between the two siblings at which its paths part.
    let mut edges = BTreeSet::new();
    for (module, targets) in imports() {
        for target in targets {
            if let Some(depth) = module.iter().zip(&target).position(|(from, to)| from != to) {
                edges.insert((module[..=depth].join("::"), target[..=depth].join("::")));
            }
        }
    }
    assert!(edges.contains(&("scan".to_owned(), "js".to_owned())));

    // Remove the edges that start or end a chain until only circles are left.
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| before.iter().any(|edge| edge.1 == *from) && before.iter().any(|edge| edge.0 == *to));
        if edges.len() == before.len() {
            break;
        }
    }
    assert!(edges.is_empty(), "these imports form circles: {edges:#?}");
}

#[test]
fn views_see_records_only() {
    for (module, targets) in imports().into_iter().filter(|(module, _)| module[0] == "views") {
        for target in targets.iter().map(|target| target.join("::")) {
            let forbidden = ["scan", "input", "js", "formats::lockfile"].iter().any(|name| target.starts_with(name));
            assert!(!forbidden, "{} imports {target}", module.join("::"));
        }
    }
}

#[test]
fn each_power_has_its_owner() {
    let powers: [(&str, &[&str]); 9] = [
        ("std::os::", &["support::os"]),
        ("libc::", &["support::os"]),
        ("swc_", &["js"]),
        ("goblin", &["formats::native"]),
        ("wasmparser", &["formats::wasm"]),
        ("std::fs", &["input", "scan::cache", "support::store", "support::os", "advisory::source", "cli"]),
        ("Command::new", &["repo::jail"]),
        ("std::net", &[]),
        ("ureq", &["support::http", "advisory::download", "repo::model"]),
    ];
    let modules = modules();
    for (power, owners) in powers {
        let users: Vec<_> =
            modules.iter().filter(|(_, text)| text.contains(power)).map(|(module, _)| module.join("::")).collect();
        for user in &users {
            assert!(owners.iter().any(|owner| user.starts_with(owner)), "{user} uses {power}");
        }
        for owner in owners {
            assert!(users.iter().any(|user| user.starts_with(owner)), "{owner} no longer uses {power}");
        }
    }
}
