//! Plainer forms of obfuscated code, which the lowering uses in place of what is written.

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_ecma_ast::BinaryOp;

/// The rewrites of one file, by the byte offsets at which the expression or statement starts and ends.
pub type Rewrites = FxHashMap<(u32, u32), Rewrite>;

#[derive(Clone, Debug)]
pub enum Rewrite {
    /// The expression always gives this string.
    Text(Atom),
    /// The call only calls its first argument with the others.
    Call,
    /// The call only applies this operator to its two arguments.
    Binary(BinaryOp),
    /// The `while` loop only runs the cases of its `switch` that have these labels, in this order.
    Order(Vec<Atom>),
}
