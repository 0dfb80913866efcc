//! The engine for OpenRewrite. It runs a recipe of the user's own `@openrewrite/rewrite` on the repository's code.
//!
//! `driver.cjs` runs in the jail on a copy of its own, and answers with the new text of each file. Only those texts reach the
//! working copy, so nothing else that a recipe writes can end up in the patch.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::npm::{self, Connection, Project};
use super::verify::{REFUSAL, Settings};
use super::{Outcome, Reason, ReasonCode, Recipe, Report, WorkingCopy, apply_first};
use crate::js::Dialect;
use crate::limits;
use crate::repo::jail::Tool;
use crate::support::{path, store, text};

const PACKAGE: &str = "@openrewrite/rewrite";
/// The folder in the driver's copy that holds the driver, its request and its answer.
const EXCHANGE: &str = ".node-scan";

/// Where OpenRewrite is installed.
pub struct Installation {
    /// The folder whose `node_modules` has it. The default is the repository.
    pub folder: Option<PathBuf>,
    /// Other packages there that have recipes.
    pub packages: Vec<String>,
}

/// The arguments of `fix rewrite`.
pub struct Request {
    /// The name of a recipe, or its last parts if no other name ends in them.
    pub recipe: String,
    pub options: BTreeMap<String, String>,
    pub installation: Installation,
    pub connection: Connection,
}

/// A recipe that can be run.
#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub name: String,
    pub title: String,
    pub options: Vec<RecipeOption>,
}

#[derive(Serialize, Deserialize)]
pub struct RecipeOption {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub required: bool,
}

/// What the driver is asked. Without a recipe, it lists them.
#[derive(Serialize)]
struct Question<'q> {
    from: &'q Path,
    packages: &'q [String],
    recipe: Option<&'q str>,
    options: &'q BTreeMap<String, String>,
    files: Vec<&'q str>,
}

#[derive(Deserialize)]
struct Listing {
    recipes: Vec<Listed>,
}

#[derive(Deserialize)]
struct Run {
    changes: Vec<Change>,
    unparsed: Vec<String>,
}

/// A file's path before and after the recipe, and its new text.
#[derive(Deserialize)]
struct Change {
    before: Option<String>,
    after: Option<String>,
    text: Option<String>,
}

/// OpenRewrite, ready to run in the jail.
struct Driver<'d> {
    settings: &'d Settings,
    from: PathBuf,
    packages: &'d [String],
    /// The folder of the driver's copy.
    work: PathBuf,
}

impl<'d> Driver<'d> {
    fn new(copy: &WorkingCopy, installation: &'d Installation, settings: &'d Settings) -> io::Result<Self> {
        let named = installation.folder.as_ref().unwrap_or(&copy.repo.root);
        let real = named.canonicalize().unwrap_or_else(|_| named.clone());
        let Some(from) = real.ancestors().find(|folder| folder.join("node_modules").join(PACKAGE).is_dir()) else {
            let cure = format!(
                "run `npm install --ignore-scripts {PACKAGE}` there, or in another folder that you name with --from"
            );
            return Err(io::Error::other(format!("{PACKAGE} is not installed in {}; {cure}", named.display())));
        };
        if !settings.may_run(&copy.jail)? {
            return Err(io::Error::other(format!("OpenRewrite is refused: {REFUSAL}")));
        }
        copy.jail.show(&from.join("node_modules"));
        let work = store::Folder::create(&copy.jail.place("rewrite"), &[EXCHANGE])?;
        work.write(&format!("{EXCHANGE}/driver.cjs"), include_bytes!("driver.cjs"))?;
        Ok(Self { settings, from: from.to_owned(), packages: &installation.packages, work: work.path().to_owned() })
    }

    fn ask<T: DeserializeOwned>(
        &self,
        copy: &WorkingCopy,
        recipe: Option<&str>,
        options: &BTreeMap<String, String>,
        files: Vec<&str>,
    ) -> io::Result<T> {
        let exchange = store::Folder::create(&self.work.join(EXCHANGE), &[])?;
        let question = Question { from: &self.from, packages: self.packages, recipe, options, files };
        exchange.write("request.json", text::json(&question).as_bytes())?;
        exchange.remove("answer.json")?;
        let output = copy.jail.run(&self.settings.job(
            Tool::Node,
            &[&format!("{EXCHANGE}/driver.cjs"), EXCHANGE],
            &self.work,
        ))?;
        let answer = exchange.read("answer.json", limits::SCAN_BYTES).filter(|_| output.passed());
        answer.and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or_else(|| {
            let log = output.tail();
            let said = log.lines().find(|line| {
                line.split(':').next().is_some_and(|kind| kind.contains("Error") && !kind.contains("throw"))
            });
            io::Error::other(format!(
                "OpenRewrite {}: {}",
                output.end,
                text::truncate(said.unwrap_or("it gave no answer"), 400)
            ))
        })
    }

    fn recipes(&self, copy: &WorkingCopy) -> io::Result<Vec<Listed>> {
        let Listing { mut recipes } = self.ask(copy, None, &BTreeMap::new(), Vec::new())?;
        recipes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(recipes)
    }
}

/// One recipe of OpenRewrite, with its options.
struct OpenRewrite<'o> {
    driver: Driver<'o>,
    name: String,
    options: &'o BTreeMap<String, String>,
    /// The code files that it gets, from the repository's root.
    files: Vec<&'o str>,
}

impl Recipe for OpenRewrite<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn precedence(&self) -> u32 {
        50
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        !self.files.is_empty()
    }

    fn apply(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        let (work, repo) = (&self.driver.work, &copy.repo);
        repo.tree.copy_to(work, |file| repo.is_source(file) && path::extension(file) == "json")?;
        for file in &self.files {
            let folder = store::Folder::create(store::folder_of(&work.join(file)), &[])?;
            folder.write(path::name(file), text::decode(&copy.read(file)?).as_bytes())?;
        }
        // The types of the installed packages tell a recipe what a name refers to.
        let installed = copy.repo.root.join("node_modules");
        if installed.is_dir() {
            copy.jail.show(&installed);
            store::link(&work.join("node_modules"), &installed)?;
        }
        let Run { changes, unparsed } = self.driver.ask(copy, Some(&self.name), self.options, self.files.clone())?;
        let mut notes: Vec<_> =
            unparsed.iter().map(|file| format!("OpenRewrite cannot parse {file}, so it stays as it is")).collect();
        let mut files = Vec::new();
        for Change { before, after, text: new } in changes {
            let (Some(file), Some(new)) =
                (after.clone().filter(|after| before.as_ref().is_none_or(|before| before == after)), new)
            else {
                let file = before.unwrap_or_default();
                return Err(io::Error::other(format!("the recipe removes or renames {file}, which a fix cannot do")));
            };
            let is_allowed = if before.is_some() { self.files.contains(&&*file) } else { is_free(copy, &file) };
            if !is_allowed {
                return Err(io::Error::other(format!("the recipe writes {file}, which it was not given")));
            }
            let old = if before.is_some() { copy.read(&file)? } else { Vec::new() };
            let bytes = text::splice(&old, 0..text::decode(&old).len(), &new);
            if bytes != old {
                store::Folder::create(store::folder_of(&copy.folder().join(&file)), &[])?;
                copy.write(&file, &bytes)?;
                files.push(file);
            }
        }
        if files.is_empty() {
            notes.insert(
                0,
                format!("the recipe changes none of {}", text::count(self.files.len() - unparsed.len(), "file")),
            );
            return Ok(Reason::new(ReasonCode::NotAffected, notes.join("; ")).into());
        }
        files.sort();
        Ok(Outcome::Applied { files, notes })
    }
}

/// Returns whether a recipe may make a new file at this path: inside the repository, and not among the files of tools.
fn is_free(copy: &WorkingCopy, file: &str) -> bool {
    let is_plain = file.split('/').all(|name| !matches!(name, "" | "." | ".." | ".git" | "node_modules"));
    is_plain && matches!(copy.original(file, limits::CODE_BYTES), Ok(None))
}

/// Returns the recipe that a request names, provided that the options are those that it takes.
fn choose(recipes: Vec<Listed>, request: &Request) -> io::Result<String> {
    let is_named =
        |listed: &Listed| listed.name == request.recipe || listed.name.ends_with(&format!(".{}", request.recipe));
    let named: Vec<_> = recipes.into_iter().filter(is_named).collect();
    let [Listed { name, options, .. }] = &named[..] else {
        let cause = if named.is_empty() { "there is no recipe" } else { "several recipes are named" };
        return Err(io::Error::other(format!(
            "{cause} {}; `node-scan fix rewrite --list` shows them all",
            request.recipe
        )));
    };
    if let Some(unknown) = request.options.keys().find(|given| options.iter().all(|option| option.name != **given)) {
        let names: Vec<_> = options.iter().map(|option| option.name.as_str()).collect();
        let takes = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        return Err(io::Error::other(format!("{name} has no option {unknown}; it takes {takes}")));
    }
    if let Some(missing) = options.iter().find(|option| option.required && !request.options.contains_key(&option.name))
    {
        return Err(io::Error::other(format!(
            "{name} needs --option {}=<value>: {}",
            missing.name, missing.description
        )));
    }
    Ok(name.clone())
}

/// Returns the recipes that are installed, sorted by name.
pub fn list(repository: &Path, installation: &Installation, settings: &Settings) -> io::Result<Vec<Listed>> {
    let copy = WorkingCopy::empty(repository)?;
    Driver::new(&copy, installation, settings)?.recipes(&copy)
}

/// Runs a recipe on a copy of the repository, and verifies the change if `verifies` is set. The repository is not written.
pub fn fix(repository: &Path, request: &Request, settings: &Settings, verifies: bool) -> io::Result<Report> {
    let mut copy = WorkingCopy::empty(repository)?;
    let driver = Driver::new(&copy, &request.installation, settings)?;
    let name = choose(driver.recipes(&copy)?, request)?;
    let mut project = None;
    if verifies {
        match Project::read(&mut copy, request.connection.clone(), settings.seconds)? {
            Ok(read) => project = Some(read),
            Err(reason) => return Ok(Report::not_applicable(reason, Vec::new())),
        }
    } else {
        copy.fill(|file| Dialect::of(file).is_some())?;
    }
    let (mut files, mut warnings) = (Vec::new(), Vec::new());
    let is_code = |file: &&String| Dialect::of(file).is_some() && !file.contains(".min.");
    for file in copy.repo.sources().iter().filter(is_code).map(|file| file[1..].to_owned()).collect::<Vec<_>>() {
        match copy
            .snapshot(&file, limits::DESCRIBE_BYTES)
            .and_then(|bytes| super::copy::check_editable(&file, &bytes.unwrap_or_default()))
        {
            Ok(()) => files.push(file),
            Err(error) => warnings.push(format!("left out: {error}")),
        }
    }
    (settings.announce)(&format!("running {name} on {}", text::count(files.len(), "file")));
    let recipe =
        OpenRewrite { driver, name, options: &request.options, files: files.iter().map(String::as_str).collect() };
    let mut report = Report::new(&copy, apply_first(&[&recipe], &copy)?, warnings)?;
    if let Some(project) = project.filter(|_| report.patch.is_some()) {
        report.verification = Some(npm::verify_code(&project, &copy, settings)?);
    }
    copy.jail.check_interrupt()?;
    Ok(report)
}
