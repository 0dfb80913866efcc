//! Works backwards from a node to the values that it may have, under a budget of steps.

use std::rc::Rc;

use super::index::Caller;
use super::{At, Env, Link, Outside, Program, Step, Thing, Value};
use crate::js::outline::{Id, Kind, VarId};
use crate::{limits, path};

/// Without repeats, and not too many.
pub(super) fn gather(values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut all = Vec::new();
    for value in values {
        if all.len() == limits::PROGRAM_CHOICES {
            all.push(Value::Unknown);
            break;
        }
        if !all.contains(&value) {
            all.push(value);
        }
    }
    all
}

pub(super) fn joined(left: &Value, right: &Value, between: &str) -> Value {
    let is_exact = |value: &Value| {
        matches!(value, Value::Text(_)) || value.pattern() != "*" && !matches!(value, Value::Pattern(_))
    };
    let is_blank = |value: &Value| value.text().is_some_and(|text| text.trim().is_empty());
    let text = format!("{}{between}{}", left.pattern(), right.pattern());
    match (left, right) {
        (data @ Value::Serialised(..), blank) | (blank, data @ Value::Serialised(..)) if is_blank(blank) => {
            data.clone()
        }
        _ if text.len() > 16 * limits::PATH_BYTES => Value::OfType("string"),
        _ if is_exact(left) && is_exact(right) => Value::Text(text),
        _ => Value::Pattern(text),
    }
}

pub(super) fn pairs(left: &[Value], right: &[Value], each: impl Fn(&Value, &Value) -> Value) -> Vec<Value> {
    // An operand that only leads back to this value leaves it unknown.
    let unknown = [Value::Unknown];
    let [left, right] = [left, right].map(|side| if side.is_empty() { &unknown[..] } else { side });
    gather(left.iter().flat_map(|left| right.iter().map(|right| each(left, right))))
}

fn operate(op: &str, left: &Value, right: &Value) -> Value {
    let is_text = |value: &Value| {
        matches!(value, Value::Text(_) | Value::Pattern(_) | Value::OfType("string") | Value::Serialised(..))
    };
    let whole = |number: f64| number as i64 as i32;
    match (op, left.number().zip(right.number())) {
        ("+", _) if is_text(left) || is_text(right) => joined(left, right, ""),
        ("+", Some((a, b))) => Value::Number(a + b),
        ("-", Some((a, b))) => Value::Number(a - b),
        ("*", Some((a, b))) => Value::Number(a * b),
        ("/", Some((a, b))) => Value::Number(a / b),
        ("**", Some((a, b))) => Value::Number(a.powf(b)),
        ("<<", Some((a, b))) => Value::Number(whole(a).wrapping_shl(whole(b) as u32).into()),
        ("|", Some((a, b))) => Value::Number((whole(a) | whole(b)).into()),
        ("+", None) => Value::Unknown,
        ("-" | "*" | "/" | "**" | "<<" | "|" | "&" | "%" | ">>" | ">>>" | "^", _) => Value::OfType("number"),
        _ => Value::OfType("boolean"),
    }
}

impl Program {
    /// Runs a search that shares one budget with those inside it. `None` once that is used up.
    pub(super) fn charged<T>(&self, file: usize, search: impl FnOnce() -> T) -> Option<T> {
        if self.nesting.get() == 0 {
            let is_late = self.spent.get() > limits::PROGRAM_STEPS;
            self.steps_left.set(limits::PROGRAM_VALUE_STEPS / if is_late { 100 } else { 1 });
        }
        let Some(left) = self.steps_left.get().checked_sub(1) else {
            self.exhausted.borrow_mut().extend((self.asides.get() == 0).then_some(file));
            return None;
        };
        self.steps_left.set(left);
        self.spent.update(|spent| spent + 1);
        self.nesting.update(|nesting| nesting + 1);
        let result = search();
        self.nesting.update(|nesting| nesting - 1);
        Some(result)
    }

    /// Runs a search into another function with a part of the steps. What it does not find in them is computed.
    pub(super) fn aside<T>(&self, search: impl FnOnce() -> T) -> T {
        let kept = self.steps_left.get().saturating_sub((self.steps_left.get() / 2).min(limits::PROGRAM_CALL_STEPS));
        self.steps_left.update(|left| left - kept);
        self.asides.update(|asides| asides + 1);
        let result = search();
        self.asides.update(|asides| asides - 1);
        self.steps_left.update(|left| left + kept);
        result
    }

    pub fn eval(&self, at: At, mut env: &Env) -> Vec<Value> {
        let is_around =
            |function: At| function.file == at.file && function != at && self.outline(at).holds(function.id, at.id);
        while let Some(frame) = env.as_ref().filter(|frame| !is_around(frame.function)) {
            env = &frame.outer;
        }
        if matches!(self.kind(at), Kind::Text(_) | Kind::Name(_) | Kind::Number(_) | Kind::Other) {
            return self.work_out(at, env);
        }
        if let Some(known) = self.memo.borrow().get(&at).filter(|_| env.is_none()) {
            return known.clone();
        }
        let (key, depth) = ((at, env.as_ref().map_or(0, |frame| Rc::as_ptr(frame) as usize)), self.open.borrow().len());
        if let Some(&start) = self.open.borrow().get(&key) {
            self.low.update(|low| low.min(start));
            return Vec::new();
        }
        self.open.borrow_mut().insert(key, depth);
        let (outer_low, start) = (self.low.replace(usize::MAX), self.spent.get());
        let values = self.charged(at.file, || gather(self.work_out(at, env))).unwrap_or_else(|| vec![Value::Unknown]);
        self.open.borrow_mut().remove(&key);
        // Inside a cycle, or short of steps, a result may lack values. It is kept only where it was costly.
        let is_whole = self.low.get() >= depth && self.steps_left.get() > 0;
        self.low.update(|low| if low >= depth { outer_low } else { low.min(outer_low) });
        if env.is_none() && (is_whole || self.spent.get() - start >= u64::from(limits::PROGRAM_CALL_STEPS)) {
            self.memo
                .borrow_mut()
                .insert(at, gather(values.iter().cloned().chain((!is_whole).then_some(Value::Unknown))));
        }
        values
    }

    fn work_out(&self, at: At, env: &Env) -> Vec<Value> {
        let eval = |id: Id| self.eval(at.to(id), env);
        let present = |id: Id| eval(id).into_iter().filter(|value| !matches!(value, Value::Undefined | Value::Null));
        let one = match *self.kind(at) {
            Kind::Text(_) | Kind::Template(_) if self.source(at).has_secret(&self.span(at)) => {
                Value::Pattern("***".into())
            }
            Kind::Text(ref text) | Kind::Name(ref text) => Value::Text(text.to_string()),
            Kind::Number(number) => Value::Number(number),
            Kind::Bool(flag) => Value::Bool(flag),
            Kind::Null => Value::Null,
            Kind::Undefined | Kind::Unary { op: "void", .. } => Value::Undefined,
            Kind::Array(_) | Kind::Object(_) | Kind::Function(_) | Kind::Class { .. } => {
                Value::Thing(Thing::Literal(at), env.clone())
            }
            Kind::Template(ref parts) => {
                let start = vec![Value::Text(String::new())];
                return parts
                    .iter()
                    .fold(start, |text, &part| pairs(&text, &eval(part), |left, right| joined(left, right, "")));
            }
            Kind::Read(var) => return self.variable(at, var, env),
            Kind::This => return self.this(at),
            Kind::Super => return self.parents(at),
            Kind::Import { ref specifier, is_require } => match self.modules[at.file].links.get(&**specifier) {
                Some(&Link::Code(file)) if is_require => return self.whole(file),
                Some(&Link::Code(file)) => Value::Thing(Thing::Namespace(file), None),
                Some(Link::Data(data)) => Value::Data(data.clone()),
                Some(Link::Unknown) => Value::Unknown,
                None => Outside::of(specifier),
            },
            Kind::Member { object, key } => {
                let (objects, keys) = (eval(object), eval(key));
                let member = |object: &Value, key: &Value| match key {
                    Value::Text(_) | Value::Number(_) => self.member(object, &key.pattern()),
                    _ => self.elements(object).into_iter().chain([Value::Unknown]).collect(),
                };
                return gather(objects.iter().flat_map(|object| keys.iter().flat_map(move |key| member(object, key))));
            }
            Kind::Call { .. } => return self.result(at, env),
            Kind::Await(value)
            | Kind::Write { value, .. }
            | Kind::Store { value, .. }
            | Kind::Binary { op: ",", right: value, .. } => return eval(value),
            Kind::Binary { op: op @ ("||" | "??"), left, right } => {
                let is_settled = |value: &Value| match value {
                    Value::Text(text) => op == "??" || !text.is_empty(),
                    Value::Number(number) => op == "??" || *number != 0.0,
                    _ => false,
                };
                let first = eval(left);
                if !first.is_empty() && first.iter().all(is_settled) {
                    return first;
                }
                return present(left).chain(eval(right)).collect();
            }
            Kind::Binary { op: "&&", right, .. } => return eval(right).into_iter().chain([Value::Unknown]).collect(),
            Kind::Binary { op, left, right } => {
                return pairs(&eval(left), &eval(right), |left, right| operate(op, left, right));
            }
            Kind::Unary { op: "-", operand } => {
                return pairs(&[Value::Number(0.0)], &eval(operand), |zero, value| operate("-", zero, value));
            }
            Kind::Unary { op: "!", operand } => self
                .values(at.to(operand))
                .first()
                .and_then(Value::number)
                .filter(|_| matches!(self.kind(at.to(operand)), Kind::Number(_)))
                .map_or(Value::OfType("boolean"), |number| Value::Bool(number == 0.0)),
            Kind::Unary { op: "typeof", .. } => Value::OfType("string"),
            Kind::Unary { op: "+" | "~", .. } => Value::OfType("number"),
            Kind::Choice { yes, no: Some(no), .. } => return eval(yes).into_iter().chain(eval(no)).collect(),
            Kind::Default { value, fallback } => {
                let given = eval(value);
                let may_lack =
                    given.iter().any(|value| !matches!(value, Value::Text(_) | Value::Number(_) | Value::Bool(_)));
                let fallback = if may_lack { eval(fallback) } else { Vec::new() };
                return given.into_iter().filter(|value| *value != Value::Undefined).chain(fallback).collect();
            }
            Kind::Param(index) => return self.parameter(at, index, env),
            Kind::Element(list) => return gather(eval(list).iter().flat_map(|list| self.elements(list))),
            Kind::Key(object) => return gather(eval(object).iter().flat_map(|object| self.keys(object))),
            Kind::Spread(whole) => {
                return eval(whole)
                    .into_iter()
                    .map(|whole| whole.outside().map_or(Value::Unknown, |it| it.then(Step::Call(at))))
                    .collect();
            }
            Kind::Typed { value, ty } => {
                let (unknown, known): (Vec<_>, Vec<_>) = eval(value).into_iter().partition(Value::is_unknown);
                let typed = if unknown.is_empty() { Vec::new() } else { self.of_type(at.to(ty)) };
                return known.into_iter().chain(if typed == [Value::Unknown] { unknown } else { typed }).collect();
            }
            _ => Value::Unknown,
        };
        vec![one]
    }

    fn variable(&self, at: At, var: VarId, env: &Env) -> Vec<Value> {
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

    fn parameter(&self, at: At, index: usize, env: &Env) -> Vec<Value> {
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
                let values = self.aside(|| self.argument(*call, index + skip, &None)).into_iter();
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

    fn this(&self, at: At) -> Vec<Value> {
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
    fn parents(&self, at: At) -> Vec<Value> {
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

    /// The values that a type allows.
    pub fn of_type(&self, ty: At) -> Vec<Value> {
        let search = || match *self.kind(ty) {
            Kind::Keyword(name) => vec![Value::OfType(name)],
            Kind::Array(ref choices) => gather(choices.iter().flat_map(|&choice| self.of_type(ty.to(choice)))),
            Kind::Object(_) | Kind::ListOf(_) => vec![Value::Thing(Thing::Typed(ty), None)],
            Kind::Spread(name) => self.of_type(ty.to(name)),
            Kind::Read(_) | Kind::Member { .. } => match self.declared_type(ty, 0) {
                Some(declared) => self.of_type(declared),
                None => self.values(ty).into_iter().flat_map(|named| self.of_named_type(ty, named)).collect(),
            },
            _ => self.values(ty),
        };
        self.charged(ty.file, search).unwrap_or_else(|| vec![Value::Unknown])
    }

    fn of_named_type(&self, ty: At, named: Value) -> Vec<Value> {
        match (named.literal().map(|at| (at, self.kind(at))), &named) {
            (Some((class, Kind::Class { .. })), _) => vec![Value::Thing(Thing::Instance(class), None)],
            (Some((_, Kind::Object(_))), _) => {
                self.fields(&named, None).found.iter().flat_map(|member| self.read(member)).collect()
            }
            (_, Value::Outside(outside)) if !outside.steps.is_empty() => vec![outside.then(Step::Call(ty))],
            _ => vec![Value::Unknown],
        }
    }

    /// The interface or type that a name means, also through imports.
    pub fn declared_type(&self, name: At, depth: usize) -> Option<At> {
        let outline = self.outline(name);
        if let Some(var) = outline.var(name.id) {
            let imported = || self.declared_type(name.to(outline.written(*var.writes.first()?)?), depth + 1);
            return var.ty.map(|ty| name.to(ty)).or_else(|| (depth < 16).then(imported)?);
        }
        let (module, wanted) = outline.member(name.id)?;
        let (mut pending, mut visits) = (vec![self.imported(name.to(module))?], 0..256);
        while let Some((file, _)) = pending.pop().zip(visits.next()) {
            let outline = &self.modules[file].outline;
            if let Some(&(_, id)) = outline.exports.iter().find(|(name, _)| name == wanted) {
                return (depth < 16).then(|| self.declared_type(At { file, id }, depth + 1))?;
            }
            pending.extend(outline.stars.iter().filter_map(|&id| self.imported(At { file, id })));
        }
        None
    }
}
