//! Value tracking within one file, under a budget of steps.
//!
//! `flow` follows a value forwards to its uses; `eval` works backwards from a node to what it may be.
//! Each asks the other about `calls`: who calls a function, and which function a call means.

mod calls;
mod eval;
mod flow;
mod fold;
mod objects;
mod value;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use calls::{Args, Site};
pub(super) use flow::{Doubt, Flow, Use};
pub(super) use value::{Value, Values};

use super::ir::{FuncId, Ir, NodeId, VarId};
use super::module_tables::ModuleTables;
use crate::catalog::Role;
use crate::limits;

pub(super) struct Tracker<'a> {
    pub ir: &'a Ir,
    pub tables: &'a ModuleTables<'a>,
    /// The calls of catalog APIs that have been found so far.
    calls: FxHashMap<NodeId, SmallVec<[(Role, Site); 1]>>,
    /// The nodes that are values of the catalog, such as `process.platform`.
    constants: FxHashMap<NodeId, Role>,
    callers: FxHashMap<FuncId, calls::Callers>,
    callees: FxHashMap<NodeId, (SmallVec<[FuncId; 2]>, bool)>,
    changes: FxHashMap<VarId, std::rc::Rc<objects::Changes>>,
    interop: FxHashMap<FuncId, bool>,
    trails: flow::Trails,
    search: eval::Search,
    /// How many chases and searches are open, one inside the other.
    nesting: u32,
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
            changes: FxHashMap::default(),
            interop: FxHashMap::default(),
            trails: flow::Trails::default(),
            search: eval::Search::default(),
            nesting: 0,
            steps_left: (limits::FILE_STEPS_BASE + limits::FILE_STEPS_PER_NODE * ir.nodes.len() as u64) as i64,
        }
    }

    /// Whether the file's budget is used up. From then on only direct uses are followed.
    pub fn exhausted(&self) -> bool {
        self.steps_left < 0
    }

    pub fn charge(&mut self, steps: usize) {
        self.steps_left -= steps as i64;
    }

    /// Notes that a call is one of an API with that role. `false` if that was known.
    pub fn note_call(&mut self, role: Role, site: Site) -> bool {
        let known = self.calls.entry(site.call).or_default();
        let new = !known.contains(&(role, site));
        known.extend(new.then_some((role, site)));
        new
    }

    pub fn note_constant(&mut self, node: NodeId, role: Role) {
        self.constants.insert(node, role);
    }

    pub fn knows_call(&self, call: NodeId) -> bool {
        self.calls.contains_key(&call)
    }

    fn role_of(&self, call: NodeId) -> Option<Role> {
        self.calls.get(&call)?.first().map(|(role, _)| *role)
    }
}
