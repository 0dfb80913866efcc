//! Abstract values: what the backward evaluation knows about the values that a node may have at run time.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::Site;
use crate::js::ir::{ClassId, FuncId, List, NodeId, VarId};
use crate::limits;
use crate::support::pattern::{Part, Pattern};

/// One possible value of a node.
#[derive(Clone)]
pub(in crate::js) enum Value {
    Unknown,
    /// `undefined`, `null` or `false`.
    Nothing,
    /// The result of reaching a node that is already being evaluated, as in `a = a || b`. It adds nothing to a set of
    /// values, and counts as unknown inside a longer string.
    Cycle,
    /// A string, parts of which may be unknown.
    Text(Pattern),
    Num(f64),
    Bytes(Rc<[u8]>),
    /// A closure: a function of this file, with the environment in which it was created.
    Func(FuncId, Env),
    /// A class of this file, with the environment in which it was created.
    Class(ClassId, Env),
    /// What `new` makes of the class or function that this node defines.
    Instance(NodeId),
    Array(Rc<Array>),
    /// An object literal: its properties, its environment and the first variable that it was assigned to.
    Object(List, Env, Option<VarId>),
    /// The contents of the file or URL with this name.
    Contents(Pattern),
    /// The exports of the module with this specifier, or a part of them.
    Exports(Pattern),
    /// The path that a native loader found.
    Located,
    /// A WASM module that is compiled already.
    Compiled,
}

/// An array whose first items are known by position.
#[derive(Clone, Default)]
pub(in crate::js) struct Array {
    pub items: Vec<Values>,
    /// The values that may follow those items, any number of times. It is empty if the length is known.
    pub more: Values,
}

/// The set of values that a node may have. Past [`limits::VALUE_CHOICES`], further values become unknown.
#[derive(Clone, Default)]
pub(in crate::js) struct Values(SmallVec<[Value; 2]>);

/// The calling context of an evaluation. Without a frame, a parameter stands for the arguments of every caller.
pub(in crate::js) type Env = Option<Rc<Frame>>;

/// One call of a function, which binds its parameters to the arguments of one call site.
pub(in crate::js) struct Frame {
    pub func: FuncId,
    pub site: Site,
    /// The environment in which the arguments are evaluated.
    pub caller: Env,
    /// The environment in which the function was created.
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
            self.insert(value);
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
    /// Returns whether two values are sure to be equal. Those that are costly to compare count as different.
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b))
            | (Self::Contents(a), Self::Contents(b))
            | (Self::Exports(a), Self::Exports(b)) => a == b,
            (Self::Num(a), Self::Num(b)) => a == b,
            (Self::Func(a, None), Self::Func(b, None)) => a == b,
            (Self::Class(a, None), Self::Class(b, None)) => a == b,
            (Self::Instance(a), Self::Instance(b)) => a == b,
            (Self::Object(a, None, x), Self::Object(b, None, y)) => (a, x) == (b, y),
            (Self::Bytes(_) | Self::Func(..) | Self::Class(..) | Self::Array(_) | Self::Object(..), _) => false,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn text(text: &str) -> Self {
        Self::Text(Pattern::text(text))
    }
}

impl Values {
    /// Adds a value, unless the set has it already.
    #[inline]
    pub fn insert(&mut self, value: Value) {
        let value = if self.0.len() < limits::VALUE_CHOICES { value } else { Value::Unknown };
        if !self.0.iter().any(|known| known.is_same(&value)) {
            self.0.push(value);
        }
    }
    /// Removes [`Value::Nothing`] and [`Value::Cycle`]. If no other value is left, the result is unknown.
    pub fn present(self) -> Self {
        let present: SmallVec<_> =
            self.into_iter().filter(|value| !matches!(value, Value::Nothing | Value::Cycle)).collect();
        if present.is_empty() { Value::Unknown.into() } else { Self(present) }
    }

    /// Returns the distinct strings that the values convert to. There is always at least one, which may be unknown.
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

    /// Returns the values as paths or specifiers. Anything but a short string or a `data:` URL becomes unknown.
    pub fn paths(&self) -> Vec<Pattern> {
        let is_path = |value: &Value| match value {
            Value::Text(text) => text.size() <= limits::PATH_BYTES || text.prefix().starts_with("data:"),
            other => matches!(other, Value::Nothing),
        };
        let paths: Self =
            self.iter().map(|value| if is_path(value) { value.clone() } else { Value::Unknown }).collect();
        paths.patterns().iter().map(Pattern::without_home).collect()
    }

    /// Returns the string, if it is the only value and all of it is known.
    pub fn only_text(&self) -> Option<&str> {
        if let [Value::Text(text)] = &self[..] { text.as_text() } else { None }
    }

    pub fn only_number(&self) -> Option<f64> {
        if let [Value::Num(number)] = self[..] { Some(number) } else { None }
    }

    /// Returns an optional string argument: its only text, or `default` if it is omitted.
    pub fn text_or<'a>(&'a self, default: &'a str) -> Option<&'a str> {
        if self.is_nothing() { Some(default) } else { self.only_text() }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self[..], [Value::Nothing])
    }
}
