//! Forward propagation: follows a value through variables, objects, arrays, calls and returns to its uses.
//!
//! This is a worklist algorithm over [`FlowState`]s. Each step looks at the parent of the node that has the value, and
//! either reports a [`Use`] or queues the nodes that get the value next. An access path makes it field-sensitive: after
//! `o = {a: fs}` the state at `o` has the path `.a`, so `o.a` is `fs` again and `o.b` is not. A call string makes it
//! context-sensitive, so a value returns only to the call that passed it in. Both have a bounded length.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use swc_atoms::Atom;

use super::state::{FlowState, Selector, Use};
use super::{Args, Site, Tracker};
use crate::catalog::APIS;
use crate::js::facts::{Access, Ambiguity};
use crate::js::ir::{FuncId, Kind, List, NodeId, VarId, VarRole, WHOLE_EXPORT};

/// Methods of arrays that call their first argument with each element.
pub(super) const ITERATORS: [&str; 8] = ["forEach", "map", "flatMap", "filter", "find", "some", "every", "findIndex"];

/// The state of one run of [`Tracker::find_uses`].
pub(super) struct Propagation<'t, 'a> {
    pub tracker: &'t mut Tracker<'a>,
    /// The worklist. It is breadth-first, so the nearest uses are found even with a small budget.
    pub pending: VecDeque<FlowState>,
    /// The state whose step is being taken.
    pub current: FlowState,
    /// The states that were visited at join points: variables, parameters and returns.
    seen: FxHashSet<FlowState>,
    pub uses: Vec<Use>,
    /// The steps left for following the value inside other functions and containers. Without this limit, generic
    /// helpers would lead it everywhere.
    pub reach: i64,
}

impl Tracker<'_> {
    /// Returns the uses of a value. After `reach` steps inside other functions and containers, passing it on counts as
    /// an escape.
    pub fn find_uses(&mut self, start: FlowState, reach: u32) -> Vec<Use> {
        self.nesting += 1;
        let mut run = Propagation {
            tracker: self,
            pending: VecDeque::new(),
            current: start,
            seen: FxHashSet::default(),
            uses: Vec::new(),
            reach: reach.into(),
        };
        let mut next = Some(start);
        while let Some(flow) = next {
            let before = run.tracker.steps_left;
            run.tracker.charge(1);
            run.current = flow;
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

    /// Returns the state of a node whose value has the tracked one at the end of `path`, unless that path is too long.
    pub fn containing(&mut self, flow: FlowState, path: &[Access]) -> Option<FlowState> {
        self.stacks.containing(flow, path)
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
            Kind::Prop { ref name, .. } => self.define(flow, user, Selector::Prop(name.clone())),
            Kind::ComputedProp { key, value, .. } if value == flow.node => {
                self.define(flow, user, ir.constant_key(key).map_or(Selector::Item, Selector::Prop))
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
                self.store(flow, object, ir.constant_key(key).map_or(Selector::Item, Selector::Prop));
            }
            Kind::Store { object, key, value } if object == flow.node && flow.path == 0 => {
                self.uses.push(Use::Store(value));
                for name in self.tracker.keys(key) {
                    self.uses.push(Use::Member { name, flow: flow.to(NodeId::NONE), at: ir[user].start });
                }
            }
            Kind::Return(_) => {
                let func = ir[user].function;
                self.resume_await(flow, func, user);
                self.return_from(flow, func);
            }
            Kind::Export { ref name, .. } => {
                let exports =
                    if name == WHOLE_EXPORT { Some(flow) } else { self.wrapped(flow, Selector::Prop(name.clone())) };
                if let Some(exports) = exports {
                    self.export_from_file(exports);
                }
                self.escape();
            }
            Kind::ExportAll(_) => {
                self.export_from_file(flow);
                self.escape();
            }
            // The value is a superclass. A class inherits its members, and its constructor unless it has one of its own.
            Kind::Class(class) => {
                if !flow.is_direct() || ir[class].constructor == NodeId::NONE {
                    self.pending.push_back(flow.to(user).at_least(Ambiguity::Merged));
                }
                self.escape();
            }
            Kind::Escape(_) | Kind::Decorator(_) | Kind::Setter(_) | Kind::Rest { .. } => self.escape(),
            _ => {}
        }
    }

    /// Follows the value of `member`, which is a member of an object literal or a class.
    fn define(&mut self, flow: FlowState, member: NodeId, selector: Selector) {
        let ir = self.tracker.ir;
        let owner = ir[member].parent;
        match *ir.kind(owner) {
            Kind::Class(class) if ir[class].constructor == flow.node => self.pending.push_back(flow.to(owner)),
            Kind::Class(class) => {
                let Some(holder) = self.wrapped(flow, selector) else { return };
                self.through_var(holder, ir[class].this, None);
                if ir.property(member).is_some_and(|(_, _, modifiers)| modifiers.is_static) {
                    self.pending.push_back(holder.to(owner));
                } else {
                    self.wrap(holder.to(owner), Selector::Result);
                }
            }
            _ if selector == Selector::Item => self.escape(),
            _ => self.wrap(flow.to(owner), selector),
        }
    }

    /// Marks a state as visited, and returns whether it is new and within the budgets. Past a budget, the value
    /// escapes.
    pub(super) fn may_visit(&mut self, flow: FlowState) -> bool {
        const NESTING: u32 = 24;
        let allowed = !self.tracker.exhausted() && self.tracker.nesting < NESTING && self.reach > 0;
        if !allowed {
            self.escape();
        }
        allowed && self.seen.insert(flow)
    }

    pub(super) fn escape(&mut self) {
        self.uses.push(Use::Escape { last: self.current, result: None });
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
    pub(super) fn wrap(&mut self, flow: FlowState, selector: Selector) {
        if let Some(container) = self.wrapped(flow, selector) {
            self.pending.push_back(container);
        }
    }

    /// Splits the first step off the access path. Returns `None` if the node is the tracked value itself.
    pub(super) fn unwrap(&self, flow: FlowState) -> Option<(Selector, FlowState)> {
        self.tracker.stacks.path.pop(flow.path).map(|(selector, path)| (selector, FlowState { path, ..flow }))
    }

    /// Returns the index of an item in a list, or `None` if it comes after a spread or very late.
    pub(super) fn index_in(&self, list: List, item: NodeId) -> Option<u32> {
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
    pub(super) fn access_computed(&mut self, flow: FlowState, access: NodeId, key: NodeId) {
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
        self.read_property(flow, access, name, &[]);
    }

    /// Follows the property `name` of a node's value to the node `access`, whose value has it at the end of `inside`.
    pub(super) fn read_property(&mut self, flow: FlowState, access: NodeId, name: Option<Atom>, inside: &[Access]) {
        let property = match (self.unwrap(flow), &name) {
            (None, _) => flow,
            (Some((Selector::Prop(key), inner)), Some(name)) if key == *name => inner,
            (Some((Selector::Prop(_) | Selector::Item, inner)), None) => inner.at_least(Ambiguity::OneOfMany),
            (Some((Selector::Item, inner)), Some(name)) if name.parse::<u32>().is_ok() => {
                inner.at_least(Ambiguity::Merged)
            }
            _ => return,
        };
        match self.tracker.stacks.containing(property.to(access), inside) {
            Some(property) if flow.is_direct() => {
                self.uses.push(Use::Member { name, flow: property, at: self.tracker.ir[access].start })
            }
            Some(property) => self.pending.push_back(property),
            None => self.escape(),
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
            ("apply", _) => {
                self.invoke(flow, Site { call, args: Args::Spread(arg(1)) });
                // `Reflect` has a member of this name.
                return !flow.is_direct();
            }
            ("__lookupGetter__", _) => {
                for name in self.tracker.keys(arg(0)) {
                    self.read_property(flow, call, name, &[Access::Call]);
                }
            }
            ("valueOf", _) => self.pending.push_back(flow.to(call)),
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
    pub(super) fn invoke(&mut self, flow: FlowState, site: Site) {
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
    pub(super) fn store(&mut self, flow: FlowState, object: NodeId, selector: Selector) {
        let ir = self.tracker.ir;
        if let (Selector::Prop(name), Some(var)) = (&selector, ir.var(object))
            && name == "exports"
            && self.export_from_bundled(flow, var)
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
        if let Some(holder) = self.wrapped(flow, selector) {
            self.store_in(holder, object);
        }
    }

    /// Follows `object` from the moment at which it gets the properties that `flow` tracks.
    pub(super) fn store_in(&mut self, flow: FlowState, object: NodeId) {
        let ir = self.tracker.ir;
        if ir.is_global(object, "exports") || ir.is_alias_of_exports(object) {
            self.export_from_file(flow);
        } else if ir.is_global(object, "module")
            && let Some((Selector::Prop(name), exports)) = self.unwrap(flow)
            && name == "exports"
        {
            self.export_from_file(exports);
        }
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
                if let VarRole::This(Some(class)) = ir[var].role
                    && self.may_visit(flow.to(ir[class].node))
                {
                    self.wrap(flow.to(ir[class].node), Selector::Result);
                }
            }
            _ => self.escape(),
        }
    }

    /// Reports that the exports of the file are the value that `flow` stands for.
    pub(super) fn export_from_file(&mut self, flow: FlowState) {
        if let Some(path) = self.tracker.stacks.accesses(flow.path) {
            self.uses.push(Use::Export { path, ambiguity: flow.ambiguity });
        }
    }

    /// Follows `module.exports = value` in a bundled module to the calls that load it. Returns whether there are any.
    fn export_from_bundled(&mut self, flow: FlowState, module: VarId) -> bool {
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
