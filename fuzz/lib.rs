//! What every fuzz target asks: no panic, no stall, and a stream that keeps the contract.

use std::sync::LazyLock;

use node_scan::{MemoryTree, Options, Scanner, Tree};

static SCANNER: LazyLock<Scanner> = LazyLock::new(|| {
    let mut options = Options::default();
    options.threads = 1;
    Scanner::new(options).expect("one thread starts")
});

pub fn scan(tree: &Tree) {
    let mut bytes = Vec::new();
    SCANNER.scan(tree).write_to(&mut bytes).expect("memory takes the stream");
    let show = |violation| panic!("{violation:?}\n{}", String::from_utf8_lossy(&bytes));
    node_scan::record::validate(&bytes[..], show).expect("memory gives the stream");
}

/// Scans a tree that holds `data` under each of the names, beside some fixed files.
pub fn scan_as(names: &[&str], data: &[u8], fixed: &[(&str, &str)]) {
    let tree = fixed.iter().fold(MemoryTree::default(), |tree, (name, text)| tree.file(name, text));
    scan(&names.iter().fold(tree, |tree, name| tree.file(name, data)).build());
}
