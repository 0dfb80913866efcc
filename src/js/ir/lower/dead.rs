//! Finds the branches that only another module system takes, as in `typeof exports === 'object' ? … : …`.
//!
//! The other branches of a UMD header hand a whole library to a global variable, which would make all of it seem reachable.

use swc_ecma_ast::*;

use super::Lowering;

impl Lowering<'_> {
    /// Returns the outcome of a test if it asks only for the types of the variables that Node gives to a CommonJS file.
    pub(super) fn known_outcome(&self, test: &Expr) -> Option<bool> {
        const DEEPEST: u32 = 8;
        if self.is_for_calls() && self.is_script { self.outcome(test, DEEPEST) } else { None }
    }

    fn outcome(&self, test: &Expr, depth: u32) -> Option<bool> {
        let BinExpr { op, left, right, .. } = test.unwrap_parens().as_bin()?;
        let operands = || Some((self.outcome(left, depth.checked_sub(1)?), self.outcome(right, depth - 1)));
        let is_equal = || self.has_type(left, right).or_else(|| self.has_type(right, left));
        match op {
            BinaryOp::LogicalAnd => match operands()? {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (left, right) => Some(left? && right?),
            },
            BinaryOp::EqEq | BinaryOp::EqEqEq => is_equal(),
            BinaryOp::NotEq | BinaryOp::NotEqEq => is_equal().map(|is_equal| !is_equal),
            _ => None,
        }
    }

    /// For `typeof name` and a string, returns whether they are equal, if the name is one that Node defines.
    fn has_type(&self, type_of: &Expr, wanted: &Expr) -> Option<bool> {
        let name = &type_of.as_unary().filter(|unary| unary.op == UnaryOp::TypeOf)?.arg.as_ident()?.sym;
        let actual = match &**name {
            _ if self.scopes.value(name).is_some() => return None,
            "exports" | "module" => "object",
            "require" => "function",
            _ => return None,
        };
        Some(wanted.as_lit()?.as_str()?.value == actual)
    }

    /// Lowers a branch, and notes its nodes as dead if `is_dead` is set.
    pub(super) fn dead_if<T>(&mut self, is_dead: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.next_node();
        let result = lower(self);
        if is_dead {
            self.ir.dead.push(start..self.next_node());
        }
        result
    }
}
