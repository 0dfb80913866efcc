//! `query consumers`: finds the workspaces and packages that depend on a package, by walking the package graph backwards.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use crate::repo::checkout::Repo;
use crate::support::path;
use crate::support::text::count;
use crate::views::{Inventory, Look, Origin, PackagePattern, Page, Tone, View};

/// The answer of `query consumers`.
#[derive(Serialize)]
pub struct Consumers {
    package: String,
    /// The `name@version` of each copy that is installed or locked.
    versions: Vec<String>,
    /// The workspaces come first, and within each group the nearest consumer.
    consumers: Vec<Consumer>,
    /// The dependencies that are neither installed nor locked. They may need the package too.
    unknown: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Consumer {
    package: String,
    path: String,
    is_workspace: bool,
    /// The field of its `package.json` that leads to the package.
    field: String,
    /// The packages in between, of which a direct consumer has none.
    through: Vec<String>,
}

/// The first step from a consumer towards the package that is asked about.
#[derive(Clone, Copy)]
struct Hop {
    /// The index of the consumer's dependency edge among the records.
    edge: usize,
    /// The index of the package that the edge leads to, or `None` if that is the package asked about.
    via: Option<usize>,
}

/// Returns the first hop of each consumer of `targets`, by the consumer's index, from a breadth-first search.
///
/// The second map has the hops along `devDependencies`. They lead no further, because whoever uses a workspace does not
/// get its development tools.
fn search(inventory: &Inventory, pattern: &PackagePattern, targets: &[usize]) -> [BTreeMap<usize, Hop>; 2] {
    let mut dependents = vec![Vec::new(); inventory.packages.len()];
    let mut pending = VecDeque::new();
    for (index, package) in inventory.packages.iter().enumerate() {
        for &(to, edge) in &package.needs {
            dependents[to].push((index, edge));
        }
        // A package that declares the target is a consumer even if the target is neither installed nor locked.
        for &edge in package.missing.iter().filter(|&&edge| pattern.may_name(inventory.wanted(edge))) {
            pending.push_back((index, Hop { edge, via: None }));
        }
    }
    for &(index, edge) in targets.iter().flat_map(|&target| &dependents[target]) {
        pending.push_back((index, Hop { edge, via: None }));
    }
    let (mut hops, mut dev_hops) = (BTreeMap::new(), BTreeMap::new());
    while let Some((index, hop)) = pending.pop_front() {
        if inventory.field(hop.edge) == "devDependencies" {
            dev_hops.entry(index).or_insert(hop);
        } else if !hops.contains_key(&index) && (hop.via.is_none() || !targets.contains(&index)) {
            hops.insert(index, hop);
            pending.extend(dependents[index].iter().map(|&(from, edge)| (from, Hop { edge, via: Some(index) })));
        }
    }
    [hops, dev_hops]
}

impl Consumers {
    /// Finds the consumers of the packages that match `pattern`. `wanted` is the pattern as the user wrote it.
    pub fn new(repo: &Repo, inventory: &Inventory, wanted: &str, pattern: &PackagePattern) -> Self {
        let packages = &inventory.packages;
        // A package that is installed under an alias is also found by the name of its folder.
        let folder = format!("/node_modules/{wanted}");
        let is_target =
            |&index: &usize| pattern.may_match(&packages[index].id) || packages[index].id.path.ends_with(&folder);
        let targets: Vec<_> = (0..packages.len()).filter(is_target).collect();

        // A development dependency is reported if the consumer has no other, or if only that one is direct.
        let [hops, mut reported] = search(inventory, pattern, &targets);
        for (&index, &hop) in &hops {
            if hop.via.is_none() || reported.get(&index).is_none_or(|dev_hop| dev_hop.via.is_some()) {
                reported.insert(index, hop);
            }
        }
        let mut consumers = Vec::new();
        for (index, hop) in reported {
            let id = &packages[index].id;
            let is_workspace = repo.layout().projects.contains(&id.path);
            // Any other project, such as a fixture or an ignored copy, is not the repository's.
            if is_workspace || id.origin != Origin::Project {
                let through = std::iter::successors(hop.via, |via| hops[via].via);
                consumers.push(Consumer {
                    package: id.title(),
                    path: path::relative(&id.path).to_owned(),
                    is_workspace,
                    field: inventory.field(hop.edge).to_owned(),
                    through: through.map(|via| packages[via].id.title()).collect(),
                });
            }
        }
        consumers.sort_by(|a, b| {
            (!a.is_workspace, a.through.len(), &a.package).cmp(&(!b.is_workspace, b.through.len(), &b.package))
        });
        let versions: BTreeSet<_> = targets.iter().map(|&index| packages[index].id.title()).collect();
        let unknown = inventory
            .missing_dependencies()
            .into_iter()
            .filter(|name| !pattern.may_name(name))
            .map(str::to_owned)
            .collect();
        Self { package: wanted.to_owned(), versions: Vec::from_iter(versions), consumers, unknown }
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
                let route = if consumer.through.is_empty() {
                    "directly".to_owned()
                } else {
                    format!("through {}", consumer.through.join(" → "))
                };
                page.text("  ").text(&consumer.package);
                page.put(Tone::Faint, format!("  {kind}, {}  ", consumer.field)).text(route).end();
            }
            if !self.unknown.is_empty() {
                page.put(Tone::Warning, "Neither installed nor locked, so not followed: ").names(47, &self.unknown);
            }
        })
    }
}
