//! Each string and regular expression, as it is written.

use std::collections::BTreeSet;
use std::ops::Range;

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
    /// Without a string's quotes; escapes and `${…}` stay.
    pub text: String,
}

fn is_said(ir: &Ir, id: NodeId) -> bool {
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

fn add(source: &Source, span: Range<usize>, kind: TextKind, all: &mut Vec<Text>, gaps: &Gaps) {
    let raw = source.raw(span.clone());
    let is_quoted = kind != TextKind::Regex
        && raw.len() > 1
        && ['"', '\'', '`'].iter().any(|&quote| raw.starts_with(quote) && raw.ends_with(quote));
    let (start, text) =
        if is_quoted { (1, &raw[1..raw.len() - 1]) } else { (raw.len() - raw.trim_start().len(), raw.trim()) };
    if source.has_secret(&span) || source.masked(span.clone()) != raw {
        gaps.at(GapKind::Credential, source.cite(span.start), "a string that may hold a credential is left out");
    } else if !text.trim().is_empty() {
        let has_words = kind == TextKind::Key
            && text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count() > 1;
        all.push(Text {
            at: source.cite(span.start + start),
            kind: if has_words { TextKind::Text } else { kind },
            text: text.to_owned(),
        });
    }
}

pub fn all(program: &Program, documents: &[Document], gaps: &Gaps) -> Vec<Text> {
    let mut all = Vec::new();
    for (_, module) in program.own() {
        let (source, ir, mut seen) = (&module.source, &module.ir, BTreeSet::new());
        for (id, kind) in ir.all().filter(|(_, kind)| {
            matches!(kind, Kind::String(_) | Kind::Concat { form: ConcatForm::Template, .. } | Kind::Regex { .. })
        }) {
            let (span, parent) = (ir[id].span(), ir.parent(id).map(|(_, kind)| kind));
            let is_markup =
                matches!(parent, Some(Kind::Jsx)) && !source.raw(span.clone()).starts_with(['"', '\'', '`']);
            let kind = match kind {
                Kind::Regex { .. } => TextKind::Regex,
                _ if is_markup || is_said(ir, id) => TextKind::Text,
                _ => TextKind::Key,
            };
            seen.insert(span.start);
            if ir.imported(ir[id].parent).is_none() && ir.text(id).is_none_or(|text| text != "use strict") {
                add(source, span, kind, &mut all, gaps);
            }
        }
        module
            .literals
            .iter()
            .filter(|start| !seen.contains(start))
            .for_each(|&start| gaps.at(GapKind::Text, source.cite(start), "a string here is not recorded"));
    }
    for document in documents.iter().filter(|document| document.kind == DocumentKind::Locale && !document.is_test) {
        for root in &document.roots {
            root.walk(None, &mut |_, value| {
                value
                    .entries()
                    .iter()
                    .for_each(|entry| add(&document.source, entry.key_span.clone(), TextKind::Key, &mut all, gaps));
                value
                    .text()
                    .into_iter()
                    .for_each(|_| add(&document.source, value.span.clone(), TextKind::Text, &mut all, gaps));
            });
        }
    }
    all.sort_by(|a, b| a.at.cmp(&b.at));
    all
}
