//! Reads hand-written parsers that compare `process.argv` with words. A word with dashes is a flag, and any other word
//! that the first argument is compared with is a subcommand.

use std::sync::LazyLock;

use regex::Regex;

use super::{CommandKey, Draft, Flag, Parser, Reader};
use crate::js::ir::BinaryOp::{EqEq, EqEqEq, LogicalAnd, LogicalOr, NotEq, NotEqEq};
use crate::js::ir::{Condition, Ir, Kind, NodeId};
use crate::repo::describe::program::{NodeRef, Value};

/// The lists in which a library gives the arguments that are no flags.
pub(super) const POSITIONALS: [&str; 3] = ["util.parseArgs().positionals", "minimist()._", "mri()._"];

/// Matches a whole flag, such as `-v` or `--out=`.
pub(super) static FLAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^--?[A-Za-z][0-9A-Za-z_.:-]*=?$").expect("the pattern is valid"));
/// Matches the paths of the first argument, which may name a subcommand.
pub(super) static FIRST_WORD: LazyLock<Regex> = LazyLock::new(|| {
    let lists = POSITIONALS.map(regex::escape).join("|");
    Regex::new(&format!(r"^(process\.argv\.2|(process\.argv(\.slice)?\(\)|{lists})\.(0|shift\(\)|at\(\)))$"))
        .expect("the pattern is valid")
});

/// Finds the long flags in the source of a regular expression.
static FLAG_IN_REGEX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"--[A-Za-z][0-9A-Za-z-]*=?").expect("the pattern is valid"));

/// The methods that compare their receiver with their first argument.
const COMPARING: [&str; 8] = ["includes", "indexOf", "lastIndexOf", "startsWith", "has", "test", "exec", "match"];

/// A comparison of an argument with a flag.
struct FlagTest {
    site: NodeRef,
    /// The operand that gives the flag.
    label: NodeId,
    word: String,
    /// The code that runs if the argument is this flag.
    branch: Option<NodeId>,
}

/// Returns the operands of a comparison as subject and label, in both orders if either may be the subject.
fn compared(ir: &Ir, id: NodeId) -> Vec<(NodeId, NodeId)> {
    match (ir.kind(id), ir.parent(id), ir.method_call(id)) {
        (&Kind::Binary { op: EqEq | EqEqEq | NotEq | NotEqEq, left, right }, ..) => vec![(left, right), (right, left)],
        (&Kind::Case(Some(label)), Some((_, &Kind::Switch(subject))), _) => vec![(subject, label)],
        (.., Some((object, name, &[arg, ..]))) if COMPARING.contains(&name) => vec![(object, arg), (arg, object)],
        _ => Vec::new(),
    }
}

/// Returns the code that runs if a comparison finds its operands equal. An empty `case` falls through to the next.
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
    let (choice, _) = ir
        .ancestors(site)
        .find(|&(parent, _)| !matches!(ir.kind(parent), Kind::Binary { op: LogicalOr | LogicalAnd, .. }))?;
    let is_negated = matches!(ir.kind(site), Kind::Binary { op: NotEq | NotEqEq, .. });
    match *ir.kind(choice) {
        Kind::If { test, then, .. } if !is_negated && ir.contains(test, site) => Some(then),
        _ => None,
    }
}

impl Reader<'_> {
    /// Returns the paths, such as `process.argv.2`, of the values from outside the codebase that a node may have.
    pub(super) fn paths(&self, at: NodeRef) -> Vec<String> {
        self.program.values(at).iter().filter_map(|value| Some(value.external()?.dotted())).collect()
    }

    /// Returns whether a node is made from the program's arguments. Any variable named `argv` counts, because a
    /// function that is only exported has no caller that shows what it gets.
    pub(super) fn is_argument(&self, at: NodeRef) -> bool {
        let ir = self.program.ir(at);
        let mut pending = vec![at.id];
        for _ in 0..8 {
            let Some(value) = pending.pop() else { break };
            for var in ir.subtree(value).rev().take(8).filter_map(|(id, _)| ir.variable(id)) {
                if &*var.name == "argv" {
                    return true;
                }
                pending.extend(var.writes.first().and_then(|&write| ir.assigned(write)));
            }
        }
        self.paths(at)
            .iter()
            .any(|path| path.starts_with("process.argv") || POSITIONALS.iter().any(|list| path.starts_with(list)))
    }

    /// Returns the subcommand in whose branch a node lies, or else the program.
    pub(super) fn owner_at(&self, at: NodeRef) -> CommandKey {
        let ir = self.program.ir(at);
        let owner = self.drafts.iter().find(|(owner, Draft { command, .. })| {
            command.parser == Parser::Loop
                && matches!(owner, CommandKey::Made(made) if made.file == at.file)
                && command.bodies.iter().any(|body| body.id.is_some_and(|id| ir.contains(id, at.id)))
        });
        owner.map_or_else(|| self.program_of(at.file), |(owner, _)| owner.clone())
    }

    /// Adds the subcommands and flags that a file compares the program's arguments with.
    pub(super) fn read_comparisons(&mut self, file: usize) {
        let (program, module) = (self.program, &self.program.modules[file]);
        let (ir, owner) = (&module.ir, self.program_of(file));
        let sites =
            ir.all().flat_map(|(id, _)| compared(ir, id).into_iter().map(move |pair| (NodeRef { file, id }, pair)));
        let sites: Vec<_> = sites.filter(|(site, (subject, _))| self.reached.contains(&site.to(*subject))).collect();
        let mut tests = Vec::new();
        for (site, (subject, label)) in sites {
            let values = if let Kind::Regex { .. } = ir.kind(label) {
                let flags = FLAG_IN_REGEX.find_iter(module.source.raw(ir[label].span()));
                flags.map(|flag| Value::Text(flag.as_str().into())).collect()
            } else {
                program.values(site.to(label))
            };
            let (words, branch) = (program.texts(&values), branch(ir, site.id));
            // `--${name}` and `startsWith('--')` accept flags whose names are not known.
            let is_any_flag = |word: &str| word == "--*" || word == "--" && ir.call(site.id).is_some();
            if words.iter().any(|word| FLAG.is_match(word)) && self.is_argument(site.to(subject)) {
                let flags = words.into_iter().filter(|word| FLAG.is_match(word));
                tests.extend(flags.map(|word| FlagTest { site, label, word, branch }));
            } else if matches!(&values[..], [Value::Text(word) | Value::Pattern(word), ..] if is_any_flag(word))
                && self.is_argument(site.to(subject))
            {
                self.unknown(site);
            } else if let ([word], Some(branch)) = (&words[..], branch)
                && word.starts_with(char::is_alphabetic)
                && ir.enclosing_loop(site.id).is_none()
                && self.paths(site.to(subject)).iter().any(|path| FIRST_WORD.is_match(path))
            {
                let command = self.subcommand(&owner, &CommandKey::Made(site), word, site, Parser::Loop);
                command.bodies.push(site.to(branch).into());
                self.add_body(&owner, site, Parser::Loop);
            }
        }
        // The flags come last, because each belongs to the subcommand in whose branch it lies.
        for test in &tests {
            self.add_handwritten(self.tested_flag(test, &tests), test.site, false);
        }
    }

    /// Returns the flag of a comparison. The other literals that lead to the same branch are its aliases.
    fn tested_flag(&self, &FlagTest { site, label, ref word, branch }: &FlagTest, tests: &[FlagTest]) -> Flag {
        let ir = self.program.ir(site);
        let mut flag = self.flag(word.trim_end_matches('='), self.written_at(site, label, word));
        if branch.is_some() && ir.text(label).is_some() {
            let siblings = tests.iter().filter(|other| other.branch == branch && ir.text(other.label).is_some());
            let names = siblings.map(|other| other.word.trim_end_matches('=').to_owned());
            flag.aliases = names.filter(|name| *name != flag.name).collect();
        }
        // Several long flags in one branch are different flags.
        if flag.aliases.iter().chain([&flag.name]).filter(|name| name.starts_with("--")).count() > 1 {
            flag.aliases.clear();
        }
        let reads_next_argument = |(id, kind): (NodeId, &Kind)| {
            let takes_element = matches!(kind, Kind::Index { .. }) || matches!(ir.member(id), Some((_, "shift")));
            takes_element && self.is_argument(site.to(id))
        };
        flag.takes_value = match ir.method_call(site.id) {
            _ if word.ends_with('=') => Some(true),
            Some((_, "includes" | "has", _)) if branch.is_none() => Some(false),
            _ => branch.map(|branch| ir.subtree(branch).any(reads_next_argument)),
        };
        let initial = self.initial_value(flag.node, branch).map(|value| self.program.values(site.to(value)));
        flag.default = initial.and_then(|values| self.default(&flag, &values)).filter(|value| !value.is_null());
        flag
    }

    /// Returns where a flag is written. For a helper call such as `value('--out')`, that is not where it is compared.
    fn written_at(&self, site: NodeRef, label: NodeId, word: &str) -> NodeRef {
        let ir = self.program.ir(site);
        if ir.text(label).is_some() {
            return site;
        }
        let is_given = |&(id, _): &(NodeId, &Kind)| {
            ir.text(id).is_some_and(|text| text.trim_start_matches('-') == word.trim_matches(['-', '=']))
                && matches!(ir.parent(id), Some((_, &Kind::Call { callee, .. })) if ir.variable(callee).is_some())
        };
        ir.all().find(is_given).and_then(|(id, _)| ir[id].parent.get()).map_or(site, |call| site.to(call))
    }

    /// Returns the assignments that may keep a flag's value: the first in its branch, and the one around it.
    pub(super) fn value_writes(&self, flag: NodeRef) -> Vec<NodeId> {
        let ir = self.program.ir(flag);
        let inside = branch(ir, flag.id).into_iter().flat_map(|branch| ir.subtree(branch));
        let is_write = |id: &NodeId| {
            ir.assigned_name(*id).is_some()
                && ir.assigned(*id).is_none_or(|value| !matches!(ir.kind(value), Kind::Unknown))
        };
        let around = ir.ancestors(flag.id).map(|(parent, _)| parent).find(is_write);
        inside.map(|(id, _)| id).filter(is_write).take(1).chain(around).collect()
    }

    /// Returns what a flag's value is when the flag is absent: its fallback, or what its variable or property starts as.
    fn initial_value(&self, flag: NodeRef, branch: Option<NodeId>) -> Option<NodeId> {
        let (program, ir) = (self.program, self.program.ir(flag));
        if let (None, Some(fallback)) = (branch, ir.fallback(flag.id)) {
            return Some(fallback);
        }
        match *ir.kind(*self.value_writes(flag).first()?) {
            Kind::Write { var, .. } => {
                let first = *ir[var].writes.first()?;
                (!ir.contains(branch?, first)).then_some(first)
            }
            Kind::Store { object, key, .. } => {
                let (name, objects) = (ir.text(key)?, program.values(flag.to(object)));
                let mut fields = objects.iter().flat_map(|object| program.fields(object, Some(name)).found);
                let is_declared = |at: NodeRef| at.file == flag.file && matches!(program.kind(at), Kind::Prop { .. });
                fields.find(|field| is_declared(field.at)).map(|field| field.value.id)
            }
            _ => None,
        }
    }

    /// Returns whether a condition is only an `else`, a test that the file runs as a program, or a choice of
    /// subcommand.
    pub(super) fn only_selects(&self, at: NodeRef, guard: Condition) -> bool {
        let (Condition::Test(test, _) | Condition::Case(test, _) | Condition::Catch(test)) = guard;
        let ir = self.program.ir(at);
        let text = self.program.source(at).raw(ir[test].span());
        matches!(guard, Condition::Test(_, false))
            || text.contains("require.main")
            || text.contains("import.meta")
            || ir.subtree(test).any(|(id, _)| self.paths(at.to(id)).iter().any(|path| FIRST_WORD.is_match(path)))
    }
}
