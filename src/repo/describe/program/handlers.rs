//! Finds the code behind a request handler, through the wrappers and factories that made it.
//!
//! In `wrap(handler)`, the framework gets a closure that `wrap` returns. That value remembers the call that made it, so
//! evaluating the closure's own calls in that context gives `handler`, however many routes share the wrapper.

use super::Program;
use super::value::{Env, NodeRef, Object, Step, Value};
use crate::js::ir::Kind;

/// Wrappers are followed this deep.
const MOST_WRAPPERS: usize = 8;

/// The code that some handlers run.
#[derive(Clone, Default)]
pub struct Handlers {
    /// The functions that get the request, each before those that it wraps.
    pub functions: Vec<NodeRef>,
    /// Other functions that a factory was given, and that its result uses.
    pub helpers: Vec<NodeRef>,
    /// The arguments of the calls that made the handlers, such as the schema in `validate(schema)`.
    pub settings: Vec<NodeRef>,
    /// The request is passed to a function that is not known.
    pub is_partial: bool,
    /// The request is passed to a function from a package.
    pub has_external: bool,
}

impl Handlers {
    pub fn extend(&mut self, other: Self) {
        for function in other.functions {
            if !self.functions.contains(&function) {
                self.functions.push(function);
            }
        }
        self.helpers.extend(other.helpers);
        self.settings.extend(other.settings);
        self.is_partial |= other.is_partial;
        self.has_external |= other.has_external;
    }
}

impl Program {
    /// Returns the code behind some values that are given as handlers, alone or in arrays.
    pub fn handlers(&self, values: &[Value]) -> Handlers {
        let mut found = Handlers::default();
        self.add_handlers(values, 0, &mut found);
        found
    }

    fn add_handlers(&self, values: &[Value], depth: usize, found: &mut Handlers) {
        if depth > MOST_WRAPPERS {
            found.is_partial = true;
            return;
        }
        for value in values {
            match value {
                _ if self.is_list(value) => self.add_handlers(&self.elements(value), depth + 1, found),
                Value::Object(Object::Literal(at), env) if matches!(self.kind(*at), Kind::Function(_)) => {
                    if !found.functions.contains(at) {
                        found.functions.push(*at);
                    }
                    self.add_wrapped(*at, env, depth, found);
                }
                Value::Object(Object::Opaque(call), _) => found.is_partial |= !self.add_given(*call, depth, found),
                Value::External(external) => {
                    let is_wrapper =
                        matches!(external.steps.last(), Some(&Step::Call(call)) if self.add_given(call, depth, found));
                    found.has_external |= !is_wrapper;
                }
                Value::Unknown => found.is_partial = true,
                _ => {}
            }
        }
    }

    /// Adds the functions among the arguments of a call whose result is not known, and returns whether there are any.
    fn add_given(&self, call: NodeRef, depth: usize, found: &mut Handlers) -> bool {
        let mut has_function = false;
        for argument in self.arguments(call) {
            let given = self.of_argument(argument, &None, depth);
            has_function |= !given.functions.is_empty();
            found.extend(given);
        }
        found.helpers.extend(self.functions(&self.callees(call, &None).0));
        has_function
    }

    /// Returns the handlers in one argument of a wrapper. An argument without any is a setting.
    fn of_argument(&self, argument: NodeRef, env: &Env, depth: usize) -> Handlers {
        let mut given = Handlers::default();
        self.add_handlers(&self.eval(argument, env), depth + 1, &mut given);
        if given.functions.is_empty() { Handlers { settings: vec![argument], ..Handlers::default() } } else { given }
    }

    /// Adds what a closure runs because of the calls that made it.
    fn add_wrapped(&self, closure: NodeRef, env: &Env, depth: usize, found: &mut Handlers) {
        let ir = self.ir(closure);
        let frames: Vec<_> = std::iter::successors(env.as_ref(), |frame| frame.outer.as_ref()).collect();
        if frames.is_empty() {
            return;
        }
        for (id, _) in ir.subtree(closure.id) {
            let call = closure.to(id);
            let Some((callee, _)) = ir.call(id) else { continue };
            let factory = self.depends_on(call.to(callee));
            if !frames.iter().any(|frame| Some(frame.function) == factory) {
                continue;
            }
            let (callees, _) = self.callees(call, env);
            if self.passes_request(closure, call) {
                self.add_handlers(&callees, depth + 1, found);
            } else {
                found.helpers.extend(self.functions(&callees));
            }
        }
        for frame in frames {
            let signature = self.ir(frame.function).function(frame.function.id).map_or(&[][..], |data| &data.signature);
            for (index, argument) in self.arguments(frame.call).into_iter().skip(frame.skip).enumerate() {
                let given = self.of_argument(argument, &frame.caller, depth);
                match signature.get(index).filter(|parameter| !parameter.is_rest) {
                    _ if given.functions.is_empty() => found.extend(given),
                    // The arguments behind `...handlers` are not followed one by one, so each is taken to run.
                    None => found.extend(given),
                    Some(parameter) => {
                        let uses = self.ir(frame.function).aliases(parameter.node);
                        if uses.into_iter().any(|alias| ir.contains(closure.id, alias)) {
                            found.helpers.extend(given.functions);
                        }
                    }
                }
            }
        }
    }

    /// Returns whether a call in a handler has that handler's first parameter, or all of them, among its arguments.
    fn passes_request(&self, handler: NodeRef, call: NodeRef) -> bool {
        let ir = self.ir(handler);
        let request = ir.function(handler.id).and_then(|function| function.signature.first());
        let aliases = request.map(|request| ir.aliases(request.node)).unwrap_or_default();
        self.arguments(call).into_iter().any(|argument| {
            let id = if let Kind::Spread(list) = *ir.kind(argument.id) { list } else { argument.id };
            aliases.contains(&id)
                || ir.last_name(id) == Some("arguments")
                || matches!(ir.kind(id), Kind::Arguments { .. })
        })
    }
}
