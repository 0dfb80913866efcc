//! Facts kept between scans, keyed by content and by the analyser's version.
//!
//! A scan writes its new entries as one pack, under a temporary name, and renames it. So scans that
//! share a cache need no lock, and one that is killed leaves nothing that another would read.
//! A pack is a row of entries: key, length, checksum, then the facts as JSON.

use std::fs;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::record::Problem;
use crate::support::digest::Digest;

const PREFIX: &str = "node-scan-";
const OWN_PREFIX: &str = concat!("node-scan-", env!("ANALYSER_VERSION"), "-");
const PACK: &str = ".pack";
const UNFINISHED: &str = ".unfinished";
/// Each is kept open during a scan.
const MOST_PACKS: usize = 64;
const KEY: usize = 33;
const HEAD: usize = KEY + 8;

/// What the content was read as.
#[derive(Clone, Copy)]
pub enum Kind {
    JavaScript,
    TypeScript,
    Tsx,
    Map,
}

type Key = [u8; KEY];

#[derive(Debug)]
struct Pack {
    file: fs::File,
    used: AtomicBool,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    pack: usize,
    offset: u64,
    length: u32,
    checksum: u32,
}

#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
    packs: Vec<Pack>,
    places: FxHashMap<Key, Place>,
    /// The pack that [`Self::save`] will write.
    fresh: Mutex<Vec<u8>>,
}

fn checksum(key: &Key, facts: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(facts);
    hasher.finalize()
}

/// The cache's own files that end in `ending`, the last used first. Anything else in the folder is left alone.
fn listed(folder: &Path, ending: &str) -> io::Result<Vec<(SystemTime, u64, String)>> {
    let describe = |entry: fs::DirEntry| {
        let name =
            entry.file_name().into_string().ok().filter(|name| name.starts_with(PREFIX) && name.ends_with(ending))?;
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((metadata.modified().ok()?, metadata.len(), name))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort_by(|a, b| b.cmp(a));
    Ok(files)
}

impl Cache {
    /// Opens or makes the cache in `folder`. [`Self::save`] keeps it within `most_bytes`.
    pub fn open(folder: &Path, most_bytes: u64) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let mut cache = Self {
            folder: folder.to_owned(),
            most_bytes,
            packs: Vec::new(),
            places: FxHashMap::default(),
            fresh: Mutex::default(),
        };
        for (_, size, name) in
            listed(folder, PACK)?.into_iter().filter(|(.., name)| name.starts_with(OWN_PREFIX)).take(MOST_PACKS)
        {
            // Another scan may just have removed it.
            if let Ok(file) = fs::File::open(folder.join(name)) {
                cache.index(file, size);
            }
        }
        Ok(cache)
    }

    fn index(&mut self, file: fs::File, size: u64) {
        let (mut reader, mut head, mut offset) = (BufReader::with_capacity(1 << 16, &file), [0; HEAD], 0);
        while reader.read_exact(&mut head).is_ok() {
            let word = |at: usize| u32::from_le_bytes([head[at], head[at + 1], head[at + 2], head[at + 3]]);
            let place = Place {
                pack: self.packs.len(),
                offset: offset + HEAD as u64,
                length: word(KEY),
                checksum: word(KEY + 4),
            };
            offset = place.offset + u64::from(place.length);
            if offset > size || reader.seek_relative(place.length.into()).is_err() {
                break;
            }
            self.places.entry(std::array::from_fn(|index| head[index])).or_insert(place);
        }
        self.packs.push(Pack { file, used: AtomicBool::new(false) });
    }

    /// The stored facts of some content, or else those that `compute` gives. A damaged entry counts as absent.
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
        let mut fresh = self.fresh.lock().expect("no holder panics");
        if let Ok(length) = u32::try_from(json.len())
            && (fresh.len() + HEAD + json.len()) as u64 <= self.most_bytes
        {
            [&key[..], &length.to_le_bytes(), &checksum(&key, &json).to_le_bytes(), &json]
                .iter()
                .for_each(|part| fresh.extend_from_slice(part));
        }
        Ok(facts)
    }

    fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let place = self.places.get(key)?;
        let (pack, mut json) = (&self.packs[place.pack], vec![0; place.length as usize]);
        pack.file.read_exact_at(&mut json, place.offset).ok().filter(|()| checksum(key, &json) == place.checksum)?;
        pack.used.store(true, Relaxed);
        serde_json::from_str(simdutf8::basic::from_utf8(&json).ok()?).ok()
    }

    /// Writes what scans have added, and removes the packs that were used longest ago until the bound holds.
    pub fn save(&self) -> io::Result<()> {
        const ABANDONED: Duration = Duration::from_secs(600);
        let now = SystemTime::now();
        // These only steer what is removed first, and a cache that is read-only has no need of that.
        for pack in self.packs.iter().filter(|pack| pack.used.load(Relaxed)) {
            let _ = pack.file.set_modified(now - Duration::from_secs(1));
        }
        let fresh = std::mem::take(&mut *self.fresh.lock().expect("no holder panics"));
        if !fresh.is_empty() {
            let mut file = tempfile::Builder::new()
                .prefix(OWN_PREFIX)
                .suffix(UNFINISHED)
                .rand_bytes(12)
                .tempfile_in(&self.folder)?;
            file.write_all(&fresh)?;
            let path = file.path().with_extension(&PACK[1..]);
            file.persist(path)?;
        }
        let mut total = 0;
        let surplus = listed(&self.folder, PACK)?.into_iter().enumerate().filter(|(count, (_, size, _))| {
            total += size;
            total > self.most_bytes || *count >= MOST_PACKS
        });
        let abandoned = listed(&self.folder, UNFINISHED)?
            .into_iter()
            .filter(|(written, ..)| now.duration_since(*written).is_ok_and(|age| age > ABANDONED));
        for (.., name) in surplus.map(|(_, pack)| pack).chain(abandoned) {
            // Another scan may be quicker.
            let _ = fs::remove_file(self.folder.join(name));
        }
        Ok(())
    }
}
