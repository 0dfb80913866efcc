//! Text to a syntax tree, within the limits.

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde::{Deserialize, Serialize};
use swc_common::{BytePos, Spanned};
use swc_ecma_ast::{EsVersion, Program};
use swc_ecma_parser::error::{Error, SyntaxError};
use swc_ecma_parser::{EsSyntax, Lexer, Parser, StringInput, Syntax, TsSyntax};

use super::guard::{Guard, Refusal};
use super::positions;
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::{allocator, path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    /// With JSX.
    JavaScript,
    TypeScript,
    Tsx,
}

/// Whether a file holds only types. TypeScript takes it for a module, but another file runs.
pub fn is_declaration(path: &str) -> bool {
    [".d.ts", ".d.mts", ".d.cts"].iter().any(|ending| path.ends_with(ending))
}

impl Dialect {
    /// The dialect that a file's name announces. A declaration file holds no code.
    pub fn of(path: &str) -> Option<Self> {
        match path::extension(path) {
            "js" | "cjs" | "mjs" | "jsx" => Some(Self::JavaScript),
            "ts" | "mts" | "cts" if !is_declaration(path) => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            _ => None,
        }
    }

    /// The grammar with every extension that people ship.
    pub fn syntax(self) -> Syntax {
        match self {
            Self::JavaScript => Syntax::Es(EsSyntax {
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

pub(super) struct Parsed {
    pub program: Program,
    /// The gaps between tokens that hold comments, in order.
    pub gaps: Vec<Range<u32>>,
    /// A fault that the parser read past by guessing.
    pub fault: Option<Problem>,
}

/// `depth` counts the strings of evaluated code that the text lies in. A file may hold any number of those, so they get few spare steps.
pub(super) fn parse(text: &str, dialect: Dialect, depth: usize) -> Result<Parsed, Problem> {
    let spare_steps = if depth == 0 { limits::PARSE_STEPS_BASE } else { 100 };
    let gaps = RefCell::default();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let input = StringInput::new(text, BytePos(1), BytePos(1 + text.len() as u32));
        let lexer = Lexer::new(dialect.syntax(), EsVersion::EsNext, input, None);
        let mut parser = Parser::new_from(Guard::new(lexer, text, spare_steps, &gaps));
        allocator::in_order(|| parser.parse_program()).map(|program| (program, parser.take_errors()))
    }));
    match outcome {
        Ok(Ok((program, errors))) => {
            let fault = errors.iter().find(|error| is_structural(error)).map(|error| failure(text, error));
            Ok(Parsed { program, gaps: gaps.into_inner(), fault })
        }
        Ok(Err(error)) => Err(failure(text, &error)),
        Err(payload) => Err(payload.downcast().map_or_else(|panic| resume_unwind(panic), |refusal| refused(*refusal))),
    }
}

/// Most errors that swc reads past break a rule of strict mode or of TypeScript, and leave the tree right.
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

fn failure(text: &str, error: &Error) -> Problem {
    let place = positions::locate(text, &[error.span().lo.0.saturating_sub(1)])[0];
    // A message may quote a token, and a string token may hold a secret.
    let message = error.kind().msg();
    let cause = message.split(" (").next().unwrap_or_default();
    Problem::new(Code::ParseFailed, format!("does not parse at line {}, column {}: {cause}", place.line, place.column))
}

pub(super) fn refused(refusal: Refusal) -> Problem {
    match refusal {
        Refusal::Nesting => {
            Problem::new(Code::ParseTooDeep, format!("nested deeper than the limit of {} levels", limits::CODE_NESTING))
        }
        Refusal::Chain => {
            Problem::new(Code::ParseTooDeep, format!("one expression has over {} parts", limits::CODE_CHAIN))
        }
        Refusal::Branches => {
            Problem::new(Code::ParseTooComplex, format!("one if has over {} branches", limits::CODE_BRANCHES))
        }
        Refusal::Labels => Problem::new(
            Code::ParseTooDeep,
            format!("labels or objects are nested deeper than the limit of {}", limits::CODE_LABELS),
        ),
        Refusal::Errors => {
            Problem::new(Code::ParseFailed, format!("it has over {} syntax errors", limits::CODE_ERRORS))
        }
        Refusal::Tokens => {
            Problem::new(Code::ParseTooComplex, format!("over the limit of {} tokens", limits::CODE_TOKENS))
        }
        Refusal::Steps => {
            Problem::new(Code::ParseTooComplex, "the parser would need too many steps for a file of this size")
        }
    }
}
