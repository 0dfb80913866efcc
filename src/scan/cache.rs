//! Keeps facts between scans, keyed by content and by the analyser's version.
//!
//! A scan writes its new entries as one pack, under a temporary name, and renames it. So scans that
//! share a cache need no lock, and one that is killed leaves nothing that another would read.
//! A pack is a sequence of entries, each with a key, a length, a checksum and the facts as JSON.

use std::fs;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::record::Problem;
use crate::support::digest::Digest;
use crate::support::os;

const PREFIX: &str = "node-scan-";
/// The start of the names of the packs that this build can read.
const OWN_PREFIX: &str = concat!("node-scan-", env!("ANALYSER_VERSION"), "-");
const PACK: &str = ".pack";
const UNFINISHED: &str = ".unfinished";
/// The most packs in a cache. Each is kept open during a scan.
const MAX_PACKS: usize = 64;
/// A key is the content's SHA-256, followed by one byte for its [`Kind`].
const KEY_BYTES: usize = 33;
/// An entry's header is its key, its length and its checksum.
const HEADER_BYTES: usize = KEY_BYTES + 8;

/// What the content was read as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    JavaScript,
    TypeScript,
    Tsx,
    Command,
    /// Code together with the APIs that its imports lead to.
    WithImports,
    /// The summary of some code for the call graph, together with its dialect.
    Summary,
    Map,
    /// The fingerprints of a JSON file.
    Data,
}

type Key = [u8; KEY_BYTES];

#[derive(Debug)]
struct Pack {
    path: PathBuf,
    file: fs::File,
    used: AtomicBool,
}

/// Where the JSON of an entry lies.
#[derive(Clone, Copy, Debug)]
struct Location {
    pack: usize,
    offset: u64,
    length: u32,
    checksum: u32,
}

/// A folder that keeps the facts of files between scans, so that unchanged code is not parsed again.
#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    max_bytes: u64,
    packs: Vec<Pack>,
    locations: FxHashMap<Key, Location>,
    /// The pack that [`Self::save`] will write.
    unsaved: Mutex<Vec<u8>>,
}

/// A file in the cache's folder. The derived order sorts by the time of last use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CacheFile {
    modified: SystemTime,
    size: u64,
    name: String,
}

fn checksum(key: &Key, facts: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(facts);
    hasher.finalize()
}

/// Lists the cache's own files that end in `ending`, the last used first. Anything else in the folder is left alone.
fn own_files(folder: &Path, ending: &str) -> io::Result<Vec<CacheFile>> {
    let describe = |entry: fs::DirEntry| {
        let name =
            entry.file_name().into_string().ok().filter(|name| name.starts_with(PREFIX) && name.ends_with(ending))?;
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(CacheFile { modified: metadata.modified().ok()?, size: metadata.len(), name })
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort_by(|a, b| b.cmp(a));
    Ok(files)
}

impl Cache {
    /// Opens or makes the cache in `folder`. [`Self::save`] keeps it within `max_bytes`.
    pub fn open(folder: &Path, max_bytes: u64) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let (packs, locations, unsaved) = Default::default();
        let mut cache = Self { folder: folder.to_owned(), max_bytes, packs, locations, unsaved };
        let packs = own_files(folder, PACK)?;
        for pack in packs.iter().filter(|pack| pack.name.starts_with(OWN_PREFIX)).take(MAX_PACKS) {
            // Another scan may just have removed it.
            let path = folder.join(&pack.name);
            if let Ok(file) = fs::File::open(&path) {
                cache.index(path, file, pack.size);
            }
        }
        Ok(cache)
    }

    /// Adds a pack of `size` bytes and notes where its entries lie. It stops at an entry that is cut off.
    fn index(&mut self, path: PathBuf, file: fs::File, size: u64) {
        let mut reader = BufReader::with_capacity(1 << 16, &file);
        let mut header = [0; HEADER_BYTES];
        let mut offset = 0;
        while reader.read_exact(&mut header).is_ok() {
            let word = |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
            let (length, checksum) = (word(KEY_BYTES), word(KEY_BYTES + 4));
            let location = Location { pack: self.packs.len(), offset: offset + HEADER_BYTES as u64, length, checksum };
            offset = location.offset + u64::from(length);
            if offset > size || reader.seek_relative(length.into()).is_err() {
                break;
            }
            self.locations.entry(std::array::from_fn(|index| header[index])).or_insert(location);
        }
        self.packs.push(Pack { path, file, used: AtomicBool::new(false) });
    }

    /// Returns the stored facts of some content, or else computes and stores them. A damaged entry counts as absent.
    pub(crate) fn get_or_put<T: Serialize + DeserializeOwned>(
        &self,
        content: Digest,
        kind: Kind,
        compute: impl FnOnce() -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let key: Key = std::array::from_fn(|index| content.0.get(index).copied().unwrap_or(kind as u8));
        if let Some(facts) = self.get(&key) {
            return Ok(facts);
        }
        let facts = compute()?;
        let json = serde_json::to_vec(&facts).expect("facts are plain data");
        let mut unsaved = self.unsaved.lock().expect("no holder panics");
        if let Ok(length) = u32::try_from(json.len())
            && (unsaved.len() + HEADER_BYTES + json.len()) as u64 <= self.max_bytes
        {
            for part in [&key[..], &length.to_le_bytes(), &checksum(&key, &json).to_le_bytes(), &json] {
                unsaved.extend_from_slice(part);
            }
        }
        Ok(facts)
    }

    fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let location = self.locations.get(key)?;
        let pack = &self.packs[location.pack];
        let mut json = vec![0; location.length as usize];
        if os::read_exact_at(&pack.file, &mut json, location.offset).is_err()
            || checksum(key, &json) != location.checksum
        {
            return None;
        }
        pack.used.store(true, Relaxed);
        serde_json::from_str(std::str::from_utf8(&json).ok()?).ok()
    }

    /// Writes what scans have added, and removes the packs that were used longest ago until the bound holds.
    pub fn save(&self) -> io::Result<()> {
        const ABANDONED: Duration = Duration::from_secs(600);
        let now = SystemTime::now();
        // A failure is ignored: the times only decide what is removed first, and a read-only cache removes nothing.
        for pack in self.packs.iter().filter(|pack| pack.used.load(Relaxed)) {
            let writable = fs::File::options().append(true).open(&pack.path);
            let _ = writable.and_then(|file| file.set_modified(now - Duration::from_secs(1)));
        }
        let unsaved = std::mem::take(&mut *self.unsaved.lock().expect("no holder panics"));
        if !unsaved.is_empty() {
            let mut file = tempfile::Builder::new()
                .prefix(OWN_PREFIX)
                .suffix(UNFINISHED)
                .rand_bytes(12)
                .tempfile_in(&self.folder)?;
            file.write_all(&unsaved)?;
            let path = file.path().with_extension(&PACK[1..]);
            file.persist(path)?;
        }
        let mut total = 0;
        let (packs, unfinished) = (own_files(&self.folder, PACK)?, own_files(&self.folder, UNFINISHED)?);
        let surplus = packs.iter().enumerate().filter(|(count, pack)| {
            total += pack.size;
            total > self.max_bytes || *count >= MAX_PACKS
        });
        let is_abandoned = |file: &&CacheFile| now.duration_since(file.modified).is_ok_and(|age| age > ABANDONED);
        for file in surplus.map(|(_, pack)| pack).chain(unfinished.iter().filter(is_abandoned)) {
            // Another scan may have removed it already.
            let _ = fs::remove_file(self.folder.join(&file.name));
        }
        Ok(())
    }
}
