//! Turns evaluated values into JSON: a constant into its value, and anything else into a JSON Schema of what is known.

use std::collections::BTreeMap;

use serde_json::{Map, Number, Value as Json, json};

use super::program::{Field, Object, Program, Value};
use crate::js::ir::Kind;
use crate::limits;

/// Returns a string, number, boolean or `null` as JSON. A whole number is written without a fraction.
fn scalar(value: &Value) -> Option<Json> {
    Some(match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => Json::Bool(*flag),
        Value::Text(text) => text.as_str().into(),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 9.1e15 => (*number as i64).into(),
        Value::Number(number) => Number::from_f64(*number)?.into(),
        _ => return None,
    })
}

/// Groups the places that set properties by name, in the order in which the names first appear.
pub fn group_by_name(fields: Vec<Field>) -> Vec<Vec<Field>> {
    let (mut groups, mut places) = (Vec::<Vec<Field>>::new(), BTreeMap::new());
    for field in fields {
        let place = *places.entry(field.name.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        // An assignment that is sure to run replaces those before it.
        if field.is_certain {
            groups[place].clear();
        }
        groups[place].push(field);
    }
    groups
}

/// Returns the distinct values that some assignments to one property give it.
pub fn read_all(program: &Program, fields: &[Field]) -> Vec<Value> {
    let mut values = Vec::new();
    for value in fields.iter().take(limits::PROGRAM_CHOICES + 1).flat_map(|field| program.read(field)) {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

/// Returns the value as JSON, if there is only one and every part of it is known.
pub fn constant(program: &Program, values: &[Value]) -> Option<Json> {
    to_json(program, values, 0, &mut { limits::CONSTANT_PARTS })
}

/// Does the work of [`constant`]. `budget` is the number of parts that may still be converted.
fn to_json(program: &Program, values: &[Value], depth: usize, budget: &mut usize) -> Option<Json> {
    if depth >= 16 {
        return None;
    }
    *budget = budget.checked_sub(1)?;
    let [value] = values else { return None };
    match (value, value.literal().map(|at| program.kind(at))) {
        (Value::Data(data), _) => Some((**data).clone()),
        (_, Some(Kind::Array(_))) => {
            program.items(value)?.iter().map(|item| to_json(program, item, depth + 1, budget)).collect()
        }
        (_, Some(Kind::Object(_))) => {
            let fields = program.fields(value, None);
            if !fields.open.is_empty() {
                return None;
            }
            let field = |group: Vec<Field>| {
                let value = to_json(program, &read_all(program, &group), depth + 1, budget)?;
                group[0].is_certain.then(|| (group[0].name.to_string(), value))
            };
            group_by_name(fields.found).into_iter().map(field).collect()
        }
        _ => scalar(value),
    }
}

/// The union of the forms of some values, from which a JSON Schema is made.
#[derive(Default)]
pub struct Shape {
    /// One of the values is not known.
    is_any: bool,
    /// One of the values is `undefined` or a function, which JSON leaves out.
    may_be_absent: bool,
    types: Vec<&'static str>,
    literals: Vec<Json>,
    items: Option<Box<Shape>>,
    /// The properties of the objects among the values.
    fields: Option<Vec<Property>>,
    /// An object may have more properties than those.
    is_open: bool,
}

struct Property {
    name: String,
    shape: Shape,
    /// Every object has it.
    is_always_set: bool,
}

/// The state of one walk into nested values. An object that lies past its limits counts as unknown.
struct Walk {
    /// The objects around the current value, which ends cycles.
    enclosing: Vec<Object>,
    values_left: usize,
    /// The count of the program's spent steps after which no further object is entered.
    last_step: u64,
}

impl Shape {
    pub fn of(program: &Program, values: &[Value]) -> Self {
        let mut shape = Self::default();
        let last_step = program.budget.spent() + u64::from(limits::PROGRAM_VALUE_STEPS);
        shape.add_all(program, values, &mut Walk { enclosing: Vec::new(), values_left: 2_000, last_step });
        shape
    }

    /// Returns whether a schema of this shape would say anything.
    pub fn is_known(&self) -> bool {
        !self.is_any && self.types.len() + self.literals.len() > 0 || self.fields.is_some() || self.items.is_some()
    }

    fn add_type(&mut self, name: &'static str) {
        if !self.types.contains(&name) {
            self.types.push(name);
        }
    }

    /// Widens the shape to include some values.
    fn add_all(&mut self, program: &Program, values: &[Value], walk: &mut Walk) {
        for value in values {
            let is_deep = value.identity().is_some_and(|object| walk.enclosing.contains(&object))
                || walk.enclosing.len() > 8
                || walk.values_left == 0
                || program.budget.spent() > walk.last_step;
            walk.values_left = walk.values_left.saturating_sub(1);
            let is_code =
                value.literal().is_some_and(|at| matches!(program.kind(at), Kind::Function(_) | Kind::Class(_)));
            match (value, scalar(value)) {
                (_, Some(literal)) if self.literals.contains(&literal) => {}
                (_, Some(literal)) => self.literals.push(literal),
                _ if is_code || *value == Value::Undefined => self.may_be_absent = true,
                (Value::Pattern(_) | Value::Serialised(..), _) => self.add_type("string"),
                (Value::OfType(name), _) => self.add_type(name),
                (Value::Data(data), _) => self.add_type(if data.is_array() { "array" } else { "object" }),
                (Value::External(outside), _)
                    if outside.root == "process"
                        && outside.steps.len() == 2
                        && outside.dotted().starts_with("process.env.") =>
                {
                    self.add_type("string");
                    self.may_be_absent = true;
                }
                (Value::Object(object @ (Object::Literal(_) | Object::Typed(_) | Object::Derived(_)), _), _)
                    if !is_deep =>
                {
                    walk.enclosing.push(*object);
                    if program.is_list(value) {
                        self.items.get_or_insert_default().add_all(program, &program.elements(value), walk);
                    } else {
                        self.add_object(program, value, walk);
                    }
                    walk.enclosing.pop();
                }
                _ => self.is_any = true,
            }
        }
    }

    fn add_object(&mut self, program: &Program, object: &Value, walk: &mut Walk) {
        let (found, is_first) = (program.fields(object, None), self.fields.is_none());
        self.is_open |= !found.open.is_empty() || matches!(object, Value::Object(Object::Typed(_), _));
        self.is_any |= found.found.iter().any(|field| field.name == "toJSON");
        let (fields, groups) = (self.fields.get_or_insert_default(), group_by_name(found.found));
        for field in fields.iter_mut() {
            field.is_always_set &= groups.iter().any(|group| group[0].name == field.name && group[0].is_certain);
        }
        for group in groups.iter().take(500) {
            let place = fields.iter().position(|field| field.name == *group[0].name).unwrap_or(fields.len());
            if place == fields.len() {
                let is_always_set = is_first && group[0].is_certain;
                fields.push(Property { name: group[0].name.to_string(), shape: Self::default(), is_always_set });
            }
            fields[place].shape.add_all(program, &read_all(program, group), walk);
            // What is spread or assigned later may replace it.
            let last = group[group.len() - 1].at;
            fields[place].shape.is_any |= found.open.iter().any(|open| open.file != last.file || open.id > last.id);
        }
        self.is_open |= groups.len() > 500;
    }

    /// Returns whether every value is a known literal.
    fn is_enum(&self) -> bool {
        let has_others = self.is_any || !self.types.is_empty() || self.fields.is_some() || self.items.is_some();
        !self.literals.is_empty() && !has_others
    }

    /// Returns the JSON Schema. Where a value is partly unknown, it states only the form of objects and arrays.
    pub fn schema(&self) -> Json {
        let type_of = |literal: &Json| match literal {
            Json::Null => "null",
            Json::Bool(_) => "boolean",
            Json::Number(_) => "number",
            _ => "string",
        };
        let made = [self.items.as_ref().map(|_| "array"), self.fields.as_ref().map(|_| "object")];
        let mut types: Vec<_> = self.types.iter().copied().chain(made.into_iter().flatten()).collect();

        types.extend(self.literals.iter().map(type_of));
        types.sort_unstable();
        types.dedup();
        let mut schema = Map::new();
        if !self.is_any && !types.is_empty() {
            schema.insert("type".into(), if let [one] = types[..] { json!(one) } else { json!(types) });
        }
        if self.is_enum() {
            schema.insert("enum".into(), json!(self.literals));
        }
        if let Some(items) = &self.items {
            schema.insert("items".into(), items.schema());
        }
        if let Some(fields) = &self.fields {
            let properties = fields.iter().map(|field| (field.name.clone(), field.shape.schema()));
            schema.insert("properties".into(), properties.collect());
            let required = fields.iter().filter(|field| field.is_always_set && !field.shape.may_be_absent);
            let required: Vec<_> = required.map(|field| &field.name).collect();
            if !required.is_empty() && !self.is_any {
                schema.insert("required".into(), json!(required));
            }
            if !self.is_open && !self.is_any {
                schema.insert("additionalProperties".into(), false.into());
            }
        }
        schema.into()
    }

    /// Adds the values of each field that has only literals, under a path such as `items[].state`.
    pub fn allowed(&self, path: &str, all: &mut BTreeMap<String, Vec<Json>>) {
        if !path.is_empty() && self.is_enum() {
            all.insert(path.to_owned(), self.literals.clone());
        }
        if let Some(items) = &self.items {
            items.allowed(&format!("{path}[]"), all);
        }
        for Property { name, shape, .. } in self.fields.iter().flatten() {
            shape.allowed(&format!("{path}{}{name}", if path.is_empty() { "" } else { "." }), all);
        }
    }
}
