//! Tells whether a line of shell runs tests, lints, or builds an image, as far as its words show.
//!
//! The catalog has the vocabulary. A *runner* is a program such as `npm` or `make` that runs the *task* which its
//! arguments name. A *phrase* is a program with the arguments that it must have, such as `docker build`.

use std::collections::BTreeSet;

use crate::catalog::{self, REPOSITORY};
use crate::formats::document::Entries;
use crate::formats::manifest::script;
use crate::support::path;

/// What a line of shell does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Purposes {
    pub test: bool,
    pub lint: bool,
    /// Whether it builds a container image.
    pub image: bool,
    /// Whether it starts the services of a Compose file.
    pub compose: bool,
    /// Whether it runs a shell file, or a task whose name speaks of images, and what that does is not read.
    pub opaque: bool,
    /// Whether a variable names the program or the task, so that the line may do more.
    pub computed: bool,
}

/// Returns whether the program of a command is a runner.
fn is_runner(words: &[String]) -> bool {
    words.first().is_some_and(|program| catalog::matches_any(&REPOSITORY.commands.runners, path::name(program)))
}

/// Returns the words of each command in a line, from its program on. None of the lists is empty.
///
/// A command that another one may start is returned too, so `yarn jest` also gives `jest`.
fn invocations(line: &str) -> Vec<Vec<String>> {
    let mut invocations = Vec::new();
    for words in script::commands(line) {
        let words = script::unwrapped(&words);
        let Some(program) = words.first() else { continue };
        let is_container_tool = matches!(path::name(program), "docker" | "docker-compose" | "podman");
        let mut starts = vec![0];
        if is_runner(words) {
            starts.extend(task_positions(words).into_iter().take(3));
        } else if is_container_tool && words.iter().any(|word| word == "run" || word == "exec") {
            // The command in a container follows any number of options and an image, so every start is tried.
            starts.extend(3..words.len().min(64));
        }
        invocations.extend(starts.into_iter().map(|start| words[start..].to_vec()));
    }
    invocations
}

/// Returns the positions of the words that may name a task. There are none unless the program is a runner.
fn task_positions(words: &[String]) -> Vec<usize> {
    if !is_runner(words) {
        return Vec::new();
    }
    let rules = &REPOSITORY.commands;
    let is_operand = |at: usize| !words[at].starts_with('-') && !catalog::matches_any(&rules.valued, &words[at - 1]);
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    // Nx names its tasks in an option, as in `--targets=lint,test`.
    let positions: Vec<_> = (1..end).filter(|&at| is_operand(at) || words[at].starts_with("--target")).collect();
    // The words after `npm install` are packages.
    let is_manager = matches!(path::name(&words[0]), "npm" | "pnpm" | "yarn" | "bun");
    let installs = is_manager && positions.first().is_some_and(|&at| catalog::matches_any(&rules.installs, &words[at]));
    if installs { Vec::new() } else { positions }
}

/// Returns whether a command has the program of one of the phrases, and that phrase's other words in order.
fn matches_phrase(words: &[String], phrases: &[String]) -> bool {
    // `jest@29` is jest, as npx takes it.
    let program = path::name(&words[0]).split('@').next();
    phrases.iter().any(|phrase| {
        let mut wanted = phrase.split(' ');
        let mut arguments = words[1..].iter().map(|word| word.split('=').next().unwrap_or(word));
        wanted.next() == program && wanted.all(|wanted| arguments.any(|argument| argument == wanted))
    })
}

/// Returns whether a variable names the program of a command, or the task of a runner.
fn is_computed(words: &[String]) -> bool {
    let mut tasks = task_positions(words).into_iter().map(|at| &words[at]);
    let name = if is_runner(words) { tasks.find(|word| *word != "run") } else { words.first() };
    // `$HOME/bin/a` still has a known name, and `$a = 1` is an assignment in PowerShell.
    name.is_some_and(|name| name.starts_with('$') && !name.contains(['/', '=']))
        && words.get(1).is_none_or(|word| word != "=")
}

/// Returns whether a line runs one of the phrases. The project's scripts are not followed.
pub fn runs_any(line: &str, phrases: &[String]) -> bool {
    invocations(line).iter().any(|words| matches_phrase(words, phrases))
}

/// Returns what a line does, itself or through those of the project's `scripts` that it runs.
pub fn purposes(line: &str, scripts: &Entries<String>) -> Purposes {
    const MOST_SCRIPTS: usize = 32;
    let rules = &REPOSITORY.commands;
    let computed = script::commands(line).into_iter().any(|words| is_computed(script::unwrapped(&words)));
    let mut found = Purposes { computed, ..Purposes::default() };
    let mut pending = vec![line];
    let mut seen = BTreeSet::new();
    while let Some(line) = pending.pop() {
        for words in invocations(line) {
            let tasks: Vec<_> = task_positions(&words).iter().flat_map(|&at| words[at].split([',', '='])).collect();
            let serves = |purpose: &catalog::Purpose| {
                matches_phrase(&words, &purpose.phrases)
                    || tasks.iter().any(|task| catalog::matches_any(&purpose.tasks, task))
            };
            let runs_framework = REPOSITORY.test_framework.iter().any(|tool| matches_phrase(&words, &tool.phrases));
            found.test |= serves(&rules.test) || runs_framework;
            found.lint |= serves(&rules.lint);
            found.image |= serves(&rules.image);
            found.compose |= matches_phrase(&words, &rules.compose) && !words.iter().any(|word| word == "--no-build");
            let names_image = |task: &&str| {
                scripts.get(task).is_none() && ["docker", "image", "container"].iter().any(|word| task.contains(word))
            };
            found.opaque |= words.iter().take(2).any(|word| word.ends_with(".sh")) || tasks.iter().any(names_image);
            let called = tasks.iter().filter_map(|task| scripts.get(task)).map(String::as_str);
            pending.extend(called.filter(|script| seen.len() < MOST_SCRIPTS && seen.insert(*script)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_told_by_its_program_its_task_or_the_script_behind_it() {
        let scripts = [
            ("verify", "tsc && npm run check"),
            ("check", "eslint . && npm run verify"),
            ("ship", "docker buildx build ."),
        ];
        let scripts = Entries(scripts.map(|(name, line)| (name.to_owned(), line.to_owned())).into());
        for (line, expected) in [
            ("npm test", "t"),
            ("CI=1 xvfb-run -a npx playwright test", "t"),
            ("pnpm --filter api exec vitest run", "t"),
            ("yarn workspace api jest", "t"),
            ("npx nx run-many --targets=lint,test", "tl"),
            ("cd api && go test ./... ; npm run verify", "tl"),
            ("node --import tsx --test", "t"),
            ("yarn ship", "i"),
            ("docker compose run --rm app npm test", "t"),
            ("npm run ${{ matrix.task }}", "?"),
            ("$CMD", "?"),
            ("npm test -- $FLAGS; $HOME/bin/a; X=$(date)", "t"),
            ("docker compose -f ci.yml up --build -d", "i"),
            ("docker-compose run --build app true", "i"),
            ("/kaniko/executor --context=.", "i"),
            ("npm install jest eslint", ""),
            ("npm ci && npx playwright install", ""),
            ("pnpm --filter test build -- test", ""),
            ("echo npm test; test -f a; docker push a", ""),
        ] {
            let Purposes { test, lint, image, computed, .. } = purposes(line, &scripts);
            let found: String = [(test, 't'), (lint, 'l'), (image, 'i'), (computed, '?')]
                .iter()
                .filter(|(is, _)| *is)
                .map(|(_, letter)| letter)
                .collect();
            assert_eq!(found, expected, "{line}");
        }
    }
}
