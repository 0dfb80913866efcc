//! Opens the archives and single executables inside an input, and adds those that hold Node code to its tree.
//!
//! The first bytes of each file tell whether it is one. Its content appears under `<file>!/`, and is searched in the same way.
//! All of them draw on one budget, the smallest first, so that a huge one cannot crowd out the others.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::archive::{self, Embedded, Format};
use super::content::File;
use super::open::input_error;
use super::tree::{Item, Tree, Wrapping};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::path;

/// The endings of zip files. Such a file may start with something else, as a jar with a launch script does.
const ZIP_ENDINGS: [&str; 7] = ["zip", "jar", "war", "ear", "vsix", "xpi", "nupkg"];
const TAR_ENDINGS: [&str; 5] = [".tar", ".tgz", ".tar.gz", ".tzst", ".tar.zst"];
/// The endings of archives whose compression is not read.
const UNREAD_ENDINGS: [&str; 6] = [".tar.xz", ".txz", ".tar.bz2", ".tbz2", ".tbz", ".7z"];
/// The folders in which package managers keep downloads. Nothing runs from there, but for what Plug'n'Play lists.
const CACHES: [&str; 3] = ["/_cacache/content-v2/", "/.yarn/cache/", "/.yarn/berry/cache/"];

/// What a file is to a scan.
#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    /// Code, or another sign of a Node program, such as a manifest or an addon.
    Node,
    /// A native program, which may carry JavaScript.
    Executable,
    /// Any other file that a scan reads.
    Binary,
    Data,
}

/// What the layers above `input` know about files.
pub struct Readers {
    /// Returns whether the name of a file shows that it is of the kind [`FileKind::Node`].
    pub is_node_name: fn(&str) -> bool,
    /// Returns the kind of any other file, from its path and its first bytes.
    pub kind: fn(&str, &[u8]) -> FileKind,
    /// Returns the program that a native executable carries, if any.
    pub embedded: fn(&[u8]) -> Option<Embedded>,
}

/// What a look at one file has shown.
enum Sighting {
    Nothing,
    Node,
    Archive(Format),
    Executable(Box<Embedded>),
    Unreadable(Problem),
}

/// What was found among some files.
#[derive(Default)]
struct Found {
    /// The content of those that are wrappings of Node code, and the problems of those that may be.
    items: Vec<Item>,
    has_node_code: bool,
}

impl Tree {
    /// Returns the tree with the content of its archives and executables. It fails only if the temporary folder does.
    pub(crate) fn with_wrappings_opened(self, readers: &Readers) -> io::Result<Self> {
        let items = self.search(self.files().iter().collect(), 1, readers).items;
        let has_table = items.iter().any(|item| matches!(item, Item::File(file) if file.path.ends_with("/.pnp.cjs")));
        let tree = self.with_items(items);
        let tree = if has_table { tree.with_mounts() } else { tree };
        tree.spool.check().map_err(input_error)?;
        Ok(tree)
    }

    /// Looks at files, and opens those that are wrappings. Their content then lies in `depth` wrappings.
    fn search(&self, files: Vec<&File>, depth: usize, readers: &Readers) -> Found {
        let sightings = files.into_par_iter().map(|file| (file, self.look_at(file, readers)));
        let (node, mut wrappings): (Vec<_>, Vec<_>) = sightings
            .filter(|(_, sighting)| !matches!(sighting, Sighting::Nothing))
            .partition(|(_, sighting)| matches!(sighting, Sighting::Node));
        wrappings.sort_by_key(|(file, _)| (file.size, &file.path));
        let mut found = Found { items: Vec::new(), has_node_code: !node.is_empty() };
        for (file, sighting) in wrappings {
            match self.unwrap(file, sighting, depth, readers) {
                Ok(items) => found.items.extend(items),
                Err(problem) => found.items.push(Item::Problem(file.path.to_string(), problem)),
            }
        }
        found
    }

    fn look_at(&self, file: &File, readers: &Readers) -> Sighting {
        if (readers.is_node_name)(&file.path) {
            return Sighting::Node;
        }
        if file.size == 0 {
            return Sighting::Nothing;
        }
        // The scan itself reports a file that cannot be read.
        let Ok(opened) = self.open(file) else { return Sighting::Nothing };
        let Ok(head) = opened.head(archive::HEAD_BYTES) else { return Sighting::Nothing };
        match (readers.kind)(&file.path, &head) {
            FileKind::Node => return Sighting::Node,
            FileKind::Executable if file.size <= limits::BINARY_BYTES && !self.is_opened(file) => {
                let embedded = opened.map().ok().and_then(|bytes| (readers.embedded)(&bytes));
                return embedded.map_or(Sighting::Nothing, |embedded| Sighting::Executable(embedded.into()));
            }
            FileKind::Executable | FileKind::Binary => return Sighting::Nothing,
            FileKind::Data => file.is_known_as_data.store(true, Relaxed),
        }
        let has_ending = |endings: &[&str]| endings.iter().any(|ending| file.path.ends_with(ending));
        let format = match Format::of_head(&head) {
            Err(problem) if has_ending(&UNREAD_ENDINGS) => return Sighting::Unreadable(problem),
            Ok(Some(format)) if has_ending(&TAR_ENDINGS) || !format.is_lone_file(&opened) => format,
            Ok(None) if ZIP_ENDINGS.contains(&path::extension(&file.path)) => Format::Zip,
            Ok(None) if has_ending(&TAR_ENDINGS) => Format::Tar,
            _ => return Sighting::Nothing,
        };
        let is_cached = CACHES.iter().any(|cache| file.path.contains(cache)) && !path::is_installed(&file.path);
        if is_cached || self.is_opened(file) { Sighting::Nothing } else { Sighting::Archive(format) }
    }

    /// Returns the content of one wrapping. If that holds no Node code, it returns only the problems that could hide some.
    fn unwrap(&self, file: &File, sighting: Sighting, depth: usize, readers: &Readers) -> Result<Vec<Item>, Problem> {
        let (opened, root) = (self.open(file)?, format!("{}!", file.path));
        let may_be_code = |name: &str| (readers.is_node_name)(name) || may_wrap_or_run(name);
        let (mut items, wrapping) = match sighting {
            Sighting::Nothing | Sighting::Node => return Ok(Vec::new()),
            Sighting::Unreadable(problem) => return Err(problem),
            Sighting::Archive(format) if !archive::may_have(&opened, format, &self.spool, &may_be_code) => {
                return Ok(Vec::new());
            }
            _ if depth > limits::ARCHIVE_DEPTH => {
                let cause = format!("it lies inside {} other archives or executables", limits::ARCHIVE_DEPTH);
                return Err(Problem::new(
                    Code::ArchiveTooDeep,
                    format!("{cause}; unpack the outer one, and scan that"),
                ));
            }
            Sighting::Archive(format) => {
                self.allow_for(file);
                // Electron reads an asar in place, so that is part of the program around it.
                (self.mount(&file.path, opened, format)?, (format != Format::Asar).then_some(Wrapping::Archive))
            }
            Sighting::Executable(embedded) => {
                self.allow_for(file);
                let starts = embedded.starts.iter().map(|start| path::child(&root, &start[1..])).collect();
                (archive::read_embedded(&opened, *embedded, &root, &self.spool)?, Some(Wrapping::Executable(starts)))
            }
        };
        let files = items.iter().filter_map(|item| if let Item::File(file) = item { Some(file) } else { None });
        let inner = self.search(files.collect(), depth + 1, readers);
        let is_wanted =
            inner.has_node_code || !inner.items.is_empty() || matches!(wrapping, Some(Wrapping::Executable(_)));
        if !is_wanted {
            items.retain(|item| match item {
                Item::Problem(path, problem) => {
                    matches!(problem.code, Code::ArchiveInvalid | Code::ArchiveTooLarge)
                        && (*path == *file.path || may_be_code(path))
                }
                _ => false,
            });
            return Ok(items);
        }
        items.extend(inner.items);
        if let Some(wrapping) = wrapping {
            items.push(Item::Wrapping(root, wrapping));
        }
        Ok(items)
    }
}

/// Returns whether a file of this name may be an archive, an executable or a script with a shebang.
fn may_wrap_or_run(name: &str) -> bool {
    let extension = path::extension(name);
    let is_notice = path::name(name).bytes().all(|byte| !byte.is_ascii_lowercase());
    // What follows the last dot of `tool-1.2.3-linux` is no ending.
    let has_no_ending = extension.is_empty() || extension.contains(['-', '_']) || extension.parse::<u32>().is_ok();
    has_no_ending && !is_notice
        || matches!(extension, "asar" | "exe" | "bin" | "sh")
        || ZIP_ENDINGS.contains(&extension)
        || TAR_ENDINGS.iter().chain(&UNREAD_ENDINGS).any(|ending| name.ends_with(ending))
}
