//! Turns the facts of all files into records. Only this step knows where a file lies and what is beside it.
//!
//! Packages are linked first, then files, both on all threads. Linking may show that a file with an unusual name runs
//! as JavaScript. Such files are read and linked in a further round, until no new one turns up. Each submodule adds the
//! methods of [`Linker`] for one kind of record.

mod addons;
mod binaries;
mod budget;
mod bundles;
mod code;
mod commands;
mod container;
mod contents;
mod entrypoints;
mod exported;
mod extras;
mod hooks;
mod modules;
mod paths;
mod search;
mod wasm;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::extract::Extractor;
use super::facts::{CodeFile, Facts};
use super::fingerprints::{self, Index, IndexBuilder};
use super::maps::{ASSETS, parse_failed};
use super::memo::OnceMap;
use super::packages::{Kind, Packages};
use crate::input::Tree;
use crate::js;
use crate::record::{Extras, Line, Problem, Record, Step, Target, Trace};
use crate::scan::resolve::Resolver;
use crate::support::digest::Digest;
use crate::support::path::{self, Rooted};
use budget::PatternBudget;
use search::PathSearch;

/// Everything that linking reads. A file is named by its index into [`Tree::files`].
struct Linker<'l, 'a> {
    tree: &'a Tree,
    resolver: &'l Resolver<'a>,
    packages: &'l Packages<'a>,
    extractor: &'l Extractor<'a>,
    /// The facts of each file, by index.
    facts: Vec<Facts>,
    /// The original path of every module that was recovered from a source map.
    recovered: FxHashSet<String>,
    /// The fingerprints of the installed packages, unless bundles are not looked at.
    installed: Option<Index>,
    search: PathSearch<'a>,
    budget: PatternBudget,
    /// The digests of files that were not analysed, by index.
    digests: OnceMap<usize, Option<Digest>>,
}

/// The records that linking has written, and what it has learnt about other files.
#[derive(Default)]
struct Output {
    lines: Vec<Line>,
    /// Files that another file loads, or that a manifest names.
    referenced: Vec<usize>,
    /// Files that run as JavaScript, though their names do not say so.
    run_as_code: Vec<usize>,
}

impl Output {
    fn join(mut self, other: Self) -> Self {
        self.lines.extend(other.lines);
        self.referenced.extend(other.referenced);
        self.run_as_code.extend(other.run_as_code);
        self
    }
}

/// Returns all records of the scan but the summary, unsorted.
pub(super) fn link<'a>(
    resolver: &Resolver<'a>,
    packages: &Packages<'a>,
    extractor: &Extractor<'a>,
    facts: Vec<Facts>,
) -> Vec<Line> {
    let mut linker = Linker {
        tree: resolver.tree,
        resolver,
        packages,
        extractor,
        installed: if extractor.options.phase22 { index_installed(extractor, packages, &facts) } else { None },
        facts,
        recovered: FxHashSet::default(),
        search: PathSearch::new(resolver.tree),
        budget: PatternBudget::new(resolver.tree.files().len()),
        digests: OnceMap::default(),
    };
    let mut pending: Vec<usize> =
        (0..linker.facts.len()).filter(|&index| !matches!(linker.facts[index], Facts::None)).collect();
    linker.recovered = pending.par_iter().flat_map_iter(|&index| linker.original_paths(index)).collect();

    let mut output = linker.each(&packages.all, Linker::package);
    linker.container_command(&mut output);
    linker.executables(&mut output);
    let mut tried = FxHashSet::default();
    while !pending.is_empty() || !output.run_as_code.is_empty() {
        linker.follow_exported_apis(&pending);
        output = output.join(linker.each(&pending, |linker, &index, output| linker.file(index, output)));
        let mut unread = std::mem::take(&mut output.run_as_code);
        unread.retain(|&index| linker.is_selected(linker.path(index)) && tried.insert(index));
        pending = linker.read_as_code(&unread);
    }

    linker.unreferenced_bundles(&mut output);
    for vendored in &packages.vendored {
        linker.vendored(vendored, &mut output);
    }
    let late = [resolver.problems(), linker.tree.wanted_repositories()].concat();
    for (path, problem) in [linker.tree.problems(), &packages.problems, &late].into_iter().flatten() {
        if linker.is_selected(path) {
            linker.problem(path, problem, &mut output);
        }
    }
    output.lines
}

/// Returns the index of the packages that are installed in the input.
fn index_installed(extractor: &Extractor, packages: &Packages, facts: &[Facts]) -> Option<Index> {
    let installed = packages.all.iter().filter(|package| package.kind == Kind::Installed);
    let mut builder = IndexBuilder::default();
    fingerprints::add_packages(
        &mut builder,
        extractor.tree,
        &extractor.memo,
        &fingerprints::reference_files(extractor.tree, installed),
        facts,
    );
    builder.build().inspect_err(|error| log::warn!("the installed packages give no index: {error}")).ok()
}

impl<'a> Linker<'_, 'a> {
    /// Calls `link` for each item, on all threads, and joins the outputs.
    fn each<T: Sync>(&self, items: &[T], link: impl Fn(&Self, &T, &mut Output) + Sync) -> Output {
        let step = |mut output, item| {
            link(self, item, &mut output);
            output
        };
        let outputs: Vec<_> =
            self.budget.step(|| items.par_iter().with_max_len(256).fold(Output::default, step).collect());
        outputs.into_iter().fold(Output::default(), Output::join)
    }

    fn path(&self, index: usize) -> &'a str {
        &self.tree.files()[index].path
    }

    /// Returns a file as the target of an edge.
    fn target(&self, index: usize) -> Target {
        Target::File(Rooted::new(self.path(index)))
    }

    fn code(&self, index: usize) -> Option<&CodeFile> {
        if let Facts::Code(code) = &self.facts[index] { Some(code) } else { None }
    }

    fn is_selected(&self, path: &str) -> bool {
        self.extractor.options.selection.holds(path)
    }

    /// Writes a record, unless its feature is turned off.
    fn emit(&self, record: Record, output: &mut Output) {
        let extras = self.extras(&record);
        self.emit_with(record, &extras, output);
    }

    /// Does the same as [`Self::emit`] for a record whose extras are known.
    fn emit_with(&self, record: Record, extras: &Extras, output: &mut Output) {
        let options = self.extractor.options;
        if options.phase22 || !record.is_phase22() {
            let line = if options.is_for_view {
                Line::keeping(record, extras.clone())
            } else {
                Line::with_extras(&record, extras)
            };
            output.lines.push(line);
        }
    }

    /// Writes the diagnostic for a problem with the file at `path`.
    fn problem(&self, path: &str, problem: &Problem, output: &mut Output) {
        self.emit(problem.at(path, self.packages.label(path).package.clone(), Trace::new(Step::File, path)), output);
    }

    /// Writes the records of one file. A panic becomes a diagnostic for that file.
    fn file(&self, index: usize, output: &mut Output) {
        let path = self.path(index);
        let linked = super::memo::contained(|| {
            match &self.facts[index] {
                Facts::None => {}
                Facts::Code(code) => {
                    self.code_file(index, code, output);
                    return code.left_out.clone().map_or(Ok(()), Err);
                }
                Facts::Native(native) => self.native_file(path, native, output),
                Facts::Wasm(wasm) => self.wasm_file(path, wasm, output),
                Facts::Failed(problem) => return Err(problem.clone()),
            }
            Ok(())
        });
        if let Err(problem) = linked {
            self.problem(path, &problem, output);
        }
    }

    /// Notes that Node runs a file as JavaScript, so that it is read as such if it has not been read yet.
    fn runs_as_code(&self, index: usize, output: &mut Output) {
        output.referenced.push(index);
        // Node knows nothing of components, and runs the whole text of such a file.
        let is_unread =
            matches!(self.facts[index], Facts::None) || self.code(index).is_some_and(|code| code.is_component);
        if is_unread && path::extension(self.path(index)) != "json" {
            output.run_as_code.push(index);
        }
    }

    /// Reads more files as JavaScript, and returns those that have something to link.
    fn read_as_code(&mut self, indices: &[usize]) -> Vec<usize> {
        let mut read = Vec::new();
        if indices.is_empty() {
            return read;
        }
        for (index, facts) in self.extractor.extract(indices, true) {
            // `require('./a.css')` is meant for a bundler. If it does not parse, Node cannot run it either.
            let broken = matches!(&facts, Facts::Code(code) if parse_failed(&code.facts));
            let extension = path::extension(self.path(index));
            if !(broken && (ASSETS.contains(&extension) || js::has_script_blocks(self.path(index)))) {
                self.facts[index] = facts;
                read.push(index);
            }
        }
        read
    }

    /// Returns the folder of the nearest project around a path, or else the top of its archive or of the input.
    fn project_folder<'p>(&'p self, path: &'p str) -> &'p str {
        let top = self.tree.enclosure(path);
        let mut owners = path::ancestors(path).filter_map(|folder| self.packages.owner(folder));
        let project = owners.find(|owner| owner.kind == Kind::Project).map(|project| project.path.as_str());
        project.filter(|folder| folder.len() >= top.len()).unwrap_or(top)
    }

    /// Returns the folder of the package that owns a path, else that of the nearest `package.json`, else the top
    /// of its archive or of the input.
    fn package_folder<'p>(&'p self, path: &'p str) -> &'p str {
        let top = self.tree.enclosure(path);
        let owner =
            self.packages.owner(path).map(|owner| owner.path.as_str()).filter(|folder| folder.len() >= top.len());
        owner.or_else(|| self.resolver.manifests.scope(path::parent(path))).unwrap_or(top)
    }
}
