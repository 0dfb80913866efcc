//! Commands and their flags.

mod commander;
mod lookups;
mod loops;
mod reach;
mod required;
mod yargs;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::flow::{Body, Flow};
use super::gap::{GapKind, Gaps};
use super::program::{At, Program, Value};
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
    pub node: Option<At>,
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
    pub node: At,
}

/// A command while its parts are gathered.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    /// The program of that name.
    Program(String),
    /// What that call or function makes.
    Made(At),
    /// The subcommand of that usage, as one place may make several.
    Named(At, String),
}

struct Draft {
    parent: Option<Owner>,
    /// Its own word.
    word: Option<String>,
    command: Command,
}

struct Reader<'r> {
    program: &'r Program,
    flow: &'r Flow<'r>,
    gaps: &'r Gaps,
    /// Each `bin` with its file, and the files that it imports in turn.
    bins: Vec<(String, usize, BTreeSet<usize>)>,
    drafts: BTreeMap<Owner, Draft>,
    /// The calls that have made a flag required.
    demands: BTreeSet<At>,
    reached: BTreeSet<At>,
}

fn dashed(name: &str) -> String {
    format!("{}{name}", if name.chars().count() == 1 { "-" } else { "--" })
}

impl Reader<'_> {
    /// The program that a file belongs to.
    fn program_of(&self, file: usize) -> Owner {
        let users = || self.bins.iter().filter(|(_, _, files)| files.contains(&file));
        let sole = users().next().filter(|(_, first, _)| users().all(|(_, other, _)| other == first));
        let bin = self.bins.iter().find(|(_, own, _)| *own == file).or(sole);
        Owner::Program(bin.map_or_else(
            || path::relative(&self.program.modules[file].source.path).to_owned(),
            |(name, ..)| name.clone(),
        ))
    }

    fn draft(&mut self, owner: &Owner, at: At, parser: Parser) -> &mut Draft {
        let node = if let Owner::Made(made) = owner { *made } else { at };
        let command = Command {
            name: String::new(),
            at: self.program.cite(node),
            parser,
            description: None,
            arguments: Vec::new(),
            flags: Vec::new(),
            node: Some(node),
            bodies: Vec::new(),
        };
        self.drafts.entry(owner.clone()).or_insert(Draft { parent: None, word: None, command })
    }

    /// Adds a subcommand from a usage such as `copy <from> [to]`.
    fn subcommand(&mut self, parent: &Owner, own: &Owner, usage: &str, at: At, parser: Parser) -> &mut Command {
        self.draft(parent, at, parser);
        let (arguments, cite) = (self.positionals(usage, at), self.program.cite(at));
        let draft = self.draft(own, at, parser);
        (draft.parent, draft.word) =
            (Some(parent.clone()), Some(usage.split_whitespace().next().unwrap_or_default().to_owned()));
        (draft.command.at, draft.command.node) = (cite, Some(at));
        draft.command.arguments.splice(0..0, arguments);
        &mut draft.command
    }

    fn flag(&self, name: &str, at: At) -> Flag {
        let (aliases, choices) = Default::default();
        Flag {
            name: name.to_owned(),
            aliases,
            at: self.program.cite(at),
            required: false,
            takes_value: None,
            default: None,
            choices,
            description: None,
            node: at,
        }
    }

    fn positionals(&self, usage: &str, at: At) -> Vec<Flag> {
        let words = usage.split_whitespace().filter(|word| word.starts_with(['<', '[']));
        words
            .map(|word| Flag {
                required: word.starts_with('<'),
                ..self.flag(word.trim_matches(['<', '>', '[', ']', '.']), at)
            })
            .collect()
    }

    fn default(&self, flag: &Flag, values: &[Value]) -> Option<Json> {
        shape::constant(self.program, values).filter(|_| !names_a_credential(&flag.name))
    }

    fn body_around(&self, at: At) -> Body {
        Body { file: at.file, id: self.program.ir(at).function_around(at.id) }
    }

    fn unknown(&self, at: At) {
        let shown = self.program.source(at).shown(self.program.own_span(at));
        self.gaps.at(GapKind::Flag, self.program.cite(at), format!("a command or flag is computed: {shown}"));
    }

    fn name(&self, owner: &Owner, depth: usize) -> String {
        let draft = self.drafts.get(owner);
        let word = draft.and_then(|draft| draft.word.as_deref());
        match (owner, draft.and_then(|draft| draft.parent.as_ref()).filter(|_| depth < 8)) {
            (_, Some(parent)) if matches!(word, Some("$0" | "*" | "")) => self.name(parent, depth + 1),
            (_, Some(parent)) => format!("{} {}", self.name(parent, depth + 1), word.unwrap_or("*")),
            (Owner::Made(at) | Owner::Named(at, _), None) => match self.program_of(at.file) {
                Owner::Program(name) if word.is_none() || self.bins.iter().any(|(bin, ..)| *bin == name) => name,
                _ => word.unwrap_or_default().to_owned(),
            },
            (Owner::Program(name), None) => {
                word.filter(|_| self.bins.iter().all(|(bin, ..)| bin != name)).unwrap_or(name).to_owned()
            }
        }
    }

    fn finish(mut self) -> Vec<Command> {
        let names: Vec<_> = self.drafts.keys().map(|owner| self.name(owner, 0)).collect();
        let mut all = BTreeMap::<String, Command>::new();
        for (name, Draft { mut command, .. }) in names.into_iter().zip(std::mem::take(&mut self.drafts).into_values()) {
            if let Some(first) = all.remove(&name) {
                command.flags.splice(0..0, first.flags);
                command.arguments.splice(0..0, first.arguments);
                command.bodies.extend(first.bodies);
                command = Command {
                    description: first.description.or(command.description),
                    at: first.at,
                    node: first.node,
                    parser: first.parser,
                    ..command
                };
            }
            all.insert(name.clone(), Command { name, ..command });
        }
        for &(ref name, file, _) in &self.bins {
            let at = Cite::new(&self.program.modules[file].source.path, 1);
            let is_alias =
                self.bins.iter().any(|(other, own, _)| *own == file && other != name && all.contains_key(other));
            let bare = || Command {
                name: name.clone(),
                at,
                parser: Parser::Unknown,
                description: None,
                arguments: Vec::new(),
                flags: Vec::new(),
                node: None,
                bodies: Vec::new(),
            };
            if !is_alias {
                all.entry(name.clone()).or_insert_with(bare).bodies.push(Body { file, id: None });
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
        required::count(&self, all.values());
        all.into_values().collect()
    }
}

/// A flag may be named in several places, each of which says a part.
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
        (first.aliases, first.required, first.takes_value) =
            (all, first.required || flag.required, first.takes_value.max(flag.takes_value));
        (first.default, first.description) =
            (first.default.take().or(flag.default), first.description.take().or(flag.description));
        first.choices.extend(flag.choices);
    }
}

pub fn all(flow: &Flow, repo: &Repo, gaps: &Gaps) -> Vec<Command> {
    let (program, mut bins) = (flow.program, Vec::new());
    for (folder, manifest) in repo.projects().filter_map(|project| Some((project.folder, project.manifest?))) {
        for (name, file) in &manifest.bins {
            let file = path::join(folder, file);
            // Before a build, only the source of `dist/cli.js` is there.
            let inner = path::below(folder, &file)
                .and_then(|inner| inner.split_once('/'))
                .map(|(_, inner)| inner.rsplit_once('.').map_or(inner, |(stem, _)| stem));
            let sources = inner
                .into_iter()
                .flat_map(|stem| ["ts", "mts", "js"].map(|ending| path::join(folder, &format!("src/{stem}.{ending}"))));
            match [file.clone(), format!("{file}.js")].into_iter().chain(sources).find_map(|file| program.file(&file)) {
                Some(own) => bins.push((name.clone(), own, program.closure(own))),
                None => gaps.in_file(
                    GapKind::Flag,
                    &path::child(folder, "package.json"),
                    format!("the command {name} starts {}, which is no code of the codebase", path::relative(&file)),
                ),
            }
        }
    }
    let mut reader = Reader {
        program,
        flow,
        gaps,
        bins,
        drafts: BTreeMap::new(),
        demands: BTreeSet::new(),
        reached: reach::of_arguments(program),
    };
    let is_parser = |package: &str| matches!(package, "commander" | "@commander-js/extra-typings" | "yargs" | "util");
    program.each_call(is_parser, |call, callee| match callee.package() {
        "yargs" => reader.yargs(call, callee),
        "util" if callee.dotted() == "util.parseArgs" => reader.parse_args(call),
        "util" => {}
        _ => reader.commander(call, callee),
    });
    program.own().for_each(|(file, _)| reader.loops(file));
    program.own().for_each(|(file, _)| reader.lookups(file));
    reader.infer_required();
    reader.finish()
}
