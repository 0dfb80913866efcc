//! `fix audit`: upgrades the packages that an audit has findings for, one after another, on one copy.
//!
//! The project's own dependencies go first, because their new releases often bring new ones of the packages below them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use node_semver::Version;

use super::lockfile::Lockfile;
use super::plan::Plan;
use super::wanted::{Wanted, major_release};
use super::{Connection, Project, isolation_warning, upgrade, verify};
use crate::advisory::{Advisory, Database};
use crate::record::Code;
use crate::repo::fix::report::Finding;
use crate::repo::fix::verify::{Settings, Signal};
use crate::repo::fix::{Outcome, Reason, ReasonCode, Report, WorkingCopy};
use crate::support::path;
use crate::views::{AdvisoryFinding, Audit, Origin};

/// The arguments of `fix audit`.
pub struct Request<'r> {
    /// The findings that fail this audit are fixed.
    pub audit: &'r Audit,
    pub database: &'r Database,
    pub allow_major: bool,
    pub connection: Connection,
}

/// The copies of one major release of a package, which move together.
type Release<'a> = (&'a str, (u64, u64));

/// Returns the release of a finding, or `None` if no lockfile decides its version.
fn release_of(finding: &AdvisoryFinding) -> Option<Release<'_>> {
    let version = Version::parse(finding.package.version.as_ref()?).ok()?;
    (finding.package.origin != Origin::Bundled).then(|| (&*finding.package.name, major_release(&version)))
}

/// Returns the versions of a release in a lockfile.
fn versions(lockfile: &Lockfile, (package, major): Release) -> Vec<Version> {
    lockfile.copies(package).map(|(_, version)| version).filter(|version| major_release(version) == major).collect()
}

/// The upgrades so far.
struct Progress<'p> {
    request: &'p Request<'p>,
    copy: &'p WorkingCopy,
    project: Project,
    /// All advisories about the packages that have findings.
    advisories: Vec<Advisory>,
    files: BTreeSet<String>,
    /// Why an advisory was not fixed, by its release and id.
    refusals: BTreeMap<(Release<'p>, String), Reason>,
}

impl<'p> Progress<'p> {
    fn of_finding(&self, finding: &AdvisoryFinding) -> impl Iterator<Item = &Advisory> {
        let is_named = |advisory: &&Advisory| advisory.id == finding.id || finding.aliases.contains(&advisory.id);
        self.advisories.iter().filter(|advisory| advisory.package == finding.package.name).filter(is_named)
    }

    /// Moves a release past the advisories of some findings, and returns why it cannot, if it cannot.
    fn try_upgrade(&mut self, release: Release, findings: &[&AdvisoryFinding]) -> io::Result<Option<Reason>> {
        let (package, present) = (release.0, versions(&self.project.lockfile, release));
        // The new version must not have an advisory that the present ones lack, either.
        let is_absent = |advisory: &&Advisory| {
            advisory.package == package && !present.iter().any(|version| advisory.affects(version))
        };
        let targets = findings.iter().flat_map(|finding| self.of_finding(finding));
        let wanted = Wanted::Advisories(targets.chain(self.advisories.iter().filter(is_absent)).cloned().collect());
        let mut plan = Plan::new(&self.project, package, &wanted, self.request.allow_major);
        plan.only_release = Some(release.1);
        match upgrade(&mut plan, self.copy)?.1 {
            Outcome::NotApplicable { reason } => Ok(Some(reason)),
            Outcome::Applied { files, .. } => {
                self.project.advance(self.copy, &files)?;
                self.files.extend(files);
                Ok(None)
            }
        }
    }

    /// Fixes the findings of one release together. If that is refused, it fixes those that can be fixed alone.
    fn fix(&mut self, release: Release<'p>, findings: &[&AdvisoryFinding]) -> io::Result<()> {
        let Some(reason) = self.try_upgrade(release, findings)? else { return Ok(()) };
        for finding in findings {
            let own = if findings.len() > 1 { self.try_upgrade(release, &[finding])? } else { Some(reason.clone()) };
            self.refusals.extend(own.map(|reason| ((release, finding.id.clone()), reason)));
        }
        Ok(())
    }

    /// Returns whether the lockfile has a copy of a finding's release that its advisory affects.
    fn still_applies(&self, finding: &AdvisoryFinding) -> bool {
        let present = release_of(finding).map(|release| versions(&self.project.lockfile, release)).unwrap_or_default();
        self.of_finding(finding).any(|advisory| present.iter().any(|version| advisory.affects(version)))
    }

    /// Says why a finding is left. `was_locked` tells whether the lockfile had it before any upgrade.
    fn why_left(&self, finding: &'p AdvisoryFinding, was_locked: bool) -> Option<String> {
        let Some(release) = release_of(finding) else {
            return Some(format!("no lockfile decides its version; {}", finding.advice()));
        };
        let refusal = self
            .refusals
            .get(&(release, finding.id.clone()))
            .map(|reason| format!("{}: {}", reason.code, reason.message));
        Some(if !was_locked && finding.uncertain {
            "it is not certain that this version is affected".to_owned()
        } else if !was_locked {
            "this project's lockfile has no such version; install it again, or run the fix where that package is locked"
                .to_owned()
        } else if !self.still_applies(finding) {
            return None;
        } else if finding.excused.is_some() {
            "the policy excuses it".to_owned()
        } else if !finding.fails {
            format!("it was not selected ({}, {})", finding.reach, finding.rating())
        } else {
            refusal.unwrap_or_else(|| "a later upgrade brought it back; run the fix again".to_owned())
        })
    }
}

/// Fixes the findings on a copy of the repository, and verifies that if `verifies` is set. The repository is not written.
pub fn fix(repository: &Path, request: &Request, settings: &Settings, verifies: bool) -> io::Result<Report> {
    // The audit has seen what is installed, and the fix changes what is locked.
    if let Some(file) = request.audit.unread.files.iter().find(|file| file.code == Code::LockfileMismatch) {
        let lockfile = path::relative(&file.path);
        return Err(io::Error::other(format!(
            "the installed packages differ from {lockfile}; install them again, or remove node_modules"
        )));
    }
    let mut copy = WorkingCopy::empty(repository)?;
    let project = match Project::read(&mut copy, request.connection.clone(), settings.seconds)? {
        Ok(project) => project,
        Err(reason) => return Ok(Report::not_applicable(reason, Vec::new())),
    };
    let findings = &request.audit.findings;
    let (mut warnings, old) = (project.warnings(), Lockfile::of_copy(&copy, project.lock_name)?);
    warnings.extend(request.audit.gaps.iter().cloned());
    let names = findings.iter().map(|finding| finding.package.name.as_str()).collect();
    let advisories = request.database.about(&names).map_err(io::Error::other)?.into_values().flatten().collect();
    let mut progress =
        Progress { request, copy: &copy, project, advisories, files: BTreeSet::new(), refusals: BTreeMap::new() };
    let was_locked: Vec<_> = findings.iter().map(|finding| progress.still_applies(finding)).collect();

    let mut by_release = BTreeMap::<Release, Vec<&AdvisoryFinding>>::new();
    for (release, finding) in
        findings.iter().filter(|finding| finding.fails).filter_map(|finding| Some((release_of(finding)?, finding)))
    {
        let known = by_release.entry(release).or_default();
        if known.iter().all(|other| other.id != finding.id) {
            known.push(finding);
        }
    }
    let mut releases = Vec::from_iter(by_release);
    releases.sort_by_key(|(_, findings)| findings.iter().map(|finding| finding.installed_by.len()).min());
    for (release, mut findings) in releases {
        findings.retain(|finding| progress.still_applies(finding));
        if !findings.is_empty() {
            (settings.announce)(&format!("upgrading {}", release.0));
            progress.fix(release, &findings)?;
        }
    }

    let listed = findings.iter().zip(was_locked).map(|(finding, was_locked)| Finding {
        id: finding.id.clone(),
        package: finding.package.name.clone(),
        version: finding.package.version.clone(),
        selected: finding.fails,
        left: progress.why_left(finding, was_locked),
    });
    let findings = Some(listed.collect());
    let Progress { project, files, .. } = progress;
    if files.is_empty() {
        let reason = if request.audit.findings.iter().any(|finding| finding.fails) {
            Reason::new(ReasonCode::NoVersion, "no finding can be fixed by an upgrade")
        } else if !request.audit.is_whole {
            Reason::new(
                ReasonCode::NotFound,
                "the audit could not see all of the project; the warnings say what it lacks",
            )
        } else {
            Reason::new(ReasonCode::NotAffected, "there is no finding to fix")
        };
        return Ok(Report { findings, ..Report::not_applicable(reason, warnings) });
    }
    // A refused upgrade leaves its attempt in the copy.
    project.write_for_manager(copy.folder(), &project.lockfile.text)?;
    for (file, bytes) in
        project.editable_files().chain(project.lock_bytes.as_deref().map(|bytes| (project.lock_name, bytes)))
    {
        copy.write(file, bytes)?;
    }
    warnings.extend(isolation_warning(&copy)?);
    let notes = project.lockfile.changes(&old);
    let log = notes.iter().flat_map(|line| [line, "\n"]).collect();
    let outcome = Outcome::Applied { files: Vec::from_iter(files), notes };
    let mut report = Report { findings, ..Report::new(&copy, (Some("npm.audit".to_owned()), outcome), warnings)? };
    if verifies {
        let lockfile = match project.lockfile.new_registry(&old) {
            Some(violation) => Signal::failed("lockfile", violation, log),
            None => Signal::passed("lockfile", "no registry is new", log),
        };
        report.verification = Some(verify::change(&project, &old.text, lockfile, &copy, settings)?);
    }
    copy.jail.check_interrupt()?;
    Ok(report)
}
