//! Finds where in a piece of code each unit of the reference may lie.
//!
//! A bundler keeps the code of one module together, so the prints of a unit that is really there come in *runs*. There may be
//! several, because a minifier can put one module into the middle of another. A second copy of the unit is a placement of its own.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::reference::{Reference, Sharing, UnitId};
use crate::formats::manifest::Dependency;
use crate::js::prints::Print;

/// A run ends at a stretch of this many prints that are not its unit's.
const LONGEST_GAP: u32 = 16;
/// A run also ends where this many prints in a row repeat earlier ones, because another copy starts there.
const REPEATS: usize = 3;
/// A further run is tried against this many placements of its unit.
const MOST_TRIED: usize = 3;

/// The file in which packages are looked for.
pub(in crate::scan) struct Host<'h> {
    /// It looks like a bundle, so it may hold small pieces of many packages. Any other file can only be a copy of whole files.
    pub is_bundle: bool,
    /// The name of the package that it belongs to.
    pub name: Option<&'h str>,
    /// If that package is installed: all the dependencies that it declares.
    pub installed_with: Option<&'h [Dependency]>,
}

/// The prints of the host, with what the reference says of them.
pub(super) struct Code<'c> {
    pub prints: &'c [Print],
    pub sharing: Vec<Sharing>,
}

/// The places of some prints in [`Code::prints`], in order.
pub(super) type Run = Vec<u32>;

pub(super) struct Placement {
    pub unit: UnitId,
    /// Its runs, the heaviest first.
    pub runs: Vec<Run>,
}

/// What a set of prints proves.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub prints: u32,
    pub weight: u32,
    /// The weight, with that of each print divided among the packages that have it.
    pub evidence: f32,
    /// The share of the evidence that comes from functions. Many packages have the same table of data without a common origin.
    pub code_evidence: f32,
}

impl Code<'_> {
    pub fn print(&self, place: u32) -> Print {
        self.prints[place as usize]
    }

    /// Adds up the prints at some places. A print that occurs several times counts once.
    pub fn tally(&self, places: impl Iterator<Item = u32>) -> Tally {
        let mut places: Vec<_> = places.collect();
        places.sort_unstable_by_key(|&place| self.print(place).hash);
        places.dedup_by_key(|place| self.print(*place).hash);
        let mut tally = Tally::default();
        for place in places {
            let weight = self.print(place).weight;
            tally.prints += 1;
            tally.weight += u32::from(weight);
            if let Sharing::Among(packages) = self.sharing[place as usize] {
                let evidence = f32::from(weight) / packages.max(1) as f32;
                tally.evidence += evidence;
                if self.print(place).is_function {
                    tally.code_evidence += evidence;
                }
            }
        }
        tally
    }

    /// Returns whether a run lies in a function that holds little else, as bundlers wrap a CommonJS module.
    pub fn is_wrapped(&self, run: &Run) -> bool {
        const NEARBY_PRINTS: usize = 8;
        const SLACK_BYTES: u32 = 600;
        let last = run[run.len() - 1];
        let start = run.iter().map(|&place| self.print(place).start).min().unwrap_or(0);
        let longest = 2 * (self.print(last).end - start) + SLACK_BYTES;
        let mut following = self.prints[last as usize + 1..].iter().take(NEARBY_PRINTS);
        following.any(|print| print.is_function && print.start <= start && print.end - print.start <= longest)
    }

    /// Splits the places of one unit's prints into runs.
    fn runs(&self, places: &[u32]) -> Vec<Run> {
        let mut runs = Vec::new();
        for close in places.chunk_by(|earlier, later| later - earlier <= LONGEST_GAP) {
            let (mut seen, mut start) = (FxHashSet::default(), 0);
            for (position, &place) in close.iter().enumerate() {
                let next = close.get(position..position + REPEATS).unwrap_or_default();
                if !next.is_empty() && self.is_repeat(next, &seen) {
                    runs.push(close[start..position].to_vec());
                    (seen, start) = (FxHashSet::default(), position);
                }
                seen.insert(self.print(place).hash);
            }
            runs.push(close[start..].to_vec());
        }
        runs
    }

    /// Returns whether some prints differ from each other, and have all been seen.
    fn is_repeat(&self, places: &[u32], seen: &FxHashSet<u64>) -> bool {
        places.iter().all(|&place| seen.contains(&self.print(place).hash))
            && self.tally(places.iter().copied()).prints as usize == places.len()
    }

    /// Groups the runs of one unit. A run joins a placement if most of its prints are new there.
    fn placements(&self, unit: UnitId, places: &[u32]) -> Vec<Placement> {
        let mut runs: Vec<_> =
            self.runs(places).into_iter().map(|run| (self.tally(run.iter().copied()), run)).collect();
        runs.sort_by_key(|(tally, _)| Reverse(tally.weight));
        let mut placements: Vec<(Placement, FxHashSet<u64>)> = Vec::new();
        for (tally, run) in runs {
            let hashes = || run.iter().map(|&place| self.print(place).hash);
            let is_new_to = |(_, seen): &&mut (Placement, FxHashSet<u64>)| {
                hashes().filter(|hash| seen.contains(hash)).count() * 3 <= run.len()
            };
            let is_stray = tally.prints == 1 && tally.evidence < 2.0 && !placements.is_empty();
            if is_stray {
                continue;
            }
            match placements.iter_mut().take(MOST_TRIED).find(is_new_to) {
                Some((placement, seen)) => {
                    seen.extend(hashes());
                    placement.runs.push(run);
                }
                None => {
                    let seen = hashes().collect();
                    placements.push((Placement { unit, runs: vec![run] }, seen));
                }
            }
        }
        placements.into_iter().map(|(placement, _)| placement).collect()
    }
}

impl Host<'_> {
    /// Returns whether the host can hold a unit. Where two installed packages share code, that says which has it from the other.
    fn may_hold(&self, reference: &Reference, unit: UnitId, own_weight: u32) -> bool {
        let release = reference.release(unit);
        if Some(release.name.as_str()) == self.name {
            // The sources of the host's own package explain its share of a bundle.
            return self.is_bundle && !reference.unit(unit).is_bundle && reference.unit(unit).weight * 2 < own_weight;
        }
        let Some(dependencies) = self.installed_with else { return true };
        let host_weight = || self.name.map_or(0, |name| reference.installed_weight(name));
        (self.is_bundle || reference.is_major(unit))
            && (dependencies.iter().any(|dependency| dependency.name == release.name)
                || u64::from(release.weight) * 2 < host_weight().into())
    }
}

/// Looks up the prints of a host, and returns them with all placements.
pub(super) fn find<'c>(reference: &Reference, prints: &'c [Print], host: &Host) -> (Code<'c>, Vec<Placement>) {
    let mut code = Code { prints, sharing: vec![Sharing::Common; prints.len()] };
    let (places, hashes): (Vec<u32>, Vec<u64>) =
        (0..).zip(prints).filter(|(_, print)| print.weight > 0).map(|(place, print)| (place, print.hash)).unzip();
    let mut hits = Vec::new();
    reference.find_each(&hashes, |number, sharing, units| {
        code.sharing[places[number] as usize] = sharing;
        hits.extend(units.iter().map(|&unit| (unit, places[number])));
    });
    hits.sort_unstable();

    let own_weight = if host.is_bundle { code.tally(0..prints.len() as u32).weight } else { 0 };
    let mut placements = Vec::new();
    for same in hits.chunk_by(|a, b| a.0 == b.0) {
        let unit = same[0].0;
        let weight: u32 = same.iter().map(|&(_, place)| u32::from(code.print(place).weight)).sum();
        // This is only a quick way to drop the units that `claims` would not accept.
        let is_too_little = weight * 4 < reference.unit(unit).weight && (!host.is_bundle || same.len() < 3);
        if !is_too_little && host.may_hold(reference, unit, own_weight) {
            let places: Vec<u32> = same.iter().map(|&(_, place)| place).collect();
            placements.extend(code.placements(unit, &places));
        }
    }
    (code, placements)
}
