//! Lowers TypeScript's enums, and with `Detail::Full` the types that tell the shape of a value.
//!
//! Types reuse the nodes of values where they can. An interface is a `Kind::Object` that spreads the interfaces which
//! it extends, a literal type is that literal, and a reference to a type is a read of its name.

use swc_common::{Span, Spanned};
use swc_ecma_ast::*;

use super::literal::PropKey;
use super::{Lowering, atom};
use crate::js::ir::node::{Kind, Modifiers, NodeId, Primitive};

impl Lowering<'_> {
    /// Lowers an enum as a variable that holds an object.
    pub(super) fn enumeration(&mut self, TsEnumDecl { id, members, span, .. }: TsEnumDecl) {
        let mark = self.list_items.len();
        let mut next_number = Some(0.0);
        for TsEnumMember { id, init, span } in members {
            let start = self.next_node();
            let key = self.prop_key(match id {
                TsEnumMemberId::Ident(name) => PropName::Ident(name.into()),
                TsEnumMemberId::Str(name) => PropName::Str(name),
            });
            let value = match (init, next_number) {
                (Some(init), _) => self.value(*init),
                (None, Some(number)) => self.add(Kind::Number(number), span),
                (None, None) => self.unknown(span),
            };
            next_number = if let Kind::Number(number) = self.ir.kind(value) { Some(number + 1.0) } else { None };
            let prop = self.add_prop(start, key, value, Modifiers::default(), span);
            self.list_items.push(prop);
        }
        let object = self.add_list(mark, span, Kind::Object);
        self.write_name(self.region, &id, object, span);
    }

    /// Lowers a declaration that leaves no code behind.
    pub(super) fn type_declaration(&mut self, declaration: &Decl) {
        self.mention_names(declaration);
        let (name, ty) = match declaration {
            _ if !self.is_full() => return,
            Decl::TsInterface(interface) => {
                (&interface.id, self.object_type(&interface.extends, &interface.body.body, interface.span))
            }
            Decl::TsTypeAlias(alias) => (&alias.id, self.ty(&alias.type_ann)),
            _ => return,
        };
        let var = self.lookup_value_or_type(&name.sym);
        self.ir[var].ty = ty;
    }

    /// Returns a value with the type that the code states for it.
    pub(super) fn typed(&mut self, value: NodeId, ty: &TsType, span: Span) -> NodeId {
        self.mention_names(ty);
        if !self.is_full() {
            return value;
        }
        let ty = self.ty(ty);
        self.add_over(Kind::Typed { value, ty }, span, [value, ty])
    }

    /// Like [`Self::typed`] for a type that stands apart from the value, so that the node keeps the value's span.
    pub(super) fn with_annotation(&mut self, value: NodeId, annotation: Option<&TsTypeAnn>) -> NodeId {
        let Some(annotation) = annotation else { return value };
        let typed = self.typed(value, &annotation.type_ann, annotation.span);
        (self.ir[typed].start, self.ir[typed].end) = (self.ir[value].start, self.ir[value].end);
        typed
    }

    /// Returns a value with the type that the pattern which it is bound to states.
    pub(super) fn annotated(&mut self, value: NodeId, pattern: &Pat) -> NodeId {
        match pattern {
            Pat::Ident(BindingIdent { type_ann, .. })
            | Pat::Array(ArrayPat { type_ann, .. })
            | Pat::Object(ObjectPat { type_ann, .. })
            | Pat::Rest(RestPat { type_ann, .. }) => self.with_annotation(value, type_ann.as_deref()),
            _ => value,
        }
    }

    /// Lowers the result type that the current function states.
    pub(super) fn return_type(&mut self, annotation: Option<&TsTypeAnn>) {
        let Some(annotation) = annotation else { return };
        self.mention_names(annotation);
        if self.is_full() {
            self.ir[self.func].return_type = self.ty(&annotation.type_ann);
        }
    }

    /// Lowers a name such as `A` or `a.b.C`, which may mean a type.
    pub(super) fn entity_name(&mut self, name: &TsEntityName) -> NodeId {
        match name {
            TsEntityName::Ident(name) => self.type_name(name),
            TsEntityName::TsQualifiedName(name) => {
                let object = self.entity_name(&name.left);
                self.member(object, name.right.sym.clone(), name.span, name.right.span)
            }
        }
    }

    pub(super) fn type_name(&mut self, name: &Ident) -> NodeId {
        let var = self.lookup_value_or_type(&name.sym);
        self.read(var, name.span)
    }

    fn ty(&mut self, ty: &TsType) -> NodeId {
        let span = ty.span();
        let kind = match ty {
            TsType::TsKeywordType(keyword) => match keyword.kind {
                TsKeywordTypeKind::TsStringKeyword => Kind::PrimitiveType(Primitive::String),
                TsKeywordTypeKind::TsNumberKeyword => Kind::PrimitiveType(Primitive::Number),
                TsKeywordTypeKind::TsBooleanKeyword => Kind::PrimitiveType(Primitive::Boolean),
                TsKeywordTypeKind::TsNullKeyword => Kind::Null,
                TsKeywordTypeKind::TsUndefinedKeyword => Kind::Undefined,
                _ => Kind::Unknown,
            },
            TsType::TsLitType(literal) => match &literal.lit {
                TsLit::Str(text) => Kind::Name(atom(text.value.clone())),
                TsLit::Number(number) => Kind::Number(number.value),
                TsLit::Bool(flag) => Kind::Bool(flag.value),
                _ => Kind::Unknown,
            },
            TsType::TsTypeLit(object) => return self.object_type(&[], &object.members, span),
            TsType::TsArrayType(array) => return self.detail(span, |this| Kind::ArrayType(this.ty(&array.elem_type))),
            TsType::TsParenthesizedType(inner) => return self.ty(&inner.type_ann),
            TsType::TsTypeRef(reference) => return self.type_reference(reference),
            TsType::TsUnionOrIntersectionType(TsUnionOrIntersectionType::TsUnionType(union)) => {
                let mark = self.list_items.len();
                for choice in &union.types {
                    let choice = self.ty(choice);
                    self.list_items.push(choice);
                }
                return self.add_list(mark, span, Kind::UnionType);
            }
            _ => Kind::Unknown,
        };
        self.add(kind, span)
    }

    /// Lowers a named type. Its type arguments count only for `Array<T>`; otherwise it is a spread of the bare name.
    fn type_reference(&mut self, TsTypeRef { type_name, type_params, span }: &TsTypeRef) -> NodeId {
        let Some(arguments) = type_params else { return self.entity_name(type_name) };
        let is_array = type_name.as_ident().is_some_and(|name| matches!(&*name.sym, "Array" | "ReadonlyArray"));
        self.detail(*span, |this| match arguments.params.first() {
            Some(element) if is_array => Kind::ArrayType(this.ty(element)),
            _ => Kind::Spread(this.entity_name(type_name)),
        })
    }

    fn object_type(&mut self, bases: &[TsExprWithTypeArgs], members: &[TsTypeElement], span: Span) -> NodeId {
        let mark = self.list_items.len();
        for base in bases {
            let spread = self.detail(base.span, |this| match &*base.expr {
                Expr::Ident(name) => Kind::Spread(this.type_name(name)),
                qualified => Kind::Spread(this.value(qualified.clone())),
            });
            self.list_items.push(spread);
        }
        for member in members.iter().filter_map(TsTypeElement::as_ts_property_signature) {
            let name = match &*member.key {
                Expr::Ident(name) => name.sym.clone(),
                Expr::Lit(Lit::Str(name)) => atom(name.value.clone()),
                _ => continue,
            };
            let Some(annotation) = &member.type_ann else { continue };
            let ty = self.ty(&annotation.type_ann);
            let modifiers = Modifiers { is_optional: member.optional, ..Modifiers::default() };
            let prop = self.add_prop(ty, PropKey::Named(name, member.span), ty, modifiers, member.span);
            self.list_items.push(prop);
        }
        self.add_list(mark, span, Kind::Object)
    }
}
