//! How much of the worker's stack the analysis of one file has used. Stacks grow downwards on every supported target.

use std::cell::Cell;

thread_local! {
    static START: Cell<usize> = const { Cell::new(0) };
}

#[inline(always)]
pub(super) fn address() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(&marker) as usize
}

/// Marks the start of a file. Code inside its strings is parsed deeper in the same stack, and shares its allowance.
pub(super) fn start() {
    START.set(address());
}

#[derive(Clone, Copy)]
pub(super) struct Floor(usize);

impl Floor {
    pub fn new(allowance: u64) -> Self {
        Self(START.get().saturating_sub(allowance as usize))
    }

    #[inline(always)]
    pub fn is_reached(self) -> bool {
        address() < self.0
    }
}
