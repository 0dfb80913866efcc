//! The chain of dependencies that brings a package in.

use serde::Serialize;

use super::graph::is_zero;
use super::page::{Page, Tone};
use super::{Inventory, Origin, PackageRef};
use crate::support::text::count;

/// One link of a dependency chain.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dependent {
    pub package: PackageRef,
    /// How the package before it in the chain asks for it: a field of `package.json`, or `bundled`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The version range or other reference that is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wants: Option<String>,
    /// The number of links before this one that are left out, because the answer has many long chains.
    #[serde(rename = "omittedBefore", skip_serializing_if = "is_zero")]
    pub omitted_before: usize,
}

impl Dependent {
    /// Writes a chain of at least one link, and ends the line.
    pub(super) fn write_chain(page: &mut Page, chain: &[Self]) {
        page.text(chain[0].package.title());
        for link in &chain[1..] {
            let field = match link.field.as_deref() {
                Some("bundled") => Some("bundled"),
                field => field.and_then(|field| field.strip_suffix("Dependencies")),
            };
            let notes: Vec<_> = field.into_iter().chain(link.wants.as_deref()).collect();
            if link.omitted_before > 0 {
                page.text(" → ").put(Tone::Faint, format!("({})", count(link.omitted_before, "more package")));
            }
            page.text(" → ").text(link.package.title()).put(Tone::Faint, format!(" ({})", notes.join(", ")));
        }
        page.end();
    }
}

impl Inventory {
    /// Returns the dependency chain from a project to a package, or an empty list if nothing is known to install it. Of a
    /// longer chain it lists the project, its direct dependency, and the last `steps` links.
    pub(super) fn installed_by(&self, index: usize, steps: usize) -> Vec<Dependent> {
        let mut chain = Vec::new();
        let mut next = Some(index);
        while let Some(index) = next {
            let package = &self.packages[index];
            let (parent, edge) = self.installer[index].unzip();
            // The project has the depth 0, and its direct dependency the depth 1.
            let omitted_before = if chain.len() + 1 == steps { self.depth(index).saturating_sub(2) } else { 0 };
            chain.push(Dependent {
                package: package.id.clone(),
                field: edge.map(|edge| self.field(edge)).or(package.host.map(|_| "bundled")).map(str::to_owned),
                wants: edge.and_then(|edge| self.range(edge)).map(str::to_owned),
                omitted_before,
            });
            next = if omitted_before > 0 { self.direct_dependency(index) } else { package.host.or(parent) };
        }
        chain.reverse();
        if chain.len() == 1 && chain[0].package.origin != Origin::Project { Vec::new() } else { chain }
    }
}
