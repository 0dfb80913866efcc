//! The records of one scan, grouped by package. Views refer to records and packages by their index in here.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use super::evidence::recovered_from;
use super::gather::{Gathered, gather};
use super::package::{Finding, Need, Origin, Package};
use super::{Error, Evidence, Reachability, test_files};
use crate::reach::Reach;
use crate::record::{self, Extras, FeatureState, PHASE22, Reason, Record, RecordType, Step, Stream};
use crate::support::path;

/// The records of one scan, grouped by package. Every view is made from an inventory.
pub struct Inventory {
    pub(super) records: Vec<Record>,
    /// The extras of each record, at the record's index.
    extras: Vec<Extras>,
    pub(crate) packages: Vec<Package>,
    /// For each package, its dependent on the shortest chain from a project, and the edge record between the two.
    pub(crate) installer: Vec<Option<(usize, usize)>>,
    /// For each package, where it lies on that chain.
    descent: Vec<Descent>,
    /// For each record, whether it lies only in tests.
    in_tests: Vec<bool>,
    /// The index of the package at each path. Bundled and loose packages are not in here.
    by_path: FxHashMap<String, usize>,
    /// The findings into which an edge of a bundle divides, by the index of its record.
    pub(super) shares: FxHashMap<usize, Vec<Finding>>,
    /// The package that stands for the files outside any package, if some record is about one.
    pub(super) outside: Option<usize>,
    pub(super) reached: Option<Reached>,
}

/// The answer of `reach`, with what follows from it for the packages of one inventory.
pub(super) struct Reached {
    pub reach: Reach,
    /// The state of each package, at the package's index.
    pub packages: Vec<Reachability>,
    /// For each package, the index in the answer of its file that is nearest to an entry.
    pub first_files: Vec<Option<usize>>,
    /// The strongest state of a bundle's own edges of one reason, by the bundle's path.
    pub in_bundles: FxHashMap<(String, Reason), Reachability>,
}

/// The place of a package on its shortest dependency chain, so that nobody has to walk the chain to learn it.
#[derive(Clone, Copy, Default)]
struct Descent {
    depth: usize,
    /// The package on the chain that the project depends on directly.
    direct: Option<usize>,
}

impl Inventory {
    /// Reads the bytes of a saved scan. It fails where [`record::read`] does.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        record::read_with_extras(bytes).map(Self::new).map_err(|error| Error(error.to_string()))
    }

    /// Takes the records of a scan that was just made.
    pub fn of(stream: &Stream) -> Self {
        Self::new(stream.parse_all())
    }

    /// Does the same as [`Self::of`], and moves the records that the scan has kept.
    pub(crate) fn taking(stream: Stream) -> Self {
        Self::new(stream.into_records())
    }

    fn new(mut lines: Vec<(Record, Extras)>) -> Self {
        // Unlike `unzip`, this reuses the memory of `lines` for the records, which can be hundreds of megabytes.
        let extras: Vec<_> = lines.iter_mut().map(|(_, extras)| std::mem::take(extras)).collect();
        let records: Vec<_> = lines.into_iter().map(|(record, _)| record).collect();
        let Gathered { mut packages, by_path, shares } = gather(&records, &extras);
        let in_tests = test_files::in_tests(&records, &extras, &by_path);
        for Package { findings, .. } in &mut packages {
            findings.sort_by_cached_key(|&Finding { capability, record, .. }| {
                (capability, in_tests[record], rank(&records[record]))
            });
        }
        let (installer, descent) = installers(&packages, &records);
        let outside = packages.iter().position(|package| package.id.origin == Origin::Loose && package.id.name == "/");
        Self { records, extras, packages, installer, descent, in_tests, by_path, shares, outside, reached: None }
    }

    /// Returns the records in the order of the scan, with the summary last.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Returns the extras of the records. Those of `records()[index]` are at `extras()[index]`.
    pub fn extras(&self) -> &[Extras] {
        &self.extras
    }

    pub(super) fn summary(&self) -> &record::Summary {
        let Some(Record::Summary(summary)) = self.records.last() else { unreachable!("a scan ends in its summary") };
        summary
    }

    /// Returns the summary's `analysis`.
    pub(super) fn analysis(&self) -> u32 {
        self.extras.last().and_then(|extras| extras.analysis).unwrap_or(1)
    }

    /// Fails if the scan was written without one of these types of record, or without the `phase22` feature where that
    /// is needed. A view of such a scan would wrongly answer "none".
    pub(super) fn require(&self, types: &[RecordType], needs_phase22: bool) -> Result<(), Error> {
        let summary = self.summary();
        let flag = if !summary.emit.is_empty() && types.iter().any(|kind| !summary.emit.contains(kind)) {
            "--emit"
        } else if needs_phase22 && summary.features.get(PHASE22) == Some(&FeatureState::Off) {
            "--feature"
        } else {
            return Ok(());
        };
        Err(Error(format!("the scan lacks records that this needs; scan again without {flag}")))
    }

    /// Fails unless the scan was written with all types of record.
    pub(super) fn require_all(&self) -> Result<(), Error> {
        self.require(&[RecordType::Component, RecordType::Diagnostic, RecordType::Edge, RecordType::Entrypoint], true)
    }

    pub(super) fn evidence(&self, record: usize) -> Evidence {
        Evidence::of(&self.records[record])
    }

    /// Returns one piece of evidence for each place at which an edge is given arguments; see [`Evidence::by_place`]. With
    /// the answer of `reach`, every place is listed with its state.
    pub(super) fn evidence_by_place(&self, record: usize) -> Vec<Evidence> {
        let mut evidence = Evidence::by_place(&self.records[record], self.reached.is_some());
        self.add_reach(self.reach_of(record), &mut evidence);
        evidence
    }

    /// Returns whether a package is known only from the `embeds` of another's record.
    pub(super) fn is_embedded(&self, package: &Package) -> bool {
        let names_it = |&record: &usize| self.extras[record].embeds.iter().any(|inner| inner.name == package.id.name);
        package.records.first().is_some_and(names_it)
    }

    /// Returns the package whose path is exactly `folder`.
    pub(crate) fn package_at(&self, folder: &str) -> Option<usize> {
        self.by_path.get(folder).copied()
    }

    /// Returns the innermost package whose folder holds `file`.
    pub(crate) fn holder(&self, file: &str) -> Option<usize> {
        path::ancestors(file).find_map(|folder| self.by_path.get(folder)).copied()
    }

    /// Returns the indices of the packages, sorted by name, version and path.
    pub(super) fn sorted(&self) -> Vec<usize> {
        let mut all: Vec<_> = (0..self.packages.len()).collect();
        all.sort_by_key(|&index| &self.packages[index].id);
        all
    }

    /// Returns the package at the top of the input, if there is a component record for it.
    pub(super) fn root(&self) -> Option<usize> {
        self.by_path.get("/").copied().filter(|&root| !self.packages[root].records.is_empty())
    }

    /// Returns the length of the shortest dependency chain from a project to the package, or 0 if there is none.
    pub(super) fn depth(&self, package: usize) -> usize {
        self.descent[package].depth
    }

    /// Returns the direct dependency of a project at which that chain starts, which may be the package itself.
    pub(super) fn direct_dependency(&self, package: usize) -> Option<usize> {
        self.descent[package].direct
    }

    /// Returns whether a record lies in a file that is named as a test, example or benchmark, and that nothing else loads
    /// or offers. An entrypoint never does, because it can be started wherever it lies.
    pub(super) fn is_in_tests(&self, record: usize) -> bool {
        self.in_tests[record]
    }

    /// Returns the name of the package that an edge in [`Package::missing`] asks for.
    pub(crate) fn wanted(&self, edge: usize) -> &str {
        if let Record::Edge(edge) = &self.records[edge] { &edge.to } else { "" }
    }

    /// Returns the names that are listed under `dependencies`, but are neither installed nor locked.
    pub(crate) fn missing_dependencies(&self) -> BTreeSet<&str> {
        let edges = self.packages.iter().filter(|package| package.is_present()).flat_map(|package| &package.missing);
        edges.filter(|&&edge| self.field(edge) == "dependencies").map(|&edge| self.wanted(edge)).collect()
    }

    /// Returns the version range, URL or other reference that a dependency edge asks for.
    pub(crate) fn range(&self, edge: usize) -> Option<&str> {
        self.records[edge].basis().resolver_trace.value(Step::Resolver)?.strip_prefix("01 wants ")
    }

    /// Returns the field of `package.json` that declares a dependency edge, such as `devDependencies`.
    pub(crate) fn field(&self, edge: usize) -> &str {
        field(&self.records[edge])
    }
}

fn field(edge: &Record) -> &str {
    let property = edge.basis().resolver_trace.value(Step::Property).unwrap_or_default();
    property.split('.').next().unwrap_or_default()
}

/// Returns a sort key that puts the best evidence first: real files before recovered modules, and then the highest
/// confidence.
fn rank(record: &Record) -> impl Ord + use<> {
    (recovered_from(record).is_some(), Reverse(record.basis().confidence))
}

/// Computes [`Inventory::installer`] with three rounds of breadth-first search from the projects. The first follows
/// required dependencies, the second adds optional ones, and the third adds those for development.
fn installers(packages: &[Package], records: &[Record]) -> (Vec<Option<(usize, usize)>>, Vec<Descent>) {
    let mut descent = vec![Descent::default(); packages.len()];
    let mut installer = vec![None; packages.len()];
    let mut seen: Vec<bool> = packages.iter().map(|package| package.id.origin == Origin::Project).collect();
    let mut order: Vec<usize> = (0..packages.len()).filter(|&index| seen[index]).collect();
    for skipped in [&["devDependencies", "optionalDependencies"][..], &["devDependencies"], &[]] {
        let mut pending: VecDeque<usize> = order.iter().copied().collect();
        while let Some(from) = pending.pop_front() {
            for &(to, edge) in &packages[from].needs {
                // A production package may have a development tool as an optional peer. That is not why the tool is
                // installed, so tools are left for the last round.
                let too_early = !skipped.is_empty() && packages[to].id.scope == Need::Dev;
                if !seen[to] && !too_early && !skipped.contains(&field(&records[edge])) {
                    seen[to] = true;
                    installer[to] = Some((from, edge));
                    descent[to] = Descent { depth: descent[from].depth + 1, direct: descent[from].direct.or(Some(to)) };
                    pending.push_back(to);
                    order.push(to);
                }
            }
        }
    }
    (installer, descent)
}
