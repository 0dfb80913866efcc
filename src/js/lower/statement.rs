use swc_ecma_ast::*;

use super::{Lowering, atom};
use crate::js::graph::{Kind, NodeId, RegionId, VarId};

impl Lowering<'_> {
    /// The statements of a function or a script, in the scope that is open.
    pub(super) fn body(&mut self, statements: Vec<Stmt>) {
        self.hoist_body(&statements);
        self.statements(statements);
    }

    pub(super) fn hoist_body(&mut self, statements: &[Stmt]) {
        for statement in statements {
            self.hoist_vars(statement);
            self.hoist_lexical(statement);
        }
    }

    fn statements(&mut self, statements: Vec<Stmt>) {
        statements.into_iter().for_each(|statement| self.statement(statement));
    }

    fn block(&mut self, statements: Vec<Stmt>) {
        self.scoped(|this| {
            statements.iter().for_each(|statement| this.hoist_lexical(statement));
            this.statements(statements);
        });
    }

    pub(super) fn statement(&mut self, statement: Stmt) {
        if self.stack.is_reached() {
            self.abandon(statement);
            return;
        }
        match statement {
            Stmt::Expr(statement) => self.effect(*statement.expr),
            Stmt::Decl(declaration) => self.declaration(declaration),
            Stmt::Block(block) => self.block(block.stmts),
            Stmt::Return(ReturnStmt { arg: Some(value), .. }) => {
                let value = self.value(*value);
                self.give_back(value);
            }
            Stmt::Throw(throw) => self.escaping(*throw.arg),
            Stmt::If(IfStmt { test, cons, alt, .. }) => {
                let without = self.tested_for_undefined(&test);
                self.effect(*test);
                let region = RegionId(self.graph.regions.len() as u32);
                match alt {
                    Some(alt) => drop(self.rivals(|this| this.statement(*cons), |this| this.statement(*alt))),
                    None => self.branch(|this| this.statement(*cons)),
                }
                self.graph[region].without = without;
            }
            Stmt::Labeled(labeled) => self.branch(|this| this.statement(*labeled.body)),
            Stmt::With(with) => {
                self.escaping(*with.obj);
                self.statement(*with.body);
            }
            Stmt::Switch(switch) => self.switch(switch),
            Stmt::Try(attempt) => self.attempt(*attempt),
            Stmt::While(WhileStmt { test, body, .. }) => self.repeat(Some(*test), *body, None),
            Stmt::DoWhile(DoWhileStmt { test, body, .. }) => self.repeat(None, *body, Some(*test)),
            Stmt::For(ForStmt { init, test, update, body, .. }) => self.scoped(|this| {
                match init {
                    Some(VarDeclOrExpr::VarDecl(var)) => {
                        let declaration = Stmt::Decl(Decl::Var(var));
                        this.hoist_lexical(&declaration);
                        this.statement(declaration);
                    }
                    Some(VarDeclOrExpr::Expr(init)) => this.effect(*init),
                    None => {}
                }
                this.repeat(test.map(|test| *test), *body, update.map(|update| *update));
            }),
            Stmt::ForIn(each) => self.for_each(each.left, *each.right, *each.body, Kind::Key),
            Stmt::ForOf(each) => self.for_each(each.left, *each.right, *each.body, Kind::Element),
            Stmt::Return(_) | Stmt::Empty(_) | Stmt::Debugger(_) | Stmt::Break(_) | Stmt::Continue(_) => {}
        }
    }

    fn tested_for_undefined(&mut self, test: &Expr) -> Option<VarId> {
        let test =
            test.as_bin().filter(|test| test.op == BinaryOp::EqEqEq && test.right.is_ident_ref_to("undefined"))?;
        self.names.get(&test.left.as_ident()?.sym).copied()
    }

    pub(super) fn give_back(&mut self, value: NodeId) {
        let func = self.func();
        let node = self.add_over(Kind::Return { func, value }, self.graph[value].at, [value]);
        self.graph[func].returns.push(node);
    }

    fn switch(&mut self, switch: SwitchStmt) {
        self.effect(*switch.discriminant);
        self.scoped(|this| {
            switch.cases.iter().flat_map(|case| &case.cons).for_each(|statement| this.hoist_lexical(statement));
            for case in switch.cases {
                this.branch(|this| {
                    case.test.into_iter().for_each(|test| this.effect(*test));
                    this.statements(case.cons);
                });
            }
        });
    }

    fn attempt(&mut self, attempt: TryStmt) {
        self.branch(|this| this.block(attempt.block.stmts));
        if let Some(clause) = attempt.handler {
            self.branch(|this| {
                this.scoped(|this| {
                    if let Some(param) = clause.param {
                        this.declare_pattern(&param);
                        this.bind(param, NodeId::NONE);
                    }
                    this.block(clause.body.stmts);
                });
            });
        }
        attempt.finalizer.into_iter().for_each(|block| self.block(block.stmts));
    }

    fn repeat(&mut self, before: Option<Expr>, body: Stmt, after: Option<Expr>) {
        self.repeated(|this| {
            before.into_iter().for_each(|test| this.effect(test));
            // A `continue` skips the rest of the body, but not what follows it.
            this.branch(|this| this.statement(body));
            after.into_iter().for_each(|update| this.effect(update));
        });
    }

    fn for_each(&mut self, head: ForHead, source: Expr, body: Stmt, each: fn(NodeId) -> Kind) {
        let source = self.value(source);
        self.scoped(|this| {
            this.repeated(|this| {
                let (pattern, lexical) = match head {
                    ForHead::VarDecl(mut var) => {
                        (var.decls.pop().map(|declarator| declarator.name), var.kind != VarDeclKind::Var)
                    }
                    ForHead::UsingDecl(mut using) => (using.decls.pop().map(|declarator| declarator.name), true),
                    ForHead::Pat(pattern) => (Some(*pattern), false),
                };
                if let Some(pattern) = pattern {
                    if lexical {
                        this.declare_pattern(&pattern);
                    }
                    let item = this.add_over(each(source), this.graph[source].at, [source]);
                    this.bind(pattern, item);
                }
                this.statement(body);
            });
        });
    }

    pub(super) fn declaration(&mut self, declaration: Decl) {
        match declaration {
            Decl::Var(var) if !var.declare => self.declarators(var.decls, var.kind == VarDeclKind::Var),
            Decl::Using(using) => self.declarators(using.decls, false),
            Decl::Fn(FnDecl { ident, function, .. }) if function.body.is_some() => {
                let var = self.lookup(&ident.sym);
                let instance = self.instance(var);
                let value = self.function(*function, Some(instance));
                self.write_in(RegionId(0), var, value, self.at(ident.span));
            }
            Decl::Class(ClassDecl { ident, class, declare: false }) => {
                let (var, value) = (self.lookup(&ident.sym), self.class(*class));
                self.write(var, value, self.at(ident.span));
            }
            Decl::TsEnum(enumeration) if !enumeration.declare => self.enumeration(*enumeration),
            Decl::TsModule(module) if !module.declare => module.body.into_iter().for_each(|body| self.namespace(body)),
            _ => {}
        }
    }

    fn declarators(&mut self, declarators: Vec<VarDeclarator>, hoisted: bool) {
        for VarDeclarator { name, init, span, .. } in declarators {
            let value = match (init, &name) {
                (Some(init), _) => self.value(*init),
                // At the top of a CommonJS file, `var require;` declares the wrapper's parameter again.
                (None, Pat::Ident(name))
                    if hoisted && self.func().0 == 0 && matches!(&*name.id.sym, "require" | "module") =>
                {
                    let global = self.global(&name.id.sym);
                    self.read(global, self.at(span))
                }
                (None, _) => continue,
            };
            self.bind(name, value);
        }
    }

    fn enumeration(&mut self, enumeration: TsEnumDecl) {
        let (mark, at) = (self.pending.len(), self.at(enumeration.span));
        for member in enumeration.members {
            let name = match member.id {
                TsEnumMemberId::Ident(name) => name.sym,
                TsEnumMemberId::Str(name) => atom(name.value),
            };
            let value = member.init.map_or(NodeId::NONE, |init| self.value(*init));
            let prop = self.add_over(Kind::Prop { name, value }, at, [value]);
            self.pending.push(prop);
        }
        let (object, var) = (self.add_list(mark, at, Kind::Object), self.lookup(&enumeration.id.sym));
        self.write(var, object, at);
    }

    fn namespace(&mut self, body: TsNamespaceBody) {
        match body {
            TsNamespaceBody::TsNamespaceDecl(inner) => self.namespace(*inner.body),
            TsNamespaceBody::TsModuleBlock(block) => {
                // An `export` in a namespace does not make the file a module.
                let is_module = self.graph.is_module;
                self.scoped(|this| this.module_items(block.body));
                self.graph.is_module = is_module;
            }
        }
    }
}
