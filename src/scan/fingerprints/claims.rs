//! Decides which unit each print of a host belongs to.
//!
//! The placement that explains the most, and leaves the least of its unit missing, claims its prints first. The others are judged
//! again by what is left to them. So a package wins over another that has a copy of it among much else, and over its own forks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::placements::{Code, Host, Placement, Run, Tally};
use super::reference::{Reference, Source, UnitId};

/// The share of a unit that counts as enough by itself. Minifiers change some prints, and common ones are not looked at.
const ENOUGH_IN_A_BUNDLE: f32 = 0.3;
/// The same for a unit that is a bundle itself, and for any unit in a host that is none.
const MOST_OF_A_UNIT: f32 = 0.55;
/// Tree shaking may leave any smaller share of a unit. Then one dense run must have this many prints, and this much evidence.
const RUN_PRINTS: u32 = 4;
const RUN_EVIDENCE: f32 = 8.0;
/// A run is dense if this share of the prints from its start to its end are in it.
const DENSE: f32 = 0.3;
/// The evidence from functions that shows code, and not only a table that many packages have.
pub(super) const CODE_EVIDENCE: f32 = 4.0;

/// A placement that was accepted, with the prints that were left to it.
pub(super) struct Claim {
    pub unit: UnitId,
    pub runs: Vec<Run>,
    pub tally: Tally,
    /// The share of the unit's weight that was found.
    pub coverage: f32,
}

pub(super) struct Claims {
    pub all: Vec<Claim>,
    /// The libraries that lie whole inside the bundle of another package, each with the index of that bundle's claim.
    pub nested: Vec<(Claim, usize)>,
    /// For each print, the index of the claim that has it.
    pub owners: Vec<Option<u32>>,
}

impl Claim {
    fn new(reference: &Reference, code: &Code, unit: UnitId, runs: Vec<Run>) -> Self {
        let tally = code.tally(runs.iter().flatten().copied());
        Self { unit, runs, tally, coverage: tally.weight as f32 / reference.unit(unit).weight.max(1) as f32 }
    }

    pub fn places(&self) -> impl Iterator<Item = u32> {
        self.runs.iter().flatten().copied()
    }

    fn score(&self, reference: &Reference, code: &Code, host: &Host) -> u64 {
        // A fork that the user is known to have wins over its original, even if the fork fits somewhat less well.
        let mut preference = match reference.source(self.unit) {
            Source::Installed => 1.6,
            Source::Given => 1.5,
            Source::BuiltIn => 1.0,
        };
        // Twins such as lodash and lodash-es differ only in their kind of module.
        if reference.unit(self.unit).is_module != code.is_wrapped(&self.runs[0]) {
            preference *= 1.02;
        }
        // What the host's own package has in its sources is its own, whoever else has it too.
        if Some(reference.release(self.unit).name.as_str()) == host.name {
            preference *= 1_000.0;
        }
        (self.tally.weight as f32 * self.coverage * preference * 1_000.0) as u64
    }

    fn is_acceptable(&self, reference: &Reference, code: &Code, host: &Host) -> bool {
        if !host.is_bundle || reference.unit(self.unit).is_bundle {
            return self.coverage >= MOST_OF_A_UNIT;
        }
        let is_telling = |run: &Run| {
            let tally = code.tally(run.iter().copied());
            let is_enough =
                tally.prints >= RUN_PRINTS && tally.evidence >= RUN_EVIDENCE && tally.code_evidence >= CODE_EVIDENCE;
            is_enough && density(run) >= DENSE
        };
        // Data that is scattered over the host is a coincidence.
        let is_together = |run: &Run| density(run) >= DENSE && run.len() * 2 >= self.tally.prints as usize;
        let is_coherent = self.tally.code_evidence >= CODE_EVIDENCE || self.runs.first().is_some_and(is_together);
        self.coverage >= ENOUGH_IN_A_BUNDLE && is_coherent || self.runs.iter().any(is_telling)
    }
}

/// Returns the share of the prints from the start to the end of a run that are in it.
fn density(run: &Run) -> f32 {
    run.len() as f32 / (run[run.len() - 1] - run[0] + 1) as f32
}

impl Claims {
    pub fn settle(reference: &Reference, code: &Code, placements: &[Placement], host: &Host) -> Self {
        let mut claims = Self { all: Vec::new(), nested: Vec::new(), owners: vec![None; code.prints.len()] };
        let judge = |claims: &Self, placement: &Placement| {
            let is_free = |place: &u32| claims.owners[*place as usize].is_none();
            let runs = placement.runs.iter().map(|run| run.iter().copied().filter(is_free).collect::<Run>());
            let claim = Claim::new(reference, code, placement.unit, runs.filter(|run| !run.is_empty()).collect());
            if claim.is_acceptable(reference, code, host) { Some(claim) } else { None }
        };
        // Of placements that are equally good, that of the smaller package wins, because the larger is more likely to have a copy.
        let entry = |claim: &Claim, number: usize| {
            (claim.score(reference, code, host), Reverse(reference.release(claim.unit).weight), Reverse(number))
        };
        let first = |(number, placement)| Some(entry(&judge(&claims, placement)?, number));
        let mut queue: BinaryHeap<_> = placements.iter().enumerate().filter_map(first).collect();
        let mut beaten = Vec::new();
        let mut names = FxHashSet::default();
        while let Some((queued, size, Reverse(number))) = queue.pop() {
            let Some(claim) = judge(&claims, &placements[number]) else {
                beaten.push(&placements[number]);
                continue;
            };
            // A minor file that two packages share goes to the one that has been seen already.
            let name = reference.release(claim.unit).name.as_str();
            let is_doubtful = !names.contains(name) && !reference.is_major(claim.unit);
            let score = claim.score(reference, code, host).saturating_sub(is_doubtful.into());
            if score < queued {
                queue.push((score, size, Reverse(number)));
            } else {
                names.insert(name);
                claims.add(claim);
            }
        }
        let mut is_nested = vec![false; code.prints.len()];
        for placement in beaten {
            if let Some((claim, outer)) = claims.as_nested(reference, code, placement)
                && !claim.places().any(|place| is_nested[place as usize])
            {
                for place in claim.places() {
                    is_nested[place as usize] = true;
                }
                claims.nested.push((claim, outer));
            }
        }
        claims
    }

    fn add(&mut self, claim: Claim) {
        for place in claim.places() {
            self.owners[place as usize] = Some(self.all.len() as u32);
        }
        self.all.push(claim);
    }

    /// Returns a claim for a beaten placement if it is a whole file inside the bundle that has won, with the index of that.
    fn as_nested(&self, reference: &Reference, code: &Code, placement: &Placement) -> Option<(Claim, usize)> {
        let claim = Claim::new(reference, code, placement.unit, vec![placement.runs[0].clone()]);
        let is_around = |owner: &Claim| {
            reference.unit(owner.unit).is_bundle
                && owner.tally.weight > 2 * claim.tally.weight
                && reference.release(owner.unit).name != reference.release(claim.unit).name
        };
        let is_inside =
            |place: u32| self.owners[place as usize].is_none_or(|owner| is_around(&self.all[owner as usize]));
        let is_whole = claim.coverage >= MOST_OF_A_UNIT && density(&claim.runs[0]) >= 0.6;
        let outer = claim.places().find_map(|place| self.owners[place as usize])? as usize;
        if is_whole && claim.places().all(is_inside) { Some((claim, outer)) } else { None }
    }
}
