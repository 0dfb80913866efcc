//! Says which calls of capabilities run as their file loads, and not only when another file calls a function.

use rustc_hash::FxHashMap;

use super::Finder;
use crate::js::ir::{FuncId, Ir, Kind, NodeId};
use crate::record::Reason;

/// The functions that call a function which they are given, at once or soon, and without being asked again.
#[rustfmt::skip]
const CALLS_BACK: [&str; 11] = [
    "Promise", "catch", "finally", "forEach", "map", "nextTick", "queueMicrotask", "setImmediate", "setInterval", "setTimeout", "then",
];
/// The most functions that are followed back from one call.
const MOST_DEPTH: u32 = 16;

impl Finder<'_, '_> {
    /// Notes the calls that start a process or use the network as the file loads. Conditions are not evaluated.
    pub(super) fn note_calls_at_load(&mut self) {
        let mut known = FxHashMap::from_iter([(FuncId::TOP_LEVEL, true)]);
        for used in &self.uses {
            let call = &self.ir[used.site.call];
            let matters = matches!(used.capability.reason, Reason::CapabilityChildProcess | Reason::CapabilityNetwork);
            if matters && runs_at_load(self.ir, call.function, &mut known, 0) {
                self.findings.at_load.insert(call.start);
            }
        }
    }
}

fn runs_at_load(ir: &Ir, func: FuncId, known: &mut FxHashMap<FuncId, bool>, depth: u32) -> bool {
    if let Some(&runs) = known.get(&func) {
        return runs;
    }
    known.insert(func, false);
    let aliases = if depth < MOST_DEPTH { ir.aliases(ir[func].node) } else { Vec::new() };
    // A function that names itself is the value of its own assignment too.
    let own_write = Some(ir[ir[func].node].parent).filter(|&write| ir.assigned(write).is_some());
    let mut uses = aliases.into_iter().chain(own_write).filter(|&alias| is_run(ir, alias));
    let runs = uses.any(|alias| runs_at_load(ir, ir[alias].function, known, depth + 1));
    known.insert(func, runs);
    runs
}

/// Returns whether the function that a node gives is called there, or is given to something that calls it.
fn is_run(ir: &Ir, node: NodeId) -> bool {
    let user = ir[node].parent;
    match *ir.kind(user) {
        Kind::Call { callee, .. } => {
            // `(function (factory) { factory() })(function () { … })` is how a UMD header starts its module.
            callee == node
                || ir.func(callee).is_some()
                || ir.last_name(callee).is_some_and(|name| CALLS_BACK.contains(&name))
        }
        Kind::Member { ref name, .. } => (name == "call" || name == "apply") && ir.call_of(user).is_some(),
        _ => false,
    }
}
