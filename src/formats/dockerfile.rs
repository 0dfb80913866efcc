//! A Dockerfile's stages and the images that they start from. Nothing in it is run.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use parse_dockerfile::{Command, HealthcheckArguments, Instruction};
use regex::{Captures, Regex};

use crate::catalog;
use crate::formats::manifest::script;
use crate::support::path;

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

pub fn is_named(file: &str) -> bool {
    let is_other = ["dockerignore", "md", "bak", "orig", "js", "cjs", "mjs", "jsx", "ts", "mts", "cts", "tsx"]
        .contains(&path::extension(file));
    catalog::names(&NAMES, file) && !is_other
}

/// An instruction, by its places in the text.
pub struct Written {
    pub keyword: Range<usize>,
    /// Up to the end of its last continuation, without a heredoc's body.
    pub arguments: Range<usize>,
    /// The program that it starts, where it starts one: `/bin/sh` for the shell form.
    pub program: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Stage {
    pub name: Option<String>,
    pub line: usize,
    /// With the defaults of `ARG` filled in. A variable without one stays as it is written.
    pub image: String,
    /// Where the image is written, without any quotes.
    pub span: Range<usize>,
    pub platform: Option<String>,
    /// The earlier stage that `image` names, if it is no image.
    pub parent: Option<usize>,
    /// Its own, or else those of its parent.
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
        room.checked_sub(filled.len())
            .map_or(&found[0], |left| {
                room = left;
                filled
            })
            .to_owned()
    };
    VARIABLE.replace_all(text, fill).into_owned()
}

/// The stages in order, or else the line at which the text is no Dockerfile.
pub fn stages(text: &str) -> Result<Vec<Stage>, usize> {
    let file = parse_dockerfile::parse(text).map_err(|error| error.line())?;
    let mut arguments = BTreeMap::new();
    for word in file.global_args().flat_map(|argument| script::commands(&argument.arguments.value)).flatten() {
        if let Some((name, value)) = word.split_once('=') {
            arguments.insert(name.to_owned(), expand(value, &arguments));
        }
    }
    let (mut stages, mut named, mut place) = (Vec::<Stage>::new(), BTreeMap::new(), (0, 1));
    for stage in file.stages() {
        let (from, start) = (stage.from, stage.from.from.span.start);
        place = (start, place.1 + text[place.0..start].matches('\n').count());
        let image = expand(from.image.value.trim_matches(['"', '\'']), &arguments);
        let parent: Option<usize> = named.get(&image.to_lowercase()).copied();
        let (mut user, mut ports) =
            parent.map(|parent| (stages[parent].user.clone(), stages[parent].ports.clone())).unwrap_or_default();
        for instruction in stage.instructions {
            match instruction {
                Instruction::User(named) => {
                    user = Some(crate::support::text::cut(&named.arguments.value, 200).to_owned())
                }
                Instruction::Expose(listed) => ports
                    .extend(listed.arguments.iter().map(|port| crate::support::text::cut(&port.value, 40).to_owned())),
                _ => {}
            }
        }
        // Each later stage may inherit them.
        ports.truncate(100);
        let name = from.as_.as_ref().map(|(_, name)| name.value.to_string());
        named.extend(name.as_ref().map(|name| (name.to_lowercase(), stages.len())));
        let platform =
            from.options.iter().find(|flag| flag.name.value == "platform").and_then(|flag| flag.value.as_ref());
        stages.push(Stage {
            name,
            line: place.1,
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

/// Each instruction in order, or else the line at which the text is no Dockerfile.
pub fn instructions(text: &str) -> Result<Vec<Written>, usize> {
    let file = parse_dockerfile::parse(text).map_err(|error| error.line())?;
    let escape = file.parser_directives.escape.as_ref().map_or('\\', |escape| escape.value.value);
    let written = |instruction: &Instruction| {
        let (keyword, command) = match instruction {
            Instruction::Run(it) => (&it.run, Some(&it.arguments)),
            Instruction::Cmd(it) => (&it.cmd, Some(&it.arguments)),
            Instruction::Entrypoint(it) => (&it.entrypoint, Some(&it.arguments)),
            Instruction::Healthcheck(it) => (
                &it.healthcheck,
                if let HealthcheckArguments::Cmd { arguments, .. } = &it.arguments { Some(arguments) } else { None },
            ),
            Instruction::Add(it) => (&it.add, None),
            Instruction::Arg(it) => (&it.arg, None),
            Instruction::Copy(it) => (&it.copy, None),
            Instruction::Env(it) => (&it.env, None),
            Instruction::Expose(it) => (&it.expose, None),
            Instruction::From(it) => (&it.from, None),
            Instruction::Label(it) => (&it.label, None),
            Instruction::Maintainer(it) => (&it.maintainer, None),
            Instruction::Onbuild(it) => (&it.onbuild, None),
            Instruction::Shell(it) => (&it.shell, None),
            Instruction::Stopsignal(it) => (&it.stopsignal, None),
            Instruction::User(it) => (&it.user, None),
            Instruction::Volume(it) => (&it.volume, None),
            Instruction::Workdir(it) => (&it.workdir, None),
            _ => return None,
        };
        let (start, mut end) = (keyword.span.end, keyword.span.end);
        for line in text[start..].split_inclusive('\n') {
            let is_between = end > start && (line.trim().is_empty() || line.trim_start().starts_with('#'));
            end += line.len();
            if !is_between && !line.trim_end().ends_with(escape) {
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

fn unquoted(text: &str, span: Range<usize>) -> Range<usize> {
    let is_quoted = span.len() > 1
        && ['"', '\'']
            .iter()
            .any(|&quote| text[span.clone()].starts_with(quote) && text[span.clone()].ends_with(quote));
    if is_quoted { span.start + 1..span.end - 1 } else { span }
}

/// Each `ARG` before the first stage that has a default, with where that is written.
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
