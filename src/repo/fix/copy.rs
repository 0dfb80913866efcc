//! The copy that a recipe changes, and the patch that takes the change to the repository.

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
    /// What the repository held when the copy was made, for files that are changed after a wait.
    originals: BTreeMap<String, Vec<u8>>,
}

/// The files that a recipe changed, each as it was and as it is.
pub struct Patch {
    root: PathBuf,
    files: Vec<store::Swap>,
}

impl WorkingCopy {
    pub fn new(repository: &Path) -> io::Result<Self> {
        let copy = Self::empty(repository)?;
        copy.fill(|_| true).map(|()| copy)
    }

    pub(super) fn empty(repository: &Path) -> io::Result<Self> {
        let unread = |cause: &dyn std::fmt::Display| {
            io::Error::other(format!("cannot read {}: {cause}; name the repository's folder", repository.display()))
        };
        if !repository.metadata().map_err(|error| unread(&error.kind()))?.is_dir() {
            return Err(unread(&"it is no folder"));
        }
        let scanner = Scanner::new(Options::default())?;
        let repo = Repo::new(scanner.open(repository).map_err(|error| unread(&error))?, repository, &[]);
        let jail = Jail::new(repository)?;
        Ok(Self { folder: jail.place("after"), jail, repo, scanner, originals: BTreeMap::new() })
    }

    pub(super) fn fill(&self, keep: impl Fn(&str) -> bool + Sync) -> io::Result<()> {
        self.repo.tree.copy_to(&self.folder, |file| !path::is_installed(file) && keep(file))
    }

    /// For an engine that works on files itself.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn place(&self, file: &str) -> PathBuf {
        self.folder.join(&path::join("/", file)[1..])
    }

    /// `file` is a path from the repository's root.
    pub fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        store::read(&self.place(file), limits::LOCKFILE_BYTES)
            .map_err(|error| io::Error::new(error.kind(), format!("cannot read {file}: {error}")))
    }

    pub fn write(&self, file: &str, bytes: &[u8]) -> io::Result<()> {
        store::replace(&self.place(file), false, |out| out.write_all(bytes))
    }

    /// A file of the repository itself. It is never read through a link.
    fn original(&self, file: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let (rooted, tree) = (path::join("/", file), &self.repo.tree);
        let refuse = |cause: &str| io::Error::other(format!("cannot change {}: {cause}", path::relative(&rooted)));
        if path::ancestors(&rooted)
            .any(|above| tree.links_under(path::parent(above)).iter().any(|link| **link == *above))
        {
            return Err(refuse("it is a link, or lies behind one; run the fix where the real file is"));
        }
        let bytes = tree.file(&rooted).map(|found| tree.read(found, limit, Code::FileTooLarge)).transpose();
        Ok(bytes.map_err(|problem| refuse(&problem.message))?.map(|bytes| bytes.to_vec()))
    }

    /// Reads a file of the repository, and remembers it as what the change starts from.
    pub(super) fn hold(&mut self, file: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let bytes = self.original(file, limit)?;
        self.originals.extend(bytes.clone().map(|bytes| (file.to_owned(), bytes)));
        Ok(bytes)
    }

    /// From the repository to the copy, for the files that an outcome names.
    pub fn patch(&self, files: &[String]) -> io::Result<Patch> {
        let swap = |file: &String| {
            let old = self
                .originals
                .get(file)
                .map_or_else(|| self.original(file, limits::LOCKFILE_BYTES), |held| Ok(Some(held.clone())))?;
            Ok(store::Swap { file: path::join("/", file)[1..].to_owned(), old, new: self.read(file)? })
        };
        Ok(Patch { root: self.repo.root.clone(), files: files.iter().map(swap).collect::<io::Result<_>>()? })
    }
}

/// A lockfile has many a `"js-tokens": "^4"`, so only what looks like a command is held against all rules.
fn without_credentials(line: &str) -> String {
    static SPACED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(.\s*ENV\s+([0-9A-Za-z_]+)\s+)[^\s$=].*?(\r?\n)?$").expect("the pattern is valid")
    });
    match SPACED.captures(line).filter(|found| redact::names_a_secret(&found[2])) {
        Some(found) => format!("{}***{}", &found[1], found.get(3).map_or("", |end| end.as_str())),
        None if line.contains('=') && !line.contains("\"integrity\"") || line.contains(" -") => redact::command(line),
        None => redact::tokens(&redact::url(line)).into_owned(),
    }
}

/// UTF-8 keeps its byte order mark, so that the diff applies.
fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).map_or_else(|| text::decode(bytes), Cow::from)
}

impl Patch {
    /// A unified diff, with `***` for each credential.
    pub fn diff(&self) -> String {
        let one = |store::Swap { file, old, new }: &store::Swap| {
            let (file, before) = (text::harmless(file), decoded(old.as_deref().unwrap_or_default()));
            let names = (if old.is_some() { format!("a/{file}") } else { "/dev/null".into() }, format!("b/{file}"));
            similar::udiff::unified_diff(
                similar::Algorithm::Patience,
                &before,
                &decoded(new),
                3,
                Some((&names.0, &names.1)),
            )
        };
        self.files.iter().map(one).collect::<String>().split_inclusive('\n').map(without_credentials).collect()
    }

    /// Changes all of the files in the repository, or none. It fails if one has changed since it was read.
    pub fn write(&self) -> io::Result<()> {
        store::swap_all(&self.root, &self.files)
    }
}
