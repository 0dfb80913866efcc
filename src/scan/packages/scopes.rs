//! Works out why each package is there, by walking the graph from the projects.
//!
//! A package is `runtime` if plain and peer dependencies alone lead to it. Otherwise it is `dev` if a development
//! dependency leads to it, `optional` if a production install may contain it, or both. A package that only an
//! unmatched part of a lockfile may bring into production is not called `dev`: its scopes stay unknown.

use rustc_hash::FxHashMap;

use super::{Packages, Requirement};
use crate::formats::manifest::DependencyKind::{Dev, Normal, Optional, Peer};
use crate::formats::manifest::naming;
use crate::record::Scope;

/// Returns whether a production install follows a dependency.
fn is_installed(need: &Requirement) -> bool {
    need.dependency.kind != Dev && !need.incidental
}

impl Packages<'_> {
    pub(super) fn assign_scopes(&mut self) {
        let roots = || self.all.iter().enumerate().filter(|(_, package)| package.is_root);
        let runtime =
            self.reachable(roots().map(|(index, _)| index), |need| matches!(need.dependency.kind, Normal | Peer));
        let production = self.reachable(roots().map(|(index, _)| index), is_installed);
        let tools = roots().flat_map(|(_, package)| &package.needs).filter(|need| need.dependency.kind == Dev);
        let development = self.reachable(tools.filter_map(|need| need.to), is_installed);
        let doubtful = self.possibly_in_production(&production);

        for (index, package) in self.all.iter_mut().enumerate() {
            if runtime[index] {
                package.owner.scopes.push(Scope::Runtime);
                continue;
            }
            if development[index] && (production[index] || !doubtful[index]) {
                package.owner.scopes.push(Scope::Dev);
            }
            if production[index] {
                package.owner.scopes.push(Scope::Optional);
            }
        }
    }

    /// Returns, for each package, whether a production install may hold it. A dependency that its lockfile does not
    /// match may mean any package of that name in the lockfile.
    fn possibly_in_production(&self, production: &[bool]) -> Vec<bool> {
        let mut namesakes: FxHashMap<(&str, &str), Vec<usize>> = FxHashMap::default();
        let mut pending = Vec::new();
        for (index, package) in self.all.iter().enumerate() {
            if let (Some(lockfile), Some(name)) = (&package.lockfile, &package.name) {
                namesakes.entry((lockfile, name)).or_default().push(index);
            }
            if production[index] || package.is_unexplained {
                pending.push(index);
            }
        }
        let mut reached = vec![false; self.all.len()];
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut reached[index], true) {
                continue;
            }
            for need in self.all[index].needs.iter().filter(|need| is_installed(need)) {
                let dependency = &need.dependency;
                if let Some(target) = need.to {
                    pending.push(target);
                } else if let (Some(lockfile), Normal | Optional) = (&need.unmatched_in, dependency.kind) {
                    let aliased = dependency.spec.strip_prefix("npm:").and_then(naming::split_descriptor);
                    let name = aliased.map_or(dependency.name.as_str(), |(name, _)| name);
                    pending.extend(namesakes.remove(&(lockfile.as_str(), name)).unwrap_or_default());
                }
            }
        }
        reached
    }

    /// Returns, for each package, whether it can be reached from `starts` over the edges that `follows` accepts.
    fn reachable(&self, starts: impl Iterator<Item = usize>, follows: impl Fn(&Requirement) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.all.len()];
        let mut pending: Vec<_> = starts.collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                pending.extend(self.all[index].needs.iter().filter(|need| follows(need)).filter_map(|need| need.to));
            }
        }
        reached
    }
}
