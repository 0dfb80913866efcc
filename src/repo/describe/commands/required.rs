//! The flags that code requires by refusing to go on without them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Command, Flag, Parser, Reader};
use crate::js::ir::{BinaryOp, Condition, Ir, Kind, NodeId, UnaryOp};
use crate::repo::describe::flow::Body;
use crate::repo::describe::gap::GapKind;
use crate::repo::describe::program::At;

/// Adds each value of which the lack alone makes `test` come out as `outcome`.
fn lacking(ir: &Ir, test: NodeId, outcome: bool, all: &mut Vec<NodeId>) {
    let is_nothing = |id| {
        matches!(ir.kind(id), Kind::Undefined | Kind::Null | Kind::Unary { op: UnaryOp::Minus, .. })
            || ir.text(id).is_some_and(|text| text == "undefined")
    };
    match *ir.kind(test) {
        Kind::Unary { op: UnaryOp::Bang, operand } => lacking(ir, operand, !outcome, all),
        Kind::Binary { op: op @ (BinaryOp::LogicalOr | BinaryOp::LogicalAnd), left, right }
            if (op == BinaryOp::LogicalOr) == outcome =>
        {
            [left, right].into_iter().for_each(|side| lacking(ir, side, outcome, all))
        }
        Kind::Binary {
            op: op @ (BinaryOp::EqEq | BinaryOp::EqEqEq | BinaryOp::NotEq | BinaryOp::NotEqEq),
            left,
            right,
        } if op.as_str().starts_with('=') == outcome && is_nothing(right) => {
            all.push(if let Kind::Unary { op: UnaryOp::TypeOf, operand } = *ir.kind(left) { operand } else { left })
        }
        Kind::Binary { op: BinaryOp::Lt, left, right } if outcome && matches!(ir.kind(right), Kind::Number(0.0)) => {
            all.push(left)
        }
        Kind::Binary { op: BinaryOp::In, left, .. } if !outcome => all.push(left),
        Kind::Read { .. } | Kind::Member { .. } | Kind::Index { .. } | Kind::Call { .. } if !outcome => all.push(test),
        _ => {}
    }
}

fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

impl Reader<'_> {
    /// The names under which a value is known.
    fn names_of(&self, at: At) -> Vec<String> {
        let (program, ir) = (self.program, self.program.ir(at));
        let written = ir.variable(at.id).and_then(|var| ir.assigned(*var.writes.first()?));
        let keys = [Some(at.id), written].into_iter().flatten().flat_map(|id| match *ir.kind(id) {
            Kind::Member { ref name, .. } => vec![name.to_string()],
            Kind::Index { key, .. } => program.texts(&program.values(at.to(key))),
            Kind::Call { args, .. } => {
                ir[args].iter().flat_map(|&arg| program.texts(&program.values(at.to(arg)))).collect()
            }
            Kind::String(_) | Kind::Read { .. } => program
                .texts(&program.values(at.to(id)))
                .into_iter()
                .filter(|_| matches!(ir.parent(id), Some((_, Kind::Binary { op: BinaryOp::In, .. }))))
                .collect(),
            _ => Vec::new(),
        });
        keys.chain(ir.last_name(at.id).map(str::to_owned)).map(|name| plain(&name)).collect()
    }

    /// Each place that stops where a value lacks, with the names of that value.
    fn demanded(&self, body: Body) -> Vec<(At, String)> {
        let (program, mut all) = (self.program, Vec::new());
        let fails = |&(at, kind): &(At, &Kind)| matches!(*kind, Kind::Return(value) if matches!(program.kind(at.to(value)), Kind::Number(1.0..)));
        for stop in
            self.flow.stops(body).into_iter().chain(self.flow.nodes(body).into_iter().filter(fails).map(|(at, _)| at))
        {
            let (ir, mut values) = (program.ir(stop), Vec::new());
            let mut guards = ir.conditions(stop.id);
            let asserted = ir
                .call(stop.id)
                .filter(|(callee, _)| {
                    self.paths(stop.to(*callee)).iter().any(|path| path.starts_with("assert") && !path.contains("qual"))
                })
                .and_then(|(_, args)| args.first());
            if let Some(Condition::Test(test, outcome)) =
                asserted.map(|&test| Condition::Test(test, false)).or_else(|| guards.next())
                && guards.all(|guard| self.only_selects(stop, guard))
            {
                lacking(ir, test, outcome, &mut values);
            }
            all.extend(values.into_iter().flat_map(|value| self.names_of(stop.to(value))).map(|name| (stop, name)));
        }
        all
    }

    pub(super) fn infer_required(&mut self) {
        let (program, mut found) = (self.program, Vec::new());
        for (owner, command) in self
            .drafts
            .iter()
            .map(|(owner, draft)| (owner, &draft.command))
            .filter(|(_, it)| matches!(it.parser, Parser::Loop | Parser::ParseArgs))
        {
            let files: BTreeSet<_> = command
                .flags
                .iter()
                .chain(&command.arguments)
                .map(|flag| flag.node.file)
                .chain(self.bins.iter().filter(|(name, ..)| *name == self.name(owner, 0)).map(|(_, file, _)| *file))
                .collect();
            // Only code that also reads the arguments, or that gets them at once, checks flags.
            let mut bodies: BTreeSet<_> =
                command.bodies.iter().copied().chain(files.iter().map(|&file| Body { file, id: None })).collect();
            bodies.extend(
                self.flow
                    .reach(&Vec::from_iter(bodies.iter().copied()))
                    .bodies
                    .into_iter()
                    .filter(|body| files.contains(&body.file)),
            );
            let functions = command.bodies.iter().filter_map(|body| Some(At { file: body.file, id: body.id? }));
            bodies.extend(functions.flat_map(|function| program.calls_of(function)).map(|call| self.body_around(call)));
            let demands: Vec<_> = bodies.into_iter().flat_map(|body| self.demanded(body)).collect();
            for flag in command
                .flags
                .iter()
                .chain(&command.arguments)
                .filter(|flag| flag.default.as_ref().is_none_or(|value| *value == false || *value == ""))
            {
                let kept = self
                    .keepers(flag.node)
                    .into_iter()
                    .filter(|_| command.parser == Parser::Loop)
                    .filter_map(|id| program.ir(flag.node).assigned_name(id));
                // In a table, a flag has the name of its option.
                let listed = if let Kind::Prop { value, .. } = *program.kind(flag.node) {
                    program.ir(flag.node).text(value).map(|text| &**text)
                } else {
                    None
                };
                let names: Vec<_> = kept.chain(listed).chain([&*flag.name]).map(plain).collect();
                for (stop, _) in demands.iter().filter(|(_, name)| names.contains(name)) {
                    let own = Some(self.owner_at(*stop))
                        .filter(|own| self.drafts.get(own).is_some_and(|draft| draft.parent.is_some()));
                    found.push((own.unwrap_or_else(|| owner.clone()), Flag { required: true, ..flag.clone() }));
                }
            }
        }
        for (owner, flag) in found {
            let command = &mut self.draft(&owner, flag.node, Parser::Loop).command;
            if flag.name.starts_with('-') { &mut command.flags } else { &mut command.arguments }.push(flag);
        }
    }
}

/// Holds the required flags against each call that demands one, and each message that says so.
pub(super) fn count<'c>(reader: &Reader, commands: impl Iterator<Item = &'c Command>) {
    static SAYS: LazyLock<Regex> = LazyLock::new(|| {
        let flag = "(--[a-z][0-9a-z-]*)";
        Regex::new(&format!(r"(?i-u){flag}(?: <[a-z]+>)?['`]? (?:is|are) (?:required|missing)|(?:missing|required)[a-z ]{{0,20}}:? ['`]?{flag}")).expect("the pattern is valid")
    });
    let required: BTreeSet<_> = commands
        .flat_map(|command| &command.flags)
        .filter(|flag| flag.required)
        .flat_map(|flag| flag.aliases.iter().chain([&flag.name]))
        .map(String::as_str)
        .collect();
    let program = reader.program;
    for (at, kind) in program.nodes() {
        let said = program.ir(at).text(at.id).filter(|text| text.contains("--")).and_then(|text| SAYS.captures(text));
        if let Some(flag) =
            said.and_then(|said| said.get(1).or(said.get(2))).filter(|flag| !required.contains(flag.as_str()))
        {
            reader.gaps.at(
                GapKind::RequiredFlag,
                program.cite(at),
                format!("a message asks for {}, which is not recorded as required", flag.as_str()),
            );
        }
        let demands = matches!(kind, Kind::Call { .. })
            && matches!(
                program.ir(at).method_call(at.id),
                Some((_, "requiredOption" | "makeOptionMandatory" | "demandOption", _))
            );
        if demands && !reader.demands.contains(&at) {
            reader.gaps.at(
                GapKind::RequiredFlag,
                program.cite(at),
                "this call requires a flag of a command that is not known",
            );
        }
    }
}
