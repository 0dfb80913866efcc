//! Opens the codebase, and decides which files belong to it at the commit.
//!
//! In a git checkout these are the tracked files. Otherwise they are the whole folder or archive.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::gap::{GapKind, Gaps};
use crate::input::{Bytes, Tree};
use crate::limits;
use crate::record::{Code, Problem, vocabulary};
use crate::repo::checkout::Repo;
use crate::repo::jail;
use crate::scan::Scanner;
use crate::support::path;

vocabulary! {
    ReadMode {
        Tracked = "tracked-files",
        Folder = "whole-folder",
        Archive = "whole-archive",
    }
}

/// The files to describe, and the folder around them.
pub struct Codebase {
    /// The files of the commit, without installed packages.
    pub repo: Repo,
    /// Everything under `--repository-root`, including what is installed or untracked.
    pub around: Tree,
    /// Where the codebase lies in `around`.
    pub folder: String,
    /// The folder or archive that `around` was read from.
    pub place: PathBuf,
    /// The files of `around` that git tracks, if it is a checkout.
    tracked: Option<BTreeSet<String>>,
    /// The output folder, if it lies in `around`.
    output: Option<String>,
    pub commit: String,
    pub mode: ReadMode,
}

/// Returns the one folder that holds all files, as in an archive from npm, `git archive --prefix` or GitHub.
fn top_folder(tree: &Tree) -> Option<&str> {
    let top = path::ancestors(path::parent(&tree.files().first()?.path)).filter(|folder| *folder != "/").last()?;
    (tree.files_under(top).len() == tree.files().len()).then_some(top)
}

impl Codebase {
    /// Opens the codebase at `input`. `output` is absolute, and its files never count as part of the codebase.
    pub fn open(
        scanner: &Scanner,
        input: &Path,
        root: Option<&Path>,
        commit: &str,
        output: &Path,
        gaps: &Gaps,
    ) -> Result<Self, Error> {
        let unreadable = |place: &Path, error| Error::InputUnreadable(place.into(), error);
        let canonical = |place: &Path| place.canonicalize().map_err(|error| unreadable(place, error));
        let real = canonical(input)?;
        let place = canonical(root.unwrap_or(input))?;
        if root.is_some() && !real.is_dir() {
            return Err(Error::InputOutsideRoot);
        }
        let inside = |inner: &Path| Some(path::from_relative(inner.strip_prefix(&place).ok()?));
        let folder = inside(&real).ok_or(Error::InputOutsideRoot)?;
        let checkout =
            if real.is_dir() { jail::checkout(&real, &place, commit).map_err(Error::Checkout)? } else { None };
        let mut around = scanner.list(&place).map_err(|error| unreadable(&place, error))?;
        if !real.is_dir() {
            // A file that is no archive opens as a tree that holds only itself.
            if matches!(around.files(), [only] if input.file_name().is_some_and(|name| name == path::name(&only.path)))
            {
                return Err(Error::InputIsPlainFile(input.into()));
            }
            around = around.part(top_folder(&around).unwrap_or("/"), |_| true);
        }
        let mode = match &checkout {
            Some(_) => ReadMode::Tracked,
            None if real.is_dir() => ReadMode::Folder,
            None => ReadMode::Archive,
        };
        let (commit, tracked) = match checkout {
            Some(checkout) => {
                for module in checkout.submodules.iter().filter_map(|module| path::below(&folder, module)) {
                    gaps.in_file(GapKind::Unread, &path::join("/", module), "a submodule has a commit of its own");
                }
                (checkout.commit, Some(checkout.files))
            }
            None => {
                gaps.whole(GapKind::Commit, "there is no history, so the commit is taken as given");
                (commit.to_owned(), None)
            }
        };
        let output = inside(output);
        if let Some(output) = &output
            && tracked.iter().flatten().any(|file| path::below(output, file).is_some())
        {
            return Err(Error::OutputHoldsTrackedFiles);
        }
        let mut codebase =
            Self { repo: Repo::whole(Tree::default(), &real), around, folder, place, tracked, output, commit, mode };
        let own = codebase.around.part(&codebase.folder, |file| codebase.reads(file) && !path::is_installed(file));
        if own.files().is_empty() {
            return Err(Error::InputEmpty(input.into()));
        }
        let all = codebase.around.files_under(&codebase.folder).iter().filter(|file| codebase.reads(&file.path));
        let installed =
            all.filter_map(|file| Some(path::below(&codebase.folder, &file.path)?.split_once("node_modules/")?.0));
        for above in installed.collect::<BTreeSet<_>>() {
            let detail = "installed packages are not described; a scan shows them";
            gaps.in_file(GapKind::Unread, &format!("/{above}node_modules"), detail);
        }
        for (file, problem) in own.problems() {
            gaps.in_file(GapKind::Unread, file, &problem.message);
        }
        codebase.repo = Repo::whole(own, &real);
        Ok(codebase)
    }

    /// Returns whether a file of `around` belongs to the commit.
    pub fn reads(&self, file: &str) -> bool {
        self.tracked.as_ref().is_none_or(|tracked| tracked.contains(file))
            && self.output.as_ref().is_none_or(|output| path::below(output, file).is_none())
    }

    /// Returns the path in `around` of a file of the codebase.
    pub fn outer(&self, file: &str) -> String {
        path::join(&self.folder, &file[1..])
    }
}

/// Reads a file, unless it is too large for `describe`.
pub fn read(tree: &Tree, file: &str) -> Result<Bytes, Problem> {
    let file = tree.file(file).ok_or_else(|| Problem::new(Code::LinkBroken, "it is not there"))?;
    tree.read(file, limits::DESCRIBE_BYTES, Code::FileTooLarge)
}
