//! The tables in which bundles keep their modules, and the calls that load from them.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use swc_atoms::Atom;

use crate::catalog::BUNDLERS;
use crate::js::graph::{FuncId, Graph, Kind, List, NodeId, VarId};

/// A call that gives a bundled module's exports; if `lazy`, a function that gives them.
#[derive(Clone, Copy)]
pub(in crate::js) struct User {
    pub call: NodeId,
    pub lazy: bool,
}

/// A module of Browserify or Parcel: `id: [function (require, module, exports) {…}, {specifier: id}]`.
pub(in crate::js) struct Dependent {
    pub func: FuncId,
    pub dependencies: List,
}

pub(in crate::js) struct Tables<'a> {
    graph: &'a Graph,
    pub dependents: Vec<Dependent>,
    /// The function of each dependent, by its id.
    ids: FxHashMap<Atom, FuncId>,
    /// Functions under a key that is a path: webpack's and esbuild's module ids.
    pub path_ids: Vec<NodeId>,
    /// It makes an object `{exports: {}}`, as every loader does.
    makes_modules: bool,
    loaders: OnceCell<Vec<VarId>>,
    users: OnceCell<FxHashMap<Atom, Vec<User>>>,
}

impl<'a> Tables<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            dependents: Vec::new(),
            ids: FxHashMap::default(),
            path_ids: Vec::new(),
            makes_modules: false,
            loaders: OnceCell::new(),
            users: OnceCell::new(),
        }
    }

    #[inline]
    pub(super) fn note_prop(&mut self, prop: NodeId, name: &Atom, value: NodeId) {
        let graph = self.graph;
        match *graph.kind(value) {
            Kind::Object(props) => self.makes_modules |= props.len == 0 && name == "exports",
            Kind::Func(_) if name.len() > "node_modules/".len() && name.contains('/') => self.path_ids.push(prop),
            Kind::Array(entry) if self.makes_modules && entry.len >= 2 => {
                if let (Some(func), &Kind::Object(dependencies)) =
                    (graph.func(graph[entry][0]), graph.kind(graph[entry][1]))
                    && graph[func].params.len >= 2
                    && graph.props(dependencies).all(|(_, id)| id == NodeId::NOTHING || graph.literal_key(id).is_some())
                {
                    self.ids.insert(name.clone(), func);
                    self.dependents.push(Dependent { func, dependencies });
                }
            }
            _ => {}
        }
    }

    /// The bundled module that a dependent gets for a specifier. Any other is left to Node.
    pub fn bundled(&self, dependencies: List, specifier: &str) -> Option<FuncId> {
        self.ids.get(&self.graph.literal_key(self.graph.prop(dependencies, specifier)?)?).copied()
    }

    /// Whether a function calls `modules[id](module, module.exports, itself)`.
    fn loads_modules(&self, var: VarId) -> bool {
        let graph = self.graph;
        let value = graph.first_value(var);
        let Some(func) = graph.func(value).or_else(|| graph.func(graph.written(value))) else { return false };
        graph.small_body(func, 200).any(|(_, kind)| {
            let Kind::Call { args, .. } = kind else { return false };
            let [.., module, exports, last] = graph[*args] else { return false };
            let own = graph
                .member(exports)
                .is_some_and(|(object, name)| name == "exports" && graph.var(object) == graph.var(module));
            own && graph.var(last) == Some(var)
        })
    }

    fn vars(&self) -> impl Iterator<Item = VarId> + use<> {
        (0..self.graph.vars.len() as u32).map(VarId)
    }

    pub(super) fn has_loader(&self) -> bool {
        self.makes_modules && self.vars().any(|var| self.loads_modules(var))
    }

    /// Whether it sets `exports.modules` to a table, and `exports.id` or `exports.ids` too.
    pub(super) fn is_chunk(&self) -> bool {
        let graph = self.graph;
        let exports = graph.globals.iter().find(|&&var| graph[var].name == "exports");
        let stores = || {
            exports.into_iter().flat_map(|&var| graph.reads(var)).filter_map(|read| {
                match *graph.kind(graph[read].parent) {
                    Kind::Store { key, value, .. } => Some((&**graph.text(key)?, graph.kind(value))),
                    _ => None,
                }
            })
        };
        stores().any(|store| matches!(store, ("modules", Kind::Object(_) | Kind::Array(_))))
            && stores().any(|store| matches!(store, ("ids", Kind::Array(_))))
    }

    /// The key under which a function stands in an object or array literal.
    fn key_of(&self, func: FuncId) -> Option<Atom> {
        let (graph, node) = (self.graph, self.graph[func].node);
        match graph.kind(graph[node].parent) {
            Kind::Prop { name, .. } => Some(name.clone()),
            Kind::Array(items) => Some(graph[*items].iter().position(|&item| item == node)?.to_string().into()),
            _ => None,
        }
    }

    fn loaders(&self) -> &[VarId] {
        let graph = self.graph;
        self.loaders.get_or_init(|| {
            let given_to_module = |var| {
                graph.param(var).is_some_and(|(func, index)| {
                    index == 2
                        && graph[func].params.len == 3
                        && matches!(graph.kind(graph[graph[func].node].parent), Kind::Prop { .. } | Kind::Array(_))
                })
            };
            let named = |var: VarId| {
                graph[var].name.starts_with("__")
                    && BUNDLERS.module_loaders.iter().any(|name| graph[var].name.starts_with(name))
            };
            self.vars()
                .filter(|&var| named(var) || given_to_module(var) || self.makes_modules && self.loads_modules(var))
                .collect()
        })
    }

    /// The variables that hold the loader and that the bundle uses.
    pub fn loader_vars(&self) -> impl Iterator<Item = VarId> {
        self.loaders().iter().copied().filter(|&var| self.graph[var].last_read != NodeId::NONE)
    }

    pub fn is_loader(&self, node: NodeId) -> bool {
        self.graph.var(node).is_some_and(|var| self.loaders().binary_search(&var).is_ok())
    }

    /// The calls that load each id: `load(id)`, `load.t(id, mode)`, either through `bind`, and a dependent's `require`.
    fn index_users(&self) -> FxHashMap<Atom, Vec<User>> {
        let graph = self.graph;
        let mut users: FxHashMap<Atom, Vec<User>> = FxHashMap::default();
        for read in self.loader_vars().flat_map(|var| graph.reads(var)) {
            let through = |node: NodeId, wanted| {
                graph.member(graph[node].parent).is_some_and(|(_, name)| name == wanted).then_some(graph[node].parent)
            };
            let loader = through(read, "t").unwrap_or(read);
            let bound = through(loader, "bind");
            let Some((call, args)) = graph.call_of(bound.unwrap_or(loader)) else { continue };
            if let Some(id) = graph[args].get(usize::from(bound.is_some())).and_then(|&id| graph.literal_key(id)) {
                users.entry(id).or_default().push(User { call, lazy: bound.is_some() });
            }
        }
        for dependent in &self.dependents {
            for (call, args) in graph
                .param_var(dependent.func, 0)
                .into_iter()
                .flat_map(|var| graph.reads(var))
                .filter_map(|read| graph.call_of(read))
            {
                let id = graph[args].first().and_then(|&specifier| {
                    graph.literal_key(graph.prop(dependent.dependencies, graph.text(specifier)?)?)
                });
                id.into_iter().for_each(|id| users.entry(id).or_default().push(User { call, lazy: false }));
            }
        }
        users
    }

    /// The calls that give what is assigned to `module.exports`, where `module` is a bundled module's parameter.
    pub fn users(&self, module: VarId) -> Vec<User> {
        let graph = self.graph;
        let Some((func, index)) = graph.param(module) else { return Vec::new() };
        let by_id = |id: Option<Atom>| {
            id.and_then(|id| self.users.get_or_init(|| self.index_users()).get(&id).cloned()).unwrap_or_default()
        };
        let holders: Vec<_> =
            std::iter::successors(Some(graph[graph[func].node].parent), |node| Some(graph[*node].parent))
                .take(3)
                .collect();
        match (index, [0, 1, 2].map(|level| graph.kind(holders[level]))) {
            // esbuild and Rolldown: `wrap((exports, module) => …)` and `wrap({"path"(exports, module) {…}})`.
            (1, [Kind::Call { callee, .. }, ..]) if *callee != graph[func].node => {
                vec![User { call: holders[0], lazy: true }]
            }
            (1, [Kind::Prop { .. }, Kind::Object(_), Kind::Call { .. }]) => vec![User { call: holders[2], lazy: true }],
            (1, [Kind::Array(_), Kind::Prop { name, .. }, _]) => by_id(Some(name.clone())),
            // webpack: `load.cw((module) => …)`.
            (0, [Kind::Call { callee, .. }, ..])
                if graph.member(*callee).is_some_and(|(loader, _)| self.is_loader(loader)) =>
            {
                vec![User { call: holders[0], lazy: true }]
            }
            (0, _) => by_id(self.key_of(func)),
            _ => Vec::new(),
        }
    }
}
