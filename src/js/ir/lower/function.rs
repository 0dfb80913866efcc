//! Lowers functions, their parameters, and `this`.
//!
//! `this` is a variable. Functions that usually run on the same object share one: the members of a class, the methods
//! of an object literal, and a constructor function with the methods on its prototype.

use swc_common::{BytePos, Span, Spanned};
use swc_ecma_ast::*;

use super::Lowering;
use crate::js::ir::node::{self, FuncId, Kind, NodeId, Parameter, Region, VarId, VarRole};

/// A parameter whose decorators are lowered already, because they run outside the function.
pub(super) struct DecoratedParam {
    pub pattern: Pat,
    pub decorators: Vec<NodeId>,
}

impl Lowering<'_> {
    /// Lowers a function that is no arrow. `this` is the variable that it shares with other functions, if any.
    pub(super) fn function(&mut self, function: Function, name: Option<&Ident>, this: Option<VarId>) -> NodeId {
        let Function { params, body, span, is_async, is_generator, return_type, type_params, this_param, .. } =
            function;
        self.mention_names(&type_params);
        self.mention_names(&this_param);
        let params = params.into_iter().map(|param| self.decorated_param(param.pat, param.decorators)).collect();
        let name = name.map(|name| name.sym.clone());
        let header = node::Function { name, this, is_async, is_generator, ..Default::default() };
        self.callable(header, params, span, |this| {
            this.return_type(return_type.as_deref());
            this.body(body.map(|body| body.stmts).unwrap_or_default());
        })
    }

    pub(super) fn function_expression(&mut self, FnExpr { ident, function }: FnExpr, this: Option<VarId>) -> NodeId {
        self.self_named(ident.as_ref(), function.span, |lowering| lowering.function(*function, ident.as_ref(), this))
    }

    /// Lowers a function or class expression, which can refer to itself by its name.
    pub(super) fn self_named(
        &mut self,
        name: Option<&Ident>,
        span: Span,
        lower: impl FnOnce(&mut Self) -> NodeId,
    ) -> NodeId {
        let Some(name) = name else { return lower(self) };
        self.scoped(|this| {
            let var = this.declare(name, VarRole::Declared);
            let value = lower(this);
            if this.is_values_only() && this.ir[var].last_read == NodeId::NONE {
                return value;
            }
            this.write_name(this.region, name, value, span)
        })
    }

    pub(super) fn arrow(&mut self, arrow: ArrowExpr) -> NodeId {
        let ArrowExpr { params, body, span, is_async, return_type, type_params, .. } = arrow;
        self.mention_names(&type_params);
        let params = params.into_iter().map(|pattern| DecoratedParam { pattern, decorators: Vec::new() }).collect();
        self.callable(node::Function { is_arrow: true, is_async, ..Default::default() }, params, span, |this| {
            this.return_type(return_type.as_deref());
            match *body {
                ArrowFunctionBody::FunctionBody(body) => this.body(body.stmts),
                ArrowFunctionBody::Expr(result) => {
                    let span = result.span();
                    let result = this.value(*result);
                    this.add_return(result, span);
                }
            }
        })
    }

    /// Lowers a method or an accessor, and returns the value of its property.
    pub(super) fn method(&mut self, function: Function, kind: MethodKind, this: Option<VarId>) -> NodeId {
        let span = function.span;
        let function = self.function(function, None, this);
        match kind {
            MethodKind::Method => function,
            MethodKind::Getter => self.add_over(Kind::Getter(function), span, [function]),
            MethodKind::Setter => self.add_over(Kind::Setter(function), span, [function]),
        }
    }

    pub(super) fn decorators(&mut self, decorators: Vec<Decorator>) -> Vec<NodeId> {
        let lower = |Decorator { expr, span }| {
            let value = self.value(*expr);
            self.add_over(Kind::Decorator(value), span, [value])
        };
        decorators.into_iter().map(lower).collect()
    }

    pub(super) fn decorated_param(&mut self, pattern: Pat, written: Vec<Decorator>) -> DecoratedParam {
        let mut decorators = Vec::new();
        if !written.is_empty() {
            // The block keeps them apart from the decorators of the method itself.
            self.group(Kind::Block, pattern.span(), |this| decorators = this.decorators(written));
        }
        DecoratedParam { pattern, decorators }
    }

    /// Lowers any kind of function. `header` has what is known of it before its parameters and body.
    pub(super) fn callable(
        &mut self,
        header: node::Function,
        params: Vec<DecoratedParam>,
        span: Span,
        body: impl FnOnce(&mut Self),
    ) -> NodeId {
        let func = FuncId(self.ir.functions.len() as u32);
        let start = self.next_node();
        let (is_arrow, outer) = (header.is_arrow, (self.arguments_owner, self.this));
        if !is_arrow {
            (self.arguments_owner, self.this) = (func, header.this);
        }
        let was_strict = self.is_strict;
        self.ir.functions.push(node::Function { start, ..header });
        self.in_region(Region { func, ..Region::default() }, |this| {
            this.scoped(|this| {
                for param in &params {
                    this.declare_pattern(&param.pattern);
                }
                let mark = this.list_items.len();
                for (index, param) in (0..).zip(params) {
                    this.parameter(index, param);
                }
                this.ir[func].params = this.finish_list(mark);
                body(this);
            });
        });
        self.ir[func].is_strict = std::mem::replace(&mut self.is_strict, was_strict);
        if !is_arrow {
            self.ir[func].this = self.this;
            (self.arguments_owner, self.this) = outer;
        }
        let node = self.add(Kind::Function(func), span);
        self.enclose(start, node);
        self.ir[func].node = node;
        node
    }

    /// Lowers one parameter of the current function. Unless it is a rest parameter, its node joins the current list.
    fn parameter(&mut self, index: u32, DecoratedParam { pattern, decorators }: DecoratedParam) {
        let span = pattern.span();
        let (pattern, default) = match pattern {
            Pat::Assign(AssignPat { left, right, .. }) => (*left, Some(right)),
            plain => (plain, None),
        };
        let (name_span, is_optional) = name_of_parameter(&pattern);
        let is_rest = pattern.is_rest();
        let node = if is_rest {
            self.arguments(self.func, index, name_span)
        } else {
            let node = self.add(Kind::Param { func: self.func, index }, name_span);
            self.list_items.push(node);
            node
        };
        let typed = self.annotated(node, &pattern);
        let value = default.map_or(typed, |default| self.or_default(typed, *default, span));
        self.bind(pattern, value, span);
        if self.is_full() {
            let ty = if let Kind::Typed { ty, .. } = *self.ir.kind(typed) { Some(ty) } else { None };
            let default = if let Kind::Default { fallback, .. } = *self.ir.kind(value) { Some(fallback) } else { None };
            self.ir[self.func].signature.push(Parameter { node, ty, default, is_rest, is_optional, decorators });
        }
    }

    /// Adds a node for the arguments of `func` from the position `from` on.
    pub(super) fn arguments(&mut self, func: FuncId, from: u32, span: Span) -> NodeId {
        let node = self.add(Kind::Arguments { func, from }, span);
        self.ir[func].arguments.push(node);
        node
    }

    pub(super) fn this(&mut self, span: Span) -> NodeId {
        let this = self.this.unwrap_or_else(|| self.add_this(VarRole::This(None)));
        self.this = Some(this);
        self.read(this, span)
    }

    /// Returns the `this` that a constructor function shares with the methods on its prototype.
    pub(super) fn instance_of(&mut self, constructor: VarId) -> VarId {
        let instance = self.ir[constructor].instance.unwrap_or_else(|| self.add_this(VarRole::This(None)));
        *self.ir[constructor].instance.insert(instance)
    }

    /// For the assignment target `A.prototype.b`, returns the `this` of `A`.
    pub(super) fn prototype_instance(&mut self, target: &Expr) -> Option<VarId> {
        let prototype = target.as_member()?.obj.as_member().filter(|member| member.prop.is_ident_with("prototype"))?;
        let constructor = self.lookup(&prototype.obj.as_ident()?.sym);
        Some(self.instance_of(constructor))
    }
}

/// Returns the span of a parameter's name or pattern without its type, and whether it is marked with `?`.
fn name_of_parameter(pattern: &Pat) -> (Span, bool) {
    match pattern {
        Pat::Rest(rest) => name_of_parameter(&rest.arg),
        Pat::Ident(name) => (name.span.with_hi(name.span.lo + BytePos(name.sym.len() as u32)), name.optional),
        Pat::Object(ObjectPat { span, optional, type_ann, .. })
        | Pat::Array(ArrayPat { span, optional, type_ann, .. }) => {
            (span.with_hi(type_ann.as_ref().map_or(span.hi, |ty| ty.span.lo)), *optional)
        }
        _ => (pattern.span(), false),
    }
}
