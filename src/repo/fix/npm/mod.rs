//! The engine for npm's packages. It moves a package to a version that is not affected, under npm, pnpm or Yarn.
//!
//! It reads the `project`, makes a `plan` of the versions to go to, and lets one of the `recipes` edit the manifests.
//! The real package manager then writes the lockfile (`relock`), and `verify` checks the result on request. `audit` does
//! that for one package after another.

pub mod audit;
mod client;
mod declarations;
mod edit;
mod lockfile;
mod manager;
mod plan;
mod project;
mod recipes;
mod registry;
mod relock;
mod settings;
mod verify;
mod wanted;
mod yarn;

use std::io;
use std::path::Path;

pub use client::Connection;
pub(super) use project::Project;
pub use wanted::Wanted;

use super::verify::{Settings, Signal, Status, TYPES, Verification};
use super::{Outcome, Report, WorkingCopy};
use crate::formats::manifest::naming;
use crate::repo::jail::Isolation;
use plan::Plan;

/// The arguments of `fix npm`.
pub struct Request {
    pub package: String,
    pub wanted: Wanted,
    pub allow_major: bool,
    pub connection: Connection,
}

/// Chooses the versions of a plan and applies it to the copy. Returns the name and the outcome of the recipe.
fn upgrade(plan: &mut Plan, copy: &WorkingCopy) -> io::Result<(Option<String>, Outcome)> {
    let client = &plan.project.client;
    let chosen = plan.choose_versions(&copy.jail).and_then(|refusal| match refusal {
        Some(reason) => Ok((None, reason.into())),
        None => recipes::apply(plan, copy),
    });
    chosen.map_err(|error| project::explain(client, error))
}

/// Returns the warning for a host that has no sandbox.
fn isolation_warning(copy: &WorkingCopy) -> io::Result<Option<String>> {
    let warning = "this host cannot isolate a program, so the package manager ran with the host's files in reach";
    Ok((copy.jail.isolation()? == Isolation::None).then(|| warning.to_owned()))
}

/// Verifies a change that leaves the dependencies as they are.
pub(super) fn verify_code(project: &Project, copy: &WorkingCopy, settings: &Settings) -> io::Result<Verification> {
    let lockfile = Signal::not_applicable("lockfile", "only code changes");
    let verification = verify::change(project, &project.lockfile.text, lockfile, copy, settings)?;
    let checks_code =
        |signal: &Signal| matches!(signal.name, "build" | "tests" | TYPES) && signal.status != Status::NotApplicable;
    let unverified =
        (!verification.signals.iter().any(checks_code)).then_some("there is no build, test or type check to run");
    Ok(Verification { unverified, ..verification })
}

/// Makes the change on a copy of the repository, and verifies it if `verifies` is set. The repository is not written.
pub fn fix(repository: &Path, request: Request, settings: &Settings, verifies: bool) -> io::Result<Report> {
    let Request { package, wanted, allow_major, connection } = request;
    if !naming::is_name(&package) {
        return Err(io::Error::other(format!("\"{package}\" is no package's name; give the version with --to")));
    }
    let mut copy = WorkingCopy::empty(repository)?;
    let project = match Project::read(&mut copy, connection, settings.seconds)? {
        Ok(project) => project,
        Err(reason) => return Ok(Report::not_applicable(reason, Vec::new())),
    };
    let (mut plan, mut warnings) = (Plan::new(&project, &package, &wanted, allow_major), project.warnings());
    for (index, version) in project.lockfile.copies(&package) {
        if plan.spares_later && wanted.is_later_major(&version) {
            warnings.push(format!("{} is a later major release, and stays", project.lockfile.describe(index)));
        }
    }
    if verifies {
        (settings.announce)(&format!("choosing a version of {package}, and writing the lockfile"));
    }
    let chosen = upgrade(&mut plan, &copy)?;
    if chosen.0.is_some() {
        warnings.extend(isolation_warning(&copy)?);
    }
    let mut report = Report::new(&copy, chosen, warnings)?;
    if verifies && report.patch.is_some() {
        let lockfile = plan.lockfile_signal(&copy)?;
        report.verification = Some(verify::change(&project, &project.lockfile.text, lockfile, &copy, settings)?);
    }
    copy.jail.check_interrupt()?;
    Ok(report)
}

/// Reads a fuzz target's text as a manifest and as settings to edit, a range, a lockfile and an `.npmrc`.
#[cfg(feature = "fuzzing")]
pub fn fuzz(text: &str, version: &node_semver::Version) {
    let _ = edit::set(text.as_bytes(), &["overrides", "a", "b"], &edit::restyled(text, version));
    let _ = edit::set_in_yaml(text.as_bytes(), &["overrides", "a"], "^1");
    let _ = lockfile::Lockfile::read("package-lock.json", text.as_bytes(), None);
    let _ = settings::Filter { is_trusted: false, ignored: Vec::new() }.lines(settings::NPMRC, text);
    let _ = yarn::Entry::parse(text).and_then(|entry| entry.version_of("a"));
}
