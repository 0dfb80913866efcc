//! Runs the probes side by side, each from its cache if it can be, and each at its own risk.

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::probe::Probe;
use super::reader::Reader;
use crate::limits;
use crate::record::vocabulary;
use crate::repo::checkout::Repo;
use crate::support::digest::Digest;
use crate::support::store::Folder;
use crate::support::{redact, text};
use schemars::JsonSchema;

vocabulary! {
    Outcome {
        Ran = "ran",
        CacheHit = "cache_hit",
        Skipped = "skipped",
        Failed = "failed",
        TimedOut = "timed_out",
        Invalid = "invalid",
    }
}

/// What `cache/<probe>.json` holds. The slice itself is the one in `raw/`.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    key: String,
    asked: BTreeSet<String>,
    output_digest: String,
}

pub(super) struct Ending {
    pub outcome: Outcome,
    pub time: Duration,
    /// The slice, and its text as it is written.
    pub slice: Option<(Value, String)>,
    pub entry: Option<Entry>,
    /// Why it is invalid.
    pub fault: Option<String>,
}

impl Ending {
    fn without_slice(outcome: Outcome) -> Self {
        Self { outcome, time: Duration::ZERO, slice: None, entry: None, fault: None }
    }
}

pub(super) fn digest(text: &str) -> String {
    format!("sha256:{}", Digest::of(text.as_bytes()).hex())
}

fn cached(probe: &Probe, repo: &Repo, folder: &Folder) -> Option<(Value, String)> {
    let read = |name: &str| {
        String::from_utf8(folder.read(&format!("{name}/{}.json", probe.name), limits::LOCKFILE_BYTES)?).ok()
    };
    let (entry, text): (Entry, _) = (serde_json::from_str(&read("cache")?).ok()?, read("raw")?);
    (entry.output_digest == digest(&text) && entry.key == probe.key(repo, &entry.asked)).then_some(())?;
    Some((serde_json::from_str(&text).ok()?, text))
}

/// The first place at which a slice breaks its schema. It names no value.
fn fault(probe: &Probe, slice: &Value) -> Option<String> {
    let validator = jsonschema::draft202012::new((probe.schema)().as_value()).expect("a derived schema is valid");
    validator.validate(slice).err().map(|error| format!("{} breaks {}", error.instance_path(), error.schema_path()))
}

fn run_one(probe: &Probe, repo: &Repo, cache: Option<&Folder>) -> Ending {
    if probe.needs_node && repo.main_project().is_none() {
        return Ending::without_slice(Outcome::Skipped);
    }
    if let Some(slice) =
        cache.and_then(|folder| cached(probe, repo, folder)).filter(|(slice, _)| fault(probe, slice).is_none())
    {
        return Ending { slice: Some(slice), ..Ending::without_slice(Outcome::CacheHit) };
    }
    let reader = Reader::new(repo);
    let slice = (probe.run)(&reader);
    let (text, fault, asked) = (text::json(&slice), fault(probe, &slice), reader.asked.take());
    // A path that a file names and that is not there may be a URL with a password, so then nothing is kept.
    let is_plain = |place: &String| {
        repo.tree.file(place).is_some() || !place.contains([':', '?', '=']) && redact::tokens(place) == *place
    };
    let entry = (fault.is_none() && asked.iter().all(is_plain)).then(|| Entry {
        key: probe.key(repo, &asked),
        asked,
        output_digest: digest(&text),
    });
    let outcome = if fault.is_some() { Outcome::Invalid } else { Outcome::Ran };
    Ending { outcome, time: Duration::ZERO, slice: Some((slice, text)), entry, fault }
}

/// The endings in the order of the probes. A thread cannot be stopped, so one that runs past `limit` is left behind; it writes nothing.
pub(super) fn run(
    probes: &[Arc<Probe>],
    repo: &Arc<Repo>,
    cache: Option<&Arc<Folder>>,
    limit: Duration,
) -> Vec<Ending> {
    let started = Instant::now();
    let start = |probe: &Arc<Probe>| {
        let (sender, receiver) = mpsc::channel();
        let (probe, repo, cache) = (probe.clone(), repo.clone(), cache.cloned());
        let thread = std::thread::Builder::new()
            .name(format!("worker {}", probe.name))
            .stack_size(limits::WORKER_STACK_BYTES as usize);
        // A thread that panics, or cannot start, drops its sender.
        let _ = thread.spawn(move || {
            let ending = run_one(&probe, &repo, cache.as_deref());
            let _ = sender.send(Ending { time: started.elapsed(), ..ending });
        });
        receiver
    };
    let wait = |receiver: mpsc::Receiver<Ending>| {
        receiver.recv_timeout(limit.saturating_sub(started.elapsed())).unwrap_or_else(|error| {
            let outcome = if error == mpsc::RecvTimeoutError::Timeout { Outcome::TimedOut } else { Outcome::Failed };
            Ending { time: started.elapsed(), ..Ending::without_slice(outcome) }
        })
    };
    probes.iter().map(start).collect::<Vec<_>>().into_iter().map(wait).collect()
}
