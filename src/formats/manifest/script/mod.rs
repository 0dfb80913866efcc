//! Works out what one command of a package script or an image does.
//!
//! The words are read from left to right, past variable assignments and wrappers such as `cross-env`. The catalog says
//! how each program reads its arguments. The result names files and scripts as they are written: only linking knows
//! which of them exist.

mod managers;
mod reader;

use self::reader::Reader;
use crate::catalog::{Program, ProgramRole};
pub use crate::formats::shell::commands;

/// One thing that a command does.
#[derive(Debug, PartialEq)]
pub enum Action {
    /// It gives a variable a value, for the actions that follow.
    Assign(String, String),
    /// It does the actions that follow in another folder.
    Folder(String),
    /// Node or a similar runner runs a file.
    Node(String),
    /// Node first loads a module, as `-r` names it.
    Preload(String),
    /// Node runs the code of `node -e`.
    Inline(String),
    /// Node runs its standard input.
    NodeInput,
    /// A shell runs a line, with these words as `$0`, `$1` and so on.
    Line(String, Vec<String>),
    /// A shell runs the file in the first word, with the others as its arguments.
    ShellFile(Vec<String>),
    /// A shell runs its standard input.
    ShellInput,
    /// The program in the first word runs, with the others as its arguments. The catalog does not know it.
    Program(Vec<String>),
    /// A program runs whose name the catalog knows. Other actions say what the program does.
    Known(String),
    /// The commands of the nearest package's dependencies are on the search path for the actions that follow.
    LocalCommands,
    /// A package manager runs something.
    Manager(Call),
}

/// A call of a package manager.
#[derive(Debug, PartialEq)]
pub struct Call {
    pub manager: Manager,
    /// The names, folders or globs of the workspaces in which the task runs. With none, it runs in the nearest package.
    pub workspaces: Vec<String>,
    pub task: Task,
    /// Whether `--ignore-scripts` is given, which leaves out all scripts but the one that is named.
    pub ignores_hooks: bool,
}

/// A program that runs package scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
    /// `node --run` or `deno task`, which run one script and no hook.
    Runtime,
}

/// What a package manager is asked to do.
#[derive(Debug, PartialEq)]
pub enum Task {
    Install,
    /// Run the script of this name, with these arguments.
    Script(String, Vec<String>),
    /// Run the scripts whose names match a glob.
    Scripts(String),
    /// Run a command, with the packages' own commands on the search path.
    Exec(Vec<String>),
}

/// Returns whether `line` is the test script that `npm init` writes, which only fails.
pub fn is_placeholder(line: &str) -> bool {
    line.contains("Error: no test specified")
}

/// Returns what a command does, in order.
pub fn actions(words: &[String]) -> Vec<Action> {
    let mut reader = Reader::default();
    let words = reader.unwrap(words);
    let [first, rest @ ..] = words else { return reader.found };
    let Some(program) = Program::named(first) else {
        reader.found.push(Action::Program(words.to_vec()));
        return reader.found;
    };
    reader.found.push(Action::Known(first.clone()));
    match program.role {
        ProgramRole::Runner => reader.runner(program, rest),
        ProgramRole::Shell => reader.shell(program, rest),
        ProgramRole::Manager => reader.manager(program, rest),
        ProgramRole::Evaluator => {
            let line: Vec<_> = rest.iter().map(String::as_str).skip_while(|word| program.has_verb(word)).collect();
            reader.found.push(Action::Line(line.join(" "), Vec::new()));
        }
        ProgramRole::Launcher | ProgramRole::Sequencer => reader.task_list(program, rest),
        ProgramRole::Wrapper => {}
    }
    reader.found
}

/// Returns the modules that the value of `NODE_OPTIONS` makes Node load.
pub fn preloads(options: &str) -> Vec<Action> {
    let mut reader = Reader::default();
    if let Some(node) = Program::named("node") {
        reader.runner(node, &shlex::split(options).unwrap_or_default());
    }
    reader.found.retain(|action| matches!(action, Action::Preload(_) | Action::Inline(_)));
    reader.found
}

/// Returns a command from its program on, without the variable assignments and wrappers before it.
pub fn unwrapped(words: &[String]) -> &[String] {
    Reader::default().unwrap(words)
}

/// Returns the name and the value if a word assigns a variable.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.contains('/'))
}

/// Returns a shell line with more words at its end, as a package manager gives arguments to a script.
pub fn with_arguments(line: &str, arguments: &[String]) -> String {
    let mut line = line.to_owned();
    for argument in arguments {
        line += &format!(" '{}'", argument.replace('\'', r"'\''"));
    }
    line
}
