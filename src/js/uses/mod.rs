//! Follows each API of the catalog from where the code obtains it to where it is used.
//!
//! Globals and imports seed a worklist. Following an API finds its members and calls, and those may give further APIs,
//! as `require('fs')` does. Arguments are evaluated as late as possible, because they may be built with APIs such as
//! `path.join` that must have been found first.

mod amd;
mod arguments;
mod capabilities;
mod code;
mod escapes;
mod globals;
mod imported;
mod loading;
mod modules;
mod patches;
mod roots;
mod urls;
mod wasm;

use rustc_hash::FxHashSet;
use swc_atoms::Atom;

use super::facts::{Capability, ImportedApi};
use super::findings::Findings;
use super::ir::{Ir, List, NodeId};
use super::parse::Dialect;
use super::survey::Survey;
use super::track::{FlowState, Site, Tracker};
use crate::catalog::{APIS, ApiId, Role};
use crate::record::{Code, Confidence, Problem};

/// An API of the catalog that is being tracked, with how the code obtained it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct TrackedApi {
    api: ApiId,
    /// The specifier of the module that it came from, as the code wrote it.
    specifier: Option<Atom>,
    /// Where it resolves specifiers from, if it is a `require`.
    origin: Origin,
    /// Another file exports it, and has an edge for that. Here it counts only where it is used.
    is_imported: bool,
}

/// The place from which a `require` function resolves specifiers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    ThisFile,
    /// Made by `createRequire` from the file that this node names.
    Created(NodeId),
    /// A bundled module's `require`, which first looks in this table of dependencies.
    Bundled(List),
}

impl TrackedApi {
    fn new(api: ApiId) -> Self {
        Self { api, specifier: None, origin: Origin::ThisFile, is_imported: false }
    }
}

/// A call whose arguments are evaluated later, once the APIs that may build them have been followed.
#[derive(Clone)]
struct Deferred {
    tracked: TrackedApi,
    role: Role,
    site: Site,
    flow: FlowState,
}

/// The worklists and the results of the search in one piece of code.
struct Finder<'t, 'a> {
    ir: &'a Ir,
    tracker: &'t mut Tracker<'a>,
    survey: &'t Survey<'a>,
    findings: Findings,
    /// The worklist of APIs other than groups. They go first, because they may build the arguments of the others.
    helpers: Vec<(TrackedApi, FlowState)>,
    /// The worklist of groups of capabilities, such as `fs`.
    others: Vec<(TrackedApi, FlowState)>,
    followed: FxHashSet<(TrackedApi, FlowState)>,
    /// Calls that may give another API, such as a `require` of a computed name.
    sources: Vec<Deferred>,
    /// Calls that only consume their arguments.
    sinks: Vec<Deferred>,
    /// Calls of capabilities, whose constant arguments are listed at the end.
    uses: Vec<arguments::CapabilityCall>,
    /// The places at which a powerful API or a class leaves the code. Some turn out to be harmless once all calls are known.
    escapes: Vec<escapes::Escape>,
    /// Modules that are loaded without a use of any member. Each is reported unless a member is found elsewhere.
    unused: Vec<(Capability, u32, Confidence)>,
    setting: Setting<'t>,
    analyse: Analyse,
}

/// What the analysis of a piece of code depends on, besides its text.
#[derive(Clone, Copy)]
pub(super) struct Setting<'s> {
    pub dialect: Dialect,
    /// The APIs that its imports lead to, sorted by specifier.
    pub imported: &'s [ImportedApi],
    /// The number of strings of evaluated code around it.
    pub depth: usize,
}

/// Analyses a string of evaluated code. It is passed in because `analysis` depends on this module.
type Analyse = fn(&str, Setting) -> Findings;

/// Returns the loads, capabilities and WASM modules of one piece of code.
pub(super) fn find<'a>(tracker: &mut Tracker<'a>, survey: &Survey<'a>, setting: Setting, analyse: Analyse) -> Findings {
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
        escapes: Vec::new(),
        setting,
        analyse,
    };
    finder.seed_globals();
    finder.seed_modules();
    finder.follow_all();
    finder.guess_requires();
    finder.follow_all();
    finder.finish()
}

impl Finder<'_, '_> {
    /// Puts an API on its worklist.
    fn enqueue(&mut self, tracked: TrackedApi, flow: FlowState) {
        if APIS[tracked.api].is_group { self.others.push((tracked, flow)) } else { self.helpers.push((tracked, flow)) }
    }

    /// Empties the worklists. Whenever they are empty, it evaluates one deferred call, which may fill them again.
    fn follow_all(&mut self) {
        let mut done = 0;
        loop {
            if let Some((tracked, flow)) = self.helpers.pop().or_else(|| self.others.pop()) {
                self.follow(tracked, flow);
            } else if let Some(source) = self.sources.get(done).cloned() {
                done += 1;
                match source.role {
                    Role::Eval | Role::Function | Role::Run => self.evaluate(&source),
                    _ => self.enqueue_computed_module(&source),
                }
            } else {
                break;
            }
        }
        let is_load = |source: &Deferred| !matches!(source.role, Role::Eval | Role::Function | Role::Run);
        self.sinks.extend(self.sources.drain(..).filter(is_load));
    }

    /// Handles a call of an API that has a role, now or by deferring it.
    fn call(&mut self, tracked: &TrackedApi, role: Role, site: Site, flow: FlowState) {
        let new = self.tracker.note_call(role, site);
        let deferred = || Deferred { tracked: tracked.clone(), role, site, flow };
        match role {
            Role::Require | Role::RequireElsewhere | Role::GetBuiltin => self.require(deferred()),
            Role::CreateRequire => self.create_require(site, flow),
            Role::NewModule => self.enqueue(TrackedApi::new(APIS.named("another module")), flow),
            Role::Define => self.define(site, self.written_args(site).last().copied()),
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

    /// Evaluates the arguments of the deferred calls, and returns all findings.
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
        self.note_calls_at_load();
        self.report_calls();
        self.report_patches();
        self.report_urls();
        self.report_escapes();
        if self.tracker.exhausted() {
            let message = "value tracking ran out of steps; only direct uses were followed after that";
            self.findings.problem(Problem::new(Code::ValueBudget, message));
        }
        self.findings
    }
}
