//! Works backwards from a node to the values that it may have, with a cache and under a budget of steps.

use std::sync::Arc;

use super::sets::{concatenate, distinct, operate, pairwise};
use super::value::{Env, External, NodeRef, Object, Step, Value};
use super::{Cache, Link, Program, Question};
use crate::js::ir::{BinaryOp, ConcatForm, ImportForm, Key, Kind, NodeId, UnaryOp, VarRole};
use crate::limits;
use crate::support::path;

impl Program {
    /// Returns the values that a node may have in a calling context.
    pub fn eval(&self, at: NodeRef, mut env: &Env) -> Vec<Value> {
        // Only the calls of functions around the node can matter to it.
        let is_around =
            |function: NodeRef| function.file == at.file && function != at && self.ir(at).contains(function.id, at.id);
        while let Some(frame) = env.as_ref().filter(|frame| !is_around(frame.function)) {
            env = &frame.outer;
        }
        // These nodes are as quick to compute as to look up. A read with one write only passes on that write's values.
        let is_trivial = match *self.kind(at) {
            Kind::Read { var, .. } => self.ir(at)[var].writes.len() == 1,
            Kind::String(_) | Kind::Name(_) | Kind::Number(_) | Kind::Unknown => true,
            Kind::Array(_) | Kind::Object(_) | Kind::Function(_) | Kind::Class(_) => true,
            _ => false,
        };
        if is_trivial {
            return self.compute(at, env);
        }
        if env.is_none()
            && let Some(known) = self.cache.borrow().nodes.get(&at)
        {
            return known.clone();
        }
        let search = || self.step_once(Question::Value, at, env, || self.compute(at, env));
        self.caching(search, |cache, values| {
            if env.is_none() {
                cache.nodes.insert(at, values.to_vec());
            }
        })
    }

    /// Takes a step to answer a question about a node. If the same question is open already, the search has gone round
    /// in a cycle, and that way adds no values.
    pub(super) fn step_once(
        &self,
        question: Question,
        at: NodeRef,
        env: &Env,
        search: impl FnOnce() -> Vec<Value>,
    ) -> Vec<Value> {
        let key = (question, at, env.as_ref().map_or(0, |frame| Arc::as_ptr(frame) as usize));
        let depth = self.in_progress.borrow().len();
        let first_depth = *self.in_progress.borrow_mut().entry(key).or_insert(depth);
        if first_depth < depth {
            self.cycle_depth.update(|known| known.min(first_depth));
            return Vec::new();
        }
        let values = self.budget.step(at.file, search);
        self.in_progress.borrow_mut().remove(&key);
        values.unwrap_or_else(|| vec![Value::Unknown])
    }

    /// Runs a search, and lets `store` cache its result. Inside a cycle or short of steps, a result may lack values.
    /// Such a result is cached only if it was costly, and then with an unknown value for those that it lacks.
    pub(super) fn caching(
        &self,
        search: impl FnOnce() -> Vec<Value>,
        store: impl FnOnce(&mut Cache, &[Value]),
    ) -> Vec<Value> {
        let depth = self.in_progress.borrow().len();
        let (outer_cycle_depth, spent_before) = (self.cycle_depth.replace(usize::MAX), self.budget.spent());
        let values = search();
        let is_in_cycle = self.cycle_depth.get() < depth;
        self.cycle_depth.update(|own| if is_in_cycle { own.min(outer_cycle_depth) } else { outer_cycle_depth });
        if !is_in_cycle && self.budget.has_steps() {
            store(&mut self.cache.borrow_mut(), &values);
        } else if self.budget.spent() - spent_before >= u64::from(limits::PROGRAM_CALL_STEPS) {
            let lacking: &[Value] = if values.contains(&Value::Unknown) { &[] } else { &[Value::Unknown] };
            store(&mut self.cache.borrow_mut(), &[&values, lacking].concat());
        }
        values
    }

    /// Returns the values that the key of a property may have.
    pub fn key_values(&self, at: NodeRef, key: Key, env: &Env) -> Vec<Value> {
        match key {
            Key::Named(name) => vec![Value::Text(name.clone())],
            Key::Computed(key) => self.eval(at.to(key), env),
        }
    }

    /// Evaluates one node from its operands.
    fn compute(&self, at: NodeRef, env: &Env) -> Vec<Value> {
        let ir = self.ir(at);
        let eval = |id: NodeId| self.eval(at.to(id), env);
        match *self.kind(at) {
            Kind::String(_) | Kind::Concat { form: ConcatForm::Template, .. }
                if self.source(at).has_secret(&self.span(at)) =>
            {
                vec![Value::Pattern("***".into())]
            }
            Kind::String(ref text) | Kind::Name(ref text) => vec![Value::Text(text.clone())],
            Kind::Number(number) => vec![Value::Number(number)],
            Kind::Bool(flag) => vec![Value::Bool(flag)],
            Kind::Null => vec![Value::Null],
            Kind::Undefined => vec![Value::Undefined],
            Kind::Array(_) | Kind::Object(_) | Kind::Function(_) | Kind::Class(_) => {
                vec![Value::Object(Object::Literal(at), env.clone())]
            }
            Kind::Concat { parts, form: ConcatForm::Template } => {
                let append = |text: Vec<Value>, &part| pairwise(&text, &eval(part), |a, b| concatenate(a, b, ""));
                ir[parts].iter().fold(vec![Value::Text("".into())], append)
            }
            Kind::Concat { parts, form } => {
                // The old value in `a += b` depends on how often that has run.
                let first = if form == ConcatForm::Append { vec![Value::Unknown] } else { eval(ir[parts][0]) };
                let add = |sum: Vec<Value>, &part| pairwise(&sum, &eval(part), |a, b| operate(BinaryOp::Add, a, b));
                ir[parts.skip(1)].iter().fold(first, add)
            }
            Kind::Read { var, .. } if matches!(ir[var].role, VarRole::This(_)) => self.this(at),
            Kind::Read { var, .. } => self.variable(at, var, env),
            Kind::Super(_) => self.super_values(at),
            Kind::Member { object, ref name }
                if matches!(&**name, "dirname" | "filename" | "url") && ir.is_global(object, "import.meta") =>
            {
                let file = &self.source(at).path;
                vec![Value::Pattern(path::relative(if name == "dirname" { path::parent(file) } else { file }).into())]
            }
            Kind::Member { object, ref name } => match &eval(object)[..] {
                [only] => self.member(only, name),
                objects => distinct(objects.iter().flat_map(|object| self.member(object, name))),
            },
            Kind::Index { object, key } => self.computed_member(&eval(object), &eval(key)),
            Kind::Import { .. } | Kind::DynamicImport(_) | Kind::Call { .. } => match ir.imported(at.id) {
                Some((specifier, form)) => self.module_value(at.file, specifier, form),
                None if ir.call(at.id).is_some() => self.call_result(at, env),
                None => vec![Value::Unknown],
            },
            Kind::Await(value) | Kind::Write { value, .. } | Kind::Store { value, .. } | Kind::Sequence(value) => {
                eval(value)
            }
            Kind::Binary { op, left, right } => self.binary(op, at.to(left), at.to(right), env),
            Kind::Unary { op, operand } => self.unary(op, at.to(operand), env),
            Kind::If { then, otherwise, .. } => distinct(eval(then).into_iter().chain(eval(otherwise))),
            Kind::Default { value, fallback } => {
                let given = eval(value);
                let may_be_missing =
                    given.iter().any(|value| !matches!(value, Value::Text(_) | Value::Number(_) | Value::Bool(_)));
                let fallback = if may_be_missing { eval(fallback) } else { Vec::new() };
                distinct(given.into_iter().filter(|value| *value != Value::Undefined).chain(fallback))
            }
            Kind::Param { index, .. } => self.parameter(at, index as usize, env),
            Kind::Element(list) => distinct(eval(list).iter().flat_map(|list| self.elements(list))),
            Kind::Key(object) => distinct(eval(object).iter().flat_map(|object| self.keys(object))),
            // A part of an external value still comes from there, as the rest of `process.argv` does.
            Kind::Spread(source) | Kind::Rest { source, .. } => {
                let part =
                    |whole: &Value| whole.external().map_or(Value::Unknown, |external| external.then(Step::Call(at)));
                distinct(eval(source).iter().map(part))
            }
            // The stated type stands in for the values that are not known.
            Kind::Typed { value, ty } => {
                let (unknown, known): (Vec<_>, Vec<_>) = eval(value).into_iter().partition(Value::is_unknown);
                let typed = if unknown.is_empty() { Vec::new() } else { self.of_type(at.to(ty)) };
                distinct(known.into_iter().chain(if typed == [Value::Unknown] { unknown } else { typed }))
            }
            _ => vec![Value::Unknown],
        }
    }

    /// Returns what a file gets when it imports a specifier.
    fn module_value(&self, file: usize, specifier: &str, form: ImportForm) -> Vec<Value> {
        match self.modules[file].links.get(specifier) {
            Some(&Link::Code(target)) if form == ImportForm::Require => self.module_exports(target),
            Some(&Link::Code(target)) => vec![Object::Namespace(target).into()],
            Some(Link::Data(data)) => vec![Value::Data(data.clone())],
            Some(Link::Unknown) => vec![Value::Unknown],
            None => vec![External::of(specifier)],
        }
    }

    /// Evaluates `object[key]`. A key that is not known gives any element.
    fn computed_member(&self, objects: &[Value], keys: &[Value]) -> Vec<Value> {
        let names: Vec<_> = keys.iter().filter_map(Value::as_key).collect();
        let has_unknown_key = names.len() < keys.len();
        let any_element =
            |object| if has_unknown_key { [self.elements(object), vec![Value::Unknown]].concat() } else { Vec::new() };
        let members = |object| names.iter().flat_map(move |name| self.member(object, name)).chain(any_element(object));
        distinct(objects.iter().flat_map(members))
    }

    fn binary(&self, op: BinaryOp, left: NodeRef, right: NodeRef, env: &Env) -> Vec<Value> {
        match op {
            // In `a.b ??= c` the right side is the whole assignment. That mostly fills a cache, so the old value is
            // taken to be an earlier `c`.
            _ if matches!(self.kind(right), Kind::Store { .. }) && self.span(left).start == self.span(right).start => {
                self.eval(right, env)
            }
            BinaryOp::LogicalOr | BinaryOp::NullishCoalescing => {
                let is_final = |value: &Value| match value {
                    Value::Text(text) => op == BinaryOp::NullishCoalescing || !text.is_empty(),
                    Value::Number(number) => op == BinaryOp::NullishCoalescing || *number != 0.0,
                    _ => false,
                };
                let first = self.eval(left, env);
                if !first.is_empty() && first.iter().all(is_final) {
                    return first;
                }
                let present = first.into_iter().filter(|value| !matches!(value, Value::Undefined | Value::Null));
                distinct(present.chain(self.eval(right, env)))
            }
            BinaryOp::LogicalAnd => distinct(self.eval(right, env).into_iter().chain([Value::Unknown])),
            _ => pairwise(&self.eval(left, env), &self.eval(right, env), |left, right| operate(op, left, right)),
        }
    }

    fn unary(&self, op: UnaryOp, operand: NodeRef, env: &Env) -> Vec<Value> {
        vec![match (op, self.kind(operand)) {
            (UnaryOp::Minus, _) => {
                let negate = |zero: &Value, value: &Value| operate(BinaryOp::Sub, zero, value);
                return pairwise(&[Value::Number(0.0)], &self.eval(operand, env), negate);
            }
            (UnaryOp::Void, _) => Value::Undefined,
            // Minifiers write `true` as `!0`.
            (UnaryOp::Bang, &Kind::Number(number)) => Value::Bool(number == 0.0),
            (UnaryOp::Bang, _) => Value::OfType("boolean"),
            (UnaryOp::TypeOf, _) => Value::OfType("string"),
            (UnaryOp::Plus | UnaryOp::Tilde, _) => Value::OfType("number"),
            (UnaryOp::Delete, _) => Value::Unknown,
        }]
    }
}
