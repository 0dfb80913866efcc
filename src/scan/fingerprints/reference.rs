//! The indexes of one scan, seen as one.

use super::index::{Index, List, Release, Unit};
use crate::limits;

/// Where an index comes from. Those that say more about the input sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::scan) enum Source {
    Installed,
    Given,
    BuiltIn,
}

impl Source {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Installed => "installed",
            Self::Given => "index",
            Self::BuiltIn => "built-in",
        }
    }
}

pub(in crate::scan) struct Reference<'i> {
    pub indexes: Vec<(Source, &'i Index)>,
}

/// A unit of one of the indexes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct UnitId {
    index: u32,
    unit: u32,
}

/// How many packages have a print.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Among(u32),
    /// So many that it proves nothing.
    Common,
}

/// Replaces the content of `units` with those in the lists that the indexes have for one print, unless the print is common.
fn gather<'i>(lists: impl Iterator<Item = (u32, List<'i>)>, units: &mut Vec<UnitId>) -> Sharing {
    units.clear();
    let mut packages = 0;
    for (index, list) in lists {
        if list.packages() > limits::PRINT_PACKAGES || list.units().len() > limits::PRINT_FILES {
            units.clear();
            return Sharing::Common;
        }
        packages = packages.max(list.packages());
        units.extend(list.units().map(|unit| UnitId { index, unit }));
    }
    Sharing::Among(packages)
}

impl<'i> Reference<'i> {
    /// Calls `visit` for each of some prints with its number among them, its sharing, and the units that have it. A common print
    /// has none.
    pub(super) fn find_each(&self, hashes: &[u64], mut visit: impl FnMut(usize, Sharing, &[UnitId])) {
        /// So many prints are looked up together. What is read for them still fits the processor's cache when they are visited.
        const BATCH: usize = 256;
        let mut units = Vec::new();
        for (batch, hashes) in hashes.chunks(BATCH).enumerate() {
            let found: Vec<_> = self.indexes.iter().map(|(_, index)| index.find_each(hashes)).collect();
            for number in 0..hashes.len() {
                let lists = (0..).zip(&found).filter_map(|(index, lists)| Some((index, lists[number]?)));
                let sharing = gather(lists, &mut units);
                visit(batch * BATCH + number, sharing, &units);
            }
        }
    }

    pub(super) fn source(&self, id: UnitId) -> Source {
        self.indexes[id.index as usize].0
    }

    pub(super) fn unit(&self, id: UnitId) -> Unit {
        self.indexes[id.index as usize].1.unit(id.unit).0
    }

    /// Yields the releases that have a unit. They are all of one package.
    pub(super) fn releases(&self, id: UnitId) -> impl Iterator<Item = &'i Release> + use<'i> {
        let index = self.indexes[id.index as usize].1;
        index.unit(id.unit).1.map(|release| &index.releases[release as usize])
    }

    /// Returns the first release that has a unit.
    pub(super) fn release(&self, id: UnitId) -> &'i Release {
        self.releases(id).next().expect("each unit has a release")
    }

    /// Returns whether a unit is a large share of its package, as its main file is.
    pub(super) fn is_major(&self, id: UnitId) -> bool {
        let (weight, release) = (u64::from(self.unit(id).weight), self.release(id));
        !self.unit(id).is_data && weight * 2 >= release.heaviest.into() && weight * 6 >= release.weight.into()
    }

    /// Returns the weight of the heaviest installed version of a package.
    pub(super) fn installed_weight(&self, name: &str) -> u32 {
        let installed = self.indexes.iter().filter(|(source, _)| *source == Source::Installed);
        let releases = installed.flat_map(|(_, index)| {
            let first = index.releases.partition_point(|release| release.name.as_str() < name);
            index.releases[first..].iter().take_while(|release| release.name == name)
        });
        releases.map(|release| release.weight).max().unwrap_or(0)
    }
}
