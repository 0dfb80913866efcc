//! Reads `node-scan.toml`, which lists what is denied and the exceptions with their reasons.
//!
//! `selectors` parses the values in a rule, `rule` matches a rule against a finding, `index` finds the rules to try, and
//! `write` produces TOML.

mod day;
mod index;
mod rule;
mod selectors;
pub(super) mod write;

use std::time::SystemTime;

use serde::Deserialize;
use toml::Spanned;

use day::Day;
pub(super) use index::RuleIndex;
pub(super) use rule::{Case, Rule, Through, Usage};
pub(crate) use selectors::PackagePattern;
use selectors::{Any, one_or_many};

use super::unread::Gap;
use super::{Error, Target};
use crate::limits;
use crate::support::text;

/// The rules of a policy file.
#[derive(Default)]
pub struct Policy {
    /// The name of the file, for messages.
    pub(super) file: String,
    pub(super) deny: Vec<Rule>,
    pub(super) allow: Vec<Rule>,
    /// The exceptions that name advisories. They are for `audit` alone, and no other exception excuses a finding of it.
    pub(super) allowed_advisories: Vec<Rule>,
    /// The exceptions that have expired.
    expired: Vec<Rule>,
    pub(super) functions: Vec<AffectedFunctions>,
    entries: Vec<String>,
    lock: Option<String>,
}

/// The functions that the user knows an advisory to be about.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table under [[advisory]]")]
pub(super) struct AffectedFunctions {
    pub id: String,
    #[serde(deserialize_with = "one_or_many")]
    pub functions: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub package: Vec<PackagePattern>,
    /// It is for the reader of the file.
    #[serde(default, rename = "reason")]
    _reason: String,
}

/// The policy file as TOML. The spans give each rule its line.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    version: Option<Spanned<i64>>,
    #[serde(deserialize_with = "one_or_many")]
    entry: Vec<String>,
    lock: Option<String>,
    deny: Vec<Spanned<Rule>>,
    allow: Vec<Spanned<Rule>>,
    advisory: Vec<AffectedFunctions>,
}

impl Policy {
    /// Parses a policy. `file` is the name that errors and results use for it. An error in the text starts with that
    /// name and the line. Exceptions that have expired by today excuse nothing.
    pub fn parse(bytes: &[u8], file: &str) -> Result<Self, Error> {
        if bytes.len() as u64 > limits::POLICY_BYTES {
            return Err(Error(format!("{file} is over the limit of {} bytes; use wider rules", limits::POLICY_BYTES)));
        }
        let source = text::decode(bytes);
        let line_ends: Vec<_> = source.match_indices('\n').map(|(at, _)| at).collect();
        let line = |offset: usize| 1 + line_ends.partition_point(|&end| end < offset);
        let fault = |line: usize, cause: &str| Error(format!("{file}:{line}: {cause}"));
        let document: Document = toml::from_str(&source).map_err(|error| {
            let cause = error.message().trim().replace('\n', "; ").replace("unknown field", "unknown key");
            let cause = cause.replace(
                "invalid type: map, expected a sequence",
                "a rule starts with [[deny]] or [[allow]], in double brackets",
            );
            fault(line(error.span().map_or(0, |span| span.start)), text::truncate(&cause, 400))
        })?;
        if let Some(version) = document.version.filter(|version| *version.get_ref() != 1) {
            return Err(fault(line(version.span().start), "this release reads version 1 only; upgrade node-scan"));
        }
        let rules = |tables: Vec<Spanned<Rule>>, is_exception: bool| {
            let mut rules = Vec::new();
            for table in tables {
                let start = table.span().start;
                let mut rule = table.into_inner();
                rule.line = line(start);
                if let Some(mistake) = rule.mistake(is_exception) {
                    return Err(fault(rule.line, mistake));
                }
                rules.push(rule);
            }
            Ok(rules)
        };
        let (deny, exceptions) = (rules(document.deny, false)?, rules(document.allow, true)?);
        let (allow, allowed_advisories) = exceptions.into_iter().partition(|rule| rule.advisory.is_empty());
        let (functions, entries) = (document.advisory, document.entry);
        let policy = Self {
            file: file.to_owned(),
            deny,
            allow,
            allowed_advisories,
            expired: Vec::new(),
            functions,
            entries,
            lock: document.lock,
        };
        Ok(policy.on(SystemTime::now()))
    }

    /// Sets aside the exceptions that have expired by a time.
    fn on(mut self, now: SystemTime) -> Self {
        let has_expired =
            |rule: &mut Rule| rule.expires.is_some_and(|day| Day::of(now).is_none_or(|today| day <= today));
        self.expired.extend(self.allow.extract_if(.., has_expired));
        self.expired.extend(self.allowed_advisories.extract_if(.., has_expired));
        self
    }

    /// Returns a warning for each expired exception of `audit`, or for each of `check`.
    pub(super) fn expiries(&self, of_audit: bool) -> impl Iterator<Item = Gap> {
        let own = self.expired.iter().filter(move |rule| rule.advisory.is_empty() != of_audit);
        own.filter_map(|rule| {
            let gap =
                Gap::plain(format!("the exception on line {} of the policy expired on {}", rule.line, rule.expires?));
            Some(gap.with_cure("renew or remove it"))
        })
    }

    /// Returns whether the policy has a `[[deny]]` rule.
    pub(crate) fn denies_anything(&self) -> bool {
        !self.deny.is_empty()
    }

    /// Returns whether a rule has the key `reach`, so that a check needs the answer of `reach`.
    pub fn uses_reach(&self) -> bool {
        self.deny.iter().chain(&self.allow).any(|rule| !rule.reach.is_empty())
    }

    /// Returns the file of accepted evidence that the policy names with its key `lock`, from the policy's own folder.
    pub fn lock(&self) -> Option<&str> {
        self.lock.as_deref()
    }

    /// Returns the entries that the policy names with its key `entry`.
    pub fn entries(&self) -> &[String] {
        &self.entries
    }

    /// Gives the version of Node of `node` to each target in the rules that states none.
    pub(crate) fn assume_node(&mut self, node: &Target) {
        let named = self.deny.iter_mut().chain(&mut self.allow).flat_map(|rule| &mut rule.target);
        named.filter_map(|target| target.0.as_mut()).for_each(|target| target.assume_node(node));
    }

    /// Returns the targets that `[[deny]]` rules name.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.deny.iter().flat_map(|rule| rule.target.iter()).filter_map(Any::one)
    }
}
