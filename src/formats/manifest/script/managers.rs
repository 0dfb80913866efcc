//! Reads the arguments of package managers, and of the programs that run several scripts.

use super::reader::{Reader, without_dashes};
use super::{Action, Call, Manager, Task};
use crate::catalog::{Program, ProgramRole};

impl Reader {
    pub(super) fn call(&mut self, manager: Manager, task: Task) {
        let (workspaces, ignores_hooks) = (self.workspaces.clone(), self.ignores_hooks);
        self.found.push(Action::Manager(Call { manager, workspaces, task, ignores_hooks }));
    }

    /// Notes an install, given the words after its verb. One that names packages runs no script of the project.
    pub(super) fn install(&mut self, manager: Manager, program: &Program, mut words: &[String]) {
        self.skip_options(program, &mut words);
        if words.is_empty() {
            self.call(manager, Task::Install);
        }
    }

    pub(super) fn manager(&mut self, program: &Program, words: &[String]) {
        if program.is("pnpm") {
            return self.pnpm_or_yarn(Manager::Pnpm, program, words);
        }
        if program.is("yarn") {
            return self.pnpm_or_yarn(Manager::Yarn, program, words);
        }
        let operands = self.operands(program, words);
        let [verb, rest @ ..] = &operands[..] else { return };
        if !program.is("npm") {
            // Turborepo and Lerna run a script in every workspace, unless some are selected.
            if self.workspaces.is_empty() {
                self.workspaces.push("*".to_owned());
            }
            let name = if verb == "run" { rest.first() } else { Some(verb) };
            return self.call(Manager::Npm, Task::Script(name.cloned().unwrap_or_default(), Vec::new()));
        }
        let task = match (verb.as_str(), rest) {
            ("run" | "run-script" | "rum" | "urn", [name, rest @ ..]) => Task::Script(name.clone(), rest.to_vec()),
            ("start" | "stop" | "restart" | "test", _) => Task::Script(verb.clone(), rest.to_vec()),
            ("t" | "tst", _) => Task::Script("test".to_owned(), rest.to_vec()),
            ("exec" | "x", _) => Task::Exec(rest.to_vec()),
            ("install" | "i" | "ci" | "clean-install", []) => Task::Install,
            _ => return,
        };
        self.call(Manager::Npm, task);
    }

    /// Returns the words that are no options, for a program that takes its options from anywhere before a `--`.
    fn operands(&mut self, program: &Program, mut words: &[String]) -> Vec<String> {
        let mut operands = Vec::new();
        loop {
            self.skip_options(program, &mut words);
            match words {
                [] => return operands,
                [dashes, rest @ ..] if dashes == "--" => return [&operands, rest].concat(),
                [word, rest @ ..] => {
                    operands.push(word.clone());
                    words = rest;
                }
            }
        }
    }

    /// Reads the arguments of pnpm or Yarn. Both give all words after the name of a script to that script.
    fn pnpm_or_yarn(&mut self, manager: Manager, program: &Program, mut words: &[String]) {
        let mut has_run = false;
        let task = loop {
            if let Some(option) = self.option(program, &mut words) {
                if matches!(option.name, "-v" | "--version" | "-h" | "--help") {
                    return;
                }
                continue;
            }
            let [verb, rest @ ..] = words else {
                // Yarn without a command installs.
                if manager == Manager::Yarn && !has_run {
                    break Task::Install;
                }
                return;
            };
            words = rest;
            match (verb.as_str(), rest) {
                _ if has_run => break Task::Script(verb.clone(), without_dashes(rest)),
                ("run" | "run-script", _) => has_run = true,
                ("workspace", [name, rest @ ..]) => {
                    self.workspaces.push(name.clone());
                    words = rest;
                }
                ("workspaces", [next, after @ ..]) if next == "foreach" || next == "run" => {
                    words = if next == "foreach" { after } else { rest };
                    self.skip_options(program, &mut words);
                    if self.workspaces.is_empty() {
                        self.workspaces.push("*".to_owned());
                    }
                }
                ("install" | "i", _) => return self.install(manager, program, rest),
                ("exec" | "dlx", _) => {
                    self.skip_options(program, &mut words);
                    break Task::Exec(without_dashes(words));
                }
                _ if program.builtin.contains(verb) => return,
                _ => break Task::Script(verb.clone(), without_dashes(rest)),
            }
        };
        self.call(manager, task);
    }

    /// Notes the lines that `concurrently` runs, or the scripts that `npm-run-all` does.
    pub(super) fn task_list(&mut self, program: &Program, words: &[String]) {
        for operand in self.operands(program, words) {
            let shortcut =
                ["npm:", "pnpm:", "yarn:", "bun:", "node:"].iter().find_map(|name| operand.strip_prefix(name));
            match shortcut {
                None if program.role == ProgramRole::Launcher => self.found.push(Action::Line(operand, Vec::new())),
                _ => match shortcut.unwrap_or(&operand) {
                    glob if glob.contains('*') => {
                        let glob = glob.split([' ', '(']).next().unwrap_or(glob);
                        // Only for npm-run-all does a single `*` stop at a colon.
                        let glob = if shortcut.is_some() { glob.replace('*', "**") } else { glob.to_owned() };
                        self.call(Manager::Npm, Task::Scripts(glob));
                    }
                    script => self.found.push(Action::Line(format!("npm run {script}"), Vec::new())),
                },
            }
        }
    }
}
