//! The part of the forward propagation that follows an argument: into a function of the file, or through a built-in function
//! or a compiler's helper whose effect is known.

use swc_atoms::atom;

use super::flow::{ITERATORS, Propagation};
use super::state::{FlowState, Selector, Use};
use super::{Args, Site, Value};
use crate::catalog::{self, BUNDLERS, Role};
use crate::js::facts::{Access, Ambiguity};
use crate::js::ir::{Kind, List, NodeId};

impl Propagation<'_, '_> {
    /// Follows a value that is an argument of a call.
    pub(super) fn pass(&mut self, flow: FlowState, call: NodeId, callee: NodeId, args: List) {
        let ir = self.tracker.ir;
        let Some(index) = self.index_in(args, flow.node) else {
            self.escape();
            return;
        };
        let arg = |index| ir.argument(args, index);
        match (self.tracker.role_of(call), index) {
            (Some(Role::SameValue | Role::SameMembers), 0) => self.pending.push_back(flow.to(call)),
            (Some(Role::Merge), _) => {
                self.pending.push_back(flow.to(call).at_least(Ambiguity::Merged));
                if index > 0 {
                    self.store_in(flow.at_least(Ambiguity::Merged), arg(0));
                }
                self.escape();
            }
            (Some(Role::GetDescriptor), 0) => self.get_descriptor(flow, call, arg(1)),
            (Some(Role::DefineProperty), 2) => self.define_property(flow, arg(0), arg(1)),
            (Some(Role::ReflectGet), 0) => self.access_computed(flow, call, arg(1)),
            (Some(Role::ReflectApply), 0) => self.invoke(flow, Site { call, args: Args::Spread(arg(2)) }),
            (Some(Role::ReflectConstruct), 0) => self.invoke(flow, Site { call, args: Args::Spread(arg(1)) }),
            (Some(Role::ReflectApply), 1) => {}
            (Some(Role::Read), 1..) if flow.path == 0 => self.invoke(flow, Site { call, args: Args::Contents(arg(0)) }),
            _ => self.pass_outside_catalog(flow, call, callee, args, index),
        }
    }

    /// Follows `Object.getOwnPropertyDescriptor(value, key)`, whose result has the property as `value`, or from its `get`.
    fn get_descriptor(&mut self, flow: FlowState, call: NodeId, key: NodeId) {
        let through_value = [Access::Property("value".into())];
        let through_getter = [Access::Property("get".into()), Access::Call];
        for name in self.tracker.keys(key) {
            self.read_property(flow, call, name.clone(), &through_value);
            self.read_property(flow, call, name, &through_getter);
        }
    }

    /// Follows a descriptor that is given to `Object.defineProperty(object, key, descriptor)`.
    fn define_property(&mut self, descriptor: FlowState, object: NodeId, key: NodeId) {
        let selector = self.tracker.ir.constant_key(key).map_or(Selector::Item, Selector::Prop);
        let value = match self.unwrap(descriptor) {
            Some((Selector::Prop(name), value)) if name == "value" => Some(value),
            Some((Selector::Prop(name), getter)) if name == "get" => self.result_of(getter),
            _ => None,
        };
        match value {
            Some(value) => self.store(value, object, selector),
            None => self.escape(),
        }
    }

    /// Returns the state of what a function returns, if the tracked value is in that.
    fn result_of(&self, function: FlowState) -> Option<FlowState> {
        if let Some((Selector::Result, result)) = self.unwrap(function) { Some(result) } else { None }
    }

    /// Follows the argument at `index` of a call whose effect the catalog does not describe.
    fn pass_outside_catalog(&mut self, flow: FlowState, call: NodeId, callee: NodeId, args: List, index: u32) {
        let ir = self.tracker.ir;
        let helper = ir.last_name(callee).filter(|name| name.starts_with('_')).unwrap_or_default();
        if BUNDLERS.is_export_all(helper) && !ir.is_global(ir.argument(args, index as usize), "exports") {
            self.export_from_file(flow);
            self.escape();
            return;
        }
        if BUNDLERS.is_export_getters(helper)
            && let Some((name @ Selector::Prop(_), getter)) = self.unwrap(flow)
            && let Some(value) = self.result_of(getter)
        {
            self.store(value, ir.argument(args, 0), name);
            return;
        }
        let may_be_imported = flow.is_direct() && !ir.is_global(flow.node, "module");
        match (ir.member(callee), index) {
            (Some((promise, "then")), 0) => self.invoke(flow, Site { call, args: Args::One(promise) }),
            (Some((array, name)), 0) if ITERATORS.contains(&name) => {
                self.invoke(flow, Site { call, args: Args::Each(array) })
            }
            (Some((array, "push" | "unshift")), _) => self.store(flow, array, Selector::Item),
            // Compilers write `new F(...args)` as `new (Function.bind.apply(F, args))()`.
            (Some((function, "call" | "apply")), 0) if ir.last_name(function) == Some("bind") => {
                self.pending.push_back(flow.to(call))
            }
            (Some((function, "call" | "apply" | "bind")), 0) => self.pass_as_this(flow, function),
            (Some((function, "call" | "bind")), _) => self.pass_to_param(flow, call, function, index - 1),
            // webpack's `n(module)` gives a getter of the module, which also has it as `a`.
            (Some((loader, "n")), 0) if self.tracker.tables.is_loader(loader) => {
                self.wrap(flow.to(call), Selector::Result);
                self.wrap(flow.to(call), Selector::Prop(atom!("a")));
            }
            (_, 0)
                if BUNDLERS.is_interop(helper)
                    || may_be_imported && self.reach > 0 && self.tracker.is_interop(callee) =>
            {
                self.pending.push_back(flow.to(call))
            }
            _ => self.pass_to_param(flow, call, callee, index),
        }
    }

    /// Follows a value that becomes the `this` of a function. A function that is neither defined nor imported here is taken for
    /// a built-in one such as `toString`, or for a method of the value itself, and those do not keep it.
    fn pass_as_this(&mut self, flow: FlowState, function: NodeId) {
        const CALLEE_STEPS: u32 = 50;
        let ir = self.tracker.ir;
        for func in self.tracker.callees(function).0 {
            if self.may_visit(flow.to(ir[func].start)) {
                self.tracker.charge(ir[func].this.map_or(0, |this| ir.reads(this).count()));
                self.pending.extend(ir.this_reads(func).map(|read| flow.to(read).at_least(Ambiguity::Merged)));
            }
        }
        let is_foreign = |value: &Value| matches!(value, Value::Exports(module) if module.as_text().and_then(catalog::builtin).is_none());
        if self.tracker.values(function, CALLEE_STEPS).iter().any(is_foreign) {
            self.escape();
        }
    }

    /// Propagates a value to the parameter at `index` of each function that `callee` may be.
    pub(super) fn pass_to_param(&mut self, flow: FlowState, call: NodeId, callee: NodeId, index: u32) {
        let ir = self.tracker.ir;
        // Resolving the callee counts against this propagation's reach.
        let before = self.tracker.steps_left;
        let (funcs, open) = if self.reach > 0 { self.tracker.callees(callee) } else { (Default::default(), true) };
        self.reach -= before - self.tracker.steps_left;
        if open {
            let result = (index == 0 && flow.path == 0).then(|| flow.to(call).at_least(Ambiguity::Guessed));
            self.uses.push(Use::Escape { last: self.current, result });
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
}
