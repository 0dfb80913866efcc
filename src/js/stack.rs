//! Measures how much of the worker's stack the analysis of one file has used, so that deep code can be refused before
//! it overflows. Stacks grow downwards on every supported target.

use std::cell::Cell;

thread_local! {
    /// The stack address at which the analysis of the current file began.
    static START: Cell<usize> = const { Cell::new(0) };
}

/// Returns the current address of the stack.
#[inline(always)]
pub(super) fn address() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(&marker) as usize
}

/// Marks the start of a file. Code inside its strings is parsed deeper in the same stack, and shares its allowance.
pub(super) fn mark_start() {
    START.set(address());
}

/// The lowest stack address that a piece of work may use.
#[derive(Clone, Copy)]
pub(super) struct StackLimit(usize);

impl StackLimit {
    /// Allows that many bytes from the start of the current file.
    pub fn new(allowance: u64) -> Self {
        Self(START.get().saturating_sub(allowance as usize))
    }

    #[inline(always)]
    pub fn is_reached(self) -> bool {
        address() < self.0
    }
}
