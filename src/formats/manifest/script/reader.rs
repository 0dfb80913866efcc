//! Reads the options of a command, and the arguments of wrappers, runners and shells.

use super::{Action, Manager, Task, assignment, with_arguments};
use crate::catalog::{OptionKind, Program, ProgramRole};

/// One option of a command.
pub(super) struct Setting<'w> {
    pub name: &'w str,
    kind: OptionKind,
    value: &'w str,
}

/// Collects the actions of one command.
#[derive(Default)]
pub(super) struct Reader {
    pub found: Vec<Action>,
    /// The workspaces that the options so far select.
    pub workspaces: Vec<String>,
    pub ignores_hooks: bool,
}

impl Reader {
    /// If `words` start with an option, moves past it and its value, and notes what it does.
    pub(super) fn option<'w>(&mut self, program: &Program, words: &mut &'w [String]) -> Option<Setting<'w>> {
        let (word, mut rest) = words.split_first().filter(|(word, _)| word.starts_with('-') && *word != "--")?;
        let (name, mut value) = word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
        // Node reads `--dns_result_order` as `--dns-result-order`.
        let kind = program.option(&name.replace('_', "-"));
        // The `-p` of `node -p -e <code>` has no value of its own.
        let is_value = |next: &String| kind != OptionKind::Code || program.option(next) == OptionKind::Flag;
        if let [next, after @ ..] = rest
            && value.is_none()
            && kind.takes_value()
            && is_value(next)
        {
            (value, rest) = (Some(next.as_str()), after);
        }
        *words = rest;
        match (kind, value.map(str::to_owned)) {
            (OptionKind::Folder, Some(folder)) => self.found.push(Action::Folder(folder)),
            (OptionKind::Code, Some(code)) => self.found.push(Action::Inline(code)),
            (OptionKind::Preload, Some(url)) if url.starts_with("data:") => {
                self.found.push(Action::Inline(format!("import({})", serde_json::Value::String(url))))
            }
            (OptionKind::Preload, Some(module)) => self.found.push(Action::Preload(module)),
            (OptionKind::Workspace, Some(selector)) => self.workspaces.push(selector),
            (OptionKind::AllWorkspaces, None) => self.workspaces.push("*".to_owned()),
            (OptionKind::Line, Some(line)) if program.role != ProgramRole::Runner => {
                self.found.push(Action::Line(line, Vec::new()))
            }
            (_, None) if name == "--ignore-scripts" => self.ignores_hooks = true,
            _ => {}
        }
        Some(Setting { name, kind, value: value.unwrap_or_default() })
    }

    pub(super) fn skip_options(&mut self, program: &Program, words: &mut &[String]) {
        while self.option(program, words).is_some() {}
    }

    /// Returns the command that is left after the assignments and wrappers.
    pub(super) fn unwrap<'w>(&mut self, mut words: &'w [String]) -> &'w [String] {
        while let [first, rest @ ..] = words {
            if let Some((name, value)) = assignment(first) {
                self.found.push(Action::Assign(name.to_owned(), value.to_owned()));
                words = rest;
            } else if let Some(program) = Program::named(first).filter(|program| program.role == ProgramRole::Wrapper) {
                self.found.push(Action::Known(first.clone()));
                if program.is("npx") {
                    self.found.push(Action::LocalCommands);
                }
                words = self.wrapper(program, rest);
            } else {
                break;
            }
        }
        words
    }

    /// Returns the command that a wrapper runs, given the words after the wrapper's name.
    fn wrapper<'w>(&mut self, program: &Program, mut words: &'w [String]) -> &'w [String] {
        if program.dashes
            && let Some(dashes) = words.iter().take(16).position(|word| word == "--")
        {
            return &words[dashes + 1..];
        }
        let mut operands = program.operands;
        loop {
            if let Some(option) = self.option(program, &mut words) {
                if matches!(option.kind, OptionKind::Line | OptionKind::Quits) {
                    return &[];
                }
                if program.instead.iter().any(|name| name == option.name) {
                    operands = 0;
                }
                continue;
            }
            match words {
                [word, rest @ ..] if word == "--" || program.has_verb(word) => words = rest,
                [_, rest @ ..] if operands > 0 => (words, operands) = (rest, operands - 1),
                _ => return words,
            }
        }
    }

    /// Notes what the arguments of Node or a similar runner make it load and run.
    pub(super) fn runner(&mut self, program: &Program, mut words: &[String]) {
        let (mut has_code, mut runs_tests, mut has_verb) = (false, false, false);
        let (mut script, mut line) = (None, None);
        loop {
            if let Some(option) = self.option(program, &mut words) {
                match (option.kind, option.name) {
                    (OptionKind::Quits, _) => return,
                    (OptionKind::Code, _) => has_code = true,
                    (OptionKind::Line, _) => line = Some(option.value),
                    (_, "-") => return self.found.push(Action::NodeInput),
                    (_, "--run") => script = Some(option.value),
                    (_, "--test") => runs_tests = true,
                    _ => {}
                }
            } else if let [word, rest @ ..] = words
                && (word == "--" || !has_verb && program.has_verb(word))
            {
                has_verb |= word != "--";
                words = rest;
            } else {
                break;
            }
        }
        if let Some(name) = script {
            return self.call(Manager::Runtime, Task::Script(name.to_owned(), words.to_vec()));
        }
        if let Some(line) = line {
            // nodemon gives its file to the command of `--exec`.
            return self.found.push(Action::Line(with_arguments(line, words), Vec::new()));
        }
        match words {
            _ if has_code => {}
            [] => self.found.push(Action::NodeInput),
            [verb, code, ..] if program.option(verb) == OptionKind::Code => {
                self.found.push(Action::Inline(code.clone()))
            }
            [verb, name, rest @ ..] if verb == "task" && program.is("deno") => {
                self.call(Manager::Runtime, Task::Script(name.clone(), rest.to_vec()))
            }
            [first, rest @ ..] if program.is("bun") => match first.as_str() {
                "install" | "i" | "ci" if !has_verb => self.install(Manager::Bun, program, rest),
                "x" if !has_verb => self.call(Manager::Bun, Task::Exec(without_dashes(rest))),
                _ if !has_verb && program.builtin.contains(first) => {}
                _ => self.call(Manager::Bun, Task::Script(first.clone(), without_dashes(rest))),
            },
            _ if runs_tests => {
                let files = words.iter().filter(|word| !word.starts_with('-'));
                self.found.extend(files.cloned().map(Action::Node));
            }
            [file, rest @ ..] => {
                self.found.push(Action::Node(file.clone()));
                // The file may be a package manager, as in `node npm-cli.js start` or `pm2 start npm -- start`.
                if let Some(manager) = Program::named(file).filter(|named| named.role == ProgramRole::Manager) {
                    let dashes = rest.iter().position(|word| word == "--").filter(|_| program.is("pm2"));
                    self.manager(manager, dashes.map_or(rest, |dashes| &rest[dashes + 1..]));
                }
            }
        }
    }

    pub(super) fn shell(&mut self, program: &Program, mut words: &[String]) {
        let (mut has_line, mut reads_input) = (false, false);
        while let [word, rest @ ..] = words
            && word.starts_with(['-', '+'])
        {
            let letters = if word.starts_with("--") { "" } else { word };
            has_line |= letters.contains('c');
            reads_input |= letters.contains('s');
            let takes_value = letters.contains(['o', 'O']) || program.option(word).takes_value();
            words = rest.get(usize::from(takes_value)..).unwrap_or_default();
        }
        self.found.push(match words {
            [line, arguments @ ..] if has_line => Action::Line(line.clone(), arguments.to_vec()),
            [_, ..] if !reads_input => Action::ShellFile(words.to_vec()),
            _ => Action::ShellInput,
        });
    }
}

/// Returns the words without a leading `--`.
pub(super) fn without_dashes(words: &[String]) -> Vec<String> {
    words.iter().skip_while(|word| *word == "--").cloned().collect()
}
