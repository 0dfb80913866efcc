//! Follows a command to the files that it starts, through package scripts and shell scripts.
//!
//! A [`Follower`] keeps a worklist of shell text, each with the folder and variables that it starts with. Every branch
//! of a script counts as taken. `builtins` reads the commands that change the shell itself, `packages` the calls of
//! package managers, and `programs` finds the files of other programs. `variables` expands words.

mod builtins;
mod packages;
mod programs;
mod variables;

use std::borrow::Cow;
use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use self::variables::{Shell, is_all_arguments};
use super::Linker;
use crate::catalog::Program;
use crate::formats::manifest::script::{self, Action};
use crate::formats::shell::{self, Command, Input, Item, Word};
use crate::input::Launch;
use crate::limits;
use crate::record::{Code, Problem};
use crate::scan::resolve::{Found, Mode};
use crate::support::path;

/// A file that a command starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Start {
    pub index: usize,
    /// Whether the file is given to Node, and not run as a program of its own.
    pub by_node: bool,
}

/// What a command was found to start.
#[derive(Default)]
pub(super) struct Started {
    pub files: Vec<Start>,
    /// The code of each `node -e`, with the folder in which it runs.
    pub inline: Vec<(String, String)>,
    /// For an install script: the further lines of shell that it leads to.
    pub lines: Vec<String>,
    /// Whether it runs a program that may build the package's `binding.gyp`.
    pub reads_gyp: bool,
    /// What could not be followed.
    pub problems: Vec<Problem>,
}

/// What a command is for. That decides how far it is followed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A script of a project. The project's other scripts have records of their own, so one is followed only if it is
    /// given arguments.
    Script,
    Install,
    /// The command of an image. A program is also looked up by its bare name.
    Container,
}

/// Shell text that is still to be read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Job {
    text: String,
    shell: Shell,
    /// The shell script that the text comes from.
    file: Option<usize>,
}

/// What a command prints, or reads from its standard input.
#[derive(Clone)]
enum Stream {
    Text(String),
    /// The content of the file at this path, as it is written.
    File(String),
}

/// Follows the commands of one manifest or image. They share one budget, [`limits::COMMAND_BYTES`].
pub(super) struct Follower<'f, 'l, 'a> {
    linker: &'f Linker<'l, 'a>,
    purpose: Purpose,
    bytes_left: usize,
    is_exhausted: bool,
    pending: VecDeque<Job>,
    seen: FxHashSet<Job>,
    /// The shell script that is being read.
    file: Option<usize>,
    /// Whether a shell has put its arguments into a command, as `exec "$@"` does.
    used_arguments: bool,
    started: Started,
}

impl<'f, 'l, 'a> Follower<'f, 'l, 'a> {
    pub fn new(linker: &'f Linker<'l, 'a>) -> Self {
        Self {
            linker,
            purpose: Purpose::Script,
            bytes_left: limits::COMMAND_BYTES,
            is_exhausted: false,
            pending: VecDeque::new(),
            seen: FxHashSet::default(),
            file: None,
            used_arguments: false,
            started: Started::default(),
        }
    }

    /// Returns what a script of the package in `folder` starts.
    pub fn script(&mut self, folder: &str, line: &str, purpose: Purpose) -> Started {
        self.purpose = purpose;
        // The script's own text is always read, however much the scripts before it took.
        self.bytes_left += 8 * (line.len() + folder.len());
        let shell = Shell { folder: folder.to_owned(), package: Some(folder.to_owned()), ..Shell::default() };
        self.queue(line.to_owned(), shell, None);
        self.finish()
    }

    /// Returns what a container starts in `folder`.
    pub fn container(&mut self, folder: &str, launch: &Launch) -> Started {
        self.purpose = Purpose::Container;
        let variables = launch.variables().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let shell = Shell { folder: folder.to_owned(), variables, ..Shell::default() };
        let (entrypoint, cmd) =
            (launch.entrypoint.as_deref().unwrap_or_default(), launch.cmd.as_deref().unwrap_or_default());
        self.node_options(&shell);
        self.run(&[entrypoint, cmd].concat(), &shell, None);
        self.drain();

        // An entrypoint mostly ends by running its arguments, also where that cannot be seen. Node's own gives them to
        // Node unless they are a command.
        let has_run_them = self.used_arguments && self.started.files.iter().any(|start| start.by_node);
        if let (Some(program), Some(first), false) = (script::unwrapped(entrypoint).first(), cmd.first(), has_run_them)
        {
            if path::name(program) == "docker-entrypoint.sh" && !self.is_command(first, &shell) {
                self.run(&[&["node".to_owned()], cmd].concat(), &shell, None);
            } else if Program::named(program).is_none() || Program::named(first).is_some() {
                self.run(cmd, &shell, None);
            }
        }
        self.finish()
    }

    fn finish(&mut self) -> Started {
        self.drain();
        self.seen = FxHashSet::default();
        if std::mem::take(&mut self.is_exhausted) {
            let message = format!(
                "its commands lead to more than {} bytes of scripts, so some files that they start may be missing",
                limits::COMMAND_BYTES
            );
            self.started.problems.push(Problem::new(Code::CommandTooLong, message));
        }
        std::mem::take(&mut self.started)
    }

    /// Takes `bytes` from the budget, and returns whether there were that many.
    fn spend(&mut self, bytes: usize) -> bool {
        let is_enough = bytes <= self.bytes_left;
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        self.is_exhausted |= !is_enough;
        is_enough
    }

    fn queue(&mut self, text: String, shell: Shell, file: Option<usize>) {
        if self.spend(text.len() + shell.size()) {
            let job = Job { text, shell, file };
            if self.seen.insert(job.clone()) {
                self.pending.push_back(job);
            }
        }
    }

    fn drain(&mut self) {
        while let Some(job) = self.pending.pop_front() {
            self.file = job.file;
            if self.purpose == Purpose::Install {
                let lines = job.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
                self.started.lines.extend(lines.map(str::to_owned));
            }
            self.read(&job.text, job.shell);
        }
        self.file = None;
    }

    /// Goes through the commands of a script. It stops where the budget ends.
    fn read(&mut self, text: &str, mut shell: Shell) -> Option<()> {
        let script = shell::parse(text);
        // The working folders of the shells around the current subshell.
        let mut outer_folders = Vec::new();
        let mut outputs = FxHashMap::default();
        let mut printed = None;
        for item in &script.items {
            match item {
                Item::Enter => {
                    if !self.spend(shell.folder.len()) {
                        return None;
                    }
                    outer_folders.push(shell.folder.clone());
                    printed = None;
                }
                Item::Leave(number) => {
                    shell.folder = outer_folders.pop()?;
                    if let Some(Stream::Text(text)) = printed.take() {
                        outputs.insert(*number, text);
                    }
                }
                Item::Command(Command { words, input }) => {
                    let input = match input {
                        None => None,
                        Some(Input::Pipe) => printed.take(),
                        Some(Input::File(word)) => Some(Stream::File(self.expand(word, &shell, &outputs)?.concat())),
                        Some(Input::Text(word)) => Some(Stream::Text(self.expand(word, &shell, &outputs)?.join(" "))),
                        Some(Input::Document(index)) => Some(Stream::Text(script.documents[*index].clone())),
                    };
                    let mut expanded = Vec::new();
                    for word in words {
                        expanded.extend(self.expand(word, &shell, &outputs)?);
                    }
                    printed = self.command(&expanded, &mut shell, input);
                }
            }
        }
        Some(())
    }

    /// Returns the words that `word` expands to, or `None` if the budget has ended.
    fn expand(&mut self, word: &Word, shell: &Shell, outputs: &FxHashMap<usize, String>) -> Option<Vec<String>> {
        self.used_arguments |= is_all_arguments(word);
        let words = shell.expand(word, outputs, &mut self.bytes_left);
        self.is_exhausted |= words.is_none();
        words
    }

    /// Follows one command that is not a builtin of the shell.
    fn run(&mut self, words: &[String], shell: &Shell, input: Option<&Stream>) {
        // The shell is copied only for a command that has a folder or variables of its own.
        let mut shell = Cow::Borrowed(shell);
        for action in script::actions(words) {
            let changes_shell = matches!(action, Action::Assign(..) | Action::Folder(_) | Action::LocalCommands);
            if changes_shell && matches!(shell, Cow::Borrowed(_)) && !self.spend(shell.size()) {
                return;
            }
            match action {
                Action::Assign(name, value) => self.assign(shell.to_mut(), name, value),
                Action::Folder(folder) => self.change_folder(shell.to_mut(), &folder),
                Action::LocalCommands => shell.to_mut().package = Some(shell.folder.clone()),
                Action::Node(file) => self.node_file(&file, &shell),
                Action::Preload(_) | Action::Inline(_) => self.load(action, &shell),
                Action::NodeInput => match input.cloned() {
                    Some(Stream::Text(code)) => self.load(Action::Inline(code), &shell),
                    Some(Stream::File(file)) => self.node_file(&file, &shell),
                    None => {}
                },
                Action::Line(line, arguments) => {
                    self.queue(line, Shell { arguments, ..shell.as_ref().clone() }, self.file)
                }
                Action::ShellFile(words) => self.shell_file(&words, &shell),
                Action::ShellInput => match input.cloned() {
                    Some(Stream::Text(text)) => self.queue(text, shell.as_ref().clone(), self.file),
                    Some(Stream::File(file)) => self.shell_file(&[file], &shell),
                    None => {}
                },
                Action::Program(words) => self.program(&words, &shell),
                Action::Known(name) => self.known_program(&name, &shell),
                Action::Manager(call) => self.manager(&call, &shell),
            }
        }
    }

    fn start(&mut self, index: usize, by_node: bool) {
        self.started.files.push(Start { index, by_node });
    }

    /// Notes the file that Node runs for the word `file`, and the modules that `NODE_OPTIONS` has it load first.
    fn node_file(&mut self, file: &str, shell: &Shell) {
        let file = file.replace('\\', "/");
        let is_complete = file.starts_with('/') || file.starts_with("file:");
        self.load(Action::Preload(if is_complete { file } else { format!("./{file}") }), shell);
        self.node_options(shell);
    }

    fn node_options(&mut self, shell: &Shell) {
        if let Some(options) = shell.variables.get("NODE_OPTIONS")
            && self.spend(options.len())
        {
            for action in script::preloads(options) {
                self.load(action, shell);
            }
        }
    }

    /// Notes a module or a piece of code that Node loads.
    fn load(&mut self, action: Action, shell: &Shell) {
        match action {
            Action::Inline(code) => self.started.inline.push((shell.folder.clone(), code)),
            Action::Preload(specifier) => {
                let (from, specifier) = (path::child(&shell.folder, "package.json"), specifier.replace('\\', "/"));
                let find = |mode| self.linker.resolver.resolve(&from, &specifier, mode).found;
                if let Some(Found::File(index)) = find(Mode::Require).or_else(|| find(Mode::Import)) {
                    self.start(index, true);
                }
            }
            _ => {}
        }
    }
}
