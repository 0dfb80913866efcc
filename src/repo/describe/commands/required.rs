//! Infers which flags of a hand-written parser are required. It finds the places that stop when a value is missing, and
//! matches the names of that value with those of the flags.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Command, Draft, Flag, Parser, Reader};
use crate::js::ir::BinaryOp::{EqEq, EqEqEq, In, LogicalAnd, LogicalOr, Lt, NotEq, NotEqEq};
use crate::js::ir::{Condition, Ir, Kind, NodeId, UnaryOp};
use crate::repo::describe::flow::Body;
use crate::repo::describe::gap::GapKind;
use crate::repo::describe::program::NodeRef;

/// Matches a message such as "--out is required" or "missing option: --out", and captures the flag.
static REQUIRED_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let flag = "(--[a-z][0-9a-z-]*)";
    let flag_first = format!("{flag}(?: <[a-z]+>)?['`]? (?:is|are) (?:required|missing)");
    let flag_last = format!("(?:missing|required)[a-z ]{{0,20}}:? ['`]?{flag}");
    Regex::new(&format!("(?i-u){flag_first}|{flag_last}")).expect("the pattern is valid")
});

/// Adds each value whose absence is enough to give `test` this outcome.
fn missing_values(ir: &Ir, test: NodeId, outcome: bool, all: &mut Vec<NodeId>) {
    let is_nothing = |id| {
        matches!(ir.kind(id), Kind::Undefined | Kind::Null | Kind::Unary { op: UnaryOp::Minus, .. })
            || ir.text(id).is_some_and(|text| text == "undefined")
    };
    match *ir.kind(test) {
        Kind::Unary { op: UnaryOp::Bang, operand } => missing_values(ir, operand, !outcome, all),
        Kind::Binary { op: op @ (LogicalOr | LogicalAnd), left, right } if (op == LogicalOr) == outcome => {
            missing_values(ir, left, outcome, all);
            missing_values(ir, right, outcome, all);
        }
        Kind::Binary { op: op @ (EqEq | EqEqEq | NotEq | NotEqEq), left, right }
            if op.as_str().starts_with('=') == outcome && is_nothing(right) =>
        {
            all.push(if let Kind::Unary { op: UnaryOp::TypeOf, operand } = *ir.kind(left) { operand } else { left })
        }
        Kind::Binary { op: Lt, left, right } if outcome && matches!(ir.kind(right), Kind::Number(0.0)) => {
            all.push(left)
        }
        Kind::Binary { op: In, left, .. } if !outcome => all.push(left),
        Kind::Read { .. } | Kind::Member { .. } | Kind::Index { .. } | Kind::Call { .. } if !outcome => all.push(test),
        _ => {}
    }
}

/// Returns a name without case or punctuation, so that `--dry-run` equals `dryRun`.
fn normalized(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

impl Reader<'_> {
    /// Returns the normalized names of a value: its own, and the keys or arguments with which it is looked up.
    fn names_of(&self, at: NodeRef) -> Vec<String> {
        let (program, ir) = (self.program, self.program.ir(at));
        let texts = |id| program.texts(&program.values(at.to(id)));
        let is_tested_key = |id| matches!(ir.parent(id), Some((_, Kind::Binary { op: In, .. })));
        let first_value = ir.variable(at.id).and_then(|var| ir.assigned(*var.writes.first()?));
        let keys = [at.id].into_iter().chain(first_value).flat_map(|id| match *ir.kind(id) {
            Kind::Member { ref name, .. } => vec![name.to_string()],
            Kind::Index { key, .. } => texts(key),
            Kind::Call { args, .. } => ir[args].iter().copied().flat_map(texts).collect(),
            Kind::String(_) | Kind::Read { .. } if is_tested_key(id) => texts(id),
            _ => Vec::new(),
        });
        keys.chain(ir.last_name(at.id).map(str::to_owned)).map(|name| normalized(&name)).collect()
    }

    /// Returns each place in a body that stops when a value is missing, once for each name of that value.
    fn demanded(&self, body: Body) -> Vec<(NodeRef, String)> {
        let ir = &self.program.modules[body.file].ir;
        let mut stops = self.flow.stops(body);
        for (at, kind) in self.flow.nodes(body) {
            // A function such as `main` fails by returning an exit code.
            if matches!(*kind, Kind::Return(value) if matches!(ir.kind(value), Kind::Number(1.0..))) {
                stops.push(at);
            }
        }
        let mut all = Vec::new();
        for stop in stops {
            // `assert.equal` and its relatives compare, so they do not test for presence.
            let is_assert = |path: &String| path.starts_with("assert") && !path.contains("qual");
            let mut guards = ir.conditions(stop.id);
            let guard = match ir.call(stop.id) {
                Some((callee, &[test, ..])) if self.paths(stop.to(callee)).iter().any(is_assert) => {
                    Some(Condition::Test(test, false))
                }
                _ => guards.next(),
            };
            let mut values = Vec::new();
            if let Some(Condition::Test(test, outcome)) = guard
                && guards.all(|guard| self.only_selects(stop, guard))
            {
                missing_values(ir, test, outcome, &mut values);
            }
            all.extend(values.into_iter().flat_map(|value| self.names_of(stop.to(value))).map(|name| (stop, name)));
        }
        all
    }

    /// Returns the code that may check a command's flags: what it runs in the files that read them, and its callers.
    fn checking_bodies(&self, command: &Command, name: &str) -> BTreeSet<Body> {
        let mut files: BTreeSet<_> =
            command.flags.iter().chain(&command.arguments).map(|flag| flag.node.file).collect();
        files.extend(self.bins.iter().filter(|bin| bin.name == name).map(|bin| bin.file));
        let mut bodies: BTreeSet<_> = files.iter().map(|&file| Body { file, id: None }).collect();
        bodies.extend(&command.bodies);
        let reach = self.flow.reach(&Vec::from_iter(bodies.iter().copied()));
        bodies.extend(reach.bodies.into_iter().filter(|body| files.contains(&body.file)));
        let functions = command.bodies.iter().filter_map(|body| Some(NodeRef { file: body.file, id: body.id? }));
        bodies
            .extend(functions.flat_map(|function| self.program.calls_of(function)).map(|call| self.body_around(call)));
        bodies
    }

    /// Returns the normalized names under which the code may know a flag's value.
    fn flag_names(&self, flag: &Flag, parser: Parser) -> Vec<String> {
        let ir = self.program.ir(flag.node);
        let mut names = vec![&*flag.name];
        if parser == Parser::Loop {
            names.extend(self.value_writes(flag.node).into_iter().filter_map(|id| ir.assigned_name(id)));
        }
        // A table such as `{ '-o': 'output' }` gives a flag the name of its option.
        if let Kind::Prop { value, .. } = *ir.kind(flag.node.id) {
            names.extend(ir.text(value).map(|text| &**text));
        }
        names.into_iter().map(normalized).collect()
    }

    /// Marks the flags as required without which the code stops. A check in a subcommand counts for that one only.
    pub(super) fn infer_required(&mut self) {
        let mut found = Vec::new();
        for (owner, Draft { command, .. }) in &self.drafts {
            if !matches!(command.parser, Parser::Loop | Parser::ParseArgs | Parser::Minimist) {
                continue;
            }
            let bodies = self.checking_bodies(command, &self.name(owner, 0));
            let demands: Vec<_> = bodies.into_iter().flat_map(|body| self.demanded(body)).collect();
            let may_be_missing =
                |flag: &&Flag| flag.default.as_ref().is_none_or(|value| *value == false || *value == "");
            for flag in command.flags.iter().chain(&command.arguments).filter(may_be_missing) {
                let names = self.flag_names(flag, command.parser);
                for (stop, _) in demands.iter().filter(|(_, name)| names.contains(name)) {
                    let inner = self.owner_at(*stop);
                    let is_subcommand = self.drafts.get(&inner).is_some_and(|draft| draft.parent.is_some());
                    let owner = if is_subcommand { inner } else { owner.clone() };
                    found.push((owner, Flag { required: true, ..flag.clone() }));
                }
            }
        }
        for (owner, flag) in found {
            let is_positional = !flag.name.starts_with('-');
            self.draft(&owner, flag.node, Parser::Loop).command.add(flag, is_positional);
        }
    }

    /// Adds a gap for each message or call that requires a flag which is not recorded as required.
    pub(super) fn cross_check_required<'c>(&self, commands: impl Iterator<Item = &'c Command>) {
        let flags = commands.flat_map(|command| &command.flags).filter(|flag| flag.required);
        let required: BTreeSet<_> =
            flags.flat_map(|flag| flag.aliases.iter().chain([&flag.name])).map(String::as_str).collect();
        for (at, _) in self.program.nodes() {
            let ir = self.program.ir(at);
            if let Some(text) = ir.text(at.id).filter(|text| text.contains("--"))
                && let Some(flag) = REQUIRED_MESSAGE.captures(text).and_then(|found| found.get(1).or(found.get(2)))
                && !required.contains(flag.as_str())
            {
                let message = format!("a message asks for {}, which is not recorded as required", flag.as_str());
                self.gaps.at(GapKind::RequiredFlag, self.program.cite(at), message);
            }
            if let Some((_, "requiredOption" | "makeOptionMandatory" | "demandOption", _)) = ir.method_call(at.id)
                && !self.demands.contains(&at)
            {
                let message = "this call requires a flag of a command that is not known";
                self.gaps.at(GapKind::RequiredFlag, self.program.cite(at), message);
            }
        }
    }
}
