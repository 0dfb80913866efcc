//! Asks git about a checkout whose own configuration must not run or fetch anything.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::Program;
use crate::limits;
use crate::support::path;

struct Git<'a> {
    folder: &'a Path,
    /// These win over every file of configuration.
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
            if let Some((filter, _)) = key.rsplit_once('.').filter(|_| key.starts_with("filter.")) {
                git.settings.extend(
                    [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")]
                        .map(|(name, value)| (format!("{filter}.{name}"), value)),
                );
            }
        }
        if git.line(&["config", "core.fsmonitor"]).ok().as_deref() != Some("false") {
            return Err(io::Error::other(
                "git before 2.31 cannot be kept from running the repository's programs; upgrade it",
            ));
        }
        // Such a name came through escaped, so its filter would not be turned off.
        match git.settings.iter().any(|(key, _)| key.contains("\\x")) {
            true => Err(io::Error::other("its configuration has a filter whose name is not UTF-8")),
            false => Ok(git),
        }
    }

    fn ask(&self, arguments: &[&str]) -> io::Result<Vec<u8>> {
        let mut git = Program::find("git", self.folder)?;
        git.command.arg("-C").arg(self.folder).args(arguments).env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        git.command.envs([
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
        ]);
        git.command.envs(self.index.as_ref().map(|index| ("GIT_INDEX_FILE", index)));
        for (number, (key, value)) in self.settings.iter().enumerate() {
            git.command.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        git.ask(limits::GIT_SECONDS)
    }

    fn line(&self, arguments: &[&str]) -> io::Result<String> {
        self.ask(arguments).map(|bytes| path::escape(&bytes).trim_end_matches('\n').to_owned())
    }

    fn commit(&self, reference: &str) -> io::Result<String> {
        let commit = self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")]);
        commit.map_err(|_| io::Error::other(format!("{reference} is no commit here; fetch it first")))
    }

    fn list(&self, arguments: &[&str]) -> io::Result<Vec<String>> {
        let bytes = self.ask(arguments)?;
        Ok(bytes
            .split(|&byte| byte == 0)
            .filter(|item| !item.is_empty())
            .map(|item| path::escape(item).into_owned())
            .collect())
    }
}

/// The files in `folder` that differ from where `HEAD` left `reference`, committed or not, as rooted paths; and how many differ outside it.
pub fn changed_since(folder: &Path, reference: &str) -> io::Result<(BTreeSet<String>, usize)> {
    let git = Git::new(folder)?;
    let prefix = git.line(&["rev-parse", "--show-prefix"])?;
    let base = git.line(&["merge-base", &git.commit(reference)?, "HEAD"]);
    let base =
        base.map_err(|_| io::Error::other(format!("{reference} shares no commit with HEAD; fetch more history")))?;
    let committed = git.list(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &base, "HEAD"])?;
    let status = git.list(&[
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignore-submodules=dirty",
    ])?;
    let all: BTreeSet<&str> =
        committed.iter().map(String::as_str).chain(status.iter().filter_map(|entry| entry.get(3..))).collect();
    let inside: BTreeSet<_> =
        all.iter().filter_map(|file| file.strip_prefix(&prefix)).map(|file| path::join("/", file)).collect();
    let outside = all.iter().filter(|file| !file.starts_with(&prefix)).count();
    Ok((inside, outside))
}

/// The folder with the `.git` that a real folder belongs to.
pub fn top_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").symlink_metadata().is_ok())
}

/// What git tracks at a commit, as rooted paths.
pub struct Checkout {
    pub commit: String,
    pub files: BTreeSet<String>,
    pub submodules: Vec<String>,
}

/// What is tracked under `root`, if `commit` is checked out and unchanged. `None` where `folder` has no history.
pub fn checkout(folder: &Path, root: &Path, commit: &str) -> io::Result<Option<Checkout>> {
    let Some(top) = top_of(folder) else { return Ok(None) };
    let refuse = |message: String| Err(io::Error::other(message));
    let unread = |error| io::Error::other(format!("cannot read the git checkout in {}: {error}", top.display()));
    let git = Git::new(top).map_err(unread)?;
    if Path::new(&git.line(&["rev-parse", "--show-toplevel"]).map_err(unread)?) != top {
        return refuse("the checkout's core.worktree names another folder; unset it".into());
    }
    // Each is a tag, the mode, the object and the stage, and behind a tab the path.
    let entries = git.list(&["ls-files", "-z", "--stage", "-v"])?;
    let under = |place: &Path| {
        let prefix = path::of_inner(place.strip_prefix(top).unwrap_or(place));
        let inner = |entry: &String| {
            let (facts, file) = entry.split_once('\t')?;
            Some((facts.to_owned(), path::join("/", path::below(&prefix, &path::join("/", file))?)))
        };
        entries.iter().filter_map(inner).collect::<Vec<_>>()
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
    let changed = git.list(&[
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=no",
        "--ignore-submodules=dirty",
    ])?;
    if let Some(first) = changed.first().and_then(|entry| entry.get(3..)) {
        let more = if changed.len() > 1 { format!(" and {} more have", changed.len() - 1) } else { " has".into() };
        return refuse(format!("the tracked file {first}{more} changed; commit or stash the changes first"));
    }
    if let Some((_, file)) = own.iter().find(|(facts, _)| !facts.starts_with('H')) {
        let cure = "clear the mark with `git update-index --no-assume-unchanged` or `--no-skip-worktree`";
        return refuse(format!("git does not look for changes in {}; {cure}", path::relative(file)));
    }
    let (submodules, files): (Vec<_>, Vec<_>) =
        under(root).into_iter().partition(|(facts, _)| facts[1..].starts_with(" 160000"));
    let paths = |entries: Vec<(String, String)>| entries.into_iter().map(|(_, file)| file);
    Ok(Some(Checkout { commit: head, files: paths(files).collect(), submodules: paths(submodules).collect() }))
}

/// Writes the files of a commit into `target`, and changes nothing in the checkout.
/// Gives the commit, and the files that the checkout tracks now, rooted at its top.
pub fn check_out(folder: &Path, reference: &str, target: &Path) -> io::Result<(String, BTreeSet<String>)> {
    let top = top_of(folder).ok_or_else(|| io::Error::other("it is in no git checkout"))?;
    let git = Git::new(top)?;
    let (commit, tracked) = (git.commit(reference)?, git.list(&["ls-files", "-z"])?);
    let git = Git { index: Some(target.with_extension("index")), ..git };
    git.ask(&["read-tree", &commit])?;
    git.ask(&["checkout-index", "--all", &format!("--prefix={}/", target.display())])?;
    Ok((commit, tracked.iter().map(|file| path::join("/", file)).collect()))
}
