//! Parses each code file of the codebase, and leads its imports to the others.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rayon::prelude::*;

use super::{At, Link, Module, Program};
use crate::js::outline::{self, Id, Kind, Outline};
use crate::js::{self, Dialect};
use crate::record::Problem;
use crate::repo::checkout::Repo;
use crate::repo::describe::codebase::read;
use crate::repo::describe::documents::Document;
use crate::repo::describe::gap::{GapKind, Gaps};
use crate::repo::describe::source::{Source, is_credential, names_a_credential};
use crate::repo::query::Imports;
use crate::support::{path, text};
use crate::{catalog, scan};

/// `None` for a file that is no code.
fn parse(repo: &Repo, file: &str) -> Option<Result<(Source, Outline), Problem>> {
    let is_page = matches!(path::extension(file), "vue" | "svelte" | "astro");
    let has_shebang = || {
        let head = repo.tree.open(repo.tree.file(file)?).ok()?.head(128).ok()?;
        text::decode(&head)
            .lines()
            .next()
            .is_some_and(|line| line.starts_with("#!") && line.contains("node"))
            .then_some(Dialect::JavaScript)
    };
    let dialect = Dialect::of(file).or(is_page.then_some(Dialect::JavaScript)).or_else(has_shebang)?;
    let text = match read(&repo.tree, file) {
        Ok(bytes) => text::decode(&bytes).into_owned(),
        Err(problem) => return Some(Err(problem)),
    };
    let (text, dialect) = if is_page { js::scripts_of(&text)? } else { (text, dialect) };
    Some(scan::contained(|| outline::outline(&text, dialect)).map(|outline| {
        let mut source = Source::new(file, text);
        source.secrets =
            outline.all().filter_map(|(id, _)| Some((outline[id].span(), secret(&source, &outline, id)?))).collect();
        source.secrets.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        source.secrets.dedup_by(|inner, outer| inner.0.start < outer.0.end);
        (source, outline)
    }))
}

/// Whether a node is a credential, with the name that holds it.
fn secret(source: &Source, outline: &Outline, id: Id) -> Option<Option<String>> {
    let value = match outline.kind(id) {
        Kind::Text(text) => text,
        Kind::Template(parts) if parts.len() == 1 => outline.text(parts[0])?,
        // `${user}:${password}@` only names them.
        Kind::Template(parts) => {
            let is_secret = parts.iter().any(|&part| {
                matches!(outline.kind(part), Kind::Name(_)) && is_credential(None, source.raw(outline[part].span()))
            });
            return is_secret.then(|| outline.holder(id).map(str::to_owned));
        }
        _ => return None,
    };
    let beside = match outline.parent(id) {
        Some((_, &Kind::Binary { op: "||" | "??", left, .. })) if left != id => outline.last_name(left),
        Some((_, &Kind::Binary { op: "==" | "===" | "!=" | "!==", left, .. })) if value.len() >= 6 => {
            outline.last_name(left)
        }
        Some((list, Kind::Array(_))) => outline.holder(list).filter(|name| !name.to_lowercase().ends_with("token")),
        // `setHeader('Authorization', value)`, and the default in `option('--token <t>', help, value)`.
        Some((_, Kind::Call { args, callee, .. })) if args.last() == Some(&id) && args.len() > 1 => {
            outline.text(args[0]).and_then(|first| match outline.last_name(*callee)? {
                "option" | "requiredOption" if args.len() > 2 => {
                    first.split([' ', ',']).find(|word| word.starts_with("--"))
                }
                "set" | "setHeader" | "header" | "append" | "get" | "default" => Some(first),
                _ => None,
            })
        }
        _ => None,
    };
    let name = beside.filter(|name| names_a_credential(name)).or_else(|| outline.holder(id));
    is_credential(name, value).then(|| name.map(str::to_owned))
}

/// Call it on a worker of a scanner.
pub fn load(repo: &Repo, imports: &Imports, tests: &BTreeSet<&str>, documents: &[Document], gaps: &Gaps) -> Program {
    let parsed: Vec<_> =
        repo.tree.files().par_iter().filter_map(|file| Some((&*file.path, parse(repo, &file.path)?))).collect();
    let mut modules = Vec::new();
    for (file, parsed) in parsed {
        match parsed {
            Ok((source, outline)) => {
                outline.fault.iter().for_each(|fault| {
                    gaps.in_file(GapKind::Unread, file, format!("read by guessing: it {}", fault.message))
                });
                modules.push(Module { source, outline, is_test: tests.contains(file), links: BTreeMap::new() });
            }
            Err(_) if crate::repo::checkout::is_fixture(file) => {}
            Err(problem) => gaps.in_file(GapKind::Unread, file, problem.message),
        }
    }
    let files: BTreeMap<String, usize> =
        modules.iter().enumerate().map(|(index, module)| (module.source.path.clone(), index)).collect();
    let (targets, mut data) = (imports.targets(), BTreeMap::new());
    for Module { source, outline, links, is_test } in &mut modules {
        for (id, kind) in outline.all() {
            let Kind::Import { specifier, .. } = kind else { continue };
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
                    Link::Data(data.entry(&document.source.path).or_insert_with(|| Rc::new(document.value())).clone())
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
                        gaps.at(GapKind::Import, source.cite(outline[id].span().start), format!("{specifier} {why}"));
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

fn note_unread(program: &Program, at: At, kind: &Kind, gaps: &Gaps) {
    match kind {
        Kind::Import { specifier, .. } if catalog::lists(&catalog::DESCRIBE.unread, specifier) => {
            gaps.at(
                GapKind::Framework,
                program.cite(at),
                format!("the commands, routes or settings that {specifier} defines are not read"),
            );
        }
        Kind::Call { callee, .. }
            if matches!(program.source(at).raw(program.span(at.to(*callee))), "require" | "import") =>
        {
            gaps.at(GapKind::Import, program.cite(at), format!("what {} loads is computed", program.shown(at)));
        }
        _ => {}
    }
}
