//! Who calls each function, and what is stored in each object. Each needs the other, so they grow in rounds.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::{At, Env, Memo, Module, Outside, Program, Step, Thing, Value};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::{Ir, Key, Kind, NodeId, UnaryOp};
use crate::limits;

const ROUNDS: usize = 6;

#[derive(Default)]
pub(super) struct Index {
    callers: FxHashMap<At, Vec<Caller>>,
    changes: FxHashMap<Thing, Vec<Change>>,
}

pub(super) enum Caller {
    Direct {
        call: At,
        skip: usize,
    },
    /// With each element of this list.
    Each(At),
    /// It is given to this call.
    Outside(Rc<Outside>),
}

#[derive(Clone)]
pub(super) struct Change {
    pub at: At,
    pub env: Env,
    pub what: What,
}

#[derive(Clone, Copy)]
pub(super) enum What {
    /// An assignment of this value. The key is that of the changing node.
    Store(NodeId),
    /// `defineProperty`. `key` is its argument, or a property of the table that `defineProperties` gets.
    Define {
        key: NodeId,
        descriptor: NodeId,
    },
    /// Each property of the source, which may be the functions that give them.
    Merge {
        source: NodeId,
        of_getters: bool,
    },
    Push(NodeId),
    /// `delete` of this property.
    Delete(NodeId),
    Unknown,
}

impl Change {
    /// Returns the key of the one property that is changed.
    pub fn key<'i>(&self, ir: &'i Ir) -> Option<Key<'i>> {
        match self.what {
            What::Store(_) => Some(ir.access(self.at.id)?.1),
            What::Delete(target) => Some(ir.access(target)?.1),
            What::Define { key, .. } => Some(ir.property(key).map_or_else(|| ir.key(key), |(key, ..)| key)),
            _ => None,
        }
    }
}

impl Index {
    pub fn callers(&self, function: At) -> &[Caller] {
        self.callers.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn changes(&self, thing: Thing) -> &[Change] {
        self.changes.get(&thing).map_or(&[], Vec::as_slice)
    }

    fn size(&self) -> [usize; 3] {
        [self.changes.len(), self.changes.values().map(Vec::len).sum(), self.callers.values().map(Vec::len).sum()]
    }
}

impl Program {
    pub fn new(modules: Vec<Module>) -> Self {
        let mut program = Self {
            budget: Budget::new(modules.iter().map(|module| module.ir.all().count())),
            modules,
            outside_calls: Vec::new(),
            index: Index::default(),
            memo: Default::default(),
            open: Default::default(),
            low: usize::MAX.into(),
        };
        for _ in 0..ROUNDS {
            program.budget.exhausted.take();
            let (mut next, mut outside_calls) = (Index::default(), Vec::new());
            for (at, _) in program.nodes().filter(|&(at, kind)| {
                program.is_call(at) || matches!(kind, Kind::Store { .. } | Kind::Unary { op: UnaryOp::Delete, .. })
            }) {
                program.note_changes(at, &mut next);
                program.note_call(at, &mut next, &mut outside_calls);
            }
            let is_settled = next.size() == program.index.size();
            (program.index, program.outside_calls) = (next, outside_calls);
            program.memo.take();
            program.budget.refill();
            if is_settled {
                break;
            }
        }
        program
    }

    fn is_helper(&self, call: At) -> bool {
        let name = self.called_name(call);
        catalog::lists(&DESCRIBE.interop, name) || catalog::lists(&DESCRIBE.export_helpers, name)
    }

    fn note_call(&self, call: At, index: &mut Index, outside_calls: &mut Vec<(At, Rc<Outside>)>) {
        if self.is_helper(call) {
            return;
        }
        let ((callees, skip), args) = (self.callees(call, &None), self.arguments(call));
        let mut add = |function, caller| index.callers.entry(function).or_default().push(caller);
        let each = self.ir(call).method_call(call.id).filter(|(_, name, _)| catalog::lists(&DESCRIBE.each, name));
        if let Some(((list, ..), &callback)) = each.zip(args.first()) {
            self.functions(&self.values(callback))
                .into_iter()
                .for_each(|function| add(function, Caller::Each(call.to(list))));
        }
        for callee in callees {
            self.runs(&callee).into_iter().for_each(|function| add(function, Caller::Direct { call, skip }));
            let Value::Outside(callee) = callee else { continue };
            if let (Value::Outside(called), None) = (callee.then(Step::Call(call)), each) {
                let given: Vec<_> = args.iter().flat_map(|&arg| self.values(arg)).collect();
                let inner = ["builder", "handler", "default"]
                    .iter()
                    .filter(|_| matches!(callee.package(), "yargs" | "fastify"))
                    .flat_map(|name| self.option(&given, name));
                let given: Vec<_> = inner.chain(given.iter().cloned()).collect();
                self.functions(&given).into_iter().for_each(|function| add(function, Caller::Outside(called.clone())));
            }
            outside_calls.push((call, callee));
        }
    }

    /// Each object that a node changes, and how.
    fn changed(&self, at: At) -> Vec<(NodeId, What)> {
        let ir = self.ir(at);
        let (args, method) = match *self.kind(at) {
            Kind::Store { object, value, .. } => return vec![(object, What::Store(value))],
            Kind::Unary { operand, .. } => {
                return ir.access(operand).map(|(object, _)| (object, What::Delete(operand))).into_iter().collect();
            }
            Kind::Call { args, .. } => (&ir[args], ir.method_call(at.id)),
            _ => return Vec::new(),
        };
        let merge = |object, source, of_getters| (object, What::Merge { source, of_getters });
        match (self.called_name(at), args, method) {
            ("__exportStar" | "_export_star", &[source, object], _) | ("__reExport", &[object, source, ..], _) => {
                vec![merge(object, source, false)]
            }
            ("__export" | "_export", &[object, source], _) => vec![merge(object, source, true)],
            ("defineProperty" | "__defProp", &[object, key, descriptor], _) => {
                vec![(object, What::Define { key, descriptor })]
            }
            ("defineProperties", &[object, table], _) => match ir.kind(table) {
                &Kind::Object(props) => {
                    let define = |prop: &NodeId| {
                        if let Some((_, descriptor, _)) = ir.property(*prop) {
                            What::Define { key: *prop, descriptor }
                        } else {
                            What::Unknown
                        }
                    };
                    ir[props].iter().map(|prop| (object, define(prop))).collect()
                }
                _ => vec![(object, What::Unknown)],
            },
            ("push" | "unshift", _, Some((list, ..))) => args.iter().map(|&item| (list, What::Push(item))).collect(),
            ("__defineGetter__" | "__defineSetter__", _, Some((object, ..))) => vec![(object, What::Unknown)],
            ("splice" | "sort" | "reverse" | "pop" | "shift" | "fill", _, Some((list, ..))) => {
                vec![(list, What::Push(at.id))]
            }
            (name, &[object, ref sources @ ..], _)
                if catalog::lists(&DESCRIBE.merges, name) && self.functions(&self.callees(at, &None).0).is_empty() =>
            {
                sources
                    .iter()
                    .filter(|&&source| !matches!(ir.kind(source), Kind::Bool(_)))
                    .map(|&source| merge(object, source, false))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn note_changes(&self, at: At, index: &mut Index) {
        for (object, what) in self.changed(at) {
            for env in self.contexts(&[at.to(object)], 1) {
                for thing in self.eval(at.to(object), &env).iter().filter_map(Value::identity) {
                    index.changes.entry(thing).or_default().push(Change { at, env: env.clone(), what });
                }
            }
        }
    }

    /// The innermost function whose parameter a value is made of, as far as variables show.
    pub fn depends_on(&self, at: At) -> Option<At> {
        let (ir, mut pending, mut visits, mut found) = (self.ir(at), vec![at.id], 0..32, None);
        while let Some((value, _)) = pending.pop().zip(visits.next()) {
            for (id, kind) in ir.subtree(value).rev().take(256) {
                match kind {
                    Kind::Param { .. } | Kind::Arguments { .. } => {
                        found = [found, ir.function_around(id).filter(|&it| ir.contains(it, at.id) && it != at.id)]
                            .into_iter()
                            .flatten()
                            .min()
                    }
                    Kind::Read { var, .. } => pending.extend(
                        ir[*var]
                            .writes
                            .first()
                            .filter(|&&write| ir.function_around(write).is_some())
                            .and_then(|&write| ir.assigned(write)),
                    ),
                    _ => {}
                }
            }
        }
        found.map(|function| at.to(function))
    }

    /// The ways in which the function around some values is called, so that their arguments stay together.
    pub fn contexts(&self, values: &[At], depth: usize) -> Vec<Env> {
        let Some(function) = values.iter().filter_map(|&at| self.depends_on(at)).min().filter(|_| depth > 0) else {
            return vec![None];
        };
        let mut all = Vec::new();
        for caller in self.index.callers(function).iter().take(8 * limits::PROGRAM_CHOICES) {
            if let Caller::Direct { call, skip } = *caller {
                let outer = self.contexts(&self.arguments(call), depth - 1);
                all.extend(
                    outer
                        .iter()
                        .take(limits::PROGRAM_CHOICES)
                        .map(|caller| self.frame(function, call, skip, caller, &None)),
                );
            }
        }
        if all.is_empty() { vec![None] } else { all }
    }

    pub fn calls_of(&self, function: At) -> Vec<At> {
        self.index
            .callers(function)
            .iter()
            .filter_map(|caller| if let Caller::Direct { call, .. } = caller { Some(*call) } else { None })
            .collect()
    }

    /// The variable of the innermost loop or `forEach` around a node.
    fn row_of(&self, at: At) -> Option<At> {
        let ir = self.ir(at);
        let element = |(parent, _): (NodeId, NodeId)| {
            let head = matches!(ir.kind(parent), Kind::Loop).then(|| ir.children(parent).last())??;
            ir.subtree(head).find(|(_, kind)| matches!(kind, Kind::Element(_) | Kind::Key(_))).map(|(id, _)| id)
        };
        let callback =
            ir.function_around(at.id).filter(|&it| matches!(self.index.callers(at.to(it)), [Caller::Each(_)]));
        ir.ancestors(at.id)
            .find_map(element)
            .or_else(|| Some(ir.function(callback?)?.signature.first()?.node))
            .map(|id| at.to(id))
    }

    /// Visits each call into some packages. One in a loop over a table is visited for each row, during which the loop's variable is that row alone.
    pub fn each_call(&self, is_wanted: impl Fn(&str) -> bool, mut visit: impl FnMut(At, &Outside)) {
        for group in self.outside_calls.chunk_by(|a, b| a.0 == b.0) {
            let (call, mut own) =
                (group[0].0, group.iter().filter(|(_, callee)| is_wanted(callee.package())).peekable());
            let table = own
                .peek()
                .and_then(|_| self.row_of(call))
                .map(|row| (row, self.values(row)))
                .filter(|(_, rows)| rows.len() > 1);
            let Some((variable, rows)) = table else {
                own.for_each(|(_, callee)| visit(call, callee));
                continue;
            };
            let known = self.memo.take();
            for row in rows {
                self.memo.replace(Memo { nodes: [(variable, vec![row])].into_iter().collect(), ..Memo::default() });
                self.callees(call, &None)
                    .0
                    .iter()
                    .filter_map(Value::outside)
                    .filter(|it| is_wanted(it.package()))
                    .for_each(|callee| visit(call, callee));
            }
            self.memo.replace(known);
        }
    }

    /// Whether a node runs while its module loads, unless that throws.
    pub(super) fn runs_at_load(&self, at: At, depth: usize) -> bool {
        let ir = self.ir(at);
        let is_sure = ir.conditions(at.id).next().is_none();
        let Some(function) = ir.function_around(at.id).filter(|_| is_sure) else { return is_sure };
        depth < 4
            && self.index.callers(at.to(function)).iter().take(4).any(|caller| match caller {
                Caller::Direct { call: site, .. } | Caller::Each(site) => {
                    site.file == at.file && self.runs_at_load(*site, depth + 1)
                }
                Caller::Outside(_) => false,
            })
    }
}
