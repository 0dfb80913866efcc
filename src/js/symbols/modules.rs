//! Imports and exports, in ES modules and in CommonJS.

use swc_common::Spanned;
use swc_ecma_ast::*;
use swc_ecma_visit::VisitWith;

use super::walk::{Walk, at, names_of, property};
use super::{Binding, Export, Source, WHOLE};

fn text(literal: &Str) -> String {
    literal.value.to_string_lossy().into_owned()
}

fn named(name: &ModuleExportName) -> (String, u32) {
    (name.atom().to_string(), at(name.span()))
}

fn key(name: &PropName) -> Option<(String, u32)> {
    let written = name.as_ident().map(|name| name.sym.to_string()).or_else(|| name.as_str().map(text))?;
    Some((written, at(name.span())))
}

fn is_module_exports(expression: &Expr) -> bool {
    expression
        .as_member()
        .is_some_and(|member| member.obj.is_ident_ref_to("module") && member.prop.is_ident_with("exports"))
}

impl Walk<'_> {
    pub(super) fn hoist_item(&mut self, item: &ModuleItem) {
        match item {
            ModuleItem::Stmt(Stmt::Decl(declaration))
            | ModuleItem::ModuleDecl(ModuleDecl::ExportDecl(ExportDecl { decl: declaration, .. })) => {
                self.hoist(declaration)
            }
            ModuleItem::ModuleDecl(ModuleDecl::Import(import)) => {
                for specifier in &import.specifiers {
                    let local = specifier.local();
                    let name = match specifier {
                        ImportSpecifier::Named(one) => {
                            Some(one.imported.as_ref().map_or_else(|| (local.sym.to_string(), at(local.span)), named))
                        }
                        ImportSpecifier::Default(_) => Some(("default".to_owned(), at(local.span))),
                        ImportSpecifier::Namespace(_) => None,
                    };
                    let binding = self.declare(local);
                    self.found.bindings[binding].source = Some(Source { specifier: text(&import.src), name });
                }
            }
            ModuleItem::ModuleDecl(ModuleDecl::TsImportEquals(import)) => {
                let binding = self.declare(&import.id);
                let module = import.module_ref.as_ts_external_module_ref();
                self.found.bindings[binding].source =
                    module.map(|module| Source { specifier: text(&module.expr), name: None });
            }
            ModuleItem::ModuleDecl(ModuleDecl::ExportDefaultDecl(export)) => {
                let name = match &export.decl {
                    DefaultDecl::Fn(FnExpr { ident, .. }) | DefaultDecl::Class(ClassExpr { ident, .. }) => {
                        ident.as_ref()
                    }
                    DefaultDecl::TsInterfaceDecl(interface) => Some(&interface.id),
                };
                let binding = name.map(|name| self.declare(name));
                self.export(("default".to_owned(), at(export.span)), binding, false);
            }
            _ => {}
        }
    }

    fn export(&mut self, (name, at): (String, u32), binding: Option<usize>, is_common: bool) {
        self.found.exports.push(Export { name, at, binding, is_common });
    }

    /// The binding that an exported expression is, if it is one.
    fn binding_of(&mut self, value: &Expr) -> Option<usize> {
        match value {
            Expr::Ident(name) => self.lookup(name),
            Expr::Paren(ParenExpr { expr, .. })
            | Expr::TsAs(TsAsExpr { expr, .. })
            | Expr::TsSatisfies(TsSatisfiesExpr { expr, .. }) => self.binding_of(expr),
            // `module.exports = function name() {}` is known by that name.
            Expr::Fn(FnExpr { ident: Some(name), .. }) | Expr::Class(ClassExpr { ident: Some(name), .. }) => {
                Some(self.add(Binding {
                    name: name.sym.to_string(),
                    at: Some(at(name.span)),
                    is_top: true,
                    ..Binding::default()
                }))
            }
            _ => self.source_of(value).map(|source| self.add(Binding { source: Some(source), ..Binding::default() })),
        }
    }

    pub(super) fn module_declaration(&mut self, declaration: &ModuleDecl) {
        match declaration {
            ModuleDecl::ExportDecl(export) => {
                names_of(&export.decl)
                    .iter()
                    .for_each(|name| self.export((name.sym.to_string(), at(name.span)), self.lookup(name), false));
                export.decl.visit_with(self);
            }
            ModuleDecl::ExportNamed(export) => {
                export.specifiers.iter().for_each(|specifier| self.export_specifier(specifier, export.src.as_deref()))
            }
            ModuleDecl::ExportAll(export) => self.found.stars.push(text(&export.src)),
            ModuleDecl::ExportDefaultDecl(export) => match &export.decl {
                DefaultDecl::Fn(function) => function.function.visit_with(self),
                DefaultDecl::Class(class) => class.class.visit_with(self),
                DefaultDecl::TsInterfaceDecl(interface) => interface.visit_with(self),
            },
            ModuleDecl::ExportDefaultExpr(ExportDefaultExpr { expr, span })
            | ModuleDecl::TsExportAssignment(TsExportAssignment { expr, span }) => {
                let (name, binding) =
                    (if declaration.is_export_default_expr() { "default" } else { WHOLE }, self.binding_of(expr));
                self.export((name.to_owned(), at(*span)), binding, false);
                expr.visit_with(self);
            }
            ModuleDecl::TsImportEquals(import) => import.module_ref.visit_with(self),
            ModuleDecl::Import(_) | ModuleDecl::TsNamespaceExport(_) => {}
        }
    }

    fn export_specifier(&mut self, specifier: &ExportSpecifier, from: Option<&Str>) {
        let (original, exported) = match specifier {
            ExportSpecifier::Named(one) => (Some(named(&one.orig)), named(one.exported.as_ref().unwrap_or(&one.orig))),
            ExportSpecifier::Namespace(whole) => (None, named(&whole.name)),
            ExportSpecifier::Default(one) => (
                Some(("default".to_owned(), at(one.exported.span))),
                (one.exported.sym.to_string(), at(one.exported.span)),
            ),
        };
        let binding =
            match (from, specifier) {
                (Some(from), _) => Some(self.add(Binding {
                    source: Some(Source { specifier: text(from), name: original }),
                    ..Binding::default()
                })),
                (None, ExportSpecifier::Named(ExportNamedSpecifier { orig: ModuleExportName::Ident(local), .. })) => {
                    local.visit_with(self);
                    self.lookup(local)
                }
                _ => None,
            };
        self.export(exported, binding, false);
    }

    /// The whole module that `require('a')` or `await import('a')` gives.
    pub(super) fn module_of(&self, expression: &Expr) -> Option<Source> {
        match expression {
            Expr::Await(AwaitExpr { arg: inner, .. })
            | Expr::Paren(ParenExpr { expr: inner, .. })
            | Expr::TsAs(TsAsExpr { expr: inner, .. }) => self.module_of(inner),
            Expr::Call(call)
                if call.callee.is_import()
                    || call.callee.as_expr().is_some_and(|callee| callee.is_ident_ref_to("require")) =>
            {
                Some(Source { specifier: text(call.args.first()?.expr.as_lit()?.as_str()?), name: None })
            }
            _ => None,
        }
    }

    /// The same, or one export of it, also through a variable that holds the module.
    fn source_of(&self, expression: &Expr) -> Option<Source> {
        let whole = |expression: &Expr| match expression.as_ident() {
            Some(name) => self.found.bindings[self.lookup(name)?].source.clone().filter(|source| source.name.is_none()),
            None => self.module_of(expression),
        };
        match expression.as_member() {
            Some(member) => Some(Source { name: Some(property(&member.prop)?), ..whole(&member.obj)? }),
            None => whole(expression),
        }
    }

    pub(super) fn bind_import(&mut self, pattern: &Pat, value: &Expr) {
        let Some(source) = self.source_of(value) else { return };
        let mut bind = |local: &Ident, source: Source| {
            self.lookup(local)
                .into_iter()
                .for_each(|binding| self.found.bindings[binding].source = Some(source.clone()))
        };
        match pattern {
            Pat::Ident(local) => bind(&local.id, source),
            Pat::Object(object) if source.name.is_none() => {
                for prop in &object.props {
                    let (name, local) = match prop {
                        ObjectPatProp::Assign(short) => {
                            (Some((short.key.sym.to_string(), at(short.key.span))), Some(&short.key))
                        }
                        ObjectPatProp::KeyValue(pair) => (
                            key(&pair.key),
                            pair.value.as_assign().map_or(&pair.value, |defaulted| &defaulted.left).as_ident(),
                        ),
                        ObjectPatProp::Rest(rest) => (None, rest.arg.as_ident()),
                    };
                    local
                        .into_iter()
                        .for_each(|local| bind(&local.id, Source { name: name.clone(), ..source.clone() }));
                }
            }
            _ => {}
        }
    }

    pub(super) fn common_export(&mut self, assignment: &AssignExpr) {
        let Some(target) = assignment.left.as_simple().and_then(SimpleAssignTarget::as_member) else { return };
        // `module.exports = exports = a` exports `a`.
        let value =
            std::iter::successors(Some(&*assignment.right), |value| value.as_assign().map(|inner| &*inner.right))
                .take(8)
                .last()
                .unwrap_or(&assignment.right);
        if target.obj.is_ident_ref_to("exports") || is_module_exports(&target.obj) {
            // A compiler sets every export to `void 0` first.
            if let Some(name) =
                property(&target.prop).filter(|_| value.as_unary().is_none_or(|unary| unary.op != UnaryOp::Void))
            {
                let binding = self.binding_of(value);
                self.export(name, binding, true);
            }
        } else if target.obj.is_ident_ref_to("module") && target.prop.is_ident_with("exports") {
            match (value.as_object(), self.module_of(value)) {
                (Some(object), _) => object.props.iter().for_each(|prop| self.export_prop(prop)),
                (_, Some(source)) => self.found.stars.push(source.specifier),
                _ => {}
            }
            let binding = self.binding_of(value);
            self.export((WHOLE.to_owned(), at(target.span)), binding, true);
        }
    }

    fn export_prop(&mut self, prop: &PropOrSpread) {
        let (name, binding) = match prop {
            PropOrSpread::Spread(spread) => {
                return self.found.stars.extend(self.source_of(&spread.expr).map(|source| source.specifier));
            }
            PropOrSpread::Prop(prop) => match &**prop {
                Prop::Shorthand(name) => (Some((name.sym.to_string(), at(name.span))), self.lookup(name)),
                Prop::KeyValue(pair) => (key(&pair.key), self.binding_of(&pair.value)),
                Prop::Method(MethodProp { key: name, .. }) | Prop::Getter(GetterProp { key: name, .. }) => {
                    (key(name), None)
                }
                Prop::Setter(_) | Prop::Assign(_) => return,
            },
        };
        name.into_iter().for_each(|name| self.export(name, binding, true));
    }
}
