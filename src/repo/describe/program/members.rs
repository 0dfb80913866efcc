//! The values of properties, and of what a module exports.

use super::Program;
use super::fields::{Field, FieldKind};
use super::sets::distinct;
use super::statuses::status_named;
use super::value::{Object, Step, Value};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::{Atom, Kind};

impl Program {
    /// Returns the values that one field gives its property.
    pub fn read(&self, field: &Field) -> Vec<Value> {
        let values = || self.eval(field.value, &field.env);
        let call_getter = |getter: Value| match (&getter, getter.literal()) {
            (Value::Object(_, env), Some(function)) => self.returned(function, env),
            _ => vec![Value::Unknown],
        };
        let search = || match field.kind {
            FieldKind::Plain => values(),
            FieldKind::Deleted => vec![Value::Undefined],
            FieldKind::Type => self.of_type(field.value),
            FieldKind::Getter => distinct(values().into_iter().flat_map(call_getter)),
            FieldKind::Copied => distinct(values().iter().flat_map(|source| self.member(source, &field.name))),
            FieldKind::Descriptor => {
                let descriptors = values();
                let stored = self.option(&descriptors, "value");
                distinct(stored.into_iter().chain(self.option(&descriptors, "get").into_iter().flat_map(call_getter)))
            }
        };
        self.budget.step(field.at.file, search).unwrap_or_else(|| vec![Value::Unknown])
    }

    /// Returns the values of a property in those of the objects that have it, as for an optional setting.
    pub fn option(&self, objects: &[Value], name: &str) -> Vec<Value> {
        let name = name.into();
        let fields = objects.iter().flat_map(|object| self.fields_to_read(object, &name));
        fields.flat_map(|field| self.read(&field)).collect()
    }

    /// Returns the places where a file sets `module.exports`. One that is sure to run hides those before it.
    pub fn module_exports_fields(&self, file: usize) -> Vec<Field> {
        let mut stores = self.fields(&Object::Module(file).into(), Some("exports")).found;
        stores.split_off(stores.iter().rposition(|store| store.is_certain).unwrap_or(0))
    }

    /// Returns what `require` gives for a file.
    pub fn module_exports(&self, file: usize) -> Vec<Value> {
        if self.modules[file].ir.is_module {
            return vec![Object::Namespace(file).into()];
        }
        match &self.module_exports_fields(file)[..] {
            [] => vec![Object::Exports(file).into()],
            stores => distinct(stores.iter().flat_map(|store| self.read(store))),
        }
    }

    /// Returns the values of `object[name]`.
    pub fn member(&self, object: &Value, name: &Atom) -> Vec<Value> {
        let Value::Object(identity, env) = object else { return self.find_member(object, name) };
        let key = (*identity, env.clone(), name.clone());
        let cached = self.cache.borrow().members.get(&key).cloned();
        cached.unwrap_or_else(|| {
            self.caching(
                || self.find_member(object, name),
                |cache, values| _ = cache.members.insert(key, values.to_vec()),
            )
        })
    }

    fn find_member(&self, object: &Value, name: &Atom) -> Vec<Value> {
        match (object, &**name, object.literal().map(|at| (at, self.kind(at)))) {
            (&Value::Object(Object::Module(file), _), "exports", _) => return self.module_exports(file),
            (_, "prototype", Some((at, Kind::Function(_) | Kind::Class(_)))) => {
                return vec![Object::Prototype(at).into()];
            }
            _ => {}
        }
        let fields = self.fields_to_read(object, name);
        if fields.is_empty() {
            return self.implicit_member(object, name);
        }
        let mut values = distinct(fields.iter().flat_map(|field| self.read(field)));
        if values.len() > 1 {
            // A compiler sets every export to `void 0` first.
            values.retain(|value| *value != Value::Undefined);
        }
        values
    }

    /// Returns the values of a property that no place in the codebase defines.
    fn implicit_member(&self, object: &Value, name: &Atom) -> Vec<Value> {
        match (object, &**name, name.parse::<usize>().ok()) {
            (&Value::Object(Object::Namespace(file), _), "default", _) if !self.modules[file].ir.is_module => {
                self.module_exports(file)
            }
            (Value::External(external), ..)
                if catalog::matches_any(&DESCRIBE.statuses, external.package())
                    && !name.contains(char::is_lowercase)
                    && let Some(status) = status_named(name) =>
            {
                vec![Value::Number(status as f64)]
            }
            (Value::External(external), ..) => vec![external.then(Step::Member(name.clone()))],
            (&Value::Object(Object::Instance(class), _), ..) => {
                let external_bases = self.inherited_from(class).into_iter().filter(|base| base.external().is_some());
                distinct(external_bases.flat_map(|base| self.member(&base, name)).chain([Value::Unknown]))
            }
            (Value::Data(data), name, index) => match data.get(name).or_else(|| data.get(index?)) {
                Some(part) => vec![Value::of_json(part)],
                None if name == "default" => vec![object.clone()],
                None => vec![Value::Unknown],
            },
            (Value::Entry(key, _), "0", _) => vec![Value::Text(key.clone())],
            (Value::Entry(key, owner), "1", _) => self.member(owner, key),
            (Value::Undefined | Value::Null, ..) => Vec::new(),
            (_, "length", _) => vec![Value::OfType("number")],
            (_, _, Some(index)) if self.is_list(object) => match self.items(object) {
                Some(items) => items.into_iter().nth(index).unwrap_or_else(|| vec![Value::Undefined]),
                None => distinct(self.elements(object).into_iter().chain([Value::Undefined])),
            },
            _ => vec![Value::Unknown],
        }
    }

    /// Returns the names of a value's properties, and an unknown value if it may have more.
    pub(super) fn keys(&self, object: &Value) -> Vec<Value> {
        let fields = self.fields(object, None);
        let mut keys: Vec<_> = fields.found.into_iter().map(|field| Value::Text(field.name)).collect();
        if !fields.open.is_empty() || !matches!(object, Value::Object(..)) {
            keys.push(Value::Unknown);
        }
        keys
    }
}
