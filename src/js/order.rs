//! What the order of the code rules out: writes that a read cannot see, and callers that cannot reach it.

use super::graph::{FuncId, Graph, Kind, List, NodeId, RegionId};

impl Graph {
    /// The parameter that must have been left out for a read to run, as in `if (name === undefined) …`.
    pub fn omitted_at(&self, read: NodeId) -> Option<(FuncId, u32)> {
        let Kind::Read { region, .. } = *self.kind(read) else { return None };
        let (var, start) = (self[region].without?, self[region].nodes.start);
        self.param(var).filter(|_| self[var].writes.get(1).is_none_or(|write| *write > start))
    }

    /// Whether the argument in that place is a literal other than `undefined` and `null`.
    pub fn has_literal(&self, args: List, place: u32) -> bool {
        let fixed = !self[args].iter().take(place as usize).any(|&arg| matches!(self.kind(arg), Kind::Spread(_)));
        fixed
            && self[args].get(place as usize).is_some_and(|&arg| {
                arg != NodeId::NOTHING && matches!(self.kind(arg), Kind::Str(_) | Kind::Num(_) | Kind::Nothing)
            })
    }

    /// The writes whose value a read may see. It rules out a write only where it is sure.
    pub fn reaching(&self, read: NodeId) -> impl Iterator<Item = NodeId> {
        let (writes, order) = self.write_order(read);
        writes.iter().copied().filter(move |&write| order.is_none_or(|order| self.in_order(write, read, order)))
    }

    pub fn reaches(&self, write: NodeId, read: NodeId) -> bool {
        self.write_order(read).1.is_none_or(|order| self.in_order(write, read, order))
    }

    /// The writes of the variable that is read. Where their order says something, also the function of
    /// the read and the last write that must have run before it.
    fn write_order(&self, read: NodeId) -> (&[NodeId], Option<(FuncId, NodeId)>) {
        const MOST_ORDERED: usize = 32;
        let Kind::Read { var, region, .. } = *self.kind(read) else { return (&[], None) };
        let (writes, func) = (&self[var].writes, self[region].func);
        if !(2..=MOST_ORDERED).contains(&writes.len()) {
            return (writes, None);
        }
        let must_run = |write: &&NodeId| {
            **write < read && self.write_region(**write, func).is_some_and(|region| self[region].nodes.contains(&read))
        };
        let last = writes.iter().rfind(must_run).copied();
        // An outer variable keeps what an earlier call of this function wrote.
        (writes, (last.is_some() || self[var].func == func).then_some((func, last.unwrap_or(NodeId::NONE))))
    }

    fn write_region(&self, write: NodeId, func: FuncId) -> Option<RegionId> {
        match *self.kind(write) {
            Kind::Write { region, .. } if region.0 != 0 && self[region].func == func => Some(region),
            _ => None,
        }
    }

    fn in_order(&self, write: NodeId, read: NodeId, (func, last): (FuncId, NodeId)) -> bool {
        let Some(region) = self.write_region(write, func) else { return true };
        let outwards =
            std::iter::successors(Some(&self[region]), |region| (region.parent.0 != 0).then(|| &self[region.parent]));
        let mut around = outwards.take(64);
        if write <= last {
            write == last
        } else if around
            .clone()
            .any(|region| region.repeats && region.nodes.contains(&read) && last < region.nodes.start)
        {
            true
        } else {
            write < read && !around.any(|region| (region.nodes.end..region.rival_end).contains(&read))
        }
    }
}
