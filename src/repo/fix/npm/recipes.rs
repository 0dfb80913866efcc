//! The four recipes for npm. Two refuse a plan, and two turn it into edits of `package.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use node_semver::Version;

use super::edit;
use super::lockfile::{excludes, is_peer, linked_copy};
use super::plan::Plan;
use super::project::DirectDependency;
use super::relock::{Edit, conflict_outcome};
use super::wanted::major_release;
use crate::repo::fix::{Conflict, Outcome, Reason, ReasonCode, Recipe, WorkingCopy, apply_first};

/// A recipe for npm, which is two methods of the plan.
struct PlanRecipe<'p> {
    plan: &'p Plan,
    name: &'static str,
    precedence: u32,
    applies: fn(&Plan) -> bool,
    apply: fn(&Plan, &WorkingCopy) -> io::Result<Outcome>,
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
    let overrides = recipe("npm.overrides", 40, |_| true, |plan, copy| plan.apply(copy, &plan.overrides()));
    apply_first(&[&major, &peers, &direct, &overrides], copy)
}

impl Plan {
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
        let mut directs = self.project.direct_dependencies(&self.package);
        let files_with_others: BTreeSet<_> =
            directs.iter().filter(|direct| !is_peer(direct.dependency)).map(|direct| direct.file).collect();
        directs.retain(|direct| !is_peer(direct.dependency) || !files_with_others.contains(direct.file));
        directs.into_iter().filter_map(|direct| self.moves.get(&direct.copy?).map(|to| (direct, to))).collect()
    }

    /// Raises the ranges in the project's own manifests, and adds overrides for the copies that this does not move.
    fn bump_directly(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        let mut edits = Vec::new();
        for (DirectDependency { file, dependency, prefix, range, .. }, to) in self.bumps() {
            let keys = vec![dependency.kind.field().to_owned(), dependency.name.clone()];
            let styled = format!("{prefix}{}", edit::restyled(range, to));
            edits.push(Edit { file: file.to_owned(), keys, pinned: format!("{prefix}{to}"), styled });
        }
        edits.extend(self.overrides());
        self.apply(copy, &edits)
    }

    fn has_conflicts(&self) -> bool {
        !self.client.ignores_peers() && !self.conflicts().is_empty()
    }

    /// Returns the peer conflicts that the moves would bring, as far as the old lockfile and the manifests tell.
    fn conflicts(&self) -> BTreeSet<Conflict> {
        let mut conflicts = self.only_new(self.project.lockfile.conflicts(&self.moves));
        let bumps = self.bumps();
        for DirectDependency { file, dependency, range, copy, .. } in self.project.direct_dependencies(&self.package) {
            let Some(to) = copy.and_then(|copy| self.moves.get(&copy)) else { continue };
            let is_bumped = bumps.iter().any(|(bumped, _)| std::ptr::eq(bumped.dependency, dependency));
            if is_peer(dependency) && !is_bumped && excludes(range, to) {
                let peer = self.package.clone();
                conflicts.insert(Conflict { dependent: file.into(), peer, wants: range.into(), gets: to.to_string() });
            }
        }
        conflicts
    }

    /// Returns the old and new versions of the copies that need an override.
    /// These are the copies that no bump moves, and those that another package's range holds back.
    fn held_back(&self) -> BTreeMap<Version, &Version> {
        let lockfile = &self.project.lockfile;
        let bumps = self.bumps();
        let mut held = BTreeMap::new();
        for (&copy, to) in &self.moves {
            let is_bumped = bumps.iter().any(|(direct, _)| direct.copy == Some(copy));
            let needs = lockfile.lock.packages.iter().flat_map(|package| &package.needs);
            let mut of_copy = needs.filter(|need| linked_copy(need.to.as_ref()) == Some(copy));
            let is_held = of_copy.any(|need| excludes(&need.dependency.spec, to));
            if let Some(from) = lockfile.version(copy)
                && (is_held || !is_bumped)
            {
                held.insert(from, to);
            }
        }
        held
    }

    /// Returns the edits of `overrides` that move the copies which are held back.
    fn overrides(&self) -> Vec<Edit> {
        let (package, lockfile) = (&self.package, &self.project.lockfile);
        let final_version = |copy: usize| self.moves.get(&copy).cloned().or_else(|| lockfile.version(copy));
        let directs = self.project.direct_dependencies(package);
        let of_root = directs.iter().find(|direct| direct.file == "package.json" && direct.prefix.is_empty());
        let root_version = of_root.and_then(|direct| final_version(direct.copy?));
        let mut edits = Vec::new();
        for (from, to) in self.held_back() {
            // npm refuses an override of the root's own dependency, unless it refers to that as `$name`.
            let shared = root_version.as_ref().filter(|version| major_release(version) == major_release(to));
            let (pinned, styled) = match shared {
                Some(_) => (format!("${package}"), format!("${package}")),
                None => (to.to_string(), self.wanted.override_range(to)),
            };
            // The existing overrides are changed. One is added if all of them are nested, and too few for the dependents.
            let mut key_paths = self.project.overrides_of(package, &from);
            let on_package = lockfile.requirements().filter(|requirement| requirement.need.dependency.name == *package);
            let dependents = on_package.filter(|requirement| requirement.gets.as_ref() == Some(&from)).count();
            if key_paths.len() < dependents.max(1) && key_paths.iter().all(|keys| keys.len() > 2) {
                let ends_alike = |copy| final_version(copy).is_some_and(|end| end == *to || Some(&end) == shared);
                let is_for_all = lockfile.copies(package).all(|(copy, _)| ends_alike(copy));
                let key = if is_for_all { package.clone() } else { format!("{package}@{from}") };
                key_paths.push(vec!["overrides".into(), key]);
            }
            for keys in key_paths {
                edits.push(Edit { file: "package.json".into(), keys, pinned: pinned.clone(), styled: styled.clone() });
            }
        }
        edits
    }
}
