//! What happens to values that reach code which is not understood.
//!
//! Such code may call an escaped function with any other escaped value, and may read and write every property of an escaped object.
//! All it has is summed up in the token [`UNKNOWN`]. Escapes take effect in the second phase only.

use super::data::*;
use crate::js::summary::{HIDDEN, ReadMode};
use crate::reach::answer::{HopKind, OpeningKind};

impl Solver<'_> {
    /// Lets every token of a set escape.
    pub fn escape(&mut self, set: SetId, origin: Origin) {
        if set != NOTHING && !std::mem::replace(&mut self[set].escapes, true) {
            self.in_second_phase.push_back(Task::Constrain(set, Constraint::Escape(origin)));
        }
    }

    pub fn escape_token(&mut self, token: TokenId, origin: Origin) {
        let Token { kind, is_host, has_escaped, prototypes, .. } = self[token];
        if has_escaped || matches!(kind, TokenKind::Unknown | TokenKind::Key(_)) {
            return;
        }
        if let TokenKind::Native(Native::Require(Some(_))) = kind {
            self.openings.push((origin, OpeningKind::Load, self.phase));
        }
        if is_host {
            return;
        }
        self[token].has_escaped = true;
        self[token].origin = origin;
        match kind {
            TokenKind::Function { .. } | TokenKind::Bound { .. } => {
                self.call_from_outside(token, UNKNOWN, origin, HopKind::Escape)
            }
            TokenKind::Getter(function) | TokenKind::Setter(function) => self.escape_token(function, origin),
            _ => {}
        }
        self.escape(prototypes, origin);
        for field in self.fields_of(token) {
            self.expose(field);
        }
    }

    /// Lets unknown code read and write a field of an escaped object.
    pub fn expose(&mut self, field: FieldId) {
        let Field { owner, name, values, .. } = self[field];
        match name {
            IMPLICIT_KEYS => {}
            ALL_KEYS => self.add(values, ANY_STRING),
            ALL_VALUES | NUMBERED_VALUES => self.add(values, UNKNOWN),
            _ if self.key_kind(name) == KeyKind::Prefix => self.add(values, UNKNOWN),
            _ => {
                self.escape(values, self[owner].origin);
                self.add(values, UNKNOWN);
            }
        }
    }

    /// Calls a function with `value` as `this` and as every argument, and lets its result escape.
    fn call_from_outside(&mut self, function: TokenId, value: TokenId, origin: Origin, kind: HopKind) {
        let (result, value) = (self.new_set(), self.alone(value));
        self.escape(result, origin);
        let call = self.new_call(&[], value, result, origin, kind);
        self.pending.push((Constraint::Callee(call, value), function));
    }

    /// Calls [`UNKNOWN`] or [`FOREIGN`]. A function of Node's is taken to call the functions that it is given.
    pub fn call_unknown(&mut self, call: CallId, callee: TokenId, this: SetId) {
        let Call { more, result, origin, is_new, callbacks, .. } = self[call];
        if !is_new {
            self.escape(this, origin);
        }
        if !self.is_first(Derived::ForeignCall, call.0, callee.0) {
            return;
        }
        self.add(result, callee);
        for (index, arg) in (0..).zip([self.args(call), &[more]].concat()) {
            self.escape(arg, origin);
            if callee == FOREIGN
                && self.is_first_phase()
                && callbacks.checked_shr(index).is_some_and(|bits| bits & 1 == 1)
            {
                self.constrain(arg, Constraint::Callback(origin));
            }
        }
    }

    pub fn call_back(&mut self, token: TokenId, origin: Origin) {
        let is_function = matches!(self[token].kind, TokenKind::Function { .. } | TokenKind::Bound { .. });
        if is_function
            && !self[token].is_host
            && self.is_first_phase()
            && self.is_first(Derived::CalledBack, token.0, origin.instance.0)
        {
            self.call_from_outside(token, FOREIGN, origin, HopKind::Callback);
        }
    }

    /// Calls a method that the language may call by itself, such as `toString`.
    pub fn call_implicit(&mut self, object: TokenId, name: TokenId) {
        let (origin, result, unknown) = (self[object].origin, self.new_set(), self.alone(UNKNOWN));
        let is_conversion = self.texts.get(&name).is_some_and(|name| !name.starts_with("@@"));
        let call = self.new_call(&[], if is_conversion { NOTHING } else { unknown }, result, origin, HopKind::Implicit);
        let (access, values) =
            (self.new_access(Access { key: NOTHING, action: Action::Call(call), origin }), self.values(object, name));
        self.constrain(values, Constraint::KnownValue(access, object));
        self.constrain(result, Constraint::Inspect);
    }

    /// Does what printing or serialising a value does: it runs its getters and its methods such as `toJSON`, at any depth.
    pub fn inspect(&mut self, token: TokenId) {
        let is_object =
            matches!(self[token].kind, TokenKind::Object(_) | TokenKind::Arguments(..) | TokenKind::Function { .. });
        let Token { is_host, has_escaped, is_inspected, .. } = self[token];
        if !is_object || is_host || has_escaped || is_inspected {
            return;
        }
        self[token].is_inspected = true;
        for name in self.host.when_inspected.clone() {
            self.call_implicit(token, name);
        }
        // These hold what is in a map, a set or a promise.
        for hidden in ["key", "value"] {
            let name = self.name(&format!("{HIDDEN}{hidden}"));
            let held = self.values(token, name);
            self.constrain(held, Constraint::Inspect);
        }
        let keys = self.values(token, ALL_KEYS);
        self.constrain(keys, Constraint::InspectedKey(token));
    }

    /// Inspects one property of an inspected object.
    pub fn inspect_property(&mut self, object: TokenId, name: TokenId) {
        let (origin, to, values) = (self[object].origin, self.new_set(), self.values(object, name));
        let read =
            self.new_access(Access { key: NOTHING, action: Action::Read { to, mode: ReadMode::Normal }, origin });
        self.constrain(values, Constraint::Value(read, object));
        self.constrain(to, Constraint::Inspect);
    }
}
