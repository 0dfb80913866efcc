//! The engine for npm: it moves a package to a version that is not affected.

mod client;
mod edit;
mod locked;
mod project;
mod recipes;
mod wanted;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use node_semver::Version;

pub use client::Client;
pub use wanted::Wanted;

use super::verify::{self, Signal};
use super::{Reason, ReasonCode, Report, WorkingCopy, apply_first};
use crate::formats::lockfile::{Link, Need};
use crate::formats::manifest::{DependencyKind, naming, range};
use crate::limits;
use crate::record::Code;
use crate::repo::jail::Isolation;
use crate::support::{path, redact, store, text};
use locked::Locked;
use project::Project;

pub struct Request {
    pub package: String,
    pub wanted: Wanted,
    pub allows_major: bool,
    pub registry: Option<String>,
    pub trusts_npmrc: bool,
}

struct Plan {
    package: String,
    wanted: Wanted,
    allows_major: bool,
    client: Client,
    project: Project,
    /// A copy of a later major release than a range is left alone, unless it is all there is.
    spares_later: bool,
    /// The version that each affected copy goes to, by its place in the lockfile.
    moves: BTreeMap<usize, Version>,
}

impl Plan {
    fn affected(&self, locked: &Locked) -> Vec<usize> {
        let is_spared = |version: &Version| self.spares_later && self.wanted.lies_beyond(version);
        locked
            .copies(&self.package)
            .filter(|(_, version)| self.wanted.affects(version) && !is_spared(version))
            .map(|(copy, _)| copy)
            .collect()
    }

    /// The rule that a new lockfile breaks.
    fn breach(&self, new: &Locked) -> Option<String> {
        let left = self.affected(new).first().map(|&copy| {
            let version = new.lock.packages[copy].version.as_deref().unwrap_or_default();
            format!("{}@{version} would stay at {}, as it is bundled or held by another override; upgrade the package that brings it", self.package, new.folder(copy))
        });
        left.or_else(|| self.unmet(new)).or_else(|| new.new_registry(&self.project.locked))
    }

    /// A need that the old lockfile met and the new one does not. npm writes such a lockfile without an error, and installs it.
    fn unmet(&self, new: &Locked) -> Option<String> {
        let old = &self.project.locked;
        let meant = |need: &Need, gets: Option<Version>| {
            if let Some(Link::Package(copy)) = need.to { self.moves.get(&copy).cloned().or(gets) } else { None }
        };
        let before: BTreeMap<_, _> = old
            .needs()
            .map(|(dependent, need, gets)| ((dependent, &need.dependency.name), meant(need, gets)))
            .collect();
        new.needs().filter(|(_, need, _)| need.dependency.kind == DependencyKind::Normal).find_map(|(dependent, need, gets)| {
            let (wants, meant) = (&need.dependency, before.get(&(dependent.clone(), &need.dependency.name)));
            let fits = |gets: &Version| range::parse(&wants.spec).is_none_or(|range| range.satisfies(gets));
            let is_met = match (&gets, meant) {
                (None, _) => need.to.is_some() || meant == Some(&None),
                (Some(gets), Some(Some(meant))) => fits(gets) || wanted::line(gets) == wanted::line(meant),
                _ => true,
            };
            let gets = gets.map_or("nothing".into(), |version| version.to_string());
            (!is_met).then(|| format!("npm would give {dependent} {gets} for {}@{}; change package.json by hand, and make the lockfile anew", wants.name, wants.spec))
        })
    }

    /// Finds the version to go to: one for all copies of a major release.
    fn choose(&mut self, copy: &WorkingCopy) -> io::Result<Option<Reason>> {
        let (locked, package, refuse) =
            (&self.project.locked, &self.package, |code, message| Ok(Some(Reason::new(code, message))));
        let affected = self.affected(locked);
        let is_foreign = |it: &&crate::formats::lockfile::Locked| {
            it.name == *package
                && it.source.is_some()
                && it.version.as_ref().and_then(|it| Version::parse(it).ok()).is_none_or(|it| self.wanted.affects(&it))
        };
        if let Some(source) = locked.lock.packages.iter().find(is_foreign).and_then(|it| it.source.as_ref()) {
            return refuse(
                ReasonCode::NotFromRegistry,
                format!("{package} comes from {}, not from a registry; change that reference", redact::url(source)),
            );
        }
        if locked.copies(package).next().is_none() {
            let cure =
                if self.project.directs(package).is_empty() { "check the name" } else { "run `npm install` first" };
            return refuse(ReasonCode::NotFound, format!("the lockfile has no {package} from a registry; {cure}"));
        }
        if affected.is_empty() {
            return refuse(
                ReasonCode::NotAffected,
                format!("no locked version of {package} is {}, so there is nothing to change", self.wanted),
            );
        }
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        locked
            .copies(package)
            .filter(|(index, _)| affected.contains(index))
            .for_each(|(index, version)| lines.entry(wanted::line(&version)).or_default().push((version, index)));
        for copies in lines.into_values() {
            let Some((from, _)) = copies.iter().max() else { continue };
            let mut found = self
                .wanted
                .ways_out(from)
                .into_iter()
                .take(limits::FIX_PROBES)
                .map(|range| self.client.lowest(&copy.jail, package, &range));
            let Some(to) = found
                .find(|found| !found.as_ref().is_ok_and(|it| it.as_ref().is_none_or(|it| self.wanted.affects(it))))
                .transpose()?
                .flatten()
            else {
                return refuse(
                    ReasonCode::NoVersion,
                    format!(
                        "each published version that {package}@{from} could go to is {}; check the range, or replace the package",
                        self.wanted
                    ),
                );
            };
            self.moves.extend(copies.iter().map(|(_, index)| (*index, to.clone())));
        }
        Ok(None)
    }

    /// Reads the lockfile again, as the patch has it.
    fn policy(&self, copy: &WorkingCopy) -> io::Result<Signal> {
        let new = Locked::read(self.project.lock_name, &copy.read(self.project.lock_name)?)?;
        let log = new.changes(&self.project.locked).iter().flat_map(|line| [line, "\n"]).collect();
        Ok(match self.breach(&new) {
            Some(breach) => Signal::failed("lockfile", breach, log),
            None => Signal::passed(
                "lockfile",
                format!("no version of {} is {}, and no registry is new", self.package, self.wanted),
                log,
            ),
        })
    }
}

pub fn fix(repository: &Path, request: Request, settings: &verify::Settings, verifies: bool) -> io::Result<Report> {
    let Request { package, wanted, allows_major, registry, trusts_npmrc } = request;
    if !naming::is_name(&package) {
        return Err(io::Error::other(format!("\"{package}\" is no package's name; give the version with --to")));
    }
    let mut copy = WorkingCopy::empty(repository)?;
    let npmrc = copy
        .repo
        .tree
        .file("/.npmrc")
        .map(|file| copy.repo.tree.read(file, limits::FIX_MANIFEST_BYTES, Code::FileTooLarge))
        .transpose();
    let npmrc = npmrc.map_err(|problem| io::Error::other(format!("cannot read .npmrc: {}", problem.message)))?;
    let client = Client::new(
        &text::decode(npmrc.as_deref().unwrap_or_default()),
        trusts_npmrc,
        registry.as_deref(),
        settings.seconds,
    );
    let ignored = Some(client.ignored.join(", ")).filter(|keys| !keys.is_empty());
    let mut warnings: Vec<_> = ignored
        .iter()
        .map(|keys| format!("the repository's .npmrc may not set {keys}; --trust-npmrc allows it"))
        .collect();
    // The error is all that the user sees, and what was left out may be its cause.
    let explain = |error: io::Error| match &ignored {
        Some(keys) if error.to_string().starts_with("npm ") => {
            io::Error::other(format!("{error} (.npmrc may set {keys} only with --trust-npmrc)"))
        }
        _ => error,
    };
    let project = match Project::read(&mut copy, &client).map_err(explain)? {
        Ok(project) => project,
        Err(reason) => return Report::new(&copy, (None, reason.into()), Vec::new()),
    };
    let spares_later = project.locked.copies(&package).any(|(_, version)| !wanted.lies_beyond(&version));
    let later = project.locked.copies(&package).filter(|(_, version)| spares_later && wanted.lies_beyond(version));
    warnings.extend(later.map(|(copy, version)| {
        format!("{package}@{version} at {} is a later major release, and stays", project.locked.folder(copy))
    }));
    warnings.extend(
        project
            .lock_bytes
            .is_none()
            .then(|| "there is no lockfile, so what an install would choose today stands in for it".to_owned()),
    );
    warnings.extend(
        project
            .stale()
            .map(|name| format!("the lockfile does not match package.json for {name}, so npm changes that too")),
    );
    let mut plan = Plan { package, wanted, allows_major, client, project, spares_later, moves: BTreeMap::new() };
    if let Some(reason) = plan.choose(&copy).map_err(explain)? {
        return Report::new(&copy, (None, reason.into()), warnings);
    }
    if copy.jail.isolation()? == Isolation::None {
        warnings.push("this host cannot isolate a program, so npm ran with the host's files in reach".into());
    }
    let chosen = apply_first(
        &[
            &recipes::MajorBump(&plan),
            &recipes::PeerConflict(&plan),
            &recipes::DirectBump(&plan),
            &recipes::Override(&plan),
        ],
        &copy,
    );
    let mut report = Report::new(&copy, chosen.map_err(explain)?, warnings)?;
    if verifies && report.patch.is_some() {
        let before = copy.jail.place("before");
        copy.repo.tree.copy_to(&before, |file| !path::is_installed(file))?;
        store::replace(&before.join(plan.project.lock_name), false, |out| {
            out.write_all(text::json(&plan.project.locked.document).as_bytes())
        })?;
        report.verification = Some(verify::upgrade(&copy, &before, &plan.client, plan.policy(&copy)?, settings)?);
    }
    copy.jail.goes_on().map(|()| report)
}
