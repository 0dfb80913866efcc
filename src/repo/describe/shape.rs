//! A value as JSON, and as the JSON Schema that it shows.

use std::collections::BTreeMap;

use serde_json::{Map, Number, Value as Json, json};

use super::program::{Field, Program, Thing, Value};
use crate::js::ir::Kind;
use crate::limits;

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

/// The places that set each property, in the order of the first.
pub fn by_name(fields: Vec<Field>) -> Vec<Vec<Field>> {
    let (mut groups, mut places) = (Vec::<Vec<Field>>::new(), BTreeMap::new());
    for field in fields {
        let place = *places.entry(field.name.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        // One that is sure to run hides those before it.
        if field.is_certain {
            groups[place].clear();
        }
        groups[place].push(field);
    }
    groups
}

pub fn read_all(program: &Program, fields: &[Field]) -> Vec<Value> {
    let mut values = Vec::new();
    for value in fields.iter().take(limits::PROGRAM_CHOICES + 1).flat_map(|field| program.read(field)) {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

/// The one value that it is, if every part of that is known and is JSON.
pub fn constant(program: &Program, values: &[Value]) -> Option<Json> {
    fn within(program: &Program, values: &[Value], depth: usize, room: &mut usize) -> Option<Json> {
        *room = room.checked_sub(1).filter(|_| depth < 16)?;
        let [value] = values else { return None };
        match (value, value.literal().map(|at| program.kind(at))) {
            (Value::Data(data), _) => Some((**data).clone()),
            (_, Some(Kind::Array(_))) => {
                program.items(value)?.iter().map(|item| within(program, item, depth + 1, room)).collect()
            }
            (_, Some(Kind::Object(_))) => {
                let fields = Some(program.fields(value, None)).filter(|fields| fields.open.is_empty())?;
                let field = |group: Vec<Field>| {
                    let value =
                        within(program, &read_all(program, &group), depth + 1, room).filter(|_| group[0].is_certain)?;
                    Some((group[0].name.clone(), value))
                };
                by_name(fields.found).into_iter().map(field).collect()
            }
            _ => scalar(value),
        }
    }
    within(program, values, 0, &mut { limits::CONSTANT_PARTS })
}

/// What some values have in common.
#[derive(Default)]
pub struct Shape {
    is_any: bool,
    may_lack: bool,
    types: Vec<&'static str>,
    literals: Vec<Json>,
    items: Option<Box<Shape>>,
    /// Each with whether every object has it.
    fields: Option<Vec<(String, Shape, bool)>>,
    is_open: bool,
}

impl Shape {
    pub fn of(program: &Program, values: &[Value]) -> Self {
        let mut shape = Self::default();
        shape.add_all(program, values, &mut Vec::new(), &mut 2_000);
        shape
    }

    pub fn is_known(&self) -> bool {
        !self.is_any && self.types.len() + self.literals.len() > 0 || self.fields.is_some() || self.items.is_some()
    }

    fn add_type(&mut self, name: &'static str) {
        self.types.extend((!self.types.contains(&name)).then_some(name));
    }

    fn add_all(&mut self, program: &Program, values: &[Value], within: &mut Vec<Thing>, room: &mut usize) {
        for value in values {
            let is_deep =
                value.identity().is_some_and(|thing| within.contains(&thing)) || within.len() > 8 || *room == 0;
            *room = room.saturating_sub(1);
            let is_code =
                value.literal().is_some_and(|at| matches!(program.kind(at), Kind::Function(_) | Kind::Class(_)));
            match (value, scalar(value)) {
                (_, Some(literal)) => self.literals.extend((!self.literals.contains(&literal)).then_some(literal)),
                _ if is_code || *value == Value::Undefined => self.may_lack = true,
                (Value::Pattern(_) | Value::Serialised(..), _) => self.add_type("string"),
                (Value::OfType(name), _) => self.add_type(name),
                (Value::Data(data), _) => self.add_type(if data.is_array() { "array" } else { "object" }),
                (Value::Outside(outside), _)
                    if outside.root == "process"
                        && outside.steps.len() == 2
                        && outside.dotted().starts_with("process.env.") =>
                {
                    self.add_type("string");
                    self.may_lack = true;
                }
                (Value::Thing(thing @ (Thing::Literal(_) | Thing::Typed(_) | Thing::Derived(_)), _), _) if !is_deep => {
                    within.push(*thing);
                    match program.is_list(value) {
                        true => {
                            self.items.get_or_insert_default().add_all(program, &program.elements(value), within, room)
                        }
                        false => self.add_object(program, value, within, room),
                    }
                    within.pop();
                }
                _ => self.is_any = true,
            }
        }
    }

    fn add_object(&mut self, program: &Program, object: &Value, within: &mut Vec<Thing>, room: &mut usize) {
        let (found, is_first) = (program.fields(object, None), self.fields.is_none());
        self.is_open |= !found.open.is_empty() || matches!(object, Value::Thing(Thing::Typed(_), _));
        self.is_any |= found.found.iter().any(|field| field.name == "toJSON");
        let (fields, groups) = (self.fields.get_or_insert_default(), by_name(found.found));
        fields.iter_mut().for_each(|(name, _, always)| {
            *always &= groups.iter().any(|group| group[0].name == *name && group[0].is_certain)
        });
        for group in groups.iter().take(500) {
            let place = fields.iter().position(|(name, ..)| *name == group[0].name).unwrap_or(fields.len());
            if place == fields.len() {
                fields.push((group[0].name.clone(), Self::default(), is_first && group[0].is_certain));
            }
            fields[place].1.add_all(program, &read_all(program, group), within, room);
            // What is spread or assigned later may replace it.
            let last = group[group.len() - 1].at;
            fields[place].1.is_any |= found.open.iter().any(|open| open.file != last.file || open.id > last.id);
        }
        self.is_open |= groups.len() > 500;
    }

    /// Where a value is partly unknown, only the form of its objects and arrays is stated.
    pub fn schema(&self) -> Json {
        let type_of = |literal: &Json| match literal {
            Json::Null => "null",
            Json::Bool(_) => "boolean",
            Json::Number(_) => "number",
            _ => "string",
        };
        let made = [self.items.as_ref().map(|_| "array"), self.fields.as_ref().map(|_| "object")];
        let mut types: Vec<_> = self.types.iter().copied().chain(made.into_iter().flatten()).collect();
        let are_all_literal = types.is_empty() && !self.literals.is_empty() && !self.is_any;
        types.extend(self.literals.iter().map(type_of));
        types.sort_unstable();
        types.dedup();
        let mut schema = Map::new();
        match &types[..] {
            _ if self.is_any => {}
            [] => {}
            [one] => _ = schema.insert("type".into(), json!(one)),
            several => _ = schema.insert("type".into(), json!(several)),
        }
        schema.extend(are_all_literal.then(|| ("enum".to_owned(), json!(self.literals))));
        schema.extend(self.items.as_ref().map(|items| ("items".to_owned(), items.schema())));
        if let Some(fields) = &self.fields {
            schema.insert(
                "properties".into(),
                fields.iter().map(|(name, shape, _)| (name.clone(), shape.schema())).collect(),
            );
            let required: Vec<_> =
                fields.iter().filter(|(_, shape, always)| *always && !shape.may_lack).map(|(name, ..)| name).collect();
            schema.extend((!required.is_empty() && !self.is_any).then(|| ("required".to_owned(), json!(required))));
            schema.extend((!self.is_open && !self.is_any).then(|| ("additionalProperties".to_owned(), false.into())));
        }
        schema.into()
    }

    /// The values of each field that has only literals, under a path such as `items[].state`.
    pub fn allowed(&self, path: &str, all: &mut BTreeMap<String, Vec<Json>>) {
        if !path.is_empty()
            && !self.literals.is_empty()
            && !self.is_any
            && self.types.is_empty()
            && self.fields.is_none()
            && self.items.is_none()
        {
            all.insert(path.to_owned(), self.literals.clone());
        }
        self.items.iter().for_each(|items| items.allowed(&format!("{path}[]"), all));
        for (name, shape, _) in self.fields.iter().flatten() {
            shape.allowed(&format!("{path}{}{name}", if path.is_empty() { "" } else { "." }), all);
        }
    }
}
