//! The files that something outside the code can start.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::code::Unit;
use super::{Linker, Output};
use crate::formats::manifest::script::{self, Started};
use crate::formats::manifest::{Exports, Manifest};
use crate::js::Dialect;
use crate::record::{Basis, Confidence, Entrypoint, Format, Reason, Record, Resolution, Step, Trace};
use crate::scan::extract::CodeFile;
use crate::scan::packages::{Kind, Package};
use crate::scan::resolve::{Found, Mode};
use crate::support::digest::Digest;
use crate::support::path::{self, Rooted};
use crate::support::redact;

const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];
/// `npm install` runs these too, but only for the project itself.
const PROJECT_INSTALL_SCRIPTS: [&str; 4] = ["prepublish", "preprepare", "prepare", "postprepare"];

/// The entrypoints of one manifest, by file, reason and command.
type Entries = BTreeMap<(String, Reason, Option<String>), (Format, Trace)>;

/// A file that a command starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Start {
    pub index: usize,
    pub by_node: bool,
}

impl Linker<'_, '_> {
    pub(super) fn package(&self, package: &Package, output: &mut Output) {
        let file = package.file();
        if package.kind != Kind::Implied && !self.is_selected(&file) {
            return;
        }
        self.packages.records(package).into_iter().for_each(|record| self.emit(record, output));
        let Some(manifest) = package.manifest else { return };

        let mut entries = Entries::new();
        let mut add = |start: Option<Start>, reason, property: &str, command: Option<&str>, output: &mut Output| {
            let path = start.map_or(file.as_str(), |start| self.path(start.index));
            let trace = Trace::new(Step::Manifest, &file)
                .with(Step::Property, property)
                .with_some(Step::Target, start.map(|_| path));
            let format = start.map_or(Format::Shell, |start| self.start(start, output));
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
        let mut unit = Unit::on_disk(&file, &package.owner);
        for (name, command) in &manifest.scripts.0 {
            let installs = INSTALL_SCRIPTS.contains(&name.as_str())
                || is_project && PROJECT_INSTALL_SCRIPTS.contains(&name.as_str());
            if command.trim().is_empty() || !installs && !is_project {
                continue;
            }
            let property = format!("scripts.{name}");
            let started =
                if installs { through_scripts(manifest, script::started(command)) } else { script::started(command) };
            let starts = self.starts(
                &mut unit,
                &package.path,
                &Trace::new(Step::Manifest, &file).with(Step::Property, &property),
                started,
                output,
            );
            let reason = if installs { Reason::PackageInstallScript } else { Reason::PackageScript };
            let nameless = (installs && starts.is_empty()).then_some(None);
            starts
                .into_iter()
                .map(Some)
                .chain(nameless)
                .for_each(|start| add(start, reason, &property, Some(command), output));
        }
        self.finish(unit, output);
        if self.implies_gyp(&package.path, manifest) {
            add(None, Reason::PackageInstallScript, "binding.gyp", Some("node-gyp rebuild"), output);
        }

        for ((path, reason, command), (format, trace)) in entries {
            let basis = Basis::new(reason, Confidence::CERTAIN, trace);
            self.emit(
                Record::Entrypoint(Entrypoint {
                    path: Rooted::new(&path),
                    format,
                    command,
                    package: package.owner.package.clone(),
                    basis,
                }),
                output,
            );
        }
    }

    /// Notes that a file is started, and gives its format. Whatever Node does not run is `shell`.
    pub(super) fn start(&self, start: Start, output: &mut Output) -> Format {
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

    fn required(&self, folder: &str, specifier: &str) -> Option<usize> {
        let find = |mode| self.resolver.resolve(&path::child(folder, "package.json"), specifier, mode).found;
        if let Found::File(index) = find(Mode::Require).or_else(|| find(Mode::Import))? { Some(index) } else { None }
    }

    fn bins(&self, folder: &str, manifest: &Manifest) -> Vec<(String, usize)> {
        // npm keeps a command's file inside its package.
        let inside = |written: &str| path::join(folder, &format!(".{}", path::join("/", &written.replace('\\', "/"))));
        let named = manifest
            .bins
            .iter()
            .filter_map(|(name, file)| Some((format!("bin.{name}"), self.tree.index_of(&inside(file))?)));
        let listed = manifest
            .bin_folder
            .iter()
            .filter_map(|bins| self.tree.folder(&inside(bins)))
            .flat_map(|bins| self.tree.indices_under(bins, true));
        let listed = listed.filter(|&index| !path::name(self.path(index)).starts_with('.'));
        named.chain(listed.map(|index| ("directories.bin".to_owned(), index))).collect()
    }

    /// The code that `main` and `exports` offer, under any condition.
    fn public_files(&self, folder: &str, manifest: &Manifest) -> Vec<(Reason, String, usize)> {
        let main = (manifest.main.is_some() || manifest.exports.is_none())
            .then(|| self.resolver.resolve(&path::child(folder, "package.json"), "./", Mode::Require));
        let mut files = Vec::new();
        if let Some(Found::File(index)) = main.and_then(|answer| answer.found) {
            files.push((Reason::PackageMain, "main".to_owned(), index));
        }
        let Some(exports) = &manifest.exports else { return files };
        for (key, entry) in exports.subpaths() {
            entry.each_target(&mut Vec::new(), &mut |target, conditions| {
                let property = ["exports", key].iter().chain(conditions).copied().collect::<Vec<_>>().join(" ");
                let offered =
                    self.exported(folder, exports, key, target).into_iter().filter(|&index| self.code(index).is_some());
                files.extend(offered.map(|index| (Reason::PackageExports, property.clone(), index)));
            });
        }
        files
    }

    fn exported(&self, folder: &str, exports: &Exports, key: &str, target: &str) -> Vec<usize> {
        let Some(target) = target.strip_prefix("./") else { return Vec::new() };
        let Some((before, after)) = target.split_once('*').filter(|_| key.contains('*')) else {
            return self.tree.index_of(&path::join(folder, target)).into_iter().collect();
        };
        let offered = |&index: &usize| {
            let inner = path::below(folder, self.path(index)).unwrap_or_default();
            let Some(rest) = inner.strip_prefix(before) else { return false };
            // Every `*` of the target stands for the same text, which fixes that text's length.
            let stars = 1 + after.matches('*').count();
            let star = (rest.len() + stars - 1)
                .checked_sub(after.len())
                .and_then(|length| rest.get(..length / stars))
                .filter(|star| target.replace('*', star) == inner);
            // A closer key, such as `"./private/*": null`, may take the subpath away.
            star.is_some_and(|star| exports.find(&key.replace('*', star)).is_some_and(|found| found.key == key))
        };
        self.tree.indices_under(folder, true).filter(offered).collect()
    }

    /// The files that a command starts. Its inline code is analysed as part of `unit`, the manifest.
    pub(super) fn starts(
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
                    starts.extend(
                        path::join_within(folder, &file)
                            .and_then(|file| self.tree.index_of(&file))
                            .map(|index| Start { index, by_node: false }),
                    );
                }
                Started::Inline(code) => {
                    let first = unit.edges.len();
                    unit.trace = trace.clone();
                    self.add_code(
                        unit,
                        &self.extractor.memo.code(Digest::of(code.as_bytes()), Dialect::JavaScript, code.as_bytes()),
                        output,
                    );
                    for edge in &mut unit.edges[first..] {
                        // Its lines are those of the string, not of the manifest.
                        edge.evidence.clear();
                        let loaded = self.tree.index_of(&edge.to).filter(|_| {
                            edge.resolution == Some(Resolution::File) && edge.basis.confidence == Confidence::CERTAIN
                        });
                        starts.extend(loaded.filter(|&index| self.code(index).is_some()).map(by_node));
                    }
                }
                Started::Script(_) => {}
            }
        }
        starts
    }

    fn implies_gyp(&self, folder: &str, manifest: &Manifest) -> bool {
        let scripted = ["install", "preinstall"]
            .iter()
            .any(|name| manifest.scripts.get(name).is_some_and(|command| !command.is_empty()));
        !scripted && !manifest.declines_gyp && self.tree.file(&path::child(folder, "binding.gyp")).is_some()
    }

    /// Whether a file is the project's own, or no package's at all.
    fn is_own(&self, path: &str) -> bool {
        self.packages.owner(path).map_or(!path.contains("/node_modules/"), |owner| owner.kind == Kind::Project)
    }

    fn file_entrypoint(&self, path: &str, code: &CodeFile, basis: Basis, output: &mut Output) {
        let (format, package) =
            (self.resolver.manifests.format(path, code.facts.format), self.packages.label(path).package.clone());
        self.emit(
            Record::Entrypoint(Entrypoint { path: Rooted::new(path), format, command: None, package, basis }),
            output,
        );
    }

    pub(super) fn shebang(&self, path: &str, code: &CodeFile, output: &mut Output) {
        if self.is_own(path) {
            self.file_entrypoint(
                path,
                code,
                Basis::new(Reason::Shebang, Confidence::CERTAIN, Trace::new(Step::File, path)),
                output,
            );
        }
    }

    /// A project's bundle that nothing loads or names must be started from outside.
    pub(super) fn unreferenced_bundles(&self, output: &mut Output) {
        let referenced: FxHashSet<usize> = output.referenced.drain(..).collect();
        for index in (0..self.facts.len()).filter(|index| !referenced.contains(index)) {
            let path = self.path(index);
            if let Some(code) = self.code(index).filter(|code| code.map.is_some() && !code.shebang && self.is_own(path))
            {
                self.file_entrypoint(
                    path,
                    code,
                    Basis::new(Reason::BundleEntrypoint, Confidence::LIKELY, Trace::new(Step::Bundle, path)),
                    output,
                );
            }
        }
    }
}

/// What a command starts, also through the package's other scripts that it runs.
pub(super) fn through_scripts(manifest: &Manifest, mut started: Vec<Started>) -> Vec<Started> {
    const SCRIPTS: usize = 64;
    let (mut seen, mut done) = (FxHashSet::default(), 0);
    while let Some(next) = started.get(done) {
        done += 1;
        if let Started::Script(name) = next
            && seen.len() < SCRIPTS
            && seen.insert(name.clone())
        {
            started.extend(manifest.scripts.get(name).map(|command| script::started(command)).unwrap_or_default());
        }
    }
    started
}
