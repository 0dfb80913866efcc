//! The scope resolver: it decides which variable a name means.
//!
//! Each scope declares its names before its code is lowered, as JavaScript hoists them. One map holds what every name
//! means at the current point, and a log of the shadowed meanings restores that map when a scope ends.

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_common::Span;
use swc_ecma_ast::*;

use super::Lowering;
use crate::js::ir::node::{FuncId, Kind, NodeId, RegionId, Var, VarId, VarRole};

#[derive(Default)]
pub(super) struct Scopes {
    /// The variable that each name means as a value.
    values: FxHashMap<Atom, VarId>,
    /// The same for TypeScript's interfaces, type aliases and type imports, which shadow no value.
    types: FxHashMap<Atom, VarId>,
    /// For each declaration in an open scope: its role, its name, and what that name meant before.
    shadowed: Vec<(VarRole, Atom, Option<VarId>)>,
    globals: FxHashMap<Atom, VarId>,
    /// The first variable of the innermost scope. Variables of outer scopes have lower ids.
    innermost_start: VarId,
    depth: u32,
}

impl Scopes {
    fn names(&mut self, role: VarRole) -> &mut FxHashMap<Atom, VarId> {
        if role == VarRole::Type { &mut self.types } else { &mut self.values }
    }

    /// Returns the declared variable that a name means as a value.
    pub fn value(&self, name: &Atom) -> Option<VarId> {
        self.values.get(name).copied()
    }

    /// Returns the innermost declaration of a name, whether it is a value or a type.
    pub fn value_or_type(&self, name: &Atom) -> Option<VarId> {
        self.value(name).max(self.types.get(name).copied())
    }
}

impl Lowering<'_> {
    /// Lowers code in a new scope.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scopes.shadowed.len();
        let outer_start = std::mem::replace(&mut self.scopes.innermost_start, VarId(self.ir.vars.len() as u32));
        self.scopes.depth += 1;
        let result = lower(self);
        self.scopes.depth -= 1;
        while self.scopes.shadowed.len() > mark {
            match self.scopes.shadowed.pop() {
                Some((role, name, Some(outer))) => self.scopes.names(role).insert(name, outer),
                Some((role, name, None)) => self.scopes.names(role).remove(&name),
                None => break,
            };
        }
        self.scopes.innermost_start = outer_start;
        result
    }

    /// Lowers code that sees only global variables, as that of `new Function(…)` does.
    pub(super) fn in_global_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let locals = std::mem::take(&mut self.scopes.values);
        let was_strict = std::mem::take(&mut self.is_strict);
        let result = lower(self);
        self.is_strict = was_strict;
        self.scopes.values = locals;
        result
    }

    fn add_var(&mut self, var: Var) -> VarId {
        self.ir.vars.push(var);
        VarId(self.ir.vars.len() as u32 - 1)
    }

    /// Adds a variable for a `this`. Any code that calls the function may see its value.
    pub(super) fn add_this(&mut self, role: VarRole) -> VarId {
        self.add_var(Var { role, func: self.func, shared: true, ..Var::default() })
    }

    /// Declares a value or a type in the innermost scope. A second declaration there means the same variable.
    pub(super) fn declare(&mut self, name: &Ident, role: VarRole) -> VarId {
        let in_this_scope = self.scopes.value_or_type(&name.sym).filter(|var| *var >= self.scopes.innermost_start);
        let var = in_this_scope.unwrap_or_else(|| {
            let (declared_at, is_top_level) = (self.offsets(name.span).0, self.scopes.depth == 0);
            let name = name.sym.clone();
            self.add_var(Var { name, role, func: self.func, declared_at, is_top_level, ..Var::default() })
        });
        if role == VarRole::Declared {
            self.ir[var].role = role;
        }
        let before = self.scopes.names(role).insert(name.sym.clone(), var);
        if before != Some(var) {
            self.scopes.shadowed.push((role, name.sym.clone(), before));
        }
        var
    }

    pub(super) fn declare_pattern(&mut self, pattern: &Pat) {
        for_each_bound_name(pattern, &mut |name| _ = self.declare(name, VarRole::Declared));
    }

    /// Returns the variable that a name means as a value.
    pub(super) fn lookup(&mut self, name: &Atom) -> VarId {
        self.scopes.value(name).unwrap_or_else(|| self.global(name))
    }

    /// Returns the variable that a name means where it may be a value or a type.
    pub(super) fn lookup_value_or_type(&mut self, name: &Atom) -> VarId {
        self.scopes.value_or_type(name).unwrap_or_else(|| self.global(name))
    }

    pub(super) fn global(&mut self, name: &Atom) -> VarId {
        if let Some(var) = self.scopes.globals.get(name) {
            return *var;
        }
        let (role, func) = (VarRole::Global, FuncId::TOP_LEVEL);
        let var = self.add_var(Var { name: name.clone(), role, func, shared: true, ..Var::default() });
        self.scopes.globals.insert(name.clone(), var);
        self.ir.globals.push(var);
        var
    }

    pub(super) fn read(&mut self, var: VarId, span: Span) -> NodeId {
        let id = self.next_node();
        let variable = &mut self.ir[var];
        variable.mentioned = true;
        let previous = std::mem::replace(&mut variable.last_read, id);
        self.add(Kind::Read { var, previous, region: self.region }, span)
    }

    pub(super) fn write(&mut self, var: VarId, value: NodeId, span: Span) -> NodeId {
        self.write_in(self.region, var, value, span)
    }

    pub(super) fn write_in(&mut self, region: RegionId, var: VarId, value: NodeId, span: Span) -> NodeId {
        let write = self.add_over(Kind::Write { var, value, region }, span, [value]);
        self.ir[var].writes.push(write);
        write
    }

    /// Assigns a value to the variable that `name` means.
    pub(super) fn write_name(&mut self, region: RegionId, name: &Ident, value: NodeId, span: Span) -> NodeId {
        let var = self.lookup(&name.sym);
        let write = self.write_in(region, var, value, span);
        self.named_at(write, name.span)
    }

    /// Puts a value into a new temporary variable, so that it can be read several times. Also returns the write.
    pub(super) fn temporary(&mut self, value: NodeId, span: Span) -> (VarId, NodeId) {
        let var = self.add_var(Var { func: self.func, ..Var::default() });
        (var, self.write(var, value, span))
    }

    /// Declares every name of a function's body or a script.
    pub(super) fn hoist_body(&mut self, statements: &[Stmt]) {
        for statement in statements {
            self.hoist_vars(statement);
            self.hoist_lexical(statement);
        }
    }

    /// Declares the names that a statement adds to the block around it.
    pub(super) fn hoist_lexical(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Decl(Decl::Var(var)) if var.kind == VarDeclKind::Var => {}
            Stmt::Decl(declaration) => {
                for_each_declared_name(declaration, &mut |name, role| _ = self.declare(name, role))
            }
            Stmt::Labeled(labeled) => self.hoist_lexical(&labeled.body),
            _ => {}
        }
    }

    /// Declares each `var` in a statement, at any depth short of a function. It loops where it can, so that a long
    /// `else if` chain needs no stack.
    fn hoist_vars(&mut self, mut statement: &Stmt) {
        loop {
            let (head, body) = match statement {
                Stmt::Decl(Decl::Var(var)) => (Some(var), None),
                Stmt::If(branches) => {
                    self.hoist_vars(&branches.cons);
                    (None, branches.alt.as_ref())
                }
                Stmt::For(repeat) => (repeat.init.as_ref().and_then(VarDeclOrExpr::as_var_decl), Some(&repeat.body)),
                Stmt::ForIn(ForInStmt { left, body, .. }) | Stmt::ForOf(ForOfStmt { left, body, .. }) => {
                    (left.as_var_decl(), Some(body))
                }
                Stmt::While(WhileStmt { body, .. })
                | Stmt::DoWhile(DoWhileStmt { body, .. })
                | Stmt::Labeled(LabeledStmt { body, .. })
                | Stmt::With(WithStmt { body, .. }) => (None, Some(body)),
                Stmt::Block(block) => {
                    self.hoist_vars_in(&block.stmts);
                    return;
                }
                Stmt::Switch(switch) => {
                    self.hoist_vars_in(switch.cases.iter().flat_map(|case| &case.cons));
                    return;
                }
                Stmt::Try(attempt) => {
                    self.hoist_vars_in(&attempt.block.stmts);
                    self.hoist_vars_in(attempt.handler.iter().flat_map(|clause| &clause.body.stmts));
                    self.hoist_vars_in(attempt.finalizer.iter().flat_map(|block| &block.stmts));
                    return;
                }
                _ => return,
            };
            if let Some(var) = head.filter(|var| var.kind == VarDeclKind::Var && !var.declare) {
                for declarator in &var.decls {
                    self.declare_pattern(&declarator.name);
                }
            }
            let Some(body) = body else { return };
            statement = body;
        }
    }

    fn hoist_vars_in<'s>(&mut self, statements: impl IntoIterator<Item = &'s Stmt>) {
        for statement in statements {
            self.hoist_vars(statement);
        }
    }
}

/// Visits the names that a declaration introduces. One that is marked `declare` only describes a global value.
pub(super) fn for_each_declared_name(declaration: &Decl, visit: &mut impl FnMut(&Ident, VarRole)) {
    let mut visit_declarators = |declarators: &[VarDeclarator]| {
        for declarator in declarators {
            for_each_bound_name(&declarator.name, &mut |name| visit(name, VarRole::Declared));
        }
    };
    match declaration {
        Decl::Var(var) if !var.declare => visit_declarators(&var.decls),
        Decl::Using(using) => visit_declarators(&using.decls),
        Decl::Fn(FnDecl { ident, declare: false, .. }) | Decl::Class(ClassDecl { ident, declare: false, .. }) => {
            visit(ident, VarRole::Declared)
        }
        Decl::TsEnum(enumeration) if !enumeration.declare => visit(&enumeration.id, VarRole::Declared),
        Decl::TsModule(namespace) if !namespace.declare => {
            if let Some(name) = namespace.id.as_ident() {
                visit(name, VarRole::Declared);
            }
        }
        Decl::TsInterface(interface) => visit(&interface.id, VarRole::Type),
        Decl::TsTypeAlias(alias) => visit(&alias.id, VarRole::Type),
        _ => {}
    }
}

/// Visits the names that a pattern binds.
pub(super) fn for_each_bound_name(pattern: &Pat, visit: &mut impl FnMut(&Ident)) {
    match pattern {
        Pat::Ident(name) => visit(&name.id),
        Pat::Rest(rest) => for_each_bound_name(&rest.arg, visit),
        Pat::Assign(assign) => for_each_bound_name(&assign.left, visit),
        Pat::Array(array) => {
            for element in array.elems.iter().flatten() {
                for_each_bound_name(element, visit);
            }
        }
        Pat::Object(object) => {
            for prop in &object.props {
                match prop {
                    ObjectPatProp::KeyValue(pair) => for_each_bound_name(&pair.value, visit),
                    ObjectPatProp::Assign(short) => visit(&short.key.id),
                    ObjectPatProp::Rest(rest) => for_each_bound_name(&rest.arg, visit),
                }
            }
        }
        Pat::Invalid(_) | Pat::Expr(_) => {}
    }
}
