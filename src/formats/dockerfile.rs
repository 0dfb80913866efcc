//! Reads the stages and instructions of a Dockerfile, with their places in the text.
//!
//! The `parse-dockerfile` crate parses the file. This module fills in the defaults of `ARG` and links each stage to the
//! stage that it builds on. Nothing in the file is run.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use parse_dockerfile::{Command, HealthcheckArguments, Instruction};
use regex::{Captures, Regex};

use crate::catalog;
use crate::formats::shell;
use crate::support::path;
use crate::support::text::truncate;

/// The patterns of file names that a Dockerfile may have.
pub const NAMES: [&str; 8] = [
    "Dockerfile",
    "Dockerfile.*",
    "Dockerfile-*",
    "Dockerfile_*",
    "*.Dockerfile",
    "*.dockerfile",
    "dockerfile",
    "Containerfile*",
];

/// Returns whether `file` is named like a Dockerfile, and not like code, notes or a backup beside one.
pub fn is_named(file: &str) -> bool {
    let is_other = ["dockerignore", "md", "bak", "orig", "js", "cjs", "mjs", "jsx", "ts", "mts", "cts", "tsx"]
        .contains(&path::extension(file));
    catalog::matches_file(&NAMES, file) && !is_other
}

/// One instruction, as byte ranges in the text.
pub struct Written {
    pub keyword: Range<usize>,
    /// The text up to the end of the last continuation line, without the body of a heredoc.
    pub arguments: Range<usize>,
    /// The program that the instruction starts, if any. It is `/bin/sh` for the shell form.
    pub program: Option<String>,
}

/// One build stage, which starts at a `FROM` instruction.
#[derive(Debug, PartialEq)]
pub struct Stage {
    pub name: Option<String>,
    pub line: usize,
    /// The base image, with the defaults of `ARG` filled in. A variable without a default stays as it is written.
    pub image: String,
    /// Where the image is written, without any quotes.
    pub span: Range<usize>,
    pub platform: Option<String>,
    /// The index of the earlier stage that `image` names, if it names a stage.
    pub parent: Option<usize>,
    /// The stage's own `USER`, or else that of its parent.
    pub user: Option<String>,
    pub ports: Vec<String>,
}

/// Fills in `$NAME`, `${NAME}`, `${NAME:-default}` and `${NAME:+other}`.
fn expand(text: &str, arguments: &BTreeMap<String, String>) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$(?:([0-9A-Za-z_]+)|\{([0-9A-Za-z_]+)(?::?([-+])([^{}]*))?\})").expect("the pattern is valid")
    });
    let mut room = crate::limits::PATH_BYTES;
    let fill = |found: &Captures| {
        let value = found.get(1).or(found.get(2)).and_then(|name| arguments.get(name.as_str()));
        let filled = match (found.get(3).map(|sign| sign.as_str()), value.filter(|value| !value.is_empty())) {
            (Some("-"), None) | (Some("+"), Some(_)) => &found[4],
            (Some("+"), None) => "",
            _ => value.map_or(&found[0], String::as_str),
        };
        // Arguments that repeat each other would grow without bound.
        let Some(left) = room.checked_sub(filled.len()) else { return found[0].to_owned() };
        room = left;
        filled.to_owned()
    };
    VARIABLE.replace_all(text, fill).into_owned()
}

/// Returns the stages in order, or the number of the line at which parsing failed.
pub fn stages(text: &str) -> Result<Vec<Stage>, usize> {
    let file = parse_dockerfile::parse(text).map_err(|error| error.line())?;
    let mut arguments = BTreeMap::new();
    for word in file.global_args().flat_map(|argument| shell::commands(&argument.arguments.value)).flatten() {
        if let Some((name, value)) = word.split_once('=') {
            arguments.insert(name.to_owned(), expand(value, &arguments));
        }
    }
    let mut stages = Vec::<Stage>::new();
    let mut by_name = BTreeMap::new();
    let (mut offset, mut line) = (0, 1);
    for stage in file.stages() {
        let from = stage.from;
        line += text[offset..from.from.span.start].matches('\n').count();
        offset = from.from.span.start;
        let image = expand(from.image.value.trim_matches(['"', '\'']), &arguments);
        let parent: Option<usize> = by_name.get(&image.to_lowercase()).copied();
        let (mut user, mut ports) =
            parent.map(|parent| (stages[parent].user.clone(), stages[parent].ports.clone())).unwrap_or_default();
        for instruction in stage.instructions {
            match instruction {
                Instruction::User(named) => user = Some(truncate(&named.arguments.value, 200).to_owned()),
                Instruction::Expose(listed) => {
                    ports.extend(listed.arguments.iter().map(|port| truncate(&port.value, 40).to_owned()));
                }
                _ => {}
            }
        }
        // Each later stage may inherit the ports, so their number is bounded.
        ports.truncate(100);
        let name = from.as_.as_ref().map(|(_, name)| name.value.to_string());
        if let Some(name) = &name {
            by_name.insert(name.to_lowercase(), stages.len());
        }
        let platform =
            from.options.iter().find(|flag| flag.name.value == "platform").and_then(|flag| flag.value.as_ref());
        stages.push(Stage {
            name,
            line,
            span: unquoted(text, from.image.span.clone()),
            image,
            platform: platform.map(|value| expand(&value.value, &arguments)),
            parent,
            user,
            ports,
        });
    }
    Ok(stages)
}

/// Returns the instructions in order, or the number of the line at which parsing failed.
pub fn instructions(text: &str) -> Result<Vec<Written>, usize> {
    let file = parse_dockerfile::parse(text).map_err(|error| error.line())?;
    let escape = file.parser_directives.escape.as_ref().map_or('\\', |escape| escape.value.value);
    let written = |instruction: &Instruction| {
        let (keyword, command) = match instruction {
            Instruction::Run(parsed) => (&parsed.run, Some(&parsed.arguments)),
            Instruction::Cmd(parsed) => (&parsed.cmd, Some(&parsed.arguments)),
            Instruction::Entrypoint(parsed) => (&parsed.entrypoint, Some(&parsed.arguments)),
            Instruction::Healthcheck(parsed) => match &parsed.arguments {
                HealthcheckArguments::Cmd { arguments, .. } => (&parsed.healthcheck, Some(arguments)),
                _ => (&parsed.healthcheck, None),
            },
            Instruction::Add(parsed) => (&parsed.add, None),
            Instruction::Arg(parsed) => (&parsed.arg, None),
            Instruction::Copy(parsed) => (&parsed.copy, None),
            Instruction::Env(parsed) => (&parsed.env, None),
            Instruction::Expose(parsed) => (&parsed.expose, None),
            Instruction::From(parsed) => (&parsed.from, None),
            Instruction::Label(parsed) => (&parsed.label, None),
            Instruction::Maintainer(parsed) => (&parsed.maintainer, None),
            Instruction::Onbuild(parsed) => (&parsed.onbuild, None),
            Instruction::Shell(parsed) => (&parsed.shell, None),
            Instruction::Stopsignal(parsed) => (&parsed.stopsignal, None),
            Instruction::User(parsed) => (&parsed.user, None),
            Instruction::Volume(parsed) => (&parsed.volume, None),
            Instruction::Workdir(parsed) => (&parsed.workdir, None),
            _ => return None,
        };
        let (start, mut end) = (keyword.span.end, keyword.span.end);
        for line in text[start..].split_inclusive('\n') {
            let is_blank_or_comment = end > start && (line.trim().is_empty() || line.trim_start().starts_with('#'));
            end += line.len();
            if !is_blank_or_comment && !line.trim_end().ends_with(escape) {
                break;
            }
        }
        let program = command.and_then(|command| match command {
            Command::Exec(words) => words.value.first().map(|word| word.value.to_string()),
            _ => Some("/bin/sh".to_owned()),
        });
        Some(Written { keyword: keyword.span.clone(), arguments: start..end, program })
    };
    Ok(file.instructions.iter().filter_map(written).collect())
}

/// Returns `span` without the quotes around its text, if it has any.
fn unquoted(text: &str, span: Range<usize>) -> Range<usize> {
    let is_quoted = matches!(text[span.clone()].as_bytes(), [b'"', .., b'"'] | [b'\'', .., b'\'']);
    if is_quoted { span.start + 1..span.end - 1 } else { span }
}

/// Returns the name of each `ARG` before the first stage that has a default, and the span of that default.
pub fn defaults(text: &str) -> Vec<(&str, Range<usize>)> {
    static DEFAULT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([0-9A-Za-z_]+)=("[^"]*"|'[^']*'|\S*)"#).expect("the pattern is valid"));
    let Ok(file) = parse_dockerfile::parse(text) else { return Vec::new() };
    let mut all = Vec::new();
    for Range { start, end } in file.global_args().map(|argument| argument.arguments.span.clone()) {
        for (name, value) in DEFAULT.captures_iter(&text[start..end]).filter_map(|found| found.get(1).zip(found.get(2)))
        {
            all.push((name.as_str(), unquoted(text, start + value.start()..start + value.end())));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_stages_continuations_and_heredocs_are_understood() {
        let text = "ARG V=20 OS=\"slim\"\nARG BASE=node:$V\nARG OPEN\nfrom --platform=$P \\\n  ${BASE}-${OS:-x}${OPEN:+y} as Build\nUSER node\nEXPOSE 80\nRUN <<E\nFROM no\nE\nFROM build\nFROM $OPEN/a\n";
        let stages = stages(text).unwrap();
        let found: Vec<_> = stages
            .iter()
            .map(|stage| (stage.line, stage.image.as_str(), stage.parent, stage.user.as_deref()))
            .collect();
        assert_eq!(
            found,
            [
                (4, "node:20-slim", None, Some("node")),
                (11, "build", Some(0), Some("node")),
                (12, "$OPEN/a", None, None)
            ]
        );
        assert_eq!((stages[0].platform.as_deref(), &stages[1].ports[..]), (Some("$P"), &["80".to_owned()][..]));
    }
}
