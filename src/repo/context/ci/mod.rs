//! The probe `ci`.

mod jenkins;
mod yaml;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Place;
use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::warning::WarningId;
use crate::catalog::{Provider, REPOSITORY};
use crate::formats::document::Entries;
use crate::repo::checkout::commands;
use crate::support::{redact, text};

pub(super) fn probe() -> Probe {
    let files = REPOSITORY.ci.iter().flat_map(|provider| &provider.files).map(String::as_str);
    Probe::new("ci", Inputs { content: files.chain(["package.json"]).collect(), ..Inputs::default() }, run)
}

#[derive(Serialize, JsonSchema)]
struct Ci {
    /// The first in the catalog's order that has a pipeline.
    provider: Option<&'static str>,
    other_providers: Vec<&'static str>,
    /// The sum of the pipelines.
    #[serde(flatten)]
    work: Work,
    pipelines: Vec<Pipeline>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
struct Work {
    builds_image: bool,
    test_commands: BTreeSet<String>,
    lint_commands: BTreeSet<String>,
    /// Names only.
    secrets: BTreeSet<String>,
}

#[derive(Serialize, JsonSchema)]
struct Pipeline {
    provider: &'static str,
    file: Place,
    name: Option<String>,
    /// The events of a GitHub workflow.
    triggers: Vec<String>,
    jobs: Vec<String>,
    /// The repository's files that it includes, whose work counts as its own.
    includes: Vec<Place>,
    #[serde(flatten)]
    work: Work,
}

/// One pipeline while it is read.
struct Reading<'r> {
    reader: &'r Reader<'r>,
    provider: &'static Provider,
    /// The main project's, which a command may run.
    scripts: &'r Entries<String>,
    pipeline: Pipeline,
}

impl Reading<'_> {
    /// Notes what each line of a script is for.
    fn shell(&mut self, script: &str) {
        let joined = script.replace("\r\n", "\n").replace("\\\n", " ");
        for line in joined.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            let (purposes, work) = (commands::purposes(line, self.scripts), &mut self.pipeline.work);
            let shown = || text::cut(&redact::command(line), 1_000).to_owned();
            work.builds_image |= purposes.image;
            if purposes.computed {
                self.reader.warn(
                    WarningId::CommandComputed,
                    &format!("/{}", self.pipeline.file.0),
                    "a variable names a command, so what that does is not known",
                );
            }
            work.test_commands.extend(purposes.test.then(shown));
            work.lint_commands.extend(purposes.lint.then(shown));
        }
    }
}

fn run(reader: &Reader) -> Ci {
    let (repo, none, mut pipelines) = (reader.repo, Entries::default(), Vec::new());
    let scripts = repo.main_project().and_then(|project| project.manifest).map_or(&none, |manifest| &manifest.scripts);
    for provider in &REPOSITORY.ci {
        for folder in &provider.folders {
            reader.exists(folder);
        }
        for file in repo.in_use(&provider.files) {
            let (name, work) = (provider.name.as_str(), Work::default());
            let pipeline = Pipeline {
                provider: name,
                file: Place::of(file),
                name: None,
                triggers: Vec::new(),
                jobs: Vec::new(),
                includes: Vec::new(),
                work,
            };
            let mut reading = Reading { reader, provider, scripts, pipeline };
            if provider.commands.is_empty() {
                reading.jenkinsfile(file)
            } else {
                reading.yaml(file)
            }
            pipelines.push(reading.pipeline);
        }
    }
    let mut providers: Vec<_> = pipelines.iter().map(|pipeline| pipeline.provider).collect();
    providers.dedup();
    let mut work = Work::default();
    for each in pipelines.iter().map(|pipeline| pipeline.work.clone()) {
        work.builds_image |= each.builds_image;
        work.test_commands.extend(each.test_commands);
        work.lint_commands.extend(each.lint_commands);
        work.secrets.extend(each.secrets);
    }
    Ci {
        provider: providers.first().copied(),
        other_providers: providers.into_iter().skip(1).collect(),
        work,
        pipelines,
    }
}
