//! The five recipes for an upgrade. Two refuse a plan, two turn it into edits of manifests, and one changes only the lockfile.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use node_semver::Version;

use super::declarations::DirectDependency;
use super::edit::{self, Edit};
use super::lockfile::{excludes, is_peer};
use super::manager::Kind;
use super::plan::Plan;
use super::relock::conflict_outcome;
use super::wanted::major_release;
use crate::formats::lockfile::Locked;
use crate::repo::fix::{Conflict, Outcome, Reason, ReasonCode, Recipe, WorkingCopy, apply_first};

/// A recipe for npm, which is two methods of the plan.
struct PlanRecipe<'p> {
    plan: &'p Plan<'p>,
    name: &'static str,
    precedence: u32,
    applies: fn(&Plan<'p>) -> bool,
    apply: fn(&Plan<'p>, &WorkingCopy) -> io::Result<Outcome>,
}

impl Recipe for PlanRecipe<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn precedence(&self) -> u32 {
        self.precedence
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        (self.applies)(self.plan)
    }

    fn apply(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        (self.apply)(self.plan, copy)
    }
}

/// Applies the first recipe that fits the plan, and returns its name and outcome.
pub(super) fn apply(plan: &Plan, copy: &WorkingCopy) -> io::Result<(Option<String>, Outcome)> {
    let recipe = |name, precedence, applies, apply| PlanRecipe { plan, name, precedence, applies, apply };
    let major = recipe("npm.major-bump", 10, Plan::is_forbidden_major, Plan::refuse_major);
    let peers = recipe("npm.peer-conflict", 20, Plan::has_conflicts, |plan, _| Ok(conflict_outcome(plan.conflicts())));
    let direct = recipe("npm.direct", 30, |plan| !plan.bumps().is_empty(), Plan::bump_directly);
    let lockfile = recipe("npm.lockfile", 35, Plan::fits_ranges, |plan, copy| plan.apply(copy, &plan.overrides()));
    let overrides = recipe("npm.overrides", 40, |_| true, |plan, copy| plan.apply(copy, &plan.overrides()));
    apply_first(&[&major, &peers, &direct, &lockfile, &overrides], copy)
}

impl Plan<'_> {
    /// Returns the old and the new version of the first move that goes to another major release.
    fn major_move(&self) -> Option<(Version, &Version)> {
        let mut moves = self.moves.iter().filter_map(|(&copy, to)| Some((self.project.lockfile.version(copy)?, to)));
        moves.find(|(from, to)| major_release(from) != major_release(to))
    }

    fn is_forbidden_major(&self) -> bool {
        !self.allow_major && self.major_move().is_some()
    }

    fn refuse_major(&self, _: &WorkingCopy) -> io::Result<Outcome> {
        let step = self.major_move().map(|(from, to)| format!("{from} to {to}")).unwrap_or_default();
        let message = format!("{} {step} is another major release; add --allow-major to take it", self.package);
        Ok(Reason::new(ReasonCode::MajorBump, message).into())
    }

    /// Returns the direct dependencies whose range must be raised, each with its new version.
    /// A peer range is raised only if its manifest names the package nowhere else.
    fn bumps(&self) -> Vec<(DirectDependency<'_>, &Version)> {
        let mut directs = self.project.direct_dependencies(self.package);
        let files_with_others: BTreeSet<_> =
            directs.iter().filter(|direct| !is_peer(direct.dependency)).map(|direct| direct.file).collect();
        directs.retain(|direct| !is_peer(direct.dependency) || !files_with_others.contains(direct.file));
        directs.into_iter().filter_map(|direct| self.moves.get(&direct.copy?).map(|to| (direct, to))).collect()
    }

    /// Raises the ranges in the project's own manifests, and adds overrides for the copies that this does not move.
    fn bump_directly(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        let mut edits = Vec::new();
        for (DirectDependency { place: (file, keys), dependency, prefix, range, .. }, to) in self.bumps() {
            let styled = Some(format!("{prefix}{}", edit::restyled(&range, to)));
            let (file, name, version) = (file.to_owned(), dependency.name.clone(), to.clone());
            edits.push(Edit { file, keys, name, version, pinned: format!("{prefix}{to}"), styled });
        }
        edits.extend(self.overrides());
        self.apply(copy, &edits)
    }

    fn has_conflicts(&self) -> bool {
        !self.project.client.ignores_peers() && !self.conflicts().is_empty()
    }

    /// Returns the peer conflicts that the moves would bring, as far as the old lockfile and the manifests tell.
    fn conflicts(&self) -> BTreeSet<Conflict> {
        let mut conflicts = self.only_new(self.project.lockfile.conflicts(&self.moves));
        let bumps = self.bumps();
        for DirectDependency { file, dependency, range, copy, .. } in self.project.direct_dependencies(self.package) {
            let Some(to) = copy.and_then(|copy| self.moves.get(&copy)) else { continue };
            let is_bumped = bumps.iter().any(|(bumped, _)| std::ptr::eq(bumped.dependency, dependency));
            if is_peer(dependency) && !is_bumped && excludes(&range, to) {
                let peer = self.package.to_owned();
                conflicts.insert(Conflict { dependent: file.into(), peer, wants: range, gets: to.to_string() });
            }
        }
        conflicts
    }

    /// Returns whether every range and override allows the new versions, so that only the lockfile has to change.
    fn fits_ranges(&self) -> bool {
        self.overrides().iter().all(|edit| edit.styled.is_none())
    }

    /// Returns the keys of the overrides that reach the copies of one version. `is_for_all` says that no other version stays.
    fn override_keys(&self, from: &Version, dependents: &[&Locked], is_for_all: bool) -> Vec<String> {
        let package = self.package;
        let key_under = |dependent: &&Locked| match (self.project.client.kind(), &dependent.version) {
            (Kind::Berry, Some(version)) => format!("{}@npm:{version}/{package}", dependent.name),
            _ => format!("**/{}/{package}", dependent.name),
        };
        match self.project.client.kind() {
            _ if is_for_all => vec![package.to_owned()],
            Kind::Npm | Kind::Pnpm => vec![format!("{package}@{from}")],
            // Yarn cannot select by the version, so each dependent is named.
            Kind::Classic | Kind::Berry => dependents.iter().map(key_under).collect(),
        }
    }

    /// Returns the overrides that move the copies on which other packages depend. An override stays only where one of their
    /// ranges excludes the new version. Any other is there just while the lockfile is made.
    fn overrides(&self) -> Vec<Edit> {
        let (package, project, lockfile) = (self.package, self.project, &self.project.lockfile);
        let final_version = |copy: usize| self.moves.get(&copy).cloned().or_else(|| lockfile.version(copy));
        let directs = project.direct_dependencies(package);
        let of_root = directs.iter().find(|direct| direct.file == "package.json" && direct.prefix.is_empty());
        let root_version =
            of_root.and_then(|direct| final_version(direct.copy?)).filter(|_| project.client.kind() == Kind::Npm);
        let mut by_version = BTreeMap::<Version, (&Version, Vec<_>)>::new();
        for (&copy, to) in &self.moves {
            let Some(from) = lockfile.version(copy) else { continue };
            by_version.entry(from).or_insert((to, Vec::new())).1.extend(self.dependents_of(copy));
        }
        let (file, table) = project.overrides_table();
        let mut edits = Vec::new();
        for (from, (to, dependents)) in by_version {
            // Without a lockfile, only an override can keep the version.
            let is_held = |range: &str| excludes(range.trim_start_matches("npm:"), to) || project.lock_bytes.is_none();
            let holders: Vec<_> =
                dependents.iter().filter(|(_, range)| is_held(range)).map(|&(holder, _)| holder).collect();
            // npm refuses an override of the root's own dependency, unless it refers to that as `$name`.
            let shared = root_version.as_ref().filter(|version| major_release(version) == major_release(to));
            let (pinned, styled) = match shared {
                Some(_) => (format!("${package}"), format!("${package}")),
                None => (to.to_string(), self.wanted.override_range(to)),
            };
            let edit = |keys, stays: bool| Edit {
                file: file.to_owned(),
                keys,
                name: package.to_owned(),
                version: to.clone(),
                pinned: pinned.clone(),
                styled: stays.then(|| styled.clone()),
            };
            // The existing overrides are changed. More are added if all of them are narrow, and too few for the dependents.
            let existing = project.overrides_of(package, &from);
            let is_broad = |keys: &Vec<String>| {
                keys.len() == table.len() + 1 && keys[table.len()].trim_start_matches("**/").starts_with(package)
            };
            if existing.len() < dependents.len() && !existing.iter().any(is_broad) {
                let ends_alike = |copy| final_version(copy).is_some_and(|end| end == *to || Some(&end) == shared);
                let is_for_all = lockfile.copies(package).all(|(copy, _)| ends_alike(copy));
                for key in self.override_keys(&from, &holders, is_for_all) {
                    edits.push(edit([&table[..], &[key]].concat(), !holders.is_empty()));
                }
            }
            edits.extend(existing.into_iter().map(|keys| edit(keys, true)));
        }
        edits
    }
}
