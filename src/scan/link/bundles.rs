//! Writes the records of a bundle: the bundle itself, the modules recovered from its map, and the packages inside it.
//!
//! A recovered module is linked like a file at its original path. `contents` works out which packages the bundle holds.

use std::collections::BTreeMap;

use super::code::Unit;
use super::contents::{Contents, Held};
use super::{Linker, Output};
use crate::formats::manifest::naming;
use crate::formats::sourcemap;
use crate::js::{Clue, Mention, Trailer};
use crate::record::{
    Basis, Bundle, Code, Component, Confidence, Extras, Format, MapStatus, Obfuscated, Package, Problem, Reason,
    Record, Step, Trace,
};
use crate::scan::facts::{BundleMap, CodeFile, Recovered};
use crate::scan::packages::{Kind, Vendored};
use crate::scan::resolve::Mode;
use crate::support::path::{self, Rooted};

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

    /// Writes the packages that a code file holds and, if the file is a bundle, its component and recovered modules, whose original
    /// paths are `paths`.
    pub(super) fn bundle(
        &self,
        index: usize,
        code: &CodeFile,
        paths: Vec<String>,
        contents: Contents,
        output: &mut Output,
    ) {
        let (path, size) = (self.path(index), self.tree.files()[index].size);
        let location = code.map.as_ref().and_then(|map| map.location.as_deref());
        // Several packages in one file are a signature too.
        let recognised = (contents.recognised() > 1).then(|| BundleMap::unread(MapStatus::Absent, None));
        let mut extras = Extras::default();
        let has_modules = code.map.as_ref().is_some_and(|map| map.status == MapStatus::Loaded);
        if contents.accounted_bytes > 0 || !has_modules {
            let percent = (contents.accounted_bytes * 100 / size.max(1)).min(100);
            (extras.file_bytes, extras.accounted_share) = (Some(size), Some(percent as f64 / 100.0));
        }
        for held in contents.held {
            let map =
                location.filter(|_| held.clues.iter().chain(&held.general_clues).any(|&clue| clue == Clue::MapSources));
            self.bundled_package(path, held, Trace::new(Step::Bundle, path).with_some(Step::Map, map), output);
        }
        let Some(map) = code.map.as_ref().or(recognised.as_ref()) else { return };

        let owner = self.packages.label(path);
        let trace = Trace::new(Step::Bundle, path).with_some(Step::Map, location);
        let mut names = map.contents.modules.iter().filter_map(|module| module.name.as_deref());
        let named_by_map = || names.any(|name| name.starts_with("webpack://")).then_some("webpack");
        let bundler = code.facts.bundler.as_deref().or_else(named_by_map);
        let signature = if code.map.is_some() { bundler } else { Some(Clue::Fingerprint.as_str()) };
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
            basis: Basis::new(reason, confidence, trace.clone().with_some(Step::Signature, signature)),
        };
        self.emit_with(Record::Component(Component::Bundle(component)), &extras, output);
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

    /// Writes the record of a file that is obfuscated in whole or in part.
    pub(super) fn obfuscated(&self, path: &str, code: &CodeFile, output: &mut Output) {
        let Some(found) = &code.facts.obfuscation else { return };
        let confidence = match (found.decoded, found.signs.len()) {
            (0, 1) => Confidence::WEAK,
            (0, _) => Confidence::LIKELY,
            _ => Confidence::HIGH,
        };
        let trace = found
            .signs
            .iter()
            .fold(Trace::new(Step::Bundle, path), |trace, sign| trace.with(Step::Signature, sign.as_str()));
        let component = Bundle {
            path: Rooted::new(path),
            format: self.resolver.manifests.format(path, code.facts.format),
            bundler: code.facts.bundler.as_deref().unwrap_or("unknown").to_owned(),
            map_status: code.map.as_ref().map_or(MapStatus::Absent, |map| map.status),
            sha256: code.sha256.hex(),
            owner: self.packages.label(path).without_scopes(),
            basis: Basis::new(Reason::CodeObfuscated, confidence, trace),
        };
        let obfuscation =
            Some(Obfuscated { position: found.place, decoded: found.decoded, undecoded: found.undecoded });
        self.emit_with(
            Record::Component(Component::Bundle(component)),
            &Extras { obfuscation, ..Extras::default() },
            output,
        );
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

    /// Writes the record of one package in a bundle. `trace` says where its clues came from.
    fn bundled_package(&self, bundle: &str, held: Held, trace: Trace, output: &mut Output) {
        let confidence = held.clues.iter().map(|clue| clue.confidence()).max().unwrap_or(Confidence::WEAK);
        let clues = held.clues.iter().chain(&held.general_clues);
        let trace = clues.fold(trace, |trace, clue| trace.with(Step::Signature, clue.as_str()));
        let trace = held.folders.iter().fold(trace, |trace, folder| trace.with(Step::Target, folder));
        let path = Rooted::inside(bundle, &naming::label(&held.name, held.version.as_deref()));
        let basis = Basis::new(Reason::BundledPackage, confidence, trace);
        let package = Package {
            purl: Some(naming::purl(&held.name, held.version.as_deref(), None)),
            name: Some(held.name),
            version: held.version,
            from_bundle: true,
            ..Package::new(path, Format::Unknown, self.packages.label(bundle).clone(), basis)
        };
        let extras = Extras {
            versions: held.versions,
            reference: held.source.map(|source| source.as_str().to_owned()),
            bundled_bytes: Some(held.bytes).filter(|&bytes| bytes > 0),
            parts: held.parts,
            embeds: held.embeds,
            ..Extras::default()
        };
        self.emit_with(Record::Component(Component::Pkg(package)), &extras, output);
    }

    /// Writes a vendored copy as a package that is bundled into its own main file.
    pub(super) fn vendored(&self, vendored: &Vendored, output: &mut Output) {
        let manifest = path::child(vendored.folder, "package.json");
        let main = self.resolver.resolve(&manifest, "./", Mode::Require).file();
        let holder = main.map_or(manifest.as_str(), |index| self.path(index));
        let version = vendored.version.filter(|version| naming::is_version(version)).map(str::to_owned);
        let mention = Mention { name: vendored.name.to_owned(), version, clue: Clue::VendoredManifest };
        if self.is_selected(holder) {
            for held in self.mentioned_in(holder, [&mention].into_iter()) {
                let trace = Trace::new(Step::Bundle, holder).with(Step::Manifest, &manifest);
                self.bundled_package(holder, held, trace, output);
            }
        }
    }
}
