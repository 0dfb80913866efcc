//! Links the parsed files into one program, by leading each import to the module or document that a scan found.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::parse::ParsedFile;
use super::{Link, Module, Program};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::Kind;
use crate::repo::checkout::{Repo, is_fixture};
use crate::repo::describe::documents::Document;
use crate::repo::describe::gap::{GapKind, Gaps};
use crate::repo::query::Imports;
use crate::support::path;

/// Links and indexes the parsed files. `tests` are the files that are tests or only serve them.
pub fn load(
    repo: &Repo,
    parsed: Vec<ParsedFile>,
    imports: &Imports,
    tests: &BTreeSet<&str>,
    documents: &[Document],
    gaps: &Gaps,
) -> Program {
    let mut modules = Vec::new();
    for ParsedFile { path, module, .. } in parsed {
        match module {
            Ok((module, fault)) => {
                if let Some(fault) = fault {
                    gaps.in_file(GapKind::Unread, &path, format!("read by guessing: it {}", fault.message));
                }
                modules.push(Module { is_test: tests.contains(&*path), ..module });
            }
            Err(_) if is_fixture(&path) => {}
            Err(problem) => gaps.in_file(GapKind::Unread, &path, problem.message),
        }
    }
    link(repo, &mut modules, imports, documents, gaps);
    let program = Program::new(modules);
    add_import_gaps(&program, gaps);
    program
}

/// Fills the `links` of each module.
fn link(repo: &Repo, modules: &mut [Module], imports: &Imports, documents: &[Document], gaps: &Gaps) {
    let indices: BTreeMap<_, _> =
        modules.iter().enumerate().map(|(index, module)| (module.source.path.clone(), index)).collect();
    let targets = imports.targets();
    let mut data = BTreeMap::new();
    let mut link_to =
        |target: &str| match (indices.get(target), documents.iter().find(|document| document.source.path == target)) {
            (Some(&index), _) => Link::Code(index),
            (_, Some(document)) => {
                Link::Data(data.entry(target.to_owned()).or_insert_with(|| Arc::new(document.value())).clone())
            }
            _ => Link::Unknown,
        };
    for Module { source, ir, links, is_test, .. } in modules {
        let folder = path::parent(&source.path);
        for (id, _) in ir.all() {
            let Some((specifier, _)) = ir.imported(id) else { continue };
            let is_relative = path::is_relative(specifier);
            let leaves_codebase = is_relative && path::join_within(folder, specifier).is_none();
            let found = targets.get(&(source.path.as_str(), &**specifier)).into_iter().flatten();
            let own: Vec<_> = found.filter(|target| repo.is_source(target)).collect();
            if let ([target], false) = (&own[..], leaves_codebase) {
                links.insert(specifier.to_string(), link_to(target));
            } else if is_relative || specifier.starts_with(['#', '/', '~']) || specifier.starts_with("@/") {
                links.insert(specifier.to_string(), Link::Unknown);
                let declaration = format!("{}.d.ts", path::join(folder, specifier.trim_end_matches(".js")));
                let is_expected = *is_test && leaves_codebase || repo.tree.file(&declaration).is_some();
                if !is_expected {
                    let why = if leaves_codebase { "lies outside the codebase" } else { "is not found" };
                    gaps.at(GapKind::Import, source.cite(ir[id].span().start), format!("{specifier} {why}"));
                }
            }
        }
    }
}

/// Adds a gap for each import of a framework that is not understood, and for each with a computed name.
fn add_import_gaps(program: &Program, gaps: &Gaps) {
    for (at, kind) in program.nodes() {
        let ir = program.ir(at);
        let is_require =
            ir.call(at.id).and_then(|(callee, _)| ir.variable(callee)).is_some_and(|var| var.name == "require");
        match ir.imported(at.id) {
            Some((specifier, _)) if catalog::matches_any(&DESCRIBE.unread, specifier) => {
                let detail = format!("the commands, routes or settings that {specifier} defines are not read");
                gaps.at(GapKind::Framework, program.cite(at), detail);
            }
            None if is_require || matches!(kind, Kind::DynamicImport(_)) => {
                gaps.at(GapKind::Import, program.cite(at), format!("what {} loads is computed", program.shown(at)));
            }
            _ => {}
        }
    }
}
