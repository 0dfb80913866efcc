//! A probe's access to the repository's files.
//!
//! The reader keeps to the size limits, turns what it cannot read into warnings, and records every path that was asked
//! for, so that the cache knows what the slice depends on.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::repo_path::RepoPath;
use super::warning::{Warning, WarningId};
use crate::input::File;
use crate::limits;
use crate::record::{Code, Problem};
use crate::repo::checkout::Repo;
use crate::support::{path, redact, text};

/// The state of one run of one probe.
pub(super) struct Reader<'r> {
    pub repo: &'r Repo,
    pub warnings: RefCell<BTreeSet<Warning>>,
    /// Every path and pattern that was asked for, whether or not it exists.
    pub asked: RefCell<BTreeSet<String>>,
}

impl<'r> Reader<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        Self { repo, warnings: RefCell::default(), asked: RefCell::default() }
    }

    /// Adds a warning. `file` is a rooted path, or empty if the warning is about no file.
    pub fn warn(&self, id: WarningId, file: &str, message: impl AsRef<str>) {
        let mut warnings = self.warnings.borrow_mut();
        // Past the limit, the first warning of each kind is still kept, so that the confidence stays right.
        let lowest_of_kind = Warning { id, file: None, message: String::new() };
        let is_new_kind = warnings.range(lowest_of_kind..).next().is_none_or(|next| next.id != id);
        if warnings.len() < limits::PROBE_WARNINGS || is_new_kind {
            let message = text::truncate(&redact::command(message.as_ref()), 400).to_owned();
            warnings.insert(Warning { id, file: (!file.is_empty()).then(|| RepoPath::of(file)), message });
        }
    }

    /// Adds the warning that corresponds to a problem which the scanner's own readers report.
    pub fn report(&self, file: &str, problem: &Problem) {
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

    /// Warns about each project manifest and workspace list that cannot be read.
    pub fn check_manifests(&self) {
        for (file, problem) in &self.repo.layout().problems {
            self.report(file, problem);
        }
        for project in self.repo.projects().filter(|project| project.manifest.is_none()) {
            self.exists(&project.manifest_path());
        }
    }

    /// Records that the slice depends on a path or pattern. The methods below do so themselves.
    pub fn depend_on(&self, path: &str) {
        self.asked.borrow_mut().insert(path.to_owned());
    }

    /// Returns the repository's own files whose rooted paths match a pattern, in which `*` is any text.
    pub fn matching(&self, pattern: &str) -> Vec<String> {
        self.depend_on(pattern);
        self.repo.matching(pattern).map(str::to_owned).collect()
    }

    /// Returns whether a file or folder exists. It warns if a link on the way is broken or leaves the repository.
    pub fn exists(&self, path: &str) -> bool {
        self.depend_on(path);
        let tree = &self.repo.tree;
        if tree.file(path).is_some() || tree.folder(path).is_some() {
            return true;
        }
        for (file, problem) in tree.problems().iter().filter(|(file, _)| path::below(file, path).is_some()) {
            self.report(file, problem);
        }
        false
    }

    /// Returns the file that a path leads to, or `None` if it is a folder or does not [exist](Self::exists).
    pub fn file(&self, path: &str) -> Option<&'r File> {
        if self.exists(path) { self.repo.tree.file(path) } else { None }
    }

    /// Returns the text of a file, or `None` if there is none. It warns if the file is unreadable or over `limit` bytes.
    pub fn text(&self, path: &str, limit: u64) -> Option<String> {
        let bytes = self.repo.tree.read(self.file(path)?, limit, Code::FileTooLarge);
        let bytes = bytes.inspect_err(|problem| self.report(path, problem)).ok()?;
        Some(text::decode(&bytes).into_owned())
    }
}
