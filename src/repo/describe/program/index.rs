//! The two facts that cannot be found by working backwards from a node: who calls each function, and what changes
//! each object. `indexing` collects them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::value::{Env, External, NodeRef, Object, Value};
use crate::js::ir::{Atom, NodeId};

#[derive(Default)]
pub(super) struct Index {
    callers: FxHashMap<NodeRef, Vec<Caller>>,
    changes: FxHashMap<Object, Changes>,
}

pub(super) enum Caller {
    /// A call in the codebase. `skip` of its arguments come before the first parameter.
    Direct { call: NodeRef, skip: usize },
    /// A method such as `forEach` calls the function with each element of this list.
    Each(NodeRef),
    /// The function is passed to this external call.
    External(Arc<External>),
}

/// The changes of one object, in the order of the code.
#[derive(Default)]
struct Changes {
    all: Vec<Change>,
    /// The positions in `all` of the changes to each property, and under `None` those that may affect any.
    by_name: FxHashMap<Option<Atom>, Vec<usize>>,
}

/// A node that changes an object, in one calling context.
#[derive(Clone)]
pub(super) struct Change {
    pub at: NodeRef,
    pub env: Env,
    pub kind: ChangeKind,
}

/// The key of the property that is changed.
#[derive(Clone)]
pub(super) enum ChangedKey {
    Named(Atom),
    /// The node of the key, and the values that it has in the context of the change.
    Computed(NodeId, Vec<Value>),
}

#[derive(Clone)]
pub(super) enum ChangeKind {
    Store {
        key: ChangedKey,
        value: NodeId,
    },
    /// `Object.defineProperty`.
    Define {
        key: ChangedKey,
        descriptor: NodeId,
    },
    Delete(ChangedKey),
    /// Each property of the source is copied. If `of_getters`, they are the functions that give the values.
    Merge {
        source: NodeId,
        of_getters: bool,
    },
    /// An element is added to an array.
    Push(NodeId),
    /// The elements of an array are removed or moved.
    Reorder,
    Unknown,
}

impl Index {
    pub fn add_caller(&mut self, function: NodeRef, caller: Caller) {
        self.callers.entry(function).or_default().push(caller);
    }

    pub fn add_change(&mut self, object: Object, change: Change) {
        let changes = self.changes.entry(object).or_default();
        let mut file_under = |name| changes.by_name.entry(name).or_default().push(changes.all.len());
        match &change.kind {
            ChangeKind::Store { key, .. } | ChangeKind::Define { key, .. } | ChangeKind::Delete(key) => match key {
                ChangedKey::Named(name) => file_under(Some(name.clone())),
                ChangedKey::Computed(_, keys) => keys.iter().filter_map(Value::as_key).map(Some).for_each(file_under),
            },
            ChangeKind::Merge { .. } | ChangeKind::Unknown => file_under(None),
            ChangeKind::Push(_) | ChangeKind::Reorder => {}
        }
        changes.all.push(change);
    }

    pub fn callers(&self, function: NodeRef) -> &[Caller] {
        self.callers.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn changes(&self, object: Object) -> &[Change] {
        self.changes.get(&object).map_or(&[], |changes| &changes.all)
    }

    /// Returns the changes that may affect one property of an object, in the order of the code.
    pub fn changes_of_property(&self, object: Object, name: &Atom) -> Vec<&Change> {
        let Some(changes) = self.changes.get(&object) else { return Vec::new() };
        let groups = [changes.by_name.get(&Some(name.clone())), changes.by_name.get(&None)];
        let mut positions: Vec<usize> = groups.into_iter().flatten().flatten().copied().collect();
        positions.sort();
        positions.dedup();
        positions.into_iter().map(|position| &changes.all[position]).collect()
    }

    /// Returns numbers that stay the same once another round of indexing finds nothing new.
    pub fn size(&self) -> [usize; 3] {
        let changes = self.changes.values().map(|changes| changes.all.len() + changes.by_name.len()).sum();
        [self.changes.len(), changes, self.callers.values().map(Vec::len).sum()]
    }
}
