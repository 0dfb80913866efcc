//! The files that are data: descriptors with their declarations, OpenAPI, and JSON Schemas.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codebase::read;
use super::gap::{GapKind, Gaps};
use super::source::{Cite, Source, is_credential, names_a_credential};
use crate::catalog::{self, DESCRIBE, REPOSITORY};
use crate::formats::dockerfile;
use crate::formats::document::{Content, Entry, Placed};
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

pub struct Document {
    pub source: Source,
    pub kind: DocumentKind,
    pub roots: Vec<Placed>,
    pub is_test: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Declaration {
    /// The key, behind that of the object which holds it; in a Dockerfile, the instruction.
    pub name: String,
    #[serde(flatten)]
    pub at: Cite,
    /// An env file gives names only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

/// Lines such as `NAME=value`, as a mapping.
fn pairs(text: &str, separators: &[char]) -> Placed {
    let offset = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
    let entry = |line: &str| {
        let (key, value) = line.trim().trim_start_matches("export ").split_once(separators)?;
        let (key, value) = (key.trim(), value.trim());
        let value = Placed { span: offset(value)..offset(value) + value.len(), content: Content::Scalar(value.into()) };
        // The lines of a key in PEM end in `=` too.
        let is_name = key.len() < 60
            && value.text().is_some_and(|rest| !rest.starts_with('='))
            && key.starts_with(|first: char| first.is_alphabetic() || first == '_');
        (is_name && key.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it))).then(|| Entry {
            key: key.to_owned(),
            key_span: offset(key)..offset(key) + key.len(),
            value,
        })
    };
    Placed { span: 0..text.len(), content: Content::Map(text.split(['\r', '\n']).filter_map(entry).collect()) }
}

fn instructions(text: &str) -> Result<Placed, Problem> {
    let all = dockerfile::instructions(text)
        .map_err(|line| Problem::new(Code::ManifestInvalid, format!("it does not parse at line {}", line.max(1))))?;
    let entry = |dockerfile::Written { keyword, arguments, .. }| {
        let words: Vec<_> =
            text[std::ops::Range::clone(&arguments)].split_whitespace().filter(|word| *word != "\\").collect();
        let value = Placed { span: arguments, content: Content::Scalar(words.join(" ").into()) };
        Entry { key: text[std::ops::Range::clone(&keyword)].to_uppercase(), key_span: keyword, value }
    };
    Ok(Placed { span: 0..text.len(), content: Content::Map(all.into_iter().map(entry).collect()) })
}

pub fn is_env_file(file: &str) -> bool {
    catalog::names(&[".env", ".env.*", "*.env"], file) && js::Dialect::of(file).is_none()
}

/// `None` for a file that is no document.
fn parse(repo: &Repo, file: &str, is_test: bool) -> Option<Result<Document, Problem>> {
    const INVALID: Code = Code::ManifestInvalid;
    type Reader = fn(&str) -> Result<Vec<Placed>, Problem>;
    let (kind, reader): (_, Reader) = match (path::name(file), path::extension(file)) {
        _ if catalog::names(&DESCRIBE.no_descriptors, file) => return None,
        ("package.json", _) => (DocumentKind::Manifest, |text| Ok(vec![Placed::json(text, INVALID)?])),
        (_, "json" | "jsonc") => (DocumentKind::Other, |text| Ok(vec![Placed::json(text, INVALID)?])),
        (_, "yaml" | "yml") => (DocumentKind::Other, |text| Placed::yaml(text, INVALID)),
        (_, "toml") => (DocumentKind::Other, |text| Ok(vec![Placed::toml(text, INVALID)?])),
        ("Procfile", _) => (DocumentKind::Procfile, |text| Ok(vec![pairs(text, &[':'])])),
        _ if is_env_file(file) => (DocumentKind::Variables, |text| Ok(vec![pairs(text, &['='])])),
        _ if dockerfile::is_named(file) => (DocumentKind::Dockerfile, |text| Ok(vec![instructions(text)?])),
        _ => return None,
    };
    Some(read(&repo.tree, file).and_then(|bytes| {
        let text = text::decode(&bytes).into_owned();
        let roots = reader(&text)?;
        let has = |key| roots.first().and_then(|root| root.get(key));
        let kind = match kind {
            DocumentKind::Other if has("openapi").or(has("swagger")).is_some() && has("info").is_some() => {
                DocumentKind::OpenApi
            }
            DocumentKind::Other
                if has("$schema").and_then(Placed::text).is_some_and(|url| url.contains("//json-schema.org/")) =>
            {
                DocumentKind::Schema
            }
            DocumentKind::Other if file.contains(".schema.") && has("properties").or(has("type")).is_some() => {
                DocumentKind::Schema
            }
            DocumentKind::Other
                if path::parent(file).split('/').any(|name| catalog::lists(&DESCRIBE.locales, name)) =>
            {
                DocumentKind::Locale
            }
            _ => kind,
        };
        let mut document = Document { source: Source::new(file, text), kind, roots, is_test };
        document.find_secrets();
        Ok(document)
    }))
}

impl Document {
    fn find_secrets(&mut self) {
        let mut all = Vec::new();
        for root in &self.roots {
            let is_secret = root.get("kind").and_then(Placed::text) == Some("Secret");
            let data = ["data", "stringData"]
                .into_iter()
                .filter(|_| is_secret)
                .filter_map(|key| root.get(key))
                .flat_map(Placed::entries);
            all.extend(data.map(|entry| (entry.value.span.clone(), Some(entry.key.clone()))));
            let ranges: Vec<_> = root
                .entries()
                .iter()
                .filter(|entry| entry.key.to_lowercase().ends_with("dependencies") || entry.key == "scripts")
                .map(|entry| &entry.value.span)
                .collect();
            root.walk(None, &mut |holder, value| {
                // Kubernetes writes a variable as its name and its value.
                if let Some((name, given)) = value.get("name").and_then(Placed::text).zip(value.get("value")) {
                    all.extend(names_a_credential(name).then(|| (given.span.clone(), Some(name.to_owned()))));
                }
                let Content::Scalar(scalar) = &value.content else { return };
                let whole = scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned);
                let (name, text) = match whole.split_once([' ', '=']).filter(|(first, _)| {
                    names_a_credential(first) && (self.kind == DocumentKind::Dockerfile || whole.contains('='))
                }) {
                    Some((name, rest)) => (Some(name), rest),
                    None => (
                        holder
                            .map(|entry| &*entry.key)
                            .filter(|_| !ranges.iter().any(|range| range.contains(&value.span.start))),
                        &*whole,
                    ),
                };
                let is_prose = matches!(self.kind, DocumentKind::Locale | DocumentKind::OpenApi | DocumentKind::Schema);
                let is_command = !is_prose && redact::command(&whole) != whole;
                let is_held = is_credential(name.filter(|_| self.kind != DocumentKind::Locale), text) || is_command;
                all.extend((is_held && (scalar.is_string() || scalar.is_number())).then(|| {
                    let mut words = whole
                        .split([' ', '='])
                        .filter(|word| is_command && redact::names_a_secret(word.trim_start_matches('-')));
                    let name = words
                        .next()
                        .or(name.filter(|name| self.kind != DocumentKind::Dockerfile || names_a_credential(name)));
                    (value.span.clone(), name.map(str::to_owned))
                }));
            });
        }
        all.sort_by_key(|(span, _)| span.start);
        all.dedup_by(|inner, outer| inner.0.start < outer.0.end);
        self.source.secrets = all;
    }

    /// As JSON, without credentials.
    pub fn safe(&self, placed: &Placed) -> Value {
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

    pub fn value(&self) -> Value {
        self.roots.first().map_or(Value::Null, |root| self.safe(root))
    }

    pub fn cite(&self, entry: &Entry) -> Cite {
        self.source.cite(entry.key_span.start)
    }

    /// The entries at the top of each of its documents.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.roots.iter().flat_map(Placed::entries)
    }

    /// The keys of the first two levels.
    pub fn declarations(&self, gaps: &Gaps) -> Vec<Declaration> {
        let mut all = Vec::new();
        for outer in self
            .entries()
            .filter(|_| !matches!(self.kind, DocumentKind::OpenApi | DocumentKind::Schema | DocumentKind::Locale))
        {
            let inner = outer.value.entries().iter().map(|inner| (format!("{}.{}", outer.key, inner.key), inner));
            all.extend(inner.chain(outer.value.entries().is_empty().then(|| (outer.key.clone(), outer))));
        }
        if all.len() > limits::DECLARATIONS || self.roots.iter().any(|root| !root.items().is_empty()) {
            gaps.in_file(
                GapKind::Declaration,
                &self.source.path,
                format!("it is a list or has over {} keys, and counts as data", limits::DECLARATIONS),
            );
            return Vec::new();
        }
        let declaration = |(name, entry): (String, &Entry)| {
            let is_small = entry.value.span.len() <= limits::CONSTANT_PARTS;
            if !is_small {
                gaps.at(GapKind::Value, self.cite(entry), format!("the value of {name} is too long to repeat"));
            }
            Declaration {
                name,
                at: self.cite(entry),
                value: (self.kind != DocumentKind::Variables && is_small).then(|| self.safe(&entry.value)),
            }
        };
        all.into_iter().map(declaration).collect()
    }
}

/// Also lists as a gap each file that holds code or text and is not read.
pub fn all(repo: &Repo, is_test: impl Fn(&str) -> bool, gaps: &Gaps) -> Vec<Document> {
    let mut all = Vec::new();
    for file in repo.tree.files().iter().map(|file| &*file.path) {
        let (is_test, ending) = (is_test(file), path::extension(file));
        let language = REPOSITORY
            .languages
            .iter()
            .chain(REPOSITORY.formats.iter().filter(|(name, _)| matches!(name.as_str(), "Terraform" | "XML")));
        let language = language
            .filter(|(name, _)| !matches!(name.as_str(), "TypeScript" | "JavaScript" | "CSS"))
            .find(|(_, endings)| endings.iter().any(|it| it == ending));
        match (parse(repo, file, is_test), language) {
            (Some(Ok(document)), _) => all.push(document),
            _ if is_test => {}
            (Some(Err(problem)), _) => gaps.in_file(GapKind::Declaration, file, problem.message),
            _ if catalog::lists(&DESCRIBE.pages, ending) => {
                gaps.in_file(GapKind::Text, file, "the text of its markup is not read")
            }
            (_, Some((name, _))) => gaps.in_file(GapKind::Language, file, format!("{name} is not read")),
            _ => {}
        }
    }
    all
}
