//! Finds the places at which code gets an API without importing it: global variables, the arguments of Node's module wrapper,
//! and the `this` of a function that is not in strict mode.

use super::{Finder, TrackedApi};
use crate::catalog::{self, APIS, ApiId};
use crate::js::facts::Access;
use crate::js::ir::{FuncId, Ir, Kind, NodeId, VarId};
use crate::js::parse::Dialect;
use crate::js::track::FlowState;

impl Finder<'_, '_> {
    /// Fills the worklists with the APIs that the code has without an import.
    pub(super) fn seed_globals(&mut self) {
        let ir = self.ir;
        // The worklist is a stack, and the other APIs need to know which values are imported, so `require` goes on top.
        let (require, others): (Vec<&VarId>, Vec<&VarId>) =
            ir.globals.iter().partition(|&&var| ir[var].name == "require");
        for &var in others.into_iter().chain(require) {
            let Some(api) = self.global(&ir[var].name) else { continue };
            for flow in ir.reads(var).map(FlowState::at) {
                if APIS[api].first {
                    self.follow(TrackedApi::new(api), flow)
                } else {
                    self.enqueue(TrackedApi::new(api), flow)
                }
            }
        }
        // Node wraps a CommonJS file in a function of `(exports, require, module)`.
        for &arguments in &ir[FuncId::TOP_LEVEL].arguments {
            for (index, name) in [("1", "require"), ("2", "module")] {
                self.enqueue_inside(
                    TrackedApi::new(APIS.named(name)),
                    FlowState::at(arguments),
                    &[Access::Property(index.into())],
                );
            }
        }
        for &node in &self.survey.function_constructors {
            self.enqueue(TrackedApi::new(APIS.named("Function")), FlowState::at(node));
        }
        for func in (1..ir.functions.len() as u32).map(FuncId).filter(|&func| has_global_this(ir, func)) {
            for read in ir.this_reads(func) {
                self.enqueue(TrackedApi::new(APIS.named("globalThis")), FlowState::at(read));
            }
        }
    }

    /// Returns the API that a global variable holds. Under `node -e`, the name of a built-in module is such a variable.
    pub(super) fn global(&self, name: &str) -> Option<ApiId> {
        let is_module = self.setting.dialect == Dialect::Command && catalog::builtin(name).is_some();
        APIS.global(name).or_else(|| APIS.module(name).filter(|_| is_module))
    }
}

/// Returns whether a function's `this` is the global object: it is not in strict mode, and every call of it is a plain one.
fn has_global_this(ir: &Ir, func: FuncId) -> bool {
    let function = &ir[func];
    if function.is_strict || function.this.is_none_or(|this| ir[this].last_read == NodeId::NONE) {
        return false;
    }
    let write = ir[function.node].parent;
    let Kind::Write { var, .. } = *ir.kind(write) else { return is_called_plainly(ir, function.node) };
    let is_only_stored = !ir.is_used(write) && ir[var].last_read != NodeId::NONE;
    ir[var].writes.len() == 1
        && (is_only_stored || is_called_plainly(ir, write))
        && ir.reads(var).all(|read| is_called_plainly(ir, read))
}

/// Returns whether a node is called without a receiver: as `f()`, or by `call` or `apply` with no value for `this`.
fn is_called_plainly(ir: &Ir, node: NodeId) -> bool {
    let user = ir[node].parent;
    match ir.kind(user) {
        Kind::Call { callee, is_new, .. } => *callee == node && !is_new,
        Kind::Member { name, .. } if name == "call" || name == "apply" => {
            ir.call_of(user).is_some_and(|(_, args)| ir.argument(args, 0) == NodeId::UNDEFINED)
        }
        _ => false,
    }
}
