//! The intermediate representation (IR) of one JavaScript or TypeScript file. Every analysis reads it.
//!
//! The IR is a graph of the places that values flow through. A [`Node`] knows its operands and the one node that uses
//! it, so a value can be followed in both directions. Names are already resolved to variables, and destructuring is
//! already spelled out as reads of a temporary variable. Nodes are numbered in the order in which they would run.
//!
//! - `lower` builds the IR from swc's syntax tree. It holds the only scope resolver.
//! - `node` defines the data, and `query` recognises small shapes in it.
//! - `order` tells which writes of a variable a read may see.
//! - `rewrites` defines the plainer forms that obfuscated code is lowered as.
//! - `syntax` answers questions about nesting and conditions, which need [`Detail::Full`].

mod lower;
mod node;
mod order;
mod query;
mod rewrites;
mod syntax;

pub(super) use lower::{function_source, lower, lower_rewritten};
pub use node::{
    Class, ClassId, ConcatForm, Detail, FuncId, Function, ImportForm, Ir, Kind, List, Modifiers, Node, NodeId,
    Parameter, Primitive, Region, RegionId, Var, VarId, VarRole, WHOLE_EXPORT,
};
pub use query::{Key, SYMBOL};
pub use rewrites::{Rewrite, Rewrites};
pub use swc_atoms::Atom;
pub use swc_ecma_ast::{BinaryOp, UnaryOp};
pub use syntax::Condition;
