//! A file as a plain tree with its places, for those who must cite it. Unlike `graph`, it keeps conditions, throws and types.

mod build;
mod census;
mod expression;
mod function;
mod module;
mod shape;
mod types;

use std::ops::{Index, Range};

pub use shape::Guard;

use super::{Dialect, parse, stack};
use crate::record::Problem;

/// Nodes are numbered after their children, so those under one lie side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VarId(u32);

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    span: Range<u32>,
    pub parent: Option<Id>,
    /// The innermost function around it.
    pub function: Option<Id>,
    first: Id,
}

#[derive(Debug)]
pub enum Kind {
    /// Anything whose value is not followed.
    Other,
    /// A string literal, or the text of JSX.
    Text(Box<str>),
    /// Text that is no literal of its own: a property's name, or a piece of a template.
    Name(Box<str>),
    Number(f64),
    Bool(bool),
    Null,
    Undefined,
    Regex,
    Template(Vec<Id>),
    /// A JSX element.
    Markup,
    Read(VarId),
    This,
    Super,
    /// The module that a literal names.
    Import {
        specifier: Box<str>,
        is_require: bool,
    },
    Member {
        object: Id,
        key: Id,
    },
    Call {
        callee: Id,
        args: Vec<Id>,
        is_new: bool,
    },
    Await(Id),
    Spread(Id),
    Array(Vec<Id>),
    /// Of [`Kind::Prop`] and [`Kind::Spread`]; also an interface.
    Object(Vec<Id>),
    Prop {
        key: Id,
        value: Id,
        form: Form,
        is_static: bool,
    },
    Function(Box<Function>),
    Class {
        parent: Option<Id>,
        members: Vec<Id>,
    },
    /// It belongs to its parent.
    Decorator(Id),
    Binary {
        op: &'static str,
        left: Id,
        right: Id,
    },
    Unary {
        op: &'static str,
        operand: Id,
    },
    /// `if`, or `?:`.
    Choice {
        test: Id,
        yes: Id,
        no: Option<Id>,
    },
    /// The default in a pattern or a parameter.
    Default {
        value: Id,
        fallback: Id,
    },
    Write {
        var: VarId,
        value: Id,
    },
    /// `target` is a [`Kind::Member`].
    Store {
        target: Id,
        value: Id,
    },
    Param(usize),
    /// Any element, as `for … of` gives them.
    Element(Id),
    /// Any key, as `for … in` gives them.
    Key(Id),
    /// What a `catch` takes.
    Caught,
    Return(Id),
    Throw(Id),
    Try {
        block: Id,
        handler: Option<Id>,
    },
    Switch(Id),
    Case(Option<Id>),
    Loop,
    Typed {
        value: Id,
        ty: Id,
    },
    /// A type such as `string`.
    Keyword(&'static str),
    /// The type of an array.
    ListOf(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    Optional,
    Getter,
    Setter,
    /// Only its class may use it.
    Private,
}

#[derive(Debug, Default)]
pub struct Function {
    pub params: Vec<Parameter>,
    pub is_async: bool,
    pub is_generator: bool,
    pub is_arrow: bool,
    pub returns: Vec<Id>,
    pub return_type: Option<Id>,
}

#[derive(Debug)]
pub struct Parameter {
    /// Its [`Kind::Param`], whose text is the name or the pattern.
    pub node: Id,
    pub ty: Option<Id>,
    pub default: Option<Id>,
    pub is_rest: bool,
    pub is_optional: bool,
    pub decorators: Vec<Id>,
}

#[derive(Debug, Default)]
pub struct Var {
    /// Empty for one that only holds a value while a pattern takes it apart.
    pub name: Box<str>,
    pub is_global: bool,
    /// Its [`Kind::Write`] nodes.
    pub writes: Vec<Id>,
    pub reads: Vec<Id>,
    /// The interface or type of that name.
    pub ty: Option<Id>,
}

#[derive(Debug, Default)]
pub struct Outline {
    nodes: Vec<Node>,
    vars: Vec<Var>,
    pub is_module: bool,
    /// The names that an ES module exports, each with its value.
    pub exports: Vec<(String, Id)>,
    /// The [`Kind::Import`] of each `export *`.
    pub stars: Vec<Id>,
    /// Where each string, template and regular expression starts, by a count of its own.
    pub literals: Vec<usize>,
    /// A fault that the parser read past by guessing.
    pub fault: Option<Problem>,
}

impl Index<Id> for Outline {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Index<VarId> for Outline {
    type Output = Var;

    fn index(&self, id: VarId) -> &Var {
        &self.vars[id.0 as usize]
    }
}

impl Node {
    /// Byte offsets in the text.
    pub fn span(&self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }
}

/// Call it on a thread with a stack of [`crate::limits::WORKER_STACK_BYTES`].
pub fn outline(text: &str, dialect: Dialect) -> Result<Outline, Problem> {
    stack::start();
    let parsed = parse::parse(text, dialect, 0)?;
    Ok(Outline { literals: census::literals(&parsed.program), fault: parsed.fault, ..build::build(&parsed.program) })
}
