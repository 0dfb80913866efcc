//! The elements of an array.

use super::eval::gather;
use super::index::{Change, What};
use super::{At, Env, Program, Step, Thing, Value};
use crate::js::ir::Kind;

impl Program {
    pub fn is_list(&self, value: &Value) -> bool {
        match value {
            Value::Thing(Thing::Literal(at) | Thing::Typed(at), _) => {
                matches!(self.kind(*at), Kind::Array(_) | Kind::ArrayType(_))
            }
            Value::Data(data) => data.is_array(),
            _ => matches!(value, Value::Thing(Thing::Derived(_), _)),
        }
    }

    /// The values of a node, with the elements of each array in its place.
    pub fn flattened(&self, at: At) -> Vec<Value> {
        self.values(at)
            .into_iter()
            .flat_map(|value| if self.is_list(&value) { self.elements(&value) } else { vec![value] })
            .collect()
    }

    /// The items of an array in their order, if nothing changes it.
    pub fn items(&self, list: &Value) -> Option<Vec<Vec<Value>>> {
        let Value::Thing(thing @ Thing::Literal(at), env) = list else { return None };
        let Kind::Array(items) = *self.kind(*at) else { return None };
        let mut all = Vec::new();
        for &item in &self.ir(*at)[items] {
            match *self.kind(at.to(item)) {
                Kind::Spread(inner) => match &self.eval(at.to(inner), env)[..] {
                    [inner] => all.extend(self.budget.step(at.file, || self.items(inner))??),
                    _ => return None,
                },
                _ => all.push(self.eval(at.to(item), env)),
            }
        }
        (self.index.changes(*thing).is_empty() && all.len() < 100_000).then_some(all)
    }

    pub fn elements(&self, list: &Value) -> Vec<Value> {
        let item = |at: At, env: &Env| match *self.kind(at) {
            Kind::Spread(inner) => self.eval(at.to(inner), env).iter().flat_map(|inner| self.elements(inner)).collect(),
            _ => self.eval(at, env),
        };
        let added = |change: &Change| match change.what {
            What::Push(value) | What::Store(value) if value != change.at.id => item(change.at.to(value), &change.env),
            _ => Vec::new(),
        };
        match list {
            Value::Outside(outside) => vec![outside.then(Step::Member("*".into()))],
            Value::Data(data) if data.is_array() => gather(data.as_array().into_iter().flatten().map(Value::of_json)),
            Value::Undefined | Value::Null => Vec::new(),
            Value::Thing(thing @ (Thing::Literal(at) | Thing::Typed(at) | Thing::Derived(at)), env)
                if self.is_list(list) =>
            {
                let search = || {
                    let own = match *self.kind(*at) {
                        Kind::Array(items) => gather(self.ir(*at)[items].iter().flat_map(|&id| item(at.to(id), env))),
                        Kind::ArrayType(ty) => self.of_type(at.to(ty)),
                        _ => self.derived(*at, env),
                    };
                    gather(own.into_iter().chain(self.index.changes(*thing).iter().flat_map(added)))
                };
                self.budget.step(at.file, search).unwrap_or_else(|| vec![Value::Unknown])
            }
            _ => vec![Value::Unknown],
        }
    }
}
