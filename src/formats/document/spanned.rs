//! Parses JSON, YAML and TOML into one kind of tree that keeps the byte range of each key and value.
//!
//! Callers use the ranges to cite a line, or to edit one value and leave every other byte alone.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::record::{Code, Problem};

/// A value with its place in the text.
#[derive(Clone, Debug)]
pub struct Spanned {
    /// Byte offsets in the text.
    pub span: Range<usize>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar(Value),
    List(Vec<Spanned>),
    Map(Vec<Entry>),
}

/// One key of a mapping, with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Spanned,
}

impl Spanned {
    /// Parses JSON, which may have comments and trailing commas.
    pub fn json(text: &str, invalid: Code) -> Result<Self, Problem> {
        super::jsonc(text, invalid)?;
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        let value = parsed
            .map_err(|error| Problem::new(invalid, format!("not valid JSON at line {}", error.line_display())))?
            .value;
        Ok(value.as_ref().map_or(Self { span: 0..0, content: Content::Map(Vec::new()) }, from_json))
    }

    pub fn toml(text: &str, invalid: Code) -> Result<Self, Problem> {
        let table = DeTable::parse(text)
            .map_err(|error| Problem::new(invalid, format!("not valid TOML: {}", error.message())))?;
        Ok(from_toml(0..text.len(), &DeValue::Table(table.into_inner())))
    }

    /// Parses each document of a YAML text. A value that an alias repeats has the place of its anchor.
    pub fn yaml(text: &str, invalid: Code) -> Result<Vec<Self>, Problem> {
        // The plain reader checks the syntax and the limits, so the loop below need not.
        super::yaml(text, invalid)?;
        // The parser counts characters, which differ from bytes only outside ASCII.
        let offsets: Vec<usize> =
            if text.is_ascii() { Vec::new() } else { text.char_indices().map(|(at, _)| at).collect() };
        let byte = |index: usize| {
            if offsets.is_empty() { index.min(text.len()) } else { *offsets.get(index).unwrap_or(&text.len()) }
        };
        // Each open list or mapping has an anchor, a start and its items so far. The first one collects the documents.
        let mut open = vec![(0, 0, Vec::new())];
        let mut anchors = rustc_hash::FxHashMap::<usize, Self>::default();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let span = byte(span.start.index())..byte(span.end.index());
            let (anchor, placed) = match event {
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    open.push((anchor, span.start, Vec::new()));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some((anchor, start, items)) = open.pop() else { break };
                    let content =
                        if event == Event::SequenceEnd { Content::List(items) } else { Content::Map(pairs(items)) };
                    (anchor, Self { span: start..span.end, content })
                }
                Event::Scalar(word, style, anchor, _) => {
                    let value = if style == ScalarStyle::Plain { plain_scalar(&word) } else { word.into() };
                    (anchor, Self { span, content: Content::Scalar(value) })
                }
                Event::Alias(anchor) => {
                    (0, anchors.get(&anchor).cloned().unwrap_or(Self { span, content: Content::Scalar(Value::Null) }))
                }
                _ => continue,
            };
            if anchor != 0 {
                anchors.insert(anchor, placed.clone());
            }
            let Some((_, _, siblings)) = open.last_mut() else { break };
            siblings.push(placed);
        }
        Ok(open.pop().map(|(_, _, documents)| documents).unwrap_or_default())
    }

    /// Returns the entries of a mapping. Any other value has none.
    pub fn entries(&self) -> &[Entry] {
        if let Content::Map(entries) = &self.content { entries } else { &[] }
    }

    /// Returns the items of a list. Any other value has none.
    pub fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    /// Returns the entry with that key. If the key is repeated the last one wins, as in `JSON.parse`.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().rfind(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar(value) = &self.content { value.as_str() } else { None }
    }

    /// Returns the value without its places.
    pub fn value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), entry.value.value())).collect(),
        }
    }

    /// Visits this value and each value in it, together with the nearest entry around that value.
    pub fn walk<'p>(&'p self, holder: Option<&'p Entry>, visit: &mut impl FnMut(Option<&'p Entry>, &'p Self)) {
        visit(holder, self);
        for item in self.items() {
            item.walk(holder, visit);
        }
        for entry in self.entries() {
            entry.value.walk(Some(entry), visit);
        }
    }
}

/// Returns the value of an unquoted YAML scalar.
///
/// It is a number or a boolean only if it prints back as the same text, so the version `1.10` stays a string.
fn plain_scalar(word: &str) -> Value {
    match serde_json::from_str::<Value>(word) {
        Ok(value) if serde_json::to_string(&value).is_ok_and(|printed| printed == word) => value,
        _ if matches!(word, "" | "~") => Value::Null,
        _ => word.into(),
    }
}

/// Pairs up the alternating keys and values of a YAML mapping. The entries that `<<` merges come first, so that the
/// mapping's own keys win.
fn pairs(items: Vec<Spanned>) -> Vec<Entry> {
    let (mut merged, mut own) = (Vec::new(), Vec::new());
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        match key.text() {
            Some("<<") => merged.extend(value.items().iter().rev().chain([&value]).flat_map(Spanned::entries).cloned()),
            text => own.push(Entry {
                key: text.map_or_else(|| key.value().to_string(), str::to_owned),
                key_span: key.span,
                value,
            }),
        }
    }
    merged.extend(own);
    merged
}

fn from_json(value: &ast::Value) -> Spanned {
    let content = match value {
        ast::Value::StringLit(text) => Content::Scalar(text.value.as_ref().into()),
        ast::Value::NumberLit(number) => Content::Scalar(serde_json::from_str(number.value).unwrap_or(Value::Null)),
        ast::Value::BooleanLit(flag) => Content::Scalar(flag.value.into()),
        ast::Value::NullKeyword(_) => Content::Scalar(Value::Null),
        ast::Value::Array(array) => Content::List(array.elements.iter().map(from_json).collect()),
        ast::Value::Object(object) => {
            let entry = |prop: &ast::ObjectProp| Entry {
                key: prop.name.as_str().to_owned(),
                key_span: prop.name.start()..prop.name.end(),
                value: from_json(&prop.value),
            };
            Content::Map(object.properties.iter().map(entry).collect())
        }
    };
    Spanned { span: value.start()..value.end(), content }
}

fn from_toml(span: Range<usize>, value: &DeValue) -> Spanned {
    let number = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| text.into());
    let content = match value {
        DeValue::String(text) => Content::Scalar(text.as_ref().into()),
        DeValue::Integer(integer) => Content::Scalar(number(&integer.to_string())),
        DeValue::Float(float) => Content::Scalar(number(float.as_str())),
        DeValue::Boolean(flag) => Content::Scalar((*flag).into()),
        DeValue::Datetime(time) => Content::Scalar(time.to_string().into()),
        DeValue::Array(items) => {
            Content::List(items.iter().map(|item| from_toml(item.span(), item.get_ref())).collect())
        }
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, value)| Entry {
                key: key.get_ref().to_string(),
                key_span: key.span(),
                value: from_toml(value.span(), value.get_ref()),
            });
            let mut entries: Vec<_> = entries.collect();
            entries.sort_by_key(|entry| entry.key_span.start);
            Content::Map(entries)
        }
    };
    Spanned { span, content }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_its_values_and_byte_offsets() {
        let yaml = "a: &a {é: 1.10, n: 2}\nb: {n: '3', <<: *a}\nlast: true\n";
        let (json, toml) = ("{\"é\": [1], // c\n \"last\": true,}", "\"é\" = [1]\nlast = true\n");
        let document = Spanned::yaml(yaml, Code::ManifestInvalid).unwrap().remove(0);
        assert_eq!(document.value()["b"], serde_json::json!({"é": "1.10", "n": "3"}));
        for (text, document) in [
            (yaml, document),
            (json, Spanned::json(json, Code::ManifestInvalid).unwrap()),
            (toml, Spanned::toml(toml, Code::ManifestInvalid).unwrap()),
        ] {
            let last = document.entry("last").unwrap();
            assert_eq!(
                (text[last.key_span.clone()].trim_matches('"'), &text[last.value.span.clone()]),
                ("last", "true")
            );
        }
    }
}
