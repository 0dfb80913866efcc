//! Reads the pipelines that are written in YAML, such as those of GitHub, GitLab, CircleCI and Azure.
//!
//! One walk over the document serves every provider. The catalog says which keys hold shell commands and includes.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::pipeline::PipelineBuilder;
use crate::catalog;
use crate::limits;
use crate::repo::context::document::{DocNode, YamlFile};
use crate::repo::context::repo_path::RepoPath;
use crate::repo::context::warning::WarningId;
use crate::support::{path, redact};

/// The keys under which users choose the names, so that a `run` or `script` below them is no command.
const DATA_KEYS: &[&str] = &["env", "variables", "environment", "outputs", "matrix", "secrets", "services", "defaults"];
/// The top-level keys of a GitLab pipeline that are not jobs.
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

/// The patterns for a GitHub expression, for a secret inside such an expression, and for a reference to a variable.
static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?s)\$\{\{.*?\}\}",
        r"(?i)(?:^|[^.0-9A-Za-z_-])secrets\s*(?:\.\s*|\[\s*')([A-Za-z_][0-9A-Za-z_-]*)",
        r"\$[({]?([A-Za-z_][0-9A-Za-z_.]*[0-9A-Za-z])",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

impl PipelineBuilder<'_> {
    fn is_github(&self) -> bool {
        self.provider.name == "github_actions"
    }

    /// Reads the pipeline's main file, and the files of the repository that it includes at any depth.
    pub(super) fn read_yaml(&mut self) {
        let mut pending = vec![self.file.to_owned()];
        let mut seen = pending.clone();
        while let Some(file) = pending.pop() {
            let Some(yaml) = YamlFile::read(self.reader, &file) else { continue };
            // GitLab allows a document with a header of inputs before the pipeline.
            let is_gitlab = self.provider.name == "gitlab_ci";
            let roots = if is_gitlab { yaml.documents().collect() } else { vec![yaml.only_document()] };
            let mut includes = Vec::new();
            for root in roots {
                self.read_outline(root);
                self.walk(root, false, &mut includes);
            }
            for included in includes.iter().flat_map(|include| self.resolve_include(&file, include)) {
                if seen.len() > limits::PROBE_FILES {
                    let message = format!("it includes more than {} files", limits::PROBE_FILES);
                    self.reader.warn(WarningId::IncludeUnread, self.file, message);
                } else if !seen.contains(&included) {
                    seen.push(included.clone());
                    pending.push(included);
                }
            }
        }
        self.pipeline.includes = seen[1..].iter().map(|file| RepoPath::of(file)).collect();
    }

    /// Reads the name, the triggers and the jobs from the top level of a document.
    fn read_outline(&mut self, root: DocNode) {
        match self.provider.name.as_str() {
            "github_actions" if root.file == self.file => {
                let on = root.require("on");
                self.pipeline.name = root.get("name").text();
                self.pipeline.triggers = match on.value {
                    Value::Object(_) => on.keys(),
                    Value::Array(_) => on.texts(),
                    _ => on.text().into_iter().collect(),
                };
                for job in root.require("jobs").entries() {
                    self.pipeline.jobs.push(job.key.to_owned());
                    self.check_github_job(job);
                }
            }
            "gitlab_ci" => {
                for entry in root.entries() {
                    if entry.value.is_object() && !entry.key.starts_with('.') && !GITLAB_KEYWORDS.contains(&entry.key) {
                        self.pipeline.jobs.push(entry.key.to_owned());
                    }
                }
            }
            "circleci" => {
                self.pipeline.jobs.extend(root.get("jobs").keys());
                for orb in root.get("orbs").entries().filter_map(|orb| orb.value.as_str()) {
                    self.warn_unread(root.file, &format!("the orb {orb}"));
                }
            }
            _ => {}
        }
    }

    /// Warns about a job that calls a remote workflow, or that GitHub would refuse. The walk would find nothing in it.
    fn check_github_job(&self, job: DocNode) {
        match job.get("uses").text() {
            Some(workflow) if !workflow.starts_with("./") => self.warn_unread(job.file, &workflow),
            Some(_) => {}
            None => {
                for step in job.require("steps").items() {
                    if step.get("run").text().is_none() && step.get("uses").text().is_none() {
                        step.warn("has a step with neither run nor uses");
                    }
                }
            }
        }
    }

    fn warn_unread(&self, file: &str, what: &str) {
        self.reader.warn(WarningId::IncludeUnread, file, format!("{what} is not in the repository, and is not read"));
    }

    /// Visits a value and all below it, and adds the includes that it finds to `includes`, as they are written.
    ///
    /// `in_data` is true below one of the [`DATA_KEYS`], where only secrets are looked for.
    fn walk(&mut self, node: DocNode, in_data: bool, includes: &mut Vec<String>) {
        if let Some(text) = node.value.as_str() {
            self.add_secrets(text);
            if !in_data {
                self.visit_string(node.key, text, includes);
            }
        } else if node.value.is_object() && !in_data {
            self.visit_mapping(node, includes);
        }
        for child in node.children() {
            // A job may have any name, such as `env`.
            let is_data = node.key != "jobs" && node.value.is_object() && DATA_KEYS.contains(&child.key);
            // On GitHub, only a reusable workflow declares secrets. Elsewhere there, the keys are another workflow's.
            let may_declare = !self.is_github() || node.key == "workflow_call";
            if is_data && child.key == "secrets" && child.value.is_object() && may_declare {
                self.pipeline.work.secrets.extend(child.keys());
            }
            self.walk(child, in_data || is_data, includes);
        }
    }

    /// Interprets a string by the key that it stands under.
    fn visit_string(&mut self, key: &str, text: &str, includes: &mut Vec<String>) {
        match key {
            _ if catalog::matches_any(&self.provider.commands, key) => self.add_script(text),
            "uses" if text.starts_with("./") => includes.push(text.to_owned()),
            "uses" | "steps" | "jobs" => self.add_named_step(text),
            "job" | "deployment" if self.provider.name == "azure_pipelines" => self.pipeline.jobs.push(text.to_owned()),
            "context" if self.provider.name == "circleci" => {
                self.pipeline.work.secrets.insert(format!("context {text}"));
            }
            _ if catalog::matches_any(&self.provider.includes, key) => includes.push(text.to_owned()),
            _ => {}
        }
    }

    /// Interprets a mapping that means something as a whole: an Azure task, a GitLab include, or a named step.
    fn visit_mapping(&mut self, node: DocNode, includes: &mut Vec<String>) {
        let text = |pointer: &str| node.value.pointer(pointer).and_then(Value::as_str);
        // Azure's Docker task also logs in and pushes, so its command decides whether it counts.
        let may_build = text("/inputs/command").is_none_or(|command| command.to_lowercase().starts_with("build"));
        match (node.key, text("/task")) {
            (_, Some(task)) if task.starts_with("Npm@") => {
                self.add_script(&format!("npm {}", text("/inputs/customCommand").unwrap_or_default()))
            }
            (_, Some(task)) if may_build => self.add_named_step(task),
            ("include", _) if self.provider.name == "gitlab_ci" => match text("/local") {
                Some(local) => includes.push(local.to_owned()),
                None => {
                    let remote = ["/project", "/remote", "/template", "/component"].into_iter().find_map(text);
                    self.warn_unread(node.file, remote.unwrap_or("an include"));
                }
            },
            ("steps" | "jobs", _) => {
                for entry in node.entries() {
                    self.add_named_step(entry.key);
                }
            }
            _ => {}
        }
    }

    /// Records a ready-made step, such as an action, if the catalog knows that it builds an image or runs tests.
    fn add_named_step(&mut self, name: &str) {
        let lower = name.to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        if catalog::matches_any(&self.provider.image_steps, &lower) {
            self.pipeline.work.builds_image = true;
        } else if lower.contains('@')
            && mentions(&["docker", "image", "container", "compose", "buildpack", "heroku", "cloudrun"])
            && mentions(&["build", "publish", "push", "deploy", "compose"])
            && !mentions(&["setup-"])
        {
            self.may_build_image.push(name.to_owned());
        }
        if catalog::matches_any(&self.provider.test_steps, &lower) {
            self.pipeline.work.test_commands.insert(name.to_owned());
        }
    }

    /// Records the names of the secrets that a string refers to.
    ///
    /// GitHub marks them as `secrets.NAME`, in any letter case. For other providers a secret is an ordinary variable,
    /// so only its name can tell.
    fn add_secrets(&mut self, text: &str) {
        if !text.contains('$') {
            return;
        }
        let [expression, secret, variable] = &*PATTERNS;
        if self.is_github() {
            for inner in expression.find_iter(text).map(|found| found.as_str().to_uppercase()) {
                self.pipeline.work.secrets.extend(secret.captures_iter(&inner).map(|found| found[1].to_owned()));
            }
        } else {
            let names = variable.captures_iter(text).map(|found| found[1].to_owned());
            self.pipeline.work.secrets.extend(names.filter(|name| name != "PWD" && redact::names_a_secret(name)));
        }
    }

    /// Returns the files that an include in the file `from` names, and warns if the repository has none.
    fn resolve_include(&self, from: &str, include: &str) -> Vec<String> {
        let base = if self.provider.name == "azure_pipelines" { path::parent(from) } else { "/" };
        let is_url = path::scheme(include).is_some();
        let files = match path::join_within(base, include.trim_end_matches("@self")) {
            Some(pattern) if !is_url && pattern.contains('*') => self.reader.matching(&pattern),
            Some(target) if !is_url => {
                let candidates = [path::child(&target, "action.yml"), path::child(&target, "action.yaml"), target];
                Vec::from_iter(candidates.into_iter().find(|file| self.reader.file(file).is_some()))
            }
            _ => Vec::new(),
        };
        if files.is_empty() {
            self.warn_unread(from, include);
        }
        files
    }
}
