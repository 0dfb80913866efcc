//! Lists each string and regular expression of the code and of locale files, exactly as it is written.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::documents::{Document, DocumentKind};
use super::gap::{GapKind, Gaps};
use super::program::Program;
use super::source::{Cite, Source};
use crate::js::ir::{ConcatForm, Ir, Kind, NodeId};
use crate::record::vocabulary;

vocabulary! {
    /// `text` has words in a row, or is thrown, printed or shown. Any other string is a `key`.
    TextKind {
        Text = "text",
        Key = "key",
        Regex = "regex",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Text {
    #[serde(flatten)]
    pub at: Cite,
    pub kind: TextKind,
    /// The source text without the quotes of a string. Escapes and `${…}` stay as they are.
    pub text: String,
}

/// Returns whether a string, or the concatenation that it is part of, is thrown, printed or shown to a person.
fn is_message(ir: &Ir, id: NodeId) -> bool {
    let mut above = ir.ancestors(id).filter(|&(parent, _)| {
        !matches!(ir.kind(parent), Kind::Concat { form: ConcatForm::Sum | ConcatForm::Append, .. })
    });
    above.next().is_some_and(|(parent, child)| match *ir.kind(parent) {
        Kind::Store { key, .. } if key == child => false,
        Kind::Throw(_) => true,
        Kind::Call { callee, .. } => ir.last_name(callee).is_some_and(|name| {
            name.ends_with("Error")
                || matches!(name, "log" | "info" | "warn" | "error" | "alert" | "send" | "description")
        }),
        _ => matches!(ir.assigned_name(parent), Some("message" | "description" | "title" | "label" | "error")),
    })
}

/// Adds the literal at `span` to `all`, or adds a gap if it may hold a credential.
fn add(source: &Source, span: Range<usize>, kind: TextKind, all: &mut Vec<Text>, gaps: &Gaps) {
    let raw = source.raw(span.clone());
    let is_quoted = kind != TextKind::Regex
        && raw.len() > 1
        && ['"', '\'', '`'].iter().any(|&quote| raw.starts_with(quote) && raw.ends_with(quote));
    let (start, text) =
        if is_quoted { (1, &raw[1..raw.len() - 1]) } else { (raw.len() - raw.trim_start().len(), raw.trim()) };
    if source.has_secret(&span) || source.masked_cow(span.clone()) != raw {
        gaps.at(GapKind::Credential, source.cite(span.start), "a string that may hold a credential is left out");
    } else if !text.trim().is_empty() {
        let has_words = kind == TextKind::Key
            && text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).nth(1).is_some();
        let kind = if has_words { TextKind::Text } else { kind };
        all.push(Text { at: source.cite(span.start + start), kind, text: text.to_owned() });
    }
}

/// Returns the strings of one module. Each offset in `literals` that the IR has no string for becomes a gap.
fn in_code(source: &Source, ir: &Ir, literals: &[usize], gaps: &Gaps) -> Vec<Text> {
    let mut all = Vec::new();
    let mut seen = FxHashSet::default();
    for (id, kind) in ir.all() {
        let span = ir[id].span();
        let is_markup =
            || matches!(ir.parent(id), Some((_, Kind::Jsx))) && !source.raw(span.clone()).starts_with(['"', '\'', '`']);
        let kind =
            match kind {
                Kind::Regex { .. } => TextKind::Regex,
                Kind::String(_) | Kind::Concat { form: ConcatForm::Template, .. } => {
                    if is_markup() || is_message(ir, id) { TextKind::Text } else { TextKind::Key }
                }
                _ => continue,
            };
        seen.insert(span.start);
        if ir.imported(ir[id].parent).is_none() && ir.text(id).is_none_or(|text| text != "use strict") {
            add(source, span, kind, &mut all, gaps);
        }
    }
    for &start in literals.iter().filter(|start| !seen.contains(start)) {
        gaps.at(GapKind::Text, source.cite(start), "a string here is not recorded");
    }
    all
}

/// Returns all strings outside the tests, sorted by file and line.
pub fn all(program: &Program, documents: &[Document], gaps: &Gaps) -> Vec<Text> {
    let modules: Vec<_> = program.own().map(|(_, module)| (&module.source, &module.ir, &module.literals)).collect();
    let mut all: Vec<_> =
        modules.into_par_iter().flat_map_iter(|(source, ir, literals)| in_code(source, ir, literals, gaps)).collect();
    for document in documents.iter().filter(|document| document.kind == DocumentKind::Locale && !document.is_test) {
        for root in &document.roots {
            root.walk(None, &mut |_, value| {
                for entry in value.entries() {
                    add(&document.source, entry.key_span.clone(), TextKind::Key, &mut all, gaps);
                }
                if value.text().is_some() {
                    add(&document.source, value.span.clone(), TextKind::Text, &mut all, gaps);
                }
            });
        }
    }
    all.par_sort_by(|a, b| a.at.cmp(&b.at));
    all
}
