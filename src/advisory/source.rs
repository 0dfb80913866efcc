//! Lists and reads the files of a database of advisories: one file, a folder tree, or a zip.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use flate2::read::DeflateDecoder;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;
use zip::CompressionMethod;

use crate::limits;
use crate::support::store;

pub(super) struct Source {
    root: PathBuf,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    File,
    Folder,
    Zip,
}

/// One file of a source.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Member {
    /// Its path in the folder or the zip, or else its own name.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    packed: Option<Packed>,
}

/// Where a file lies in a zip. With this it can be read again without the zip's directory, which is large.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Packed {
    start: u64,
    length: u64,
    is_deflated: bool,
    checksum: u32,
}

/// The files of a source, and the names of what could not be listed, each with the cause.
#[derive(Default)]
pub(super) struct Listing {
    pub members: Vec<Member>,
    pub failures: Vec<(String, String)>,
    /// The sum of the stamps of the files in a folder.
    pub stamp: u128,
}

fn is_json(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("json"))
}

/// Returns a number that changes when a file does.
fn stamp(name: &str, metadata: &Metadata) -> u128 {
    let changed = crate::support::os::change_mark(metadata);
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    xxh3_128(format!("{name} {} {modified:?} {changed}", metadata.len()).as_bytes())
}

impl Listing {
    fn join(mut self, mut other: Self) -> Self {
        self.members.append(&mut other.members);
        self.failures.append(&mut other.failures);
        self.stamp = self.stamp.wrapping_add(other.stamp);
        self
    }
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        let root = path.canonicalize()?;
        let mut start = Vec::new();
        if root.is_file() {
            File::open(&root)?.take(2).read_to_end(&mut start)?;
        }
        let kind = if root.is_dir() {
            Kind::Folder
        } else if start == b"PK" {
            Kind::Zip
        } else {
            Kind::File
        };
        Ok(Self { root, kind })
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Returns a number that changes when any file of the source does.
    pub fn stamp(&self) -> io::Result<u128> {
        Ok(if self.kind == Kind::Folder { self.list_folder("").stamp } else { stamp("", &self.root.metadata()?) })
    }

    /// Lists the JSON files, sorted by name.
    pub fn list(&self) -> io::Result<Listing> {
        let mut listing = match self.kind {
            Kind::Folder => self.list_folder(""),
            Kind::Zip => self.list_zip()?,
            Kind::File => {
                let name = self.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
                Listing { members: vec![Member { name, packed: None }], ..Listing::default() }
            }
        };
        listing.members.par_sort_by(|a, b| a.name.cmp(&b.name));
        Ok(listing)
    }

    /// Lists a folder below the root and the folders in it, but for hidden ones such as `.git`. `folder` is empty or ends in a slash.
    fn list_folder(&self, folder: &str) -> Listing {
        let (mut listing, mut folders) = (Listing::default(), Vec::new());
        let mut add = |entry: fs::DirEntry| -> io::Result<()> {
            let name = format!("{folder}{}", entry.file_name().to_string_lossy());
            let kind = entry.file_type()?;
            if name[folder.len()..].starts_with('.') {
                return Ok(());
            } else if kind.is_dir() {
                folders.push(name + "/");
            } else if is_json(&name) {
                let metadata = if kind.is_symlink() { entry.path().metadata() } else { entry.metadata() };
                listing.stamp = listing.stamp.wrapping_add(metadata.map_or(1, |metadata| stamp(&name, &metadata)));
                listing.members.push(Member { name, packed: None });
            } else if kind.is_symlink() && entry.path().is_dir() || name.ends_with(".zip") {
                listing.stamp = listing.stamp.wrapping_add(xxh3_128(name.as_bytes()));
                listing.failures.push((name, "a zip or a linked folder is read only if --db names it".to_owned()));
            }
            Ok(())
        };
        let read = fs::read_dir(self.root.join(folder)).and_then(|mut all| all.try_for_each(|entry| add(entry?)));
        if let Err(error) = read {
            listing.stamp = listing.stamp.wrapping_add(xxh3_128(folder.as_bytes()));
            listing.failures.push((format!("{folder}."), error.kind().to_string()));
        }
        listing.join(folders.par_iter().map(|inner| self.list_folder(inner)).reduce(Listing::default, Listing::join))
    }

    fn list_zip(&self) -> io::Result<Listing> {
        let damaged = |_| io::Error::other("the zip is cut or damaged");
        // Each entry needs only its short header, so a larger buffer would be filled in vain.
        let mut archive =
            zip::ZipArchive::new(BufReader::with_capacity(512, File::open(&self.root)?)).map_err(damaged)?;
        let mut listing = Listing::default();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(damaged)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            // The Finder of macOS adds a hidden twin of each file.
            if is_json(&name) && !name.starts_with("__MACOSX/") {
                let packed = Packed {
                    start: entry.data_start().unwrap_or_default(),
                    length: entry.compressed_size(),
                    is_deflated: entry.compression() != CompressionMethod::Stored,
                    checksum: entry.crc32(),
                };
                listing.members.push(Member { name, packed: Some(packed) });
            }
        }
        Ok(listing)
    }

    pub fn read(&self, member: &Member) -> io::Result<Vec<u8>> {
        let Some(packed) = member.packed else {
            let path = if self.kind == Kind::Folder { self.root.join(&member.name) } else { self.root.clone() };
            return store::read(&path, limits::ADVISORY_BYTES);
        };
        let mut file = File::open(&self.root)?;
        file.seek(SeekFrom::Start(packed.start))?;
        let stored = file.take(packed.length);
        let content: Box<dyn Read> =
            if packed.is_deflated { Box::new(DeflateDecoder::new(stored)) } else { Box::new(stored) };
        let mut bytes = Vec::new();
        let is_read = content.take(limits::ADVISORY_BYTES).read_to_end(&mut bytes).is_ok();
        if is_read && crc32fast::hash(&bytes) == packed.checksum {
            Ok(bytes)
        } else {
            Err(io::Error::other("it is damaged, encrypted, too large, or not compressed with deflate"))
        }
    }
}
