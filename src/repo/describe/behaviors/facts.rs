//! Reads the facts of a behavior from its code: its inputs, outputs, limits and defaults.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{AnchorKind, Builder};
use crate::js::ir::BinaryOp::{Gt, GtEq, LogicalOr, Lt, LtEq, NullishCoalescing};
use crate::js::ir::{Condition, Kind};
use crate::record::vocabulary;
use crate::repo::describe::flow::{Body, Reach};
use crate::repo::describe::program::NodeRef;
use crate::repo::describe::routes::{Origin, Route};
use crate::repo::describe::shape::{self, Shape};
use crate::repo::describe::signature::Signature;
use crate::repo::describe::source::{Cite, Quote, names_a_credential};

#[derive(Serialize, JsonSchema)]
pub struct Input {
    /// `*` where all of a query or body is used.
    pub name: String,
    pub from: Origin,
    #[serde(flatten)]
    pub at: Cite,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Json>,
}

vocabulary! {
    OutputKind {
        Return = "return",
        Response = "response",
        File = "file",
        Print = "print",
        Value = "value",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    pub kind: OutputKind,
    #[serde(flatten)]
    pub at: Cite,
    /// The expression on one line, or the file's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub what: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Json>,
}

/// A limit or a default.
#[derive(Serialize, JsonSchema)]
pub struct Bound {
    /// What it bounds or stands in for.
    pub name: String,
    pub value: Json,
    #[serde(flatten)]
    pub at: Cite,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
}

impl Input {
    pub(super) fn new(name: &str, from: Origin, at: Cite) -> Self {
        Self { name: name.to_owned(), from, at, required: None, ty: None, default: None }
    }
}

impl Output {
    fn new(kind: OutputKind, at: Cite, what: Option<String>) -> Self {
        Self { kind, at, what, status: None, value: None, schema: None }
    }

    pub(super) fn of_value(value: Json, at: Cite) -> Self {
        Self { value: Some(value), ..Self::new(OutputKind::Value, at, None) }
    }
}

impl Builder<'_> {
    fn constant(&self, at: NodeRef) -> Option<Json> {
        shape::constant(self.flow.program, &self.flow.program.values(at))
    }

    /// Returns the input that is read at a node. Its default is the constant fallback there, unless it is a credential.
    pub(super) fn read_input(&self, name: &str, from: Origin, at: NodeRef) -> Input {
        let fallback = self.flow.program.ir(at).fallback(at.id).and_then(|value| self.constant(at.to(value)));
        let default = if names_a_credential(name) { None } else { fallback };
        Input { default, ..Input::new(name, from, self.flow.program.cite(at)) }
    }

    /// Returns the nodes of a behavior's own bodies, without those of the functions that they call.
    fn own_nodes(&self, roots: &[Body]) -> impl Iterator<Item = (NodeRef, &Kind)> {
        roots.iter().take(32).flat_map(|&root| self.flow.nodes(root))
    }

    /// Returns whether a node lies in code that a behavior reaches.
    fn is_reached(&self, reach: &Reach, at: NodeRef) -> bool {
        let ir = self.flow.program.ir(at);
        let contains = |body: &Body| body.id.map_or(ir.function_around(at.id).is_none(), |id| ir.contains(id, at.id));
        reach.bodies.iter().filter(|body| body.file == at.file).any(contains)
    }

    /// Returns a function's parameters, and the options that it reads from them by a pattern or with a fallback.
    pub(super) fn parameters(&self, signature: &Signature) -> Vec<Input> {
        let function = signature.function;
        let ir = self.flow.program.ir(function);
        let declared = ir.function(function.id).into_iter().flat_map(|function| &function.signature);
        let mut all = Vec::<Input>::new();
        for (declared, param) in declared.zip(&signature.parameters) {
            let is_pattern = param.name.starts_with('{');
            if !is_pattern {
                let input = self.read_input(&param.name, Origin::Parameter, function.to(declared.node));
                let required = (param.optional || param.rest).then_some(false);
                all.push(Input { required, ty: param.ty.clone(), ..input });
            }
            for (name, part) in ir.accessed_properties(declared.node) {
                let name = if is_pattern { name.to_owned() } else { format!("{}.{name}", param.name) };
                if (is_pattern || ir.fallback(part).is_some()) && all.iter().all(|input| input.name != name) {
                    all.push(self.read_input(&name, Origin::Parameter, function.to(part)));
                }
            }
        }
        all
    }

    /// Returns the environment variables and the settings that a behavior reads.
    pub(super) fn variables(&self, reach: &Reach) -> Vec<Input> {
        let mut all = Vec::new();
        for setting in self.interfaces.variables.iter().chain(&self.interfaces.settings) {
            if let Some(&at) = setting.nodes.iter().find(|&&at| self.is_reached(reach, at)) {
                let input = self.read_input(&setting.name, Origin::Variable, at);
                all.push(if setting.credential { Input { default: None, ..input } } else { input });
            }
        }
        all
    }

    /// Returns the output of a value at a node, with the value's schema if anything is known of it.
    fn output(&self, kind: OutputKind, at: NodeRef, value: Option<NodeRef>) -> Output {
        let program = self.flow.program;
        let shape = value.map(|value| Shape::of(program, &program.values(value))).filter(Shape::is_known);
        Output {
            schema: shape.map(|shape| shape.schema()),
            ..Output::new(kind, program.cite(at), value.map(|value| program.shown(value)))
        }
    }

    /// Returns the responses that a route sends from any of the code that it reaches.
    pub(super) fn responses(&self, route: &Route, reach: &Reach) -> Vec<Output> {
        let responses = route.responses(self.flow, &reach.bodies).into_iter();
        responses
            .map(|sent| Output { status: sent.status, ..self.output(OutputKind::Response, sent.at, sent.body) })
            .collect()
    }

    /// Returns what a behavior's own code returns and prints, and the files that it writes.
    pub(super) fn outputs(&self, anchor: AnchorKind, roots: &[Body], reach: &Reach) -> Vec<Output> {
        let program = self.flow.program;
        let mut all = Vec::new();
        for (at, kind) in self.own_nodes(roots) {
            let ir = program.ir(at);
            if let Kind::Return(value) = *kind
                && !matches!(ir.kind(value), Kind::Undefined)
                && anchor == AnchorKind::Export
            {
                all.push(self.output(OutputKind::Return, at, Some(at.to(value))));
            } else if let Some((object, name, args)) = ir.method_call(at.id)
                && let (Some("console"), "log" | "info" | "table") | (Some("stdout"), "write") =
                    (ir.last_name(object), name)
            {
                let what = args.first().map(|&first| program.shown(at.to(first)));
                all.push(Output::new(OutputKind::Print, program.cite(at), what));
            }
        }
        for written in self.interfaces.written_files.iter().filter(|written| self.is_reached(reach, written.node)) {
            let body = Body { file: written.node.file, id: program.ir(written.node).function_around(written.node.id) };
            // Of the files that a shared helper writes, only those count that this behavior's calls give it.
            let calls = &written.calls;
            if calls.is_empty() || calls.iter().any(|&call| self.is_reached(reach, call)) || roots.contains(&body) {
                let output = Output::new(OutputKind::File, written.at.clone(), Some(written.path.clone()));
                all.push(Output { schema: written.shape.clone(), ..output });
            }
        }
        all
    }

    /// Returns the numbers that limit a behavior: those in the test before a refusal, the upper-case constants that
    /// its own code compares with, and the arguments of `Math.min` and `Math.max`.
    pub(super) fn limits(&self, roots: &[Body], reach: &Reach) -> Vec<Bound> {
        let program = self.flow.program;
        // Each candidate is a node, with whether it decides on a refusal.
        let mut candidates = Vec::new();
        for at in reach.refusals.iter().map(|refusal| refusal.node) {
            let ir = program.ir(at);
            if let Some(Condition::Test(test, _)) =
                ir.conditions(at.id).find(|guard| matches!(guard, Condition::Test(..)))
            {
                candidates.extend(ir.subtree(test).map(|(id, _)| (at.to(id), true)));
            }
        }
        candidates.extend(self.own_nodes(roots).map(|(at, _)| (at, false)));
        let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
        for (at, refuses) in candidates {
            let ir = program.ir(at);
            let (left, right, is_limit) = match (ir.kind(at.id), ir.method_call(at.id)) {
                (&Kind::Binary { op: Lt | LtEq | Gt | GtEq, left, right }, _) => (left, right, refuses),
                (_, Some((math, "min" | "max", &[a, b]))) if ir.last_name(math) == Some("Math") => (a, b, true),
                _ => continue,
            };
            for (subject, bound) in [(left, right), (right, left)] {
                let is_upper_case = ir.last_name(bound).is_some_and(|name| !name.contains(char::is_lowercase));
                if (is_limit || is_upper_case)
                    && let Some(value @ Json::Number(_)) = self.constant(at.to(bound))
                    && !matches!(ir.kind(subject), Kind::Number(_))
                    && seen.insert(at)
                {
                    let name = program.shown(at.to(subject));
                    all.push(Bound { name, value, at: program.cite(at), quote: program.quote(at) });
                }
            }
        }
        all
    }

    /// Returns the defaults of the inputs, and every other `a ?? constant` in a behavior's own code.
    pub(super) fn defaults(&self, roots: &[Body], inputs: &[Input]) -> Vec<Bound> {
        let program = self.flow.program;
        let mut all = Vec::new();
        for input in inputs {
            if let Some(value) = input.default.clone() {
                all.push(Bound { name: input.name.clone(), value, at: input.at.clone(), quote: None });
            }
        }
        for (at, kind) in self.own_nodes(roots) {
            let (subject, fallback) = match *kind {
                Kind::Binary { op: LogicalOr | NullishCoalescing, left, right } => (left, right),
                Kind::Default { value, fallback } => (value, fallback),
                _ => continue,
            };
            let Some(value) = self.constant(at.to(fallback)) else { continue };
            let (name, cite) = (program.shown(at.to(subject)), program.cite(at));
            if names_a_credential(&name) || name.starts_with(['{', '[']) {
                continue;
            }
            match all.iter_mut().find(|known| (&known.at, &known.value) == (&cite, &value) && known.quote.is_none()) {
                Some(known) => known.quote = program.quote(at),
                None => all.push(Bound { name, value, at: cite, quote: program.quote(at) }),
            }
        }
        all
    }
}
