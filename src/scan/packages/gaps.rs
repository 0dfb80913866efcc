//! Reports the lockfiles that do not hold the whole graph, because they are cut or out of date.
//!
//! Such a file still parses if its format has no closing bracket. What gives it away is a dependency without an entry.

use std::collections::{BTreeMap, BTreeSet};

use super::{Kind, Packages};
use crate::formats::lockfile::{self, Lock};
use crate::formats::manifest::{DependencyKind, naming};
use crate::record::{Code, Problem};
use crate::support::{path, redact};

/// What one lockfile lacks.
#[derive(Default)]
pub(super) struct Gaps {
    is_cut: bool,
    /// The names of the dependencies that have no entry.
    missing: BTreeSet<String>,
}

impl Gaps {
    /// Returns the gaps that a lockfile shows by itself.
    pub(super) fn of(lock: &Lock) -> Self {
        Self { is_cut: lock.is_cut, missing: lock.missing().map(str::to_owned).collect() }
    }
}

impl Packages<'_> {
    /// Adds a problem for each lockfile with gaps. A project's dependency that is neither installed nor locked is a
    /// gap too, so the graph must be linked first.
    pub(super) fn report_gaps(&mut self, mut gaps: BTreeMap<String, Gaps>) {
        let projects = || self.all.iter().filter(|package| package.kind == Kind::Project);
        for project in projects() {
            for need in project.needs.iter().filter(|need| need.to.is_none()) {
                let dependency = &need.dependency;
                if let Some(lockfile) = &need.unmatched_in
                    && matches!(dependency.kind, DependencyKind::Normal | DependencyKind::Dev)
                    && naming::local_path(&dependency.spec).is_none()
                    && !dependency.spec.starts_with("workspace:")
                    && (project.path == path::parent(lockfile) || self.workspaces.contains(&project.path))
                {
                    gaps.entry(lockfile.clone()).or_default().missing.insert(dependency.name.clone());
                }
            }
        }
        // Yarn 1 does not lock workspaces.
        let workspaces = projects().filter(|project| self.workspaces.contains(&project.path));
        let workspace_names: BTreeSet<_> = workspaces.filter_map(|project| project.name.clone()).collect();
        for (lockfile, Gaps { is_cut, mut missing }) in gaps {
            missing.retain(|name| !workspace_names.contains(name));
            let cause = match (missing.first().map(|name| redact::url(name)), missing.len()) {
                (Some(name), 1) => format!("it has no entry for {name}, so it is cut or out of date"),
                (Some(name), count) => {
                    format!("it has no entry for {name} and {} more, so it is cut or out of date", count - 1)
                }
                (None, _) if is_cut => "it ends too early".to_owned(),
                (None, _) => continue,
            };
            let manager = lockfile::manager(path::name(&lockfile));
            let message = format!("{cause}; restore the file, or run `{manager} install`");
            self.problems.push((lockfile, Problem::new(Code::LockfileIncomplete, message)));
        }
    }
}
