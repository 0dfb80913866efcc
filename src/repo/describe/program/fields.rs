//! Finds the places that define the properties of a value: in its literal, its prototypes, and the changes to it.

use super::Program;
use super::index::{Change, ChangeKind, ChangedKey};
use super::value::{Env, NodeRef, Object, Step, Value};
use crate::js::ir::{Atom, ImportForm, Key, Kind, List, NodeId, WHOLE_EXPORT};
use crate::limits;

/// One place that gives a property a value.
#[derive(Clone)]
pub struct Field {
    pub name: Atom,
    /// The node that names the property.
    pub at: NodeRef,
    /// The node that the value is read from, in the way that `kind` says.
    pub value: NodeRef,
    pub(super) env: Env,
    pub(super) kind: FieldKind,
    /// The property is sure to be there.
    pub is_certain: bool,
    pub is_private: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FieldKind {
    Plain,
    Getter,
    /// The node is a descriptor, as `Object.defineProperty` takes it.
    Descriptor,
    Type,
    Deleted,
    /// The node is another object, from which the property of the same name is copied.
    Copied,
}

impl Field {
    pub fn is_deletion(&self) -> bool {
        self.kind == FieldKind::Deleted
    }
}

#[derive(Default)]
pub struct Fields {
    pub found: Vec<Field>,
    /// The places that may add properties whose names are not known.
    pub open: Vec<NodeRef>,
}

/// A [`Field`] whose name is still to be worked out.
#[derive(Clone, Copy)]
struct Definition<'e> {
    at: NodeRef,
    value: NodeId,
    env: &'e Env,
    kind: FieldKind,
    is_certain: bool,
}

impl Definition<'_> {
    /// Returns a definition that is sure to hold, whatever the calling context.
    fn certain(at: NodeRef, value: NodeId, kind: FieldKind) -> Self {
        Self { at, value, env: &None, kind, is_certain: true }
    }
}

struct FieldSearch<'s> {
    program: &'s Program,
    /// The only name that is looked for, if not all are.
    wanted: Option<&'s Atom>,
    /// Whether [`Field::is_certain`] and [`Field::is_private`] are worked out. A caller that only reads values saves that.
    needs_flags: bool,
    /// The objects that are being searched, one inside the other. An object may be merged into itself.
    in_progress: Vec<Object>,
    fields: Fields,
}

impl FieldSearch<'_> {
    fn add(&mut self, name: &Atom, Definition { at, value, env, kind, is_certain }: Definition) {
        if self.wanted.is_none_or(|wanted| wanted == name) {
            let is_marked_private =
                || self.program.ir(at).property(at.id).is_some_and(|(.., modifiers)| modifiers.is_private);
            let is_private = self.needs_flags && (name.starts_with('#') || is_marked_private());
            let (name, value, env) = (name.clone(), at.to(value), env.clone());
            self.fields.found.push(Field { name, at, value, env, kind, is_certain, is_private });
        }
    }

    /// Adds a field for each of the values that a computed key may have.
    fn add_computed(&mut self, key: NodeId, keys: &[Value], mut definition: Definition) {
        const MOST_NODES: usize = 256;
        let (program, at) = (self.program, definition.at);
        let ir = program.ir(at);
        definition.is_certain &= self.needs_flags;
        if definition.is_certain && keys.len() != 1 {
            // A loop over the keys may leave one out with `continue` or `return`.
            let has_test_before = |body| {
                ir.subtree(body).take(MOST_NODES).any(|(id, kind)| id < at.id && matches!(kind, Kind::If { .. }))
            };
            definition.is_certain =
                !ir.enclosing_loop(at.id).or(ir.function_around(at.id)).is_some_and(has_test_before);
        }
        let source = program.copied_from(at.to(key), at.to(definition.value));
        for name in keys {
            match (name, source) {
                (Value::Text(name), Some(value)) => {
                    self.add(name, Definition { value, kind: FieldKind::Copied, ..definition })
                }
                (Value::Text(name), None) => self.add(name, definition),
                (Value::Number(_), _) => self.add(&name.pattern().into(), definition),
                (Value::External(symbol), _) if symbol.root == "Symbol" => {}
                _ => self.fields.open.push(at),
            }
        }
    }

    /// Adds the fields of the values of `source`. `adjust` may change each, and drops it by returning `false`.
    fn merge(&mut self, source: NodeRef, env: &Env, is_certain: bool, adjust: impl Fn(&mut Field) -> bool) {
        let (values, start) = (self.program.eval(source, env), self.fields.found.len());
        for value in &values {
            self.search_value(value, Some(source));
        }
        for mut field in self.fields.found.split_off(start) {
            field.is_certain &= is_certain && values.len() == 1;
            if adjust(&mut field) {
                self.fields.found.push(field);
            }
        }
    }

    /// Adds the static or the other members of an object literal, an interface or a class.
    fn search_members(&mut self, owner: NodeRef, members: List, statics: bool, env: &Env, kind: FieldKind) {
        let (program, ir) = (self.program, self.program.ir(owner));
        program.budget.spend(members.len as usize / 16);
        for &member in &ir[members] {
            let at = owner.to(member);
            match (ir.property(member), ir.kind(member)) {
                (Some((key, value, modifiers)), _) if modifiers.is_static == statics => {
                    let (value, kind) = match *ir.kind(value) {
                        Kind::Setter(_) => continue,
                        Kind::Getter(getter) => (getter, FieldKind::Getter),
                        _ => (value, kind),
                    };
                    let definition = Definition { at, value, env, kind, is_certain: !modifiers.is_optional };
                    match key {
                        Key::Named(name) if name == "__proto__" => {}
                        Key::Named(name) => self.add(name, definition),
                        Key::Computed(key) => self.add_computed(key, &program.eval(at.to(key), env), definition),
                    }
                }
                (_, &Kind::Spread(base)) if kind == FieldKind::Type => {
                    for base in program.of_type(at.to(base)) {
                        self.search_value(&base, Some(at));
                    }
                }
                (_, &Kind::Spread(source)) => self.merge(at.to(source), env, true, |_| true),
                _ => {}
            }
        }
    }

    fn search_change(&mut self, change: &Change, object: Object) {
        let (program, &Change { at, ref env, ref kind }) = (self.program, change);
        let is_certain = || self.needs_flags && program.is_certain_change(change, object);
        let (key, value, kind) = match *kind {
            ChangeKind::Store { ref key, value } => (key, value, FieldKind::Plain),
            ChangeKind::Define { ref key, descriptor } => (key, descriptor, FieldKind::Descriptor),
            ChangeKind::Delete(ref key) => (key, at.id, FieldKind::Deleted),
            ChangeKind::Merge { source, of_getters } => {
                let is_certain = is_certain();
                let is_star = matches!(program.called_name(at), "__exportStar" | "_export_star" | "__reExport");
                self.merge(at.to(source), env, is_certain, |field| {
                    if of_getters {
                        field.kind = FieldKind::Getter;
                    }
                    !is_star || field.name != "default"
                });
                return;
            }
            ChangeKind::Unknown => {
                self.fields.open.push(at);
                return;
            }
            ChangeKind::Push(_) | ChangeKind::Reorder => return,
        };
        let definition = Definition { at, value, env, kind, is_certain: kind != FieldKind::Deleted && is_certain() };
        match key {
            ChangedKey::Named(name) => self.add(name, definition),
            ChangedKey::Computed(key, values) => self.add_computed(*key, values, definition),
        }
    }

    /// Adds the fields of a value. `origin` is the node that counts as open if nothing is known of the value.
    fn search_value(&mut self, value: &Value, origin: Option<NodeRef>) {
        let program = self.program;
        match (value, origin) {
            (
                Value::Object(..) | Value::Undefined | Value::Null | Value::Bool(_) | Value::Number(_) | Value::Text(_),
                _,
            ) => {}
            (Value::Data(data), Some(origin)) => {
                for name in data.as_object().into_iter().flat_map(|object| object.keys()) {
                    self.add(&name.as_str().into(), Definition::certain(origin, origin.id, FieldKind::Copied));
                }
            }
            _ => self.fields.open.extend(origin),
        }
        let Some(object) = value.identity().filter(|object| !self.in_progress.contains(object)) else { return };
        self.in_progress.push(object);
        let searched = program.budget.step(origin.map_or(0, |origin| origin.file), || {
            if let Value::Object(_, env) = value {
                self.search_definition(object, env, origin);
            }
            let changes = match self.wanted {
                Some(name) => program.index.changes_of_property(object, name),
                None => program.index.changes(object).iter().collect(),
            };
            program.budget.spend(changes.len() / 16);
            for change in changes {
                self.search_change(change, object);
            }
        });
        if searched.is_none() {
            self.fields.open.extend(origin);
        }
        self.in_progress.pop();
    }

    /// Adds the fields that an object has from the start.
    fn search_definition(&mut self, object: Object, env: &Env, origin: Option<NodeRef>) {
        let program = self.program;
        match object {
            Object::Literal(at) | Object::Typed(at) => {
                let kind = if object == Object::Typed(at) { FieldKind::Type } else { FieldKind::Plain };
                match *program.kind(at) {
                    Kind::Object(props) => self.search_members(at, props, false, env, kind),
                    Kind::Class(class) => self.search_members(at, program.ir(at)[class].members, true, env, kind),
                    _ => {}
                }
            }
            // `Object.create` makes an object without properties of its own.
            Object::Opaque(call) if program.called_name(call) == "create" => {}
            Object::Opaque(call) => self.fields.open.push(origin.unwrap_or(call)),
            Object::Instance(class) => self.search_value(&Object::Prototype(class).into(), origin),
            Object::Prototype(class) => self.search_prototype(class),
            Object::Namespace(file) if program.modules[file].ir.is_module => self.search_es_module(file),
            Object::Namespace(file) => {
                for exports in program.module_exports(file) {
                    self.search_value(&exports, origin);
                }
            }
            Object::Module(file) => {
                // TypeScript's `export = value` sets `module.exports`.
                let ir = &program.modules[file].ir;
                for (_, value) in ir.named_exports().filter(|(name, _)| *name == WHOLE_EXPORT) {
                    self.add(
                        &"exports".into(),
                        Definition::certain(NodeRef { file, id: ir[value].parent }, value, FieldKind::Plain),
                    );
                }
            }
            Object::Derived(_) | Object::Exports(_) => {}
        }
    }

    /// Adds the methods of a class, and those of its superclasses that it does not override.
    fn search_prototype(&mut self, class: NodeRef) {
        let (program, own_start) = (self.program, self.fields.found.len());
        if let Kind::Class(id) = *program.kind(class) {
            self.search_members(class, program.ir(class)[id].members, false, &None, FieldKind::Plain);
        }
        let own_end = self.fields.found.len();
        for base in program.inherited_from(class) {
            self.search_value(&base, Some(class));
        }
        for inherited in self.fields.found.split_off(own_end) {
            if self.fields.found[own_start..own_end].iter().all(|own| own.name != inherited.name) {
                self.fields.found.push(inherited);
            }
        }
    }

    fn search_es_module(&mut self, file: usize) {
        let ir = &self.program.modules[file].ir;
        for (name, id) in ir.named_exports().filter(|(name, _)| *name != WHOLE_EXPORT) {
            self.add(name, Definition::certain(NodeRef { file, id }, id, FieldKind::Plain));
        }
        for id in ir.star_exports().filter(|&id| !matches!(ir.imported(id), Some((_, ImportForm::Type)))) {
            let is_passed_on = |name: &Atom| name != "default" && ir.named_exports().all(|(own, _)| own != name);
            self.merge(NodeRef { file, id }, &None, true, |field| is_passed_on(&field.name));
        }
    }
}

impl Program {
    /// Returns the fields of a value in the order in which they are written. With `wanted`, only those of that name.
    pub fn fields(&self, value: &Value, wanted: Option<&str>) -> Fields {
        self.fields_from(value, wanted.map(Atom::from).as_ref(), None)
    }

    /// Like [`Self::fields`]. `origin` is the node that counts as open if nothing is known of the value.
    pub fn fields_from(&self, value: &Value, wanted: Option<&Atom>, origin: Option<NodeRef>) -> Fields {
        self.search_fields(value, wanted, origin, true)
    }

    /// Returns the fields of one name, for a caller that only reads their values.
    pub(super) fn fields_to_read(&self, value: &Value, name: &Atom) -> Vec<Field> {
        if value.identity().is_some() { self.search_fields(value, Some(name), None, false).found } else { Vec::new() }
    }

    fn search_fields(
        &self,
        value: &Value,
        wanted: Option<&Atom>,
        origin: Option<NodeRef>,
        needs_flags: bool,
    ) -> Fields {
        let (in_progress, fields) = Default::default();
        let mut search = FieldSearch { program: self, wanted, needs_flags, in_progress, fields };
        // A list of all fields takes more steps than one value may.
        let steps = if wanted.is_none() { 10 * limits::PROGRAM_VALUE_STEPS } else { limits::PROGRAM_VALUE_STEPS };
        self.budget.query(steps, || search.search_value(value, origin));
        search.fields
    }

    /// Returns whether a change is sure to happen: next to where the object is made, or while its module loads.
    fn is_certain_change(&self, &Change { at, ref env, .. }: &Change, object: Object) -> bool {
        let ir = self.ir(at);
        let is_made_here = matches!(object, Object::Literal(made) | Object::Opaque(made)
            if made.file == at.file && ir[made.id].function == ir[at.id].function);
        match env {
            None => is_made_here && ir.is_unconditional(at.id) || self.runs_at_load(at, 0),
            Some(frame) => ir.is_unconditional(at.id) && (is_made_here || self.runs_at_load(frame.call, 0)),
        }
    }

    /// For `to[key] = from[key]`, returns `from`. The read may also stand in a getter in a descriptor.
    fn copied_from(&self, key: NodeRef, value: NodeRef) -> Option<NodeId> {
        const DESCRIPTOR_NODES: usize = 32;
        let ir = self.ir(key);
        let key_var = ir.var(key.id)?;
        let is_descriptor = matches!(self.kind(value), Kind::Object(_)) && ir.call(ir[value.id].parent).is_some();
        ir.subtree(value.id).rev().take(if is_descriptor { DESCRIPTOR_NODES } else { 1 }).find_map(|(_, kind)| {
            match *kind {
                Kind::Index { object, key } if ir.var(key) == Some(key_var) => Some(object),
                _ => None,
            }
        })
    }

    /// Returns what the instances of a class or a constructor function inherit from.
    pub(super) fn inherited_from(&self, class: NodeRef) -> Vec<Value> {
        if !matches!(self.kind(class), Kind::Class(_)) {
            return self.option(&[Object::Literal(class).into()], "prototype");
        }
        let prototype = |superclass: &Value| match (superclass.literal(), superclass.external()) {
            (Some(superclass), _) => Object::Prototype(superclass).into(),
            (_, Some(external)) => external.then(Step::Call(class)),
            _ => Value::Unknown,
        };
        self.superclasses(class).iter().map(prototype).collect()
    }
}
