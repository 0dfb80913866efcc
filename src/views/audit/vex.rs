//! What a VEX document says of a finding, in either of its two formats.

use super::{AdvisoryFinding, Audit};
use crate::formats::manifest::naming;
use crate::support::text::count;
use crate::views::{Reachability, calls};

/// How many openings one statement names.
const OPENINGS: usize = 20;

/// The status of a finding. What is worse sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Status {
    Affected,
    UnderInvestigation,
    NotAffected,
}

impl AdvisoryFinding {
    /// A malicious package does its harm when it is installed, so its reach clears nothing. Nor does an exception.
    pub(super) fn status(&self) -> Status {
        // A statement about a package without a version would clear all its versions.
        if self.reach.is_ruled_out() && !self.malicious && self.package.version.is_some() {
            Status::NotAffected
        } else if (self.malicious || self.reach == Reachability::Called) && !self.uncertain {
            Status::Affected
        } else {
            Status::UnderInvestigation
        }
    }

    pub(super) fn purl(&self) -> String {
        naming::purl(&self.package.name, self.package.version.as_deref(), None)
    }
}

impl Audit {
    /// Says what the status of a finding rests on.
    pub(super) fn grounds(&self, finding: &AdvisoryFinding) -> String {
        let functions: Vec<_> = finding.functions.iter().map(|function| function.name.as_str()).collect();
        let code = if functions.is_empty() { "the package".to_owned() } else { functions.join(" or ") };
        let mut sentences = vec![match finding.reach {
            _ if finding.malicious => "The package is malicious, whether or not it is loaded.".to_owned(),
            Reachability::Called => format!("A chain of calls from an entry to {code} is known."),
            Reachability::Possible => format!("No chain of calls to {code} is known, but one is possible."),
            Reachability::Unknown => "It is not known whether the package can run.".to_owned(),
            Reachability::Unreached => format!("No code that can run calls {code}."),
            Reachability::NotLoaded => "No file of the package can load.".to_owned(),
        }];
        sentences.extend(finding.doubt.map(|doubt| format!("Uncertain: {}.", doubt.words())));
        sentences.extend(finding.excused.iter().map(|excuse| format!("The policy excuses it: {}", excuse.reason)));
        if finding.status() == Status::NotAffected {
            sentences.push(self.premises());
        }
        sentences.join(" ")
    }

    /// Names the entries and the openings.
    fn premises(&self) -> String {
        let Some(premises) = &self.reach else {
            return "Entries: every file of the project. Openings: none.".to_owned();
        };
        let openings = premises.openings.iter().take(OPENINGS);
        let mut places: Vec<_> = openings.map(|opening| calls::place_at(&opening.path, opening.position)).collect();
        if premises.openings.len() > OPENINGS {
            places.push(format!("and {}", count(premises.openings.len() - OPENINGS, "more opening")));
        }
        let places = if places.is_empty() { "none".to_owned() } else { places.join(", ") };
        format!(
            "Entries: {}. Openings, where code that is not known may be loaded or evaluated: {places}.",
            premises.entry_names().join(", ")
        )
    }
}
