//! The signals that must all hold for a change to count as verified.

use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::npm::Client;
use super::{WorkingCopy, typecheck};
use crate::record::vocabulary;
use crate::repo::jail::{Access, Isolation, Jail, Job, Ran, Tool};
use crate::support::text;
use crate::views::{ChangeKind, Diff, Inventory, Look, View};

pub struct Settings {
    /// For each step.
    pub seconds: u64,
    pub allows_unisolated: bool,
    /// The variables that the project's code gets.
    pub variables: Vec<String>,
}

vocabulary! {
    Status {
        Passed = "passed",
        Failed = "failed",
        NotApplicable = "not-applicable",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Signal {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
    pub log: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Verification {
    /// No signal failed.
    pub passed: bool,
    /// Where a program ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isolation: Option<Isolation>,
    pub signals: Vec<Signal>,
}

pub const REFUSAL: &str =
    "it runs the project's code, and this host cannot isolate that; install bubblewrap, or add --allow-unisolated";
const TYPES: &str = "typecheck.typescript";

impl Signal {
    pub fn passed(name: &'static str, detail: impl Into<String>, log: String) -> Self {
        Self { name, status: Status::Passed, detail: detail.into(), log }
    }

    pub fn failed(name: &'static str, detail: impl Into<String>, log: String) -> Self {
        Self { status: Status::Failed, ..Self::passed(name, detail, log) }
    }

    fn not_applicable(name: &'static str, detail: impl Into<String>) -> Self {
        Self { status: Status::NotApplicable, ..Self::passed(name, detail, String::new()) }
    }

    fn of(name: &'static str, command: &str, ran: &Ran) -> Self {
        (if ran.passed() { Self::passed } else { Self::failed })(name, format!("{command} {}", ran.end), ran.tail())
    }
}

impl Verification {
    fn new(isolation: Option<Isolation>, signals: Vec<Signal>) -> Self {
        Self { passed: signals.iter().all(|signal| signal.status != Status::Failed), isolation, signals }
    }
}

impl Settings {
    pub fn may_run(&self, jail: &Jail) -> io::Result<bool> {
        Ok(self.allows_unisolated || jail.isolation()? != Isolation::None)
    }

    pub fn job<'j>(&'j self, tool: Tool, arguments: &[&str], copy: &'j Path, folder: &'j str) -> Job<'j> {
        let arguments = arguments.iter().map(|&word| word.to_owned()).collect();
        Job { tool, arguments, copy, folder, access: Access::Project(&self.variables), seconds: self.seconds }
    }
}

/// A package that is only bundled anew is no gain in itself. One that could not be analysed may hide any.
fn gains(copy: &WorkingCopy, before: &Path) -> io::Result<Signal> {
    let scan = |folder| copy.scanner.open(folder).map(|tree| Inventory::of(&copy.scanner.scan(&tree)));
    let diff = Diff::new(&scan(before)?, &scan(copy.folder())?).map_err(io::Error::other)?;
    let gained: Vec<_> = diff
        .gains
        .iter()
        .filter(|gain| gain.kind != ChangeKind::BundledPackage)
        .map(|gain| format!("{} in {} ({})", gain.subject, gain.package.name, gain.kind))
        .collect();
    let log = diff.text(Look { all: true, ..Look::default() });
    Ok(match (&gained[..], &diff.missing[..]) {
        ([], []) => Signal::passed("diff", "it gains no capability, install script or native code", log),
        ([], [name, ..]) => Signal::failed(
            "diff",
            format!("the new dependency {name} is not installed, so what it gains is not known"),
            log,
        ),
        _ => Signal::failed(
            "diff",
            format!("{}: {}", text::count(gained.len(), "gain"), gained[..gained.len().min(3)].join(", ")),
            log,
        ),
    })
}

/// Installs both sides, and compares them before any of their code runs.
pub fn upgrade(
    copy: &WorkingCopy,
    before: &Path,
    client: &Client,
    lockfile: Signal,
    settings: &Settings,
) -> io::Result<Verification> {
    let (jail, after) = (&copy.jail, copy.folder());
    let install = Signal::of("install", "npm ci --ignore-scripts", &client.install(jail, after)?);
    let is_installed = install.status == Status::Passed;
    let old_install = is_installed.then(|| client.install(jail, before)).transpose()?;
    let (has_both, old_log) =
        (old_install.as_ref().is_some_and(Ran::passed), old_install.map(|ran| ran.tail()).unwrap_or_default());
    let unready = if is_installed {
        "the project as it was does not install, so there is nothing to compare with"
    } else {
        "it did not run, as the install failed"
    };
    let diff = if has_both { gains(copy, before)? } else { Signal::failed("diff", unready, old_log.clone()) };
    let refusal = (!settings.may_run(jail)?).then(|| format!("refused: {REFUSAL}"));
    let root = copy.repo.project_of("/").and_then(|project| project.manifest);
    let workspaces = || {
        copy.repo
            .projects()
            .filter(|project| copy.repo.layout().workspaces.contains(project.folder))
            .filter_map(|project| project.manifest)
    };
    let script =
        |name: &'static str, script: &str, has: fn(&crate::formats::manifest::Manifest) -> bool, old_too: bool| {
            let words = match (root.is_some_and(has), workspaces().any(has)) {
                (true, _) => vec!["run", script],
                (false, true) => vec!["run", script, "--workspaces", "--if-present"],
                _ => return Ok(Signal::not_applicable(name, format!("there is no {script} script"))),
            };
            if let Some(why) = refusal.as_deref().or((!is_installed).then_some(unready)) {
                return Ok(Signal::failed(name, why, String::new()));
            }
            let mut signal = Signal::of(
                name,
                &format!("npm {}", words.join(" ")),
                &jail.run(&settings.job(Tool::Npm, &words, after, "/"))?,
            );
            if has_both && (old_too || signal.status == Status::Failed) {
                let passed = jail.run(&settings.job(Tool::Npm, &words, before, "/"))?.passed();
                signal.detail.extend((signal.status == Status::Failed).then_some(if passed {
                    "; it passes without the change"
                } else {
                    "; it fails without the change too"
                }));
            }
            io::Result::Ok(signal)
        };
    // Types and tests may need what a build writes, on both sides.
    let build = script("build", "build", |manifest| manifest.scripts.get("build").is_some(), true)?;
    let configs = typecheck::configs(&copy.repo, "/");
    let types = match (typecheck::absence(&copy.repo, "/", &configs, after), refusal.as_deref()) {
        (Some(why), _) => Signal::not_applicable(TYPES, why),
        (_, Some(why)) => Signal::failed(TYPES, why, String::new()),
        _ if !has_both => Signal::failed(TYPES, unready, old_log),
        _ => {
            let answer = typecheck::compare(jail, settings, &configs, before, after)?;
            Signal { name: TYPES, status: answer.status, log: answer.lines(), detail: answer.detail }
        }
    };
    let tests = script("tests", "test", |manifest| manifest.test_script().is_some(), false)?;
    Ok(Verification::new(Some(jail.isolation()?), vec![install, build, tests, lockfile, types, diff]))
}

/// No image is built, so only what a scan shows can fail.
pub fn image(faults: &[String]) -> Verification {
    let idle = ["install", "build", "tests", "lockfile", TYPES, "diff"]
        .map(|name| Signal::not_applicable(name, "only a Dockerfile changes, and no image is built"));
    let own = match faults.len() {
        0 => Signal::passed("image", "no addon or command is known to fail on the new image", String::new()),
        count => Signal::failed(
            "image",
            format!("{} on the new image", text::count(count, "doubt")),
            faults.iter().flat_map(|line| [line, "\n"]).collect(),
        ),
    };
    Verification::new(None, idle.into_iter().chain([own]).collect())
}
