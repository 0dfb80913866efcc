//! Finds what has changed since an earlier record.
//!
//! Each record stores a digest of every file, line, fact and behavior. A later run compares its own digests with those,
//! so it needs no git history.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{Algorithm, DiffOp};

use super::behaviors::{self, Anchor, Behavior, BehaviorKind, Change};
use super::program::Program;
use super::source::{Cite, Source};
use crate::input::Tree;
use crate::support::digest::Digest;
use crate::support::path;

/// Rises with each release that may give other facts for the same code.
pub const ANALYSIS: u32 = 3;

/// The digests that a later run compares with.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Basis {
    /// The revision of the analysis that made the digests. It is missing for the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub analysis: Option<u32>,
    pub files: BTreeMap<String, FileMark>,
    /// A short digest of each fact, without its line numbers.
    pub facts: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FileMark {
    /// It is missing if the file could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// Three bytes of the SHA-256 of each line, in base64, where the file was read as text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub lines: String,
}

/// A behavior in the index.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Indexed {
    pub id: String,
    pub kind: BehaviorKind,
    pub anchor: Anchor,
    /// A short digest of the behavior's facts and code, without line numbers.
    pub digest: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
}

/// The parts of a `record.json` that a later run reads.
#[derive(Deserialize)]
pub struct Previous {
    pub repository: String,
    pub commit: String,
    pub behaviors: Vec<Indexed>,
    pub basis: Basis,
}

#[derive(Serialize, JsonSchema)]
pub struct Drift {
    /// The commit of the previous record.
    pub since: String,
    pub files: BTreeMap<String, Change>,
    pub facts: BTreeMap<String, Change>,
}

/// Collects the digests of this run, and compares them with those of the previous record.
pub struct Ledger<'p> {
    pub previous: Option<&'p Previous>,
    pub basis: Basis,
    /// For each changed file, the lines that are new or next to a deletion.
    touched: BTreeMap<String, BTreeSet<u32>>,
}

fn to_json(fact: &impl Serialize) -> Value {
    serde_json::to_value(fact).expect("a fact is plain data")
}

/// Removes the line numbers and evidence from a fact. Values that come from the codebase stay whole.
fn remove_places(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_places),
        Value::Object(fields) => {
            let is_cite = fields.contains_key("file");
            fields.retain(|key, _| !(is_cite && key == "line") && key != "evidence");
            for (_, field) in fields.iter_mut().filter(|(key, _)| !matches!(&***key, "value" | "default" | "schema")) {
                remove_places(field);
            }
        }
        _ => {}
    }
}

/// Returns a short digest of a fact and some `extra` text, which stays the same when the fact moves to another line.
fn fingerprint(mut fact: Value, extra: &str) -> String {
    remove_places(&mut fact);
    let text = serde_json::to_string(&fact).expect("a fact is plain data") + extra;
    Digest::of(text.as_bytes()).hex()[..12].to_owned()
}

/// Returns the fingerprint of each behavior together with the masked code that it is made of.
fn behavior_fingerprints(program: &Program, all: &[Behavior]) -> Vec<String> {
    let sources: Vec<_> = program.modules.iter().map(|module| &module.source).collect();
    // Many behaviors share the same code, so each span is hashed once.
    let spans: FxHashSet<_> = all.iter().flat_map(|behavior| &behavior.code).collect();
    let hash = |(file, span): &(usize, Range<usize>)| {
        Digest::of(sources[*file].masked_cow(span.clone()).replace('\r', "").as_bytes()).hex()
    };
    let digests: FxHashMap<_, _> = spans.into_par_iter().map(|span| (span, hash(span))).collect();
    let code = |behavior: &Behavior| behavior.code.iter().map(|span| &*digests[span]).collect::<String>();
    all.par_iter().map(|behavior| fingerprint(to_json(behavior), &code(behavior))).collect()
}

/// Returns the first three bytes of the digest of each masked line.
fn line_marks(source: &Source) -> Vec<u8> {
    let digests = source.lines().map(|line| Digest::of(source.masked_cow(line).as_bytes()));
    digests.flat_map(|Digest([a, b, c, ..])| [a, b, c]).collect()
}

/// Compares the line marks of two versions of a file. Returns the new lines, and those next to a deletion.
fn touched_lines(old: &[u8], new: &[u8]) -> BTreeSet<u32> {
    let steps = similar::capture_diff_slices(Algorithm::Patience, old.as_chunks::<3>().0, new.as_chunks::<3>().0);
    let lines = steps.into_iter().flat_map(|step| match step {
        DiffOp::Equal { .. } => 0..0,
        DiffOp::Delete { new_index, .. } => new_index..new_index + 2,
        _ => step.new_range().start + 1..step.new_range().end + 1,
    });
    lines.map(|line| line as u32).collect()
}

/// Returns the old entry of each behavior, if it has one, and takes those entries out of `old`.
fn match_behaviors<'p>(old: &mut [Option<&'p Indexed>], all: &[Behavior]) -> Vec<Option<&'p Indexed>> {
    let mut matched = vec![None; all.len()];
    // Each key is looser than the one before. The last finds an export that has moved, if its name leaves no doubt.
    let keys: [fn(&Anchor) -> String; 3] = [
        |anchor| format!("{} {}", anchor.key(), anchor.at.file),
        Anchor::key,
        |anchor| format!("{} {}", anchor.kind, anchor.name),
    ];
    for (round, key) in keys.into_iter().enumerate() {
        let mut groups = BTreeMap::<String, (Vec<usize>, Vec<usize>)>::new();
        for (index, entry) in old.iter().enumerate().filter_map(|(index, entry)| Some((index, (*entry)?))) {
            groups.entry(key(&entry.anchor)).or_default().0.push(index);
        }
        for (index, behavior) in all.iter().enumerate().filter(|(index, _)| matched[*index].is_none()) {
            groups.entry(key(&behavior.anchor)).or_default().1.push(index);
        }
        for (before, now) in groups.into_values() {
            if round < 2 || before.len() == 1 && now.len() == 1 {
                for (before, now) in before.into_iter().zip(now) {
                    matched[now] = old[before].take();
                }
            }
        }
    }
    matched
}

/// Returns the keys that were added, changed or removed between two maps.
fn changes<T>(
    old: &BTreeMap<String, T>,
    new: &BTreeMap<String, T>,
    same: impl Fn(&T, &T) -> bool,
) -> BTreeMap<String, Change> {
    let change = |key: &String| match (old.get(key), new.get(key)) {
        (Some(old), Some(new)) => (!same(old, new)).then_some(Change::Changed),
        (old, _) => Some(if old.is_some() { Change::Removed } else { Change::Added }),
    };
    old.keys().chain(new.keys()).filter_map(|key| Some((key.clone(), change(key)?))).collect()
}

impl<'p> Ledger<'p> {
    pub fn new(previous: Option<&'p Previous>) -> Self {
        Self { previous, basis: Basis { analysis: Some(ANALYSIS), ..Basis::default() }, touched: BTreeMap::new() }
    }

    /// Hashes each file of the tree, and each line of those that have a source.
    pub fn add_files<'s>(&mut self, tree: &Tree, sources: impl Iterator<Item = &'s Source>) {
        let sources: BTreeMap<_, _> = sources.map(|source| (&*source.path, source)).collect();
        let hashed = tree.files().par_iter().map(|file| {
            let sha256 = tree.open(file).and_then(|opened| opened.map()).ok().map(|bytes| Digest::of(&bytes).hex());
            let marks = sources.get(&*file.path).copied().map(line_marks).unwrap_or_default();
            (path::relative(&file.path), sha256, marks)
        });
        for (file, sha256, marks) in hashed.collect::<Vec<_>>() {
            if let Some(before) = self.previous.map(|previous| previous.basis.files.get(file))
                && before.is_none_or(|before| before.sha256 != sha256)
            {
                let old = before.and_then(|before| STANDARD.decode(&before.lines).ok()).unwrap_or_default();
                self.touched.insert(file.to_owned(), touched_lines(&old, &marks));
            }
            self.basis.files.insert(file.to_owned(), FileMark { sha256, lines: STANDARD.encode(marks) });
        }
    }

    /// Returns whether a file was added or changed. Without a previous record, everything is new.
    pub fn is_new_file(&self, file: &str) -> bool {
        self.previous.is_none() || self.touched.contains_key(file)
    }

    /// Returns whether the line at `at`, or one of the `more_lines` after it, has been touched.
    pub fn is_new(&self, at: &Cite, more_lines: u32) -> bool {
        let overlaps = |lines: &BTreeSet<u32>| lines.range(at.line..=at.line + more_lines).next().is_some();
        self.previous.is_none() || self.touched.get(&at.file).is_some_and(overlaps)
    }

    /// Notes a fact together with some `extra` text, and returns whether it is new or changed.
    pub fn note(&mut self, label: String, fact: &impl Serialize, extra: &str) -> bool {
        self.insert(label, fingerprint(to_json(fact), extra))
    }

    /// Stores a fingerprint, and returns whether it is new or changed. A label that is taken gets a number.
    fn insert(&mut self, label: String, digest: String) -> bool {
        let mut labels = std::iter::once(label.clone()).chain((2..).map(|repeat| format!("{label} ({repeat})")));
        let label = labels.find(|label| !self.basis.facts.contains_key(label)).expect("the labels never end");
        let is_new = self.previous.is_none_or(|previous| previous.basis.facts.get(&label) != Some(&digest));
        self.basis.facts.insert(label, digest);
        is_new
    }

    /// Notes each of the facts, and keeps only those that are new or changed.
    pub fn filter<T: Serialize + Sync>(&mut self, facts: &mut Vec<T>, label: impl Fn(&T) -> String) {
        let digests: Vec<_> = facts.par_iter().map(|fact| fingerprint(to_json(fact), "")).collect();
        let mut digests = digests.into_iter();
        facts.retain(|fact| self.insert(label(fact), digests.next().expect("each fact has a digest")));
    }

    /// Gives each behavior its id and its change, and returns the index, which also lists the removed behaviors.
    pub fn index(&self, program: &Program, all: &mut [Behavior]) -> Vec<Indexed> {
        let old = self.previous.iter().flat_map(|previous| &previous.behaviors);
        let mut old: Vec<_> = old.filter(|entry| entry.change != Some(Change::Removed)).map(Some).collect();
        let mut taken: BTreeSet<_> = old.iter().flatten().map(|entry| entry.id.clone()).collect();
        let matched = match_behaviors(&mut old, all);
        let digests = behavior_fingerprints(program, all);
        let mut index = Vec::new();
        for ((behavior, before), digest) in all.iter_mut().zip(matched).zip(digests) {
            let (id, change) = match before {
                Some(before) if before.digest == digest => (before.id.clone(), Change::Unchanged),
                Some(before) => (before.id.clone(), Change::Changed),
                None => (behaviors::new_id(&behavior.anchor, &mut taken), Change::Added),
            };
            behavior.id = id.clone();
            behavior.change = self.previous.is_some().then_some(change);
            let anchor = behavior.anchor.clone();
            index.push(Indexed { id, kind: behavior.kind, anchor, digest, change: behavior.change });
        }
        index.extend(old.into_iter().flatten().map(|gone| Indexed { change: Some(Change::Removed), ..gone.clone() }));
        index
    }

    /// Returns the files and facts that have changed, or `None` without a previous record.
    pub fn drift(&self) -> Option<Drift> {
        let previous = self.previous?;
        Some(Drift {
            since: previous.commit.clone(),
            files: changes(&previous.basis.files, &self.basis.files, |old, new| old.sha256 == new.sha256),
            facts: changes(&previous.basis.facts, &self.basis.facts, String::eq),
        })
    }
}
