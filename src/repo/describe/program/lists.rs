//! The elements of arrays: of literals, of what is pushed to them, and of those that a call such as `map` derives.

use super::index::{Change, ChangeKind};
use super::sets::distinct;
use super::value::{Env, NodeRef, Object, Step, Value};
use super::{Program, Question};
use crate::js::ir::Kind;

impl Program {
    pub fn is_list(&self, value: &Value) -> bool {
        match value {
            Value::Object(Object::Literal(at) | Object::Typed(at), _) => {
                matches!(self.kind(*at), Kind::Array(_) | Kind::ArrayType(_))
            }
            Value::Data(data) => data.is_array(),
            _ => matches!(value, Value::Object(Object::Derived(_), _)),
        }
    }

    /// Returns the values of a node, with each array replaced by its elements.
    pub fn flattened(&self, at: NodeRef) -> Vec<Value> {
        self.flatten(self.values(at))
    }

    /// Returns the elements of the arrays among some values, and the other values themselves.
    pub fn flatten(&self, values: Vec<Value>) -> Vec<Value> {
        let flatten = |value| if self.is_list(&value) { self.elements(&value) } else { vec![value] };
        values.into_iter().flat_map(flatten).collect()
    }

    /// Returns the values of each item of an array literal in order, or `None` if the code changes the array.
    pub fn items(&self, list: &Value) -> Option<Vec<Vec<Value>>> {
        const MOST_ITEMS: usize = 100_000;
        let Value::Object(object @ Object::Literal(at), env) = list else { return None };
        let Kind::Array(written) = *self.kind(*at) else { return None };
        if !self.index.changes(*object).is_empty() {
            return None;
        }
        let mut items = Vec::new();
        for &item in &self.ir(*at)[written] {
            if let Kind::Spread(inner) = *self.kind(at.to(item)) {
                let [inner] = &self.eval(at.to(inner), env)[..] else { return None };
                items.extend(self.budget.step(at.file, || self.items(inner))??);
            } else {
                items.push(self.eval(at.to(item), env));
            }
        }
        (items.len() < MOST_ITEMS).then_some(items)
    }

    /// Returns the values that any element of a list may have.
    pub fn elements(&self, list: &Value) -> Vec<Value> {
        match list {
            Value::External(external) => vec![external.then(Step::Member("*".into()))],
            Value::Data(data) if data.is_array() => distinct(data.as_array().into_iter().flatten().map(Value::of_json)),
            Value::Undefined | Value::Null => Vec::new(),
            Value::Object(object @ (Object::Literal(at) | Object::Typed(at) | Object::Derived(at)), env)
                if self.is_list(list) =>
            {
                let search = || self.step_once(Question::Elements, *at, env, || self.array_elements(*object, *at, env));
                let key = (*object, env.clone());
                let cached = self.cache.borrow().elements.get(&key).cloned();
                cached.unwrap_or_else(|| {
                    self.caching(search, |cache, values| _ = cache.elements.insert(key, values.to_vec()))
                })
            }
            _ => vec![Value::Unknown],
        }
    }

    fn array_elements(&self, object: Object, at: NodeRef, env: &Env) -> Vec<Value> {
        let item = |at: NodeRef, env: &Env| match *self.kind(at) {
            Kind::Spread(inner) => self.eval(at.to(inner), env).iter().flat_map(|inner| self.elements(inner)).collect(),
            _ => self.eval(at, env),
        };
        let added = |change: &Change| match change.kind {
            ChangeKind::Push(value) | ChangeKind::Store { value, .. } => item(change.at.to(value), &change.env),
            _ => Vec::new(),
        };
        let own = match *self.kind(at) {
            Kind::Array(items) => distinct(self.ir(at)[items].iter().flat_map(|&id| item(at.to(id), env))),
            Kind::ArrayType(element) => self.of_type(at.to(element)),
            _ => self.derived_elements(at, env),
        };
        distinct(own.into_iter().chain(self.index.changes(object).iter().flat_map(added)))
    }

    /// Returns the elements of the array that a call such as `map` or `Object.keys` gives.
    fn derived_elements(&self, call: NodeRef, env: &Env) -> Vec<Value> {
        let Some((receiver, name, args)) = self.ir(call).method_call(call.id) else { return vec![Value::Unknown] };
        let is_of_argument = matches!(name, "keys" | "entries" | "values" | "map");
        let source = if is_of_argument { args.first().copied() } else { Some(receiver) };
        let mut elements = Vec::new();
        for source in source.map(|source| self.eval(call.to(source), env)).unwrap_or_default() {
            match name {
                "keys" => elements.extend(self.keys(&source)),
                "entries" | "values" => {
                    for key in self.keys(&source) {
                        match key {
                            Value::Text(key) if name == "entries" => {
                                elements.push(Value::Entry(key, Box::new(source.clone())))
                            }
                            Value::Text(key) => elements.extend(self.member(&source, &key)),
                            _ => elements.push(Value::Unknown),
                        }
                    }
                }
                "map" => elements
                    .extend(source.literal().map_or(vec![Value::Unknown], |function| self.returned(function, env))),
                _ => elements.extend(self.elements(&source)),
            }
        }
        elements
    }
}
