//! Parses YAML into JSON values, with every scalar but null as text, so that the version `1.10` stays what it is.
//!
//! The values are subtree from the parser's events on an explicit stack. That bounds their depth, and how much aliases
//! can add to them.

use rustc_hash::{FxHashMap, FxHashSet};
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

use crate::limits;
use crate::record::{Code, Problem};

/// A value with its depth and its weight, which is about its size as text.
#[derive(Clone)]
struct Subtree {
    value: Value,
    weight: usize,
    depth: usize,
}

/// A list or mapping whose end has not been read yet.
struct OpenCollection {
    subtree: Subtree,
    anchor: usize,
    /// The key whose value comes next.
    key: Option<String>,
    /// The keys that came by `<<`, which the mapping may set again.
    merged: FxHashSet<String>,
}

/// Returns each document of the text that is not empty. `invalid` is the code for text that is not YAML.
pub fn yaml(text: &str, invalid: Code) -> Result<Vec<Value>, Problem> {
    yaml_with_repeats(text, invalid).map(|(documents, _)| documents)
}

/// Like [`yaml`], and also returns the line of the first key that a mapping has twice.
pub fn yaml_with_repeats(text: &str, invalid: Code) -> Result<(Vec<Value>, Option<usize>), Problem> {
    let mut repeated = None;
    let mut documents = Vec::new();
    let mut open = Vec::<OpenCollection>::new();
    let mut anchors: FxHashMap<usize, Subtree> = FxHashMap::default();
    // Copies for anchors and aliases may add as much again as the text holds.
    let mut copies_left = text.len() + (1 << 16);
    let mut copy = |subtree: &Subtree| {
        copies_left = copies_left
            .checked_sub(subtree.weight)
            .ok_or_else(|| Problem::new(Code::YamlAliases, "its aliases would multiply the document"))?;
        Ok(subtree.clone())
    };
    let too_deep = || {
        Problem::new(Code::YamlTooDeep, format!("nested deeper than the limit of {} levels", limits::DOCUMENT_NESTING))
    };

    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            if error.info().contains("recursion limit") {
                return too_deep();
            }
            Problem::new(invalid, format!("not valid YAML at line {}: {}", error.marker().line(), error.info()))
        })?;
        let (subtree, anchor) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                let value = if is_mapping { Value::Object(Map::new()) } else { Value::Array(Vec::new()) };
                let subtree = Subtree { value, weight: 1, depth: 1 };
                open.push(OpenCollection { subtree, anchor, key: None, merged: FxHashSet::default() });
                if open.len() > limits::DOCUMENT_NESTING {
                    return Err(too_deep());
                }
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => match open.pop() {
                Some(closed) => (closed.subtree, closed.anchor),
                None => continue,
            },
            Event::Scalar(text, style, anchor, _) => {
                let is_null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                let weight = text.len() + 1;
                (Subtree { value: if is_null { Value::Null } else { text.into() }, weight, depth: 0 }, anchor)
            }
            Event::Alias(anchor) => match anchors.get(&anchor) {
                Some(anchored) => (copy(anchored)?, 0),
                None => return Err(Problem::new(invalid, "an alias lies inside its own anchor")),
            },
            _ => continue,
        };
        if open.len() + subtree.depth > limits::DOCUMENT_NESTING {
            return Err(too_deep());
        }
        if anchor != 0 {
            anchors.insert(anchor, copy(&subtree)?);
        }
        if let Some(parent) = open.last_mut() {
            if parent.add(subtree) {
                repeated.get_or_insert(span.start.line());
            }
        } else if !subtree.value.is_null() {
            documents.push(subtree.value);
        }
    }
    Ok((documents, repeated))
}

impl OpenCollection {
    /// Adds the next item, key or value. Returns whether it is a key that the mapping already has.
    fn add(&mut self, child: Subtree) -> bool {
        self.subtree.weight += child.weight;
        self.subtree.depth = self.subtree.depth.max(child.depth + 1);
        match (&mut self.subtree.value, self.key.take()) {
            (Value::Array(items), _) => items.push(child.value),
            (Value::Object(fields), Some(key)) if key == "<<" => {
                let sources = if let Value::Array(sources) = child.value { sources } else { vec![child.value] };
                for source in sources {
                    let Value::Object(merged) = source else { continue };
                    for (key, value) in merged {
                        if !fields.contains_key(&key) {
                            self.merged.insert(key.clone());
                            fields.insert(key, value);
                        }
                    }
                }
            }
            (Value::Object(fields), Some(key)) => {
                fields.insert(key, child.value);
            }
            (mapping, _) => {
                let key = self.key.insert(child.value.as_str().unwrap_or("null").to_owned());
                return mapping.get(&*key).is_some() && !self.merged.remove(key);
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_stay_text_and_merges_yield_to_own_keys() {
        let documents = yaml("a: &a {x: 1.10, y: 2}\nb: {y: 3, <<: *a}\n---\nc: ~\n", Code::LockfileInvalid).unwrap();
        assert_eq!(documents[0]["b"], serde_json::json!({"x": "1.10", "y": "3"}));
        assert!(documents[1]["c"].is_null());
    }

    #[test]
    fn aliases_can_neither_multiply_nor_deepen() {
        let code = |text: String| yaml(&text, Code::LockfileInvalid).unwrap_err().code;
        let levels = |count: usize, width: usize| {
            (0..count)
                .map(|n| format!("k{}: &k{} [{}]\n", n + 1, n + 1, format!("*k{n},").repeat(width)))
                .collect::<String>()
        };
        assert_eq!(code(format!("k0: &k0 [a]\n{}", levels(12, 9))), Code::YamlAliases);
        assert_eq!(code(format!("k0: &k0 [a]\n{}", levels(70, 1))), Code::YamlTooDeep);
        assert_eq!(code("[".repeat(100_000)), Code::YamlTooDeep);
    }
}
