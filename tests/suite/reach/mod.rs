//! The tests of `reach`: the states of functions, the entries, the answers, and the files of a slim copy.

mod answers;
mod entries;
mod slim;
pub mod states;

use node_scan::reach::{EntryError, Reach};
use node_scan::{Options, Scanner, Tree};

pub fn open(path: &std::path::Path) -> Tree {
    Scanner::new(Options::default()).unwrap().open(path).unwrap()
}

pub fn analyse(tree: &Tree, entries: &[&str]) -> Result<Reach, EntryError> {
    let scanner = Scanner::new(Options::default()).unwrap();
    let records: Vec<_> = scanner.scan(tree).records().collect();
    Reach::new(&scanner, tree, &records, &entries.iter().map(|entry| entry.to_string()).collect::<Vec<_>>())
}

/// Returns each named function that can load, as `name state`, sorted.
pub fn named_states(reach: &Reach) -> Vec<String> {
    let functions = reach.files().iter().flat_map(|file| &file.functions);
    let mut states: Vec<_> = functions
        .filter_map(|function| Some(format!("{} {}", function.name.as_ref()?, function.state.as_str())))
        .collect();
    states.sort();
    states
}
