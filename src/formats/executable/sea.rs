//! Reads the blob of one of Node's single executable applications.
//!
//! The blob has a magic number, flags, a few bytes of settings that have grown with Node's releases, the script's name, the script,
//! and then as the flags say a code cache and named assets. Each string has its length in front, in eight bytes.

use std::ops::Range;

use memchr::memmem;

use super::{number_at, only_bytecode, pkg, rooted, unknown_layout};
use crate::input::{Embedded, Packing, Stored};
use crate::limits;
use crate::support::path;

/// Node has this text, and the tool that injects a blob changes its last character to `1`.
static FUSE: &[u8] = b"NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2:0";
const MAGIC: [u8; 4] = 0x0143_da20_u32.to_le_bytes();
/// The most places with the magic number that are tried. Node's own code has it a few times.
const MOST_CANDIDATES: usize = 64;
const MOST_SETTINGS: usize = 4;

const IS_SNAPSHOT: usize = 1 << 1;
const HAS_CODE_CACHE: usize = 1 << 2;
const HAS_ASSETS: usize = 1 << 3;

struct Blob {
    name: String,
    script: Range<usize>,
    is_snapshot: bool,
    assets: Vec<(String, Range<usize>)>,
    end: usize,
}

pub(super) fn read(bytes: &[u8], embedded: &mut Embedded) {
    let name = &FUSE[..FUSE.len() - 1];
    if !memmem::find_iter(bytes, name).any(|start| bytes.get(start + name.len()) == Some(&b'1')) {
        return;
    }
    let (mut next, mut has_blob) = (0, false);
    for _ in 0..MOST_CANDIDATES {
        let Some(offset) = memmem::find(&bytes[next..], &MAGIC) else {
            if has_blob {
                return;
            }
            break;
        };
        next += offset + MAGIC.len();
        if let Some(blob) = blob_at(bytes, next) {
            (next, has_blob) = (blob.end, true);
            add(bytes, blob, embedded);
        }
    }
    embedded.problems.push(unknown_layout("Node"));
}

fn add(bytes: &[u8], mut blob: Blob, embedded: &mut Embedded) {
    let entry_of_pkg = pkg::read_assets(bytes, &mut blob.assets, embedded);
    for (key, range) in blob.assets {
        embedded.files.push((format!("/assets{}", rooted(&key)), Stored::At(range, Packing::Plain)));
    }
    // The name is the path on the machine that built it, of which only the end says anything.
    let name = path::name(&rooted(&blob.name)).to_owned();
    let path =
        if matches!(path::extension(&name), "js" | "cjs" | "mjs") { format!("/{name}") } else { format!("/{name}.js") };
    let script =
        if blob.is_snapshot { Stored::Unread(only_bytecode()) } else { Stored::At(blob.script, Packing::Plain) };
    embedded.files.push((path.clone(), script));
    embedded.starts.push(entry_of_pkg.unwrap_or(path));
}

/// Reads the blob whose flags lie at `offset`, or returns `None` if there is none.
fn blob_at(bytes: &[u8], offset: usize) -> Option<Blob> {
    let flags = number_at::<4>(bytes, offset).filter(|&flags| flags < 1 << 16)?;
    let reader = |settings: usize| Reader { bytes, offset: offset + 4 + settings };
    let named = (0..=MOST_SETTINGS).find_map(|settings| {
        let mut reader = reader(settings);
        let name = reader.name().filter(|name| !name.is_empty())?;
        reader.rest(name, flags)
    });
    // The first releases of Node 20 store no name, and know only the first flag. Other data easily looks like that, but is no text.
    let is_text = |blob: &Blob| !bytes[blob.script.clone()].contains(&0);
    named.or_else(|| if flags <= 1 { reader(0).rest("main.js".to_owned(), flags).filter(is_text) } else { None })
}

struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl Reader<'_> {
    fn number(&mut self) -> Option<usize> {
        let number = number_at::<8>(self.bytes, self.offset)?;
        self.offset += 8;
        Some(number)
    }

    fn string(&mut self) -> Option<Range<usize>> {
        let length = self.number()?;
        let range = self.offset..self.offset.checked_add(length).filter(|&end| end <= self.bytes.len())?;
        self.offset = range.end;
        Some(range)
    }

    fn name(&mut self) -> Option<String> {
        let name = &self.bytes[self.string().filter(|range| range.len() <= limits::PATH_BYTES)?];
        if name.contains(&0) { None } else { Some(path::escape(name).into_owned()) }
    }

    /// Reads what follows the script's name.
    fn rest(&mut self, name: String, flags: usize) -> Option<Blob> {
        let is_snapshot = flags & IS_SNAPSHOT != 0;
        let script =
            self.string().filter(|script| !script.is_empty() && (is_snapshot || self.bytes[script.start] != 0))?;
        if flags & HAS_CODE_CACHE != 0 {
            self.string()?;
        }
        let mut assets = Vec::new();
        if flags & HAS_ASSETS != 0 {
            for _ in 0..self.number().filter(|&count| count <= limits::ARCHIVE_ENTRIES)? {
                assets.push((self.name()?, self.string()?));
            }
        }
        Some(Blob { name, script, is_snapshot, assets, end: self.offset })
    }
}
