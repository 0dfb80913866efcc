//! Decides which copies of the package move to which version, and checks a new lockfile against that plan.

use std::collections::BTreeMap;
use std::io;

use node_semver::Version;

use super::lockfile::{Lockfile, Requirement, excludes, is_peer, linked_copy};
use super::manager::Kind;
use super::project::Project;
use super::wanted::{Wanted, major_release};
use crate::formats::lockfile::{Locked, Need};
use crate::formats::manifest::{Dependency, DependencyKind};
use crate::limits;
use crate::repo::fix::verify::Signal;
use crate::repo::fix::{Reason, ReasonCode, WorkingCopy};
use crate::repo::jail::Jail;
use crate::support::redact;

/// An upgrade of one package in one project. All recipes work from it.
pub(super) struct Plan<'p> {
    pub project: &'p Project,
    pub package: &'p str,
    pub wanted: &'p Wanted,
    pub allow_major: bool,
    /// If it is set, only the copies of this major release move.
    pub only_release: Option<(u64, u64)>,
    /// Copies of a later major release than the wanted range are left alone. This is so unless there are no others.
    pub spares_later: bool,
    /// The version that each affected copy goes to, by its index in the old lockfile.
    pub moves: BTreeMap<usize, Version>,
    /// The range that a package states for a dependency, by its index and the dependency's name, where the lockfile
    /// holds only the version.
    stated_ranges: BTreeMap<usize, BTreeMap<String, String>>,
}

impl<'p> Plan<'p> {
    /// Returns a plan without moves.
    pub fn new(project: &'p Project, package: &'p str, wanted: &'p Wanted, allow_major: bool) -> Self {
        let spares_later = project.lockfile.copies(package).any(|(_, version)| !wanted.is_later_major(&version));
        let (moves, stated_ranges) = Default::default();
        Self { project, package, wanted, allow_major, only_release: None, spares_later, moves, stated_ranges }
    }

    /// Returns the copies in a lockfile that must be replaced, with their versions.
    pub fn affected(&self, lockfile: &Lockfile) -> Vec<(usize, Version)> {
        let is_spared = |version: &Version| {
            self.spares_later && self.wanted.is_later_major(version)
                || self.only_release.is_some_and(|only| only != major_release(version))
        };
        let copies = lockfile.copies(self.package);
        copies.filter(|(_, version)| self.wanted.affects(version) && !is_spared(version)).collect()
    }

    /// Returns each package in the old lockfile that depends on a copy, with the range that it asks for.
    pub fn dependents_of(&self, copy: usize) -> Vec<(&'p Locked, &str)> {
        let mut all = Vec::new();
        for (index, package) in self.project.lockfile.lock.packages.iter().enumerate() {
            for Need { dependency, .. } in
                package.needs.iter().filter(|need| linked_copy(need.to.as_ref()) == Some(copy))
            {
                let stated = self.stated_ranges.get(&index).and_then(|ranges| ranges.get(&dependency.name));
                all.push((package, stated.unwrap_or(&dependency.spec).as_str()));
            }
        }
        all
    }

    /// Asks the registry for the ranges of the packages that depend on a moved copy. pnpm's lockfile lacks them.
    fn fetch_stated_ranges(&mut self, jail: &Jail) -> io::Result<()> {
        for (index, package) in self.project.lockfile.lock.packages.iter().enumerate() {
            let is_moved = |need: &Need| {
                !is_peer(&need.dependency)
                    && linked_copy(need.to.as_ref()).is_some_and(|copy| self.moves.contains_key(&copy))
            };
            if let (Some(version), None, true) = (&package.version, &package.source, package.needs.iter().any(is_moved))
            {
                self.stated_ranges.insert(index, self.project.client.published_ranges(jail, &package.name, version)?);
            }
        }
        Ok(())
    }

    /// Fills [`Self::moves`], with one version for all copies of a major release. Returns a reason if it cannot.
    pub fn choose_versions(&mut self, jail: &Jail) -> io::Result<Option<Reason>> {
        let Self { package, wanted, project, .. } = *self;
        let refuse = |code, message: String| Ok(Some(Reason::new(code, message)));
        let may_be_affected = |locked: &&Locked| {
            let version = locked.version.as_ref().and_then(|version| Version::parse(version).ok());
            locked.name == package && version.is_none_or(|version| wanted.affects(&version))
        };
        let mut suspects = project.lockfile.lock.packages.iter().filter(may_be_affected);
        if let Some(source) = suspects.find_map(|locked| locked.source.as_deref().map(redact::url)) {
            let message = format!("{package} comes from {source}, not from a registry; change that reference");
            return refuse(ReasonCode::NotFromRegistry, message);
        }
        if project.lockfile.copies(package).next().is_none() {
            let is_declared = !project.direct_dependencies(package).is_empty();
            let cure = if is_declared { "install the project first" } else { "check the name" };
            return refuse(ReasonCode::NotFound, format!("the lockfile has no {package} from a registry; {cure}"));
        }
        let mut by_release = BTreeMap::<_, Vec<_>>::new();
        for (copy, version) in self.affected(&project.lockfile) {
            by_release.entry(major_release(&version)).or_default().push((version, copy));
        }
        if by_release.is_empty() {
            let message = format!("no locked version of {package} is {wanted}, so there is nothing to change");
            return refuse(ReasonCode::NotAffected, message);
        }
        let mut moves = BTreeMap::new();
        for copies in by_release.values() {
            let Some((from, _)) = copies.iter().max() else { continue };
            let Some(to) = self.lowest_wanted(jail, from)? else {
                let cause = format!("each published version that {package}@{from} could go to is {wanted}");
                return refuse(ReasonCode::NoVersion, format!("{cause}; check the range, or replace the package"));
            };
            moves.extend(copies.iter().map(|(_, copy)| (*copy, to.clone())));
        }
        self.moves = moves;
        if project.client.kind() == Kind::Pnpm {
            self.fetch_stated_ranges(jail)?;
        }
        Ok(None)
    }

    /// Returns the lowest published version that can replace `from`, or `None` if there is none.
    fn lowest_wanted(&self, jail: &Jail, from: &Version) -> io::Result<Option<Version>> {
        for range in self.wanted.upgrade_ranges(from).iter().take(limits::FIX_PROBES) {
            match self.project.client.lowest(jail, self.package, range)? {
                Some(version) if !self.wanted.affects(&version) => return Ok(Some(version)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Returns a message if a new lockfile keeps an affected copy, leaves a dependency unmet or uses a new registry.
    pub fn violation(&self, new: &Lockfile) -> Option<String> {
        if let Some(&(copy, _)) = self.affected(new).first() {
            let why = "as it is bundled or held by another override; upgrade the package that brings it";
            return Some(format!("{} would stay, {why}", new.describe(copy)));
        }
        self.unmet_dependency(new).or_else(|| new.new_registry(&self.project.lockfile))
    }

    /// Returns a message if the old lockfile met a dependency and the new one does not.
    /// npm writes such a lockfile without an error, and even installs it.
    fn unmet_dependency(&self, new: &Lockfile) -> Option<String> {
        // This holds the version that each old need is meant to get, or `None` if it got none before either.
        let mut planned = BTreeMap::new();
        for Requirement { dependent, need, gets } in self.project.lockfile.requirements() {
            let moved = linked_copy(need.to.as_ref()).and_then(|copy| self.moves.get(&copy));
            planned.insert((dependent, &need.dependency.name), moved.cloned().or(gets));
        }
        for Requirement { dependent, need, gets } in new.requirements() {
            let Dependency { name, spec, kind, .. } = &need.dependency;
            let is_met = match (&gets, planned.get(&(dependent.clone(), name))) {
                (None, planned) => need.to.is_some() || planned == Some(&None),
                (Some(gets), Some(Some(meant))) => !excludes(spec, gets) || major_release(gets) == major_release(meant),
                _ => true,
            };
            if *kind == DependencyKind::Normal && !is_met {
                let gets = gets.map_or("nothing".into(), |version| version.to_string());
                let cure = "change package.json by hand, and make the lockfile anew";
                return Some(format!("the new lockfile would give {dependent} {gets} for {name}@{spec}; {cure}"));
            }
        }
        None
    }

    /// Returns the `lockfile` signal. It reads the lockfile from the copy again, so that it checks what the patch has.
    pub fn lockfile_signal(&self, copy: &WorkingCopy) -> io::Result<Signal> {
        let new = Lockfile::of_copy(copy, self.project.lock_name)?;
        let log = new.changes(&self.project.lockfile).iter().flat_map(|line| [line, "\n"]).collect();
        if let Some(violation) = self.violation(&new) {
            return Ok(Signal::failed("lockfile", violation, log));
        }
        let detail = format!("no version of {} is {}, and no registry is new", self.package, self.wanted);
        Ok(Signal::passed("lockfile", detail, log))
    }
}
