//! Works out the files that npm installs from a tar archive.
//!
//! npm drops the first segment of every name, whatever it is, and unpacks nothing but regular files. An archive can
//! therefore show one thing to `tar` and give another to npm. A package's tarball is read as npm unpacks it, and any
//! other archive gets a problem if npm would make a different package of it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::listing::{Listing, Member};
use crate::input::problem::ambiguous_archive;
use crate::limits;
use crate::record::Problem;
use crate::support::path;

/// node-tar skips a name with more segments than this.
const MOST_SEGMENTS: usize = 1_024;

/// One entry of a tar archive.
pub(super) struct TarEntry {
    pub name: Vec<u8>,
    /// Whether it is a regular file. A hard link and a sparse file are not.
    pub is_file: bool,
    pub member: Member,
}

/// What npm makes of an archive.
#[derive(Default)]
struct Unpacked {
    /// Each file by its rooted path in the package.
    files: BTreeMap<String, Member>,
    /// The top folders that the files come from.
    top_folders: BTreeSet<String>,
    /// What other tools unpack differently, each with its path in the package.
    differences: Vec<(String, Problem)>,
}

/// Makes the listing that of the installed package, if the entries are those of a package's tarball. Otherwise it adds
/// a problem if npm would install a package from them that the listing does not show.
pub(super) fn apply(entries: Vec<TarEntry>, listing: &mut Listing) {
    let mut unpacked = Unpacked::default();
    for entry in entries {
        unpacked.add(entry);
    }
    let Some(first) = unpacked.top_folders.first() else { return };
    let (top, has_manifest) = (path::join("/", first), unpacked.files.contains_key("/package.json"));
    let has_one_top = unpacked.top_folders.len() == 1;
    let has_usual_top = unpacked.top_folders.contains("package") && !listing.has("/package.json");
    // npm writes no entries for folders. The `@types` packages have such entries, and another top folder.
    let is_packed_by_npm = || !listing.has(&top) || unpacked.files.contains_key("/index.d.ts");

    if has_manifest && (has_usual_top || has_one_top && top != "/" && is_packed_by_npm() && listing.is_all_in(&top)) {
        unpacked.note_other_systems();
        listing.is_package = true;
        listing.replace(unpacked.files, unpacked.differences);
    } else if has_manifest || has_usual_top && has_one_top {
        let is_shown = |(inner, member): (&String, &Member)| {
            let path = path::join(&top, &inner[1..]);
            let before_renaming = path.strip_suffix("/.npmignore").map(|folder| format!("{folder}/.gitignore"));
            listing.shows(&path, member) || before_renaming.is_some_and(|path| listing.shows(&path, member))
        };
        if !has_one_top || !unpacked.files.iter().all(is_shown) {
            let cause = "it is read as tar unpacks it, but npm would install other files from it";
            listing
                .problems
                .push(ambiguous_archive(format!("{cause}; unpack it as you deploy it, and scan the folder")));
        }
    }
}

impl Unpacked {
    fn note(&mut self, path: &str, difference: &str) {
        let message = format!("{difference}; install the package, and scan the folder");
        self.differences.push((path.to_owned(), ambiguous_archive(message)));
    }

    /// Unpacks one entry on top of the earlier ones.
    fn add(&mut self, TarEntry { name, is_file, member }: TarEntry) {
        if matches!(member, Member::Folder) {
            return;
        }
        let name = String::from_utf8_lossy(&name);
        let (top, inner) = name.split_once('/').unwrap_or(("", ""));
        let mut path = path::join("/", without_root(inner));
        let is_refused = path == "/"
            || path.len() > limits::PATH_BYTES
            || inner.split(['/', '\\']).any(|segment| segment == "..")
            || inner.split('/').count() > MOST_SEGMENTS;
        if is_refused {
            return self.note("/", &format!("npm does not unpack an entry with the name {name}"));
        }
        if !is_file {
            return self.note(&path, "npm leaves this link or special file out, but other package managers may not");
        }
        if path::name(&path) == ".gitignore" {
            path = path::child(path::parent(&path), ".npmignore");
            if self.files.contains_key(&path) {
                return;
            }
        }
        if self.is_blocked(&path) {
            return self.note(&path, "npm leaves this file out, because one path is both a file and a folder");
        }
        if self.top_folders.insert(top.to_owned()) && self.top_folders.len() == 2 {
            self.note("/", "npm merges its top folders into one package, but other tools keep them apart");
        }
        // Many old packages have a `.gitignore`, and an `.npmignore` that replaces it.
        if let Some(earlier) = self.files.insert(path.clone(), member.clone())
            && path::name(&path) != ".npmignore"
            && !earlier.has_same_bytes(&member)
        {
            self.note(&path, "the archive has different files for this path, and only the last one is read");
        }
    }

    /// Returns whether a path is a folder already, or lies below a file.
    fn is_blocked(&self, path: &str) -> bool {
        let folder = path::child(path, "");
        self.files.range(folder.clone()..).next().is_some_and(|(inner, _)| inner.starts_with(&folder))
            || path::ancestors(path).skip(1).any(|above| self.files.contains_key(above))
    }

    /// Notes the files that replace another one on macOS or Windows, which ignore case, or on Windows, where a
    /// backslash separates folders.
    fn note_other_systems(&mut self) {
        let mut seen = FxHashSet::default();
        let folded = |path: &str| path::join("/", &path.to_lowercase().replace('\\', "/"));
        let colliding: Vec<_> = self.files.keys().filter(|path| !seen.insert(folded(path))).cloned().collect();
        for path in colliding {
            self.note(&path, "on macOS or Windows, this file and another one of the archive have the same path");
        }
    }
}

/// Returns a name without the slashes and drive letters at its start, which node-tar strips on every system.
fn without_root(mut name: &str) -> &str {
    loop {
        name = match name.as_bytes() {
            [b'/' | b'\\', ..] => &name[1..],
            [drive, b':', ..] if drive.is_ascii_alphabetic() => &name[2..],
            _ => return name,
        };
    }
}
