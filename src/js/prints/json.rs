//! Takes the prints of a JSON text. They equal those of the object literal that a bundler may make of it.

use std::ops::Range;

use serde_json::Value;

use super::collector::{Collector, Fingerprint, Token};

/// Returns the prints of a JSON file. One that does not parse has none.
pub fn of_json(text: &str) -> Fingerprint {
    let mut collector = Collector::default();
    add_json(&mut collector, text, &(0..text.len() as u32));
    collector.finish()
}

/// Adds the prints of a JSON text, which all get the same span. Returns whether it is JSON.
pub(super) fn add_json(collector: &mut Collector, text: &str, span: &Range<u32>) -> bool {
    serde_json::from_str(text).map(|value| add_value(collector, &value, span)).is_ok()
}

/// Adds the prints of a value, and returns its token if it is a string or a number.
fn add_value(collector: &mut Collector, value: &Value, span: &Range<u32>) -> Option<Token> {
    let mut tokens = Vec::new();
    match value {
        Value::String(text) => return collector.text(text, span),
        // In code, a negative number is an operator with an operand.
        Value::Number(number) => return number.as_f64().filter(|number| *number >= 0.0).map(Token::of_number),
        Value::Array(items) => tokens.extend(items.iter().filter_map(|item| add_value(collector, item, span))),
        Value::Object(members) => {
            for (key, value) in members {
                tokens.extend(add_value(collector, value, span).filter(|_| value.is_string()));
                tokens.extend(collector.key(key, span));
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
    collector.items(&mut tokens, span);
    None
}
