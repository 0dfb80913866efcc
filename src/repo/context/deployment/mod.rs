//! The probe `deployment`. Nothing is rendered or run.

mod helm;
mod kustomize;
mod workloads;

use schemars::JsonSchema;
use serde::Serialize;

use super::Place;
use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::warning::WarningId;
use crate::formats::dockerfile;
use crate::limits;

const YAML: [&str; 2] = ["*.yaml", "*.yml"];
/// They are only listed. A `.tfvars` file holds secrets.
const TERRAFORM: [&str; 4] = ["*.tf", "*.tf.json", "*.tfvars", "terragrunt.hcl"];

pub(super) fn probe() -> Probe {
    let content = YAML.into_iter().chain(dockerfile::NAMES).chain(["Kustomization"]).collect();
    Probe::new("deployment", Inputs { content, names: TERRAFORM.into(), ..Inputs::default() }, run)
}

#[derive(Serialize, JsonSchema)]
struct Deployment {
    helm: Vec<helm::Chart>,
    kustomize: Vec<kustomize::Kustomization>,
    workloads: Vec<workloads::Workload>,
    dockerfiles: Vec<Dockerfile>,
    terraform: Vec<Place>,
}

#[derive(Serialize, JsonSchema)]
struct Dockerfile {
    file: Place,
    /// The images that its stages start from, each once.
    base_images: Vec<String>,
    /// The image under the last stage.
    final_image: Option<String>,
    /// Those of the last stage.
    user: Option<String>,
    ports: Vec<String>,
    stages: Vec<Stage>,
}

#[derive(Serialize, JsonSchema)]
struct Stage {
    name: Option<String>,
    line: usize,
    /// An image, or an earlier stage.
    from: String,
    platform: Option<String>,
}

fn run(reader: &Reader) -> Deployment {
    let (helm, (kustomize, parts)) = (helm::charts(reader), kustomize::all(reader));
    Deployment {
        workloads: workloads::all(reader, &parts),
        helm,
        kustomize,
        dockerfiles: reader
            .repo
            .in_use(&dockerfile::NAMES)
            .filter(|file| dockerfile::is_named(file))
            .filter_map(|file| read_dockerfile(reader, file))
            .collect(),
        terraform: reader
            .repo
            .in_use(&TERRAFORM)
            .filter(|file| !file.contains("/.terraform/"))
            .map(Place::of)
            .collect(),
    }
}

fn read_dockerfile(reader: &Reader, file: &str) -> Option<Dockerfile> {
    let parsed = dockerfile::stages(&reader.text(file, limits::DOCKERFILE_BYTES)?);
    let stages = parsed
        .map_err(|line| {
            reader.warn(WarningId::DockerfileInvalid, file, format!("it does not parse at line {}", line.max(1)))
        })
        .unwrap_or_default();
    let (mut base_images, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
    for stage in stages.iter().filter(|stage| stage.parent.is_none() && seen.insert(&stage.image)) {
        if stage.image.contains('$') {
            reader.warn(
                WarningId::DockerfileArgument,
                file,
                format!("the image at line {} depends on an argument without a default", stage.line),
            );
        }
        base_images.push(stage.image.clone());
    }
    let last = stages.last();
    Some(Dockerfile {
        file: Place::of(file),
        base_images,
        final_image: std::iter::successors(last, |stage| stage.parent.map(|parent| &stages[parent]))
            .last()
            .map(|stage| stage.image.clone()),
        user: last.and_then(|stage| stage.user.clone()),
        ports: last.map(|stage| stage.ports.clone()).unwrap_or_default(),
        stages: stages
            .into_iter()
            .map(|stage| Stage { name: stage.name, line: stage.line, from: stage.image, platform: stage.platform })
            .collect(),
    })
}
