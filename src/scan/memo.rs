//! Analyses equal code once, however many files and maps hold it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::maps::MapFacts;
use crate::cache::{Cache, Kind};
use crate::digest::Digest;
use crate::js::{self, CodeFacts, Dialect};
use crate::record::{Code, Problem};

type Slot = Arc<OnceLock<Arc<CodeFacts>>>;

pub(super) struct Memo<'a> {
    slots: Mutex<FxHashMap<(Digest, Dialect), Slot>>,
    cache: Option<&'a Cache>,
}

impl<'a> Memo<'a> {
    pub fn new(cache: Option<&'a Cache>) -> Self {
        Self { slots: Mutex::default(), cache }
    }

    /// The facts of a source map, and so of all the code in it.
    pub fn map(&self, bytes: &[u8], read: impl FnOnce() -> Result<MapFacts, Problem>) -> Result<MapFacts, Problem> {
        match self.cache {
            Some(cache) => cache.get_or_put(Digest::of(bytes), Kind::Map, read),
            None => read(),
        }
    }

    /// The facts of the code whose bytes have that digest.
    pub fn code(&self, digest: Digest, dialect: Dialect, bytes: &[u8]) -> Arc<CodeFacts> {
        let slot = self.slots.lock().expect("no holder panics").entry((digest, dialect)).or_default().clone();
        let analyse = || {
            let extract = || contained(|| Ok(js::extract(&crate::text::decode(bytes), dialect)));
            let kind = match dialect {
                Dialect::JavaScript => Kind::JavaScript,
                Dialect::TypeScript => Kind::TypeScript,
                Dialect::Tsx => Kind::Tsx,
            };
            let facts = self.cache.map_or_else(extract, |cache| cache.get_or_put(digest, kind, extract));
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
