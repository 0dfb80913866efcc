//! The temporary copy that a recipe changes, and the patch that carries the change back to the repository.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::limits;
use crate::record::Code;
use crate::repo::checkout::Repo;
use crate::repo::jail::Jail;
use crate::scan::{Options, Scanner};
use crate::support::{path, redact, store, text};

/// A repository's files, without `.git` and `node_modules`, in a temporary folder that is removed with this value.
pub struct WorkingCopy {
    pub(crate) jail: Jail,
    pub(crate) repo: Repo,
    pub(crate) scanner: Scanner,
    folder: PathBuf,
    /// The files that a change starts from, as they were when first read. The repository may change while npm runs.
    originals: BTreeMap<String, Vec<u8>>,
}

/// The files that a recipe changed, each with its old and its new content.
pub struct Patch {
    root: PathBuf,
    files: Vec<store::Replacement>,
}

impl WorkingCopy {
    /// Copies a repository into a new temporary folder.
    pub fn new(repository: &Path) -> io::Result<Self> {
        let copy = Self::empty(repository)?;
        copy.fill(|_| true)?;
        Ok(copy)
    }

    /// Lists a repository, but copies nothing until [`Self::fill`] is called.
    pub(super) fn empty(repository: &Path) -> io::Result<Self> {
        let unread = |cause: &dyn std::fmt::Display| {
            io::Error::other(format!("cannot read {}: {cause}; name the repository's folder", repository.display()))
        };
        if !repository.metadata().map_err(|error| unread(&error.kind()))?.is_dir() {
            return Err(unread(&"it is no folder"));
        }
        let scanner = Scanner::new(Options::default())?;
        let repo = Repo::new(scanner.list(repository).map_err(|error| unread(&error))?, repository, &[]);
        let jail = Jail::new(repository)?;
        Ok(Self { folder: jail.place("after"), jail, repo, scanner, originals: BTreeMap::new() })
    }

    /// Copies the files whose rooted paths `keep` accepts.
    pub(super) fn fill(&self, keep: impl Fn(&str) -> bool + Sync) -> io::Result<()> {
        self.repo.tree.copy_to(&self.folder, |file| !path::is_installed(file) && keep(file))
    }

    /// Returns the folder of the copy, for an engine that works on the files itself.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path_of(&self, file: &str) -> PathBuf {
        self.folder.join(&path::join("/", file)[1..])
    }

    /// Reads a file of the copy. `file` is a path from the repository's root.
    pub fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        store::read(&self.path_of(file), limits::LOCKFILE_BYTES)
            .map_err(|error| io::Error::new(error.kind(), format!("cannot read {file}: {error}")))
    }

    /// Creates or replaces a file of the copy. `file` is a path from the repository's root.
    pub fn write(&self, file: &str, bytes: &[u8]) -> io::Result<()> {
        store::replace(&self.path_of(file), false, |out| out.write_all(bytes))
    }

    /// Reads a file of the repository itself, or returns `None` if it is not there. A path through a link is an error.
    pub(super) fn original(&self, file: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let tree = &self.repo.tree;
        let rooted = path::join("/", file);
        let refuse = |cause: &str| io::Error::other(format!("cannot change {}: {cause}", path::relative(&rooted)));
        let is_link = |path: &str| tree.links_under(path::parent(path)).iter().any(|link| **link == *path);
        if path::ancestors(&rooted).any(is_link) {
            return Err(refuse("it is a link, or lies behind one; run the fix where the real file is"));
        }
        let Some(found) = tree.file(&rooted) else { return Ok(None) };
        let bytes = tree.read(found, limit, Code::FileTooLarge).map_err(|problem| refuse(&problem.message))?;
        Ok(Some(bytes.to_vec()))
    }

    /// Reads a file of the repository, and remembers it as what the change starts from.
    pub(super) fn snapshot(&mut self, file: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let bytes = self.original(file, limit)?;
        if let Some(bytes) = &bytes {
            self.originals.insert(file.to_owned(), bytes.clone());
        }
        Ok(bytes)
    }

    /// Returns the patch from the repository to the copy, for the files that an outcome names.
    pub fn patch(&self, files: &[String]) -> io::Result<Patch> {
        let mut patch = Patch { root: self.repo.root.clone(), files: Vec::new() };
        for file in files {
            let old = match self.originals.get(file) {
                Some(snapshot) => Some(snapshot.clone()),
                None => self.original(file, limits::LOCKFILE_BYTES)?,
            };
            let new = self.read(file)?;
            patch.files.push(store::Replacement { file: path::join("/", file)[1..].to_owned(), old, new });
        }
        Ok(patch)
    }
}

/// Fails for a file that does not decode cleanly, because an edit of its text would also change its invalid bytes.
pub(super) fn check_editable(file: &str, bytes: &[u8]) -> io::Result<()> {
    if text::decodes_cleanly(bytes) {
        return Ok(());
    }
    let cause = "it is not valid UTF-8, nor valid UTF-16 with a byte order mark";
    Err(io::Error::other(format!("cannot change {file}: {cause}; save it as UTF-8 and run the fix again")))
}

/// Hides the credentials in one line of a diff.
/// A lockfile has many lines like `"js-tokens": "^4"`, so only a line that looks like a command meets all the rules.
fn without_credentials(line: &str) -> String {
    static ENV_WITHOUT_EQUALS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(.\s*ENV\s+([0-9A-Za-z_]+)\s+)[^\s$=].*?(\r?\n)?$").expect("the pattern is valid")
    });
    match ENV_WITHOUT_EQUALS.captures(line).filter(|found| redact::names_a_secret(&found[2])) {
        Some(found) => format!("{}***{}", &found[1], found.get(3).map_or("", |end| end.as_str())),
        None if line.contains('=') && !line.contains("\"integrity\"") || line.contains(" -") => redact::command(line),
        None => redact::tokens(&redact::url(line)).into_owned(),
    }
}

/// Decodes a file for a diff. UTF-8 keeps its byte order mark, so that the diff applies.
fn diff_text(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).map_or_else(|_| text::decode(bytes), Cow::from)
}

impl Patch {
    /// Returns a unified diff, with `***` in place of each credential.
    pub fn diff(&self) -> String {
        let mut diff = String::new();
        for store::Replacement { file, old, new } in &self.files {
            let file = text::escape_controls(file);
            let old_name = if old.is_some() { format!("a/{file}") } else { "/dev/null".into() };
            let new_name = format!("b/{file}");
            let names = Some((&*old_name, &*new_name));
            let (before, after) = (diff_text(old.as_deref().unwrap_or_default()), diff_text(new));
            diff += &similar::udiff::unified_diff(similar::Algorithm::Patience, &before, &after, 3, names);
        }
        diff.split_inclusive('\n').map(without_credentials).collect()
    }

    /// Changes all of the files in the repository, or none. It fails if one has changed since it was read.
    pub fn write(&self) -> io::Result<()> {
        store::replace_all(&self.root, &self.files)
    }
}
