//! Looks functions up by name, also in the files that cannot load.

use memchr::memmem;
use rayon::prelude::*;
use serde::Serialize;

use super::analysis::Reach;
use super::answer::{File, Function, Hop, State};
use super::content::{Content, is_code};
use super::graph;
use crate::input::Tree;
use crate::limits;
use crate::record::{Code, Position};
use crate::scan::Scanner;
use crate::support::text;

/// Finds the definitions of functions in the tree that a [`Reach`] was made from.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    scanner: &'a Scanner,
    tree: &'a Tree,
    reach: &'a Reach,
}

/// One function of the wanted name.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Definition {
    pub path: String,
    /// Its own name, which differs from the wanted one if it is only exported under that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(flatten)]
    pub start: Position,
    pub state: State,
    /// Whether its file can load at all.
    pub file_loads: bool,
    /// The shortest path from an entry. It is empty if the function is unreached.
    pub calls: Vec<Hop>,
}

impl<'a> Lookup<'a> {
    pub fn new(scanner: &'a Scanner, tree: &'a Tree, reach: &'a Reach) -> Self {
        Self { scanner, tree, reach }
    }

    /// Returns the functions that are declared or exported under a name, the strongest state first. `place` is the rooted path of a
    /// file, or of a package's folder, whose `node_modules` are then left out.
    pub fn named(&self, place: &str, name: &str) -> Vec<Definition> {
        self.each_named(place, &[name]).swap_remove(0)
    }

    /// Does the same as [`Self::named`] for each of several names, and reads each file only once.
    pub fn each_named(&self, place: &str, names: &[&str]) -> Vec<Vec<Definition>> {
        let path = |index: usize| &self.tree.files()[index].path;
        let (loading, idle): (Vec<_>, Vec<_>) =
            self.files_at(place).into_iter().partition(|&index| self.reach.file(path(index)).is_some());
        let idle: Vec<File> = self.scanner.on_worker(|| {
            let mentioning = idle.into_par_iter().filter(|&index| is_code(path(index)) && self.mentions(index, names));
            mentioning.map(|index| self.idle_file(index)).collect()
        });
        let files: Vec<&File> =
            loading.into_iter().filter_map(|index| self.reach.file(path(index))).chain(&idle).collect();
        names.iter().map(|name| self.definitions(&files, name)).collect()
    }

    fn definitions(&self, files: &[&File], name: &str) -> Vec<Definition> {
        let mut found = Vec::new();
        for file in files {
            let declared = file.functions.iter().filter(|function| function.name.as_deref() == Some(name));
            found.extend(declared.map(|function| self.definition(file, function)));
            found.extend(self.reach.exported(file, name).map(|(file, function)| self.definition(file, function)));
        }
        let order = |found: &Definition| (found.state, !found.file_loads, found.path.clone(), found.start);
        found.sort_by_cached_key(order);
        found.dedup_by_key(|found| order(found));
        found
    }

    /// Returns whether a file that can load at a place is minified, so that its functions may have lost their names.
    pub(crate) fn loads_minified(&self, place: &str) -> bool {
        const LONGEST_WRITTEN_LINE: u32 = 400;
        let mut files =
            self.files_at(place).into_iter().filter_map(|index| self.reach.file(&self.tree.files()[index].path));
        files.any(|file| file.functions.iter().any(|function| function.start.column > LONGEST_WRITTEN_LINE))
    }

    /// Returns the first function that starts on a line of a file, or else the innermost one around that line.
    pub fn at_line(&self, path: &str, line: u32) -> Option<Definition> {
        let index = self.tree.index_of(path)?;
        let idle;
        let file = match self.reach.file(&self.tree.files()[index].path) {
            Some(file) => file,
            None => {
                idle = self.scanner.on_worker(|| self.idle_file(index));
                &idle
            }
        };
        let starting = file.functions.iter().find(|function| function.start.line == line);
        let function = starting.or_else(|| file.function_at(Position { line, column: 1 }))?;
        Some(self.definition(file, function))
    }

    /// Returns the rooted paths of the code files that have this path, or else whose paths end with it.
    pub fn files_ending(&self, path: &str) -> Vec<&'a str> {
        if let Some(file) = self.tree.file(path) {
            return vec![&file.path];
        }
        let paths = self.tree.files().iter().map(|file| &*file.path);
        paths.filter(|other| other.ends_with(path) && is_code(other)).collect()
    }

    fn files_at(&self, place: &str) -> Vec<usize> {
        match self.tree.folder(place) {
            Some(folder) => self.tree.indices_under(folder, true).collect(),
            None => self.tree.index_of(place).into_iter().collect(),
        }
    }

    /// Returns whether a file may hold one of some names. It saves parsing most files.
    fn mentions(&self, index: usize, names: &[&str]) -> bool {
        self.tree.read(&self.tree.files()[index], limits::CODE_BYTES, Code::FileTooLarge).is_ok_and(|bytes| {
            let text = text::decode(&bytes);
            names.iter().any(|name| memmem::find(text.as_bytes(), name.as_bytes()).is_some())
        })
    }

    /// Lists the functions of a file that cannot load.
    fn idle_file(&self, index: usize) -> File {
        let file = &self.tree.files()[index];
        let summary = Content::read(self.tree, file, self.scanner.cache()).summary();
        graph::file_in_state(&file.path, summary.as_deref(), State::Unreached)
    }

    fn definition(&self, file: &File, function: &Function) -> Definition {
        Definition {
            path: file.path.clone(),
            name: function.name.clone(),
            start: function.start,
            state: function.state,
            file_loads: file.state != State::Unreached,
            calls: self.reach.path(file, Some(function)),
        }
    }
}
