//! What a call gives.

use std::rc::Rc;

use super::eval::{gather, joined, pairs};
use super::value::Frame;
use super::{At, Env, Outside, Program, Step, Thing, Value};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::Kind;
use crate::limits;

/// Calls are followed this deep with their arguments.
const DEPTH: usize = 4;

impl Program {
    /// The name of a compiler's helper that is called, as in `tslib.__exportStar(…)`.
    pub(super) fn called_name(&self, call: At) -> &str {
        let ir = self.ir(call);
        ir.call(call.id).and_then(|(callee, _)| ir.last_name(callee)).unwrap_or_default()
    }

    /// What a call such as `__importDefault(x)` passes on.
    pub fn unwrapped(&self, call: At) -> Option<At> {
        self.arguments(call).first().copied().filter(|_| catalog::lists(&DESCRIBE.interop, self.called_name(call)))
    }

    /// What is called, and how many arguments come before the parameters.
    pub fn callees(&self, call: At, env: &Env) -> (Vec<Value>, usize) {
        let ir = self.ir(call);
        match (ir.method_call(call.id), ir.call(call.id)) {
            (Some((function, name @ ("call" | "apply"), _)), Some((callee, _))) => {
                let values = self.eval(call.to(function), env);
                let skip = if name == "call" { 1 } else { usize::MAX / 2 };
                if self.functions(&values).is_empty() { (self.eval(call.to(callee), env), 0) } else { (values, skip) }
            }
            (_, Some((callee, _))) => (self.eval(call.to(callee), env), 0),
            _ => (Vec::new(), 0),
        }
    }

    /// The function that runs where a value is called: itself, or the constructor of a class.
    pub fn runs(&self, callee: &Value) -> Option<At> {
        let at = callee.literal()?;
        match self.kind(at) {
            Kind::Function(_) => Some(at),
            Kind::Class(_) => {
                self.functions(&self.option(&[Value::Thing(Thing::Prototype(at), None)], "constructor")).pop()
            }
            _ => None,
        }
    }

    pub fn frame(&self, function: At, call: At, skip: usize, caller: &Env, outer: &Env) -> Env {
        let depth = 1 + caller.as_ref().map_or(0, |frame| frame.depth);
        let is_known = depth <= DEPTH && skip < 2;
        is_known.then(|| Rc::new(Frame { function, call, skip, caller: caller.clone(), outer: outer.clone(), depth }))
    }

    pub fn returned(&self, function: At, env: &Env) -> Vec<Value> {
        let ir = self.ir(function);
        let Some(func) = ir.func(function.id).filter(|&func| !ir[func].is_generator) else {
            return vec![Value::Unknown];
        };
        let written = &ir[func];
        let falls_through = written.returns.len() < 2 && written.returns.iter().all(|&node| !ir.is_unconditional(node));
        gather(
            ir.returned(func)
                .flat_map(|value| self.eval(function.to(value), env))
                .chain(falls_through.then_some(Value::Undefined)),
        )
    }

    pub(super) fn result(&self, call: At, env: &Env) -> Vec<Value> {
        let (ir, opaque) = (self.ir(call), Value::Thing(Thing::Opaque(call), None));
        if let Some(inner) = self.unwrapped(call) {
            let required = self.imported(inner).map(|file| vec![Value::Thing(Thing::Namespace(file), None)]);
            return required.unwrap_or_else(|| self.eval(inner, env));
        }
        let is_new = matches!(self.kind(call), Kind::Call { is_new: true, .. });
        let (callees, skip) = self.callees(call, env);
        let one = |callee: &Value| match (callee, callee.literal().map(|at| (at, self.kind(at)))) {
            (Value::Outside(outside), _) => self.of_outside(call, outside, env),
            (_, Some((class, Kind::Class(_) | Kind::Function(_)))) if is_new => {
                vec![Value::Thing(Thing::Instance(class), None)]
            }
            (Value::Thing(_, outer), Some((function, &Kind::Function(func)))) => {
                let is_promise = self.ir(function)[func].is_async
                    && !matches!(ir.parent(call.id), Some((_, Kind::Await(_) | Kind::Return(_))));
                let Some(frame) = self
                    .frame(function, call, skip, env, outer)
                    .filter(|_| !is_promise && !self.memo.borrow().costly.contains(&function))
                else {
                    return vec![opaque.clone()];
                };
                let (start, values) =
                    (self.budget.spent(), self.budget.aside(|| self.returned(function, &Some(frame))));
                let is_vain = self.budget.spent() - start >= limits::PROGRAM_CALL_STEPS.into()
                    && values.iter().all(Value::is_unknown);
                self.memo.borrow_mut().costly.extend(is_vain.then_some(function));
                values.into_iter().map(|value| if value == Value::Unknown { opaque.clone() } else { value }).collect()
            }
            (Value::Undefined | Value::Null, _) => Vec::new(),
            _ => self.of_method(call, env).unwrap_or_else(|| vec![opaque.clone()]),
        };
        gather(callees.iter().flat_map(one))
    }

    /// The methods of arrays, strings and functions.
    fn of_method(&self, call: At, env: &Env) -> Option<Vec<Value>> {
        let (object, name, _) = self.ir(call).method_call(call.id)?;
        let objects = || self.eval(call.to(object), env).into_iter();
        let cased = |value: Value| match value {
            Value::Text(text) => {
                Value::Text(if name == "toLowerCase" { text.to_lowercase() } else { text.to_uppercase() })
            }
            _ => Value::OfType("string"),
        };
        Some(match name {
            "bind" => objects().collect(),
            "toLowerCase" | "toUpperCase" => objects().map(cased).collect(),
            "shift" | "pop" | "at" | "find" => {
                objects().flat_map(|list| self.elements(&list)).chain([Value::Undefined]).collect()
            }
            "map" | "filter" | "sort" | "toSorted" | "reverse" => vec![Value::Thing(Thing::Derived(call), env.clone())],
            "slice" if objects().any(|list| self.is_list(&list)) => {
                vec![Value::Thing(Thing::Derived(call), env.clone())]
            }
            "toISOString" | "toString" | "toFixed" | "trim" | "padStart" | "padEnd" => vec![Value::OfType("string")],
            _ => return None,
        })
    }

    fn of_outside(&self, call: At, callee: &Outside, env: &Env) -> Vec<Value> {
        let args = self.arguments(call);
        let first = || args.first().map_or(vec![Value::Unknown], |&first| self.eval(first, env));
        let serialised = |format| {
            let is_replaced = format == "json"
                && args.get(1).is_some_and(|&it| !matches!(self.kind(it), Kind::Null | Kind::Undefined));
            vec![Value::Serialised(args.first().copied().filter(|_| !is_replaced), env.clone(), format)]
        };
        let name = if callee.steps.len() < 4 { callee.dotted() } else { String::new() };
        match &*name {
            "Object.freeze" | "Object.seal" | "Object.assign" | "Object.defineProperty" | "Object.defineProperties" => {
                first()
            }
            "Object.keys" | "Object.values" | "Object.entries" => vec![Value::Thing(Thing::Derived(call), env.clone())],
            "Object.create" | "JSON.parse" => vec![Value::Thing(Thing::Opaque(call), None)],
            "JSON.stringify" => serialised("json"),
            "yaml.stringify" | "js-yaml.dump" | "js-yaml.safeDump" => serialised("yaml"),
            "process.cwd" => vec![Value::Pattern(".".into())],
            "Date.now" | "Number" | "parseInt" | "parseFloat" => vec![Value::OfType("number")],
            "String" | "Date().toISOString" | "crypto.randomUUID" => vec![Value::OfType("string")],
            "Boolean" => vec![Value::OfType("boolean")],
            "path.join" | "path.resolve" | "path.posix.join" => {
                let parts = args.iter().skip(1).map(|&part| self.eval(part, env));
                // It is no exact text, because Node also normalises it.
                let path = |left: &Value, right: &Value| Value::Pattern(joined(left, right, "/").pattern());
                parts.fold(first(), |start, part| pairs(&start, &part, path))
            }
            "util.promisify" | "Set" if first().iter().all(|value| value.outside().is_some()) => first(),
            _ if callee.root == "fastify-plugin" => first(),
            _ if callee.method() == Some("bind") => self.of_method(call, env).unwrap_or_else(|| vec![Value::Unknown]),
            _ if callee.method() == Some("map") && callee.root != "process" => {
                vec![Value::Thing(Thing::Derived(call), env.clone())]
            }
            // What the language's own objects give is data, of which nothing more is known.
            _ if callee.root.starts_with(char::is_uppercase) && !matches!(&*name, "Date" | "Symbol" | "Symbol.for") => {
                vec![Value::Thing(Thing::Opaque(call), None)]
            }
            _ => vec![callee.then(Step::Call(call))],
        }
    }

    /// The elements of what a call such as `map` or `Object.keys` gives.
    pub(super) fn derived(&self, call: At, env: &Env) -> Vec<Value> {
        let Some((object, name, args)) = self.ir(call).method_call(call.id) else { return vec![Value::Unknown] };
        let given = || args.iter().take(1).flat_map(|&first| self.eval(call.to(first), env));
        match name {
            "keys" => given().flat_map(|object| self.keys(&object)).collect(),
            "entries" => given()
                .flat_map(|object| {
                    let keys = self.keys(&object);
                    let entry = move |key: Value| {
                        key.text().map_or(Value::Unknown, |key| Value::Entry(key.to_owned(), Box::new(object.clone())))
                    };
                    keys.into_iter().map(entry)
                })
                .collect(),
            "values" => given()
                .flat_map(|object| {
                    self.keys(&object)
                        .into_iter()
                        .flat_map(move |key| key.text().map_or(vec![Value::Unknown], |key| self.member(&object, key)))
                })
                .collect(),
            "map" => given()
                .flat_map(|function| {
                    function.literal().map_or(vec![Value::Unknown], |function| self.returned(function, env))
                })
                .collect(),
            _ => self.eval(call.to(object), env).iter().flat_map(|list| self.elements(list)).collect(),
        }
    }
}
