//! Finds the places at which code gets an API without importing it: global variables, the arguments of Node's module wrapper,
//! and the `this` of a function that is not in strict mode.

use super::{Finder, TrackedApi};
use crate::catalog::{self, APIS, ApiId};
use crate::js::facts::Access;
use crate::js::ir::{FuncId, VarId};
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
        for func in (1..ir.functions.len() as u32).map(FuncId).filter(|&func| ir.has_global_this(func)) {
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
