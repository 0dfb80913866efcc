//! The records of one piece of code, on disk or recovered from a map.

use super::{Linker, Output};
use crate::js::{Capability, CodeFacts, Load, LoadKind, Sighting};
use crate::limits;
use crate::record::{Basis, Confidence, Edge, Owner, Problem, Reason, Record, Step, Target, Trace};
use crate::scan::extract::CodeFile;
use crate::support::path::{self, Rooted};
use crate::support::pattern::{Anchor, Pattern};

/// A piece of code at its place, with the edges found for it so far.
pub(super) struct Unit<'u> {
    /// What its edges start from.
    pub path: &'u str,
    /// The file that runs: itself, or the bundle that it is part of.
    pub runs: &'u str,
    pub owner: &'u Owner,
    /// The steps that every trace of it starts with.
    pub trace: Trace,
    pub is_recovered: bool,
    /// What is left of [`limits::PATTERN_FITS`].
    pub fits_left: usize,
    pub edges: Vec<Edge>,
    pub problems: Vec<Problem>,
}

/// One load of a unit.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'w> {
    pub load: &'w Load,
    pub sighting: &'w Sighting,
}

impl<'u> Unit<'u> {
    pub fn on_disk(path: &'u str, owner: &'u Owner) -> Self {
        Self {
            path,
            runs: path,
            owner,
            trace: Trace::new(Step::Source, path),
            is_recovered: false,
            fits_left: limits::PATTERN_FITS,
            edges: Vec::new(),
            problems: Vec::new(),
        }
    }

    pub fn add(&mut self, wanted: Wanted, reason: Reason, target: Target, confidence: Confidence, steps: &[String]) {
        let Wanted { load, sighting } = wanted;
        let doubtful = load.one_of_several && matches!(target, Target::Unresolved(_));
        let confidence = if doubtful { confidence.min(Confidence::LIKELY) } else { confidence };
        let specifier = (!load.target.is_blank() && load.target.size() > 0).then(|| load.target.to_string());
        let trace = self
            .trace
            .clone()
            .with_some(Step::Specifier, specifier.as_deref())
            .with_decisions(steps)
            .with_some(Step::Use, load.api.as_deref());
        let mut edge =
            Edge::new(self.path, target, self.owner, Basis::new(reason, confidence.min(sighting.confidence), trace));
        edge.add_evidence(&sighting.evidence);
        self.edges.push(edge);
    }

    /// An edge to a pattern: likely where some of it is known, weak where nothing is.
    pub fn add_dynamic(&mut self, wanted: Wanted, reason: Reason, pattern: &Pattern) {
        let (to, confidence) = if pattern.is_blank() {
            ("*".to_owned(), Confidence::WEAK)
        } else {
            (pattern.to_string(), Confidence::LIKELY)
        };
        self.add(wanted, reason, Target::Dynamic(to), confidence, &[]);
    }

    fn add_capability(&mut self, capability: &Capability, sighting: &Sighting) {
        let trace = self
            .trace
            .clone()
            .with_some(Step::Specifier, capability.specifier.as_deref())
            .with(Step::Use, &capability.api);
        let basis = Basis::new(capability.reason, sighting.confidence, trace);
        let mut edge = Edge::new(self.path, Target::Api(capability.api.clone()), self.owner, basis);
        edge.add_evidence(&sighting.evidence);
        for argument in &sighting.arguments {
            let shown = match argument.anchor() {
                Anchor::File => Some(self.runs.to_owned()),
                Anchor::Folder(relative) => relative.under(path::parent(self.runs)).map(|path| path.to_string()),
                Anchor::None(text) | Anchor::Cwd(text) | Anchor::Resolved(text) => Some(text.to_string()),
            };
            shown.iter().for_each(|shown| edge.add_argument(shown));
        }
        self.edges.push(edge);
    }
}

impl Linker<'_, '_> {
    pub(super) fn code_file(&self, path: &str, code: &CodeFile, output: &mut Output) {
        let mut unit = Unit::on_disk(path, self.packages.label(path));
        self.add_code(&mut unit, &code.facts, output);
        self.finish(unit, output);
        self.bundle(path, code, output);
        if code.shebang {
            self.shebang(path, code, output);
        }
    }

    pub(super) fn add_code(&self, unit: &mut Unit, facts: &CodeFacts, output: &mut Output) {
        facts.capabilities.iter().for_each(|(capability, sighting)| unit.add_capability(capability, sighting));
        for (number, module) in facts.wasm.iter().enumerate() {
            let path = embedded_path(unit.path, number);
            self.wasm_module(&path, module, Reason::WasmEmbedded, unit.owner, unit.trace.clone(), output);
        }
        for (load, sighting) in &facts.loads {
            let wanted = Wanted { load, sighting };
            match load.kind {
                LoadKind::Import
                | LoadKind::ImportType
                | LoadKind::DynamicImport
                | LoadKind::ImportResolve
                | LoadKind::Require
                | LoadKind::RequireResolve => {
                    self.module(unit, wanted, output);
                }
                LoadKind::Script => self.script(unit, wanted, output),
                LoadKind::Dlopen { template } => self.dlopen(unit, wanted, template),
                LoadKind::Loader(loader) => self.loader(unit, wanted, loader),
                LoadKind::WasmRead
                | LoadKind::WasmExported
                | LoadKind::WasmEmbedded(_)
                | LoadKind::WasmNamed
                | LoadKind::WasmUnknown => {
                    self.wasm_load(unit, wanted, facts);
                }
            }
        }
        unit.problems.extend(facts.problems.iter().cloned());
    }

    pub(super) fn finish(&self, mut unit: Unit, output: &mut Output) {
        Edge::merge_repeats(&mut unit.edges);
        unit.edges.into_iter().for_each(|edge| self.emit(Record::Edge(edge), output));
        for problem in &unit.problems {
            let trace = if unit.is_recovered { unit.trace.clone() } else { Trace::new(Step::File, unit.path) };
            self.emit(problem.at(unit.path, unit.owner.package.clone(), trace), output);
        }
    }
}

pub(super) fn embedded_path(holder: &str, number: usize) -> Rooted {
    Rooted::inside(holder, &format!("{number}.wasm"))
}
