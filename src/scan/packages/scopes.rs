//! Why each package is there, by walking the graph from the projects.

use super::{Need, Packages};
use crate::formats::manifest::DependencyKind::{Dev, Normal, Peer};
use crate::record::Scope;

impl Packages<'_> {
    pub(super) fn assign_scopes(&mut self) {
        let roots = || self.all.iter().enumerate().filter(|(_, package)| package.is_root);
        let is_installed = |need: &Need| need.dependency.kind != Dev && !need.incidental;
        let runtime = self.reach(roots().map(|(index, _)| index), |need| matches!(need.dependency.kind, Normal | Peer));
        let production = self.reach(roots().map(|(index, _)| index), is_installed);
        let tools = roots().flat_map(|(_, package)| &package.needs).filter(|need| need.dependency.kind == Dev);
        let development = self.reach(tools.filter_map(|need| need.to), is_installed);

        for (index, package) in self.all.iter_mut().enumerate() {
            let others = [(Scope::Dev, development[index]), (Scope::Optional, production[index])];
            package.owner.scopes = match runtime[index] {
                true => vec![Scope::Runtime],
                false => others.into_iter().filter_map(|(scope, holds)| holds.then_some(scope)).collect(),
            };
        }
    }

    fn reach(&self, starts: impl Iterator<Item = usize>, follows: impl Fn(&Need) -> bool) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.all.len()], starts.collect::<Vec<_>>());
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                pending.extend(self.all[index].needs.iter().filter(|need| follows(need)).filter_map(|need| need.to));
            }
        }
        reached
    }
}
