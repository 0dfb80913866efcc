//! Notes the branches that run only for some values of a string variable, as in `key.startsWith('A_') ? key : 'A_' + key`.

use swc_ecma_ast::*;

use super::literal::number;
use super::{Lowering, atom};
use crate::js::ir::node::{Detail, Guard, TextTest, VarId};

/// The most guards that are kept for one variable. Each read of it is held against all of them.
const MOST_GUARDS: usize = 8;

/// A test of a variable, and the outcome of that test under which a whole condition is true.
#[derive(Clone)]
pub(super) struct Condition {
    var: VarId,
    test: TextTest,
    outcome: bool,
}

impl Condition {
    fn negated(self) -> Self {
        Self { outcome: !self.outcome, ..self }
    }
}

impl Lowering<'_> {
    /// Returns what a condition says about a variable, if it compares that with a constant string.
    pub(super) fn text_condition(&self, condition: &Expr) -> Option<Condition> {
        if self.ir.detail != Detail::Values {
            return None;
        }
        match condition.unwrap_parens() {
            Expr::Unary(UnaryExpr { op: UnaryOp::Bang, arg, .. }) => self.plain_condition(arg).map(Condition::negated),
            other => self.plain_condition(other),
        }
    }

    fn plain_condition(&self, condition: &Expr) -> Option<Condition> {
        let condition = condition.unwrap_parens();
        let (name, test, outcome) = if let Expr::Bin(BinExpr { op, left, right, .. }) = condition {
            comparison(*op, left, right)?
        } else {
            let (name, method, text) = method_call(condition)?;
            let test = match method {
                "startsWith" => TextTest::StartsWith(text),
                "endsWith" => TextTest::EndsWith(text),
                "includes" => TextTest::Contains(text),
                _ => return None,
            };
            (name, test, true)
        };
        Some(Condition { var: self.scopes.value(&name.sym)?, test, outcome })
    }

    /// Lowers a branch that runs only if the condition is `holds`.
    pub(super) fn guarded<T>(
        &mut self,
        condition: &Option<Condition>,
        holds: bool,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let start = self.next_node();
        let result = lower(self);
        if let Some(Condition { var, test, outcome }) = condition.clone() {
            let guard = Guard { nodes: start..self.next_node(), func: self.func, test, outcome: outcome == holds };
            let guards = self.ir.guards.entry(var).or_default();
            if guards.len() < MOST_GUARDS {
                guards.push(guard);
            }
        }
        result
    }
}

/// Reads `name === 'text'` and `name.indexOf('text') > -1`, in their usual spellings.
fn comparison<'e>(op: BinaryOp, left: &'e Expr, right: &Expr) -> Option<(&'e Ident, TextTest, bool)> {
    let is_equal = matches!(op, BinaryOp::EqEq | BinaryOp::EqEqEq);
    let is_unequal = matches!(op, BinaryOp::NotEq | BinaryOp::NotEqEq);
    if let (Expr::Ident(name), Expr::Lit(Lit::Str(text))) = (left, right) {
        return if is_equal || is_unequal {
            Some((name, TextTest::Equals(atom(text.value.clone())), is_equal))
        } else {
            None
        };
    }
    let (name, "indexOf", text) = method_call(left)? else { return None };
    let bound = number(right)?;
    let (is_absent, is_start) = (bound == -1.0, bound == 0.0);
    if is_absent && (is_equal || is_unequal || op == BinaryOp::Gt) {
        Some((name, TextTest::Contains(text), !is_equal))
    } else if is_start && matches!(op, BinaryOp::GtEq | BinaryOp::Lt) {
        Some((name, TextTest::Contains(text), op == BinaryOp::GtEq))
    } else if is_start && (is_equal || is_unequal) {
        Some((name, TextTest::StartsWith(text), is_equal))
    } else {
        None
    }
}

/// Reads `name.method('text')`.
fn method_call(expression: &Expr) -> Option<(&Ident, &str, swc_atoms::Atom)> {
    let call = expression.as_call()?;
    let member = call.callee.as_expr()?.as_member()?;
    let [ExprOrSpread { spread: None, expr: argument }] = &call.args[..] else { return None };
    Some((member.obj.as_ident()?, &member.prop.as_ident()?.sym, atom(argument.as_lit()?.as_str()?.value.clone())))
}
