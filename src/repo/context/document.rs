//! Reads YAML and JSON documents whose shape cannot be trusted.
//!
//! A [`DocNode`] is a cursor into a document. Each getter returns a typed value, and adds a warning where the document
//! has another shape, so a probe can read on without handling errors. The YAML parser keeps every scalar as text, and
//! the getter decides what it means.

use serde_json::Value;

use super::reader::Reader;
use super::warning::WarningId;
use crate::formats::document;
use crate::limits;
use crate::record::Code;
use crate::support::text;

/// A parsed YAML file, which may hold several documents.
pub(super) struct YamlFile<'r> {
    reader: &'r Reader<'r>,
    file: String,
    values: Vec<Value>,
}

impl<'r> YamlFile<'r> {
    /// Reads and parses a file. Returns `None` if it is missing, or with a warning if it is unreadable or invalid.
    pub fn read(reader: &'r Reader<'r>, file: &str) -> Option<Self> {
        Self::parse(reader, file, &reader.text(file, limits::YAML_BYTES)?)
    }

    /// Parses the text of `file`. Returns `None`, with a warning, if it is invalid.
    pub fn parse(reader: &'r Reader<'r>, file: &str, text: &str) -> Option<Self> {
        let parsed = document::yaml_with_repeats(text, Code::ManifestInvalid);
        let (values, repeated_at) = parsed.inspect_err(|problem| reader.report(file, problem)).ok()?;
        if let Some(line) = repeated_at {
            let message = format!("a key is repeated at line {line}; the last value counts");
            reader.warn(WarningId::DocumentDuplicate, file, message);
        }
        Some(Self { reader, file: file.to_owned(), values })
    }

    pub fn documents(&self) -> impl Iterator<Item = DocNode<'_>> {
        self.values.iter().map(|value| DocNode::root(self.reader, &self.file, value))
    }

    /// Returns the first document of a file that should have only one, and warns if it has more.
    pub fn only_document(&self) -> DocNode<'_> {
        if self.values.len() > 1 {
            let message = "it has several documents, and only the first is read";
            self.reader.warn(WarningId::DocumentShape, &self.file, message);
        }
        DocNode::root(self.reader, &self.file, self.values.first().unwrap_or(&Value::Null))
    }
}

/// A value in a YAML or JSON document. A missing value is `null`, and every getter accepts that without a warning.
#[derive(Clone, Copy)]
pub(super) struct DocNode<'d> {
    reader: &'d Reader<'d>,
    pub file: &'d str,
    /// The key that the value stands under. The items of a list have the list's key.
    pub key: &'d str,
    pub value: &'d Value,
}

/// Returns the letters and digits of a key in lower case, so that `Run_As` and `runAs` compare as equal.
fn normalised(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase)
}

impl<'d> DocNode<'d> {
    pub fn root(reader: &'d Reader<'d>, file: &'d str, value: &'d Value) -> Self {
        Self { reader, file, key: "the document", value }
    }

    pub fn is_absent(self) -> bool {
        self.value.is_null()
    }

    /// Warns with the key followed by `fault`. The message never quotes the value, which may be a secret.
    pub fn warn(self, fault: &str) {
        self.reader.warn(WarningId::DocumentShape, self.file, format!("{} {fault}", text::truncate(self.key, 80)));
    }

    /// Returns `converted`, and warns if that is `None` although there is a value.
    fn check_shape<T>(self, shape: &str, converted: Option<T>) -> Option<T> {
        if converted.is_none() && !self.is_absent() {
            self.warn(&format!("is not {shape}"));
        }
        converted
    }

    /// Returns the value under a key of a mapping. It warns if the key is there only in another spelling.
    pub fn get(self, key: &'d str) -> Self {
        let value = self.value.get(key);
        if value.is_none()
            && let Some(misspelt) = self.entries().find(|entry| normalised(entry.key).eq(normalised(key)))
        {
            misspelt.warn(&format!("is not read; the key is spelt {key}"));
        }
        Self { key, value: value.unwrap_or(&Value::Null), ..self }
    }

    /// Works like [`Self::get`], but also warns if the key is missing.
    pub fn require(self, key: &'d str) -> Self {
        let found = self.get(key);
        if found.is_absent() {
            self.warn(&format!("has no {key}"));
        }
        found
    }

    /// Returns the values of a mapping, each with its key.
    pub fn entries(self) -> impl Iterator<Item = Self> + use<'d> {
        let fields = self.check_shape("a mapping", self.value.as_object());
        fields.into_iter().flatten().map(move |(key, value)| Self { key, value, ..self })
    }

    /// Returns the keys of a mapping.
    pub fn keys(self) -> Vec<String> {
        self.entries().map(|entry| entry.key.to_owned()).collect()
    }

    /// Returns the items of a list.
    pub fn items(self) -> impl Iterator<Item = Self> + use<'d> {
        self.check_shape("a list", self.value.as_array()).into_iter().flatten().map(move |value| Self { value, ..self })
    }

    /// Returns the entries of a mapping, the items of a list, or nothing for a scalar.
    pub fn children(self) -> Vec<Self> {
        match self.value {
            Value::Object(_) => self.entries().collect(),
            Value::Array(_) => self.items().collect(),
            _ => Vec::new(),
        }
    }

    /// Returns a string, or `None` if it is empty.
    pub fn text(self) -> Option<String> {
        self.check_shape("text", self.value.as_str()).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// Returns the strings of a list.
    pub fn texts(self) -> Vec<String> {
        self.items().filter_map(Self::text).collect()
    }

    /// Returns a whole number of a YAML document. A leading zero is refused, because YAML 1.1 reads it as octal.
    pub fn number(self) -> Option<u32> {
        let digits = self.value.as_str().filter(|text| *text == "0" || !text.starts_with('0'));
        self.check_shape("a whole number", digits.and_then(|digits| digits.parse().ok()))
    }

    /// Returns a boolean of YAML 1.1, which is what Kubernetes and Helm read.
    pub fn yaml_bool(self) -> Option<bool> {
        let flag = self.value.as_str().and_then(|word| match word.to_lowercase().as_str() {
            "true" | "yes" | "on" | "y" => Some(true),
            "false" | "no" | "off" | "n" => Some(false),
            _ => None,
        });
        self.check_shape("true or false", flag)
    }

    /// Returns a boolean of a JSON document.
    pub fn json_bool(self) -> Option<bool> {
        self.check_shape("true or false", self.value.as_bool())
    }
}
