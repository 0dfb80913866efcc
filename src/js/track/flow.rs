//! Forward propagation: follows a value through variables, objects, arrays, calls and returns to its uses.
//!
//! This is a worklist algorithm over [`FlowState`]s. Each step looks at the parent of the node that has the value, and
//! either reports a [`Use`] or queues the nodes that get the value next. An access path makes it field-sensitive: after
//! `o = {a: fs}` the state at `o` has the path `.a`, so `o.a` is `fs` again and `o.b` is not. A call string makes it
//! context-sensitive, so a value returns only to the call that passed it in. Both have a bounded length.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};
use swc_atoms::{Atom, atom};

use super::{Args, Site, Tracker};
use crate::catalog::{APIS, Role};
use crate::js::ir::{FuncId, Kind, List, NodeId, VarId, VarRole};

/// A tracked value at one node, with the containers that it is in and the calls that it came through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::js) struct FlowState {
    pub node: NodeId,
    /// The access path from the node's value to the tracked one, first step on top. If it is empty, they are the same.
    path: Stack,
    /// The call string: the calls through which the value entered the current function, innermost on top.
    calls: Stack,
    pub ambiguity: Ambiguity,
}

/// How far a use may fail to be a use of the tracked value. It only grows as the value propagates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::js) enum Ambiguity {
    None,
    /// The value merged with others, as in a parameter or a conditional, so a use may be one of theirs.
    Merged,
    /// The value went through an unknown function that is only assumed to return it.
    Guessed,
}

/// Something that the code does with a tracked value.
pub(in crate::js) enum Use {
    /// A property is read or written at the offset `at`. `flow` tracks the property's value. An unknown name is `None`.
    Member { name: Option<Atom>, flow: FlowState, at: u32 },
    /// The value is called. `flow` tracks the result.
    Call { site: Site, flow: FlowState },
    /// The value goes where it cannot be followed. If that is a call's first argument, `result` tracks the call's
    /// result.
    Escape { result: Option<FlowState> },
}

/// One step of an access path, which leads from a container to the value inside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Selector {
    Prop(Atom),
    /// An element or a property whose key is unknown.
    Item,
    /// The result of calling the container, which is a function.
    Result,
}

/// The id of a stack in [`Stacks`]. The empty stack is 0.
type Stack = u32;

/// Interns immutable stacks, so that each can be copied, compared and hashed as one number.
struct Stacks<T> {
    /// For each id from 1: the top item, the stack below it and the height.
    tops: Vec<(T, Stack, u8)>,
    known: FxHashMap<(T, Stack), Stack>,
}

impl<T> Default for Stacks<T> {
    fn default() -> Self {
        Self { tops: Vec::new(), known: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Stacks<T> {
    /// Returns the stack with one more item, or `None` if it would be too high to be worth following.
    fn push(&mut self, stack: Stack, top: T) -> Option<Stack> {
        const HEIGHT: u8 = 4;
        let height = stack.checked_sub(1).map_or(0, |index| self.tops[index as usize].2);
        if height >= HEIGHT {
            return None;
        }
        Some(*self.known.entry((top.clone(), stack)).or_insert_with(|| {
            self.tops.push((top, stack, height + 1));
            self.tops.len() as Stack
        }))
    }

    fn pop(&self, stack: Stack) -> Option<(T, Stack)> {
        let (top, below, _) = &self.tops[stack.checked_sub(1)? as usize];
        Some((top.clone(), *below))
    }
}

/// The interned access paths and call strings of one file.
#[derive(Default)]
pub(super) struct StackTables {
    path: Stacks<Selector>,
    calls: Stacks<(FuncId, NodeId)>,
}

impl FlowState {
    /// Starts tracking the value of a node.
    pub fn at(node: NodeId) -> Self {
        Self { node, path: 0, calls: 0, ambiguity: Ambiguity::None }
    }

    /// Returns the same state at another node.
    pub fn to(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    /// Returns the state with at least this ambiguity.
    pub fn at_least(self, ambiguity: Ambiguity) -> Self {
        Self { ambiguity: self.ambiguity.max(ambiguity), ..self }
    }
}

/// Methods of arrays that call their first argument with each element.
const ITERATORS: [&str; 8] = ["forEach", "map", "flatMap", "filter", "find", "some", "every", "findIndex"];

/// The state of one run of [`Tracker::find_uses`].
struct Propagation<'t, 'a> {
    tracker: &'t mut Tracker<'a>,
    /// The worklist. It is breadth-first, so the nearest uses are found even with a small budget.
    pending: VecDeque<FlowState>,
    /// The states that were visited at join points: variables, parameters and returns.
    seen: FxHashSet<FlowState>,
    uses: Vec<Use>,
    /// The steps left for following the value inside other functions and containers. Without this limit, generic
    /// helpers would lead it everywhere.
    reach: i64,
}

impl Tracker<'_> {
    /// Returns the uses of a value. After `reach` steps inside other functions and containers, passing it on counts as
    /// an escape.
    pub fn find_uses(&mut self, start: FlowState, reach: u32) -> Vec<Use> {
        self.nesting += 1;
        let mut run = Propagation {
            tracker: self,
            pending: VecDeque::new(),
            seen: FxHashSet::default(),
            uses: Vec::new(),
            reach: reach.into(),
        };
        let mut next = Some(start);
        while let Some(flow) = next {
            let before = run.tracker.steps_left;
            run.tracker.charge(1);
            run.step(flow);
            let spent = before - run.tracker.steps_left;
            if flow.calls != start.calls || flow.path != 0 {
                run.reach -= spent;
            }
            next = run.pending.pop_front();
        }
        let uses = run.uses;
        self.nesting -= 1;
        uses
    }

    /// Returns the state after entering `func` through `call`, or `None` if the call string would be too long.
    pub(super) fn entering(&mut self, flow: FlowState, func: FuncId, call: NodeId) -> Option<FlowState> {
        Some(FlowState { calls: self.stacks.calls.push(flow.calls, (func, call))?, ..flow })
    }
}

impl Propagation<'_, '_> {
    /// Propagates a value from its node to the parent of that node.
    fn step(&mut self, flow: FlowState) {
        let ir = self.tracker.ir;
        if flow.node <= NodeId::UNDEFINED {
            return;
        }
        let user = ir[flow.node].parent;
        match *ir.kind(user) {
            Kind::Member { ref name, .. } => self.access(flow, user, Some(name.clone())),
            Kind::Index { object, key } if object == flow.node => self.access_computed(flow, user, key),
            Kind::Call { callee, args, .. } if callee == flow.node => {
                self.invoke(flow, Site { call: user, args: Args::List(args) })
            }
            Kind::Call { callee, args, .. } => self.pass(flow, user, callee, args),
            Kind::Either(first, second) => {
                let other = if first == flow.node { second } else { first };
                let alone = other <= NodeId::UNDEFINED || matches!(ir.kind(other), Kind::Object(_));
                self.pending.push_back(flow.to(user).at_least(if alone { Ambiguity::None } else { Ambiguity::Merged }));
            }
            Kind::Array(items) => {
                let index = self.index_in(items, flow.node);
                self.wrap(flow.to(user), index.map_or(Selector::Item, |at| Selector::Prop(at.to_string().into())));
            }
            Kind::Prop { ref name, .. } => self.define(flow, ir[user].parent, Selector::Prop(name.clone())),
            Kind::ComputedProp { value, .. } if value == flow.node => {
                self.define(flow, ir[user].parent, Selector::Item)
            }
            Kind::Getter(_) => self.invoke(flow, Site { call: user, args: Args::List(List::default()) }),
            // Compilers write `await` as `yield`, so the yielded value may well come back.
            Kind::Yield(_) | Kind::Rest { of_array: false, .. } => self.pending.push_back(flow.to(user)),
            Kind::Super(_) if ir.call_of(user).is_some() => self.pending.push_back(flow.to(user)),
            Kind::Spread(_) => match (ir.kind(ir[user].parent), self.unwrap(flow)) {
                (Kind::Object(_), _) => self.pending.push_back(flow.to(ir[user].parent).at_least(Ambiguity::Merged)),
                (Kind::Array(_), Some((_, inner))) => self.wrap(inner.to(ir[user].parent), Selector::Item),
                _ => self.escape(),
            },
            Kind::Element(_) => self.access(flow, user, None),
            Kind::Key(_) if flow.path == 0 => self.escape(),
            Kind::Write { var, .. } => {
                self.pending.push_back(flow.to(user));
                self.through_var(flow, var, Some(user));
            }
            Kind::Store { object, key, value } if value == flow.node => {
                self.pending.push_back(flow.to(user));
                self.store(flow, object, ir.literal_key(key).map_or(Selector::Item, Selector::Prop));
            }
            Kind::Store { object, key, .. } if object == flow.node && flow.path == 0 => {
                for name in self.tracker.keys(key) {
                    self.uses.push(Use::Member { name, flow: flow.to(NodeId::NONE), at: ir[user].start });
                }
            }
            Kind::Return(_) => {
                let func = ir[user].function;
                self.resume_await(flow, func, user);
                self.return_from(flow, func);
            }
            Kind::Escape(_)
            | Kind::Export { .. }
            | Kind::ExportAll(_)
            | Kind::Class(_)
            | Kind::Decorator(_)
            | Kind::Setter(_)
            | Kind::Rest { .. } => self.escape(),
            _ => {}
        }
    }

    /// Follows a value that is a member of the object literal or the class `owner`.
    fn define(&mut self, flow: FlowState, owner: NodeId, selector: Selector) {
        let ir = self.tracker.ir;
        match *ir.kind(owner) {
            Kind::Class(class) if ir[class].constructor == flow.node => self.pending.push_back(flow.to(owner)),
            Kind::Class(class) => {
                if let Some(flow) = self.wrapped(flow, selector) {
                    self.through_var(flow, ir[class].this, None);
                }
            }
            _ if selector == Selector::Item => self.escape(),
            _ => self.wrap(flow.to(owner), selector),
        }
    }

    /// Marks a state as visited, and returns whether it is new and within the budgets. Past a budget, the value
    /// escapes.
    fn may_visit(&mut self, flow: FlowState) -> bool {
        const NESTING: u32 = 24;
        let allowed = !self.tracker.exhausted() && self.tracker.nesting < NESTING && self.reach > 0;
        if !allowed {
            self.escape();
        }
        allowed && self.seen.insert(flow)
    }

    fn escape(&mut self) {
        self.uses.push(Use::Escape { result: None });
    }

    /// Returns the state of a container that has the value under `selector`. If the path gets too long, the value escapes.
    fn wrapped(&mut self, flow: FlowState, selector: Selector) -> Option<FlowState> {
        let path = self.tracker.stacks.path.push(flow.path, selector);
        if path.is_none() {
            self.escape();
        }
        Some(FlowState { path: path?, ..flow })
    }

    /// Queues a container that has the value under `selector`.
    fn wrap(&mut self, flow: FlowState, selector: Selector) {
        if let Some(container) = self.wrapped(flow, selector) {
            self.pending.push_back(container);
        }
    }

    /// Splits the first step off the access path. Returns `None` if the node is the tracked value itself.
    fn unwrap(&self, flow: FlowState) -> Option<(Selector, FlowState)> {
        self.tracker.stacks.path.pop(flow.path).map(|(selector, path)| (selector, FlowState { path, ..flow }))
    }

    /// Returns the index of an item in a list, or `None` if it comes after a spread or very late.
    fn index_in(&self, list: List, item: NodeId) -> Option<u32> {
        const SEARCHED: usize = 256;
        let ir = self.tracker.ir;
        let mut fixed = ir[list].iter().take(SEARCHED).take_while(|&&other| !matches!(ir.kind(other), Kind::Spread(_)));
        fixed.position(|&other| other == item).map(|place| place as u32)
    }

    /// Propagates a value to the reads of a variable that `write` reaches, or to all of them if there is no write.
    fn through_var(&mut self, flow: FlowState, var: VarId, write: Option<NodeId>) {
        let ir = self.tracker.ir;
        // A variable with one plain value is followed even when the budget is gone: that costs a step for each read.
        let plain = flow.path == 0
            && flow.calls == 0
            && ir[var].writes.len() == 1
            && self.tracker.steps_left > -(ir.nodes.len() as i64) * 8;
        let place = flow.to(write.unwrap_or(ir[var].last_read));
        let is_new = if plain { self.seen.insert(place) } else { self.may_visit(place) };
        if !is_new {
            return;
        }
        if ir[var].shared {
            self.escape();
        }
        let alone =
            ir[var].writes.iter().take(8).filter(|&&write| ir.assigned(write) != Some(NodeId::UNDEFINED)).count() <= 1;
        let flow = if alone { flow } else { flow.at_least(Ambiguity::Merged) };
        for read in ir.reads(var) {
            self.tracker.charge(1);
            if write.is_none_or(|write| ir.reaches(write, read)) {
                self.pending.push_back(flow.to(read));
            }
        }
    }

    /// Follows `value[key]` for each name that the key may be.
    fn access_computed(&mut self, flow: FlowState, access: NodeId, key: NodeId) {
        let names = self.tracker.keys(key);
        let flow = if names.len() > 1 { flow.at_least(Ambiguity::Merged) } else { flow };
        for name in names {
            self.access(flow, access, name);
        }
    }

    /// Follows a property read. It is a use of the tracked value, or it takes that value out of its container.
    fn access(&mut self, flow: FlowState, access: NodeId, name: Option<Atom>) {
        let ir = self.tracker.ir;
        if let (Some(name), Some((call, args))) = (&name, ir.call_of(access))
            && self.builtin_method(flow, name, call, args)
        {
            return;
        }
        match (self.unwrap(flow), name) {
            (None, name) => self.uses.push(Use::Member { name, flow: flow.to(access), at: ir[access].start }),
            (Some((Selector::Prop(key), inner)), Some(name)) if key == name => self.pending.push_back(inner.to(access)),
            (Some((Selector::Prop(_) | Selector::Item, inner)), None) => {
                self.pending.push_back(inner.to(access).at_least(Ambiguity::Merged))
            }
            (Some((Selector::Item, inner)), Some(name)) if name.parse::<u32>().is_ok() => {
                self.pending.push_back(inner.to(access).at_least(Ambiguity::Merged))
            }
            _ => {}
        }
    }

    /// Follows a call of a method that every promise, function or array has. Returns `false` for any other method.
    fn builtin_method(&mut self, flow: FlowState, name: &str, call: NodeId, args: List) -> bool {
        let ir = self.tracker.ir;
        let arg = |index| ir.argument(args, index);
        match (name, self.unwrap(flow)) {
            (_, Some((Selector::Prop(key), _))) if key == name => return false,
            ("then", _) => self.pass_to_param(flow, call, arg(0), 0),
            ("catch" | "finally", _) => self.pending.push_back(flow.to(call)),
            ("call", _) => self.invoke(flow, Site { call, args: Args::List(args.skip(1)) }),
            ("apply", _) => self.invoke(flow, Site { call, args: Args::Spread(arg(1)) }),
            ("bind", _) if args.len <= 1 => self.pending.push_back(flow.to(call)),
            ("bind", None) => {
                // It will be called with these arguments first, and with others that are not followed.
                let site = Site { call, args: Args::List(args.skip(1)) };
                self.uses.push(Use::Call { site, flow: flow.to(NodeId::NONE) });
                self.escape();
            }
            (_, Some((Selector::Prop(_) | Selector::Item, inner))) if ITERATORS.contains(&name) => {
                self.pass_to_param(inner, call, arg(0), 0)
            }
            _ => return false,
        }
        true
    }

    /// Follows a call of the node's value. It is a use of the tracked value, or a call of a function that returns it.
    fn invoke(&mut self, flow: FlowState, site: Site) {
        let result = match self.unwrap(flow) {
            None => flow,
            Some((Selector::Result, inner)) => inner,
            Some(_) => return,
        };
        let result =
            if matches!(site.args, Args::Each(_)) { self.wrapped(result, Selector::Item) } else { Some(result) };
        match result.map(|result| result.to(site.call)) {
            Some(result) if flow.path == 0 => self.uses.push(Use::Call { site, flow: result }),
            result => self.pending.extend(result),
        }
    }

    /// Follows a value that is an argument of a call.
    fn pass(&mut self, flow: FlowState, call: NodeId, callee: NodeId, args: List) {
        let ir = self.tracker.ir;
        let Some(index) = self.index_in(args, flow.node) else {
            self.escape();
            return;
        };
        let arg = |index| ir.argument(args, index);
        match (self.tracker.role_of(call), index) {
            (Some(Role::SameValue), 0) => self.pending.push_back(flow.to(call)),
            (Some(Role::ReflectGet), 0) => self.access_computed(flow, call, arg(1)),
            (Some(Role::ReflectApply), 0) => self.invoke(flow, Site { call, args: Args::Spread(arg(2)) }),
            (Some(Role::ReflectConstruct), 0) => self.invoke(flow, Site { call, args: Args::Spread(arg(1)) }),
            (Some(Role::ReflectApply), 1) => {}
            (Some(Role::Read), 1..) if flow.path == 0 => self.invoke(flow, Site { call, args: Args::Contents(arg(0)) }),
            _ => self.pass_outside_catalog(flow, call, callee, index),
        }
    }

    /// Follows the argument at `index` of a call whose effect the catalog does not describe.
    fn pass_outside_catalog(&mut self, flow: FlowState, call: NodeId, callee: NodeId, index: u32) {
        match (self.tracker.ir.member(callee), index) {
            (Some((promise, "then")), 0) => self.invoke(flow, Site { call, args: Args::One(promise) }),
            (Some((array, name)), 0) if ITERATORS.contains(&name) => {
                self.invoke(flow, Site { call, args: Args::Each(array) })
            }
            (Some((array, "push" | "unshift")), _) => self.store(flow, array, Selector::Item),
            // As `this` it matters only to a function of this file, and there it is not followed.
            (Some((function, "call" | "apply" | "bind")), 0) => {
                if !self.tracker.callees(function).0.is_empty() {
                    self.escape();
                }
            }
            (Some((function, "call" | "bind")), _) => self.pass_to_param(flow, call, function, index - 1),
            // webpack's `n(module)` gives a getter of the module, which also has it as `a`.
            (Some((loader, "n")), 0) if self.tracker.tables.is_loader(loader) => {
                self.wrap(flow.to(call), Selector::Result);
                self.wrap(flow.to(call), Selector::Prop(atom!("a")));
            }
            (_, 0) if flow.path == 0 && self.reach > 0 && self.tracker.is_interop(callee) => {
                self.pending.push_back(flow.to(call))
            }
            _ => self.pass_to_param(flow, call, callee, index),
        }
    }

    /// Propagates a value to the parameter at `index` of each function that `callee` may be.
    fn pass_to_param(&mut self, flow: FlowState, call: NodeId, callee: NodeId, index: u32) {
        let ir = self.tracker.ir;
        // Resolving the callee counts against this propagation's reach.
        let before = self.tracker.steps_left;
        let (funcs, open) = if self.reach > 0 { self.tracker.callees(callee) } else { (Default::default(), true) };
        self.reach -= before - self.tracker.steps_left;
        if open {
            let result = (index == 0 && flow.path == 0).then(|| flow.to(call).at_least(Ambiguity::Guessed));
            self.uses.push(Use::Escape { result });
        }
        for func in funcs {
            let Some(inside) = self.tracker.entering(flow.at_least(Ambiguity::Merged), func, call) else {
                self.escape();
                return;
            };
            if let Some(&param) = ir[ir[func].params].get(index as usize)
                && self.may_visit(inside.to(param))
            {
                self.pending.push_back(inside.to(param));
            }
            for &list in &ir[func].arguments {
                if let Kind::Arguments { from, .. } = *ir.kind(list)
                    && from <= index
                    && self.may_visit(inside.to(list))
                {
                    self.wrap(inside.to(list), Selector::Prop((index - from).to_string().into()));
                }
            }
        }
    }

    /// Follows an `await` that was compiled to ES5. Such code returns the value to a driver, which hands it to the next
    /// step as `state.sent` or `state.v`.
    fn resume_await(&mut self, flow: FlowState, func: FuncId, return_node: NodeId) {
        const NEAR: u32 = 12;
        let ir = self.tracker.ir;
        let Some(state) = ir.param_var(func, 0) else { return };
        let mut next = ir.range(return_node..NodeId(ir[func].node.0.clamp(return_node.0, return_node.0 + NEAR)));
        let is_sent = |node| matches!(ir.member(node), Some((object, "sent" | "v")) if ir.var(object) == Some(state));
        let Some((sent, _)) = next.find(|&(node, _)| is_sent(node)) else { return };
        match (ir.call_of(sent), self.unwrap(flow)) {
            // TypeScript returns `[4, value]`, and calls `sent`.
            (Some((call, _)), Some((Selector::Prop(_), inner))) => self.pending.push_back(inner.to(call)),
            (None, _) => self.pending.push_back(flow.to(sent)),
            _ => {}
        }
    }

    /// Follows a returned value to the call that passed it in. If none did, the function itself is tracked as a
    /// container, so that each of its calls gives the value.
    fn return_from(&mut self, flow: FlowState, func: FuncId) {
        let ir = self.tracker.ir;
        match self.tracker.stacks.calls.pop(flow.calls) {
            Some(((entered, call), calls)) if entered == func => {
                let result = FlowState { calls, ..flow.to(call) };
                if self.may_visit(result) {
                    self.pending.push_back(result);
                }
            }
            _ if self.may_visit(flow.to(ir[func].node)) => self.wrap(flow.to(ir[func].node), Selector::Result),
            _ => {}
        }
    }

    /// Follows a value that becomes a property of `object`.
    fn store(&mut self, flow: FlowState, object: NodeId, selector: Selector) {
        let ir = self.tracker.ir;
        if let (Selector::Prop(name), Some(var)) = (&selector, ir.var(object))
            && name == "exports"
            && self.export(flow, var)
        {
            return;
        }
        // An assignment to `globalThis.name` also reaches the reads of the global `name`.
        if let (Selector::Prop(name), Some(holder)) = (&selector, ir.var(object).map(|var| &ir[var]))
            && holder.role == VarRole::Global
            && APIS.global(&holder.name) == Some(APIS.named("globalThis"))
            && let Some(&global) = ir.globals.iter().find(|&&global| ir[global].name == *name)
        {
            self.tracker.charge(ir.globals.len() / 16);
            self.through_var(flow, global, None);
        }
        let Some(flow) = self.wrapped(flow, selector) else { return };
        match *ir.kind(object) {
            Kind::Member { object, ref name } => self.store(flow, object, Selector::Prop(name.clone())),
            Kind::Read { var, .. } | Kind::Write { var, .. } => {
                // Unless the object is created in this file, other code can read the value from it.
                let made_here = |&write: &NodeId| match ir.assigned(write).map(|value| ir.kind(value)) {
                    Some(&Kind::Class(class)) => ir[class].constructor != NodeId::NONE,
                    Some(Kind::Object(_) | Kind::Array(_) | Kind::Function(_) | Kind::Undefined) => true,
                    _ => false,
                };
                if !ir[var].writes.iter().take(8).all(made_here) {
                    self.escape();
                }
                self.through_var(flow, var, None);
            }
            _ => self.escape(),
        }
    }

    /// Follows `module.exports = value` in a bundled module to the calls that load it. Returns whether there are any.
    fn export(&mut self, flow: FlowState, module: VarId) -> bool {
        let load_calls = self.tracker.tables.load_calls(module);
        for load in &load_calls {
            if self.may_visit(flow.to(load.call)) {
                if load.lazy {
                    self.wrap(flow.to(load.call), Selector::Result)
                } else {
                    self.pending.push_back(flow.to(load.call))
                }
            }
        }
        !load_calls.is_empty()
    }
}
