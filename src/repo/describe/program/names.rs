//! What a variable, a parameter, `this` and `super` may be.

use super::eval::gather;
use super::index::Caller;
use super::{At, Env, Outside, Program, Step, Thing, Value};
use crate::js::ir::{Kind, VarId, VarRole};
use crate::limits;
use crate::support::path;

impl Program {
    pub(super) fn variable(&self, at: At, var: VarId, env: &Env) -> Vec<Value> {
        let (ir, file) = (self.ir(at), &self.source(at).path);
        let var = &ir[var];
        if var.writes.is_empty() {
            return vec![match &*var.name {
                _ if var.role != VarRole::Global => Value::Undefined,
                "module" => Value::Thing(Thing::Module(at.file), None),
                "exports" => Value::Thing(Thing::Exports(at.file), None),
                "__dirname" => Value::Pattern(path::relative(path::parent(file)).to_owned()),
                name => Outside::of(name),
            }];
        }
        if var.writes.len() > limits::PROGRAM_CHOICES {
            return vec![Value::Unknown];
        }
        // `let a; if (b) a = 1` may leave it undefined. Of the first write only its declaration is sure to come before.
        let first = var.writes[0];
        let is_sure = var.writes.len() > 1
            || ir.ancestors(first).all(|(parent, child)| {
                ir.contains(child, at.id) || !matches!(ir.kind(parent), Kind::If { .. } | Kind::Case(_))
            }) && ir.function_around(first).is_none_or(|function| ir.contains(function, at.id));
        var.writes
            .iter()
            .flat_map(|&write| self.eval(at.to(write), env))
            .chain((!is_sure).then_some(Value::Undefined))
            .collect()
    }

    fn argument(&self, call: At, place: usize, env: &Env) -> Vec<Value> {
        let args = self.arguments(call);
        match args.get(place) {
            _ if args.iter().take(place + 1).any(|&arg| matches!(self.kind(arg), Kind::Spread(_))) => {
                vec![Value::Unknown]
            }
            Some(&arg) => self.eval(arg, env),
            None => vec![if place < 256 { Value::Undefined } else { Value::Unknown }],
        }
    }

    pub(super) fn parameter(&self, at: At, index: usize, env: &Env) -> Vec<Value> {
        let ir = self.ir(at);
        let Some(function) = ir.function_around(at.id).map(|id| at.to(id)) else { return vec![Value::Unknown] };
        if let Some(frame) = env.as_ref().filter(|frame| frame.function == function) {
            return self.argument(frame.call, index + frame.skip, &frame.caller);
        }
        let callers = Some(self.index.callers(function))
            .filter(|callers| callers.len() <= limits::PROGRAM_CHOICES)
            .unwrap_or_default();
        let given = |caller: &Caller| match caller {
            Caller::Direct { call, skip } if callers.len() == 1 => self.argument(*call, index + skip, env),
            // What several callers give is mostly data that says nothing of any one call, and following it costs the most.
            Caller::Direct { call, skip } => {
                let is_telling = |value: &Value| {
                    matches!(value, Value::Text(_) | Value::Outside(_) | Value::Thing(Thing::Exports(_), _))
                };
                let values = self.budget.aside(|| self.argument(*call, index + skip, &None)).into_iter();
                values.map(|value| if is_telling(&value) { value } else { Value::Unknown }).collect()
            }
            Caller::Each(list) if index == 0 => {
                self.eval(*list, env).iter().flat_map(|list| self.elements(list)).collect()
            }
            Caller::Each(_) => vec![Value::Unknown],
            Caller::Outside(call) => vec![call.then(Step::Given { function, index })],
        };
        let is_closed = !callers.is_empty() && self.is_closed(function);
        gather(callers.iter().flat_map(given).chain((!is_closed).then_some(Value::Unknown)))
    }

    /// Whether every call of a function is known.
    pub fn is_closed(&self, function: At) -> bool {
        let ir = self.ir(function);
        let is_callback = matches!(self.index.callers(function), [Caller::Each(_) | Caller::Outside(_)]);
        ir.aliases(function.id).into_iter().all(|place| match ir.parent(place) {
            Some((_, &Kind::Call { callee, .. })) => callee == place || is_callback,
            Some((write, Kind::Write { .. })) => !ir.is_used(write) || ir.call(ir[write].parent).is_some(),
            _ => false,
        })
    }

    pub(super) fn this(&self, at: At) -> Vec<Value> {
        let ir = self.ir(at);
        let mut inner = at.id;
        while let Some(arrow) = ir.function_around(inner).filter(|&it| ir.function(it).is_some_and(|it| it.is_arrow)) {
            inner = arrow;
        }
        let in_field = ir.ancestors(inner).find(|&(prop, _)| matches!(ir.parent(prop), Some((_, Kind::Class(_)))));
        let function = ir.function_around(inner);
        let Some(value) = in_field.map(|(_, value)| value).or(function) else {
            return vec![Value::Thing(Thing::Exports(at.file), None)];
        };
        let holder = ir
            .ancestors(value)
            .find(|&(parent, _)| !matches!(ir.kind(parent), Kind::Write { .. } | Kind::Getter(_) | Kind::Setter(_)));
        let instance = |value| match value {
            Value::Thing(Thing::Prototype(class), _) => Value::Thing(Thing::Instance(class), None),
            other => other,
        };
        match holder.map(|(holder, _)| (ir.kind(holder), ir.parent(holder))) {
            Some((
                Kind::Prop { modifiers, .. } | Kind::ComputedProp { modifiers, .. },
                Some((class, Kind::Class(_))),
            )) if !modifiers.is_static => {
                vec![Value::Thing(Thing::Instance(at.to(class)), None)]
            }
            Some(
                (Kind::Prop { .. } | Kind::ComputedProp { .. }, Some((owner, _)))
                | (Kind::Block, Some((owner, Kind::Class(_)))),
            ) => {
                vec![Value::Thing(Thing::Literal(at.to(owner)), None)]
            }
            // `exports.Parser = function () { this.a = 1 }` is a constructor.
            Some((&Kind::Store { object, key, .. }, _))
                if ir.text(key).is_some_and(|name| !name.starts_with(char::is_uppercase) && name != "exports") =>
            {
                self.values(at.to(object)).into_iter().map(instance).collect()
            }
            _ => vec![Value::Thing(Thing::Instance(at.to(value)), None)],
        }
    }

    /// What `super` is: the parent class where it is called, else an instance of that.
    pub(super) fn parents(&self, at: At) -> Vec<Value> {
        let ir = self.ir(at);
        let is_called = matches!(ir.parent(at.id), Some((_, Kind::Call { .. })));
        let parent = |this: Value| match this {
            Value::Thing(Thing::Instance(class), _) => {
                if let Kind::Class(id) = *self.kind(class)
                    && let Some(parent) = self.ir(class)[id].superclass.get()
                {
                    self.values(class.to(parent))
                } else {
                    Vec::new()
                }
            }
            _ => vec![Value::Unknown],
        };
        let instance = |class: Value| {
            class.literal().filter(|_| !is_called).map_or(class, |class| Value::Thing(Thing::Prototype(class), None))
        };
        self.this(at).into_iter().flat_map(parent).map(instance).collect()
    }
}
