//! Parses each code file of the codebase once, and marks the credentials in it.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

use super::Module;
use crate::catalog::DESCRIBE;
use crate::js::ir::{BinaryOp, ConcatForm, Ir, Kind, NodeId};
use crate::js::symbols::Symbols;
use crate::js::{self, Dialect, FullCode};
use crate::record::Problem;
use crate::repo::checkout::Repo;
use crate::repo::describe::codebase::read;
use crate::repo::describe::source::{Source, is_credential, names_a_credential};
use crate::scan::{self, KnownCode};
use crate::support::digest::Digest;
use crate::support::text;

/// A code file that is parsed, but not yet linked to the others.
pub struct ParsedFile {
    pub(super) path: String,
    /// What a scan would find in it, so that the scan need not parse it again.
    pub known: Option<KnownCode>,
    /// Its module, and the syntax error that the parser read past, if any.
    pub(super) module: Result<(Module, Option<Problem>), Problem>,
}

/// Parses every code file, on all threads. Call it on a worker of a scanner.
pub fn parse_all(repo: &Repo) -> Vec<ParsedFile> {
    repo.tree.files().par_iter().with_max_len(1).filter_map(|file| parse(repo, &file.path)).collect()
}

/// Returns `None` for a file that is no code.
fn parse(repo: &Repo, file: &str) -> Option<ParsedFile> {
    let is_component = js::is_component(file);
    let by_shebang = || js::Dialect::of_shebang(&repo.tree.open(repo.tree.file(file)?).ok()?.head(256).ok()?);
    let dialect = if is_component { Dialect::JavaScript } else { Dialect::of(file).or_else(by_shebang)? };
    let failed = |problem| Some(ParsedFile { path: file.to_owned(), known: None, module: Err(problem) });
    let bytes = match read(&repo.tree, file) {
        Ok(bytes) => bytes,
        Err(problem) => return failed(problem),
    };
    let text = text::decode(&bytes).into_owned();
    let (text, dialect) = if is_component {
        js::scripts_of(file, &text).map(|scripts| (scripts.code, scripts.dialect))?
    } else {
        (text, dialect)
    };
    let digest = Digest::of(if is_component { text.as_bytes() } else { &bytes });
    let (facts, code) = match scan::contained(|| Ok(js::extract_in_full(&text, dialect))) {
        Ok(analysed) => analysed,
        Err(problem) => return failed(problem),
    };
    let module = code.map(|FullCode { ir, literals, fault }| {
        let mut source = Source::new(file, text);
        source.secrets = secrets(&source, &ir);
        let autoloads = DESCRIBE.autoloaders.iter().any(|package| source.text.contains(package));
        let (symbols, links) = (Symbols::of(&ir), BTreeMap::new());
        (Module { source, symbols, ir, literals, is_test: false, autoloads, links }, fault)
    });
    let known = Some(KnownCode { digest, dialect, facts });
    Some(ParsedFile { path: file.to_owned(), known, module })
}

/// Returns the span of each literal that is a credential, in order, with the name that holds it.
fn secrets(source: &Source, ir: &Ir) -> Vec<(Range<usize>, Option<String>)> {
    let mut secrets = Vec::new();
    for (id, kind) in ir.all() {
        let name = match *kind {
            Kind::String(ref value) => {
                let name =
                    name_beside(ir, id, value).filter(|name| names_a_credential(name)).or_else(|| ir.holder_name(id));
                if !is_credential(name, value) {
                    continue;
                }
                name
            }
            // Only the fixed pieces of a template count: `${user}:${password}@` merely names a credential.
            Kind::Concat { parts, form: ConcatForm::Template } => {
                let mut pieces = ir[parts].iter().filter(|&&part| matches!(ir.kind(part), Kind::Name(_)));
                if !pieces.any(|&piece| is_credential(None, source.raw(ir[piece].span()))) {
                    continue;
                }
                ir.holder_name(id)
            }
            _ => continue,
        };
        secrets.push((ir[id].span(), name.map(str::to_owned)));
    }
    secrets.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    secrets.dedup_by(|inner, outer| inner.0.start < outer.0.end);
    secrets
}

/// Returns the name that a string literal stands in for, is compared with, or is passed together with.
fn name_beside<'i>(ir: &'i Ir, literal: NodeId, value: &str) -> Option<&'i str> {
    use BinaryOp::{EqEq, EqEqEq, LogicalOr, NotEq, NotEqEq, NullishCoalescing};
    let (parent, kind) = ir.parent(literal)?;
    // A schema names the setting further out, as in `SECRET: string().default(value)` and `SECRET: str({ default: value })`.
    let is_default = matches!(ir.method_call(parent), Some((_, "default", [_])))
        || matches!(ir.assigned_name(parent), Some("default" | "devDefault"));
    if is_default {
        return ir.ancestors(parent).find_map(|(outer, _)| ir.assigned_name(outer));
    }
    match (kind, ir.call(parent)) {
        (&Kind::Binary { op: LogicalOr | NullishCoalescing, left, .. }, _) => ir.last_name(left),
        (&Kind::Binary { op: EqEq | EqEqEq | NotEq | NotEqEq, left, .. }, _) if value.len() >= 6 => ir.last_name(left),
        (Kind::Array(_), _) => ir.holder_name(parent).filter(|name| !name.to_lowercase().ends_with("token")),
        // `setHeader('Authorization', value)`, and the default in `option('--token <t>', help, value)`.
        (_, Some((callee, args @ &[first, .., last]))) if last == literal => {
            match (ir.last_name(callee)?, ir.text(first)?) {
                ("option" | "requiredOption", flags) if args.len() > 2 => {
                    flags.split([' ', ',']).find(|word| word.starts_with("--"))
                }
                ("set" | "setHeader" | "header" | "append" | "get" | "default", name) => Some(name),
                _ => None,
            }
        }
        _ => None,
    }
}
