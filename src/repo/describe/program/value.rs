//! The values that a node may have.

use std::rc::Rc;
use std::sync::Arc;

use crate::js::ir::NodeId;

/// A node of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At {
    pub file: usize,
    pub id: NodeId,
}

impl At {
    /// Another node of the same module.
    pub fn to(self, id: NodeId) -> Self {
        Self { id, ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Unknown,
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    /// Text with `*` for each unknown part.
    Pattern(String),
    /// Any value of a JSON type.
    OfType(&'static str),
    /// An array or object of a JSON file.
    Data(Arc<serde_json::Value>),
    /// The argument of `JSON.stringify` or its kin, unless a replacer changes that; with the format.
    Serialised(Option<At>, Env, &'static str),
    /// One of `Object.entries`: a key, and the object.
    Entry(String, Box<Value>),
    Thing(Thing, Env),
    Outside(Rc<Outside>),
}

/// Something that properties can be stored in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Thing {
    /// An object, array, function or class as it is written.
    Literal(At),
    /// What a call gives, of which nothing else is known.
    Opaque(At),
    /// The array that a call such as `map` gives.
    Derived(At),
    /// Any value of an interface or an array type.
    Typed(At),
    Instance(At),
    Prototype(At),
    /// The `module` of a file, its first `exports`, and what `import * as` gives.
    Module(usize),
    Exports(usize),
    Namespace(usize),
}

/// Something of a package, of Node or of the language, with the way from there to here.
#[derive(Clone, Debug, PartialEq)]
pub struct Outside {
    /// The specifier without `node:`, or the global's name.
    pub root: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `*` where its name is computed.
    Member(String),
    Call(At),
    /// A parameter of a function that the call before it was given.
    Given {
        function: At,
        index: usize,
    },
}

/// The calls whose arguments are known, from the innermost function outwards.
pub type Env = Option<Rc<Frame>>;

#[derive(Debug, PartialEq)]
pub struct Frame {
    pub function: At,
    pub call: At,
    /// The arguments that are no parameters, as in `f.call(this, …)`.
    pub skip: usize,
    pub caller: Env,
    pub outer: Env,
    pub depth: usize,
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn literal(&self) -> Option<At> {
        if let Self::Thing(Thing::Literal(at), _) = self { Some(*at) } else { None }
    }

    pub fn outside(&self) -> Option<&Outside> {
        if let Self::Outside(outside) = self { Some(outside) } else { None }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown | Self::Thing(Thing::Opaque(_), _))
    }

    /// Under which what is stored in it is found.
    pub fn identity(&self) -> Option<Thing> {
        match self {
            Self::Thing(thing, _) => Some(*thing),
            Self::Outside(outside) => {
                if let Some(Step::Call(at)) = outside.steps.last() {
                    Some(Thing::Opaque(*at))
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// As text, with `*` for what is not known.
    pub fn pattern(&self) -> String {
        match self {
            Self::Text(text) | Self::Pattern(text) => text.clone(),
            Self::Number(number) if number.abs() < 1e15 && (*number == 0.0 || number.abs() > 1e-6) => {
                number.to_string()
            }
            Self::Bool(flag) => flag.to_string(),
            _ => "*".to_owned(),
        }
    }

    pub fn of_json(value: &serde_json::Value) -> Self {
        match value {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(flag) => Self::Bool(*flag),
            serde_json::Value::Number(number) => number.as_f64().map_or(Self::Unknown, Self::Number),
            serde_json::Value::String(text) if text.contains("***") => Self::Pattern(text.clone()),
            serde_json::Value::String(text) => Self::Text(text.clone()),
            _ => Self::Data(Arc::new(value.clone())),
        }
    }
}

pub(super) fn sole_text(values: &[Value]) -> Option<String> {
    if let [Value::Text(text)] = values { Some(text.clone()) } else { None }
}

impl Outside {
    pub(super) fn of(root: &str) -> Value {
        match root.trim_start_matches("node:") {
            "fs/promises" => Self { root: "fs".into(), steps: Vec::new() }.then(Step::Member("promises".into())),
            root => Value::Outside(Rc::new(Self { root: root.to_owned(), steps: Vec::new() })),
        }
    }

    pub(super) fn then(&self, step: Step) -> Value {
        match step {
            _ if self.steps.len() > 1_000 => Value::Unknown,
            Step::Member(name) if name == "default" && self.steps.is_empty() => Value::Outside(Rc::new(self.clone())),
            _ => Value::Outside(Rc::new(Self {
                root: self.root.clone(),
                steps: self.steps.iter().cloned().chain([step]).collect(),
            })),
        }
    }

    /// As in `express.Router().get`, where `^1` is the second parameter of a callback.
    pub fn dotted(&self) -> String {
        self.steps.iter().fold(self.root.clone(), |text, step| match step {
            Step::Member(name) => text + "." + name,
            Step::Call(_) => text + "()",
            Step::Given { index, .. } => format!("{text}^{index}"),
        })
    }

    /// The package of its root.
    pub fn package(&self) -> &str {
        crate::formats::manifest::naming::split_specifier(&self.root).0
    }

    /// The last step, if that is a property.
    pub fn method(&self) -> Option<&str> {
        if let Some(Step::Member(name)) = self.steps.last() { Some(name) } else { None }
    }

    /// Each call on the way, with the property that is called.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (&str, At)> {
        self.steps.iter().enumerate().filter_map(|(index, step)| {
            match (step, index.checked_sub(1).map(|before| &self.steps[before])) {
                (Step::Call(at), Some(Step::Member(name))) => Some((name.as_str(), *at)),
                (Step::Call(at), _) => Some(("", *at)),
                _ => None,
            }
        })
    }
}
