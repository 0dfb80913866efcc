//! The project's own tsc on two sides of a change. Only new errors fail.

mod errors;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::verify::{REFUSAL, Settings, Status};
use crate::formats::document::Placed;
use crate::formats::lockfile;
use crate::limits;
use crate::record::Code;
use crate::repo::checkout::Repo;
use crate::repo::jail::{self, Jail, Tool};
use crate::scan::{Options, Scanner};
use crate::support::{path, store, text};
use errors::TypeError;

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
        Self {
            status,
            detail: detail.into(),
            base: None,
            new_errors: Vec::new(),
            old_errors: 0,
            fixed_errors: 0,
            warnings: Vec::new(),
            log,
        }
    }

    pub fn lines(&self) -> String {
        self.new_errors.iter().map(|error| format!("{error}\n")).collect::<String>() + &self.log
    }
}

pub struct Config {
    file: String,
    /// Another refers to it, and sees it only through the declarations that it emits.
    is_needed: bool,
}

/// The `tsconfig.json` of a folder and of each project under it, with those that they refer to.
/// One that only refers to others would check nothing.
pub fn configs(repo: &Repo, folder: &str) -> Vec<Config> {
    let folders = repo.projects().map(|project| project.folder).filter(|own| {
        repo.layout().workspaces.contains(*own) || repo.tree.file(&path::child(folder, "tsconfig.json")).is_none()
    });
    let folders = folders.filter(|own| path::below(folder, own).is_some()).chain([folder]);
    with_references(repo, folders.map(|own| path::child(own, "tsconfig.json")).collect())
}

/// Each after those that it refers to.
fn with_references(repo: &Repo, starts: Vec<String>) -> Vec<Config> {
    fn visit(repo: &Repo, config: &str, seen: &mut BTreeSet<String>, all: &mut Vec<Config>) {
        let Some(file) = repo.tree.file(config).filter(|_| seen.insert(config.to_owned())) else { return };
        let read = repo
            .tree
            .read(file, limits::MANIFEST_BYTES, Code::FileTooLarge)
            .and_then(|bytes| Placed::json(&text::decode(&bytes), Code::ManifestInvalid));
        let listed = |key| read.as_ref().ok().and_then(|root| root.get(key)).map(Placed::items);
        let references = listed("references").unwrap_or_default().iter().filter_map(|it| it.get("path")?.text());
        let references: Vec<_> = references.map(|to| config_at(repo, path::join(path::parent(config), to))).collect();
        references.iter().for_each(|to| visit(repo, to, seen, all));
        if !listed("files").is_some_and(<[_]>::is_empty)
            || listed("include").is_some_and(|it| !it.is_empty())
            || references.is_empty()
        {
            all.iter_mut().for_each(|earlier| earlier.is_needed |= references.contains(&earlier.file));
            all.push(Config { file: config.to_owned(), is_needed: false });
        }
    }
    let (mut seen, mut all) = (BTreeSet::new(), Vec::new());
    starts.iter().for_each(|config| visit(repo, config, &mut seen, &mut all));
    all
}

fn config_at(repo: &Repo, place: String) -> String {
    if repo.tree.file(&place).is_some() { place } else { path::child(&place, "tsconfig.json") }
}

/// The nearest installed compiler, as a path from the copy's root.
fn compiler(copy: &Path, config: &str) -> Option<String> {
    let places = path::ancestors(path::parent(config))
        .map(|folder| format!(".{}", path::child(folder, "node_modules/typescript/bin/tsc")));
    places.into_iter().find(|tsc| copy.join(tsc).is_file())
}

/// Why there is no TypeScript to check.
pub fn absence(repo: &Repo, folder: &str, configs: &[Config], installed: &Path) -> Option<&'static str> {
    let projects =
        repo.projects().filter(|it| path::below(folder, it.folder).or(path::below(it.folder, folder)).is_some());
    let is_declared = projects
        .filter_map(|project| project.manifest)
        .flat_map(|manifest| &manifest.dependencies)
        .any(|dependency| dependency.name == "typescript");
    match () {
        () if configs.is_empty() => Some("there is no tsconfig.json"),
        () if !is_declared && configs.iter().all(|config| compiler(installed, &config.file).is_none()) => {
            Some("the project does not depend on typescript")
        }
        () => None,
    }
}

fn errors_of(
    jail: &Jail,
    settings: &Settings,
    configs: &[Config],
    copy: &Path,
    side: &str,
) -> io::Result<Result<Vec<TypeError>, Answer>> {
    let mut all = BTreeSet::new();
    for Config { file: config, is_needed } in configs.iter().filter(|config| copy.join(&config.file[1..]).is_file()) {
        let name = path::relative(config);
        let Some(tsc) = compiler(copy, config) else {
            return Ok(Err(Answer::new(
                Status::Failed,
                format!("{side}, no typescript is installed for {name}"),
                String::new(),
            )));
        };
        let mode = if *is_needed {
            "--noEmit false --noEmitOnError false --emitDeclarationOnly --declaration"
        } else {
            "--noEmit"
        };
        let project = format!(".{config}");
        let words: Vec<_> =
            [&*tsc].into_iter().chain(mode.split(' ')).chain(["--pretty", "false", "--project", &project]).collect();
        let ran = jail.run(&settings.job(Tool::Node, &words, copy, "/"))?;
        match errors::of(&ran) {
            Ok(found) => all.extend(found),
            Err(why) => return Ok(Err(Answer::new(Status::Failed, format!("{side}, for {name}: {why}"), ran.tail()))),
        }
    }
    Ok(Ok(all.into_iter().collect()))
}

pub fn compare(
    jail: &Jail,
    settings: &Settings,
    configs: &[Config],
    before: &Path,
    after: &Path,
) -> io::Result<Answer> {
    let (mut new, mut warnings) = match errors_of(jail, settings, configs, after, "after the change")? {
        Ok(new) => (new, Vec::new()),
        Err(answer) => return Ok(answer),
    };
    let mut old = match errors_of(jail, settings, configs, before, "before the change")? {
        Ok(old) => old,
        // A change may be the repair of a syntax error.
        Err(answer) if answer.detail.contains("tsc stopped before") => {
            warnings.push(format!("{}, so every error counts as new", answer.detail));
            Vec::new()
        }
        Err(answer) => return Ok(answer),
    };
    let all = new.len();
    let read = |copy: &Path, file: &str| {
        store::read(&copy.join(&path::join("/", file)[1..]), limits::DESCRIBE_BYTES)
            .ok()
            .map(|bytes| text::decode(&bytes).into_owned())
    };
    errors::strike(&mut old, &mut new, |file| [before, after].map(|copy| read(copy, file)));
    let (old_errors, fixed_errors) = (all - new.len(), old.len());
    let detail = format!("{}, {old_errors} old, {fixed_errors} fixed", text::count(new.len(), "new error"));
    let status = if new.is_empty() { Status::Passed } else { Status::Failed };
    Ok(Answer { new_errors: new, old_errors, fixed_errors, warnings, ..Answer::new(status, detail, String::new()) })
}

/// The working folder against a commit. Both get what is installed or ignored there, as there is no network.
pub fn against(folder: &Path, reference: &str, named: &[String], settings: &Settings) -> io::Result<Answer> {
    let unread = |error: io::Error| io::Error::other(format!("cannot check {}: {error}", folder.display()));
    let real = folder.canonicalize().map_err(unread)?;
    let top = jail::top_of(&real).unwrap_or(&real);
    let (jail, repo) =
        (Jail::new(top)?, Repo::new(Scanner::new(Options::default())?.open(top).map_err(unread)?, top, &[]));
    let inner = path::of_inner(real.strip_prefix(top).unwrap_or(&real));
    let given: Vec<_> = named.iter().map(|name| config_at(&repo, path::join(&inner, name))).collect();
    if let Some(missing) = given.iter().find(|config| repo.tree.file(config).is_none()) {
        return Err(io::Error::other(format!("there is no {}; check --project", path::relative(missing))));
    }
    // As tsc does, it looks upwards from a folder that has none.
    let nearest = || {
        path::ancestors(&inner)
            .map(|above| path::child(above, "tsconfig.json"))
            .find(|config| repo.tree.file(config).is_some())
    };
    let found = || {
        Some(configs(&repo, &inner))
            .filter(|all| !all.is_empty())
            .unwrap_or_else(|| with_references(&repo, nearest().into_iter().collect()))
    };
    let configs = if given.is_empty() { found() } else { with_references(&repo, given) };
    if let Some(why) = absence(&repo, &inner, &configs, top) {
        return Ok(Answer::new(Status::NotApplicable, why, String::new()));
    }
    let (before, after) = (jail.place("before"), jail.place("after"));
    let is_read = |file: &str| {
        matches!(path::extension(file), "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" | "json")
            || path::name(file).starts_with("tsc")
            || repo.tree.folder(file).is_some()
    };
    repo.tree.copy_to(&after, is_read)?;
    let (commit, tracked) = jail::check_out(&real, reference, &before).map_err(unread)?;
    if let Some(config) = configs.iter().map(|config| &config.file).find(|config| compiler(&after, config).is_none()) {
        return Err(io::Error::other(format!(
            "no typescript is installed for {}; run `npm ci --ignore-scripts` first",
            path::relative(config)
        )));
    }
    if !settings.may_run(&jail)? {
        return Err(io::Error::other(format!("tsc is refused: {REFUSAL}")));
    }
    let is_changed = |name: &str| {
        store::read(&top.join(name), limits::LOCKFILE_BYTES).ok()
            != store::read(&before.join(name), limits::LOCKFILE_BYTES).ok()
    };
    let locks = lockfile::NAMES
        .iter()
        .flat_map(|names| *names)
        .flat_map(|name| path::ancestors(&inner).map(move |folder| path::child(folder, name)[1..].to_owned()));
    let changed = locks.into_iter().find(|name| tracked.contains(&format!("/{name}")) && is_changed(name));
    repo.tree.copy_to(&before, |file| {
        is_read(file)
            && (path::is_installed(file)
                || !repo.is_source(file) && !tracked.contains(file) && repo.tree.folder(file).is_none())
    })?;
    let mut answer = compare(&jail, settings, &configs, &before, &after)?;
    let unseen = changed.filter(|_| answer.old_errors > 0).map(|name| format!("{name} differs from the base, but both sides use what is installed, so an error that an upgrade brings counts as old"));
    answer.warnings.extend(unseen);
    Ok(Answer { base: Some(commit), ..answer })
}
