//! A database of advisories, with a list of the packages that each of its files is about.
//!
//! Making that list means parsing every file. So the list of a large database is kept in a cache, together with a stamp of the files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::affected::Advisory;
use super::osv::{self, Osv};
use super::source::{Member, Source};
use crate::limits;
use crate::support::digest::Digest;
use crate::support::{store, text};

/// It rises with each change to [`Contents`], or to how files are read into it.
const FORMAT: u32 = 1;
/// A database with fewer files is read again each time.
const FEWEST_CACHED: usize = 1_000;

/// Advisories in the OSV format: a JSON file, a folder tree of them, or a zip such as OSV's `all.zip`.
pub struct Database {
    source: Source,
    contents: Contents,
}

/// What a database holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Data {
    /// The number of advisories about npm packages that are not withdrawn.
    pub advisories: usize,
    /// The day on which the newest of them was changed, as `YYYY-MM-DD`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// The files that could not be read. Any of them may hold an advisory that applies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unreadable {
    /// Its path in the database.
    pub file: String,
    pub cause: String,
}

/// Why a database cannot be used at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DatabaseError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it holds no advisory about an npm package")]
    Empty,
    #[error("no advisory in it can be read ({}: {})", .0.file, .0.cause)]
    Unreadable(Unreadable),
    #[error("{0} has changed while it was read")]
    Changed(String),
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    /// The format, and the stamp that the source had before it was read.
    stamp: String,
    data: Data,
    files: Vec<Listed>,
}

/// A file that has advisories about npm packages, with their ids and aliases and the names of those packages.
#[derive(Serialize, Deserialize)]
struct Listed(Member, Words, Words);

/// Words that are joined by line breaks. One string for all keeps the list of a large database small.
#[derive(Serialize, Deserialize)]
struct Words(Box<str>);

impl Words {
    fn of<'w>(words: impl Iterator<Item = &'w str>) -> Self {
        Self(words.collect::<Vec<_>>().join("\n").into())
    }

    fn any(&self, matches: impl FnMut(&str) -> bool) -> bool {
        self.0.split('\n').any(matches)
    }
}

/// Returns the advisories about npm packages in a file, or else why it cannot be read.
fn read(source: &Source, member: &Member) -> Result<Vec<Osv>, Unreadable> {
    let unreadable = |cause: String| Unreadable { file: member.name.clone(), cause };
    let bytes = source.read(member).map_err(|error| unreadable(error.to_string()))?;
    let mut all = osv::parse_file(&text::decode(&bytes)).map_err(|error| unreadable(error.to_string()))?;
    all.retain(|osv| !osv.packages().is_empty());
    Ok(all)
}

fn ids(osv: &Osv) -> impl Iterator<Item = &str> {
    std::iter::once(&osv.id).chain(osv.aliases.iter().flatten()).map(String::as_str)
}

impl Contents {
    fn read(source: &Source) -> Result<Self, DatabaseError> {
        let listing = source.list()?;
        let add = |mut contents: Self, member: Member| {
            match read(source, &member) {
                Ok(all) if all.is_empty() => {}
                Ok(all) => contents.add(member, &all),
                Err(unreadable) => contents.data.unreadable.push(unreadable),
            }
            contents
        };
        let mut contents = listing.members.into_par_iter().fold(Self::default, add).reduce(Self::default, Self::join);
        contents.data.unreadable.extend(listing.failures.into_iter().map(|(file, cause)| Unreadable { file, cause }));
        contents.data.unreadable.sort();
        Ok(contents)
    }

    fn add(&mut self, member: Member, all: &[Osv]) {
        let is_day = |day: &&str| day.parse::<toml::value::Datetime>().is_ok_and(|parsed| parsed.date.is_some());
        let days = all.iter().filter_map(|osv| osv.modified.as_ref()?.get(..10).filter(is_day));
        self.data.date = days.map(str::to_owned).max().max(self.data.date.take());
        self.data.advisories += all.iter().filter(|osv| osv.withdrawn.is_none()).count();
        self.files.push(Listed(
            member,
            Words::of(all.iter().flat_map(ids)),
            Words::of(all.iter().flat_map(Osv::packages)),
        ));
    }

    fn join(mut self, mut other: Self) -> Self {
        self.files.append(&mut other.files);
        self.data.unreadable.append(&mut other.data.unreadable);
        self.data.advisories += other.data.advisories;
        self.data.date = self.data.date.max(other.data.date);
        self
    }

    /// Returns the contents that the cache has for a source with this stamp.
    fn cached(file: &Path, stamp: &str) -> Option<Self> {
        let contents: Self = serde_json::from_slice(&store::read(file, limits::CACHE_BYTES).ok()?).ok()?;
        if contents.stamp == stamp { Some(contents) } else { None }
    }

    fn save(&self, file: &Path) -> std::io::Result<()> {
        store::Folder::create(store::folder_of(file), &[])?;
        store::replace(file, false, |out| Ok(serde_json::to_writer(out, self)?))
    }
}

/// Returns the file in the cache for the list of one source.
fn list_file(cache: &Path, source: &Source) -> PathBuf {
    let digest = Digest::of(source.path().as_os_str().as_encoded_bytes());
    cache.join(format!("advisories-{}.json", &digest.hex()[..16]))
}

impl Database {
    /// Opens a database. A large one opens much faster the second time if `cache` names a folder that can be written.
    pub fn open(path: &Path, cache: Option<&Path>) -> Result<Self, DatabaseError> {
        let source = Source::open(path)?;
        let file = cache.map(|cache| list_file(cache, &source));
        let stamp = format!("{FORMAT} {:x}", source.stamp()?);
        let contents = match file.as_ref().and_then(|file| Contents::cached(file, &stamp)) {
            Some(contents) => contents,
            None => {
                let contents = Contents { stamp, ..Contents::read(&source)? };
                if let Some(file) = file.filter(|_| contents.files.len() >= FEWEST_CACHED) {
                    // A failure costs only time in the next run.
                    let _ = contents.save(&file);
                }
                contents
            }
        };
        match contents.data.unreadable.first() {
            _ if contents.data.advisories > 0 => Ok(Self { source, contents }),
            Some(first) => Err(DatabaseError::Unreadable(first.clone())),
            None => Err(DatabaseError::Empty),
        }
    }

    pub fn data(&self) -> &Data {
        &self.contents.data
    }

    /// Returns the advisories in the files that `is_wanted` chooses. Of several with one id, the one that was changed last counts.
    fn advisories(&self, is_wanted: impl Fn(&Listed) -> bool + Sync) -> Result<Vec<Osv>, DatabaseError> {
        let files = self.contents.files.par_iter().filter(|listed| is_wanted(listed));
        let read_again = |Listed(member, ..): &Listed| {
            read(&self.source, member).map_err(|error| DatabaseError::Changed(error.file))
        };
        let mut all: Vec<_> = files.map(read_again).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
        all.sort_by(|a, b| a.id.cmp(&b.id).then(b.modified.cmp(&a.modified)));
        all.dedup_by(|later, first| later.id == first.id && later.modified != first.modified);
        Ok(all)
    }

    /// Returns the advisories about each of some packages that has any, sorted by id. Withdrawn ones are left out.
    pub(crate) fn about(&self, names: &BTreeSet<&str>) -> Result<BTreeMap<String, Vec<Advisory>>, DatabaseError> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for osv in self.advisories(|Listed(_, _, packages)| packages.any(|name| names.contains(name)))? {
            for name in osv.packages().into_iter().filter(|name| names.contains(name) && osv.withdrawn.is_none()) {
                by_name.entry(name.to_owned()).or_default().push(osv.about(name));
            }
        }
        Ok(by_name)
    }

    /// Returns what the advisories with an id or alias say about each of their packages, each with whether it is withdrawn.
    pub(crate) fn with_id(&self, wanted: &str) -> Result<Vec<(Advisory, bool)>, DatabaseError> {
        let is_wanted = |id: &str| id.eq_ignore_ascii_case(wanted);
        let mut found = Vec::new();
        for osv in self.advisories(|Listed(_, ids, _)| ids.any(is_wanted))?.iter().filter(|osv| ids(osv).any(is_wanted))
        {
            found.extend(osv.packages().into_iter().map(|name| (osv.about(name), osv.withdrawn.is_some())));
        }
        Ok(found)
    }
}
