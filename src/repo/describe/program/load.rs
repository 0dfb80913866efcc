//! Parses each code file of the codebase, and leads its imports to the others.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::{At, Link, Module, Program};
use crate::js::ir::{BinaryOp, ConcatForm, Ir, Kind, NodeId};
use crate::js::symbols::Symbols;
use crate::js::{self, Dialect, FullCode};
use crate::record::Problem;
use crate::repo::checkout::Repo;
use crate::repo::describe::codebase::read;
use crate::repo::describe::documents::Document;
use crate::repo::describe::gap::{GapKind, Gaps};
use crate::repo::describe::source::{Source, is_credential, names_a_credential};
use crate::repo::query::Imports;
use crate::scan::KnownCode;
use crate::support::digest::Digest;
use crate::support::{path, text};
use crate::{catalog, scan};

/// A code file that is parsed, but not yet linked to the others.
pub struct ParsedFile {
    path: String,
    /// What a scan would find in it, so that the scan need not parse it again.
    pub known: Option<KnownCode>,
    /// Its module, and the syntax error that the parser read past, if any.
    module: Result<(Module, Option<Problem>), Problem>,
}

/// Parses every code file, on all threads. Call it on a worker of a scanner.
pub fn parse_all(repo: &Repo) -> Vec<ParsedFile> {
    repo.tree.files().par_iter().with_max_len(1).filter_map(|file| parse(repo, &file.path)).collect()
}

/// Returns `None` for a file that is no code.
fn parse(repo: &Repo, file: &str) -> Option<ParsedFile> {
    let is_component = matches!(path::extension(file), "vue" | "svelte" | "astro");
    let by_shebang = || js::Dialect::of_shebang(&repo.tree.open(repo.tree.file(file)?).ok()?.head(256).ok()?);
    let dialect = if is_component { Dialect::JavaScript } else { Dialect::of(file).or_else(by_shebang)? };
    let failed = |problem| Some(ParsedFile { path: file.to_owned(), known: None, module: Err(problem) });
    let bytes = match read(&repo.tree, file) {
        Ok(bytes) => bytes,
        Err(problem) => return failed(problem),
    };
    let text = text::decode(&bytes).into_owned();
    let (text, dialect) = if is_component { js::scripts_of(&text)? } else { (text, dialect) };
    let (facts, code) = match scan::contained(|| Ok(js::extract_in_full(&text, dialect))) {
        Ok(analysed) => analysed,
        Err(problem) => return failed(problem),
    };
    let module = code.map(|FullCode { ir, literals, fault }| {
        let mut source = Source::new(file, text);
        source.secrets = ir.all().filter_map(|(id, _)| Some((ir[id].span(), secret(&source, &ir, id)?))).collect();
        source.secrets.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        source.secrets.dedup_by(|inner, outer| inner.0.start < outer.0.end);
        (Module { source, symbols: Symbols::of(&ir), ir, literals, is_test: false, links: BTreeMap::new() }, fault)
    });
    let known = (!is_component).then(|| KnownCode { digest: Digest::of(&bytes), dialect, facts });
    Some(ParsedFile { path: file.to_owned(), known, module })
}

/// Whether a node is a credential, with the name that holds it.
fn secret(source: &Source, ir: &Ir, id: NodeId) -> Option<Option<String>> {
    let value = match ir.kind(id) {
        Kind::String(text) => text,
        // `${user}:${password}@` only names them.
        &Kind::Concat { parts, form: ConcatForm::Template } => {
            let is_secret = ir[parts].iter().any(|&part| {
                matches!(ir.kind(part), Kind::Name(_)) && is_credential(None, source.raw(ir[part].span()))
            });
            return is_secret.then(|| ir.holder_name(id).map(str::to_owned));
        }
        _ => return None,
    };
    let beside = match ir.parent(id) {
        Some((_, &Kind::Binary { op: BinaryOp::LogicalOr | BinaryOp::NullishCoalescing, left, .. })) if left != id => {
            ir.last_name(left)
        }
        Some((
            _,
            &Kind::Binary { op: BinaryOp::EqEq | BinaryOp::EqEqEq | BinaryOp::NotEq | BinaryOp::NotEqEq, left, .. },
        )) if value.len() >= 6 => ir.last_name(left),
        Some((list, Kind::Array(_))) => ir.holder_name(list).filter(|name| !name.to_lowercase().ends_with("token")),
        // `setHeader('Authorization', value)`, and the default in `option('--token <t>', help, value)`.
        Some((_, &Kind::Call { args, callee, .. })) if ir[args].last() == Some(&id) && args.len > 1 => {
            ir.text(ir[args][0]).and_then(|first| match ir.last_name(callee)? {
                "option" | "requiredOption" if args.len > 2 => {
                    first.split([' ', ',']).find(|word| word.starts_with("--"))
                }
                "set" | "setHeader" | "header" | "append" | "get" | "default" => Some(&**first),
                _ => None,
            })
        }
        _ => None,
    };
    let name = beside.filter(|name| names_a_credential(name)).or_else(|| ir.holder_name(id));
    is_credential(name, value).then(|| name.map(str::to_owned))
}

/// Links the parsed files into one program.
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
            Err(_) if crate::repo::checkout::is_fixture(&path) => {}
            Err(problem) => gaps.in_file(GapKind::Unread, &path, problem.message),
        }
    }
    let files: BTreeMap<String, usize> =
        modules.iter().enumerate().map(|(index, module)| (module.source.path.clone(), index)).collect();
    let (targets, mut data) = (imports.targets(), BTreeMap::new());
    for Module { source, ir, links, is_test, .. } in &mut modules {
        for (id, _) in ir.all() {
            let Some((specifier, _)) = ir.imported(id) else { continue };
            let is_relative = path::is_relative(specifier);
            let leaves = is_relative && path::join_within(path::parent(&source.path), specifier).is_none();
            let own: Vec<_> = targets
                .get(&(source.path.as_str(), &**specifier))
                .into_iter()
                .flatten()
                .filter(|target| !leaves && repo.is_source(target))
                .collect();
            let target = own.first().copied().filter(|_| own.len() == 1);
            let document = target.and_then(|target| documents.iter().find(|document| document.source.path == **target));
            let link = match (target.and_then(|target| files.get(*target)), document) {
                (Some(&file), _) => Link::Code(file),
                (_, Some(document)) => {
                    Link::Data(data.entry(&document.source.path).or_insert_with(|| Arc::new(document.value())).clone())
                }
                _ if target.is_some() => Link::Unknown,
                _ if is_relative || specifier.starts_with(['#', '/', '~']) || specifier.starts_with("@/") => {
                    let why = if leaves { "lies outside the codebase" } else { "is not found" };
                    let is_type = repo
                        .tree
                        .file(&format!(
                            "{}.d.ts",
                            path::join(path::parent(&source.path), specifier.trim_end_matches(".js"))
                        ))
                        .is_some();
                    if !(*is_test && leaves || is_type) {
                        gaps.at(GapKind::Import, source.cite(ir[id].span().start), format!("{specifier} {why}"));
                    }
                    Link::Unknown
                }
                _ => continue,
            };
            links.insert(specifier.to_string(), link);
        }
    }
    let program = Program::new(modules);
    for (at, kind) in program.nodes() {
        note_unread(&program, at, kind, gaps);
    }
    program
}

/// Adds a gap for an import of a framework that is not understood, and for one with a computed name.
fn note_unread(program: &Program, at: At, kind: &Kind, gaps: &Gaps) {
    let ir = program.ir(at);
    let is_require =
        ir.call(at.id).and_then(|(callee, _)| ir.variable(callee)).is_some_and(|var| var.name == "require");
    match ir.imported(at.id) {
        Some((specifier, _)) if catalog::lists(&catalog::DESCRIBE.unread, specifier) => {
            gaps.at(
                GapKind::Framework,
                program.cite(at),
                format!("the commands, routes or settings that {specifier} defines are not read"),
            );
        }
        None if is_require || matches!(kind, Kind::DynamicImport(_)) => {
            gaps.at(GapKind::Import, program.cite(at), format!("what {} loads is computed", program.shown(at)));
        }
        _ => {}
    }
}
