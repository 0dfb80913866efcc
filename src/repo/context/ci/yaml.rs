//! The pipelines of GitHub, GitLab, CircleCI and Azure. One walk serves all; the catalog says which keys hold shell.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Reading;
use crate::catalog;
use crate::limits;
use crate::repo::context::Place;
use crate::repo::context::node::Node;
use crate::repo::context::warning::WarningId;
use crate::support::{path, redact};

/// Under these keys stand names that people choose, which may be `run` or `script` too.
const DATA: [&str; 8] = ["env", "variables", "environment", "outputs", "matrix", "secrets", "services", "defaults"];
/// The keys at the top of a GitLab pipeline that are no jobs.
const GITLAB_KEYWORDS: [&str; 11] = [
    "default",
    "include",
    "stages",
    "variables",
    "workflow",
    "image",
    "services",
    "cache",
    "before_script",
    "after_script",
    "spec",
];

/// Each finds the names of secrets: in GitHub's expressions, and among the variables that a text refers to.
static SECRETS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?s)\$\{\{.*?\}\}",
        r"(?i)(?:^|[^.0-9A-Za-z_-])secrets\s*(?:\.\s*|\[\s*')([A-Za-z_][0-9A-Za-z_-]*)",
        r"\$[({]?([A-Za-z_][0-9A-Za-z_.]*[0-9A-Za-z])",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

impl Reading<'_> {
    fn is_github(&self) -> bool {
        self.provider.name == "github_actions"
    }

    pub(super) fn yaml(&mut self, file: &str) {
        let (mut pending, mut seen) = (vec![file.to_owned()], vec![file.to_owned()]);
        while let Some(next) = pending.pop() {
            let Some(documents) = self.reader.yaml(&next) else { continue };
            // GitLab lets a header of inputs come first.
            let roots: Vec<_> =
                if self.provider.name == "gitlab_ci" { documents.all().collect() } else { vec![documents.one()] };
            let mut includes = Vec::new();
            for root in roots {
                self.outline(root, next == file);
                self.walk(root, false, &mut includes);
            }
            for found in includes.iter().flat_map(|written| self.locate(&next, written)) {
                if seen.len() > limits::PROBE_FILES {
                    self.reader.warn(
                        WarningId::IncludeUnread,
                        file,
                        format!("it includes more than {} files", limits::PROBE_FILES),
                    );
                } else if !seen.contains(&found) {
                    seen.push(found.clone());
                    pending.push(found);
                }
            }
        }
        self.pipeline.includes = seen[1..].iter().map(|file| Place::of(file)).collect();
    }

    /// The name, triggers and jobs.
    fn outline(&mut self, root: Node, is_main: bool) {
        let keys = |node: Node| node.entries().map(|entry| entry.key.to_owned()).collect::<Vec<_>>();
        match self.provider.name.as_str() {
            "github_actions" if is_main => {
                let on = root.need("on");
                self.pipeline.name = root.get("name").text();
                self.pipeline.triggers = match on.value {
                    Value::Object(_) => keys(on),
                    Value::Array(_) => on.texts(),
                    _ => on.text().into_iter().collect(),
                };
                self.pipeline.jobs = keys(root.need("jobs"));
                root.get("jobs").entries().for_each(|job| self.check_job(job));
            }
            "gitlab_ci" => {
                let jobs = root.entries().filter(|entry| {
                    entry.value.is_object() && !entry.key.starts_with('.') && !GITLAB_KEYWORDS.contains(&entry.key)
                });
                self.pipeline.jobs.extend(jobs.map(|job| job.key.to_owned()));
            }
            "circleci" => {
                self.pipeline.jobs.extend(keys(root.get("jobs")));
                let orbs = root.get("orbs").entries().filter_map(|orb| orb.value.as_str());
                orbs.for_each(|orb| self.unread(root.file, &format!("the orb {orb}")));
            }
            _ => {}
        }
    }

    /// GitHub refuses a workflow that fails these, and a walk would only find nothing in it.
    fn check_job(&self, job: Node) {
        match job.get("uses").text() {
            Some(workflow) if !workflow.starts_with("./") => self.unread(job.file, &workflow),
            Some(_) => {}
            None => {
                for step in job
                    .need("steps")
                    .items()
                    .filter(|step| step.get("run").text().is_none() && step.get("uses").text().is_none())
                {
                    step.complain("has a step with neither run nor uses");
                }
            }
        }
    }

    fn unread(&self, file: &str, what: &str) {
        self.reader.warn(WarningId::IncludeUnread, file, format!("{what} is not in the repository, and is not read"));
    }

    /// `in_data`: no key below is a command.
    fn walk(&mut self, node: Node, in_data: bool, includes: &mut Vec<String>) {
        if let Some(text) = node.value.as_str() {
            self.secrets_in(text);
            match node.key {
                _ if in_data => {}
                key if catalog::lists(&self.provider.commands, key) => self.shell(text),
                "uses" if text.starts_with("./") => includes.push(text.to_owned()),
                "uses" | "steps" | "jobs" => self.step(text),
                "job" | "deployment" if self.provider.name == "azure_pipelines" => {
                    self.pipeline.jobs.push(text.to_owned())
                }
                "context" if self.provider.name == "circleci" => {
                    self.pipeline.work.secrets.extend([format!("context {text}")])
                }
                key if catalog::lists(&self.provider.includes, key) => includes.push(text.to_owned()),
                _ => {}
            }
            return;
        }
        if node.value.is_object() && !in_data {
            self.mapping(node, includes);
        }
        for child in node.children() {
            // A job may have any name.
            let is_data = node.key != "jobs" && node.value.is_object() && DATA.contains(&child.key);
            if is_data && child.key == "secrets" && child.value.is_object() {
                let is_declared = !self.is_github() || node.key == "workflow_call";
                self.pipeline
                    .work
                    .secrets
                    .extend(child.entries().filter(|_| is_declared).map(|secret| secret.key.to_owned()));
            }
            self.walk(child, in_data || is_data, includes);
        }
    }

    /// What a mapping says as a whole: a ready-made step, or an include.
    fn mapping(&mut self, node: Node, includes: &mut Vec<String>) {
        let text = |pointer: &str| node.value.pointer(pointer).and_then(Value::as_str);
        match (node.key, text("/task")) {
            (_, Some(task)) if task.starts_with("Npm@") => {
                self.shell(&format!("npm {}", text("/inputs/customCommand").unwrap_or_default()))
            }
            // Azure's Docker task also logs in and pushes.
            (_, Some(task))
                if text("/inputs/command").is_none_or(|command| command.to_lowercase().starts_with("build")) =>
            {
                self.step(task)
            }
            ("include", _) if self.provider.name == "gitlab_ci" => match text("/local") {
                Some(local) => includes.push(local.to_owned()),
                None => self.unread(
                    node.file,
                    ["/project", "/remote", "/template", "/component"]
                        .into_iter()
                        .find_map(text)
                        .unwrap_or("an include"),
                ),
            },
            ("steps" | "jobs", _) => node.entries().for_each(|entry| self.step(entry.key)),
            _ => {}
        }
    }

    fn step(&mut self, name: &str) {
        self.pipeline.work.builds_image |= catalog::lists(&self.provider.image_steps, name);
        self.pipeline
            .work
            .test_commands
            .extend(catalog::lists(&self.provider.test_steps, name).then(|| name.to_owned()));
    }

    /// GitHub says which names are secrets, in any letter case. Elsewhere a secret is a variable like any other, so its name must tell.
    fn secrets_in(&mut self, text: &str) {
        if !text.contains('$') {
            return;
        }
        let [expressions, named, variables] = &*SECRETS;
        let names = |pattern: &Regex, text: &str| {
            pattern.captures_iter(text).map(|found| found[1].to_owned()).collect::<Vec<_>>()
        };
        let found: Vec<_> = match self.is_github() {
            true => expressions
                .find_iter(text)
                .flat_map(|expression| names(named, &expression.as_str().to_uppercase()))
                .collect(),
            false => names(variables, text)
                .into_iter()
                .filter(|name| name != "PWD" && redact::names_a_secret(name))
                .collect(),
        };
        self.pipeline.work.secrets.extend(found);
    }

    /// The files that an include names.
    fn locate(&self, from: &str, written: &str) -> Vec<String> {
        let base = if self.provider.name == "azure_pipelines" { path::parent(from) } else { "/" };
        let place =
            path::join_within(base, written.trim_end_matches("@self")).filter(|_| path::scheme(written).is_none());
        let found = place.map_or_else(Vec::new, |place| match place.contains('*') {
            true => self.reader.matching(&place),
            false => {
                let mut candidates =
                    [path::child(&place, "action.yml"), path::child(&place, "action.yaml"), place].into_iter();
                Vec::from_iter(
                    candidates.find(|file| self.reader.exists(file) && self.reader.repo.tree.file(file).is_some()),
                )
            }
        });
        if found.is_empty() {
            self.unread(from, written);
        }
        found
    }
}
