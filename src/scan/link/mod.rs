//! Turns the facts of all files into records. Only this step knows where a file lies and what is beside it.

mod addons;
mod binaries;
mod bundles;
mod code;
mod container;
mod entrypoints;
mod modules;
mod paths;
mod wasm;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::extract::{CodeFile, Extractor, Facts};
use super::maps::ASSETS;
use super::packages::Packages;
use crate::input::Tree;
use crate::record::{Code, Line, Problem, Record, Step, Trace};
use crate::scan::resolve::Resolver;
use crate::support::path;

struct Linker<'l, 'a> {
    tree: &'a Tree,
    resolver: &'l Resolver<'a>,
    packages: &'l Packages<'a>,
    extractor: &'l Extractor<'a>,
    /// In the order of [`Tree::files`].
    facts: Vec<Facts>,
    /// The original path of every module that a map gives back.
    recovered: FxHashSet<String>,
}

/// What linking gives, besides records, about other files.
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

pub(super) fn link<'a>(
    resolver: &Resolver<'a>,
    packages: &Packages<'a>,
    extractor: &Extractor<'a>,
    facts: Vec<Facts>,
) -> Vec<Line> {
    let mut linker =
        Linker { tree: resolver.tree, resolver, packages, extractor, facts, recovered: FxHashSet::default() };
    let mut pending: Vec<usize> =
        (0..linker.facts.len()).filter(|&index| !matches!(linker.facts[index], Facts::None)).collect();
    linker.recovered = pending.par_iter().flat_map_iter(|&index| linker.original_paths(index)).collect();

    let mut output = linker.each(&packages.all, Linker::package);
    linker.container_command(&mut output);
    let mut tried = FxHashSet::default();
    while !pending.is_empty() || !output.run_as_code.is_empty() {
        output = output.join(linker.each(&pending, |linker, &index, output| linker.file(index, output)));
        let wanted: Vec<_> = output
            .run_as_code
            .drain(..)
            .filter(|&index| linker.is_selected(linker.path(index)) && tried.insert(index))
            .collect();
        pending = linker.read_as_code(&wanted);
    }

    linker.unreferenced_bundles(&mut output);
    packages.vendored.iter().for_each(|vendored| linker.vendored(vendored, &mut output));
    for (path, problem) in [linker.tree.problems(), &packages.problems, &resolver.problems()].into_iter().flatten() {
        if linker.is_selected(path) {
            linker.problem(path, problem, &mut output);
        }
    }
    output.lines
}

impl<'a> Linker<'_, 'a> {
    fn each<T: Sync>(&self, items: &[T], link: impl Fn(&Self, &T, &mut Output) + Sync) -> Output {
        let step = |mut output, item| {
            link(self, item, &mut output);
            output
        };
        items
            .par_iter()
            .with_max_len(256)
            .fold(Output::default, step)
            .collect::<Vec<_>>()
            .into_iter()
            .fold(Output::default(), Output::join)
    }

    fn path(&self, index: usize) -> &'a str {
        &self.tree.files()[index].path
    }

    fn code(&self, index: usize) -> Option<&CodeFile> {
        if let Facts::Code(code) = &self.facts[index] { Some(code) } else { None }
    }

    fn is_selected(&self, path: &str) -> bool {
        self.extractor.options.selection.holds(path)
    }

    fn emit(&self, record: Record, output: &mut Output) {
        if self.extractor.options.phase22 || !record.is_phase22() {
            output.lines.push(Line::new(&record));
        }
    }

    fn problem(&self, path: &str, problem: &Problem, output: &mut Output) {
        self.emit(problem.at(path, self.packages.label(path).package.clone(), Trace::new(Step::File, path)), output);
    }

    fn file(&self, index: usize, output: &mut Output) {
        let path = self.path(index);
        let linked = super::memo::contained(|| {
            match &self.facts[index] {
                Facts::None => {}
                Facts::Code(code) => self.code_file(path, code, output),
                Facts::Native(native) => self.native_file(path, native, output),
                Facts::Wasm(wasm) => self.wasm_file(path, wasm, output),
                Facts::Failed(problem) => return Err(problem.clone()),
            }
            Ok(())
        });
        linked.unwrap_or_else(|problem| self.problem(path, &problem, output));
    }

    /// Notes that Node runs a file as JavaScript.
    fn runs_as_code(&self, index: usize, output: &mut Output) {
        output.referenced.push(index);
        if matches!(self.facts[index], Facts::None)
            && !matches!(path::extension(self.path(index)), "json" | "ts" | "mts" | "cts")
        {
            output.run_as_code.push(index);
        }
    }

    /// Reads more files as JavaScript, and gives those that have something to link.
    fn read_as_code(&mut self, indices: &[usize]) -> Vec<usize> {
        let mut read = Vec::new();
        for (index, facts) in if indices.is_empty() { Vec::new() } else { self.extractor.some(indices, true) } {
            // `require('./a.css')` is meant for a bundler. If it does not parse, Node cannot run it either.
            let broken = matches!(&facts, Facts::Code(code) if code.facts.problems.iter().any(|problem| problem.code == Code::ParseFailed));
            let extension = path::extension(self.path(index));
            if !(broken && (ASSETS.contains(&extension) || matches!(extension, "vue" | "svelte" | "html"))) {
                self.facts[index] = facts;
                read.push(index);
            }
        }
        read
    }

    /// The folder of the package that owns a path, else of the nearest `package.json`, else the root.
    fn package_folder<'p>(&'p self, path: &'p str) -> &'p str {
        self.packages
            .owner(path)
            .map(|owner| owner.path.as_str())
            .or_else(|| self.resolver.manifests.scope(path::parent(path)))
            .unwrap_or("/")
    }
}
