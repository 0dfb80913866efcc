//! Asks git about a checkout whose own configuration must not run or fetch anything.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::Program;
use crate::{limits, path};

struct Git<'a> {
    folder: &'a Path,
    /// These win over every file of configuration.
    settings: Vec<(String, &'static str)>,
}

impl<'a> Git<'a> {
    fn new(folder: &'a Path) -> io::Result<Self> {
        let fixed = [("core.fsmonitor", "false"), ("core.hooksPath", "/dev/null"), ("core.untrackedCache", "false")];
        let mut git = Self { folder, settings: fixed.map(|(key, value)| (key.to_owned(), value)).into() };
        // To compare a file, git runs the filter that `.gitattributes` names for it.
        for key in git.list(&["config", "--list", "--name-only", "-z"])? {
            if let Some((filter, _)) = key.rsplit_once('.').filter(|_| key.starts_with("filter.")) {
                git.settings.extend(
                    [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")]
                        .map(|(name, value)| (format!("{filter}.{name}"), value)),
                );
            }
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
        ]);
        for (number, (key, value)) in self.settings.iter().enumerate() {
            git.command.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        git.ask(limits::GIT_SECONDS)
    }

    fn line(&self, arguments: &[&str]) -> io::Result<String> {
        self.ask(arguments).map(|bytes| path::escape(&bytes).trim_end_matches('\n').to_owned())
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
    if git.line(&["config", "core.fsmonitor"]).ok().as_deref() != Some("false") {
        return Err(io::Error::other(
            "git before 2.31 cannot be kept from running the repository's programs; upgrade it",
        ));
    }
    let prefix = git.line(&["rev-parse", "--show-prefix"])?;
    let commit = git.line(&["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")]);
    let commit = commit.map_err(|_| io::Error::other(format!("{reference} is no commit here; fetch it first")))?;
    let base = git.line(&["merge-base", &commit, "HEAD"]);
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
