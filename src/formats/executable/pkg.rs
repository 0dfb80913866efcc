//! Reads the files that pkg adds to Node.
//!
//! They lie one after the other, and are followed by a script that pkg calls the prelude. That ends in a call whose arguments are
//! JSON: a table of the files, the entry, the links, a dictionary of the segments of paths, and the kind of compression.
//! With `--sea`, the files and their table are two assets of one of Node's own executables.

use std::collections::BTreeMap;
use std::ops::Range;

use memchr::memmem;
use serde::Deserialize;

use super::{only_bytecode, rooted, unknown_layout};
use crate::input::{Embedded, Packing, Stored};
use crate::limits;

/// The prelude starts with this text, but has a space in place of the line break. That keeps node-scan from finding it in itself.
static PRELUDE: &str = "(function(process, require, console, EXECPATH_FD, PAYLOAD_POSITION, PAYLOAD_SIZE) {\nreturn (function (REQUIRE_COMMON";
const BETWEEN_ARGUMENTS: &str = "\n,\n";

/// An offset and a length.
type Place = (usize, usize);

/// The forms in which one path is stored.
#[derive(Deserialize)]
struct Forms {
    #[serde(rename = "0")]
    bytecode: Option<Place>,
    #[serde(rename = "1")]
    content: Option<Place>,
    #[serde(rename = "2")]
    listing: Option<Place>,
    #[serde(rename = "3")]
    status: Option<Place>,
}

fn packing(number: u8) -> Option<Packing> {
    [Packing::Plain, Packing::Gzip, Packing::Brotli, Packing::Zstd].get(usize::from(number)).copied()
}

fn range_of((offset, length): Place, start: usize) -> Option<Range<usize>> {
    let start = start.checked_add(offset)?;
    Some(start..start.checked_add(length)?)
}

pub(super) fn read(bytes: &[u8], embedded: &mut Embedded) {
    // The prelude comes last, so an earlier one belongs to a file of the program.
    if let Some(prelude) = memmem::find_iter(bytes, &PRELUDE.replace('\n', " ")).last()
        && read_prelude(bytes, prelude, embedded).is_none()
    {
        embedded.problems.push(unknown_layout("pkg"));
    }
}

fn read_prelude(bytes: &[u8], prelude: usize, embedded: &mut Embedded) -> Option<()> {
    let text = &bytes[prelude..bytes.len().min(prelude + limits::LOCKFILE_BYTES as usize)];
    let table_end = memmem::find(text, BETWEEN_ARGUMENTS.as_bytes())?;
    let call = &text[memchr::memrchr(b'\n', &text[..table_end])?..];
    let mut arguments = str::from_utf8(&call[..memmem::find(call, b"\n);")?]).ok()?.split(BETWEEN_ARGUMENTS);
    let table: BTreeMap<String, Forms> = serde_json::from_str(arguments.next()?).ok()?;
    let entry: String = serde_json::from_str(arguments.next()?).ok()?;
    // Early releases have none of the further arguments.
    let links: BTreeMap<String, String> = serde_json::from_str(arguments.next().unwrap_or("{}")).ok()?;
    let dictionary: BTreeMap<String, String> = serde_json::from_str(arguments.next().unwrap_or("{}")).ok()?;
    let packing = packing(arguments.next().unwrap_or("0").trim().parse().ok()?)?;

    let segments: BTreeMap<_, _> = dictionary.iter().map(|(segment, key)| (key.as_str(), segment.as_str())).collect();
    let path_of = |key: &str| {
        if segments.is_empty() {
            return Some(rooted(key));
        }
        let names: Vec<_> = key.split(['/', '$']).map(|key| segments.get(key).copied()).collect::<Option<_>>()?;
        let length: usize = names.iter().map(|name| name.len() + 1).sum();
        (length <= limits::PATH_BYTES).then(|| rooted(&names.join("/")))
    };
    // The files end where the prelude starts.
    let places =
        table.values().flat_map(|forms| [forms.bytecode, forms.content, forms.listing, forms.status]).flatten();
    let start = prelude.checked_sub(places.map(|(offset, length)| offset.saturating_add(length)).max()?)?;
    for (key, forms) in table.iter().take(limits::ARCHIVE_ENTRIES + 1) {
        let stored = match (forms.content, forms.bytecode) {
            (Some(content), _) => Stored::At(range_of(content, start)?, packing),
            (None, Some(_)) => Stored::Unread(only_bytecode()),
            (None, None) => continue,
        };
        embedded.files.push((path_of(key)?, stored));
    }
    for (link, target) in &links {
        embedded.files.push((path_of(link)?, Stored::Link(path_of(target)?)));
    }
    embedded.starts.push(rooted(&entry));
    Some(())
}

/// The table of the files in an executable from `pkg --sea`.
#[derive(Deserialize)]
struct Manifest {
    entrypoint: String,
    offsets: BTreeMap<String, Place>,
    #[serde(default)]
    symlinks: BTreeMap<String, String>,
    #[serde(default)]
    compression: u8,
}

/// Takes pkg's two assets out of those of one of Node's executables, if they are there, and adds the files in them.
/// Returns the path of the program's entry.
pub(super) fn read_assets(
    bytes: &[u8],
    assets: &mut Vec<(String, Range<usize>)>,
    embedded: &mut Embedded,
) -> Option<String> {
    const NAMES: [&str; 2] = ["__pkg_archive__", "__pkg_manifest__"];
    let [archive, manifest] =
        NAMES.map(|name| assets.iter().find(|(key, _)| key == name).map(|(_, range)| range.clone()));
    let (archive, manifest) = (archive?, manifest?);
    let manifest = serde_json::from_slice::<Manifest>(&bytes[manifest]).ok();
    let Some((packing, manifest)) = manifest.and_then(|manifest| Some((packing(manifest.compression)?, manifest)))
    else {
        embedded.problems.push(unknown_layout("pkg"));
        return None;
    };
    assets.retain(|(key, _)| !NAMES.contains(&key.as_str()));
    let path_of = |key: &str| format!("/snapshot{}", rooted(key));
    for (key, place) in manifest.offsets {
        let range = range_of(place, archive.start).filter(|range| range.end <= archive.end);
        let stored = range.map_or_else(|| Stored::Unread(unknown_layout("pkg")), |range| Stored::At(range, packing));
        embedded.files.push((path_of(&key), stored));
    }
    for (link, target) in &manifest.symlinks {
        embedded.files.push((path_of(link), Stored::Link(path_of(target))));
    }
    Some(rooted(&manifest.entrypoint))
}
