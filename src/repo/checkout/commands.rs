//! What a line of shell is for, as far as its words tell.

use std::collections::BTreeSet;

use crate::catalog::{self, REPOSITORY};
use crate::formats::document::Entries;
use crate::formats::manifest::script;
use crate::support::path;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Purposes {
    pub test: bool,
    pub lint: bool,
    pub image: bool,
    /// A variable names the program or the task.
    pub computed: bool,
}

/// Each command of a line from its program on, and also what a package manager is asked to run, as in `yarn jest`.
fn invocations(line: &str) -> Vec<Vec<String>> {
    let mut all = Vec::new();
    for words in script::commands(line) {
        let words = script::unwrapped(&words);
        let is_runner =
            words.first().is_some_and(|program| catalog::lists(&REPOSITORY.commands.runners, path::name(program)));
        // The command in a container follows any number of options and an image.
        let in_container =
            words.first().is_some_and(|program| matches!(path::name(program), "docker" | "docker-compose" | "podman"))
                && words.iter().any(|word| word == "run" || word == "exec");
        let starts: Vec<_> = match () {
            () if is_runner => tasks(words).take(3).collect(),
            () if in_container => (3..words.len().min(64)).collect(),
            () => Vec::new(),
        };
        all.extend(
            [0].into_iter().chain(starts).map(|start| words[start..].to_vec()).filter(|words| !words.is_empty()),
        );
    }
    all
}

/// The places of the words that may name a runner's task.
fn tasks(words: &[String]) -> impl Iterator<Item = usize> {
    let rules = &REPOSITORY.commands;
    let plain = (1..words.len()).filter(|&at| {
        !catalog::lists(&rules.valued, &words[at - 1]) && !words[at].starts_with('-')
            || words[at].starts_with("--target")
    });
    let is_manager = matches!(path::name(&words[0]), "npm" | "pnpm" | "yarn" | "bun");
    let installs = is_manager && plain.clone().next().is_some_and(|at| catalog::lists(&rules.installs, &words[at]));
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    plain.filter(move |&at| !installs && at < end)
}

fn has_phrase(words: &[String], phrases: &[String]) -> bool {
    phrases.iter().any(|phrase| {
        let (mut wanted, mut rest) =
            (phrase.split(' '), words[1..].iter().map(|word| word.split('=').next().unwrap_or(word)));
        // `jest@29` is jest, as npx takes it.
        wanted.next() == path::name(&words[0]).split('@').next() && wanted.all(|wanted| rest.any(|word| word == wanted))
    })
}

/// Whether a line runs one of the phrases itself.
pub fn says(line: &str, phrases: &[String]) -> bool {
    invocations(line).iter().any(|words| has_phrase(words, phrases))
}

/// What a line does, itself or through the project's scripts that it runs.
pub fn purposes(line: &str, scripts: &Entries<String>) -> Purposes {
    const MOST_SCRIPTS: usize = 32;
    let (rules, mut found) = (&REPOSITORY.commands, Purposes::default());
    let (mut pending, mut seen) = (vec![line], BTreeSet::new());
    for words in script::commands(line) {
        let words = script::unwrapped(&words);
        let is_runner = words.first().is_some_and(|program| catalog::lists(&rules.runners, path::name(program)));
        let named =
            if is_runner { tasks(words).map(|at| &words[at]).find(|word| *word != "run") } else { words.first() };
        found.computed |= named.is_some_and(|word| word.starts_with('$') && !word.contains(['/', '=']))
            && words.get(1).is_none_or(|word| word != "=");
    }
    while let Some(line) = pending.pop() {
        for words in invocations(line) {
            let is_runner = catalog::lists(&rules.runners, path::name(&words[0]));
            let names: Vec<_> =
                tasks(&words).filter(|_| is_runner).flat_map(|at| words[at].split([',', '='])).collect();
            let does = |purpose: &catalog::Purpose| {
                has_phrase(&words, &purpose.phrases) || names.iter().any(|name| catalog::lists(&purpose.tasks, name))
            };
            found.test |=
                does(&rules.test) || REPOSITORY.test_framework.iter().any(|tool| has_phrase(&words, &tool.phrases));
            found.lint |= does(&rules.lint);
            found.image |= does(&rules.image);
            let called = names.iter().filter_map(|name| scripts.get(name)).map(String::as_str);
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
            ("/kaniko/executor --context=.", "i"),
            ("npm install jest eslint", ""),
            ("npm ci && npx playwright install", ""),
            ("pnpm --filter test build -- test", ""),
            ("echo npm test; test -f a; docker push a", ""),
        ] {
            let Purposes { test, lint, image, computed } = purposes(line, &scripts);
            let found: String = [(test, 't'), (lint, 'l'), (image, 'i'), (computed, '?')]
                .iter()
                .filter(|(is, _)| *is)
                .map(|(_, letter)| letter)
                .collect();
            assert_eq!(found, expected, "{line}");
        }
    }
}
