//! `audit`, through the binary.

mod data;
pub mod formats;
mod gates;
mod ranges;
mod states;
mod update;

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::kit::{command, finish, on_disk, project, write};

/// A project in `app`, with advisories in `db` and a cache of its own.
pub struct Project(pub TempDir);

/// An advisory about the versions of a package below 2.0.0.
pub fn advisory(id: &str, package: &str) -> Value {
    with_events(id, package, json!([{"introduced": "0"}, {"fixed": "2.0.0"}]))
}

pub fn with_events(id: &str, package: &str, events: Value) -> Value {
    let affected =
        json!({"package": {"ecosystem": "npm", "name": package}, "ranges": [{"type": "SEMVER", "events": events}]});
    json!({"id": id, "modified": "2026-01-02T03:04:05Z", "summary": "A flaw.", "affected": [affected]})
}

/// Sets a field of an advisory by its path, such as `affected/0/versions`.
pub fn with(mut advisory: Value, path: &str, value: Value) -> Value {
    let field = path.split('/').fold(&mut advisory, |at, key| match key.parse::<usize>() {
        Ok(index) => &mut at[index],
        Err(_) => &mut at[key],
    });
    *field = value;
    advisory
}

pub fn listing(id: &str, package: &str, functions: &[&str]) -> Value {
    with(advisory(id, package), "affected/0/ecosystem_specific/affected_functions", json!(functions))
}

const LIBRARY: &str = "exports.used = function used() {};\nexports.idle = function idle() {};\n";

impl Project {
    /// The project has the entry `index.js`, and each package, given as `name@version`, has the functions `used` and `idle`.
    pub fn new(code: &str, packages: &[&str], advisories: &[Value]) -> Self {
        let project = Self(on_disk(&[("app/index.js", code)]));
        let mut dependencies = serde_json::Map::new();
        for label in packages {
            let (folder, version) = label.rsplit_once('@').unwrap();
            let name = folder.rsplit("node_modules/").next().unwrap();
            project
                .write(&format!("app/node_modules/{folder}/package.json"), json!({"name": name, "version": version}));
            project.write(&format!("app/node_modules/{folder}/index.js"), LIBRARY);
            dependencies.insert(name.to_owned(), "*".into());
        }
        project.write(
            "app/package.json",
            json!({"name": "app", "version": "1.0.0", "main": "index.js", "dependencies": dependencies}),
        );
        for (number, advisory) in advisories.iter().enumerate() {
            project.write(&format!("db/{number}.json"), advisory);
        }
        project
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: &str, text: impl ToString) {
        write(&self.path().join(path), text.to_string());
    }

    pub fn command(&self, words: &str) -> std::process::Command {
        let mut command = command(self.path(), &words.split_whitespace().collect::<Vec<_>>());
        command.env("XDG_CACHE_HOME", self.path().join("cache"));
        command
    }

    pub fn run(&self, words: &str) -> (i32, String, String) {
        finish(&mut self.command(words))
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> Value {
        let (_, stdout, stderr) = self.run(words);
        serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("{stderr}"))
    }

    pub fn status(&self, flags: &str) -> i32 {
        self.run(&format!("audit app --db db {flags}")).0
    }

    /// Returns some fields of each finding, joined by spaces.
    #[track_caller]
    pub fn findings(&self, fields: &str) -> Vec<String> {
        rows(&self.json("audit app --db db --format json")["findings"], fields)
    }
}

/// Returns some fields of each item of a list, joined by spaces. An absent field is left out.
pub fn rows(list: &Value, fields: &str) -> Vec<String> {
    let row = |item: &Value| {
        let values = fields.split(' ').filter_map(|field| item.pointer(&format!("/{field}")));
        values
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            .collect::<Vec<_>>()
            .join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn the_readme_shows_the_audit_of_the_sample() {
    let words = "audit samples/notes --db samples/advisories";
    let readme = std::fs::read_to_string(project("README.md")).unwrap();
    let shown = readme.split_once(&format!("$ node-scan {words}\n")).unwrap().1.split_once("```").unwrap().0;
    let (status, stdout, _) = crate::kit::run(&project(""), &words.split(' ').collect::<Vec<_>>());
    assert_eq!((status, stdout.as_str()), (1, shown));
}
