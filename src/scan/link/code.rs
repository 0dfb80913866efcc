//! Writes the records of one piece of code, whether it is a file, a module recovered from a map, or an inline script.
//!
//! A [`Unit`] collects the edges of the code while each of its loads is linked. Repeated edges are merged at the end.

use std::collections::BTreeMap;

use super::budget::PatternUse;
use super::contents::Contents;
use super::{Linker, Output};
use crate::js::{Capability, CodeFacts, Evidence, Load, LoadKind};
use crate::limits;
use crate::record::{
    ArgumentSite, Basis, Confidence, Edge, Extras, InPackage, Owner, Position, Problem, Reason, Record, Step, Target,
    Trace,
};
use crate::scan::facts::CodeFile;
use crate::support::path::{self, Rooted};
use crate::support::pattern::{Anchor, Pattern};

/// A piece of code at its path, with the edges and problems found for it so far.
pub(super) struct Unit<'u> {
    /// The `from` of its edges.
    pub path: &'u str,
    /// The file that Node runs: the unit itself, or the bundle that it is part of.
    pub runs_in: &'u str,
    pub owner: &'u Owner,
    /// The steps that the trace of each of its records starts with.
    pub trace: Trace,
    /// Whether it was recovered from a source map.
    pub is_recovered: bool,
    /// What its patterns have used of their limits.
    pub patterns: PatternUse,
    pub edges: Vec<Edge>,
    /// The packages that are known by their code in the unit, if there are any.
    pub contents: Option<&'u Contents>,
    /// With `contents`: all places of the edges, by [`place_key`]. An edge itself keeps only the first.
    pub places: BTreeMap<PlaceKey, Vec<Position>>,
    /// The further fields of some edges.
    pub extras: BTreeMap<PlaceKey, Extras>,
    pub problems: Vec<Problem>,
}

/// What tells the edges of one unit apart: the target, the reason and the specifier.
type PlaceKey = (String, Reason, Option<String>);

fn place_key(edge: &Edge) -> PlaceKey {
    (edge.to.clone(), edge.basis.reason, edge.basis.resolver_trace.value(Step::Specifier).map(str::to_owned))
}

/// Divides the places of an edge among the bundled packages. Also returns those that lie in none, if others do.
fn trace_to_packages(contents: &Contents, mut places: Vec<Position>) -> (Vec<InPackage>, Vec<Position>) {
    places.sort_unstable();
    places.dedup();
    let mut by_owner = BTreeMap::<_, Vec<Position>>::new();
    for place in places {
        let own = by_owner.entry(contents.owner_at(place)).or_default();
        if own.len() < limits::EDGE_ITEMS {
            own.push(place);
        }
    }
    let own_evidence = by_owner.remove(&None).filter(|_| !by_owner.is_empty()).unwrap_or_default();
    let in_package = |(owner, evidence): (Option<usize>, _)| {
        let held = &contents.held[owner?];
        Some(InPackage { name: held.name.clone(), version: held.version.clone(), evidence })
    };
    (by_owner.into_iter().filter_map(in_package).collect(), own_evidence)
}

/// Something that a unit loads, with the places in the code that load it.
#[derive(Clone, Copy)]
pub(super) struct LoadSite<'w> {
    pub load: &'w Load,
    pub sighting: &'w Evidence,
}

impl<'u> Unit<'u> {
    pub fn on_disk(path: &'u str, owner: &'u Owner) -> Self {
        Self {
            path,
            runs_in: path,
            owner,
            trace: Trace::new(Step::Source, path),
            is_recovered: false,
            patterns: PatternUse::default(),
            edges: Vec::new(),
            contents: None,
            places: BTreeMap::new(),
            extras: BTreeMap::new(),
            problems: Vec::new(),
        }
    }

    /// Adds an edge for a load. `steps` are the decisions that led to the target.
    pub fn add(&mut self, site: LoadSite, reason: Reason, target: Target, confidence: Confidence, steps: &[String]) {
        let LoadSite { load, sighting } = site;
        // One of several alternatives may be missing on purpose.
        let may_be_unused = load.one_of_several && matches!(target, Target::Unresolved(_));
        let confidence = if may_be_unused { confidence.min(Confidence::LIKELY) } else { confidence };
        let specifier = (!load.target.is_blank() && load.target.size() > 0).then(|| load.target.to_string());
        let trace = self.trace.clone().with_some(Step::Specifier, specifier.as_deref());
        let trace = trace.with_decisions(steps).with_some(Step::Use, load.api.as_deref());
        let basis = Basis::new(reason, confidence.min(sighting.confidence), trace);
        let edge = Edge::new(self.path, target, self.owner, basis);
        if !sighting.arguments.is_empty() {
            let site = |(url, position): &(Pattern, Position)| {
                ArgumentSite::new(&url.to_string(), url.is_dynamic(), None, *position)
            };
            self.extras.entry(place_key(&edge)).or_default().urls = sighting.arguments.iter().map(site).collect();
        }
        self.push(edge, &sighting.evidence);
    }

    fn push(&mut self, mut edge: Edge, places: &[Position]) {
        edge.add_evidence(&places[..places.len().min(limits::EDGE_ITEMS)]);
        if self.contents.is_some() {
            self.places.entry(place_key(&edge)).or_default().extend(places);
        }
        self.edges.push(edge);
    }

    /// Adds an edge to a pattern. It is likely if some of the pattern is known, and weak if nothing is.
    pub fn add_dynamic(&mut self, site: LoadSite, reason: Reason, pattern: &Pattern) {
        let (to, confidence) = if pattern.is_blank() {
            ("*".to_owned(), Confidence::WEAK)
        } else {
            (pattern.to_string(), Confidence::LIKELY)
        };
        self.add(site, reason, Target::Dynamic(to), confidence, &[]);
    }

    fn add_capability(&mut self, capability: &Capability, sighting: &Evidence) {
        let trace = self.trace.clone().with_some(Step::Specifier, capability.specifier.as_deref());
        let basis = Basis::new(capability.reason, sighting.confidence, trace.with(Step::Use, &capability.api));
        let mut edge = Edge::new(self.path, Target::Api(capability.api.clone()), self.owner, basis);
        let sites = sighting.arguments.iter().map(|(value, position)| {
            let file = match value.anchor() {
                Anchor::File => Some(self.runs_in.to_owned()),
                Anchor::Folder(relative) => relative.under(path::parent(self.runs_in)).map(|path| path.to_string()),
                _ => None,
            };
            let shown = if let Anchor::Cwd(relative) = value.anchor() { relative } else { value.clone() };
            ArgumentSite::new(&shown.to_string(), value.is_dynamic(), file, *position)
        });
        edge.add_argument_sites(sites.collect());
        let constant_code = sighting.is_constant_code && capability.reason == Reason::CapabilityEval;
        // Code in a string has the place of the call that evaluates it, which may also be that of another capability.
        let at_load = matches!(capability.reason, Reason::CapabilityChildProcess | Reason::CapabilityNetwork)
            && !sighting.at_load.is_empty();
        if constant_code || at_load {
            let at_load = if at_load { sighting.at_load.clone() } else { Vec::new() };
            self.extras.insert(place_key(&edge), Extras { at_load, constant_code, ..Extras::default() });
        }
        self.push(edge, &sighting.evidence);
    }
}

impl Linker<'_, '_> {
    /// Writes all records of a code file.
    pub(super) fn code_file(&self, index: usize, code: &CodeFile, output: &mut Output) {
        let (path, original_paths) = (self.path(index), self.original_paths(index));
        let contents = self.contents(index, code, &original_paths);
        let mut unit = Unit::on_disk(path, self.packages.label(path));
        unit.contents = Some(&contents).filter(|contents| contents.has_parts());
        self.add_code(&mut unit, &code.facts, output);
        self.finish(unit, output);
        self.bundle(index, code, original_paths, contents, output);
        self.obfuscated(path, code, output);
        if code.shebang {
            self.shebang(path, code, output);
        }
    }

    /// Adds the edges and problems in `facts` to a unit, and writes the WASM modules that the code embeds.
    pub(super) fn add_code(&self, unit: &mut Unit, facts: &CodeFacts, output: &mut Output) {
        for (capability, sighting) in &facts.capabilities {
            unit.add_capability(capability, sighting);
        }
        for (number, module) in facts.wasm.iter().enumerate() {
            let path = embedded_path(unit.path, number);
            self.wasm_module(&path, module, Reason::WasmEmbedded, unit.owner, unit.trace.clone(), output);
        }
        for (load, sighting) in &facts.loads {
            let site = LoadSite { load, sighting };
            match load.kind {
                LoadKind::Import
                | LoadKind::ImportType
                | LoadKind::DynamicImport
                | LoadKind::ImportResolve
                | LoadKind::Require
                | LoadKind::RequireResolve => self.module(unit, site, output),
                LoadKind::Script => self.script(unit, site, output),
                LoadKind::Dlopen { template } => self.dlopen(unit, site, template),
                LoadKind::Loader(loader) => self.loader(unit, site, loader),
                LoadKind::WasmRead
                | LoadKind::WasmExported
                | LoadKind::WasmEmbedded(_)
                | LoadKind::WasmNamed
                | LoadKind::WasmUnknown => self.wasm_load(unit, site, facts),
            }
        }
        unit.problems.extend(facts.problems.iter().cloned());
    }

    /// Merges the edges that repeat, and writes them all.
    pub(super) fn emit_edges(&self, mut edges: Vec<Edge>, output: &mut Output) {
        Edge::merge_repeats(&mut edges);
        for edge in edges {
            self.emit(Record::Edge(edge), output);
        }
    }

    /// Writes the edges and problems of a unit.
    pub(super) fn finish(&self, mut unit: Unit, output: &mut Output) {
        Edge::merge_repeats(&mut unit.edges);
        for edge in unit.edges {
            let key = if unit.extras.is_empty() && unit.places.is_empty() { None } else { Some(place_key(&edge)) };
            let mut extras = key.as_ref().and_then(|key| unit.extras.remove(key)).unwrap_or_default();
            if let Some((contents, places)) = unit.contents.zip(key.and_then(|key| unit.places.remove(&key))) {
                (extras.in_packages, extras.own_evidence) = trace_to_packages(contents, places);
            }
            self.emit_with(Record::Edge(edge), &extras, output);
        }
        for problem in &unit.problems {
            let trace = if unit.is_recovered { unit.trace.clone() } else { Trace::new(Step::File, unit.path) };
            self.emit(problem.at(unit.path, unit.owner.package.clone(), trace), output);
        }
    }
}

/// Returns the path of the WASM module with that number in the file `holder`.
pub(super) fn embedded_path(holder: &str, number: usize) -> Rooted {
    Rooted::inside(holder, &format!("{number}.wasm"))
}
