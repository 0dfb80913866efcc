//! Finds the addons that have no binary for a target.
//!
//! Where a known loader searches for an addon, the file that it takes must load; `picking` says which that is. Otherwise
//! the files of a package whose names differ only in words such as `linux` or `x64` are builds of one addon, and one of
//! them must load. `binaries` tells whether a file does. A package without any binary fails if its code or its
//! manifest asks for one, which `requests` finds.

mod binaries;
mod picking;
mod requests;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use self::binaries::{Binaries, Obstacle};
use super::target::{Mismatch, Target, addon_name, names_wasm};
use super::{Capability, Evidence, Inventory, Need, Origin, Package};
use crate::catalog::{LOADERS, Pick};
use crate::record::{Edge, EdgeType, Reason, Record, Resolution, Step};
use crate::support::path;

/// An addon that has no binary for the target.
pub(crate) struct MissingBinary {
    pub package: usize,
    /// The binary that comes nearest to loading, or else the record that asks for a binary.
    pub evidence: Evidence,
    /// Whether it deserves only a warning. Either the package is optional and made for other operating systems, as
    /// `fsevents` is, or it is not certain that the binary fails.
    pub minor: bool,
}

/// The files of each addon in one package, by the addon's name.
type Addons<'r> = BTreeMap<String, BTreeSet<&'r str>>;

/// One search of a loader that takes a single file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Search<'r> {
    /// An index into [`LOADERS`].
    loader: usize,
    root: &'r str,
    /// The name of the file, for a loader that is asked for one.
    file_name: &'r str,
}

/// How the code of a scan loads its addons. Code in tests and examples is left out.
#[derive(Default)]
struct Loads<'r> {
    /// For each package, the searches that its code starts, with the files that each could find.
    searches: FxHashMap<usize, BTreeMap<Search<'r>, BTreeSet<&'r str>>>,
    /// The files that are loaded in any other way.
    direct: FxHashSet<&'r str>,
    /// The files that some search could find.
    searched: FxHashSet<&'r str>,
    /// The packages that load an addon whose name is not wholly known.
    dynamic: FxHashSet<usize>,
}

impl<'r> Loads<'r> {
    fn new(inventory: &'r Inventory) -> Self {
        let mut loads = Self::default();
        for (index, package) in inventory.packages.iter().enumerate().filter(|(_, package)| package.is_present()) {
            for finding in &package.findings {
                let Record::Edge(edge) = &inventory.records[finding.record] else { continue };
                if edge.edge_type == EdgeType::NativeAddon && edge.resolution == Some(Resolution::Dynamic) {
                    loads.dynamic.insert(index);
                }
                let loads_file = edge.edge_type == EdgeType::NativeAddon && edge.resolution == Some(Resolution::File);
                if !loads_file || inventory.is_in_tests(finding.record) {
                    continue;
                }
                if let Some(search) = Search::of(edge) {
                    loads.searches.entry(index).or_default().entry(search).or_default().insert(&edge.to);
                    loads.searched.insert(&edge.to);
                } else {
                    loads.direct.insert(&edge.to);
                }
            }
        }
        loads
    }

    fn includes(&self, file: &str) -> bool {
        self.direct.contains(file) || self.searched.contains(file)
    }
}

impl<'r> Search<'r> {
    /// Returns the search that an edge comes from, if its loader takes a single file.
    fn of(edge: &'r Edge) -> Option<Self> {
        let mut steps = edge.basis.resolver_trace.values(Step::Resolver);
        let (name, root) = steps.find_map(|step| step.strip_prefix("01 loader ")?.split_once(" searches "))?;
        let loader = LOADERS.iter().position(|loader| loader.name == name)?;
        match LOADERS[loader].pick {
            Pick::Any => None,
            Pick::First => Some(Self { loader, root, file_name: path::name(&edge.to) }),
            Pick::Tags => Some(Self { loader, root, file_name: "" }),
        }
    }
}

/// Judges the addons of a scan for one target.
struct Judge<'r> {
    target: &'r Target,
    binaries: Binaries<'r>,
    loads: Loads<'r>,
}

impl<'r> Judge<'r> {
    /// Returns the obstacle of the file that comes nearest to loading, or `None` if one loads.
    fn nearest(&self, files: impl IntoIterator<Item = &'r str>) -> Option<Obstacle> {
        files.into_iter().map(|file| self.binaries.obstacle(self.target, file)).min().flatten()
    }

    /// Returns why a search does not end in a file that loads, or `None` if it does.
    fn search(&self, search: &Search, candidates: &BTreeSet<&'r str>) -> Option<Obstacle> {
        let loader = &LOADERS[search.loader];
        let picked = picking::picked(loader, search.root, candidates, self.target);
        let known = || candidates.iter().copied().filter(|file| self.binaries.record(file).is_some());
        let good = known().find(|file| self.binaries.obstacle(self.target, file).is_none());
        if picked.is_empty() {
            let Some(good) = good else { return self.nearest(known()) };
            let note = format!("; {} does not take a file of this name or in this folder", loader.name);
            return Some(Obstacle { mismatch: Mismatch::Name, record: self.binaries.record(good)?, note });
        }
        // A file that is no binary has a diagnostic, and cannot load.
        if let ([file], Some(good)) = (&picked[..], good)
            && self.binaries.record(file).is_none()
        {
            let note = format!("; {} takes {} first, which could not be read", loader.name, path::relative(file));
            return Some(Obstacle { mismatch: Mismatch::Name, record: self.binaries.record(good)?, note });
        }
        let mut obstacle = self.nearest(picked)?;
        if let Some(good) = good {
            obstacle.note += &format!("; {} takes it, and not {}", loader.name, path::relative(good));
        }
        Some(obstacle)
    }

    /// Returns why the addons of a package do not load.
    fn package(&self, index: usize, package: &Package, addons: &Addons<'r>) -> Vec<Obstacle> {
        let mut verdicts = Vec::new();
        let mut searched_names = BTreeSet::new();
        for (search, candidates) in self.loads.searches.get(&index).into_iter().flatten() {
            let names: BTreeSet<_> = candidates.iter().map(|file| addon_name(file)).collect();
            // Code may load another build itself where the loader fails.
            let mut builds = names.iter().filter_map(|name| addons.get(name)).flatten();
            let has_fallback = builds.any(|file| {
                self.loads.direct.contains(file) && !candidates.contains(file) && self.nearest([*file]).is_none()
            });
            verdicts.push(if has_fallback { None } else { self.search(search, candidates) });
            searched_names.extend(names);
        }

        // If every load of the package is known, a build that none of them names does not help.
        let may_load_any = package.can(Capability::DynamicRequire)
            || self.loads.dynamic.contains(&index)
            || !package.diagnostics.is_empty();
        let has_search = !verdicts.is_empty();
        let mut by_name = BTreeMap::new();
        for (name, files) in addons {
            let loaded: Vec<_> = files.iter().copied().filter(|file| self.loads.direct.contains(file)).collect();
            // Beside a search, a file that no code names is a leftover of a build, or one for another runtime.
            let is_settled = if searched_names.contains(name) {
                loaded.iter().all(|file| !self.loads.searched.contains(file))
            } else {
                has_search && loaded.is_empty() && (name.is_empty() || searched_names.contains(""))
            };
            if is_settled {
                continue;
            }
            let builds = if may_load_any || loaded.is_empty() { files.iter().copied().collect() } else { loaded };
            by_name.insert(name.as_str(), self.nearest(builds));
        }

        // A file without a name of its own, such as `node.napi.node`, may be a build of any addon in the package.
        if by_name.get("") == Some(&None) {
            by_name.clear();
        }
        let loads =
            |verdict: &Option<Obstacle>| verdict.as_ref().is_none_or(|obstacle| !obstacle.mismatch.is_certain());
        let any_loads = verdicts.iter().chain(by_name.values()).any(loads);
        let mut obstacles: Vec<_> = verdicts.into_iter().flatten().collect();
        for (name, verdict) in by_name {
            let Some(obstacle) = verdict else { continue };
            // Beside an addon that loads, one for other operating systems is taken for a helper that only those need, and
            // a nameless file for another build.
            let is_spare = obstacle.mismatch == Mismatch::Platform || name.is_empty() && obstacle.mismatch.is_certain();
            if !(any_loads && is_spare) {
                obstacles.push(obstacle);
            }
        }
        let mut seen = FxHashSet::default();
        obstacles.retain(|obstacle| seen.insert(obstacle.record));
        obstacles
    }
}

impl Target {
    /// Returns the addons in a scan that cannot load on this target.
    pub(crate) fn missing_binaries(&self, inventory: &Inventory) -> Vec<MissingBinary> {
        let judge = Judge { target: self, binaries: Binaries::new(inventory), loads: Loads::new(inventory) };
        let addons = addons_by_package(inventory, &judge.loads);
        let mut missing = Vec::new();
        for (index, package) in inventory.packages.iter().enumerate().filter(|(_, package)| package.is_present()) {
            let has_addons = addons.contains_key(&index) || judge.loads.searches.contains_key(&index);
            let mut found = Vec::new();
            if has_addons {
                let own: FxHashSet<_> = package.findings.iter().map(|finding| finding.record).collect();
                let obstacles = judge.package(index, package, addons.get(&index).unwrap_or(&Addons::new()));
                for Obstacle { mismatch, record, note } in obstacles {
                    let is_foreign = mismatch == Mismatch::Platform && own.contains(&record) && note.is_empty();
                    let minor = !mismatch.is_certain() || is_foreign && package.id.scope == Need::Optional;
                    found.push((record, note, minor));
                }
            } else if let Some(record) = requests::unmet_request(inventory, self, package) {
                found.push((record, String::new(), false));
            }
            if found.is_empty() || has_wasm_fallback(inventory, package) {
                continue;
            }
            let advice = advice(inventory, self, package, has_addons);
            for (record, note, minor) in found {
                let mut evidence = inventory.evidence(record);
                evidence.detail += &format!("{note}{advice}");
                missing.push(MissingBinary { package: index, evidence, minor });
            }
        }
        missing
    }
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
/// `@img/sharp-linux-x64`, count for the packages that depend on it. One that only tests use does not count.
fn addons_by_package<'r>(inventory: &'r Inventory, loads: &Loads) -> BTreeMap<usize, Addons<'r>> {
    let present = || inventory.packages.iter().enumerate().filter(|(_, package)| package.is_present());
    let mut dependents = FxHashMap::<usize, Vec<usize>>::default();
    for (index, package) in present() {
        for to in requests::choices(inventory, package).iter().filter_map(|choice| choice.package) {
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
        for finding in &package.findings {
            let record = &inventory.records[finding.record];
            let (reason, file) = (record.basis().reason, record.subject());
            let is_addon =
                reason == Reason::NativeAddonFile || reason == Reason::NativeExecutableFile && dependents.is_some();
            // The package's own build may have any name, such as `build/Release/example.node`.
            let inner = path::below(&package.id.path, file).unwrap_or_default();
            let is_own_build = inner.split_once('/').is_none_or(|(top, _)| matches!(top, "build" | "prebuilds"));
            if is_addon && (is_own_build || loads.includes(file) || !inventory.is_in_tests(finding.record)) {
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
