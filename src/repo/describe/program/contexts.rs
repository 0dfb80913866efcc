//! The different ways in which a node can be reached: through each caller of its function, or each round of a loop.

use super::index::Caller;
use super::value::{Env, External, NodeRef, Value};
use super::{Cache, Program};
use crate::js::ir::Kind;
use crate::limits;

impl Program {
    /// Returns the innermost function whose parameters a value is made from, as far as local variables show.
    pub fn depends_on(&self, at: NodeRef) -> Option<NodeRef> {
        const MOST_VALUES: usize = 32;
        const MOST_NODES: usize = 256;
        let ir = self.ir(at);
        let mut pending = vec![at.id];
        let mut innermost = None;
        for _ in 0..MOST_VALUES {
            let Some(value) = pending.pop() else { break };
            for (id, kind) in ir.subtree(value).rev().take(MOST_NODES) {
                match (kind, ir.function_around(id)) {
                    (Kind::Param { .. } | Kind::Arguments { .. }, Some(function))
                        if function != at.id && ir.contains(function, at.id) =>
                    {
                        // A function is numbered after those inside it.
                        innermost = Some(innermost.map_or(function, |other| function.min(other)));
                    }
                    (&Kind::Read { var, .. }, _) => {
                        let local_write = ir[var].writes.first().filter(|&&write| ir.function_around(write).is_some());
                        pending.extend(local_write.and_then(|&write| ir.assigned(write)));
                    }
                    _ => {}
                }
            }
        }
        innermost.map(|function| at.to(function))
    }

    /// Returns a context for each call of the function that some values depend on, up to `depth` calls outwards.
    /// Evaluating all of them in one context keeps the arguments of one call together.
    pub fn contexts(&self, values: &[NodeRef], depth: usize) -> Vec<Env> {
        let function = if depth > 0 { values.iter().filter_map(|&at| self.depends_on(at)).min() } else { None };
        let Some(function) = function else { return vec![None] };
        let mut contexts = Vec::new();
        for caller in self.index.callers(function).iter().take(8 * limits::PROGRAM_CHOICES) {
            if let Caller::Direct { call, skip } = *caller {
                for outer in self.contexts(&self.arguments(call), depth - 1).iter().take(limits::PROGRAM_CHOICES) {
                    contexts.push(self.frame(function, call, skip, outer, &None));
                }
            }
        }
        if contexts.is_empty() { vec![None] } else { contexts }
    }

    /// Returns the calls of a function in the codebase.
    pub fn calls_of(&self, function: NodeRef) -> Vec<NodeRef> {
        let direct = |caller: &Caller| if let Caller::Direct { call, .. } = caller { Some(*call) } else { None };
        self.index.callers(function).iter().filter_map(direct).collect()
    }

    /// Returns the node for the current element in the innermost loop or `forEach` around a node.
    fn loop_element(&self, at: NodeRef) -> Option<NodeRef> {
        let ir = self.ir(at);
        for (ancestor, _) in ir.ancestors(at.id).filter(|(ancestor, _)| matches!(ir.kind(*ancestor), Kind::Loop)) {
            let head = ir.children(ancestor).last()?;
            if let Some((element, _)) =
                ir.subtree(head).find(|(_, kind)| matches!(kind, Kind::Element(_) | Kind::Key(_)))
            {
                return Some(at.to(element));
            }
        }
        let callback = ir.function_around(at.id)?;
        let is_iterated = matches!(self.index.callers(at.to(callback)), [Caller::Each(_)]);
        if is_iterated { Some(at.to(ir.function(callback)?.signature.first()?.node)) } else { None }
    }

    /// Visits each call into the wanted packages. A call in a loop over a table is visited once for each row, and
    /// meanwhile the loop's variable evaluates to that row alone.
    pub fn each_call(&self, is_wanted: impl Fn(&str) -> bool, mut visit: impl FnMut(NodeRef, &External)) {
        for group in self.external_calls.chunk_by(|a, b| a.0 == b.0) {
            let call = group[0].0;
            let callees: Vec<_> =
                group.iter().map(|(_, callee)| callee).filter(|callee| is_wanted(callee.package())).collect();
            let element = if callees.is_empty() { None } else { self.loop_element(call) };
            let rows = element.map(|element| self.values(element)).unwrap_or_default();
            let (Some(element), 2..) = (element, rows.len()) else {
                callees.into_iter().for_each(|callee| visit(call, callee));
                continue;
            };
            let cache = self.cache.take();
            for row in rows {
                self.cache.replace(Cache { nodes: [(element, vec![row])].into_iter().collect(), ..Cache::default() });
                for callee in self.callees(call, &None).0.iter().filter_map(Value::external) {
                    if is_wanted(callee.package()) {
                        visit(call, callee);
                    }
                }
            }
            self.cache.replace(cache);
        }
    }

    /// Returns whether a node is sure to run while its module loads, unless that throws.
    pub(super) fn runs_at_load(&self, at: NodeRef, depth: usize) -> bool {
        /// How many calls outwards, and how many callers of each function, are looked at.
        const MOST: usize = 4;
        let ir = self.ir(at);
        if ir.conditions(at.id).next().is_some() {
            return false;
        }
        let Some(function) = ir.function_around(at.id) else { return true };
        let calls_at_load = |caller: &Caller| match caller {
            Caller::Direct { call: site, .. } | Caller::Each(site) => {
                site.file == at.file && self.runs_at_load(*site, depth + 1)
            }
            Caller::External(_) => false,
        };
        depth < MOST && self.index.callers(at.to(function)).iter().take(MOST).any(calls_at_load)
    }
}
