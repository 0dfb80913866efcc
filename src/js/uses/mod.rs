//! Follows each API of the catalog from where the code gets it to where it is used.

mod amd;
mod capabilities;
mod code;
mod modules;
mod wasm;

use rustc_hash::FxHashSet;
use swc_atoms::Atom;

use super::facts::Capability;
use super::findings::Findings;
use super::ir::{FuncId, Ir, Kind, List, NodeId};
use super::survey::Survey;
use super::track::{Flow, Site, Tracker};
use crate::catalog::{APIS, ApiId, Role};
use crate::record::{Code, Confidence, Problem};

/// An API in the hands of the code.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Held {
    api: ApiId,
    /// How the module that it came from was named.
    specifier: Option<Atom>,
    /// For a `require`: where it looks.
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    ThisFile,
    /// Made by `createRequire` from the file that this node names.
    Created(NodeId),
    /// A bundled module's `require`, which first looks in this table of dependencies.
    Bundled(List),
}

impl Held {
    fn new(api: ApiId) -> Self {
        Self { api, specifier: None, origin: Origin::ThisFile }
    }
}

/// A call whose arguments are worked out once the APIs that may build them have been followed.
#[derive(Clone)]
struct Deferred {
    held: Held,
    role: Role,
    site: Site,
    flow: Flow,
}

struct Finder<'t, 'a> {
    ir: &'a Ir,
    tracker: &'t mut Tracker<'a>,
    survey: &'t Survey<'a>,
    findings: Findings,
    /// APIs that only build values. They go first, so that the arguments of the others can be worked out.
    helpers: Vec<(Held, Flow)>,
    others: Vec<(Held, Flow)>,
    followed: FxHashSet<(Held, Flow)>,
    /// Calls that may give another API, such as a `require` of a computed name.
    sources: Vec<Deferred>,
    /// Calls that only consume their arguments.
    sinks: Vec<Deferred>,
    uses: Vec<capabilities::Called>,
    /// Modules that are loaded, but not used from there.
    unused: Vec<(Capability, u32, Confidence)>,
    /// How many strings of evaluated code this code lies in.
    depth: usize,
    analyse: Analyse,
}

/// The analysis of a string of evaluated code, given how many such strings it lies in.
type Analyse = fn(&str, usize) -> Findings;

pub(super) fn find<'a>(tracker: &mut Tracker<'a>, survey: &Survey<'a>, depth: usize, analyse: Analyse) -> Findings {
    let mut finder = Finder {
        ir: tracker.ir,
        tracker,
        survey,
        findings: Findings::default(),
        helpers: Vec::new(),
        others: Vec::new(),
        followed: FxHashSet::default(),
        sources: Vec::new(),
        sinks: Vec::new(),
        uses: Vec::new(),
        unused: Vec::new(),
        depth,
        analyse,
    };
    finder.seed();
    finder.follow_all();
    finder.guess_requires();
    finder.follow_all();
    finder.finish()
}

impl Finder<'_, '_> {
    fn seed(&mut self) {
        let ir = self.ir;
        for &var in &ir.globals {
            match APIS.global(&ir[var].name) {
                Some(api) if APIS[api].first => {
                    ir.reads(var).for_each(|read| self.follow(Held::new(api), Flow::at(read)))
                }
                Some(api) => ir.reads(var).for_each(|read| self.hold(Held::new(api), Flow::at(read))),
                None => {}
            }
        }
        // Node wraps a CommonJS file in a function of `(exports, require, module)`.
        for access in ir[FuncId::TOP_LEVEL].arguments.iter().map(|&arguments| ir[arguments].parent) {
            if let Kind::Index { key, .. } = *ir.kind(access)
                && let Kind::Number(place @ (1.0 | 2.0)) = *ir.kind(key)
            {
                self.hold(Held::new(APIS.named(if place == 1.0 { "require" } else { "module" })), Flow::at(access));
            }
        }
        for &node in &self.survey.function_constructors {
            self.hold(Held::new(APIS.named("Function")), Flow::at(node));
        }
        self.seed_modules();
    }

    fn hold(&mut self, held: Held, flow: Flow) {
        if APIS[held.api].is_group { self.others.push((held, flow)) } else { self.helpers.push((held, flow)) }
    }

    fn follow_all(&mut self) {
        let mut done = 0;
        loop {
            if let Some((held, flow)) = self.helpers.pop().or_else(|| self.others.pop()) {
                self.follow(held, flow);
            } else if let Some(source) = self.sources.get(done).cloned() {
                done += 1;
                match source.role {
                    Role::Eval | Role::Function | Role::Run => self.evaluate(&source),
                    _ => self.hold_computed_module(&source),
                }
            } else {
                let loads = self
                    .sources
                    .drain(..)
                    .filter(|source| !matches!(source.role, Role::Eval | Role::Function | Role::Run));
                return self.sinks.extend(loads);
            }
        }
    }

    /// Notes a call of an API that has a role.
    fn call(&mut self, held: &Held, role: Role, site: Site, flow: Flow) {
        let new = self.tracker.note_call(role, site);
        let deferred = || Deferred { held: held.clone(), role, site, flow };
        match role {
            Role::Require | Role::RequireElsewhere | Role::GetBuiltin => self.require(deferred()),
            Role::CreateRequire => self.create_require(site, flow),
            Role::NewModule => self.hold(Held::new(APIS.named("another module")), flow),
            Role::Define => self.define(site, self.listed(site).last().copied()),
            Role::SystemRegister => self.system_register(site),
            Role::Eval | Role::Function | Role::Run if new => self.sources.push(deferred()),
            Role::Import
            | Role::RequireResolve
            | Role::ImportResolve
            | Role::Dlopen
            | Role::Worker
            | Role::Fork
            | Role::Wasm
            | Role::Loader(_)
                if new =>
            {
                self.sinks.push(deferred());
            }
            _ => {}
        }
    }

    fn finish(mut self) -> Findings {
        self.embed_wasm();
        let mut sinks = std::mem::take(&mut self.sinks);
        sinks.sort_by_key(|sink| sink.site.call);
        for sink in &sinks {
            match sink.role {
                Role::Wasm => self.compile_wasm(sink),
                _ => self.report_load(sink),
            }
        }
        self.report_calls();
        if self.tracker.exhausted() {
            self.findings.problem(Problem::new(
                Code::ValueBudget,
                "value tracking ran out of steps; only direct uses were followed after that",
            ));
        }
        self.findings
    }
}
