//! Translates calls. Those of a compiler's module helpers, of `eval` and of the models' special functions become other steps.

use rustc_hash::FxHashSet;

use super::builder::{ANY_NUMBER, ANY_STRING, Builder, NOTHING, Place, UNKNOWN};
use super::data::*;
use super::idioms;
use crate::catalog::BUNDLERS;
use crate::js::ir::{FuncId, Key, Kind, List, NodeId, VarId, VarRole};

impl Builder<'_> {
    pub(super) fn call_node(&mut self, node: NodeId, callee: NodeId, list: List, is_new: bool) -> Place {
        let (ir, args) = (self.ir, &self.ir[list]);
        if ir.inlined.binary_search(&node).is_ok() || self.absorbed.contains(&node) {
            return NOTHING;
        }
        let name = ir.last_name(callee).unwrap_or_default();
        if self.is_model && name.starts_with('$') && ir.is_global(callee, name) {
            return self.special_call(name, args);
        }
        if let Some([to, from, key]) = self.copied_descriptor(node) {
            self.copy(self.value(to), self.value(from), self.value(key), true);
            return self.value(to);
        }
        if let Some(result) = self.module_helper(callee, name, args) {
            // The helper runs too, but what it does with the module is known.
            let callee = self.callee(callee);
            self.add_call(NOTHING, callee, &[], NOTHING, false, 0);
            let helper = self.function_of(callee);
            self.escape(helper);
            return result;
        }
        if ir.is_global(callee, "eval") {
            self.expose_variables();
        }
        let is_callback = |&(_, &arg): &(u8, &NodeId)| idioms::is_callback(ir, arg);
        let callbacks = (0..8).zip(args).filter(is_callback).map(|(index, _)| 1 << index).sum();
        let (args, more) = self.arguments(args);
        let to = match ir.kind(callee) {
            // What the constructor of the superclass returns becomes `this`.
            Kind::Super(_) => Place::Slot(self.this_owner(self.func), slot::THIS),
            _ => self.target(node),
        };
        let callee = self.callee(callee);
        self.add_call(to, callee, &args, more, is_new, callbacks);
        to
    }

    fn callee(&mut self, callee: NodeId) -> Callee {
        let ir = self.ir;
        let own_this = self.operand(Place::Slot(self.this_owner(self.func), slot::THIS));
        let function = self.operand(self.value(callee));
        match (ir.kind(callee), ir.access(callee)) {
            (Kind::Super(_), _) => Callee::Value { function, this: own_this },
            (Kind::Member { .. } | Kind::Index { .. }, Some((object, key))) => {
                if let Kind::Super(_) = ir.kind(object) {
                    return Callee::Value { function, this: own_this };
                }
                let key = match key {
                    Key::Named(name) => self.text(name.clone()),
                    Key::Computed(key) => self.value(key),
                };
                Callee::Method { object: self.operand(self.value(object)), key: self.operand(key) }
            }
            _ => Callee::Value { function, this: Operand::Nothing },
        }
    }

    /// Returns the function that a callee stands for.
    fn function_of(&mut self, callee: Callee) -> Place {
        let to = self.temporary();
        self.add(match callee {
            Callee::Value { function, .. } => Step::Move { to: self.operand(to), from: function },
            Callee::Method { object, key } => Step::Read { to: self.operand(to), object, key, mode: ReadMode::Normal },
        });
        to
    }

    /// Returns the arguments whose positions are known, and a value for all that may follow them.
    fn arguments(&mut self, args: &[NodeId]) -> (Vec<Place>, Place) {
        let ir = self.ir;
        let fixed = args.iter().take_while(|&&arg| !matches!(ir.kind(arg), Kind::Spread(_))).count();
        let mut values: Vec<_> = args[..fixed].iter().map(|&arg| self.value(arg)).collect();
        if let [spread] = args[fixed..]
            && let Kind::Spread(source) = *ir.kind(spread)
            && let Some((func, from)) = idioms::unchanged_arguments(ir, source)
        {
            let (passed_on, more) = self.parameters_from(func, from);
            values.extend(passed_on);
            return (values, more);
        }
        (values, self.any_of(&args[fixed..]))
    }

    /// Adds the effect of a compiler's helper that converts or passes on a module, and returns its result. Returns `None` for any
    /// other call. The bodies of these helpers copy properties by computed names, which would mix up all exports.
    fn module_helper(&mut self, callee: NodeId, name: &str, args: &[NodeId]) -> Option<Place> {
        let ir = self.ir;
        let first = self.value(*args.first()?);
        if BUNDLERS.is_interop(name) {
            let (result, wrapper, key) =
                (self.read(first, "default"), self.allocate(ObjectKind::Plain), self.text("default"));
            self.write(wrapper, key, first, WriteMode::Define);
            self.move_to(result, wrapper);
            self.move_to(result, first);
            return Some(result);
        }
        let second = *args.get(1)?;
        if BUNDLERS.is_export_all(name) {
            // esbuild names the target first and may add a second one. The others name the module first.
            let module = if name.starts_with("__reExport") { 1 } else { 0 };
            for (_, &target) in args.iter().enumerate().filter(|(index, _)| *index != module) {
                self.inherit(self.value(target), self.value(args[module]));
            }
            return Some(first);
        }
        // webpack's `d` defines exports as esbuild's `__export` does.
        let defines_getters =
            BUNDLERS.is_export_getters(name) || self.is_bundle && name == "d" && ir.member(callee).is_some();
        let Kind::Object(props) = *ir.kind(second) else { return None };
        let is_getter = |&prop: &NodeId| matches!(*ir.kind(prop), Kind::Prop { value, .. } if ir.function(value).is_some_and(|getter| getter.params.len == 0));
        if !defines_getters || !ir[props].iter().all(is_getter) {
            return None;
        }
        for (name, function) in ir.props(props) {
            let (key, getter) = (self.text(name.clone()), self.accessor(self.value(function), false));
            self.write(first, key, getter, WriteMode::Define);
        }
        Some(NOTHING)
    }

    /// Lets the variables escape that a direct `eval` is likely to use: those of the current function, and those around it whose
    /// names occur in one of its strings.
    fn expose_variables(&mut self) {
        let (ir, func) = (self.ir, self.func);
        if !self.evaluating.insert(func) {
            return;
        }
        let body = if func == FuncId::TOP_LEVEL {
            NodeId::UNDEFINED..NodeId(ir.nodes.len() as u32)
        } else {
            ir[func].start..ir[func].node
        };
        let texts = ir.range(body).filter_map(|(node, _)| ir.text(node));
        let words: FxHashSet<&str> = texts
            .flat_map(|text| text.split(|character: char| !character.is_alphanumeric() && !"_$".contains(character)))
            .collect();
        let around: Vec<_> =
            std::iter::successors(Some(func), |&inner| ir[inner].node.get().map(|node| ir[node].function)).collect();
        for (var, variable) in (0..).map(VarId).zip(&ir.vars) {
            let is_visible = variable.role == VarRole::Declared && around.contains(&variable.func);
            if is_visible && (variable.func == func || words.contains(&*variable.name)) {
                let value = self.variable(var);
                self.escape(value);
                self.move_to(value, UNKNOWN);
            }
        }
    }

    /// Translates a call of one of the special functions that `catalog/models.toml` lists.
    fn special_call(&mut self, name: &str, args: &[NodeId]) -> Place {
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or(NOTHING, |&arg| self.value(arg)));
        let to = self.temporary();
        match name {
            "$any" => return self.any_of(args),
            "$after" => {
                let Kind::Number(from) = *self.ir.kind(args[0]) else { panic!("$after takes a number") };
                let func = self.this_owner(self.func);
                let (params, more) = self.parameters_from(func, from as u32);
                for value in params.into_iter().chain([more]) {
                    self.move_to(to, value);
                }
            }
            "$unless" => {
                self.add(Step::Unless { to: self.operand(to), given: self.operand(a), value: self.operand(b) })
            }
            "$promise" => return self.promise_of(a),
            "$getter" => return self.accessor(a, false),
            "$setter" => return self.accessor(a, true),
            "$iterator" => {
                let iterator = self.allocate(ObjectKind::Iterator);
                self.write(iterator, ANY_NUMBER, a, WriteMode::Define);
                return iterator;
            }
            "$await" => return self.await_into(to, a),
            "$elements" => return self.elements_into(to, a),
            "$valueOf" => return self.read_into(to, a, b, ReadMode::Value),
            "$getterOf" => return self.read_into(to, a, b, ReadMode::Getter),
            "$setterOf" => return self.read_into(to, a, b, ReadMode::Setter),
            "$keys" => self.add(Step::Keys { to: self.operand(to), object: self.operand(a) }),
            "$symbol" => self.add(Step::Symbol { to: self.operand(to) }),
            "$define" => self.write(a, b, c, WriteMode::Define),
            "$copy" => self.copy(a, b, ANY_STRING, false),
            "$copyDescriptors" => self.copy(a, b, ANY_STRING, true),
            "$evaluate" => self.add(Step::Evaluate),
            "$escape" | "$inspect" => {
                let value = self.any_of(args);
                let value = self.operand(value);
                self.add(if name == "$escape" { Step::Escape(value) } else { Step::Inspect(value) });
            }
            _ => panic!("the models use the unknown function {name}"),
        }
        to
    }
}
