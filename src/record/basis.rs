//! The fields that all kinds of record share: the reason, the confidence, the trace and the owning package.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Reason, Scope};
use crate::support::redact;

/// Why a record exists, how sure the scanner is of it, and the steps that led to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Basis {
    pub reason: Reason,
    pub confidence: Confidence,
    pub resolver_trace: Trace,
}

impl Basis {
    pub fn new(reason: Reason, confidence: Confidence, resolver_trace: Trace) -> Self {
        Self { reason, confidence, resolver_trace }
    }
}

/// The package that owns a record's `path` or `from`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Owner {
    /// `name@version`, or the name alone where the package has no version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
}

impl Owner {
    /// Returns the same package without scopes, for the records that do not carry them.
    pub fn without_scopes(&self) -> Self {
        Self { package: self.package.clone(), scopes: Vec::new() }
    }
}

/// How sure the scanner is of a record: a number from 0.4 to 1, in steps of 0.01.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "f64", try_from = "f64")]
#[schemars(extend("minimum" = 0.4, "maximum" = 1))]
pub struct Confidence(u8);

impl Confidence {
    /// The input states it.
    pub const CERTAIN: Self = Self(100);
    /// The API or target is certain, but it is not known that the code runs.
    pub const HIGH: Self = Self(90);
    /// The evidence is direct but incomplete, such as a package's path in the text of a bundle.
    pub const STRONG: Self = Self(80);
    /// The target comes from a pattern or a convention.
    pub const LIKELY: Self = Self(75);
    /// The file is a bundle, but no source map was loaded for it.
    pub const FAIR: Self = Self(70);
    /// The target is unknown, or the evidence is indirect.
    pub const WEAK: Self = Self(60);
    /// The file is a bundle whose source map was too large to read.
    pub const UNREAD_MAP: Self = Self(51);
}

impl From<Confidence> for f64 {
    fn from(confidence: Confidence) -> f64 {
        f64::from(confidence.0) / 100.0
    }
}

impl TryFrom<f64> for Confidence {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if !(0.4..=1.0).contains(&value) {
            return Err(format!("confidence {value} is not within 0.4 to 1"));
        }
        Ok(Self((value * 100.0).round() as u8))
    }
}

/// The kind of a step in a [`Trace`]. The prefixes are chosen so that sorting them gives the order of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Bundle,
    File,
    Lockfile,
    Manifest,
    Map,
    Property,
    Signature,
    Source,
    Specifier,
    Resolver,
    Target,
    Use,
}

impl Step {
    fn prefix(self) -> &'static str {
        match self {
            Self::Bundle => "bundle:",
            Self::File => "file:",
            Self::Lockfile => "lockfile:",
            Self::Manifest => "manifest:",
            Self::Map => "map:",
            Self::Property => "property:",
            Self::Signature => "signature:",
            Self::Source => "source:",
            Self::Specifier => "specifier:",
            Self::Resolver => "step:",
            Self::Target => "target:",
            Self::Use => "use:",
        }
    }
}

/// The steps that led to a record. The list is sorted, is never empty, and holds no repeats or credentials.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(extend("minItems" = 1, "uniqueItems" = true))]
pub struct Trace(Vec<String>);

impl Trace {
    /// Creates a trace with one step.
    pub fn new(step: Step, value: &str) -> Self {
        Self(Vec::with_capacity(6)).with(step, value)
    }

    /// Adds a step. Credentials in a URL are removed from `value`.
    pub fn with(mut self, step: Step, value: &str) -> Self {
        // The whole step is redacted, because a value that starts with `//` makes a URL together with the step's own colon.
        let text = [step.prefix(), value].concat();
        self.insert(match redact::url(&text) {
            Cow::Borrowed(_) => text,
            Cow::Owned(hidden) => hidden,
        });
        self
    }

    /// Adds a step if there is a value.
    pub fn with_some(self, step: Step, value: Option<&str>) -> Self {
        if let Some(value) = value { self.with(step, value) } else { self }
    }

    /// Adds the first 99 decisions of the module resolver, numbered so that sorting keeps their order.
    pub fn with_decisions(mut self, decisions: &[String]) -> Self {
        for (number, text) in (1..100u8).zip(decisions) {
            // This runs for every import, and is faster than `format!("{number:02} {text}")`.
            let mut step = String::with_capacity(text.len() + 3);
            step.extend([char::from(b'0' + number / 10), char::from(b'0' + number % 10), ' ']);
            step.push_str(text);
            self = self.with(Step::Resolver, &step);
        }
        self
    }

    /// Adds the steps of another trace of the same record. If both have numbered decisions, only those of `self` are
    /// kept, because two numbered lists cannot be mixed.
    pub fn merge(&mut self, other: Self) {
        let has_decisions = self.value(Step::Resolver).is_some();
        for step in other.0 {
            if !(has_decisions && step.starts_with(Step::Resolver.prefix())) {
                self.insert(step);
            }
        }
    }

    /// Returns all steps, each with its prefix.
    pub fn steps(&self) -> &[String] {
        &self.0
    }

    /// Returns the text after the prefix of the first step of this kind, or `None` if there is no such step.
    pub fn value(&self, step: Step) -> Option<&str> {
        self.values(step).next()
    }

    /// Returns the text after the prefix of each step of this kind.
    pub fn values(&self, step: Step) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |text| text.strip_prefix(step.prefix()))
    }

    fn insert(&mut self, step: String) {
        if let Err(place) = self.0.binary_search(&step) {
            self.0.insert(place, step);
        }
    }
}

impl TryFrom<Vec<String>> for Trace {
    type Error = &'static str;

    fn try_from(steps: Vec<String>) -> Result<Self, Self::Error> {
        if steps.is_empty() {
            Err("resolverTrace is empty")
        } else if !steps.is_sorted_by(|a, b| a < b) {
            Err("resolverTrace is unsorted or repeats a step")
        } else {
            Ok(Self(steps))
        }
    }
}
