//! Helm charts, and their values by environment. A value may be a secret, so only those of a few known keys are repeated.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::limits;
use crate::repo::checkout::Repo;
use crate::repo::context::Place;
use crate::repo::context::node::Node;
use crate::repo::context::reader::Reader;
use crate::repo::context::warning::WarningId;
use crate::support::path;

#[derive(Serialize, JsonSchema)]
pub(super) struct Chart {
    /// `null` for values that lie outside any chart, as those for someone else's do.
    chart: Option<Place>,
    name: Option<String>,
    version: Option<String>,
    app_version: Option<String>,
    /// The charts that it depends on.
    dependencies: Vec<String>,
    /// They are not rendered.
    templates: Vec<Place>,
    environments: Vec<Environment>,
}

/// A file of values, laid over the chart's `values.yaml`.
#[derive(Serialize, JsonSchema)]
struct Environment {
    /// `default` for `values.yaml` itself.
    name: String,
    file: Place,
    /// By the path of the key, such as `worker.image`.
    images: BTreeMap<String, String>,
    replicas: Option<u32>,
    /// The names of environment variables.
    variables: BTreeSet<String>,
    /// The top-level keys that this file sets.
    keys: Vec<String>,
}

/// The chart that a file lies in.
pub(super) fn chart_of<'f>(repo: &Repo, file: &'f str) -> Option<&'f str> {
    path::ancestors(path::parent(file)).find(|folder| repo.is_source(&path::child(folder, "Chart.yaml")))
}

pub(super) fn is_template(repo: &Repo, file: &str) -> bool {
    chart_of(repo, file).and_then(|chart| path::below(chart, file)).is_some_and(|inner| inner.starts_with("templates/"))
}

/// The environment that a file's name or folder stands for, if it holds values.
fn environment<'f>(file: &'f str, chart: Option<&str>) -> Option<&'f str> {
    let (stem, folder) = (path::name(file).rsplit_once('.')?.0, path::parent(file));
    let marked = || stem.strip_prefix("values")?.strip_prefix(['-', '.', '_']);
    let ending = || stem.strip_suffix("values")?.strip_suffix(['-', '.', '_']);
    match stem {
        "values" if Some(folder) == chart || folder == "/" => Some("default"),
        "values" => Some(path::name(folder)),
        _ if path::name(folder) == "values"
            || chart.is_some() && matches!(path::name(folder), "env" | "envs" | "environments") =>
        {
            marked().or(Some(stem))
        }
        _ => marked().or_else(ending).filter(|name| *name != "schema"),
    }
}

pub(super) fn charts(reader: &Reader) -> Vec<Chart> {
    let repo = reader.repo;
    let mut found: BTreeMap<Option<&str>, Vec<(&str, &str)>> =
        repo.in_use(&["Chart.yaml"]).map(|file| (Some(path::parent(file)), Vec::new())).collect();
    for file in repo.in_use(&super::YAML).filter(|file| !is_template(repo, file)) {
        let chart = chart_of(repo, file);
        // Outside a chart, only the name `values` tells that it is Helm's.
        if let Some(name) = environment(file, chart).filter(|_| chart.is_some() || path::name(file).contains("values"))
        {
            found.entry(chart).or_default().push((name, file));
        }
    }
    found.into_iter().map(|(folder, files)| chart(reader, folder, files)).collect()
}

fn chart(reader: &Reader, folder: Option<&str>, mut files: Vec<(&str, &str)>) -> Chart {
    let about = folder.and_then(|folder| reader.yaml(&path::child(folder, "Chart.yaml")));
    let about = about.as_ref().map(|documents| documents.one());
    let base = folder.map(|folder| path::child(folder, "values.yaml"));
    files.sort_by_key(|&(name, file)| (Some(file) != base.as_deref(), name, file));
    if files.len() > limits::PROBE_FILES && folder.is_some() {
        // Each would repeat the defaults.
        reader.warn(
            WarningId::FileTooLarge,
            files[limits::PROBE_FILES].1,
            format!("a chart's values past the first {} files are not read", limits::PROBE_FILES),
        );
        files.truncate(limits::PROBE_FILES);
    }
    let (mut defaults, mut environments) = (Value::Null, Vec::new());
    for (name, file) in files {
        let Some(documents) = reader.yaml(file) else { continue };
        let (mut values, mut keys) = (defaults.clone(), Vec::new());
        for document in documents.all() {
            keys.extend(document.entries().map(|entry| entry.key.to_owned()));
            overlay(&mut values, document.value);
        }
        let root = Node::root(reader, file, &values);
        let replicas =
            Some(root.get("replicaCount")).filter(|count| !count.is_absent()).unwrap_or_else(|| root.get("replicas"));
        let replicas = Some(replicas).filter(|count| !count.value.is_object()).and_then(Node::number);
        let mut environment = Environment {
            name: name.to_owned(),
            file: Place::of(file),
            images: BTreeMap::new(),
            replicas,
            variables: BTreeSet::new(),
            keys,
        };
        environment.gather(root, "");
        environments.push(environment);
        if Some(file) == base.as_deref() {
            defaults = values;
        }
    }
    let templates = folder.into_iter().flat_map(|folder| reader.matching(&path::child(folder, "templates/*")));
    Chart {
        chart: folder.map(Place::of),
        name: about.and_then(|about| about.need("name").text()),
        version: about.and_then(|about| about.get("version").text()),
        app_version: about.and_then(|about| about.get("appVersion").text()),
        dependencies: about
            .into_iter()
            .flat_map(|about| about.get("dependencies").items())
            .filter_map(|each| each.need("name").text())
            .collect(),
        templates: templates.map(|file| Place::of(&file)).collect(),
        environments,
    }
}

/// As Helm merges values: mappings key by key, and anything else whole.
fn overlay(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value))
        }
        (base, over) => *base = over.clone(),
    }
}

impl Environment {
    /// `place` is the path of the keys above.
    fn gather(&mut self, node: Node, place: &str) {
        for (index, child) in node.children().into_iter().enumerate() {
            let key = if node.value.is_array() {
                index.to_string()
            } else {
                crate::support::text::cut(child.key, 100).to_owned()
            };
            let place = if place.is_empty() { key } else { format!("{place}.{key}") };
            match (node.value.is_object().then(|| child.key.trim().to_lowercase()).as_deref(), child.value) {
                (Some("image"), _) if child.key != "image" => child.complain("is not read; the key is spelt image"),
                (Some("image"), _) => self.images.extend(image(child).map(|image| (place, image))),
                (Some("env" | "extraenv" | "envvars" | "extraenvvars" | "secretenv"), Value::Object(_)) => {
                    self.variables.extend(child.entries().map(|entry| entry.key.to_owned()));
                }
                (Some("env" | "extraenv" | "envvars" | "extraenvvars" | "secretenv"), Value::Array(_)) => {
                    let name = |item: Node| {
                        if let Some(text) = item.value.as_str() {
                            text.split_once('=').map(|(name, _)| name.to_owned())
                        } else {
                            item.need("name").text()
                        }
                    };
                    self.variables.extend(child.items().filter_map(name));
                }
                (Some(key), _) if crate::support::redact::names_a_secret(key) => {}
                _ => self.gather(child, &place),
            }
        }
    }
}

/// An image as one string, or in the parts that most charts have. A missing tag is not guessed.
fn image(node: Node) -> Option<String> {
    if !node.value.is_object() {
        return node.text();
    }
    let part = |key| node.get(key).text();
    let (repository, tag) = (part("repository").or_else(|| part("name")), part("tag"));
    let repository = repository.or_else(|| tag.as_ref().map(|_| String::new()))?;
    let with = |before: &str, part: Option<String>, after: &str| {
        part.map(|part| format!("{before}{part}{after}")).unwrap_or_default()
    };
    Some([with("", part("registry"), "/"), repository, with(":", tag, ""), with("@", part("digest"), "")].concat())
}
