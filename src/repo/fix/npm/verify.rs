//! Verifies a change. It installs the project with and without the change, compares the two installs before any of
//! their code runs, and then builds, type-checks and tests the changed one.

use std::io;
use std::path::Path;

use super::manager::Kind;
use super::project::Project;
use crate::formats::manifest::Manifest;
use crate::repo::fix::review::{self, Review};
use crate::repo::fix::verify::{REFUSAL, Settings, Signal, Status, TYPES, Verification};
use crate::repo::fix::{WorkingCopy, typecheck};
use crate::support::{path, store};

const NOT_INSTALLED: &str = "it did not run, as the install failed";
const NO_BASELINE: &str = "the project as it was does not install, so there is nothing to compare with";

/// The two sides of a change, after the attempt to install them.
struct Sides<'s> {
    kind: Kind,
    /// The project with the change.
    copy: &'s WorkingCopy,
    /// The folder of the project without the change.
    before: &'s Path,
    settings: &'s Settings,
    /// Why no code of the project may run, if the host has no sandbox.
    refusal: Option<String>,
    is_installed: bool,
    /// Why the sides cannot be compared, with the log of the install without the change.
    incomparable: Option<(&'static str, String)>,
}

/// Makes a second copy of the project without the change, and runs every check. `old_lock` is the text of the lockfile
/// without the change, and `lockfile` the signal that judges the new one.
pub(in crate::repo::fix) fn change(
    project: &Project,
    old_lock: &str,
    lockfile: Signal,
    copy: &WorkingCopy,
    settings: &Settings,
) -> io::Result<Verification> {
    let (jail, client) = (&copy.jail, &project.client);
    let before = &jail.place("before");
    copy.repo.tree.copy_to(before, |file| !path::is_installed(file))?;
    store::replace(&before.join(project.lock_name), false, |out| out.write_all(old_lock.as_bytes()))?;

    (settings.announce)("installing with the change");
    let (command, output) = client.install(jail, copy.folder())?;
    let install = Signal::of_command("install", command, &output);
    let is_installed = install.status == Status::Passed;
    let incomparable = if is_installed {
        (settings.announce)("installing without the change");
        let (_, old_install) = client.install(jail, before)?;
        if old_install.passed() { None } else { Some((NO_BASELINE, old_install.tail())) }
    } else {
        Some((NOT_INSTALLED, String::new()))
    };
    let refusal = if settings.may_run(jail)? { None } else { Some(format!("refused: {REFUSAL}")) };
    let sides = Sides { kind: client.kind(), copy, before, settings, refusal, is_installed, incomparable };

    let [diff, policy, advisories] = sides.review()?;
    let build = sides.script("build", "build", |manifest| manifest.scripts.get("build").is_some())?;
    let types = sides.types()?;
    let tests = sides.script("tests", "test", |manifest| manifest.test_script().is_some())?;
    Ok(Verification::new(
        Some(jail.isolation()?),
        vec![install, build, tests, lockfile, types, diff, policy, advisories],
    ))
}

impl Sides<'_> {
    /// Returns the signals that come from scans of both installs.
    fn review(&self) -> io::Result<[Signal; 3]> {
        if let Some((why, log)) = &self.incomparable {
            return Ok(
                [review::DIFF, review::POLICY, review::ADVISORIES].map(|name| Signal::failed(name, *why, log.clone()))
            );
        }
        (self.settings.announce)("scanning both installs");
        let review = Review::new(self.copy, self.before)?;
        Ok([review.alerts(self.settings)?, review.policy()?, review.advisories(self.settings)?])
    }

    /// Runs a script of the root, or else of the workspaces, and returns the signal `name` for it.
    fn script(&self, name: &'static str, script: &str, has_script: fn(&Manifest) -> bool) -> io::Result<Signal> {
        let repo = &self.copy.repo;
        let workspaces = repo.projects().filter(|project| repo.layout().workspaces.contains(project.folder));
        let (kind, words) = if repo.project_of("/").and_then(|project| project.manifest).is_some_and(has_script) {
            (self.kind, vec!["run", script])
        } else if workspaces.filter_map(|project| project.manifest).any(has_script) {
            match self.kind {
                Kind::Pnpm => (Kind::Pnpm, vec!["--recursive", "run", script]),
                // Yarn 1 fails on a workspace that lacks the script, and npm reads the same list of workspaces.
                _ => (Kind::Npm, vec!["run", script, "--workspaces", "--if-present"]),
            }
        } else {
            return Ok(Signal::not_applicable(name, format!("there is no {script} script")));
        };
        if let Some(why) = &self.refusal {
            return Ok(Signal::failed(name, why, String::new()));
        }
        if !self.is_installed {
            return Ok(Signal::failed(name, NOT_INSTALLED, String::new()));
        }
        let command = format!("{} {}", kind.program(), words.join(" "));
        let run_in = |folder, side| {
            (self.settings.announce)(&format!("running {command} {side} the change"));
            self.copy.jail.run(&self.settings.job(kind.tool(), &words, folder))
        };
        let mut signal = Signal::of_command(name, &command, &run_in(self.copy.folder(), "with")?);
        let has_failed = signal.status == Status::Failed;
        // The old side is always built too, because its types and tests may need what the build writes.
        if self.incomparable.is_none() && (has_failed || script == "build") {
            let passed_before = run_in(self.before, "without")?.passed();
            if has_failed && passed_before {
                signal.detail += "; it passes without the change";
            } else if has_failed {
                signal.detail += "; it fails without the change too";
            }
        }
        Ok(signal)
    }

    /// Runs tsc on both sides, and fails on new errors.
    fn types(&self) -> io::Result<Signal> {
        let configs = typecheck::configs(&self.copy.repo, "/");
        if let Some(why) = typecheck::nothing_to_check(&self.copy.repo, "/", &configs, self.copy.folder()) {
            return Ok(Signal::not_applicable(TYPES, why));
        }
        if let Some(why) = &self.refusal {
            return Ok(Signal::failed(TYPES, why, String::new()));
        }
        if let Some((why, log)) = &self.incomparable {
            return Ok(Signal::failed(TYPES, *why, log.clone()));
        }
        (self.settings.announce)("checking the types on both sides");
        let answer = typecheck::compare(&self.copy.jail, self.settings, &configs, [self.before, self.copy.folder()])?;
        Ok(Signal { name: TYPES, status: answer.status, log: answer.lines(), detail: answer.detail })
    }
}
