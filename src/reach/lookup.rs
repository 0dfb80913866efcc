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
        let has_name = |function: &&Function| function.name.as_deref() == Some(name);
        let mut found = Vec::new();
        let mut idle_files = Vec::new();
        for index in self.files_at(place) {
            let path = &self.tree.files()[index].path;
            if let Some(file) = self.reach.file(path) {
                found.extend(file.functions.iter().filter(has_name).map(|function| self.definition(file, function)));
                let exported = self.reach.exported(file, name);
                found.extend(exported.map(|(file, function)| self.definition(file, function)));
            } else if is_code(path) {
                idle_files.push(index);
            }
        }
        let idle: Vec<File> = self.scanner.on_worker(|| {
            let mentioning = idle_files.into_par_iter().filter(|&index| self.mentions(index, name));
            mentioning.map(|index| self.idle_file(index)).collect()
        });
        for file in &idle {
            found.extend(file.functions.iter().filter(has_name).map(|function| self.definition(file, function)));
        }
        let order = |found: &Definition| (found.state, !found.file_loads, found.path.clone(), found.start);
        found.sort_by_cached_key(order);
        found.dedup_by_key(|found| order(found));
        found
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

    /// Returns whether a file may hold a name. It saves parsing most files.
    fn mentions(&self, index: usize, name: &str) -> bool {
        let bytes = self.tree.read(&self.tree.files()[index], limits::CODE_BYTES, Code::FileTooLarge);
        bytes.is_ok_and(|bytes| memmem::find(text::decode(&bytes).as_bytes(), name.as_bytes()).is_some())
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
