//! Works out why each package is there, by walking the graph from the projects.
//!
//! A package is `runtime` if plain and peer dependencies alone lead to it. Otherwise it is `dev` if a development
//! dependency leads to it, `optional` if a production install may contain it, or both.

use super::{Packages, Requirement};
use crate::formats::manifest::DependencyKind::{Dev, Normal, Peer};
use crate::record::Scope;

impl Packages<'_> {
    pub(super) fn assign_scopes(&mut self) {
        let roots = || self.all.iter().enumerate().filter(|(_, package)| package.is_root);
        let is_installed = |need: &Requirement| need.dependency.kind != Dev && !need.incidental;
        let runtime =
            self.reachable(roots().map(|(index, _)| index), |need| matches!(need.dependency.kind, Normal | Peer));
        let production = self.reachable(roots().map(|(index, _)| index), is_installed);
        let tools = roots().flat_map(|(_, package)| &package.needs).filter(|need| need.dependency.kind == Dev);
        let development = self.reachable(tools.filter_map(|need| need.to), is_installed);

        for (index, package) in self.all.iter_mut().enumerate() {
            if runtime[index] {
                package.owner.scopes.push(Scope::Runtime);
                continue;
            }
            if development[index] {
                package.owner.scopes.push(Scope::Dev);
            }
            if production[index] {
                package.owner.scopes.push(Scope::Optional);
            }
        }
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
