//! JavaScript and TypeScript: text in, [`CodeFacts`] out. Only this folder knows swc.
//!
//! `parse` gives a syntax tree, `lower` turns it into a `graph` of values, `survey` looks over that
//! graph for bundlers and embedded things, and `uses` follows each API of the catalog through it.

mod comments;
mod component;
mod facts;
mod fallback;
mod findings;
mod graph;
mod guard;
mod lower;
mod order;
pub(crate) mod outline;
mod parse;
mod positions;
mod stack;
mod survey;
mod symbols;
mod track;
mod uses;

pub use component::scripts_of;
pub use facts::*;
pub use parse::{Dialect, is_declaration};
pub use survey::banner_mentions;
pub use symbols::{Source, Symbols, WHOLE, symbols};

use crate::record::Format;
use findings::Findings;

/// Call it on a thread with a stack of [`crate::limits::WORKER_STACK_BYTES`].
pub fn extract(text: &str, dialect: Dialect) -> CodeFacts {
    stack::start();
    let (findings, outline) = crate::support::allocator::freeing_in_order(|| analyse(text, dialect, 0));
    let Outline { format, bundler, trailer, packages } = outline;
    CodeFacts { format, bundler, trailer, packages, ..findings.into_facts(text) }
}

/// The facts that concern the code as a whole.
#[derive(Default)]
struct Outline {
    format: Option<Format>,
    bundler: Option<String>,
    trailer: Option<Trailer>,
    packages: Vec<Mention>,
}

/// `depth` counts the strings of evaluated code that this code lies in.
fn analyse(text: &str, dialect: Dialect, depth: usize) -> (Findings, Outline) {
    let parsed = match parse::parse(text, dialect, depth) {
        Ok(parsed) => parsed,
        Err(problem) => return fallback::analyse(text, problem),
    };
    let comments = comments::in_gaps(text, &parsed.gaps);
    let graph = lower::lower(parsed.program, text, dialect);
    if graph.too_deep {
        return fallback::analyse(text, parse::refused(guard::Refusal::Nesting));
    }
    let survey = survey::Survey::new(&graph, text, &comments);
    let mut tracker = track::Tracker::new(&graph, &survey.tables);
    let mut findings = uses::find(&mut tracker, &survey, depth);
    if let Some(fault) = parsed.fault {
        findings.doubt_all();
        findings.problem(fault);
    }
    let common_js = graph.globals.iter().any(|&var| matches!(&*graph[var].name, "require" | "module" | "exports"));
    let outline = Outline {
        format: if graph.is_module { Some(Format::Esm) } else { common_js.then_some(Format::Cjs) },
        bundler: survey.bundler.map(str::to_owned),
        trailer: comments::trailer(&comments),
        packages: survey.packages(&mut tracker, &comments),
    };
    (findings, outline)
}
