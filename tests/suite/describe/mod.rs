//! The as-built record.

mod code;
mod drafts;
mod history;
mod parts;
mod routes;
mod settings;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::kit::{command, finish, fits_schema, on_disk, snapshot};

const FILES: [&str; 9] =
    ["record", "pieces", "interfaces", "behaviors", "architecture", "sbom.cdx", "tests-and-gaps", "strings", "calls"];

pub struct Described {
    folder: tempfile::TempDir,
    pub stderr: String,
}

/// `more` may name the commit.
pub fn describing(codebase: &Path, output: &Path, more: &[&str]) -> Command {
    let mut command = command(Path::new("/"), &["describe", "--repository", "https://example.com/a.git"]);
    command.arg(codebase).arg("-o").arg(output).args(more);
    command.args(["--commit", "0123abc"].iter().filter(|_| !more.contains(&"--commit")));
    ["NAME", "ENDPOINT", "KEY", "PROTOCOL"].iter().for_each(|name| _ = command.env_remove(format!("MODEL_{name}")));
    command
}

/// Every record of every test is also held against the schemas.
#[track_caller]
pub fn describe_with(codebase: &Path, more: &[&str], variables: &[(&str, &str)]) -> Described {
    let folder = tempfile::tempdir().unwrap();
    let (status, stdout, stderr) = finish(describing(codebase, folder.path(), more).envs(variables.iter().copied()));
    assert_eq!((status, &*stdout), (0, ""), "{stderr}");
    let described = Described { folder, stderr };
    FILES.iter().for_each(|name| fits_schema(&format!("{name}.json"), &described.part(name)));
    described
}

#[track_caller]
pub fn describe(files: &[(&str, &str)]) -> Described {
    describe_with(on_disk(files).path(), &[], &[])
}

/// The values under some pointers as one line, without those that are absent.
pub fn row(item: &Value, pointers: &str) -> String {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    pointers
        .split(' ')
        .filter_map(|pointer| item.pointer(&format!("/{pointer}")))
        .map(word)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn rows(items: &Value, pointers: &str) -> Vec<String> {
    items.as_array().into_iter().flatten().map(|item| row(item, pointers)).collect()
}

impl Described {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn part(&self, name: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.path(&format!("{name}.json"))).unwrap()).unwrap()
    }

    pub fn interfaces(&self, list: &str, pointers: &str) -> Vec<String> {
        rows(&self.part("interfaces")[list], pointers)
    }

    #[track_caller]
    pub fn behavior(&self, name: &str) -> Value {
        let all = self.part("behaviors");
        all["behaviors"].as_array().unwrap().iter().find(|it| it["anchor"]["name"] == name).unwrap().clone()
    }

    /// The place of each gap of a kind.
    pub fn gaps(&self, kind: &str) -> Vec<String> {
        let all = self.part("tests-and-gaps");
        all["gaps"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|gap| gap["kind"] == kind)
            .map(|gap| row(gap, "file line"))
            .collect()
    }

    /// The text of all of its files.
    pub fn text(&self) -> String {
        snapshot(self.folder.path()).values().map(|bytes| String::from_utf8_lossy(bytes)).collect()
    }
}
