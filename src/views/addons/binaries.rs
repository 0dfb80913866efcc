//! Tells whether a native file of a scan, with the libraries that it links to, loads on a target.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::record::{Component, NativeHeader, Reason, Record};
use crate::views::Inventory;
use crate::views::target::{Mismatch, Needs, Target, named_abi};

/// Why a file does not load. A smaller obstacle is a nearer miss.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Obstacle {
    pub mismatch: Mismatch,
    /// The record of the file or library that does not load.
    pub record: usize,
    /// Words to append to the evidence.
    pub note: String,
}

/// The native files of a scan, by path.
pub(super) struct Binaries<'r> {
    inventory: &'r Inventory,
    /// The slices of each file, with the indices of their records. Only a universal file has more than one.
    slices: FxHashMap<&'r str, Vec<(usize, &'r NativeHeader)>>,
    /// The libraries in the input that each file links to.
    libraries: FxHashMap<&'r str, Vec<&'r str>>,
}

impl<'r> Binaries<'r> {
    pub fn new(inventory: &'r Inventory) -> Self {
        let mut binaries = Self { inventory, slices: FxHashMap::default(), libraries: FxHashMap::default() };
        for (index, record) in inventory.records.iter().enumerate() {
            match record {
                Record::Component(Component::Native(native)) => {
                    binaries.slices.entry(&native.path).or_default().push((index, &native.header))
                }
                Record::Edge(edge) if edge.basis.reason == Reason::NativeLink => {
                    binaries.libraries.entry(&edge.from).or_default().push(&edge.to)
                }
                _ => {}
            }
        }
        binaries
    }

    /// Returns the first record of a file, or `None` if the scan could not read it as a native file.
    pub fn record(&self, file: &str) -> Option<usize> {
        Some(self.slices.get(file)?.first()?.0)
    }

    /// Returns why a file, or a library that it links to, does not load on the target. Returns `None` if all of them load.
    pub fn obstacle(&self, target: &Target, file: &str) -> Option<Obstacle> {
        let mut pending = vec![file];
        let mut seen = BTreeSet::new();
        let mut doubt = None;
        while let Some(file) = pending.pop() {
            let slices = self.slices.get(file).into_iter().flatten();
            // `None` sorts first, so this finds a slice that loads if there is one.
            match slices.map(|&(record, header)| self.slice_obstacle(target, file, record, header)).min().flatten() {
                Some(obstacle) if obstacle.mismatch.is_certain() => return Some(obstacle),
                uncertain => doubt = doubt.or(uncertain),
            }
            pending.extend(self.libraries.get(file).into_iter().flatten().filter(|library| seen.insert(**library)));
        }
        doubt
    }

    fn slice_obstacle(&self, target: &Target, file: &str, record: usize, header: &NativeHeader) -> Option<Obstacle> {
        let is_libstdcxx = |library: &str| crate::support::path::name(library).starts_with("libstdc++");
        let brings_its_own = self.libraries.get(file).into_iter().flatten().any(|library| is_libstdcxx(library));
        let extras = self.inventory.extras();
        let glibcxx = extras[record].glibcxx_min.as_deref();
        let is_old_scan = extras.last().is_some_and(|summary| summary.analysis.is_none());
        // musl answers to the name `libc.so.6` itself, so a library that asks nothing else of glibc can serve both.
        let is_portable = self.inventory.records[record].basis().reason == Reason::NativeLibraryFile
            && file.contains("musl")
            && header.glibc_min.is_none()
            && !header.needs.iter().any(|name| name.starts_with("ld-linux"));
        let needs = Needs {
            is_portable,
            header,
            abi: header.abi.as_deref().and_then(|abi| abi.parse().ok()).or_else(|| named_abi(file)),
            glibcxx: if brings_its_own { None } else { glibcxx },
            may_need_glibcxx: is_old_scan && glibcxx.is_none() && header.needs.iter().any(|name| is_libstdcxx(name)),
        };
        let mismatch = target.mismatch(&needs)?;
        Some(Obstacle { mismatch, record, note: target.explain(mismatch, &needs) })
    }
}
