//! Analyses equal code once, however many files and maps hold it.

use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::maps::{BundleMap, MapFacts};
use crate::js::{self, CodeFacts, Dialect};
use crate::record::{Code, Problem};
use crate::scan::cache::{Cache, Kind};
use crate::support::digest::Digest;

/// Values that are each made once. A thread that wants one in the making waits for it.
pub(super) struct Slots<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + Hash, V: Clone> Slots<K, V> {
    pub fn once(&self, key: K, make: impl FnOnce() -> V) -> V {
        let slot = self.0.lock().expect("no holder panics").entry(key).or_default().clone();
        slot.get_or_init(make).clone()
    }
}

pub(super) struct Memo<'a> {
    code: Slots<(Digest, Dialect), Arc<CodeFacts>>,
    pub map_files: Slots<Arc<str>, BundleMap>,
    cache: Option<&'a Cache>,
}

impl<'a> Memo<'a> {
    pub fn new(cache: Option<&'a Cache>) -> Self {
        Self { code: Slots(Mutex::default()), map_files: Slots(Mutex::default()), cache }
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
        let analyse = || {
            let extract = || contained(|| Ok(js::extract(&crate::support::text::decode(bytes), dialect)));
            let kind = match dialect {
                Dialect::JavaScript => Kind::JavaScript,
                Dialect::TypeScript => Kind::TypeScript,
                Dialect::Tsx => Kind::Tsx,
            };
            let facts = self.cache.map_or_else(extract, |cache| cache.get_or_put(digest, kind, extract));
            Arc::new(facts.unwrap_or_else(|problem| CodeFacts { problems: vec![problem], ..CodeFacts::default() }))
        };
        self.code.once((digest, dialect), analyse)
    }
}

/// Turns a panic into a problem, so that it costs one file only.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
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
