//! Each string and regular expression, as it is written.

use std::collections::BTreeSet;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::documents::{Document, DocumentKind};
use super::gap::{GapKind, Gaps};
use super::program::Program;
use super::source::{Cite, Source};
use crate::js::outline::{Id, Kind, Outline};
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

fn is_said(outline: &Outline, id: Id) -> bool {
    let mut above =
        outline.above(id).filter(|&(parent, _)| !matches!(outline.kind(parent), Kind::Binary { op: "+", .. }));
    above.next().is_some_and(|(parent, _)| match *outline.kind(parent) {
        Kind::Throw(_) => true,
        Kind::Call { callee, .. } => outline.last_name(callee).is_some_and(|name| {
            name.ends_with("Error")
                || matches!(name, "log" | "info" | "warn" | "error" | "alert" | "send" | "description")
        }),
        _ => matches!(outline.filled(parent), Some("message" | "description" | "title" | "label" | "error")),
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
        let (source, outline, mut seen) = (&module.source, &module.outline, BTreeSet::new());
        for (id, kind) in
            outline.all().filter(|(_, kind)| matches!(kind, Kind::Text(_) | Kind::Template(_) | Kind::Regex))
        {
            let (span, parent) = (outline[id].span(), outline.parent(id).map(|(_, kind)| kind));
            let is_markup =
                matches!(parent, Some(Kind::Markup)) && !source.raw(span.clone()).starts_with(['"', '\'', '`']);
            let kind = match kind {
                Kind::Regex => TextKind::Regex,
                _ if is_markup || is_said(outline, id) => TextKind::Text,
                _ => TextKind::Key,
            };
            seen.insert(span.start);
            if !matches!(parent, Some(Kind::Import { .. })) && outline.text(id) != Some("use strict") {
                add(source, span, kind, &mut all, gaps);
            }
        }
        outline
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
