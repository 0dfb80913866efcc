//! How a repository is built, tested and deployed: six probes, and the files that they fill.

mod build_system;
mod ci;
mod dependencies;
mod deployment;
mod languages;
mod node;
mod output;
mod probe;
mod reader;
mod runner;
mod runtime;
mod test_inventory;
mod typescript;
mod warning;

use schemars::JsonSchema;
use serde::Serialize;

pub use output::{FOLDERS, MAIN_FILE, Settings, gather, schema, schema_names};
pub use runner::Outcome;
pub use warning::Certainty;

use crate::catalog::Tool;
use crate::repo::checkout::Repo;
use crate::support::path;

fn probes() -> Vec<probe::Probe> {
    vec![
        languages::probe(),
        build_system::probe(),
        dependencies::probe(),
        ci::probe(),
        deployment::probe(),
        test_inventory::probe(),
    ]
}

/// A path from the repository's root, which itself is `.`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(extend("pattern" = "^[^/]"))]
struct Place(String);

impl Place {
    fn of(rooted: &str) -> Self {
        Self(path::relative(rooted).to_owned())
    }
}

/// A tool that some project uses.
#[derive(Serialize, JsonSchema)]
struct Used {
    name: &'static str,
    /// Each a file, or a field of a `package.json`.
    evidence: Vec<String>,
}

impl Used {
    fn among(repo: &Repo, tools: &'static [Tool]) -> Vec<Self> {
        let used = |tool: &'static Tool| Self {
            name: &tool.name,
            evidence: repo.projects().flat_map(|project| repo.signs(project, tool)).collect(),
        };
        tools.iter().map(used).filter(|used| !used.evidence.is_empty()).collect()
    }
}
