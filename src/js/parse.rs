//! Parses text into a syntax tree with swc, behind the guard that enforces the limits.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use swc_common::{BytePos, Spanned};
use swc_ecma_ast::{EsVersion, Program};
use swc_ecma_parser::error::{Error, SyntaxError};
use swc_ecma_parser::{EsSyntax, Lexer, Parser, StringInput, Syntax, TsSyntax};

use super::guard::{Guard, Observations};
use super::positions;
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::{allocator, path, text};

/// The grammar with which a file is parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    /// JavaScript, including JSX.
    JavaScript,
    TypeScript,
    Tsx,
    /// JavaScript that is given to `node -e`, where each built-in module is a global variable.
    Command,
}

/// Returns whether a path names a TypeScript declaration file, which has only types and never runs.
pub fn is_declaration(path: &str) -> bool {
    [".d.ts", ".d.mts", ".d.cts"].iter().any(|ending| path.ends_with(ending))
}

impl Dialect {
    /// Returns the dialect for a file's extension, or `None` if it is not code or is a declaration file.
    pub fn of(path: &str) -> Option<Self> {
        match path::extension(path) {
            "js" | "cjs" | "mjs" | "jsx" => Some(Self::JavaScript),
            "ts" | "mts" | "cts" if !is_declaration(path) => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            _ => None,
        }
    }

    /// Returns the dialect of a file that starts with these bytes, if its shebang names Node or a stand-in for it.
    pub fn of_shebang(head: &[u8]) -> Option<Self> {
        // Most files can be ruled out without decoding: a shebang starts with `#` or a byte order mark.
        if !matches!(head, [b'#' | 0xef | 0xfe | 0xff, ..]) {
            return None;
        }
        let head = text::decode(head);
        head.strip_prefix("#!")?.lines().next()?.split_whitespace().find_map(|word| {
            match path::name(word).trim_end_matches(|c: char| c.is_ascii_digit()) {
                "node" | "nodejs" | "iojs" | "zx" | "electron" => Some(Self::JavaScript),
                "tsx" | "ts-node" | "ts-node-script" | "ts-node-esm" | "bun" | "deno" => Some(Self::TypeScript),
                _ => None,
            }
        })
    }

    pub fn is_typescript(self) -> bool {
        matches!(self, Self::TypeScript | Self::Tsx)
    }

    /// Returns swc's settings for this dialect, with every syntax extension that published code uses.
    pub fn syntax(self) -> Syntax {
        match self {
            Self::JavaScript | Self::Command => Syntax::Es(EsSyntax {
                jsx: true,
                fn_bind: true,
                decorators: true,
                decorators_before_export: true,
                export_default_from: true,
                import_attributes: true,
                allow_super_outside_method: true,
                allow_return_outside_function: true,
                auto_accessors: true,
                explicit_resource_management: true,
            }),
            _ => Syntax::Typescript(TsSyntax {
                tsx: self == Self::Tsx,
                decorators: true,
                no_early_errors: true,
                ..TsSyntax::default()
            }),
        }
    }
}

/// A syntax tree, with what was noted while parsing it.
pub(super) struct Parsed {
    pub program: Program,
    /// The gaps between tokens that hold comments, in order.
    pub gaps: Vec<Range<u32>>,
    /// The first syntax error that the parser recovered from by guessing, so that the tree may be wrong.
    pub fault: Option<Problem>,
}

/// Parses a piece of code. `depth` counts the strings of evaluated code that it lies in.
pub(super) fn parse(text: &str, dialect: Dialect, depth: usize) -> Result<Parsed, Problem> {
    // A file may evaluate any number of strings, so each of those gets few spare steps.
    let spare_steps = if depth == 0 { limits::PARSE_STEPS_BASE } else { 100 };
    let observations = Observations::default();
    let input = StringInput::new(text, BytePos(1), BytePos(1 + text.len() as u32));
    let lexer = Lexer::new(dialect.syntax(), EsVersion::EsNext, input, None);
    let mut parser = Parser::new_from(Guard::new(lexer, text, spare_steps, &observations));
    let outcome = allocator::in_order(|| parser.parse_program());
    if let Some(refusal) = observations.refusal.get() {
        return Err(refusal.problem());
    }
    let program = outcome.map_err(|error| failure(text, &error))?;
    let fault = parser.take_errors().iter().find(|error| is_structural(error)).map(|error| failure(text, error));
    Ok(Parsed { program, gaps: observations.gaps.take(), fault })
}

/// Fails unless a piece of code parses without a fault.
pub(super) fn check(text: &str, dialect: Dialect) -> Result<(), Problem> {
    super::stack::mark_start();
    parse(text, dialect, 1)?.fault.map_or(Ok(()), Err)
}

/// Returns whether an error may have made the tree wrong. Most errors that swc recovers from only break a rule of
/// strict mode or of TypeScript.
fn is_structural(error: &Error) -> bool {
    use SyntaxError::*;
    matches!(
        error.kind(),
        Eof | Expected(..)
            | Unexpected { .. }
            | TS1005
            | TS1109
            | UnterminatedBlockComment
            | UnterminatedStrLit
            | UnterminatedTpl
    )
}

/// Turns a syntax error into a problem with its line and column.
fn failure(text: &str, error: &Error) -> Problem {
    let place = positions::locate(text, &[error.span().lo.0.saturating_sub(1)])[0];
    // A message may quote a token, and a string token may hold a secret.
    let message = error.kind().msg();
    let cause = message.split(" (").next().unwrap_or_default();
    Problem::new(Code::ParseFailed, format!("does not parse at line {}, column {}: {cause}", place.line, place.column))
}
