//! The tables in which bundles keep their modules, and the calls that load from them.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use swc_atoms::Atom;

use crate::catalog::BUNDLERS;
use crate::js::ir::{FuncId, Ir, Kind, List, NodeId, VarId};

/// A call that gives a bundled module's exports; if `lazy`, a function that gives them.
#[derive(Clone, Copy)]
pub(super) struct User {
    pub call: NodeId,
    pub lazy: bool,
}

/// A module of Browserify or Parcel: `id: [function (require, module, exports) {…}, {specifier: id}]`.
pub(super) struct Dependent {
    pub func: FuncId,
    pub dependencies: List,
}

pub(super) struct ModuleTables<'a> {
    ir: &'a Ir,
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

impl<'a> ModuleTables<'a> {
    pub fn new(ir: &'a Ir) -> Self {
        Self {
            ir,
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
        let ir = self.ir;
        match *ir.kind(value) {
            Kind::Object(props) => self.makes_modules |= props.len == 0 && name == "exports",
            Kind::Function(_) if name.len() > "node_modules/".len() && name.contains('/') => self.path_ids.push(prop),
            Kind::Array(entry) if self.makes_modules && entry.len >= 2 => {
                if let (Some(func), &Kind::Object(dependencies)) = (ir.func(ir[entry][0]), ir.kind(ir[entry][1]))
                    && ir[func].params.len >= 2
                    && ir.props(dependencies).all(|(_, id)| id == NodeId::UNDEFINED || ir.literal_key(id).is_some())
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
        self.ids.get(&self.ir.literal_key(self.ir.prop(dependencies, specifier)?)?).copied()
    }

    /// Whether a function calls `modules[id](module, module.exports, itself)`.
    fn loads_modules(&self, var: VarId) -> bool {
        let ir = self.ir;
        let Some(value) = ir.first_value(var) else { return false };
        // A function expression that uses its own name is first assigned to that.
        let Some(func) = ir.func(ir.assigned(value).unwrap_or(value)) else { return false };
        ir.small_body(func, 200).any(|(_, kind)| {
            let Kind::Call { args, .. } = kind else { return false };
            let [.., module, exports, last] = ir[*args] else { return false };
            let own =
                ir.member(exports).is_some_and(|(object, name)| name == "exports" && ir.var(object) == ir.var(module));
            own && ir.var(last) == Some(var)
        })
    }

    fn vars(&self) -> impl Iterator<Item = VarId> + use<> {
        (0..self.ir.vars.len() as u32).map(VarId)
    }

    pub(super) fn has_loader(&self) -> bool {
        self.makes_modules && self.vars().any(|var| self.loads_modules(var))
    }

    /// Whether it sets `exports.modules` to a table, and `exports.id` or `exports.ids` too.
    pub(super) fn is_chunk(&self) -> bool {
        let ir = self.ir;
        let exports = ir.globals.iter().find(|&&var| ir[var].name == "exports");
        let stores = || {
            exports.into_iter().flat_map(|&var| ir.reads(var)).filter_map(|read| match *ir.kind(ir[read].parent) {
                Kind::Store { key, value, .. } => Some((&**ir.text(key)?, ir.kind(value))),
                _ => None,
            })
        };
        stores().any(|store| matches!(store, ("modules", Kind::Object(_) | Kind::Array(_))))
            && stores().any(|store| matches!(store, ("ids", Kind::Array(_))))
    }

    /// The key under which a function stands in an object or array literal.
    fn key_of(&self, func: FuncId) -> Option<Atom> {
        let (ir, node) = (self.ir, self.ir[func].node);
        match ir.kind(ir[node].parent) {
            Kind::Prop { name, .. } => Some(name.clone()),
            Kind::Array(items) => Some(ir[*items].iter().position(|&item| item == node)?.to_string().into()),
            _ => None,
        }
    }

    fn loaders(&self) -> &[VarId] {
        let ir = self.ir;
        self.loaders.get_or_init(|| {
            let given_to_module = |var| {
                ir.param(var).is_some_and(|(func, index)| {
                    index == 2
                        && ir[func].params.len == 3
                        && matches!(ir.kind(ir[ir[func].node].parent), Kind::Prop { .. } | Kind::Array(_))
                })
            };
            let named = |var: VarId| {
                ir[var].name.starts_with("__")
                    && BUNDLERS.module_loaders.iter().any(|name| ir[var].name.starts_with(name))
            };
            self.vars()
                .filter(|&var| named(var) || given_to_module(var) || self.makes_modules && self.loads_modules(var))
                .collect()
        })
    }

    /// The variables that hold the loader and that the bundle uses.
    pub fn loader_vars(&self) -> impl Iterator<Item = VarId> {
        self.loaders().iter().copied().filter(|&var| self.ir[var].last_read != NodeId::NONE)
    }

    pub fn is_loader(&self, node: NodeId) -> bool {
        self.ir.var(node).is_some_and(|var| self.loaders().binary_search(&var).is_ok())
    }

    /// The calls that load each id: `load(id)`, `load.t(id, mode)`, either through `bind`, and a dependent's `require`.
    fn index_users(&self) -> FxHashMap<Atom, Vec<User>> {
        let ir = self.ir;
        let mut users: FxHashMap<Atom, Vec<User>> = FxHashMap::default();
        for read in self.loader_vars().flat_map(|var| ir.reads(var)) {
            let through = |node: NodeId, wanted| {
                ir.member(ir[node].parent).is_some_and(|(_, name)| name == wanted).then_some(ir[node].parent)
            };
            let loader = through(read, "t").unwrap_or(read);
            let bound = through(loader, "bind");
            let Some((call, args)) = ir.call_of(bound.unwrap_or(loader)) else { continue };
            if let Some(id) = ir[args].get(usize::from(bound.is_some())).and_then(|&id| ir.literal_key(id)) {
                users.entry(id).or_default().push(User { call, lazy: bound.is_some() });
            }
        }
        for dependent in &self.dependents {
            for (call, args) in ir
                .param_var(dependent.func, 0)
                .into_iter()
                .flat_map(|var| ir.reads(var))
                .filter_map(|read| ir.call_of(read))
            {
                let id = ir[args]
                    .first()
                    .and_then(|&specifier| ir.literal_key(ir.prop(dependent.dependencies, ir.text(specifier)?)?));
                id.into_iter().for_each(|id| users.entry(id).or_default().push(User { call, lazy: false }));
            }
        }
        users
    }

    /// The calls that give what is assigned to `module.exports`, where `module` is a bundled module's parameter.
    pub fn users(&self, module: VarId) -> Vec<User> {
        let ir = self.ir;
        let Some((func, index)) = ir.param(module) else { return Vec::new() };
        let by_id = |id: Option<Atom>| {
            id.and_then(|id| self.users.get_or_init(|| self.index_users()).get(&id).cloned()).unwrap_or_default()
        };
        let holders: Vec<_> =
            std::iter::successors(Some(ir[ir[func].node].parent), |node| Some(ir[*node].parent)).take(3).collect();
        match (index, [0, 1, 2].map(|level| ir.kind(holders[level]))) {
            // esbuild and Rolldown: `wrap((exports, module) => …)` and `wrap({"path"(exports, module) {…}})`.
            (1, [Kind::Call { callee, .. }, ..]) if *callee != ir[func].node => {
                vec![User { call: holders[0], lazy: true }]
            }
            (1, [Kind::Prop { .. }, Kind::Object(_), Kind::Call { .. }]) => vec![User { call: holders[2], lazy: true }],
            (1, [Kind::Array(_), Kind::Prop { name, .. }, _]) => by_id(Some(name.clone())),
            // webpack: `load.cw((module) => …)`.
            (0, [Kind::Call { callee, .. }, ..])
                if ir.member(*callee).is_some_and(|(loader, _)| self.is_loader(loader)) =>
            {
                vec![User { call: holders[0], lazy: true }]
            }
            (0, _) => by_id(self.key_of(func)),
            _ => Vec::new(),
        }
    }
}
