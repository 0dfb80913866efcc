//! The nodes that the program's arguments may flow to. Only those are worth a search backwards.

use std::collections::BTreeSet;

use crate::js::ir::Kind;
use crate::repo::describe::program::{At, Program};

/// No parser of arguments is larger.
const MOST: usize = 20_000;

/// Where a value goes next, whole or in part.
fn onwards(program: &Program, at: At) -> Vec<At> {
    let ir = program.ir(at);
    let Some((parent, kind)) = ir.parent(at.id) else { return Vec::new() };
    let param = |function: At, index: usize| {
        Some(function.to(program.ir(function).function(function.id)?.signature.get(index)?.node))
    };
    let next = match *kind {
        Kind::Write { var, .. } => ir.reads(var).map(|read| at.to(read)).collect(),
        Kind::Call { callee, args, .. } if callee == at.id => ir[args]
            .iter()
            .take(1)
            .flat_map(|&callback| program.functions(&program.values(at.to(callback))))
            .filter_map(|function| param(function, 0))
            .collect(),
        Kind::Call { args, .. } => {
            let ((callees, skip), place) =
                (program.callees(at.to(parent), &None), ir[args].iter().position(|&arg| arg == at.id));
            callees.iter().filter_map(|callee| param(program.runs(callee)?, place?.checked_sub(skip)?)).collect()
        }
        Kind::Store { value, .. } if value == at.id => {
            let name = ir.last_name(parent).filter(|name| name.to_lowercase().contains("arg"));
            ir.all()
                .take_while(|_| name.is_some())
                .filter(|&(id, _)| ir.member(id).map(|(_, it)| it) == name)
                .map(|(id, _)| at.to(id))
                .collect()
        }
        Kind::Store { key, .. } if key == at.id => Vec::new(),
        Kind::Return(_) => {
            return ir.function_around(parent).map(|function| program.calls_of(at.to(function))).unwrap_or_default();
        }
        Kind::Unknown
        | Kind::Block
        | Kind::Function(_)
        | Kind::Loop
        | Kind::Case(_)
        | Kind::Switch(_)
        | Kind::Store { .. } => {
            return Vec::new();
        }
        _ => Vec::new(),
    };
    next.into_iter().chain([at.to(parent)]).collect()
}

pub(super) fn of_arguments(program: &Program) -> BTreeSet<At> {
    let starts = program
        .nodes()
        .map(|(at, _)| at)
        .filter(|&at| matches!(program.ir(at).last_name(at.id), Some("argv" | "parseArgs")));
    let mut pending: std::collections::VecDeque<_> = starts.collect();
    let mut all: BTreeSet<_> = pending.iter().copied().collect();
    while let Some(at) = pending.pop_front().filter(|_| all.len() < MOST) {
        pending.extend(onwards(program, at).into_iter().filter(|next| all.insert(*next)));
    }
    all
}
