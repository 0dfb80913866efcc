//! Code that compares `process.argv` with words itself.

use std::sync::LazyLock;

use regex::Regex;

use super::{Flag, Owner, Parser, Reader};
use crate::js::ir::{BinaryOp, Condition, Ir, Kind, NodeId};
use crate::repo::describe::program::{At, Value};

pub(super) static FLAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^--?[A-Za-z][0-9A-Za-z_.:-]*=?$").expect("the pattern is valid"));
pub(super) static FIRST_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(process\.argv\.2|process\.argv(\.slice)?\(\)\.(0|shift\(\))|util\.parseArgs\(\)\.positionals\.0)$")
        .expect("the pattern is valid")
});

static IN_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"--[A-Za-z][0-9A-Za-z-]*=?").expect("the pattern is valid"));

/// What is compared with what.
fn compared(ir: &Ir, id: NodeId) -> Vec<(NodeId, NodeId)> {
    match (ir.kind(id), ir.parent(id), ir.method_call(id)) {
        (
            &Kind::Binary { op: BinaryOp::EqEq | BinaryOp::EqEqEq | BinaryOp::NotEq | BinaryOp::NotEqEq, left, right },
            ..,
        ) => vec![(left, right), (right, left)],
        (&Kind::Case(Some(label)), Some((_, &Kind::Switch(subject))), _) => vec![(subject, label)],
        (
            ..,
            Some((
                object,
                "includes" | "indexOf" | "lastIndexOf" | "startsWith" | "has" | "test" | "exec" | "match",
                &[given, ..],
            )),
        ) => {
            vec![(object, given), (given, object)]
        }
        _ => Vec::new(),
    }
}

/// What runs where a comparison holds. Cases without statements lead on to the next.
fn branch(ir: &Ir, site: NodeId) -> Option<NodeId> {
    if let (Kind::Case(_), Some((switch, _))) = (ir.kind(site), ir.parent(site)) {
        let later: Vec<_> = ir.children(switch).take_while(|&case| case >= site).take(10_000).collect();
        let has_body = |&case: &NodeId| {
            ir.children(case)
                .next()
                .is_none_or(|last| ir[case].span().end > ir[last].span().end + 2 || ir.children(case).count() > 1)
        };
        return later.into_iter().rev().find(has_body);
    }
    let (choice, _) = ir.ancestors(site).find(|&(parent, _)| {
        !matches!(ir.kind(parent), Kind::Binary { op: BinaryOp::LogicalOr | BinaryOp::LogicalAnd, .. })
    })?;
    let holds = !matches!(ir.kind(site), Kind::Binary { op: BinaryOp::NotEq | BinaryOp::NotEqEq, .. });
    if let Kind::If { test, then, .. } = *ir.kind(choice) {
        Some(then).filter(|_| holds && ir.contains(test, site))
    } else {
        None
    }
}

impl Reader<'_> {
    pub(super) fn paths(&self, at: At) -> Vec<String> {
        self.program.values(at).iter().filter_map(|value| Some(value.outside()?.dotted())).collect()
    }

    /// A parameter called `argv` counts too, as a function that is only exported has no caller to tell.
    pub(super) fn is_argument(&self, at: At) -> bool {
        let ir = self.program.ir(at);
        let (mut pending, mut visits) = (vec![at.id], 0..8);
        while let Some((value, _)) = pending.pop().zip(visits.next()) {
            for var in ir.subtree(value).rev().take(8).filter_map(|(id, _)| ir.variable(id)) {
                if &*var.name == "argv" {
                    return true;
                }
                pending.extend(var.writes.first().and_then(|&write| ir.assigned(write)));
            }
        }
        self.paths(at).iter().any(|path| path.starts_with("process.argv"))
    }

    /// The subcommand in whose branch a node lies, or else the program.
    pub(super) fn owner_at(&self, at: At) -> Owner {
        let ir = self.program.ir(at);
        let is_around = |made: At| {
            made.file == at.file
                && self.drafts[&Owner::Made(made)]
                    .command
                    .bodies
                    .iter()
                    .any(|body| body.id.is_some_and(|id| ir.contains(id, at.id)))
        };
        let own = self.drafts.iter().find(|(owner, draft)| {
            draft.command.parser == Parser::Loop && matches!(owner, Owner::Made(made) if is_around(*made))
        });
        own.map_or_else(|| self.program_of(at.file), |(owner, _)| owner.clone())
    }

    pub(super) fn loops(&mut self, file: usize) {
        let (program, module) = (self.program, &self.program.modules[file]);
        let ir = &module.ir;
        let sites = ir.all().flat_map(|(id, _)| compared(ir, id).into_iter().map(move |pair| (At { file, id }, pair)));
        let sites: Vec<_> = sites.filter(|(site, (subject, _))| self.reached.contains(&site.to(*subject))).collect();
        let (mut flags, owner) = (Vec::new(), self.program_of(file));
        for (site, (subject, label)) in sites {
            let values = match ir.kind(label) {
                Kind::Regex { .. } => IN_PATTERN
                    .find_iter(module.source.raw(ir[label].span()))
                    .map(|flag| Value::Text(flag.as_str().to_owned()))
                    .collect(),
                _ => program.values(site.to(label)),
            };
            let (words, branch) = (program.texts(&values), branch(ir, site.id));
            if words.iter().any(|word| FLAG.is_match(word)) && self.is_argument(site.to(subject)) {
                flags.extend(
                    words
                        .into_iter()
                        .filter(|word| FLAG.is_match(word))
                        .map(|word| (site, site.to(label), word, branch)),
                );
            } else if matches!(&values[..], [Value::Text(word) | Value::Pattern(word), ..] if word == "--*" || word == "--" && ir.call(site.id).is_some())
                && self.is_argument(site.to(subject))
            {
                self.unknown(site);
            } else if let ([word], Some(branch)) = (&words[..], branch)
                && word.starts_with(char::is_alphabetic)
                && !ir.ancestors(site.id).any(|(parent, _)| matches!(ir.kind(parent), Kind::Loop))
                && self.paths(site.to(subject)).iter().any(|path| FIRST_WORD.is_match(path))
            {
                self.subcommand(&owner, &Owner::Made(site), word, site, Parser::Loop)
                    .bodies
                    .push(site.to(branch).into());
                let body = self.body_around(site);
                self.draft(&owner, site, Parser::Loop).command.bodies.push(body);
            }
        }
        for (site, label, word, branch) in &flags {
            let mut flag = self.flag(word.trim_end_matches('='), self.written_at(*site, *label, word));
            let is_literal = |label: &At| ir.text(label.id).is_some();
            let twins = flags
                .iter()
                .filter(|other| branch.is_some() && other.3 == *branch && is_literal(label) && is_literal(&other.1));
            flag.aliases = twins
                .map(|other| other.2.trim_end_matches('=').to_owned())
                .filter(|other| *other != flag.name)
                .collect();
            // Several long flags in one branch are different flags.
            if flag.aliases.iter().chain([&flag.name]).filter(|name| name.starts_with("--")).count() > 1 {
                flag.aliases.clear();
            }
            let takes_next = |branch: NodeId| {
                ir.subtree(branch).any(|(id, kind)| {
                    matches!(kind, Kind::Member { .. } | Kind::Index { .. })
                        && ir.member(id).is_none_or(|(_, name)| name == "shift")
                        && self.is_argument(site.to(id))
                })
            };
            flag.takes_value = match ir.method_call(site.id) {
                _ if word.ends_with('=') => Some(true),
                Some((_, "includes" | "has", _)) if branch.is_none() => Some(false),
                _ => branch.map(takes_next),
            };
            let (owner, body) = (self.owner_at(flag.node), self.body_around(*site));
            flag.default = self.loop_default(&flag, *branch, *site);
            let command = &mut self.draft(&owner, *site, Parser::Loop).command;
            command.flags.push(flag);
            command.bodies.extend(matches!(owner, Owner::Program(_)).then_some(body));
        }
    }

    /// Where a flag is written, which for `value('--out')` is not where it is compared.
    fn written_at(&self, site: At, label: At, word: &str) -> At {
        let ir = self.program.ir(site);
        let is_given = |&(id, _): &(NodeId, &Kind)| {
            ir.text(id).is_some_and(|text| text.trim_start_matches('-') == word.trim_matches(['-', '=']))
                && matches!(ir.parent(id), Some((_, &Kind::Call { callee, .. })) if ir.variable(callee).is_some())
        };
        let given = ir.all().filter(|_| ir.text(label.id).is_none()).find(is_given);
        given.and_then(|(id, _)| ir[id].parent.get()).map_or(site, |call| site.to(call))
    }

    /// The writes that keep a flag's value.
    pub(super) fn keepers(&self, flag: At) -> Vec<NodeId> {
        let ir = self.program.ir(flag);
        let inside = branch(ir, flag.id).into_iter().flat_map(|branch| ir.subtree(branch));
        let is_kept = |id: &NodeId| {
            ir.assigned_name(*id).is_some()
                && ir.assigned(*id).is_none_or(|value| !matches!(ir.kind(value), Kind::Unknown))
        };
        let around = ir.ancestors(flag.id).map(|(parent, _)| parent).find(is_kept);
        inside.map(|(id, _)| id).filter(is_kept).take(1).chain(around).collect()
    }

    /// The first value of what a flag fills.
    fn loop_default(&self, flag: &Flag, branch: Option<NodeId>, site: At) -> Option<serde_json::Value> {
        let (program, ir) = (self.program, self.program.ir(site));
        let first = ir.fallback(flag.node.id).filter(|_| branch.is_none()).or_else(|| {
            match *ir.kind(*self.keepers(flag.node).first()?) {
                Kind::Write { var, .. } => ir[var]
                    .writes
                    .first()
                    .filter(|&&first| branch.is_some_and(|branch| !ir.contains(branch, first)))
                    .copied(),
                Kind::Store { object, key, .. } => {
                    let name = ir.text(key)?;
                    let fields = program
                        .values(site.to(object))
                        .into_iter()
                        .flat_map(|object| program.fields(&object, Some(name)).found);
                    fields
                        .into_iter()
                        .find(|field| field.at.file == site.file && matches!(program.kind(field.at), Kind::Prop { .. }))
                        .map(|field| field.value.id)
                }
                _ => None,
            }
        })?;
        self.default(flag, &program.values(site.to(first))).filter(|value| !value.is_null())
    }

    /// Whether a guard only says that the file runs as a program, or picks a subcommand.
    pub(super) fn only_selects(&self, at: At, guard: Condition) -> bool {
        let (Condition::Test(test, _) | Condition::Case(test, _) | Condition::Catch(test)) = guard;
        let ir = self.program.ir(at);
        matches!(guard, Condition::Test(_, false))
            || ["require.main", "import.meta"]
                .iter()
                .any(|word| self.program.source(at).raw(ir[test].span()).contains(word))
            || ir.subtree(test).any(|(id, _)| self.paths(at.to(id)).iter().any(|path| FIRST_WORD.is_match(path)))
    }
}
