//! Limits the steps of the value analysis, which keeps its time in proportion to the size of the code.
//!
//! Each query has a number of steps, which all the searches nested in it share. Each file also has an allowance for
//! all the queries that start in it. Once that is used up, its queries get only a hundredth of their steps.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::limits;

#[derive(Default)]
pub struct Budget {
    /// For each file, what is left of its allowance.
    allowances: Vec<Cell<u64>>,
    /// How many searches are open, one inside the other.
    nesting: Cell<u32>,
    /// How many of those are optional; see [`Self::optional`].
    optional_nesting: Cell<u32>,
    /// The steps that the current query has left.
    left: Cell<u32>,
    spent: Cell<u64>,
    /// The files in which a query ran out of steps.
    pub exhausted: RefCell<BTreeSet<usize>>,
}

impl Budget {
    /// Makes a budget from the number of nodes in each file.
    pub(super) fn new(sizes: impl Iterator<Item = usize>) -> Self {
        let allowances = sizes.map(|nodes| limits::PROGRAM_STEPS_BASE + limits::PROGRAM_STEPS_PER_NODE * nodes as u64);
        Self { allowances: allowances.map(Cell::new).collect(), ..Self::default() }
    }

    /// Returns the steps that all queries have taken so far.
    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    pub(super) fn has_steps(&self) -> bool {
        self.left.get() > 0
    }

    pub(super) fn spend(&self, steps: usize) {
        self.left.update(|left| left.saturating_sub(steps as u32));
        self.spent.update(|spent| spent + steps as u64);
    }

    /// Runs a search as a query with `steps`. Inside another search, it shares the steps of that one instead.
    pub(super) fn query<T>(&self, steps: u32, search: impl FnOnce() -> T) -> T {
        if self.nesting.replace(self.nesting.get() + 1) == 0 {
            self.left.set(steps);
        }
        let result = search();
        self.nesting.update(|nesting| nesting - 1);
        result
    }

    /// Takes one step for a search in a file, and runs it. Returns `None` if no step is left.
    pub(super) fn step<T>(&self, file: usize, search: impl FnOnce() -> T) -> Option<T> {
        let allowance = &self.allowances[file];
        let (spent_before, is_outermost) = (self.spent(), self.nesting.get() == 0);
        let steps = if allowance.get() > 0 { limits::PROGRAM_VALUE_STEPS } else { limits::PROGRAM_VALUE_STEPS / 100 };
        let result = self.query(steps, || {
            if !self.has_steps() {
                return None;
            }
            self.spend(1);
            Some(search())
        });
        if is_outermost {
            allowance.update(|left| left.saturating_sub(self.spent() - spent_before));
        }
        if result.is_none() && self.optional_nesting.get() == 0 {
            self.exhausted.borrow_mut().insert(file);
        }
        result
    }

    /// Runs a search into another function with a part of the steps. If they run out, the value simply counts as
    /// computed, and no file is marked as exhausted.
    pub(super) fn optional<T>(&self, search: impl FnOnce() -> T) -> T {
        let reserved = self.left.get() - (self.left.get() / 2).min(limits::PROGRAM_CALL_STEPS);
        self.left.update(|left| left - reserved);
        self.optional_nesting.update(|nesting| nesting + 1);
        let result = search();
        self.optional_nesting.update(|nesting| nesting - 1);
        self.left.update(|left| left + reserved);
        result
    }
}
