//! Follows calls forwards from a function: what it calls, how it refuses a request, and what it touches outside.
//!
//! The [`Events`] of each body are worked out once. [`Flow::reach`] then walks them breadth first.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::importers;
use super::program::{External, NodeRef, Object, Program, Step, Value};
use super::refusal::{self, Hop, Refusal, RefusalKind};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::{Kind, NodeId};
use crate::limits;

/// Code that runs as one: a function, a branch, or with `None` the top level of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Body {
    pub file: usize,
    pub id: Option<NodeId>,
}

impl From<NodeRef> for Body {
    fn from(at: NodeRef) -> Self {
        Self { file: at.file, id: Some(at.id) }
    }
}

/// What happens in one body, apart from the functions inside it.
#[derive(Default)]
pub struct Events {
    refusals: Vec<Refusal>,
    calls: Vec<Call>,
    /// Each call of something outside the codebase, with its callee.
    pub external: Vec<(NodeRef, Arc<External>)>,
    /// The places that set the module-level data which the body reads.
    pub constants: BTreeSet<NodeRef>,
}

/// A call of a function of the codebase.
struct Call {
    at: NodeRef,
    function: NodeRef,
    /// What the function throws comes out of this call, and is not caught here.
    propagates: bool,
}

/// All that runs from some bodies on.
#[derive(Default)]
pub struct Reach {
    /// The bodies that run, the given ones first.
    pub bodies: Vec<Body>,
    pub refusals: Vec<Refusal>,
    /// A limit ended the search.
    pub is_cut: bool,
}

pub struct Flow<'p> {
    pub program: &'p Program,
    /// The events of every function.
    functions: &'p FunctionEvents,
    /// The events of the branches and top levels that were asked for.
    other_bodies: RefCell<FxHashMap<Body, Arc<Events>>>,
}

pub type FunctionEvents = FxHashMap<Body, Arc<Events>>;

/// Works out the events of every function outside the tests, on all threads.
pub fn function_events(program: &Program) -> FunctionEvents {
    let batches = program.map_batches(|program, files| {
        let none = FunctionEvents::default();
        let flow = Flow::new(program, &none);
        for file in files.filter(|&file| !program.modules[file].is_test) {
            for function in program.modules[file].ir.functions.iter().filter_map(|function| function.node.get()) {
                flow.events(Body { file, id: Some(function) });
            }
        }
        flow.other_bodies.into_inner()
    });
    batches.into_iter().flatten().collect()
}

/// Returns whether a value is the function to which a handler of Express or a hook of Fastify gives its error.
fn is_next(value: &External) -> bool {
    matches!(DESCRIBE.framework_of(value.package()), Some("express" | "fastify"))
        && matches!(value.steps.last(), Some(Step::CallbackParam { index: 2, .. }))
}

impl<'p> Flow<'p> {
    pub fn new(program: &'p Program, functions: &'p FunctionEvents) -> Self {
        Self { program, functions, other_bodies: RefCell::default() }
    }

    /// Runs `work` on each batch of files in parallel, and joins the results in the order of the files.
    pub fn map_batches<T: Send>(&self, work: impl Fn(&Flow, Range<usize>) -> Vec<T> + Sync) -> Vec<T> {
        let functions = self.functions;
        self.program
            .map_batches(|program, files| work(&Flow::new(program, functions), files))
            .into_iter()
            .flatten()
            .collect()
    }

    /// Returns the nodes of a body, without those of the functions in it.
    pub fn nodes(&self, Body { file, id }: Body) -> Vec<(NodeRef, &'p Kind)> {
        let ir = &self.program.modules[file].ir;
        let function = id.map(|id| ir.func(id).unwrap_or(ir[id].function)).unwrap_or_default();
        let own =
            |(id, kind): (NodeId, &'p Kind)| (ir[id].function == function).then_some((NodeRef { file, id }, kind));
        match id {
            Some(id) => ir.subtree(id).filter_map(own).collect(),
            None => ir.all().filter_map(own).collect(),
        }
    }

    pub fn events(&self, body: Body) -> Arc<Events> {
        if let Some(known) = self.functions.get(&body).or(self.other_bodies.borrow().get(&body)) {
            return known.clone();
        }
        let (program, ir) = (self.program, &self.program.modules[body.file].ir);
        let mut events = Events::default();
        for (at, kind) in self.nodes(body) {
            match *kind {
                Kind::Throw(_) if !self.is_caught(at) => {
                    events.refusals.push(Refusal::new(program, RefusalKind::Throw, at))
                }
                Kind::Store { value, .. }
                    if ir.last_name(at.id) == Some("exitCode") && self.is_failure(at.to(value)) =>
                {
                    events.refusals.push(Refusal::new(program, RefusalKind::Exit, at))
                }
                Kind::Store { .. } if matches!(refusal::status_set_by(program, at), Some(400..600)) => {
                    events.refusals.push(Refusal::new(program, RefusalKind::Status, at))
                }
                Kind::Call { callee, .. } if program.is_call(at) => self.add_call(at, at.to(callee), &mut events),
                Kind::Read { .. } if matches!(ir.parent(at.id), Some((_, Kind::Super(_)))) => {}
                Kind::Read { .. } | Kind::Member { .. } => self.add_constants(at, &mut events.constants),
                _ => {}
            }
        }
        self.other_bodies.borrow_mut().entry(body).or_insert(Arc::new(events)).clone()
    }

    /// Adds the places that set the module-level data which a node reads, and the data that those read in turn.
    fn add_constants(&self, read: NodeRef, constants: &mut BTreeSet<NodeRef>) {
        const MOST_WRITES: usize = 4;
        const MOST_NODES: usize = 64;
        let (program, ir) = (self.program, self.program.ir(read));
        let writes = ir.variable(read.id).into_iter().flat_map(|var| &var.writes).take(MOST_WRITES);
        let top_level_writes =
            writes.filter(|&&write| ir.function_around(write).is_none()).map(|&write| read.to(write));
        let exported = importers::origin(program, read).and_then(|(file, name)| {
            let name = name?;
            Some(program.fields(program.module_exports(file).first()?, Some(&name)).found.pop()?.value)
        });
        for at in top_level_writes.chain(exported) {
            if constants.len() < limits::REACH_FUNCTIONS && !constants.contains(&at) && self.is_data(at) {
                constants.insert(at);
                for (id, kind) in program.ir(at).subtree(at.id).take(MOST_NODES) {
                    if matches!(kind, Kind::Read { .. } | Kind::Member { .. }) {
                        self.add_constants(at.to(id), constants);
                    }
                }
            }
        }
    }

    /// Returns whether a value is data of the codebase, and neither an import nor code.
    fn is_data(&self, at: NodeRef) -> bool {
        let (program, ir) = (self.program, self.program.ir(at));
        let is_import =
            |id| ir.imported(id).is_some() || matches!(ir.kind(ir.through_temporary(id)), Kind::Import { .. });
        let is_code = |value: &Value| value.external().is_some() || program.function_run_by(value).is_some();
        // The import in `a = require('b').c` is among the last few nodes.
        !ir.subtree(at.id).rev().take(3).any(|(id, _)| is_import(id)) && !program.values(at).iter().any(is_code)
    }

    /// Returns whether an exit status may be other than 0.
    fn is_failure(&self, status: NodeRef) -> bool {
        refusal::number(self.program, status) != Some(0.0)
    }

    /// Returns whether a node may be the `next` of a handler.
    fn may_be_next(&self, at: NodeRef) -> bool {
        self.program.values(at).iter().filter_map(Value::external).any(is_next)
    }

    /// Returns whether a `catch` keeps what a node throws. One that calls `next(error)` passes it on.
    fn is_caught(&self, at: NodeRef) -> bool {
        let ir = self.program.ir(at);
        ir.is_caught(at.id, |call| ir.call(call).is_some_and(|(callee, _)| self.may_be_next(at.to(callee))))
    }

    /// Returns whether the promise of a call is awaited or returned, or its rejection goes to `next`.
    fn rejection_gets_out(&self, mut call: NodeRef) -> bool {
        let (program, ir) = (self.program, self.program.ir(call));
        while let Some((method, name)) = ir.access_of(call.id)
            && let Some((chained, args)) = ir.call_of(method)
            && matches!(&**name, "then" | "finally" | "catch")
        {
            if let Some(&on_error) = ir[args].get(if name == "catch" { 0 } else { 1 }) {
                let callees = ir.subtree(on_error).filter_map(|(id, _)| Some(ir.call(id)?.0));
                return callees.chain([on_error]).any(|id| self.may_be_next(call.to(id)));
            }
            call = call.to(chained);
        }
        matches!(ir.parent(call.id), Some((_, Kind::Await(_) | Kind::Return(_))))
            || program.ir(call).function_around(call.id).is_none()
    }

    /// Returns the functions that a body passes to a call, which may run them later.
    fn callbacks(&self, body: Body) -> Vec<Call> {
        let program = self.program;
        let mut all = Vec::new();
        for (at, _) in self.nodes(body).into_iter().filter(|&(at, _)| program.is_call(at)) {
            let given = program.arguments(at).into_iter().flat_map(|argument| program.values(argument));
            let functions = program.functions(&given.collect::<Vec<_>>());
            all.extend(functions.into_iter().map(|function| Call { at, function, propagates: false }));
        }
        all
    }

    /// Returns the places that define the data, functions and classes which an expression names outside its functions.
    pub fn definitions(&self, expression: NodeRef) -> BTreeSet<NodeRef> {
        let (program, ir) = (self.program, self.program.ir(expression));
        let mut all = BTreeSet::new();
        for (id, kind) in ir.subtree(expression.id) {
            // Of `schemas.login`, only the whole counts, because the other schemas do not matter here.
            let is_name = matches!(kind, Kind::Read { .. } | Kind::Member { .. }) && ir.access_of(id).is_none();
            if !is_name || ir[id].function != ir[expression.id].function {
                continue;
            }
            self.add_constants(expression.to(id), &mut all);
            for value in program.values(expression.to(id)) {
                match value.identity() {
                    Some(Object::Literal(at) | Object::Opaque(at) | Object::Instance(at)) => all.insert(at),
                    _ => false,
                };
            }
        }
        all
    }

    fn add_call(&self, call: NodeRef, callee: NodeRef, events: &mut Events) {
        let (program, ir) = (self.program, self.program.ir(call));
        let name = ir.last_name(callee.id).unwrap_or_default();
        let first = program.arguments(call).first().copied();
        let (callees, _) = program.callees(call, &None);
        let is_awaited = self.rejection_gets_out(call);
        let is_uncaught = !self.is_caught(call);

        // Which function a parameter holds depends on the caller, so none of them counts here.
        let is_parameter =
            callees.len() > 1 && ir.variable(callee.id).is_some() && program.depends_on(callee).is_some();
        let mut functions = Vec::new();
        if !is_parameter {
            functions.extend(callees.iter().filter_map(|callee| program.function_run_by(callee)));
        }
        let runs_callback =
            catalog::matches_any(&DESCRIBE.each, name) || matches!(name, "Promise" | "reduce" | "sort" | "then");
        if let (true, Some(callback)) = (runs_callback, first) {
            functions.extend(program.functions(&program.values(callback)));
        }
        for function in functions {
            let is_async =
                name == "then" || program.ir(function).function(function.id).is_some_and(|data| data.is_async);
            events.calls.push(Call { at: call, function, propagates: is_uncaught && (is_awaited || !is_async) });
        }

        let sets_error_status = matches!(refusal::status_set_by(program, call), Some(400..600));
        let mut refusal = sets_error_status.then_some(RefusalKind::Status);
        let mut is_sent = false;
        for callee in callees {
            let Value::External(callee) = callee else { continue };
            is_sent |= is_next(&callee);
            refusal = match &*callee.dotted() {
                "process.exit" if first.is_some_and(|status| self.is_failure(status)) => Some(RefusalKind::Exit),
                "Promise.reject" | "Promise()^1" => Some(RefusalKind::Reject),
                // `next('route')` is no error.
                _ if is_next(&callee) && first.is_some_and(|error| program.text(error).is_none()) => {
                    Some(RefusalKind::Reject)
                }
                _ if callee.package() == "commander" && name == "error" => Some(RefusalKind::Exit),
                _ if callee.package() == "assert" && is_uncaught => Some(RefusalKind::Throw),
                _ => refusal,
            };
            events.external.push((call, callee));
        }
        events.refusals.extend(refusal.map(|kind| Refusal { is_sent, ..Refusal::new(program, kind, call) }));
    }

    /// Returns the places in a body that end it: each refusal, and each call of a function that always refuses.
    pub fn stops(&self, body: Body) -> Vec<NodeRef> {
        let always_refuses = |function: NodeRef| {
            let ir = self.program.ir(function);
            let never_returns = ir.function(function.id).is_some_and(|data| data.returns.is_empty());
            never_returns
                && self.events(function.into()).refusals.iter().any(|refusal| ir.is_unconditional(refusal.node.id))
        };
        let events = self.events(body);
        let calls = events.calls.iter().filter(|call| always_refuses(call.function)).map(|call| call.at);
        events.refusals.iter().map(|refusal| refusal.node).chain(calls).collect()
    }

    /// Returns all that runs from some bodies on, with the refusals that come out of them.
    pub fn reach(&self, roots: &[Body]) -> Reach {
        self.search(roots, |_| Vec::new())
    }

    /// Works like [`Self::reach`], and also enters callbacks, because a handler often answers from one.
    pub fn reach_with_callbacks(&self, roots: &[Body]) -> Reach {
        self.search(roots, |body| self.callbacks(body))
    }

    fn search(&self, roots: &[Body], more_calls: impl Fn(Body) -> Vec<Call>) -> Reach {
        let mut reach = Reach::default();
        // Each item is a body, whether its exceptions get out to a root, and the index of the call that leads to it.
        let mut pending: VecDeque<_> = roots.iter().map(|&body| (body, true, None)).collect();
        let mut queued: FxHashSet<_> = roots.iter().map(|&body| (body, true)).collect();
        let (mut listed_bodies, mut listed_refusals) = (FxHashSet::default(), FxHashSet::default());
        // Each call that was followed, with the index of the one before it.
        let mut calls: Vec<(NodeRef, Option<usize>)> = Vec::new();
        while let Some((body, propagates, last_call)) = pending.pop_front() {
            if reach.bodies.len() >= limits::REACH_FUNCTIONS + roots.len()
                || reach.refusals.len() >= limits::REACH_FUNCTIONS
            {
                reach.is_cut = true;
                break;
            }
            if listed_bodies.insert(body) {
                reach.bodies.push(body);
            }
            let events = self.events(body);
            for refusal in &events.refusals {
                let gets_out =
                    propagates || refusal.is_sent || matches!(refusal.kind, RefusalKind::Exit | RefusalKind::Status);
                if gets_out && listed_refusals.insert(refusal.node) {
                    let path = std::iter::successors(last_call, |&index: &usize| calls[index].1);
                    let mut through: Vec<_> = path.map(|index| Hop::new(self.program, calls[index].0)).collect();
                    through.reverse();
                    reach.refusals.push(Refusal { through, ..refusal.clone() });
                }
            }
            for call in events.calls.iter().chain(&more_calls(body)) {
                let (callee, propagates) = (call.function.into(), propagates && call.propagates);
                if !queued.contains(&(callee, true)) && queued.insert((callee, propagates)) {
                    pending.push_back((callee, propagates, Some(calls.len())));
                    calls.push((call.at, last_call));
                }
            }
        }
        reach
    }
}
