//! Lowers statements and declarations. Control flow becomes regions, and with `Detail::Full` nodes as well.

use swc_atoms::atom;
use swc_common::{BytePos, Span, Spanned};
use swc_ecma_ast::*;

use super::Lowering;
use super::scope::for_each_declared_name;
use crate::js::ir::node::{Kind, NodeId, RegionId, VarId};

impl Lowering<'_> {
    /// Lowers the statements of a function, in the scope that is open.
    pub(super) fn body(&mut self, statements: Vec<Stmt>) {
        self.start_body(&statements);
        self.statements(statements);
    }

    /// Lowers a file that is no ES module. Node runs it inside a function, so a `var require` at its top declares that
    /// function's parameter again, and starts with its value.
    pub(super) fn script(&mut self, mut statements: Vec<Stmt>) {
        if let Some(body) = body_of_module_wrapper(&mut statements) {
            statements = std::mem::take(body);
        }
        self.start_body(&statements);
        let mut lexical = Vec::new();
        for declaration in statements.iter().filter_map(Stmt::as_decl) {
            if !matches!(declaration, Decl::Var(var) if var.kind == VarDeclKind::Var) {
                for_each_declared_name(declaration, &mut |name, _| lexical.push(name.sym.clone()));
            }
        }
        for name in [atom!("require"), atom!("module"), atom!("exports"), atom!("__dirname"), atom!("__filename")] {
            if let Some(var) = self.scopes.value(&name)
                && self.is_values_only()
                && !lexical.contains(&name)
            {
                let declared_at = BytePos(self.ir[var].declared_at + 1);
                let (parameter, span) = (self.global(&name), Span::new(declared_at, declared_at));
                let value = self.read(parameter, span);
                self.write(var, value, span);
            }
        }
        self.statements(statements);
    }

    /// Declares the names of a function's body or a script, and obeys its `"use strict"`.
    fn start_body(&mut self, statements: &[Stmt]) {
        let mut directives = statements.iter().map_while(|statement| statement.as_expr()?.expr.as_lit()?.as_str());
        self.is_strict = self.is_strict || directives.any(|directive| directive.value == "use strict");
        self.hoist_body(statements);
    }

    pub(super) fn statements(&mut self, statements: Vec<Stmt>) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn block(&mut self, block: BlockStmt) {
        self.scoped(|this| {
            for statement in &block.stmts {
                this.hoist_lexical(statement);
            }
            this.statements(block.stmts);
        });
    }

    pub(super) fn statement(&mut self, statement: Stmt) {
        if self.stack.is_reached() {
            self.abandon(statement);
            return;
        }
        let statement = if self.rewrites.is_some() { self.unflattened(statement) } else { statement };
        match statement {
            Stmt::Expr(statement) => self.effect(*statement.expr),
            Stmt::Decl(declaration) => self.declaration(declaration),
            Stmt::Block(block) => self.block(block),
            Stmt::Return(ReturnStmt { arg: Some(value), span }) => {
                let value = self.value(*value);
                self.add_return(value, span);
            }
            Stmt::Return(ReturnStmt { arg: None, span }) if self.is_full() => {
                let value = self.add(Kind::Undefined, span);
                self.add_return(value, span);
            }
            Stmt::Throw(ThrowStmt { arg, span }) if self.is_full() => {
                self.detail(span, |this| Kind::Throw(this.value(*arg)));
            }
            Stmt::Throw(throw) => self.escaping(*throw.arg),
            Stmt::If(statement) => self.if_statement(statement),
            Stmt::Labeled(labeled) => self.branch(|this| this.statement(*labeled.body)),
            Stmt::With(with) => {
                self.escaping(*with.obj);
                self.statement(*with.body);
            }
            Stmt::Switch(switch) => self.switch(switch),
            Stmt::Try(attempt) => self.try_statement(*attempt),
            Stmt::While(WhileStmt { test, body, span }) => {
                self.in_loop(span, |this| this.repeat(Some(test), *body, None, false))
            }
            Stmt::DoWhile(DoWhileStmt { test, body, span }) => {
                self.in_loop(span, |this| this.repeat(None, *body, Some(test), true))
            }
            Stmt::For(statement) => self.in_loop(statement.span, |this| this.for_statement(statement)),
            Stmt::ForIn(ForInStmt { left, right, body, span }) => {
                self.in_loop(span, |this| this.for_each(left, *right, *body, Kind::Key, false))
            }
            Stmt::ForOf(ForOfStmt { left, right, body, span, is_await }) => {
                self.in_loop(span, |this| this.for_each(left, *right, *body, Kind::Element, is_await))
            }
            Stmt::Break(BreakStmt { label, span }) if self.is_for_steps() => {
                self.add(if label.is_none() { Kind::Break } else { Kind::Unknown }, span);
            }
            Stmt::Continue(ContinueStmt { label, span }) if self.is_for_steps() => {
                self.add(if label.is_none() { Kind::Continue } else { Kind::Unknown }, span);
            }
            Stmt::Return(_) | Stmt::Empty(_) | Stmt::Debugger(_) | Stmt::Break(_) | Stmt::Continue(_) => {}
        }
    }

    pub(super) fn add_return(&mut self, value: NodeId, span: Span) {
        let node = self.add_over(Kind::Return(value), span, [value]);
        self.ir[self.func].returns.push(node);
    }

    fn if_statement(&mut self, IfStmt { test, cons, alt, span }: IfStmt) {
        let (outcome, condition) = (self.known_outcome(&test), self.text_condition(&test));
        let arm = |this: &mut Self, body: Stmt, holds: bool| {
            let lower = |this: &mut Self| this.group(Kind::Block, body.span(), |this| this.statement(body));
            this.dead_if(outcome == Some(!holds), |this| this.guarded(&condition, holds, lower))
        };
        self.detail(span, |this| {
            let only_if_undefined = this.tested_for_undefined(&test);
            let test = this.operand(*test);
            let then_region = RegionId(this.ir.regions.len() as u32);
            let (then, otherwise) = match alt {
                Some(alt) => this.alternatives(|this| arm(this, *cons, true), |this| arm(this, *alt, false)),
                None => (this.branch(|this| arm(this, *cons, true)), NodeId::NONE),
            };
            this.ir[then_region].only_if_undefined = only_if_undefined;
            Kind::If { test, then, otherwise }
        });
    }

    /// Returns the variable in a test of the form `name === undefined`.
    fn tested_for_undefined(&self, test: &Expr) -> Option<VarId> {
        let test =
            test.as_bin().filter(|test| test.op == BinaryOp::EqEqEq && test.right.is_ident_ref_to("undefined"))?;
        self.scopes.value(&test.left.as_ident()?.sym)
    }

    fn switch(&mut self, SwitchStmt { discriminant, cases, span, .. }: SwitchStmt) {
        self.detail(span, |this| {
            let subject = this.operand(*discriminant);
            this.scoped(|this| {
                for statement in cases.iter().flat_map(|case| &case.cons) {
                    this.hoist_lexical(statement);
                }
                for case in cases {
                    this.branch(|this| this.case(case));
                }
            });
            Kind::Switch(subject)
        });
    }

    fn case(&mut self, case: SwitchCase) {
        self.detail(case.span, |this| {
            let label = case.test.map(|test| this.operand(*test));
            this.statements(case.cons);
            Kind::Case(label)
        });
    }

    fn try_statement(&mut self, TryStmt { block, handler, finalizer, span }: TryStmt) {
        self.detail(span, |this| {
            let block = this.branch(|this| this.group(Kind::Block, block.span, |this| this.block(block)));
            let handler = handler.map_or(NodeId::NONE, |clause| this.branch(|this| this.catch_clause(clause)));
            if let Some(finalizer) = finalizer {
                this.block(finalizer);
            }
            Kind::Try { block, handler }
        });
    }

    fn catch_clause(&mut self, CatchClause { param, body, span }: CatchClause) -> NodeId {
        self.group(Kind::Block, span, |this| {
            this.scoped(|this| {
                if let Some(param) = param {
                    let span = param.span();
                    this.declare_pattern(&param);
                    let caught = this.detail(span, |_| Kind::Caught);
                    this.bind(param, caught, span);
                }
                this.block(body);
            });
        })
    }

    fn in_loop(&mut self, span: Span, lower: impl FnOnce(&mut Self)) {
        self.group(Kind::Loop, span, lower);
    }

    fn for_statement(&mut self, ForStmt { init, test, update, body, .. }: ForStmt) {
        self.scoped(|this| {
            match init {
                Some(VarDeclOrExpr::VarDecl(var)) => {
                    let declaration = Stmt::Decl(Decl::Var(var));
                    this.hoist_lexical(&declaration);
                    this.statement(declaration);
                }
                Some(VarDeclOrExpr::Expr(init)) => this.effect(*init),
                None => {}
            }
            this.repeat(test, *body, update, false);
        });
    }

    /// Lowers the body of a loop, with the expressions that run before and after it in each round.
    fn repeat(&mut self, before: Option<Box<Expr>>, body: Stmt, after: Option<Box<Expr>>, after_is_test: bool) {
        if self.is_for_steps() {
            let span = body.span();
            self.detail(span, |this| {
                let before = before.map(|before| this.value(*before));
                let body = this.branch(|this| this.group(Kind::Block, span, |this| this.statement(body)));
                Kind::Repeat { before, body, after: after.map(|after| this.value(*after)), after_is_test }
            });
            return;
        }
        self.repeated(|this| {
            if let Some(before) = before {
                this.effect(*before);
            }
            // A `continue` skips the rest of the body, but not what follows it.
            this.branch(|this| this.statement(body));
            if let Some(after) = after {
                this.effect(*after);
            }
        });
    }

    /// Lowers `for … in` and `for … of`. `item_kind` makes the node for what the loop takes from its source.
    fn for_each(&mut self, head: ForHead, source: Expr, body: Stmt, item_kind: fn(NodeId) -> Kind, is_await: bool) {
        let (head_span, source_span) = (head.span(), source.span());
        let source = self.value(source);
        let (pattern, is_lexical) = match head {
            ForHead::VarDecl(mut var) => (var.decls.pop().map(|first| first.name), var.kind != VarDeclKind::Var),
            ForHead::UsingDecl(mut using) => (using.decls.pop().map(|first| first.name), true),
            ForHead::Pat(pattern) => (Some(*pattern), false),
        };
        self.scoped(|this| {
            this.repeated(|this| {
                if let Some(pattern) = pattern {
                    if is_lexical {
                        this.declare_pattern(&pattern);
                    }
                    let item = this.add_over(item_kind(source), source_span, [source]);
                    let item = if is_await { this.awaited(item, source_span) } else { item };
                    this.bind(pattern, item, head_span);
                }
                this.statement(body);
            });
        });
    }

    /// Lowers a declaration whose names are hoisted already.
    pub(super) fn declaration(&mut self, declaration: Decl) {
        match declaration {
            Decl::Var(var) if !var.declare => self.declarators(var.decls),
            Decl::Using(using) => self.declarators(using.decls),
            Decl::Fn(FnDecl { ident, function, .. }) if function.body.is_some() => {
                let (var, span) = (self.lookup(&ident.sym), function.span);
                let instance = self.instance_of(var);
                let value = self.function(*function, Some(&ident), Some(instance));
                self.write_name(RegionId::HOISTED, &ident, value, span);
            }
            Decl::Class(ClassDecl { ident, class, declare: false }) => {
                let span = class.span;
                let value = self.class(*class, Some(&ident));
                self.write_name(self.region, &ident, value, span);
            }
            Decl::TsEnum(enumeration) if !enumeration.declare => self.enumeration(*enumeration),
            Decl::TsModule(namespace) if !namespace.declare => self.namespace(*namespace),
            types_only => self.type_declaration(&types_only),
        }
    }

    fn declarators(&mut self, declarators: Vec<VarDeclarator>) {
        for VarDeclarator { name, init, span, .. } in declarators {
            let Some(init) = init else {
                self.mention_names(&name);
                continue;
            };
            let value = self.value(*init);
            let value = self.annotated(value, &name);
            self.bind(name, value, span);
        }
    }
}

/// Returns the statements in a script that is nothing but the function in which a runtime wraps a CommonJS module. Bun writes its
/// bundles in that form, and calls the function itself.
fn body_of_module_wrapper(script: &mut [Stmt]) -> Option<&mut Vec<Stmt>> {
    let [Stmt::Expr(statement)] = script else { return None };
    let function = &mut statement.expr.unwrap_parens_mut().as_mut_fn_expr()?.function;
    let names = function.params.iter().map(|parameter| parameter.pat.as_ident().map(|name| &*name.sym));
    if !names.eq(["exports", "require", "module", "__filename", "__dirname"].map(Some)) {
        return None;
    }
    Some(&mut function.body.as_mut()?.stmts)
}
