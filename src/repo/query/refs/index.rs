//! A SCIP index, and whether it still fits the files.

use std::collections::BTreeMap;

use protobuf::Message;
use scip::types::descriptor::Suffix;
use scip::types::occurrence::Typed_range;
use scip::types::{Occurrence, SymbolRole};

use super::group::{Basis, Group, Location};
use crate::record::Position;
use crate::repo::checkout::Repo;
use crate::support::path;

pub struct Index {
    /// By rooted path; each sorted by place.
    documents: BTreeMap<String, Vec<Mention>>,
    /// Each member with one that it implements or overrides, through which it may be called.
    implements: Vec<(String, String)>,
}

struct Mention {
    start: Position,
    /// The column behind it, if it ends on its line.
    end: Option<u32>,
    symbol: String,
    defines: bool,
}

/// SCIP counts from 0. scip-typescript counts columns in UTF-16 units, as records do.
fn mention(occurrence: Occurrence) -> Option<Mention> {
    let (line, column, end) = match (&occurrence.typed_range, &occurrence.range[..]) {
        (Some(Typed_range::SingleLineRange(range)), _) => {
            (range.line, range.start_character, Some(range.end_character))
        }
        (Some(Typed_range::MultiLineRange(range)), _) => (range.start_line, range.start_character, None),
        (_, &[line, column, end]) => (line, column, Some(end)),
        (_, &[line, column, _, _]) => (line, column, None),
        _ => return None,
    };
    let from_one = |number: i32| u32::try_from(number).ok().map(|number| number + 1);
    let defines = occurrence.symbol_roles & SymbolRole::Definition as i32 != 0;
    Some(Mention {
        start: Position { line: from_one(line)?, column: from_one(column)? },
        end: end.and_then(from_one),
        symbol: occurrence.symbol,
        defines,
    })
}

/// The names that lead to a global symbol within its file, and its package. A parameter has none.
fn names(symbol: &str) -> Option<(Vec<String>, String)> {
    let parsed = crate::scan::contained(|| Ok(scip::symbol::parse_symbol(symbol).ok())).ok()??;
    let mut names = Vec::new();
    for descriptor in parsed.descriptors {
        match descriptor.suffix.enum_value().ok()? {
            // A file, and each folder above it, is a namespace too.
            Suffix::Namespace | Suffix::Package if descriptor.name.contains('.') => names.clear(),
            Suffix::Parameter | Suffix::TypeParameter | Suffix::Local => return None,
            // The key of an object literal gets a number, and stands for no declaration.
            Suffix::Meta => return None,
            _ => names.push(descriptor.name),
        }
    }
    Some((names, parsed.package.name.clone()))
}

impl Index {
    /// `folder` is where in the repository the index lies, if it does. Its paths start there, at the root or at a project.
    pub fn parse(bytes: &[u8], repo: &Repo, folder: Option<&str>) -> Result<Self, String> {
        let index = scip::types::Index::parse_from_bytes(bytes).ok().filter(|index| index.metadata.is_some());
        let index = index.ok_or("it is no SCIP index, or one that is cut; write one with scip-typescript index")?;
        let held = |base: &str| {
            index
                .documents
                .iter()
                .filter(|document| repo.tree.file(&path::join(base, &document.relative_path)).is_some())
                .count()
        };
        let bases = folder.into_iter().chain(["/"]).chain(repo.projects().map(|project| project.folder));
        let base = bases.min_by_key(|base| std::cmp::Reverse(held(base))).unwrap_or("/").to_owned();
        let mut documents = BTreeMap::<_, Vec<_>>::new();
        let mut implements = Vec::new();
        for document in index.documents {
            for symbol in &document.symbols {
                let others = symbol.relationships.iter().filter(|other| other.is_implementation && other.is_reference);
                implements.extend(others.map(|other| (symbol.symbol.clone(), other.symbol.clone())));
            }
            if let Some(file) = path::join_within(&base, &document.relative_path) {
                documents.entry(file).or_default().extend(document.occurrences.into_iter().filter_map(mention));
            }
        }
        documents.values_mut().for_each(|mentions| mentions.sort_by_key(|mention| mention.start));
        Ok(Self { documents, implements })
    }

    /// Each symbol whose names end in `parts`, or that such a one implements. A constructor counts as its class.
    pub(super) fn groups(&self, parts: &[&str]) -> Vec<Group> {
        let (mut groups, word) = (BTreeMap::<&str, Option<Group>>::new(), parts[parts.len() - 1]);
        let fits = |names: &[String]| names.len() >= parts.len() && names[names.len() - parts.len()..] == *parts;
        let own = self
            .implements
            .iter()
            .filter(|(member, _)| member.contains(word) && names(member).is_some_and(|(names, _)| fits(&names)));
        let implemented: Vec<&str> = own.map(|(_, other)| other.as_str()).collect();
        for (file, mention) in
            self.documents.iter().flat_map(|(file, mentions)| mentions.iter().map(move |mention| (file, mention)))
        {
            let class = mention.symbol.strip_suffix("`<constructor>`().");
            let symbol = class.unwrap_or(&mention.symbol);
            if !symbol.contains(word) || class.is_some() && mention.defines {
                continue;
            }
            let fitting = || names(symbol).filter(|(names, _)| fits(names) || implemented.contains(&symbol));
            let fresh = |(names, package): (Vec<String>, _)| Group {
                name: Some(names.join(".")),
                package: Some(package),
                ..Group::default()
            };
            let Some(group) = groups.entry(symbol).or_insert_with(|| fitting().map(fresh)) else { continue };
            let spot = Location { file: file.clone(), position: mention.start };
            if mention.defines && group.definition.is_none() {
                (group.definition, group.package) = (Some(spot), None);
            } else if group.definition.as_ref() != Some(&spot) {
                group.uses.insert(spot, Basis::Index);
            }
        }
        groups.into_values().flatten().collect()
    }

    pub(super) fn knows(&self, spot: &Location) -> bool {
        self.documents
            .get(&spot.file)
            .is_some_and(|mentions| mentions.binary_search_by_key(&spot.position, |mention| mention.start).is_ok())
    }

    /// Whether a file is as it was when it was indexed. An index has no hash, so each of its places must still hold a whole word, and
    /// each definition its own name.
    pub(super) fn fits(&self, repo: &Repo, file: &str) -> bool {
        let Some(((text, _), mentions)) = crate::repo::query::tooling::code(repo, file).zip(self.documents.get(file))
        else {
            return false;
        };
        let lines: Vec<Vec<u16>> = text.lines().map(|line| line.encode_utf16().collect()).collect();
        let is_word = |unit: Option<&u16>| {
            unit.and_then(|&unit| char::from_u32(unit.into()))
                .is_some_and(|character| character.is_alphanumeric() || matches!(character, '_' | '$'))
        };
        mentions.iter().all(|mention| {
            // The file's own symbol has no width.
            let Some(end) = mention.end.filter(|end| *end > mention.start.column) else { return true };
            let (start, end) = (mention.start.column as usize - 1, end as usize - 1);
            let Some((line, units)) =
                lines.get(mention.start.line as usize - 1).and_then(|line| Some((line, line.get(start..end)?)))
            else {
                return false;
            };
            let splits = |at: usize| at > 0 && is_word(line.get(at - 1)) && is_word(line.get(at));
            let (word, is_name) = (String::from_utf16_lossy(units), units.iter().all(|unit| is_word(Some(unit))));
            let is_token = is_name || word.starts_with(['"', '\'', '`', '#', '[']) || is_word(units.first());
            let is_its_own = !mention.defines
                || !is_name
                || mention.symbol.starts_with("local ")
                || mention.symbol.contains(&word)
                || matches!(&*word, "get" | "set" | "default");
            !splits(start) && !splits(end) && is_token && is_its_own
        })
    }
}
