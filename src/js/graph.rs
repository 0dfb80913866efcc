//! A file as a graph of the places that values flow through. It holds no statement, type or arithmetic.
//!
//! A node knows its operands and the one node that uses it, so a value can be followed both ways.
//! Nodes are numbered in the order in which they would run.

use std::ops::{Index, IndexMut, Range};

use smallvec::SmallVec;
use swc_atoms::Atom;

macro_rules! table {
    ($id:ident, $item:ty, $field:ident) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(super) struct $id(pub u32);

        impl Index<$id> for Graph {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Graph {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0 as usize]
            }
        }
    };
}

table!(NodeId, Node, nodes);
table!(VarId, Var, vars);
table!(FuncId, Func, funcs);
table!(RegionId, Region, regions);

impl NodeId {
    /// A value that nothing is known of; as a parent, that the value is not used.
    pub const NONE: Self = Self(0);
    /// `undefined`, `null` or `false`.
    pub const NOTHING: Self = Self(1);
}

/// A run of [`Graph::operands`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct List {
    pub start: u32,
    pub len: u32,
}

impl List {
    pub fn skip(self, count: u32) -> Self {
        let count = count.min(self.len);
        Self { start: self.start + count, len: self.len - count }
    }
}

#[derive(Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub parent: NodeId,
    /// Byte offset in the file.
    pub at: u32,
}

#[derive(Debug)]
pub(super) enum Kind {
    Unknown,
    Nothing,
    Str(Atom),
    Num(f64),
    /// A long array of numbers from -128 to 255, as a place in [`Graph::byte_arrays`].
    Bytes(u32),
    Regex {
        source: Atom,
        global: bool,
        ignore_case: bool,
    },
    /// A read of a variable; `next` is the read before it.
    Read {
        var: VarId,
        next: NodeId,
        region: RegionId,
    },
    Member {
        object: NodeId,
        name: Atom,
    },
    Index {
        object: NodeId,
        key: NodeId,
    },
    Call {
        callee: NodeId,
        args: List,
    },
    Concat {
        parts: List,
        template: bool,
    },
    /// `a ? b : c`, `a || b` or `a ?? b`.
    Either(NodeId, NodeId),
    Array(List),
    /// Of [`Kind::Prop`] and [`Kind::Spread`]. A computed key spreads an unknown value.
    Object(List),
    Prop {
        name: Atom,
        value: NodeId,
    },
    Spread(NodeId),
    /// Any element, as `for … of` gives them.
    Element(NodeId),
    /// Any key, as `for … in` gives them.
    Key(NodeId),
    Func(FuncId),
    Param {
        func: FuncId,
        index: u32,
    },
    /// `arguments`, or a rest parameter that starts at `from`.
    Arguments {
        func: FuncId,
        from: u32,
    },
    /// The module that a declaration imports; `erased` if TypeScript uses its names as types only.
    Import {
        specifier: Atom,
        form: ImportForm,
        erased: bool,
    },
    /// `import(…)`.
    DynamicImport(NodeId),
    /// Gives a variable a value, and is that value.
    Write {
        var: VarId,
        value: NodeId,
        region: RegionId,
    },
    /// Gives a property a value, and is that value.
    Store {
        object: NodeId,
        key: NodeId,
        value: NodeId,
    },
    Return {
        func: FuncId,
        value: NodeId,
    },
    /// Its operand goes where this file cannot follow: it is exported, thrown or yielded.
    Escape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ImportForm {
    Static,
    /// `import x = require()`.
    Require,
    Type,
}

#[derive(Debug, Default)]
pub(super) struct Var {
    pub name: Atom,
    /// The function that declares it.
    pub func: FuncId,
    pub last_read: NodeId,
    pub writes: SmallVec<[NodeId; 2]>,
    /// What `this` is in this variable's function and in the methods on its prototype.
    pub instance: Option<VarId>,
    /// The file does not declare it.
    pub global: bool,
    /// Other code can see it: it is exported, or it is `this`.
    pub shared: bool,
    /// It is mentioned as a value, even if only in a test or in arithmetic.
    pub mentioned: bool,
}

/// A function. The first is the file itself.
#[derive(Debug, Default)]
pub(super) struct Func {
    /// Its [`Kind::Func`], which comes after its body.
    pub node: NodeId,
    /// The first node of its body.
    pub start: NodeId,
    /// Its [`Kind::Param`] nodes.
    pub params: List,
    /// Its [`Kind::Arguments`] nodes.
    pub arguments: SmallVec<[NodeId; 1]>,
    pub returns: SmallVec<[NodeId; 2]>,
}

/// Nodes that run one after the other once the first does: a function's body, a branch or a loop.
/// The first region is outside time; hoisted functions are written there.
#[derive(Debug, Default)]
pub(super) struct Region {
    pub func: FuncId,
    pub parent: RegionId,
    pub nodes: Range<NodeId>,
    /// Where the branch that runs instead of this one ends.
    pub rival_end: NodeId,
    pub repeats: bool,
    /// It runs only where this variable is `undefined`.
    pub without: Option<VarId>,
}

#[derive(Debug, Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub vars: Vec<Var>,
    pub funcs: Vec<Func>,
    pub regions: Vec<Region>,
    pub operands: Vec<NodeId>,
    pub byte_arrays: Vec<Vec<u8>>,
    pub globals: Vec<VarId>,
    /// Every [`Kind::Import`] and [`Kind::DynamicImport`].
    pub imports: Vec<NodeId>,
    /// Calls of `eval` and `Function` whose code is part of this graph.
    pub inlined: Vec<NodeId>,
    /// The syntax tree went deeper than the stack allows, so parts of it are missing here.
    pub too_deep: bool,
    /// It has `import`, `export` or `import.meta`.
    pub is_module: bool,
}

impl Index<List> for Graph {
    type Output = [NodeId];

    fn index(&self, list: List) -> &[NodeId] {
        &self.operands[list.start as usize..][..list.len as usize]
    }
}

impl Graph {
    pub fn kind(&self, node: NodeId) -> &Kind {
        &self[node].kind
    }

    pub fn ids(&self, nodes: Range<NodeId>) -> impl Iterator<Item = (NodeId, &Kind)> {
        (nodes.start.0..)
            .map(NodeId)
            .zip(self.nodes[nodes.start.0 as usize..nodes.end.0 as usize].iter().map(|node| &node.kind))
    }

    pub fn all(&self) -> impl Iterator<Item = (NodeId, &Kind)> {
        self.ids(NodeId::NONE..NodeId(self.nodes.len() as u32))
    }

    /// The nodes of a function, if it has at most `most`.
    pub fn small_body(&self, func: FuncId, most: u32) -> impl Iterator<Item = (NodeId, &Kind)> {
        let Func { start, node, .. } = self[func];
        self.ids(if node.0.saturating_sub(start.0) <= most && start <= node { start..node } else { start..start })
    }

    /// Every read of a variable, the last first.
    pub fn reads(&self, var: VarId) -> impl Iterator<Item = NodeId> {
        let before = |read: &NodeId| if let Kind::Read { next, .. } = self.kind(*read) { Some(*next) } else { None };
        std::iter::successors(Some(self[var].last_read), before).take_while(|read| *read != NodeId::NONE)
    }

    pub fn text(&self, node: NodeId) -> Option<&Atom> {
        if let Kind::Str(text) = self.kind(node) { Some(text) } else { None }
    }

    /// A string or number literal as a property name.
    pub fn literal_key(&self, node: NodeId) -> Option<Atom> {
        match self.kind(node) {
            Kind::Str(text) => Some(text.clone()),
            Kind::Num(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    pub fn var(&self, node: NodeId) -> Option<VarId> {
        if let Kind::Read { var, .. } = self.kind(node) { Some(*var) } else { None }
    }

    pub fn func(&self, node: NodeId) -> Option<FuncId> {
        if let Kind::Func(func) = self.kind(node) { Some(*func) } else { None }
    }

    pub fn member(&self, node: NodeId) -> Option<(NodeId, &str)> {
        if let Kind::Member { object, name } = self.kind(node) { Some((*object, name)) } else { None }
    }

    /// A function literal, its prototype, or the constructor of anything.
    pub fn is_function(&self, node: NodeId) -> bool {
        match *self.kind(node) {
            Kind::Func(_) => true,
            Kind::Member { ref name, .. } => name == "constructor",
            Kind::Call { callee, args } => {
                self.member(callee).is_some_and(|(_, name)| name == "getPrototypeOf")
                    && self[args].first().is_some_and(|&arg| self.func(arg).is_some())
            }
            _ => false,
        }
    }

    /// The call whose callee is `node`, with its arguments.
    pub fn call_of(&self, node: NodeId) -> Option<(NodeId, List)> {
        let parent = self[node].parent;
        match *self.kind(parent) {
            Kind::Call { callee, args } if callee == node => Some((parent, args)),
            _ => None,
        }
    }

    /// What a [`Kind::Write`] writes.
    pub fn written(&self, write: NodeId) -> NodeId {
        if let Kind::Write { value, .. } = self.kind(write) { *value } else { NodeId::NONE }
    }

    /// The first value that a variable gets.
    pub fn first_value(&self, var: VarId) -> NodeId {
        self[var].writes.first().map_or(NodeId::NONE, |write| self.written(*write))
    }

    /// The function and place of a variable that is a plain parameter.
    pub fn param(&self, var: VarId) -> Option<(FuncId, u32)> {
        if let Kind::Param { func, index } = *self.kind(self.first_value(var)) { Some((func, index)) } else { None }
    }

    /// The variable that a plain parameter is.
    pub fn param_var(&self, func: FuncId, index: usize) -> Option<VarId> {
        let param = *self[self[func].params].get(index)?;
        if let Kind::Write { var, .. } = *self.kind(self[param].parent) { Some(var) } else { None }
    }

    /// The value of a named property in an object literal.
    pub fn prop(&self, object: List, wanted: &str) -> Option<NodeId> {
        self.props(object).find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    pub fn props(&self, object: List) -> impl Iterator<Item = (&Atom, NodeId)> {
        self[object].iter().filter_map(|&prop| {
            if let Kind::Prop { name, value } = self.kind(prop) { Some((name, *value)) } else { None }
        })
    }
}
