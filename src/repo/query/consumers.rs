//! The workspaces and packages that depend on a package.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use crate::repo::checkout::Repo;
use crate::support::path;
use crate::support::text::count;
use crate::views::{Inventory, Look, Origin, PackagePattern, Page, Tone, View};

#[derive(Serialize)]
pub struct Consumers {
    package: String,
    /// Each copy that is there.
    versions: Vec<String>,
    /// Workspaces first, and then the nearest first.
    consumers: Vec<Consumer>,
    /// Dependencies that are neither installed nor locked. They may need the package too.
    unknown: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Consumer {
    package: String,
    path: String,
    is_workspace: bool,
    /// The field of its `package.json` that leads there.
    field: String,
    /// The packages in between; none for a direct consumer.
    through: Vec<String>,
}

impl Consumers {
    pub fn new(repo: &Repo, inventory: &Inventory, wanted: &str) -> Result<Self, String> {
        let (pattern, packages) = (wanted.parse::<PackagePattern>()?, &inventory.packages);
        let alias = format!("/node_modules/{wanted}");
        let targets: Vec<_> = (0..packages.len())
            .filter(|&index| pattern.may_hold(&packages[index].id) || packages[index].id.path.ends_with(&alias))
            .collect();
        let mut dependents = vec![Vec::new(); packages.len()];
        // For each consumer: its edge, and the next package on the way unless that is the target.
        let mut found = BTreeMap::<usize, (usize, Option<usize>)>::new();
        let mut pending: VecDeque<(usize, usize, Option<usize>)> = VecDeque::new();
        for (index, package) in packages.iter().enumerate() {
            package.needs.iter().for_each(|&(to, edge)| dependents[to].push((index, edge)));
            pending.extend(
                package
                    .missing
                    .iter()
                    .filter(|&&edge| pattern.may_name(inventory.wanted(edge)))
                    .map(|&edge| (index, edge, None)),
            );
        }
        pending
            .extend(targets.iter().flat_map(|&target| &dependents[target]).map(|&(index, edge)| (index, edge, None)));
        // Who uses a workspace does not get its development tools, so those edges come last and lead no further.
        let mut by_tools = Vec::new();
        while let Some((index, edge, next)) = pending.pop_front() {
            if inventory.field(edge) == "devDependencies" {
                by_tools.push((index, (edge, next)));
            } else if !found.contains_key(&index) && (next.is_none() || !targets.contains(&index)) {
                found.insert(index, (edge, next));
                pending.extend(dependents[index].iter().map(|&(dependent, edge)| (dependent, edge, Some(index))));
            }
        }
        let through = |next: Option<usize>| {
            std::iter::successors(next, |next| found[next].1).map(|index| packages[index].id.title()).collect()
        };
        let mut ways = found.clone();
        for (index, way) in by_tools {
            ways.entry(index)
                .and_modify(|known| {
                    if way.1.is_none() && known.1.is_some() {
                        *known = way
                    }
                })
                .or_insert(way);
        }
        let is_workspace = |index: usize| repo.layout().projects.contains(&packages[index].id.path);
        let own =
            ways.into_iter().filter(|&(index, _)| is_workspace(index) || packages[index].id.origin != Origin::Project);
        let consumer = |(index, (edge, next)): (usize, (usize, Option<usize>))| Consumer {
            package: packages[index].id.title(),
            path: path::relative(&packages[index].id.path).to_owned(),
            is_workspace: is_workspace(index),
            field: inventory.field(edge).to_owned(),
            through: through(next),
        };
        let mut consumers: Vec<_> = own.map(consumer).collect();
        consumers.sort_by(|a, b| {
            (!a.is_workspace, a.through.len(), &a.package).cmp(&(!b.is_workspace, b.through.len(), &b.package))
        });
        let mut versions: Vec<_> = targets.iter().map(|&index| packages[index].id.title()).collect();
        versions.sort();
        versions.dedup();
        let unknown =
            inventory.undelivered().into_iter().filter(|name| !pattern.may_name(name)).map(str::to_owned).collect();
        Ok(Self { package: wanted.to_owned(), versions, consumers, unknown })
    }
}

impl View for Consumers {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            let name = if self.versions.is_empty() { self.package.clone() } else { self.versions.join(", ") };
            page.put(Tone::Strong, name).text(format!(": {}", count(self.consumers.len(), "consumer")));
            page.text(if self.versions.is_empty() { "; it is neither installed nor locked" } else { "" }).end();
            for consumer in &self.consumers {
                let kind =
                    if consumer.is_workspace { format!("workspace {}", consumer.path) } else { "package".to_owned() };
                let way = if consumer.through.is_empty() {
                    "directly".to_owned()
                } else {
                    format!("through {}", consumer.through.join(" → "))
                };
                page.text("  ")
                    .text(&consumer.package)
                    .put(Tone::Faint, format!("  {kind}, {}  ", consumer.field))
                    .text(way)
                    .end();
            }
            if !self.unknown.is_empty() {
                page.put(Tone::Warning, "Neither installed nor locked, so not followed: ").names(47, &self.unknown);
            }
        })
    }
}
