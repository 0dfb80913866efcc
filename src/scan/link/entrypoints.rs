//! Writes the entrypoints: the files that something outside the code can start.
//!
//! Most come from a manifest's `bin`, `main`, `exports` and `scripts`. A project's files with a shebang, and its
//! bundles that nothing loads, count too.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::code::Unit;
use super::commands::{Follower, Purpose, Start, Started};
use super::{Linker, Output, hooks};
use crate::formats::manifest::{Exports, Manifest};
use crate::input::Wrapping;
use crate::js::Dialect;
use crate::record::{Basis, Confidence, Entrypoint, Extras, Format, Reason, Record, Resolution, Step, Trace};
use crate::scan::facts::CodeFile;
use crate::scan::packages::{Kind, Package};
use crate::scan::resolve::Mode;
use crate::support::digest::Digest;
use crate::support::path::{self, Rooted};
use crate::support::redact;

/// The entrypoints of one manifest, by file, reason and command.
type Entries = BTreeMap<(String, Reason, Option<String>), (Format, Trace)>;

impl Linker<'_, '_> {
    /// Writes the records of a package, and the entrypoints that its manifest names.
    pub(super) fn package(&self, package: &Package, output: &mut Output) {
        let file = package.file();
        if package.kind != Kind::Implied && !self.is_selected(&file) {
            return;
        }
        for record in self.packages.records(package) {
            let extras = if matches!(record, Record::Component(_)) {
                self.extras_of_package(package)
            } else {
                Extras::default()
            };
            self.emit_with(record, &extras, output);
        }
        if let Some(manifest) = package.manifest {
            self.manifest_entrypoints(package, &file, manifest, output);
        }
    }

    /// Writes the entrypoints that the manifest at `file` names. Properties that name the same one share a record.
    fn manifest_entrypoints(&self, package: &Package, file: &str, manifest: &Manifest, output: &mut Output) {
        let mut entries = Entries::new();
        let mut add = |start: Option<Start>, reason, property: &str, command: Option<&str>, output: &mut Output| {
            let path = start.map_or(file, |start| self.path(start.index));
            let trace = Trace::new(Step::Manifest, file)
                .with(Step::Property, property)
                .with_some(Step::Target, start.map(|_| path));
            let format = start.map_or(Format::Shell, |start| self.mark_started(start, output));
            let key = (path.to_owned(), reason, command.map(redact::command));
            entries.entry(key).and_modify(|(_, known)| known.merge(trace.clone())).or_insert((format, trace));
        };
        for (property, index) in self.bins(&package.path, manifest) {
            add(Some(Start { index, by_node: false }), Reason::PackageBin, &property, None, output);
        }
        let is_project = package.kind == Kind::Project;
        if is_project {
            for (reason, property, index) in self.public_files(&package.path, manifest) {
                add(Some(Start { index, by_node: true }), reason, &property, None, output);
            }
        }
        let mut unit = Unit::on_disk(file, &package.owner);
        let mut follower = Follower::new(self);
        let mut builds_with_gyp = None;
        // The lines that each install script leads to, by its command.
        let mut runs = BTreeMap::<String, Vec<String>>::new();
        for (name, command) in &manifest.scripts.0 {
            let installs = hooks::runs_at_install(self.resolver, &package.path, package.origin, name);
            if command.trim().is_empty() || !installs && !is_project {
                continue;
            }
            let property = format!("scripts.{name}");
            let purpose = if installs { Purpose::Install } else { Purpose::Script };
            let started = follower.script(&package.path, command, purpose);
            let further = started.lines.iter().filter(|line| *line != command.trim()).map(|line| redact::command(line));
            runs.entry(redact::command(command)).or_default().extend(further);
            if installs && started.reads_gyp {
                builds_with_gyp = Some((property.clone(), command.as_str()));
            }
            let trace = Trace::new(Step::Manifest, file).with(Step::Property, &property);
            let starts = self.started_files(&mut unit, &trace, started, output);
            // An install script is reported even if it names no file.
            if installs || !starts.is_empty() {
                let reason = if installs { Reason::PackageInstallScript } else { Reason::PackageScript };
                for start in or_no_file(starts) {
                    add(start, reason, &property, Some(command), output);
                }
            }
        }
        if hooks::implies_gyp(self.resolver, &package.path, manifest) {
            add(None, Reason::PackageInstallScript, "binding.gyp", Some(hooks::GYP_COMMAND), output);
            builds_with_gyp = Some(("binding.gyp".to_owned(), hooks::GYP_COMMAND));
        }
        if let Some((property, command)) = builds_with_gyp {
            let trace = Trace::new(Step::Manifest, file).with(Step::Property, &property);
            let started = follower.gyp(&package.path);
            // Nearly every addon asks a dependency for its headers with `node -p`. The import edge says enough of that.
            let mut starts = started.files.clone();
            let loaded = self.started_files(&mut unit, &trace, started, output);
            starts
                .extend(loaded.into_iter().filter(|start| self.package_folder(self.path(start.index)) == package.path));
            for start in starts {
                add(Some(start), Reason::PackageInstallScript, &property, Some(command), output);
            }
        }
        self.finish(unit, output);

        for ((path, reason, command), (format, trace)) in entries {
            let basis = Basis::new(reason, Confidence::CERTAIN, trace);
            // A script that starts several files has a record for each, and only the first lists its lines.
            let runs = command
                .as_ref()
                .filter(|_| reason == Reason::PackageInstallScript)
                .and_then(|command| runs.remove(command));
            let extras = Extras { runs: runs.unwrap_or_default(), ..Extras::default() };
            let package = package.owner.package.clone();
            let entrypoint = Entrypoint { path: Rooted::new(&path), format, command, package, basis };
            self.emit_with(Record::Entrypoint(entrypoint), &extras, output);
        }
    }

    /// Notes that a file is started, and returns its format. Whatever Node does not run has the format `shell`.
    pub(super) fn mark_started(&self, start: Start, output: &mut Output) -> Format {
        let code = self.code(start.index);
        if start.by_node {
            self.runs_as_code(start.index, output);
        }
        output.referenced.push(start.index);
        if start.by_node || code.is_some() {
            self.resolver.manifests.format(self.path(start.index), code.and_then(|code| code.facts.format))
        } else {
            Format::Shell
        }
    }

    /// Returns the file of each command that a package offers, with the manifest property that names it.
    fn bins(&self, folder: &str, manifest: &Manifest) -> Vec<(String, usize)> {
        // npm keeps a command's file inside its package.
        let inside = |written: &str| path::join(folder, &format!(".{}", path::join("/", &written.replace('\\', "/"))));
        let find = |(name, file): &(String, String)| Some((format!("bin.{name}"), self.tree.index_of(&inside(file))?));
        let mut bins: Vec<_> = manifest.bins.iter().filter_map(find).collect();
        if let Some(bin_folder) = manifest.bin_folder.as_ref().and_then(|written| self.tree.folder(&inside(written))) {
            let files = self.tree.indices_under(bin_folder, true);
            let visible = files.filter(|&index| !path::name(self.path(index)).starts_with('.'));
            bins.extend(visible.map(|index| ("directories.bin".to_owned(), index)));
        }
        bins
    }

    /// Returns the code files that `main` and `exports` offer under any condition, each with its reason and property.
    fn public_files(&self, folder: &str, manifest: &Manifest) -> Vec<(Reason, String, usize)> {
        let mut files = Vec::new();
        if (manifest.main.is_some() || manifest.exports.is_none())
            && let Some(index) = self.resolver.resolve(&path::child(folder, "package.json"), "./", Mode::Require).file()
        {
            files.push((Reason::PackageMain, "main".to_owned(), index));
        }
        let Some(exports) = &manifest.exports else { return files };
        for (key, target, conditions) in exports.targets() {
            let property = ["exports", key].iter().chain(&conditions).copied().collect::<Vec<_>>().join(" ");
            let offered =
                self.exported(folder, exports, key, target).into_iter().filter(|&index| self.code(index).is_some());
            files.extend(offered.map(|index| (Reason::PackageExports, property.clone(), index)));
        }
        files
    }

    /// Returns the files that one target of `exports` offers under `key`. A target with a `*` may offer many.
    pub(super) fn exported(&self, folder: &str, exports: &Exports, key: &str, target: &str) -> Vec<usize> {
        let Some(target) = target.strip_prefix("./") else { return Vec::new() };
        if !key.contains('*') || !target.contains('*') {
            return self.tree.index_of(&path::join(folder, target)).into_iter().collect();
        }
        let (before, after) = target.split_once('*').unwrap_or_default();
        let offered = |&index: &usize| {
            let inner = path::below(folder, self.path(index)).unwrap_or_default();
            let Some(rest) = inner.strip_prefix(before) else { return false };
            if self.tree.enclosure(self.path(index)) != self.tree.enclosure(folder) {
                return false;
            }
            // Every `*` of the target stands for the same text, which fixes that text's length.
            let stars = 1 + after.matches('*').count();
            let length = (rest.len() + stars - 1).checked_sub(after.len()).map(|total| total / stars);
            let star = length.and_then(|length| rest.get(..length)).filter(|star| target.replace('*', star) == inner);
            // A closer key, such as `"./private/*": null`, may take the subpath away.
            star.is_some_and(|star| exports.find(&key.replace('*', star)).is_some_and(|found| found.key == key))
        };
        let start = format!("/{before}");
        let pieces = std::iter::once(start.as_str()).chain(after.split('*'));
        self.search.candidates(folder, true, pieces).iter().copied().filter(offered).collect()
    }

    /// Returns the files behind what a command starts. Its inline code and its problems become part of `unit`.
    pub(super) fn started_files(
        &self,
        unit: &mut Unit,
        trace: &Trace,
        started: Started,
        output: &mut Output,
    ) -> Vec<Start> {
        let by_node = |index| Start { index, by_node: true };
        let mut starts = started.files;
        unit.problems.extend(started.problems);
        for (folder, code) in started.inline {
            // The code finds its modules from the folder in which it runs.
            let runs_in = path::child(&folder, path::name(unit.path));
            let mut inline = Unit { trace: trace.clone(), ..Unit::on_disk(&runs_in, unit.owner) };
            inline.patterns = std::mem::take(&mut unit.patterns);
            let facts = self.extractor.memo.code(Digest::of(code.as_bytes()), Dialect::Command, code.as_bytes());
            self.add_code(&mut inline, &facts, output);
            for edge in &mut inline.edges {
                edge.from = Rooted::new(unit.path);
                // The evidence counts lines in the inline code, which are not those of the manifest.
                edge.forget_positions();
                if edge.resolution == Some(Resolution::File) && edge.basis.confidence == Confidence::CERTAIN {
                    let loaded = self.tree.index_of(&edge.to);
                    starts.extend(loaded.filter(|&index| self.code(index).is_some()).map(by_node));
                }
            }
            unit.patterns = inline.patterns;
            unit.edges.extend(inline.edges);
            unit.extras.extend(inline.extras.into_iter().filter(|(_, extras)| extras.constant_code));
            unit.problems.extend(inline.problems);
        }
        starts.sort();
        starts.dedup();
        starts
    }

    /// Returns whether a file belongs to a project, or lies outside every package and `node_modules`.
    fn is_own(&self, path: &str) -> bool {
        self.packages.owner(path).map_or(!path.contains("/node_modules/"), |owner| owner.kind == Kind::Project)
    }

    fn file_entrypoint(&self, path: &str, code: &CodeFile, basis: Basis, output: &mut Output) {
        let format = self.resolver.manifests.format(path, code.facts.format);
        let package = self.packages.label(path).package.clone();
        let entrypoint = Entrypoint { path: Rooted::new(path), format, command: None, package, basis };
        self.emit(Record::Entrypoint(entrypoint), output);
    }

    /// Writes the entrypoint for a file with a shebang, if it is a project's own.
    pub(super) fn shebang(&self, path: &str, code: &CodeFile, output: &mut Output) {
        if self.is_own(path) {
            let basis = Basis::new(Reason::Shebang, Confidence::CERTAIN, Trace::new(Step::File, path));
            self.file_entrypoint(path, code, basis, output);
        }
    }

    /// Writes an entrypoint for the file that each single executable starts.
    pub(super) fn executables(&self, output: &mut Output) {
        for (folder, wrapping) in self.tree.wrappings() {
            let Wrapping::Executable(starts) = wrapping else { continue };
            for index in
                starts.iter().filter(|start| self.is_selected(start)).filter_map(|start| self.tree.index_of(start))
            {
                let (path, format) = (self.path(index), self.mark_started(Start { index, by_node: true }, output));
                let trace = Trace::new(Step::File, folder.strip_suffix('!').unwrap_or(folder)).with(Step::Target, path);
                let basis = Basis::new(Reason::BundleEntrypoint, Confidence::CERTAIN, trace);
                let package = self.packages.label(path).package.clone();
                let entrypoint = Entrypoint { path: Rooted::new(path), format, command: None, package, basis };
                self.emit(Record::Entrypoint(entrypoint), output);
            }
        }
    }

    /// Writes an entrypoint for each bundle of a project that nothing loads or names, since it is likely started from
    /// outside.
    pub(super) fn unreferenced_bundles(&self, output: &mut Output) {
        let referenced: FxHashSet<usize> = output.referenced.drain(..).collect();
        for index in (0..self.facts.len()).filter(|index| !referenced.contains(index)) {
            let path = self.path(index);
            if let Some(code) = self.code(index).filter(|code| code.map.is_some() && !code.shebang && self.is_own(path))
            {
                let basis = Basis::new(Reason::BundleEntrypoint, Confidence::LIKELY, Trace::new(Step::Bundle, path));
                self.file_entrypoint(path, code, basis, output);
            }
        }
    }
}

/// Returns each start, or a single `None` if there is none, so that a command that names no file still gets a record.
pub(super) fn or_no_file(starts: Vec<Start>) -> Vec<Option<Start>> {
    if starts.is_empty() { vec![None] } else { starts.into_iter().map(Some).collect() }
}
