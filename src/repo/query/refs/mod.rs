//! Answers `query refs`: lists the uses of a symbol.
//!
//! `trace` follows the name through imports and re-exports. If a SCIP index is given, its uses are merged in for the
//! files that have not changed since it was written.

mod group;
mod index;
mod trace;

use std::collections::BTreeSet;

use serde::Serialize;

pub use index::Index;

use super::imports::Imports;
use crate::repo::checkout::Repo;
use crate::repo::context::Certainty;
use crate::support::path;
use crate::support::text::count;
use crate::views::{self, Look, Page, Tone, View};
use group::{Basis, Group, Location};

/// The text that was given is neither a name nor a path of names.
#[derive(Debug, thiserror::Error)]
#[error("{0} is no symbol; give a name such as parse, or a member such as Parser.parse")]
pub struct InvalidSymbol(String);

/// The answer: every symbol with the given name, and its uses.
#[derive(Serialize)]
pub struct Refs {
    symbol: String,
    /// It is `high` only if the index alone gives every use.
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
    location: Location,
    basis: Basis,
}

impl Group {
    /// Returns whether two groups are one symbol: they share a use or their definition. In a stale file the definition
    /// may have moved, so there the file alone is compared.
    fn is_same(&self, other: &Self, stale: &BTreeSet<String>) -> bool {
        let same_place = |(a, b): (&Location, &Location)| a == b || a.file == b.file && stale.contains(&a.file);
        self.definition.as_ref().zip(other.definition.as_ref()).is_some_and(same_place)
            || other.uses.keys().any(|location| self.uses.contains_key(location))
    }
}

impl Refs {
    /// Finds the uses of `symbol`, which is a name or `Owner.member`. With `within`, only the symbols that this rooted
    /// file defines are kept. Call it on a worker of a scanner, because it parses code.
    pub fn new(
        repo: &Repo,
        imports: &Imports,
        symbol: &str,
        within: Option<&str>,
        index: Option<&Index>,
    ) -> Result<Self, InvalidSymbol> {
        let parts: Vec<_> = symbol.trim_end_matches("()").split(['.', '#']).collect();
        if parts.iter().any(|part| part.is_empty() || !part.chars().all(index::is_identifier_char)) {
            return Err(InvalidSymbol(symbol.to_owned()));
        }
        let mut traced = trace::trace(repo, imports, &parts);
        let mut notes = Vec::new();
        let mut confidence = Certainty::High;
        if let Some(first) = traced.unread.first() {
            confidence = Certainty::Medium;
            let files = count(traced.unread.len(), "file");
            notes.push(format!("{files} could not be parsed, such as {}.", path::relative(first)));
        }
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
                if !traced.by_name.is_empty() {
                    traced.groups.push(Group { uses: traced.by_name, ..Group::default() });
                }
                traced.groups
            }
        };
        if let Some(file) = within {
            groups.retain(|group| group.definition.as_ref().map_or(group.package.is_none(), |at| at.file == file));
        }
        groups.sort_by_key(|group| {
            (group.definition.is_none(), group.package.is_none(), group.definition.clone(), group.package.clone())
        });
        if groups.iter().flat_map(|group| group.uses.keys()).any(|location| crate::js::is_component(&location.file)) {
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
            uses: group.uses.into_iter().map(|(location, basis)| Use { location, basis }).collect(),
        };
        Ok(Self { symbol: symbol.to_owned(), confidence, symbols: groups.into_iter().map(symbol_of).collect(), notes })
    }
}

/// Merges the index's uses with the traced ones. Returns the groups, and the relevant files for which the index is
/// stale. In those files only the traced uses count.
fn merge(index: &Index, repo: &Repo, parts: &[&str], traced: trace::Traced) -> (Vec<Group>, BTreeSet<String>) {
    let mut groups = index.groups(parts);
    let locations = |groups: &[Group]| {
        groups.iter().flat_map(|group| group.uses.keys().chain(&group.definition)).cloned().collect::<BTreeSet<_>>()
    };
    let mentioned =
        locations(&groups).into_iter().chain(locations(&traced.groups)).chain(traced.by_name.keys().cloned());
    let mut stale: BTreeSet<_> = mentioned.map(|location| location.file).collect();
    stale.retain(|file| !index.is_fresh(repo, file));
    // A use added after the last indexed one moves nothing, so it shows only as a place that the index lacks.
    stale.extend(traced.certain.iter().filter(|location| !index.knows(location)).map(|location| location.file.clone()));
    for group in &mut groups {
        group.uses.retain(|location, _| !stale.contains(&location.file));
    }
    for found in traced.groups {
        let Some(group) = groups.iter_mut().find(|group| group.is_same(&found, &stale)) else {
            groups.push(found);
            continue;
        };
        group.definition =
            found.definition.filter(|location| stale.contains(&location.file)).or(group.definition.take());
        for (location, basis) in
            found.uses.into_iter().filter(|(location, _)| Some(location) != group.definition.as_ref())
        {
            group.uses.entry(location).or_insert(basis);
        }
    }
    groups.retain(|group| {
        !group.uses.is_empty()
            || group.definition.as_ref().is_some_and(|location| repo.tree.file(&location.file).is_some())
    });
    // The indexer has no symbol of that name for a constructor's parameter property, or for the key of an object.
    let is_unknown = groups.is_empty();
    let mut uses = traced.by_name;
    uses.retain(|location, _| is_unknown || stale.contains(&location.file) || !index.knows(location));
    if !uses.is_empty() {
        groups.push(Group { uses, ..Group::default() });
    }
    (groups, stale)
}

impl View for Refs {
    fn text(&self, look: Look) -> String {
        let place = |location: &Location| {
            views::place(&location.file, Some((location.position.line, location.position.column)))
        };
        Page::fill(look, |page| {
            for symbol in &self.symbols {
                let origin = match (&symbol.definition, &symbol.package) {
                    (Some(definition), _) => format!("defined at {}", place(definition)),
                    (None, Some(package)) => format!("from {package}"),
                    (None, None) => "by name alone".to_owned(),
                };
                let uses = count(symbol.uses.len(), "use");
                page.put(Tone::Strong, &symbol.name).text(format!(" {origin}: {uses}")).end();
                for used in &symbol.uses {
                    let basis = format!("  {}", used.basis);
                    page.text("  ").put(Tone::Place, place(&used.location)).put(Tone::Faint, basis).end();
                }
            }
            if self.symbols.is_empty() {
                page.text(format!("Nothing at the top level of a file, and no member, is called {}.", self.symbol))
                    .end();
            }
            let tone = if self.confidence == Certainty::High { Tone::Good } else { Tone::Warning };
            page.put(tone, format!("Confidence {}.", self.confidence)).end();
            for note in &self.notes {
                page.text(note).end();
            }
        })
    }
}
