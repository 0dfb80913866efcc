//! Call sites: the places where a function is called, directly or through a built-in such as `apply` or `forEach`.

use crate::js::ir::{List, NodeId};

/// A call, with the arguments that the called function receives from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::js) struct Site {
    pub call: NodeId,
    pub args: Args,
}

/// Where the arguments of a call come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::js) enum Args {
    /// The arguments are written out in the call.
    List(List),
    /// The arguments are the elements of this array, as with `apply`.
    Spread(NodeId),
    /// The first argument is any element of this array, as with `forEach`.
    Each(NodeId),
    /// The first argument is the element of this array at this index.
    Item(NodeId, u32),
    /// The arguments are an error and the contents of the file at this path, as with `fs.readFile`.
    Contents(NodeId),
    /// The only argument is this value, as with `then`.
    One(NodeId),
}
