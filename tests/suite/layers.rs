//! The invariants of `docs/architecture.md`, held against the source.

use std::path::Path;

use crate::kit::project;

/// A module imports only from rows below its own.
const ROWS: &[&[&str]] = &[
    &["cli"],
    &["describe", "fix"],
    &["query"],
    &["context"],
    &["repo"],
    &["views"],
    &["scan"],
    &["js", "sourcemap", "native", "lockfile", "resolve", "dockerfile", "jail", "model"],
    &["wasm", "manifest"],
    &["tree", "catalog", "cache", "store"],
    &["document"],
    &["record"],
    &["pattern", "redact", "digest", "encoding"],
    &["path", "text", "limits", "allocator"],
];

/// Each module's source, without comments and unit tests.
fn sources() -> Vec<(String, String)> {
    fn read(path: &Path) -> String {
        match std::fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| read(&entry.unwrap().path())).collect(),
            Err(_) if path.extension().is_some_and(|extension| extension == "rs") => {
                let text = std::fs::read_to_string(path).unwrap();
                text.split("#[cfg(test)]\nmod")
                    .next()
                    .unwrap()
                    .lines()
                    .filter(|line| !line.trim_start().starts_with("//"))
                    .collect()
            }
            Err(_) => String::new(),
        }
    }
    let entries = std::fs::read_dir(project("src")).unwrap().map(|entry| entry.unwrap().path());
    let named = entries.map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), read(&path)));
    named.filter(|(name, _)| name != "lib" && name != "main").collect()
}

#[test]
fn a_module_imports_only_from_below() {
    let row =
        |name: &str| ROWS.iter().position(|row| row.contains(&name)).unwrap_or_else(|| panic!("{name} is in no row"));
    let import = regex::Regex::new(r"\bcrate::(\w+|\{[^;]*\};)").unwrap();
    for (module, text) in sources() {
        for list in import.captures_iter(&text) {
            for used in list[1].split(|c: char| !c.is_alphanumeric()).filter(|used| !used.is_empty() && *used != module)
            {
                assert!(row(used) > row(&module), "{module} imports {used}");
            }
        }
    }
}

#[test]
fn views_see_records_only() {
    let (_, views) = sources().into_iter().find(|(module, _)| module == "views").unwrap();
    let import = regex::Regex::new(r"\bcrate::(\{[^;]*)?\b(scan|tree|js|resolve|lockfile)\b").unwrap();
    assert_eq!(import.find(&views), None);
}

#[test]
fn each_power_has_its_owner() {
    let powers: [(&str, &[&str]); 7] = [
        ("swc_", &["js"]),
        ("goblin", &["native"]),
        ("wasmparser", &["wasm"]),
        ("std::fs", &["tree", "cache", "store", "cli"]),
        ("Command::new", &["jail"]),
        ("std::net", &[]),
        ("ureq", &["model"]),
    ];
    let sources = sources();
    for (power, owners) in powers {
        let mut users: Vec<_> =
            sources.iter().filter(|(_, text)| text.contains(power)).map(|(module, _)| module.as_str()).collect();
        users.sort_by_key(|user| owners.iter().position(|owner| owner == user));
        assert_eq!(users, owners, "{power}");
    }
}
