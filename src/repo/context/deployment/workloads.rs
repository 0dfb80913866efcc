//! The Kubernetes objects that run containers.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::kustomize::Parts;
use crate::formats::lockfile;
use crate::limits;
use crate::repo::context::Place;
use crate::repo::context::node::Node;
use crate::repo::context::reader::Reader;
use crate::repo::context::warning::WarningId;
use crate::support::path;

/// Each kind, with the keys that lead to the spec of its pods.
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
    file: Place,
    kind: &'static str,
    name: Option<String>,
    namespace: Option<String>,
    /// A kustomization names its file as a patch, so it is only a part of an object.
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
    /// Names only.
    variables: Vec<String>,
    /// Each as `secret/<name>` or `configmap/<name>`.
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

pub(super) fn all(reader: &Reader, parts: &Parts) -> Vec<Workload> {
    let is_lockfile = |file: &str| lockfile::NAMES.iter().any(|names| names.contains(&path::name(file)));
    let loose = reader
        .repo
        .in_use(&super::YAML)
        .filter(|file| !is_lockfile(file) && !super::helm::is_template(reader.repo, file));
    let files: BTreeSet<&str> = loose.chain(parts.resources.iter().chain(&parts.patches).map(String::as_str)).collect();
    let mut workloads = Vec::new();
    for file in files {
        // Most YAML is something else, whose faults are not this probe's to report.
        let may_hold = |text: &String| {
            let lower = text.to_ascii_lowercase();
            lower.contains("apiversion")
                && lower.contains("kind")
                && KINDS.iter().any(|(kind, _)| lower.contains(&kind.to_ascii_lowercase()))
        };
        let Some(text) = reader.text(file, limits::YAML_BYTES).filter(may_hold) else { continue };
        if text.lines().any(|line| line.trim_start().starts_with("{{") || line.contains(": {{")) {
            reader.warn(WarningId::Templated, file, "it is a template, which is not rendered");
            continue;
        }
        let Some(documents) = reader.parse_yaml(file, &text) else { continue };
        let objects = documents.all().filter(|document| document.value.is_object());
        let objects = objects.flat_map(|object| {
            if object.value["kind"] == "List" { object.get("items").items().collect() } else { vec![object] }
        });
        workloads.extend(objects.filter_map(|object| workload(object, parts.patches.contains(file))));
    }
    workloads
}

fn workload(object: Node, is_patch: bool) -> Option<Workload> {
    let written = object.get("kind").text()?;
    let (kind, keys) = KINDS.into_iter().find(|(kind, _)| kind.eq_ignore_ascii_case(written.trim()))?;
    // Only Knative's services run containers.
    if kind == "Service" && !object.get("apiVersion").text()?.contains("knative") {
        return None;
    }
    if kind != written {
        object.get("kind").complain(&format!("should be spelt {kind}"));
    }
    let pod = keys
        .iter()
        .fold(object, |node, &key| if is_patch || node.is_absent() { node.get(key) } else { node.need(key) });
    let listed = |key, is_init| pod.get(key).items().map(move |node| container(node, is_init));
    if !is_patch && !pod.is_absent() {
        pod.need("containers");
    }
    Some(Workload {
        file: Place::of(object.file),
        kind,
        name: object.get("metadata").get("name").text(),
        namespace: object.get("metadata").get("namespace").text(),
        is_patch,
        replicas: object.get("spec").get("replicas").number(),
        service_account: pod.get("serviceAccountName").text(),
        host_network: pod.get("hostNetwork").flag(),
        security_context: security_context(pod.get("securityContext")),
        containers: listed("initContainers", true).chain(listed("containers", false)).collect(),
    })
}

fn container(node: Node, is_init: bool) -> Container {
    let port = |node: Node| {
        let port = node.need("containerPort").number()?;
        if !(1..=65_535).contains(&port) {
            node.get("containerPort").complain("is no port");
            return None;
        }
        Some(Port {
            port,
            protocol: node.get("protocol").text().unwrap_or_else(|| "TCP".to_owned()),
            name: node.get("name").text(),
        })
    };
    let sources = |node: Node| {
        [("secretRef", "secret"), ("configMapRef", "configmap")]
            .map(|(key, kind)| node.get(key).get("name").text().map(|name| format!("{kind}/{name}")))
    };
    Container {
        name: node.get("name").text(),
        is_init,
        image: node.get("image").text(),
        ports: node.get("ports").items().filter_map(port).collect(),
        variables: node.get("env").items().filter_map(|variable| variable.need("name").text()).collect(),
        variables_from: node.get("envFrom").items().flat_map(sources).flatten().collect(),
        security_context: security_context(node.get("securityContext")),
    }
}

fn security_context(node: Node) -> Option<SecurityContext> {
    (!node.is_absent()).then(|| SecurityContext {
        run_as_non_root: node.get("runAsNonRoot").flag(),
        run_as_user: node.get("runAsUser").number(),
        run_as_group: node.get("runAsGroup").number(),
        fs_group: node.get("fsGroup").number(),
        privileged: node.get("privileged").flag(),
        allow_privilege_escalation: node.get("allowPrivilegeEscalation").flag(),
        read_only_root_filesystem: node.get("readOnlyRootFilesystem").flag(),
        capabilities_added: node.get("capabilities").get("add").texts(),
        capabilities_dropped: node.get("capabilities").get("drop").texts(),
        seccomp_profile: node.get("seccompProfile").get("type").text(),
    })
}
