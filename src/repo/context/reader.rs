//! How a probe reads: within the limits, with a warning for what it cannot, and with a note of each file for its cache.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::Value;

use super::Place;
use super::node::Node;
use super::warning::{Warning, WarningId};
use crate::formats::document;
use crate::limits;
use crate::record::{Code, Problem};
use crate::repo::checkout::Repo;
use crate::support::{path, text};

pub(super) struct Reader<'r> {
    pub repo: &'r Repo,
    pub warnings: RefCell<BTreeSet<Warning>>,
    /// Every path and pattern that was asked for, there or not.
    pub asked: RefCell<BTreeSet<String>>,
}

/// The documents of one file.
pub(super) struct Documents<'r> {
    reader: &'r Reader<'r>,
    file: String,
    values: Vec<Value>,
}

impl Documents<'_> {
    pub fn all(&self) -> impl Iterator<Item = Node<'_>> {
        self.values.iter().map(|value| Node::root(self.reader, &self.file, value))
    }

    /// The only document of a file that should have one.
    pub fn one(&self) -> Node<'_> {
        if self.values.len() > 1 {
            self.reader.warn(
                WarningId::DocumentShape,
                &self.file,
                "it has several documents, and only the first is read",
            );
        }
        Node::root(self.reader, &self.file, self.values.first().unwrap_or(&Value::Null))
    }
}

impl<'r> Reader<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        Self { repo, warnings: RefCell::default(), asked: RefCell::default() }
    }

    /// `file` is rooted, or empty where no file is to blame.
    pub fn warn(&self, id: WarningId, file: &str, message: impl AsRef<str>) {
        let mut warnings = self.warnings.borrow_mut();
        // Past the limit only the first of each kind is kept, so that the confidence is still right.
        let first = Warning { id, file: None, message: String::new() };
        if warnings.len() < limits::PROBE_WARNINGS || warnings.range(first..).next().is_none_or(|next| next.id != id) {
            let message = text::cut(&crate::support::redact::command(message.as_ref()), 400).to_owned();
            warnings.insert(Warning { id, file: (!file.is_empty()).then(|| Place::of(file)), message });
        }
    }

    pub fn problem(&self, file: &str, problem: &Problem) {
        use Code::*;
        let id = match problem.code {
            FileTooLarge | ManifestTooLarge | LockfileTooLarge => WarningId::FileTooLarge,
            LinkOutside | LinkBroken | LinkLoop => WarningId::FileLink,
            JsonTooDeep | YamlTooDeep => WarningId::DocumentTooDeep,
            YamlAliases => WarningId::DocumentAliases,
            ManifestInvalid | TsconfigInvalid => WarningId::DocumentInvalid,
            LockfileMismatch => WarningId::LockfileMismatch,
            LockfileInvalid | LockfileUnsupported | LockfileConflict => WarningId::LockfileUnread,
            _ => WarningId::FileUnreadable,
        };
        self.warn(id, file, &problem.message);
    }

    /// Warns of the projects' manifests and workspace lists that cannot be read.
    pub fn check_manifests(&self) {
        self.repo.layout().problems.iter().for_each(|(file, problem)| self.problem(file, problem));
        for project in self.repo.projects().filter(|project| project.manifest.is_none()) {
            self.exists(&path::child(project.folder, "package.json"));
        }
    }

    /// Notes a file that was read by other means.
    pub fn note(&self, file: &str) {
        self.asked.borrow_mut().insert(file.to_owned());
    }

    /// The own files whose rooted paths fit a pattern, in which `*` is any text.
    pub fn matching(&self, pattern: &str) -> Vec<String> {
        self.note(pattern);
        self.repo.fitting(pattern).map(str::to_owned).collect()
    }

    /// Whether a file or folder is there. A link that leads nowhere, or out of the repository, gets a warning.
    pub fn exists(&self, place: &str) -> bool {
        self.note(place);
        let there = self.repo.tree.file(place).is_some() || self.repo.tree.folder(place).is_some();
        if !there {
            let on_the_way = self.repo.tree.problems().iter().filter(|(file, _)| path::below(file, place).is_some());
            on_the_way.for_each(|(file, problem)| self.problem(file, problem));
        }
        there
    }

    pub fn text(&self, file: &str, limit: u64) -> Option<String> {
        let found = self.exists(file).then(|| self.repo.tree.file(file)).flatten()?;
        let bytes = self
            .repo
            .tree
            .read(found, limit, Code::FileTooLarge)
            .map_err(|problem| self.problem(file, &problem))
            .ok()?;
        Some(text::decode(&bytes).into_owned())
    }

    pub fn yaml(&'r self, file: &str) -> Option<Documents<'r>> {
        self.parse_yaml(file, &self.text(file, limits::YAML_BYTES)?)
    }

    pub fn parse_yaml(&'r self, file: &str, text: &str) -> Option<Documents<'r>> {
        let (values, repeated) = document::yaml_with_repeats(text, Code::ManifestInvalid)
            .map_err(|problem| self.problem(file, &problem))
            .ok()?;
        if let Some(line) = repeated {
            self.warn(
                WarningId::DocumentDuplicate,
                file,
                format!("a key is repeated at line {line}; the last value counts"),
            );
        }
        Some(Documents { reader: self, file: file.to_owned(), values })
    }
}
