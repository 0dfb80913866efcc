//! Decides whether the claims of a copy are enough to name its package.

use super::claims::{CODE_EVIDENCE, Claim};
use super::placements::{Code, Host};
use super::reference::Reference;

/// Each row is some evidence, and the share of a package's weight with which that names the package. The less of a package is
/// there, the more evidence it takes.
const ENOUGH: [(f32, f32); 3] = [(16.0, 0.0), (7.0, 0.08), (3.0, 0.25)];
/// In a file that is no bundle, this many times as much evidence is needed.
const PLAIN_FILE_FACTOR: f32 = 3.0;
/// Less than this share of a package may be a table or a file that it has from a third.
const SMALL_SHARE: f32 = 0.15;
/// The evidence from functions that names such a small share in an installed package that does not declare it.
const UNDECLARED_EVIDENCE: f32 = 60.0;
/// The share, or else the evidence, that is enough for a dependency of another package in the same bundle.
const EXPECTED_SHARE: f32 = 0.3;
const EXPECTED_EVIDENCE: f32 = 5.0;

#[derive(PartialEq, Eq)]
pub(super) enum Proof {
    Enough,
    /// It is enough if another package in the host depends on this one.
    EnoughIfExpected,
    TooLittle,
}

/// Judges the claims of one copy, the heaviest of which comes first.
pub(super) fn judge(reference: &Reference, code: &Code, host: &Host, claims: &[&Claim]) -> Proof {
    let (unit, release) = (reference.unit(claims[0].unit), reference.release(claims[0].unit));
    let tally = code.tally(claims.iter().flat_map(|claim| claim.places()));
    let factor = if host.is_bundle { 1.0 } else { PLAIN_FILE_FACTOR };
    // JSON files do not count towards the weight of a package, so they have no share of it.
    let share = if unit.is_data { 0.0 } else { tally.weight as f32 / release.weight.max(1) as f32 };

    let is_undeclared = Some(release.name.as_str()) != host.name
        && host
            .installed_with
            .is_some_and(|declared| declared.iter().all(|dependency| dependency.name != release.name));
    let least_code_evidence = if is_undeclared { UNDECLARED_EVIDENCE } else { CODE_EVIDENCE * factor };
    let may_be_borrowed = !unit.is_data && share < SMALL_SHARE && tally.code_evidence < least_code_evidence;
    let is_enough = ENOUGH.iter().any(|&(evidence, least)| tally.evidence >= evidence * factor && share >= least);
    if is_enough && !may_be_borrowed {
        Proof::Enough
    } else if host.is_bundle && (share >= EXPECTED_SHARE && tally.weight > 1 || tally.evidence >= EXPECTED_EVIDENCE) {
        Proof::EnoughIfExpected
    } else {
        Proof::TooLittle
    }
}
