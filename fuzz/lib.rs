//! What every fuzz target asks: no panic, no stall, and a stream that keeps the contract.

use std::sync::LazyLock;

use node_scan::views::Inventory;
use node_scan::{MemoryTree, Options, Scanner, Tree};

pub static SCANNER: LazyLock<Scanner> = LazyLock::new(|| {
    let mut options = Options::default();
    options.threads = 1;
    Scanner::new(options).expect("one thread starts")
});

/// The scan that questions, policies and other scans are held against.
pub static SAMPLE: LazyLock<Inventory> = LazyLock::new(|| {
    Inventory::read(include_bytes!("../fixtures/server.ndjson")).expect("the fixture is a whole scan")
});

/// Scans a tree, and panics if the stream breaks a record rule.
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

/// Scans the bytes of an archive, image or executable, unless they are refused.
pub fn scan_input(bytes: &[u8]) {
    if let Ok(tree) = MemoryTree::input("input", bytes).and_then(|tree| SCANNER.open_wrappings(tree)) {
        scan(&tree);
    }
}

/// Splits an input at its NUL bytes into the contents of several files. A file without a part gets its default.
pub fn parts<'d, const N: usize>(data: &'d [u8], defaults: [&'d str; N]) -> [&'d [u8]; N] {
    let mut parts = data.splitn(N, |&byte| byte == 0);
    defaults.map(|default| parts.next().unwrap_or(default.as_bytes()))
}

/// Returns a tar archive of regular files.
pub fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        builder.append_data(&mut header, name, bytes).expect("memory takes the archive");
    }
    builder.into_inner().expect("memory takes the archive")
}

/// Returns a temporary folder that holds `data` under each of the names.
pub fn on_disk(names: &[&str], data: &[u8]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().expect("TMPDIR is usable");
    for name in names {
        std::fs::write(folder.path().join(name), data).expect("TMPDIR has room");
    }
    folder
}
