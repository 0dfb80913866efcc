//! The addons that have no binary for a target.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{ARCHES, Libc, PLATFORMS, Target, is_for_one_system, known, numbers, stem, words};
use crate::record::{Component, Edge, EdgeType, Native, NativeHeader, Reason, Record, Resolution};
use crate::views::{Capability, Evidence, Inventory, Need, Origin};

/// A package with an addon that has no binary for the target.
pub(crate) struct Misfit {
    pub package: usize,
    /// The binary that comes nearest, or else what asks for one.
    pub evidence: Evidence,
    /// It is optional and made for other systems only, as `fsevents` is.
    pub minor: bool,
}

/// The binaries of a scan, each slice with its record.
#[derive(Default)]
struct Binaries<'r> {
    slices: FxHashMap<&'r str, Vec<(usize, &'r Native)>>,
    libraries: FxHashMap<&'r str, Vec<&'r str>>,
}

impl Target {
    /// How far a binary is from loading: 0 if it does, then by glibc's version, libc, processor and system.
    fn gap(&self, header: &NativeHeader) -> u8 {
        let asked = header.glibc_min.as_deref().and_then(numbers).unwrap_or_default();
        match (&self.libc, header.libc.as_deref()) {
            _ if header.platform.as_deref() != Some(self.platform) => 4,
            _ if header.arch.as_deref() != Some(self.arch) => 3,
            (Some(Libc::Musl), Some("glibc")) | (Some(Libc::Glibc(_)), Some("musl")) => 2,
            (Some(Libc::Glibc(version)), _) if !version.is_empty() && asked > *version => 1,
            _ => 0,
        }
    }

    /// The gap of a file, or else of a library that it links to, with that slice's record.
    fn obstacle(&self, binaries: &Binaries, file: &str) -> Option<(u8, usize)> {
        let (mut pending, mut seen) = (vec![file], BTreeSet::new());
        while let Some(file) = pending.pop() {
            let nearest = binaries
                .slices
                .get(file)
                .into_iter()
                .flatten()
                .map(|(record, native)| (self.gap(&native.header), *record))
                .min();
            if nearest.is_some_and(|(gap, _)| gap > 0) {
                return nearest;
            }
            pending.extend(binaries.libraries.get(file).into_iter().flatten().filter(|library| seen.insert(**library)));
        }
        None
    }

    pub(crate) fn misfits(&self, inventory: &Inventory) -> Vec<Misfit> {
        let mut binaries = Binaries::default();
        for (index, record) in inventory.records.iter().enumerate() {
            match record {
                Record::Component(Component::Native(native)) => {
                    binaries.slices.entry(&native.path).or_default().push((index, native))
                }
                Record::Edge(edge) if edge.basis.reason == Reason::NativeLink => {
                    binaries.libraries.entry(&edge.from).or_default().push(&edge.to)
                }
                _ => {}
            }
        }
        let (addons, mut misfits) = (addons(inventory), Vec::new());
        for (&owner, by_stem) in &addons {
            let obstacles =
                |files: &BTreeSet<&str>| files.iter().map(|file| self.obstacle(&binaries, file)).min().flatten();
            let nearest: BTreeMap<&str, _> =
                by_stem.iter().map(|(stem, files)| (stem.as_str(), obstacles(files))).collect();
            let (any_loads, nameless_loads) = (nearest.values().any(Option::is_none), nearest.get("") == Some(&None));
            for (stem, (gap, record)) in nearest.into_iter().filter_map(|(stem, obstacle)| Some((stem, obstacle?))) {
                // Beside one that loads, an addon for other systems only is a helper for those, and a nameless file is another build.
                let is_spare = nameless_loads || any_loads && (gap == 4 || stem.is_empty());
                if !is_spare {
                    let package = &inventory.packages[owner];
                    let is_own = package.findings.iter().any(|finding| finding.record == record);
                    misfits.push((owner, record, gap == 4 && is_own && package.id.scope == Need::Optional));
                }
            }
        }
        let bare = (0..inventory.packages.len())
            .filter(|index| inventory.packages[*index].is_present() && !addons.contains_key(index));
        misfits.extend(bare.filter_map(|index| Some((index, self.unmet(inventory, index)?, false))));
        let misfit = |(package, record, minor)| {
            let evidence = inventory.evidence(record);
            let detail =
                format!("{}{}", evidence.detail, self.cure(inventory, package, !addons.contains_key(&package)));
            Misfit { package, evidence: Evidence { detail, ..evidence }, minor }
        };
        misfits.into_iter().filter(|&(package, ..)| !has_wasm_fallback(inventory, package)).map(misfit).collect()
    }

    /// The record with which a package that has no binary at all asks for one: a load, or a choice of packages for each system.
    fn unmet(&self, inventory: &Inventory, index: usize) -> Option<usize> {
        let package = &inventory.packages[index];
        let loads = package.findings.iter().filter_map(|finding| match &inventory.records[finding.record] {
            Record::Edge(edge @ Edge { edge_type: EdgeType::NativeAddon, .. }) => Some((finding.record, edge)),
            _ => None,
        });
        if loads.clone().any(|(_, edge)| edge.resolution == Some(Resolution::File)) {
            return None;
        }
        // A pattern without a folder is a loader's, which looks for other packages' addons.
        let own = loads.filter(|(_, edge)| {
            edge.resolution == Some(Resolution::Unresolved) || edge.to.starts_with(&package.id.path)
        });
        let needed = package
            .needs
            .iter()
            .map(|&(to, edge)| (edge, inventory.packages[to].id.name.as_str(), inventory.packages[to].is_present()));
        let missing = package.missing.iter().map(|&edge| (edge, inventory.wanted(edge), false));
        let choices: Vec<_> = needed
            .chain(missing)
            .filter(|&(edge, name, _)| inventory.field(edge) == "optionalDependencies" && is_for_one_system(name))
            .collect();
        let none_there =
            choices.len() > 1 && choices.iter().all(|(.., present)| !present) && package.id.origin != Origin::Project;
        let asked = own
            .map(|(record, edge)| (record, edge.to.as_str()))
            .chain(choices.iter().filter(|_| none_there).map(|&(edge, name, _)| (edge, name)));
        let names_a_system = |name: &str| words(name).any(|word| known(PLATFORMS, word).is_some() || word == "wasm32");
        asked.min_by_key(|(_, name)| (!self.is_named_in(name), names_a_system(name))).map(|(record, _)| record)
    }

    fn is_named_in(&self, name: &str) -> bool {
        words(name).any(|word| known(PLATFORMS, word) == Some(self.platform))
            && words(name).any(|word| known(ARCHES, word) == Some(self.arch))
            && name.contains("musl") == (self.libc == Some(Libc::Musl))
    }

    /// Names the package for this target where the lockfile has one that is not installed.
    fn cure(&self, inventory: &Inventory, owner: usize, has_none: bool) -> String {
        let package = &inventory.packages[owner];
        let locked =
            package.needs.iter().map(|&(to, _)| &inventory.packages[to].id).filter(|id| id.origin == Origin::Locked);
        match locked.map(|id| id.name.as_str()).filter(|name| self.is_named_in(name)).collect::<Vec<_>>() {
            names if !names.is_empty() => format!("; locked but not installed: {}", names.join(", ")),
            _ if has_none && package.can(Capability::InstallScript) => {
                "; its install script may build or fetch it".to_owned()
            }
            _ => String::new(),
        }
    }
}

/// For each package that has addons, the files of each. Those of a package for one system count for the package that asks for it.
fn addons(inventory: &Inventory) -> BTreeMap<usize, BTreeMap<String, BTreeSet<&str>>> {
    let mut askers = FxHashMap::<usize, Vec<usize>>::default();
    for (index, package) in inventory.packages.iter().enumerate().filter(|(_, package)| package.is_present()) {
        for &(to, _) in package.needs.iter().filter(|&&(to, _)| is_for_one_system(&inventory.packages[to].id.name)) {
            askers.entry(to).or_default().push(index);
        }
    }
    // A project names such a package only to have it installed, if the package that loads it asks for it too.
    let is_project = |index: &usize| inventory.packages[*index].id.origin == Origin::Project;
    askers
        .values_mut()
        .filter(|askers| !askers.iter().all(is_project))
        .for_each(|askers| askers.retain(|asker| !is_project(asker)));

    let mut addons = BTreeMap::<usize, BTreeMap<String, BTreeSet<&str>>>::new();
    for (index, package) in inventory.packages.iter().enumerate().filter(|(_, package)| package.is_present()) {
        let askers = askers.get(&index);
        for record in package.findings.iter().map(|finding| &inventory.records[finding.record]) {
            let reason = record.basis().reason;
            if reason == Reason::NativeAddonFile || reason == Reason::NativeExecutableFile && askers.is_some() {
                for &owner in askers.map_or(&[index][..], Vec::as_slice) {
                    addons
                        .entry(owner)
                        .or_default()
                        .entry(stem(record.subject()))
                        .or_default()
                        .insert(record.subject());
                }
            }
        }
    }
    addons
}

/// napi-rs and sharp load a `wasm32` package where no binary fits.
fn has_wasm_fallback(inventory: &Inventory, owner: usize) -> bool {
    let package = &inventory.packages[owner];
    let mut needed = package.needs.iter().map(|&(to, _)| &inventory.packages[to]);
    package.id.origin != Origin::Project
        && needed.any(|package| package.is_present() && words(&package.id.name).any(|word| word == "wasm32"))
}
