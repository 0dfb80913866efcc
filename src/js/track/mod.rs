//! Data-flow analysis within one file, on demand and under a budget of steps.
//!
//! There are two directions. `flow` follows a value forwards to its uses, with `passing` for arguments. `eval` works backwards from a node to the set
//! of values that it may have, with `objects` and `classes` for properties and `fold` for built-in functions. Both cross function
//! boundaries through `calls`, which in turn uses `flow` to find callers and `eval` to find callees.
//!
//! Every step is charged to the file's budget, so hostile code cannot stall a scan. The order of the queries therefore
//! affects the results of a file that uses its budget up.

mod calls;
mod classes;
mod eval;
mod flow;
mod fold;
mod objects;
mod passing;
mod site;
mod state;
mod value;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use site::{Args, Site};
pub(super) use state::{FlowState, Use};
pub(super) use value::{Value, Values};

use super::ir::{FuncId, Ir, NodeId, VarId};
use super::module_tables::ModuleTables;
use crate::catalog::Role;
use crate::limits;

/// Answers data-flow queries about one file, and caches what several queries need.
pub(super) struct Tracker<'a> {
    pub ir: &'a Ir,
    pub tables: &'a ModuleTables<'a>,
    /// The calls of catalog APIs that have been found so far.
    calls: FxHashMap<NodeId, SmallVec<[(Role, Site); 1]>>,
    /// The nodes that are values of the catalog, such as `process.platform`.
    constants: FxHashMap<NodeId, Role>,
    /// The cache of [`Self::callers`]. The next three fields are caches of the same kind.
    callers: FxHashMap<FuncId, calls::Callers>,
    callees: FxHashMap<NodeId, (SmallVec<[FuncId; 2]>, bool)>,
    mutations: FxHashMap<VarId, std::rc::Rc<objects::Mutations>>,
    interop: FxHashMap<FuncId, bool>,
    stacks: state::StackTables,
    query: eval::Query,
    /// The number of forward propagations in progress. One can start another when it resolves a callee.
    nesting: u32,
    /// What remains of the file's budget. It goes negative once the budget is used up.
    steps_left: i64,
}

impl<'a> Tracker<'a> {
    pub fn new(ir: &'a Ir, tables: &'a ModuleTables<'a>) -> Self {
        Self {
            ir,
            tables,
            calls: FxHashMap::default(),
            constants: FxHashMap::default(),
            callers: FxHashMap::default(),
            callees: FxHashMap::default(),
            mutations: FxHashMap::default(),
            interop: FxHashMap::default(),
            stacks: state::StackTables::default(),
            query: eval::Query::default(),
            nesting: 0,
            steps_left: (limits::FILE_STEPS_BASE + limits::FILE_STEPS_PER_NODE * ir.nodes.len() as u64) as i64,
        }
    }

    /// Returns whether the file's budget is used up. From then on only direct uses are followed.
    pub fn exhausted(&self) -> bool {
        self.steps_left < 0
    }

    /// Takes steps from the file's budget.
    pub fn charge(&mut self, steps: usize) {
        self.steps_left -= steps as i64;
    }

    /// Records that a call site calls an API with this role. Returns `false` if that was already known.
    pub fn note_call(&mut self, role: Role, site: Site) -> bool {
        let known = self.calls.entry(site.call).or_default();
        let new = !known.contains(&(role, site));
        if new {
            known.push((role, site));
        }
        new
    }

    /// Records that a node is a constant of the catalog, such as `path.sep`.
    pub fn note_constant(&mut self, node: NodeId, role: Role) {
        self.constants.insert(node, role);
    }

    /// Returns whether a call is known to call an API of the catalog.
    pub fn knows_call(&self, call: NodeId) -> bool {
        self.calls.contains_key(&call)
    }

    /// Returns what a call does, if it is known to call an API of the catalog.
    pub fn role_of(&self, call: NodeId) -> Option<Role> {
        self.calls.get(&call)?.first().map(|(role, _)| *role)
    }
}
