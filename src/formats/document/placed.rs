//! JSON, YAML and TOML with the place of each key and value.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::record::{Code, Problem};

#[derive(Clone, Debug)]
pub struct Placed {
    /// Byte offsets in the text.
    pub span: Range<usize>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar(Value),
    List(Vec<Placed>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Placed,
}

impl Placed {
    /// JSON, which may have comments and trailing commas.
    pub fn json(text: &str, invalid: Code) -> Result<Self, Problem> {
        super::jsonc(text, invalid)?;
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        let value = parsed
            .map_err(|error| Problem::new(invalid, format!("not valid JSON at line {}", error.line_display())))?
            .value;
        Ok(value.as_ref().map_or(Self { span: 0..0, content: Content::Map(Vec::new()) }, of_json))
    }

    pub fn toml(text: &str, invalid: Code) -> Result<Self, Problem> {
        let table = DeTable::parse(text)
            .map_err(|error| Problem::new(invalid, format!("not valid TOML: {}", error.message())))?;
        Ok(of_toml(0..text.len(), &DeValue::Table(table.into_inner())))
    }

    /// Each document. What an alias repeats has the place of its anchor.
    pub fn yaml(text: &str, invalid: Code) -> Result<Vec<Self>, Problem> {
        // That reader holds the text against the limits.
        super::yaml(text, invalid)?;
        let offsets: Vec<usize> =
            if text.is_ascii() { Vec::new() } else { text.char_indices().map(|(at, _)| at).collect() };
        let byte = |index: usize| {
            if offsets.is_empty() { index.min(text.len()) } else { *offsets.get(index).unwrap_or(&text.len()) }
        };
        let (mut open, mut anchors) = (vec![(0, 0, Vec::new())], rustc_hash::FxHashMap::<usize, Self>::default());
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
                    let typed = (style == ScalarStyle::Plain).then(|| match &*word {
                        "" | "~" => Some(Value::Null),
                        // `1.10` is a version, not a number.
                        _ => serde_json::from_str::<Value>(&word)
                            .ok()
                            .filter(|value| serde_json::to_string(value).is_ok_and(|again| again == word)),
                    });
                    (anchor, Self { span, content: Content::Scalar(typed.flatten().unwrap_or_else(|| word.into())) })
                }
                Event::Alias(anchor) => {
                    (0, anchors.get(&anchor).cloned().unwrap_or(Self { span, content: Content::Scalar(Value::Null) }))
                }
                _ => continue,
            };
            anchors.extend((anchor != 0).then(|| (anchor, placed.clone())));
            let Some((_, _, siblings)) = open.last_mut() else { break };
            siblings.push(placed);
        }
        Ok(open.pop().map(|(_, _, documents)| documents).unwrap_or_default())
    }

    pub fn entries(&self) -> &[Entry] {
        if let Content::Map(entries) = &self.content { entries } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    /// The last of that key, as JSON's readers take it.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().rfind(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar(value) = &self.content { value.as_str() } else { None }
    }

    pub fn value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), entry.value.value())).collect(),
        }
    }

    /// Visits each value, with the entry that holds it or its list.
    pub fn walk<'p>(&'p self, holder: Option<&'p Entry>, visit: &mut impl FnMut(Option<&'p Entry>, &'p Self)) {
        visit(holder, self);
        self.items().iter().for_each(|item| item.walk(holder, visit));
        self.entries().iter().for_each(|entry| entry.value.walk(Some(entry), visit));
    }
}

/// What `<<` merges comes first, so that the mapping's own keys win.
fn pairs(items: Vec<Placed>) -> Vec<Entry> {
    let (mut merged, mut own, mut items) = (Vec::new(), Vec::new(), items.into_iter());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        match key.text() {
            Some("<<") => merged.extend(value.items().iter().rev().chain([&value]).flat_map(Placed::entries).cloned()),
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

fn of_json(value: &ast::Value) -> Placed {
    let content = match value {
        ast::Value::StringLit(text) => Content::Scalar(text.value.as_ref().into()),
        ast::Value::NumberLit(number) => Content::Scalar(serde_json::from_str(number.value).unwrap_or(Value::Null)),
        ast::Value::BooleanLit(flag) => Content::Scalar(flag.value.into()),
        ast::Value::NullKeyword(_) => Content::Scalar(Value::Null),
        ast::Value::Array(array) => Content::List(array.elements.iter().map(of_json).collect()),
        ast::Value::Object(object) => {
            let entry = |prop: &ast::ObjectProp| Entry {
                key: prop.name.as_str().to_owned(),
                key_span: prop.name.start()..prop.name.end(),
                value: of_json(&prop.value),
            };
            Content::Map(object.properties.iter().map(entry).collect())
        }
    };
    Placed { span: value.start()..value.end(), content }
}

fn of_toml(span: Range<usize>, value: &DeValue) -> Placed {
    let number = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| text.into());
    let content = match value {
        DeValue::String(text) => Content::Scalar(text.as_ref().into()),
        DeValue::Integer(integer) => Content::Scalar(number(&integer.to_string())),
        DeValue::Float(float) => Content::Scalar(number(float.as_str())),
        DeValue::Boolean(flag) => Content::Scalar((*flag).into()),
        DeValue::Datetime(time) => Content::Scalar(time.to_string().into()),
        DeValue::Array(items) => Content::List(items.iter().map(|item| of_toml(item.span(), item.get_ref())).collect()),
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, value)| Entry {
                key: key.get_ref().to_string(),
                key_span: key.span(),
                value: of_toml(value.span(), value.get_ref()),
            });
            let mut entries: Vec<_> = entries.collect();
            entries.sort_by_key(|entry| entry.key_span.start);
            Content::Map(entries)
        }
    };
    Placed { span, content }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_its_values_and_byte_offsets() {
        let yaml = "a: &a {é: 1.10, n: 2}\nb: {n: '3', <<: *a}\nlast: true\n";
        let (json, toml) = ("{\"é\": [1], // c\n \"last\": true,}", "\"é\" = [1]\nlast = true\n");
        let document = Placed::yaml(yaml, Code::ManifestInvalid).unwrap().remove(0);
        assert_eq!(document.value()["b"], serde_json::json!({"é": "1.10", "n": "3"}));
        for (text, document) in [
            (yaml, document),
            (json, Placed::json(json, Code::ManifestInvalid).unwrap()),
            (toml, Placed::toml(toml, Code::ManifestInvalid).unwrap()),
        ] {
            let last = document.entry("last").unwrap();
            assert_eq!(
                (text[last.key_span.clone()].trim_matches('"'), &text[last.value.span.clone()]),
                ("last", "true")
            );
        }
    }
}
