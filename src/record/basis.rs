//! What every record rests on: its reason, confidence and trace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Reason, Scope};
use crate::support::redact;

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
    pub fn without_scopes(&self) -> Self {
        Self { package: self.package.clone(), scopes: Vec::new() }
    }
}

/// From 0.4 to 1, in hundredths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "f64", try_from = "f64")]
#[schemars(extend("minimum" = 0.4, "maximum" = 1))]
pub struct Confidence(u8);

impl Confidence {
    pub const CERTAIN: Self = Self(100);
    /// The API or target is certain, but not that the code runs.
    pub const HIGH: Self = Self(90);
    pub const STRONG: Self = Self(80);
    /// From a pattern or a convention.
    pub const LIKELY: Self = Self(75);
    pub const FAIR: Self = Self(70);
    /// The target is unknown, or the evidence is indirect.
    pub const WEAK: Self = Self(60);
    /// A bundle whose map was too large to read.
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
        let valid = (0.4..=1.0).contains(&value);
        valid
            .then(|| Self((value * 100.0).round() as u8))
            .ok_or_else(|| format!("confidence {value} is not within 0.4 to 1"))
    }
}

/// The name of a step in a trace. The names sort in the order of events.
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

/// The steps that led to a record: never empty, sorted, without repeats or credentials.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(extend("minItems" = 1, "uniqueItems" = true))]
pub struct Trace(Vec<String>);

impl Trace {
    pub fn new(step: Step, value: &str) -> Self {
        Self(Vec::with_capacity(6)).with(step, value)
    }

    pub fn with(mut self, step: Step, value: &str) -> Self {
        self.insert([step.prefix(), &redact::url(value)].concat());
        self
    }

    pub fn with_some(self, step: Step, value: Option<&str>) -> Self {
        value.into_iter().fold(self, |trace, value| trace.with(step, value))
    }

    /// Adds a resolver's decisions, numbered so that they keep their order.
    pub fn with_decisions(self, decisions: &[String]) -> Self {
        let numbered = (1..100u8).zip(decisions);
        numbered.fold(self, |trace, (number, text)| {
            let mut step = String::with_capacity(text.len() + 3);
            step.extend([char::from(b'0' + number / 10), char::from(b'0' + number % 10), ' ']);
            step.push_str(text);
            trace.with(Step::Resolver, &step)
        })
    }

    /// Adds the steps of another way to the same record. Only one way's numbered steps can stand.
    pub fn merge(&mut self, other: Self) {
        let decided = self.value(Step::Resolver).is_some();
        for step in other.0.into_iter().filter(|step| !(decided && step.starts_with(Step::Resolver.prefix()))) {
            self.insert(step);
        }
    }

    pub fn steps(&self) -> &[String] {
        &self.0
    }

    /// What the first step of that name holds.
    pub fn value(&self, step: Step) -> Option<&str> {
        self.values(step).next()
    }

    /// What each step of that name holds.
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
