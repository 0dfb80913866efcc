//! Keeps the time of all searches in proportion to the size of the code.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::limits;

#[derive(Default)]
pub struct Budget {
    /// For each file, the steps that searches which start in it may take in one round, and those that they have left.
    files: Vec<(u64, Cell<u64>)>,
    nesting: Cell<u32>,
    asides: Cell<u32>,
    left: Cell<u32>,
    spent: Cell<u64>,
    /// The files in which a value had too few steps.
    pub exhausted: RefCell<BTreeSet<usize>>,
}

impl Budget {
    /// From the number of nodes in each file.
    pub(super) fn new(sizes: impl Iterator<Item = usize>) -> Self {
        let allowances = sizes.map(|nodes| limits::PROGRAM_STEPS_BASE + limits::PROGRAM_STEPS_PER_NODE * nodes as u64);
        Self { files: allowances.map(|steps| (steps, steps.into())).collect(), ..Self::default() }
    }

    pub(super) fn refill(&self) {
        self.files.iter().for_each(|(steps, left)| left.set(*steps));
    }

    pub(super) fn spent(&self) -> u64 {
        self.spent.get()
    }

    pub(super) fn has_steps(&self) -> bool {
        self.left.get() > 0
    }

    pub(super) fn spend(&self, steps: usize) {
        self.left.update(|left| left.saturating_sub(steps as u32));
        self.spent.update(|spent| spent + steps as u64);
    }

    /// Runs a search with `steps`, unless it is part of another, whose steps it then shares.
    pub(super) fn within<T>(&self, steps: u32, search: impl FnOnce() -> T) -> T {
        if self.nesting.replace(self.nesting.get() + 1) == 0 {
            self.left.set(steps);
        }
        let result = search();
        self.nesting.update(|nesting| nesting - 1);
        result
    }

    /// One step of a search. `None` once it has none left.
    pub(super) fn step<T>(&self, file: usize, search: impl FnOnce() -> T) -> Option<T> {
        let (own, start, is_first) = (&self.files[file].1, self.spent(), self.nesting.get() == 0);
        let result = self.within(limits::PROGRAM_VALUE_STEPS / if own.get() == 0 { 100 } else { 1 }, || {
            let goes_on = self.has_steps();
            self.spend(usize::from(goes_on));
            goes_on.then(search)
        });
        if is_first {
            own.update(|left| left.saturating_sub(self.spent() - start));
        }
        if result.is_none() && self.asides.get() == 0 {
            self.exhausted.borrow_mut().insert(file);
        }
        result
    }

    /// Runs a search into another function with a part of the steps. What it does not find in them is computed.
    pub(super) fn aside<T>(&self, search: impl FnOnce() -> T) -> T {
        let kept = self.left.get() - (self.left.get() / 2).min(limits::PROGRAM_CALL_STEPS);
        self.left.update(|left| left - kept);
        self.asides.update(|asides| asides + 1);
        let result = search();
        self.asides.update(|asides| asides - 1);
        self.left.update(|left| left + kept);
        result
    }
}
