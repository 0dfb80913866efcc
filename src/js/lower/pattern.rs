//! Assignments and destructuring.

use swc_common::Spanned;
use swc_ecma_ast::*;

use super::Lowering;
use crate::js::graph::{Kind, NodeId};

impl Lowering<'_> {
    pub(super) fn assignment(&mut self, assignment: AssignExpr) -> NodeId {
        let AssignExpr { op, left, right, span } = assignment;
        let at = self.at(span);
        let target: Expr = match left {
            AssignTarget::Simple(SimpleAssignTarget::Ident(name)) => Expr::Ident(name.id),
            AssignTarget::Simple(SimpleAssignTarget::Member(member)) => Expr::Member(member),
            AssignTarget::Simple(other) => *Box::<Expr>::from(other),
            AssignTarget::Pat(pattern) => {
                let value = self.value(*right);
                return self.bind(pattern.into(), value);
            }
        };
        if op == AssignOp::Assign {
            let value = match (self.prototype_owner(&target), *right) {
                (Some(instance), Expr::Fn(method)) => self.function_expression(method, Some(instance)),
                (_, right) => self.value(right),
            };
            return self.assign_expression(target, value);
        }
        // Only a plain name is cheap to read a second time.
        let before = target.as_ident().map_or(NodeId::NONE, |name| self.name(name));
        if op.may_short_circuit() {
            let after = self.branch(|this| {
                let value = this.value(*right);
                this.assign_expression(target, value)
            });
            return self.either(before, after, at);
        }
        let value = if op == AssignOp::AddAssign {
            let (added, mark) = (self.value(*right), self.pending.len());
            self.pending.extend([before, added]);
            self.add_list(mark, at, |parts| Kind::Concat { parts, template: false })
        } else {
            self.effect(*right);
            NodeId::NONE
        };
        self.assign_expression(target, value)
    }

    /// Gives `value` to a variable or a property, and returns the value of that assignment.
    pub(super) fn assign_expression(&mut self, target: Expr, value: NodeId) -> NodeId {
        match target {
            Expr::Ident(name) => {
                let var = self.lookup(&name.sym);
                self.write(var, value, self.at(name.span))
            }
            Expr::Member(member) => {
                let (object, key) = (self.value(*member.obj), self.member_key(member.prop));
                self.store(object, key, value, self.at(member.span))
            }
            Expr::Paren(ParenExpr { expr: inner, .. })
            | Expr::TsAs(TsAsExpr { expr: inner, .. })
            | Expr::TsNonNull(TsNonNullExpr { expr: inner, .. })
            | Expr::TsSatisfies(TsSatisfiesExpr { expr: inner, .. })
            | Expr::TsTypeAssertion(TsTypeAssertion { expr: inner, .. }) => self.assign_expression(*inner, value),
            other => {
                self.effect(other);
                self.escape(value);
                NodeId::NONE
            }
        }
    }

    /// Gives `value` to a pattern, and returns the value of that assignment.
    pub(super) fn bind(&mut self, pattern: Pat, value: NodeId) -> NodeId {
        match pattern {
            Pat::Ident(name) => self.assign_expression(Expr::Ident(name.id), value),
            Pat::Expr(target) => self.assign_expression(*target, value),
            Pat::Assign(defaulted) => {
                let value = self.or_default(value, *defaulted.right);
                self.bind(*defaulted.left, value)
            }
            Pat::Object(object) => self.bind_object(object, value),
            Pat::Array(array) => self.bind_array(array, value),
            Pat::Rest(rest) => self.bind(*rest.arg, value),
            Pat::Invalid(_) => value,
        }
    }

    fn or_default(&mut self, value: NodeId, default: Expr) -> NodeId {
        let default = self.branch(|this| this.value(default));
        self.either(value, default, self.graph[default].at)
    }

    fn bind_object(&mut self, object: ObjectPat, value: NodeId) -> NodeId {
        let (whole, result) = self.hold(value, self.at(object.span));
        for prop in object.props {
            let at = self.at(prop.span());
            let source = self.read(whole, at);
            let (pattern, part) = match prop {
                ObjectPatProp::KeyValue(pair) => {
                    let key = self.prop_key(Key::Public(pair.key));
                    (*pair.value, self.index(source, key, at))
                }
                ObjectPatProp::Assign(short) => {
                    let part = self.member(source, short.key.id.sym.clone(), at);
                    (Pat::Ident(short.key), short.value.map_or(part, |default| self.or_default(part, *default)))
                }
                ObjectPatProp::Rest(rest) => (*rest.arg, source),
            };
            self.bind(pattern, part);
        }
        result
    }

    fn bind_array(&mut self, array: ArrayPat, value: NodeId) -> NodeId {
        let (whole, result) = self.hold(value, self.at(array.span));
        for (index, element) in array.elems.into_iter().enumerate() {
            let Some(element) = element else { continue };
            let at = self.at(element.span());
            let source = self.read(whole, at);
            let part = if element.is_rest() {
                self.escape(source);
                NodeId::NONE
            } else {
                let key = self.add(Kind::Num(index as f64), at);
                self.index(source, key, at)
            };
            self.bind(element, part);
        }
        result
    }
}
