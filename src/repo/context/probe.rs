//! Defines a probe: a function from the repository to a slice, with the slice's schema and the inputs of its cache key.
//!
//! The function's return type gives both the JSON and its schema, so the two cannot disagree.

use std::collections::BTreeSet;
use std::fmt::Write;

use schemars::generate::SchemaSettings;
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
    /// Whether the probe is skipped in a repository without a `package.json`.
    pub needs_node: bool,
    pub inputs: Inputs,
    /// Returns the slice as JSON, with its confidence and warnings, and with credentials hidden.
    pub run: Box<dyn Fn(&Reader) -> Value + Send + Sync>,
    pub schema: fn() -> Schema,
}

/// What a probe declares that its slice depends on. The lists hold file patterns as the catalog writes them.
///
/// A file that is found only while the probe runs, such as a base or an include, need not be declared: the [`Reader`]
/// records it.
#[derive(Default)]
pub(super) struct Inputs {
    /// The files whose content matters.
    pub content: Vec<&'static str>,
    /// The files of which only the presence matters.
    pub names: Vec<&'static str>,
    /// Whether `content` also covers installed and ignored files.
    pub installed: bool,
    /// Describes anything else that the slice depends on, such as the host's version of Node.
    pub other: Option<fn(&Repo) -> String>,
}

// A probe's own facts, after the two fields that every slice has.
#[derive(Serialize, JsonSchema)]
struct Slice<T> {
    confidence: Certainty,
    warnings: Vec<Warning>,
    #[serde(flatten)]
    facts: T,
}

/// Returns the schema of what `T` serialises to, in which no other field is allowed. Every field is required, unless
/// it has a default because stored files may lack it.
pub(super) fn strict_schema<T: JsonSchema>() -> Schema {
    let close = |schema: &mut Schema| {
        if let Some(fields) = schema.get("properties").and_then(Value::as_object) {
            let required: Vec<_> = fields
                .iter()
                .filter(|(_, field)| field.get("default").is_none())
                .map(|(name, _)| name.clone())
                .collect();
            schema.insert("required".into(), required.into());
            schema.insert("additionalProperties".into(), false.into());
        }
    };
    let settings = SchemaSettings::draft2020_12().for_serialize().with(|settings| settings.inline_subschemas = true);
    settings.with_transform(schemars::transform::RecursiveTransform(close)).into_generator().into_root_schema_for::<T>()
}

/// Hides credentials, and the repository's path on disk, in every string and key of a slice.
///
/// This is the last line of defence for text that a probe copied from the repository.
fn sanitise(value: &mut Value, root: &str) {
    let sanitised = |text: &str| {
        let text = redact::tokens(&redact::url(text)).into_owned();
        // A short root such as `/app` is kept, because scripts also use it to mean a folder in a container.
        if root.matches('/').count() > 1 { text.replace(root, ".") } else { text }
    };
    match value {
        Value::String(text) => *text = sanitised(text),
        Value::Array(items) => {
            for item in items {
                sanitise(item, root);
            }
        }
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                sanitise(&mut field, root);
                fields.insert(sanitised(&key), field);
            }
        }
        _ => {}
    }
}

impl Probe {
    /// Makes a probe from the function that gathers its facts.
    pub fn new<T: Serialize + JsonSchema + 'static>(name: &'static str, inputs: Inputs, run: fn(&Reader) -> T) -> Self {
        let run = move |reader: &Reader| {
            let facts = run(reader);
            let warnings = Vec::from_iter(reader.warnings.take());
            let confidence = warnings.iter().map(|warning| warning.id.cap()).min().unwrap_or(Certainty::High);
            let mut slice = serde_json::to_value(Slice { confidence, warnings, facts }).expect("a slice is plain data");
            sanitise(&mut slice, &reader.repo.root.to_string_lossy());
            slice
        };
        Self { name, needs_node: false, inputs, run: Box::new(run), schema: strict_schema::<Slice<T>> }
    }

    /// Returns a digest of the declared inputs, of the paths and patterns that a run `asked` for, and of its output.
    ///
    /// The output is included so that an edited slice is refused even if the digest in its cache entry was updated too.
    pub fn cache_key(&self, repo: &Repo, asked: &BTreeSet<String>, output_digest: &str) -> String {
        let Inputs { content, names, installed, other } = &self.inputs;
        let other = other.map(|describe| describe(repo));
        let present: Vec<_> = repo.named(names).collect();
        let mut key = format!("{} {} {output_digest} {other:?}", env!("ANALYSER_VERSION"), self.name);
        let _ = write!(key, "{:?}", (&repo.layout().projects, repo.tree.problems(), present));

        let mut paths: BTreeSet<&str> = repo.named(content).chain(asked.iter().map(String::as_str)).collect();
        if *installed {
            paths.extend(
                repo.tree.files().iter().map(|file| &*file.path).filter(|file| catalog::matches_file(content, file)),
            );
            paths.extend(repo.tree.links_under("/").iter().map(|link| &**link));
        }
        for path in paths {
            let file = repo.tree.file(path);
            // No probe reads a file that is larger than this. A large addon matters only by being there.
            let bytes = file.map(|file| repo.tree.read(file, limits::COVERAGE_BYTES, Code::FileTooLarge));
            let digest = bytes.map(|bytes| bytes.map(|bytes| Digest::of(&bytes).hex()));
            let matches = path.contains('*').then(|| repo.matching(path).collect::<Vec<_>>());
            let _ = write!(key, "{:?}", (path, file.map(|file| &file.path), digest, repo.tree.folder(path), matches));
        }
        Digest::of(key.as_bytes()).hex()
    }
}
