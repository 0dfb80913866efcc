//! Functions and classes.

use swc_common::{Span, Spanned};
use swc_ecma_ast::{self as ast, *};
use swc_ecma_visit::VisitWith;

use super::build::Builder;
use super::{Form, Id, Kind, Parameter};

impl Builder {
    fn decorators(&mut self, decorators: &[Decorator]) -> Vec<Id> {
        decorators.iter().map(|one| self.node(one.span, |this| Kind::Decorator(this.expr(&one.expr)))).collect()
    }

    fn parameter(&mut self, index: usize, written: &Pat, decorators: &[Decorator]) -> Parameter {
        let decorators = self.decorators(decorators);
        self.declare_all(written, false);
        let (pattern, fallback) = match written {
            Pat::Assign(assign) => (&*assign.left, Some(&*assign.right)),
            _ => (written, None),
        };
        let inner = pattern.as_rest().map_or(pattern, |rest| &rest.arg);
        let (span, is_optional) = match inner {
            Pat::Ident(name) => {
                (Span::new(name.span.lo, name.span.lo + swc_common::BytePos(name.sym.len() as u32)), name.optional)
            }
            Pat::Object(ObjectPat { span, optional, type_ann, .. })
            | Pat::Array(ArrayPat { span, optional, type_ann, .. }) => {
                (Span::new(span.lo, type_ann.as_ref().map_or(span.hi, |ty| ty.span.lo)), *optional)
            }
            _ => (inner.span(), false),
        };
        let mut found =
            Parameter { node: Id(0), ty: None, default: None, is_rest: pattern.is_rest(), is_optional, decorators };
        self.bind(inner, written.span(), &mut |this| {
            let value = this.defaulted(written.span(), fallback, &mut |this| {
                let value = this.annotated(pattern, |this| {
                    found.node = this.leaf(span, Kind::Param(index));
                    found.node
                });
                found.ty = if let Kind::Typed { ty, .. } = this.out[value].kind { Some(ty) } else { None };
                value
            });
            found.default =
                if let Kind::Default { fallback, .. } = this.out[value].kind { Some(fallback) } else { None };
            value
        });
        found
    }

    fn callable(&mut self, span: Span, inside: impl FnOnce(&mut Self) -> super::Function) -> Id {
        self.node(span, |this| Kind::Function(Box::new(this.scoped(true, inside))))
    }

    pub fn function(&mut self, function: &ast::Function) -> Id {
        self.callable(function.span, |this| {
            let params = function.params.iter().enumerate();
            let params = params.map(|(index, param)| this.parameter(index, &param.pat, &param.decorators)).collect();
            let return_type = function.return_type.as_ref().map(|ty| this.ty(&ty.type_ann));
            function.body.iter().for_each(|body| body.stmts.visit_with(this));
            let ast::Function { is_async, is_generator, .. } = *function;
            super::Function { params, return_type, is_async, is_generator, ..Default::default() }
        })
    }

    pub fn arrow(&mut self, arrow: &ArrowExpr) -> Id {
        self.callable(arrow.span, |this| {
            let params =
                arrow.params.iter().enumerate().map(|(index, param)| this.parameter(index, param, &[])).collect();
            let return_type = arrow.return_type.as_ref().map(|ty| this.ty(&ty.type_ann));
            match &*arrow.body {
                ArrowFunctionBody::FunctionBody(body) => body.stmts.visit_with(this),
                ArrowFunctionBody::Expr(value) => _ = this.node(value.span(), |this| Kind::Return(this.expr(value))),
            }
            super::Function { params, return_type, is_async: arrow.is_async, is_arrow: true, ..Default::default() }
        })
    }

    fn constructor(&mut self, constructor: &Constructor) -> Id {
        self.callable(constructor.span, |this| {
            let param = |(index, param): (usize, &ParamOrTsParamProp)| match param {
                ParamOrTsParamProp::Param(param) => this.parameter(index, &param.pat, &param.decorators),
                ParamOrTsParamProp::TsParamProp(field) => this.field_parameter(index, field),
            };
            let params = constructor.params.iter().enumerate().map(param).collect();
            constructor.body.iter().for_each(|body| body.stmts.visit_with(this));
            super::Function { params, ..Default::default() }
        })
    }

    /// `constructor(private a)` also sets `this.a`.
    fn field_parameter(&mut self, index: usize, field: &TsParamProp) -> Parameter {
        let pattern = match field.param.clone() {
            TsParamPropParam::Ident(name) => Pat::Ident(name),
            TsParamPropParam::Assign(defaulted) => Pat::Assign(defaulted),
        };
        let (parameter, span) = (self.parameter(index, &pattern, &field.decorators), field.span);
        crate::js::lower::names_in(&pattern, &mut |name| {
            self.node(span, |this| Kind::Store {
                target: this.member_of(span, &name.sym, |this| this.leaf(span, Kind::This)),
                value: this.read(&name.sym, span),
            });
        });
        parameter
    }

    fn field(&mut self, span: Span, value: Option<&Expr>, ty: Option<&TsTypeAnn>) -> Id {
        self.typed(ty, |this| match value {
            Some(value) => this.expr(value),
            None => this.leaf(span, Kind::Other),
        })
    }

    fn class_member(&mut self, member: &ClassMember) -> Option<Id> {
        let span = member.span();
        let form = |kind, access: Option<Accessibility>| match kind {
            MethodKind::Getter => Form::Getter,
            MethodKind::Setter => Form::Setter,
            MethodKind::Method if access.is_some_and(|access| access != Accessibility::Public) => Form::Private,
            MethodKind::Method => Form::Plain,
        };
        let private = |this: &mut Self, key: &PrivateName| this.name(&format!("#{}", key.name), key.span);
        let mut add = |form, is_static, decorators: &[Decorator], parts: &dyn Fn(&mut Self) -> (Id, Id)| {
            Some(self.node(span, |this| {
                this.decorators(decorators);
                let (key, value) = parts(this);
                Kind::Prop { key, value, form, is_static }
            }))
        };
        match member {
            ClassMember::Constructor(own) if own.body.is_some() => {
                add(Form::Plain, false, &[], &|this| (this.name("constructor", span), this.constructor(own)))
            }
            ClassMember::Method(ClassMethod { key, function, kind, is_static, accessibility, .. })
                if function.body.is_some() =>
            {
                add(form(*kind, *accessibility), *is_static, &function.decorators, &|this| {
                    (this.key(key), this.function(function))
                })
            }
            ClassMember::PrivateMethod(PrivateMethod { key, function, kind, is_static, .. }) => {
                add(form(*kind, None), *is_static, &function.decorators, &|this| {
                    (private(this, key), this.function(function))
                })
            }
            ClassMember::ClassProp(ClassProp {
                key, value, type_ann, is_static, decorators, accessibility, ..
            }) => add(form(MethodKind::Method, *accessibility), *is_static, decorators, &|this| {
                (this.key(key), this.field(span, value.as_deref(), type_ann.as_deref()))
            }),
            ClassMember::PrivateProp(PrivateProp { key, value, type_ann, is_static, decorators, .. }) => {
                add(Form::Plain, *is_static, decorators, &|this| {
                    (private(this, key), this.field(span, value.as_deref(), type_ann.as_deref()))
                })
            }
            ClassMember::StaticBlock(_) | ClassMember::AutoAccessor(_) => {
                self.other(span, |this| member.visit_children_with(this));
                None
            }
            _ => None,
        }
    }

    pub fn class(&mut self, class: &Class) -> Id {
        self.node(class.span, |this| {
            this.decorators(&class.decorators);
            Kind::Class {
                parent: class.super_class.as_ref().map(|parent| this.expr(parent)),
                members: class.body.iter().filter_map(|member| this.class_member(member)).collect(),
            }
        })
    }
}
