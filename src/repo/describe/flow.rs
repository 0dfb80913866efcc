//! What runs from a function on: what it calls, how it refuses, and what it touches outside.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::importers;
use super::program::{At, Outside, Program, Step, Value};
use super::source::{Cite, Quote};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::{Condition, Kind, NodeId};
use crate::limits;
use crate::record::vocabulary;

/// Code that runs as one: a function, a branch, or with `None` the top level of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Body {
    pub file: usize,
    pub id: Option<NodeId>,
}

impl From<At> for Body {
    fn from(at: At) -> Self {
        Self { file: at.file, id: Some(at.id) }
    }
}

vocabulary! {
    RefusalKind {
        Throw = "throw",
        Reject = "reject",
        Exit = "exit",
        Status = "status",
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Refusal {
    pub kind: RefusalKind,
    #[serde(flatten)]
    pub at: Cite,
    /// The class that is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// `*` stands for each computed part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The exit status or HTTP status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i64>,
    /// The conditions around it in its function, the outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<String>,
    /// The calls that lead to its function.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub through: Vec<Hop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
    #[serde(skip)]
    pub node: Option<At>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Hop {
    pub calls: String,
    #[serde(flatten)]
    pub at: Cite,
}

#[derive(Default)]
pub struct Events {
    refusals: Vec<(RefusalKind, At)>,
    /// Each call with the function that it runs, and whether what that throws comes out here.
    calls: Vec<(At, At, bool)>,
    pub outside: Vec<(At, Rc<Outside>)>,
    /// Where the data of modules that it reads is set.
    pub constants: BTreeSet<At>,
}

/// All that runs from some bodies on.
#[derive(Default)]
pub struct Reach {
    /// The given ones first.
    pub bodies: Vec<Body>,
    pub refusals: Vec<Refusal>,
    /// A limit ended the search.
    pub is_cut: bool,
}

pub struct Flow<'p> {
    pub program: &'p Program,
    events: RefCell<FxHashMap<Body, Rc<Events>>>,
}

impl<'p> Flow<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self { program, events: RefCell::default() }
    }

    /// Its own nodes, without those of the functions in it.
    pub fn nodes(&self, Body { file, id }: Body) -> Vec<(At, &'p Kind)> {
        let ir = &self.program.modules[file].ir;
        let function = id.and_then(|id| ir.function(id).map(|_| id).or(ir.function_around(id)));
        let own =
            |(id, kind): (NodeId, &'p Kind)| (ir.function_around(id) == function).then_some((At { file, id }, kind));
        match id {
            Some(id) => ir.subtree(id).filter_map(own).collect(),
            None => ir.all().filter_map(own).collect(),
        }
    }

    pub fn events(&self, body: Body) -> Rc<Events> {
        if let Some(known) = self.events.borrow().get(&body) {
            return known.clone();
        }
        let mut events = Events::default();
        for (at, kind) in self.nodes(body) {
            let ir = self.program.ir(at);
            match *kind {
                Kind::Throw(_) if !ir.is_caught(at.id) => events.refusals.push((RefusalKind::Throw, at)),
                Kind::Store { value, .. }
                    if ir.last_name(at.id) == Some("exitCode") && self.is_failure(Some(at.to(value))) =>
                {
                    events.refusals.push((RefusalKind::Exit, at))
                }
                Kind::Call { callee, .. } if self.program.is_call(at) => self.call(at, at.to(callee), &mut events),
                Kind::Read { .. } | Kind::Member { .. } | Kind::Index { .. } => {
                    self.constant(at, &mut events.constants)
                }
                _ => {}
            }
        }
        self.events.borrow_mut().entry(body).or_insert(Rc::new(events)).clone()
    }

    fn constant(&self, read: At, all: &mut BTreeSet<At>) {
        let (program, ir) = (self.program, self.program.ir(read));
        let writes = ir
            .variable(read.id)
            .into_iter()
            .flat_map(|var| &var.writes)
            .take(4)
            .filter(|&&write| ir.function_around(write).is_none());
        let exported = importers::origin(program, read).and_then(|(file, name)| {
            Some(program.fields(program.whole(file).first()?, Some(&name?)).found.pop()?.value)
        });
        for at in writes.map(|&write| read.to(write)).chain(exported) {
            let is_code =
                program.values(at).iter().any(|value| value.outside().is_some() || program.runs(value).is_some());
            let own = program.ir(at);
            let is_import = own.subtree(at.id).rev().take(4).any(|(id, _)| {
                own.imported(id).is_some() || matches!(own.kind(own.through_temporary(id)), Kind::Import { .. })
            });
            if !is_code && !is_import && all.len() < limits::REACH_FUNCTIONS && all.insert(at) {
                let reads =
                    program.ir(at).subtree(at.id).take(64).filter(|(_, kind)| {
                        matches!(kind, Kind::Read { .. } | Kind::Member { .. } | Kind::Index { .. })
                    });
                reads.for_each(|(id, _)| self.constant(at.to(id), all));
            }
        }
    }

    fn number(&self, at: Option<At>) -> Option<f64> {
        if let [Value::Number(number)] = self.program.values(at?)[..] { Some(number) } else { None }
    }

    fn is_failure(&self, code: Option<At>) -> bool {
        code.is_some() && self.number(code) != Some(0.0)
    }

    fn call(&self, call: At, callee: At, events: &mut Events) {
        let program = self.program;
        let (ir, args) = (program.ir(call), program.arguments(call));
        let (callees, name) = (program.callees(call, &None).0, ir.last_name(callee.id).unwrap_or_default());
        let is_waited = matches!(ir.parent(call.id), Some((_, Kind::Await(_) | Kind::Return(_))))
            || ir.function_around(call.id).is_none();
        let comes_out = !ir.is_caught(call.id);
        // Which function a parameter is depends on the caller.
        let is_given = ir.variable(callee.id).is_some() && program.depends_on(callee).is_some() && callees.len() > 1;
        let is_at_once = catalog::lists(&DESCRIBE.each, name) || matches!(name, "Promise" | "reduce" | "sort" | "then");
        let callbacks =
            args.iter().take(usize::from(is_at_once)).flat_map(|&arg| program.functions(&program.values(arg)));
        for function in callees.iter().filter(|_| !is_given).filter_map(|callee| program.runs(callee)).chain(callbacks)
        {
            let is_async = program.ir(function).function(function.id).is_some_and(|it| it.is_async) || name == "then";
            events.calls.push((call, function, comes_out && (is_waited || !is_async)));
        }
        let status = self
            .number(args.first().copied())
            .filter(|_| matches!(name, "status" | "code" | "sendStatus" | "writeHead"));
        let mut refusal = status.filter(|status| (400.0..600.0).contains(status)).map(|_| RefusalKind::Status);
        for callee in callees {
            let Value::Outside(callee) = callee else { continue };
            let is_next =
                callee.package() == "express" && matches!(callee.steps.last(), Some(Step::Given { index: 2, .. }));
            refusal = match &*callee.dotted() {
                "process.exit" if self.is_failure(args.first().copied()) => Some(RefusalKind::Exit),
                "Promise.reject" | "Promise()^1" => Some(RefusalKind::Reject),
                _ if is_next && args.first().is_some_and(|&arg| program.text(arg).is_none()) => {
                    Some(RefusalKind::Reject)
                }
                _ if callee.package() == "commander" && name == "error" => Some(RefusalKind::Exit),
                _ if callee.package() == "assert" && comes_out => Some(RefusalKind::Throw),
                _ => refusal,
            };
            events.outside.push((call, callee));
        }
        events.refusals.extend(refusal.map(|kind| (kind, call)));
    }

    /// The places in a body that end it: a refusal, or the call of a function that always refuses.
    pub fn stops(&self, body: Body) -> Vec<At> {
        let always = |function: At| {
            let (ir, events) = (self.program.ir(function), self.events(function.into()));
            events.refusals.iter().any(|(_, at)| {
                ir.is_unconditional(at.id) && ir.function(function.id).is_some_and(|it| it.returns.is_empty())
            })
        };
        let events = self.events(body);
        events
            .refusals
            .iter()
            .map(|(_, at)| *at)
            .chain(events.calls.iter().filter(|(_, function, _)| always(*function)).map(|(call, ..)| *call))
            .collect()
    }

    pub fn reach(&self, roots: &[Body]) -> Reach {
        let (program, mut reach) = (self.program, Reach::default());
        let mut pending: VecDeque<_> = roots.iter().map(|&body| (body, true, Vec::<At>::new())).collect();
        let mut seen: BTreeSet<_> = roots.iter().map(|&body| (body, true)).collect();
        while let Some((body, comes_out, way)) = pending.pop_front() {
            if reach.bodies.len() >= limits::REACH_FUNCTIONS + roots.len()
                || reach.refusals.len() >= limits::REACH_FUNCTIONS
            {
                reach.is_cut = true;
                break;
            }
            reach.bodies.extend((!reach.bodies.contains(&body)).then_some(body));
            let events = self.events(body);
            for &(kind, at) in events
                .refusals
                .iter()
                .filter(|(kind, _)| comes_out || matches!(kind, RefusalKind::Exit | RefusalKind::Status))
            {
                if reach.refusals.iter().all(|known| known.node != Some(at)) {
                    let hop = |&call: &At| {
                        let ir = program.ir(call);
                        let name = ir.call(call.id).and_then(|(callee, _)| ir.last_name(callee));
                        Hop { calls: name.unwrap_or("(anonymous)").to_owned(), at: program.cite(call) }
                    };
                    reach.refusals.push(Refusal { through: way.iter().map(hop).collect(), ..self.refusal(kind, at) });
                }
            }
            for &(call, function, passes) in &events.calls {
                let next = (function.into(), comes_out && passes);
                if !seen.contains(&(next.0, true)) && seen.insert(next) {
                    pending.push_back((next.0, next.1, way.iter().copied().chain([call]).collect()));
                }
            }
        }
        reach
    }

    fn refusal(&self, kind: RefusalKind, at: At) -> Refusal {
        let (program, ir) = (self.program, self.program.ir(at));
        let first = |call: At| program.arguments(call).first().copied();
        let value = match *program.kind(at) {
            Kind::Throw(value) | Kind::Store { value, .. } => Some(at.to(value)),
            _ => first(at),
        };
        // `const error = new Error(…); error.code = …; throw error`.
        let made = value.map(|value| {
            ir.variable(value.id)
                .filter(|var| var.writes.len() == 1)
                .and_then(|var| ir.assigned(var.writes[0]))
                .map_or(value, |made| at.to(made))
        });
        let is_coded = matches!(kind, RefusalKind::Exit | RefusalKind::Status);
        let said = made
            .filter(|_| !is_coded)
            .map(|made| if ir.call(made.id).is_some() { program.arguments(made) } else { vec![made] });
        let message = said.into_iter().flatten().find_map(|part| match &program.values(part)[..] {
            [text @ (Value::Text(_) | Value::Pattern(_))] => {
                Some(crate::support::text::cut(&text.pattern(), limits::QUOTE_CHARS).to_owned())
            }
            _ => None,
        });
        let error = made.and_then(|made| match *program.kind(made) {
            Kind::Call { callee, is_new, .. } => ir
                .last_name(callee)
                .filter(|name| is_new || name.ends_with("Error") && name.starts_with(char::is_uppercase)),
            _ => None,
        });
        let condition = |guard| match guard {
            Condition::Test(test, true) => program.shown(at.to(test)),
            Condition::Test(test, false) => format!("!({})", program.shown(at.to(test))),
            Condition::Case(subject, Some(label)) => {
                format!("{} === {}", program.shown(at.to(subject)), program.shown(at.to(label)))
            }
            Condition::Case(subject, None) => format!("{} fits no case", program.shown(at.to(subject))),
            Condition::Catch(_) => "the try block throws".to_owned(),
        };
        let mut when: Vec<_> = ir.conditions(at.id).take(8).map(condition).collect();
        when.reverse();
        let code = self.number(value.filter(|_| is_coded)).map(|code| code as i64);
        Refusal {
            kind,
            at: program.cite(at),
            error: error.map(str::to_owned),
            message,
            code,
            when,
            through: Vec::new(),
            quote: program.quote(at),
            node: Some(at),
        }
    }
}
