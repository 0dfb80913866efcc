//! Properties: their fields, prototype chains, accessors, and names that are not known.
//!
//! A token has one field for each name that is used on it. A value that is stored under an unknown name goes to the field
//! [`ANY_STRING`], which flows into every named field. A read of an unknown name takes [`ALL_VALUES`], which every field flows into.

use super::data::*;
use crate::js::summary::{OTHER_TEXT, ObjectKind, PREFIX, ReadMode, WriteMode};
use crate::reach::answer::HopKind;

impl Solver<'_> {
    /// Applies an access to every object in a set.
    pub fn access(&mut self, objects: SetId, access: Access) {
        let access = self.new_access(access);
        self.constrain(objects, Constraint::Object(access));
    }

    pub fn new_access(&mut self, access: Access) -> AccessId {
        self.accesses.push(access);
        AccessId(self.accesses.len() as u32 - 1)
    }

    pub fn access_object(&mut self, access: AccessId, mut object: TokenId) {
        let Access { key, action, origin } = self[access];
        match (self[object].kind, action) {
            (TokenKind::Getter(_) | TokenKind::Setter(_), _)
            | (TokenKind::Key(_), Action::Write { .. } | Action::Copy { .. }) => return,
            (TokenKind::Unknown, Action::Write { value, .. }) => {
                self.escape(value, origin);
                return;
            }
            (TokenKind::Unknown, Action::Read { .. } | Action::Call(_)) => {
                self.use_value(access, object, object);
                return;
            }
            // All primitives have the same members.
            (TokenKind::Key(_), _) if !self.is_first(Derived::PrimitiveAccess, access.0, 0) => return,
            (TokenKind::Key(_), _) => object = ANY_STRING,
            _ => {}
        }
        match self.constant(key) {
            Some(key) => self.access_key(access, object, key),
            None => self.constrain(key, Constraint::Key(access, object)),
        }
    }

    pub fn access_key(&mut self, access: AccessId, object: TokenId, mut key: TokenId) {
        let Access { action, origin, key: keys } = self[access];
        if !self.is_key(key) || key == ANY_STRING {
            key = ANY_STRING;
            if !self[keys].is_constant && !self.is_first(Derived::WildcardAccess, access.0, object.0) {
                return;
            }
        }
        match action {
            Action::Write { value, mode } => self.write(object, key, value, mode, origin),
            Action::Copy { .. } if matches!(self.key_kind(key), KeyKind::AnyString | KeyKind::Prefix) => {
                self.copy_all(access, object)
            }
            Action::Copy { .. } => self.copy_property(access, object, key),
            Action::Read { .. } | Action::Call(_) => {
                let values = self.read_values(object, key);
                self.constrain(values, Constraint::Value(access, object));
            }
        }
    }

    /// Returns the set that a read of a property takes its values from.
    pub fn read_values(&mut self, object: TokenId, key: TokenId) -> SetId {
        match (self[object].kind, self.key_kind(key)) {
            (TokenKind::Unknown, _) => self.alone(object),
            (TokenKind::Key(_), KeyKind::Name | KeyKind::Hidden) => {
                self.values(self.well_known().string_prototype, key)
            }
            (TokenKind::Key(_), _) => self.alone(ANY_STRING),
            (_, KeyKind::AnyString) => self.values(object, ALL_VALUES),
            (_, KeyKind::AnyNumber | KeyKind::Number) if self.is_array(object) => self.values(object, ANY_NUMBER),
            (_, KeyKind::AnyNumber) => self.values(object, NUMBERED_VALUES),
            _ => self.values(object, key),
        }
    }

    /// Reads or calls one value that a property of `object` may have.
    pub fn use_value(&mut self, access: AccessId, object: TokenId, value: TokenId) {
        let Access { action, origin, .. } = self[access];
        match (action, self[value].kind) {
            (Action::Read { to, mode: ReadMode::Descriptor }, _) | (Action::Read { to, .. }, TokenKind::Unknown) => {
                self.add(to, value)
            }
            (Action::Read { to, mode: ReadMode::Normal }, TokenKind::Getter(getter)) => {
                self.call_getter(getter, object, to, origin)
            }
            (Action::Read { to, mode: ReadMode::Getter }, TokenKind::Getter(function))
            | (Action::Read { to, mode: ReadMode::Setter }, TokenKind::Setter(function)) => self.add(to, function),
            (Action::Call(call), TokenKind::Getter(getter)) => {
                let (functions, this) = (self.new_set(), self.alone(object));
                self.call_getter(getter, object, functions, origin);
                self.constrain(functions, Constraint::Callee(call, this));
            }
            (_, TokenKind::Getter(_) | TokenKind::Setter(_)) => {}
            (Action::Read { to, mode: ReadMode::Normal | ReadMode::Value }, _) => self.add(to, value),
            (Action::Call(call), _) => {
                let this = self.alone(object);
                self.invoke(call, value, this);
            }
            _ => {}
        }
    }

    fn call_getter(&mut self, getter: TokenId, object: TokenId, result: SetId, origin: Origin) {
        let (call, this) = (self.new_call(&[], NOTHING, result, origin, HopKind::Accessor), self.alone(object));
        self.pending.push((Constraint::Callee(call, this), getter));
    }

    pub fn make_accessor(&mut self, to: SetId, function: TokenId, is_setter: bool) {
        if self.is_callable(function) {
            let kind = if is_setter { TokenKind::Setter(function) } else { TokenKind::Getter(function) };
            let origin = self[function].origin;
            let accessor =
                self.derive(Derived::Accessor, function.0, is_setter.into(), |this| this.new_token(kind, origin).0);
            self.add(to, TokenId(accessor));
        }
    }

    pub fn write(&mut self, object: TokenId, key: TokenId, value: SetId, mode: WriteMode, origin: Origin) {
        let name = match (self[object].kind, self[key].kind) {
            (TokenKind::Key(_), _) => return,
            (TokenKind::Unknown, _) => {
                self.escape(value, origin);
                return;
            }
            (_, TokenKind::Key(KeyKind::Number)) if self.is_array(object) => ANY_NUMBER,
            (_, TokenKind::Key(kind)) if kind != KeyKind::Prefix => key,
            _ => ANY_STRING,
        };
        if self[object].is_host {
            // A built-in object keeps its own members. Mixing others into them would affect the whole program.
            self.escape(value, origin);
            if name == PROTO || self.key_kind(name) != KeyKind::Name || self.host_has(object, name) {
                return;
            }
        }
        if name == PROTO {
            let prototypes = self.prototypes(object);
            self.flow(value, prototypes);
            return;
        }
        let field = self.field(object, name, mode == WriteMode::Initialize);
        self.flow(value, self[field].values);
        if !std::mem::replace(&mut self[field].is_own, true) {
            self.add_own_field(field);
        }
        if mode == WriteMode::Assign && !std::mem::replace(&mut self[field].is_assigned, true) {
            let fields = if name == ANY_STRING { self.fields_of(object) } else { vec![field] };
            for field in fields {
                self.call_setters(field);
            }
        }
    }

    /// Returns the values of a property, with those that the object inherits.
    pub fn values(&mut self, object: TokenId, name: TokenId) -> SetId {
        if name == PROTO {
            return self.prototypes(object);
        }
        let field = self.field(object, name, false);
        self[field].values
    }

    pub fn find_field(&self, object: TokenId, name: TokenId) -> Option<FieldId> {
        self.field_ids.get(&(object, name)).copied()
    }

    pub fn fields_of(&mut self, object: TokenId) -> Vec<FieldId> {
        let field = |index: u32| (index != END).then_some(FieldId(index));
        let fields: Vec<_> =
            std::iter::successors(field(self[object].first_field), |&id| field(self[id].next)).collect();
        self.work += fields.len() as u64;
        fields
    }

    /// Returns a field. A new one is connected to all that flows into it.
    pub fn field(&mut self, owner: TokenId, name: TokenId, is_certain: bool) -> FieldId {
        if let Some(field) = self.find_field(owner, name) {
            return field;
        }
        let (field, values) = (FieldId(self.fields.len() as u32), self.new_set());
        let next = std::mem::replace(&mut self[owner].first_field, field.0);
        self.fields.push(Field { owner, name, values, next, is_own: false, is_assigned: false, is_certain });
        self.field_ids.insert((owner, name), field);
        self[values].field = field.0;

        if self.is_gathering(name) {
            self.gatherings.entry(owner).or_default().push(field);
            for own in self.fields_of(owner) {
                self.gather(own, field);
            }
        } else {
            for wildcard in [ANY_STRING, ANY_NUMBER] {
                if let Some(wildcard) = self.find_field(owner, wildcard).filter(|&wildcard| self[wildcard].is_own) {
                    self.spread_wildcard(wildcard, field);
                }
            }
        }
        if name == ALL_VALUES && !self[owner].is_host {
            let stored_under_unknown_names = self.values(owner, ANY_STRING);
            self.flow(stored_under_unknown_names, values);
        }
        if name == IMPLICIT_KEYS {
            self.constrain(values, Constraint::Implicit(owner));
        }
        if !is_certain {
            self.add_inherited(field);
        }
        if self[owner].has_escaped {
            self.expose(field);
        }
        field
    }

    /// Gives a new field what its owner has under that name without a write: from its prototypes, or by being what it is.
    fn add_inherited(&mut self, field: FieldId) {
        let Field { owner, name, values, .. } = self[field];
        if self.host.tables.contains(&name) {
            let table = self.new_token(TokenKind::Object(ObjectKind::Plain), self[owner].origin);
            self.add(values, table);
            self[field].is_certain = true;
            return;
        }
        if name == PROTOTYPE && matches!(self[owner].kind, TokenKind::Function { .. }) && !self[owner].is_host {
            let (prototype, function) =
                (self.new_token(TokenKind::Object(ObjectKind::Plain), self[owner].origin), self.alone(owner));
            self.write(prototype, CONSTRUCTOR, function, WriteMode::Define, self[owner].origin);
            self.add(values, prototype);
            return;
        }
        if let Some(&other) = self.host.other_members.get(&owner).filter(|_| !self.host_has(owner, name)) {
            match self.key_kind(name) {
                KeyKind::Gathering if name == ALL_KEYS => self.add(values, ANY_STRING),
                KeyKind::Gathering if name == IMPLICIT_KEYS => {}
                KeyKind::Hidden if other != FOREIGN => {}
                _ => self.add(values, other),
            }
        }
        if self[owner].prototypes != NOTHING {
            for prototype in self.tokens_of(self[owner].prototypes).to_vec() {
                self.pending.push((Constraint::Inherit(field), prototype));
            }
        } else if let Some(prototype) = self.usual_prototype(owner) {
            self.inherit(field, prototype);
        }
    }

    pub fn inherit(&mut self, field: FieldId, prototype: TokenId) {
        let Field { owner, name, values, is_certain, .. } = self[field];
        let is_gathering = self.is_gathering(name);
        match self[prototype].kind {
            _ if is_certain || prototype == owner || name == PROTOTYPE => {}
            TokenKind::Key(_) | TokenKind::Getter(_) | TokenKind::Setter(_) => {}
            TokenKind::Unknown if name == IMPLICIT_KEYS => {}
            TokenKind::Unknown => self.add(values, if name == ALL_KEYS { ANY_STRING } else { prototype }),
            // The members of built-in prototypes are not enumerable, and a computed name hardly ever means one.
            _ if self[prototype].is_host && is_gathering => {}
            // A computed name mostly means a property of the object itself.
            _ if name == ALL_VALUES && self.is_first_phase() => {
                let prototype = self.alone(prototype);
                self.in_second_phase.push_back(Task::Constrain(prototype, Constraint::Inherit(field)));
            }
            _ => {
                let inherited = self.values(prototype, name);
                self.flow(inherited, values);
            }
        }
    }

    /// Returns the set of an object's prototypes.
    pub fn prototypes(&mut self, object: TokenId) -> SetId {
        if self[object].prototypes == NOTHING {
            let prototypes = self.new_set();
            self[object].prototypes = prototypes;
            if let Some(usual) = self.usual_prototype(object) {
                self.add(prototypes, usual);
            }
            self.constrain(prototypes, Constraint::Prototype(object));
            if self[object].has_escaped {
                self.escape(prototypes, self[object].origin);
            }
        }
        self[object].prototypes
    }

    pub fn add_prototype(&mut self, object: TokenId, prototype: TokenId) {
        if Some(prototype) == self.usual_prototype(object) {
            return;
        }
        // The accessors of a prototype that is not known get the object as `this`.
        if prototype == UNKNOWN {
            self.in_second_phase.push_back(Task::Escape(object));
        }
        for field in self.fields_of(object) {
            self.inherit(field, prototype);
        }
        if !self[prototype].is_host && self[prototype].kind != TokenKind::Unknown {
            self.field(object, IMPLICIT_KEYS, false);
        }
    }

    /// Connects a field in which something has now been stored to the other fields of its owner.
    fn add_own_field(&mut self, field: FieldId) {
        let Field { owner, name, .. } = self[field];
        if name == ANY_STRING || name == ANY_NUMBER && !self.is_array(owner) {
            for other in self.fields_of(owner) {
                self.spread_wildcard(field, other);
            }
        }
        for gathering in self.gatherings.get(&owner).cloned().unwrap_or_default() {
            self.gather(field, gathering);
        }
        if self.host.implicit.contains(&name) && !self[owner].is_host {
            let implicit = self.values(owner, IMPLICIT_KEYS);
            self.add(implicit, name);
        }
    }

    /// Lets what is stored under an unknown name or number flow into a field that this may have meant.
    fn spread_wildcard(&mut self, wildcard: FieldId, field: FieldId) {
        let Field { owner, name, values, .. } = self[field];
        let may_be_meant = match self.key_kind(name) {
            _ if name == PROTOTYPE || name == CONSTRUCTOR => false,
            KeyKind::Number => true,
            KeyKind::AnyNumber => self[wildcard].name == ANY_STRING,
            // An index that is not known to be a number does not replace the methods of an array.
            KeyKind::Name if self.is_array(owner) && self.host_has(self.well_known().array_prototype, name) => false,
            KeyKind::Name => self[wildcard].name == ANY_STRING,
            KeyKind::AnyString | KeyKind::Prefix | KeyKind::Hidden | KeyKind::Gathering => false,
        };
        if may_be_meant && self.key_kind(name) == KeyKind::Name {
            self.when_settled.push(Task::Spread { wildcard: self[wildcard].values, field });
        } else if may_be_meant {
            self.flow(self[wildcard].values, values);
        }
    }

    /// Lets an own field flow into a field that gathers such fields.
    fn gather(&mut self, field: FieldId, gathering: FieldId) {
        let Field { name, values, is_own, .. } = self[field];
        let kind = self.key_kind(name);
        if !is_own || name == PROTOTYPE || name == CONSTRUCTOR || matches!(kind, KeyKind::Hidden | KeyKind::Gathering) {
            return;
        }
        match self[gathering].name {
            ALL_KEYS => self.add(self[gathering].values, name),
            // A read of an unknown name may give any property, but that makes no known chain of calls.
            ALL_VALUES if kind == KeyKind::Name && self.is_first_phase() => {
                let gathered = self[gathering].values;
                self.in_second_phase.push_back(Task::Constrain(values, Constraint::Flow(gathered)));
            }
            ALL_VALUES => self.flow(values, self[gathering].values),
            NUMBERED_VALUES if kind != KeyKind::Name => self.flow(values, self[gathering].values),
            prefix if self.key_kind(prefix) == KeyKind::Prefix && self.may_start_with(name, prefix) => {
                self.flow(values, self[gathering].values)
            }
            _ => {}
        }
    }

    pub fn keys_into(&mut self, to: SetId, object: TokenId) {
        match self[object].kind {
            TokenKind::Unknown => self.add(to, ANY_STRING),
            TokenKind::Key(_) => self.add(to, ANY_NUMBER),
            _ => {
                let keys = self.values(object, ALL_KEYS);
                self.flow(keys, to);
            }
        }
    }

    /// Copies each property of an object to the property of the same name, for an access whose key is not known.
    fn copy_all(&mut self, access: AccessId, object: TokenId) {
        if self[object].kind == TokenKind::Unknown {
            self.copy_property(access, object, ANY_STRING);
        } else {
            let keys = self.values(object, ALL_KEYS);
            self.constrain(keys, Constraint::CopiedKey(access, object));
        }
    }

    /// Copies one property. The name [`ANY_STRING`] means only what is stored under an unknown name.
    pub fn copy_property(&mut self, access: AccessId, object: TokenId, name: TokenId) {
        let Access { action: Action::Copy { to, descriptors }, origin, .. } = self[access] else { return };
        if name == PROTO {
            return;
        }
        let read = self.derive(Derived::CopiedKey, access.0, name.0, |this| {
            let (value, key) = (this.new_set(), this.alone(name));
            let (read, write) = if descriptors {
                (ReadMode::Descriptor, WriteMode::Define)
            } else {
                (ReadMode::Normal, WriteMode::Assign)
            };
            this.access(to, Access { key, action: Action::Write { value, mode: write }, origin });
            this.new_access(Access { key, action: Action::Read { to: value, mode: read }, origin }).0
        });
        let is_known = self[object].kind != TokenKind::Unknown;
        let values =
            if name == ANY_STRING && is_known { self.values(object, name) } else { self.read_values(object, name) };
        self.constrain(values, Constraint::Value(AccessId(read), object));
    }

    /// Notes that a field has gained a setter. Its name is passed down to the heirs of the owner, so that they look it up.
    pub fn note_setter(&mut self, field: FieldId) {
        if !self.is_gathering(self[field].name) {
            self.pending.push((Constraint::Implicit(self[field].owner), self[field].name));
        }
    }

    /// Handles the name of a setter or an implicit method that an object has or inherits.
    pub fn note_implicit(&mut self, object: TokenId, name: TokenId) {
        let implicit = self.values(object, IMPLICIT_KEYS);
        self.add(implicit, name);
        if self.host.implicit.contains(&name) {
            self.in_second_phase.push_back(Task::CallImplicit(object, name));
        }
        let field = self.field(object, name, false);
        self.call_setters(field);
    }

    /// Calls the setters in a field with the values in it, if anything may be assigned to it.
    fn call_setters(&mut self, field: FieldId) {
        let Field { owner, values, is_assigned, .. } = self[field];
        let setter =
            |&token: &TokenId| if let TokenKind::Setter(function) = self[token].kind { Some(function) } else { None };
        let setters: Vec<_> = self.tokens_of(values).iter().filter_map(setter).collect();
        if setters.is_empty()
            || !is_assigned && !self.find_field(owner, ANY_STRING).is_some_and(|any| self[any].is_assigned)
        {
            return;
        }
        let origin = self[owner].origin;
        for setter in setters {
            if self.is_first(Derived::Setter, field.0, setter.0) {
                let value = self.new_set();
                let read = self.new_access(Access {
                    key: NOTHING,
                    action: Action::Read { to: value, mode: ReadMode::Value },
                    origin,
                });
                self.constrain(values, Constraint::Value(read, owner));
                let (call, this) =
                    (self.new_call(&[value], NOTHING, NOTHING, origin, HopKind::Accessor), self.alone(owner));
                self.pending.push((Constraint::Callee(call, this), setter));
            }
        }
    }

    /// Returns whether a field of this name gathers the values or names of other fields.
    fn is_gathering(&self, name: TokenId) -> bool {
        matches!(self.key_kind(name), KeyKind::Gathering | KeyKind::Prefix)
    }

    fn may_start_with(&self, name: TokenId, prefix: TokenId) -> bool {
        let start = &self.texts[&prefix][PREFIX.len_utf8()..];
        name == ANY_STRING || self.texts.get(&name).is_some_and(|name| name.starts_with(start) || &**name == OTHER_TEXT)
    }

    pub fn key_kind(&self, key: TokenId) -> KeyKind {
        if let TokenKind::Key(kind) = self[key].kind { kind } else { KeyKind::AnyString }
    }

    pub fn is_array(&self, token: TokenId) -> bool {
        matches!(
            self[token].kind,
            TokenKind::Object(ObjectKind::Array | ObjectKind::Iterator) | TokenKind::Arguments(..)
        )
    }
}
