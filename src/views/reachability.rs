//! The words for whether something can run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page::Tone;
use crate::reach::State;
use crate::record::vocabulary;

vocabulary! {
    /// Whether a package, or one place in it, can run. `not-loaded` means that its files cannot load at all, and `unknown` that its
    /// code or an entry is missing. What matters most sorts first.
    #[non_exhaustive]
    Reachability {
        Called = "called",
        Possible = "possible",
        Unknown = "unknown",
        Unreached = "unreached",
        NotLoaded = "not-loaded",
    }
}

impl From<State> for Reachability {
    fn from(state: State) -> Self {
        match state {
            State::Called => Self::Called,
            State::Possible => Self::Possible,
            State::Unreached => Self::Unreached,
        }
    }
}

impl Reachability {
    /// The rows in which a list of packages is shown, each with the states that it holds.
    pub(super) const ROWS: [(&str, &[Self]); 3] = [
        ("called", &[Self::Called]),
        ("possible", &[Self::Possible, Self::Unknown]),
        ("out of reach", &[Self::Unreached, Self::NotLoaded]),
    ];

    /// Returns whether nothing that can run leads there, but for the openings.
    pub fn is_ruled_out(self) -> bool {
        matches!(self, Self::Unreached | Self::NotLoaded)
    }

    pub(super) fn tone(self) -> Tone {
        match self {
            Self::Called => Tone::Bad,
            Self::Possible | Self::Unknown => Tone::Warning,
            Self::Unreached | Self::NotLoaded => Tone::Good,
        }
    }
}
