//! YAML with every scalar as text, so that the version `1.10` stays what it is.

use rustc_hash::{FxHashMap, FxHashSet};
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

use crate::limits;
use crate::record::{Code, Problem};

/// A finished value with its weight, which is about its size as text, and its depth.
#[derive(Clone)]
struct Built {
    value: Value,
    weight: usize,
    depth: usize,
}

/// A list or mapping that is still open.
struct Open {
    built: Built,
    anchor: usize,
    key: Option<String>,
    /// The keys that came by `<<`, which the mapping may set again.
    merged: FxHashSet<String>,
}

/// Each document of the text. `invalid` is the code for text that is not YAML.
pub fn yaml(text: &str, invalid: Code) -> Result<Vec<Value>, Problem> {
    yaml_with_repeats(text, invalid).map(|(documents, _)| documents)
}

/// The same, with the line of the first key that a mapping has twice.
pub fn yaml_with_repeats(text: &str, invalid: Code) -> Result<(Vec<Value>, Option<usize>), Problem> {
    let mut repeated = None;
    let (mut documents, mut open) = (Vec::new(), Vec::<Open>::new());
    let mut anchors: FxHashMap<usize, Built> = FxHashMap::default();
    // Copies for anchors and aliases may add as much again as the text holds.
    let mut copies_left = text.len() + (1 << 16);
    let mut copy = |built: &Built| {
        copies_left = copies_left
            .checked_sub(built.weight)
            .ok_or_else(|| Problem::new(Code::YamlAliases, "its aliases would multiply the document"))?;
        Ok(built.clone())
    };
    let too_deep = || {
        Problem::new(Code::YamlTooDeep, format!("nested deeper than the limit of {} levels", limits::DOCUMENT_NESTING))
    };

    for event in Parser::new_from_str(text) {
        let event = event.map_err(|error| match error.info().contains("recursion limit") {
            true => too_deep(),
            false => {
                Problem::new(invalid, format!("not valid YAML at line {}: {}", error.marker().line(), error.info()))
            }
        });
        let (event, span) = event?;
        let (built, anchor) = match event {
            ref start @ (Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _)) => {
                let value = if matches!(start, Event::MappingStart(..)) {
                    Value::Object(Map::new())
                } else {
                    Value::Array(Vec::new())
                };
                open.push(Open {
                    built: Built { value, weight: 1, depth: 1 },
                    anchor,
                    key: None,
                    merged: FxHashSet::default(),
                });
                if open.len() > limits::DOCUMENT_NESTING {
                    return Err(too_deep());
                }
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => match open.pop() {
                Some(closed) => (closed.built, closed.anchor),
                None => continue,
            },
            Event::Scalar(text, style, anchor, _) => {
                let null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                (
                    Built { weight: text.len() + 1, depth: 0, value: if null { Value::Null } else { text.into() } },
                    anchor,
                )
            }
            Event::Alias(anchor) => (
                copy(
                    anchors.get(&anchor).ok_or_else(|| Problem::new(invalid, "an alias lies inside its own anchor"))?,
                )?,
                0,
            ),
            _ => continue,
        };
        if open.len() + built.depth > limits::DOCUMENT_NESTING {
            return Err(too_deep());
        }
        if anchor != 0 {
            anchors.insert(anchor, copy(&built)?);
        }
        match open.last_mut() {
            Some(parent) => repeated = repeated.or(parent.add(built).then_some(span.start.line())),
            None => documents.extend(Some(built.value).filter(|value| !value.is_null())),
        }
    }
    Ok((documents, repeated))
}

impl Open {
    /// Whether the child is a key that the mapping has already.
    fn add(&mut self, child: Built) -> bool {
        self.built.weight += child.weight;
        self.built.depth = self.built.depth.max(child.depth + 1);
        match (&mut self.built.value, self.key.take()) {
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
            (Value::Object(fields), Some(key)) => drop(fields.insert(key, child.value)),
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
