//! Parses JSON and YAML within the limits, and offers lenient field types for serde.
//!
//! Each parser returns a `serde_json::Value`, which the caller turns into its own types with [`typed`]. The parameter
//! `invalid` is always the diagnostic code for text that cannot be read.

#[cfg(feature = "repository")]
mod spanned;
mod yaml;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[cfg(feature = "repository")]
pub use spanned::{Content, Entry, Spanned};
pub use yaml::{yaml, yaml_with_repeats};

use crate::limits;
use crate::record::{Code, Problem};

/// Parses strict JSON.
pub fn json(text: &str, invalid: Code) -> Result<Value, Problem> {
    if nests_too_deep(text.as_bytes()) {
        let message = format!("nested deeper than the limit of {} levels", limits::DOCUMENT_NESTING);
        return Err(Problem::new(Code::JsonTooDeep, message));
    }
    serde_json::from_str(text).map_err(|error| Problem::new(invalid, format!("not valid JSON: {error}")))
}

/// Parses JSON that may have comments and trailing commas. Blank text counts as an empty object.
pub fn jsonc(text: &str, invalid: Code) -> Result<Value, Problem> {
    // The added `0` detects a comment that never ends, because such a comment swallows it.
    let mut text = format!("{text}\n0");
    if json_strip_comments::strip(&mut text).is_err() || text.pop() != Some('0') {
        return Err(Problem::new(invalid, "not valid JSON: a comment is malformed"));
    }
    json(if text.trim().is_empty() { "{}" } else { &text }, invalid)
}

#[cfg(feature = "repository")]
pub fn to_yaml(document: &Value) -> String {
    serde_saphyr::to_string(document).expect("a document is plain data")
}

/// Returns whether the brackets outside strings nest deeper than [`limits::DOCUMENT_NESTING`].
fn nests_too_deep(text: &[u8]) -> bool {
    let (mut depth, mut quoted, mut escaped) = (0usize, false, false);
    text.iter().any(|&byte| {
        match byte {
            b'"' if !escaped => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
        depth > limits::DOCUMENT_NESTING
    })
}

/// Converts a document, which must be an object, into `T`.
pub fn typed<T: DeserializeOwned>(document: Value, invalid: Code) -> Result<T, Problem> {
    if !document.is_object() {
        return Err(Problem::new(invalid, "the document is not an object"));
    }
    // serde quotes the value that it did not expect, and that may be a secret.
    T::deserialize(document).map_err(|error| {
        let error = error.to_string();
        if error.starts_with("missing field") {
            return Problem::new(invalid, format!("an entry has a {error}"));
        }
        let expected = error.rsplit("expected ").next().unwrap_or_default();
        Problem::new(invalid, format!("an entry has the wrong type: expected {expected}"))
    })
}

/// A field that counts as absent where it has another type, as package managers treat it.
#[derive(Clone, Debug, PartialEq)]
pub struct Lenient<T>(pub Option<T>);

impl<T> Default for Lenient<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(T::deserialize(Value::deserialize(deserializer)?).ok()))
    }
}

impl Lenient<String> {
    /// Returns the text, or `None` if it is absent or empty.
    pub fn text(self) -> Option<String> {
        self.0.filter(|text| !text.is_empty())
    }
}

/// The entries of an object in their written order, without those whose value is not a `T`. A value that is not an
/// object has no entries.
#[derive(Clone, Debug, PartialEq)]
pub struct Entries<T>(pub Vec<(String, T)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Value::Object(object) = Value::deserialize(deserializer)? else { return Ok(Self::default()) };
        Ok(Self(object.into_iter().filter_map(|(key, value)| Some((key, T::deserialize(value).ok()?))).collect()))
    }
}

impl<T> Entries<T> {
    pub fn get(&self, wanted: &str) -> Option<&T> {
        self.0.iter().find(|(key, _)| key == wanted).map(|(_, value)| value)
    }
}

/// A field that is one string or a list of strings. Values of other types are dropped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts(pub Vec<String>);

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(deserializer)? {
            Value::Array(items) => items,
            one => vec![one],
        };
        Ok(Self(items.into_iter().filter_map(|item| String::deserialize(item).ok()).collect()))
    }
}

/// A field that is set if it is `true`, or the text `true` as the YAML reader gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flag(pub bool);

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        Ok(Self(value == true || value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))))
    }
}
