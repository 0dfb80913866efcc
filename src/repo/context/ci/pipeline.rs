//! The description of one CI pipeline, and the builder that the readers of both formats fill.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Provider;
use crate::formats::dockerfile;
use crate::formats::document::Entries;
use crate::repo::checkout::commands;
use crate::repo::context::compose;
use crate::repo::context::reader::Reader;
use crate::repo::context::repo_path::RepoPath;
use crate::repo::context::warning::WarningId;
use crate::support::{redact, text};

// What one pipeline does, or several together.
#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Work {
    pub builds_image: bool,
    pub test_commands: BTreeSet<String>,
    lint_commands: BTreeSet<String>,
    /// The names of the secrets, never their values.
    pub secrets: BTreeSet<String>,
}

impl Work {
    pub fn add(&mut self, other: &Self) {
        self.builds_image |= other.builds_image;
        self.test_commands.extend(other.test_commands.clone());
        self.lint_commands.extend(other.lint_commands.clone());
        self.secrets.extend(other.secrets.clone());
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Pipeline {
    pub provider: &'static str,
    file: RepoPath,
    pub name: Option<String>,
    /// The events of a GitHub workflow.
    pub triggers: Vec<String>,
    pub jobs: Vec<String>,
    /// The repository's files that it includes, whose work counts as its own.
    pub includes: Vec<RepoPath>,
    #[serde(flatten)]
    pub work: Work,
}

/// One pipeline while it is being read. `yaml` and `jenkins` add the methods that read their formats.
pub(super) struct PipelineBuilder<'r> {
    pub reader: &'r Reader<'r>,
    pub provider: &'static Provider,
    /// The rooted path of the pipeline's main file.
    pub file: &'r str,
    /// The scripts of the main project, which a command may run.
    scripts: Option<&'r Entries<String>>,
    pub pipeline: Pipeline,
    /// The steps that may build an image, though their names do not prove it.
    pub may_build_image: Vec<String>,
}

impl<'r> PipelineBuilder<'r> {
    pub fn new(reader: &'r Reader<'r>, provider: &'static Provider, file: &'r str) -> Self {
        let pipeline = Pipeline {
            provider: &provider.name,
            file: RepoPath::of(file),
            name: None,
            triggers: Vec::new(),
            jobs: Vec::new(),
            includes: Vec::new(),
            work: Work::default(),
        };
        let scripts = reader.repo.main_project().and_then(|project| Some(&project.manifest?.scripts));
        Self { reader, provider, file, scripts, pipeline, may_build_image: Vec::new() }
    }

    /// Records what each line of a shell script does, also through the scripts of the main project that it runs.
    pub fn add_script(&mut self, script: &str) {
        let no_scripts = Entries::default();
        let scripts = self.scripts.unwrap_or(&no_scripts);
        let work = &mut self.pipeline.work;
        let joined = script.replace("\r\n", "\n").replace("\\\n", " ");
        for line in joined.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            let purposes = commands::purposes(line, scripts);
            let redacted = || text::truncate(&redact::command(line), 1_000).to_owned();
            // A new machine has no image yet, so Compose builds one to start a service that has `build`.
            work.builds_image |= purposes.image || purposes.compose && compose::builds_any(self.reader);
            if purposes.opaque && self.reader.repo.named_outside_fixtures(&dockerfile::NAMES).next().is_some() {
                self.may_build_image.push(redacted());
            }
            if purposes.computed {
                let message = "a variable names a command, so what that does is not known";
                self.reader.warn(WarningId::CommandComputed, self.file, message);
            }
            if purposes.test {
                work.test_commands.insert(redacted());
            }
            if purposes.lint {
                work.lint_commands.insert(redacted());
            }
        }
    }
}
