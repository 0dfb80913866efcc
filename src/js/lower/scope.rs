//! Which variable a name means.

use swc_atoms::Atom;
use swc_ecma_ast::*;

use super::Lowering;
use crate::js::graph::{Kind, NodeId, RegionId, Var, VarId};

impl Lowering<'_> {
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.hidden.len();
        let outer = std::mem::replace(&mut self.scope_start, VarId(self.graph.vars.len() as u32));
        let result = lower(self);
        for (name, var) in self.hidden.drain(mark..).rev() {
            match var {
                Some(var) => self.names.insert(name, var),
                None => self.names.remove(&name),
            };
        }
        self.scope_start = outer;
        result
    }

    /// A variable that no name means.
    pub(super) fn new_var(&mut self, var: Var) -> VarId {
        self.graph.vars.push(Var { func: self.func(), ..var });
        VarId(self.graph.vars.len() as u32 - 1)
    }

    pub(super) fn declare(&mut self, name: &Atom) {
        let next = VarId(self.graph.vars.len() as u32);
        let before = self.names.insert(name.clone(), next);
        match before {
            Some(var) if var >= self.scope_start => drop(self.names.insert(name.clone(), var)),
            _ => {
                self.new_var(Var { name: name.clone(), ..Var::default() });
                self.hidden.push((name.clone(), before));
            }
        }
    }

    pub(super) fn lookup(&mut self, name: &Atom) -> VarId {
        match self.names.get(name) {
            Some(var) => *var,
            None => self.global(name),
        }
    }

    pub(super) fn global(&mut self, name: &Atom) -> VarId {
        if let Some(var) = self.globals.get(name) {
            return *var;
        }
        let var = self.new_var(Var { name: name.clone(), global: true, shared: true, ..Var::default() });
        self.graph[var].func = Default::default();
        self.globals.insert(name.clone(), var);
        self.graph.globals.push(var);
        var
    }

    pub(super) fn mention(&mut self, name: &Atom) {
        // Only TypeScript drops an import for want of a mention.
        if self.dialect != crate::js::Dialect::JavaScript {
            let var = self.lookup(name);
            self.graph[var].mentioned = true;
        }
    }

    pub(super) fn read(&mut self, var: VarId, at: u32) -> NodeId {
        let id = self.next_node();
        let variable = &mut self.graph[var];
        variable.mentioned = true;
        let next = std::mem::replace(&mut variable.last_read, id);
        self.add(Kind::Read { var, next, region: self.region }, at)
    }

    pub(super) fn write(&mut self, var: VarId, value: NodeId, at: u32) -> NodeId {
        self.write_in(self.region, var, value, at)
    }

    pub(super) fn write_in(&mut self, region: RegionId, var: VarId, value: NodeId, at: u32) -> NodeId {
        let write = self.add_over(Kind::Write { var, value, region }, at, [value]);
        self.graph[var].writes.push(write);
        write
    }

    /// Puts a value where it can be read several times.
    pub(super) fn hold(&mut self, value: NodeId, at: u32) -> (VarId, NodeId) {
        let var = self.new_var(Var::default());
        (var, self.write(var, value, at))
    }

    pub(super) fn declare_pattern(&mut self, pattern: &Pat) {
        names_in(pattern, &mut |name| self.declare(&name.sym));
    }

    /// Declares what a statement adds to the block that holds it.
    pub(super) fn hoist_lexical(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Decl(Decl::Var(var)) if var.kind == VarDeclKind::Var => {}
            Stmt::Decl(declaration) => declared_names(declaration, &mut |name| self.declare(&name.sym)),
            Stmt::Labeled(labeled) => self.hoist_lexical(&labeled.body),
            _ => {}
        }
    }

    /// Declares each `var` in a statement, at any depth short of a function.
    pub(super) fn hoist_vars(&mut self, mut statement: &Stmt) {
        loop {
            let (head, body) = match statement {
                Stmt::Decl(Decl::Var(var)) => (Some(var), None),
                Stmt::Block(block) => return self.hoist_block_vars(&block.stmts),
                Stmt::Switch(switch) => return switch.cases.iter().for_each(|case| self.hoist_block_vars(&case.cons)),
                Stmt::Try(attempt) => {
                    let blocks = [
                        Some(&attempt.block),
                        attempt.handler.as_ref().map(|clause| &clause.body),
                        attempt.finalizer.as_ref(),
                    ];
                    return blocks.into_iter().flatten().for_each(|block| self.hoist_block_vars(&block.stmts));
                }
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
                _ => return,
            };
            if let Some(var) = head.filter(|var| var.kind == VarDeclKind::Var && !var.declare) {
                var.decls.iter().for_each(|declarator| self.declare_pattern(&declarator.name));
            }
            let Some(body) = body else { return };
            statement = body;
        }
    }

    fn hoist_block_vars(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|statement| self.hoist_vars(statement));
    }
}

/// The names that a declaration gives to values. One marked `declare` only describes a global.
pub(in crate::js) fn declared_names(declaration: &Decl, each: &mut impl FnMut(&Ident)) {
    match declaration {
        Decl::Var(var) if !var.declare => var.decls.iter().for_each(|declarator| names_in(&declarator.name, each)),
        Decl::Using(using) => using.decls.iter().for_each(|declarator| names_in(&declarator.name, each)),
        Decl::Fn(FnDecl { ident, declare: false, .. }) | Decl::Class(ClassDecl { ident, declare: false, .. }) => {
            each(ident)
        }
        Decl::TsEnum(enumeration) if !enumeration.declare => each(&enumeration.id),
        Decl::TsModule(module) if !module.declare => module.id.as_ident().into_iter().for_each(each),
        _ => {}
    }
}

pub(in crate::js) fn names_in(pattern: &Pat, each: &mut impl FnMut(&Ident)) {
    match pattern {
        Pat::Ident(name) => each(&name.id),
        Pat::Array(array) => array.elems.iter().flatten().for_each(|element| names_in(element, each)),
        Pat::Rest(rest) => names_in(&rest.arg, each),
        Pat::Assign(assign) => names_in(&assign.left, each),
        Pat::Object(object) => {
            for prop in &object.props {
                match prop {
                    ObjectPatProp::KeyValue(pair) => names_in(&pair.value, each),
                    ObjectPatProp::Assign(short) => each(&short.key.id),
                    ObjectPatProp::Rest(rest) => names_in(&rest.arg, each),
                }
            }
        }
        Pat::Invalid(_) | Pat::Expr(_) => {}
    }
}
