//! Reads the data files of a codebase: JSON, YAML, TOML, Dockerfiles, Procfiles and env files.
//!
//! Each is parsed into a tree that keeps its spans, so that keys can be cited and credentials masked.

use std::ops::Range;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codebase::read;
use super::gap::{GapKind, Gaps};
use super::source::{Cite, Source, is_credential, names_a_credential};
use crate::catalog::{self, DESCRIBE, REPOSITORY};
use crate::formats::dockerfile;
use crate::formats::document::{Content, Entry, Spanned};
use crate::input::Tree;
use crate::record::{Code, Problem, vocabulary};
use crate::repo::checkout::Repo;
use crate::support::{path, redact, text};
use crate::{js, limits};

vocabulary! {
    DocumentKind {
        Manifest = "package.json",
        Dockerfile = "dockerfile",
        Procfile = "procfile",
        Variables = "env-file",
        OpenApi = "openapi",
        Schema = "json-schema",
        Locale = "locale",
        Other = "other",
    }
}

/// A parsed data file.
pub struct Document {
    pub source: Source,
    pub kind: DocumentKind,
    /// The top value of each document in the file. Only YAML can have several.
    pub roots: Vec<Spanned>,
    pub is_test: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Declaration {
    /// The key, after the key of the object that holds it. In a Dockerfile, it is the instruction.
    pub name: String,
    #[serde(flatten)]
    pub at: Cite,
    /// It is missing if it is too long, or comes from an env file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

/// Parses lines such as `NAME=value` into a map.
fn pairs(text: &str, separators: &[char]) -> Spanned {
    let offset = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
    let entry = |line: &str| {
        let (key, value) = line.trim().trim_start_matches("export ").split_once(separators)?;
        let (key, value) = (key.trim(), value.trim());
        let value =
            Spanned { span: offset(value)..offset(value) + value.len(), content: Content::Scalar(value.into()) };
        // The lines of a key in PEM end in `=` too.
        let is_name = key.len() < 60
            && value.text().is_some_and(|rest| !rest.starts_with('='))
            && key.starts_with(|first: char| first.is_alphabetic() || first == '_');
        (is_name && key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))).then(|| Entry {
            key: key.to_owned(),
            key_span: offset(key)..offset(key) + key.len(),
            value,
        })
    };
    Spanned { span: 0..text.len(), content: Content::Map(text.split(['\r', '\n']).filter_map(entry).collect()) }
}

/// Parses a Dockerfile into a map from each instruction to its arguments.
fn instructions(text: &str) -> Result<Spanned, Problem> {
    let all = dockerfile::instructions(text)
        .map_err(|line| Problem::new(Code::ManifestInvalid, format!("it does not parse at line {}", line.max(1))))?;
    let entry = |dockerfile::Written { keyword, arguments, .. }| {
        let words: Vec<_> = text[Range::clone(&arguments)].split_whitespace().filter(|word| *word != "\\").collect();
        let value = Spanned { span: arguments, content: Content::Scalar(words.join(" ").into()) };
        Entry { key: text[Range::clone(&keyword)].to_uppercase(), key_span: keyword, value }
    };
    Ok(Spanned { span: 0..text.len(), content: Content::Map(all.into_iter().map(entry).collect()) })
}

pub fn is_env_file(file: &str) -> bool {
    catalog::matches_file(&[".env", ".env.*", "*.env"], file) && js::Dialect::of(file).is_none()
}

/// Reads and parses a file, or returns `None` if its name is not that of a document.
fn parse(tree: &Tree, file: &str, is_test: bool) -> Option<Result<Document, Problem>> {
    const INVALID: Code = Code::ManifestInvalid;
    type Reader = fn(&str) -> Result<Vec<Spanned>, Problem>;
    let (kind, reader): (_, Reader) = match (path::name(file), path::extension(file)) {
        _ if catalog::matches_file(&DESCRIBE.no_descriptors, file) => return None,
        ("package.json", _) => (DocumentKind::Manifest, |text| Ok(vec![Spanned::json(text, INVALID)?])),
        (_, "json" | "jsonc") => (DocumentKind::Other, |text| Ok(vec![Spanned::json(text, INVALID)?])),
        (_, "yaml" | "yml") => (DocumentKind::Other, |text| Spanned::yaml(text, INVALID)),
        (_, "toml") => (DocumentKind::Other, |text| Ok(vec![Spanned::toml(text, INVALID)?])),
        ("Procfile", _) => (DocumentKind::Procfile, |text| Ok(vec![pairs(text, &[':'])])),
        _ if is_env_file(file) => (DocumentKind::Variables, |text| Ok(vec![pairs(text, &['='])])),
        _ if dockerfile::is_named(file) => (DocumentKind::Dockerfile, |text| Ok(vec![instructions(text)?])),
        _ => return None,
    };
    Some(read(tree, file).and_then(|bytes| {
        let text = text::decode(&bytes).into_owned();
        let roots = reader(&text)?;
        let kind = if kind == DocumentKind::Other { classify(file, &roots) } else { kind };
        let mut document = Document { source: Source::new(file, text), kind, roots, is_test };
        document.find_secrets();
        Ok(document)
    }))
}

/// Returns the kind of a JSON, YAML or TOML file, by its top keys and its path.
fn classify(file: &str, roots: &[Spanned]) -> DocumentKind {
    let get = |key| roots.first().and_then(|root| root.get(key));
    if get("openapi").or(get("swagger")).is_some() && get("info").is_some() {
        DocumentKind::OpenApi
    } else if get("$schema").and_then(Spanned::text).is_some_and(|url| url.contains("//json-schema.org/"))
        || file.contains(".schema.") && get("properties").or(get("type")).is_some()
    {
        DocumentKind::Schema
    } else if path::parent(file).split('/').any(|name| catalog::matches_any(&DESCRIBE.locales, name)) {
        DocumentKind::Locale
    } else {
        DocumentKind::Other
    }
}

impl Document {
    /// Returns whether the file is mostly text for people, so that its keys and values configure nothing.
    fn is_prose(&self) -> bool {
        matches!(self.kind, DocumentKind::Locale | DocumentKind::OpenApi | DocumentKind::Schema)
    }

    /// Stores the spans of the credentials in `source.secrets`.
    fn find_secrets(&mut self) {
        let mut all = Vec::new();
        for root in &self.roots {
            if root.get("kind").and_then(Spanned::text) == Some("Secret") {
                let data =
                    ["data", "stringData"].into_iter().filter_map(|key| root.get(key)).flat_map(Spanned::entries);
                all.extend(data.map(|entry| (entry.value.span.clone(), Some(entry.key.clone()))));
            }
            // The name of a package or script says nothing about its value.
            let is_exempt =
                |entry: &&Entry| entry.key.to_lowercase().ends_with("dependencies") || entry.key == "scripts";
            let exempt: Vec<_> = root.entries().iter().filter(is_exempt).map(|entry| &entry.value.span).collect();
            root.walk(None, &mut |holder, value| {
                // Kubernetes writes a variable as its name and its value.
                if let Some((name, given)) = value.get("name").and_then(Spanned::text).zip(value.get("value"))
                    && names_a_credential(name)
                {
                    all.push((given.span.clone(), Some(name.to_owned())));
                }
                let is_exempt = exempt.iter().any(|span| span.contains(&value.span.start));
                let key = if is_exempt { None } else { holder.map(|entry| &*entry.key) };
                all.extend(self.secret(key, value));
            });
        }
        all.sort_by_key(|(span, _)| span.start);
        all.dedup_by(|inner, outer| inner.0.start < outer.0.end);
        self.source.secrets = all;
    }

    /// Returns the span and name of the value of `key`, if it is a string or number that holds a credential.
    fn secret(&self, key: Option<&str>, value: &Spanned) -> Option<(Range<usize>, Option<String>)> {
        let whole = match &value.content {
            Content::Scalar(Value::String(text)) => text,
            Content::Scalar(Value::Number(number)) => &number.to_string(),
            _ => return None,
        };
        let is_dockerfile = self.kind == DocumentKind::Dockerfile;
        // The value may carry its own name, as in `TOKEN=abc`, or `ENV TOKEN abc` in a Dockerfile.
        let (name, text) = match whole.split_once([' ', '=']) {
            Some((name, rest)) if (is_dockerfile || whole.contains('=')) && names_a_credential(name) => {
                (Some(name), rest)
            }
            _ => (key, &**whole),
        };
        let is_command = !self.is_prose() && redact::command(whole) != *whole;
        if !is_command && !is_credential(if self.kind == DocumentKind::Locale { None } else { name }, text) {
            return None;
        }
        let option =
            whole.split([' ', '=']).find(|word| is_command && redact::names_a_secret(word.trim_start_matches('-')));
        let name = option.or(name.filter(|name| !is_dockerfile || names_a_credential(name)));
        Some((value.span.clone(), name.map(str::to_owned)))
    }

    /// Returns a value of this file as JSON, with its credentials masked.
    pub fn safe(&self, placed: &Spanned) -> Value {
        match &placed.content {
            Content::List(items) => items.iter().map(|item| self.safe(item)).collect(),
            Content::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), self.safe(&entry.value))).collect(),
            Content::Scalar(_) if self.source.has_secret(&placed.span) => placed
                .text()
                .map(redact::command)
                .filter(|hidden| Some(&**hidden) != placed.text())
                .unwrap_or_else(|| "***".into())
                .into(),
            Content::Scalar(value) => value.clone(),
        }
    }

    /// Returns the first document of the file as JSON, with its credentials masked.
    pub fn value(&self) -> Value {
        self.roots.first().map_or(Value::Null, |root| self.safe(root))
    }

    pub fn cite(&self, entry: &Entry) -> Cite {
        self.source.cite(entry.key_span.start)
    }

    /// Returns the top entries of each document in the file.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.roots.iter().flat_map(Spanned::entries)
    }

    /// Returns the keys of the first two levels, with their values.
    pub fn declarations(&self, gaps: &Gaps) -> Vec<Declaration> {
        let mut all = Vec::new();
        if !self.is_prose() {
            for outer in self.entries() {
                match outer.value.entries() {
                    [] => all.push((outer.key.clone(), outer)),
                    inner => all.extend(inner.iter().map(|inner| (format!("{}.{}", outer.key, inner.key), inner))),
                }
            }
        }
        if all.len() > limits::DECLARATIONS || self.roots.iter().any(|root| !root.items().is_empty()) {
            let detail = format!("it is a list or has over {} keys, and counts as data", limits::DECLARATIONS);
            gaps.in_file(GapKind::Declaration, &self.source.path, detail);
            return Vec::new();
        }
        let declaration = |(name, entry): (String, &Entry)| {
            let is_small = entry.value.span.len() <= limits::CONSTANT_PARTS;
            if !is_small {
                gaps.at(GapKind::Value, self.cite(entry), format!("the value of {name} is too long to repeat"));
            }
            let value = (self.kind != DocumentKind::Variables && is_small).then(|| self.safe(&entry.value));
            Declaration { name, at: self.cite(entry), value }
        };
        all.into_iter().map(declaration).collect()
    }
}

/// Adds a gap for a file with markup, or with code in a language that is not read.
fn note_unread(file: &str, gaps: &Gaps) {
    let extension = path::extension(file);
    let formats = REPOSITORY.formats.iter().filter(|(name, _)| matches!(name.as_str(), "Terraform" | "XML"));
    let languages = REPOSITORY.languages.iter().chain(formats);
    let mut unread = languages.filter(|(name, _)| !matches!(name.as_str(), "TypeScript" | "JavaScript" | "CSS"));
    if catalog::matches_any(&DESCRIBE.pages, extension) {
        gaps.in_file(GapKind::Text, file, "the text of its markup is not read");
    } else if let Some((name, _)) = unread.find(|(_, extensions)| extensions.iter().any(|known| known == extension)) {
        gaps.in_file(GapKind::Language, file, format!("{name} is not read"));
    }
}

/// Parses all documents. Outside the tests, each file whose code or text is not read becomes a gap.
pub fn all(repo: &Repo, is_test: impl Fn(&str) -> bool + Sync, gaps: &Gaps) -> Vec<Document> {
    let tree = &repo.tree;
    let documents = tree.files().par_iter().map(|file| &*file.path).filter_map(|file| {
        match parse(tree, file, is_test(file)) {
            Some(Ok(document)) => return Some(document),
            _ if is_test(file) => {}
            Some(Err(problem)) => gaps.in_file(GapKind::Declaration, file, problem.message),
            None => note_unread(file, gaps),
        }
        None
    });
    documents.collect()
}
