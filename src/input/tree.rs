//! The index of an input's files, folders and links. It answers lookups and follows links without asking the disk.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::pnp::PnpTable;
use super::spool::Spool;
use super::{Bytes, File, Launch, Opened};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::path;

/// An index of every file, folder and link under a root. Paths are rooted at the input.
///
/// A path is called real if it passes through no link.
#[derive(Default)]
pub struct Tree {
    /// The folder on disk that the paths of files on disk are relative to.
    pub(super) root: PathBuf,
    /// The files, sorted by path, so that those under one folder lie side by side.
    files: Vec<File>,
    pub(super) entries: FxHashMap<Arc<str>, Entry>,
    /// The paths of the links, sorted.
    links: Vec<Arc<str>>,
    /// The paths of the `.git` folders that were left out.
    repositories: Vec<String>,
    problems: Vec<(String, Problem)>,
    pub(super) launch: Option<Launch>,
    pub(super) pnp: PnpTable,
    /// The folders whose content came out of a file that Node cannot look into, each with the kind of that file.
    wrappings: BTreeMap<String, Wrapping>,
    pub(super) spool: Spool,
}

/// The kind of file that the content of a folder came out of.
#[derive(Clone, PartialEq)]
pub(crate) enum Wrapping {
    Archive,
    /// A package's tarball, as a registry serves it.
    Package,
    /// A single executable, with the paths of the files that it starts.
    Executable(Vec<String>),
}

/// What lies at a path of the tree.
pub(super) enum Entry {
    /// A file, by its index in [`Tree::files`].
    File(usize),
    Folder,
    /// A link, with its target as written.
    Link(String),
    /// A repository's `.git`, which is not listed. The flag is set once a lookup has led into it.
    Repository(AtomicBool),
}

/// What a folder or an archive lists at one path. A tree is built from these.
pub(super) enum Item {
    File(File),
    Folder(String),
    /// The path of a link, and its target.
    Link(String, String),
    /// The path of a repository's `.git`.
    Repository(String),
    Problem(String, Problem),
    /// A folder, with the kind of file that its content came out of.
    Wrapping(String, Wrapping),
}

/// Returns the `.git` of a repository that a path is or lies in. In an installed package, that name means nothing.
pub(super) fn repository_around(path: &str) -> Option<&str> {
    let mut ends = path.match_indices("/.git").map(|(start, name)| start + name.len());
    let repository = &path[..ends.find(|&end| matches!(path.as_bytes().get(end), None | Some(b'/')))?];
    if path::is_installed(repository) { None } else { Some(repository) }
}

impl Tree {
    /// Indexes the items, and records a problem for each link that leads nowhere.
    pub(super) fn from_items(root: PathBuf, items: Vec<Item>) -> Self {
        let mut tree = Self { root, ..Self::default() };
        tree.entries.reserve(items.len());
        tree.add_folder("/");
        for item in items {
            match item {
                Item::File(file) => {
                    tree.add_folder(path::parent(&file.path));
                    tree.files.push(file);
                }
                Item::Folder(path) => tree.add_folder(&path),
                Item::Link(path, target) => {
                    tree.add_folder(path::parent(&path));
                    let path: Arc<str> = path.into();
                    tree.links.push(path.clone());
                    tree.entries.insert(path, Entry::Link(target));
                }
                Item::Repository(path) => {
                    tree.add_folder(path::parent(&path));
                    tree.entries.insert(path.as_str().into(), Entry::Repository(AtomicBool::new(false)));
                    tree.repositories.push(path);
                }
                Item::Problem(path, problem) => tree.problems.push((path, problem)),
                Item::Wrapping(path, kind) => _ = tree.wrappings.entry(path).or_insert(kind),
            }
        }
        // A name with the byte 0xff and one that spells `\xff` share a path; both are scanned.
        tree.files.sort_by(|a, b| a.path.cmp(&b.path).then_with(|| a.raw_path().cmp(&b.raw_path())));
        tree.links.sort_unstable();
        tree.entries.extend(tree.files.iter().enumerate().map(|(index, file)| (file.path.clone(), Entry::File(index))));
        for link in &tree.links {
            if let Err(code) = tree.follow(link) {
                tree.problems.push((link.to_string(), link_problem(code)));
            }
        }
        tree
    }

    /// Returns the tree with more items in it. Its links are checked again, since their targets may now exist.
    pub(super) fn with_items(mut self, mut items: Vec<Item>) -> Self {
        if items.is_empty() {
            return self;
        }
        items.extend(self.files.into_iter().map(Item::File));
        items.extend(self.entries.into_iter().filter_map(|(path, entry)| match entry {
            Entry::File(_) => None,
            Entry::Folder => Some(Item::Folder(path.to_string())),
            Entry::Link(target) => Some(Item::Link(path.to_string(), target)),
            Entry::Repository(_) => Some(Item::Repository(path.to_string())),
        }));
        self.problems
            .retain(|(_, problem)| !matches!(problem.code, Code::LinkBroken | Code::LinkLoop | Code::LinkOutside));
        items.extend(self.problems.into_iter().map(|(path, problem)| Item::Problem(path, problem)));
        items.extend(self.wrappings.into_iter().map(|(path, kind)| Item::Wrapping(path, kind)));
        Self { launch: self.launch, pnp: self.pnp, spool: self.spool, ..Self::from_items(self.root, items) }
    }

    /// Returns whether the input is a folder on disk.
    pub(super) fn is_folder(&self) -> bool {
        !self.root.as_os_str().is_empty()
    }

    /// Returns whether the input is a package's tarball, as a registry serves it.
    pub(crate) fn is_package_tarball(&self) -> bool {
        self.wrapping("/") == Some(&Wrapping::Package)
    }

    /// Returns the kind of file that the content of exactly this folder came out of, if any.
    pub(crate) fn wrapping(&self, folder: &str) -> Option<&Wrapping> {
        self.wrappings.get(folder)
    }

    /// Yields the folders that stand for archives and executables inside the input.
    pub(crate) fn wrappings(&self) -> impl Iterator<Item = (&str, &Wrapping)> {
        self.wrappings.iter().map(|(folder, kind)| (folder.as_str(), kind)).filter(|(folder, _)| *folder != "/")
    }

    /// Returns the folder of the innermost archive or executable that a path lies in, or else the root. Code in there runs
    /// somewhere else, so it finds nothing outside that folder, and nothing outside finds it. An `.asar` is no such wall.
    pub(crate) fn enclosure<'p>(&self, path: &'p str) -> &'p str {
        if self.wrappings.is_empty() {
            return "/";
        }
        path::ancestors(path)
            .find(|folder| folder.ends_with('!') && self.wrappings.contains_key(*folder))
            .unwrap_or("/")
    }

    /// Returns the path that code in `folder` means, or `None` if it climbs out of that code's [`Self::enclosure`].
    pub(crate) fn join(&self, folder: &str, written: &str) -> Option<String> {
        match self.enclosure(folder) {
            "/" => path::join_within(folder, written),
            // The linker writes paths from `__dirname` in full.
            top if path::below(top, written).is_some() => path::join_within(folder, written),
            top => Some(path::join(top, &path::join_within(&folder[top.len()..], written)?[1..])),
        }
    }

    /// Returns what a container starts, or `None` if the input is not an image.
    pub fn launch(&self) -> Option<&Launch> {
        self.launch.as_ref()
    }

    /// Returns the folder in which Yarn's Plug'n'Play finds the package `name` for code in `folder`.
    pub fn plugged(&self, folder: &str, name: &str) -> Option<&str> {
        self.pnp.find(folder, name)
    }

    /// Yields the names of the dependencies that Yarn's Plug'n'Play lists for code in `folder`.
    pub fn plugged_names(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.pnp.dependencies(folder).into_iter().flat_map(|dependencies| dependencies.keys()).map(String::as_str)
    }

    /// Adds a folder, and those above it that are missing.
    fn add_folder(&mut self, folder: &str) {
        for folder in path::ancestors(folder) {
            if self.entries.contains_key(folder) {
                break;
            }
            self.entries.insert(folder.into(), Entry::Folder);
        }
    }

    /// Returns every regular file, sorted by path.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// Returns the files at any depth under a real folder.
    pub fn files_under(&self, folder: &str) -> &[File] {
        with_prefix(&self.files, &path::child(folder, ""), |file| &file.path)
    }

    /// Yields the indices in [`Self::files`] of the files under a real folder.
    /// With `own`, it skips every `node_modules` below that folder.
    pub fn indices_under(&self, folder: &str, own: bool) -> impl Iterator<Item = usize> + use<'_> {
        const MODULES: &str = "/node_modules/";
        let prefix = path::child(folder, "");
        let slash = prefix.len() - 1;
        let mut next = self.files.partition_point(|file| *file.path < *prefix);
        let end = next + self.files_under(folder).len();
        std::iter::from_fn(move || {
            while next < end {
                let path = &self.files[next].path;
                if own && let Some(offset) = path[slash..].find(MODULES) {
                    let skipped = &path[..slash + offset + MODULES.len()];
                    next += with_prefix(&self.files[next..], skipped, |file| &file.path).len();
                } else {
                    next += 1;
                    return Some(next - 1);
                }
            }
            None
        })
    }

    /// Returns the paths of the links at any depth under a real folder.
    pub fn links_under(&self, folder: &str) -> &[Arc<str>] {
        with_prefix(&self.links, &path::child(folder, ""), |link| link)
    }

    /// Yields the paths of the files and links that start with `prefix`.
    pub fn paths_starting(&self, prefix: &str) -> impl Iterator<Item = &str> + use<'_> {
        let files = with_prefix(&self.files, prefix, |file| &file.path).iter().map(|file| &*file.path);
        files.chain(with_prefix(&self.links, prefix, |link| link).iter().map(|link| &**link))
    }

    /// Returns what could not be listed or followed, each with its path.
    pub fn problems(&self) -> &[(String, Problem)] {
        &self.problems
    }

    /// Returns a problem for each `.git` that was left out, though a lookup has since led into it.
    pub(crate) fn wanted_repositories(&self) -> Vec<(String, Problem)> {
        let is_wanted =
            |path: &&String| matches!(&self.entries[path.as_str()], Entry::Repository(flag) if flag.load(Relaxed));
        let message = "a repository's .git is not read, but code or a manifest names a file in it; move that file out";
        let wanted = self.repositories.iter().filter(is_wanted);
        wanted.map(|path| (path.clone(), Problem::new(Code::GitSkipped, message))).collect()
    }

    /// Returns the file that a normalised path leads to through any links, or `None` if it leads to no file.
    pub fn file(&self, path: &str) -> Option<&File> {
        self.index_of(path).map(|index| &self.files[index])
    }

    /// Returns the index in [`Self::files`] of the file that a normalised path leads to.
    pub fn index_of(&self, path: &str) -> Option<usize> {
        match self.follow(path) {
            Ok((_, Entry::File(index))) => Some(*index),
            _ => None,
        }
    }

    /// Returns the real path of the folder that a normalised path leads to.
    pub fn folder(&self, path: &str) -> Option<&str> {
        match self.follow(path) {
            Ok((real, Entry::Folder)) => Some(real),
            _ => None,
        }
    }

    /// Returns the real path and the entry that a path leads to, or the code that says why it leads nowhere.
    pub(super) fn follow(&self, path: &str) -> Result<(&str, &Entry), Code> {
        self.follow_noting(path, |_| {})
    }

    /// Returns the real paths of the links that a normalised path passes through, or is.
    pub(crate) fn links_on(&self, path: &str) -> Vec<&str> {
        let mut links = Vec::new();
        let is_whole = self.follow_noting(path, |link| links.push(link)).is_ok();
        if is_whole { links } else { Vec::new() }
    }

    /// Does the same as [`Self::follow`], and calls `note` with the real path of each link on the way.
    fn follow_noting<'t>(&'t self, path: &str, mut note: impl FnMut(&'t str)) -> Result<(&'t str, &'t Entry), Code> {
        // Most paths pass through no link, and are answered without a walk.
        match self.entries.get_key_value(path) {
            Some((_, Entry::Link(_) | Entry::Repository(_))) => {}
            Some((real, entry)) => return Ok((real, entry)),
            None => {
                let nearest = path::ancestors(path).skip(1).find_map(|folder| self.entries.get(folder));
                if !matches!(nearest, Some(Entry::Link(_) | Entry::Repository(_))) {
                    return Err(Code::LinkBroken);
                }
            }
        }
        let mut pending: Vec<&str> = path.rsplit('/').collect();
        let (mut real, mut hops) = ("/", 0);
        while let Some(segment) = pending.pop() {
            match segment {
                "" | "." => {}
                ".." if real == "/" || self.wrappings.contains_key(real) => return Err(Code::LinkOutside),
                ".." => real = path::parent(real),
                _ => match self.entries.get_key_value(path::child(real, segment).as_str()).ok_or(Code::LinkBroken)? {
                    (_, Entry::Link(_)) if hops == limits::LINK_HOPS => return Err(Code::LinkLoop),
                    (link, Entry::Link(target)) => {
                        note(link);
                        hops += 1;
                        if target.starts_with('/') {
                            real = self.enclosure(link);
                        }
                        pending.extend(target.rsplit('/'));
                    }
                    (_, Entry::Repository(is_wanted)) => {
                        is_wanted.store(true, Relaxed);
                        return Err(Code::LinkBroken);
                    }
                    (next, _) => real = next,
                },
            }
        }
        Ok((real, &self.entries[real]))
    }

    /// Opens a file, so that its first bytes can decide whether to read the rest.
    pub fn open(&self, file: &File) -> Result<Opened, Problem> {
        file.open(&self.root)
    }

    /// Reads a whole file. One over `limit` bytes is refused, with the code `too_large`, before it is opened.
    pub fn read(&self, file: &File, limit: u64, too_large: Code) -> Result<Bytes, Problem> {
        if file.size > limit {
            return Err(Problem::too_large(too_large, file.size, limit));
        }
        self.open(file)?.whole()
    }
}

/// Returns the run of items whose path starts with `prefix`. The items must be sorted by path.
pub fn with_prefix<'a, T>(sorted: &'a [T], prefix: &str, path: impl Fn(&T) -> &str) -> &'a [T] {
    let rest = &sorted[sorted.partition_point(|item| path(item) < prefix)..];
    &rest[..rest.partition_point(|item| path(item).starts_with(prefix))]
}

fn link_problem(code: Code) -> Problem {
    let message = match code {
        Code::LinkOutside => "the link leads out of the input; scan a folder that holds its target too",
        Code::LinkLoop => "the link leads back to itself",
        _ => "the link's target is not in the input",
    };
    Problem::new(code, message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::MemoryTree;

    #[test]
    fn links_lead_to_real_paths_and_never_out() {
        let tree = MemoryTree::default()
            .file("real/deep/a.js", "")
            .link("alias", "real/deep")
            .link("up", "alias/..")
            .link("real/rooted", "/real/deep/a.js")
            .link("loop", "loop")
            .link("out", "../real")
            .link("gone", "nowhere")
            .build();
        assert_eq!(&*tree.file("/alias/a.js").unwrap().path, "/real/deep/a.js");
        assert_eq!(&*tree.file("/up/rooted").unwrap().path, "/real/deep/a.js");
        assert_eq!(tree.folder("/up"), Some("/real"));
        let problems: Vec<_> = tree.problems().iter().map(|(path, problem)| (path.as_str(), problem.code)).collect();
        assert_eq!(problems, [("/gone", Code::LinkBroken), ("/loop", Code::LinkLoop), ("/out", Code::LinkOutside)]);
    }

    #[test]
    #[cfg(unix)]
    fn a_file_that_shrinks_is_a_problem_not_a_crash() {
        crate::support::signals::opt_in();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.node");
        std::fs::write(&path, vec![1; 4 << 20]).unwrap();
        let tree = Tree::from_path(folder.path()).unwrap();
        let opened = tree.open(&tree.files()[0]).unwrap();
        let bytes = opened.map().unwrap();
        assert!(matches!(bytes, Bytes::Mapped(_)) && bytes.verify().is_ok());

        std::fs::File::options().write(true).open(&path).unwrap().set_len(10).unwrap();
        assert_eq!(bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>(), 10);
        assert_eq!(bytes.verify().unwrap_err().code, Code::FileChanged);
        assert_eq!(opened.whole().err().unwrap().code, Code::FileChanged);
    }
}
