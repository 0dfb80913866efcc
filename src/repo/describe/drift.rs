//! What has changed since an earlier record. That record alone tells, so no history is needed.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{Algorithm, DiffOp};

use super::behaviors::{self, Anchor, Behavior, BehaviorKind, Change};
use super::program::Program;
use super::source::{Cite, Source};
use crate::support::digest::Digest;
use crate::support::path;

/// What a later run compares with.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Basis {
    pub files: BTreeMap<String, FileMark>,
    /// A short digest of each fact, without its line numbers.
    pub facts: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FileMark {
    /// Of a file that could not be read, there is none.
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
    /// Of its facts and its code, without line numbers.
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

pub struct Ledger<'p> {
    pub previous: Option<&'p Previous>,
    pub basis: Basis,
    /// The lines of each changed file that are new, or beside which some are gone.
    touched: BTreeMap<String, BTreeSet<u32>>,
}

fn fingerprint(fact: &impl Serialize, more: &str) -> String {
    fn unplace(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(unplace),
            Value::Object(fields) => {
                let is_cite = fields.contains_key("file");
                fields.retain(|key, _| !(is_cite && key == "line") && key != "evidence");
                fields
                    .iter_mut()
                    .filter(|(key, _)| !matches!(key.as_str(), "value" | "default" | "schema"))
                    .for_each(|(_, field)| unplace(field));
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(fact).expect("a fact is plain data");
    unplace(&mut value);
    Digest::of(format!("{value}{more}").as_bytes()).hex()[..12].to_owned()
}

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
        Self { previous, basis: Basis::default(), touched: BTreeMap::new() }
    }

    pub fn add_file(&mut self, rooted: &str, sha256: Option<String>, source: Option<&Source>) {
        let file = path::relative(rooted);
        let marks =
            source.into_iter().flat_map(|source| source.lines().map(|line| Digest::of(source.masked(line).as_bytes())));
        let marks: Vec<u8> = marks.flat_map(|digest| digest.0.into_iter().take(3)).collect();
        let before = self.previous.map(|previous| previous.basis.files.get(file));
        if let Some(before) = before.filter(|before| before.is_none_or(|before| before.sha256 != sha256)) {
            let old = before.and_then(|before| STANDARD.decode(&before.lines).ok()).unwrap_or_default();
            let lines =
                similar::capture_diff_slices(Algorithm::Patience, old.as_chunks::<3>().0, marks.as_chunks::<3>().0)
                    .into_iter()
                    .flat_map(|step| match step {
                        DiffOp::Equal { .. } => 0..0,
                        DiffOp::Delete { new_index, .. } => new_index..new_index + 2,
                        _ => step.new_range().start + 1..step.new_range().end + 1,
                    });
            self.touched.insert(file.to_owned(), lines.map(|line| line as u32).collect());
        }
        self.basis.files.insert(file.to_owned(), FileMark { sha256, lines: STANDARD.encode(marks) });
    }

    /// Without a previous record, everything is new.
    pub fn is_new_file(&self, file: &str) -> bool {
        self.previous.is_none() || self.touched.contains_key(file)
    }

    pub fn is_new(&self, at: &Cite, more_lines: u32) -> bool {
        self.previous.is_none()
            || self
                .touched
                .get(&at.file)
                .is_some_and(|lines| lines.range(at.line..=at.line + more_lines).next().is_some())
    }

    /// Notes a fact, and says whether it is new or changed.
    pub fn note(&mut self, label: String, fact: &impl Serialize, more: &str) -> bool {
        let mut labels = std::iter::once(label.clone()).chain((2..).map(|repeat| format!("{label} ({repeat})")));
        let (label, digest) = (
            labels.find(|label| !self.basis.facts.contains_key(label)).expect("the labels never end"),
            fingerprint(fact, more),
        );
        let is_new = self.previous.is_none_or(|previous| previous.basis.facts.get(&label) != Some(&digest));
        self.basis.facts.insert(label, digest);
        is_new
    }

    /// Keeps those that are new or changed.
    pub fn sift<T: Serialize>(&mut self, facts: &mut Vec<T>, label: impl Fn(&T) -> String) {
        facts.retain(|fact| self.note(label(fact), fact, ""));
    }

    /// Gives each behavior its id and its change. The index also has those that are gone.
    pub fn index(&self, program: &Program, all: &mut [Behavior]) -> Vec<Indexed> {
        let mut old: Vec<_> = self
            .previous
            .iter()
            .flat_map(|previous| &previous.behaviors)
            .filter(|it| it.change != Some(Change::Removed))
            .map(Some)
            .collect();
        let mut taken: BTreeSet<_> = old.iter().flatten().map(|it| it.id.clone()).collect();
        let mut matched = vec![None; all.len()];
        // An export that has moved to another file is the same one, if its name leaves no doubt.
        let keys: [fn(&Anchor) -> String; 3] =
            [|it| format!("{} {}", it.key(), it.at.file), Anchor::key, |it| format!("{} {}", it.kind, it.name)];
        for (round, key) in keys.into_iter().enumerate() {
            let mut groups = BTreeMap::<String, [Vec<usize>; 2]>::new();
            old.iter()
                .enumerate()
                .filter_map(|(place, it)| Some((place, (*it)?)))
                .for_each(|(place, it)| groups.entry(key(&it.anchor)).or_default()[0].push(place));
            all.iter()
                .enumerate()
                .filter(|(place, _)| matched[*place].is_none())
                .for_each(|(place, it)| groups.entry(key(&it.anchor)).or_default()[1].push(place));
            for [before, now] in
                groups.into_values().filter(|[before, now]| round < 2 || before.len() == 1 && now.len() == 1)
            {
                before.into_iter().zip(now).for_each(|(before, now)| matched[now] = old[before].take());
            }
        }
        // Many behaviors share the same code.
        let mut digests = BTreeMap::new();
        let entry = |(behavior, before): (&mut Behavior, Option<&Indexed>)| {
            let code = behavior.code.iter().map(|(file, span)| {
                let digest = || {
                    Digest::of(program.modules[*file].source.masked(span.clone()).replace('\r', "").as_bytes()).hex()
                };
                digests.entry((*file, span.start, span.end)).or_insert_with(digest).clone()
            });
            let digest = fingerprint(&behavior, &code.collect::<String>());
            behavior.id =
                before.map_or_else(|| behaviors::new_id(&behavior.anchor, &mut taken), |before| before.id.clone());
            behavior.change = self.previous.map(|_| {
                before.map_or(
                    Change::Added,
                    |before| if before.digest == digest { Change::Unchanged } else { Change::Changed },
                )
            });
            Indexed {
                id: behavior.id.clone(),
                kind: behavior.kind,
                anchor: behavior.anchor.clone(),
                digest,
                change: behavior.change,
            }
        };
        let present: Vec<_> = all.iter_mut().zip(matched).map(entry).collect();
        present
            .into_iter()
            .chain(old.into_iter().flatten().map(|gone| Indexed { change: Some(Change::Removed), ..gone.clone() }))
            .collect()
    }

    pub fn drift(&self) -> Option<Drift> {
        let previous = self.previous?;
        Some(Drift {
            since: previous.commit.clone(),
            files: changes(&previous.basis.files, &self.basis.files, |old, new| old.sha256 == new.sha256),
            facts: changes(&previous.basis.facts, &self.basis.facts, String::eq),
        })
    }
}
