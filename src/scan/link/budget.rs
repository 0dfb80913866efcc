//! Bounds the edges that patterns add to a scan, in a way that does not depend on the order of the threads.
//!
//! Linking first lets each unit take what it needs. Whether the sum passes the limit is a fact of the input alone. If it
//! does, that work is dropped and done again, with an equal share of the limit for each unit that has a pattern.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::limits;
use crate::record::{Code, Problem};

/// Costs are counted in candidates that were tried. One that gives an edge costs this many.
const EDGE_COST: usize = 32;
/// The edges of [`limits::PATTERN_FITS`] that a search uses up even if it finds nothing, which bounds a unit's searches.
const SEARCH_EDGES: usize = 10;

/// What the patterns of one unit have used so far.
#[derive(Default)]
pub(super) struct PatternUse {
    searches: usize,
    edges: usize,
    cost: usize,
}

/// What the patterns of a whole scan may still cost.
pub(super) struct PatternBudget {
    /// What earlier steps of linking have left over.
    left: AtomicUsize,
    /// What the current step has used.
    spent: AtomicUsize,
    /// The number of units that have searched in the current step.
    units: AtomicUsize,
    /// The most that one unit may use in the current step.
    share: AtomicUsize,
}

impl PatternBudget {
    /// Returns the budget of a tree with that many files.
    pub fn new(files: usize) -> Self {
        let edges = limits::SCAN_PATTERN_FITS_BASE + files * limits::SCAN_PATTERN_FITS_PER_FILE;
        Self {
            left: edges.saturating_mul(EDGE_COST).into(),
            spent: 0.into(),
            units: 0.into(),
            share: usize::MAX.into(),
        }
    }

    /// Runs one step of linking within the budget. The step may run twice, so its result must be its only effect.
    pub fn step<T>(&self, link: impl Fn() -> T) -> T {
        self.close_step();
        let mut result = link();
        if self.is_overdrawn() {
            drop(result);
            self.share.store(self.left.load(Relaxed) / self.units.load(Relaxed).max(1), Relaxed);
            self.spent.store(0, Relaxed);
            result = link();
        }
        self.close_step();
        result
    }

    fn close_step(&self) {
        self.left.store(self.left.load(Relaxed).saturating_sub(self.spent.swap(0, Relaxed)), Relaxed);
        self.units.store(0, Relaxed);
        self.share.store(usize::MAX, Relaxed);
    }

    /// Returns whether a step without shares has used more than there is.
    fn is_overdrawn(&self) -> bool {
        self.share.load(Relaxed) == usize::MAX && self.spent.load(Relaxed) > self.left.load(Relaxed)
    }

    /// Returns the candidates that fit one pattern of a unit. If a limit ends the search early, that is added to `problems`.
    pub fn search<T>(
        &self,
        used: &mut PatternUse,
        problems: &mut Vec<Problem>,
        candidates: impl Iterator<Item = T>,
        fits: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        if used.searches == 0 {
            self.units.fetch_add(1, Relaxed);
        }
        used.searches += 1;
        let past_own_limit = || Some(format!("its patterns are past the limit of {} edges", limits::PATTERN_FITS));
        let room = limits::PATTERN_FITS.checked_sub(used.edges + used.searches * SEARCH_EDGES);
        let share = if self.is_overdrawn() { 0 } else { self.share.load(Relaxed) };
        let cost_before = used.cost;
        let mut found = Vec::new();
        let mut cause = None;
        if let Some(room) = room {
            for candidate in candidates {
                let is_fit = fits(&candidate);
                let cost = if is_fit { EDGE_COST } else { 1 };
                if is_fit && found.len() == room {
                    cause = past_own_limit();
                    break;
                }
                if used.cost + cost > share {
                    cause = Some("the patterns of the whole scan are past their limit".to_owned());
                    break;
                }
                used.cost += cost;
                if is_fit {
                    found.push(candidate);
                }
            }
        } else {
            cause = past_own_limit();
        }
        used.edges += found.len();
        self.spent.fetch_add(used.cost - cost_before, Relaxed);
        if let Some(cause) = cause {
            let problem = Problem::new(Code::PatternTooWide, format!("{cause}; the rest have only their dynamic edge"));
            if problems.last() != Some(&problem) {
                problems.push(problem);
            }
        }
        found
    }
}
