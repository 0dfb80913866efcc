//! Finds the Kubernetes objects that run containers, in plain YAML files and in the files that kustomizations name.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::kustomize::ReferencedFiles;
use crate::formats::lockfile;
use crate::limits;
use crate::repo::context::document::{DocNode, YamlFile};
use crate::repo::context::reader::Reader;
use crate::repo::context::repo_path::RepoPath;
use crate::repo::context::warning::WarningId;
use crate::support::path;

/// The kinds of workload, each with the keys that lead to the spec of its pods.
const KINDS: [(&str, &[&str]); 10] = [
    ("Rollout", &["spec", "template", "spec"]),
    ("DeploymentConfig", &["spec", "template", "spec"]),
    ("Service", &["spec", "template", "spec"]),
    ("Deployment", &["spec", "template", "spec"]),
    ("StatefulSet", &["spec", "template", "spec"]),
    ("DaemonSet", &["spec", "template", "spec"]),
    ("ReplicaSet", &["spec", "template", "spec"]),
    ("Job", &["spec", "template", "spec"]),
    ("CronJob", &["spec", "jobTemplate", "spec", "template", "spec"]),
    ("Pod", &["spec"]),
];

#[derive(Serialize, JsonSchema)]
pub(super) struct Workload {
    file: RepoPath,
    kind: &'static str,
    name: Option<String>,
    namespace: Option<String>,
    /// Whether a kustomization names its file as a patch, so that it is only a part of an object.
    is_patch: bool,
    replicas: Option<u32>,
    service_account: Option<String>,
    host_network: Option<bool>,
    security_context: Option<SecurityContext>,
    containers: Vec<Container>,
}

#[derive(Serialize, JsonSchema)]
struct Container {
    name: Option<String>,
    is_init: bool,
    image: Option<String>,
    ports: Vec<Port>,
    /// The names of the environment variables, never their values.
    variables: Vec<String>,
    /// The sources of further variables, each as `secret/<name>` or `configmap/<name>`.
    variables_from: Vec<String>,
    security_context: Option<SecurityContext>,
}

#[derive(Serialize, JsonSchema)]
struct Port {
    #[schemars(range(min = 1, max = 65535))]
    port: u32,
    protocol: String,
    name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct SecurityContext {
    run_as_non_root: Option<bool>,
    run_as_user: Option<u32>,
    run_as_group: Option<u32>,
    fs_group: Option<u32>,
    privileged: Option<bool>,
    allow_privilege_escalation: Option<bool>,
    read_only_root_filesystem: Option<bool>,
    capabilities_added: Vec<String>,
    capabilities_dropped: Vec<String>,
    seccomp_profile: Option<String>,
}

/// Returns the workloads of the repository. Helm's templates are left out, because they are not rendered.
pub(super) fn workloads(reader: &Reader, referenced: &ReferencedFiles) -> Vec<Workload> {
    let is_lockfile = |file: &str| lockfile::NAMES.iter().any(|names| names.contains(&path::name(file)));
    let mut files: BTreeSet<&str> = reader.repo.named_outside_fixtures(&super::YAML).collect();
    files.retain(|file| !is_lockfile(file) && !super::helm::is_template(reader.repo, file));
    files.extend(referenced.resources.iter().chain(&referenced.patches).map(String::as_str));
    let mut workloads = Vec::new();
    for file in files {
        let Some(text) = reader.text(file, limits::YAML_BYTES).filter(|text| may_have_workload(text)) else { continue };
        if text.lines().any(|line| line.trim_start().starts_with("{{") || line.contains(": {{")) {
            reader.warn(WarningId::Templated, file, "it is a template, which is not rendered");
            continue;
        }
        let Some(yaml) = YamlFile::parse(reader, file, &text) else { continue };
        let is_patch = referenced.patches.contains(file);
        for document in yaml.documents().filter(|document| document.value.is_object()) {
            if document.value["kind"] == "List" {
                workloads.extend(document.get("items").items().filter_map(|object| workload(object, is_patch)));
            } else {
                workloads.extend(workload(document, is_patch));
            }
        }
    }
    workloads
}

/// Returns whether a text has the words that every workload has.
///
/// Most YAML files are something else. They are not parsed, so that this probe does not report their faults.
fn may_have_workload(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    lower.contains("apiversion")
        && lower.contains("kind")
        && KINDS.iter().any(|(kind, _)| lower.contains(&kind.to_ascii_lowercase()))
}

/// Describes a Kubernetes object, or returns `None` if its kind runs no containers.
fn workload(object: DocNode, is_patch: bool) -> Option<Workload> {
    let written = object.get("kind").text()?;
    let (kind, keys) = KINDS.into_iter().find(|(kind, _)| kind.eq_ignore_ascii_case(written.trim()))?;
    // Only Knative's services run containers.
    if kind == "Service" && !object.get("apiVersion").text()?.contains("knative") {
        return None;
    }
    if kind != written {
        object.get("kind").warn(&format!("should be spelt {kind}"));
    }
    // A patch may leave out any key. In a whole object, only the first missing key is worth a warning.
    let mut pod = object;
    for key in keys {
        pod = if is_patch || pod.is_absent() { pod.get(key) } else { pod.require(key) };
    }
    let containers = |key, is_init| pod.get(key).items().map(move |node| container(node, is_init));
    if !is_patch && !pod.is_absent() {
        pod.require("containers");
    }
    Some(Workload {
        file: RepoPath::of(object.file),
        kind,
        name: object.get("metadata").get("name").text(),
        namespace: object.get("metadata").get("namespace").text(),
        is_patch,
        replicas: object.get("spec").get("replicas").number(),
        service_account: pod.get("serviceAccountName").text(),
        host_network: pod.get("hostNetwork").yaml_bool(),
        security_context: security_context(pod.get("securityContext")),
        containers: containers("initContainers", true).chain(containers("containers", false)).collect(),
    })
}

/// Describes a container's port, or returns `None` with a warning if its number is outside the range in the schema.
fn port(node: DocNode) -> Option<Port> {
    let number = node.require("containerPort");
    let port = number.number()?;
    if !(1..=65_535).contains(&port) {
        number.warn("is no port");
        return None;
    }
    let protocol = node.get("protocol").text().unwrap_or_else(|| "TCP".to_owned());
    Some(Port { port, protocol, name: node.get("name").text() })
}

fn container(node: DocNode, is_init: bool) -> Container {
    let sources = |node: DocNode| {
        [("secretRef", "secret"), ("configMapRef", "configmap")]
            .map(|(key, kind)| node.get(key).get("name").text().map(|name| format!("{kind}/{name}")))
    };
    Container {
        name: node.get("name").text(),
        is_init,
        image: node.get("image").text(),
        ports: node.get("ports").items().filter_map(port).collect(),
        variables: node.get("env").items().filter_map(|variable| variable.require("name").text()).collect(),
        variables_from: node.get("envFrom").items().flat_map(sources).flatten().collect(),
        security_context: security_context(node.get("securityContext")),
    }
}

fn security_context(node: DocNode) -> Option<SecurityContext> {
    (!node.is_absent()).then(|| SecurityContext {
        run_as_non_root: node.get("runAsNonRoot").yaml_bool(),
        run_as_user: node.get("runAsUser").number(),
        run_as_group: node.get("runAsGroup").number(),
        fs_group: node.get("fsGroup").number(),
        privileged: node.get("privileged").yaml_bool(),
        allow_privilege_escalation: node.get("allowPrivilegeEscalation").yaml_bool(),
        read_only_root_filesystem: node.get("readOnlyRootFilesystem").yaml_bool(),
        capabilities_added: node.get("capabilities").get("add").texts(),
        capabilities_dropped: node.get("capabilities").get("drop").texts(),
        seccomp_profile: node.get("seccompProfile").get("type").text(),
    })
}
