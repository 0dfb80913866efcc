//! What a variable, a parameter, `this` and `super` may be.

use super::Program;
use super::index::Caller;
use super::sets::distinct;
use super::value::{Env, External, NodeRef, Object, Step, Value};
use crate::js::ir::{Kind, VarId, VarRole};
use crate::limits;
use crate::support::path;

impl Program {
    /// Returns the values of all writes to the variable that `read` reads.
    pub(super) fn variable(&self, read: NodeRef, var: VarId, env: &Env) -> Vec<Value> {
        let ir = self.ir(read);
        match ir[var].writes[..] {
            [] => vec![match &*ir[var].name {
                _ if ir[var].role != VarRole::Global => Value::Undefined,
                "module" => Object::Module(read.file).into(),
                "exports" => Object::Exports(read.file).into(),
                "__dirname" => Value::Pattern(path::relative(path::parent(&self.source(read).path)).into()),
                "__filename" => Value::Pattern(path::relative(&self.source(read).path).into()),
                name => External::of(name),
            }],
            [write] => {
                // `let a; if (b) a = 1` may leave the variable undefined.
                let is_branch = |node| matches!(ir.kind(node), Kind::If { .. } | Kind::Case(_));
                let may_be_skipped = ir.function_around(write).is_some_and(|function| !ir.contains(function, read.id))
                    || ir.ancestors(write).any(|(parent, child)| is_branch(parent) && !ir.contains(child, read.id));
                let values = self.eval(read.to(write), env);
                if may_be_skipped { distinct(values.into_iter().chain([Value::Undefined])) } else { values }
            }
            ref writes if writes.len() > limits::PROGRAM_CHOICES => vec![Value::Unknown],
            ref writes => distinct(writes.iter().flat_map(|&write| self.eval(read.to(write), env))),
        }
    }

    fn argument(&self, call: NodeRef, index: usize, env: &Env) -> Vec<Value> {
        /// A higher index comes from a call through `apply`.
        const MOST_ARGUMENTS: usize = 256;
        let ir = self.ir(call);
        let args = ir.call(call.id).map_or(&[][..], |(_, args)| args);
        match args.get(index) {
            _ if args.iter().take(index + 1).any(|&arg| matches!(ir.kind(arg), Kind::Spread(_))) => {
                vec![Value::Unknown]
            }
            Some(&arg) => self.eval(call.to(arg), env),
            None if index < MOST_ARGUMENTS => vec![Value::Undefined],
            None => vec![Value::Unknown],
        }
    }

    /// Returns what the call in `env` passes for a parameter, or else what all known callers pass.
    pub(super) fn parameter(&self, at: NodeRef, index: usize, env: &Env) -> Vec<Value> {
        let Some(function) = self.ir(at).function_around(at.id).map(|id| at.to(id)) else {
            return vec![Value::Unknown];
        };
        if let Some(frame) = env.as_ref().filter(|frame| frame.function == function) {
            return self.argument(frame.call, index + frame.skip, &frame.caller);
        }
        let mut callers = self.index.callers(function);
        if callers.is_empty() {
            return vec![self.autoloading_server(at).unwrap_or(Value::Unknown)];
        }
        if callers.len() > limits::PROGRAM_CHOICES {
            // Every route gives its middleware the same kind of request, so one of them stands for all.
            let Some(first) = callers.iter().position(|caller| matches!(caller, Caller::External(_))) else {
                return vec![Value::Unknown];
            };
            callers = &callers[first..=first];
        }
        let passed = |caller: &Caller| match caller {
            Caller::Direct { call, skip } if callers.len() == 1 => self.argument(*call, index + skip, env),
            // What several callers pass is mostly data that says nothing of any one call, and costs the most to follow.
            Caller::Direct { call, skip } => {
                let keep_telling = |value| match value {
                    Value::Text(_) | Value::External(_) | Value::Object(Object::Exports(_), _) => value,
                    _ => Value::Unknown,
                };
                self.budget
                    .optional(|| self.argument(*call, index + skip, &None))
                    .into_iter()
                    .map(keep_telling)
                    .collect()
            }
            Caller::Each(list) if index == 0 => {
                self.eval(*list, env).iter().flat_map(|list| self.elements(list)).collect()
            }
            Caller::Each(_) => vec![Value::Unknown],
            Caller::External(call) => vec![call.then(Step::CallbackParam { function, index })],
        };
        let from_other_callers = (!self.is_closed(function)).then_some(Value::Unknown);
        distinct(callers.iter().flat_map(passed).chain(from_other_callers))
    }

    /// Returns whether every call of a function is known, because the code does nothing else with it.
    pub fn is_closed(&self, function: NodeRef) -> bool {
        let ir = self.ir(function);
        let is_callback = matches!(self.index.callers(function), [Caller::Each(_) | Caller::External(_)]);
        ir.aliases(function.id).into_iter().all(|alias| match ir.parent(alias) {
            Some((_, &Kind::Call { callee, .. })) => callee == alias || is_callback,
            Some((write, Kind::Write { .. })) => !ir.is_used(write) || ir.call(ir[write].parent).is_some(),
            _ => false,
        })
    }

    /// Returns what `this` is at a node, judged by where its function is defined.
    pub(super) fn this(&self, at: NodeRef) -> Vec<Value> {
        let ir = self.ir(at);
        let mut outermost = at.id;
        while ir[ir[outermost].function].is_arrow {
            outermost = ir[ir[outermost].function].node;
        }
        // `this` belongs to the initialiser of a class field, or else to a function.
        let in_class =
            ir.ancestors(outermost).find(|&(member, _)| matches!(ir.parent(member), Some((_, Kind::Class(_)))));
        let Some(owner) = in_class.map(|(_, value)| value).or(ir.function_around(outermost)) else {
            return vec![Object::Exports(at.file).into()];
        };
        let is_wrapper = |node| matches!(ir.kind(node), Kind::Write { .. } | Kind::Getter(_) | Kind::Setter(_));
        let holder =
            ir.ancestors(owner).map(|(parent, _)| parent).find(|&parent| !is_wrapper(parent)).unwrap_or_default();
        let container = ir[holder].parent;
        let object = match (ir.kind(holder), ir.property(holder), ir.kind(container)) {
            (_, Some((.., modifiers)), Kind::Class(_)) if !modifiers.is_static => Object::Instance(at.to(container)),
            (_, Some(_), _) | (Kind::Block, _, Kind::Class(_)) => Object::Literal(at.to(container)),
            // `a.b = function () {}` is a method of `a`, but `exports.Parser = function () {}` is a constructor.
            (&Kind::Store { object, key, .. }, ..)
                if ir.text(key).is_some_and(|name| !name.starts_with(char::is_uppercase) && name != "exports") =>
            {
                let receiver = |value| match value {
                    Value::Object(Object::Prototype(class), _) => Object::Instance(class).into(),
                    other => other,
                };
                return distinct(self.values(at.to(object)).into_iter().map(receiver));
            }
            _ => Object::Instance(at.to(owner)),
        };
        vec![object.into()]
    }

    /// Returns what `super` is: the superclass where it is called, and otherwise its prototype.
    pub(super) fn super_values(&self, at: NodeRef) -> Vec<Value> {
        let is_called = self.ir(at).call_of(at.id).is_some();
        let superclasses = |this| match this {
            Value::Object(Object::Instance(class), _) => self.superclasses(class),
            _ => vec![Value::Unknown],
        };
        let as_written = |class: Value| match class.literal() {
            Some(class) if !is_called => Object::Prototype(class).into(),
            _ => class,
        };
        distinct(self.this(at).into_iter().flat_map(superclasses).map(as_written))
    }

    /// Returns what a class extends.
    pub(super) fn superclasses(&self, class: NodeRef) -> Vec<Value> {
        let Kind::Class(id) = *self.kind(class) else { return Vec::new() };
        self.ir(class)[id].superclass.get().map(|superclass| self.values(class.to(superclass))).unwrap_or_default()
    }
}
