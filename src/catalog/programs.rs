//! The programs that start other code, such as `node`, `npm` and `gosu`, from `programs.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::wildcard_matches;

static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Rows {
        program: Vec<Program>,
    }
    super::load::<Rows>(include_str!("programs.toml")).program
});

/// A row of `programs.toml`, which explains the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    pub names: Vec<String>,
    pub role: ProgramRole,
    pub verbs: Vec<String>,
    pub like_node: bool,
    pub operands: usize,
    pub instead: Vec<String>,
    pub dashes: bool,
    pub builtin: Vec<String>,
    valued: Vec<String>,
    folder: Vec<String>,
    line: Vec<String>,
    quits: Vec<String>,
    code: Vec<String>,
    preload: Vec<String>,
    workspace: Vec<String>,
    all: Vec<String>,
}

/// What a program does with its arguments.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProgramRole {
    Runner,
    Shell,
    #[default]
    Wrapper,
    Evaluator,
    Manager,
    Launcher,
    Sequencer,
}

/// What an option means to a program. Each variant but `Flag` stands for one list of `programs.toml`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptionKind {
    /// An option that is in no list. It takes no value, unless one is attached with `=`.
    Flag,
    Valued,
    Folder,
    Line,
    Quits,
    Code,
    Preload,
    Workspace,
    AllWorkspaces,
}

impl OptionKind {
    pub fn takes_value(self) -> bool {
        !matches!(self, Self::Flag | Self::Quits | Self::AllWorkspaces)
    }
}

impl Program {
    /// Returns the row of the program that a command's first word names, with or without a folder or a version.
    pub fn named(word: &str) -> Option<&'static Self> {
        let file = word.rsplit(['/', '\\']).next().unwrap_or(word);
        let name = file.split('@').next().unwrap_or(file).trim_end_matches(".exe").trim_end_matches(".cmd");
        PROGRAMS.iter().find(|program| program.names.iter().any(|known| wildcard_matches(known, name)))
    }

    /// Returns whether this is the row of the program `name`.
    pub fn is(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    pub fn has_verb(&self, word: &str) -> bool {
        self.verbs.iter().any(|verb| verb == word)
    }

    pub fn option(&self, name: &str) -> OptionKind {
        let lists = [
            (&self.valued, OptionKind::Valued),
            (&self.folder, OptionKind::Folder),
            (&self.line, OptionKind::Line),
            (&self.quits, OptionKind::Quits),
            (&self.code, OptionKind::Code),
            (&self.preload, OptionKind::Preload),
            (&self.workspace, OptionKind::Workspace),
            (&self.all, OptionKind::AllWorkspaces),
        ];
        match lists.into_iter().find(|(list, _)| list.iter().any(|known| known == name)) {
            Some((_, kind)) => kind,
            None if self.like_node => Self::named("node").map_or(OptionKind::Flag, |node| node.option(name)),
            None => OptionKind::Flag,
        }
    }
}
