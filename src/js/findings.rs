//! Collects facts during the analysis, merging repeated ones, and turns them into [`CodeFacts`] at the end. Until then
//! places are byte offsets, so that all lines and columns can be computed in one pass.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Capability, CodeFacts, Evidence, ExportedApi, Load, LoadKind, Mention, Obfuscation, Trailer};
use super::positions;
use super::prints::Fingerprint;
use crate::formats::wasm::WasmFacts;
use crate::limits;
use crate::record::{Code, Confidence, Format, Problem};
use crate::support::digest::Digest;
use crate::support::pattern::Pattern;

/// The facts found so far in one piece of code.
#[derive(Default)]
pub(super) struct Findings {
    loads: BTreeMap<Load, Occurrences>,
    capabilities: BTreeMap<Capability, Occurrences>,
    pub exported_apis: BTreeSet<ExportedApi>,
    pub wasm: Vec<WasmFacts>,
    pub problems: Vec<Problem>,
    // These six concern the code as a whole; see [`CodeFacts`].
    pub format: Option<Format>,
    pub bundler: Option<String>,
    pub trailer: Option<Trailer>,
    pub packages: Vec<Mention>,
    pub fingerprint: Fingerprint,
    pub obfuscation: Option<Obfuscation<u32>>,
    /// The offsets of the calls of capabilities that run as the file loads, and of those that evaluate a literal.
    pub at_load: BTreeSet<u32>,
    pub constant_code: BTreeSet<u32>,
}

/// The occurrences of one fact.
struct Occurrences {
    offsets: FirstPlaces<u32, { limits::FACT_PLACES }>,
    /// For each value: the offsets of the calls that are given it, each with its index among that call's values.
    arguments: BTreeMap<Pattern, FirstPlaces<(u32, usize), { limits::EDGE_ITEMS }>>,
    confidence: Confidence,
}

/// The earliest `MOST` places, sorted.
#[derive(Default)]
struct FirstPlaces<T, const MOST: usize>(Vec<T>);

impl<T: Ord, const MOST: usize> FirstPlaces<T, MOST> {
    fn add(&mut self, place: T) {
        if let Err(index) = self.0.binary_search(&place) {
            self.0.insert(index, place);
            self.0.truncate(MOST);
        }
    }
}

impl Occurrences {
    /// Adds an occurrence to the entry for `key`, and returns that entry.
    fn note<K: Ord>(all: &mut BTreeMap<K, Self>, key: K, at: u32, confidence: Confidence) -> &mut Self {
        let seen =
            all.entry(key).or_insert(Self { offsets: FirstPlaces::default(), arguments: BTreeMap::new(), confidence });
        seen.confidence = seen.confidence.max(confidence);
        seen.offsets.add(at);
        seen
    }

    /// Returns each argument with the offset of its call, in the order of the text.
    fn sorted_arguments(&self) -> Vec<(Pattern, u32)> {
        let mut arguments = Vec::new();
        for (value, places) in &self.arguments {
            arguments.extend(places.0.iter().map(|&place| (place, value)));
        }
        arguments.sort();
        arguments.into_iter().map(|((at, _), value)| (value.clone(), at)).collect()
    }

    fn all_offsets(&self) -> impl Iterator<Item = u32> {
        let of_arguments = self.arguments.values().flat_map(|places| &places.0).map(|&(at, _)| at);
        self.offsets.0.iter().copied().chain(of_arguments)
    }
}

impl Load {
    pub(super) fn new(kind: LoadKind, target: Pattern, api: Option<&str>) -> Self {
        Self { kind, target, api: api.map(str::to_owned), base: None, one_of_several: false }
    }
}

impl Findings {
    pub fn load(&mut self, load: Load, at: u32, confidence: Confidence) {
        Occurrences::note(&mut self.loads, load, at, confidence);
    }

    /// Notes a URL that is given to a function of the module that a specifier names.
    pub fn url_for_module(&mut self, specifier: &str, url: Pattern, at: u32) {
        let kinds = [LoadKind::Require, LoadKind::Import, LoadKind::DynamicImport];
        for load in kinds.map(|kind| Load::new(kind, Pattern::text(specifier), None)) {
            if let Some(seen) = self.loads.get_mut(&load).filter(|seen| seen.arguments.len() < limits::ARGUMENT_VALUES)
            {
                seen.arguments.entry(url.clone()).or_default().add((at, 0));
            }
        }
    }

    pub fn capability(&mut self, capability: Capability, at: u32, confidence: Confidence, arguments: Vec<Pattern>) {
        let seen = Occurrences::note(&mut self.capabilities, capability, at, confidence);
        let mut is_cut = false;
        for (index, value) in arguments.into_iter().enumerate() {
            if seen.arguments.len() < limits::ARGUMENT_VALUES || seen.arguments.contains_key(&value) {
                seen.arguments.entry(value).or_default().add((at, index));
            } else {
                is_cut = true;
            }
        }
        if is_cut {
            let message =
                format!("an API is given over {} different values; the rest are not listed", limits::ARGUMENT_VALUES);
            self.problem(Problem::new(Code::ArgumentsTooMany, message));
        }
    }

    /// Returns whether a member of this module has been reported with the same reason.
    pub fn has_member_of(&self, module: &Capability) -> bool {
        let start = Capability { api: format!("{}.", module.api), specifier: None, ..*module };
        let next = self.capabilities.range(&start..).next();
        next.is_some_and(|(next, _)| next.reason == module.reason && next.api.starts_with(&start.api))
    }

    /// Adds a problem, unless there is one with the same code already.
    pub fn problem(&mut self, problem: Problem) {
        if !self.problems.iter().any(|known| known.code == problem.code) {
            self.problems.push(problem);
        }
    }

    /// Records an embedded WASM module unless it is known, and returns its index.
    pub fn embed(&mut self, bytes: &[u8]) -> Result<usize, Problem> {
        let sha256 = Digest::of(bytes);
        if let Some(index) = self.wasm.iter().position(|known| known.sha256 == sha256) {
            return Ok(index);
        }
        self.wasm.push(crate::formats::wasm::extract(bytes)?);
        Ok(self.wasm.len() - 1)
    }

    /// Merges in the findings of code that is evaluated from a string. They are all placed at the offset `at`.
    pub fn absorb(&mut self, inner: Self, at: u32) {
        let shift = self.wasm.len();
        self.obfuscation =
            self.obfuscation.take().or(inner.obfuscation.map(|found| Obfuscation { place: at, ..found }));
        self.wasm.extend(inner.wasm);
        for (mut load, seen) in inner.loads {
            if let LoadKind::WasmEmbedded(index) = &mut load.kind {
                *index += shift;
            }
            self.load(load, at, seen.confidence);
        }
        for (capability, seen) in inner.capabilities {
            let arguments = seen.sorted_arguments().into_iter().map(|(value, _)| value).collect();
            self.capability(capability, at, seen.confidence, arguments);
        }
        for problem in inner.problems {
            self.problem(problem);
        }
    }

    /// Lowers every load and capability to weak confidence, for code that the parser had to guess at.
    pub fn weaken_all(&mut self) {
        for seen in self.loads.values_mut().chain(self.capabilities.values_mut()) {
            seen.confidence = Confidence::WEAK;
        }
    }

    /// Converts the offsets to lines and columns in `text`, and returns the finished facts.
    pub fn into_facts(self, text: &str) -> CodeFacts {
        let mut offsets: Vec<u32> =
            self.loads.values().chain(self.capabilities.values()).flat_map(Occurrences::all_offsets).collect();
        offsets.extend(self.obfuscation.iter().map(|found| found.place));
        offsets.sort_unstable();
        let places = positions::locate(text, &offsets);
        let place = |at: u32| places[offsets.partition_point(|earlier| *earlier < at)];
        let sighting = |seen: Occurrences| Evidence {
            evidence: seen.offsets.0.iter().copied().map(place).collect(),
            arguments: seen.sorted_arguments().into_iter().map(|(value, at)| (value, place(at))).collect(),
            at_load: seen
                .offsets
                .0
                .iter()
                .filter(|at| self.at_load.contains(at))
                .take(limits::EDGE_ITEMS)
                .copied()
                .map(place)
                .collect(),
            is_constant_code: seen.offsets.0.iter().all(|at| self.constant_code.contains(at)),
            confidence: seen.confidence,
        };
        let located = |Obfuscation { signs, place: at, decoded, undecoded }| Obfuscation {
            signs,
            place: place(at),
            decoded,
            undecoded,
        };
        CodeFacts {
            obfuscation: self.obfuscation.map(located),
            loads: self.loads.into_iter().map(|(load, seen)| (load, sighting(seen))).collect(),
            capabilities: self.capabilities.into_iter().map(|(key, seen)| (key, sighting(seen))).collect(),
            exported_apis: self.exported_apis.into_iter().take(limits::EXPORTED_APIS).collect(),
            wasm: self.wasm,
            problems: self.problems,
            format: self.format,
            bundler: self.bundler,
            trailer: self.trailer,
            packages: self.packages,
            fingerprint: self.fingerprint,
        }
    }
}
