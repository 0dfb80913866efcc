//! Describes a place where code refuses to go on: a throw, a rejection, a failing exit or an HTTP error status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program::{NodeRef, Program, Value};
use super::source::{Cite, Quote};
use crate::js::ir::{Condition, Kind};
use crate::limits;
use crate::record::vocabulary;
use crate::support::text;

vocabulary! {
    RefusalKind {
        Throw = "throw",
        Reject = "reject",
        Exit = "exit",
        Status = "status",
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Refusal {
    pub kind: RefusalKind,
    #[serde(flatten)]
    pub at: Cite,
    /// The class that is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// `*` stands for each computed part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The exit status or HTTP status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i64>,
    /// The conditions around it in its function, the outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<String>,
    /// The calls that lead to its function.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub through: Vec<Hop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
    #[serde(skip)]
    pub node: NodeRef,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Hop {
    pub calls: String,
    #[serde(flatten)]
    pub at: Cite,
}

impl Hop {
    pub fn new(program: &Program, call: NodeRef) -> Self {
        let ir = program.ir(call);
        let name = ir.call(call.id).and_then(|(callee, _)| ir.last_name(callee));
        Self { calls: name.unwrap_or("(anonymous)").to_owned(), at: program.cite(call) }
    }
}

/// Returns the number that a node is, if that is its only value.
pub fn number(program: &Program, at: NodeRef) -> Option<f64> {
    if let [Value::Number(number)] = program.values(at)[..] { Some(number) } else { None }
}

impl Refusal {
    /// Describes the refusal at a `throw`, an assignment to `exitCode` or a call.
    pub fn new(program: &Program, kind: RefusalKind, at: NodeRef) -> Self {
        const MOST_CONDITIONS: usize = 8;
        let ir = program.ir(at);
        let value = match *program.kind(at) {
            Kind::Throw(value) | Kind::Store { value, .. } => Some(at.to(value)),
            _ => program.arguments(at).first().copied(),
        };
        // The error may be made earlier, as in `const error = new Error(…); error.code = …; throw error`.
        let error = value.map(|value| match ir.variable(value.id).map(|var| &var.writes[..]) {
            Some(&[only]) => ir.assigned(only).map_or(value, |made| at.to(made)),
            _ => value,
        });
        let (code, message) = match kind {
            RefusalKind::Exit | RefusalKind::Status => (value.and_then(|code| number(program, code)), None),
            RefusalKind::Throw | RefusalKind::Reject => (None, error.and_then(|error| message(program, error))),
        };
        let mut when: Vec<_> = ir
            .conditions(at.id)
            .take(MOST_CONDITIONS)
            .map(|condition| condition_text(program, at, condition))
            .collect();
        when.reverse();
        Self {
            kind,
            at: program.cite(at),
            error: error.and_then(|error| error_class(program, error)),
            message,
            code: code.map(|code| code as i64),
            when,
            through: Vec::new(),
            quote: program.quote(at),
            node: at,
        }
    }
}

/// Returns the first text among the arguments that make an error, or the text that is thrown itself.
fn message(program: &Program, error: NodeRef) -> Option<String> {
    let parts = if program.is_call(error) { program.arguments(error) } else { vec![error] };
    parts.into_iter().find_map(|part| match &program.values(part)[..] {
        [Value::Text(message) | Value::Pattern(message)] => {
            Some(text::truncate(message, limits::QUOTE_CHARS).to_owned())
        }
        _ => None,
    })
}

/// Returns the class in `new Class(…)` or `SomeError(…)`.
fn error_class(program: &Program, error: NodeRef) -> Option<String> {
    let Kind::Call { callee, is_new, .. } = *program.kind(error) else { return None };
    let name = program.ir(error).last_name(callee)?;
    (is_new || name.ends_with("Error") && name.starts_with(char::is_uppercase)).then(|| name.to_owned())
}

fn condition_text(program: &Program, at: NodeRef, condition: Condition) -> String {
    let shown = |id| program.shown(at.to(id));
    match condition {
        Condition::Test(test, true) => shown(test),
        Condition::Test(test, false) => format!("!({})", shown(test)),
        Condition::Case(subject, Some(label)) => format!("{} === {}", shown(subject), shown(label)),
        Condition::Case(subject, None) => format!("{} fits no case", shown(subject)),
        Condition::Catch(_) => "the try block throws".to_owned(),
    }
}
