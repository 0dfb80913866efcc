//! Reads the `exports` and `imports` fields, and finds the entry for a subpath as Node does.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The value of `exports` or `imports`, or any entry nested in it.
#[derive(Clone, Debug, PartialEq)]
pub enum Exports {
    /// `null`, or any other value that is not a target.
    Blocked,
    Target(String),
    /// Alternatives, of which the first valid one is taken.
    Fallbacks(Vec<Exports>),
    /// Subpaths or conditions, in their written order, which decides between conditions.
    Map(Vec<(String, Exports)>),
}

/// The entry that matches a subpath.
pub struct Match<'a> {
    pub key: &'a str,
    pub entry: &'a Exports,
    /// What the key's `*` stands for.
    pub star: Option<&'a str>,
}

impl From<Value> for Exports {
    fn from(value: Value) -> Self {
        match value {
            Value::String(target) => Self::Target(target),
            Value::Array(items) => Self::Fallbacks(items.into_iter().map(Self::from).collect()),
            Value::Object(fields) => Self::Map(fields.into_iter().map(|(key, value)| (key, value.into())).collect()),
            _ => Self::Blocked,
        }
    }
}

impl<'de> Deserialize<'de> for Exports {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::from)
    }
}

impl Exports {
    /// Each subpath with its entry. Without any, the whole is the entry of `.`.
    /// Returns each subpath with its entry. If no subpaths are listed, the whole value is the entry of `.`.
    pub fn subpaths(&self) -> impl Iterator<Item = (&str, &Self)> {
        let is_subpath = |(key, _): &(String, Self)| key.starts_with(['.', '#']);
        let (listed, whole) = match self {
            Self::Map(entries) if entries.first().is_some_and(is_subpath) => (&entries[..], None),
            _ => (&[][..], Some((".", self))),
        };
        listed.iter().map(|(key, entry)| (key.as_str(), entry)).chain(whole)
    }

    /// Returns the entry with exactly that key, or else the matching pattern with the longest part before its `*`.
    pub fn find<'a>(&'a self, subpath: &'a str) -> Option<Match<'a>> {
        let is_exact = |key: &str| key == subpath && !key.contains('*') && !key.ends_with('/');
        if let Some((key, entry)) = self.subpaths().find(|(key, _)| is_exact(key)) {
            return Some(Match { key, entry, star: None });
        }
        let patterns = self.subpaths().filter_map(|(key, entry)| {
            let (before, after) = key.split_once('*').filter(|(_, after)| !after.contains('*'))?;
            let star = subpath.strip_prefix(before)?.strip_suffix(after).filter(|star| !star.is_empty())?;
            Some((before.len(), Match { key, entry, star: Some(star) }))
        });
        patterns.min_by_key(|(fixed, found)| std::cmp::Reverse((*fixed, found.key.len()))).map(|(_, found)| found)
    }

    /// Visits every target under any condition, with the conditions that lead to it.
    pub fn each_target<'a>(&'a self, conditions: &mut Vec<&'a str>, visit: &mut impl FnMut(&'a str, &[&'a str])) {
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
