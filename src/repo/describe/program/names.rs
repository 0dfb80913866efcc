//! What a variable, a parameter, `this` and `super` may be.

use super::eval::gather;
use super::index::Caller;
use super::{At, Env, Outside, Program, Step, Thing, Value};
use crate::js::outline::{Kind, VarId};
use crate::limits;
use crate::support::path;

impl Program {
    pub(super) fn variable(&self, at: At, var: VarId, env: &Env) -> Vec<Value> {
        let (outline, file) = (self.outline(at), &self.source(at).path);
        let var = &outline[var];
        if var.writes.is_empty() {
            return vec![match &*var.name {
                _ if !var.is_global => Value::Undefined,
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
            || outline.above(first).all(|(parent, child)| {
                outline.holds(child, at.id) || !matches!(outline.kind(parent), Kind::Choice { .. } | Kind::Case(_))
            }) && outline[first].function.is_none_or(|function| outline.holds(function, at.id));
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
        let outline = self.outline(at);
        let function =
            outline[at.id].function.filter(|&it| outline.function(it).is_some_and(|it| !it.params[index].is_rest));
        let Some(function) = function.map(|id| at.to(id)) else { return vec![Value::Unknown] };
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
        let outline = self.outline(function);
        let is_callback = matches!(self.index.callers(function), [Caller::Each(_) | Caller::Outside(_)]);
        outline.aliases(function.id).into_iter().all(|place| match outline.parent(place) {
            Some((_, &Kind::Call { callee, .. })) => callee == place || is_callback,
            Some((write, Kind::Write { .. })) => {
                outline
                    .parent(write)
                    .is_none_or(|(_, kind)| matches!(kind, Kind::Other | Kind::Function(_) | Kind::Call { .. }))
                    && outline.exports.iter().all(|(_, id)| *id != write)
            }
            _ => false,
        })
    }

    pub(super) fn this(&self, at: At) -> Vec<Value> {
        let outline = self.outline(at);
        let mut inner = at.id;
        while let Some(arrow) = outline[inner].function.filter(|&it| outline.function(it).is_some_and(|it| it.is_arrow))
        {
            inner = arrow;
        }
        let in_field =
            outline.above(inner).find(|&(prop, _)| matches!(outline.parent(prop), Some((_, Kind::Class { .. }))));
        let function = outline[inner].function;
        let Some(value) = in_field.map(|(_, value)| value).or(function) else {
            return vec![Value::Thing(Thing::Exports(at.file), None)];
        };
        let holder = outline.above(value).find(|&(parent, _)| !matches!(outline.kind(parent), Kind::Write { .. }));
        let instance = |value| match value {
            Value::Thing(Thing::Prototype(class), _) => Value::Thing(Thing::Instance(class), None),
            other => other,
        };
        match holder.map(|(holder, _)| (outline.kind(holder), outline.parent(holder))) {
            Some((Kind::Prop { is_static: false, .. }, Some((class, Kind::Class { .. })))) => {
                vec![Value::Thing(Thing::Instance(at.to(class)), None)]
            }
            Some((Kind::Prop { .. }, Some((owner, _))) | (Kind::Other, Some((owner, Kind::Class { .. })))) => {
                vec![Value::Thing(Thing::Literal(at.to(owner)), None)]
            }
            // `exports.Parser = function () { this.a = 1 }` is a constructor.
            Some((&Kind::Store { target, .. }, _))
                if outline
                    .last_name(target)
                    .is_some_and(|name| !name.starts_with(char::is_uppercase) && name != "exports") =>
            {
                outline
                    .member(target)
                    .into_iter()
                    .flat_map(|(object, _)| self.values(at.to(object)))
                    .map(instance)
                    .collect()
            }
            _ => vec![Value::Thing(Thing::Instance(at.to(value)), None)],
        }
    }

    /// What `super` is: the parent class where it is called, else an instance of that.
    pub(super) fn parents(&self, at: At) -> Vec<Value> {
        let outline = self.outline(at);
        let is_called = matches!(outline.parent(at.id), Some((_, Kind::Call { .. })));
        let parent = |this: Value| match this {
            Value::Thing(Thing::Instance(class), _) => {
                if let Kind::Class { parent: Some(parent), .. } = *self.kind(class) {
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
