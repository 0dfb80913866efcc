//! Runs each probe on a thread of its own, or takes its slice from the cache.
//!
//! A probe that panics or runs too long loses only its own slice.

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use schemars::JsonSchema;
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

// No run ends as `Invalid`, because a slice is serialised from the types that its schema is derived from. The word is
// part of the published schemas, so it stays.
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

/// The content of `cache/<probe>.json`. The cached slice itself is the file in `raw/`.
#[derive(Serialize, Deserialize)]
pub(super) struct CacheEntry {
    /// The result of [`Probe::cache_key`], which covers the other two fields as well as the inputs.
    key: String,
    /// The paths and patterns that the probe looked up when it ran.
    asked: BTreeSet<String>,
    output_digest: String,
}

/// A probe's slice, both parsed and as the text of its file in `raw/`.
pub(super) struct RawSlice {
    pub value: Value,
    pub text: String,
}

/// How one probe ended.
pub(super) struct ProbeResult {
    pub outcome: Outcome,
    pub time: Duration,
    pub slice: Option<RawSlice>,
    /// The entry to write, if the probe ran and its slice may be cached.
    pub cache_entry: Option<CacheEntry>,
}

impl ProbeResult {
    fn new(outcome: Outcome, slice: Option<RawSlice>) -> Self {
        Self { outcome, time: Duration::ZERO, slice, cache_entry: None }
    }
}

/// Returns the digest of a text as `sha256:<hex>`.
pub(super) fn digest(text: &str) -> String {
    format!("sha256:{}", Digest::of(text.as_bytes()).hex())
}

/// Returns the slice of an earlier run, or `None` if an input has changed or either of its two files was altered.
fn cached(probe: &Probe, repo: &Repo, folder: &Folder) -> Option<RawSlice> {
    let read = |subfolder: &str| folder.read(&format!("{subfolder}/{}.json", probe.name), limits::LOCKFILE_BYTES);
    let entry: CacheEntry = serde_json::from_slice(&read("cache")?).ok()?;
    let text = String::from_utf8(read("raw")?).ok()?;
    if entry.output_digest != digest(&text) || entry.key != probe.cache_key(repo, &entry.asked, &entry.output_digest) {
        return None;
    }
    Some(RawSlice { value: serde_json::from_str(&text).ok()?, text })
}

/// Returns whether a path may hold a credential. A path that a file names but that does not exist can really be a URL
/// with a password.
fn may_be_secret(repo: &Repo, path: &str) -> bool {
    repo.tree.file(path).is_none() && (path.contains([':', '?', '=']) || redact::tokens(path) != path)
}

fn run_one(probe: &Probe, repo: &Repo, cache: Option<&Folder>) -> ProbeResult {
    if probe.needs_node && repo.main_project().is_none() {
        return ProbeResult::new(Outcome::Skipped, None);
    }
    if let Some(slice) = cache.and_then(|folder| cached(probe, repo, folder)) {
        return ProbeResult::new(Outcome::CacheHit, Some(slice));
    }
    let reader = Reader::new(repo);
    let value = (probe.run)(&reader);
    let text = text::json(&value);
    let asked = reader.asked.take();
    // An entry lists the paths as they are, so none is written if one of them may be a secret.
    let mut cache_entry = None;
    if !asked.iter().any(|path| may_be_secret(repo, path)) {
        let output_digest = digest(&text);
        cache_entry = Some(CacheEntry { key: probe.cache_key(repo, &asked, &output_digest), asked, output_digest });
    }
    ProbeResult { cache_entry, ..ProbeResult::new(Outcome::Ran, Some(RawSlice { value, text })) }
}

/// Runs the probes in parallel, and returns their results in the same order.
///
/// A thread cannot be stopped, so one that runs past `limit` is left behind. That is safe because it writes no file.
pub(super) fn run(
    probes: &[Arc<Probe>],
    repo: &Arc<Repo>,
    cache: Option<&Arc<Folder>>,
    limit: Duration,
) -> Vec<ProbeResult> {
    let started = Instant::now();
    let mut receivers = Vec::new();
    for probe in probes {
        let (sender, receiver) = mpsc::channel();
        let (probe, repo, cache) = (probe.clone(), repo.clone(), cache.cloned());
        let thread = std::thread::Builder::new()
            .name(format!("worker {}", probe.name))
            .stack_size(limits::WORKER_STACK_BYTES as usize);
        // A thread that panics or cannot start drops its sender, which the receiver sees as a failure.
        let _ = thread.spawn(move || {
            let result = run_one(&probe, &repo, cache.as_deref());
            let _ = sender.send(ProbeResult { time: started.elapsed(), ..result });
        });
        receivers.push(receiver);
    }
    let wait = |receiver: mpsc::Receiver<ProbeResult>| {
        receiver.recv_timeout(limit.saturating_sub(started.elapsed())).unwrap_or_else(|error| {
            let outcome = if error == mpsc::RecvTimeoutError::Timeout { Outcome::TimedOut } else { Outcome::Failed };
            ProbeResult { time: started.elapsed(), ..ProbeResult::new(outcome, None) }
        })
    };
    receivers.into_iter().map(wait).collect()
}
