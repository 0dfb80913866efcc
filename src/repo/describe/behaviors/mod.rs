//! One behavior for each anchor: an export that another file imports, a command, or a route.

mod facts;

use std::collections::BTreeSet;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use facts::{Bound, Input, Output};

use super::commands::Command;
use super::exports::{Export, ExportKind};
use super::flow::{Body, Flow, Reach, Refusal};
use super::gap::{GapKind, Gaps};
use super::interfaces::Interfaces;
use super::program::{At, Value};
use super::routes::{Origin, Route};
use super::source::{Cite, Quote};
use crate::catalog::{self, DESCRIBE};
use crate::record::vocabulary;
use crate::support::digest::Digest;

vocabulary! {
    AnchorKind {
        Export = "export",
        Command = "command",
        Route = "route",
    }
}

vocabulary! {
    /// The first that fits.
    BehaviorKind {
        Command = "command",
        Request = "request",
        Value = "value",
        Storage = "storage",
        Integration = "integration",
        Construction = "construction",
        Validation = "validation",
        Computation = "computation",
    }
}

vocabulary! {
    Change {
        Added = "added",
        Changed = "changed",
        Unchanged = "unchanged",
        Removed = "removed",
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Anchor {
    #[serde(rename = "type")]
    pub kind: AnchorKind,
    pub name: String,
    #[serde(flatten)]
    pub at: Cite,
}

#[derive(Serialize, JsonSchema)]
pub struct Behavior {
    pub id: String,
    pub kind: BehaviorKind,
    pub anchor: Anchor,
    /// On drift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// What a model drafted, and code has checked the quote of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub description: Vec<Claim>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub refusals: Vec<Refusal>,
    pub limits: Vec<Bound>,
    pub defaults: Vec<Bound>,
    pub quotes: Vec<Quote>,
    pub evidence: Vec<Evidence>,
    /// The code that it is made of, its own first: each a module and a span.
    #[serde(skip)]
    pub code: Vec<(usize, Range<usize>)>,
    /// Where tests take it.
    #[serde(skip)]
    pub tested_at: Vec<At>,
}

#[derive(Serialize, JsonSchema)]
pub struct Claim {
    pub text: String,
    pub quote: Quote,
    pub model: String,
}

vocabulary! {
    Role {
        Anchor = "anchor",
        Code = "code",
        Importer = "importer",
        Test = "test",
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Evidence {
    pub role: Role,
    #[serde(flatten)]
    pub at: Cite,
}

impl Anchor {
    /// What stays while lines move. A route or command may move to another file too.
    pub fn key(&self) -> String {
        format!(
            "{} {}{}",
            self.kind,
            self.name,
            if self.kind == AnchorKind::Export { format!(" in {}", self.at.file) } else { String::new() }
        )
    }
}

struct Maker<'m> {
    flow: &'m Flow<'m>,
    interfaces: &'m Interfaces,
    gaps: &'m Gaps,
}

impl Maker<'_> {
    fn behavior(&self, anchor: Anchor, node: Option<At>, roots: &[Body], mut inputs: Vec<Input>) -> Behavior {
        let (program, reach) = (self.flow.program, self.flow.reach(roots));
        if reach.is_cut {
            self.gaps.at(
                GapKind::Limit,
                anchor.at.clone(),
                format!("{} calls more functions than are followed", anchor.name),
            );
        }
        let span = |body: &Body| {
            (
                body.file,
                body.id.map_or(0..program.modules[body.file].source.text.len(), |id| {
                    program.span(At { file: body.file, id })
                }),
            )
        };
        let own = node.map(|node| (node.file, program.own_span(node)));
        let mut code: Vec<_> = reach
            .bodies
            .iter()
            .take(roots.len())
            .map(span)
            .chain(own.clone())
            .chain(reach.bodies.iter().skip(roots.len()).map(span))
            .collect();
        let line = |(file, span): &(usize, Range<usize>)| {
            let source = &program.modules[*file].source;
            let whole = source
                .line_span(source.line(span.start))
                .filter(|line| line.len() < 200)
                .unwrap_or_else(|| source.first_line(span.clone()));
            source.quote(whole.end - source.raw(whole.clone()).trim_start().len()..whole.end)
        };
        let mut quotes: Vec<_> = own.iter().chain(code.iter().take(roots.len().min(8))).filter_map(line).collect();
        quotes.sort();
        quotes.dedup();
        let cited = code
            .iter()
            .map(|(file, span)| program.modules[*file].source.cite(span.start))
            .filter(|at| *at != anchor.at);
        let evidence = [Evidence { role: Role::Anchor, at: anchor.at.clone() }]
            .into_iter()
            .chain(cited.take(32).map(|at| Evidence { role: Role::Code, at }));
        let evidence = evidence.collect::<BTreeSet<_>>().into_iter().collect();
        let constants: BTreeSet<_> =
            reach.bodies.iter().flat_map(|&body| self.flow.events(body).constants.clone()).collect();
        code.extend(constants.into_iter().map(|at| (at.file, program.span(at))));
        inputs.extend(self.variables(&reach));
        let outputs = self.outputs(anchor.kind, roots, &reach);
        let (limits, defaults) = (self.limits(roots, &reach), self.defaults(roots, &inputs));
        let kind = self.kind(anchor.kind, &reach, &outputs);
        let (description, tested_at) = Default::default();
        Behavior {
            id: String::new(),
            kind,
            anchor,
            change: None,
            description,
            inputs,
            outputs,
            refusals: reach.refusals,
            limits,
            defaults,
            quotes,
            evidence,
            code,
            tested_at,
        }
    }

    fn kind(&self, anchor: AnchorKind, reach: &Reach, outputs: &[Output]) -> BehaviorKind {
        let events: Vec<_> = reach.bodies.iter().map(|&body| self.flow.events(body)).collect();
        let uses = |is_it: &dyn Fn(&str) -> bool| {
            events.iter().flat_map(|events| &events.outside).any(|(_, callee)| is_it(callee.package()))
        };
        let is_store = |package: &str| DESCRIBE.stores.values().any(|store| catalog::lists(&store.packages, package));
        match anchor {
            AnchorKind::Command => BehaviorKind::Command,
            AnchorKind::Route => BehaviorKind::Request,
            _ if reach.bodies.is_empty() => BehaviorKind::Value,
            _ if uses(&|package| is_store(package) || catalog::lists(&DESCRIBE.file_systems, package)) => {
                BehaviorKind::Storage
            }
            _ if uses(&|package| catalog::lists(&DESCRIBE.outward, package)) => BehaviorKind::Integration,
            _ if outputs.is_empty() && !reach.refusals.is_empty() => BehaviorKind::Validation,
            _ => BehaviorKind::Computation,
        }
    }

    fn of_export(&self, export: &Export) -> Behavior {
        let program = self.flow.program;
        let signatures = export.signature.iter().chain(export.methods.iter().map(|method| &method.signature));
        let roots: Vec<_> = signatures.map(|signature| Body::from(signature.function)).collect();
        let anchor = Anchor { kind: AnchorKind::Export, name: export.name.clone(), at: export.at.clone() };
        let inputs = export.signature.iter().flat_map(|signature| self.parameters(signature)).collect();
        let mut behavior = self.behavior(anchor, Some(export.node), &roots, inputs);
        if export.kind == ExportKind::Class
            && !matches!(behavior.kind, BehaviorKind::Storage | BehaviorKind::Integration)
        {
            behavior.kind = BehaviorKind::Construction;
        }
        if roots.is_empty() || export.kind == ExportKind::Class {
            let ir = program.ir(export.node);
            let written =
                ir.variable(export.node.id).and_then(|var| var.writes.first()).map(|&write| export.node.to(write));
            behavior.code.extend(
                export.values.iter().filter_map(Value::literal).chain(written).map(|at| (at.file, program.span(at))),
            );
        }
        behavior.outputs.extend(export.value.clone().map(|value| Output::of_value(value, export.at.clone())));
        let importers = export
            .importers
            .iter()
            .map(|it| Evidence { role: if it.test { Role::Test } else { Role::Importer }, at: it.at.clone() });
        behavior.evidence.extend(importers);
        behavior
            .tested_at
            .extend(export.importers.iter().filter(|importer| importer.test).map(|importer| importer.node));
        behavior
    }

    fn of_command(&self, command: &Command) -> Behavior {
        let all = command
            .arguments
            .iter()
            .map(|it| (Origin::Argument, it))
            .chain(command.flags.iter().map(|it| (Origin::Flag, it)));
        let inputs = all.map(|(from, flag)| Input {
            required: Some(flag.required),
            default: flag.default.clone(),
            ..Input::new(&flag.name, from, flag.at.clone())
        });
        let anchor = Anchor { kind: AnchorKind::Command, name: command.name.clone(), at: command.at.clone() };
        let mut behavior = self.behavior(anchor, command.node, &command.bodies, inputs.collect());
        let program = self.flow.program;
        behavior.code.extend(command.flags.iter().map(|flag| (flag.node.file, program.own_span(flag.node))));
        behavior
    }

    fn of_route(&self, route: &Route) -> Behavior {
        let names = route
            .path
            .split('/')
            .filter_map(|part| part.split_once(':'))
            .map(|(_, name)| name.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or(name));
        let mut inputs: Vec<_> = names.map(|name| Input::new(name, Origin::Path, route.at.clone())).collect();
        for (from, name, at) in &route.inputs {
            if !inputs.iter().any(|input| (&input.from, &input.name) == (from, name)) {
                inputs.push(Input {
                    default: self.fallback(name, *at),
                    ..Input::new(name, *from, self.flow.program.cite(*at))
                });
            }
        }
        let anchor =
            Anchor { kind: AnchorKind::Route, name: format!("{} {}", route.method, route.path), at: route.at.clone() };
        self.behavior(
            anchor,
            Some(route.node),
            &route.functions.iter().map(|&it| it.into()).collect::<Vec<_>>(),
            inputs,
        )
    }
}

/// An id for an anchor that no other behavior has.
pub fn new_id(anchor: &Anchor, taken: &mut BTreeSet<String>) -> String {
    let ids =
        (0..).map(|repeat| format!("b-{}", &Digest::of(format!("{} {repeat}", anchor.key()).as_bytes()).hex()[..12]));
    ids.into_iter().find(|id| taken.insert(id.clone())).expect("the ids never end")
}

/// They have no ids yet.
pub fn all(flow: &Flow, interfaces: &Interfaces, gaps: &Gaps) -> Vec<Behavior> {
    let maker = Maker { flow, interfaces, gaps };
    let exports = interfaces.exports.iter().filter(|export| export.passes_on.is_none() && !export.importers.is_empty());
    let commands = interfaces.commands.iter().map(|command| maker.of_command(command));
    commands
        .chain(interfaces.routes.iter().map(|route| maker.of_route(route)))
        .chain(exports.map(|export| maker.of_export(export)))
        .collect()
}
