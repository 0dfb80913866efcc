//! The codebase as one program: which values a node may have, across files. Nothing is run.
//!
//! `eval` works backwards from a node on demand, and asks `names`, `members`, `lists`, `calls` and `types` about
//! variables, properties, arrays, calls and TypeScript's types. Who calls a function and what is stored in an object
//! cannot be found backwards, so `indexing` collects that for the whole program first. `handlers` and
//! `autoload` say which functions an HTTP framework calls.

mod autoload;
mod budget;
mod calls;
mod contexts;
mod eval;
mod fields;
mod handlers;
mod index;
mod indexing;
mod lists;
mod load;
mod members;
mod names;
mod parse;
mod sets;
mod statuses;
mod types;
mod value;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use autoload::Plugin;
pub use fields::Field;
pub use handlers::Handlers;
pub use load::load;
pub use parse::parse_all;
pub use statuses::{status_named, status_text};
pub use value::{Env, External, NodeRef, Object, Step, Value};

use super::source::{Cite, Quote, Source};
use crate::js::ir::{Atom, Ir, Kind};
use crate::js::symbols::Symbols;

/// One code file of the codebase.
pub struct Module {
    pub source: Source,
    pub ir: Ir,
    pub symbols: Symbols,
    /// The offset of each literal, counted apart from the IR.
    pub literals: Vec<usize>,
    /// It is a test, or only serves tests.
    pub is_test: bool,
    /// It imports a package that loads a folder of plugins.
    pub autoloads: bool,
    /// What each specifier leads to in the codebase. The specifier of a package is not listed.
    pub links: BTreeMap<String, Link>,
}

pub enum Link {
    /// The module with this index.
    Code(usize),
    Data(Arc<serde_json::Value>),
    Unknown,
}

/// The results that are known already. Those of nodes are the ones that hold in every calling context.
#[derive(Default)]
struct Cache {
    nodes: FxHashMap<NodeRef, Vec<Value>>,
    /// By the object, the context that it was made in, and the name.
    members: FxHashMap<(Object, Env, Atom), Vec<Value>>,
    elements: FxHashMap<(Object, Env), Vec<Value>>,
    /// The functions whose result stayed unknown after all the steps that a call may take. They are not tried again.
    costly_functions: FxHashSet<NodeRef>,
}

/// What is asked about a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Value,
    /// The elements of the array that the node makes.
    Elements,
}

pub struct Program {
    /// Sorted by path.
    pub modules: Arc<[Module]>,
    /// Each call of something outside the codebase, with its callee.
    pub external_calls: Vec<(NodeRef, Arc<External>)>,
    index: Arc<index::Index>,
    cache: RefCell<Cache>,
    /// The open questions, each with its node and the address of its frame, and their depth in the search.
    in_progress: RefCell<FxHashMap<(Question, NodeRef, usize), usize>>,
    /// The least depth that a cycle has led back to during the current search.
    cycle_depth: Cell<usize>,
    pub budget: budget::Budget,
}

impl Program {
    fn with_index(modules: Arc<[Module]>, index: Arc<index::Index>) -> Self {
        let budget = budget::Budget::new(modules.iter().map(|module| module.ir.nodes.len()));
        let (external_calls, cache, in_progress) = Default::default();
        Self { modules, external_calls, index, cache, in_progress, cycle_depth: Cell::new(usize::MAX), budget }
    }

    pub fn ir(&self, at: NodeRef) -> &Ir {
        &self.modules[at.file].ir
    }

    pub fn source(&self, at: NodeRef) -> &Source {
        &self.modules[at.file].source
    }

    pub fn kind(&self, at: NodeRef) -> &Kind {
        self.ir(at).kind(at.id)
    }

    pub fn span(&self, at: NodeRef) -> std::ops::Range<usize> {
        self.ir(at)[at.id].span()
    }

    /// Returns the span at which a node is cited. A call in a chain starts where its method is named.
    pub fn own_span(&self, at: NodeRef) -> std::ops::Range<usize> {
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
    pub fn is_call(&self, at: NodeRef) -> bool {
        self.ir(at).call(at.id).is_some() && self.ir(at).imported(at.id).is_none()
    }

    pub fn cite(&self, at: NodeRef) -> Cite {
        self.source(at).cite(self.own_span(at).start)
    }

    pub fn shown(&self, at: NodeRef) -> String {
        self.source(at).shown(self.span(at))
    }

    pub fn quote(&self, at: NodeRef) -> Option<Quote> {
        self.source(at).quote(self.own_span(at))
    }

    /// Returns the modules that are no tests, each with its index.
    pub fn own(&self) -> impl Iterator<Item = (usize, &Module)> {
        self.modules.iter().enumerate().filter(|(_, module)| !module.is_test)
    }

    /// Returns every node of the modules that are no tests.
    pub fn nodes(&self) -> impl Iterator<Item = (NodeRef, &Kind)> {
        self.own().flat_map(|(file, module)| module.ir.all().map(move |(id, kind)| (NodeRef { file, id }, kind)))
    }

    /// Returns the index of the module at a rooted path.
    pub fn file(&self, rooted: &str) -> Option<usize> {
        self.modules.binary_search_by(|module| module.source.path.as_str().cmp(rooted)).ok()
    }

    /// Returns the module of the codebase that a node imports.
    pub fn imported(&self, at: NodeRef) -> Option<usize> {
        let (specifier, _) = self.ir(at).imported(at.id)?;
        if let Link::Code(file) = self.modules[at.file].links.get(&**specifier)? { Some(*file) } else { None }
    }

    /// Returns a module and all that it imports, directly or not.
    pub fn closure(&self, file: usize) -> BTreeSet<usize> {
        let mut all = BTreeSet::from([file]);
        let mut pending = vec![file];
        while let Some(file) = pending.pop() {
            for link in self.modules[file].links.values() {
                if let Link::Code(imported) = *link
                    && all.insert(imported)
                {
                    pending.push(imported);
                }
            }
        }
        all
    }

    pub fn arguments(&self, call: NodeRef) -> Vec<NodeRef> {
        self.ir(call).call(call.id).map_or(&[][..], |(_, args)| args).iter().map(|&id| call.to(id)).collect()
    }

    /// Returns the values of one argument of a call. A missing argument has none.
    pub fn argument_values(&self, call: NodeRef, index: usize) -> Vec<Value> {
        self.arguments(call).get(index).map(|&argument| self.values(argument)).unwrap_or_default()
    }

    /// Returns the values that a node may have, whoever calls its function.
    pub fn values(&self, at: NodeRef) -> Vec<Value> {
        self.eval(at, &None)
    }

    /// Returns the text that a node is, if that is its only value.
    pub fn text(&self, at: NodeRef) -> Option<String> {
        if let [Value::Text(text)] = &self.values(at)[..] { Some(text.to_string()) } else { None }
    }

    /// Returns the texts among some values and among the elements of those that are arrays.
    pub fn texts(&self, values: &[Value]) -> Vec<String> {
        let all = values.iter().cloned().chain(values.iter().flat_map(|value| self.elements(value)));
        all.filter_map(|value| value.text().map(str::to_owned)).collect()
    }

    /// Returns the functions of the codebase among some values.
    pub fn functions(&self, values: &[Value]) -> Vec<NodeRef> {
        values.iter().filter_map(Value::literal).filter(|&at| matches!(self.kind(at), Kind::Function(_))).collect()
    }
}
