//! Reads the module graph that `bun build --compile` adds to Bun.
//!
//! The graph is a block of data, then a header, then a closing mark. The header gives the block's size, the place of a table of
//! modules in it, and the number of the entry. A row of that table starts with the places of the name, the content and the source map.

use std::io::Read;
use std::ops::Range;

use memchr::memmem;
use serde::Serialize;

use super::{number_at, rooted, unknown_layout};
use crate::input::{Embedded, Packing, Stored};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::{path, text};

const CLOSING_MARK: &[u8] = b"\n---- Bun! ----\n";
/// The sizes that the header and a row have had. Nothing in the file says which release wrote it, so each is tried.
const HEADER_BYTES: [usize; 3] = [32, 24, 40];
const ROW_BYTES: [usize; 6] = [52, 36, 28, 32, 44, 60];
/// How the name of every module starts.
const FOLDERS: [&str; 4] = ["/$bunfs/", "B:/~BUN/", "B:\\~BUN\\", "compiled://"];
/// The most closing marks that are tried, from the end. Bun's own code has one.
const MOST_CANDIDATES: usize = 16;

struct Graph<'a> {
    data: &'a [u8],
    /// The offset of `data` in the executable.
    start: usize,
    table: &'a [u8],
    entry: usize,
}

struct Module {
    path: String,
    content: Range<usize>,
    map: Range<usize>,
}

pub(super) fn read(bytes: &[u8], embedded: &mut Embedded) {
    // A mark that lies in the data of a graph belongs to one of its files.
    let mut end = bytes.len();
    for _ in 0..MOST_CANDIDATES {
        // A search forwards is many times faster than one backwards.
        let Some(mark) = memmem::find_iter(&bytes[..end], CLOSING_MARK).last() else { return };
        let graphs: Vec<_> =
            HEADER_BYTES.iter().filter_map(|size| Graph::at(bytes, mark.checked_sub(*size)?)).collect();
        end = mark;
        if let Some((graph, modules)) = graphs.iter().find_map(|graph| Some((graph, graph.modules()?))) {
            end = graph.start;
            graph.add(modules, embedded);
        } else if !graphs.is_empty() {
            embedded.problems.push(unknown_layout("Bun"));
        }
    }
    embedded.problems.push(unknown_layout("Bun"));
}

/// Returns the range of `data` that the offset and length at a place of `holder` name.
fn range_at(holder: &[u8], place: usize, data: &[u8]) -> Option<Range<usize>> {
    let (start, length) = (number_at::<4>(holder, place)?, number_at::<4>(holder, place + 4)?);
    Some(start..start.checked_add(length).filter(|&end| end <= data.len())?)
}

impl<'a> Graph<'a> {
    /// Reads the header at an offset, or returns `None` if its numbers do not fit the file.
    fn at(bytes: &'a [u8], header: usize) -> Option<Self> {
        let start = header.checked_sub(number_at::<8>(bytes, header)?)?;
        let data = &bytes[start..header];
        let table = &data[range_at(bytes, header + 8, data).filter(|table| !table.is_empty())?];
        Some(Self { data, start, table, entry: number_at::<4>(bytes, header + 16)? })
    }

    fn modules(&self) -> Option<Vec<Module>> {
        let module = |row: &[u8]| {
            let name = range_at(row, 0, self.data).filter(|name| name.len() <= limits::PATH_BYTES)?;
            let name = path::escape(&self.data[name]);
            if !FOLDERS.iter().any(|folder| name.starts_with(folder)) {
                return None;
            }
            let path = rooted(name.trim_start_matches("compiled:"));
            Some(Module { path, content: range_at(row, 8, self.data)?, map: range_at(row, 16, self.data)? })
        };
        let fits = |size: &usize| {
            let rows = self.table.len() / size;
            self.table.len().is_multiple_of(*size) && self.entry < rows && rows <= limits::ARCHIVE_ENTRIES
        };
        ROW_BYTES.into_iter().filter(fits).find_map(|size| self.table.chunks(size).map(module).collect())
    }

    fn add(&self, modules: Vec<Module>, embedded: &mut Embedded) {
        let mut map_bytes_left = limits::MAP_BYTES;
        for (number, Module { path, content, map }) in modules.into_iter().enumerate() {
            if number == self.entry {
                embedded.starts.push(path.clone());
            }
            if !map.is_empty() {
                let json = source_map(&self.data[map], &mut map_bytes_left);
                embedded.files.push((format!("{path}.map"), json.map_or_else(Stored::Unread, Stored::Made)));
            }
            // Code that is not plain ASCII may be stored as UTF-16. Bun starts all code with a comment or a shebang.
            let is_wide = matches!(self.data[content.clone()], [b'/', 0, b'/', 0, ..] | [b'#', 0, b'!', 0, ..]);
            let packing = if is_wide { Packing::Utf16 } else { Packing::Plain };
            embedded.files.push((path, Stored::At(self.start + content.start..self.start + content.end, packing)));
        }
    }
}

/// The part of a source map that a scan reads.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct SourceMap {
    version: u8,
    sources: Vec<String>,
    sources_content: Vec<String>,
    mappings: &'static str,
}

/// Turns Bun's form of a source map into JSON. It has a count, a length, the places of the sources' names, and then the places
/// of their compressed texts. Early releases compress the JSON as a whole.
fn source_map(bytes: &[u8], bytes_left: &mut u64) -> Result<Vec<u8>, Problem> {
    const ZSTD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
    let invalid = || Problem::new(Code::MapInvalid, "the source map in the executable is damaged");
    let mut spend = |source: &mut dyn Read| {
        let mut plain = Vec::new();
        let outcome = source.take(*bytes_left).read_to_end(&mut plain);
        *bytes_left = bytes_left.saturating_sub(plain.len() as u64 + 8);
        if *bytes_left == 0 {
            let message = format!("the source maps in the executable have over {} bytes", limits::MAP_BYTES);
            return Err(Problem::new(Code::MapTooLarge, message));
        }
        outcome.map(|_| plain).map_err(|_| invalid())
    };
    if bytes.starts_with(&ZSTD) {
        return spend(&mut zstd::Decoder::with_buffer(bytes).map_err(|_| invalid())?);
    }
    let count = number_at::<4>(bytes, 0).filter(|&count| count <= limits::MAP_SOURCES).ok_or_else(invalid)?;
    let part = |number: usize| range_at(bytes, 8 + number * 8, bytes).map(|range| &bytes[range]).ok_or_else(invalid);
    let mut map = SourceMap { version: 3, ..SourceMap::default() };
    for number in 0..count {
        map.sources.push(path::escape(&spend(&mut part(number)?)?).into_owned());
        let packed = part(count + number)?;
        let content = if packed.is_empty() {
            Vec::new()
        } else {
            spend(&mut zstd::Decoder::with_buffer(packed).map_err(|_| invalid())?)?
        };
        map.sources_content.push(text::decode(&content).into_owned());
    }
    Ok(serde_json::to_vec(&map).expect("a map is plain data"))
}
