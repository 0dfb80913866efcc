//! The data of the IR: flat tables of nodes, variables, functions, classes and regions that refer to each other by id.

use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use swc_atoms::Atom;
use swc_ecma_ast::{BinaryOp, UnaryOp};

/// How much of the source the IR keeps. A scan pays only for what it reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// The flow of values, with every function, class, import and export. Constant code that is given to `eval` is
    /// lowered in place.
    #[default]
    Values,
    /// Also what a call graph needs: `await`, a node for each primitive result, so that no node always means an unknown value, and
    /// the read in `a.b += c`.
    Calls,
    /// Also every mention of a name, in tests and types too, and where each name is written.
    Names,
    /// Also conditions, operators, throws and the shapes of types. The nodes then form a tree that mirrors the syntax.
    Full,
    /// Also what it takes to run the code: the parts of loops, `break` and `continue`, and assignments such as `a++` and `a += b`.
    Steps,
}

/// The IR of one file.
#[derive(Debug, Default)]
pub struct Ir {
    pub detail: Detail,
    pub nodes: Vec<Node>,
    pub vars: Vec<Var>,
    /// The first one stands for the top level of the file.
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    pub regions: Vec<Region>,
    /// The storage behind every [`List`].
    pub operands: Vec<NodeId>,
    /// The storage behind every [`Kind::Bytes`].
    pub byte_arrays: Vec<Vec<u8>>,
    /// The variables that the file uses without declaring them.
    pub globals: Vec<VarId>,
    /// Every [`Kind::Import`] and [`Kind::DynamicImport`].
    pub imports: Vec<NodeId>,
    /// Every [`Kind::Export`] and [`Kind::ExportAll`] of the file itself, but not those of a namespace in it.
    pub exports: Vec<NodeId>,
    /// The calls of `eval` and `Function` whose code is part of this IR.
    pub inlined: Vec<NodeId>,
    /// With [`Detail::Calls`]: the branches that never run under Node's CommonJS loader, such as those of a UMD header.
    pub dead: Vec<Range<NodeId>>,
    /// With [`Detail::Values`]: the branches that run only for some values of a variable.
    pub guards: FxHashMap<VarId, Vec<Guard>>,
    /// For each node, the offset of the name that it reads or writes. Empty with [`Detail::Values`].
    pub(super) name_offsets: Vec<u32>,
    /// For each node, the first node of its subtree. Filled only with [`Detail::Full`].
    pub(super) subtree_starts: Vec<NodeId>,
    /// The syntax tree went deeper than the stack allows, so parts of it are missing here.
    pub too_deep: bool,
    /// The file has `import`, `export` or `import.meta`.
    pub is_module: bool,
}

/// Defines an id type that indexes one table of the IR.
macro_rules! table {
    ($id:ident, $item:ty, $field:ident) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl Index<$id> for Ir {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Ir {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0 as usize]
            }
        }
    };
}

table!(NodeId, Node, nodes);
table!(VarId, Var, vars);
table!(FuncId, Function, functions);
table!(ClassId, Class, classes);
table!(RegionId, Region, regions);

impl NodeId {
    /// No node. As an operand it is an unknown value or a part that is absent. As a parent it means "unused".
    pub const NONE: Self = Self(0);
    /// The shared node for `undefined`. Without [`Detail::Full`] it also stands for `null` and `false`.
    pub const UNDEFINED: Self = Self(1);

    /// Returns the id, unless it is one of the two shared nodes, which have no place in the source.
    pub fn get(self) -> Option<Self> {
        (self > Self::UNDEFINED).then_some(self)
    }
}

impl FuncId {
    pub const TOP_LEVEL: Self = Self(0);
}

impl RegionId {
    /// The region of writes that happen before any code runs, such as those of function declarations.
    pub const HOISTED: Self = Self(0);
}

/// A list of nodes, stored as a run of [`Ir::operands`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct List {
    pub start: u32,
    pub len: u32,
}

impl List {
    /// Returns the list without its first `count` items.
    pub fn skip(self, count: u32) -> Self {
        let count = count.min(self.len);
        Self { start: self.start + count, len: self.len - count }
    }
}

impl Index<List> for Ir {
    type Output = [NodeId];

    fn index(&self, list: List) -> &[NodeId] {
        &self.operands[list.start as usize..][..list.len as usize]
    }
}

/// The name under which `export = value` and `module.exports = value` export their value.
pub const WHOLE_EXPORT: &str = "=";

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    /// The node that uses this one's value. With [`Detail::Full`], an unused node has the one around it here.
    pub parent: NodeId,
    /// The innermost function around the node.
    pub function: FuncId,
    /// Byte offsets in the file. Code from an evaluated string has the offset of the call that evaluates it.
    pub start: u32,
    pub end: u32,
}

impl Node {
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug)]
pub enum Kind {
    /// A value that nothing is known of.
    Unknown,
    Undefined,
    Bool(bool),
    Number(f64),
    /// A string literal, a template without expressions, or the text of JSX.
    String(Atom),
    /// Text that is no literal of its own: the name of a property, or a piece of a template.
    Name(Atom),
    /// A long array of numbers from -128 to 255, as an index into [`Ir::byte_arrays`].
    Bytes(u32),
    Regex {
        source: Atom,
        global: bool,
        ignore_case: bool,
    },
    /// A read of a variable or of `this`. The reads of one variable form a linked list through `previous`.
    Read {
        var: VarId,
        previous: NodeId,
        region: RegionId,
    },
    /// `super`. Its operand is the superclass, or [`NodeId::NONE`] outside a derived class.
    Super(NodeId),
    /// A read of a property whose name is written out: `a.b` or `a['b']`.
    Member {
        object: NodeId,
        name: Atom,
    },
    /// A read of a property with a computed name.
    Index {
        object: NodeId,
        key: NodeId,
    },
    /// A call, `new` or a tagged template.
    Call {
        callee: NodeId,
        args: List,
        is_new: bool,
    },
    Concat {
        parts: List,
        form: ConcatForm,
    },
    /// One of two values: `a ? b : c`, `a || b`, `a ?? b` or a default. [`Detail::Full`] tells those apart instead.
    Either(NodeId, NodeId),
    Array(List),
    /// An object literal, of [`Kind::Prop`], [`Kind::ComputedProp`] and [`Kind::Spread`] nodes.
    Object(List),
    /// A member of an object literal or a class.
    Prop {
        name: Atom,
        value: NodeId,
        modifiers: Modifiers,
    },
    ComputedProp {
        key: NodeId,
        value: NodeId,
        modifiers: Modifiers,
    },
    /// The value of a property that has this function as its getter.
    Getter(NodeId),
    /// The value of a property that has this function as its setter.
    Setter(NodeId),
    Spread(NodeId),
    /// What `...rest` in a pattern takes from an object or an array.
    Rest {
        source: NodeId,
        of_array: bool,
    },
    /// Any element of the operand, as `for … of` gives them.
    Element(NodeId),
    /// Any key of the operand, as `for … in` gives them.
    Key(NodeId),
    Function(FuncId),
    Class(ClassId),
    /// A decorator. Its parent is the class or member that it decorates.
    Decorator(NodeId),
    Param {
        func: FuncId,
        index: u32,
    },
    /// `arguments`, or a rest parameter that starts at the position `from`.
    Arguments {
        func: FuncId,
        from: u32,
    },
    /// The module that a declaration imports. It is `erased` if TypeScript uses its names as types only.
    Import {
        specifier: Atom,
        form: ImportForm,
        erased: bool,
    },
    /// `import(…)`.
    DynamicImport(NodeId),
    Export {
        name: Atom,
        value: NodeId,
    },
    /// `export * from …`. Its operand is the [`Kind::Import`].
    ExportAll(NodeId),
    /// An assignment to a variable. Its value is the assigned one.
    Write {
        var: VarId,
        value: NodeId,
        region: RegionId,
    },
    /// An assignment to a property. Its value is the assigned one.
    Store {
        object: NodeId,
        key: NodeId,
        value: NodeId,
    },
    Return(NodeId),
    Yield(NodeId),
    /// Its operand goes where the IR does not follow it: into a `throw`, a `with` or a JSX element.
    Escape(NodeId),

    /// It appears only with [`Detail::Calls`] and [`Detail::Full`].
    Await(NodeId),

    // These kinds appear only from `Detail::Full` on.
    Null,
    Unary {
        op: UnaryOp,
        operand: NodeId,
    },
    /// Any binary operator but `+`, which is a [`Kind::Concat`].
    Binary {
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
    },
    /// `a, b`. Its operand is the last expression.
    Sequence(NodeId),
    /// An `if` statement or `a ? b : c`.
    If {
        test: NodeId,
        then: NodeId,
        otherwise: NodeId,
    },
    /// A value with the default of its pattern or parameter.
    Default {
        value: NodeId,
        fallback: NodeId,
    },
    /// Statements that belong together, such as one branch of an `if`.
    Block,
    Loop,
    Switch(NodeId),
    /// One `case` with its label, or `default` with none.
    Case(Option<NodeId>),
    Throw(NodeId),
    Try {
        block: NodeId,
        handler: NodeId,
    },
    /// The value that a `catch` receives.
    Caught,
    Jsx,
    /// A value with the type that the code states for it.
    Typed {
        value: NodeId,
        ty: NodeId,
    },
    PrimitiveType(Primitive),
    /// The type of an array. Its operand is the type of the elements.
    ArrayType(NodeId),
    UnionType(List),

    // The remaining kinds appear only with `Detail::Steps`.
    /// The rounds of a loop. Each runs a test before the body, and a test or an update after it. Both may be absent.
    Repeat {
        before: Option<NodeId>,
        body: NodeId,
        after: Option<NodeId>,
        after_is_test: bool,
    },
    Break,
    Continue,
    /// `target op= operand`, or `target++` with the operand 1. The target is a read of a variable or a property.
    Update {
        target: NodeId,
        op: BinaryOp,
        operand: NodeId,
        gives_old: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConcatForm {
    /// `a + b + c`, which may also add numbers.
    Sum,
    /// `a += b`. The first part is the target's old value.
    Append,
    Template,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub is_static: bool,
    /// TypeScript's `private` or `protected`.
    pub is_private: bool,
    /// The `?` of a property in a type.
    pub is_optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportForm {
    Static,
    /// TypeScript's `import x = require()`.
    Require,
    Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    String,
    Number,
    Boolean,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VarRole {
    /// A name that the file declares as a value, and perhaps as a type too.
    Declared,
    /// A name that the file declares only as a type.
    Type,
    Global,
    /// The `this` that some functions share, with their class if they have one.
    This(Option<ClassId>),
    /// It has no name, and holds a value that is needed several times.
    #[default]
    Temporary,
}

#[derive(Debug, Default)]
pub struct Var {
    pub name: Atom,
    pub role: VarRole,
    /// The function that declares it.
    pub func: FuncId,
    /// The offset of its name in its first declaration.
    pub declared_at: u32,
    /// It is declared in the outermost scope of the file.
    pub is_top_level: bool,
    /// The head of its list of reads; see [`Ir::reads`].
    pub last_read: NodeId,
    pub writes: SmallVec<[NodeId; 2]>,
    /// For a constructor function: the `this` that it shares with the methods on its prototype.
    pub instance: Option<VarId>,
    /// Code outside the file can see it, because it is exported, global or `this`.
    pub shared: bool,
    /// It is used as a value, even if only in a test or in arithmetic.
    pub mentioned: bool,
    /// With [`Detail::Full`]: the interface or type alias of this name.
    pub ty: NodeId,
}

/// A function, method, accessor or constructor.
#[derive(Debug, Default)]
pub struct Function {
    /// The name in its own declaration, if it has one. [`Ir::function_name`] also looks at what it is assigned to.
    pub name: Option<Atom>,
    /// Its [`Kind::Function`] node, which has its whole span and comes after its body.
    pub node: NodeId,
    /// The first node of its parameters and body.
    pub start: NodeId,
    /// Its [`Kind::Param`] nodes.
    pub params: List,
    /// Its [`Kind::Arguments`] nodes.
    pub arguments: SmallVec<[NodeId; 1]>,
    /// Its [`Kind::Return`] nodes.
    pub returns: SmallVec<[NodeId; 2]>,
    /// The variable for its `this`, if it is shared with other functions or used. An arrow function has none.
    pub this: Option<VarId>,
    pub is_arrow: bool,
    /// It is strict-mode code. Otherwise a plain call gives it the global object as `this`.
    pub is_strict: bool,
    pub is_async: bool,
    pub is_generator: bool,
    /// With [`Detail::Full`]: its parameters as they are written.
    pub signature: Vec<Parameter>,
    /// With [`Detail::Full`]: the result type that it states.
    pub return_type: NodeId,
}

#[derive(Debug)]
pub struct Parameter {
    /// Its [`Kind::Param`] or [`Kind::Arguments`], whose span is the name or the pattern.
    pub node: NodeId,
    pub ty: Option<NodeId>,
    pub default: Option<NodeId>,
    pub is_rest: bool,
    pub is_optional: bool,
    pub decorators: Vec<NodeId>,
}

#[derive(Debug, Default)]
pub struct Class {
    /// The name in its own declaration, if it has one.
    pub name: Option<Atom>,
    /// Its [`Kind::Class`] node.
    pub node: NodeId,
    /// What it extends, or [`NodeId::NONE`].
    pub superclass: NodeId,
    /// The [`Kind::Function`] of its constructor, or [`NodeId::NONE`] if it declares none.
    pub constructor: NodeId,
    /// Its [`Kind::Prop`] and [`Kind::ComputedProp`] nodes. The constructor is among them.
    pub members: List,
    /// The variable for `this` in all its members.
    pub this: VarId,
}

/// Nodes that run one after the other once the first does: a function's body, a branch or a loop.
#[derive(Debug, Default)]
pub struct Region {
    pub func: FuncId,
    /// The region around it in the same function, or [`RegionId::HOISTED`] if there is none.
    pub parent: RegionId,
    pub nodes: Range<NodeId>,
    /// For the first of two alternative branches: where the second one ends.
    pub alternative_end: NodeId,
    pub repeats: bool,
    /// The region runs only where this variable is `undefined`.
    pub only_if_undefined: Option<VarId>,
}

/// A branch of a function that runs only if a test of a string variable has this outcome.
#[derive(Debug)]
pub struct Guard {
    pub nodes: Range<NodeId>,
    pub func: FuncId,
    pub test: TextTest,
    pub outcome: bool,
}

#[derive(Clone, Debug)]
pub enum TextTest {
    Equals(Atom),
    StartsWith(Atom),
    EndsWith(Atom),
    Contains(Atom),
}

impl Guard {
    /// Returns whether the branch runs when the variable has this value.
    pub fn admits(&self, value: &str) -> bool {
        let outcome = match &self.test {
            TextTest::Equals(text) => value == &**text,
            TextTest::StartsWith(text) => value.starts_with(&**text),
            TextTest::EndsWith(text) => value.ends_with(&**text),
            TextTest::Contains(text) => value.contains(&**text),
        };
        outcome == self.outcome
    }
}
