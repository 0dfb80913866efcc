//! The call graph, built on demand: the callers of a function, the functions that a call may reach, and the values of a
//! call's arguments.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Tracker;
use super::site::{Args, Site};
use super::state::{FlowState, Use};
use super::value::{Env, Frame, Value, Values};
use crate::catalog::BUNDLERS;
use crate::js::ir::{FuncId, Kind, NodeId};
use crate::limits;

/// The known call sites of a function.
#[derive(Clone)]
pub(super) struct Callers {
    pub sites: Rc<[Site]>,
    /// The function escapes or has no known caller, so it may be called from elsewhere too.
    pub open: bool,
}

/// The budget for resolving a callee. It is enough for a name or a property, and cheap where that leads nowhere.
const CALLEE_STEPS: u32 = 100;
/// The budget for finding callers. It is enough to follow a function through a wrapper or a UMD header.
const CALLER_REACH: u32 = 400;

impl Tracker<'_> {
    /// Returns the call sites of a function, found by following its value forwards.
    pub(super) fn callers(&mut self, func: FuncId) -> Callers {
        if let Some(known) = self.callers.get(&func) {
            return known.clone();
        }
        // A recursive query about this function gets this placeholder, and so terminates.
        self.callers.insert(func, Callers { sites: Rc::new([]), open: true });
        let (mut sites, mut open) = (Vec::new(), false);
        for found in self.find_uses(FlowState::at(self.ir[func].node), CALLER_REACH) {
            match found {
                Use::Call { site, .. } => sites.push(site),
                Use::Escape { .. } => open = true,
                Use::Member { .. } | Use::Store(_) | Use::Export { .. } => {}
            }
        }
        sites.sort_by_key(|site| site.call);
        sites.dedup();
        let callers = Callers { open: open || sites.is_empty(), sites: sites.into() };
        self.callers.insert(func, callers.clone());
        callers
    }

    /// Returns the functions of this file that a node may be, and whether it may also be something else.
    pub fn callees(&mut self, callee: NodeId) -> (SmallVec<[FuncId; 2]>, bool) {
        if let Some(known) = self.callees.get(&callee) {
            return known.clone();
        }
        let (mut funcs, mut other) = (SmallVec::new(), false);
        let functions = |this: &mut Self| {
            let values = this.eval(callee, &None);
            this.with_constructors(values)
        };
        for value in self.query(CALLEE_STEPS, functions) {
            match value {
                Value::Func(func, _) if funcs.contains(&func) => {}
                Value::Func(func, _) => funcs.push(func),
                Value::Nothing | Value::Cycle => {}
                _ => other = true,
            }
        }
        let open = other || funcs.is_empty();
        self.callees.insert(callee, (funcs.clone(), open));
        (funcs, open)
    }

    /// Returns whether a callee is an interop helper such as `__toESM`, which returns its first argument in another
    /// module format.
    pub(super) fn is_interop(&mut self, callee: NodeId) -> bool {
        let ir = self.ir;
        let name = ir.var(callee).map(|var| &*ir[var].name).or(ir.member(callee).map(|(_, name)| name));
        name.is_some_and(|name| BUNDLERS.is_interop(name))
            || self.callees(callee).0.into_iter().any(|func| self.has_interop_shape(func))
    }

    /// Recognises a minified interop helper: it is small, and mentions the names that mark a compiled ES module.
    fn has_interop_shape(&mut self, func: FuncId) -> bool {
        let ir = self.ir;
        *self.interop.entry(func).or_insert_with(|| {
            let (mut default, mut marker) = (false, false);
            for (_, kind) in ir.small_body(func, 250) {
                if let Kind::Member { name, .. } | Kind::Prop { name, .. } | Kind::String(name) | Kind::Name(name) =
                    kind
                {
                    default |= name == "default";
                    marker |= matches!(&**name, "__esModule" | "freeze");
                }
            }
            let tiny = ir.small_body(func, 16).next().is_some();
            default && (marker || tiny) && ir[func].params.len <= 3 && !ir[func].returns.is_empty()
        })
    }

    /// Evaluates the argument at `index`, as part of the current query.
    pub(super) fn eval_argument(&mut self, site: Site, index: u32, env: &Env) -> Values {
        match site.args {
            Args::List(list) => {
                // After a spread, the argument is an element of the spread array.
                for (place, &arg) in (0..=index).zip(&self.ir[list]) {
                    if let Kind::Spread(array) = *self.ir.kind(arg) {
                        return self.property(array, Some(&(index - place).to_string()), env);
                    }
                }
                self.eval(self.ir.argument(list, index as usize), env)
            }
            Args::Spread(array) => self.property(array, Some(&index.to_string()), env),
            Args::Each(array) if index == 0 => self.property(array, None, env),
            Args::Contents(path) if index == 1 => {
                self.eval(path, env).paths().into_iter().map(Value::Contents).collect()
            }
            Args::One(value) if index == 0 => self.eval(value, env),
            Args::Item(array, place) if index == 0 => self.property(array, Some(&place.to_string()), env),
            _ => Value::Unknown.into(),
        }
    }

    /// Evaluates every argument, as part of the current query. Returns `None` if their number is unknown.
    pub(super) fn eval_arguments(&mut self, site: Site, env: &Env) -> Option<Vec<Values>> {
        match site.args {
            Args::List(list) => self.eval_items(list, env),
            Args::Spread(array) => self.eval_fixed_array(array, env),
            _ => Some(vec![self.eval_argument(site, 0, env)]),
        }
    }

    /// Returns the possible values of the argument at `index`, from a new query with a budget of `steps`.
    pub fn argument(&mut self, site: Site, index: u32, steps: u32) -> Values {
        self.query(steps, |this| this.eval_argument(site, index, &None))
    }

    /// Returns the possible values of every argument, or `None` if their number is unknown.
    pub fn arguments(&mut self, site: Site) -> Option<Vec<Values>> {
        self.query(limits::VALUE_STEPS, |this| this.eval_arguments(site, &None))
    }

    /// Evaluates the first argument of a call separately for each chain of wrapper calls that leads to it. Each result
    /// comes with `flow` in the context of that chain, so that the result of `tryRequire('a')` is not confused with
    /// that of `tryRequire('b')`.
    pub fn argument_by_caller(&mut self, site: Site, flow: FlowState) -> Vec<(FlowState, Values)> {
        const WRAPPERS: usize = 3;
        let mut results = Vec::new();
        // Each chain lists its calls from the innermost wrapper outwards.
        let mut pending = vec![Vec::<(FuncId, Site)>::new()];
        while let Some(chain) = pending.pop() {
            let frame = |env: Env, &(func, site): &(FuncId, Site)| {
                Some(Rc::new(Frame { func, site, caller: env.clone(), outer: env }))
            };
            let env = chain.iter().rev().fold(None, frame);
            let (values, unbound) =
                self.query(limits::VALUE_STEPS, |this| (this.eval_argument(site, 0, &env), this.query.unbound));
            if let Some(func) = unbound
                && chain.len() < WRAPPERS
                && results.len() + pending.len() < limits::VALUE_CHOICES
            {
                let sites = self.callers(func).sites;
                if !sites.is_empty() {
                    pending.extend(sites.iter().map(|&site| [&chain[..], &[(func, site)]].concat()));
                    continue;
                }
            }
            let enter = |flow, &(func, site): &(FuncId, Site)| self.entering(flow, func, site.call).unwrap_or(flow);
            results.push((chain.iter().rev().fold(flow, enter), values));
        }
        results
    }
}
