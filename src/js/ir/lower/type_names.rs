//! With `Detail::Names`, records the names in the syntax that the lowering otherwise skips, which is mostly types.
//!
//! A name of a variable or a type becomes a read that nothing uses, and the name of a member becomes a `Kind::Name`.

use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::Lowering;
use crate::js::ir::node::{Detail, Kind};

pub(super) struct NameVisitor<'l, 'a>(&'l mut Lowering<'a>);

impl<'a> Lowering<'a> {
    /// Records every name in a piece of syntax that has no effect at run time.
    pub(super) fn mention_names<T: for<'l> VisitWith<NameVisitor<'l, 'a>> + ?Sized>(&mut self, syntax: &T) {
        if self.ir.detail == Detail::Names {
            syntax.visit_with(&mut NameVisitor(self));
        }
    }
}

impl NameVisitor<'_, '_> {
    /// Visits the key of a member of an interface, which swc stores as an expression even if it is a plain name.
    fn visit_key(&mut self, key: &Expr, computed: bool) {
        match key {
            Expr::Ident(name) if !computed => self.visit_ident_name(&name.clone().into()),
            _ => self.visit_expr(key),
        }
    }
}

impl Visit for NameVisitor<'_, '_> {
    fn visit_ident(&mut self, name: &Ident) {
        self.0.type_name(name);
    }

    fn visit_ident_name(&mut self, name: &IdentName) {
        self.0.add(Kind::Name(name.sym.clone()), name.span);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Ident(name) => self.visit_ident(name),
            other => self.0.effect(other.clone()),
        }
    }

    fn visit_ts_entity_name(&mut self, name: &TsEntityName) {
        self.0.entity_name(name);
    }

    /// The body of `declare module` and `declare namespace` has a scope, imports and exports of its own.
    fn visit_ts_module_block(&mut self, block: &TsModuleBlock) {
        let exports = std::mem::take(&mut self.0.ir.exports);
        self.0.scoped(|lowering| lowering.module_items(block.body.clone()));
        self.0.ir.exports = exports;
    }

    fn visit_ts_enum_member_id(&mut self, id: &TsEnumMemberId) {
        if let TsEnumMemberId::Ident(name) = id {
            self.visit_ident_name(&name.clone().into());
        }
    }

    /// The parameters of a signature, and a variable that is declared without a value, use only their types.
    fn visit_binding_ident(&mut self, name: &BindingIdent) {
        name.type_ann.visit_with(self);
    }

    fn visit_ts_property_signature(&mut self, signature: &TsPropertySignature) {
        self.visit_key(&signature.key, signature.computed);
        signature.type_ann.visit_with(self);
    }

    fn visit_ts_method_signature(&mut self, signature: &TsMethodSignature) {
        self.visit_key(&signature.key, signature.computed);
        signature.params.visit_with(self);
        signature.type_ann.visit_with(self);
    }
}
