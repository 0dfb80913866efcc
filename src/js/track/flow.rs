//! Follows a value forwards: through variables, objects, arrays, calls and returns, to its uses.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};
use swc_atoms::{Atom, atom};

use super::{Args, Site, Tracker};
use crate::catalog::{APIS, Role};
use crate::js::ir::{FuncId, Kind, List, NodeId, VarId, VarRole};

/// A value on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::js) struct Flow {
    pub node: NodeId,
    /// What the value lies in at that node, the outermost layer on top.
    layers: Stack,
    /// The calls through which it came in, so that it returns only to those.
    calls: Stack,
    pub doubt: Doubt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::js) enum Doubt {
    None,
    /// Other values come this way too, so a use may be one of theirs.
    Shared,
    /// It went through a function that is only thought to give it back.
    Guessed,
}

pub(in crate::js) enum Use {
    /// A property is read, or written. `flow` is that of its value; an unknown name is `None`.
    Member { name: Option<Atom>, flow: Flow, at: u32 },
    /// `flow` is that of the result.
    Call { site: Site, flow: Flow },
    /// It goes where it cannot be followed. `result` is that of the call whose first argument it is.
    Escape { result: Option<Flow> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Layer {
    Prop(Atom),
    /// Under a key that is not known.
    Item,
    /// The result of calling it.
    Result,
}

/// An interned stack; 0 is the empty one.
type Stack = u32;

struct Stacks<T> {
    /// Each with the stack below it and its height.
    tops: Vec<(T, Stack, u8)>,
    known: FxHashMap<(T, Stack), Stack>,
}

impl<T> Default for Stacks<T> {
    fn default() -> Self {
        Self { tops: Vec::new(), known: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Stacks<T> {
    /// `None` where the stack would get too high to be worth following.
    fn push(&mut self, stack: Stack, top: T) -> Option<Stack> {
        const HEIGHT: u8 = 4;
        let height = stack.checked_sub(1).map_or(0, |index| self.tops[index as usize].2);
        (height < HEIGHT).then(|| {
            *self.known.entry((top.clone(), stack)).or_insert_with(|| {
                self.tops.push((top, stack, height + 1));
                self.tops.len() as Stack
            })
        })
    }

    fn pop(&self, stack: Stack) -> Option<(T, Stack)> {
        let (top, below, _) = &self.tops[stack.checked_sub(1)? as usize];
        Some((top.clone(), *below))
    }
}

#[derive(Default)]
pub(super) struct Trails {
    layers: Stacks<Layer>,
    calls: Stacks<(FuncId, NodeId)>,
}

impl Flow {
    pub fn at(node: NodeId) -> Self {
        Self { node, layers: 0, calls: 0, doubt: Doubt::None }
    }

    pub fn to(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    pub fn doubted(self, doubt: Doubt) -> Self {
        Self { doubt: self.doubt.max(doubt), ..self }
    }
}

/// Methods of arrays that call their first argument with each element.
const ITERATORS: [&str; 8] = ["forEach", "map", "flatMap", "filter", "find", "some", "every", "findIndex"];

struct Chase<'t, 'a> {
    tracker: &'t mut Tracker<'a>,
    /// The nearest uses come first, so that they are found whatever the reach.
    pending: VecDeque<Flow>,
    /// The places where ways meet: variables, parameters and returns.
    seen: FxHashSet<Flow>,
    uses: Vec<Use>,
    /// Steps left for following the value into other functions. Generic helpers would lead it everywhere.
    reach: i64,
}

impl Tracker<'_> {
    /// Every use of a value. After `reach` steps in other functions, passing it on counts as an escape.
    pub fn chase(&mut self, start: Flow, reach: u32) -> Vec<Use> {
        self.nesting += 1;
        let mut chase = Chase {
            tracker: self,
            pending: VecDeque::new(),
            seen: FxHashSet::default(),
            uses: Vec::new(),
            reach: reach.into(),
        };
        let mut next = Some(start);
        while let Some(flow) = next {
            let before = chase.tracker.steps_left;
            chase.tracker.charge(1);
            chase.step(flow);
            let spent = before - chase.tracker.steps_left;
            chase.reach -= if flow.calls != start.calls || flow.layers != 0 { spent } else { 0 };
            next = chase.pending.pop_front();
        }
        let uses = chase.uses;
        self.nesting -= 1;
        uses
    }

    /// The flow inside `func`, entered through `call`. `None` where it is too many calls deep.
    pub(super) fn entering(&mut self, flow: Flow, func: FuncId, call: NodeId) -> Option<Flow> {
        Some(Flow { calls: self.trails.calls.push(flow.calls, (func, call))?, ..flow })
    }
}

impl Chase<'_, '_> {
    fn step(&mut self, flow: Flow) {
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
                self.pending.push_back(flow.to(user).doubted(if alone { Doubt::None } else { Doubt::Shared }));
            }
            Kind::Array(items) => {
                let place = self.place_in(items, flow.node);
                self.wrap(flow.to(user), place.map_or(Layer::Item, |place| Layer::Prop(place.to_string().into())));
            }
            Kind::Prop { ref name, .. } => self.define(flow, ir[user].parent, Layer::Prop(name.clone())),
            Kind::ComputedProp { value, .. } if value == flow.node => self.define(flow, ir[user].parent, Layer::Item),
            Kind::Getter(_) => self.invoke(flow, Site { call: user, args: Args::List(List::default()) }),
            // Compilers write `await` as `yield`, so the yielded value may well come back.
            Kind::Yield(_) | Kind::Rest { of_array: false, .. } => self.pending.push_back(flow.to(user)),
            Kind::Super(_) if ir.call_of(user).is_some() => self.pending.push_back(flow.to(user)),
            Kind::Spread(_) => match (ir.kind(ir[user].parent), self.unwrap(flow)) {
                (Kind::Object(_), _) => self.pending.push_back(flow.to(ir[user].parent).doubted(Doubt::Shared)),
                (Kind::Array(_), Some((_, inner))) => self.wrap(inner.to(ir[user].parent), Layer::Item),
                _ => self.escape(),
            },
            Kind::Element(_) => self.access(flow, user, None),
            Kind::Key(_) if flow.layers == 0 => self.escape(),
            Kind::Write { var, .. } => {
                self.pending.push_back(flow.to(user));
                self.through_var(flow, var, Some(user));
            }
            Kind::Store { object, key, value } if value == flow.node => {
                self.pending.push_back(flow.to(user));
                self.store(flow, object, ir.literal_key(key).map_or(Layer::Item, Layer::Prop));
            }
            Kind::Store { object, key, .. } if object == flow.node && flow.layers == 0 => {
                let names = self.tracker.keys(key);
                self.uses.extend(names.into_iter().map(|name| Use::Member {
                    name,
                    flow: flow.to(NodeId::NONE),
                    at: ir[user].start,
                }));
            }
            Kind::Return(_) => {
                let func = ir[user].function;
                self.resume(flow, func, user);
                self.give_back(flow, func);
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
    fn define(&mut self, flow: Flow, owner: NodeId, layer: Layer) {
        let ir = self.tracker.ir;
        match *ir.kind(owner) {
            Kind::Class(class) if ir[class].constructor == flow.node => self.pending.push_back(flow.to(owner)),
            Kind::Class(class) => {
                if let Some(flow) = self.wrapped(flow, layer) {
                    self.through_var(flow, ir[class].this, None);
                }
            }
            _ if layer == Layer::Item => self.escape(),
            _ => self.wrap(flow.to(owner), layer),
        }
    }

    /// Whether this way is new, and the budget allows taking it.
    fn may_take(&mut self, flow: Flow) -> bool {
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

    fn wrapped(&mut self, flow: Flow, layer: Layer) -> Option<Flow> {
        let layers = self.tracker.trails.layers.push(flow.layers, layer);
        if layers.is_none() {
            self.escape();
        }
        Some(Flow { layers: layers?, ..flow })
    }

    fn wrap(&mut self, flow: Flow, layer: Layer) {
        let wrapped = self.wrapped(flow, layer);
        self.pending.extend(wrapped);
    }

    fn unwrap(&self, flow: Flow) -> Option<(Layer, Flow)> {
        self.tracker.trails.layers.pop(flow.layers).map(|(layer, layers)| (layer, Flow { layers, ..flow }))
    }

    /// The place of an item in a list, unless a spread comes before it.
    fn place_in(&self, list: List, item: NodeId) -> Option<u32> {
        const SEARCHED: usize = 256;
        let ir = self.tracker.ir;
        let mut fixed = ir[list].iter().take(SEARCHED).take_while(|&&other| !matches!(ir.kind(other), Kind::Spread(_)));
        fixed.position(|&other| other == item).map(|place| place as u32)
    }

    fn through_var(&mut self, flow: Flow, var: VarId, write: Option<NodeId>) {
        let ir = self.tracker.ir;
        // A variable with one plain value is followed even when the budget is gone: that costs a step for each read.
        let plain = flow.layers == 0
            && flow.calls == 0
            && ir[var].writes.len() == 1
            && self.tracker.steps_left > -(ir.nodes.len() as i64) * 8;
        let place = flow.to(write.unwrap_or(ir[var].last_read));
        if !(if plain { self.seen.insert(place) } else { self.may_take(place) }) {
            return;
        }
        if ir[var].shared {
            self.escape();
        }
        let alone =
            ir[var].writes.iter().take(8).filter(|&&write| ir.assigned(write) != Some(NodeId::UNDEFINED)).count() <= 1;
        let flow = if alone { flow } else { flow.doubted(Doubt::Shared) };
        for read in ir.reads(var) {
            self.tracker.charge(1);
            if write.is_none_or(|write| ir.reaches(write, read)) {
                self.pending.push_back(flow.to(read));
            }
        }
    }

    fn access_computed(&mut self, flow: Flow, access: NodeId, key: NodeId) {
        let names = self.tracker.keys(key);
        let flow = if names.len() > 1 { flow.doubted(Doubt::Shared) } else { flow };
        names.into_iter().for_each(|name| self.access(flow, access, name));
    }

    fn access(&mut self, flow: Flow, access: NodeId, name: Option<Atom>) {
        let ir = self.tracker.ir;
        if let (Some(name), Some((call, args))) = (&name, ir.call_of(access))
            && self.builtin_method(flow, name, call, args)
        {
            return;
        }
        match (self.unwrap(flow), name) {
            (None, name) => self.uses.push(Use::Member { name, flow: flow.to(access), at: ir[access].start }),
            (Some((Layer::Prop(held), inner)), Some(name)) if held == name => self.pending.push_back(inner.to(access)),
            (Some((Layer::Prop(_) | Layer::Item, inner)), None) => {
                self.pending.push_back(inner.to(access).doubted(Doubt::Shared))
            }
            (Some((Layer::Item, inner)), Some(name)) if name.parse::<u32>().is_ok() => {
                self.pending.push_back(inner.to(access).doubted(Doubt::Shared))
            }
            _ => {}
        }
    }

    /// Follows a value whose method is one that every promise, function or array has.
    fn builtin_method(&mut self, flow: Flow, name: &str, call: NodeId, args: List) -> bool {
        let ir = self.tracker.ir;
        let arg = |index| ir.argument(args, index);
        match (name, self.unwrap(flow)) {
            (_, Some((Layer::Prop(held), _))) if held == name => return false,
            ("then", _) => self.deliver(flow, call, arg(0), 0),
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
            (_, Some((Layer::Prop(_) | Layer::Item, inner))) if ITERATORS.contains(&name) => {
                self.deliver(inner, call, arg(0), 0)
            }
            _ => return false,
        }
        true
    }

    fn invoke(&mut self, flow: Flow, site: Site) {
        let result = match self.unwrap(flow) {
            None => flow,
            Some((Layer::Result, inner)) => inner,
            Some(_) => return,
        };
        let result = if matches!(site.args, Args::Each(_)) { self.wrapped(result, Layer::Item) } else { Some(result) };
        match result.map(|result| result.to(site.call)) {
            Some(result) if flow.layers == 0 => self.uses.push(Use::Call { site, flow: result }),
            result => self.pending.extend(result),
        }
    }

    /// Follows a value that is an argument of a call.
    fn pass(&mut self, flow: Flow, call: NodeId, callee: NodeId, args: List) {
        let ir = self.tracker.ir;
        let Some(index) = self.place_in(args, flow.node) else { return self.escape() };
        let arg = |index| ir.argument(args, index);
        match (self.tracker.role_of(call), index) {
            (Some(Role::SameValue), 0) => return self.pending.push_back(flow.to(call)),
            (Some(Role::ReflectGet), 0) => return self.access_computed(flow, call, arg(1)),
            (Some(Role::ReflectApply), 0) => return self.invoke(flow, Site { call, args: Args::Spread(arg(2)) }),
            (Some(Role::ReflectConstruct), 0) => return self.invoke(flow, Site { call, args: Args::Spread(arg(1)) }),
            (Some(Role::ReflectApply), 1) => return,
            (Some(Role::Read), 1..) if flow.layers == 0 => {
                return self.invoke(flow, Site { call, args: Args::Contents(arg(0)) });
            }
            _ => {}
        }
        match (ir.member(callee), index) {
            (Some((promise, "then")), 0) => self.invoke(flow, Site { call, args: Args::One(promise) }),
            (Some((array, name)), 0) if ITERATORS.contains(&name) => {
                self.invoke(flow, Site { call, args: Args::Each(array) })
            }
            (Some((array, "push" | "unshift")), _) => self.store(flow, array, Layer::Item),
            // As `this` it matters only to a function of this file, and there it is not followed.
            (Some((function, "call" | "apply" | "bind")), 0) => {
                if !self.tracker.callees(function).0.is_empty() {
                    self.escape();
                }
            }
            (Some((function, "call" | "bind")), _) => self.deliver(flow, call, function, index - 1),
            // webpack's `n(module)` gives a getter of the module, which also has it as `a`.
            (Some((loader, "n")), 0) if self.tracker.tables.is_loader(loader) => {
                self.wrap(flow.to(call), Layer::Result);
                self.wrap(flow.to(call), Layer::Prop(atom!("a")));
            }
            (_, 0) if flow.layers == 0 && self.reach > 0 && self.tracker.is_interop(callee) => {
                self.pending.push_back(flow.to(call))
            }
            _ => self.deliver(flow, call, callee, index),
        }
    }

    /// Gives the value to the parameter `index` of whatever `callee` may be.
    fn deliver(&mut self, flow: Flow, call: NodeId, callee: NodeId, index: u32) {
        let ir = self.tracker.ir;
        let before = self.tracker.steps_left;
        let (funcs, open) = if self.reach > 0 { self.tracker.callees(callee) } else { (Default::default(), true) };
        self.reach -= before - self.tracker.steps_left;
        if open {
            let result = (index == 0 && flow.layers == 0).then(|| flow.to(call).doubted(Doubt::Guessed));
            self.uses.push(Use::Escape { result });
        }
        for func in funcs {
            let Some(inside) = self.tracker.entering(flow.doubted(Doubt::Shared), func, call) else {
                return self.escape();
            };
            if let Some(&param) = ir[ir[func].params].get(index as usize)
                && self.may_take(inside.to(param))
            {
                self.pending.push_back(inside.to(param));
            }
            for &list in &ir[func].arguments {
                if let Kind::Arguments { from, .. } = *ir.kind(list)
                    && from <= index
                    && self.may_take(inside.to(list))
                {
                    self.wrap(inside.to(list), Layer::Prop((index - from).to_string().into()));
                }
            }
        }
    }

    /// An `await` compiled to ES5 returns its value to a driver, which hands it to the next step as `state.sent` or `state.v`.
    fn resume(&mut self, flow: Flow, func: FuncId, give: NodeId) {
        const NEAR: u32 = 12;
        let ir = self.tracker.ir;
        let Some(state) = ir.param_var(func, 0) else { return };
        let mut next = ir.range(give..NodeId(ir[func].node.0.clamp(give.0, give.0 + NEAR)));
        let is_sent = |kind: &Kind| matches!(kind, Kind::Member { object, name } if ir.var(*object) == Some(state) && matches!(&**name, "sent" | "v"));
        match next.find(|(_, kind)| is_sent(kind)).map(|(sent, _)| (sent, ir.call_of(sent), self.unwrap(flow))) {
            // TypeScript returns `[4, value]`, and calls `sent`.
            Some((_, Some((call, _)), Some((Layer::Prop(_), inner)))) => self.pending.push_back(inner.to(call)),
            Some((sent, None, _)) => self.pending.push_back(flow.to(sent)),
            _ => {}
        }
    }

    fn give_back(&mut self, flow: Flow, func: FuncId) {
        let ir = self.tracker.ir;
        match self.tracker.trails.calls.pop(flow.calls) {
            Some(((entered, call), calls)) if entered == func => {
                let result = Flow { calls, ..flow.to(call) };
                if self.may_take(result) {
                    self.pending.push_back(result);
                }
            }
            _ if self.may_take(flow.to(ir[func].node)) => self.wrap(flow.to(ir[func].node), Layer::Result),
            _ => {}
        }
    }

    /// Follows a value that becomes a property of `object`.
    fn store(&mut self, flow: Flow, object: NodeId, layer: Layer) {
        let ir = self.tracker.ir;
        if let (Layer::Prop(name), Some(var)) = (&layer, ir.var(object))
            && name == "exports"
            && self.export(flow, var)
        {
            return;
        }
        if let (Layer::Prop(name), Some(holder)) = (&layer, ir.var(object).map(|var| &ir[var]))
            && holder.role == VarRole::Global
            && APIS.global(&holder.name) == Some(APIS.named("globalThis"))
            && let Some(&global) = ir.globals.iter().find(|&&global| ir[global].name == *name)
        {
            self.tracker.charge(ir.globals.len() / 16);
            self.through_var(flow, global, None);
        }
        let Some(flow) = self.wrapped(flow, layer) else { return };
        match *ir.kind(object) {
            Kind::Member { object, ref name } => self.store(flow, object, Layer::Prop(name.clone())),
            Kind::Read { var, .. } | Kind::Write { var, .. } => {
                let made_here = |&write: &NodeId| match ir.assigned(write).map(|value| ir.kind(value)) {
                    Some(&Kind::Class(class)) => ir[class].constructor != NodeId::NONE,
                    kind => {
                        matches!(kind, Some(Kind::Object(_) | Kind::Array(_) | Kind::Function(_) | Kind::Undefined))
                    }
                };
                if !ir[var].writes.iter().take(8).all(made_here) {
                    self.escape();
                }
                self.through_var(flow, var, None);
            }
            _ => self.escape(),
        }
    }

    /// Follows `module.exports = value` in a bundled module to the places that load that module.
    fn export(&mut self, flow: Flow, module: VarId) -> bool {
        let users = self.tracker.tables.users(module);
        for user in &users {
            if self.may_take(flow.to(user.call)) {
                if user.lazy {
                    self.wrap(flow.to(user.call), Layer::Result)
                } else {
                    self.pending.push_back(flow.to(user.call))
                }
            }
        }
        !users.is_empty()
    }
}
