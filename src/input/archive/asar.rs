//! Reads Electron's asar archive: four lengths, a JSON tree of names, and then the files one after the other.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::listing::{Listing, Member};
use crate::input::Opened;
use crate::input::problem::{invalid_archive, oversized_archive};
use crate::limits;
use crate::record::Problem;
use crate::support::path;

/// An entry of the JSON tree. It is a folder if it has `files`, a link if it has `link`, and else a file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct HeaderEntry {
    files: Option<BTreeMap<String, HeaderEntry>>,
    /// The target, relative to the archive's root.
    link: Option<String>,
    /// The file lies in the `.unpacked` folder beside the archive.
    unpacked: bool,
    size: u64,
    /// Where the file starts behind the header, as a decimal number in a string.
    offset: String,
}

/// Looks up a file in the `.unpacked` folder beside the archive, by its path in the archive.
pub(in crate::input) type Lookup<'a> = dyn Fn(&str) -> Option<Member> + 'a;

/// Adds the entries of an asar to the listing.
pub(super) fn read(file: Opened, listing: &mut Listing, unpacked: &Lookup) -> Result<(), Problem> {
    let damaged = || invalid_archive("the asar archive is cut or damaged");
    let lengths = file.head(16)?;
    let [_, header_size, _, json_size] = *lengths.as_chunks().0 else { return Err(damaged()) };
    let data_start = 8 + u64::from(u32::from_le_bytes(header_size));
    let json_size = u64::from(u32::from_le_bytes(json_size));
    let limit = limits::LOCKFILE_BYTES;
    if json_size > limit {
        return Err(oversized_archive(format!("its table of files has {json_size} bytes, over the limit of {limit}")));
    }
    let root: HeaderEntry = serde_json::from_slice(&file.head(16 + json_size)?[16..]).map_err(|_| damaged())?;
    let mut pending = vec![("/".to_owned(), root)];
    while let Some((path, entry)) = pending.pop() {
        let added = match entry {
            HeaderEntry { files: Some(files), .. } if path.len() <= limits::PATH_BYTES => {
                pending.extend(files.into_iter().map(|(name, entry)| (path::child(&path, &name), entry)));
                Member::Folder
            }
            HeaderEntry { link: Some(target), .. } => {
                let to_root = "../".repeat(path.matches('/').count() - 1);
                Member::Link(to_root + &target.replace('\\', "/"))
            }
            HeaderEntry { unpacked: true, .. } => unpacked(&path::join("/", &path))
                .unwrap_or_else(|| Member::invalid("the file is not in the .unpacked folder beside the archive")),
            HeaderEntry { size, offset, .. } => {
                match offset.parse().ok().and_then(|offset| file.part(data_start.checked_add(offset)?, size)) {
                    // Entries may overlap, so a small archive could claim any amount.
                    Some(content) => listing.counted_file(size, content),
                    None => Member::Unread(damaged()),
                }
            }
        };
        listing.add(path.as_bytes(), added)?;
    }
    Ok(())
}
