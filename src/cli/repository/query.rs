//! The `query` command. It turns the user's paths into rooted ones, and asks the repository one of four questions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cli::show::{Format, Show};
use crate::cli::{Failure, Outcome, Verdict, note, progress, scan};
use crate::formats::manifest::naming;
use crate::repo::checkout::Repo;
use crate::repo::jail;
use crate::repo::query::{Consumers, Importers, Imports, Index, Refs, Selected};
use crate::scan::Options;
use crate::support::text::count;
use crate::support::{os, path};
use crate::{catalog, limits};

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    #[command(subcommand)]
    question: Question,
}

#[derive(clap::Subcommand)]
enum Question {
    /// The workspaces and packages that depend on a package, directly or not
    Consumers {
        /// A name, or name@range
        package: String,
        #[command(flatten)]
        common: Common,
    },
    /// The files that import a file or a package
    Importers {
        /// A file, a package, or a module of Node
        target: String,
        /// Also the files that import those, and so on
        #[arg(long)]
        transitive: bool,
        /// Also search the code in node_modules
        #[arg(long)]
        dependencies: bool,
        #[command(flatten)]
        common: Common,
    },
    /// The test files that exercise some files through imports, one on each line
    Tests {
        /// Files or folders
        #[arg(required_unless_present = "changed")]
        files: Vec<PathBuf>,
        /// The files that differ from where HEAD left this commit or branch, committed or not
        #[arg(long, value_name = "GIT REF")]
        changed: Option<String>,
        /// Also the tests that reach a computed or unresolved import
        #[arg(long)]
        uncertain: bool,
        #[command(flatten)]
        common: Common,
    },
    /// The uses of a symbol
    Refs {
        /// A name, or Owner.member
        symbol: String,
        /// An index that scip-typescript wrote, which makes the uses exact
        #[arg(long, value_name = "FILE")]
        scip: Option<PathBuf>,
        /// Only the symbol that this file defines
        #[arg(long, value_name = "FILE")]
        file: Option<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Common {
    /// The repository
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    root: PathBuf,
    /// The form of the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    show: Show,
}

fn thread_failure(error: std::io::Error) -> Failure {
    Failure(format!("cannot start the threads: {error}"))
}

/// Returns the real rooted path of a file or folder, or `None` if it is not in the repository.
/// `given` is tried from the working folder first, and then from the root.
fn locate(repo: &Repo, given: &Path) -> Option<String> {
    let rooted =
        |inner: &Path| path::join_within("/", &os::with_slashes(&path::escape(inner.as_os_str().as_encoded_bytes())));
    let from_here = given.canonicalize().ok().and_then(|real| rooted(real.strip_prefix(&repo.root).ok()?));
    let place = from_here.or_else(|| rooted(given))?;
    repo.tree.file(&place).map(|file| &*file.path).or(repo.tree.folder(&place)).map(str::to_owned)
}

fn missing(given: &Path) -> Failure {
    Failure(format!("{} is not in the repository; check the path, and --root", given.display()))
}

/// Returns the files whose tests are asked for: the given files and folders, and all that has changed since a commit.
fn subjects(repo: &Repo, given: &[PathBuf], changed: Option<&str>) -> Result<BTreeSet<String>, Failure> {
    let mut files = BTreeSet::new();
    for given in given {
        let place = locate(repo, given).ok_or_else(|| missing(given))?;
        if repo.tree.folder(&place).is_some() {
            files.extend(repo.sources_under(&place).iter().cloned());
        } else {
            files.insert(place);
        }
    }
    if let Some(reference) = changed {
        let (inside, outside) = jail::changed_since(&repo.root, reference)
            .map_err(|error| Failure(format!("cannot ask git what changed: {error}")))?;
        if outside > 0 {
            note(&format!("{} changed outside --root, and what that affects is not known", count(outside, "file")));
        }
        for file in inside {
            // git names a submodule by its folder.
            files.extend(repo.sources_under(&file).iter().cloned());
            if !file.contains("/node_modules/") && repo.tree.folder(&file).is_none() {
                files.insert(file);
            }
        }
    }
    Ok(files)
}

/// Reads the SCIP index that `--scip` names.
fn read_index(repo: &Repo, file: &Path) -> Result<Index, Failure> {
    let refuse = |cause: &dyn std::fmt::Display| Failure(format!("cannot read {}: {cause}", file.display()));
    let metadata =
        file.metadata().map_err(|error| refuse(&format!("{}; write it with scip-typescript index", error.kind())))?;
    if !metadata.is_file() || metadata.len() > limits::INDEX_BYTES {
        return Err(refuse(&format!("it is no file of at most {} bytes; index one project", limits::INDEX_BYTES)));
    }
    let bytes = std::fs::read(file).map_err(|error| refuse(&error.kind()))?;
    Index::parse(&bytes, repo, locate(repo, file).as_deref().map(path::parent)).map_err(|cause| refuse(&cause))
}

/// Returns what `importers` is asked about: the rooted path of a file, or else a specifier of a package or of Node.
fn import_target(repo: &Repo, target: String) -> Result<String, Failure> {
    if let Some(file) = locate(repo, target.as_ref()).filter(|place| repo.tree.file(place).is_some()) {
        return Ok(file);
    }
    // A mistyped file such as `src/a.js` must not pass for a package `src` that nobody imports.
    let name = naming::split_specifier(&target).0;
    let is_package = naming::is_name(name) && (name == target || repo.tree.folder(&path::child("/", name)).is_none());
    if is_package || catalog::builtin(&target).is_some() { Ok(target) } else { Err(missing(target.as_ref())) }
}

pub(super) fn run(Arguments { question }: Arguments) -> Outcome {
    progress::start_log(false);
    let (Question::Consumers { common, .. }
    | Question::Importers { common, .. }
    | Question::Tests { common, .. }
    | Question::Refs { common, .. }) = &question;
    let (screen, format) = (common.show.clone().open()?, common.format);
    let scanner = scan::scanner(Options::default())?;
    let repo = &Repo::new(scan::list(&scanner, &common.root)?, &common.root, &[]);
    let imports = |repo, with_dependencies| {
        let inventory = Repo::scan_code(repo, with_dependencies).map_err(thread_failure)?;
        Ok::<_, Failure>(scanner.on_worker(|| Imports::new(repo, &inventory)))
    };
    match question {
        Question::Consumers { package, .. } => {
            let pattern = package.parse().map_err(Failure::new)?;
            let inventory = repo.scan_packages().map_err(thread_failure)?;
            screen.view(&Consumers::new(repo, &inventory, &package, &pattern), format)
        }
        Question::Importers { target, transitive, dependencies, .. } => {
            let target = import_target(repo, target)?;
            screen.view(&Importers::new(repo, &imports(repo, dependencies)?, &target, transitive), format)
        }
        Question::Tests { files, changed, uncertain, .. } => {
            let files = subjects(repo, &files, changed.as_deref())?;
            let mut selected = Selected::new(repo, &imports(repo, false)?, &files);
            if uncertain {
                selected.include_uncertain();
            }
            if format == Format::Text {
                for line in selected.notes() {
                    note(&line);
                }
            }
            screen.view(&selected, format)
        }
        Question::Refs { symbol, scip, file, .. } => {
            let within = file.map(|file| locate(repo, &file).ok_or_else(|| missing(&file))).transpose()?;
            let index = scip.map(|file| read_index(repo, &file)).transpose()?;
            let imports = imports(repo, false)?;
            let refs = scanner.on_worker(|| Refs::new(repo, &imports, &symbol, within.as_deref(), index.as_ref()));
            screen.view(&refs.map_err(Failure::new)?, format)
        }
    }
    .map(|()| Verdict::Passed)
}
