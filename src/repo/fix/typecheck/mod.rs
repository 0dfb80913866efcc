//! Runs the project's own tsc on both sides of a change, and fails only on errors that are new.

mod configs;
mod errors;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

pub use configs::{Config, configs, nothing_to_check};

use super::verify::{REFUSAL, Settings, Status};
use crate::formats::lockfile;
use crate::limits;
use crate::repo::checkout::Repo;
use crate::repo::jail::{self, Jail, Tool};
use crate::scan::{Options, Scanner};
use crate::support::{path, store, text};
use errors::{TscFailure, TypeError};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub status: Status,
    pub detail: String,
    /// The commit that the ref names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    pub new_errors: Vec<TypeError>,
    pub old_errors: usize,
    pub fixed_errors: usize,
    pub warnings: Vec<String>,
    /// The end of tsc's output, where it gave no result.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub log: String,
}

impl Answer {
    fn new(status: Status, detail: impl Into<String>, log: String) -> Self {
        let (new_errors, warnings) = (Vec::new(), Vec::new());
        Self { status, detail: detail.into(), base: None, new_errors, old_errors: 0, fixed_errors: 0, warnings, log }
    }

    /// Returns the new errors, one on each line, followed by the log.
    pub fn lines(&self) -> String {
        self.new_errors.iter().map(|error| format!("{error}\n")).collect::<String>() + &self.log
    }
}

/// The errors on one side of a change, or why they are not known.
type Checked = Result<Vec<TypeError>, Unchecked>;

/// Why one side of a change could not be checked.
struct Unchecked {
    detail: String,
    log: String,
    /// A syntax or configuration error stopped tsc.
    has_stopped_early: bool,
}

/// Runs tsc on each configuration that a copy has, and returns the errors sorted. `side` names the copy in messages.
fn check_side(jail: &Jail, settings: &Settings, configs: &[Config], copy: &Path, side: &str) -> io::Result<Checked> {
    let mut all = BTreeSet::new();
    for config in configs.iter().filter(|config| copy.join(&config.file[1..]).is_file()) {
        let name = path::relative(&config.file);
        let Some(tsc) = config.compiler(copy) else {
            let detail = format!("{side}, no typescript is installed for {name}");
            return Ok(Err(Unchecked { detail, log: String::new(), has_stopped_early: false }));
        };
        let project = format!(".{}", config.file);
        let mut words = vec![&*tsc, "--noEmit"];
        if config.is_referenced {
            words.extend(["false", "--noEmitOnError", "false", "--emitDeclarationOnly", "--declaration"]);
        }
        words.extend(["--pretty", "false", "--project", &project]);
        let output = jail.run(&settings.job(Tool::Node, &words, copy))?;
        match errors::parse(&output) {
            Ok(found) => all.extend(found),
            Err(failure) => {
                let detail = format!("{side}, for {name}: {failure}");
                let has_stopped_early = matches!(failure, TscFailure::StoppedEarly(_));
                return Ok(Err(Unchecked { detail, log: output.tail(), has_stopped_early }));
            }
        }
    }
    Ok(Ok(Vec::from_iter(all)))
}

/// Checks the copies from before and after a change, and sorts the errors into new, old and fixed ones.
pub fn compare(jail: &Jail, settings: &Settings, configs: &[Config], sides: [&Path; 2]) -> io::Result<Answer> {
    let [before, after] = sides;
    let mut new = match check_side(jail, settings, configs, after, "after the change")? {
        Ok(new) => new,
        Err(Unchecked { detail, log, .. }) => return Ok(Answer::new(Status::Failed, detail, log)),
    };
    let mut warnings = Vec::new();
    let mut old = match check_side(jail, settings, configs, before, "before the change")? {
        Ok(old) => old,
        // The change may be the repair of a syntax error.
        Err(Unchecked { detail, has_stopped_early: true, .. }) => {
            warnings.push(format!("{detail}, so every error counts as new"));
            Vec::new()
        }
        Err(Unchecked { detail, log, .. }) => return Ok(Answer::new(Status::Failed, detail, log)),
    };
    let errors_after = new.len();
    let read = |copy: &Path, file: &str| {
        let bytes = store::read(&copy.join(&path::join("/", file)[1..]), limits::DESCRIBE_BYTES).ok()?;
        Some(text::decode(&bytes).into_owned())
    };
    errors::remove_common(&mut old, &mut new, |file| sides.map(|copy| read(copy, file)));
    let (old_errors, fixed_errors) = (errors_after - new.len(), old.len());
    let detail = format!("{}, {old_errors} old, {fixed_errors} fixed", text::count(new.len(), "new error"));
    let status = if new.is_empty() { Status::Passed } else { Status::Failed };
    Ok(Answer { new_errors: new, old_errors, fixed_errors, warnings, ..Answer::new(status, detail, String::new()) })
}

/// Returns a tracked lockfile in or above the rooted `folder` that differs between two checkouts, if there is one.
fn changed_lockfile(folder: &str, tracked: &BTreeSet<String>, checkouts: [&Path; 2]) -> Option<String> {
    let names = lockfile::NAMES.iter().flat_map(|names| *names);
    let mut files = names.flat_map(|name| path::ancestors(folder).map(move |above| path::child(above, name)));
    let read = |checkout: &Path, file: &str| store::read(&checkout.join(&file[1..]), limits::LOCKFILE_BYTES).ok();
    files.find(|file| tracked.contains(file) && read(checkouts[0], file) != read(checkouts[1], file))
}

/// Says how to install the dependencies of a file, with the package manager of the nearest lockfile.
fn install_advice(repo: &Repo, file: &str) -> String {
    // A lockfile of npm beside that of another manager is mostly a leftover.
    let names = lockfile::NAMES.iter().rev().flat_map(|names| *names).chain(&["pnpm-workspace.yaml"]);
    let mut candidates =
        path::ancestors(path::parent(file)).flat_map(|folder| names.clone().map(move |name| path::child(folder, name)));
    let Some(found) = candidates.find(|file| repo.tree.file(file).is_some()) else {
        return "run `npm install --ignore-scripts` first".to_owned();
    };
    let is_berry = || {
        store::read(&repo.root.join(&found[1..]), limits::LOCKFILE_BYTES)
            .is_ok_and(|bytes| lockfile::is_berry(&text::decode(&bytes)))
    };
    let command = match path::name(&found) {
        "pnpm-lock.yaml" | "pnpm-workspace.yaml" => "pnpm install --frozen-lockfile --ignore-scripts",
        "yarn.lock" if is_berry() => "YARN_NODE_LINKER=node-modules yarn install --immutable --mode=skip-build",
        "yarn.lock" => "yarn install --frozen-lockfile --ignore-scripts",
        "bun.lock" | "bun.lockb" => "bun install --frozen-lockfile --ignore-scripts",
        _ => "npm ci --ignore-scripts",
    };
    format!("run `{command}` in {} first", repo.root.join(&path::parent(&found)[1..]).display())
}

/// Compares the working files of a folder with a commit. `named` holds the values of `--project`.
/// There is no network, so both sides get the installed and the ignored files of the working folder.
pub fn against(folder: &Path, reference: &str, named: &[String], settings: &Settings) -> io::Result<Answer> {
    let unread = |error: io::Error| io::Error::other(format!("cannot check {}: {error}", folder.display()));
    let real = folder.canonicalize().map_err(unread)?;
    let top = jail::top_of(&real).unwrap_or(&real);
    let jail = Jail::new(top)?;
    let repo = Repo::new(Scanner::new(Options::default())?.list(top).map_err(unread)?, top, &[]);
    let inner = path::from_relative(real.strip_prefix(top).unwrap_or(&real));
    let configs = configs::choose(&repo, &inner, named)?;
    if let Some(why) = nothing_to_check(&repo, &inner, &configs, top) {
        return Ok(Answer::new(Status::NotApplicable, why, String::new()));
    }

    let (before, after) = (jail.place("before"), jail.place("after"));
    let is_read_by_tsc = |file: &str| {
        matches!(path::extension(file), "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" | "json")
            || path::name(file).starts_with("tsc")
            || repo.tree.folder(file).is_some()
    };
    repo.tree.copy_to(&after, is_read_by_tsc)?;
    let (commit, tracked) = jail::check_out(&real, reference, &before).map_err(unread)?;
    if let Some(config) = configs.iter().find(|config| config.compiler(&after).is_none()) {
        let name = path::relative(&config.file);
        let message = format!("no typescript is installed for {name}; {}", install_advice(&repo, &config.file));
        return Err(io::Error::other(message));
    }
    if !settings.may_run(&jail)? {
        return Err(io::Error::other(format!("tsc is refused: {REFUSAL}")));
    }
    let changed_lockfile = changed_lockfile(&inner, &tracked, [top, &before]);
    let is_ignored = |file: &str| !repo.is_source(file) && !tracked.contains(file) && repo.tree.folder(file).is_none();
    repo.tree.copy_to(&before, |file| is_read_by_tsc(file) && (path::is_installed(file) || is_ignored(file)))?;

    let mut answer = compare(&jail, settings, &configs, [&before, &after])?;
    if let Some(file) = changed_lockfile
        && answer.old_errors > 0
    {
        let effect = "both sides use what is installed, so an error that an upgrade brings counts as old";
        answer.warnings.push(format!("{} differs from the base, but {effect}", path::relative(&file)));
    }
    Ok(Answer { base: Some(commit), ..answer })
}

/// Reads a fuzz target's text as the output of tsc.
#[cfg(feature = "fuzzing")]
pub fn fuzz(text: &str) {
    use crate::repo::jail::{End, ProcessOutput};
    let _ = errors::parse(&ProcessOutput { end: End::Exit(2), log: text.to_owned(), is_cut: false });
}
