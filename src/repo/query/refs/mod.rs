//! The uses of a symbol: from a SCIP index where that is fresh, and from imports and re-exports elsewhere.

mod group;
mod index;
mod trace;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

pub use index::Index;

use super::imports::Imports;
use crate::repo::checkout::Repo;
use crate::repo::context::Certainty;
use crate::support::path;
use crate::support::text::count;
use crate::views::{self, Look, Page, Tone, View};
use group::{Basis, Group, Location};

#[derive(Serialize)]
pub struct Refs {
    symbol: String,
    /// `high` where the index alone gives every use.
    confidence: Certainty,
    symbols: Vec<Symbol>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Symbol {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    definition: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<String>,
    uses: Vec<Use>,
}

#[derive(Serialize)]
struct Use {
    #[serde(flatten)]
    spot: Location,
    basis: Basis,
}

impl Group {
    fn is_same(&self, other: &Self, stale: &BTreeSet<String>) -> bool {
        let same_place = |(a, b): (&Location, &Location)| a == b || a.file == b.file && stale.contains(&a.file);
        self.definition.as_ref().zip(other.definition.as_ref()).is_some_and(same_place)
            || other.uses.keys().any(|spot| self.uses.contains_key(spot))
    }
}

impl Refs {
    /// `symbol` is a name, or `Owner.member`. `within` keeps what that rooted file defines. Call it on a worker of a scanner.
    pub fn new(
        repo: &Repo,
        imports: &Imports,
        symbol: &str,
        within: Option<&str>,
        index: Option<&Index>,
    ) -> Result<Self, String> {
        let parts: Vec<_> = symbol.trim_end_matches("()").split(['.', '#']).collect();
        if parts.iter().any(|part| {
            part.is_empty()
                || !part.chars().all(|character| character.is_alphanumeric() || matches!(character, '_' | '$'))
        }) {
            return Err(format!("{symbol} is no symbol; give a name such as parse, or a member such as Parser.parse"));
        }
        let traced = trace::trace(repo, imports, &parts);
        let mut notes = Vec::from_iter(traced.unread.first().map(|first| {
            format!("{} could not be parsed, such as {}.", count(traced.unread.len(), "file"), path::relative(first))
        }));
        let mut confidence = if traced.unread.is_empty() { Certainty::High } else { Certainty::Medium };
        let mut groups = match index {
            Some(index) => {
                let (groups, stale) = merge(index, repo, &parts, traced);
                if let Some(first) = stale.first() {
                    confidence = Certainty::Medium;
                    notes.push(format!(
                        "The index is stale for or lacks {}, such as {}; uses there come from imports. Index again.",
                        count(stale.len(), "file"),
                        path::relative(first)
                    ));
                }
                groups
            }
            None => {
                confidence = Certainty::Medium;
                notes.push(
                    "Without --scip, uses come from imports and re-exports; one that only types would show is missed."
                        .to_owned(),
                );
                traced
                    .groups
                    .into_iter()
                    .chain(
                        Some(Group { uses: traced.by_name, ..Group::default() }).filter(|group| !group.uses.is_empty()),
                    )
                    .collect()
            }
        };
        groups.retain(|group| {
            within
                .is_none_or(|file| group.definition.as_ref().map_or(group.package.is_none(), |spot| spot.file == file))
        });
        groups.sort_by_key(|group| {
            (group.definition.is_none(), group.package.is_none(), group.definition.clone(), group.package.clone())
        });
        if groups.iter().flat_map(|group| group.uses.keys()).any(|spot| super::tooling::is_component(&spot.file)) {
            notes.push("In a Vue, Svelte or Astro file only the scripts are read, not the template.".to_owned());
        }
        match groups.iter().flat_map(|group| group.uses.values()).max() {
            Some(Basis::Name) => {
                confidence = Certainty::Low;
                notes.push("A use marked `name` only has the same name, and may belong to something else.".to_owned());
            }
            Some(Basis::Imports) => confidence = confidence.min(Certainty::Medium),
            _ => {}
        }
        let symbol_of = |group: Group| Symbol {
            name: group.name.unwrap_or_else(|| symbol.to_owned()),
            definition: group.definition,
            package: group.package,
            uses: group.uses.into_iter().map(|(spot, basis)| Use { spot, basis }).collect(),
        };
        Ok(Self { symbol: symbol.to_owned(), confidence, symbols: groups.into_iter().map(symbol_of).collect(), notes })
    }
}

/// The index's uses in the files that it is fresh for, with all else that the imports show; and the other files that matter.
fn merge(index: &Index, repo: &Repo, parts: &[&str], traced: trace::Traced) -> (Vec<Group>, BTreeSet<String>) {
    let mut groups = index.groups(parts);
    let spots = |groups: &[Group]| {
        groups.iter().flat_map(|group| group.uses.keys().chain(&group.definition)).cloned().collect::<BTreeSet<_>>()
    };
    let files: BTreeSet<_> = spots(&groups)
        .iter()
        .chain(&spots(&traced.groups))
        .chain(traced.by_name.keys())
        .map(|spot| spot.file.clone())
        .collect();
    let mut stale: BTreeSet<_> = files.into_iter().filter(|file| !index.fits(repo, file)).collect();
    // A use that was added behind the last old one leaves every old place as it was.
    stale.extend(traced.certain.iter().filter(|spot| !index.knows(spot)).map(|spot| spot.file.clone()));
    for group in &mut groups {
        group.uses.retain(|spot, _| !stale.contains(&spot.file));
    }
    for found in traced.groups {
        let Some(group) = groups.iter_mut().find(|group| group.is_same(&found, &stale)) else {
            groups.push(found);
            continue;
        };
        group.definition = found.definition.filter(|spot| stale.contains(&spot.file)).or(group.definition.take());
        for (spot, basis) in found.uses.into_iter().filter(|(spot, _)| Some(spot) != group.definition.as_ref()) {
            group.uses.entry(spot).or_insert(basis);
        }
    }
    groups.retain(|group| {
        !group.uses.is_empty() || group.definition.as_ref().is_some_and(|spot| repo.tree.file(&spot.file).is_some())
    });
    // The indexer has no symbol of that name for a constructor's parameter property, or for the key of an object.
    let is_unknown = groups.is_empty();
    let unexplained: BTreeMap<_, _> = traced
        .by_name
        .into_iter()
        .filter(|(spot, _)| is_unknown || stale.contains(&spot.file) || !index.knows(spot))
        .collect();
    groups.extend((!unexplained.is_empty()).then(|| Group { uses: unexplained, ..Group::default() }));
    (groups, stale)
}

impl View for Refs {
    fn text(&self, look: Look) -> String {
        let place = |spot: &Location| views::place(&spot.file, Some((spot.position.line, spot.position.column)));
        Page::fill(look, |page| {
            for symbol in &self.symbols {
                let origin = symbol.definition.as_ref().map(|spot| format!("defined at {}", place(spot)));
                let origin = origin
                    .or(symbol.package.as_ref().map(|package| format!("from {package}")))
                    .unwrap_or_else(|| "by name alone".to_owned());
                page.put(Tone::Strong, &symbol.name)
                    .text(format!(" {origin}: {}", count(symbol.uses.len(), "use")))
                    .end();
                for used in &symbol.uses {
                    page.text("  ")
                        .put(Tone::Place, place(&used.spot))
                        .put(Tone::Faint, format!("  {}", used.basis))
                        .end();
                }
            }
            if self.symbols.is_empty() {
                page.text(format!("Nothing at the top level of a file, and no member, is called {}.", self.symbol))
                    .end();
            }
            page.put(
                if self.confidence == Certainty::High { Tone::Good } else { Tone::Warning },
                format!("Confidence {}.", self.confidence),
            )
            .end();
            for note in &self.notes {
                page.text(note).end();
            }
        })
    }
}
