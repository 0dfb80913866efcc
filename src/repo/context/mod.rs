//! The `context` command, which describes how a repository is built, tested and deployed.
//!
//! Six probes each read one aspect of the repository and return a typed result, called a slice. `probe` defines what a
//! probe is, `runner` runs them in parallel or takes them from the cache, and `output` writes the files. Probes read
//! through `reader` and `document`, which turn everything unreadable into a `warning`.

mod build_system;
mod ci;
mod compose;
mod dependencies;
mod deployment;
mod document;
mod languages;
mod node_version;
mod output;
mod probe;
mod reader;
mod repo_path;
mod runner;
mod test_inventory;
mod tools;
mod typescript;
mod warning;

pub use output::{FOLDERS, MAIN_FILE, Settings};
pub use runner::Outcome;
pub use warning::Certainty;

use crate::repo::checkout::Repo;
use crate::support::store::Folder;

/// Returns every probe, in the order of the output.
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

/// Runs every probe, writes the results into `folder`, and returns the audit record of the run.
pub fn gather(repo: Repo, folder: Folder, settings: &Settings) -> std::io::Result<output::Audit> {
    output::gather(probes(), repo, folder, settings)
}

/// Returns the names that [`schema`] accepts.
pub fn schema_names() -> Vec<&'static str> {
    ["context", "run"].into_iter().chain(probes().iter().map(|probe| probe.name)).collect()
}

/// Returns the JSON Schema of the whole context, of an audit record, or of one probe's slice.
pub fn schema(name: &str) -> Option<schemars::Schema> {
    let mut schema = match name {
        "run" => probe::strict_schema::<output::Audit>(),
        "context" => output::context_schema(&probes())?,
        _ => (probes().iter().find(|probe| probe.name == name)?.schema)(),
    };
    schema.insert("title".into(), name.into());
    Some(schema)
}

/// Runs every probe for a fuzz target, and writes nothing.
#[cfg(feature = "fuzzing")]
pub fn fuzz(repo: &Repo) {
    for probe in probes() {
        (probe.run)(&reader::Reader::new(repo));
    }
}
