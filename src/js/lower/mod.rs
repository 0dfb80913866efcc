//! Turns a syntax tree into a [`Graph`] in one pass, and frees the tree as it goes.

mod eval;
mod expression;
mod function;
mod jsx;
mod module;
mod pattern;
mod scope;
mod statement;

use rustc_hash::FxHashMap;
use swc_atoms::{Atom, Wtf8Atom};
use swc_common::Span;
use swc_ecma_ast::{ModuleItem, Program};

use super::Dialect;
use super::graph::{Func, FuncId, Graph, Kind, List, Node, NodeId, Region, RegionId, VarId};
use super::stack::Floor;
use crate::limits;

pub(super) use eval::function_source;
pub(super) use scope::{declared_names, names_in};

struct Lowering<'a> {
    graph: Graph,
    text: &'a str,
    dialect: Dialect,
    /// The variable that each name means here.
    names: FxHashMap<Atom, VarId>,
    /// What each declaration in an open scope hid.
    hidden: Vec<(Atom, Option<VarId>)>,
    globals: FxHashMap<Atom, VarId>,
    /// The first variable of the innermost scope.
    scope_start: VarId,
    region: RegionId,
    stack: Floor,
    /// The function that `this` and `arguments` belong to, and the variable for its `this` once it has one.
    receiver: (FuncId, Option<VarId>),
    /// What `super(…)` calls.
    superclass: Option<VarId>,
    /// Operands of the lists that are being built.
    pending: Vec<NodeId>,
    /// Inside code from a string: the place of that string, and how many strings deep it is.
    evaluated: Option<(u32, usize)>,
}

pub(super) fn lower(program: Program, text: &str, dialect: Dialect) -> Graph {
    let mut lowering = Lowering {
        graph: Graph::default(),
        text,
        dialect,
        names: FxHashMap::default(),
        hidden: Vec::new(),
        globals: FxHashMap::default(),
        scope_start: VarId(0),
        region: RegionId(0),
        stack: Floor::new(2 * limits::PARSE_STACK_BYTES),
        receiver: (FuncId(0), None),
        superclass: None,
        pending: Vec::new(),
        evaluated: None,
    };
    lowering.graph.nodes.reserve(text.len() / 8);
    lowering.graph.funcs.push(Func::default());
    lowering.graph.regions.push(Region::default());
    lowering.add(Kind::Unknown, 0);
    lowering.add(Kind::Nothing, 0);
    lowering.branch(|lowering| match program {
        Program::Script(script) => lowering.body(script.body),
        Program::Module(module) => lowering.module_items(module.body),
    });
    lowering.graph
}

impl Lowering<'_> {
    fn at(&self, span: Span) -> u32 {
        self.evaluated.map_or(span.lo.0.saturating_sub(1), |(at, _)| at)
    }

    /// Gives a part of the tree up. Dropping it would go just as deep, so it is leaked.
    #[cold]
    fn abandon<T>(&mut self, part: T) -> NodeId {
        std::mem::forget(part);
        self.graph.too_deep = true;
        NodeId::NONE
    }

    fn next_node(&self) -> NodeId {
        NodeId(self.graph.nodes.len() as u32)
    }

    fn func(&self) -> FuncId {
        self.graph[self.region].func
    }

    fn add(&mut self, kind: Kind, at: u32) -> NodeId {
        let id = self.next_node();
        self.graph.nodes.push(Node { kind, parent: NodeId::NONE, at });
        id
    }

    /// Adds a node that uses `operands`.
    fn add_over<const N: usize>(&mut self, kind: Kind, at: u32, operands: [NodeId; N]) -> NodeId {
        let id = self.add(kind, at);
        for operand in operands {
            self.graph[operand].parent = id;
        }
        id
    }

    /// Ends the list that began when [`Self::pending`] had the length `mark`.
    fn list(&mut self, mark: usize) -> List {
        let list = List { start: self.graph.operands.len() as u32, len: (self.pending.len() - mark) as u32 };
        self.graph.operands.extend(self.pending.drain(mark..));
        list
    }

    /// Adds a node that uses the list that began at `mark`.
    fn add_list(&mut self, mark: usize, at: u32, kind: impl FnOnce(List) -> Kind) -> NodeId {
        let id = self.next_node();
        for &operand in &self.pending[mark..] {
            self.graph[operand].parent = id;
        }
        let list = self.list(mark);
        self.add(kind(list), at)
    }

    fn string(&mut self, text: Atom, at: u32) -> NodeId {
        self.add(Kind::Str(text), at)
    }

    fn member(&mut self, object: NodeId, name: Atom, at: u32) -> NodeId {
        if object <= NodeId::NOTHING && name != "constructor" {
            return NodeId::NONE;
        }
        self.add_over(Kind::Member { object, name }, at, [object])
    }

    fn index(&mut self, object: NodeId, key: NodeId, at: u32) -> NodeId {
        match self.graph.text(key) {
            Some(name) => self.member(object, name.clone(), at),
            None => self.add_over(Kind::Index { object, key }, at, [object, key]),
        }
    }

    fn store(&mut self, object: NodeId, key: NodeId, value: NodeId, at: u32) -> NodeId {
        self.add_over(Kind::Store { object, key, value }, at, [object, key, value])
    }

    fn either(&mut self, first: NodeId, second: NodeId, at: u32) -> NodeId {
        if first == second { first } else { self.add_over(Kind::Either(first, second), at, [first, second]) }
    }

    fn escape(&mut self, value: NodeId) {
        if value > NodeId::NOTHING {
            self.add_over(Kind::Escape, self.graph[value].at, [value]);
        }
    }

    fn in_region<T>(&mut self, region: Region, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, id) = (self.region, RegionId(self.graph.regions.len() as u32));
        let start = self.next_node();
        self.graph.regions.push(Region { nodes: start..start, ..region });
        self.region = id;
        let result = lower(self);
        self.graph[id].nodes.end = self.next_node();
        self.region = outer;
        result
    }

    /// Lowers code that may not run, or not to its end.
    fn branch<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.in_region(Region { func: self.func(), parent: self.region, ..Region::default() }, lower)
    }

    /// Lowers two pieces of code of which one runs.
    fn rivals<T>(&mut self, first: impl FnOnce(&mut Self) -> T, second: impl FnOnce(&mut Self) -> T) -> (T, T) {
        let region = RegionId(self.graph.regions.len() as u32);
        let results = (self.branch(first), self.branch(second));
        self.graph[region].rival_end = self.next_node();
        results
    }

    fn repeated(&mut self, lower: impl FnOnce(&mut Self)) {
        self.in_region(Region { func: self.func(), parent: self.region, repeats: true, ..Region::default() }, lower);
    }

    fn module_items(&mut self, items: Vec<ModuleItem>) {
        items.iter().for_each(|item| self.hoist_item(item));
        // Imports run first, wherever they stand.
        let (imports, rest): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|item| item.as_module_decl().is_some_and(|decl| decl.is_import()));
        let mut names = Vec::new();
        for item in imports.into_iter().chain(rest) {
            match item {
                ModuleItem::Stmt(statement) => self.statement(statement),
                ModuleItem::ModuleDecl(declaration) => self.module_declaration(declaration, &mut names),
            }
        }
        if self.dialect != Dialect::JavaScript {
            self.erase_type_imports(&names);
        }
    }
}

fn atom(text: Wtf8Atom) -> Atom {
    text.try_into_atom().unwrap_or_else(|text| text.to_atom_lossy().into_owned())
}
