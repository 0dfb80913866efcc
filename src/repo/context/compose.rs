//! Reads the services of Compose files. Each file is described by itself, and variables are not filled in.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::document::{DocNode, YamlFile};
use super::reader::Reader;
use super::repo_path::RepoPath;
use crate::support::redact;

pub(super) const NAMES: [&str; 6] =
    ["compose.yaml", "compose.yml", "compose.*.yaml", "compose.*.yml", "docker-compose*.yaml", "docker-compose*.yml"];

#[derive(Serialize, JsonSchema)]
pub(super) struct ComposeFile {
    file: RepoPath,
    services: Vec<Service>,
}

#[derive(Serialize, JsonSchema)]
struct Service {
    name: String,
    image: Option<String>,
    /// The folder that its image is built from, as it is written.
    build: Option<String>,
    /// The published ports, as in `8080:80`.
    ports: Vec<String>,
    /// The names of the environment variables, never their values.
    variables: Vec<String>,
    depends_on: Vec<String>,
}

/// Returns the keys of a mapping, or the names in a list of `NAME` and `NAME=value`.
fn names(node: DocNode) -> Vec<String> {
    if node.value.is_object() {
        return node.keys();
    }
    node.texts().iter().filter_map(|entry| entry.split('=').next()).map(str::to_owned).collect()
}

fn port(node: DocNode) -> Option<String> {
    if !node.value.is_object() {
        return node.text();
    }
    let parts: Vec<_> = ["published", "target"].into_iter().filter_map(|key| node.get(key).text()).collect();
    Some(parts.join(":"))
}

fn service(node: DocNode) -> Service {
    let build = node.get("build");
    Service {
        name: node.key.to_owned(),
        image: node.get("image").text().map(|image| redact::command(&image)),
        build: match build.value {
            Value::Object(_) => Some(build.get("context").text().unwrap_or_else(|| ".".to_owned())),
            _ => build.text(),
        }
        .map(|context| redact::command(&context)),
        ports: node.get("ports").items().filter_map(port).collect(),
        variables: names(node.get("environment")),
        depends_on: names(node.get("depends_on")),
    }
}

/// Describes each Compose file of the repository.
pub(super) fn files(reader: &Reader) -> Vec<ComposeFile> {
    let describe = |file: &str| {
        let services = YamlFile::read(reader, file)?.only_document().get("services").entries().map(service).collect();
        Some(ComposeFile { file: RepoPath::of(file), services })
    };
    reader.repo.named_outside_fixtures(&NAMES).filter_map(describe).collect()
}

/// Returns whether any service of any Compose file is built from a folder.
pub(super) fn builds_any(reader: &Reader) -> bool {
    files(reader).iter().flat_map(|file| &file.services).any(|service| service.build.is_some())
}
