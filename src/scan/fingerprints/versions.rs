//! Says which versions of a package explain some prints best.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::reference::{Reference, Sharing, Source};
use crate::js::prints::{Fingerprint, Print};

/// The share of the prints that a version must have to be offered at all, and the same for a version of the built-in index.
const LEAST_FIT: f32 = 0.4;
const BUILT_IN_FIT: f32 = 0.95;

/// How well each version of one package explains some prints.
#[derive(Default)]
pub(super) struct Fit<'i> {
    /// The weight of the prints that each version has, and the best index that knows the version.
    versions: BTreeMap<&'i str, (u32, Source)>,
    /// The weight of all the prints but the common ones.
    total: u32,
}

impl<'i> Fit<'i> {
    pub fn new(reference: &Reference<'i>, name: &str, prints: impl Iterator<Item = Print>) -> Self {
        let (mut fit, mut seen) = (Self::default(), FxHashSet::default());
        let distinct = prints.filter(|print| print.weight > 0 && seen.insert(print.hash));
        let (hashes, weights): (Vec<u64>, Vec<u32>) =
            distinct.map(|print| (print.hash, u32::from(print.weight))).unzip();
        reference.find_each(&hashes, |number, sharing, units| {
            if sharing == Sharing::Common {
                return;
            }
            let own = units.iter().filter(|&&unit| reference.release(unit).name == name);
            let mut having: Vec<_> = own
                .flat_map(|&unit| {
                    reference.releases(unit).map(move |release| (&*release.version, reference.source(unit)))
                })
                .collect();
            having.sort_unstable();
            having.dedup_by_key(|(version, _)| *version);
            fit.total += weights[number];
            for (version, source) in having {
                fit.add(version, weights[number], source);
            }
        });
        fit
    }

    fn add(&mut self, version: &'i str, weight: u32, source: Source) {
        let entry = self.versions.entry(version).or_insert((0, source));
        *entry = (entry.0 + weight, entry.1.min(source));
    }

    pub fn merge(&mut self, other: Self) {
        self.total += other.total;
        for (version, (weight, source)) in other.versions {
            self.add(version, weight, source);
        }
    }

    pub fn highest(&self) -> u32 {
        self.versions.values().map(|&(weight, _)| weight).max().unwrap_or(0)
    }

    pub fn best(&self) -> BTreeSet<&'i str> {
        let highest = self.highest();
        self.versions.iter().filter(|(_, (weight, _))| *weight == highest).map(|(&version, _)| version).collect()
    }

    /// Returns the highest weight that one of some versions has.
    pub fn of(&self, versions: &BTreeSet<&str>) -> u32 {
        versions.iter().filter_map(|&version| self.versions.get(version)).map(|&(weight, _)| weight).max().unwrap_or(0)
    }

    /// Returns the best versions, or none if too much of the code is in no version. The built-in index has few versions of each
    /// package, so there a difference more likely means another version than the work of a minifier.
    pub fn plausible(&self) -> Vec<String> {
        let share = self.highest() as f32 / self.total.max(1) as f32;
        let fits = |version: &&str| {
            share >= if self.versions[version].1 == Source::BuiltIn { BUILT_IN_FIT } else { LEAST_FIT }
        };
        let best = self.best();
        let mut versions: Vec<_> = best.iter().map(|&version| version.to_owned()).collect();
        versions.sort_by_cached_key(|version| node_semver::Version::parse(version).ok());
        if best.iter().any(fits) { versions } else { Vec::new() }
    }
}

/// Returns the versions of a package that fit the sources which a map has of it, and the best index that knows them.
pub(in crate::scan) fn versions_of_sources<'f>(
    reference: &Reference,
    name: &str,
    sources: impl Iterator<Item = &'f Fingerprint>,
) -> Option<(Vec<String>, Source)> {
    let fit = Fit::new(reference, name, sources.flat_map(|source| source.prints.iter().copied()));
    let versions = fit.plausible();
    let source = versions.iter().map(|version| fit.versions[version.as_str()].1).min()?;
    Some((versions, source))
}
