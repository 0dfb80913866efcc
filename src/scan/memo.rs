//! Analyses equal code once, however many files and maps hold it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::digest::Digest;
use crate::js::{self, CodeFacts, Dialect};
use crate::record::{Code, Problem};

type Slot = Arc<OnceLock<Arc<CodeFacts>>>;

#[derive(Default)]
pub(super) struct Memo(Mutex<FxHashMap<(Digest, Dialect), Slot>>);

impl Memo {
    /// The facts of the code whose bytes have that digest.
    pub fn code(&self, digest: Digest, dialect: Dialect, bytes: &[u8]) -> Arc<CodeFacts> {
        let slot = self.0.lock().expect("no holder panics").entry((digest, dialect)).or_default().clone();
        let analyse = || {
            let facts = contained(|| Ok(js::extract(&crate::text::decode(bytes), dialect)));
            Arc::new(facts.unwrap_or_else(|problem| CodeFacts { problems: vec![problem], ..CodeFacts::default() }))
        };
        slot.get_or_init(analyse).clone()
    }
}

/// Turns a panic into a problem, so that it costs one file only.
pub(super) fn contained<T>(work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Problem::new(Code::FileCrashed, "the analyser failed on this file; please report it")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_problem() {
        assert_eq!(contained::<()>(|| panic!("a fault in a reader")).unwrap_err().code, Code::FileCrashed);
    }
}
