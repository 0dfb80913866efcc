//! Collects the fingerprints of packages, and writes them as an index.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::index::{Index, IndexError, Release, Tables, Unit};
use crate::js::prints::Fingerprint;

/// Makes an [`Index`] from trees and from other indexes. The same packages give the same bytes, in whatever order they are added.
#[derive(Default)]
pub struct IndexBuilder {
    /// The units of each package, each with the versions that have it.
    packages: BTreeMap<String, BTreeMap<UnitPrints, BTreeSet<String>>>,
    /// The dependencies of each release, by its name and version.
    needs: BTreeMap<(String, String), BTreeSet<u32>>,
    files_added: usize,
}

/// A unit with the sorted hashes of its prints.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct UnitPrints(Unit, Vec<u64>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileKind {
    Code,
    /// Code that may hold that of other packages.
    Bundle,
    Data,
}

impl UnitPrints {
    /// Returns the unit of a file of a package of this version, unless the file has no prints.
    pub fn new(fingerprint: &Fingerprint, version: &str, kind: FileKind) -> Option<Self> {
        let mut prints: Vec<_> = fingerprint
            .prints
            .iter()
            .filter(|print| print.weight > 0)
            .map(|print| (print.hash, print.weight))
            .collect();
        prints.sort_unstable();
        prints.dedup_by_key(|(hash, _)| *hash);
        let weight = prints.iter().map(|&(_, weight)| u32::from(weight)).sum();
        let stated = &fingerprint.versions;
        let states_version =
            !stated.is_empty() && stated.iter().all(|(text, _)| text == version) && is_telling(version);
        let (is_bundle, is_data) = (kind == FileKind::Bundle, kind == FileKind::Data);
        let unit = Unit { weight, is_bundle, is_data, states_version, is_module: fingerprint.is_module };
        if prints.is_empty() { None } else { Some(Self(unit, prints.into_iter().map(|(hash, _)| hash).collect())) }
    }
}

/// Returns whether a string in code that equals a package's version is likely to be meant as that. One like `1.0.0` often is not.
pub(super) fn is_telling(version: &str) -> bool {
    !version.ends_with(".0.0")
}

impl IndexBuilder {
    pub(super) fn add_unit(&mut self, name: &str, version: &str, unit: UnitPrints) {
        self.files_added += 1;
        self.packages.entry(name.to_owned()).or_default().entry(unit).or_default().insert(version.to_owned());
    }

    /// Adds dependencies of a release, as the hashes of their names.
    pub(super) fn add_needs(&mut self, name: &str, version: &str, needs: impl Iterator<Item = u32>) {
        self.needs.entry((name.to_owned(), version.to_owned())).or_default().extend(needs);
    }

    /// Returns the number of files whose fingerprints have been added so far.
    pub fn files_added(&self) -> usize {
        self.files_added
    }

    /// Adds all packages of another index.
    pub fn add_index(&mut self, index: &Index) {
        for release in &index.releases {
            self.add_needs(&release.name, &release.version, release.needs.iter().copied());
        }
        let mut hashes = vec![Vec::new(); index.unit_count()];
        for (hash, list) in index.prints() {
            for unit in list.units() {
                hashes[unit as usize].push(hash);
            }
        }
        for (number, hashes) in (0..).zip(hashes) {
            let (unit, releases) = index.unit(number);
            for release in releases.map(|release| &index.releases[release as usize]) {
                self.add_unit(&release.name, &release.version, UnitPrints(unit, hashes.clone()));
            }
        }
    }

    /// Returns the index of all that was added.
    pub fn build(self) -> Result<Index, IndexError> {
        let mut tables = Tables::default();
        // Each print with a unit that has it, and the number of the package of each unit.
        let (mut entries, mut packages) = (Vec::<(u64, u32)>::new(), Vec::new());
        for (package, (name, units)) in self.packages.into_iter().enumerate() {
            let first = tables.releases.len();
            let versions: Vec<_> = units.values().flatten().cloned().collect::<BTreeSet<_>>().into_iter().collect();
            let release = |version: &String| {
                let needs = self.needs.get(&(name.clone(), version.clone())).into_iter().flatten().copied().collect();
                Release { name: name.clone(), version: version.clone(), weight: 0, heaviest: 0, needs }
            };
            tables.releases.extend(versions.iter().map(release));
            for (UnitPrints(unit, hashes), own) in units {
                let numbers: Vec<_> =
                    own.iter().map(|version| first + versions.partition_point(|other| other < version)).collect();
                for &number in numbers.iter().filter(|_| !unit.is_data) {
                    let release = &mut tables.releases[number];
                    release.weight = release.weight.saturating_add(unit.weight);
                    release.heaviest = release.heaviest.max(unit.weight);
                }
                tables.add_unit(unit, numbers.into_iter().map(|number| number as u32));
                entries.extend(hashes.into_iter().map(|hash| (hash, packages.len() as u32)));
                packages.push(package);
            }
        }
        entries.par_sort_unstable();

        let units: Vec<u32> = entries.iter().map(|&(_, unit)| unit).collect();
        let mut lists = FxHashMap::<&[u32], u32>::default();
        let mut done = 0;
        for same in entries.chunk_by(|a, b| a.0 == b.0) {
            let units = &units[done..done + same.len()];
            done += same.len();
            let list = *lists.entry(units).or_insert_with(|| {
                let count = units.chunk_by(|&a, &b| packages[a as usize] == packages[b as usize]).count();
                tables.add_list(count as u32, units.iter().copied())
            });
            tables.add_print(same[0].0, list);
        }
        tables.finish()
    }
}
