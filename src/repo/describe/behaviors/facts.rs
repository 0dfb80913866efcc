//! What goes into a behavior, what comes out, and the numbers that bound it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{AnchorKind, Maker};
use crate::js::ir::{BinaryOp, Condition, Kind};
use crate::record::vocabulary;
use crate::repo::describe::flow::{Body, Reach};
use crate::repo::describe::program::{At, Value};
use crate::repo::describe::routes::Origin;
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

impl Maker<'_> {
    fn constant(&self, at: At) -> Option<Json> {
        shape::constant(self.flow.program, &self.flow.program.values(at))
    }

    pub(super) fn fallback(&self, name: &str, at: At) -> Option<Json> {
        self.constant(at.to(self.flow.program.ir(at).fallback(at.id)?)).filter(|_| !names_a_credential(name))
    }

    fn is_in(&self, reach: &Reach, at: At) -> bool {
        let ir = self.flow.program.ir(at);
        let holds = |body: &Body| body.id.map_or(ir.function_around(at.id).is_none(), |id| ir.contains(id, at.id));
        reach.bodies.iter().filter(|body| body.file == at.file).any(holds)
    }

    /// Each parameter, and the options that are read from it.
    pub(super) fn parameters(&self, signature: &Signature) -> Vec<Input> {
        let (program, function, mut all) = (self.flow.program, signature.function, Vec::<Input>::new());
        let ir = program.ir(function);
        for (written, param) in
            ir.function(function.id).into_iter().flat_map(|it| &it.signature).zip(&signature.parameters)
        {
            let (node, is_pattern) = (function.to(written.node), param.name.starts_with('{'));
            let required = (param.optional || param.rest).then_some(false);
            all.extend((!is_pattern).then(|| Input {
                required,
                ty: param.ty.clone(),
                default: self.fallback(&param.name, node),
                ..Input::new(&param.name, Origin::Parameter, program.cite(node))
            }));
            for (name, part) in ir
                .accessed_properties(node.id)
                .into_iter()
                .filter(|&(_, part)| is_pattern || ir.fallback(part).is_some())
            {
                let name = if is_pattern { name.to_owned() } else { format!("{}.{name}", param.name) };
                if all.iter().all(|input| input.name != name) {
                    all.push(Input {
                        default: self.fallback(&name, function.to(part)),
                        ..Input::new(&name, Origin::Parameter, program.cite(function.to(part)))
                    });
                }
            }
        }
        all
    }

    pub(super) fn variables(&self, reach: &Reach) -> Vec<Input> {
        let all = self.interfaces.variables.iter().chain(&self.interfaces.settings);
        let read = all.filter_map(|setting| Some((setting, *setting.nodes.iter().find(|&&at| self.is_in(reach, at))?)));
        read.map(|(setting, at)| Input {
            default: self.fallback(&setting.name, at).filter(|_| !setting.credential),
            ..Input::new(&setting.name, Origin::Variable, self.flow.program.cite(at))
        })
        .collect()
    }

    fn given(&self, kind: OutputKind, at: At, value: Option<At>) -> Output {
        let program = self.flow.program;
        let shape = value.map(|value| Shape::of(program, &program.values(value))).filter(Shape::is_known);
        Output {
            schema: shape.map(|shape| shape.schema()),
            ..Output::new(kind, program.cite(at), value.map(|value| program.shown(value)))
        }
    }

    /// `res.status(201).json(…)` and its kin, but no refusal.
    fn response(&self, call: At) -> Option<Output> {
        let (program, ir) = (self.flow.program, self.flow.program.ir(call));
        let (object, name, args) = ir.method_call(call.id).filter(|(_, name, _)| {
            matches!(*name, "json" | "send" | "end" | "redirect" | "render" | "sendFile" | "sendStatus")
        })?;
        let mut chain = std::iter::successors(Some(call.id), |&id| ir.method_call(id).map(|(object, ..)| object))
            .filter_map(|id| ir.method_call(id));
        let status = chain
            .find(|(_, name, _)| matches!(*name, "status" | "code" | "sendStatus"))
            .and_then(|(.., args)| self.constant(call.to(*args.first()?))?.as_i64());
        let is_reply = program
            .values(call.to(object))
            .iter()
            .filter_map(Value::outside)
            .any(|it| matches!(it.package(), "express" | "fastify") && it.dotted().contains("^1"));
        let value = args.last().filter(|_| name != "sendStatus").map(|&value| call.to(value));
        (is_reply && status.is_none_or(|status| status < 400))
            .then(|| Output { status, ..self.given(OutputKind::Response, call, value) })
    }

    pub(super) fn outputs(&self, anchor: AnchorKind, roots: &[Body], reach: &Reach) -> Vec<Output> {
        let (program, mut all) = (self.flow.program, Vec::new());
        for (at, kind) in roots.iter().take(32).flat_map(|&root| self.flow.nodes(root)) {
            let ir = program.ir(at);
            match *kind {
                Kind::Return(value) if anchor != AnchorKind::Command && !matches!(ir.kind(value), Kind::Undefined) => {
                    let is_sent = anchor == AnchorKind::Route
                        && program
                            .values(at.to(value))
                            .iter()
                            .any(|it| it.outside().is_some_and(|it| matches!(it.package(), "express" | "fastify")));
                    let kind = if anchor == AnchorKind::Route { OutputKind::Response } else { OutputKind::Return };
                    all.extend((!is_sent).then(|| self.given(kind, at, Some(at.to(value)))));
                }
                Kind::Call { args, .. } => {
                    let prints = ir.method_call(at.id).is_some_and(|(object, name, _)| {
                        matches!(
                            (ir.last_name(object), name),
                            (Some("console"), "log" | "info" | "table") | (Some("stdout"), "write")
                        )
                    });
                    all.extend(prints.then(|| {
                        Output::new(
                            OutputKind::Print,
                            program.cite(at),
                            ir[args].first().map(|&first| program.shown(at.to(first))),
                        )
                    }));
                    all.extend(Some(at).filter(|_| anchor == AnchorKind::Route).and_then(|call| self.response(call)));
                }
                _ => {}
            }
        }
        // A helper that many call writes only what this behavior gives it.
        let is_own = |calls: &[At], node: At| {
            let function = program.ir(node).function_around(node.id);
            calls.is_empty()
                || calls.iter().any(|&call| self.is_in(reach, call))
                || roots.contains(&Body { file: node.file, id: function })
        };
        let written =
            self.interfaces.written_files.iter().filter(|it| self.is_in(reach, it.node) && is_own(&it.calls, it.node));
        all.extend(written.map(|it| Output {
            schema: it.shape.clone(),
            ..Output::new(OutputKind::File, it.at.clone(), Some(it.path.clone()))
        }));
        all
    }

    /// The numbers that decide on a refusal, that a named constant compares with, or that `Math.min` and `Math.max` cap at.
    pub(super) fn limits(&self, roots: &[Body], reach: &Reach) -> Vec<Bound> {
        let program = self.flow.program;
        let tests = reach.refusals.iter().filter_map(|refusal| refusal.node).flat_map(|at| {
            let guards = program
                .ir(at)
                .conditions(at.id)
                .filter_map(|guard| if let Condition::Test(test, _) = guard { Some(test) } else { None });
            guards
                .take(1)
                .flat_map(move |test| program.ir(at).subtree(test).map(move |(id, kind)| (at.to(id), kind, true)))
        });
        let own = roots.iter().take(32).flat_map(|&root| self.flow.nodes(root)).map(|(at, kind)| (at, kind, false));
        let (mut all, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
        for (at, kind, refuses) in tests.chain(own) {
            let ir = program.ir(at);
            let (sides, counts) = match (kind, ir.method_call(at.id)) {
                (
                    &Kind::Binary { op: BinaryOp::Lt | BinaryOp::LtEq | BinaryOp::Gt | BinaryOp::GtEq, left, right },
                    _,
                ) => ([left, right], refuses),
                (_, Some((object, "min" | "max", &[left, right]))) if ir.last_name(object) == Some("Math") => {
                    ([left, right], true)
                }
                _ => continue,
            };
            for [subject, bound] in [sides, [sides[1], sides[0]]] {
                let is_named = ir.last_name(bound).is_some_and(|name| !name.contains(char::is_lowercase));
                let value = (counts || is_named).then(|| self.constant(at.to(bound))).flatten().filter(Json::is_number);
                if let Some(value) = value.filter(|_| !matches!(ir.kind(subject), Kind::Number(_)) && seen.insert(at)) {
                    all.push(Bound {
                        name: program.shown(at.to(subject)),
                        value,
                        at: program.cite(at),
                        quote: program.quote(at),
                    });
                }
            }
        }
        all
    }

    /// Those of the inputs, and each other `a ?? constant` in its own code.
    pub(super) fn defaults(&self, roots: &[Body], inputs: &[Input]) -> Vec<Bound> {
        let program = self.flow.program;
        let mut all: Vec<_> = inputs
            .iter()
            .filter_map(|input| {
                Some(Bound {
                    name: input.name.clone(),
                    value: input.default.clone()?,
                    at: input.at.clone(),
                    quote: None,
                })
            })
            .collect();
        for (at, kind) in roots.iter().take(32).flat_map(|&root| self.flow.nodes(root)) {
            let (&Kind::Binary {
                op: BinaryOp::LogicalOr | BinaryOp::NullishCoalescing,
                left: subject,
                right: fallback,
            }
            | &Kind::Default { value: subject, fallback }) = kind
            else {
                continue;
            };
            let (name, cite) = (program.shown(at.to(subject)), program.cite(at));
            let Some(value) =
                self.constant(at.to(fallback)).filter(|_| !names_a_credential(&name) && !name.starts_with(['{', '[']))
            else {
                continue;
            };
            match all.iter_mut().find(|known| (&known.at, &known.value) == (&cite, &value) && known.quote.is_none()) {
                Some(known) => known.quote = program.quote(at),
                None => all.push(Bound { name, value, at: cite, quote: program.quote(at) }),
            }
        }
        all
    }
}
