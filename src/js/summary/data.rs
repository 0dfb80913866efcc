//! The data of a module summary.

use serde::{Deserialize, Serialize};

use crate::record::Position;

/// What a call graph needs to know of one file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ModuleSummary {
    /// The texts behind every [`Operand::Text`] and [`Operand::Global`].
    pub texts: Vec<String>,
    /// The first one is the top level of the file. It has the parameters `exports`, `require` and `module`.
    pub functions: Vec<FunctionSummary>,
    /// The file has `import` or `export`.
    pub is_module: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FunctionSummary {
    pub name: Option<String>,
    /// Its start and its end. A function has none if it is implied, or if its code lies in a string.
    pub span: Option<(Position, Position)>,
    /// The index of the function around it.
    pub parent: u32,
    /// The number of its slots, which hold its variables and temporary values; see [`slot`].
    pub slots: u32,
    pub params: u32,
    /// One bit for each of its first 64 slots that no step reads, so that nothing needs to flow there.
    pub unread_slots: u64,
    /// It is small, and what it does depends on its arguments. Such a function is analysed once for each call of it.
    pub is_helper: bool,
    /// A parameter that it uses as the name of a property. Such a function is analysed once for each name.
    pub key_param: Option<u32>,
    pub steps: Vec<Step>,
    /// The position of each step.
    pub positions: Vec<Position>,
    /// The paths that it builds from the file's own folder or from the working folder.
    pub paths: Vec<NamedPath>,
}

/// A path that code builds. If a part of it is not known, this is the folder before that part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedPath {
    pub base: PathBase,
    pub relative: String,
    pub is_whole: bool,
}

/// The folder that a [`NamedPath`] starts at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathBase {
    OwnFolder,
    WorkingFolder,
}

impl FunctionSummary {
    /// Returns each constant string that it stores or passes on, as the index of the step and the index of the text.
    pub fn strings(&self) -> Vec<(u32, u32)> {
        let mut strings = Vec::new();
        for (index, step) in (0..).zip(&self.steps) {
            let values = match step {
                Step::Move { from: value, .. } | Step::Write { value, .. } => std::slice::from_ref(value),
                Step::Call(call) => &call.args,
                _ => continue,
            };
            for value in values {
                if let Operand::Text(text) = value {
                    strings.push((index, *text));
                }
            }
        }
        strings
    }
}

/// The slots that every function has. Its parameters follow them, and then its other values.
pub mod slot {
    pub const THIS: u32 = 0;
    pub const RESULT: u32 = 1;
    /// The arguments past the last parameter.
    pub const MORE: u32 = 2;
    pub const FIRST_PARAM: u32 = 3;
}

/// The first character of a text that stands for every string which starts with the rest of that text.
pub const PREFIX: char = '\u{1}';
/// The text that stands for every string which is no plausible name: one that is long, or is a phrase.
pub const OTHER_TEXT: &str = " ";
/// The first character of the names of properties that only models can see, such as the value of a promise.
pub const HIDDEN: char = '\0';

/// A value that a step reads, or the place that it writes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operand {
    /// `undefined` or `null`. As a target it means that the result is not used.
    Nothing,
    /// A value that nothing is known of.
    Unknown,
    /// A value of Node's own, such as a socket. Only models have it.
    Foreign,
    AnyString,
    /// Any number or boolean.
    AnyNumber,
    /// A string, or a number that names a module of a bundle, by its index in [`ModuleSummary::texts`].
    Text(u32),
    /// A global variable, by the index of its name.
    Global(u32),
    GlobalObject,
    /// The object that holds the exports of an ES module.
    Exports,
    /// A slot of this function, or of the one that lies `up` levels around it.
    Slot {
        up: u16,
        index: u32,
    },
}

/// One thing that a function does with values.
#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    Move {
        to: Operand,
        from: Operand,
    },
    /// Moves `value` only if `given` stays without any value, as an argument that is left out does.
    Unless {
        to: Operand,
        given: Operand,
        value: Operand,
    },
    /// Makes an object. No other step writes to `to`.
    Allocate {
        to: Operand,
        kind: ObjectKind,
    },
    /// Makes a closure of the function with this index. No other step writes to `to`.
    Closure {
        to: Operand,
        function: u32,
    },
    /// Makes a symbol that differs from all others.
    Symbol {
        to: Operand,
    },
    /// Turns each function into a getter or a setter, which can then be the value of a property.
    Accessor {
        to: Operand,
        function: Operand,
        is_setter: bool,
    },
    Read {
        to: Operand,
        object: Operand,
        key: Operand,
        mode: ReadMode,
    },
    Write {
        object: Operand,
        key: Operand,
        value: Operand,
        mode: WriteMode,
    },
    /// `to[key] = from[key]`, with the same key on both sides. With `descriptors`, getters and setters are copied, and not run.
    Copy {
        to: Operand,
        from: Operand,
        key: Operand,
        descriptors: bool,
    },
    /// Gives the names of an object's properties.
    Keys {
        to: Operand,
        object: Operand,
    },
    /// Gives the elements of an array or any other iterable.
    Elements {
        to: Operand,
        object: Operand,
    },
    Await {
        to: Operand,
        value: Operand,
    },
    Call(Box<Call>),
    /// `import`, which gives the namespace of a module.
    Import {
        to: Operand,
        specifier: Operand,
    },
    /// The value goes to code that is not understood.
    Escape(Operand),
    /// The value is printed or serialised, which runs its getters and those of everything in it.
    Inspect(Operand),
    /// Unknown text is evaluated here.
    Evaluate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ObjectKind {
    Plain,
    /// An array, all of whose elements are kept together.
    Array,
    /// A bundle's array of modules, whose elements are kept apart.
    Table,
    /// The arguments of the current function from this position on, in an array that is never changed.
    Arguments(u32),
    Promise,
    Iterator,
    Regex,
}

/// What a read gives for a property that has accessors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReadMode {
    /// The value, or the result of the getter.
    Normal,
    /// The three parts of the property's descriptor.
    Value,
    Getter,
    Setter,
    /// The value and the accessors themselves.
    Descriptor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WriteMode {
    /// An assignment, which may run a setter.
    Assign,
    /// A definition, which runs no setter.
    Define,
    /// A definition that is part of making the object, so that the property always hides those of the prototypes.
    Initialize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub to: Operand,
    pub callee: Callee,
    pub args: Box<[Operand]>,
    /// Any number of further arguments may have this value.
    pub more: Operand,
    pub is_new: bool,
    /// One bit for each of the first arguments that is written as a callback. A foreign function is taken to call those.
    pub callbacks: u8,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Callee {
    Value { function: Operand, this: Operand },
    Method { object: Operand, key: Operand },
}
