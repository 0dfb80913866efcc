//! The `ci` probe: finds each CI pipeline, its test and lint commands, whether it builds an image, and its secrets.
//!
//! The catalog says where each provider keeps its files. `yaml` and `jenkins` read them into a `pipeline`.

mod jenkins;
mod pipeline;
mod yaml;

use schemars::JsonSchema;
use serde::Serialize;

use super::compose;
use super::probe::{Inputs, Probe};
use super::reader::Reader;
use super::warning::WarningId;
use crate::catalog::REPOSITORY;
use crate::formats::dockerfile;
use pipeline::{Pipeline, PipelineBuilder, Work};

pub(super) fn probe() -> Probe {
    let files = REPOSITORY.ci.iter().flat_map(|provider| &provider.files).map(String::as_str);
    let content = files.chain(["package.json"]).chain(compose::NAMES).collect();
    Probe::new("ci", Inputs { content, names: dockerfile::NAMES.into(), ..Inputs::default() }, run)
}

#[derive(Serialize, JsonSchema)]
struct Ci {
    /// The first provider in the catalog's order that has a pipeline.
    provider: Option<&'static str>,
    other_providers: Vec<&'static str>,
    /// What all pipelines do together.
    #[serde(flatten)]
    work: Work,
    pipelines: Vec<Pipeline>,
}

fn run(reader: &Reader) -> Ci {
    let mut work = Work::default();
    let (mut pipelines, mut may_build_image) = (Vec::new(), Vec::new());
    for provider in &REPOSITORY.ci {
        // This warns if a folder such as `.github` is a link that cannot be followed.
        for folder in &provider.folders {
            reader.exists(folder);
        }
        for file in reader.repo.named_outside_fixtures(&provider.files) {
            let mut builder = PipelineBuilder::new(reader, provider, file);
            // Only the providers that use YAML have keys that hold commands.
            if provider.commands.is_empty() {
                builder.read_jenkinsfile();
            } else {
                builder.read_yaml();
            }
            may_build_image.extend(builder.may_build_image.into_iter().map(|step| (file, step)));
            work.add(&builder.pipeline.work);
            pipelines.push(builder.pipeline);
        }
    }
    for (file, step) in may_build_image.into_iter().filter(|_| !work.builds_image) {
        reader.warn(WarningId::IncludeUnread, file, format!("{step} is not read, and may build an image"));
    }
    let mut providers: Vec<_> = pipelines.iter().map(|pipeline| pipeline.provider).collect();
    providers.dedup();
    let mut providers = providers.into_iter();
    Ci { provider: providers.next(), other_providers: providers.collect(), work, pipelines }
}
