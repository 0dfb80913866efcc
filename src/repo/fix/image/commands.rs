//! Predicts which instructions of a Dockerfile will fail on the new image, because it lacks a shell, a program or a user.

use std::collections::BTreeSet;

use super::dockerfiles::Dockerfile;
use super::reference::Reference;
use super::rewrite::has_keyword;
use crate::formats::dockerfile::{self, Written};
use crate::formats::shell;
use crate::limits;
use crate::record::Code;
use crate::repo::checkout::Repo;
use crate::support::{path, text};

/// What the instructions so far have added to the image, in one stage and those that it builds on.
#[derive(Clone, Default)]
struct Added {
    /// The words of the commands that install packages or make users, and the names of the files that are copied.
    names: BTreeSet<String>,
    has_shell: bool,
}

/// One stage while it is read.
struct Checker<'c> {
    image: &'c Reference,
    repo: &'c Repo,
    added: Added,
    has_entrypoint: bool,
}

/// Returns the commands in the arguments of an instruction, which are a JSON array or a line of shell.
fn commands(arguments: &str) -> Vec<Vec<String>> {
    let joined = arguments.replace("\r\n", "\n").replace("\\\n", " ");
    // The instruction's own options come first, as in `RUN --mount=…` and `HEALTHCHECK --interval=5s CMD`.
    let mut rest = joined.trim();
    while rest.starts_with("--") || rest.starts_with("CMD ") || rest.starts_with("<<") {
        rest = rest.split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
    }
    let Ok(words) = serde_json::from_str::<Vec<String>>(rest.lines().next().unwrap_or_default()) else {
        return shell::commands(rest);
    };
    match &words[..] {
        [_, option, script] if option == "-c" => [vec![words.clone()], shell::commands(script)].concat(),
        _ => vec![words],
    }
}

impl Checker<'_> {
    /// Returns whether a command starts a script of the repository that asks for bash in its first line.
    fn starts_bash_script(&self, program: &str) -> bool {
        let named = self.repo.sources().iter().filter(|file| {
            program.contains('/') && path::name(file) == path::name(program)
                || program.ends_with(".sh") && path::name(file) == program
        });
        let mut contents = named.filter_map(|file| {
            self.repo.tree.read(self.repo.tree.file(file)?, limits::DOCKERFILE_BYTES, Code::FileTooLarge).ok()
        });
        contents.any(|bytes| {
            text::decode(&bytes).lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("bash"))
        })
    }

    /// Notes what a command adds, and says what the image lacks for it.
    fn check_command(&mut self, words: &[String]) -> Option<String> {
        let is_prefix = |word: &&String| {
            word.contains('=') || matches!(&***word, "sudo" | "exec" | "env" | "then" | "do" | "else" | "if")
        };
        let words: Vec<_> = words.iter().skip_while(is_prefix).map(String::as_str).collect();
        let (first, arguments) = words.split_first()?;
        let program = if self.starts_bash_script(first) { "bash" } else { path::name(first) };
        if matches!(
            program,
            "apk" | "apt" | "apt-get" | "yum" | "dnf" | "microdnf" | "adduser" | "useradd" | "addgroup" | "groupadd"
        ) {
            // A package may be pinned, as in `bash=5.2`.
            self.added
                .names
                .extend(arguments.iter().filter_map(|word| word.split(['=', '~']).next()).map(str::to_owned));
        }
        let family = self.image.family()?;
        if let Some(packages) = family.lacks.get(program)
            && !packages.iter().map(String::as_str).chain([program]).any(|name| self.added.names.contains(name))
        {
            return Some(match packages.first() {
                Some(package) => {
                    format!("uses {program}, which {} lacks; install {package} first, or do without it", family.name)
                }
                None => format!("uses {program}, which is another distribution's; use the image's own program"),
            });
        }
        let is_given = |option: &&String| {
            let is_among_letters = |word: &str| {
                !word.starts_with("--") && word.starts_with('-') && option.len() == 2 && word.contains(&option[1..])
            };
            arguments.iter().any(|word| word.split('=').next() == Some(option) || is_among_letters(word))
        };
        let option = family.refuses.get(program)?.iter().find(is_given)?;
        Some(format!(
            "gives {program} the option {option}, which that of {} does not take; rewrite its options",
            family.name
        ))
    }

    /// Says whether the image lacks the user in `name`, `name:group` or a number.
    fn check_user(&self, owner: &str) -> Option<String> {
        let user = owner.trim_matches(['"', '\'']).split(':').next()?;
        let is_named = user.starts_with(char::is_alphabetic) && !user.contains('$');
        let is_added = self.added.names.contains(user) || self.added.names.contains("passwd");
        (is_named && !is_added && self.image.lacks_user(user)).then(|| {
            format!(
                "names the user {user}, whom the image lacks; make that user, or use one of the image's or a number"
            )
        })
    }

    /// Returns why an instruction would fail, if it would. `arguments` is its text after the keyword.
    fn check(&mut self, keyword: &str, instruction: &Written, arguments: &str) -> Option<String> {
        let image = self.image;
        self.added.has_shell |= keyword == "SHELL";
        match (keyword, instruction.program.as_deref().map(path::name)) {
            ("USER", _) => self.check_user(arguments.split_whitespace().next()?),
            ("COPY" | "ADD", _) => {
                let words = arguments.split_whitespace();
                self.added
                    .names
                    .extend(words.clone().filter(|word| word.starts_with('/')).map(|word| path::name(word).to_owned()));
                self.check_user(words.clone().find_map(|word| word.strip_prefix("--chown="))?)
            }
            (_, Some("sh" | "bash" | "ash")) if image.has_no_shell() && !self.added.has_shell => Some(
                "needs a shell, which the image lacks; write it as a JSON array, or do it in an earlier stage".into(),
            ),
            (_, Some("npm" | "npx" | "yarn" | "pnpm")) if image.has_no_shell() => {
                Some("starts a package manager, which the image lacks; start the file itself".into())
            }
            (_, Some(script)) if image.has_no_shell() && script.ends_with(".sh") => {
                Some("starts a shell script, and the image has no shell; start Node itself".into())
            }
            ("CMD", Some("node")) if image.starts_node() && !self.has_entrypoint => {
                Some("names node, which is the image's ENTRYPOINT already; give only the file".into())
            }
            ("SHELL", _) | (_, Some(_)) => {
                // Every command is looked at, because a later one may add what the next instruction needs.
                let problems: Vec<_> =
                    commands(arguments).iter().filter_map(|words| self.check_command(words)).collect();
                problems.into_iter().next()
            }
            _ => None,
        }
    }
}

/// Returns a warning for each instruction that would fail on the new image.
pub fn warnings(file: &Dockerfile, image: &Reference, repo: &Repo) -> Vec<String> {
    let text = text::decode(&file.bytes);
    let instructions = dockerfile::instructions(&text).unwrap_or_default();
    let is = |instruction: &Written, keyword: &str| has_keyword(&text, instruction, keyword);
    let (mut warnings, mut added_by_stage) = (Vec::new(), Vec::<Added>::new());
    // `line` is the number of the line at the offset `counted`.
    let (mut counted, mut line) = (0, 1);
    let stages = instructions.chunk_by(|_, next| !is(next, "from")).filter(|stage| is(&stage[0], "from"));
    for (index, (stage, parsed)) in stages.zip(&file.stages).enumerate() {
        let added = parsed.parent.map(|parent| added_by_stage[parent].clone()).unwrap_or_default();
        let has_entrypoint = stage.iter().any(|instruction| is(instruction, "entrypoint"));
        let mut checker = Checker { image, repo, added, has_entrypoint };
        for (position, instruction) in stage.iter().enumerate().filter(|_| file.is_on_new_image(index)) {
            line += text[counted..instruction.keyword.start].matches('\n').count();
            counted = instruction.keyword.start;
            let mut arguments = &text[instruction.arguments.clone()];
            // The body of a here-document lasts until the next instruction.
            if arguments.trim_start().starts_with("<<") {
                let end = stage.get(position + 1).map_or(text.len(), |next| next.keyword.start);
                arguments = text[instruction.arguments.start..end].split("\nFROM ").next().unwrap_or_default();
            }
            let keyword = text[instruction.keyword.clone()].to_uppercase();
            if let Some(problem) = checker.check(&keyword, instruction, arguments) {
                warnings.push(format!("{}:{line}: on {image}, this {keyword} {problem}", file.file));
            }
        }
        added_by_stage.push(checker.added);
    }
    warnings
}
