//! Follows each imported module forwards through the IR, to the places that take an export from it.

use rustc_hash::FxHashSet;
use swc_atoms::Atom;

use crate::catalog::BUNDLERS;
use crate::js::ir::{Ir, Kind, NodeId};

/// A place where a file takes something from a module that it imports.
#[derive(Clone, Debug)]
pub struct ImportUse {
    pub specifier: Atom,
    /// The import declaration, `require` or `import()` that gives the module.
    pub module: NodeId,
    /// The node whose value is the export, or the module.
    pub node: NodeId,
    pub taken: Taken,
    /// It is taken from the module's `default`. For a CommonJS module that is the module again.
    pub through_default: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Taken {
    Export(Atom),
    /// The module is put into a variable, whose reads are listed on their own.
    Alias,
    /// The module is called or handed on as a whole, so which exports are used is not known.
    Whole,
}

/// Returns every use of every module that the file names by a literal.
pub(super) fn find(ir: &Ir) -> Vec<ImportUse> {
    let mut uses = Vec::new();
    for (module, _) in ir.all() {
        if let Some((specifier, _)) = ir.imported(module) {
            let taken = Taken::Whole;
            follow(
                ir,
                ImportUse { specifier: specifier.clone(), module, node: module, taken, through_default: false },
                &mut uses,
            );
        }
    }
    uses
}

/// Adds the uses of the module that `start.node` holds.
fn follow(ir: &Ir, start: ImportUse, uses: &mut Vec<ImportUse>) {
    let mut pending = vec![start];
    let mut seen = FxHashSet::default();
    while let Some(from) = pending.pop() {
        let at = |node, taken| ImportUse { node, taken, ..from.clone() };
        for alias in ir.aliases(from.node) {
            let Some((user, kind)) = ir.parent(alias) else { continue };
            if !seen.insert((alias, from.through_default)) {
                continue;
            }
            match (ir.access_of(alias), kind) {
                (Some((then, name)), _) if name == "then" => {
                    pending.extend(callback_parameter(ir, then).map(|param| at(param, Taken::Whole)));
                }
                (Some((access, name)), _) => {
                    uses.push(at(access, Taken::Export(name.clone())));
                    if name == "default" && !from.through_default && ir.member(access).is_some() {
                        pending.push(ImportUse { through_default: true, ..at(access, Taken::Whole) });
                    }
                }
                (None, Kind::Write { .. }) => {
                    uses.push(at(alias, Taken::Alias));
                    // The assignment has the module as its value too.
                    pending.push(at(user, Taken::Whole));
                }
                (None, Kind::Rest { .. }) => pending.push(at(user, Taken::Whole)),
                _ if interop_argument(ir, user) == Some(alias) => pending.push(at(user, Taken::Whole)),
                _ if ir.passed_on(alias).is_some() || !ir.is_used(alias) => {}
                _ => uses.push(at(alias, Taken::Whole)),
            }
        }
    }
}

/// Returns the first parameter of the function in `promise.then(function)`, given the node of `promise.then`.
fn callback_parameter(ir: &Ir, then: NodeId) -> Option<NodeId> {
    let (_, args) = ir.call_of(then)?;
    ir[ir.function(ir.argument(args, 0))?.params].first().copied()
}

/// Returns the module that a call of a compiler's helper such as `__importDefault(module)` passes on.
pub fn interop_argument(ir: &Ir, call: NodeId) -> Option<NodeId> {
    let (callee, args) = ir.call(call)?;
    if BUNDLERS.is_interop(ir.last_name(callee)?) { args.first().copied() } else { None }
}
