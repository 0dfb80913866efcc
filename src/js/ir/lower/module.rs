//! Lowers `import` and `export` declarations, and TypeScript's namespaces, which are modules within a file.

use rustc_hash::FxHashMap;
use swc_atoms::{Atom, atom};
use swc_common::{BytePos, Span, Spanned};
use swc_ecma_ast::*;

use super::literal::PropKey;
use super::scope::for_each_declared_name;
use super::{Lowering, atom};
use crate::catalog;
use crate::js::ir::node::{ImportForm, Kind, Modifiers, Node, NodeId, RegionId, VarId, VarRole, WHOLE_EXPORT};

/// A variable that an import declares.
struct ImportedName {
    import: NodeId,
    var: VarId,
}

impl Lowering<'_> {
    /// Lowers the body of a module or a namespace, in the scope that is open.
    pub(super) fn module_items(&mut self, items: Vec<ModuleItem>) {
        for item in &items {
            match item {
                ModuleItem::Stmt(statement) => self.hoist_body(std::slice::from_ref(statement)),
                ModuleItem::ModuleDecl(declaration) => self.hoist_module_declaration(declaration),
            }
        }
        // Imports run first, wherever they stand.
        let (imports, rest): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|item| item.as_module_decl().is_some_and(|decl| decl.is_import()));
        let mut imported = Vec::new();
        for item in imports.into_iter().chain(rest) {
            match item {
                ModuleItem::Stmt(statement) => self.statement(statement),
                ModuleItem::ModuleDecl(declaration) => self.module_declaration(declaration, &mut imported),
            }
        }
        if self.dialect.is_typescript() && self.is_values_only() {
            self.erase_type_imports(&imported);
        }
    }

    fn hoist_module_declaration(&mut self, declaration: &ModuleDecl) {
        let role = |is_type| if is_type { VarRole::Type } else { VarRole::Declared };
        match declaration {
            ModuleDecl::Import(import) => {
                for specifier in &import.specifiers {
                    self.declare(specifier.local(), role(import.type_only || specifier.is_type_only()));
                }
            }
            ModuleDecl::TsImportEquals(import) => {
                self.declare(&import.id, role(import.is_type_only));
            }
            ModuleDecl::ExportDecl(export) => {
                for_each_declared_name(&export.decl, &mut |name, role| _ = self.declare(name, role));
            }
            ModuleDecl::ExportDefaultDecl(export) => {
                if let Some(name) = default_export_name(&export.decl) {
                    self.declare(name, role(export.decl.is_ts_interface_decl()));
                }
            }
            _ => {}
        }
    }

    fn module_declaration(&mut self, declaration: ModuleDecl, imported: &mut Vec<ImportedName>) {
        // TypeScript compiles these two to CommonJS.
        self.ir.is_module |= !matches!(declaration, ModuleDecl::TsImportEquals(_) | ModuleDecl::TsExportAssignment(_));
        match declaration {
            ModuleDecl::Import(import) => self.import_declaration(import, imported),
            ModuleDecl::TsImportEquals(import) => self.import_equals(*import, imported),
            ModuleDecl::ExportDecl(export) => {
                let mut names = Vec::new();
                for_each_declared_name(&export.decl, &mut |name, _| names.push(name.clone()));
                self.declaration(export.decl);
                for name in names {
                    let value = self.exported_variable(&name.sym, name.span);
                    self.export(name.sym, value, name.span);
                }
            }
            ModuleDecl::ExportNamed(export) => self.export_list(export),
            ModuleDecl::ExportAll(ExportAll { src, type_only, span, .. }) => {
                let module = self.import(*src, import_form(type_only), span);
                let export = self.add_over(Kind::ExportAll(module), span, [module]);
                self.ir.exports.push(export);
            }
            ModuleDecl::ExportDefaultDecl(export) => self.export_default_declaration(export),
            ModuleDecl::ExportDefaultExpr(export) => {
                self.export_expression(atom!("default"), *export.expr, export.span)
            }
            ModuleDecl::TsExportAssignment(export) => {
                self.export_expression(WHOLE_EXPORT.into(), *export.expr, export.span)
            }
            ModuleDecl::TsNamespaceExport(_) => {}
        }
    }

    fn import(&mut self, specifier: Str, form: ImportForm, span: Span) -> NodeId {
        let import = self.add(Kind::Import { specifier: atom(specifier.value), form, erased: false }, span);
        self.ir.imports.push(import);
        import
    }

    fn import_declaration(&mut self, declaration: ImportDecl, imported: &mut Vec<ImportedName>) {
        let ImportDecl { specifiers, src, type_only, span, .. } = declaration;
        let only_types = type_only || !specifiers.is_empty() && specifiers.iter().all(ImportSpecifier::is_type_only);
        let import = self.import(*src, import_form(only_types), span);
        let (module, _) = self.temporary(import, span);
        for specifier in specifiers {
            if self.is_values_only() && (only_types || specifier.is_type_only()) {
                continue;
            }
            let (span, local) = (specifier.span(), specifier.local().clone());
            let name = match specifier {
                ImportSpecifier::Named(named) => Some(export_name(named.imported.unwrap_or(named.local.into()))),
                ImportSpecifier::Default(_) => Some((atom!("default"), span)),
                ImportSpecifier::Namespace(_) => None,
            };
            let value = self.take_export(module, name, span);
            imported.push(ImportedName { import, var: self.write_import(&local, value, span) });
        }
    }

    /// Reads one export of the module that a temporary variable holds, or with no name the whole module.
    fn take_export(&mut self, module: VarId, name: Option<(Atom, Span)>, span: Span) -> NodeId {
        let whole = self.read(module, span);
        name.map_or(whole, |(name, name_span)| self.member(whole, name, span, name_span))
    }

    fn write_import(&mut self, local: &Ident, value: NodeId, span: Span) -> VarId {
        let var = self.lookup_value_or_type(&local.sym);
        let write = self.write(var, value, span);
        self.named_at(write, local.span);
        var
    }

    /// Lowers TypeScript's `import a = require('b')` and `import a = b.c`.
    fn import_equals(&mut self, declaration: TsImportEqualsDecl, imported: &mut Vec<ImportedName>) {
        let TsImportEqualsDecl { id, module_ref, is_type_only, is_export, span } = declaration;
        let form = if is_type_only { ImportForm::Type } else { ImportForm::Require };
        let value = match module_ref {
            TsModuleRef::TsExternalModuleRef(module) => self.import(module.expr, form, span),
            TsModuleRef::TsEntityName(name) => self.entity_name(&name),
        };
        imported.push(ImportedName { import: value, var: self.write_import(&id, value, span) });
        if is_export {
            let value = self.exported_variable(&id.sym, id.span);
            self.export(id.sym, value, id.span);
        }
    }

    fn export(&mut self, name: Atom, value: NodeId, span: Span) {
        let export = self.add_over(Kind::Export { name, value }, span, [value]);
        self.ir.exports.push(export);
    }

    /// Reads a variable for an export, which lets other files see every value that the variable gets.
    fn exported_variable(&mut self, name: &Atom, span: Span) -> NodeId {
        let Some(var) = self.scopes.value_or_type(name) else { return self.unknown(span) };
        self.ir[var].shared = true;
        self.read(var, span)
    }

    fn export_expression(&mut self, name: Atom, expression: Expr, span: Span) {
        // A plain name may be that of a type.
        let value = match expression.as_ident().and_then(|name| self.scopes.value_or_type(&name.sym)) {
            Some(var) => self.read(var, expression.span()),
            None => self.value(expression),
        };
        self.export(name, value, span);
    }

    fn export_default_declaration(&mut self, ExportDefaultDecl { decl, span }: ExportDefaultDecl) {
        let name = default_export_name(&decl).cloned();
        let value = match decl {
            DefaultDecl::Fn(FnExpr { function, .. }) if function.body.is_none() => {
                self.mention_names(&function);
                return;
            }
            DefaultDecl::Fn(FnExpr { function, .. }) => self.function(*function, name.as_ref(), None),
            DefaultDecl::Class(ClassExpr { class, .. }) => self.class(*class, name.as_ref()),
            DefaultDecl::TsInterfaceDecl(interface) => {
                let name = interface.id.clone();
                self.type_declaration(&Decl::TsInterface(interface));
                self.export_expression(atom!("default"), Expr::Ident(name), span);
                return;
            }
        };
        let value = name.map_or(value, |name| self.write_name(self.region, &name, value, span));
        self.export(atom!("default"), value, span);
    }

    /// Lowers `export { a, b as c }`, with or without `from`, and `export * as a from`.
    fn export_list(&mut self, NamedExport { specifiers, src, type_only, span, .. }: NamedExport) {
        let is_type =
            |specifier: &ExportSpecifier| type_only || specifier.as_named().is_some_and(|named| named.is_type_only);
        let only_types = type_only || !specifiers.is_empty() && specifiers.iter().all(is_type);
        let module = src.map(|source| {
            let import = self.import(*source, import_form(only_types), span);
            self.temporary(import, span).0
        });
        for specifier in specifiers {
            if self.is_values_only() && is_type(&specifier) {
                continue;
            }
            let span = specifier.span();
            let (original, (name, name_span)) = match specifier {
                ExportSpecifier::Named(ExportNamedSpecifier { orig, exported, .. }) => {
                    (Some(export_name(orig.clone())), export_name(exported.unwrap_or(orig)))
                }
                ExportSpecifier::Default(default) => {
                    (Some((atom!("default"), span)), export_name(default.exported.into()))
                }
                ExportSpecifier::Namespace(namespace) => (None, export_name(namespace.name)),
            };
            let value = match (module, original) {
                (Some(module), original) => self.take_export(module, original, span),
                (None, Some((local, local_span))) => {
                    let value = self.exported_variable(&local, span);
                    self.named_at(value, local_span)
                }
                (None, None) => continue,
            };
            self.export(name, value, name_span);
        }
    }

    /// Lowers a namespace as a variable that holds an object of its exports.
    pub(super) fn namespace(&mut self, TsModuleDecl { id, body, span, .. }: TsModuleDecl) {
        if let (TsModuleName::Ident(name), Some(body)) = (id, body) {
            let object = self.namespace_object(body, span);
            // It adds to a function or class of the same name. Value tracking would take it for an alternative.
            let var = self.lookup(&name.sym);
            let is_empty = matches!(self.ir.kind(object), Kind::Object(members) if members.len == 0);
            if !self.is_values_only() || self.ir[var].writes.is_empty() && !is_empty {
                self.write_name(RegionId::HOISTED, &name, object, span);
            }
        }
    }

    fn namespace_object(&mut self, body: TsNamespaceBody, span: Span) -> NodeId {
        let (start, mark) = (self.next_node(), self.list_items.len());
        let add_member = |this: &mut Self, name: Atom, span: Span, value: NodeId| {
            let prop = this.add_prop(value, PropKey::Named(name, span), value, Modifiers::default(), span);
            this.list_items.push(prop);
        };
        match body {
            TsNamespaceBody::TsNamespaceDecl(inner) => {
                let object = self.namespace_object(*inner.body, span);
                add_member(self, inner.id.sym, inner.id.span, object);
            }
            TsNamespaceBody::TsModuleBlock(block) => self.scoped(|this| {
                // Its exports are none of the file, and do not make the file a module.
                let (outer_exports, is_module) = (std::mem::take(&mut this.ir.exports), this.ir.is_module);
                this.module_items(block.body);
                this.ir.is_module = is_module;
                for export in std::mem::replace(&mut this.ir.exports, outer_exports) {
                    let Node { kind: Kind::Export { ref name, value }, start, end, .. } = this.ir[export] else {
                        continue;
                    };
                    let (name, span) = (name.clone(), Span::new(BytePos(start + 1), BytePos(end + 1)));
                    let Some(var) = this.ir.var(value) else { continue };
                    if !this.is_values_only() || this.ir[var].role != VarRole::Type {
                        let value = this.read(var, span);
                        add_member(this, name, span, value);
                    }
                }
            }),
        }
        let object = self.add_list(mark, span, Kind::Object);
        self.enclose(start, object);
        object
    }

    /// Disconnects the imported names that TypeScript erases, so that a type such as `ChildProcess` shows no capability.
    /// A name counts as a type if the text has it again, though never as a value.
    fn erase_type_imports(&mut self, imported: &[ImportedName]) {
        let ir = &mut self.ir;
        let unmentioned = || imported.iter().filter(|name| !ir[name.var].mentioned);
        // Only the imports of built-in modules can show a capability, so the others are not worth a pass over the text.
        let is_builtin =
            |import| ir.imported(import).is_some_and(|(specifier, _)| catalog::builtin(specifier).is_some());
        if !unmentioned().any(|name| is_builtin(name.import)) {
            return;
        }
        let mut counts: FxHashMap<Atom, u32> = unmentioned().map(|name| (ir[name.var].name.clone(), 0)).collect();
        for word in self.text.split(|character: char| !character.is_alphanumeric() && !matches!(character, '_' | '$')) {
            if let Some(count) = counts.get_mut(&Atom::from(word)) {
                *count += 1;
            }
        }
        for names in imported.chunk_by(|a, b| a.import == b.import) {
            let mut all_are_types = true;
            for name in names {
                if counts.get(&ir[name.var].name).is_none_or(|count| *count <= 1) {
                    all_are_types = false;
                } else if let Some((module, _)) = ir.first_value(name.var).and_then(|value| ir.member(value)) {
                    ir[module].parent = NodeId::NONE;
                }
            }
            if let Kind::Import { erased, .. } = &mut ir[names[0].import].kind {
                *erased = all_are_types;
            }
        }
    }
}

fn import_form(only_types: bool) -> ImportForm {
    if only_types { ImportForm::Type } else { ImportForm::Static }
}

fn export_name(name: ModuleExportName) -> (Atom, Span) {
    match name {
        ModuleExportName::Ident(name) => (name.sym, name.span),
        ModuleExportName::Str(name) => (atom(name.value), name.span),
    }
}

fn default_export_name(declaration: &DefaultDecl) -> Option<&Ident> {
    match declaration {
        DefaultDecl::Fn(FnExpr { ident, .. }) | DefaultDecl::Class(ClassExpr { ident, .. }) => ident.as_ref(),
        DefaultDecl::TsInterfaceDecl(interface) => Some(&interface.id),
    }
}
