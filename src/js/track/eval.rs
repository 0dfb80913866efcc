//! Backward evaluation: computes the set of values that a node may have.
//!
//! A read evaluates to the writes that reach it, a parameter to the arguments of its callers, and a call to what its
//! callees return. Each query has a budget of steps; whatever lies beyond it is [`Value::Unknown`].

use std::rc::Rc;

use swc_atoms::Atom;

use super::value::{Array, Env, Frame, Value, Values};
use super::{Args, Site, Tracker};
use crate::catalog::Role;
use crate::js::ir::{ConcatForm, FuncId, Kind, List, NodeId, VarId, VarRole};
use crate::limits;
use crate::support::pattern::{Part, Pattern};

/// The state of one query.
#[derive(Default)]
pub(super) struct Query {
    /// What remains of the query's budget.
    steps: u32,
    /// The nodes that are being evaluated, each with the address of its frame. They are kept to detect cycles.
    active: Vec<(NodeId, usize)>,
    /// The parameter that must be `undefined` for the current read to run. Callers that pass a literal for it are
    /// skipped.
    omitted: Option<(FuncId, u32)>,
    /// The first function whose parameter was evaluated without a frame, and so for all of its callers.
    pub unbound: Option<FuncId>,
}

impl Tracker<'_> {
    /// Runs a query with a budget of its own, then charges the steps that it used to the file.
    pub(super) fn query<T>(&mut self, steps: u32, ask: impl FnOnce(&mut Self) -> T) -> T {
        const WHEN_EXHAUSTED: u32 = 8;
        let steps = if self.exhausted() { WHEN_EXHAUSTED } else { steps };
        let outer = std::mem::replace(&mut self.query, Query { steps, ..Query::default() });
        let answer = ask(self);
        self.charge((steps - self.query.steps) as usize);
        self.query = outer;
        answer
    }

    /// Returns the possible values of a node, from a new query with a budget of `steps`.
    pub fn values(&mut self, node: NodeId, steps: u32) -> Values {
        self.query(steps, |this| this.eval(node, &None))
    }

    /// Returns the property names that a computed key may be. `None` stands for an unknown name.
    pub fn keys(&mut self, key: NodeId) -> Vec<Option<Atom>> {
        const KEY_STEPS: u32 = 500;
        if let Some(name) = self.ir.constant_key(key) {
            return vec![Some(name)];
        }
        let names = self.values(key, KEY_STEPS).present().patterns();
        names.iter().map(|name| name.as_text().map(Atom::from)).collect()
    }

    /// Takes steps from the current query's budget. Returns `false`, and empties the budget, if too few are left.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        let left = self.query.steps.checked_sub(steps.try_into().unwrap_or(u32::MAX));
        self.query.steps = left.unwrap_or(0);
        left.is_some()
    }

    /// Evaluates a node in an environment, as part of the current query.
    pub(super) fn eval(&mut self, node: NodeId, env: &Env) -> Values {
        let ir = self.ir;
        if let Some(text) = ir.text(node) {
            self.spend(1 + text.len() / 4096);
            return Value::text(text).into();
        }
        if !self.spend(1) {
            return Value::Unknown.into();
        }
        if let Some(symbol) = ir.symbol(node) {
            return Value::text(&symbol).into();
        }
        match *ir.kind(node) {
            Kind::Undefined | Kind::Bool(false) => Value::Nothing.into(),
            Kind::Number(number) => Value::Num(number).into(),
            Kind::Bytes(index) => {
                let bytes = ir.byte_arrays[index as usize].as_slice();
                self.spend(bytes.len() / 4096);
                Value::Bytes(bytes.into()).into()
            }
            Kind::Read { var, .. } => self.eval_read(node, var, env),
            Kind::Member { object, ref name } => match self.constants.get(&node) {
                Some(Role::Word) => Pattern::from(Part::Word).into(),
                Some(Role::File) => Pattern::from(Part::File).into(),
                Some(Role::Folder) => Pattern::from(Part::Folder).into(),
                Some(Role::Home) => Pattern::from(Part::Home).into(),
                Some(Role::Separator) => Value::text("/").into(),
                _ => self.property(object, Some(name), env),
            },
            Kind::Index { object, key } => {
                let keys = self.eval(key, env).present().patterns();
                keys.iter().flat_map(|key| self.property(object, key.as_text(), env)).collect()
            }
            Kind::Call { callee, args, .. } => self.eval_call(node, callee, args, env),
            Kind::Concat { parts, form } => {
                let parts: Vec<_> = ir[parts].iter().map(|&part| self.eval(part, env)).collect();
                match parts.iter().map(Values::only_number).sum() {
                    Some(sum) if form != ConcatForm::Template => Value::Num(sum).into(),
                    _ => self.concat(&parts, ""),
                }
            }
            Kind::Either(first, second) => {
                let mut values = self.eval(first, env);
                values.extend(self.eval(second, env));
                values
            }
            // Compilers write `await` as `yield`, so the yielded value may well come back.
            Kind::Yield(value) => self.eval(value, env).into_iter().chain([Value::Unknown]).collect(),
            Kind::Rest { source, of_array: false } => self.eval(source, env),
            Kind::Getter(getter) => self.eval_call(node, getter, List::default(), env),
            Kind::Class(class) => Value::Class(class, env.clone()).into(),
            // `super(…)` calls the superclass, and `super.name` looks among the same members as its instances do.
            Kind::Super(superclass) if ir.call_of(node).is_some() => self.eval(superclass, env),
            Kind::Super(superclass) => {
                self.eval(superclass, env).into_iter().map(|class| self.instance_of(&class)).collect()
            }
            Kind::Array(items) => self.eval_array(items, env),
            Kind::Object(props) => Value::Object(props, env.clone(), None).into(),
            Kind::Element(array) => self.property(array, None, env),
            Kind::Key(object) => {
                let objects = self.eval(object, env);
                self.names(&objects)
            }
            Kind::Function(func) => Value::Func(func, env.clone()).into(),
            Kind::Param { func, index } => self.acyclic(node, env, |this| {
                this.for_each_call(func, env, |this, site, env| this.eval_argument(site, index, env))
            }),
            Kind::Arguments { func, from } => self.acyclic(node, env, |this| {
                this.for_each_call(func, env, |this, site, env| {
                    let Some(items) = this.eval_arguments(site, env) else { return Value::Unknown.into() };
                    let items = items.into_iter().skip(from as usize).collect();
                    Value::Array(Rc::new(Array { items, ..Array::default() })).into()
                })
            }),
            Kind::Import { ref specifier, .. } => Value::Exports(Pattern::text(specifier)).into(),
            Kind::DynamicImport(specifier) => {
                self.eval(specifier, env).patterns().into_iter().map(Value::Exports).collect()
            }
            Kind::Write { var, value, .. } if ir[var].shared => {
                let values = self.acyclic(node, env, |this| this.eval(value, env));
                self.with_mutations(values, var, env)
            }
            Kind::Write { value, .. } | Kind::Store { value, .. } => {
                self.acyclic(node, env, |this| this.eval(value, env))
            }
            _ => Value::Unknown.into(),
        }
    }

    /// Runs `eval` for a node. Returns [`Value::Cycle`] instead if that node is already being evaluated in this frame.
    pub(super) fn acyclic(&mut self, node: NodeId, env: &Env, eval: impl FnOnce(&mut Self) -> Values) -> Values {
        const DEPTH: usize = 100;
        let key = (node, env.as_ref().map_or(0, |frame| Rc::as_ptr(frame) as usize));
        if self.query.active.contains(&key) {
            return Value::Cycle.into();
        }
        if self.query.active.len() == DEPTH {
            return Value::Unknown.into();
        }
        self.query.active.push(key);
        let values = eval(self);
        self.query.active.pop();
        values
    }

    /// Returns the union of `eval` over `items`. It includes an unknown value if the budget ends before the items do.
    pub(super) fn union<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut eval: impl FnMut(&mut Self, T) -> Values,
    ) -> Values {
        let mut values = Values::default();
        for item in items {
            if !self.spend(1 + values.len() / 8) {
                values.insert(Value::Unknown);
                break;
            }
            let more = eval(self, item);
            if values.is_empty() { values = more } else { values.extend(more) }
        }
        values
    }

    /// Evaluates a read of a variable from the writes that can reach it.
    fn eval_read(&mut self, read: NodeId, var: VarId, env: &Env) -> Values {
        let ir = self.ir;
        let outer = std::mem::replace(&mut self.query.omitted, ir.omitted_param_at(read));
        let mut values = self.union(ir.reaching_writes(read), |this, write| this.eval(write, env));
        self.query.omitted = outer;
        if ir[var].role == VarRole::Global {
            values.insert(match &*ir[var].name {
                "__dirname" => Value::Text(Part::Folder.into()),
                "__filename" => Value::Text(Part::File.into()),
                _ => Value::Unknown,
            });
        } else if values.is_empty() {
            values.insert(if ir[var].shared { Value::Unknown } else { Value::Nothing });
        }
        let values = self.admitted(values, read, var);
        self.with_mutations(values, var, env)
    }

    /// Removes the strings for which the branches around a read do not run. If that is all of them, nothing is known of the value,
    /// because a dead branch gives its edges too.
    fn admitted(&self, values: Values, read: NodeId, var: VarId) -> Values {
        let ir = self.ir;
        let Some(guards) = ir.guards.get(&var).filter(|_| ir[var].writes.len() == 1) else { return values };
        let around = || guards.iter().filter(|guard| guard.nodes.contains(&read) && guard.func == ir[read].function);
        let is_admitted = |value: &Value| match value {
            Value::Text(pattern) => pattern.as_text().is_none_or(|text| around().all(|guard| guard.admits(text))),
            _ => true,
        };
        let admitted: Values = values.into_iter().filter(is_admitted).collect();
        if admitted.is_empty() { Value::Unknown.into() } else { admitted }
    }

    /// Runs `ask` for the call of `func` that `env` has a frame for, or else for every call of it, and unites the
    /// results.
    fn for_each_call(
        &mut self,
        func: FuncId,
        env: &Env,
        mut ask: impl FnMut(&mut Self, Site, &Env) -> Values,
    ) -> Values {
        let mut frames = std::iter::successors(env.as_deref(), |frame| frame.outer.as_deref());
        if let Some(frame) = frames.find(|frame| frame.func == func) {
            return ask(self, frame.site, &frame.caller);
        }
        self.query.unbound.get_or_insert(func);
        let callers = self.callers(func);
        let ir = self.ir;
        let omitted = self.query.omitted.filter(|(of, _)| *of == func);
        let passes_literal = |site: &Site| match (site.args, omitted) {
            (Args::List(args), Some((_, index))) => ir.has_literal_argument(args, index),
            _ => false,
        };
        let mut values =
            self.union(callers.sites.iter().filter(|site| !passes_literal(site)), |this, &site| ask(this, site, env));
        if callers.open {
            values.insert(Value::Unknown);
        }
        values
    }

    /// Evaluates the result of a call: of a catalog API, of a built-in method or of a function of this file.
    fn eval_call(&mut self, call: NodeId, callee: NodeId, args: List, env: &Env) -> Values {
        let ir = self.ir;
        if let Some(known) = self.calls.get(&call).cloned() {
            return self.union(known, |this, (role, site)| match site.args {
                Args::Each(_) => Value::Unknown.into(),
                _ => this.fold_api(role, site, env),
            });
        }
        let arg = |index| ir.argument(args, index);
        let (function, args) = match ir.member(callee) {
            Some((promise, "then")) => (arg(0), Args::One(promise)),
            Some((function, "call")) => (function, Args::List(args.skip(1))),
            Some((function, "apply")) => (function, Args::Spread(arg(1))),
            Some((same, "catch" | "finally")) => return self.eval(same, env),
            Some((same, "bind")) if args.len <= 1 => return self.eval(same, env),
            Some((object, name)) if super::fold::is_method(name) => {
                return self.fold_method(object, name, Site { call, args: Args::List(args) }, env);
            }
            _ => (callee, Args::List(args)),
        };
        let functions = self.eval(function, env);
        self.apply(functions, Site { call, args }, env)
    }

    /// Evaluates what the functions return when `site` calls them.
    pub(super) fn apply(&mut self, functions: Values, site: Site, env: &Env) -> Values {
        let ir = self.ir;
        let is_new = matches!(ir.kind(site.call), Kind::Call { is_new: true, .. });
        self.union(functions.present(), |this, function| {
            if is_new && !this.returns_another_object(&function) {
                return this.instance_of(&function).into();
            }
            let Value::Func(func, outer) = function else { return Value::Unknown.into() };
            let env = Some(Rc::new(Frame { func, site, caller: env.clone(), outer }));
            // The site, not the frame, tells a recursion from a second call.
            let results = this.acyclic(site.call, &None, |this| {
                // A generator gives an iterator, and what it returns comes only out of that.
                let iterator = ir[func].is_generator.then_some(NodeId::NONE);
                this.union(ir.returned(func).chain(iterator), |this, value| this.eval(value, &env))
            });
            // Without a `return` it may be a constructor.
            if results.is_empty() { Value::Unknown.into() } else { results }
        })
    }

    /// Returns every string that joining the parts can give. A part that would cause too many is widened to unknown.
    pub(super) fn concat(&mut self, parts: &[Values], separator: &str) -> Values {
        let separator = Pattern::text(separator);
        let mut choices: Vec<Vec<Pattern>> = Vec::with_capacity(parts.len());
        let mut count = 1;
        for part in parts {
            let patterns = part.patterns();
            let is_kept = count * patterns.len() <= limits::VALUE_CHOICES;
            count *= if is_kept { patterns.len() } else { 1 };
            choices.push(if is_kept { patterns } else { vec![Part::Unknown.into()] });
        }
        let longest_of = |patterns: &[Pattern]| patterns.iter().map(Pattern::size).max().unwrap_or(0);
        let longest: usize = choices.iter().map(|patterns| longest_of(patterns) + separator.size()).sum();
        if !self.spend(count * (1 + parts.len() / 16 + longest / 256)) {
            return Value::Unknown.into();
        }
        // Each combination has a number, whose digits in a mixed radix select one choice from each part.
        let combination = |mut number: usize| {
            let chosen = choices.iter().flat_map(|patterns| {
                let choice = &patterns[number % patterns.len()];
                number /= patterns.len();
                [&separator, choice]
            });
            Value::Text(Pattern::concat(chosen.skip(1)))
        };
        (0..count).map(combination).collect()
    }
}
