//! The files of a run: each slice, the whole context, and the audit record.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::probe::{Probe, strict_schema};
use super::runner::{self, Outcome};
use crate::repo::checkout::Repo;
use crate::support::store::Folder;
use crate::support::text;

pub const MAIN_FILE: &str = "repo-context.yaml";
pub const FOLDERS: [&str; 3] = ["raw", "runs", "cache"];
const SCHEMA_VERSION: u32 = 1;

pub struct Settings {
    pub use_cache: bool,
    /// For each probe.
    pub limit: Duration,
}

/// What `repo-context.yaml` holds.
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

/// One run. Only this record holds a time.
#[derive(Serialize, JsonSchema)]
pub struct Audit {
    schema_version: u32,
    tool_version: &'static str,
    started_at: String,
    milliseconds: u64,
    /// That of `repo-context.yaml`.
    context_digest: String,
    pub probes: Vec<ProbeRun>,
}

#[derive(Serialize, JsonSchema)]
pub struct ProbeRun {
    pub name: &'static str,
    pub outcome: Outcome,
    milliseconds: u64,
    /// That of its file in `raw/`.
    output_digest: Option<String>,
    /// The patterns of the files whose content, or only whose presence, keys its cache.
    declared_inputs: Vec<&'static str>,
    pub confidence: Option<String>,
    pub warnings: usize,
    /// Where its output breaks its schema.
    pub fault: Option<String>,
}

pub fn schema_names() -> Vec<&'static str> {
    ["context", "run"].into_iter().chain(super::probes().iter().map(|probe| probe.name)).collect()
}

/// The JSON Schema of the whole context, of an audit record, or of one probe's slice.
pub fn schema(name: &str) -> Option<schemars::Schema> {
    let probes = super::probes();
    let mut schema = match name {
        "run" => strict_schema::<Audit>(),
        "context" => {
            let slice = |probe: &Probe| {
                let mut slice = (probe.schema)();
                slice.remove("$schema");
                slice.insert("title".into(), probe.name.into());
                (probe.name.to_owned(), slice.to_value())
            };
            let mut schema = strict_schema::<Context>();
            let slices: Map<_, _> = probes.iter().map(slice).collect();
            *schema.pointer_mut("/properties/probes")? =
                serde_json::json!({"type": "object", "properties": slices, "additionalProperties": false});
            schema
        }
        _ => (probes.iter().find(|probe| probe.name == name)?.schema)(),
    };
    schema.insert("title".into(), name.into());
    Some(schema)
}

/// Runs every probe, and fills the folder.
pub fn gather(repo: Repo, folder: Folder, settings: &Settings) -> io::Result<Audit> {
    gather_with(super::probes(), repo, folder, settings)
}

fn gather_with(probes: Vec<Probe>, repo: Repo, folder: Folder, settings: &Settings) -> io::Result<Audit> {
    let (now, started) = (SystemTime::now(), Instant::now());
    let (probes, folder): (Vec<_>, _) = (probes.into_iter().map(Arc::new).collect(), Arc::new(folder));
    let endings = runner::run(&probes, &Arc::new(repo), settings.use_cache.then_some(&folder), settings.limit);
    let (mut context, mut runs) =
        (Context { schema_version: SCHEMA_VERSION, failures: Vec::new(), probes: Map::new() }, Vec::new());
    for (probe, ending) in probes.iter().zip(endings) {
        let (raw, invalid) = (format!("raw/{}.json", probe.name), format!("raw/{}.json.invalid", probe.name));
        let text = ending.slice.as_ref().map(|(_, text)| text.as_str());
        // What an earlier run left must not pass for this one's.
        for (name, is_due) in
            [(&raw, ending.outcome != Outcome::Invalid), (&invalid, ending.outcome == Outcome::Invalid)]
        {
            match text.filter(|_| is_due) {
                Some(_) if ending.outcome == Outcome::CacheHit => {}
                Some(text) => folder.write(name, text.as_bytes())?,
                None => folder.remove(name)?,
            }
        }
        if let Some(entry) = &ending.entry {
            folder.write(&format!("cache/{}.json", probe.name), text::json(entry).as_bytes())?;
        }
        let output_digest = text.map(runner::digest);
        let slice = ending.slice.map(|(slice, _)| slice).filter(|_| ending.fault.is_none());
        runs.push(ProbeRun {
            name: probe.name,
            outcome: ending.outcome,
            milliseconds: ending.time.as_millis() as u64,
            output_digest,
            declared_inputs: probe.inputs.content.iter().chain(&probe.inputs.names).copied().collect(),
            confidence: slice.as_ref().and_then(|slice| slice["confidence"].as_str()).map(str::to_owned),
            warnings: slice.as_ref().and_then(|slice| slice["warnings"].as_array()).map_or(0, Vec::len),
            fault: ending.fault,
        });
        match slice {
            Some(slice) => context.probes.extend([(probe.name.to_owned(), slice)]),
            None if ending.outcome == Outcome::Skipped => {}
            None => context.failures.push(Failure { probe: probe.name, outcome: ending.outcome }),
        }
    }
    let yaml = crate::formats::document::to_yaml(&serde_json::to_value(context)?);
    folder.write(MAIN_FILE, yaml.as_bytes())?;
    let started_at = humantime::format_rfc3339_micros(now).to_string();
    let name = format!("runs/{}-{}.json", started_at.replace([':', '-'], ""), std::process::id());
    let (tool_version, milliseconds) = (env!("CARGO_PKG_VERSION"), started.elapsed().as_millis() as u64);
    let audit = Audit {
        schema_version: SCHEMA_VERSION,
        tool_version,
        started_at,
        milliseconds,
        context_digest: runner::digest(&yaml),
        probes: runs,
    };
    folder.write(&name, text::json(&audit).as_bytes()).map(|()| audit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::context::probe::Inputs;
    use crate::repo::context::{Place, reader::Reader};

    #[derive(Serialize, JsonSchema)]
    struct Facts {
        file: Place,
    }

    #[test]
    fn a_probe_that_panics_hangs_or_breaks_its_schema_costs_its_own_slice() {
        let scratch = tempfile::tempdir().unwrap();
        let good: fn(&Reader) -> Facts = |_| Facts { file: Place::of("/a") };
        let run = |others: [fn(&Reader) -> Facts; 3]| {
            let probes = ["panics", "hangs", "breaks", "works"].into_iter().zip(others.into_iter().chain([good]));
            let probes = probes.map(|(name, facts)| Probe::new(name, Inputs::default(), facts)).collect();
            let repo = Repo::new(crate::MemoryTree::default().build(), scratch.path(), &[]);
            let settings = Settings { use_cache: false, limit: Duration::from_secs(3) };
            gather_with(probes, repo, Folder::create(scratch.path(), &FOLDERS).unwrap(), &settings).unwrap()
        };
        run([good; 3]);
        let audit = run([
            |_| panic!("a fault in a probe"),
            |_| loop {
                std::thread::park()
            },
            |_| Facts { file: Place("/host/path".into()) },
        ]);
        let outcomes: Vec<_> = audit.probes.iter().map(|probe| probe.outcome).collect();
        assert_eq!(outcomes, [Outcome::Failed, Outcome::TimedOut, Outcome::Invalid, Outcome::Ran]);

        let mut raw: Vec<_> =
            scratch.path().join("raw").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
        raw.sort();
        assert_eq!(raw, ["breaks.json.invalid", "works.json"]);
        let yaml = std::fs::read_to_string(scratch.path().join(MAIN_FILE)).unwrap();
        assert!(yaml.contains("timed_out") && yaml.contains("  works:") && !yaml.contains("/host/path"), "{yaml}");
    }
}
