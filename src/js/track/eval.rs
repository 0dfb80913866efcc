//! Works backwards from a node to the set of values that it may have.

use std::rc::Rc;

use swc_atoms::Atom;

use super::value::{Array, Env, Frame, Value, Values};
use super::{Args, Site, Tracker};
use crate::catalog::Role;
use crate::js::ir::{ConcatForm, FuncId, Kind, List, NodeId, VarId, VarRole};
use crate::limits;
use crate::support::pattern::{Part, Pattern};

/// The state of one question.
#[derive(Default)]
pub(super) struct Search {
    steps: u32,
    /// The writes, parameters and functions that are being worked out, each with its frame.
    active: Vec<(NodeId, usize)>,
    /// The parameter that the read in hand only runs without.
    omitted: Option<(FuncId, u32)>,
    /// The first function whose parameter was needed without a frame for it.
    pub unbound: Option<FuncId>,
}

impl Tracker<'_> {
    /// Asks one question, with a budget of its own.
    pub(super) fn search<T>(&mut self, steps: u32, ask: impl FnOnce(&mut Self) -> T) -> T {
        const WHEN_EXHAUSTED: u32 = 8;
        let steps = if self.exhausted() { WHEN_EXHAUSTED } else { steps };
        let outer = std::mem::replace(&mut self.search, Search { steps, ..Search::default() });
        let answer = ask(self);
        self.charge((steps - self.search.steps) as usize);
        self.search = outer;
        answer
    }

    pub fn values(&mut self, node: NodeId, steps: u32) -> Values {
        self.search(steps, |this| this.eval(node, &None))
    }

    /// The property names that a computed key may be; `None` for an unknown one.
    pub fn keys(&mut self, key: NodeId) -> Vec<Option<Atom>> {
        const KEY_STEPS: u32 = 500;
        match self.ir.literal_key(key) {
            Some(name) => vec![Some(name)],
            None => self
                .values(key, KEY_STEPS)
                .present()
                .patterns()
                .iter()
                .map(|name| name.as_text().map(Atom::from))
                .collect(),
        }
    }

    /// Takes steps from the budget of the open question. `false` if it has not that many.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        let left = self.search.steps.checked_sub(steps.try_into().unwrap_or(u32::MAX));
        self.search.steps = left.unwrap_or(0);
        left.is_some()
    }

    pub(super) fn eval(&mut self, node: NodeId, env: &Env) -> Values {
        let ir = self.ir;
        if let Some(text) = ir.text(node) {
            self.spend(1 + text.len() / 4096);
            return Value::text(text).into();
        }
        if !self.spend(1) {
            return Value::Unknown.into();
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
                let sum =
                    parts.iter().map(Values::only_number).sum::<Option<f64>>().filter(|_| form != ConcatForm::Template);
                sum.map_or_else(|| self.concat(&parts, ""), |sum| Value::Num(sum).into())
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
            // To call a class, or `super`, is to call a constructor.
            Kind::Class(class) => self.eval(ir[class].constructor, env),
            Kind::Super(superclass) if ir.call_of(node).is_some() => self.eval(superclass, env),
            Kind::Array(items) => self.eval_array(items, env),
            Kind::Object(props) => Value::Object(props, env.clone(), None).into(),
            Kind::Element(array) => self.property(array, None, env),
            Kind::Key(object) => {
                let objects = self.eval(object, env);
                self.names(&objects)
            }
            Kind::Function(func) => Value::Func(func, env.clone()).into(),
            Kind::Param { func, index } => self.once(node, env, |this| {
                this.for_each_call(func, env, |this, site, env| this.eval_argument(site, index, env))
            }),
            Kind::Arguments { func, from } => self.once(node, env, |this| {
                this.for_each_call(func, env, |this, site, env| {
                    let items =
                        this.eval_arguments(site, env).map(|items| items.into_iter().skip(from as usize).collect());
                    items
                        .map_or(Value::Unknown, |items| Value::Array(Rc::new(Array { items, ..Array::default() })))
                        .into()
                })
            }),
            Kind::Import { ref specifier, .. } => Value::Exports(Pattern::text(specifier)).into(),
            Kind::DynamicImport(specifier) => {
                self.eval(specifier, env).patterns().into_iter().map(Value::Exports).collect()
            }
            Kind::Write { var, value, .. } if ir[var].shared => {
                let values = self.once(node, env, |this| this.eval(value, env));
                self.held_in(values, var, env)
            }
            Kind::Write { value, .. } | Kind::Store { value, .. } => self.once(node, env, |this| this.eval(value, env)),
            _ => Value::Unknown.into(),
        }
    }

    /// Works a node out, unless that is being done already.
    pub(super) fn once(&mut self, node: NodeId, env: &Env, eval: impl FnOnce(&mut Self) -> Values) -> Values {
        const DEPTH: usize = 100;
        let key = (node, env.as_ref().map_or(0, |frame| Rc::as_ptr(frame) as usize));
        if self.search.active.contains(&key) {
            return Value::Again.into();
        }
        if self.search.active.len() == DEPTH {
            return Value::Unknown.into();
        }
        self.search.active.push(key);
        let values = eval(self);
        self.search.active.pop();
        values
    }

    /// The union over `items`, and an unknown value if the budget ends before they do.
    pub(super) fn union<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut eval: impl FnMut(&mut Self, T) -> Values,
    ) -> Values {
        let mut values = Values::default();
        for item in items {
            if !self.spend(1 + values.len() / 8) {
                values.extend([Value::Unknown]);
                break;
            }
            let more = eval(self, item);
            if values.is_empty() { values = more } else { values.extend(more) }
        }
        values
    }

    fn eval_read(&mut self, read: NodeId, var: VarId, env: &Env) -> Values {
        let ir = self.ir;
        let outer = std::mem::replace(&mut self.search.omitted, ir.omitted_param_at(read));
        let mut values = self.union(ir.reaching_writes(read), |this, write| this.eval(write, env));
        self.search.omitted = outer;
        if ir[var].role == VarRole::Global {
            values.extend([match &*ir[var].name {
                "__dirname" => Value::Text(Part::Folder.into()),
                "__filename" => Value::Text(Part::File.into()),
                _ => Value::Unknown,
            }]);
        } else if values.is_empty() {
            values.extend([if ir[var].shared { Value::Unknown } else { Value::Nothing }]);
        }
        self.held_in(values, var, env)
    }

    /// Asks about the call of `func` that `env` knows, or else about every call of it.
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
        self.search.unbound.get_or_insert(func);
        let callers = self.callers(func);
        let (ir, omitted) = (self.ir, self.search.omitted.filter(|(of, _)| *of == func));
        let passes_literal = |site: &Site| matches!((site.args, omitted), (Args::List(args), Some((_, place))) if ir.has_literal_argument(args, place));
        let mut values =
            self.union(callers.sites.iter().filter(|site| !passes_literal(site)), |this, &site| ask(this, site, env));
        values.extend(callers.open.then_some(Value::Unknown));
        values
    }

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

    /// What the functions give when `site` calls them.
    pub(super) fn apply(&mut self, functions: Values, site: Site, env: &Env) -> Values {
        let ir = self.ir;
        self.union(functions.present(), |this, function| {
            let Value::Func(func, outer) = function else { return Value::Unknown.into() };
            let env = Some(Rc::new(Frame { func, site, caller: env.clone(), outer }));
            // The site, not the frame, tells a recursion from a second call.
            let results = this.once(site.call, &None, |this| {
                // A generator gives an iterator, and what it returns comes only out of that.
                let iterator = ir[func].is_generator.then_some(NodeId::NONE);
                this.union(ir.returned(func).chain(iterator), |this, value| this.eval(value, &env))
            });
            // Without a `return` it may be a constructor.
            if results.is_empty() { Value::Unknown.into() } else { results }
        })
    }

    /// Every way to join the parts. Where there are too many, a part is widened to an unknown one.
    pub(super) fn concat(&mut self, parts: &[Values], separator: &str) -> Values {
        let separator = Pattern::text(separator);
        let mut choices: Vec<Vec<Pattern>> = Vec::with_capacity(parts.len());
        let mut count = 1;
        for part in parts {
            let patterns = part.patterns();
            let fits = count * patterns.len() <= limits::VALUE_CHOICES;
            count *= if fits { patterns.len() } else { 1 };
            choices.push(if fits { patterns } else { vec![Part::Unknown.into()] });
        }
        let longest: usize = choices
            .iter()
            .map(|patterns| patterns.iter().map(Pattern::size).max().unwrap_or(0) + separator.size())
            .sum();
        if !self.spend(count * (1 + parts.len() / 16 + longest / 256)) {
            return Value::Unknown.into();
        }
        let way = |mut number: usize| {
            let chosen = choices.iter().flat_map(|patterns| {
                let choice = &patterns[number % patterns.len()];
                number /= patterns.len();
                [&separator, choice]
            });
            Value::Text(Pattern::concat(chosen.skip(1)))
        };
        (0..count).map(way).collect()
    }
}
