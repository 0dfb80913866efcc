//! The properties of a value.

use super::eval::gather;
use super::index::{Change, What};
use super::{At, Env, Program, Step, Thing, Value};
use crate::js::ir::{ImportForm, Key, Kind, List, NodeId, WHOLE_EXPORT};

/// One place that gives a property a value.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    /// Where it is named.
    pub at: At,
    pub value: At,
    env: Env,
    how: How,
    pub is_certain: bool,
    pub is_private: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum How {
    Plain,
    Getter,
    Descriptor,
    Type,
    Deleted,
    /// The property of that name in the value.
    Part,
}

impl Field {
    pub fn is_deletion(&self) -> bool {
        self.how == How::Deleted
    }
}

#[derive(Default)]
pub struct Fields {
    pub found: Vec<Field>,
    /// The places that may add others.
    pub open: Vec<At>,
}

struct Search<'s> {
    program: &'s Program,
    wanted: Option<&'s str>,
    /// The things that the search is inside of.
    within: Vec<Thing>,
    fields: Fields,
}

impl Search<'_> {
    fn add(&mut self, name: &str, at: At, value: NodeId, env: &Env, how: How, is_certain: bool) {
        if self.wanted.is_none_or(|wanted| wanted == name) {
            let is_private = name.starts_with('#')
                || self.program.ir(at).property(at.id).is_some_and(|(.., modifiers)| modifiers.is_private);
            self.fields.found.push(Field {
                name: name.to_owned(),
                at,
                value: at.to(value),
                env: env.clone(),
                how,
                is_certain,
                is_private,
            });
        }
    }

    fn keyed(&mut self, key: Key, at: At, value: NodeId, env: &Env, how: How, is_certain: bool) {
        let program = self.program;
        let key = match key {
            Key::Named(name) => return self.add(name, at, value, env, how, is_certain),
            Key::Computed(key) => key,
        };
        let (keys, ir) = (program.eval(at.to(key), env), program.ir(at));
        // A loop may leave a key out with `continue` or `return`.
        let around = ir.enclosing_loop(at.id).or(ir.function_around(at.id));
        let may_skip =
            |around| ir.subtree(around).take(256).any(|(id, kind)| id < at.id && matches!(kind, Kind::If { .. }));
        let is_certain = is_certain && (keys.len() == 1 || !around.is_some_and(may_skip));
        // `for (k in a) b[k] = a[k]` copies each property.
        let copied = program.copied(at.to(key), at.to(value));
        for name in &keys {
            match (name, copied) {
                (Value::Text(name), Some(source)) => self.add(name, at, source, env, How::Part, is_certain),
                (Value::Text(_) | Value::Number(_), _) => self.add(&name.pattern(), at, value, env, how, is_certain),
                (Value::Outside(symbol), _) if symbol.root == "Symbol" => {}
                _ => self.fields.open.push(at),
            }
        }
    }

    fn merge(&mut self, source: At, env: &Env, is_certain: bool, change: impl Fn(&mut Field) -> bool) {
        let (values, start) = (self.program.eval(source, env), self.fields.found.len());
        values.iter().for_each(|value| self.of(value, Some(source)));
        for mut field in self.fields.found.split_off(start) {
            field.is_certain &= is_certain && values.len() == 1;
            self.fields.found.extend(change(&mut field).then_some(field));
        }
    }

    fn props(&mut self, owner: At, props: List, statics: bool, env: &Env, is_type: bool) {
        let ir = self.program.ir(owner);
        self.program.budget.spend(props.len as usize / 16);
        for &prop in &ir[props] {
            let at = owner.to(prop);
            match (ir.property(prop), ir.kind(prop)) {
                (Some((Key::Named(name), ..)), _) if name == "__proto__" => {}
                (Some((key, value, modifiers)), _) if modifiers.is_static == statics => {
                    let (value, how) = match *ir.kind(value) {
                        Kind::Setter(_) => continue,
                        Kind::Getter(getter) => (getter, How::Getter),
                        _ => (value, if is_type { How::Type } else { How::Plain }),
                    };
                    self.keyed(key, at, value, env, how, !modifiers.is_optional);
                }
                (_, &Kind::Spread(base)) if is_type => {
                    self.program.of_type(at.to(base)).iter().for_each(|base| self.of(base, Some(at)))
                }
                (_, &Kind::Spread(source)) => self.merge(at.to(source), env, true, |_| true),
                _ => {}
            }
        }
    }

    fn change(&mut self, change: &Change, thing: Thing) {
        let (program, Change { at, env, what }) = (self.program, change);
        let (at, ir) = (*at, program.ir(*at));
        let key = change.key(ir);
        if let (Some(Key::Named(name)), Some(wanted)) = (key, self.wanted)
            && name != wanted
        {
            return;
        }
        let beside = |made: At| {
            made.file == at.file
                && ir.function_around(made.id) == ir.function_around(at.id)
                && ir.is_unconditional(at.id)
        };
        let is_certain = matches!(thing, Thing::Literal(made) | Thing::Opaque(made) if beside(made))
            || env.as_ref().map_or_else(
                || program.runs_at_load(at, 0),
                |frame| ir.is_unconditional(at.id) && program.runs_at_load(frame.call, 0),
            );
        match (*what, key) {
            (What::Store(value), Some(key)) => self.keyed(key, at, value, env, How::Plain, is_certain),
            (What::Define { descriptor, .. }, Some(key)) => {
                self.keyed(key, at, descriptor, env, How::Descriptor, is_certain)
            }
            (What::Merge { source, of_getters }, _) => {
                let is_star = matches!(program.called_name(at), "__exportStar" | "_export_star" | "__reExport");
                self.merge(at.to(source), env, is_certain, |field| {
                    field.how = if of_getters { How::Getter } else { field.how };
                    !is_star || field.name != "default"
                });
            }
            (What::Delete(target), Some(key)) => self.keyed(key, at, target, env, How::Deleted, false),
            (What::Push(_), _) => {}
            _ => self.fields.open.push(at),
        }
    }

    /// `from` is the place to blame if nothing is known of the value.
    fn of(&mut self, value: &Value, from: Option<At>) {
        let program = self.program;
        match value {
            Value::Thing(..) | Value::Undefined | Value::Null | Value::Bool(_) | Value::Number(_) | Value::Text(_) => {}
            Value::Data(data) => {
                let names = from.into_iter().flat_map(|from| {
                    data.as_object().into_iter().flat_map(|data| data.keys()).map(move |name| (from, name))
                });
                names.for_each(|(from, name)| self.add(name, from, from.id, &None, How::Part, true));
            }
            _ => self.fields.open.extend(from),
        }
        let Some(thing) = value.identity().filter(|thing| !self.within.contains(thing)) else { return };
        self.within.push(thing);
        let blamed = from.map_or(0, |from| from.file);
        let searched = program.budget.step(blamed, || {
            if let Value::Thing(_, env) = value {
                self.own(thing, env, from);
            }
            program.budget.spend(program.index.changes(thing).len() / 16);
            program.index.changes(thing).iter().for_each(|change| self.change(change, thing));
        });
        self.fields.open.extend(from.filter(|_| searched.is_none()));
        self.within.pop();
    }

    fn own(&mut self, thing: Thing, env: &Env, from: Option<At>) {
        let program = self.program;
        match thing {
            Thing::Literal(at) | Thing::Typed(at) => match *program.kind(at) {
                Kind::Object(props) => self.props(at, props, false, env, matches!(thing, Thing::Typed(_))),
                Kind::Class(class) => self.props(at, program.ir(at)[class].members, true, env, false),
                _ => {}
            },
            Thing::Opaque(at) if program.called_name(at) == "create" => {}
            Thing::Opaque(at) => self.fields.open.push(from.unwrap_or(at)),
            Thing::Instance(class) => self.of(&Value::Thing(Thing::Prototype(class), None), from),
            Thing::Prototype(class) => {
                let start = self.fields.found.len();
                if let Kind::Class(id) = *program.kind(class) {
                    self.props(class, program.ir(class)[id].members, false, &None, false);
                }
                let own: Vec<_> = self.fields.found[start..].iter().map(|field| field.name.clone()).collect();
                let inherited = self.fields.found.len();
                program.bases(class).iter().for_each(|base| self.of(base, Some(class)));
                let rest = self.fields.found.split_off(inherited);
                self.fields.found.extend(rest.into_iter().filter(|field| !own.contains(&field.name)));
            }
            Thing::Namespace(file) if program.modules[file].ir.is_module => {
                let ir = &program.modules[file].ir;
                for (name, id) in ir.named_exports().filter(|(name, _)| *name != WHOLE_EXPORT) {
                    self.add(name, At { file, id }, id, &None, How::Plain, true);
                }
                for id in ir.star_exports().filter(|&id| !matches!(ir.imported(id), Some((_, ImportForm::Type)))) {
                    self.merge(At { file, id }, &None, true, |field| {
                        field.name != "default" && ir.named_exports().all(|(name, _)| *name != *field.name)
                    });
                }
            }
            Thing::Namespace(file) => program.whole(file).iter().for_each(|whole| self.of(whole, from)),
            Thing::Module(file) => {
                // TypeScript's `export = value` sets `module.exports`.
                for (_, value) in program.modules[file].ir.named_exports().filter(|(name, _)| *name == WHOLE_EXPORT) {
                    let export = program.modules[file].ir[value].parent;
                    self.add("exports", At { file, id: export }, value, &None, How::Plain, true);
                }
            }
            Thing::Derived(_) | Thing::Exports(_) => {}
        }
    }
}

impl Program {
    /// In the order in which they are written. With `wanted`, only those of that name.
    pub fn fields(&self, value: &Value, wanted: Option<&str>) -> Fields {
        self.fields_from(value, wanted, None)
    }

    pub fn fields_from(&self, value: &Value, wanted: Option<&str>, from: Option<At>) -> Fields {
        let mut search = Search { program: self, wanted, within: Vec::new(), fields: Fields::default() };
        // A list of all takes more steps than one value may.
        self.budget.within(crate::limits::PROGRAM_VALUE_STEPS * if wanted.is_none() { 10 } else { 1 }, || {
            search.of(value, from)
        });
        search.fields
    }

    pub fn read(&self, field: &Field) -> Vec<Value> {
        let values = || self.eval(field.value, &field.env);
        let got = |getters: Vec<Value>| {
            getters.into_iter().flat_map(|getter| match (&getter, getter.literal()) {
                (Value::Thing(_, env), Some(function)) => self.returned(function, env),
                _ => vec![Value::Unknown],
            })
        };
        let search = || match field.how {
            How::Plain => values(),
            How::Deleted => vec![Value::Undefined],
            How::Type => self.of_type(field.value),
            How::Getter => gather(got(values())),
            How::Part => gather(values().iter().flat_map(|source| self.member(source, &field.name))),
            How::Descriptor => {
                gather(self.option(&values(), "value").into_iter().chain(got(self.option(&values(), "get"))))
            }
        };
        self.budget.step(field.at.file, search).unwrap_or_else(|| vec![Value::Unknown])
    }

    /// The object from which a value, or its getter, takes the property of the same variable key.
    fn copied(&self, key: At, value: At) -> Option<NodeId> {
        let ir = self.ir(key);
        let Kind::Read { var, .. } = *self.kind(key) else { return None };
        let is_same = |id| matches!(*ir.kind(id), Kind::Read { var: other, .. } if other == var);
        let may_hold =
            matches!(self.kind(value), Kind::Object(_)) && matches!(ir.parent(value.id), Some((_, Kind::Call { .. })));
        ir.subtree(value.id).rev().take(if may_hold { 32 } else { 1 }).find_map(|(_, kind)| match *kind {
            Kind::Index { object, key } if is_same(key) => Some(object),
            _ => None,
        })
    }

    /// What the instances of a class or function inherit from.
    fn bases(&self, class: At) -> Vec<Value> {
        let base = |parent: Value| match (parent.literal(), parent.outside()) {
            (Some(parent), _) => Value::Thing(Thing::Prototype(parent), None),
            (_, Some(parent)) => parent.then(Step::Call(class)),
            _ => Value::Unknown,
        };
        match *self.kind(class) {
            Kind::Class(id) => self.ir(class)[id]
                .superclass
                .get()
                .into_iter()
                .flat_map(|parent| self.values(class.to(parent)))
                .map(base)
                .collect(),
            _ => self.option(&[Value::Thing(Thing::Literal(class), None)], "prototype"),
        }
    }

    /// Where a file sets `module.exports`. One that is sure to run hides those before it.
    pub fn whole_fields(&self, file: usize) -> Vec<Field> {
        let mut stores = self.fields(&Value::Thing(Thing::Module(file), None), Some("exports")).found;
        stores.split_off(stores.iter().rposition(|store| store.is_certain).unwrap_or(0))
    }

    /// What `require` gives.
    pub fn whole(&self, file: usize) -> Vec<Value> {
        match &self.whole_fields(file)[..] {
            _ if self.modules[file].ir.is_module => vec![Value::Thing(Thing::Namespace(file), None)],
            [] => vec![Value::Thing(Thing::Exports(file), None)],
            stores => gather(stores.iter().flat_map(|store| self.read(store))),
        }
    }

    pub fn member(&self, object: &Value, name: &str) -> Vec<Value> {
        let &Value::Thing(thing, None) = object else { return self.find_member(object, name) };
        let key = (thing, name.to_owned());
        let known = self.memo.borrow().members.get(&key).cloned();
        known.unwrap_or_else(|| {
            self.remembering(|| self.find_member(object, name), |memo, values| _ = memo.members.insert(key, values))
        })
    }

    fn find_member(&self, object: &Value, name: &str) -> Vec<Value> {
        let fields = self.fields(object, Some(name));
        let mut values = gather(fields.found.iter().flat_map(|field| self.read(field)));
        if values.len() > 1 {
            // A compiler sets every export to `void 0` first.
            values.retain(|value| *value != Value::Undefined);
        }
        let literal = object.literal().map(|at| (at, self.kind(at)));
        match (object, name, literal) {
            (&Value::Thing(Thing::Module(file), _), "exports", _) => self.whole(file),
            (_, "prototype", Some((at, Kind::Function(_) | Kind::Class(_)))) => {
                vec![Value::Thing(Thing::Prototype(at), None)]
            }
            _ if !fields.found.is_empty() => values,
            (&Value::Thing(Thing::Namespace(file), _), "default", _) if !self.modules[file].ir.is_module => {
                self.whole(file)
            }
            (Value::Outside(outside), ..) => vec![outside.then(Step::Member(name.to_owned()))],
            (&Value::Thing(Thing::Instance(class), _), ..) => {
                let bases = self.bases(class).into_iter().filter(|base| base.outside().is_some());
                bases.flat_map(|base| self.member(&base, name)).chain([Value::Unknown]).collect()
            }
            (Value::Data(data), ..) => {
                let part = data.get(name).or_else(|| data.get(name.parse::<usize>().ok()?));
                vec![part.map_or(if name == "default" { object.clone() } else { Value::Unknown }, Value::of_json)]
            }
            (Value::Entry(key, _), "0", _) => vec![Value::Text(key.clone())],
            (Value::Entry(key, owner), "1", _) => self.member(owner, key),
            (Value::Undefined | Value::Null, ..) => Vec::new(),
            (_, "length", _) => vec![Value::OfType("number")],
            _ if self.is_list(object) && name.parse::<usize>().is_ok() => {
                match self.items(object).zip(name.parse::<usize>().ok()) {
                    Some((items, index)) => items.into_iter().nth(index).unwrap_or_else(|| vec![Value::Undefined]),
                    None => self.elements(object).into_iter().chain([Value::Undefined]).collect(),
                }
            }
            _ => vec![Value::Unknown],
        }
    }

    pub(super) fn keys(&self, object: &Value) -> Vec<Value> {
        let fields = self.fields(object, None);
        let is_open = !fields.open.is_empty() || !matches!(object, Value::Thing(..));
        fields.found.into_iter().map(|field| Value::Text(field.name)).chain(is_open.then_some(Value::Unknown)).collect()
    }
}
