//! `import` and `export`.

use swc_common::{Span, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::VisitWith;

use super::build::Builder;
use super::{Id, Kind};
use crate::js::symbols::names_of;

impl Builder {
    fn import(&mut self, source: &Str, span: Span, name: Option<&str>) -> Id {
        let kind = Kind::Import { specifier: source.value.to_string_lossy().into(), is_require: false };
        match name {
            Some(name) => self.member_of(span, name, |this| this.leaf(span, kind)),
            None => self.leaf(span, kind),
        }
    }

    fn export(&mut self, name: &str, value: impl FnOnce(&mut Self) -> Id) {
        let value = value(self);
        self.out.exports.push((name.to_owned(), value));
    }

    fn export_specifier(&mut self, specifier: &ExportSpecifier, source: Option<&Str>) {
        let (inner, outer) = match specifier {
            ExportSpecifier::Named(one) => {
                (Some(one.orig.atom().into_owned()), one.exported.as_ref().unwrap_or(&one.orig).atom().into_owned())
            }
            ExportSpecifier::Namespace(whole) => (None, whole.name.atom().into_owned()),
            ExportSpecifier::Default(one) => (Some("default".into()), one.exported.sym.clone()),
        };
        self.export(&outer, |this| match source {
            Some(source) => this.import(source, specifier.span(), inner.as_deref()),
            None => this.read(&inner.unwrap_or_default(), specifier.span()),
        });
    }

    pub fn module_declaration(&mut self, declaration: &ModuleDecl) {
        let span = declaration.span();
        self.out.is_module |= !matches!(declaration, ModuleDecl::TsImportEquals(_) | ModuleDecl::TsExportAssignment(_));
        match declaration {
            ModuleDecl::Import(import) if import.specifiers.is_empty() => _ = self.import(&import.src, span, None),
            ModuleDecl::Import(import) => {
                for specifier in &import.specifiers {
                    let (local, span) = (&specifier.local().sym, specifier.span());
                    let name = match specifier {
                        ImportSpecifier::Named(one) => {
                            Some(one.imported.as_ref().map_or(local.clone(), |name| name.atom().into_owned()))
                        }
                        ImportSpecifier::Default(_) => Some("default".into()),
                        ImportSpecifier::Namespace(_) => None,
                    };
                    self.declare(local);
                    self.write(local, span, |this| this.import(&import.src, span, name.as_deref()));
                }
            }
            ModuleDecl::ExportDecl(export) => {
                export.decl.visit_with(self);
                let mut names = names_of(&export.decl);
                names.dedup_by(|a, b| a.sym == b.sym);
                names.iter().for_each(|name| self.export(&name.sym, |this| this.read(&name.sym, name.span)));
            }
            ModuleDecl::ExportNamed(export) => {
                export.specifiers.iter().for_each(|specifier| self.export_specifier(specifier, export.src.as_deref()))
            }
            ModuleDecl::ExportAll(export) => {
                let module = self.import(&export.src, span, None);
                self.out.stars.extend((!export.type_only).then_some(module));
            }
            ModuleDecl::ExportDefaultExpr(export) => self.export("default", |this| this.expr(&export.expr)),
            ModuleDecl::ExportDefaultDecl(export) => {
                let (name, value): (_, &dyn Fn(&mut Self) -> Id) = match &export.decl {
                    DefaultDecl::Fn(FnExpr { ident, function }) if function.body.is_some() => {
                        (ident, &|this| this.function(function))
                    }
                    DefaultDecl::Class(ClassExpr { ident, class }) => (ident, &|this| this.class(class)),
                    _ => return,
                };
                self.export("default", |this| match name {
                    Some(name) => {
                        this.declare(&name.sym);
                        this.write(&name.sym, span, value)
                    }
                    None => value(this),
                });
            }
            ModuleDecl::TsExportAssignment(export) => {
                _ = self.node(span, |this| Kind::Store {
                    target: this.member_of(span, "exports", |this| this.read(&"module".into(), span)),
                    value: this.expr(&export.expr),
                })
            }
            ModuleDecl::TsImportEquals(import) => {
                self.declare(&import.id.sym);
                self.write(&import.id.sym, span, |this| match &import.module_ref {
                    TsModuleRef::TsEntityName(name) => this.entity(name),
                    TsModuleRef::TsExternalModuleRef(module) => this.leaf(
                        span,
                        Kind::Import { specifier: module.expr.value.to_string_lossy().into(), is_require: true },
                    ),
                });
                if import.is_export {
                    self.export(&import.id.sym, |this| this.read(&import.id.sym, span));
                }
            }
            ModuleDecl::TsNamespaceExport(_) => {}
        }
    }
}
