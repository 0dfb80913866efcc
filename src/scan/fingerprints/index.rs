//! The file format of an index of fingerprints. It is read in place, so that opening the built-in one costs next to nothing.
//!
//! All numbers are little-endian. After [`MAGIC`] come two 32-bit numbers: the version of the format, and the CRC-32 of the rest. Then
//! come six sections, each after its length in bytes as a 32-bit number:
//!
//! 1. the releases, as JSON;
//! 2. and 3. the table of units: where each row ends, and the words of all rows;
//! 4. and 5. the table of lists of units, in the same way;
//! 6. the prints, sorted. Each is a 64-bit number, with the hash above the number of its list.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::js::prints::PRINT_BITS;

const MAGIC: &[u8] = b"node-scan index\n";
/// It rises with each change to this format, or to how prints are made.
const FORMAT: u32 = 1;
const HEADER_BYTES: usize = MAGIC.len() + 8;
const LIST_BITS: u32 = 64 - PRINT_BITS;

static BUILT_IN: LazyLock<Index> = LazyLock::new(|| {
    // A test checks it in full, so a scan need not.
    Index::open(Cow::Borrowed(include_bytes!("../../../index/built-in.index"))).expect("the built-in index is valid")
});

/// The fingerprints of some packages, by which a scan recognises them in a bundle. [`crate::IndexBuilder`] makes one.
pub struct Index {
    bytes: Cow<'static, [u8]>,
    pub(super) releases: Vec<Release>,
    sections: [Range<usize>; 6],
}

/// The reason why some bytes are no index, or why one cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    #[error("it is no index; make one with `node-scan index`")]
    NoIndex,
    #[error("it has format {0}, and this release reads format {FORMAT}; make it again with `node-scan index`")]
    OtherFormat(u32),
    #[error("it is damaged; make it again with `node-scan index`")]
    Damaged,
    #[error("it would be too large; make several indexes of fewer packages, and give each with --index")]
    TooLarge,
}

/// One version of a package.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Release {
    pub name: String,
    pub version: String,
    /// The weight of all its code, and that of its heaviest file.
    pub weight: u32,
    pub heaviest: u32,
    /// The hashes of the names of its dependencies, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<u32>,
}

/// Returns the hash of a package's name in [`Release::needs`].
pub(super) fn name_hash(name: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32
}

/// What is known of a unit besides its prints.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Unit {
    /// The weight of its distinct prints.
    pub weight: u32,
    /// It may hold the code of other packages.
    pub is_bundle: bool,
    /// It is a JSON file, which does not count towards the weight of its release.
    pub is_data: bool,
    /// Its only string that is a version is the version of its package.
    pub states_version: bool,
    /// It is an ES module.
    pub is_module: bool,
}

/// The rows of an index that is being written.
#[derive(Default)]
pub(super) struct Tables {
    pub releases: Vec<Release>,
    units: Rows,
    lists: Rows,
    prints: Vec<u8>,
}

#[derive(Default)]
struct Rows {
    ends: Vec<u8>,
    words: Vec<u8>,
}

impl Rows {
    /// Adds a row, and returns its number.
    fn add(&mut self, words: impl Iterator<Item = u32>) -> u32 {
        self.words.extend(words.flat_map(u32::to_le_bytes));
        self.ends.extend(((self.words.len() / 4) as u32).to_le_bytes());
        (self.ends.len() / 4 - 1) as u32
    }
}

impl Tables {
    /// Adds a unit that these releases have, which are all of one package.
    pub fn add_unit(&mut self, unit: Unit, releases: impl Iterator<Item = u32>) {
        let bits = [unit.is_bundle, unit.is_data, unit.states_version, unit.is_module];
        let flags = (0..).zip(bits).map(|(bit, is_set)| u32::from(is_set) << bit).sum();
        self.units.add([unit.weight, flags].into_iter().chain(releases));
    }

    /// Adds a list of units that belong to this many packages, and returns its number.
    pub fn add_list(&mut self, packages: u32, units: impl Iterator<Item = u32>) -> u32 {
        self.lists.add([packages].into_iter().chain(units))
    }

    /// Adds a print. They must come in the order of their hashes.
    pub fn add_print(&mut self, hash: u64, list: u32) {
        self.prints.extend((hash << LIST_BITS | u64::from(list)).to_le_bytes());
    }

    pub fn finish(self) -> Result<Index, IndexError> {
        let releases = serde_json::to_vec(&self.releases).expect("releases are plain data");
        let sections =
            [&releases, &self.units.ends, &self.units.words, &self.lists.ends, &self.lists.words, &self.prints];
        let size = HEADER_BYTES + sections.iter().map(|section| 4 + section.len()).sum::<usize>();
        if self.lists.ends.len() / 4 > 1 << LIST_BITS || size as u64 > crate::limits::PACKAGE_INDEX_BYTES {
            return Err(IndexError::TooLarge);
        }
        let mut bytes = Vec::with_capacity(size);
        bytes.extend([MAGIC, &FORMAT.to_le_bytes(), &[0; 4]].concat());
        for section in sections {
            bytes.extend((section.len() as u32).to_le_bytes());
            bytes.extend(section);
        }
        let checksum = crc32fast::hash(&bytes[HEADER_BYTES..]);
        bytes[HEADER_BYTES - 4..HEADER_BYTES].copy_from_slice(&checksum.to_le_bytes());
        Index::open(Cow::Owned(bytes))
    }
}

fn word_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

fn numbers(words: &[[u8; 4]]) -> impl ExactSizeIterator<Item = u32> + Clone {
    words.iter().copied().map(u32::from_le_bytes)
}

/// The units that have one print.
#[derive(Clone, Copy)]
pub(super) struct List<'i>(&'i [[u8; 4]]);

impl List<'_> {
    /// Returns the number of different packages that the units belong to.
    pub fn packages(self) -> u32 {
        u32::from_le_bytes(self.0[0])
    }

    pub fn units(self) -> impl ExactSizeIterator<Item = u32> {
        numbers(&self.0[1..])
    }
}

impl Index {
    /// Reads an index, and checks that it is whole.
    pub fn read(bytes: Vec<u8>) -> Result<Self, IndexError> {
        let index = Self::open(Cow::Owned(bytes))?;
        let is_intact = word_at(&index.bytes, HEADER_BYTES - 4) == Some(crc32fast::hash(&index.bytes[HEADER_BYTES..]));
        if is_intact && index.is_consistent() { Ok(index) } else { Err(IndexError::Damaged) }
    }

    /// Returns the index that every scan uses.
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// Returns whether a file that starts with these bytes is meant to be an index.
    pub fn is_start(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Returns the content of the index's file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Yields the name and version of each package in the index, sorted by name.
    pub fn packages(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.releases.iter().map(|release| (release.name.as_str(), release.version.as_str()))
    }

    /// Finds the sections and reads the releases.
    fn open(bytes: Cow<'static, [u8]>) -> Result<Self, IndexError> {
        if !Self::is_start(&bytes) {
            return Err(IndexError::NoIndex);
        }
        match word_at(&bytes, MAGIC.len()).ok_or(IndexError::Damaged)? {
            FORMAT => {}
            other => return Err(IndexError::OtherFormat(other)),
        }
        let mut sections: [Range<usize>; 6] = Default::default();
        let mut end = HEADER_BYTES;
        for section in &mut sections {
            let length = word_at(&bytes, end).ok_or(IndexError::Damaged)? as usize;
            *section = end + 4..(end + 4).saturating_add(length);
            end = section.end;
        }
        if end != bytes.len() {
            return Err(IndexError::Damaged);
        }
        let releases = serde_json::from_slice(&bytes[sections[0].clone()]).map_err(|_| IndexError::Damaged)?;
        Ok(Self { bytes, releases, sections })
    }

    /// Returns whether every number in the tables refers to something, so that no lookup can fail.
    fn is_consistent(&self) -> bool {
        use crate::formats::manifest::naming::{is_name, is_version};
        let has_rows = |table: usize, head: usize, bound: usize| {
            (0..self.words(table).len() as u32).all(|number| {
                let rest = self.row(table, number).and_then(|row| row.get(head..));
                rest.is_some_and(|rest| !rest.is_empty() && numbers(rest).all(|id| (id as usize) < bound))
            })
        };
        self.releases.iter().all(|release| is_name(&release.name) && is_version(&release.version))
            && has_rows(UNITS, 2, self.releases.len())
            && has_rows(LISTS, 1, self.unit_count())
            && self.entries().iter().all(|entry| (split(entry).1 as usize) < self.words(LISTS).len())
            && self.entries().is_sorted_by_key(|entry| split(entry).0)
    }

    fn words(&self, section: usize) -> &[[u8; 4]] {
        self.bytes[self.sections[section].clone()].as_chunks().0
    }

    fn row(&self, table: usize, number: u32) -> Option<&[[u8; 4]]> {
        let end_of = |row: u32| u32::from_le_bytes(self.words(table)[row as usize]) as usize;
        self.words(table + 1).get(number.checked_sub(1).map_or(0, end_of)..end_of(number))
    }

    fn entries(&self) -> &[[u8; 8]] {
        self.bytes[self.sections[PRINTS].clone()].as_chunks().0
    }

    fn list(&self, number: u32) -> List<'_> {
        List(self.row(LISTS, number).expect("the index is consistent"))
    }

    pub(super) fn unit_count(&self) -> usize {
        self.words(UNITS).len()
    }

    /// Returns a unit with the numbers of the releases that have it. There is at least one.
    pub(super) fn unit(&self, number: u32) -> (Unit, impl Iterator<Item = u32> + Clone) {
        let row = self.row(UNITS, number).expect("the index is consistent");
        let (weight, flags) = (u32::from_le_bytes(row[0]), u32::from_le_bytes(row[1]));
        let [is_bundle, is_data, states_version, is_module] = [0, 1, 2, 3].map(|bit| flags >> bit & 1 == 1);
        (Unit { weight, is_bundle, is_data, states_version, is_module }, numbers(&row[2..]))
    }

    /// Returns for each of some prints the units that have it.
    ///
    /// Hashes are spread evenly, so the distance between two of them tells how far apart they lie in the table. Each round moves
    /// every guess by that distance. No guess waits for another, so the processor fetches many of them from memory at once.
    pub(super) fn find_each(&self, hashes: &[u64]) -> Vec<Option<List<'_>>> {
        const ROUNDS: usize = 3;
        let entries = self.entries();
        let Some(last) = entries.len().checked_sub(1) else { return vec![None; hashes.len()] };
        let rows_for = |difference: i64| ((i128::from(difference) * entries.len() as i128) >> PRINT_BITS) as isize;
        let mut guesses: Vec<usize> = hashes.iter().map(|&hash| (rows_for(hash as i64) as usize).min(last)).collect();
        for _ in 0..ROUNDS {
            for (guess, &hash) in guesses.iter_mut().zip(hashes) {
                let distance = rows_for(hash as i64 - split(&entries[*guess]).0 as i64);
                *guess = guess.saturating_add_signed(distance).min(last);
            }
        }
        let numbers: Vec<_> =
            guesses.into_iter().zip(hashes).map(|(guess, &hash)| list_near(entries, guess, hash)).collect();
        numbers.into_iter().map(|number| Some(self.list(number?))).collect()
    }

    /// Yields each print with the units that have it.
    pub(super) fn prints(&self) -> impl Iterator<Item = (u64, List<'_>)> {
        self.entries().iter().map(split).map(|(hash, list)| (hash, self.list(list)))
    }
}

/// The numbers of the sections at which the tables start.
const UNITS: usize = 1;
const LISTS: usize = 3;
const PRINTS: usize = 5;

/// Returns the hash of an entry, and the number of its list.
fn split(entry: &[u8; 8]) -> (u64, u32) {
    let number = u64::from_le_bytes(*entry);
    (number >> LIST_BITS, (number & ((1 << LIST_BITS) - 1)) as u32)
}

/// Returns the number of the list that a hash has. It looks near a guess first, and in the whole table if that was far off.
fn list_near(entries: &[[u8; 8]], guess: usize, hash: u64) -> Option<u32> {
    const MARGIN: usize = 8;
    let near = &entries[guess.saturating_sub(MARGIN)..entries.len().min(guess + MARGIN)];
    let is_near = (split(near.first()?).0..=split(near.last()?).0).contains(&hash);
    let searched = if is_near { near } else { entries };
    let found = searched.binary_search_by_key(&hash, |entry| split(entry).0).ok()?;
    Some(split(&searched[found]).1)
}

impl std::fmt::Debug for Index {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Index").field("releases", &self.releases.len()).finish_non_exhaustive()
    }
}
