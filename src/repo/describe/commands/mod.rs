//! Finds the commands of a codebase, with their flags and positional arguments. Each submodule reads one style of
//! argument parsing and adds to a set of drafts, which are then named and merged.

mod commander;
mod lookups;
mod loops;
mod minimist;
mod reach;
mod required;
mod yargs;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::flow::{Body, Flow};
use super::gap::{GapKind, Gaps};
use super::program::{NodeRef, Program, Value};
use super::shape;
use super::source::{Cite, names_a_credential};
use crate::record::vocabulary;
use crate::repo::checkout::Repo;
use crate::support::path;

vocabulary! {
    Parser {
        Commander = "commander",
        Yargs = "yargs",
        ParseArgs = "parseArgs",
        Cac = "cac",
        Minimist = "minimist",
        Loop = "argument-loop",
        Unknown = "unknown",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Command {
    /// The program and its subcommands, as they are typed. A program without a `bin` has its file's path.
    pub name: String,
    #[serde(flatten)]
    pub at: Cite,
    pub parser: Parser,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub arguments: Vec<Flag>,
    pub flags: Vec<Flag>,
    #[serde(skip)]
    pub node: Option<NodeRef>,
    #[serde(skip)]
    pub bodies: Vec<Body>,
}

/// A flag, or a positional argument.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Flag {
    pub name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    #[serde(flatten)]
    pub at: Cite,
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub takes_value: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Json>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip)]
    pub node: NodeRef,
}

/// Identifies a command while its parts are collected, before its full name is known.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum CommandKey {
    /// The program of that name.
    Program(String),
    /// The command that this call, builder function or comparison creates.
    Made(NodeRef),
    /// A subcommand with its usage text, because one call in a loop may create several.
    Named(NodeRef, String),
}

/// A command whose parts are still being collected.
struct Draft {
    parent: Option<CommandKey>,
    /// The last word of its name, such as `add` in `git remote add`.
    word: Option<String>,
    command: Command,
}

/// An entry of `bin` in a `package.json`.
struct Bin {
    name: String,
    file: usize,
    /// The file and all that it imports, directly or not.
    modules: BTreeSet<usize>,
}

/// Collects the commands of a program.
struct Reader<'r> {
    program: &'r Program,
    flow: &'r Flow<'r>,
    gaps: &'r Gaps,

    bins: Vec<Bin>,
    drafts: BTreeMap<CommandKey, Draft>,
    /// The calls that have made a flag required.
    demands: BTreeSet<NodeRef>,
    /// The nodes that the program's arguments may flow to.
    reached: BTreeSet<NodeRef>,
}

impl Command {
    /// Returns a command that has no flags, arguments or code yet.
    fn bare(name: String, at: Cite, parser: Parser, node: Option<NodeRef>) -> Self {
        let (arguments, flags, bodies) = Default::default();
        Self { name, at, parser, description: None, arguments, flags, node, bodies }
    }

    fn add(&mut self, flag: Flag, is_positional: bool) {
        let list = if is_positional { &mut self.arguments } else { &mut self.flags };
        list.push(flag);
    }
}

/// Returns an option's name as it is typed: `-v` or `--verbose`.
fn dashed(name: &str) -> String {
    format!("{}{name}", if name.chars().count() == 1 { "-" } else { "--" })
}

impl Reader<'_> {
    /// Returns the program that a file belongs to: the `bin` that starts it, or else the only one that imports it.
    /// Any other file is a program of its own.
    fn program_of(&self, file: usize) -> CommandKey {
        let users = || self.bins.iter().filter(|bin| bin.modules.contains(&file));
        let sole_user = users().next().filter(|first| users().all(|other| other.file == first.file));
        CommandKey::Program(match self.bins.iter().find(|bin| bin.file == file).or(sole_user) {
            Some(bin) => bin.name.clone(),
            None => path::relative(&self.program.modules[file].source.path).to_owned(),
        })
    }

    /// Returns the draft of a command, and starts it at `at` if there is none yet.
    fn draft(&mut self, owner: &CommandKey, at: NodeRef, parser: Parser) -> &mut Draft {
        let node = if let CommandKey::Made(made) = owner { *made } else { at };
        let command = Command::bare(String::new(), self.program.cite(node), parser, Some(node));
        self.drafts.entry(owner.clone()).or_insert(Draft { parent: None, word: None, command })
    }

    /// Records that the function around `at` is part of a command's code.
    fn add_body(&mut self, owner: &CommandKey, at: NodeRef, parser: Parser) {
        let body = self.body_around(at);
        self.draft(owner, at, parser).command.bodies.push(body);
    }

    /// Adds a subcommand from a usage such as `copy <from> [to]`.
    fn subcommand(
        &mut self,
        parent: &CommandKey,
        own: &CommandKey,
        usage: &str,
        at: NodeRef,
        parser: Parser,
    ) -> &mut Command {
        self.draft(parent, at, parser);
        let (arguments, cite) = (self.positionals(usage, at), self.program.cite(at));
        let draft = self.draft(own, at, parser);
        draft.parent = Some(parent.clone());
        let word = usage.split_whitespace().next().filter(|word| !word.starts_with(['<', '[']));
        draft.word = Some(word.unwrap_or_default().to_owned());
        (draft.command.at, draft.command.node) = (cite, Some(at));
        draft.command.arguments.splice(0..0, arguments);
        &mut draft.command
    }

    /// Returns an optional flag of which only the name is known.
    fn flag(&self, name: &str, at: NodeRef) -> Flag {
        Flag {
            name: name.to_owned(),
            aliases: Vec::new(),
            at: self.program.cite(at),
            required: false,
            takes_value: None,
            default: None,
            choices: Vec::new(),
            description: None,
            node: at,
        }
    }

    /// Returns the arguments in a usage text, where `<a>` is required and `[b]` is optional.
    fn positionals(&self, usage: &str, at: NodeRef) -> Vec<Flag> {
        let argument = |word: &str| Flag {
            required: word.starts_with('<'),
            ..self.flag(word.trim_matches(['<', '>', '[', ']', '.']), at)
        };
        usage.split_whitespace().filter(|word| word.starts_with(['<', '['])).map(argument).collect()
    }

    /// Returns the default of a flag as JSON, unless it is computed or the flag takes a credential.
    fn default(&self, flag: &Flag, values: &[Value]) -> Option<Json> {
        if names_a_credential(&flag.name) { None } else { shape::constant(self.program, values) }
    }

    fn body_around(&self, at: NodeRef) -> Body {
        Body { file: at.file, id: self.program.ir(at).function_around(at.id) }
    }

    /// Adds a gap for a command or flag that is computed.
    fn unknown(&self, at: NodeRef) {
        let shown = self.program.source(at).shown(self.program.own_span(at));
        self.gaps.at(GapKind::Flag, self.program.cite(at), format!("a command or flag is computed: {shown}"));
    }

    /// Returns the full name of a command. `depth` ends a cycle of parents.
    fn name(&self, owner: &CommandKey, depth: usize) -> String {
        let draft = self.drafts.get(owner);
        let word = draft.and_then(|draft| draft.word.as_deref());
        if depth < 8
            && let Some(parent) = draft.and_then(|draft| draft.parent.as_ref())
        {
            let parent = self.name(parent, depth + 1);
            // A default command has no word of its own.
            let is_default = matches!(word, Some("$0" | "*" | ""));
            return if is_default { parent } else { format!("{parent} {}", word.unwrap_or("*")) };
        }
        let program = match owner {
            CommandKey::Made(at) | CommandKey::Named(at, _) => self.program_of(at.file),
            CommandKey::Program(_) => owner.clone(),
        };
        // The name of a `bin` is what users type, so it wins over the name that the code states.
        match program {
            CommandKey::Program(name) if word.is_none() || self.bins.iter().any(|bin| bin.name == name) => name,
            _ => word.unwrap_or_default().to_owned(),
        }
    }

    /// Names the drafts, merges those of the same name, and adds a command for each `bin` that has none.
    fn finish(mut self) -> Vec<Command> {
        let names: Vec<_> = self.drafts.keys().map(|owner| self.name(owner, 0)).collect();
        let mut all = BTreeMap::<String, Command>::new();
        for (name, Draft { command, .. }) in names.into_iter().zip(std::mem::take(&mut self.drafts).into_values()) {
            let Some(first) = all.get_mut(&name) else {
                all.insert(name.clone(), Command { name, ..command });
                continue;
            };
            first.flags.extend(command.flags);
            first.arguments.extend(command.arguments);
            first.bodies.extend(command.bodies);
            first.description = first.description.take().or(command.description);
        }
        for &Bin { ref name, file, .. } in &self.bins {
            let is_alias =
                self.bins.iter().any(|bin| bin.file == file && bin.name != *name && all.contains_key(&bin.name));
            if !is_alias {
                let at = Cite::new(&self.program.modules[file].source.path, 1);
                let bare = Command::bare(name.clone(), at, Parser::Unknown, None);
                all.entry(name.clone()).or_insert(bare).bodies.push(Body { file, id: None });
            }
        }
        for command in all.values_mut() {
            merge_repeats(&mut command.flags);
            merge_repeats(&mut command.arguments);
            command.bodies.sort();
            command.bodies.dedup();
            if command.parser == Parser::Unknown {
                self.gaps.at(GapKind::Flag, command.at.clone(), format!("no flags of {} were found", command.name));
            }
        }
        self.cross_check_required(all.values());
        all.into_values().collect()
    }
}

/// Merges the flags that share a name or an alias, because several calls may each describe a part of one flag.
fn merge_repeats(flags: &mut Vec<Flag>) {
    for flag in std::mem::take(flags) {
        let names = |flag: &Flag| flag.aliases.iter().chain([&flag.name]).cloned().collect::<BTreeSet<_>>();
        let Some(first) = flags.iter_mut().find(|first| !names(first).is_disjoint(&names(&flag))) else {
            flags.push(flag);
            continue;
        };
        let mut all: Vec<_> = names(first).union(&names(&flag)).cloned().collect();
        if !first.name.starts_with("--") {
            first.name = all.iter().find(|name| name.starts_with("--")).unwrap_or(&first.name).clone();
        }
        all.retain(|name| *name != first.name);
        first.aliases = all;
        first.required |= flag.required;
        first.takes_value = first.takes_value.max(flag.takes_value);
        first.default = first.default.take().or(flag.default);
        first.description = first.description.take().or(flag.description);
        first.choices.extend(flag.choices);
    }
}

/// Returns the module that a `bin` path starts. Before a build, only the source of `dist/cli.js` is there.
fn bin_module(program: &Program, folder: &str, file: &str) -> Option<usize> {
    program.file(file).or_else(|| program.file(&format!("{file}.js"))).or_else(|| {
        let (_, inner) = path::below(folder, file)?.split_once('/')?;
        let stem = inner.rsplit_once('.').map_or(inner, |(stem, _)| stem);
        ["ts", "mts", "js"].iter().find_map(|ending| program.file(&path::join(folder, &format!("src/{stem}.{ending}"))))
    })
}

/// Returns every command of the codebase, sorted by name.
pub fn all(flow: &Flow, repo: &Repo, gaps: &Gaps) -> Vec<Command> {
    let program = flow.program;
    let mut bins = Vec::new();
    for (folder, manifest) in repo.projects().filter_map(|project| Some((project.folder, project.manifest?))) {
        for (name, file) in &manifest.bins {
            let file = path::join(folder, file);
            if let Some(file) = bin_module(program, folder, &file) {
                bins.push(Bin { name: name.clone(), file, modules: program.closure(file) });
            } else {
                let message =
                    format!("the command {name} starts {}, which is no code of the codebase", path::relative(&file));
                gaps.in_file(GapKind::Flag, &path::child(folder, "package.json"), message);
            }
        }
    }
    let reached = reach::of_arguments(program);
    let mut reader = Reader { program, flow, gaps, bins, drafts: BTreeMap::new(), demands: BTreeSet::new(), reached };
    let is_parser = |package: &str| {
        matches!(package, "commander" | "@commander-js/extra-typings" | "cac" | "yargs" | "minimist" | "mri" | "util")
    };
    program.each_call(is_parser, |call, callee| match callee.package() {
        "yargs" => reader.yargs(call, callee),
        "util" if callee.dotted() == "util.parseArgs" => reader.parse_args(call),
        "minimist" | "mri" if callee.steps.is_empty() => reader.minimist(call),
        "util" | "minimist" | "mri" => {}
        _ => reader.commander(call, callee),
    });
    for (file, _) in program.own() {
        reader.read_comparisons(file);
    }
    for (file, _) in program.own() {
        reader.read_lookups(file);
    }
    reader.read_parsed_flags();
    reader.infer_required();
    reader.finish()
}
