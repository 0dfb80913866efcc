//! Finds the addons that have no binary for a target.
//!
//! The files of a package whose names differ only in words such as `linux` or `x64` are builds of one addon. The addon
//! passes if one build, and every library in the input that the build links to, loads on the target. A package without
//! any binary fails if its code or its manifest asks for one.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::target::{Mismatch, Target, addon_name, is_for_one_system, names_a_platform, names_wasm};
use super::{Capability, Evidence, Inventory, Need, Origin, Package};
use crate::record::{Component, EdgeType, NativeHeader, Reason, Record, Resolution};

/// An addon that has no binary for the target.
pub(crate) struct MissingBinary {
    pub package: usize,
    /// The binary that comes nearest to loading, or else the record that asks for a binary.
    pub evidence: Evidence,
    /// Whether the package is optional and made for other operating systems only, as `fsevents` is.
    pub minor: bool,
}

/// The files of each addon in one package, by the addon's name.
type Addons<'r> = BTreeMap<String, BTreeSet<&'r str>>;

/// The native files of a scan, by path.
#[derive(Default)]
struct Binaries<'r> {
    /// The slices of each file, with the indices of their records. Only a universal file has more than one.
    slices: FxHashMap<&'r str, Vec<(usize, &'r NativeHeader)>>,
    /// The libraries in the input that each file links to.
    libraries: FxHashMap<&'r str, Vec<&'r str>>,
}

impl<'r> Binaries<'r> {
    fn new(inventory: &'r Inventory) -> Self {
        let mut binaries = Self::default();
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

    /// Returns why a file, or a library that it links to, does not load on the target, with the record of the slice that
    /// comes nearest. Returns `None` if all of them load.
    fn obstacle(&self, target: &Target, file: &str) -> Option<(Mismatch, usize)> {
        let mut pending = vec![file];
        let mut seen = BTreeSet::new();
        while let Some(file) = pending.pop() {
            let slices = self.slices.get(file).into_iter().flatten();
            // `None` sorts first, so this finds a slice that loads if there is one.
            let nearest = slices.map(|&(record, header)| (target.mismatch(header), record)).min();
            if let Some((Some(mismatch), record)) = nearest {
                return Some((mismatch, record));
            }
            pending.extend(self.libraries.get(file).into_iter().flatten().filter(|library| seen.insert(**library)));
        }
        None
    }
}

impl Target {
    /// Returns the addons in a scan that cannot load on this target.
    pub(crate) fn missing_binaries(&self, inventory: &Inventory) -> Vec<MissingBinary> {
        let binaries = Binaries::new(inventory);
        let addons = addons_by_package(inventory);
        let mut missing = Vec::new();
        let mut report = |package: usize, record: usize, minor: bool| {
            let owner = &inventory.packages[package];
            if !has_wasm_fallback(inventory, owner) {
                let mut evidence = inventory.evidence(record);
                evidence.detail += &advice(inventory, self, owner, addons.contains_key(&package));
                missing.push(MissingBinary { package, evidence, minor });
            }
        };
        for (&index, by_name) in &addons {
            let package = &inventory.packages[index];
            let nearest =
                |files: &BTreeSet<&str>| files.iter().map(|file| binaries.obstacle(self, file)).min().flatten();
            let obstacles: BTreeMap<_, _> =
                by_name.iter().map(|(name, files)| (name.as_str(), nearest(files))).collect();
            // A file without a name of its own, such as `node.napi.node`, may be a build of any addon in the package.
            if obstacles.get("") == Some(&None) {
                continue;
            }
            let any_loads = obstacles.values().any(Option::is_none);
            for (name, obstacle) in obstacles {
                let Some((mismatch, record)) = obstacle else { continue };
                // Beside an addon that loads, one for other operating systems is taken for a helper that only those need, and
                // a nameless file for another build.
                let is_foreign = mismatch == Mismatch::Platform;
                if !(any_loads && (is_foreign || name.is_empty())) {
                    let is_own = package.findings.iter().any(|finding| finding.record == record);
                    report(index, record, is_foreign && is_own && package.id.scope == Need::Optional);
                }
            }
        }
        for (index, package) in inventory.packages.iter().enumerate() {
            if package.is_present()
                && !addons.contains_key(&index)
                && let Some(record) = unmet_request(inventory, self, package)
            {
                report(index, record, false);
            }
        }
        missing
    }
}

/// Returns the record with which a package that has no binary asks for one, if there is such a record. It is a load of
/// an addon that is not there, or a choice of per-system packages of which none is installed.
fn unmet_request(inventory: &Inventory, target: &Target, package: &Package) -> Option<usize> {
    // Each request is a record, and the name of the file or package that it asks for.
    let mut requests = Vec::new();
    for finding in &package.findings {
        if let Record::Edge(edge) = &inventory.records[finding.record]
            && edge.edge_type == EdgeType::NativeAddon
        {
            if edge.resolution == Some(Resolution::File) {
                return None;
            }
            // A pattern outside the package's folder belongs to a loader, which looks for the addons of other packages.
            if edge.resolution == Some(Resolution::Unresolved) || edge.to.starts_with(&package.id.path) {
                requests.push((finding.record, edge.to.as_str()));
            }
        }
    }
    let found = package.needs.iter().map(|&(to, edge)| (edge, &inventory.packages[to]));
    let found = found.map(|(edge, needed)| (edge, needed.id.name.as_str(), needed.is_present()));
    let missing = package.missing.iter().map(|&edge| (edge, inventory.wanted(edge), false));
    let mut choices: Vec<_> = found.chain(missing).collect();
    choices.retain(|&(edge, name, _)| inventory.field(edge) == "optionalDependencies" && is_for_one_system(name));
    if choices.len() > 1 && choices.iter().all(|(.., present)| !present) && package.id.origin != Origin::Project {
        requests.extend(choices.iter().map(|&(edge, name, _)| (edge, name)));
    }
    // Prefer a request for this target, and then one that names no system at all.
    let rank = |name| (!target.is_named_in(name), names_a_platform(name) || names_wasm(name));
    requests.into_iter().min_by_key(|&(_, name)| rank(name)).map(|(record, _)| record)
}

/// Returns words to append to the evidence that say where a binary could come from. They are empty if nothing is known.
fn advice(inventory: &Inventory, target: &Target, package: &Package, has_addons: bool) -> String {
    let needed = package.needs.iter().map(|&(to, _)| &inventory.packages[to].id);
    let locked = needed.filter(|id| id.origin == Origin::Locked && target.is_named_in(&id.name));
    let names: Vec<_> = locked.map(|id| id.name.as_str()).collect();
    if !names.is_empty() {
        format!("; locked but not installed: {}", names.join(", "))
    } else if !has_addons && package.can(Capability::InstallScript) {
        "; its install script may build or fetch it".to_owned()
    } else {
        String::new()
    }
}

/// Returns the addons of each package that has any. The addons and executables of a per-system package, such as
/// `@img/sharp-linux-x64`, count for the packages that depend on it.
fn addons_by_package(inventory: &Inventory) -> BTreeMap<usize, Addons<'_>> {
    let present = || inventory.packages.iter().enumerate().filter(|(_, package)| package.is_present());
    let mut dependents = FxHashMap::<usize, Vec<usize>>::default();
    for (index, package) in present() {
        for &(to, _) in package.needs.iter().filter(|&&(to, _)| is_for_one_system(&inventory.packages[to].id.name)) {
            dependents.entry(to).or_default().push(index);
        }
    }
    // If both a project and a library depend on such a package, the project only names it to have it installed.
    let is_project = |index: &usize| inventory.packages[*index].id.origin == Origin::Project;
    for dependents in dependents.values_mut() {
        if !dependents.iter().all(is_project) {
            dependents.retain(|dependent| !is_project(dependent));
        }
    }

    let mut addons = BTreeMap::<usize, Addons>::new();
    for (index, package) in present() {
        let dependents = dependents.get(&index);
        for record in package.findings.iter().map(|finding| &inventory.records[finding.record]) {
            let (reason, file) = (record.basis().reason, record.subject());
            if reason == Reason::NativeAddonFile || reason == Reason::NativeExecutableFile && dependents.is_some() {
                for &owner in dependents.map_or(&[index][..], Vec::as_slice) {
                    addons.entry(owner).or_default().entry(addon_name(file)).or_default().insert(file);
                }
            }
        }
    }
    addons
}

/// Returns whether a package has an installed `wasm32` dependency. napi-rs and sharp load that where no binary fits.
fn has_wasm_fallback(inventory: &Inventory, package: &Package) -> bool {
    let mut needed = package.needs.iter().map(|&(to, _)| &inventory.packages[to]);
    package.id.origin != Origin::Project && needed.any(|needed| needed.is_present() && names_wasm(&needed.id.name))
}
