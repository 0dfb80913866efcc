//! Writes the entrypoints: the files that something outside the code can start.
//!
//! Most come from a manifest's `bin`, `main`, `exports` and `scripts`. A project's files with a shebang, and its
//! bundles that nothing loads, count too.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::code::Unit;
use super::{Linker, Output};
use crate::formats::manifest::script::{self, Started};
use crate::formats::manifest::{Exports, Manifest};
use crate::js::Dialect;
use crate::record::{Basis, Confidence, Entrypoint, Format, Reason, Record, Resolution, Step, Trace};
use crate::scan::facts::CodeFile;
use crate::scan::packages::{Kind, Package};
use crate::scan::resolve::{Found, Mode};
use crate::support::digest::Digest;
use crate::support::path::{self, Rooted};
use crate::support::redact;

/// The scripts that `npm install` runs for every package.
const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];
/// `npm install` runs these too, but only for the project itself.
const PROJECT_INSTALL_SCRIPTS: [&str; 4] = ["prepublish", "preprepare", "prepare", "postprepare"];

/// The entrypoints of one manifest, by file, reason and command.
type Entries = BTreeMap<(String, Reason, Option<String>), (Format, Trace)>;

/// A file that a command starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Start {
    pub index: usize,
    /// Whether the file is given to Node, and not run as a program of its own.
    pub by_node: bool,
}

impl Linker<'_, '_> {
    /// Writes the records of a package, and the entrypoints that its manifest names.
    pub(super) fn package(&self, package: &Package, output: &mut Output) {
        let file = package.file();
        if package.kind != Kind::Implied && !self.is_selected(&file) {
            return;
        }
        for record in self.packages.records(package) {
            self.emit(record, output);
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
        for (name, command) in &manifest.scripts.0 {
            let installs = INSTALL_SCRIPTS.contains(&name.as_str())
                || is_project && PROJECT_INSTALL_SCRIPTS.contains(&name.as_str());
            if command.trim().is_empty() || !installs && !is_project {
                continue;
            }
            let property = format!("scripts.{name}");
            let mut started = script::started(command);
            if installs {
                started = through_scripts(manifest, started);
            }
            let trace = Trace::new(Step::Manifest, file).with(Step::Property, &property);
            let starts = self.started_files(&mut unit, &package.path, &trace, started, output);
            // An install script is reported even if it names no file.
            if installs || !starts.is_empty() {
                let reason = if installs { Reason::PackageInstallScript } else { Reason::PackageScript };
                for start in or_no_file(starts) {
                    add(start, reason, &property, Some(command), output);
                }
            }
        }
        self.finish(unit, output);
        if self.implies_gyp(&package.path, manifest) {
            add(None, Reason::PackageInstallScript, "binding.gyp", Some("node-gyp rebuild"), output);
        }

        for ((path, reason, command), (format, trace)) in entries {
            let basis = Basis::new(reason, Confidence::CERTAIN, trace);
            let package = package.owner.package.clone();
            let entrypoint = Entrypoint { path: Rooted::new(&path), format, command, package, basis };
            self.emit(Record::Entrypoint(entrypoint), output);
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

    /// Returns the file that `node <specifier>` or `node -r <specifier>` loads in `folder`.
    fn required(&self, folder: &str, specifier: &str) -> Option<usize> {
        let find = |mode| self.resolver.resolve(&path::child(folder, "package.json"), specifier, mode).found;
        if let Found::File(index) = find(Mode::Require).or_else(|| find(Mode::Import))? { Some(index) } else { None }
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

    /// Returns the files behind what a command starts in `folder`. Its inline code is analysed as part of `unit`.
    pub(super) fn started_files(
        &self,
        unit: &mut Unit,
        folder: &str,
        trace: &Trace,
        started: Vec<Started>,
        output: &mut Output,
    ) -> Vec<Start> {
        let by_node = |index| Start { index, by_node: true };
        let mut starts = Vec::new();
        for started in started {
            match started {
                Started::Node(file) | Started::Preloaded(file) => {
                    starts.extend(self.required(folder, &file).map(by_node))
                }
                Started::Program(file) => {
                    if let Some(index) = path::join_within(folder, &file).and_then(|file| self.tree.index_of(&file)) {
                        starts.push(Start { index, by_node: false });
                    }
                }
                Started::Inline(code) => {
                    let first = unit.edges.len();
                    unit.trace = trace.clone();
                    let facts =
                        self.extractor.memo.code(Digest::of(code.as_bytes()), Dialect::Command, code.as_bytes());
                    self.add_code(unit, &facts, output);
                    for edge in &mut unit.edges[first..] {
                        // The evidence counts lines in the inline code, which are not those of the manifest.
                        edge.forget_positions();
                        if edge.resolution == Some(Resolution::File) && edge.basis.confidence == Confidence::CERTAIN {
                            let loaded = self.tree.index_of(&edge.to);
                            starts.extend(loaded.filter(|&index| self.code(index).is_some()).map(by_node));
                        }
                    }
                }
                Started::Script(_) => {}
            }
        }
        starts
    }

    /// Returns whether npm runs `node-gyp rebuild` for a package, as it does for a `binding.gyp` without an install
    /// script.
    fn implies_gyp(&self, folder: &str, manifest: &Manifest) -> bool {
        let has_script = |name| manifest.scripts.get(name).is_some_and(|command| !command.is_empty());
        let scripted = has_script("install") || has_script("preinstall");
        !scripted && !manifest.declines_gyp && self.tree.file(&path::child(folder, "binding.gyp")).is_some()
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

/// Adds to `started` what the package scripts that it names start in turn.
pub(super) fn through_scripts(manifest: &Manifest, mut started: Vec<Started>) -> Vec<Started> {
    const MAX_SCRIPTS: usize = 64;
    let mut seen = FxHashSet::default();
    let mut done = 0;
    while let Some(next) = started.get(done) {
        done += 1;
        if let Started::Script(name) = next
            && seen.len() < MAX_SCRIPTS
            && seen.insert(name.clone())
        {
            started.extend(manifest.scripts.get(name).map(|command| script::started(command)).unwrap_or_default());
        }
    }
    started
}
