//! `import` and `export` declarations.

use rustc_hash::FxHashMap;
use swc_atoms::{Atom, atom};
use swc_common::{Span, Spanned};
use swc_ecma_ast::*;

use super::scope::declared_names;
use super::{Lowering, atom};
use crate::js::graph::{ImportForm, Kind, NodeId, VarId};

/// A name that an import declares, with that import.
pub(super) type Imported = (NodeId, VarId);

impl Lowering<'_> {
    pub(super) fn hoist_item(&mut self, item: &ModuleItem) {
        let declaration = match item {
            ModuleItem::Stmt(statement) => return self.hoist_body(std::slice::from_ref(statement)),
            ModuleItem::ModuleDecl(declaration) => declaration,
        };
        match declaration {
            ModuleDecl::Import(import) if !import.type_only => {
                let values = import.specifiers.iter().filter(|specifier| !specifier.is_type_only());
                values.for_each(|specifier| self.declare(&specifier.local().sym));
            }
            ModuleDecl::TsImportEquals(import) if !import.is_type_only => self.declare(&import.id.sym),
            ModuleDecl::ExportDecl(export) => declared_names(&export.decl, &mut |name| {
                self.declare(&name.sym);
                self.share(&name.sym);
            }),
            ModuleDecl::ExportDefaultDecl(ExportDefaultDecl {
                decl:
                    DefaultDecl::Fn(FnExpr { ident: Some(name), .. })
                    | DefaultDecl::Class(ClassExpr { ident: Some(name), .. }),
                ..
            }) => self.declare(&name.sym),
            _ => {}
        }
    }

    fn share(&mut self, name: &Atom) {
        let var = self.lookup(name);
        (self.graph[var].shared, self.graph[var].mentioned) = (true, true);
    }

    pub(super) fn module_declaration(&mut self, declaration: ModuleDecl, names: &mut Vec<Imported>) {
        self.graph.is_module |=
            !matches!(declaration, ModuleDecl::TsImportEquals(_) | ModuleDecl::TsExportAssignment(_));
        match declaration {
            ModuleDecl::Import(import) => self.import_declaration(import, names),
            ModuleDecl::ExportDecl(export) => self.declaration(export.decl),
            ModuleDecl::ExportNamed(export) => self.export_named(export),
            ModuleDecl::ExportAll(export) => {
                let module = self.import(*export.src, form(export.type_only), export.span);
                self.escape(module);
            }
            ModuleDecl::ExportDefaultDecl(export) => {
                let (name, value) = match export.decl {
                    DefaultDecl::Fn(function) => (function.ident, self.function(*function.function, None)),
                    DefaultDecl::Class(class) => (class.ident, self.class(*class.class)),
                    DefaultDecl::TsInterfaceDecl(_) => return,
                };
                let value = name.map_or(value, |name| self.assign_expression(Expr::Ident(name), value));
                self.escape(value);
            }
            ModuleDecl::ExportDefaultExpr(ExportDefaultExpr { expr, .. })
            | ModuleDecl::TsExportAssignment(TsExportAssignment { expr, .. }) => {
                self.escaping(*expr);
            }
            ModuleDecl::TsImportEquals(import) => self.import_equals(*import, names),
            ModuleDecl::TsNamespaceExport(_) => {}
        }
    }

    fn import(&mut self, specifier: Str, form: ImportForm, span: Span) -> NodeId {
        let import = self.add(Kind::Import { specifier: atom(specifier.value), form, erased: false }, self.at(span));
        self.graph.imports.push(import);
        import
    }

    fn import_declaration(&mut self, import: ImportDecl, names: &mut Vec<Imported>) {
        let only_types = import.type_only
            || !import.specifiers.is_empty() && import.specifiers.iter().all(ImportSpecifier::is_type_only);
        let module = self.import(*import.src, form(only_types), import.span);
        let (whole, _) = self.hold(module, self.at(import.span));
        for specifier in import.specifiers.into_iter().filter(|specifier| !only_types && !specifier.is_type_only()) {
            let (at, var) = (self.at(specifier.span()), self.lookup(&specifier.local().sym));
            let member = match specifier {
                ImportSpecifier::Named(named) => Some(named.imported.map_or(named.local.sym, export_name)),
                ImportSpecifier::Default(_) => Some(atom!("default")),
                ImportSpecifier::Namespace(_) => None,
            };
            let value = self.part(whole, member, at);
            self.write(var, value, at);
            names.push((module, var));
        }
    }

    fn part(&mut self, module: VarId, member: Option<Atom>, at: u32) -> NodeId {
        let whole = self.read(module, at);
        member.map_or(whole, |member| self.member(whole, member, at))
    }

    fn export_named(&mut self, export: NamedExport) {
        let is_type = |specifier: &ExportSpecifier| {
            export.type_only || specifier.as_named().is_some_and(|named| named.is_type_only)
        };
        let only_types = export.type_only || !export.specifiers.is_empty() && export.specifiers.iter().all(is_type);
        let source = export.src.map(|source| {
            let module = self.import(*source, form(only_types), export.span);
            self.hold(module, self.at(export.span)).0
        });
        for specifier in export.specifiers.into_iter().filter(|specifier| !is_type(specifier)) {
            let at = self.at(specifier.span());
            let name = match specifier {
                ExportSpecifier::Named(named) => Some(export_name(named.orig)),
                ExportSpecifier::Default(_) => Some(atom!("default")),
                ExportSpecifier::Namespace(_) => None,
            };
            match (source, name) {
                (Some(source), name) => {
                    let value = self.part(source, name, at);
                    self.escape(value);
                }
                (None, Some(name)) => self.share(&name),
                (None, None) => {}
            }
        }
    }

    fn import_equals(&mut self, import: TsImportEqualsDecl, names: &mut Vec<Imported>) {
        let value = match import.module_ref {
            TsModuleRef::TsExternalModuleRef(module) => self.import(
                module.expr,
                if import.is_type_only { ImportForm::Type } else { ImportForm::Require },
                import.span,
            ),
            TsModuleRef::TsEntityName(name) => self.entity(name),
        };
        if !import.is_type_only {
            let var = self.lookup(&import.id.sym);
            self.write(var, value, self.at(import.span));
            names.push((value, var));
            if import.is_export {
                self.share(&import.id.sym);
            }
        }
    }

    fn entity(&mut self, name: TsEntityName) -> NodeId {
        match name {
            TsEntityName::Ident(name) => self.name(&name),
            TsEntityName::TsQualifiedName(name) => {
                let object = self.entity(name.left);
                self.member(object, name.right.sym, self.at(name.span))
            }
        }
    }

    /// Cuts off each imported name that the text uses again, though never as a value: it is a type.
    pub(super) fn erase_type_imports(&mut self, names: &[Imported]) {
        let mut uses: FxHashMap<Atom, u32> = FxHashMap::default();
        uses.extend(
            names
                .iter()
                .map(|(_, var)| &self.graph[*var])
                .filter(|var| !var.mentioned)
                .map(|var| (var.name.clone(), 0)),
        );
        // Only the imports of built-in modules can show a capability, so the others are not worth a pass over the text.
        let builtin = |import| matches!(self.graph.kind(import), Kind::Import { specifier, .. } if crate::catalog::builtin(specifier).is_some());
        if !names.iter().any(|&(import, var)| !self.graph[var].mentioned && builtin(import)) {
            return;
        }
        for word in self.text.split(|character: char| !character.is_alphanumeric() && !matches!(character, '_' | '$')) {
            uses.get_mut(&Atom::from(word)).into_iter().for_each(|count| *count += 1);
        }
        for group in names.chunk_by(|a, b| a.0 == b.0) {
            let mut kept = false;
            for &(_, var) in group {
                if uses.get(&self.graph[var].name).is_some_and(|count| *count > 1) {
                    let value = self.graph.first_value(var);
                    if let Kind::Member { object, .. } = *self.graph.kind(value) {
                        self.graph[object].parent = NodeId::NONE;
                    }
                } else {
                    kept = true;
                }
            }
            if let (false, Kind::Import { erased, .. }) = (kept, &mut self.graph[group[0].0].kind) {
                *erased = true;
            }
        }
    }
}

fn form(only_types: bool) -> ImportForm {
    if only_types { ImportForm::Type } else { ImportForm::Static }
}

fn export_name(name: ModuleExportName) -> Atom {
    match name {
        ModuleExportName::Ident(name) => name.sym,
        ModuleExportName::Str(name) => atom(name.value),
    }
}
