//! The `deployment` probe: describes Helm charts, kustomizations, Kubernetes workloads, Dockerfiles, Compose files and
//! hosting platforms, and lists Terraform files. Nothing is rendered or run.

mod helm;
mod kustomize;
mod platforms;
mod workloads;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::compose;
use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::repo_path::RepoPath;
use super::warning::WarningId;
use crate::catalog::REPOSITORY;
use crate::formats::dockerfile;
use crate::limits;

const YAML: [&str; 2] = ["*.yaml", "*.yml"];
/// Terraform files are listed but never read, because a `.tfvars` file holds secrets.
const TERRAFORM: [&str; 4] = ["*.tf", "*.tf.json", "*.tfvars", "terragrunt.hcl"];

pub(super) fn probe() -> Probe {
    let platforms = REPOSITORY.platform.iter().flat_map(|platform| &platform.files).map(String::as_str);
    let content = YAML.into_iter().chain(dockerfile::NAMES).chain(["Kustomization"]).chain(platforms).collect();
    Probe::new("deployment", Inputs { content, names: TERRAFORM.into(), ..Inputs::default() }, run)
}

#[derive(Serialize, JsonSchema)]
struct Deployment {
    helm: Vec<helm::Chart>,
    kustomize: Vec<kustomize::Kustomization>,
    workloads: Vec<workloads::Workload>,
    dockerfiles: Vec<Dockerfile>,
    terraform: Vec<RepoPath>,
    #[schemars(extend("default" = []))]
    compose: Vec<compose::ComposeFile>,
    #[schemars(extend("default" = []))]
    platforms: Vec<platforms::Platform>,
}

#[derive(Serialize, JsonSchema)]
struct Dockerfile {
    file: RepoPath,
    /// The images that its stages start from, each once.
    base_images: Vec<String>,
    /// The image that the last stage starts from, directly or through earlier stages.
    final_image: Option<String>,
    /// The user of the last stage.
    user: Option<String>,
    /// The ports of the last stage.
    ports: Vec<String>,
    stages: Vec<Stage>,
}

#[derive(Serialize, JsonSchema)]
struct Stage {
    name: Option<String>,
    line: usize,
    /// The image or the earlier stage that it starts from.
    from: String,
    platform: Option<String>,
}

fn run(reader: &Reader) -> Deployment {
    let helm = helm::charts(reader);
    let (kustomize, referenced) = kustomize::kustomizations(reader);
    let workloads = workloads::workloads(reader, &referenced);
    let dockerfiles = reader.repo.named_outside_fixtures(&dockerfile::NAMES).filter(|file| dockerfile::is_named(file));
    let dockerfiles = dockerfiles.filter_map(|file| read_dockerfile(reader, file)).collect();
    let terraform = reader.repo.named_outside_fixtures(&TERRAFORM).filter(|file| !file.contains("/.terraform/"));
    let terraform = terraform.map(RepoPath::of).collect();
    let (compose, platforms) = (compose::files(reader), platforms::all(reader));
    Deployment { helm, kustomize, workloads, dockerfiles, terraform, compose, platforms }
}

/// Describes a Dockerfile, or returns `None` if it cannot be read. One that does not parse has no stages.
fn read_dockerfile(reader: &Reader, file: &str) -> Option<Dockerfile> {
    let stages = dockerfile::stages(&reader.text(file, limits::DOCKERFILE_BYTES)?).unwrap_or_else(|line| {
        reader.warn(WarningId::DockerfileInvalid, file, format!("it does not parse at line {}", line.max(1)));
        Vec::new()
    });
    let (mut base_images, mut seen) = (Vec::new(), BTreeSet::new());
    for stage in stages.iter().filter(|stage| stage.parent.is_none() && seen.insert(&stage.image)) {
        if stage.image.contains('$') {
            let message = format!("the image at line {} depends on an argument without a default", stage.line);
            reader.warn(WarningId::DockerfileArgument, file, message);
        }
        base_images.push(stage.image.clone());
    }
    let last = stages.last();
    let first_ancestor = std::iter::successors(last, |stage| stage.parent.map(|parent| &stages[parent])).last();
    Some(Dockerfile {
        file: RepoPath::of(file),
        base_images,
        final_image: first_ancestor.map(|stage| stage.image.clone()),
        user: last.and_then(|stage| stage.user.clone()),
        ports: last.map(|stage| stage.ports.clone()).unwrap_or_default(),
        stages: stages
            .into_iter()
            .map(|stage| Stage { name: stage.name, line: stage.line, from: stage.image, platform: stage.platform })
            .collect(),
    })
}
