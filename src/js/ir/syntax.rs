//! Questions about nesting and conditions. They need an IR with [`Detail::Full`](super::Detail::Full).
//!
//! There every node has its syntactic parent, and is numbered after its children. So a subtree is one range of ids.

use swc_ecma_ast::BinaryOp::{LogicalAnd, LogicalOr, NullishCoalescing};

use super::node::{Ir, Kind, NodeId};

/// A condition under which a node runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// A test, and the outcome that it must have.
    Test(NodeId, bool),
    /// The subject of a `switch`, and the label of the case; `None` for `default`.
    Case(NodeId, Option<NodeId>),
    /// The `try` block that must have thrown.
    Catch(NodeId),
}

/// How many ancestors of a node are looked at. Only generated code nests deeper.
const MOST_ANCESTORS: usize = 256;

impl Ir {
    fn subtree_start(&self, node: NodeId) -> NodeId {
        self.subtree_starts[node.0 as usize]
    }

    /// Returns the descendants of a node, and then the node itself.
    pub fn subtree(&self, node: NodeId) -> impl DoubleEndedIterator<Item = (NodeId, &Kind)> {
        self.range(self.subtree_start(node)..NodeId(node.0 + 1))
    }

    /// Returns whether `inner` is `outer` or one of its descendants.
    pub fn contains(&self, outer: NodeId, inner: NodeId) -> bool {
        (self.subtree_start(outer)..=outer).contains(&inner)
    }

    /// Returns the children of a node, the last one first.
    pub fn children(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let before = move |start: NodeId| (start > self.subtree_start(node)).then(|| NodeId(start.0 - 1));
        std::iter::successors(before(node), move |&child| before(self.subtree_start(child)))
    }

    /// Returns the ancestors of a node within its function, each with the child through which it was reached.
    pub fn ancestors(&self, node: NodeId) -> impl Iterator<Item = (NodeId, NodeId)> {
        let step = |child: NodeId| match self.parent(child)? {
            (_, Kind::Function(_)) => None,
            (parent, _) => Some((parent, child)),
        };
        std::iter::successors(step(node), move |&(parent, _)| step(parent)).take(MOST_ANCESTORS)
    }

    /// Returns the name of the variable or property that a value is kept in, also as a default or an alternative.
    pub fn holder_name(&self, node: NodeId) -> Option<&str> {
        let passes_value_on = |&(parent, child): &(NodeId, NodeId)| match *self.kind(parent) {
            Kind::Typed { .. } | Kind::Default { .. } | Kind::Await(_) => true,
            Kind::Binary { op, .. } => matches!(op, LogicalOr | NullishCoalescing),
            Kind::If { test, .. } => test != child,
            _ => false,
        };
        let (holder, child) = self.ancestors(node).find(|step| !passes_value_on(step))?;
        let value = self.assigned(holder).or_else(|| Some(self.property(holder)?.1))?;
        if value == child { self.assigned_name(holder) } else { None }
    }

    /// Returns the conditions under which a node runs within its function, the innermost one first.
    pub fn conditions(&self, node: NodeId) -> impl Iterator<Item = Condition> {
        self.ancestors(node).filter_map(|(parent, child)| match *self.kind(parent) {
            Kind::If { test, then, .. } if child != test => Some(Condition::Test(test, child == then)),
            Kind::Binary { op, left, right } if op.may_short_circuit() && child == right => {
                Some(Condition::Test(left, op == LogicalAnd))
            }
            Kind::Try { block, handler } if child == handler => Some(Condition::Catch(block)),
            Kind::Case(label) if label != Some(child) => match *self.kind(self[parent].parent) {
                Kind::Switch(subject) => Some(Condition::Case(subject, label)),
                _ => None,
            },
            _ => None,
        })
    }

    /// Returns whether a node runs whenever its function does, unless that returns earlier.
    pub fn is_unconditional(&self, node: NodeId) -> bool {
        self.conditions(node).next().is_none() && self.enclosing_loop(node).is_none()
    }

    /// Returns the innermost loop around a node within its function.
    pub fn enclosing_loop(&self, node: NodeId) -> Option<NodeId> {
        self.ancestors(node).map(|(parent, _)| parent).find(|&parent| matches!(self.kind(parent), Kind::Loop))
    }

    /// Returns whether a `catch` in the same function takes what a node throws, and keeps it. A `catch` does not keep an
    /// error that it throws again, or gives to a call for which `passes_on` holds.
    pub fn is_caught(&self, node: NodeId, passes_on: impl Fn(NodeId) -> bool) -> bool {
        let is_caught_value = |value| {
            let first_value = self.var(value).and_then(|var| self.first_value(var));
            first_value.is_some_and(|first| matches!(self.kind(first), Kind::Caught))
        };
        let rethrows = |handler| {
            self.subtree(handler).any(|(id, kind)| match *kind {
                Kind::Throw(value) => is_caught_value(value),
                Kind::Call { args, .. } => is_caught_value(self.argument(args, 0)) && passes_on(id),
                _ => false,
            })
        };
        self.ancestors(node).any(|(parent, child)| match *self.kind(parent) {
            Kind::Try { block, handler } => block == child && handler != NodeId::NONE && !rethrows(handler),
            _ => false,
        })
    }

    /// Returns the named properties that the code uses of a value, each with the node that accesses it.
    pub fn accessed_properties(&self, node: NodeId) -> Vec<(&str, NodeId)> {
        let accesses = self.aliases(node).into_iter().filter_map(|alias| self.access_of(alias));
        accesses.map(|(access, name)| (&**name, access)).collect()
    }

    /// Returns what replaces a value when it is missing: the `1` in `value ?? 1`, and in `Number(value) || 1`.
    pub fn fallback(&self, node: NodeId) -> Option<NodeId> {
        let (parent, kind) = self.parent(node)?;
        match *kind {
            Kind::Default { value, fallback } if value == node => Some(fallback),
            Kind::Binary { op: LogicalOr | NullishCoalescing, left, right } if left == node => Some(right),
            Kind::Typed { .. } => self.fallback(parent),
            Kind::Call { callee, .. } if matches!(self.last_name(callee)?, "Number" | "parseInt" | "parseFloat") => {
                self.fallback(parent)
            }
            _ => None,
        }
    }
}
