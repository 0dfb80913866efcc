//! Lowers assignments and destructuring. A pattern becomes a temporary variable and one read for each of its parts.

use swc_common::{Span, Spanned};
use swc_ecma_ast::*;

use super::Lowering;
use super::literal::PropKey;
use crate::js::ir::node::{ConcatForm, Kind, NodeId};

impl Lowering<'_> {
    pub(super) fn assignment(&mut self, AssignExpr { op, left, right, span }: AssignExpr) -> NodeId {
        let target = match left {
            AssignTarget::Simple(SimpleAssignTarget::Ident(name)) => Expr::Ident(name.id),
            AssignTarget::Simple(SimpleAssignTarget::Member(member)) => Expr::Member(member),
            AssignTarget::Simple(other) => *Box::<Expr>::from(other),
            AssignTarget::Pat(pattern) => {
                let value = self.value(*right);
                return self.bind(pattern.into(), value, span);
            }
        };
        if let Some(op) = op.to_update() {
            return self.compound_assignment(target, op, *right, span);
        }
        let value = match (self.prototype_instance(&target), *right) {
            (Some(instance), Expr::Fn(method)) => self.function_expression(method, Some(instance)),
            (_, right) => self.value(right),
        };
        self.assign(target, value, span)
    }

    /// Lowers `target op= right`.
    pub(super) fn compound_assignment(&mut self, target: Expr, op: BinaryOp, right: Expr, span: Span) -> NodeId {
        if self.is_for_steps() {
            return self.detail(span, |this| Kind::Update {
                target: this.value(target),
                op,
                operand: this.value(right),
                gives_old: false,
            });
        }
        // A call graph needs the read of a property too, and can use the nodes of its object and key twice.
        if self.is_for_calls()
            && let Expr::Member(member) = target
        {
            let (object, key) = (self.value(*member.obj), self.member_key(member.prop));
            let old = self.index(object, key, span, span);
            let store =
                |this: &mut Self, value| this.add_over(Kind::Store { object, key, value }, span, [object, key, value]);
            return self.combine(old, op, right, [span; 2], store);
        }
        // Only a plain name can be read a second time without lowering its parts twice.
        let old = match target.as_ident() {
            Some(name) => self.identifier(name),
            None => self.unknown(target.span()),
        };
        self.combine(old, op, right, [span, target.span()], |this, value| this.assign(target, value, span))
    }

    /// Lowers `old op right`, and has `assign` store the result. The spans are those of the assignment and of its target.
    fn combine(
        &mut self,
        old: NodeId,
        op: BinaryOp,
        right: Expr,
        [span, target_span]: [Span; 2],
        assign: impl FnOnce(&mut Self, NodeId) -> NodeId,
    ) -> NodeId {
        if op.may_short_circuit() {
            let new = self.branch(|this| {
                let value = this.value(right);
                assign(this, value)
            });
            return self.either(old, new, span, Kind::Binary { op, left: old, right: new });
        }
        let value = if op == BinaryOp::Add {
            let mark = self.list_items.len();
            self.list_items.push(old);
            self.push_value(right);
            self.add_list(mark, span, |parts| Kind::Concat { parts, form: ConcatForm::Append })
        } else {
            let result = self.detail(span, |this| Kind::Binary {
                op,
                left: this.unknown(target_span),
                right: this.operand(right),
            });
            self.or_number(result, span)
        };
        assign(self, value)
    }

    /// Assigns `value` to a variable or a property, and returns the node of that assignment.
    pub(super) fn assign(&mut self, target: Expr, value: NodeId, span: Span) -> NodeId {
        let (object, key, target_span) = match target {
            Expr::Ident(name) => return self.write_name(self.region, &name, value, span),
            Expr::Member(member) => (self.value(*member.obj), self.member_key(member.prop), member.span),
            Expr::SuperProp(SuperPropExpr { obj, prop, span }) => {
                // `super.a = b` stores the property on `this`.
                let key = match prop {
                    SuperProp::Ident(name) => MemberProp::Ident(name),
                    SuperProp::Computed(key) => MemberProp::Computed(key),
                };
                (self.this(obj.span), self.member_key(key), span)
            }
            Expr::TsAs(TsAsExpr { expr, type_ann, .. })
            | Expr::TsSatisfies(TsSatisfiesExpr { expr, type_ann, .. })
            | Expr::TsTypeAssertion(TsTypeAssertion { expr, type_ann, .. }) => {
                self.mention_names(&type_ann);
                return self.assign(*expr, value, span);
            }
            Expr::Paren(ParenExpr { expr, .. }) | Expr::TsNonNull(TsNonNullExpr { expr, .. }) => {
                return self.assign(*expr, value, span);
            }
            other => {
                self.effect(other);
                self.escape(value, span);
                return self.unknown(span);
            }
        };
        // Evidence points at the property, also where the assignment starts earlier, as in `++a.b`.
        self.add_over(Kind::Store { object, key, value }, span.with_lo(target_span.lo), [object, key, value])
    }

    /// Assigns `value` to a pattern, and returns the node of that assignment.
    pub(super) fn bind(&mut self, pattern: Pat, value: NodeId, span: Span) -> NodeId {
        match pattern {
            Pat::Ident(name) => self.write_name(self.region, &name.id, value, span),
            Pat::Expr(target) => self.assign(*target, value, span),
            Pat::Assign(defaulted) => {
                let value = self.or_default(value, *defaulted.right, span);
                self.bind(*defaulted.left, value, span)
            }
            Pat::Object(object) => self.bind_object(object, value, span),
            Pat::Array(array) => self.bind_array(array, value, span),
            Pat::Rest(rest) => self.bind(*rest.arg, value, span),
            Pat::Invalid(_) => value,
        }
    }

    pub(super) fn or_default(&mut self, value: NodeId, default: Expr, span: Span) -> NodeId {
        let fallback = self.branch(|this| this.value(default));
        self.either(value, fallback, span, Kind::Default { value, fallback })
    }

    fn bind_object(&mut self, object: ObjectPat, value: NodeId, span: Span) -> NodeId {
        let (whole, write) = self.temporary(value, span);
        for prop in object.props {
            let span = prop.span();
            let source = self.read(whole, span);
            let (pattern, part) = match prop {
                ObjectPatProp::KeyValue(pair) => match self.prop_key(pair.key) {
                    PropKey::Named(name, name_span) => (*pair.value, self.member(source, name, span, name_span)),
                    PropKey::Computed(key) => (*pair.value, self.index(source, key, span, span)),
                },
                ObjectPatProp::Assign(AssignPatProp { key, value: default, .. }) => {
                    let part = self.member(source, key.id.sym.clone(), key.id.span, key.id.span);
                    (Pat::Ident(key), default.map_or(part, |default| self.or_default(part, *default, span)))
                }
                ObjectPatProp::Rest(rest) => {
                    (*rest.arg, self.add_over(Kind::Rest { source, of_array: false }, span, [source]))
                }
            };
            self.bind(pattern, part, span);
        }
        write
    }

    fn bind_array(&mut self, array: ArrayPat, value: NodeId, span: Span) -> NodeId {
        let (whole, write) = self.temporary(value, span);
        for (index, element) in array.elems.into_iter().enumerate() {
            let Some(element) = element else { continue };
            let span = element.span();
            let source = self.read(whole, span);
            let part = if element.is_rest() {
                self.add_over(Kind::Rest { source, of_array: true }, span, [source])
            } else {
                self.member(source, index.to_string().into(), span, span)
            };
            self.bind(element, part, span);
        }
        write
    }
}
