//! Builds trees, scans them, and shows records as short lines that a test can compare.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use node_scan::record::{Component, Edge, EdgeType, Package, Record, Stream};
use node_scan::{MemoryTree, Options, Scanner, Tree};

pub struct Scan {
    pub records: Vec<Record>,
    pub text: String,
}

pub fn tree(files: &[(&str, &str)]) -> MemoryTree {
    files.iter().fold(MemoryTree::default(), |tree, (path, text)| tree.file(path, text))
}

pub fn scan(files: &[(&str, &str)]) -> Scan {
    scan_tree(tree(files))
}

pub fn scan_tree(tree: MemoryTree) -> Scan {
    scan_with(&tree.build(), 1)
}

/// Every scan of every test is also held against the contract.
pub fn scan_with(tree: &Tree, threads: usize) -> Scan {
    let mut options = Options::default();
    options.threads = threads;
    checked(&Scanner::new(options).unwrap().scan(tree))
}

pub fn checked(stream: &Stream) -> Scan {
    let mut bytes = Vec::new();
    stream.write_to(&mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    node_scan::record::validate(text.as_bytes(), |violation| {
        panic!("{violation:?}\n{}", text.lines().nth(violation.line - 1).unwrap())
    })
    .unwrap();
    assert!(!text.contains("ERR_NODE_FILE_CRASHED"), "{text}");
    Scan { records: stream.records().collect(), text }
}

impl Scan {
    pub fn edges(&self, kind: EdgeType) -> impl Iterator<Item = &Edge> {
        self.records.iter().filter_map(move |record| match record {
            Record::Edge(edge) if edge.edge_type == kind => Some(edge),
            _ => None,
        })
    }

    /// Where the edges of one type lead from a file, with the resolution unless that is `file` or `builtin`.
    pub fn targets(&self, from: &str, kind: EdgeType) -> Vec<String> {
        let show = |edge: &Edge| match edge.resolution.map(|resolution| resolution.as_str()) {
            Some(resolution @ ("dynamic" | "unresolved")) => format!("{} {resolution}", edge.to),
            _ => edge.to.clone(),
        };
        let mut targets: Vec<_> = self.edges(kind).filter(|edge| &*edge.from == from).map(show).collect();
        targets.dedup();
        targets
    }

    #[track_caller]
    pub fn edge(&self, from: &str, to: &str) -> &Edge {
        let mut edges =
            self.records.iter().filter_map(|record| if let Record::Edge(edge) = record { Some(edge) } else { None });
        edges
            .find(|edge| &*edge.from == from && edge.to == to)
            .unwrap_or_else(|| panic!("no edge from {from} to {to} in\n{}", self.text))
    }

    pub fn components(&self) -> impl Iterator<Item = &Component> {
        self.records
            .iter()
            .filter_map(|record| if let Record::Component(component) = record { Some(component) } else { None })
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.components()
            .filter_map(|component| if let Component::Pkg(package) = component { Some(package) } else { None })
    }

    /// The paths of the records that have a reason.
    pub fn paths(&self, reason: &str) -> Vec<&str> {
        self.records.iter().filter(|record| record.basis().reason.as_str() == reason).map(Record::subject).collect()
    }

    /// Each diagnostic as its path and the end of its code.
    pub fn diagnostics(&self) -> Vec<String> {
        let show = |record: &Record| match record {
            Record::Diagnostic(diagnostic) => {
                Some(format!("{} {}", diagnostic.path, &diagnostic.code.as_str()["ERR_NODE_".len()..]))
            }
            _ => None,
        };
        self.records.iter().filter_map(show).collect()
    }

    /// Each package that is not from a bundle, as `name@version scopes`, sorted.
    pub fn scopes(&self) -> Vec<String> {
        let show = |package: &Package| {
            let scopes = package.owner.scopes.iter().map(|scope| format!(" {scope}")).collect::<String>();
            format!("{}{scopes}", package.owner.package.as_deref().unwrap_or("?"))
        };
        let mut all: Vec<_> = self.packages().filter(|package| !package.from_bundle).map(show).collect();
        all.sort();
        all
    }
}

pub fn confidence(edge: &Edge) -> f64 {
    edge.basis.confidence.into()
}

/// Fails with every row whose result is not the expected one, not only the first.
#[track_caller]
pub fn table<'a>(rows: &[(&'a str, &[&str])], result: impl Fn(&'a str) -> Vec<String>) {
    let wrong = rows.iter().filter_map(|&(input, expected)| {
        let found = result(input);
        (found != expected).then(|| format!("{input}\n  expected {expected:?}\n  found    {found:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

pub fn project(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn on_disk(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, text)| write(&folder.path().join(path), text));
    folder
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

/// Each file under a folder with its bytes, by its path from there.
pub fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut all, mut pending) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) if !path.is_symlink() => pending.extend(entries.map(|entry| entry.unwrap().path())),
            _ => {
                _ = all.insert(path.strip_prefix(folder).unwrap().to_owned(), std::fs::read(&path).unwrap_or_default())
            }
        }
    }
    all
}

/// Holds a document against the schema that `node-scan schema` prints under a name.
#[track_caller]
pub fn fits_schema(name: &str, document: &serde_json::Value) {
    static KNOWN: Mutex<BTreeMap<String, Arc<jsonschema::Validator>>> = Mutex::new(BTreeMap::new());
    let read = || {
        jsonschema::validator_for(&serde_json::from_str(&run(&project(""), &["schema", name]).1).unwrap())
            .unwrap()
            .into()
    };
    let schema = KNOWN.lock().unwrap().entry(name.to_owned()).or_insert_with(read).clone();
    let faults: Vec<_> =
        schema.iter_errors(document).map(|fault| format!("{}: {fault}", fault.instance_path())).take(3).collect();
    assert!(faults.is_empty(), "{name}: {faults:?}");
}

pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_node-scan"));
    command.current_dir(folder).args(arguments);
    command
}

/// The exit status, stdout and stderr of the binary.
pub fn run(folder: &Path, arguments: &[&str]) -> (i32, String, String) {
    finish(&mut command(folder, arguments))
}

pub fn finish(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code().expect("no signal ends it"), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}
