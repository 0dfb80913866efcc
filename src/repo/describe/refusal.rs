//! Describes a place where code refuses to go on: a throw, a rejection, a failing exit or an HTTP error status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program::{NodeRef, Program, Step, Value, status_named};
use super::source::{Cite, Quote};
use crate::catalog::DESCRIBE;
use crate::js::ir::{Condition, Ir, Kind, NodeId};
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
    /// It goes to the framework, whatever the code around it catches.
    #[serde(skip)]
    pub is_sent: bool,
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
        let error = error_of(program, at);
        let (code, message) = match kind {
            RefusalKind::Exit => {
                (value_of(program, at).and_then(|code| number(program, code)).map(|code| code as i64), None)
            }
            RefusalKind::Status => (status_set_by(program, at), None),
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
            code,
            when,
            through: Vec::new(),
            quote: program.quote(at),
            node: at,
            is_sent: false,
        }
    }

    /// Returns the HTTP status that an error carries, as in `new ApiError(404)` and `new NotFoundException()`.
    pub fn status_of_error(&self, program: &Program) -> Option<i64> {
        let error = error_of(program, self.node)?;
        let (callee, _) = program.ir(error).call(error.id)?;
        let name = program.ir(error).last_name(callee).unwrap_or_default();
        let by_argument = program.arguments(error).into_iter().filter_map(|argument| status_in(program, argument));
        // The name of a package's class says what it means. One of the codebase has its status in a field, or gives it to `super`.
        let classes = program.values(error.to(callee));
        let constructor = classes.iter().find_map(|class| program.function_run_by(class));
        let is_external = classes.iter().all(|class| class.literal().is_none());
        let in_constructor =
            constructor.into_iter().flat_map(|at| program.ir(at).subtree(at.id).map(move |(id, _)| at.to(id)));
        let calls_super = |&at: &NodeRef| {
            program.ir(at).call(at.id).is_some_and(|(callee, _)| matches!(program.kind(at.to(callee)), Kind::Super(_)))
        };
        let to_super = in_constructor.filter(calls_super).flat_map(|call| program.arguments(call));
        let by_class = to_super.chain([error]).filter_map(|at| status_in(program, at));
        let stems = [Some(name), name.strip_suffix("Exception"), name.strip_suffix("Error")];
        let by_name = stems.into_iter().flatten().filter(|_| is_external).filter_map(status_named);
        by_argument.chain(by_class).chain(by_name).find(|status| (400..600).contains(status))
    }
}

/// Returns the number that a node is, or that it has under `status` or `statusCode`.
fn status_in(program: &Program, at: NodeRef) -> Option<i64> {
    let values = program.values(at);
    let options = ["status", "statusCode"].map(|name| program.option(&values, name));
    [&values, &options[0], &options[1]].into_iter().find_map(|values| match values[..] {
        [Value::Number(number)] => Some(number as i64),
        _ => None,
    })
}

/// Returns whether a node names the web's `Response` class, or Next.js's subclass of it.
pub fn is_web_response(ir: &Ir, node: NodeId) -> bool {
    matches!(ir.last_name(node), Some("Response" | "NextResponse"))
}

/// Returns the HTTP status that a call or an assignment gives to a response, judged by its names.
pub fn status_set_by(program: &Program, at: NodeRef) -> Option<i64> {
    let ir = program.ir(at);
    let is_from_framework = |value: &Value| {
        let outside = value.external().filter(|outside| DESCRIBE.framework_of(outside.package()).is_some());
        outside.is_some_and(|outside| matches!(outside.steps.last(), Some(Step::CallbackParam { index: 0 | 1, .. })))
    };
    let is_named_as_reply =
        |id| matches!(ir.last_name(id), Some("res" | "response" | "reply" | "ctx" | "context" | "c"));
    let is_error = |id| matches!(ir.last_name(id), Some("e" | "err" | "error"));
    let is_reply =
        |id| is_named_as_reply(id) || !is_error(id) && program.values(at.to(id)).iter().any(is_from_framework);
    if let Kind::Store { object, value, .. } = *program.kind(at) {
        let sets_status = matches!(ir.last_name(at.id), Some("status" | "statusCode")) && is_reply(object);
        return if sets_status { number(program, at.to(value)).map(|status| status as i64) } else { None };
    }
    let (callee, args) = ir.call(at.id)?;
    let position = match ir.member(callee) {
        Some((_, "status" | "code" | "sendStatus" | "writeHead")) => 0,
        Some((object, "throw")) if is_reply(object) => 0,
        Some((object, "json" | "text" | "html" | "body" | "redirect" | "assert"))
            if is_reply(object) || is_web_response(ir, object) =>
        {
            1
        }
        Some((object, name)) if is_named_as_reply(object) => return status_named(name).filter(|&status| status >= 400),
        None if is_web_response(ir, callee) => 1,
        _ => return None,
    };
    status_in(program, at.to(*args.get(position)?))
}

/// Returns the value that a `throw`, an assignment or a call gives.
fn value_of(program: &Program, at: NodeRef) -> Option<NodeRef> {
    match *program.kind(at) {
        Kind::Throw(value) | Kind::Store { value, .. } => Some(at.to(value)),
        _ => program.arguments(at).first().copied(),
    }
}

/// Returns where the error of a refusal is made. That may be earlier, as in `const error = new Error(…); throw error`.
fn error_of(program: &Program, at: NodeRef) -> Option<NodeRef> {
    let (ir, value) = (program.ir(at), value_of(program, at)?);
    Some(match ir.variable(value.id).map(|var| &var.writes[..]) {
        Some(&[only]) => ir.assigned(only).map_or(value, |made| at.to(made)),
        _ => value,
    })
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
