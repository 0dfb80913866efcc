//! Leads each identifier to its declaration.

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_common::Span;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::{Binding, Symbols, Use};
use crate::js::lower::{declared_names, names_in};

pub(super) struct Walk<'w> {
    pub found: Symbols,
    word: &'w str,
    scopes: Vec<FxHashMap<Atom, usize>>,
}

pub(super) fn at(span: Span) -> u32 {
    span.lo.0.saturating_sub(1)
}

/// The values and types that a declaration names.
pub(in crate::js) fn names_of(declaration: &Decl) -> Vec<Ident> {
    let mut names = Vec::new();
    match declaration {
        Decl::TsInterface(interface) => names.push(interface.id.clone()),
        Decl::TsTypeAlias(alias) => names.push(alias.id.clone()),
        _ => declared_names(declaration, &mut |name| names.push(name.clone())),
    }
    names
}

impl<'w> Walk<'w> {
    pub fn new(word: &'w str) -> Self {
        Self { found: Symbols::default(), word, scopes: Vec::new() }
    }

    pub fn add(&mut self, binding: Binding) -> usize {
        self.found.bindings.push(binding);
        self.found.bindings.len() - 1
    }

    /// An overload or a merged declaration is a use of the first.
    pub fn declare(&mut self, name: &Ident) -> usize {
        let known = self.scopes.last().and_then(|scope| scope.get(&name.sym)).copied();
        let binding = Binding {
            name: name.sym.to_string(),
            at: Some(at(name.span)),
            is_top: self.scopes.len() == 1,
            ..Binding::default()
        };
        let index = known.unwrap_or_else(|| self.add(binding));
        self.scopes.last_mut().into_iter().for_each(|scope| scope.extend([(name.sym.clone(), index)]));
        index
    }

    pub fn lookup(&self, name: &Ident) -> Option<usize> {
        self.scopes.iter().rev().find_map(|scope| scope.get(&name.sym)).copied()
    }

    fn used(&mut self, name: &Ident, member: Option<(String, u32)>) {
        if let Some(binding) = self
            .lookup(name)
            .map(|index| &mut self.found.bindings[index])
            .filter(|binding| binding.at != Some(at(name.span)))
        {
            binding.uses.push(Use { at: at(name.span), member });
        }
    }

    fn scoped<'p>(&mut self, patterns: impl IntoIterator<Item = &'p Pat>, walk: impl FnOnce(&mut Self)) {
        self.scopes.push(FxHashMap::default());
        for pattern in patterns {
            names_in(pattern, &mut |name| {
                self.declare(name);
            });
        }
        walk(self);
        self.scopes.pop();
    }

    pub fn hoist(&mut self, declaration: &Decl) {
        for name in names_of(declaration) {
            self.declare(&name);
        }
    }

    /// The name of a member that swc writes as an expression.
    fn key(&mut self, key: &Expr, computed: bool) {
        match key.as_ident().filter(|_| !computed) {
            Some(name) => self.visit_ident_name(&name.clone().into()),
            None => key.visit_with(self),
        }
    }
}

fn head_patterns(declaration: Option<&VarDecl>) -> impl Iterator<Item = &Pat> {
    declaration.into_iter().flat_map(|declaration| &declaration.decls).map(|declarator| &declarator.name)
}

/// The name of a property that is written out, as in `a.b` and `a['b']`.
pub(super) fn property(member: &MemberProp) -> Option<(String, u32)> {
    match member {
        MemberProp::Ident(name) => Some((name.sym.to_string(), at(name.span))),
        MemberProp::Computed(key) => {
            key.expr.as_lit()?.as_str().map(|text| (text.value.to_string_lossy().into_owned(), at(text.span)))
        }
        MemberProp::PrivateName(_) => None,
    }
}

impl Visit for Walk<'_> {
    fn visit_module_items(&mut self, items: &[ModuleItem]) {
        self.scoped(None, |this| {
            items.iter().for_each(|item| this.hoist_item(item));
            items.iter().for_each(|item| item.visit_with(this));
        });
    }

    fn visit_stmts(&mut self, statements: &[Stmt]) {
        self.scoped(None, |this| {
            statements.iter().filter_map(Stmt::as_decl).for_each(|declaration| this.hoist(declaration));
            statements.iter().for_each(|statement| statement.visit_with(this));
        });
    }

    fn visit_function(&mut self, function: &Function) {
        self.scoped(function.params.iter().map(|param| &param.pat), |this| function.visit_children_with(this));
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        self.scoped(&arrow.params, |this| arrow.visit_children_with(this));
    }

    fn visit_constructor(&mut self, constructor: &Constructor) {
        let pattern = |param: &ParamOrTsParamProp| match param {
            ParamOrTsParamProp::Param(param) => param.pat.clone(),
            ParamOrTsParamProp::TsParamProp(field) => match field.param.clone() {
                TsParamPropParam::Ident(name) => Pat::Ident(name),
                TsParamPropParam::Assign(defaulted) => Pat::Assign(defaulted),
            },
        };
        let patterns: Vec<_> = constructor.params.iter().map(pattern).collect();
        self.scoped(&patterns, |this| constructor.visit_children_with(this));
    }

    fn visit_catch_clause(&mut self, clause: &CatchClause) {
        self.scoped(&clause.param, |this| clause.visit_children_with(this));
    }

    fn visit_for_stmt(&mut self, repeat: &ForStmt) {
        let head = repeat.init.as_ref().and_then(VarDeclOrExpr::as_var_decl);
        self.scoped(head_patterns(head.map(|head| &**head)), |this| repeat.visit_children_with(this));
    }

    fn visit_for_in_stmt(&mut self, each: &ForInStmt) {
        self.scoped(head_patterns(each.left.as_var_decl().map(|head| &**head)), |this| each.visit_children_with(this));
    }

    fn visit_for_of_stmt(&mut self, each: &ForOfStmt) {
        self.scoped(head_patterns(each.left.as_var_decl().map(|head| &**head)), |this| each.visit_children_with(this));
    }

    fn visit_fn_expr(&mut self, function: &FnExpr) {
        let name = function.ident.clone().map(|name| Pat::Ident(name.into()));
        self.scoped(&name, |this| function.function.visit_with(this));
    }

    fn visit_class_expr(&mut self, class: &ClassExpr) {
        let name = class.ident.clone().map(|name| Pat::Ident(name.into()));
        self.scoped(&name, |this| class.class.visit_with(this));
    }

    fn visit_ident(&mut self, name: &Ident) {
        self.used(name, None);
    }

    fn visit_ident_name(&mut self, name: &IdentName) {
        self.found.members.extend((name.sym == self.word).then(|| at(name.span)));
    }

    fn visit_member_expr(&mut self, member: &MemberExpr) {
        match (member.obj.as_ident(), self.module_of(&member.obj)) {
            (Some(object), _) => self.used(object, property(&member.prop)),
            (_, Some(source)) => {
                let uses = vec![Use { at: at(member.span), member: property(&member.prop) }];
                self.add(Binding { source: Some(source), uses, ..Binding::default() });
            }
            _ => member.obj.visit_with(self),
        }
        member.prop.visit_with(self);
    }

    fn visit_ts_qualified_name(&mut self, name: &TsQualifiedName) {
        match name.left.as_ident() {
            Some(left) => self.used(left, Some((name.right.sym.to_string(), at(name.right.span)))),
            None => name.left.visit_with(self),
        }
        name.right.visit_with(self);
    }

    fn visit_jsx_member_expr(&mut self, member: &JSXMemberExpr) {
        match member.obj.as_ident() {
            Some(object) => self.used(object, Some((member.prop.sym.to_string(), at(member.prop.span)))),
            None => member.obj.visit_with(self),
        }
    }

    fn visit_jsx_element_name(&mut self, name: &JSXElementName) {
        if !matches!(name, JSXElementName::Ident(tag) if tag.sym.starts_with(char::is_lowercase)) {
            name.visit_children_with(self);
        }
    }

    /// `import('a').then((module) => …)`.
    fn visit_call_expr(&mut self, call: &CallExpr) {
        let then = call
            .callee
            .as_expr()
            .and_then(|callee| callee.as_member())
            .filter(|member| member.prop.is_ident_with("then"));
        let handler = call.args.first().and_then(|first| first.expr.as_arrow());
        let Some((then, arrow)) = then.zip(handler).filter(|(then, _)| self.module_of(&then.obj).is_some()) else {
            return call.visit_children_with(self);
        };
        self.scoped(&arrow.params, |this| {
            arrow.params.iter().take(1).for_each(|module| this.bind_import(module, &then.obj));
            arrow.visit_children_with(this);
        });
        call.args[1..].iter().for_each(|other| other.visit_with(self));
    }

    fn visit_var_declarator(&mut self, declarator: &VarDeclarator) {
        declarator.init.iter().for_each(|init| self.bind_import(&declarator.name, init));
        declarator.visit_children_with(self);
    }

    fn visit_assign_expr(&mut self, assignment: &AssignExpr) {
        self.common_export(assignment);
        assignment.visit_children_with(self);
    }

    fn visit_module_decl(&mut self, declaration: &ModuleDecl) {
        self.module_declaration(declaration);
    }

    // In these, an identifier is a label or a member, and means no variable.

    fn visit_labeled_stmt(&mut self, labeled: &LabeledStmt) {
        labeled.body.visit_with(self);
    }

    fn visit_break_stmt(&mut self, _: &BreakStmt) {}

    fn visit_continue_stmt(&mut self, _: &ContinueStmt) {}

    fn visit_ts_enum_member_id(&mut self, id: &TsEnumMemberId) {
        id.as_ident().into_iter().for_each(|name| self.visit_ident_name(&name.clone().into()));
    }

    fn visit_ts_fn_param(&mut self, param: &TsFnParam) {
        match param {
            TsFnParam::Ident(name) => name.type_ann.visit_with(self),
            other => other.visit_children_with(self),
        }
    }

    fn visit_ts_property_signature(&mut self, signature: &TsPropertySignature) {
        self.key(&signature.key, signature.computed);
        signature.type_ann.visit_with(self);
    }

    fn visit_ts_method_signature(&mut self, signature: &TsMethodSignature) {
        self.key(&signature.key, signature.computed);
        signature.params.visit_with(self);
        signature.type_ann.visit_with(self);
    }
}
