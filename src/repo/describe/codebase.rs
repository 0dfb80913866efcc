//! Which files are the codebase at the commit, and how that is known.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

pub struct Codebase {
    pub repo: Repo,
    /// All under `--repository-root`, with what is installed or untracked.
    pub around: Tree,
    /// Where the codebase lies in `around`.
    pub folder: String,
    /// The folder or archive that `around` was read from.
    pub place: PathBuf,
    tracked: Option<BTreeSet<String>>,
    output: Option<String>,
    pub commit: String,
    pub mode: ReadMode,
}

/// npm, `git archive --prefix` and GitHub put everything into one folder.
fn top_folder(tree: &Tree) -> Option<&str> {
    let top = tree
        .files()
        .first()
        .and_then(|file| path::ancestors(path::parent(&file.path)).filter(|folder| *folder != "/").last())?;
    (tree.files_under(top).len() == tree.files().len()).then_some(top)
}

impl Codebase {
    /// `output` is absolute, and no part of the codebase even where it lies in it.
    pub fn open(
        scanner: &Scanner,
        input: &Path,
        root: Option<&Path>,
        commit: &str,
        output: &Path,
        gaps: &Gaps,
    ) -> Result<Self, String> {
        let unreadable =
            |place: &Path, error: std::io::Error| format!("cannot read {}: {error}; check the path", place.display());
        let real = input.canonicalize().map_err(|error| unreadable(input, error))?;
        let place =
            root.map_or(Ok(real.clone()), |root| root.canonicalize().map_err(|error| unreadable(root, error)))?;
        let inside = |inner: &Path| Some(path::of_inner(inner.strip_prefix(&place).ok()?));
        let folder = inside(&real).filter(|_| root.is_none() || real.is_dir());
        let folder =
            folder.ok_or("--repository-root must be a folder that holds the codebase's folder; name one above it")?;
        let checkout = if real.is_dir() {
            jail::checkout(&real, &place, commit).map_err(|error| error.to_string())?
        } else {
            None
        };
        let mut around = scanner.open(&place).map_err(|error| unreadable(&place, error))?;
        if !real.is_dir() {
            if around.files().len() == 1
                && input.file_name().is_some_and(|name| name == path::name(&around.files()[0].path))
            {
                return Err(format!(
                    "{} is neither a folder nor an archive; name the codebase's folder",
                    input.display()
                ));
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
                let modules = checkout.submodules.iter().filter_map(|module| path::below(&folder, module));
                modules.for_each(|module| {
                    gaps.in_file(GapKind::Unread, &path::join("/", module), "a submodule has a commit of its own")
                });
                (checkout.commit, Some(checkout.files))
            }
            None => {
                gaps.whole(GapKind::Commit, "there is no history, so the commit is taken as given");
                (commit.to_owned(), None)
            }
        };
        let output = inside(output);
        if tracked
            .iter()
            .flatten()
            .any(|file| output.as_ref().is_some_and(|output| path::below(output, file).is_some()))
        {
            return Err("--output holds tracked files, and the codebase is never changed; name another folder".into());
        }
        let mut codebase =
            Self { repo: Repo::whole(Tree::default(), &real), around, folder, place, tracked, output, commit, mode };
        let own = codebase.around.part(&codebase.folder, |file| codebase.reads(file) && !path::is_installed(file));
        if own.files().is_empty() {
            return Err(format!("{} holds no file to describe; check the path", input.display()));
        }
        let all = codebase.around.files_under(&codebase.folder).iter().filter(|file| codebase.reads(&file.path));
        let installed =
            all.filter_map(|file| Some(path::below(&codebase.folder, &file.path)?.split_once("node_modules/")?.0));
        for above in installed.collect::<BTreeSet<_>>() {
            gaps.in_file(
                GapKind::Unread,
                &format!("/{above}node_modules"),
                "installed packages are not described; a scan shows them",
            );
        }
        own.problems().iter().for_each(|(file, problem)| gaps.in_file(GapKind::Unread, file, &problem.message));
        codebase.repo = Repo::whole(own, &real);
        Ok(codebase)
    }

    /// Whether a file of `around` belongs to the commit.
    pub fn reads(&self, file: &str) -> bool {
        self.tracked.as_ref().is_none_or(|tracked| tracked.contains(file))
            && self.output.as_ref().is_none_or(|output| path::below(output, file).is_none())
    }

    /// The place in `around` of one of its files.
    pub fn outer(&self, file: &str) -> String {
        path::join(&self.folder, &file[1..])
    }
}

pub fn read(tree: &Tree, file: &str) -> Result<Bytes, Problem> {
    let file = tree.file(file).ok_or_else(|| Problem::new(Code::LinkBroken, "it is not there"))?;
    tree.read(file, limits::DESCRIBE_BYTES, Code::FileTooLarge)
}
