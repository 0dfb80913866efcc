//! A place in a YAML or JSON document. Each getter gives a typed value, and warns where the document has another shape.

use serde_json::Value;

use super::reader::Reader;
use super::warning::WarningId;
use crate::support::text;

#[derive(Clone, Copy)]
pub(super) struct Node<'d> {
    reader: &'d Reader<'d>,
    pub file: &'d str,
    /// The key that it stands under.
    pub key: &'d str,
    pub value: &'d Value,
}

/// A key without what people vary by mistake.
fn letters(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase)
}

impl<'d> Node<'d> {
    pub fn root(reader: &'d Reader<'d>, file: &'d str, value: &'d Value) -> Self {
        Self { reader, file, key: "the document", value }
    }

    pub fn is_absent(self) -> bool {
        self.value.is_null()
    }

    /// The message never quotes the value, which may be a secret.
    pub fn complain(self, fault: &str) {
        self.reader.warn(WarningId::DocumentShape, self.file, format!("{} {fault}", text::cut(self.key, 80)));
    }

    fn expect<T>(self, shape: &str, found: Option<T>) -> Option<T> {
        if found.is_none() && !self.is_absent() {
            self.complain(&format!("is not {shape}"));
        }
        found
    }

    pub fn get(self, key: &'d str) -> Self {
        let fields = self.expect("a mapping", self.value.as_object());
        let value = fields.and_then(|fields| fields.get(key));
        if value.is_none()
            && let Some(near) =
                fields.into_iter().flatten().map(|(near, _)| near).find(|near| letters(near).eq(letters(key)))
        {
            Self { key: near, ..self }.complain(&format!("is not read; the key is spelt {key}"));
        }
        Self { key, value: value.unwrap_or(&Value::Null), ..self }
    }

    /// The same for a key that must be there.
    pub fn need(self, key: &'d str) -> Self {
        let found = self.get(key);
        if found.is_absent() {
            self.complain(&format!("has no {key}"));
        }
        found
    }

    pub fn entries(self) -> impl Iterator<Item = Self> + use<'d> {
        self.expect("a mapping", self.value.as_object()).into_iter().flatten().map(move |(key, value)| Self {
            key,
            value,
            ..self
        })
    }

    pub fn items(self) -> impl Iterator<Item = Self> + use<'d> {
        self.expect("a list", self.value.as_array()).into_iter().flatten().map(move |value| Self { value, ..self })
    }

    /// The entries of a mapping or the items of a list; nothing for a scalar.
    pub fn children(self) -> Vec<Self> {
        match self.value {
            Value::Object(_) => self.entries().collect(),
            Value::Array(_) => self.items().collect(),
            _ => Vec::new(),
        }
    }

    pub fn text(self) -> Option<String> {
        self.expect("text", self.value.as_str()).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    pub fn texts(self) -> Vec<String> {
        self.items().filter_map(Self::text).collect()
    }

    pub fn number(self) -> Option<u32> {
        self.expect(
            "a whole number",
            self.value
                .as_str()
                .filter(|text| *text == "0" || !text.starts_with('0'))
                .and_then(|text| text.parse().ok()),
        )
    }

    /// As Kubernetes and Helm read it, by YAML 1.1.
    pub fn flag(self) -> Option<bool> {
        let flag = self.value.as_str().and_then(|word| match word.to_lowercase().as_str() {
            "true" | "yes" | "on" | "y" => Some(true),
            "false" | "no" | "off" | "n" => Some(false),
            _ => None,
        });
        self.expect("true or false", flag)
    }

    /// As JSON writes it.
    pub fn boolean(self) -> Option<bool> {
        self.expect("true or false", self.value.as_bool())
    }
}
