//! Recognises the tables in which bundles keep their modules, and the calls that load from them.
//!
//! With these, value tracking can follow what one bundled module exports into the modules that use it. A loader is the
//! bundle's own `require`, such as `__webpack_require__`. Loaders and their calls are indexed on first use.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use swc_atoms::Atom;

use crate::catalog::BUNDLERS;
use crate::js::ir::{FuncId, Ir, Kind, List, NodeId, VarId};

/// A call that loads a bundled module. It returns the exports or, if it is `lazy`, a function that returns them.
#[derive(Clone, Copy)]
pub(super) struct LoadCall {
    pub call: NodeId,
    pub lazy: bool,
}

/// A module with its own table of dependencies, as Browserify and Parcel write it: `id: [function (require, module,
/// exports) {…}, {specifier: id}]`.
pub(super) struct Dependent {
    id: Atom,
    pub func: FuncId,
    pub dependencies: List,
}

/// What is known of the bundled modules in one file.
pub(super) struct ModuleTables<'a> {
    ir: &'a Ir,
    pub dependents: Vec<Dependent>,
    /// The function of each dependent, by its id.
    ids: FxHashMap<Atom, FuncId>,
    /// Functions under a key that is a path: webpack's and esbuild's module ids.
    pub path_ids: Vec<NodeId>,
    /// The file creates an object `{exports: {}}`, as every loader does.
    makes_modules: bool,
    loaders: OnceCell<Vec<VarId>>,
    load_calls: OnceCell<FxHashMap<Atom, Vec<LoadCall>>>,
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
            load_calls: OnceCell::new(),
        }
    }

    /// Examines one property of an object literal, which may be an entry of a module table.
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
                    self.dependents.push(Dependent { id: name.clone(), func, dependencies });
                }
            }
            _ => {}
        }
    }

    /// Returns the bundled module that a table of dependencies has for a specifier. Any other specifier is left to
    /// Node.
    pub fn bundled(&self, dependencies: List, specifier: &str) -> Option<FuncId> {
        self.ids.get(&self.ir.literal_key(self.ir.prop(dependencies, specifier)?)?).copied()
    }

    /// Returns the id of the module whose code a dependent shares. Browserify keeps equal files once, and gives each
    /// further one a stub that never calls `require`, with the entry `dup` in its table.
    pub fn original_of(&self, dependent: &Dependent) -> Option<Atom> {
        let ir = self.ir;
        let original = ir.literal_key(ir.prop(dependent.dependencies, "dup")?)?;
        let uses_require = ir.param_var(dependent.func, 0).is_some_and(|require| ir.reads(require).next().is_some());
        if uses_require { None } else { Some(original) }
    }

    /// Returns whether a variable is a function that calls `modules[id](module, module.exports, itself)`.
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

    /// Returns whether the file defines a loader of webpack's shape.
    pub(super) fn has_loader(&self) -> bool {
        self.makes_modules && self.vars().any(|var| self.loads_modules(var))
    }

    /// Returns whether the file is a webpack chunk, which sets `exports.modules` to a table and `exports.ids` to an
    /// array.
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

    /// Returns the key or index of a function in the object or array literal around it.
    fn key_of(&self, func: FuncId) -> Option<Atom> {
        let (ir, node) = (self.ir, self.ir[func].node);
        match ir.kind(ir[node].parent) {
            Kind::Prop { name, .. } => Some(name.clone()),
            Kind::Array(items) => Some(ir[*items].iter().position(|&item| item == node)?.to_string().into()),
            _ => None,
        }
    }

    /// Returns the sorted variables that hold a loader, judged by their name, their shape, or being a module's third
    /// parameter.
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

    /// Returns the variables that hold a loader and are read somewhere.
    pub fn loader_vars(&self) -> impl Iterator<Item = VarId> {
        self.loaders().iter().copied().filter(|&var| self.ir[var].last_read != NodeId::NONE)
    }

    /// Returns whether a node reads a variable that holds a loader.
    pub fn is_loader(&self, node: NodeId) -> bool {
        self.ir.var(node).is_some_and(|var| self.loaders().binary_search(&var).is_ok())
    }

    /// Indexes the loading calls by module id: `load(id)`, `load.t(id, mode)`, either through `bind`, and a dependent's
    /// `require`.
    fn index_load_calls(&self) -> FxHashMap<Atom, Vec<LoadCall>> {
        let ir = self.ir;
        let mut load_calls: FxHashMap<Atom, Vec<LoadCall>> = FxHashMap::default();
        for read in self.loader_vars().flat_map(|var| ir.reads(var)) {
            let through = |node: NodeId, wanted| {
                ir.member(ir[node].parent).is_some_and(|(_, name)| name == wanted).then_some(ir[node].parent)
            };
            let loader = through(read, "t").unwrap_or(read);
            let bound = through(loader, "bind");
            let Some((call, args)) = ir.call_of(bound.unwrap_or(loader)) else { continue };
            if let Some(id) = ir[args].get(usize::from(bound.is_some())).and_then(|&id| ir.literal_key(id)) {
                load_calls.entry(id).or_default().push(LoadCall { call, lazy: bound.is_some() });
            }
        }
        for dependent in &self.dependents {
            let Some(require) = ir.param_var(dependent.func, 0) else { continue };
            for (call, args) in ir.reads(require).filter_map(|read| ir.call_of(read)) {
                if let Some(specifier) = ir.text(ir.argument(args, 0))
                    && let Some(id) = ir.prop(dependent.dependencies, specifier).and_then(|id| ir.literal_key(id))
                {
                    load_calls.entry(id).or_default().push(LoadCall { call, lazy: false });
                }
            }
        }
        // Loading a stub runs the module that it stands for.
        for dependent in &self.dependents {
            if let Some(original) = self.original_of(dependent)
                && let Some(calls) = load_calls.remove(&dependent.id)
            {
                load_calls.entry(original).or_default().extend(calls);
            }
        }
        load_calls
    }

    /// Returns the calls that give what is assigned to `module.exports`, where `module` is a bundled module's
    /// parameter.
    pub fn load_calls(&self, module: VarId) -> Vec<LoadCall> {
        let ir = self.ir;
        let Some((func, index)) = ir.param(module) else { return Vec::new() };
        let by_id = |id: Option<Atom>| {
            id.and_then(|id| self.load_calls.get_or_init(|| self.index_load_calls()).get(&id).cloned())
                .unwrap_or_default()
        };
        let ancestors: Vec<_> =
            std::iter::successors(Some(ir[ir[func].node].parent), |node| Some(ir[*node].parent)).take(3).collect();
        match (index, [0, 1, 2].map(|level| ir.kind(ancestors[level]))) {
            // esbuild and Rolldown: `wrap((exports, module) => …)` and `wrap({"path"(exports, module) {…}})`.
            (1, [Kind::Call { callee, .. }, ..]) if *callee != ir[func].node => {
                vec![LoadCall { call: ancestors[0], lazy: true }]
            }
            (1, [Kind::Prop { .. }, Kind::Object(_), Kind::Call { .. }]) => {
                vec![LoadCall { call: ancestors[2], lazy: true }]
            }
            // Browserify and Parcel: `id: [function (require, module) {…}, …]`.
            (1, [Kind::Array(_), Kind::Prop { name, .. }, _]) => by_id(Some(name.clone())),
            // webpack: `load.cw((module) => …)`.
            (0, [Kind::Call { callee, .. }, ..])
                if ir.member(*callee).is_some_and(|(loader, _)| self.is_loader(loader)) =>
            {
                vec![LoadCall { call: ancestors[0], lazy: true }]
            }
            // webpack: `id: function (module) {…}`.
            (0, _) => by_id(self.key_of(func)),
            _ => Vec::new(),
        }
    }
}
