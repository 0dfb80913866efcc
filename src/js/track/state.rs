//! The states of the forward propagation in `flow`, and the uses that it finds.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use swc_atoms::Atom;

use super::Site;
use crate::js::facts::{Access, Ambiguity};
use crate::js::ir::{FuncId, NodeId};

/// A tracked value at one node, with the containers that it is in and the calls that it came through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::js) struct FlowState {
    pub node: NodeId,
    /// The access path from the node's value to the tracked one, first step on top. If it is empty, they are the same.
    pub(super) path: Stack,
    /// The call string: the calls through which the value entered the current function, innermost on top.
    pub(super) calls: Stack,
    pub ambiguity: Ambiguity,
}

/// Something that the code does with a tracked value.
pub(in crate::js) enum Use {
    /// A property is read or written at the offset `at`. `flow` tracks the property's value. An unknown name is `None`.
    Member { name: Option<Atom>, flow: FlowState, at: u32 },
    /// The value is called. `flow` tracks the result.
    Call { site: Site, flow: FlowState },
    /// This node is assigned to a property of the value. A [`Use::Member`] gives the name.
    Store(NodeId),
    /// The value goes where it cannot be followed, and `last` is its last state. If that is a call's first argument, `result`
    /// tracks the call's result.
    Escape { last: FlowState, result: Option<FlowState> },
    /// The value is among the exports of the file, at this path. It escapes too.
    Export { path: Vec<Access>, ambiguity: Ambiguity },
}

/// One step of an access path, which leads from a container to the value inside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Selector {
    Prop(Atom),
    /// An element or a property whose key is unknown.
    Item,
    /// The result of calling the container, which is a function.
    Result,
}

/// The id of a stack in [`Stacks`]. The empty stack is 0.
pub(super) type Stack = u32;

/// Interns immutable stacks, so that each can be copied, compared and hashed as one number.
pub(super) struct Stacks<T> {
    /// For each id from 1: the top item, the stack below it and the height.
    tops: Vec<(T, Stack, u8)>,
    known: FxHashMap<(T, Stack), Stack>,
}

impl<T> Default for Stacks<T> {
    fn default() -> Self {
        Self { tops: Vec::new(), known: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Stacks<T> {
    /// Returns the stack with one more item, or `None` if it would be too high to be worth following.
    pub fn push(&mut self, stack: Stack, top: T) -> Option<Stack> {
        const HEIGHT: u8 = 4;
        let height = stack.checked_sub(1).map_or(0, |index| self.tops[index as usize].2);
        if height >= HEIGHT {
            return None;
        }
        Some(*self.known.entry((top.clone(), stack)).or_insert_with(|| {
            self.tops.push((top, stack, height + 1));
            self.tops.len() as Stack
        }))
    }

    pub fn pop(&self, stack: Stack) -> Option<(T, Stack)> {
        let (top, below, _) = &self.tops[stack.checked_sub(1)? as usize];
        Some((top.clone(), *below))
    }
}

/// The interned access paths and call strings of one file.
#[derive(Default)]
pub(super) struct StackTables {
    pub path: Stacks<Selector>,
    pub calls: Stacks<(FuncId, NodeId)>,
}

impl StackTables {
    /// Returns an access path in the form that outlives the file, or `None` if a key in it is unknown.
    pub fn accesses(&self, mut path: Stack) -> Option<Vec<Access>> {
        let mut accesses = Vec::new();
        while let Some((selector, rest)) = self.path.pop(path) {
            accesses.push(match selector {
                Selector::Prop(name) => Access::Property(name.to_string()),
                Selector::Result => Access::Call,
                Selector::Item => return None,
            });
            path = rest;
        }
        Some(accesses)
    }

    /// Returns the state of a node whose value has the tracked one at the end of `accesses`, unless that path is too long.
    pub fn containing(&mut self, mut flow: FlowState, accesses: &[Access]) -> Option<FlowState> {
        for access in accesses.iter().rev() {
            let selector = match access {
                Access::Property(name) => Selector::Prop(name.as_str().into()),
                Access::Call => Selector::Result,
            };
            flow.path = self.path.push(flow.path, selector)?;
        }
        Some(flow)
    }
}

impl FlowState {
    /// Starts tracking the value of a node.
    pub fn at(node: NodeId) -> Self {
        Self { node, path: 0, calls: 0, ambiguity: Ambiguity::None }
    }

    /// Returns whether the node's value is the tracked one itself, and not a container of it.
    pub fn is_direct(self) -> bool {
        self.path == 0
    }

    /// Returns the same state at another node.
    pub fn to(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    /// Returns the state with at least this ambiguity.
    pub fn at_least(self, ambiguity: Ambiguity) -> Self {
        Self { ambiguity: self.ambiguity.max(ambiguity), ..self }
    }
}
