//! The TypeScript that tells the shape of a value. A type is written with the nodes of values: a union as an array,
//! and a type with arguments as a spread of its name.

use swc_common::{Span, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::VisitWith;

use super::build::Builder;
use super::{Form, Id, Kind};

impl Builder {
    pub fn typed(&mut self, ty: Option<&TsTypeAnn>, value: impl FnOnce(&mut Self) -> Id) -> Id {
        let Some(ty) = ty else { return value(self) };
        let id = self.node(ty.span, |this| Kind::Typed { value: value(this), ty: this.ty(&ty.type_ann) });
        if let Kind::Typed { value, .. } = self.out[id].kind {
            self.out.nodes[id.0 as usize].span = self.out[value].span.clone();
        }
        id
    }

    /// A value with the type that its pattern states.
    pub fn annotated(&mut self, pattern: &Pat, value: impl FnOnce(&mut Self) -> Id) -> Id {
        match pattern {
            Pat::Ident(BindingIdent { type_ann, .. })
            | Pat::Array(ArrayPat { type_ann, .. })
            | Pat::Object(ObjectPat { type_ann, .. })
            | Pat::Rest(RestPat { type_ann, .. }) => self.typed(type_ann.as_deref(), value),
            _ => value(self),
        }
    }

    pub fn entity(&mut self, name: &TsEntityName) -> Id {
        match name {
            TsEntityName::Ident(name) => self.read(&name.sym, name.span),
            TsEntityName::TsQualifiedName(name) => {
                self.member_of(name.span, &name.right.sym, |this| this.entity(&name.left))
            }
        }
    }

    fn interface(&mut self, span: Span, bases: &[TsExprWithTypeArgs], members: &[TsTypeElement]) -> Id {
        self.node(span, |this| {
            let mut props: Vec<_> =
                bases.iter().map(|base| this.node(base.span, |this| Kind::Spread(this.expr(&base.expr)))).collect();
            for member in members.iter().filter_map(TsTypeElement::as_ts_property_signature) {
                let (Some(name), Some(ty)) = (
                    member.key.as_ident().map(|name| name.sym.to_string()).or_else(|| {
                        member.key.as_lit()?.as_str().map(|text| text.value.to_string_lossy().into_owned())
                    }),
                    &member.type_ann,
                ) else {
                    continue;
                };
                let form = if member.optional { Form::Optional } else { Form::Plain };
                props.push(this.prop(member.span, form, |this| (this.name(&name, member.span), this.ty(&ty.type_ann))));
            }
            Kind::Object(props)
        })
    }

    pub fn ty(&mut self, ty: &TsType) -> Id {
        let span = ty.span();
        match ty {
            TsType::TsKeywordType(keyword) => self.leaf(
                span,
                match keyword.kind {
                    TsKeywordTypeKind::TsStringKeyword => Kind::Keyword("string"),
                    TsKeywordTypeKind::TsNumberKeyword => Kind::Keyword("number"),
                    TsKeywordTypeKind::TsBooleanKeyword => Kind::Keyword("boolean"),
                    TsKeywordTypeKind::TsNullKeyword => Kind::Null,
                    TsKeywordTypeKind::TsUndefinedKeyword => Kind::Undefined,
                    _ => Kind::Other,
                },
            ),
            TsType::TsLitType(literal) => self.leaf(
                span,
                match &literal.lit {
                    TsLit::Str(text) => Kind::Name(text.value.to_string_lossy().into()),
                    TsLit::Number(number) => Kind::Number(number.value),
                    TsLit::Bool(flag) => Kind::Bool(flag.value),
                    _ => Kind::Other,
                },
            ),
            TsType::TsTypeLit(object) => self.interface(span, &[], &object.members),
            TsType::TsArrayType(array) => self.node(span, |this| Kind::ListOf(this.ty(&array.elem_type))),
            TsType::TsParenthesizedType(inner) => self.ty(&inner.type_ann),
            TsType::TsUnionOrIntersectionType(TsUnionOrIntersectionType::TsUnionType(union)) => {
                self.node(span, |this| Kind::Array(union.types.iter().map(|choice| this.ty(choice)).collect()))
            }
            TsType::TsTypeRef(TsTypeRef { type_name, type_params: Some(given), .. }) => {
                self.node(span, |this| {
                    match (type_name.as_ident().map(|name| name.sym.as_str()), given.params.first()) {
                        (Some("Array" | "ReadonlyArray"), Some(item)) => Kind::ListOf(this.ty(item)),
                        _ => Kind::Spread(this.entity(type_name)),
                    }
                })
            }
            TsType::TsTypeRef(plain) => self.entity(&plain.type_name),
            _ => self.leaf(span, Kind::Other),
        }
    }

    fn enumeration(&mut self, declaration: &TsEnumDecl) -> Id {
        self.node(declaration.span, |this| {
            let mut next = Some(0.0);
            let member = |member: &TsEnumMember| {
                this.prop(member.span, Form::Plain, |this| {
                    let key = match &member.id {
                        TsEnumMemberId::Ident(name) => this.name(&name.sym, name.span),
                        TsEnumMemberId::Str(text) => this.string(text),
                    };
                    let value = match &member.init {
                        Some(value) => this.expr(value),
                        None => this.leaf(member.span, next.map_or(Kind::Other, Kind::Number)),
                    };
                    next = if let Kind::Number(number) = this.out[value].kind { Some(number + 1.0) } else { None };
                    (key, value)
                })
            };
            Kind::Object(declaration.members.iter().map(member).collect())
        })
    }

    /// A namespace is an object of what it exports.
    fn namespace(&mut self, span: Span, body: &TsNamespaceBody) -> Id {
        let (outer, was_module) = (std::mem::take(&mut self.out.exports), self.out.is_module);
        let id = self.node(span, |this| {
            this.scoped(true, |this| {
                body.visit_with(this);
                let exports = std::mem::take(&mut this.out.exports);
                let member = |(name, _): (String, Id)| {
                    this.prop(span, Form::Plain, |this| {
                        (this.name(&name, span), this.read(&name.as_str().into(), span))
                    })
                };
                Kind::Object(exports.into_iter().map(member).collect())
            })
        });
        (self.out.exports, self.out.is_module) = (outer, was_module);
        id
    }

    pub fn type_declaration(&mut self, declaration: &Decl) {
        let (name, ty) = match declaration {
            Decl::TsInterface(it) => (&it.id, self.interface(it.span, &it.extends, &it.body.body)),
            Decl::TsTypeAlias(alias) => (&alias.id, self.ty(&alias.type_ann)),
            Decl::TsEnum(it) => {
                self.declare(&it.id.sym);
                self.write(&it.id.sym, it.span, |this| this.enumeration(it));
                return;
            }
            Decl::TsModule(it) => {
                if let (TsModuleName::Ident(name), Some(body), false) = (&it.id, &it.body, it.declare) {
                    self.declare(&name.sym);
                    self.write(&name.sym, it.span, |this| this.namespace(it.span, body));
                }
                return;
            }
            _ => return,
        };
        let var = self.declare(&name.sym);
        self.out.vars[var.0 as usize].ty = Some(ty);
    }
}
