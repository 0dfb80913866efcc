//! Builds one behavior for each anchor: a command, a route, or an export that another file imports. A behavior says
//! what the code that is reachable from its anchor takes, gives and refuses.

mod facts;
mod surroundings;

use std::collections::BTreeSet;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use facts::{Bound, Input, Output, OutputKind};

use surroundings::Methods;

use super::commands::Command;
use super::exports::{Export, ExportKind};
use super::flow::{Body, Flow, Reach};
use super::gap::{GapKind, Gaps};
use super::interfaces::Interfaces;
use super::program::{Handlers, NodeRef, Value};
use super::refusal::Refusal;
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
    /// The code that it is made of, as modules and spans. Its own code comes first.
    #[serde(skip)]
    pub code: Vec<(usize, Range<usize>)>,
    /// The places where tests import it.
    #[serde(skip)]
    pub tested_at: Vec<NodeRef>,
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
    /// Returns what identifies the anchor when lines move. A route or a command may also move to another file.
    pub fn key(&self) -> String {
        match self.kind {
            AnchorKind::Export => format!("{} {} in {}", self.kind, self.name, self.at.file),
            _ => format!("{} {}", self.kind, self.name),
        }
    }
}

/// Builds behaviors from the interfaces of a codebase.
struct Builder<'m> {
    flow: &'m Flow<'m>,
    interfaces: &'m Interfaces,
    gaps: &'m Gaps,
}

impl Builder<'_> {
    /// Quotes the line on which a span starts, without its indentation. Of a long line, it quotes only the span's part.
    fn quote_first_line(&self, (file, span): &(usize, Range<usize>)) -> Option<Quote> {
        let source = &self.flow.program.modules[*file].source;
        let line = source.line_span(source.line(span.start)).filter(|line| line.len() < 200);
        let line = line.unwrap_or_else(|| source.first_line(span.clone()));
        source.quote(line.end - source.raw(line.clone()).trim_start().len()..line.end)
    }

    /// Builds the behavior of an anchor that is declared at `node` and runs the bodies `roots`, which lead to `reach`.
    fn behavior(
        &self,
        anchor: Anchor,
        node: Option<NodeRef>,
        roots: &[Body],
        reach: Reach,
        mut inputs: Vec<Input>,
    ) -> Behavior {
        let program = self.flow.program;
        if reach.is_cut {
            let message = format!("{} calls more functions than are followed", anchor.name);
            self.gaps.at(GapKind::Limit, anchor.at.clone(), message);
        }
        let span = |&Body { file, id }: &Body| match id {
            Some(id) => (file, program.span(NodeRef { file, id })),
            None => (file, 0..program.modules[file].source.text.len()),
        };
        let own = node.map(|node| (node.file, program.own_span(node)));
        let (root_bodies, called) = reach.bodies.split_at(roots.len().min(reach.bodies.len()));
        let mut code: Vec<_> = root_bodies.iter().map(span).chain(own.clone()).chain(called.iter().map(span)).collect();
        let quoted = own.iter().chain(code.iter().take(roots.len().min(8)));
        let mut quotes: Vec<_> = quoted.filter_map(|span| self.quote_first_line(span)).collect();
        quotes.sort();
        quotes.dedup();
        let cited = code.iter().map(|(file, span)| program.modules[*file].source.cite(span.start));
        let mut evidence = BTreeSet::from([Evidence { role: Role::Anchor, at: anchor.at.clone() }]);
        evidence.extend(cited.filter(|at| *at != anchor.at).take(32).map(|at| Evidence { role: Role::Code, at }));
        let constants: BTreeSet<_> =
            reach.bodies.iter().flat_map(|&body| self.flow.events(body).constants.clone()).collect();
        code.extend(constants.into_iter().map(|at| (at.file, program.span(at))));
        inputs.extend(self.variables(&reach));
        let outputs = self.outputs(anchor.kind, roots, &reach);
        let (limits, defaults) = (self.limits(roots, &reach), self.defaults(roots, &inputs));
        let kind = self.kind(anchor.kind, &reach, &outputs);

        Behavior {
            id: String::new(),
            kind,
            anchor,
            change: None,
            description: Vec::new(),
            inputs,
            outputs,
            refusals: reach.refusals,
            limits,
            defaults,
            quotes,
            evidence: evidence.into_iter().collect(),
            code,
            tested_at: Vec::new(),
        }
    }

    /// Classifies a behavior by its anchor, and an export by the packages that its code calls.
    fn kind(&self, anchor: AnchorKind, reach: &Reach, outputs: &[Output]) -> BehaviorKind {
        let events: Vec<_> = reach.bodies.iter().map(|&body| self.flow.events(body)).collect();
        let uses = |is_wanted: &dyn Fn(&str) -> bool| {
            events.iter().flat_map(|events| &events.external).any(|(_, callee)| is_wanted(callee.package()))
        };
        let is_store =
            |package: &str| DESCRIBE.stores.values().any(|store| catalog::matches_any(&store.packages, package));
        match anchor {
            AnchorKind::Command => BehaviorKind::Command,
            AnchorKind::Route => BehaviorKind::Request,
            _ if reach.bodies.is_empty() => BehaviorKind::Value,
            _ if uses(&|package| is_store(package) || catalog::matches_any(&DESCRIBE.file_systems, package)) => {
                BehaviorKind::Storage
            }
            _ if uses(&|package| catalog::matches_any(&DESCRIBE.outward, package)) => BehaviorKind::Integration,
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
        let mut behavior = self.behavior(anchor, Some(export.node), &roots, self.flow.reach(&roots), inputs);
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
        for importer in &export.importers {
            let role = if importer.test { Role::Test } else { Role::Importer };
            behavior.evidence.push(Evidence { role, at: importer.at.clone() });
            if importer.test {
                behavior.tested_at.push(importer.node);
            }
        }
        behavior
    }

    fn of_command(&self, command: &Command) -> Behavior {
        let arguments = command.arguments.iter().map(|argument| (Origin::Argument, argument));
        let all = arguments.chain(command.flags.iter().map(|flag| (Origin::Flag, flag)));
        let inputs = all.map(|(from, flag)| Input {
            required: Some(flag.required),
            default: flag.default.clone(),
            ..Input::new(&flag.name, from, flag.at.clone())
        });
        let anchor = Anchor { kind: AnchorKind::Command, name: command.name.clone(), at: command.at.clone() };
        let reach = self.flow.reach(&command.bodies);
        let mut behavior = self.behavior(anchor, command.node, &command.bodies, reach, inputs.collect());
        let program = self.flow.program;
        behavior.code.extend(command.flags.iter().map(|flag| (flag.node.file, program.own_span(flag.node))));
        behavior
    }

    fn of_route(&self, route: &Route, methods: &Methods) -> Behavior {
        let mut inputs = Vec::new();
        for (_, parameter) in route.path.split('/').filter_map(|part| part.split_once(':')) {
            let name = parameter.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
            inputs.push(Input::new(name.unwrap_or(parameter), Origin::Path, route.at.clone()));
        }
        for (from, name, at) in &route.inputs {
            if !inputs.iter().any(|input| (&input.from, &input.name) == (from, name)) {
                inputs.push(self.read_input(name, *from, *at));
            }
        }
        let anchor = Anchor { kind: AnchorKind::Route, name: route.name(), at: route.at.clone() };
        let (program, roots) = (self.flow.program, bodies_of(&route.code));
        let mut reach = self.flow.reach_with_callbacks(&roots);
        for refusal in reach.refusals.iter_mut().filter(|refusal| refusal.code.is_none()) {
            refusal.code = refusal.status_of_error(program);
        }
        let responses = self.responses(route, &reach);
        if responses.is_empty()
            && route.method != "USE"
            && !roots.is_empty()
            && !route.code.has_external
            && !route.code.is_partial
        {
            self.gaps.at(
                GapKind::Route,
                route.at.clone(),
                format!("no successful response of {} was found", route.name()),
            );
        }
        let more = surroundings::of_route(self.flow, methods, route, &reach.bodies);
        let mut behavior = self.behavior(anchor, Some(route.node), &roots, reach, inputs);
        behavior.outputs.splice(0..0, responses);
        behavior.code.extend(more.into_iter().map(|at| (at.file, program.span(at))));
        behavior
    }
}

/// Returns each function of some handlers once, those that get the request first.
fn bodies_of(code: &Handlers) -> Vec<Body> {
    let mut seen = BTreeSet::new();
    code.functions
        .iter()
        .chain(&code.helpers)
        .filter(|&&function| seen.insert(function))
        .map(|&function| function.into())
        .collect()
}

/// Returns an id for an anchor that is not yet taken, and adds it to `taken`.
pub fn new_id(anchor: &Anchor, taken: &mut BTreeSet<String>) -> String {
    let mut ids =
        (0..).map(|repeat| format!("b-{}", &Digest::of(format!("{} {repeat}", anchor.key()).as_bytes()).hex()[..12]));
    ids.find(|id| taken.insert(id.clone())).expect("the ids never end")
}

/// Returns the behaviors of the commands, the routes and the imported exports. Their ids are still empty.
pub fn all(flow: &Flow, interfaces: &Interfaces, gaps: &Gaps) -> Vec<Behavior> {
    let builder = Builder { flow, interfaces, gaps };
    let mut behaviors: Vec<_> = interfaces.commands.iter().map(|command| builder.of_command(command)).collect();
    if !interfaces.routes.is_empty() {
        let methods = Methods::of(flow);
        behaviors.extend(interfaces.routes.iter().map(|route| builder.of_route(route, &methods)));
    }
    behaviors.extend(flow.map_batches(|flow, files| {
        let builder = Builder { flow, interfaces, gaps };
        let exports = interfaces.exports.iter().filter(|export| files.contains(&export.node.file));
        let anchors = exports.filter(|export| export.passes_on.is_none() && !export.importers.is_empty());
        anchors.map(|export| builder.of_export(export)).collect()
    }));
    behaviors
}
