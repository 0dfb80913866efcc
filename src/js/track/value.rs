//! The values that a node may have, as far as the file tells.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::Site;
use crate::js::ir::{FuncId, List, VarId};
use crate::limits;
use crate::support::pattern::{Part, Pattern};

#[derive(Clone)]
pub(in crate::js) enum Value {
    Unknown,
    /// `undefined`, `null` or `false`.
    Nothing,
    /// The value that is being worked out: alone it adds nothing, inside a longer text it is unknown.
    Again,
    Text(Pattern),
    Num(f64),
    Bytes(Rc<[u8]>),
    Func(FuncId, Env),
    Array(Rc<Array>),
    /// An object literal, and the variable that first held it.
    Object(List, Env, Option<VarId>),
    /// What the file or URL holds.
    Contents(Pattern),
    /// What the module exports, or a part of that.
    Exports(Pattern),
    /// The path that a native loader found.
    Located,
    /// A WASM module that is compiled already.
    Compiled,
}

#[derive(Clone, Default)]
pub(in crate::js) struct Array {
    pub items: Vec<Values>,
    /// What may follow the items, any number of times.
    pub more: Values,
}

/// The values that a node may have.
#[derive(Clone, Default)]
pub(in crate::js) struct Values(SmallVec<[Value; 2]>);

/// The calls whose arguments are known.
pub(in crate::js) type Env = Option<Rc<Frame>>;

pub(in crate::js) struct Frame {
    pub func: FuncId,
    pub site: Site,
    /// Where the arguments are worked out.
    pub caller: Env,
    /// Where the function was made.
    pub outer: Env,
}

impl From<Value> for Values {
    fn from(value: Value) -> Self {
        Self(smallvec![value])
    }
}

impl From<Pattern> for Values {
    fn from(text: Pattern) -> Self {
        Value::Text(text).into()
    }
}

impl IntoIterator for Values {
    type Item = Value;
    type IntoIter = smallvec::IntoIter<[Value; 2]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl std::ops::Deref for Values {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl Extend<Value> for Values {
    fn extend<T: IntoIterator<Item = Value>>(&mut self, values: T) {
        for value in values {
            let value = if self.0.len() < limits::VALUE_CHOICES { value } else { Value::Unknown };
            if !self.0.iter().any(|known| known.is_same(&value)) {
                self.0.push(value);
            }
        }
    }
}

impl FromIterator<Value> for Values {
    fn from_iter<T: IntoIterator<Item = Value>>(values: T) -> Self {
        let mut all = Self::default();
        all.extend(values);
        all
    }
}

impl Value {
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b))
            | (Self::Contents(a), Self::Contents(b))
            | (Self::Exports(a), Self::Exports(b)) => a == b,
            (Self::Num(a), Self::Num(b)) => a == b,
            (Self::Func(a, None), Self::Func(b, None)) => a == b,
            (Self::Object(a, None, x), Self::Object(b, None, y)) => (a, x) == (b, y),
            (Self::Bytes(_) | Self::Func(..) | Self::Array(_) | Self::Object(..), _) => false,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn text(text: &str) -> Self {
        Self::Text(Pattern::text(text))
    }
}

impl Values {
    /// Without the values that stand for no value. Where no other is left, it is unknown.
    pub fn present(self) -> Self {
        let present: SmallVec<_> =
            self.into_iter().filter(|value| !matches!(value, Value::Nothing | Value::Again)).collect();
        if present.is_empty() { Value::Unknown.into() } else { Self(present) }
    }

    /// Each value as it would be inside a longer text.
    pub fn patterns(&self) -> Vec<Pattern> {
        let mut patterns = Vec::new();
        for value in self.iter() {
            let pattern = match value {
                Value::Nothing => continue,
                Value::Text(text) => text.clone(),
                Value::Num(number) => Pattern::text(&number.to_string()),
                Value::Bytes(bytes) => Pattern::text(&String::from_utf8_lossy(bytes)),
                _ => Part::Unknown.into(),
            };
            if !patterns.contains(&pattern) {
                patterns.push(pattern);
            }
        }
        if patterns.is_empty() { vec![Part::Unknown.into()] } else { patterns }
    }

    /// Each value as a path or a specifier. Bytes and long texts are neither.
    pub fn paths(&self) -> Vec<Pattern> {
        let is_path = |value: &Value| match value {
            Value::Text(text) => text.size() <= limits::PATH_BYTES || text.prefix().starts_with("data:"),
            other => matches!(other, Value::Nothing),
        };
        self.iter()
            .map(|value| if is_path(value) { value.clone() } else { Value::Unknown })
            .collect::<Self>()
            .patterns()
    }

    /// The text, if that is the only value and all of it is known.
    pub fn only_text(&self) -> Option<&str> {
        if let [Value::Text(text)] = &self[..] { text.as_text() } else { None }
    }

    pub fn only_number(&self) -> Option<f64> {
        if let [Value::Num(number)] = self[..] { Some(number) } else { None }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self[..], [Value::Nothing])
    }
}
