//! Statements and scopes. Names are looked up once the whole file is known, so nothing needs hoisting.

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_common::{Span, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::{Id, Kind, Node, Outline, Var, VarId};
use crate::js::lower::names_in;

#[derive(Default)]
struct Scope {
    outer: usize,
    is_function: bool,
    names: FxHashMap<Atom, VarId>,
}

#[derive(Default)]
pub(super) struct Builder {
    pub out: Outline,
    /// The nodes that have no parent yet.
    loose: Vec<Id>,
    /// The first holds the globals.
    scopes: Vec<Scope>,
    scope: usize,
    /// Each read and write of a name, with its scope.
    named: Vec<(Id, usize, Atom)>,
}

pub(super) fn build(program: &Program) -> Outline {
    let mut builder = Builder { scopes: vec![Scope::default()], ..Builder::default() };
    builder.scoped(true, |this| program.visit_with(this));
    builder.finish()
}

impl Builder {
    /// Adds a node, whose children are those that `kind` adds.
    pub fn node(&mut self, span: Span, kind: impl FnOnce(&mut Self) -> Kind) -> Id {
        let (mark, first) = (self.loose.len(), Id(self.out.nodes.len() as u32));
        let kind = kind(self);
        let id = Id(self.out.nodes.len() as u32);
        self.loose.drain(mark..).for_each(|child| self.out.nodes[child.0 as usize].parent = Some(id));
        let span = span.lo.0.saturating_sub(1)..span.hi.0.saturating_sub(1);
        self.out.nodes.push(Node { kind, span, parent: None, function: None, first });
        self.loose.push(id);
        id
    }

    pub fn leaf(&mut self, span: Span, kind: Kind) -> Id {
        self.node(span, |_| kind)
    }

    pub fn other(&mut self, span: Span, inside: impl FnOnce(&mut Self)) -> Id {
        self.node(span, |this| {
            inside(this);
            Kind::Other
        })
    }

    pub fn scoped<T>(&mut self, is_function: bool, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope { outer: self.scope, is_function, names: FxHashMap::default() });
        let outer = std::mem::replace(&mut self.scope, self.scopes.len() - 1);
        let result = inside(self);
        self.scope = outer;
        result
    }

    pub fn new_var(&mut self, var: Var) -> VarId {
        self.out.vars.push(var);
        VarId(self.out.vars.len() as u32 - 1)
    }

    fn declare_in(&mut self, scope: usize, name: &Atom) -> VarId {
        self.scopes[scope].names.get(name).copied().unwrap_or_else(|| {
            let var = self.new_var(Var { name: name.as_str().into(), is_global: scope == 0, ..Var::default() });
            self.scopes[scope].names.insert(name.clone(), var);
            var
        })
    }

    pub fn declare(&mut self, name: &Atom) -> VarId {
        self.declare_in(self.scope, name)
    }

    pub fn declare_all(&mut self, pattern: &Pat, is_var: bool) {
        let mut scope = self.scope;
        while is_var && !self.scopes[scope].is_function {
            scope = self.scopes[scope].outer;
        }
        names_in(pattern, &mut |name| {
            self.declare_in(scope, &name.sym);
        });
    }

    pub fn read(&mut self, name: &Atom, span: Span) -> Id {
        let id = self.leaf(span, Kind::Read(VarId(0)));
        self.named.push((id, self.scope, name.clone()));
        id
    }

    pub fn write(&mut self, name: &Atom, span: Span, value: impl FnOnce(&mut Self) -> Id) -> Id {
        let id = self.node(span, |this| Kind::Write { var: VarId(0), value: value(this) });
        self.named.push((id, self.scope, name.clone()));
        id
    }

    fn finish(mut self) -> Outline {
        for (id, mut scope, name) in std::mem::take(&mut self.named) {
            while scope != 0 && !self.scopes[scope].names.contains_key(&name) {
                scope = self.scopes[scope].outer;
            }
            let found = self.declare_in(scope, &name);
            if let Kind::Read(var) | Kind::Write { var, .. } = &mut self.out.nodes[id.0 as usize].kind {
                *var = found;
            }
        }
        let Outline { nodes, vars, .. } = &mut self.out;
        for index in (0..nodes.len()).rev() {
            nodes[index].function = nodes[index].parent.and_then(|parent| match &nodes[parent.0 as usize] {
                Node { kind: Kind::Function(_), .. } => Some(parent),
                node => node.function,
            });
        }
        for index in 0..nodes.len() {
            match (&nodes[index].kind, nodes[index].function) {
                (Kind::Read(var), _) => vars[var.0 as usize].reads.push(Id(index as u32)),
                (Kind::Write { var, .. }, _) => vars[var.0 as usize].writes.push(Id(index as u32)),
                (&Kind::Return(value), Some(function)) => {
                    if let Kind::Function(function) = &mut nodes[function.0 as usize].kind {
                        function.returns.push(value);
                    }
                }
                _ => {}
            }
        }
        self.out
    }

    fn statement(&mut self, statement: &Stmt) -> Id {
        self.other(statement.span(), |this| statement.visit_with(this))
    }

    fn each(&mut self, span: Span, head: &ForHead, subject: &Expr, body: &Stmt, part: fn(Id) -> Kind) {
        let pattern = match head {
            ForHead::VarDecl(declaration) => declaration.decls.first().map(|first| &first.name),
            ForHead::UsingDecl(declaration) => declaration.decls.first().map(|first| &first.name),
            ForHead::Pat(pattern) => Some(&**pattern),
        };
        self.repeated(span, |this| {
            if let Some(pattern) = pattern {
                if !head.is_pat() {
                    this.declare_all(pattern, false);
                }
                this.bind(pattern, head.span(), &mut |this| this.node(subject.span(), |this| part(this.expr(subject))));
            }
            body.visit_with(this);
        });
    }

    fn repeated(&mut self, span: Span, inside: impl FnOnce(&mut Self)) {
        self.node(span, |this| {
            this.scoped(false, inside);
            Kind::Loop
        });
    }

    fn declarators(&mut self, declarators: &[VarDeclarator], is_var: bool) {
        for VarDeclarator { name, init, span, .. } in declarators {
            self.declare_all(name, is_var);
            if let Some(init) = init {
                self.bind(name, *span, &mut |this| this.annotated(name, |this| this.expr(init)));
            } else {
                self.other(*span, |this| name.visit_children_with(this));
            }
        }
    }

    fn handler(&mut self, clause: &CatchClause) -> Id {
        self.other(clause.span, |this| {
            this.scoped(false, |this| {
                if let Some(pattern) = &clause.param {
                    this.declare_all(pattern, false);
                    this.bind(pattern, pattern.span(), &mut |this| this.leaf(pattern.span(), Kind::Caught));
                }
                clause.body.visit_with(this);
            });
        })
    }
}

impl Visit for Builder {
    fn visit_expr(&mut self, expression: &Expr) {
        self.expr(expression);
    }

    fn visit_str(&mut self, text: &Str) {
        self.string(text);
    }

    fn visit_jsx_text(&mut self, text: &JSXText) {
        self.leaf(text.span, Kind::Text(text.raw.as_str().into()));
    }

    fn visit_jsx_opening_element(&mut self, element: &JSXOpeningElement) {
        if let JSXElementName::Ident(name) = &element.name
            && !name.sym.starts_with(char::is_lowercase)
        {
            self.read(&name.sym, name.span);
        }
        element.attrs.visit_with(self);
    }

    fn visit_ts_type(&mut self, _: &TsType) {}

    fn visit_module_decl(&mut self, declaration: &ModuleDecl) {
        self.module_declaration(declaration);
    }

    fn visit_block_stmt(&mut self, block: &BlockStmt) {
        self.scoped(false, |this| block.stmts.visit_with(this));
    }

    fn visit_var_decl(&mut self, declaration: &VarDecl) {
        if !declaration.declare {
            self.declarators(&declaration.decls, declaration.kind == VarDeclKind::Var);
        }
    }

    fn visit_decl(&mut self, declaration: &Decl) {
        match declaration {
            Decl::Fn(FnDecl { ident, function, .. }) if function.body.is_some() => {
                self.declare(&ident.sym);
                self.write(&ident.sym, function.span, |this| this.function(function));
            }
            Decl::Fn(_) => {}
            Decl::Class(ClassDecl { ident, class, .. }) => {
                self.declare(&ident.sym);
                self.write(&ident.sym, class.span, |this| this.class(class));
            }
            Decl::Var(declaration) => self.visit_var_decl(declaration),
            Decl::Using(declaration) => self.declarators(&declaration.decls, false),
            _ => self.type_declaration(declaration),
        }
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        let span = statement.span();
        match statement {
            Stmt::If(choice) => {
                _ = self.node(span, |this| Kind::Choice {
                    test: this.expr(&choice.test),
                    yes: this.statement(&choice.cons),
                    no: choice.alt.as_ref().map(|no| this.statement(no)),
                })
            }
            Stmt::Return(done) => {
                _ = self.node(span, |this| {
                    Kind::Return(match &done.arg {
                        Some(value) => this.expr(value),
                        None => this.leaf(span, Kind::Undefined),
                    })
                })
            }
            Stmt::Throw(throw) => _ = self.node(span, |this| Kind::Throw(this.expr(&throw.arg))),
            Stmt::Try(attempt) => {
                _ = self.node(span, |this| {
                    let block = this.other(attempt.block.span, |this| attempt.block.visit_with(this));
                    let handler = attempt.handler.as_ref().map(|clause| this.handler(clause));
                    attempt.finalizer.visit_with(this);
                    Kind::Try { block, handler }
                })
            }
            Stmt::Switch(switch) => {
                _ = self.node(span, |this| {
                    let subject = this.expr(&switch.discriminant);
                    this.scoped(false, |this| switch.cases.visit_with(this));
                    Kind::Switch(subject)
                })
            }
            Stmt::ForOf(each) => self.each(span, &each.left, &each.right, &each.body, Kind::Element),
            Stmt::ForIn(each) => self.each(span, &each.left, &each.right, &each.body, Kind::Key),
            Stmt::For(_) | Stmt::While(_) | Stmt::DoWhile(_) => {
                self.repeated(span, |this| statement.visit_children_with(this))
            }
            _ => statement.visit_children_with(self),
        }
    }

    fn visit_switch_case(&mut self, case: &SwitchCase) {
        self.node(case.span, |this| {
            let test = case.test.as_ref().map(|test| this.expr(test));
            case.cons.visit_with(this);
            Kind::Case(test)
        });
    }
}
