//! Tests `context` through the binary. Every run that goes through [`Place`] is validated against the printed schemas.

mod hostile;
mod probes;
mod runs;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use crate::kit::{command, fits_schema, on_disk, project, run, write};

pub const REPOS: [&str; 5] = ["service", "pnpm-monorepo", "yarn-classic", "yarn-berry", "no-node"];

/// A scratch folder with a repository in `repo`, the output in `out`, and a `node` of its own in `bin`.
pub struct Place(tempfile::TempDir);

/// Writes an executable shell script.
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
        for (path, text) in files {
            write(&place.at("repo").join(path), text);
        }
        program(&place.at("bin/node"), "echo v20.19.0");
        place
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `context`, and returns the audit record.
    ///
    /// It asserts that every probe succeeds, that the output fits its schemas, and that no file holds a secret, the path
    /// of the scratch folder or a terminal escape.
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
        let audit = read_json(&files("out/runs").max().unwrap());
        self.assert_fits_schemas(&audit);
        audit
    }

    /// Validates the audit record, each slice, and the whole context. The product does not check them when it runs.
    fn assert_fits_schemas(&self, audit: &Value) {
        fits_schema("run", audit);
        for probe in audit["probes"].as_array().unwrap().iter().filter(|probe| probe["outcome"] != "skipped") {
            let name = probe["name"].as_str().unwrap();
            fits_schema(name, &self.stored(name));
        }
        fits_schema("context", &self.context());
    }

    /// Returns the content of `repo-context.yaml`.
    fn context(&self) -> Value {
        let text = std::fs::read_to_string(self.at("out/repo-context.yaml")).unwrap();
        yaml_value(&mut Parser::new_from_str(&text).map(|event| event.unwrap().0).skip(2)).unwrap()
    }

    pub fn run(&self) -> Value {
        self.run_on(&self.at("repo"), &[])
    }

    /// Returns the slice that the last run wrote for a probe.
    pub fn stored(&self, probe: &str) -> Value {
        read_json(&self.at(&format!("out/raw/{probe}.json")))
    }

    /// Runs `context`, and returns one probe's slice.
    pub fn slice(&self, probe: &str) -> Value {
        self.run();
        self.stored(probe)
    }
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Builds the next value from YAML events, or returns `None` at the end of a list or mapping.
fn yaml_value<'t>(events: &mut dyn Iterator<Item = Event<'t>>) -> Option<Value> {
    match events.next()? {
        Event::Scalar(text, ScalarStyle::Plain, ..) => {
            Some(serde_json::from_str(&text).unwrap_or_else(|_| text.into()))
        }
        Event::Scalar(text, ..) => Some(text.into()),
        Event::SequenceStart(..) => Some(std::iter::from_fn(|| yaml_value(events)).collect()),
        Event::MappingStart(..) => {
            let entry = || Some((yaml_value(events)?.as_str().unwrap().to_owned(), yaml_value(events)?));
            Some(Value::Object(std::iter::from_fn(entry).collect()))
        }
        _ => None,
    }
}

/// Returns the ids of a slice's warnings.
pub fn warnings(slice: &Value) -> Vec<&str> {
    slice["warnings"].as_array().unwrap().iter().map(|warning| warning["id"].as_str().unwrap()).collect()
}

#[test]
fn golden_contexts_are_current_and_fit_the_printed_schemas() {
    let schema = serde_json::from_str(&run(&project(""), &["schema", "context"]).1).unwrap();
    let of_context = jsonschema::validator_for(&schema).unwrap();
    for name in REPOS {
        let place = Place::new(&[]);
        place.run_on(&project(&format!("fixtures/repos/{name}")), &[]);
        crate::golden::holds(
            &format!("fixtures/repos/{name}.yaml"),
            &std::fs::read(place.at("out/repo-context.yaml")).unwrap(),
        );

        let mut context = place.context();
        assert_eq!(context["probes"].as_object().unwrap().len(), if name == "no-node" { 3 } else { 6 });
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
