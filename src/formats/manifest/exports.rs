//! Reads the `exports` and `imports` fields, and finds the entry for a subpath as Node does.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::limits;
use crate::support::affixes::Affixes;

/// The value of `exports` or `imports`.
#[derive(Clone, Debug)]
pub struct Exports {
    /// Each subpath with its entry. If no subpaths are listed, the whole value is the entry of `.`.
    subpaths: Vec<(String, Entry)>,
    /// The indices of the subpaths without a `*`, sorted by their keys.
    exact: Vec<usize>,
    /// The indices of the subpaths with one `*`.
    patterns: Affixes<usize>,
}

/// What a subpath leads to, or any value nested in that.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// `null`, or any other value that is not a target.
    Blocked,
    Target(String),
    /// Alternatives, of which the first valid one is taken.
    Fallbacks(Vec<Entry>),
    /// Conditions, in their written order, which decides between them.
    Map(Vec<(String, Entry)>),
}

/// The entry that matches a subpath.
pub struct Match<'a> {
    pub key: &'a str,
    pub entry: &'a Entry,
    /// What the key's `*` stands for.
    pub star: Option<&'a str>,
}

impl From<Value> for Entry {
    fn from(value: Value) -> Self {
        match value {
            Value::String(target) => Self::Target(target),
            Value::Array(items) => Self::Fallbacks(items.into_iter().map(Self::from).collect()),
            Value::Object(fields) => Self::Map(fields.into_iter().map(|(key, value)| (key, value.into())).collect()),
            _ => Self::Blocked,
        }
    }
}

impl From<Value> for Exports {
    fn from(value: Value) -> Self {
        let subpaths = match Entry::from(value) {
            Entry::Map(entries) if entries.first().is_some_and(|(key, _)| key.starts_with(['.', '#'])) => entries,
            whole => vec![(".".to_owned(), whole)],
        };
        let (mut exact, mut patterns) = (Vec::new(), Affixes::default());
        for (index, (key, _)) in subpaths.iter().enumerate() {
            match key.split_once('*') {
                Some((before, after)) if !after.contains('*') => patterns.insert(before, after, index),
                None if !key.ends_with('/') => exact.push(index),
                _ => {}
            }
        }
        exact.sort_unstable_by_key(|&index| &subpaths[index].0);
        Self { subpaths, exact, patterns }
    }
}

impl<'de> Deserialize<'de> for Exports {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::from)
    }
}

impl Exports {
    /// Returns the entry with exactly that key, or else the matching pattern with the longest part before its `*`.
    pub fn find<'a>(&'a self, subpath: &'a str) -> Option<Match<'a>> {
        let (index, star) = match self.exact.binary_search_by_key(&subpath, |&index| &self.subpaths[index].0) {
            Ok(place) => (self.exact[place], None),
            Err(_) => {
                let (&index, star) = self.patterns.matching(subpath).find(|(_, star)| !star.is_empty())?;
                (index, Some(star))
            }
        };
        let (key, entry) = &self.subpaths[index];
        Some(Match { key, entry, star })
    }

    /// Returns every target under any condition, as its key, itself and the conditions that lead to it. One target with
    /// a `*` is listed for at most [`limits::EXPORT_STAR_KEYS`] keys.
    pub fn targets(&self) -> Vec<(&str, &str, Vec<&str>)> {
        let mut targets = Vec::new();
        let mut repeats = FxHashMap::<&str, usize>::default();
        for (key, entry) in &self.subpaths {
            entry.each_target(&mut Vec::new(), &mut |target, conditions| {
                let count = repeats.entry(target).or_default();
                *count += 1;
                if *count <= limits::EXPORT_STAR_KEYS || !target.contains('*') {
                    targets.push((key.as_str(), target, conditions.to_vec()));
                }
            });
        }
        targets
    }
}

impl Entry {
    /// Visits every target under any condition, with the conditions that lead to it.
    fn each_target<'a>(&'a self, conditions: &mut Vec<&'a str>, visit: &mut impl FnMut(&'a str, &[&'a str])) {
        match self {
            Self::Blocked => {}
            Self::Target(target) => visit(target, conditions),
            Self::Fallbacks(entries) => {
                for entry in entries {
                    entry.each_target(conditions, visit);
                }
            }
            Self::Map(entries) => {
                for (condition, entry) in entries {
                    conditions.push(condition);
                    entry.each_target(conditions, visit);
                    conditions.pop();
                }
            }
        }
    }
}
