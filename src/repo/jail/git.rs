//! Asks git about an untrusted checkout.
//!
//! A checkout's own configuration can make git run programs and fetch objects. Every call therefore overrides those
//! settings through the `GIT_CONFIG_*` variables.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::program::Program;
use crate::limits;
use crate::support::path;

/// Runs git in one folder.
struct Git<'a> {
    folder: &'a Path,
    /// The settings that win over every configuration file.
    settings: Vec<(String, &'static str)>,
    /// An index to use in place of the checkout's own.
    index: Option<PathBuf>,
}

impl<'a> Git<'a> {
    fn new(folder: &'a Path) -> io::Result<Self> {
        let fixed = [
            ("core.fsmonitor", "false"),
            ("core.hooksPath", "/dev/null"),
            ("core.untrackedCache", "false"),
            ("core.splitIndex", "false"),
            ("core.sparseCheckout", "false"),
            ("core.checkStat", "default"),
            ("core.trustctime", "true"),
            ("submodule.recurse", "false"),
        ];
        let mut git = Self { folder, settings: fixed.map(|(key, value)| (key.to_owned(), value)).into(), index: None };
        // To compare a file, git runs the filter that `.gitattributes` names for it.
        for key in git.list(&["config", "--list", "--name-only", "-z"])? {
            if key.starts_with("filter.")
                && let Some((filter, _)) = key.rsplit_once('.')
            {
                for (name, value) in [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")] {
                    git.settings.push((format!("{filter}.{name}"), value));
                }
            }
        }
        if git.line(&["config", "core.fsmonitor"]).ok().as_deref() != Some("false") {
            let message = "git before 2.31 cannot be kept from running the repository's programs; upgrade it";
            return Err(io::Error::other(message));
        }
        // A name that is not UTF-8 was escaped when it was listed, so its filter would not be turned off.
        if git.settings.iter().any(|(key, _)| key.contains("\\x")) {
            return Err(io::Error::other("its configuration has a filter whose name is not UTF-8"));
        }
        Ok(git)
    }

    /// Runs a git command and returns its stdout.
    fn output(&self, arguments: &[&str]) -> io::Result<Vec<u8>> {
        let mut git = Program::find("git", self.folder)?;
        git.command
            .arg("-C")
            .arg(dunce::simplified(self.folder))
            .args(arguments)
            .env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        git.command.envs([
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
        ]);
        if let Some(index) = &self.index {
            git.command.env("GIT_INDEX_FILE", index);
        }
        for (number, (key, value)) in self.settings.iter().enumerate() {
            git.command.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        git.output(limits::GIT_SECONDS)
    }

    /// Runs a git command that prints one line, and returns that line.
    fn line(&self, arguments: &[&str]) -> io::Result<String> {
        self.output(arguments).map(|bytes| path::escape(&bytes).trim_end_matches('\n').to_owned())
    }

    /// Returns the full id of the commit that a reference names.
    fn commit(&self, reference: &str) -> io::Result<String> {
        let commit = self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")]);
        commit.map_err(|_| io::Error::other(format!("{reference} is no commit here; fetch it first")))
    }

    /// Runs a git command that has the flag `-z`, and returns the items that it prints.
    fn list(&self, arguments: &[&str]) -> io::Result<Vec<String>> {
        let bytes = self.output(arguments)?;
        let items = bytes.split(|&byte| byte == 0).filter(|item| !item.is_empty());
        Ok(items.map(|item| path::escape(item).into_owned()).collect())
    }

    /// Returns the files with uncommitted changes. `untracked` is the value for `--untracked-files`.
    fn uncommitted(&self, untracked: &str) -> io::Result<Vec<String>> {
        let flag = format!("--untracked-files={untracked}");
        let entries =
            self.list(&["status", "--porcelain", "-z", "--no-renames", &flag, "--ignore-submodules=dirty"])?;
        // Each entry starts with two status letters and a space.
        Ok(entries.iter().filter_map(|entry| entry.get(3..)).map(str::to_owned).collect())
    }
}

/// Returns the files in `folder` that have changed since `HEAD` branched off `reference`, committed or not, as rooted
/// paths. The number is how many files have changed outside `folder`.
pub fn changed_since(folder: &Path, reference: &str) -> io::Result<(BTreeSet<String>, usize)> {
    let git = Git::new(folder)?;
    let prefix = git.line(&["rev-parse", "--show-prefix"])?;
    let unrelated = |_| io::Error::other(format!("{reference} shares no commit with HEAD; fetch more history"));
    let base = git.line(&["merge-base", &git.commit(reference)?, "HEAD"]).map_err(unrelated)?;
    let committed = git.list(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &base, "HEAD"])?;
    let all: BTreeSet<_> = committed.into_iter().chain(git.uncommitted("all")?).collect();
    let inside = all.iter().filter_map(|file| Some(path::join("/", file.strip_prefix(&prefix)?))).collect();
    Ok((inside, all.iter().filter(|file| !file.starts_with(&prefix)).count()))
}

/// Returns the top of the checkout that a real folder lies in, or `None` if no folder above it has a `.git`.
pub fn top_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").symlink_metadata().is_ok())
}

/// What git tracks at a commit, as rooted paths.
pub struct Checkout {
    pub commit: String,
    pub files: BTreeSet<String>,
    pub submodules: Vec<String>,
}

/// An entry of git's index.
struct IndexEntry {
    /// The path, rooted at the folder that was asked about.
    file: String,
    /// The file is marked neither `assume-unchanged` nor `skip-worktree`, so `git status` sees its changes.
    is_watched: bool,
    is_submodule: bool,
}

impl IndexEntry {
    /// Parses an item of `git ls-files --stage -v`, or returns `None` if its file is not under the rooted `folder`.
    /// An item is a tag, the mode, the object and the stage, and then the path behind a tab.
    fn parse(item: &str, folder: &str) -> Option<Self> {
        let (fields, file) = item.split_once('\t')?;
        let file = path::join("/", path::below(folder, &path::join("/", file))?);
        Some(Self {
            file,
            is_watched: fields.starts_with('H'),
            is_submodule: fields.split(' ').nth(1) == Some("160000"),
        })
    }
}

/// Returns what git tracks under `root`, or `None` if `folder` is not under version control.
/// It fails unless `commit` is checked out and no tracked file has changed.
pub fn checkout(folder: &Path, root: &Path, commit: &str) -> io::Result<Option<Checkout>> {
    let Some(top) = top_of(folder) else { return Ok(None) };
    let refuse = |message: String| Err(io::Error::other(message));
    let unread = |error| io::Error::other(format!("cannot read the git checkout in {}: {error}", top.display()));
    let git = Git::new(top).map_err(unread)?;
    if Path::new(&git.line(&["rev-parse", "--show-toplevel"]).map_err(unread)?) != dunce::simplified(top) {
        return refuse("the checkout's core.worktree names another folder; unset it".into());
    }
    let items = git.list(&["ls-files", "-z", "--stage", "-v"])?;
    let under = |on_disk: &Path| {
        let rooted = path::from_relative(on_disk.strip_prefix(top).unwrap_or(on_disk));
        items.iter().filter_map(|item| IndexEntry::parse(item, &rooted)).collect::<Vec<_>>()
    };
    let own = under(folder);
    if own.is_empty() && top != folder {
        return Ok(None);
    }
    if !root.starts_with(top) {
        return refuse(format!("--repository-root lies above the checkout; name {} or a folder in it", top.display()));
    }
    let Ok(head) = git.commit("HEAD") else {
        return refuse("the checkout has no commit; commit its files first".into());
    };
    if !head.starts_with(commit) {
        return refuse(format!("{head} is checked out, not {commit}; check that commit out, or name this one"));
    }
    let changed = git.uncommitted("no")?;
    if let Some(first) = changed.first() {
        let more = if changed.len() > 1 { format!(" and {} more have", changed.len() - 1) } else { " has".into() };
        return refuse(format!("the tracked file {first}{more} changed; commit or stash the changes first"));
    }
    if let Some(IndexEntry { file, .. }) = own.iter().find(|entry| !entry.is_watched) {
        let cure = "clear the mark with `git update-index --no-assume-unchanged` or `--no-skip-worktree`";
        return refuse(format!("git does not look for changes in {}; {cure}", path::relative(file)));
    }
    let (submodules, files): (Vec<_>, Vec<_>) = under(root).into_iter().partition(|entry| entry.is_submodule);
    let paths = |entries: Vec<IndexEntry>| entries.into_iter().map(|entry| entry.file);
    Ok(Some(Checkout { commit: head, files: paths(files).collect(), submodules: paths(submodules).collect() }))
}

/// Writes the files of a commit into `target`, and changes nothing in the checkout.
/// Returns the id of the commit, and the files that the checkout tracks now, rooted at its top.
pub fn check_out(folder: &Path, reference: &str, target: &Path) -> io::Result<(String, BTreeSet<String>)> {
    let top = top_of(folder).ok_or_else(|| io::Error::other("it is in no git checkout"))?;
    let git = Git::new(top)?;
    let commit = git.commit(reference)?;
    let tracked = git.list(&["ls-files", "-z"])?;
    let git = Git { index: Some(target.with_extension("index")), ..git };
    git.output(&["read-tree", &commit])?;
    git.output(&["checkout-index", "--all", &format!("--prefix={}/", target.display())])?;
    Ok((commit, tracked.iter().map(|file| path::join("/", file)).collect()))
}

/// Reads a fuzz target's text as an entry of git's index.
#[cfg(feature = "fuzzing")]
pub fn fuzz(text: &str) {
    let _ = IndexEntry::parse(text, "/");
}
