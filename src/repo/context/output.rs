//! Writes the files of a run: each slice with its cache entry, the whole context, and the audit record.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::probe::{Probe, strict_schema};
use super::runner::{self, Outcome, ProbeResult};
use crate::formats::document;
use crate::repo::checkout::Repo;
use crate::support::store::Folder;
use crate::support::text;

/// The file in the output folder that holds every slice.
pub const MAIN_FILE: &str = "repo-context.yaml";
/// The folders inside the output folder.
pub const FOLDERS: [&str; 3] = ["raw", "runs", "cache"];
const SCHEMA_VERSION: u32 = 1;

pub struct Settings {
    pub use_cache: bool,
    /// The time that each probe may take.
    pub limit: Duration,
}

/// The content of `repo-context.yaml`.
#[derive(Serialize, JsonSchema)]
struct Context {
    schema_version: u32,
    /// The probes that should have a slice here, and have none.
    failures: Vec<Failure>,
    probes: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
struct Failure {
    probe: &'static str,
    outcome: Outcome,
}

/// The audit record of one run. It is the only output that holds a time.
#[derive(Serialize, JsonSchema)]
pub struct Audit {
    schema_version: u32,
    tool_version: &'static str,
    started_at: String,
    milliseconds: u64,
    /// The digest of `repo-context.yaml`.
    context_digest: String,
    pub probes: Vec<ProbeRun>,
}

#[derive(Serialize, JsonSchema)]
pub struct ProbeRun {
    pub name: &'static str,
    pub outcome: Outcome,
    milliseconds: u64,
    /// The digest of the probe's file in `raw/`.
    output_digest: Option<String>,
    /// The patterns of the files whose content, or only whose presence, keys the probe's cache.
    declared_inputs: Vec<&'static str>,
    pub confidence: Option<String>,
    pub warnings: usize,
    /// Where the output breaks its schema, for the outcome `invalid`. This release always writes `null`.
    pub fault: Option<String>,
}

impl ProbeRun {
    fn new(probe: &Probe, result: &ProbeResult) -> Self {
        let slice = result.slice.as_ref();
        Self {
            name: probe.name,
            outcome: result.outcome,
            milliseconds: result.time.as_millis() as u64,
            output_digest: slice.map(|slice| runner::digest(&slice.text)),
            declared_inputs: probe.inputs.content.iter().chain(&probe.inputs.names).copied().collect(),
            confidence: slice.and_then(|slice| slice.value["confidence"].as_str()).map(str::to_owned),
            warnings: slice.and_then(|slice| slice.value["warnings"].as_array()).map_or(0, Vec::len),
            fault: None,
        }
    }
}

/// Returns the schema of `repo-context.yaml`, with the schema of each probe's slice under `probes`.
pub(super) fn context_schema(probes: &[Probe]) -> Option<Schema> {
    let mut slices = Map::new();
    for probe in probes {
        let mut slice = (probe.schema)();
        slice.remove("$schema");
        slice.insert("title".into(), probe.name.into());
        slices.insert(probe.name.to_owned(), slice.to_value());
    }
    let mut schema = strict_schema::<Context>();
    *schema.pointer_mut("/properties/probes")? =
        json!({"type": "object", "properties": slices, "additionalProperties": false});
    Some(schema)
}

/// Runs the probes, writes every file, and returns the audit record.
pub(super) fn gather(probes: Vec<Probe>, repo: Repo, folder: Folder, settings: &Settings) -> io::Result<Audit> {
    let started_at = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
    let started = Instant::now();
    let probes: Vec<_> = probes.into_iter().map(Arc::new).collect();
    let folder = Arc::new(folder);
    let results = runner::run(&probes, &Arc::new(repo), settings.use_cache.then_some(&folder), settings.limit);

    let mut context = Context { schema_version: SCHEMA_VERSION, failures: Vec::new(), probes: Map::new() };
    let mut runs = Vec::new();
    for (probe, result) in probes.iter().zip(results) {
        write_slice(&folder, probe.name, &result)?;
        runs.push(ProbeRun::new(probe, &result));
        if let Some(slice) = result.slice {
            context.probes.insert(probe.name.to_owned(), slice.value);
        } else if result.outcome != Outcome::Skipped {
            context.failures.push(Failure { probe: probe.name, outcome: result.outcome });
        }
    }
    let yaml = document::to_yaml(&serde_json::to_value(context)?);
    folder.write(MAIN_FILE, yaml.as_bytes())?;

    let audit_file = format!("runs/{}-{}.json", started_at.replace([':', '-'], ""), std::process::id());
    let audit = Audit {
        schema_version: SCHEMA_VERSION,
        tool_version: env!("CARGO_PKG_VERSION"),
        started_at,
        milliseconds: started.elapsed().as_millis() as u64,
        context_digest: runner::digest(&yaml),
        probes: runs,
    };
    folder.write(&audit_file, text::json(&audit).as_bytes())?;
    Ok(audit)
}

/// Writes a probe's files in `raw/` and `cache/`. A slice that an earlier run left is removed if this run has none, so
/// that it cannot pass for current.
fn write_slice(folder: &Folder, name: &str, result: &ProbeResult) -> io::Result<()> {
    let raw = format!("raw/{name}.json");
    match &result.slice {
        Some(_) if result.outcome == Outcome::CacheHit => {}
        Some(slice) => folder.write(&raw, slice.text.as_bytes())?,
        None => folder.remove(&raw)?,
    }
    folder.remove(&format!("{raw}.invalid"))?;
    if let Some(entry) = &result.cache_entry {
        folder.write(&format!("cache/{name}.json"), text::json(entry).as_bytes())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::context::probe::Inputs;
    use crate::repo::context::reader::Reader;

    #[derive(Serialize, JsonSchema)]
    struct Facts {}

    #[test]
    fn a_probe_that_panics_or_hangs_costs_its_own_slice() {
        let scratch = tempfile::tempdir().unwrap();
        let run = |functions: [fn(&Reader) -> Facts; 3]| {
            let probes = ["panics", "hangs", "works"].into_iter().zip(functions);
            let probes = probes.map(|(name, facts)| Probe::new(name, Inputs::default(), facts)).collect();
            let repo = Repo::new(crate::MemoryTree::default().build(), scratch.path(), &[]);
            let settings = Settings { use_cache: false, limit: Duration::from_secs(3) };
            gather(probes, repo, Folder::create(scratch.path(), &FOLDERS).unwrap(), &settings).unwrap()
        };
        let works: fn(&Reader) -> Facts = |_| Facts {};
        let hangs: fn(&Reader) -> Facts = |_| loop {
            std::thread::park()
        };
        run([works; 3]);
        let audit = run([|_| panic!("a fault in a probe"), hangs, works]);
        let outcomes: Vec<_> = audit.probes.iter().map(|probe| probe.outcome).collect();
        assert_eq!(outcomes, [Outcome::Failed, Outcome::TimedOut, Outcome::Ran]);

        let raw = scratch.path().join("raw").read_dir().unwrap();
        assert_eq!(raw.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), ["works.json"]);
        let yaml = std::fs::read_to_string(scratch.path().join(MAIN_FILE)).unwrap();
        assert!(yaml.contains("timed_out") && yaml.contains("  works:"), "{yaml}");
    }
}
