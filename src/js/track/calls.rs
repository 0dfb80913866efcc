//! Who calls a function, and which function a call means.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Tracker;
use super::flow::{Flow, Use};
use super::value::{Env, Frame, Value, Values};
use crate::catalog::BUNDLERS;
use crate::js::ir::{FuncId, Kind, List, NodeId};
use crate::limits;

/// A place where a function is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::js) struct Site {
    pub call: NodeId,
    pub args: Args,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::js) enum Args {
    List(List),
    /// The elements of this array, as `apply` gives them.
    Spread(NodeId),
    /// Any element of this array, as `forEach` gives it.
    Each(NodeId),
    /// One element of this array.
    Item(NodeId, u32),
    /// An error, then what the file at this path holds, as `fs.readFile` gives them.
    Contents(NodeId),
    /// This value alone, as `then` gives it.
    One(NodeId),
}

#[derive(Clone)]
pub(super) struct Callers {
    pub sites: Rc<[Site]>,
    /// It may have other callers too.
    pub open: bool,
}

/// Enough to find the function behind a name or a property, and cheap where that leads nowhere.
const CALLEE_STEPS: u32 = 100;
/// Enough to follow a function through a wrapper or a UMD header.
const CALLER_REACH: u32 = 400;

impl Tracker<'_> {
    pub(super) fn callers(&mut self, func: FuncId) -> Callers {
        if let Some(known) = self.callers.get(&func) {
            return known.clone();
        }
        // What a question about this function gets while the answer is being worked out.
        self.callers.insert(func, Callers { sites: Rc::new([]), open: true });
        let (mut sites, mut open) = (Vec::new(), false);
        for found in self.chase(Flow::at(self.ir[func].node), CALLER_REACH) {
            match found {
                Use::Call { site, .. } => sites.push(site),
                Use::Escape { .. } => open = true,
                Use::Member { .. } => {}
            }
        }
        sites.sort_by_key(|site| site.call);
        sites.dedup();
        let callers = Callers { open: open || sites.is_empty(), sites: sites.into() };
        self.callers.insert(func, callers.clone());
        callers
    }

    /// The functions of this file that a node may be, and whether it may be something else.
    pub fn callees(&mut self, callee: NodeId) -> (SmallVec<[FuncId; 2]>, bool) {
        if let Some(known) = self.callees.get(&callee) {
            return known.clone();
        }
        let (mut funcs, mut other) = (SmallVec::new(), false);
        for value in self.search(CALLEE_STEPS, |this| this.eval(callee, &None)) {
            match value {
                Value::Func(func, _) if funcs.contains(&func) => {}
                Value::Func(func, _) => funcs.push(func),
                Value::Nothing | Value::Again => {}
                _ => other = true,
            }
        }
        let open = other || funcs.is_empty();
        self.callees.insert(callee, (funcs.clone(), open));
        (funcs, open)
    }

    /// Whether calling this gives the first argument back in another module format.
    pub(super) fn is_interop(&mut self, callee: NodeId) -> bool {
        let ir = self.ir;
        let name = ir.var(callee).map(|var| &*ir[var].name).or(ir.member(callee).map(|(_, name)| name));
        name.is_some_and(|name| BUNDLERS.is_interop(name))
            || self.callees(callee).0.into_iter().any(|func| self.has_interop_shape(func))
    }

    /// A minified helper is small, and mentions what marks a compiled module.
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

    /// What a site passes in the place `index`.
    pub(super) fn eval_argument(&mut self, site: Site, index: u32, env: &Env) -> Values {
        match site.args {
            Args::List(list) => {
                let args = &self.ir[list];
                let spread =
                    args.iter().take(index as usize + 1).position(|&arg| matches!(self.ir.kind(arg), Kind::Spread(_)));
                match spread.map(|place| (place, self.ir.kind(args[place]))) {
                    Some((place, &Kind::Spread(array))) => {
                        self.property(array, Some(&(index as usize - place).to_string()), env)
                    }
                    _ => self.eval(args.get(index as usize).copied().unwrap_or(NodeId::UNDEFINED), env),
                }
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

    /// What each argument of a site may be; `None` where their number is unknown.
    pub(super) fn eval_arguments(&mut self, site: Site, env: &Env) -> Option<Vec<Values>> {
        match site.args {
            Args::List(list) => self.eval_items(list, env),
            Args::Spread(array) => self.eval_fixed_array(array, env),
            _ => Some(vec![self.eval_argument(site, 0, env)]),
        }
    }

    pub fn argument(&mut self, site: Site, index: u32, steps: u32) -> Values {
        self.search(steps, |this| this.eval_argument(site, index, &None))
    }

    pub fn arguments(&mut self, site: Site) -> Option<Vec<Values>> {
        self.search(limits::VALUE_STEPS, |this| this.eval_arguments(site, &None))
    }

    /// The first argument of a site once for each way to get there, with the flow of the site's result.
    /// So what `tryRequire('a')` gives is not taken for what `tryRequire('b')` gives.
    pub fn argument_by_caller(&mut self, site: Site, flow: Flow) -> Vec<(Flow, Values)> {
        const WRAPPERS: usize = 3;
        let (mut results, mut pending) = (Vec::new(), vec![Vec::<(FuncId, Site)>::new()]);
        while let Some(chain) = pending.pop() {
            let frame = |env: Env, &(func, site): &(FuncId, Site)| {
                Some(Rc::new(Frame { func, site, caller: env.clone(), outer: env }))
            };
            let env = chain.iter().rev().fold(None, frame);
            let (values, unbound) =
                self.search(limits::VALUE_STEPS, |this| (this.eval_argument(site, 0, &env), this.search.unbound));
            let callers =
                unbound.filter(|_| chain.len() < WRAPPERS && results.len() + pending.len() < limits::VALUE_CHOICES);
            match callers.map(|func| (func, self.callers(func))).filter(|(_, callers)| !callers.sites.is_empty()) {
                Some((func, callers)) => {
                    pending.extend(callers.sites.iter().map(|&site| [&chain[..], &[(func, site)]].concat()))
                }
                None => results.push((
                    chain
                        .iter()
                        .rev()
                        .fold(flow, |flow, &(func, site)| self.entering(flow, func, site.call).unwrap_or(flow)),
                    values,
                )),
            }
        }
        results
    }
}
