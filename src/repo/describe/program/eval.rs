//! Works backwards from a node to the values that it may have, under a budget of steps.

use std::rc::Rc;

use super::{At, Env, Link, Memo, Outside, Program, Step, Thing, Value};
use crate::js::ir::{BinaryOp, ConcatForm, ImportForm, Kind, NodeId, UnaryOp, VarRole};
use crate::limits;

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
    pub fn eval(&self, at: At, mut env: &Env) -> Vec<Value> {
        let is_around =
            |function: At| function.file == at.file && function != at && self.ir(at).contains(function.id, at.id);
        while let Some(frame) = env.as_ref().filter(|frame| !is_around(frame.function)) {
            env = &frame.outer;
        }
        if matches!(self.kind(at), Kind::String(_) | Kind::Name(_) | Kind::Number(_) | Kind::Unknown) {
            return self.work_out(at, env);
        }
        if let Some(known) = self.memo.borrow().nodes.get(&at).filter(|_| env.is_none()) {
            return known.clone();
        }
        let (key, depth) = ((at, env.as_ref().map_or(0, |frame| Rc::as_ptr(frame) as usize)), self.open.borrow().len());
        if let Some(&start) = self.open.borrow().get(&key) {
            self.low.update(|low| low.min(start));
            return Vec::new();
        }
        let search = || {
            self.open.borrow_mut().insert(key, depth);
            let values = self.budget.step(at.file, || gather(self.work_out(at, env)));
            self.open.borrow_mut().remove(&key);
            values.unwrap_or_else(|| vec![Value::Unknown])
        };
        self.remembering(search, |memo, values| memo.nodes.extend(env.is_none().then_some((at, values))))
    }

    /// Inside a cycle, or short of steps, a result may lack values. Such a one is kept only where it was costly.
    pub(super) fn remembering(
        &self,
        search: impl FnOnce() -> Vec<Value>,
        keep: impl FnOnce(&mut Memo, Vec<Value>),
    ) -> Vec<Value> {
        let (depth, outer_low, start) = (self.open.borrow().len(), self.low.replace(usize::MAX), self.budget.spent());
        let values = search();
        let is_whole = self.low.get() >= depth && self.budget.has_steps();
        self.low.update(|low| if low >= depth { outer_low } else { low.min(outer_low) });
        if is_whole || self.budget.spent() - start >= u64::from(limits::PROGRAM_CALL_STEPS) {
            let lacking = (!is_whole && !values.contains(&Value::Unknown)).then_some(Value::Unknown);
            keep(&mut self.memo.borrow_mut(), values.iter().cloned().chain(lacking).collect());
        }
        values
    }

    fn work_out(&self, at: At, env: &Env) -> Vec<Value> {
        let eval = |id: NodeId| self.eval(at.to(id), env);
        let present =
            |id: NodeId| eval(id).into_iter().filter(|value| !matches!(value, Value::Undefined | Value::Null));
        let ir = self.ir(at);
        if let Some((specifier, form)) = ir.imported(at.id) {
            return match self.modules[at.file].links.get(&**specifier) {
                Some(&Link::Code(file)) if form == ImportForm::Require => self.whole(file),
                Some(&Link::Code(file)) => vec![Value::Thing(Thing::Namespace(file), None)],
                Some(Link::Data(data)) => vec![Value::Data(data.clone())],
                Some(Link::Unknown) => vec![Value::Unknown],
                None => vec![Outside::of(specifier)],
            };
        }
        let one = match *self.kind(at) {
            Kind::String(_) | Kind::Concat { form: ConcatForm::Template, .. }
                if self.source(at).has_secret(&self.span(at)) =>
            {
                Value::Pattern("***".into())
            }
            Kind::String(ref text) | Kind::Name(ref text) => Value::Text(text.to_string()),
            Kind::Number(number) => Value::Number(number),
            Kind::Bool(flag) => Value::Bool(flag),
            Kind::Null => Value::Null,
            Kind::Undefined | Kind::Unary { op: UnaryOp::Void, .. } => Value::Undefined,
            Kind::Array(_) | Kind::Object(_) | Kind::Function(_) | Kind::Class(_) => {
                Value::Thing(Thing::Literal(at), env.clone())
            }
            Kind::Concat { parts, form: ConcatForm::Template } => {
                let start = vec![Value::Text(String::new())];
                return ir[parts]
                    .iter()
                    .fold(start, |text, &part| pairs(&text, &eval(part), |left, right| joined(left, right, "")));
            }
            Kind::Concat { parts, form } => {
                // The old value in `a += b` depends on how often that has run.
                let first = if form == ConcatForm::Append { vec![Value::Unknown] } else { eval(ir[parts][0]) };
                let add = |sum: Vec<Value>, &part| pairs(&sum, &eval(part), |left, right| operate("+", left, right));
                return ir[parts.skip(1)].iter().fold(first, add);
            }
            Kind::Read { var, .. } if matches!(ir[var].role, VarRole::This(_)) => return self.this(at),
            Kind::Read { var, .. } => return self.variable(at, var, env),
            Kind::Super(_) => return self.parents(at),
            Kind::Member { .. } | Kind::Index { .. } => {
                let Some((object, key)) = ir.access(at.id) else { return Vec::new() };
                let (objects, keys) = (eval(object), self.key_values(at, key, env));
                let member = |object: &Value, key: &Value| match key {
                    Value::Text(_) | Value::Number(_) => self.member(object, &key.pattern()),
                    _ => self.elements(object).into_iter().chain([Value::Unknown]).collect(),
                };
                return gather(objects.iter().flat_map(|object| keys.iter().flat_map(move |key| member(object, key))));
            }
            Kind::Call { .. } => return self.result(at, env),
            Kind::Await(value) | Kind::Write { value, .. } | Kind::Store { value, .. } | Kind::Sequence(value) => {
                return eval(value);
            }
            // `a.b ??= c` mostly fills a cache, whose old value is an earlier `c`.
            Kind::Binary { left, right, .. } if ir.access(right).is_some() && ir[left].start == ir[right].start => {
                return eval(right);
            }
            Kind::Binary { op: op @ (BinaryOp::LogicalOr | BinaryOp::NullishCoalescing), left, right } => {
                let is_settled = |value: &Value| match value {
                    Value::Text(text) => op == BinaryOp::NullishCoalescing || !text.is_empty(),
                    Value::Number(number) => op == BinaryOp::NullishCoalescing || *number != 0.0,
                    _ => false,
                };
                let first = eval(left);
                if !first.is_empty() && first.iter().all(is_settled) {
                    return first;
                }
                return present(left).chain(eval(right)).collect();
            }
            Kind::Binary { op: BinaryOp::LogicalAnd, right, .. } => {
                return eval(right).into_iter().chain([Value::Unknown]).collect();
            }
            Kind::Binary { op, left, right } => {
                return pairs(&eval(left), &eval(right), |left, right| operate(op.as_str(), left, right));
            }
            Kind::Unary { op: UnaryOp::Minus, operand } => {
                return pairs(&[Value::Number(0.0)], &eval(operand), |zero, value| operate("-", zero, value));
            }
            Kind::Unary { op: UnaryOp::Bang, operand } => self
                .values(at.to(operand))
                .first()
                .and_then(Value::number)
                .filter(|_| matches!(self.kind(at.to(operand)), Kind::Number(_)))
                .map_or(Value::OfType("boolean"), |number| Value::Bool(number == 0.0)),
            Kind::Unary { op: UnaryOp::TypeOf, .. } => Value::OfType("string"),
            Kind::Unary { op: UnaryOp::Plus | UnaryOp::Tilde, .. } => Value::OfType("number"),
            Kind::If { then, otherwise, .. } => return eval(then).into_iter().chain(eval(otherwise)).collect(),
            Kind::Default { value, fallback } => {
                let given = eval(value);
                let may_lack =
                    given.iter().any(|value| !matches!(value, Value::Text(_) | Value::Number(_) | Value::Bool(_)));
                let fallback = if may_lack { eval(fallback) } else { Vec::new() };
                return given.into_iter().filter(|value| *value != Value::Undefined).chain(fallback).collect();
            }
            Kind::Param { index, .. } => return self.parameter(at, index as usize, env),
            Kind::Element(list) => return gather(eval(list).iter().flat_map(|list| self.elements(list))),
            Kind::Key(object) => return gather(eval(object).iter().flat_map(|object| self.keys(object))),
            Kind::Spread(whole) | Kind::Rest { source: whole, .. } => {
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
}
