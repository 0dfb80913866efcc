//! Accessors that recognise small shapes in the IR, such as a method call or a `require` of a literal.

use std::ops::Range;

use swc_atoms::Atom;

use super::node::{FuncId, Function, ImportForm, Ir, Kind, List, Modifiers, NodeId, Var, VarId, VarRole};

/// The start of the name that stands for a symbol where that is the key of a property.
pub const SYMBOL: &str = "Symbol(";

/// The key of a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key<'a> {
    Named(&'a Atom),
    Computed(NodeId),
}

impl<'a> Key<'a> {
    pub fn name(self) -> Option<&'a Atom> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}

impl Ir {
    pub fn kind(&self, node: NodeId) -> &Kind {
        &self[node].kind
    }

    /// Returns the nodes in a range of ids.
    pub fn range(&self, nodes: Range<NodeId>) -> impl DoubleEndedIterator<Item = (NodeId, &Kind)> {
        let slice = &self.nodes[nodes.start.0 as usize..nodes.end.0 as usize];
        (nodes.start.0..nodes.end.0).map(NodeId).zip(slice.iter().map(|node| &node.kind))
    }

    /// Returns every node but the two shared ones.
    pub fn all(&self) -> impl Iterator<Item = (NodeId, &Kind)> {
        self.range(NodeId(NodeId::UNDEFINED.0 + 1)..NodeId(self.nodes.len() as u32))
    }

    pub fn parent(&self, node: NodeId) -> Option<(NodeId, &Kind)> {
        self[node].parent.get().map(|parent| (parent, self.kind(parent)))
    }

    /// Returns the offset of the name that a node reads, writes, defines or exports, such as that of `b` in `a.b`.
    /// Where the IR does not keep it, this is the start of the node.
    pub fn name_offset(&self, node: NodeId) -> u32 {
        self.name_offsets.get(node.0 as usize).copied().unwrap_or(self[node].start)
    }

    /// Returns the text of a string literal or a name.
    pub fn text(&self, node: NodeId) -> Option<&Atom> {
        if let Kind::String(text) | Kind::Name(text) = self.kind(node) { Some(text) } else { None }
    }

    /// Returns a string or number literal as the name of a property.
    pub fn literal_key(&self, node: NodeId) -> Option<Atom> {
        match self.kind(node) {
            Kind::Number(number) => Some(number.to_string().into()),
            _ => self.text(node).cloned(),
        }
    }

    /// Returns the name of the property that a key always means: that of a literal, or a made-up one for a symbol.
    pub fn constant_key(&self, node: NodeId) -> Option<Atom> {
        let only_value =
            self.var(node).filter(|&var| self[var].writes.len() == 1).and_then(|var| self.first_value(var));
        self.literal_key(node).or_else(|| self.symbol(only_value.unwrap_or(node)))
    }

    /// Returns a name for the symbol that a node makes or reads, such as `Symbol.iterator`. It starts with [`SYMBOL`].
    pub fn symbol(&self, node: NodeId) -> Option<Atom> {
        let is_symbol = |node| self.is_global(node, "Symbol");
        let name = match *self.kind(node) {
            Kind::Member { object, ref name } if is_symbol(object) => name.to_string(),
            Kind::Call { callee, .. } if is_symbol(callee) => node.0.to_string(),
            Kind::Call { .. } => match self.method_call(node)? {
                (object, "for", &[key]) if is_symbol(object) => {
                    self.text(key).map_or_else(|| node.0.to_string(), |key| format!("for {key}"))
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(format!("{SYMBOL}{name})").into())
    }

    /// Returns whether a node reads the global variable of this name.
    pub fn is_global(&self, node: NodeId, name: &str) -> bool {
        self.variable(node).is_some_and(|var| var.role == VarRole::Global && var.name == name)
    }

    /// Returns whether a node reads a variable that starts as the exports of a CommonJS file, as in `a = module.exports = {}`.
    pub fn is_alias_of_exports(&self, node: NodeId) -> bool {
        let first = self.var(node).and_then(|var| self.first_value(var));
        std::iter::successors(first, |&value| self.assigned(value)).take(4).any(|value| match self.access(value) {
            Some((object, Key::Named(name))) => name == "exports" && self.is_global(object, "module"),
            _ => self.is_global(value, "exports"),
        })
    }

    /// Returns whether a function's `this` is the global object: it is not in strict mode, and every call of it is a plain one.
    pub fn has_global_this(&self, func: FuncId) -> bool {
        let function = &self[func];
        if function.is_strict || function.this.is_none_or(|this| self[this].last_read == NodeId::NONE) {
            return false;
        }
        let write = self[function.node].parent;
        let Kind::Write { var, .. } = *self.kind(write) else { return self.is_called_plainly(function.node) };
        let is_only_stored = !self.is_used(write) && self[var].last_read != NodeId::NONE;
        self[var].writes.len() == 1
            && (is_only_stored || self.is_called_plainly(write))
            && self.reads(var).all(|read| self.is_called_plainly(read))
    }

    /// Returns whether a node is called without a receiver: as `f()`, or by `call` or `apply` with no value for `this`.
    fn is_called_plainly(&self, node: NodeId) -> bool {
        let user = self[node].parent;
        match self.kind(user) {
            Kind::Call { callee, is_new, .. } => *callee == node && !is_new,
            Kind::Member { name, .. } if name == "call" || name == "apply" => {
                self.call_of(user).is_some_and(|(_, args)| self.argument(args, 0) == NodeId::UNDEFINED)
            }
            _ => false,
        }
    }

    /// Returns the reads of `this` in a function and in the arrow functions inside it.
    pub fn this_reads(&self, func: FuncId) -> impl Iterator<Item = NodeId> {
        let Function { this, start, node, .. } = self[func];
        this.into_iter().flat_map(|this| self.reads(this)).filter(move |read| (start..node).contains(read))
    }

    /// Returns the variable that a node reads, which may be `this` or a temporary.
    pub fn var(&self, node: NodeId) -> Option<VarId> {
        if let Kind::Read { var, .. } = self.kind(node) { Some(*var) } else { None }
    }

    /// Returns the variable that a node reads, unless that is `this`.
    pub fn variable(&self, node: NodeId) -> Option<&Var> {
        self.var(node).map(|var| &self[var]).filter(|var| !matches!(var.role, VarRole::This(_)))
    }

    /// Returns every read of a variable, the last one first.
    pub fn reads(&self, var: VarId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self[var].last_read.get(), |&read| match *self.kind(read) {
            Kind::Read { previous, .. } => previous.get(),
            _ => None,
        })
    }

    /// Returns the value that a [`Kind::Write`] or [`Kind::Store`] assigns.
    pub fn assigned(&self, node: NodeId) -> Option<NodeId> {
        if let Kind::Write { value, .. } | Kind::Store { value, .. } = *self.kind(node) { Some(value) } else { None }
    }

    /// Returns the first value that a variable is given.
    pub fn first_value(&self, var: VarId) -> Option<NodeId> {
        self.assigned(*self[var].writes.first()?)
    }

    /// Returns the value behind a read of a temporary, such as the import behind an imported name; else the node.
    pub fn through_temporary(&self, node: NodeId) -> NodeId {
        let temporary = self.var(node).filter(|&var| self[var].role == VarRole::Temporary);
        temporary.and_then(|var| self.first_value(var)).unwrap_or(node)
    }

    /// Returns the object and the name of a property read such as `a.b`.
    pub fn member(&self, node: NodeId) -> Option<(NodeId, &str)> {
        if let Kind::Member { object, name } = self.kind(node) { Some((*object, name)) } else { None }
    }

    /// Returns the object and the key of a node that reads a property or assigns to one.
    pub fn access(&self, node: NodeId) -> Option<(NodeId, Key<'_>)> {
        match *self.kind(node) {
            Kind::Member { object, ref name } => Some((object, Key::Named(name))),
            Kind::Index { object, key } | Kind::Store { object, key, .. } => Some((object, self.key(key))),
            _ => None,
        }
    }

    /// Returns the key that a node gives when it is used as the name of a property.
    pub fn key(&self, node: NodeId) -> Key<'_> {
        self.text(node).map_or(Key::Computed(node), Key::Named)
    }

    /// Returns the node that reads or assigns a named property of `object`, with that name.
    pub fn access_of(&self, object: NodeId) -> Option<(NodeId, &Atom)> {
        let user = self[object].parent;
        match self.access(user)? {
            (accessed, Key::Named(name)) if accessed == object => Some((user, name)),
            _ => None,
        }
    }

    /// Returns the key, the value and the modifiers of a member of an object literal or a class.
    pub fn property(&self, node: NodeId) -> Option<(Key<'_>, NodeId, Modifiers)> {
        match *self.kind(node) {
            Kind::Prop { ref name, value, modifiers } => Some((Key::Named(name), value, modifiers)),
            Kind::ComputedProp { key, value, modifiers } => Some((Key::Computed(key), value, modifiers)),
            _ => None,
        }
    }

    /// Returns the name and the value of each named property of an object literal.
    pub fn props(&self, object: List) -> impl Iterator<Item = (&Atom, NodeId)> {
        self[object].iter().filter_map(|&prop| match self.kind(prop) {
            Kind::Prop { name, value, .. } => Some((name, *value)),
            _ => None,
        })
    }

    /// Returns the value of one property of an object literal.
    pub fn prop(&self, object: List, wanted: &str) -> Option<NodeId> {
        self.props(object).find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    /// Returns the callee and the arguments of a call.
    pub fn call(&self, node: NodeId) -> Option<(NodeId, &[NodeId])> {
        if let Kind::Call { callee, args, .. } = *self.kind(node) { Some((callee, &self[args])) } else { None }
    }

    /// Returns the receiver, the name and the arguments of a call such as `a.b(c)`.
    pub fn method_call(&self, node: NodeId) -> Option<(NodeId, &str, &[NodeId])> {
        let (callee, args) = self.call(node)?;
        self.member(callee).map(|(object, name)| (object, name, args))
    }

    /// Returns the call whose callee is `node`, with its arguments.
    pub fn call_of(&self, node: NodeId) -> Option<(NodeId, List)> {
        let parent = self[node].parent;
        match *self.kind(parent) {
            Kind::Call { callee, args, .. } if callee == node => Some((parent, args)),
            _ => None,
        }
    }

    /// Returns the argument at a position, which is `undefined` if the call has fewer.
    pub fn argument(&self, args: List, index: usize) -> NodeId {
        self[args].get(index).copied().unwrap_or(NodeId::UNDEFINED)
    }

    /// Returns the specifier and the form of an import declaration, or of `import()` or `require()` with a literal.
    /// Any function that is named `require` counts, because wrappers and `createRequire` rebind that name.
    pub fn imported(&self, node: NodeId) -> Option<(&Atom, ImportForm)> {
        let (specifier, form) = match *self.kind(node) {
            Kind::Import { ref specifier, form, .. } => return Some((specifier, form)),
            Kind::DynamicImport(specifier) => (specifier, ImportForm::Static),
            Kind::Call { callee, args, is_new: false } if self.variable(callee)?.name == "require" => {
                (self.argument(args, 0), ImportForm::Require)
            }
            _ => return None,
        };
        Some((self.text(specifier)?, form))
    }

    /// Returns the name and the value of each `export` that has a name.
    pub fn named_exports(&self) -> impl Iterator<Item = (&Atom, NodeId)> {
        self.exports.iter().filter_map(|&export| match self.kind(export) {
            Kind::Export { name, value } => Some((name, *value)),
            _ => None,
        })
    }

    /// Returns the [`Kind::Import`] of each `export * from`.
    pub fn star_exports(&self) -> impl Iterator<Item = NodeId> {
        self.exports.iter().filter_map(|&export| match *self.kind(export) {
            Kind::ExportAll(module) => Some(module),
            _ => None,
        })
    }

    /// Returns the last name in `a`, `a.b`, `(0, a.b)` or `a.b = c`.
    pub fn last_name(&self, node: NodeId) -> Option<&str> {
        match *self.kind(node) {
            Kind::Read { .. } => self.variable(node).map(|var| &*var.name),
            Kind::Sequence(last) => self.last_name(last),
            _ => self.access(node)?.1.name().map(|name| &**name),
        }
    }

    /// Returns the name of the variable or property that an assignment or a member of a literal gives a value to.
    pub fn assigned_name(&self, node: NodeId) -> Option<&str> {
        match *self.kind(node) {
            Kind::Write { var, .. } if !self[var].name.is_empty() => Some(&self[var].name),
            Kind::Store { .. } => self.last_name(node),
            Kind::Prop { ref name, .. } => Some(name),
            _ => None,
        }
    }

    /// Returns the function that a node defines.
    pub fn func(&self, node: NodeId) -> Option<FuncId> {
        if let Kind::Function(func) = self.kind(node) { Some(*func) } else { None }
    }

    /// Returns the data of the function that a node defines.
    pub fn function(&self, node: NodeId) -> Option<&Function> {
        self.func(node).map(|func| &self[func])
    }

    /// Returns the [`Kind::Function`] node around a node, or `None` at the top level.
    pub fn function_around(&self, node: NodeId) -> Option<NodeId> {
        self[self[node].function].node.get()
    }

    /// Returns a function's declared name, or else that of the variable, property or export that it is given to.
    /// A constructor has the name of its class.
    pub fn function_name(&self, func: FuncId) -> Option<&str> {
        let (mut declared, mut value) = (&self[func].name, self[func].node);
        if let Kind::Class(class) = *self.kind(self[self[value].parent].parent)
            && self[class].constructor == value
        {
            (declared, value) = (&self[class].name, self[class].node);
        }
        if declared.is_some() {
            return declared.as_deref();
        }
        loop {
            let (user, kind) = self.parent(value)?;
            match kind {
                Kind::Getter(_) | Kind::Setter(_) | Kind::Either(..) | Kind::Default { .. } | Kind::Typed { .. } => {}
                Kind::Export { name, .. } => return Some(name),
                _ => return self.assigned_name(user),
            }
            value = user;
        }
    }

    /// Returns the values that a function returns.
    pub fn returned(&self, func: FuncId) -> impl Iterator<Item = NodeId> {
        self[func].returns.iter().filter_map(|&node| match *self.kind(node) {
            Kind::Return(value) => Some(value),
            _ => None,
        })
    }

    /// Returns the nodes of a function if it has at most `most`, and otherwise none.
    pub fn small_body(&self, func: FuncId, most: u32) -> impl Iterator<Item = (NodeId, &Kind)> {
        let Function { start, node, .. } = self[func];
        self.range(if start <= node && node.0 - start.0 <= most { start..node } else { start..start })
    }

    /// Returns whether a node is sure to be a function or a function's prototype, so that its `constructor` is
    /// `Function`. The `constructor` of anything is a function.
    pub fn is_function(&self, node: NodeId) -> bool {
        match self.kind(node) {
            Kind::Function(_) | Kind::Class(_) => true,
            Kind::Member { name, .. } => name == "constructor",
            _ => matches!(self.method_call(node), Some((_, "getPrototypeOf", &[of, ..])) if self.func(of).is_some()),
        }
    }

    /// Returns the function and the position of a variable that is a plain parameter.
    pub fn param(&self, var: VarId) -> Option<(FuncId, u32)> {
        if let Kind::Param { func, index } = *self.kind(self.first_value(var)?) { Some((func, index)) } else { None }
    }

    /// Returns the variable that a plain parameter declares.
    pub fn param_var(&self, func: FuncId, index: usize) -> Option<VarId> {
        let param = *self[self[func].params].get(index)?;
        if let Kind::Write { var, .. } = *self.kind(self[param].parent) { Some(var) } else { None }
    }

    /// Returns the nodes that a value reaches unchanged, through variables and defaults. The first is the node itself.
    pub fn aliases(&self, node: NodeId) -> Vec<NodeId> {
        const MOST_VARIABLES: usize = 32;
        let mut aliases = vec![node];
        let mut variables = Vec::new();
        let mut done = 0;
        while let Some(&alias) = aliases.get(done) {
            done += 1;
            if let Some(user) = self.passed_on(alias) {
                aliases.push(user);
            } else if let Kind::Write { var, .. } = *self.kind(self[alias].parent)
                && !variables.contains(&var)
                && variables.len() < MOST_VARIABLES
            {
                variables.push(var);
                let first_read = aliases.len();
                aliases.extend(self.reads(var));
                aliases[first_read..].reverse();
            }
        }
        aliases
    }

    /// Returns whether anything uses the value of a node.
    pub fn is_used(&self, node: NodeId) -> bool {
        let user = self.kind(self[node].parent);
        !matches!(user, Kind::Unknown | Kind::Block | Kind::Function(_) | Kind::Loop | Kind::Case(_) | Kind::Try { .. })
    }

    /// Returns the parent of a node if that has the same value, as in `await a`, `a as T` or `a ?? fallback`.
    pub fn passed_on(&self, node: NodeId) -> Option<NodeId> {
        use swc_ecma_ast::BinaryOp::{LogicalOr, NullishCoalescing};
        let (parent, kind) = self.parent(node)?;
        match *kind {
            Kind::Await(value)
            | Kind::Typed { value, .. }
            | Kind::Either(value, _)
            | Kind::Default { value, .. }
            | Kind::Binary { op: LogicalOr | NullishCoalescing, left: value, .. }
                if value == node =>
            {
                Some(parent)
            }
            _ => None,
        }
    }
}
