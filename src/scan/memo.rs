//! Analyses equal code only once, however many files and maps contain it.
//!
//! Results are kept in memory by content digest for one scan, and in the [`Cache`] between scans if there is one.

use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::cache::{Cache, Kind};
use super::facts::{BundleMap, MapFacts};
use crate::js::prints::{self, Fingerprint};
use crate::js::{self, CodeFacts, Dialect, ImportedApi};
use crate::record::{Code, Problem};
use crate::support::digest::Digest;

/// A map whose values are each computed once. A thread that asks for a value that is being computed waits for it.
pub(super) struct OnceMap<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for OnceMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> OnceMap<K, V> {
    pub fn get_or_init(&self, key: K, make: impl FnOnce() -> V) -> V {
        let slot = self.0.lock().expect("no holder panics").entry(key).or_default().clone();
        slot.get_or_init(make).clone()
    }
}

/// The facts of a piece of code that the caller of a scan has analysed already.
pub(crate) struct KnownCode {
    pub digest: Digest,
    pub dialect: Dialect,
    pub facts: CodeFacts,
}

/// The results that the workers of one scan share.
pub(super) struct Memo<'a> {
    code: OnceMap<(Digest, Kind), Arc<CodeFacts>>,
    /// The source maps that were read, by path.
    pub map_files: OnceMap<Arc<str>, BundleMap>,
    cache: Option<&'a Cache>,
}

impl<'a> Memo<'a> {
    pub fn new(cache: Option<&'a Cache>) -> Self {
        Self { code: OnceMap::default(), map_files: OnceMap::default(), cache }
    }

    pub fn add(&self, known: KnownCode) {
        self.code.get_or_init((known.digest, kind_of(known.dialect)), || Arc::new(known.facts));
    }

    /// Returns the cached facts of the source map with these bytes, or else the result of `read`.
    pub fn map(&self, bytes: &[u8], read: impl FnOnce() -> Result<MapFacts, Problem>) -> Result<MapFacts, Problem> {
        match self.cache {
            Some(cache) => cache.get_or_put(Digest::of(bytes), Kind::Map, read),
            None => read(),
        }
    }

    /// Returns the fingerprints of a JSON file.
    pub fn data(&self, bytes: &[u8]) -> Fingerprint {
        let read = || Ok(prints::of_json(&crate::support::text::decode(bytes)));
        self.cache.map_or_else(read, |cache| cache.get_or_put(Digest::of(bytes), Kind::Data, read)).unwrap_or_default()
    }

    /// Returns the facts of some code. `digest` must be the digest of `bytes`.
    pub fn code(&self, digest: Digest, dialect: Dialect, bytes: &[u8]) -> Arc<CodeFacts> {
        self.code_with(digest, dialect, bytes, &[])
    }

    /// Does the same as [`Self::code`] for code whose imports lead to these APIs.
    pub fn code_with(
        &self,
        digest: Digest,
        dialect: Dialect,
        bytes: &[u8],
        imported: &[ImportedApi],
    ) -> Arc<CodeFacts> {
        let (digest, kind) = if imported.is_empty() {
            (digest, kind_of(dialect))
        } else {
            let key = serde_json::to_vec(&(digest, dialect, imported)).expect("the key is plain data");
            (Digest::of(&key), Kind::WithImports)
        };
        let analyse = || {
            let extract =
                || contained(|| Ok(js::extract_with(&crate::support::text::decode(bytes), dialect, imported)));
            let facts = self.cache.map_or_else(extract, |cache| cache.get_or_put(digest, kind, extract));
            Arc::new(facts.unwrap_or_else(|problem| CodeFacts { problems: vec![problem], ..CodeFacts::default() }))
        };
        self.code.get_or_init((digest, kind), analyse)
    }
}

fn kind_of(dialect: Dialect) -> Kind {
    match dialect {
        Dialect::JavaScript => Kind::JavaScript,
        Dialect::TypeScript => Kind::TypeScript,
        Dialect::Tsx => Kind::Tsx,
        Dialect::Command => Kind::Command,
    }
}

/// Runs `work` and turns a panic into a problem, so that it costs only one file.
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
