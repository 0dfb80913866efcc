//! Lowers obfuscated code in the plainer forms that its rewrites give. Each node keeps the position of what is written.

use swc_common::Span;
use swc_ecma_ast::*;

use super::Lowering;
use crate::js::ir::Rewrite;

impl<'a> Lowering<'a> {
    fn rewrite_at(&self, span: Span) -> Option<&'a Rewrite> {
        self.rewrites?.get(&self.offsets(span))
    }

    /// Returns the plainer form of an expression, or else the expression itself.
    #[cold]
    pub(super) fn rewritten(&self, expression: Expr) -> Expr {
        let (Expr::Call(CallExpr { span, .. })
        | Expr::Member(MemberExpr { span, .. })
        | Expr::Bin(BinExpr { span, .. })) = expression
        else {
            return expression;
        };
        match (self.rewrite_at(span), expression) {
            (Some(Rewrite::Text(text)), _) => Expr::Lit(Lit::Str(Str { span, value: text.clone().into(), raw: None })),
            (Some(Rewrite::Call), Expr::Call(mut call)) if !call.args.is_empty() => {
                call.callee = Callee::Expr(call.args.remove(0).expr);
                Expr::Call(call)
            }
            (Some(&Rewrite::Binary(op)), Expr::Call(mut call)) if call.args.len() == 2 => {
                let (right, left) = (call.args.remove(1).expr, call.args.remove(0).expr);
                Expr::Bin(BinExpr { span, op, left, right })
            }
            (_, expression) => expression,
        }
    }

    /// Returns a flattened loop as a block with the statements of its cases in their order, or else the statement itself.
    #[cold]
    pub(super) fn unflattened(&self, mut statement: Stmt) -> Stmt {
        if let Stmt::While(WhileStmt { span, body, .. }) = &mut statement
            && let Some(Rewrite::Order(labels)) = self.rewrite_at(*span)
            && let Stmt::Block(block) = &mut **body
            && let Some(Stmt::Switch(switch)) = block.stmts.first_mut()
        {
            let turn = |case: &SwitchCase| {
                let label = &case.test.as_ref()?.as_lit()?.as_str()?.value;
                labels.iter().position(|wanted| label == &**wanted)
            };
            switch.cases.sort_by_cached_key(turn);
            let stmts = switch.cases.drain(..).flat_map(|case| case.cons).collect();
            return Stmt::Block(BlockStmt { span: *span, stmts, ..BlockStmt::default() });
        }
        statement
    }
}
