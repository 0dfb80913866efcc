//! `context`, through the binary.

mod hostile;
mod probes;
mod runs;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::kit::{command, on_disk, project, run, write};

pub const REPOS: [&str; 5] = ["service", "pnpm-monorepo", "yarn-classic", "yarn-berry", "no-node"];

/// A scratch folder with a repository in `repo`, the output in `out`, and a `node` of its own in `bin`.
pub struct Place(tempfile::TempDir);

pub fn program(path: &Path, script: &str) {
    // A file that a child inherits open for writing cannot be run, so the script is written by a process of its own.
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut writer = std::process::Command::new("sh");
    assert!(
        writer
            .args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\""])
            .arg(path)
            .arg(script)
            .status()
            .unwrap()
            .success()
    );
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

impl Place {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let place = Self(on_disk(&[]));
        std::fs::create_dir(place.at("repo")).unwrap();
        files.iter().for_each(|(path, text)| write(&place.at("repo").join(path), text));
        program(&place.at("bin/node"), "echo v20.19.0");
        place
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `context`, and gives the audit record. No run may fail a probe, or let a secret or the folder's place out.
    pub fn run_on(&self, repo: &Path, flags: &[&str]) -> Value {
        let mut context = command(self.0.path(), &["context", "--output", "out"]);
        let output = context
            .arg(repo)
            .args(flags)
            .env("PATH", self.at("bin"))
            .env("NODE_OPTIONS", "--require=x")
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && output.stdout.is_empty() && !stderr.contains("no slice"), "{stderr}");
        let files = |folder: &str| self.at(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
        for file in files("out/raw")
            .chain(files("out/cache"))
            .chain(files("out/runs"))
            .chain([self.at("out/repo-context.yaml")])
        {
            let text = std::fs::read_to_string(&file).unwrap();
            assert!(
                !text.contains("hunter2")
                    && !text.contains(self.0.path().to_str().unwrap())
                    && !text.contains(['\u{1b}', '\u{9b}']),
                "{file:?}\n{text}"
            );
        }
        serde_json::from_slice(&std::fs::read(files("out/runs").max().unwrap()).unwrap()).unwrap()
    }

    pub fn run(&self) -> Value {
        self.run_on(&self.at("repo"), &[])
    }

    pub fn stored(&self, probe: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.at(&format!("out/raw/{probe}.json"))).unwrap()).unwrap()
    }

    pub fn slice(&self, probe: &str) -> Value {
        self.run();
        self.stored(probe)
    }
}

pub fn warnings(slice: &Value) -> Vec<&str> {
    slice["warnings"].as_array().unwrap().iter().map(|warning| warning["id"].as_str().unwrap()).collect()
}

#[test]
fn golden_contexts_are_current_and_fit_the_printed_schemas() {
    let validator = |name| {
        jsonschema::validator_for(&serde_json::from_str(&run(&project(""), &["schema", name]).1).unwrap()).unwrap()
    };
    let (of_context, of_run) = (validator("context"), validator("run"));
    for name in REPOS {
        let place = Place::new(&[]);
        let audit = place.run_on(&project(&format!("fixtures/repos/{name}")), &[]);
        crate::golden::holds(
            &format!("fixtures/repos/{name}.yaml"),
            &std::fs::read(place.at("out/repo-context.yaml")).unwrap(),
        );
        assert!(of_run.is_valid(&audit));

        let ran = audit["probes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|probe| probe["outcome"] == "ran")
            .map(|probe| probe["name"].as_str().unwrap());
        let probes: serde_json::Map<_, _> = ran.map(|probe| (probe.to_owned(), place.stored(probe))).collect();
        assert_eq!(probes.len(), if name == "no-node" { 3 } else { 6 });
        let mut context = serde_json::json!({"schema_version": 1, "failures": [], "probes": probes});
        assert!(of_context.is_valid(&context));
        context["probes"]["ci"]["pipelines"][0]["unknown"] = 1.into();
        assert!(!of_context.is_valid(&context));
        context["probes"]["ci"]["pipelines"][0]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "unknown" && key != "name");
        assert!(!of_context.is_valid(&context), "an absent value is null, never left out");
    }
}
