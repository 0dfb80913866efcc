//! The codebase's code as one program: which value a node may have, across files. Nothing is run.
//!
//! `eval` works backwards from a node. `index` finds who calls each function and what is stored in each object,
//! which `fields` then reads. `calls` knows what a call gives.

mod budget;
mod calls;
mod eval;
mod fields;
mod index;
mod lists;
mod load;
mod names;
mod types;
mod value;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use fields::Field;
pub use load::{load, parse_all};
pub use value::{At, Env, Outside, Step, Thing, Value};

use super::source::{Cite, Quote, Source};
use crate::js::ir::{Ir, Key, Kind, NodeId};
use crate::js::symbols::Symbols;

pub struct Module {
    pub source: Source,
    pub ir: Ir,
    pub symbols: Symbols,
    /// The offset of each literal, counted apart from the IR.
    pub literals: Vec<usize>,
    /// A test, or what only serves tests.
    pub is_test: bool,
    /// What each specifier leads to in the codebase.
    pub links: BTreeMap<String, Link>,
}

pub enum Link {
    Code(usize),
    Data(Arc<serde_json::Value>),
    Unknown,
}

/// What is known already, whoever calls.
#[derive(Default)]
struct Memo {
    nodes: FxHashMap<At, Vec<Value>>,
    members: FxHashMap<(Thing, String), Vec<Value>>,
    /// The functions whose result took more steps than a call may.
    costly: BTreeSet<At>,
}

pub struct Program {
    pub modules: Vec<Module>,
    /// Each call of something outside the codebase, with its callee.
    pub outside_calls: Vec<(At, Rc<Outside>)>,
    index: index::Index,
    memo: RefCell<Memo>,
    /// The nodes that are being worked out, each with its depth.
    open: RefCell<FxHashMap<(At, usize), usize>>,
    /// The least depth that a cycle has led back to.
    low: Cell<usize>,
    pub budget: budget::Budget,
}

impl Program {
    pub fn ir(&self, at: At) -> &Ir {
        &self.modules[at.file].ir
    }

    pub fn source(&self, at: At) -> &Source {
        &self.modules[at.file].source
    }

    pub fn kind(&self, at: At) -> &Kind {
        self.ir(at).kind(at.id)
    }

    pub fn span(&self, at: At) -> std::ops::Range<usize> {
        self.ir(at)[at.id].span()
    }

    /// A call in a chain is cited where its method is named.
    pub fn own_span(&self, at: At) -> std::ops::Range<usize> {
        let (ir, source, span) = (self.ir(at), self.source(at), self.span(at));
        let Some((callee, _)) = ir.call(at.id) else { return span };
        let (object, name_start) = match *ir.kind(callee) {
            Kind::Member { object, .. } => (object, ir.name_offset(callee) as usize),
            Kind::Index { object, key } => (object, ir[key].span().start),
            _ => return span,
        };
        let is_chained = self.is_call(at.to(object)) || source.line(name_start) != source.line(span.start);
        if is_chained { name_start..span.end } else { span }
    }

    /// Returns whether a node is a call, and no `require` of a literal.
    pub fn is_call(&self, at: At) -> bool {
        self.ir(at).call(at.id).is_some() && self.ir(at).imported(at.id).is_none()
    }

    /// Returns the values that the key of a property may have.
    pub fn key_values(&self, at: At, key: Key, env: &Env) -> Vec<Value> {
        match key {
            Key::Named(name) => vec![Value::Text(name.to_string())],
            Key::Computed(key) => self.eval(at.to(key), env),
        }
    }

    pub fn cite(&self, at: At) -> Cite {
        self.source(at).cite(self.own_span(at).start)
    }

    pub fn shown(&self, at: At) -> String {
        self.source(at).shown(self.span(at))
    }

    pub fn quote(&self, at: At) -> Option<Quote> {
        self.source(at).quote(self.own_span(at))
    }

    /// The modules that are no tests.
    pub fn own(&self) -> impl Iterator<Item = (usize, &Module)> {
        self.modules.iter().enumerate().filter(|(_, module)| !module.is_test)
    }

    /// Each node of those.
    pub fn nodes(&self) -> impl Iterator<Item = (At, &Kind)> {
        self.own().flat_map(|(file, module)| module.ir.all().map(move |(id, kind)| (At { file, id }, kind)))
    }

    pub fn file(&self, rooted: &str) -> Option<usize> {
        self.modules.binary_search_by(|module| module.source.path.as_str().cmp(rooted)).ok()
    }

    /// The module of the codebase that a node imports.
    pub fn imported(&self, at: At) -> Option<usize> {
        let (specifier, _) = self.ir(at).imported(at.id)?;
        if let Link::Code(file) = self.modules[at.file].links.get(&**specifier)? { Some(*file) } else { None }
    }

    /// A module and all that it imports, in turn.
    pub fn closure(&self, file: usize) -> BTreeSet<usize> {
        let (mut all, mut pending) = (BTreeSet::from([file]), vec![file]);
        while let Some(file) = pending.pop() {
            let next = self.modules[file]
                .links
                .values()
                .filter_map(|link| if let Link::Code(file) = link { Some(*file) } else { None });
            pending.extend(next.filter(|file| all.insert(*file)));
        }
        all
    }

    pub fn arguments(&self, call: At) -> Vec<At> {
        self.ir(call).call(call.id).map_or(&[][..], |(_, args)| args).iter().map(|&id: &NodeId| call.to(id)).collect()
    }

    pub fn values(&self, at: At) -> Vec<Value> {
        self.eval(at, &None)
    }

    /// The one text that a node is.
    pub fn text(&self, at: At) -> Option<String> {
        value::sole_text(&self.values(at))
    }

    /// The texts that a node may be, or that the array which it is holds.
    pub fn texts(&self, values: &[Value]) -> Vec<String> {
        let all = values.iter().cloned().chain(values.iter().flat_map(|value| self.elements(value)));
        all.filter_map(|value| value.text().map(str::to_owned)).collect()
    }

    /// The functions of the codebase among some values.
    pub fn functions(&self, values: &[Value]) -> Vec<At> {
        values.iter().filter_map(Value::literal).filter(|&at| matches!(self.kind(at), Kind::Function(_))).collect()
    }

    /// What a named property of any of the values may be, where it is there.
    pub fn option(&self, values: &[Value], name: &str) -> Vec<Value> {
        values
            .iter()
            .flat_map(|value| self.fields(value, Some(name)).found)
            .flat_map(|field| self.read(&field))
            .collect()
    }
}
