//! The parts of the answer of `reach`.

use std::sync::Arc;

use serde::Serialize;

use crate::record::Position;

/// Whether a function can run. The strongest state sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// A chain of calls from an entry is known, and can be shown.
    Called,
    /// No chain is known, but the function gets to a place that may call it.
    Possible,
    /// Nothing that can run can call it, but for the openings.
    Unreached,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Called => "called",
            Self::Possible => "possible",
            Self::Unreached => "unreached",
        }
    }
}

/// A file that can load.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct File {
    pub path: String,
    /// The state of its top level, which is never [`State::Unreached`].
    pub state: State,
    /// Its functions, ordered by where they start.
    pub functions: Vec<Function>,
    /// The node of its top level in the graph of paths.
    #[serde(skip)]
    pub(super) node: Option<u32>,
    /// Its place in the order in which a search from the entries gets to the files.
    #[serde(skip)]
    pub(super) rank: u32,
    /// The functions that it exports: each name with the index of the function's file, and the function's index in that.
    #[serde(skip)]
    pub(super) exports: Vec<(Arc<str>, u32, u32)>,
}

impl File {
    /// Returns the file at a rooted path, from a list that is sorted by path.
    pub(super) fn find<'f>(files: &'f [Self], path: &str) -> Option<&'f Self> {
        files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &files[index])
    }

    /// Returns whether it is nearer to an entry than another file. Known calls count before possible ones.
    pub(crate) fn loads_before(&self, other: &Self) -> bool {
        self.rank < other.rank
    }

    /// Returns the innermost function around a position, or `None` at the top level.
    pub fn function_at(&self, position: Position) -> Option<&Function> {
        self.index_at(position).map(|index| &self.functions[index as usize])
    }

    pub(super) fn index_at(&self, position: Position) -> Option<u32> {
        let started = self.functions.partition_point(|function| function.start <= position) as u32;
        std::iter::successors(started.checked_sub(1), |&index| self.functions[index as usize].parent)
            .find(|&index| position < self.functions[index as usize].end)
    }

    /// Returns the state of the code at a position.
    pub fn state_at(&self, position: Position) -> State {
        self.function_at(position).map_or(self.state, |function| function.state)
    }
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Function {
    /// The declared name, or else that of the variable or property that the function is given to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub start: Position,
    /// The position after its last character.
    pub end: Position,
    pub state: State,
    /// The index in [`File::functions`] of the function around it.
    #[serde(skip)]
    pub(super) parent: Option<u32>,
    #[serde(skip)]
    pub(super) node: Option<u32>,
}

/// A place in code that may run, past which the analysis cannot see.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Opening {
    /// The state of the code that it lies in.
    pub state: State,
    pub path: String,
    #[serde(flatten)]
    pub position: Option<Position>,
    pub kind: OpeningKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OpeningKind {
    /// A name that is not known is loaded, or `require` goes to code that is not understood.
    Load,
    /// Text that is not known is evaluated.
    Evaluate,
    /// A file is loaded that cannot be analysed.
    NotAnalysed,
}

/// One step of a path from an entry to a function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hop {
    pub kind: HopKind,
    /// The file and the position of the call. The first hop, which starts the program, has neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(flatten)]
    pub position: Option<Position>,
    /// The file of what is called or loaded.
    pub path: String,
    /// The name of the function that is called, and where it starts. The top level of a file has neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Position>,
    /// Whether this step is part of a known chain of calls.
    pub known: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HopKind {
    /// The program starts here.
    Entry,
    Load,
    /// A worker or a process is started.
    Start,
    Call,
    /// A getter or a setter runs.
    Accessor,
    /// The function is given to one of Node's, which calls it.
    Callback,
    /// The language may call it by itself, as it does `toString`.
    Implicit,
    /// It gets to code that is not understood.
    Escape,
}
