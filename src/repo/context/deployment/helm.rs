//! Describes Helm charts, and their values for each environment.
//!
//! Any value may be a secret, so only images, replica counts and the names of keys and variables reach the output.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::limits;
use crate::repo::checkout::Repo;
use crate::repo::context::document::{DocNode, YamlFile};
use crate::repo::context::reader::Reader;
use crate::repo::context::repo_path::RepoPath;
use crate::repo::context::warning::WarningId;
use crate::support::{path, redact, text};

#[derive(Serialize, JsonSchema)]
pub(super) struct Chart {
    /// The chart's folder, or `null` for values that lie outside any chart, such as those for someone else's.
    chart: Option<RepoPath>,
    name: Option<String>,
    version: Option<String>,
    app_version: Option<String>,
    /// The charts that it depends on.
    dependencies: Vec<String>,
    /// The templates, which are not rendered.
    templates: Vec<RepoPath>,
    environments: Vec<Environment>,
}

/// A file of values, laid over the chart's `values.yaml`.
#[derive(Serialize, JsonSchema)]
struct Environment {
    /// The name of the environment, which is `default` for `values.yaml` itself.
    name: String,
    file: RepoPath,
    /// The images, by the path of their key, such as `worker.image`.
    images: BTreeMap<String, String>,
    replicas: Option<u32>,
    /// The names of environment variables.
    variables: BTreeSet<String>,
    /// The top-level keys that this file sets.
    keys: Vec<String>,
}

/// Returns the folder of the chart that a file lies in, if any.
fn chart_of<'f>(repo: &Repo, file: &'f str) -> Option<&'f str> {
    path::ancestors(path::parent(file)).find(|folder| repo.is_source(&path::child(folder, "Chart.yaml")))
}

/// Returns whether a file lies in the `templates` folder of a chart.
pub(super) fn is_template(repo: &Repo, file: &str) -> bool {
    chart_of(repo, file).and_then(|chart| path::below(chart, file)).is_some_and(|inner| inner.starts_with("templates/"))
}

/// Returns the environment that a file's name or folder stands for, or `None` if it is no file of values.
///
/// The name `prod` comes from `values-prod.yaml`, `prod.values.yaml`, `prod/values.yaml` or `envs/prod.yaml`.
fn environment_name<'f>(file: &'f str, chart: Option<&str>) -> Option<&'f str> {
    // Outside a chart, only the word `values` in its name shows that a file is Helm's.
    if chart.is_none() && !path::name(file).contains("values") {
        return None;
    }
    let (stem, _) = path::name(file).rsplit_once('.')?;
    let folder = path::parent(file);
    let after_values = stem.strip_prefix("values").and_then(|rest| rest.strip_prefix(['-', '.', '_']));
    let before_values = stem.strip_suffix("values").and_then(|rest| rest.strip_suffix(['-', '.', '_']));
    let in_values_folder = path::name(folder) == "values"
        || chart.is_some() && matches!(path::name(folder), "env" | "envs" | "environments");
    match stem {
        "values" if Some(folder) == chart || folder == "/" => Some("default"),
        "values" => Some(path::name(folder)),
        _ if in_values_folder => after_values.or(Some(stem)),
        _ => after_values.or(before_values).filter(|name| *name != "schema"),
    }
}

/// Returns every chart. Files of values that lie outside any chart come first, as one entry without a folder.
pub(super) fn charts(reader: &Reader) -> Vec<Chart> {
    let repo = reader.repo;
    let mut values_by_chart: BTreeMap<Option<&str>, Vec<(&str, &str)>> =
        repo.named_outside_fixtures(&["Chart.yaml"]).map(|file| (Some(path::parent(file)), Vec::new())).collect();
    for file in repo.named_outside_fixtures(&super::YAML).filter(|file| !is_template(repo, file)) {
        let chart = chart_of(repo, file);
        if let Some(name) = environment_name(file, chart) {
            values_by_chart.entry(chart).or_default().push((name, file));
        }
    }
    values_by_chart.into_iter().map(|(folder, files)| chart(reader, folder, files)).collect()
}

/// Describes one chart. `files` has the environment and the path of each of its files of values.
fn chart(reader: &Reader, folder: Option<&str>, files: Vec<(&str, &str)>) -> Chart {
    let metadata = folder.and_then(|folder| YamlFile::read(reader, &path::child(folder, "Chart.yaml")));
    let metadata = metadata.as_ref().map(YamlFile::only_document);
    let environments = environments(reader, folder, files);
    let templates = folder.into_iter().flat_map(|folder| reader.matching(&path::child(folder, "templates/*")));
    let dependencies = metadata.into_iter().flat_map(|metadata| metadata.get("dependencies").items());
    Chart {
        chart: folder.map(RepoPath::of),
        name: metadata.and_then(|metadata| metadata.require("name").text()),
        version: metadata.and_then(|metadata| metadata.get("version").text()),
        app_version: metadata.and_then(|metadata| metadata.get("appVersion").text()),
        dependencies: dependencies.filter_map(|dependency| dependency.require("name").text()).collect(),
        templates: templates.map(|file| RepoPath::of(&file)).collect(),
        environments,
    }
}

/// Reads the chart's `values.yaml` first, and then lays each other file of values over it.
fn environments(reader: &Reader, chart: Option<&str>, mut files: Vec<(&str, &str)>) -> Vec<Environment> {
    let defaults_file = chart.map(|chart| path::child(chart, "values.yaml"));
    let is_defaults = |file: &str| Some(file) == defaults_file.as_deref();
    files.sort_by_key(|&(name, file)| (!is_defaults(file), name, file));
    // Every environment repeats the defaults, so their number is limited.
    if files.len() > limits::PROBE_FILES && chart.is_some() {
        let message = format!("a chart's values past the first {} files are not read", limits::PROBE_FILES);
        reader.warn(WarningId::FileTooLarge, files[limits::PROBE_FILES].1, message);
        files.truncate(limits::PROBE_FILES);
    }
    let mut defaults = Value::Null;
    let mut environments = Vec::new();
    for (name, file) in files {
        let Some(yaml) = YamlFile::read(reader, file) else { continue };
        let mut values = defaults.clone();
        let mut keys = Vec::new();
        for document in yaml.documents() {
            keys.extend(document.keys());
            overlay(&mut values, document.value);
        }
        let root = DocNode::root(reader, file, &values);
        let mut environment = Environment {
            name: name.to_owned(),
            file: RepoPath::of(file),
            images: BTreeMap::new(),
            replicas: replicas(root),
            variables: BTreeSet::new(),
            keys,
        };
        environment.collect(root, "");
        environments.push(environment);
        if is_defaults(file) {
            defaults = values;
        }
    }
    environments
}

/// Merges values as Helm does: mappings key by key, and anything else by replacing it whole.
fn overlay(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over.clone(),
    }
}

/// Returns `replicaCount`, or else `replicas`. Some charts have a mapping there, which gives `None` without a warning.
fn replicas(root: DocNode) -> Option<u32> {
    let count = root.get("replicaCount");
    let count = if count.is_absent() { root.get("replicas") } else { count };
    if count.value.is_object() { None } else { count.number() }
}

impl Environment {
    /// Collects the images and the names of variables below a value. `parent_path` is the dotted path of its key.
    fn collect(&mut self, node: DocNode, parent_path: &str) {
        let is_list = node.value.is_array();
        for (index, child) in node.children().into_iter().enumerate() {
            let segment = if is_list { index.to_string() } else { text::truncate(child.key, 100).to_owned() };
            let key_path = if parent_path.is_empty() { segment } else { format!("{parent_path}.{segment}") };
            let key = child.key.trim().to_lowercase();
            let has_variables = matches!(key.as_str(), "env" | "extraenv" | "envvars" | "extraenvvars" | "secretenv");
            if is_list {
                self.collect(child, &key_path);
            } else if child.key == "image" {
                self.images.extend(image(child).map(|image| (key_path, image)));
            } else if key == "image" {
                child.warn("is not read; the key is spelt image");
            } else if has_variables && child.value.is_object() {
                self.variables.extend(child.keys());
            } else if has_variables && child.value.is_array() {
                self.variables.extend(child.items().filter_map(variable_name));
            } else if !redact::names_a_secret(&key) {
                self.collect(child, &key_path);
            }
        }
    }
}

/// Returns the name of a variable that is written as `NAME=value`, or as a mapping with a `name`.
fn variable_name(item: DocNode) -> Option<String> {
    match item.value.as_str() {
        Some(assignment) => assignment.split_once('=').map(|(name, _)| name.to_owned()),
        None => item.require("name").text(),
    }
}

/// Returns an image that is written as one string, or in the parts that most charts use. A missing tag is not guessed.
fn image(node: DocNode) -> Option<String> {
    if !node.value.is_object() {
        return node.text();
    }
    let part = |key| node.get(key).text();
    let repository = part("repository").or_else(|| part("name"));
    let tag = part("tag").map(|tag| format!(":{tag}"));
    if repository.is_none() && tag.is_none() {
        return None;
    }
    let registry = part("registry").map(|registry| format!("{registry}/"));
    let digest = part("digest").map(|digest| format!("@{digest}"));
    Some([registry, repository, tag, digest].into_iter().flatten().collect())
}
