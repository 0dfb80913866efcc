//! Follows the program's arguments forwards, to find the nodes that they may flow to. Evaluating a node is costly, so
//! the readers of hand-written parsers look only at these.

use std::collections::{BTreeSet, VecDeque};

use crate::js::ir::Kind;
use crate::repo::describe::program::{NodeRef, Program};

/// The search stops after this many nodes, which is more than any argument parser has.
const MOST_NODES: usize = 20_000;

/// Returns the nodes that a value flows to next, whole or in part.
fn successors(program: &Program, at: NodeRef) -> Vec<NodeRef> {
    let ir = program.ir(at);
    let Some((parent, kind)) = ir.parent(at.id) else { return Vec::new() };
    let param = |function: NodeRef, index: usize| {
        Some(function.to(program.ir(function).function(function.id)?.signature.get(index)?.node))
    };
    let next = match *kind {
        Kind::Write { var, .. } => ir.reads(var).map(|read| at.to(read)).collect(),
        // In `argv.forEach(callback)`, the callback's first parameter gets an argument.
        Kind::Call { callee, args, .. } if callee == at.id => {
            let callbacks = ir[args].first().map(|&first| program.functions(&program.values(at.to(first))));
            callbacks.into_iter().flatten().filter_map(|function| param(function, 0)).collect()
        }
        Kind::Call { args, .. } => {
            let (callees, skip) = program.callees(at.to(parent), &None);
            let position = ir[args].iter().position(|&arg| arg == at.id);
            callees
                .iter()
                .filter_map(|callee| param(program.function_run_by(callee)?, position?.checked_sub(skip)?))
                .collect()
        }
        // A property such as `this.args` is followed by its name, within the file.
        Kind::Store { value, .. } if value == at.id => match ir.last_name(parent) {
            Some(name) if name.to_lowercase().contains("arg") => {
                let reads =
                    ir.all().filter(|(_, kind)| matches!(kind, Kind::Member { name: read, .. } if read == name));
                reads.map(|(id, _)| at.to(id)).collect()
            }
            _ => Vec::new(),
        },
        Kind::Store { key, .. } if key == at.id => Vec::new(),
        Kind::Return(_) => {
            return ir.function_around(parent).map(|function| program.calls_of(at.to(function))).unwrap_or_default();
        }
        Kind::Unknown | Kind::Block | Kind::Function(_) | Kind::Loop => return Vec::new(),
        Kind::Case(_) | Kind::Switch(_) | Kind::Store { .. } => return Vec::new(),
        _ => Vec::new(),
    };
    next.into_iter().chain([at.to(parent)]).collect()
}

/// Returns the nodes that anything named `argv` or `parseArgs` may flow to.
pub(super) fn of_arguments(program: &Program) -> BTreeSet<NodeRef> {
    let is_source = |&at: &NodeRef| matches!(program.ir(at).last_name(at.id), Some("argv" | "parseArgs"));
    let mut pending: VecDeque<_> = program.nodes().map(|(at, _)| at).filter(is_source).collect();
    let mut all: BTreeSet<_> = pending.iter().copied().collect();
    while all.len() < MOST_NODES
        && let Some(at) = pending.pop_front()
    {
        pending.extend(successors(program, at).into_iter().filter(|next| all.insert(*next)));
    }
    all
}
