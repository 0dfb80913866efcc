//! How severe an advisory says that its flaw is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::vocabulary;

vocabulary! {
    /// The rating of an advisory. The most severe sorts first.
    #[non_exhaustive]
    Severity {
        Critical = "critical",
        High = "high",
        Moderate = "moderate",
        Low = "low",
        Unknown = "unknown",
    }
}

#[allow(clippy::derivable_impls, reason = "the macro that declares it has no place for the attribute")]
impl Default for Severity {
    fn default() -> Self {
        Self::Unknown
    }
}

impl Severity {
    /// Reads a rating in any letter case. CVSS says `medium` where GitHub and npm say `moderate`.
    pub(crate) fn named(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "medium" => Some(Self::Moderate),
            word => Self::parse(word).filter(|severity| *severity != Self::Unknown),
        }
    }

    /// Rates a vector of CVSS.
    pub(super) fn of_vector(vector: &str) -> Option<Self> {
        Some(match vector.parse::<cvss::Cvss>().ok()?.score() {
            9.0.. => Self::Critical,
            7.0.. => Self::High,
            4.0.. => Self::Moderate,
            _ => Self::Low,
        })
    }
}
