//! The engine for npm. It moves a package to a version that is not affected.
//!
//! It reads the `project`, makes a `plan` of the versions to go to, and lets one of the `recipes` edit the manifests.
//! The real npm then writes the lockfile (`relock`), and `verify` checks the result on request.

mod client;
mod edit;
mod lockfile;
mod plan;
mod project;
mod recipes;
mod relock;
mod verify;
mod wanted;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

pub use wanted::Wanted;

use super::verify::Settings;
use super::{Report, WorkingCopy};
use crate::formats::manifest::naming;
use crate::limits;
use crate::record::Code;
use crate::repo::jail::Isolation;
use crate::support::text;
use client::Client;
use plan::Plan;
use project::Project;

/// The arguments of `fix npm`.
pub struct Request {
    pub package: String,
    pub wanted: Wanted,
    pub allow_major: bool,
    pub registry: Option<String>,
    pub trust_npmrc: bool,
}

/// Returns the text of the repository's `.npmrc`, which is empty if there is none.
fn read_npmrc(copy: &WorkingCopy) -> io::Result<String> {
    let Some(file) = copy.repo.tree.file("/.npmrc") else { return Ok(String::new()) };
    match copy.repo.tree.read(file, limits::FIX_MANIFEST_BYTES, Code::FileTooLarge) {
        Ok(bytes) => Ok(text::decode(&bytes).into_owned()),
        Err(problem) => Err(io::Error::other(format!("cannot read .npmrc: {}", problem.message))),
    }
}

/// Returns the warnings about the project that are known before any version is chosen.
fn warnings(Plan { package, wanted, client, project, spares_later, .. }: &Plan) -> Vec<String> {
    let mut warnings = Vec::new();
    if !client.ignored.is_empty() {
        let keys = client.ignored.join(", ");
        warnings.push(format!("the repository's .npmrc may not set {keys}; --trust-npmrc allows it"));
    }
    for (copy, version) in project.lockfile.copies(package) {
        if *spares_later && wanted.is_later_major(&version) {
            let folder = project.lockfile.folder(copy);
            warnings.push(format!("{package}@{version} at {folder} is a later major release, and stays"));
        }
    }
    if project.lock_bytes.is_none() {
        warnings.push("there is no lockfile, so what an install would choose today stands in for it".to_owned());
    }
    if let Some(name) = project.stale_dependency() {
        warnings.push(format!("the lockfile does not match package.json for {name}, so npm changes that too"));
    }
    warnings
}

/// Makes the change on a copy of the repository, and verifies it if `verifies` is set. The repository is not written.
pub fn fix(repository: &Path, request: Request, settings: &Settings, verifies: bool) -> io::Result<Report> {
    let Request { package, wanted, allow_major, registry, trust_npmrc } = request;
    if !naming::is_name(&package) {
        return Err(io::Error::other(format!("\"{package}\" is no package's name; give the version with --to")));
    }
    let mut copy = WorkingCopy::empty(repository)?;
    let client = Client::new(&read_npmrc(&copy)?, trust_npmrc, registry.as_deref(), settings.seconds);
    // After an error the user sees no warnings, yet a setting that was left out may be why npm failed.
    let ignored = client.ignored.join(", ");
    let explain = |error: io::Error| {
        if ignored.is_empty() || !error.to_string().starts_with("npm ") {
            return error;
        }
        io::Error::other(format!("{error} (.npmrc may set {ignored} only with --trust-npmrc)"))
    };
    let project = match Project::read(&mut copy, &client).map_err(explain)? {
        Ok(project) => project,
        Err(reason) => return Ok(Report::not_applicable(reason, Vec::new())),
    };

    let spares_later = project.lockfile.copies(&package).any(|(_, version)| !wanted.is_later_major(&version));
    let mut plan = Plan { package, wanted, allow_major, client, project, spares_later, moves: BTreeMap::new() };
    let mut warnings = warnings(&plan);
    if let Some(reason) = plan.choose_versions(&copy.jail).map_err(explain)? {
        return Ok(Report::not_applicable(reason, warnings));
    }
    if copy.jail.isolation()? == Isolation::None {
        warnings.push("this host cannot isolate a program, so npm ran with the host's files in reach".into());
    }
    let chosen = recipes::apply(&plan, &copy).map_err(explain)?;
    let mut report = Report::new(&copy, chosen, warnings)?;

    if verifies && report.patch.is_some() {
        report.verification = Some(verify::upgrade(&plan, &copy, settings)?);
    }
    copy.jail.check_interrupt()?;
    Ok(report)
}

/// Reads a fuzz target's text as a manifest to edit, a range, a lockfile and an `.npmrc`.
#[cfg(feature = "fuzzing")]
pub fn fuzz(text: &str, version: &node_semver::Version) {
    let _ = edit::set(text.as_bytes(), &["overrides", "a", "b"], &edit::restyled(text, version));
    let _ = lockfile::Lockfile::read("package-lock.json", text.as_bytes());
    let _ = client::Client::new(text, false, None, 1);
}
