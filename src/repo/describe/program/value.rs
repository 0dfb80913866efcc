//! The abstract values that a node may have. The analysis clones and compares them constantly, so both are cheap.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::js::ir::{Atom, NodeId};

/// A node in one of the program's modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeRef {
    /// The index of the module in [`Program::modules`](super::Program::modules).
    pub file: usize,
    pub id: NodeId,
}

impl NodeRef {
    /// Returns another node of the same module.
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
    Text(Atom),
    /// Text with `*` for each unknown part.
    Pattern(Atom),
    /// Any value of a JSON type, such as `"string"`.
    OfType(&'static str),
    /// An array or object from a JSON file.
    Data(Arc<serde_json::Value>),
    /// The text that `JSON.stringify` or a YAML writer makes, in the named format. The node is the data, unless a
    /// replacer changes that.
    Serialised(Option<NodeRef>, Env, &'static str),
    /// An element of `Object.entries(object)`: a key, and the object.
    Entry(Atom, Box<Value>),
    /// An object of the codebase, with the calls in which it was made.
    Object(Object, Env),
    External(Arc<External>),
}

/// An abstract object: something that properties can be stored in, identified by the place that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// An object, array, function or class as it is written.
    Literal(NodeRef),
    /// The result of a call, of which nothing else is known.
    Opaque(NodeRef),
    /// The array that a call such as `map` returns.
    Derived(NodeRef),
    /// Any value of an interface or an array type.
    Typed(NodeRef),
    /// An instance of a class or a constructor function.
    Instance(NodeRef),
    Prototype(NodeRef),
    /// The `module` object of a file.
    Module(usize),
    /// The `exports` object that a file starts with.
    Exports(usize),
    /// What `import * as` gives of a file.
    Namespace(usize),
}

/// A value from a package, from Node or from the language, described by the steps that lead to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct External {
    /// The specifier without `node:`, or the name of the global.
    pub root: Atom,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A property. Its name is `*` where it is computed.
    Member(Atom),
    Call(NodeRef),
    /// A parameter of a function that was passed to the call in the step before.
    CallbackParam {
        function: NodeRef,
        index: usize,
    },
}

/// The calling context: the calls whose arguments are known, from the innermost function outwards.
pub type Env = Option<Arc<Frame>>;

/// One call of a function.
#[derive(Debug, PartialEq, Eq)]
pub struct Frame {
    pub function: NodeRef,
    pub call: NodeRef,
    /// How many arguments come before the first parameter: 1 in `f.call(this, …)`.
    pub skip: usize,
    /// The context in which the arguments are evaluated.
    pub caller: Env,
    /// The context in which the function was made.
    pub outer: Env,
    pub depth: usize,
}

impl Hash for Frame {
    /// The call tells most frames apart, and saves walking the chains of frames.
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.call.hash(state);
    }
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Returns the name of the property that this value selects, if it is a known text or number.
    pub fn as_key(&self) -> Option<Atom> {
        match self {
            Self::Text(name) => Some(name.clone()),
            Self::Number(_) => Some(self.pattern().into()),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// Returns the node of an object, array, function or class that is written in the codebase.
    pub fn literal(&self) -> Option<NodeRef> {
        if let Self::Object(Object::Literal(at), _) = self { Some(*at) } else { None }
    }

    pub fn external(&self) -> Option<&External> {
        if let Self::External(external) = self { Some(external) } else { None }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown | Self::Object(Object::Opaque(_), _))
    }

    /// Returns the abstract object under which the properties that are stored in this value are found.
    pub fn identity(&self) -> Option<Object> {
        match (self, self.external().and_then(|external| external.steps.last())) {
            (Self::Object(object, _), _) => Some(*object),
            (_, Some(Step::Call(call))) => Some(Object::Opaque(*call)),
            _ => None,
        }
    }

    /// Returns the value as text, with `*` for what is not known.
    pub fn pattern(&self) -> String {
        match self {
            Self::Text(text) | Self::Pattern(text) => text.to_string(),
            Self::Number(number) if *number == f64::from(*number as i32) => (*number as i32).to_string(),
            // JavaScript writes other numbers with an exponent.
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
            // A credential in it is masked.
            serde_json::Value::String(text) if text.contains("***") => Self::Pattern(text.as_str().into()),
            serde_json::Value::String(text) => Self::Text(text.as_str().into()),
            _ => Self::Data(Arc::new(value.clone())),
        }
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self::Object(object, None)
    }
}

impl External {
    /// Returns the value of a module or a global.
    pub(super) fn of(root: &str) -> Value {
        let (root, steps) = match root.trim_start_matches("node:") {
            "fs/promises" => ("fs", vec![Step::Member("promises".into())]),
            root => (root, Vec::new()),
        };
        Value::External(Arc::new(Self { root: root.into(), steps }))
    }

    /// Returns the value that one more step leads to. The `default` of a module is taken to be the module.
    pub(super) fn then(&self, step: Step) -> Value {
        const MOST_STEPS: usize = 1_000;
        let is_module = self.steps.is_empty() || self.steps.len() == 1 && self.method() == Some("promises");
        let steps = match step {
            _ if self.steps.len() > MOST_STEPS => return Value::Unknown,
            Step::Member(name) if name == "default" && is_module => self.steps.clone(),
            _ => [&self.steps[..], &[step]].concat(),
        };
        Value::External(Arc::new(Self { root: self.root.clone(), steps }))
    }

    /// Returns the steps as text, such as `express.Router().get`. `^1` is the second parameter of a callback.
    pub fn dotted(&self) -> String {
        self.steps.iter().fold(self.root.to_string(), |text, step| match step {
            Step::Member(name) => text + "." + name,
            Step::Call(_) => text + "()",
            Step::CallbackParam { index, .. } => format!("{text}^{index}"),
        })
    }

    /// Returns the package that it comes from.
    pub fn package(&self) -> &str {
        crate::formats::manifest::naming::split_specifier(&self.root).0
    }

    /// Returns the name of the last step, if that is a property.
    pub fn method(&self) -> Option<&str> {
        if let Some(Step::Member(name)) = self.steps.last() { Some(name) } else { None }
    }

    /// Returns each call among the steps, with the name of the method that it calls or else the empty name.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (&str, NodeRef)> {
        self.steps.iter().enumerate().filter_map(|(index, step)| match (self.steps[..index].last(), step) {
            (Some(Step::Member(name)), Step::Call(call)) => Some((name.as_str(), *call)),
            (_, Step::Call(call)) => Some(("", *call)),
            _ => None,
        })
    }
}
