//! Turns claims into the ranges of the text that belong to each package.

use std::collections::BTreeSet;
use std::ops::Range;

use super::claims::Claim;
use super::placements::{Code, Run};

/// A function around a run may hold this much weight that is not missing from the unit, as a bundler's wrapper does.
const SLACK: u32 = 4;
/// The most prints after a run that are tried as a function around it.
const MOST_TRIED: usize = 32;
/// Two parts of one package are joined if no more bytes than this lie between them, and no other part.
const LONGEST_JOINT: u32 = 400;

/// Finds the extent of claims.
pub(super) struct Extents<'c> {
    code: &'c Code<'c>,
    /// The weight of the prints before each one.
    before: Vec<u32>,
}

impl<'c> Extents<'c> {
    pub fn new(code: &'c Code<'c>) -> Self {
        let mut before = vec![0];
        for print in code.prints {
            before.push(before[before.len() - 1] + u32::from(print.weight));
        }
        Self { code, before }
    }

    /// Returns the ranges of a claim's runs. `missing` is the weight of the unit's prints that were not found.
    pub fn of_claim(&self, claim: &Claim, missing: u32) -> Vec<Range<u32>> {
        let allowance = missing.min(claim.tally.weight) + SLACK;
        let solid = claim.runs.iter().enumerate().filter(|(number, run)| *number == 0 || run.len() > 1);
        solid.filter_map(|(_, run)| self.of_run(run, allowance)).collect()
    }

    /// Returns the range of a run. It grows to a function around the run if what else that holds weighs no more than `allowance`.
    fn of_run(&self, run: &Run, allowance: u32) -> Option<Range<u32>> {
        let (prints, first, last) = (self.code.prints, run[0] as usize, run[run.len() - 1] as usize);
        // The weight of the prints that start after an offset, and come before the run.
        let ahead =
            |start: u32| self.before[first] - self.before[prints[..first].partition_point(|print| print.end <= start)];
        let spans = run.iter().map(|&place| self.code.print(place));
        let mut spans = spans.filter(|print| print.start >= prints[first].end || ahead(print.start) <= allowance);
        let mut range = spans.next().map(|print| print.start..print.end)?;
        for print in spans {
            range = range.start.min(print.start)..range.end.max(print.end);
        }
        for (place, print) in prints.iter().enumerate().skip(last + 1).take(MOST_TRIED) {
            let behind = self.before[place] - self.before[last + 1];
            if print.start <= range.start && ahead(print.start) + behind <= allowance {
                range = print.start..print.end;
            }
        }
        Some(range)
    }
}

/// Divides the text among ranges that each have an owner. Where they overlap, the shorter one wins. The result is sorted.
pub(super) fn flatten(ranges: &[(Range<u32>, usize)]) -> Vec<(Range<u32>, usize)> {
    let mut events: Vec<(u32, usize)> = ranges
        .iter()
        .enumerate()
        .flat_map(|(number, (range, _))| [(range.start, number), (range.end, number)])
        .collect();
    events.sort_unstable();
    let mut open = BTreeSet::new();
    let mut parts: Vec<(Range<u32>, usize)> = Vec::new();
    for &[(start, number), (end, _)] in events.array_windows() {
        let key = (ranges[number].0.len(), number);
        if !open.remove(&key) {
            open.insert(key);
        }
        let Some(&(_, innermost)) = open.first().filter(|_| start < end) else { continue };
        let owner = ranges[innermost].1;
        match parts.last_mut() {
            Some((last, same)) if *same == owner && start - last.end <= LONGEST_JOINT => last.end = end,
            _ => parts.push((start..end, owner)),
        }
    }
    parts
}
