//! The records of one scan, gathered by package.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use super::evidence::recovered_from;
use super::gather::Gathering;
use super::package::{Need, Origin, Package};
use super::{Error, Evidence};
use crate::record::{self, FeatureState, PHASE22, Record, RecordType, Step, Stream};
use crate::support::path;

/// What every view is made from.
pub struct Inventory {
    pub(super) records: Vec<Record>,
    pub(crate) packages: Vec<Package>,
    /// For each package, the one that needs it on the shortest way from a project, and that edge.
    pub(crate) installer: Vec<Option<(usize, usize)>>,
    by_path: FxHashMap<String, usize>,
}

impl Inventory {
    /// From the bytes of a saved scan.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        record::read(bytes).map(Self::new).map_err(|error| Error(error.to_string()))
    }

    /// From a scan that was just made.
    pub fn of(stream: &Stream) -> Self {
        Self::new(stream.all_records())
    }

    fn new(records: Vec<Record>) -> Self {
        let mut gathering = Gathering::default();
        gathering.add_all(&records);
        let Gathering { mut packages, by_path, .. } = gathering;
        for package in &mut packages {
            package
                .findings
                .sort_by_cached_key(|finding| (finding.capability, rank(&records[finding.record], &package.id.path)));
        }
        Self { installer: installers(&packages, &records), records, packages, by_path }
    }

    /// The records, the summary last.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub(super) fn summary(&self) -> &record::Summary {
        let Some(Record::Summary(summary)) = self.records.last() else { unreachable!("a scan ends in its summary") };
        summary
    }

    /// Fails where the scan left out types of records, so that "none" would be a false answer.
    pub(super) fn require(&self, types: &[RecordType], hints: bool) -> Result<(), Error> {
        let summary = self.summary();
        let flag = match () {
            () if !summary.emit.is_empty() && types.iter().any(|kind| !summary.emit.contains(kind)) => "--emit",
            () if hints && summary.features.get(PHASE22) == Some(&FeatureState::Off) => "--feature",
            () => return Ok(()),
        };
        Err(Error(format!("the scan lacks records that this needs; scan again without {flag}")))
    }

    pub(super) fn require_all(&self) -> Result<(), Error> {
        self.require(&[RecordType::Component, RecordType::Diagnostic, RecordType::Edge, RecordType::Entrypoint], true)
    }

    pub(super) fn evidence(&self, record: usize) -> Evidence {
        Evidence::of(&self.records[record])
    }

    pub(crate) fn package_at(&self, folder: &str) -> Option<usize> {
        self.by_path.get(folder).copied()
    }

    /// The package whose folder holds a file.
    pub(crate) fn holder(&self, file: &str) -> Option<usize> {
        path::ancestors(file).find_map(|folder| self.by_path.get(folder)).copied()
    }

    /// The places of the packages, sorted by name, version and path.
    pub(super) fn sorted(&self) -> Vec<usize> {
        let mut all: Vec<_> = (0..self.packages.len()).collect();
        all.sort_by_key(|&index| &self.packages[index].id);
        all
    }

    /// The package at the top of the input.
    pub(super) fn root(&self) -> Option<usize> {
        self.by_path.get("/").copied().filter(|&root| !self.packages[root].records.is_empty())
    }

    /// How many dependencies lie between a project and the package.
    pub(super) fn depth(&self, package: usize) -> usize {
        std::iter::successors(self.installer[package], |&(parent, _)| self.installer[parent]).count()
    }

    /// The name that an edge from `missing` asks for.
    pub(crate) fn wanted(&self, edge: usize) -> &str {
        if let Record::Edge(edge) = &self.records[edge] { &edge.to } else { "" }
    }

    /// The names in `dependencies` that are neither installed nor locked.
    pub(crate) fn undelivered(&self) -> BTreeSet<&str> {
        let edges = self.packages.iter().filter(|package| package.is_present()).flat_map(|package| &package.missing);
        edges.filter(|&&edge| self.field(edge) == "dependencies").map(|&edge| self.wanted(edge)).collect()
    }

    /// The range or other reference that a dependency edge asks for.
    pub(crate) fn range(&self, edge: usize) -> Option<&str> {
        self.records[edge].basis().resolver_trace.value(Step::Resolver)?.strip_prefix("01 wants ")
    }

    /// Its field in `package.json`, for a dependency edge.
    pub(crate) fn field(&self, edge: usize) -> &str {
        field(&self.records[edge])
    }
}

fn field(edge: &Record) -> &str {
    edge.basis()
        .resolver_trace
        .value(Step::Property)
        .and_then(|property| property.split('.').next())
        .unwrap_or_default()
}

/// Whether a record lies in the tests, examples or benchmarks of the package in `folder`.
pub(super) fn is_aside(record: &Record, folder: &str) -> bool {
    let is_name = |part: &str| {
        matches!(
            part.trim_end_matches('s'),
            "test" | "spec" | "example" | "benchmark" | "bench" | "fixture" | "__tests__"
        )
    };
    let inner = path::below(folder, record.subject()).unwrap_or_default();
    !matches!(record, Record::Entrypoint(_)) && inner.split(['/', '.']).any(is_name)
}

/// Orders evidence: what ships to run before tests and examples, files before recovered modules, the surest first.
fn rank(record: &Record, folder: &str) -> impl Ord + use<> {
    (is_aside(record, folder), recovered_from(record).is_some(), Reverse(record.basis().confidence))
}

/// Searches breadth first from the projects: through what a production install needs, then through all.
fn installers(packages: &[Package], records: &[Record]) -> Vec<Option<(usize, usize)>> {
    let mut installer = vec![None; packages.len()];
    let mut seen: Vec<bool> = packages.iter().map(|package| package.id.origin == Origin::Project).collect();
    let mut order: Vec<usize> = (0..packages.len()).filter(|&index| seen[index]).collect();
    for skipped in [&["devDependencies", "optionalDependencies"][..], &["devDependencies"], &[]] {
        let mut pending: VecDeque<usize> = order.iter().copied().collect();
        while let Some(from) = pending.pop_front() {
            for &(to, edge) in &packages[from].needs {
                // An optional peer is an edge too, but no reason why a tool is installed.
                let too_early = !skipped.is_empty() && packages[to].id.scope == Need::Dev;
                if !seen[to] && !too_early && !skipped.contains(&field(&records[edge])) {
                    (seen[to], installer[to]) = (true, Some((from, edge)));
                    pending.push_back(to);
                    order.push(to);
                }
            }
        }
    }
    installer
}
