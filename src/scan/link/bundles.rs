//! Writes the records of a bundle: the bundle itself, the modules recovered from its map, and the packages inside it.
//!
//! A recovered module is linked like a file at its original path. Bundled packages are known from mentions in banners,
//! paths and source maps.

use std::collections::{BTreeMap, BTreeSet};

use super::code::Unit;
use super::{Linker, Output};
use crate::formats::manifest::naming;
use crate::formats::sourcemap;
use crate::js::{Clue, Mention, Trailer};
use crate::record::{
    Basis, Bundle, Code, Component, Confidence, Format, MapStatus, Package, Problem, Reason, Record, Step, Trace,
};
use crate::scan::facts::{BundleMap, CodeFile, Recovered};
use crate::scan::packages::{Kind, Vendored};
use crate::scan::resolve::Mode;
use crate::support::path::{self, Rooted};

/// The folders in which a bundle's map has one package, each with the version of that copy where it is known.
type Copies<'m> = BTreeMap<String, Option<&'m str>>;

/// Returns the copies of each package among a map's modules, whose original paths are `paths`.
fn copies_by_name<'m>(paths: &[String], modules: &'m [Recovered]) -> BTreeMap<&'m str, Copies<'m>> {
    let mut copies = BTreeMap::<_, Copies>::new();
    for (path, module) in paths.iter().zip(modules) {
        if let Some(package) = &module.package
            && let Some(folder) = naming::copy_folder(path, &package.name)
        {
            let version = copies.entry(package.name.as_str()).or_default().entry(folder).or_default();
            *version = version.or(package.version.as_deref());
        }
    }
    copies
}

/// Gives the one copy without a version the one among `versions` that no other copy has, such as that of a banner.
/// With more of either, nothing says which belongs to which.
fn settle_last_copy<'m>(copies: &mut Copies<'m>, versions: impl Iterator<Item = &'m str>) {
    let taken: BTreeSet<&str> = copies.values().flatten().copied().collect();
    let free: Vec<&str> = versions.filter(|version| !taken.contains(version)).collect();
    let mut unknown: Vec<_> = copies.values_mut().filter(|version| version.is_none()).collect();
    if let ([copy], [version]) = (&mut unknown[..], &free[..]) {
        **copy = Some(version);
    }
}

impl Linker<'_, '_> {
    /// Returns the original path of each module in a bundle's map, in order. One without a usable name is numbered.
    fn module_paths(&self, bundle: &str, map: &BundleMap) -> Vec<String> {
        let map_folder = path::parent(map.path().unwrap_or(bundle));
        let package = self.package_folder(bundle);
        let path = |(number, module): (usize, &Recovered)| {
            let named = module.name.as_deref().map(|name| sourcemap::original_path(name, map_folder, package));
            named
                .filter(|path| path != "/")
                .unwrap_or_else(|| Rooted::inside(bundle, &format!("source-{number}")).to_string())
        };
        map.contents.modules.iter().enumerate().map(path).collect()
    }

    /// Returns the original paths of the modules that are recovered from a file, if it is a bundle.
    pub(super) fn original_paths(&self, index: usize) -> Vec<String> {
        let map = self.code(index).and_then(|code| code.map.as_ref());
        map.map(|map| self.module_paths(self.path(index), map)).unwrap_or_default()
    }

    /// Writes the packages that a code file mentions and, if the file is a bundle, its component and recovered modules.
    pub(super) fn bundle(&self, path: &str, code: &CodeFile, output: &mut Output) {
        let from_map = code.map.iter().flat_map(|map| &map.contents.packages);
        let mentions = code.facts.packages.iter().chain(&code.license_mentions).chain(from_map);
        let location = code.map.as_ref().and_then(|map| map.location.as_deref());
        let detail =
            |clue, trace: Trace| if clue == Clue::MapSources { trace.with_some(Step::Map, location) } else { trace };
        let paths = code.map.as_ref().map(|map| self.module_paths(path, map)).unwrap_or_default();
        let copies = code.map.as_ref().map(|map| copies_by_name(&paths, &map.contents.modules)).unwrap_or_default();
        self.bundled_packages(path, mentions, copies, detail, output);
        let Some(map) = &code.map else { return };

        let owner = self.packages.label(path);
        let trace = Trace::new(Step::Bundle, path).with_some(Step::Map, location);
        let mut names = map.contents.modules.iter().filter_map(|module| module.name.as_deref());
        let named_by_map = || names.any(|name| name.starts_with("webpack://")).then_some("webpack");
        let bundler = code.facts.bundler.as_deref().or_else(named_by_map);
        let confidence = match map.status {
            MapStatus::Loaded => Confidence::HIGH,
            MapStatus::TooLarge => Confidence::UNREAD_MAP,
            _ => Confidence::FAIR,
        };
        let reason = if map.status == MapStatus::Absent { Reason::BundleSignature } else { Reason::BundleSourceMap };
        let component = Bundle {
            path: Rooted::new(path),
            format: self.resolver.manifests.format(path, code.facts.format),
            bundler: bundler.unwrap_or("unknown").to_owned(),
            map_status: map.status,
            sha256: code.sha256.hex(),
            owner: owner.without_scopes(),
            basis: Basis::new(reason, confidence, trace.clone().with_some(Step::Signature, bundler)),
        };
        self.emit(Record::Component(Component::Bundle(component)), output);
        if let Some(problem) = &map.contents.problem {
            self.emit(problem.at(map.path().unwrap_or(path), owner.package.clone(), trace.clone()), output);
        }

        // A path may appear twice with different contents: before and after a bundler's loader ran.
        let mut modules: BTreeMap<String, Vec<&Recovered>> = BTreeMap::new();
        for (original, module) in paths.into_iter().zip(&map.contents.modules) {
            modules.entry(original).or_default().push(module);
        }
        for (original, versions) in &modules {
            if !self.extractor.options.selection.excludes(original) {
                self.recovered_module(path, original, versions, trace.clone().with(Step::Source, original), output);
            }
        }
    }

    /// Writes the component and the edges of one recovered path. The component describes the first of its `versions`.
    fn recovered_module(&self, bundle: &str, path: &str, versions: &[&Recovered], trace: Trace, output: &mut Output) {
        // The code is wherever the bundle is, so it has the bundle's scopes whoever wrote it.
        let mut owner = self.packages.label(bundle).clone();
        if let Some(author) = self.packages.owner(path).filter(|package| package.kind == Kind::Installed) {
            owner.package = author.owner.package.clone();
        }

        let first = versions[0].facts.as_deref();
        let format = first.map_or(Format::Unknown, |facts| facts.format.unwrap_or(Format::Cjs));
        let confidence =
            if first.is_some_and(|facts| facts.problems.is_empty()) { Confidence::HIGH } else { Confidence::STRONG };
        let basis = Basis::new(Reason::SourceMap, confidence, trace.clone());
        let component = Package {
            from_bundle: true,
            sha256: Some(versions[0].sha256.hex()),
            bytes: Some(versions[0].bytes),
            ..Package::new(Rooted::new(path), format, owner.clone(), basis)
        };
        self.emit(Record::Component(Component::Pkg(component)), output);

        let mut unit = Unit { runs_in: bundle, trace, is_recovered: true, ..Unit::on_disk(path, &owner) };
        for facts in versions.iter().filter_map(|version| version.facts.as_deref()) {
            self.add_code(&mut unit, facts, output);
            if let Some(Trailer::Inline(_)) = facts.trailer {
                let message = "this recovered module has a source map of its own, which is not read";
                unit.problems.push(Problem::new(Code::MapNested, message));
            }
        }
        self.finish(unit, output);
    }

    /// Writes one record for each name and version among `mentions`. `detail` adds to the trace where a clue came from.
    fn bundled_packages<'m>(
        &self,
        bundle: &str,
        mentions: impl Iterator<Item = &'m Mention>,
        mut copies_by_name: BTreeMap<&str, Copies<'m>>,
        detail: impl Fn(Clue, Trace) -> Trace,
        output: &mut Output,
    ) {
        let mut by_name: BTreeMap<&str, BTreeMap<Option<&str>, Vec<Clue>>> = BTreeMap::new();
        for mention in mentions {
            by_name.entry(&mention.name).or_default().entry(mention.version.as_deref()).or_default().push(mention.clue);
        }
        if by_name.is_empty() {
            return;
        }
        let holder = self.packages.owner(bundle);
        let own = holder.and_then(|holder| holder.name.as_deref());
        for (name, mut versions) in by_name {
            let mut copies = copies_by_name.remove(name).unwrap_or_default();
            settle_last_copy(&mut copies, versions.keys().flatten().copied());
            // A clue without a version adds to those that have one, unless the map has a copy of an unknown version.
            let is_general = versions.len() > 1 && copies.values().all(Option::is_some);
            let general = if is_general { versions.remove(&None).unwrap_or_default() } else { Vec::new() };
            // Where the name alone does not say which copy a module belongs to, the trace names each version's folders.
            let mut folders = BTreeMap::<_, Vec<&str>>::new();
            if copies.len() > 1 || own == Some(name) {
                for (folder, version) in copies.iter().filter(|(_, version)| version.is_some()) {
                    folders.entry(*version).or_default().push(folder);
                }
            }
            for (version, mut clues) in versions {
                // A mention of the bundle's own package is not a bundled package, unless a path shows another version
                // of it.
                let other_version = version.is_some() && version != holder.and_then(|holder| holder.version.as_deref());
                if own == Some(name) && !(other_version && clues.iter().any(|clue| *clue <= Clue::PathComment)) {
                    continue;
                }
                let confidence = clues.iter().map(|clue| clue.confidence()).max().unwrap_or(Confidence::WEAK);
                clues.extend(&general);
                let trace = clues.iter().fold(Trace::new(Step::Bundle, bundle), |trace, &clue| {
                    detail(clue, trace.with(Step::Signature, clue.as_str()))
                });
                let folders = folders.remove(&version).unwrap_or_default();
                let trace = folders.into_iter().fold(trace, |trace, folder| trace.with(Step::Target, folder));
                let path = Rooted::inside(bundle, &naming::label(name, version));
                let basis = Basis::new(Reason::BundledPackage, confidence, trace);
                let package = Package {
                    name: Some(name.to_owned()),
                    version: version.map(str::to_owned),
                    purl: Some(naming::purl(name, version, None)),
                    from_bundle: true,
                    ..Package::new(path, Format::Unknown, self.packages.label(bundle).clone(), basis)
                };
                self.emit(Record::Component(Component::Pkg(package)), output);
            }
        }
    }

    /// Writes a vendored copy as a package that is bundled into its own main file.
    pub(super) fn vendored(&self, vendored: &Vendored, output: &mut Output) {
        let manifest = path::child(vendored.folder, "package.json");
        let main = self.resolver.resolve(&manifest, "./", Mode::Require).file();
        let holder = main.map_or(manifest.as_str(), |index| self.path(index));
        let version = vendored.version.filter(|version| naming::is_version(version)).map(str::to_owned);
        let mention = Mention { name: vendored.name.to_owned(), version, clue: Clue::VendoredManifest };
        if self.is_selected(holder) {
            let detail = |_, trace: Trace| trace.with(Step::Manifest, &manifest);
            self.bundled_packages(holder, [&mention].into_iter(), BTreeMap::new(), detail, output);
        }
    }
}
