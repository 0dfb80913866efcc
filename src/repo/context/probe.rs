//! What a probe is: a function from the repository to a slice, with its schema and the inputs that key its cache.

use std::collections::BTreeSet;
use std::fmt::Write;

use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::Value;

use super::reader::Reader;
use super::warning::{Certainty, Warning};
use crate::record::Code;
use crate::repo::checkout::Repo;
use crate::support::digest::Digest;
use crate::support::redact;
use crate::{catalog, limits};

pub(super) struct Probe {
    pub name: &'static str,
    /// A repository without a `package.json` has no such slice.
    pub needs_node: bool,
    pub inputs: Inputs,
    pub run: Box<dyn Fn(&Reader) -> Value + Send + Sync>,
    pub schema: fn() -> Schema,
}

/// The lists hold the catalog's file patterns. A file that one of these leads to, such as a base or an include, is an input too.
#[derive(Default)]
pub(super) struct Inputs {
    pub content: Vec<&'static str>,
    /// Files that count only by being there.
    pub names: Vec<&'static str>,
    /// `content` also covers what is installed or ignored.
    pub installed: bool,
    /// Anything else that the slice depends on, as text.
    pub host: Option<fn(&Reader) -> String>,
}

#[derive(Serialize, JsonSchema)]
struct Slice<T> {
    confidence: Certainty,
    warnings: Vec<Warning>,
    #[serde(flatten)]
    facts: T,
}

/// The schema of what `T` serialises to, in which every field is required and no other is allowed.
pub(super) fn strict_schema<T: JsonSchema>() -> Schema {
    let close = |schema: &mut Schema| {
        if let Some(fields) = schema.get("properties").and_then(Value::as_object) {
            let required: Vec<_> = fields.keys().cloned().collect();
            schema.insert("required".into(), required.into());
            schema.insert("additionalProperties".into(), false.into());
        }
    };
    let settings = schemars::generate::SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| settings.inline_subschemas = true);
    settings.with_transform(schemars::transform::RecursiveTransform(close)).into_generator().into_root_schema_for::<T>()
}

/// The last defence: wherever a repository's text came through, it has no credential and does not name the repository's place.
fn clean(value: &mut Value, root: &str) {
    let cleaned = |text: &str| {
        let text = redact::tokens(&redact::url(text)).into_owned();
        // A short root such as `/app` also stands in scripts that mean a container's folder.
        if root.matches('/').count() > 1 { text.replace(root, ".") } else { text }
    };
    match value {
        Value::String(text) => *text = cleaned(text),
        Value::Array(items) => items.iter_mut().for_each(|item| clean(item, root)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| clean(field, root));
            *fields = std::mem::take(fields).into_iter().map(|(key, field)| (cleaned(&key), field)).collect();
        }
        _ => {}
    }
}

impl Probe {
    pub fn new<T: Serialize + JsonSchema + 'static>(
        name: &'static str,
        inputs: Inputs,
        facts: fn(&Reader) -> T,
    ) -> Self {
        let run = move |reader: &Reader| {
            let (facts, warnings) = (facts(reader), Vec::from_iter(reader.warnings.take()));
            let confidence = warnings.iter().map(|warning| warning.id.cap()).min().unwrap_or(Certainty::High);
            let mut slice = serde_json::to_value(Slice { confidence, warnings, facts }).expect("a slice is plain data");
            clean(&mut slice, &reader.repo.root.to_string_lossy());
            slice
        };
        Self { name, needs_node: false, inputs, run: Box::new(run), schema: strict_schema::<Slice<T>> }
    }

    /// The digest of its declared inputs, and of the `asked` paths and patterns that a run led to.
    pub fn key(&self, repo: &Repo, asked: &BTreeSet<String>) -> String {
        let Inputs { content, names, installed, host } = &self.inputs;
        let mut key = format!(
            "{} {} {:?} {:?}",
            env!("ANALYSER_VERSION"),
            self.name,
            repo.layout().projects,
            host.map(|host| host(&Reader::new(repo)))
        );
        let _ = write!(key, "{:?} {:?}", repo.tree.problems(), repo.named(names).collect::<Vec<_>>());
        let mut files: BTreeSet<&str> = repo.named(content).chain(asked.iter().map(String::as_str)).collect();
        if *installed {
            let all = repo.tree.files().iter().map(|file| &*file.path).filter(|file| catalog::names(content, file));
            files.extend(all.chain(repo.tree.links_under("/").iter().map(|link| &**link)));
        }
        for place in files {
            let file = repo.tree.file(place);
            // Past this size no probe reads a file, and an addon counts by being there.
            let content = file.map(|file| {
                repo.tree.read(file, limits::COVERAGE_BYTES, Code::FileTooLarge).map(|bytes| Digest::of(&bytes).hex())
            });
            let fitting = place.contains('*').then(|| repo.fitting(place).collect::<Vec<_>>());
            let _ =
                write!(key, "{:?}", (place, file.map(|file| &file.path), content, repo.tree.folder(place), fitting));
        }
        Digest::of(key.as_bytes()).hex()
    }
}
