//! Runs the analysis, and answers questions about its result.

use std::collections::BTreeSet;

use super::answer::{File, Function, Hop, Opening};
use super::entries::{self, Entry, EntryError};
use super::graph::{Caller, Graph};
use super::program::Program;
use super::{needed, solver};
use crate::input::Tree;
use crate::record::{Position, Record};
use crate::scan::Scanner;
use crate::scan::resolve::{Manifests, Resolver};
use crate::support::path;

/// What can run in a deployment, starting from some entries.
pub struct Reach {
    entries: Vec<Entry>,
    graph: Graph,
    needed: Vec<String>,
    is_cut_short: bool,
    /// The folders of the archives and executables in which no file loads.
    apart: BTreeSet<String>,
}

impl Reach {
    /// Analyses a tree. `records` are those of a whole scan of it. An entry is written `file` or `file#export`. If there is none,
    /// they are an image's command, or else the project's start script, `bin`, `main` and `exports`.
    pub fn new(scanner: &Scanner, tree: &Tree, records: &[Record], entries: &[String]) -> Result<Self, EntryError> {
        scanner.on_worker(|| {
            let manifests = Manifests::read(tree);
            let resolver = Resolver::new(tree, &manifests);
            let entries = entries::find(&resolver, records, entries)?;
            let mut program = Program::new(&resolver, records, &entries, scanner.cache());
            program.read_ahead(&program.closure(entries.iter().map(|entry| entry.file)));
            let solution = solver::solve(&program, &entries);
            if let Some(entry) = solution.idle_entries.first().filter(|_| !solution.is_cut_short) {
                return Err(EntryError::NoSuchExport(entries[*entry].to_string()));
            }
            let graph = Graph::new(&program, &solution);
            let needed = needed::find(&program, &solution, records, &graph.files);
            let mut apart: BTreeSet<_> = tree.wrappings().map(|(folder, _)| folder.to_owned()).collect();
            for file in &graph.files {
                for folder in path::ancestors(tree.enclosure(&file.path)) {
                    apart.remove(folder);
                }
            }
            Ok(Self { entries, graph, needed, is_cut_short: solution.is_cut_short, apart })
        })
    }

    /// Returns the entries, sorted by path.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Returns the files that can load, sorted by path. No other file can.
    pub fn files(&self) -> &[File] {
        &self.graph.files
    }

    /// Returns the file at a rooted path, if it can load.
    pub fn file(&self, path: &str) -> Option<&File> {
        File::find(self.files(), path)
    }

    /// Returns whether a path lies in an archive or executable that no entry leads into. Its code runs as a program of its own,
    /// if at all, so this answer says nothing about it.
    pub fn is_apart(&self, path: &str) -> bool {
        !self.apart.is_empty() && path::ancestors(path).any(|folder| self.apart.contains(folder))
    }

    /// Returns the rooted paths of the files and links that a slim copy of the program needs, sorted.
    pub fn needed_files(&self) -> &[String] {
        &self.needed
    }

    /// Returns the openings, those in called code first.
    pub fn openings(&self) -> &[Opening] {
        &self.graph.openings
    }

    /// Returns whether the budget ran out. Then no function of a file that may load is unreached.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// Returns the shortest path from an entry to a function of a file, or to the file's top level. It is empty if there is none.
    pub fn path(&self, file: &File, function: Option<&Function>) -> Vec<Hop> {
        self.graph.path(function.map_or(file.node, |function| function.node))
    }

    /// Returns the calls between files that lead to some places; see [`Graph::callers`].
    pub(crate) fn callers(
        &self,
        targets: &[(&str, Position)],
        follows: impl Fn(&File, &File) -> bool,
    ) -> Vec<Caller<'_>> {
        self.graph.callers(targets, follows)
    }

    /// Yields the functions that a file exports under a name, each with the file that declares it.
    pub(super) fn exported<'r>(
        &'r self,
        file: &'r File,
        name: &'r str,
    ) -> impl Iterator<Item = (&'r File, &'r Function)> {
        file.exports.iter().filter(move |(exported, ..)| **exported == *name).map(|&(_, file, function)| {
            let file = &self.files()[file as usize];
            (file, &file.functions[function as usize])
        })
    }
}
