//! What the order of the code rules out: writes that a read cannot see, and callers that cannot reach it.
//!
//! The IR has no control-flow graph. It compares node ids and regions instead, and rules something out only where that
//! is certain.

use super::node::{FuncId, Ir, Kind, List, NodeId, RegionId};

/// What is known about the writes before a read.
#[derive(Clone, Copy)]
struct WriteOrder {
    /// The function that the read is in. Writes in other functions may happen at any time.
    func: FuncId,
    /// The last write that must have run before the read, or [`NodeId::NONE`].
    last_certain: NodeId,
}

impl Ir {
    /// Returns the parameter that a caller must leave out for a read to run, as in `if (name === undefined) …`.
    pub fn omitted_param_at(&self, read: NodeId) -> Option<(FuncId, u32)> {
        let Kind::Read { region, .. } = *self.kind(read) else { return None };
        let var = self[region].only_if_undefined?;
        let is_reassigned_before = self[var].writes.get(1).is_some_and(|write| *write <= self[region].nodes.start);
        if is_reassigned_before { None } else { self.param(var) }
    }

    /// Returns whether the argument at a position is a literal other than `undefined` and `null`.
    pub fn has_literal_argument(&self, args: List, index: u32) -> bool {
        let is_shifted = self[args].iter().take(index as usize).any(|&arg| matches!(self.kind(arg), Kind::Spread(_)));
        let argument = self.kind(self.argument(args, index as usize));
        !is_shifted && matches!(argument, Kind::String(_) | Kind::Number(_) | Kind::Bool(_))
    }

    /// Returns the writes whose value a read may see.
    pub fn reaching_writes(&self, read: NodeId) -> impl Iterator<Item = NodeId> {
        let (writes, order) = self.write_order(read);
        writes.iter().copied().filter(move |&write| order.is_none_or(|order| self.may_precede(write, read, order)))
    }

    /// Returns whether a read may see the value of a write to the same variable.
    pub fn reaches(&self, write: NodeId, read: NodeId) -> bool {
        self.write_order(read).1.is_none_or(|order| self.may_precede(write, read, order))
    }

    /// Returns the writes of the variable that is read, and their order if it can rule any of them out.
    fn write_order(&self, read: NodeId) -> (&[NodeId], Option<WriteOrder>) {
        const MOST_ORDERED: usize = 32;
        let Kind::Read { var, region, .. } = *self.kind(read) else { return (&[], None) };
        let (writes, func) = (&self[var].writes, self[region].func);
        if !(2..=MOST_ORDERED).contains(&writes.len()) {
            return (writes, None);
        }
        let must_have_run = |write: &NodeId| {
            *write < read && self.write_region(*write, func).is_some_and(|region| self[region].nodes.contains(&read))
        };
        match writes.iter().copied().rfind(must_have_run) {
            Some(last_certain) => (writes, Some(WriteOrder { func, last_certain })),
            None if self[var].func == func => (writes, Some(WriteOrder { func, last_certain: NodeId::NONE })),
            // An outer variable keeps what an earlier call of this function wrote.
            None => (writes, None),
        }
    }

    /// Returns the region of a write that runs in its turn within `func`.
    fn write_region(&self, write: NodeId, func: FuncId) -> Option<RegionId> {
        match *self.kind(write) {
            Kind::Write { region, .. } if region != RegionId::HOISTED && self[region].func == func => Some(region),
            _ => None,
        }
    }

    /// Returns whether a write may be the last one to run before a read.
    fn may_precede(&self, write: NodeId, read: NodeId, order: WriteOrder) -> bool {
        const MOST_LEVELS: usize = 64;
        let Some(region) = self.write_region(write, order.func) else { return true };
        if write <= order.last_certain {
            return write == order.last_certain;
        }
        let ids = std::iter::successors(Some(region), |&inner| Some(self[inner].parent));
        let mut around = ids.take_while(|&id| id != RegionId::HOISTED).take(MOST_LEVELS).map(|id| &self[id]);
        let in_same_loop = around
            .clone()
            .any(|region| region.repeats && region.nodes.contains(&read) && order.last_certain < region.nodes.start);
        in_same_loop || write < read && !around.any(|region| (region.nodes.end..region.alternative_end).contains(&read))
    }
}
