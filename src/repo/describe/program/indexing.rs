//! Builds the [`Index`] by evaluating every call and every assignment to a property.
//!
//! Evaluating them needs the index itself, so it is built in rounds, each from the one before, until it stops growing.
//! A round works on batches of files in parallel. The batches depend only on the code, so the result does not depend
//! on the number of threads.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::index::{Caller, Change, ChangeKind, ChangedKey, Index};
use super::value::{External, NodeRef, Object, Step, Value};
use super::{Module, Program};
use crate::catalog::{self, BUNDLERS, DESCRIBE};
use crate::js::ir::{Key, Kind, NodeId, UnaryOp};

const MOST_ROUNDS: usize = 6;
/// The nodes in one batch. Each batch has a cache of its own, so smaller ones would repeat more work.
const BATCH_NODES: usize = 100_000;

/// What one round finds in one batch, in the order of the code.
#[derive(Default)]
struct Found {
    callers: Vec<(NodeRef, Caller)>,
    changes: Vec<(Object, Change)>,
    external_calls: Vec<(NodeRef, Arc<External>)>,
}

/// Splits the modules into runs of about [`BATCH_NODES`].
fn batches(modules: &[Module]) -> Vec<Range<usize>> {
    let mut batches = Vec::new();
    let (mut start, mut nodes) = (0, 0);
    for (file, module) in modules.iter().enumerate() {
        nodes += if module.is_test { 0 } else { module.ir.nodes.len() };
        if nodes >= BATCH_NODES || file + 1 == modules.len() {
            batches.push(start..file + 1);
            (start, nodes) = (file + 1, 0);
        }
    }
    batches
}

impl Program {
    /// Indexes the modules. Call it on a worker of a scanner.
    pub fn new(modules: Vec<Module>) -> Self {
        let mut program = Self::with_index(modules.into(), Arc::default());
        for _ in 0..MOST_ROUNDS {
            let mut index = Index::default();
            let mut external_calls = Vec::new();
            program.budget.exhausted.take();
            for found in program.map_batches(Self::index_files) {
                found.callers.into_iter().for_each(|(function, caller)| index.add_caller(function, caller));
                found.changes.into_iter().for_each(|(object, change)| index.add_change(object, change));
                external_calls.extend(found.external_calls);
            }
            let is_settled = index.size() == program.index.size();
            program.external_calls = external_calls;
            // Freeing the old index takes a while, so it happens beside the next round.
            let old = std::mem::replace(&mut program.index, index.into());
            rayon::spawn(move || drop(old));
            if is_settled {
                break;
            }
        }
        program
    }

    /// Runs `work` on each batch of files in parallel, each time with a program that has its own cache and budget.
    pub fn map_batches<T: Send>(&self, work: impl Fn(&Self, Range<usize>) -> T + Sync) -> Vec<T> {
        let (modules, index) = (&self.modules, &self.index);
        let run = |files: Range<usize>| {
            let program = Self::with_index(modules.clone(), index.clone());
            (files.start, work(&program, files), program.budget.exhausted.take())
        };
        // The batches with the largest files start first, so that no thread is left with one at the end.
        let mut batches = batches(modules);
        batches.sort_by_key(|files| Reverse(modules[files.clone()].iter().map(|module| module.ir.nodes.len()).max()));
        let mut done: Vec<_> = batches.into_iter().par_bridge().map(run).collect();
        done.sort_by_key(|(start, ..)| *start);
        let (results, exhausted): (_, Vec<_>) =
            done.into_iter().map(|(_, result, exhausted)| (result, exhausted)).unzip();
        self.budget.exhausted.borrow_mut().extend(exhausted.into_iter().flatten());
        results
    }

    fn index_files(&self, files: Range<usize>) -> Found {
        let mut found = Found::default();
        for file in files.filter(|&file| !self.modules[file].is_test) {
            for (id, kind) in self.modules[file].ir.all() {
                let at = NodeRef { file, id };
                if matches!(kind, Kind::Store { .. } | Kind::Unary { op: UnaryOp::Delete, .. }) {
                    self.index_changes(at, &mut found);
                } else if matches!(kind, Kind::Call { .. }) && self.is_call(at) {
                    self.index_changes(at, &mut found);
                    self.index_call(at, &mut found);
                }
            }
        }
        found
    }

    fn index_call(&self, call: NodeRef, found: &mut Found) {
        // A compiler's helpers are modelled, so their bodies are not followed.
        let name = self.called_name(call);
        if BUNDLERS.is_interop(name) || BUNDLERS.is_export_all(name) || BUNDLERS.is_export_getters(name) {
            return;
        }
        let (callees, skip) = self.callees(call, &None);
        let iteration =
            self.ir(call).method_call(call.id).filter(|(_, name, _)| catalog::matches_any(&DESCRIBE.each, name));
        if let Some((list, _, &[callback, ..])) = iteration {
            for function in self.functions(&self.values(call.to(callback))) {
                found.callers.push((function, Caller::Each(call.to(list))));
            }
        }
        for callee in callees {
            if let Some(function) = self.function_run_by(&callee) {
                found.callers.push((function, Caller::Direct { call, skip }));
            }
            let Value::External(callee) = callee else { continue };
            if let (Value::External(result), None) = (callee.then(Step::Call(call)), iteration) {
                for function in self.callbacks(call, &callee) {
                    found.callers.push((function, Caller::External(result.clone())));
                }
            }
            found.external_calls.push((call, callee));
        }
    }

    /// Returns the functions that a call passes to external code.
    fn callbacks(&self, call: NodeRef, callee: &External) -> Vec<NodeRef> {
        let mut given: Vec<_> = self.arguments(call).into_iter().flat_map(|arg| self.values(arg)).collect();
        // These packages also take their callbacks in an object or a module.
        let options: &[&str] = match callee.package() {
            "yargs" => &["builder", "handler", "default"],
            "fastify" => &["onRequest", "preValidation", "preHandler", "handler", "default"],
            "@nestjs/config" => &["validate"],
            _ => &[],
        };
        given.splice(0..0, options.iter().flat_map(|name| self.option(&given, name)).collect::<Vec<_>>());
        if DESCRIBE.framework_of(callee.package()).is_none() {
            return self.functions(&given);
        }
        for plugin in self.autoloaded(call).into_iter().flat_map(|loaded| loaded.plugins) {
            given.extend(plugin.values);
        }
        // A router among the arguments was made by a call of its own, whose arguments are no callbacks of this one.
        given.retain(|value| value.external().is_none_or(|outside| DESCRIBE.framework_of(outside.package()).is_none()));
        self.handlers(&given).functions
    }

    fn index_changes(&self, at: NodeRef, found: &mut Found) {
        for (object, mut kind) in self.changes_by(at) {
            for env in self.contexts(&[at.to(object)], 1) {
                let objects: Vec<_> = self.eval(at.to(object), &env).iter().filter_map(Value::identity).collect();
                if let ChangeKind::Store { key, .. } | ChangeKind::Define { key, .. } | ChangeKind::Delete(key) =
                    &mut kind
                    && let ChangedKey::Computed(node, values) = key
                    && !objects.is_empty()
                {
                    // A number selects the property that is named by its digits.
                    let keys = self.eval(at.to(*node), &env).into_iter();
                    *values = keys.map(|key| key.as_key().map_or(key, Value::Text)).collect();
                }
                for object in objects {
                    found.changes.push((object, Change { at, env: env.clone(), kind: kind.clone() }));
                }
            }
        }
    }

    /// Returns the node of each object that a node changes, and how it does.
    fn changes_by(&self, at: NodeRef) -> Vec<(NodeId, ChangeKind)> {
        let ir = self.ir(at);
        let args = match *self.kind(at) {
            Kind::Call { args, .. } => &ir[args],
            Kind::Store { object, key, value } => {
                return vec![(object, ChangeKind::Store { key: ir.key(key).into(), value })];
            }
            Kind::Unary { operand, .. } => {
                return Vec::from_iter(
                    ir.access(operand).map(|(object, key)| (object, ChangeKind::Delete(key.into()))),
                );
            }
            _ => return Vec::new(),
        };
        let merge = |object, source, of_getters| (object, ChangeKind::Merge { source, of_getters });
        let receiver = ir.method_call(at.id).map(|(receiver, ..)| receiver);
        match (self.called_name(at), args, receiver) {
            ("__exportStar" | "_export_star", &[source, object], _) | ("__reExport", &[object, source, ..], _) => {
                vec![merge(object, source, false)]
            }
            ("__export" | "_export", &[object, source], _) => vec![merge(object, source, true)],
            ("defineProperty" | "__defProp", &[object, key, descriptor], _) => {
                vec![(object, ChangeKind::Define { key: ir.key(key).into(), descriptor })]
            }
            ("defineProperties", &[object, table], _) => {
                let Kind::Object(props) = *ir.kind(table) else { return vec![(object, ChangeKind::Unknown)] };
                let define = |&prop: &NodeId| match ir.property(prop) {
                    Some((key, descriptor, _)) => (object, ChangeKind::Define { key: key.into(), descriptor }),
                    None => (object, ChangeKind::Unknown),
                };
                ir[props].iter().map(define).collect()
            }
            ("push" | "unshift", _, Some(list)) => args.iter().map(|&item| (list, ChangeKind::Push(item))).collect(),
            ("__defineGetter__" | "__defineSetter__", _, Some(object)) => vec![(object, ChangeKind::Unknown)],
            ("splice" | "sort" | "reverse" | "pop" | "shift" | "fill", _, Some(list)) => {
                vec![(list, ChangeKind::Reorder)]
            }
            (name, &[object, ref sources @ ..], _)
                if catalog::matches_any(&DESCRIBE.merges, name)
                    && self.functions(&self.callees(at, &None).0).is_empty() =>
            {
                // A flag among the sources asks for a deep merge.
                let sources = sources.iter().filter(|&&source| !matches!(ir.kind(source), Kind::Bool(_)));
                sources.map(|&source| merge(object, source, false)).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl From<Key<'_>> for ChangedKey {
    fn from(key: Key) -> Self {
        match key {
            Key::Named(name) => Self::Named(name.clone()),
            Key::Computed(key) => Self::Computed(key, Vec::new()),
        }
    }
}
