//! Collects facts by byte offset, one for each thing found, and turns them into [`CodeFacts`].

use std::collections::BTreeMap;

use super::facts::{Capability, CodeFacts, Load, LoadKind, Mention, Sighting, Trailer};
use super::positions;
use crate::formats::wasm::WasmFacts;
use crate::limits;
use crate::record::{Confidence, Format, Problem};
use crate::support::digest::Digest;
use crate::support::pattern::Pattern;

#[derive(Default)]
pub(super) struct Findings {
    loads: BTreeMap<Load, Seen>,
    capabilities: BTreeMap<Capability, Seen>,
    pub wasm: Vec<WasmFacts>,
    pub problems: Vec<Problem>,
    // These four concern the code as a whole; see [`CodeFacts`].
    pub format: Option<Format>,
    pub bundler: Option<String>,
    pub trailer: Option<Trailer>,
    pub packages: Vec<Mention>,
}

struct Seen {
    offsets: Vec<u32>,
    arguments: Vec<(u32, Pattern)>,
    confidence: Confidence,
}

impl Seen {
    fn note<K: Ord>(all: &mut BTreeMap<K, Self>, key: K, at: u32, confidence: Confidence) -> &mut Self {
        let seen = all.entry(key).or_insert(Self { offsets: Vec::new(), arguments: Vec::new(), confidence });
        seen.confidence = seen.confidence.max(confidence);
        if let Err(place) = seen.offsets.binary_search(&at) {
            seen.offsets.insert(place, at);
            seen.offsets.truncate(limits::EDGE_ITEMS);
        }
        seen
    }

    fn add_argument(&mut self, at: u32, value: Pattern) {
        if !self.arguments.iter().any(|(earlier, known)| *known == value && *earlier <= at) {
            self.arguments.retain(|(_, known)| *known != value);
            self.arguments.insert(self.arguments.partition_point(|(earlier, _)| *earlier <= at), (at, value));
            self.arguments.truncate(limits::EDGE_ITEMS);
        }
    }
}

impl Load {
    pub(super) fn new(kind: LoadKind, target: Pattern, api: Option<&str>) -> Self {
        Self { kind, target, api: api.map(str::to_owned), base: None, one_of_several: false }
    }
}

impl Findings {
    pub fn load(&mut self, load: Load, at: u32, confidence: Confidence) {
        Seen::note(&mut self.loads, load, at, confidence);
    }

    pub fn capability(&mut self, capability: Capability, at: u32, confidence: Confidence, arguments: Vec<Pattern>) {
        let seen = Seen::note(&mut self.capabilities, capability, at, confidence);
        arguments.into_iter().for_each(|value| seen.add_argument(at, value));
    }

    pub fn has_member_of(&self, module: &Capability) -> bool {
        let start = Capability { api: format!("{}.", module.api), specifier: None, ..*module };
        self.capabilities
            .range(&start..)
            .next()
            .is_some_and(|(next, _)| next.reason == module.reason && next.api.starts_with(&start.api))
    }

    pub fn problem(&mut self, problem: Problem) {
        if !self.problems.iter().any(|known| known.code == problem.code) {
            self.problems.push(problem);
        }
    }

    /// The place of a WASM module among those of this code.
    pub fn embed(&mut self, bytes: &[u8]) -> Result<usize, Problem> {
        let sha256 = Digest::of(bytes);
        match self.wasm.iter().position(|known| known.sha256 == sha256) {
            Some(index) => Ok(index),
            None => crate::formats::wasm::extract(bytes).map(|facts| self.add_wasm(facts)),
        }
    }

    fn add_wasm(&mut self, facts: WasmFacts) -> usize {
        self.wasm.push(facts);
        self.wasm.len() - 1
    }

    /// Takes over the findings of code that is evaluated at `at`.
    pub fn absorb(&mut self, inner: Self, at: u32) {
        let shift = self.wasm.len();
        self.wasm.extend(inner.wasm);
        for (mut load, seen) in inner.loads {
            if let LoadKind::WasmEmbedded(index) = &mut load.kind {
                *index += shift;
            }
            self.load(load, at, seen.confidence);
        }
        for (capability, seen) in inner.capabilities {
            self.capability(
                capability,
                at,
                seen.confidence,
                seen.arguments.into_iter().map(|(_, value)| value).collect(),
            );
        }
        inner.problems.into_iter().for_each(|problem| self.problem(problem));
    }

    pub fn doubt_all(&mut self) {
        self.loads
            .values_mut()
            .chain(self.capabilities.values_mut())
            .for_each(|seen| seen.confidence = Confidence::WEAK);
    }

    pub fn into_facts(self, text: &str) -> CodeFacts {
        let mut offsets: Vec<u32> =
            self.loads.values().chain(self.capabilities.values()).flat_map(|seen| &seen.offsets).copied().collect();
        offsets.sort_unstable();
        let places = positions::locate(text, &offsets);
        let sighting = |seen: Seen| Sighting {
            evidence: seen.offsets.iter().map(|at| places[offsets.partition_point(|earlier| earlier < at)]).collect(),
            arguments: seen.arguments.into_iter().map(|(_, value)| value).collect(),
            confidence: seen.confidence,
        };
        CodeFacts {
            loads: self.loads.into_iter().map(|(load, seen)| (load, sighting(seen))).collect(),
            capabilities: self
                .capabilities
                .into_iter()
                .map(|(capability, seen)| (capability, sighting(seen)))
                .collect(),
            wasm: self.wasm,
            problems: self.problems,
            format: self.format,
            bundler: self.bundler,
            trailer: self.trailer,
            packages: self.packages,
        }
    }
}
