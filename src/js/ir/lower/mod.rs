//! Lowers swc's syntax tree to the [`Ir`] in one pass, and frees the tree as it goes.
//!
//! This file has the state of that pass and the ways to add a node. Each other file lowers one part of the grammar.
//! The same code serves every [`Detail`]: a node that the IR does not keep is simply not added, while its operands are
//! lowered all the same.

mod class;
mod dead;
mod eval;
mod expression;
mod function;
mod guards;
mod jsx;
mod literal;
mod module;
mod pattern;
mod rewritten;
mod scope;
mod statement;
mod type_names;
mod types;

use swc_atoms::{Atom, Wtf8Atom};
use swc_common::Span;
use swc_ecma_ast::Program;

pub(in crate::js) use eval::function_source;

use super::node::{Detail, FuncId, Function, Ir, Kind, List, Node, NodeId, Region, RegionId, VarId};
use super::rewrites::Rewrites;
use crate::js::parse::Dialect;
use crate::js::stack::StackLimit;
use crate::limits;

struct Lowering<'a> {
    ir: Ir,
    text: &'a str,
    dialect: Dialect,
    scopes: scope::Scopes,
    /// The region that new nodes belong to, and its function.
    region: RegionId,
    func: FuncId,
    stack: StackLimit,
    /// The function that `arguments` belongs to: the innermost one that is no arrow.
    arguments_owner: FuncId,
    /// The variable that `this` means here. It is made at the first use, unless several functions share it.
    this: Option<VarId>,
    /// Whether the file has no `import` or `export`.
    is_script: bool,
    /// Whether the code that is being lowered is in strict mode.
    is_strict: bool,
    /// The variable that holds the superclass of the innermost class.
    superclass: Option<VarId>,
    /// The items of the lists that are being built, one list after the other.
    list_items: Vec<NodeId>,
    /// With [`Detail::Full`]: the nodes that have no parent yet.
    orphans: Vec<NodeId>,
    /// Set while code from a string is lowered.
    evaluated: Option<eval::Evaluated>,
    /// Set for obfuscated code.
    rewrites: Option<&'a Rewrites>,
}

/// Builds the IR of a parsed file.
pub(in crate::js) fn lower(program: Program, text: &str, dialect: Dialect, detail: Detail) -> Ir {
    lower_rewritten(program, text, dialect, detail, None)
}

/// Does the same as [`lower`], with some expressions and statements in a plainer form.
pub(in crate::js) fn lower_rewritten(
    program: Program,
    text: &str,
    dialect: Dialect,
    detail: Detail,
    rewrites: Option<&Rewrites>,
) -> Ir {
    let mut lowering = Lowering {
        ir: Ir { detail, ..Ir::default() },
        text,
        dialect,
        scopes: scope::Scopes::default(),
        region: RegionId::HOISTED,
        func: FuncId::TOP_LEVEL,
        stack: StackLimit::new(2 * limits::PARSE_STACK_BYTES),
        arguments_owner: FuncId::TOP_LEVEL,
        this: None,
        is_script: program.is_script(),
        is_strict: matches!(program, Program::Module(_)),
        superclass: None,
        list_items: Vec::new(),
        orphans: Vec::new(),
        evaluated: None,
        rewrites,
    };
    lowering.ir.nodes.reserve(text.len() / 8);
    lowering.ir.functions.push(Function::default());
    lowering.ir.regions.push(Region::default());
    lowering.add(Kind::Unknown, Span::default());
    lowering.add(Kind::Undefined, Span::default());
    lowering.branch(|this| match program {
        Program::Script(script) => this.script(script.body),
        Program::Module(module) => this.module_items(module.body),
    });
    lowering.ir[FuncId::TOP_LEVEL].this = lowering.this;
    lowering.ir
}

impl Lowering<'_> {
    fn is_full(&self) -> bool {
        matches!(self.ir.detail, Detail::Full | Detail::Steps)
    }

    fn is_for_steps(&self) -> bool {
        self.ir.detail == Detail::Steps
    }

    fn is_values_only(&self) -> bool {
        matches!(self.ir.detail, Detail::Values | Detail::Calls)
    }

    fn is_for_calls(&self) -> bool {
        self.ir.detail == Detail::Calls
    }

    /// Returns `node`, which is the result of an operator. With [`Detail::Calls`] it returns a node for any number or boolean.
    fn or_number(&mut self, node: NodeId, span: Span) -> NodeId {
        if self.is_for_calls() { self.add(Kind::Number(f64::NAN), span) } else { node }
    }

    /// With [`Detail::Calls`], returns a node that awaits `value`. Otherwise a promise stands for what it resolves to.
    fn awaited(&mut self, value: NodeId, span: Span) -> NodeId {
        if self.is_for_calls() { self.add_over(Kind::Await(value), span, [value]) } else { value }
    }

    /// Converts a span of swc, which counts from 1, to byte offsets in the file.
    fn offsets(&self, span: Span) -> (u32, u32) {
        match self.evaluated {
            Some(evaluated) => (evaluated.offset, evaluated.offset),
            None => (span.lo.0.saturating_sub(1), span.hi.0.saturating_sub(1)),
        }
    }

    /// Gives up a part of the tree that is too deep to lower. Dropping it would recurse just as deep, so it is leaked.
    #[cold]
    fn abandon<T>(&mut self, part: T) -> NodeId {
        std::mem::forget(part);
        self.ir.too_deep = true;
        NodeId::NONE
    }

    fn next_node(&self) -> NodeId {
        NodeId(self.ir.nodes.len() as u32)
    }

    /// Adds a node without operands.
    #[inline]
    fn add(&mut self, kind: Kind, span: Span) -> NodeId {
        let id = self.next_node();
        let (start, end) = self.offsets(span);
        self.ir.nodes.push(Node { kind, parent: NodeId::NONE, function: self.func, start, end });
        if !self.is_values_only() {
            self.add_details(id, start);
        }
        id
    }

    #[cold]
    fn add_details(&mut self, node: NodeId, start: u32) {
        self.ir.name_offsets.push(start);
        if self.is_full() {
            self.ir.subtree_starts.push(node);
            self.orphans.push(node);
        }
    }

    /// Adds a node that uses `operands`.
    fn add_over<const N: usize>(&mut self, kind: Kind, span: Span, operands: [NodeId; N]) -> NodeId {
        let id = self.add(kind, span);
        for operand in operands {
            self.link(operand, id);
        }
        id
    }

    /// Records that `user`, the newest node, uses the value of `operand`.
    #[inline]
    fn link(&mut self, operand: NodeId, user: NodeId) {
        if operand.get().is_some() {
            self.ir[operand].parent = user;
            if self.is_full() {
                self.enclose(self.ir.subtree_starts[operand.0 as usize], user);
            }
        }
    }

    /// With [`Detail::Full`], makes all nodes from `start` on a part of the subtree of `root`, the newest node.
    fn enclose(&mut self, start: NodeId, root: NodeId) {
        if self.is_full() && start < self.ir.subtree_starts[root.0 as usize] {
            self.ir.subtree_starts[root.0 as usize] = start;
            self.orphans.pop();
            while let Some(child) = self.orphans.pop_if(|orphan| *orphan >= start) {
                self.ir[child].parent = root;
            }
            self.orphans.push(root);
        }
    }

    /// Lowers the parts of a node that only [`Detail::Full`] keeps. Otherwise the result is [`NodeId::NONE`].
    #[inline]
    fn detail(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Kind) -> NodeId {
        let start = self.next_node();
        let kind = lower(self);
        if !self.is_full() {
            return NodeId::NONE;
        }
        let id = self.add(kind, span);
        self.enclose(start, id);
        id
    }

    /// Like [`Self::detail`], for a node such as [`Kind::Block`] that only holds what `lower` adds.
    fn group(&mut self, kind: Kind, span: Span, lower: impl FnOnce(&mut Self)) -> NodeId {
        self.detail(span, |this| {
            lower(this);
            kind
        })
    }

    /// Returns a node for a value that nothing is known of.
    fn unknown(&mut self, span: Span) -> NodeId {
        self.detail(span, |_| Kind::Unknown)
    }

    /// Returns a node for `undefined`, `null` or `false`, which only [`Detail::Full`] tells apart.
    fn nothing(&mut self, kind: Kind, span: Span) -> NodeId {
        if self.is_full() { self.add(kind, span) } else { NodeId::UNDEFINED }
    }

    /// Records where the name of a node is written; see [`Ir::name_offset`].
    fn named_at(&mut self, node: NodeId, name: Span) -> NodeId {
        if !self.is_values_only() {
            self.ir.name_offsets[node.0 as usize] = self.offsets(name).0;
        }
        node
    }

    /// Ends the list that began when [`Self::list_items`] had the length `mark`.
    fn finish_list(&mut self, mark: usize) -> List {
        let list = List { start: self.ir.operands.len() as u32, len: (self.list_items.len() - mark) as u32 };
        self.ir.operands.extend(self.list_items.drain(mark..));
        list
    }

    /// Adds a node that uses the items of the list that began at `mark`.
    fn add_list(&mut self, mark: usize, span: Span, kind: impl FnOnce(List) -> Kind) -> NodeId {
        let list = self.finish_list(mark);
        let id = self.add(kind(list), span);
        for index in list.start..list.start + list.len {
            self.link(self.ir.operands[index as usize], id);
        }
        id
    }

    /// Adds a read of the property `name`.
    fn member(&mut self, object: NodeId, name: Atom, span: Span, name_span: Span) -> NodeId {
        // A property of an unknown value is unknown too. Only `constructor` is known to be a function.
        if object.get().is_none() && name != "constructor" && self.is_values_only() {
            return NodeId::NONE;
        }
        let member = self.add_over(Kind::Member { object, name }, span, [object]);
        self.named_at(member, name_span)
    }

    /// Adds a read of the property that `key` names.
    fn index(&mut self, object: NodeId, key: NodeId, span: Span, key_span: Span) -> NodeId {
        match self.ir.text(key) {
            Some(name) => self.member(object, name.clone(), span, key_span),
            None => self.add_over(Kind::Index { object, key }, span, [object, key]),
        }
    }

    /// Adds a node for one of two values. `exact` is the kind that [`Detail::Full`] keeps instead.
    fn either(&mut self, first: NodeId, second: NodeId, span: Span, exact: Kind) -> NodeId {
        if self.is_full() {
            self.add_over(exact, span, [first, second])
        } else if first == second {
            first
        } else {
            self.add_over(Kind::Either(first, second), span, [first, second])
        }
    }

    fn escape(&mut self, value: NodeId, span: Span) {
        if value.get().is_some() {
            self.add_over(Kind::Escape(value), span, [value]);
        }
    }

    fn in_region<T>(&mut self, region: Region, lower: impl FnOnce(&mut Self) -> T) -> T {
        let id = RegionId(self.ir.regions.len() as u32);
        let outer = (self.region, self.func);
        (self.region, self.func) = (id, region.func);
        self.ir.regions.push(Region { nodes: self.next_node()..self.next_node(), ..region });
        let result = lower(self);
        self.ir[id].nodes.end = self.next_node();
        (self.region, self.func) = outer;
        result
    }

    /// Lowers code that may not run, or not to its end.
    fn branch<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.in_region(Region { func: self.func, parent: self.region, ..Region::default() }, lower)
    }

    /// Lowers two pieces of code of which exactly one runs.
    fn alternatives<T>(&mut self, first: impl FnOnce(&mut Self) -> T, second: impl FnOnce(&mut Self) -> T) -> (T, T) {
        let first_region = RegionId(self.ir.regions.len() as u32);
        let results = (self.branch(first), self.branch(second));
        self.ir[first_region].alternative_end = self.next_node();
        results
    }

    /// Lowers code that may run any number of times.
    fn repeated(&mut self, lower: impl FnOnce(&mut Self)) {
        self.in_region(Region { func: self.func, parent: self.region, repeats: true, ..Region::default() }, lower);
    }
}

/// Converts the value of a string literal, in which a lone surrogate becomes U+FFFD.
fn atom(text: Wtf8Atom) -> Atom {
    text.try_into_atom().unwrap_or_else(|text| text.to_atom_lossy().into_owned())
}
