//! Electron's archive: four lengths, a JSON tree of names, then the files one after the other.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::listing::{Listing, Node};
use super::{invalid, too_large};
use crate::input::Opened;
use crate::limits;
use crate::record::Problem;
use crate::support::path;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    files: Option<BTreeMap<String, Entry>>,
    /// From the archive's root.
    link: Option<String>,
    unpacked: bool,
    size: u64,
    /// A decimal number, as text.
    offset: String,
}

pub(super) fn read(
    file: Opened,
    listing: &mut Listing,
    unpacked: impl Fn(&str) -> Option<Node>,
) -> Result<(), Problem> {
    let damaged = || invalid("the asar archive is cut or damaged");
    let lengths = file.head(16)?;
    let [_, header, _, json] = *lengths.as_chunks().0 else { return Err(damaged()) };
    let (start, json) = (8 + u64::from(u32::from_le_bytes(header)), u64::from(u32::from_le_bytes(json)));
    if json > limits::LOCKFILE_BYTES {
        return Err(too_large(format!(
            "its table of files has {json} bytes, over the limit of {}",
            limits::LOCKFILE_BYTES
        )));
    }
    let root: Entry = serde_json::from_slice(&file.head(16 + json)?[16..]).map_err(|_| damaged())?;
    let mut pending = vec![("/".to_owned(), root)];
    while let Some((path, entry)) = pending.pop() {
        let node = match entry {
            Entry { files: Some(files), .. } if path.len() <= limits::PATH_BYTES => {
                pending.extend(files.into_iter().map(|(name, entry)| (path::child(&path, &name), entry)));
                Node::Folder
            }
            Entry { link: Some(target), .. } => {
                Node::Link(format!("{}{}", "../".repeat(path.matches('/').count() - 1), target.replace('\\', "/")))
            }
            Entry { unpacked: true, .. } => unpacked(&path::join("/", &path))
                .unwrap_or_else(|| Node::Unread(invalid("the file is not in the .unpacked folder beside the archive"))),
            Entry { size, offset, .. } => {
                // Entries may overlap, so a small archive can claim any amount.
                let content = offset
                    .parse()
                    .ok()
                    .and_then(|offset| file.part(start.checked_add(offset)?, size))
                    .ok_or_else(damaged);
                content
                    .and_then(|content| listing.reserve(size).map(|()| Node::File(size, content)))
                    .unwrap_or_else(Node::Unread)
            }
        };
        listing.add(path.as_bytes(), node)?;
    }
    Ok(())
}
