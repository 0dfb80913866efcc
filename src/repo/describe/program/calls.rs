//! What a call runs and what it returns. Functions of the codebase are followed; well-known external ones are modelled.

use std::sync::Arc;

use super::Program;
use super::sets::{concatenate, distinct, pairwise};
use super::value::{Env, External, Frame, NodeRef, Object, Step, Value};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::{FuncId, Kind};
use crate::js::symbols;
use crate::limits;

/// Calls are followed this deep with their arguments.
const MOST_CALL_DEPTH: usize = 4;
/// The `skip` of a call through `apply`, whose arguments are not known one by one.
const SKIP_ALL: usize = usize::MAX / 2;

/// Returns the folder of a path.
fn folder_of(file: &Value) -> Value {
    let file = file.pattern();
    Value::Pattern(match file.rsplit_once('/') {
        // The last part may be computed, and stand for several.
        _ if file.ends_with('*') || file.ends_with('.') => "*".into(),
        Some(("", _)) => "/".into(),
        Some((folder, _)) => folder.into(),
        None => ".".into(),
    })
}

impl Program {
    /// Returns the last name of what a call calls, such as `__exportStar` in `tslib.__exportStar(…)`.
    pub(super) fn called_name(&self, call: NodeRef) -> &str {
        let ir = self.ir(call);
        ir.call(call.id).and_then(|(callee, _)| ir.last_name(callee)).unwrap_or_default()
    }

    /// Returns the module that a compiler's helper such as `__importDefault(module)` passes on.
    pub fn unwrapped(&self, call: NodeRef) -> Option<NodeRef> {
        symbols::interop_argument(self.ir(call), call.id).map(|module| call.to(module))
    }

    /// Returns what a call calls, and how many of its arguments come before the first parameter.
    pub fn callees(&self, call: NodeRef, env: &Env) -> (Vec<Value>, usize) {
        let ir = self.ir(call);
        let Some((callee, _)) = ir.call(call.id) else { return (Vec::new(), 0) };
        if let Some((function, method @ ("call" | "apply"))) = ir.member(callee) {
            let values = self.eval(call.to(function), env);
            if !self.functions(&values).is_empty() {
                return (values, if method == "call" { 1 } else { SKIP_ALL });
            }
        }
        (self.eval(call.to(callee), env), 0)
    }

    /// Returns the function that runs when a value is called: the value itself, or the constructor of a class.
    pub fn function_run_by(&self, callee: &Value) -> Option<NodeRef> {
        let at = callee.literal()?;
        match self.kind(at) {
            Kind::Function(_) => Some(at),
            Kind::Class(_) => self.functions(&self.option(&[Object::Prototype(at).into()], "constructor")).pop(),
            _ => None,
        }
    }

    /// Returns the context inside a call, or `None` if its arguments are not followed.
    pub fn frame(&self, function: NodeRef, call: NodeRef, skip: usize, caller: &Env, outer: &Env) -> Env {
        let depth = 1 + caller.as_ref().map_or(0, |frame| frame.depth);
        let is_followed = depth <= MOST_CALL_DEPTH && skip != SKIP_ALL;
        is_followed
            .then(|| Arc::new(Frame { function, call, skip, caller: caller.clone(), outer: outer.clone(), depth }))
    }

    /// Returns the values that a function returns.
    pub fn returned(&self, function: NodeRef, env: &Env) -> Vec<Value> {
        let ir = self.ir(function);
        let Some(func) = ir.func(function.id).filter(|&func| !ir[func].is_generator) else {
            return vec![Value::Unknown];
        };
        // A function with several `return` statements is taken to cover all its paths.
        let may_fall_through = match ir[func].returns[..] {
            [] => true,
            [only] => !ir.is_unconditional(only),
            _ => false,
        };
        let values = ir.returned(func).flat_map(|value| self.eval(function.to(value), env));
        distinct(values.chain(may_fall_through.then_some(Value::Undefined)))
    }

    pub(super) fn call_result(&self, call: NodeRef, env: &Env) -> Vec<Value> {
        if let Some(module) = self.unwrapped(call) {
            return self
                .imported(module)
                .map_or_else(|| self.eval(module, env), |file| vec![Object::Namespace(file).into()]);
        }
        let is_new = matches!(self.kind(call), Kind::Call { is_new: true, .. });
        let (callees, skip) = self.callees(call, env);
        let result = |callee: &Value| match (callee, callee.literal().map(|at| (at, self.kind(at)))) {
            (Value::External(external), _) => self.external_result(call, external, env),
            (_, Some((class, Kind::Class(_) | Kind::Function(_)))) if is_new => vec![Object::Instance(class).into()],
            (Value::Object(_, outer), Some((function, &Kind::Function(func)))) => {
                self.function_result(call, function, func, self.frame(function, call, skip, env, outer))
            }
            (Value::Undefined | Value::Null, _) => Vec::new(),
            _ => self.method_result(call, env).unwrap_or_else(|| vec![Object::Opaque(call).into()]),
        };
        distinct(callees.iter().flat_map(result))
    }

    /// Returns what a function of the codebase gives for one call. What is not known becomes an opaque object.
    fn function_result(&self, call: NodeRef, function: NodeRef, func: FuncId, frame: Env) -> Vec<Value> {
        let opaque = Value::from(Object::Opaque(call));
        let is_awaited = matches!(self.ir(call).parent(call.id), Some((_, Kind::Await(_) | Kind::Return(_))));
        let is_promise = self.ir(function)[func].is_async && !is_awaited;
        if frame.is_none() || is_promise || self.cache.borrow().costly_functions.contains(&function) {
            return vec![opaque];
        }
        let spent_before = self.budget.spent();
        let values = self.budget.optional(|| self.returned(function, &frame));
        if self.budget.spent() - spent_before >= limits::PROGRAM_CALL_STEPS.into()
            && values.iter().all(Value::is_unknown)
        {
            self.cache.borrow_mut().costly_functions.insert(function);
        }
        values.into_iter().map(|value| if value == Value::Unknown { opaque.clone() } else { value }).collect()
    }

    /// Models the methods of arrays, strings and functions.
    fn method_result(&self, call: NodeRef, env: &Env) -> Option<Vec<Value>> {
        let (receiver, name, _) = self.ir(call).method_call(call.id)?;
        let receivers = || self.eval(call.to(receiver), env).into_iter();
        let derived = || vec![Value::Object(Object::Derived(call), env.clone())];
        let change_case = |value| match value {
            Value::Text(text) if name == "toLowerCase" => Value::Text(text.to_lowercase().into()),
            Value::Text(text) => Value::Text(text.to_uppercase().into()),
            _ => Value::OfType("string"),
        };
        Some(match name {
            "bind" => receivers().collect(),
            "toLowerCase" | "toUpperCase" => receivers().map(change_case).collect(),
            "shift" | "pop" | "at" | "find" => {
                receivers().flat_map(|list| self.elements(&list)).chain([Value::Undefined]).collect()
            }
            "map" | "filter" | "sort" | "toSorted" | "reverse" => derived(),
            "slice" if receivers().any(|list| self.is_list(&list)) => derived(),
            "toISOString" | "toString" | "toFixed" | "trim" | "padStart" | "padEnd" => vec![Value::OfType("string")],
            _ => return None,
        })
    }

    /// Models well-known external functions. Any other one gives an external value again.
    fn external_result(&self, call: NodeRef, callee: &External, env: &Env) -> Vec<Value> {
        let args = self.arguments(call);
        let first = || args.first().map_or(vec![Value::Unknown], |&first| self.eval(first, env));
        let derived = || vec![Value::Object(Object::Derived(call), env.clone())];
        let name = if callee.steps.len() < 4 { callee.dotted() } else { String::new() };
        match &*name {
            "Object.freeze" | "Object.seal" | "Object.assign" | "Object.defineProperty" | "Object.defineProperties" => {
                first()
            }
            "Object.keys" | "Object.values" | "Object.entries" => derived(),
            "JSON.stringify" => {
                let has_replacer =
                    args.get(1).is_some_and(|&arg| !matches!(self.kind(arg), Kind::Null | Kind::Undefined));
                vec![Value::Serialised(if has_replacer { None } else { args.first().copied() }, env.clone(), "json")]
            }
            "yaml.stringify" | "js-yaml.dump" | "js-yaml.safeDump" => {
                vec![Value::Serialised(args.first().copied(), env.clone(), "yaml")]
            }
            "process.cwd" => vec![Value::Pattern(".".into())],
            "Date.now" | "Number" | "parseInt" | "parseFloat" => vec![Value::OfType("number")],
            "String" | "Date().toISOString" | "crypto.randomUUID" => vec![Value::OfType("string")],
            "Boolean" => vec![Value::OfType("boolean")],
            "path.join" | "path.resolve" | "path.posix.join" => {
                // It is no exact text, because Node also normalises it.
                let join = |left: &Value, right: &Value| Value::Pattern(concatenate(left, right, "/").pattern().into());
                args.iter().skip(1).fold(first(), |path, &part| pairwise(&path, &self.eval(part, env), join))
            }
            "util.promisify" | "Set" if first().iter().all(|value| value.external().is_some()) => first(),
            "path.dirname" => first().iter().map(folder_of).collect(),
            "url.fileURLToPath" => first(),
            "URL" | "url.URL" if args.len() == 2 && self.shown(args[1]) == "import.meta.url" => {
                let folders: Vec<_> = self.eval(args[1], env).iter().map(folder_of).collect();
                pairwise(&folders, &first(), |folder, name| concatenate(folder, name, "/"))
            }
            _ if catalog::matches_any(&DESCRIBE.wrappers, &callee.root) => first(),
            // A container for dependency injection gives an instance of the class that it is asked for.
            _ if matches!(callee.method(), Some("get" | "resolve"))
                && callee.root != "Promise"
                && let [Value::Object(Object::Literal(class), _)] = first()[..]
                && matches!(self.kind(class), Kind::Class(_)) =>
            {
                vec![Object::Instance(class).into()]
            }
            _ if callee.method() == Some("bind") => {
                self.method_result(call, env).unwrap_or_else(|| vec![Value::Unknown])
            }
            _ if callee.method() == Some("map") && callee.root != "process" => derived(),
            "Date" | "Symbol" | "Symbol.for" => vec![callee.then(Step::Call(call))],
            // What the language's other objects give is data, of which nothing more is known.
            _ if callee.root.starts_with(char::is_uppercase) => vec![Object::Opaque(call).into()],
            _ => vec![callee.then(Step::Call(call))],
        }
    }
}
