//! Reads a SCIP index, looks symbols up in it, and checks whether a file has changed since it was indexed.

use std::collections::BTreeMap;

use protobuf::Message;
use scip::types::descriptor::Suffix;
use scip::types::occurrence::Typed_range;
use scip::types::{Occurrence, SymbolRole};

use super::group::{Basis, Group, Location};
use crate::record::Position;
use crate::repo::checkout::Repo;
use crate::support::path;

/// The bytes are not a complete SCIP index.
#[derive(Debug, thiserror::Error)]
#[error("it is no SCIP index, or one that is cut; write one with scip-typescript index")]
pub struct InvalidIndex;

/// The parts of a SCIP index that `query refs` needs.
pub struct Index {
    /// The occurrences in each file, by its rooted path. Each list is sorted by position.
    documents: BTreeMap<String, Vec<Mention>>,
    /// Pairs of a member and one that it implements or overrides, through which it may be called.
    implements: Vec<(String, String)>,
}

/// One occurrence of a symbol in a file.
struct Mention {
    start: Position,
    /// The column after its end, or `None` if it spans several lines.
    end: Option<u32>,
    symbol: String,
    defines: bool,
}

/// Returns whether a character can be part of a JavaScript identifier.
pub(super) fn is_identifier_char(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Converts an occurrence, or returns `None` if its range is malformed. SCIP counts from 0 and records from 1.
/// scip-typescript counts columns in UTF-16 units, as records do.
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

/// Returns the names that lead to a global symbol within its file, and its package. Returns `None` for a local symbol
/// or a parameter.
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
    /// Reads an index. `folder` is the folder that it lies in, if that is inside the repository. The index's paths may
    /// be relative to that folder, to the root or to a project, so the base under which most of them exist is chosen.
    pub fn parse(bytes: &[u8], repo: &Repo, folder: Option<&str>) -> Result<Self, InvalidIndex> {
        let index = scip::types::Index::parse_from_bytes(bytes).map_err(|_| InvalidIndex)?;
        if index.metadata.is_none() {
            return Err(InvalidIndex);
        }
        let files_under = |base: &str| {
            let paths = index.documents.iter().map(|document| path::join(base, &document.relative_path));
            paths.filter(|path| repo.tree.file(path).is_some()).count()
        };
        let bases = folder.into_iter().chain(["/"]).chain(repo.projects().map(|project| project.folder));
        let base = bases.min_by_key(|base| std::cmp::Reverse(files_under(base))).unwrap_or("/").to_owned();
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
        for mentions in documents.values_mut() {
            mentions.sort_by_key(|mention| mention.start);
        }
        Ok(Self { documents, implements })
    }

    /// Returns a group for each symbol whose names end in `parts`, and for each member that such a symbol implements. A
    /// constructor counts as its class.
    pub(super) fn groups(&self, parts: &[&str]) -> Vec<Group> {
        let word = parts[parts.len() - 1];
        let is_wanted = |names: &[String]| names.len() >= parts.len() && names[names.len() - parts.len()..] == *parts;
        let mut implemented = Vec::new();
        for (member, other) in &self.implements {
            if member.contains(word) && names(member).is_some_and(|(names, _)| is_wanted(&names)) {
                implemented.push(other.as_str());
            }
        }
        // A symbol that does not match is kept as `None`, so that it is parsed only once.
        let mut groups = BTreeMap::<&str, Option<Group>>::new();
        for (file, mention) in
            self.documents.iter().flat_map(|(file, mentions)| mentions.iter().map(move |mention| (file, mention)))
        {
            let class = mention.symbol.strip_suffix("`<constructor>`().");
            let symbol = class.unwrap_or(&mention.symbol);
            if !symbol.contains(word) || class.is_some() && mention.defines {
                continue;
            }
            let new_group = || {
                let (names, package) = names(symbol)?;
                let is_match = is_wanted(&names) || implemented.contains(&symbol);
                is_match.then(|| Group { name: Some(names.join(".")), package: Some(package), ..Group::default() })
            };
            let Some(group) = groups.entry(symbol).or_insert_with(new_group) else { continue };
            let location = Location { file: file.clone(), position: mention.start };
            if mention.defines && group.definition.is_none() {
                (group.definition, group.package) = (Some(location), None);
            } else if group.definition.as_ref() != Some(&location) {
                group.uses.insert(location, Basis::Index);
            }
        }
        groups.into_values().flatten().collect()
    }

    /// Returns whether the index has an occurrence that starts at this location.
    pub(super) fn knows(&self, location: &Location) -> bool {
        self.documents
            .get(&location.file)
            .is_some_and(|mentions| mentions.binary_search_by_key(&location.position, |mention| mention.start).is_ok())
    }

    /// Returns whether a file appears unchanged since it was indexed. An index has no hashes, so this checks that each
    /// occurrence still covers a whole token, and each definition its own name.
    pub(super) fn is_fresh(&self, repo: &Repo, file: &str) -> bool {
        let Some((text, _)) = crate::repo::query::tooling::code(repo, file) else { return false };
        let Some(mentions) = self.documents.get(file) else { return false };
        let lines: Vec<Vec<u16>> = text.lines().map(|line| line.encode_utf16().collect()).collect();
        let is_word =
            |unit: Option<&u16>| unit.and_then(|&unit| char::from_u32(unit.into())).is_some_and(is_identifier_char);
        mentions.iter().all(|mention| {
            // The file's own symbol has no width.
            let Some(end) = mention.end.filter(|end| *end > mention.start.column) else { return true };
            let (start, end) = (mention.start.column as usize - 1, end as usize - 1);
            let Some(line) = lines.get(mention.start.line as usize - 1) else { return false };
            let Some(units) = line.get(start..end) else { return false };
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
