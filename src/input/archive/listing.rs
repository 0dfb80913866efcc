//! Collects the entries of an archive as unpacking would leave them, and enforces the limits on archives.
//!
//! A later entry replaces an earlier one. In an image, a whiteout (`.wh.<name>`) removes what lower layers put there.

use std::collections::BTreeMap;
use std::io::Read;

use crate::input::budget;
use crate::input::content::{Content, File};
use crate::input::problem::{invalid_archive, oversized_archive};
use crate::input::spool::Spool;
use crate::input::tree::{Item, Wrapping, repository_around};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::path;

/// What an archive holds under one name.
#[derive(Clone)]
pub(in crate::input) enum Member {
    /// A file, with its size.
    File(u64, Content),
    Folder,
    /// A symbolic link, with its target.
    Link(String),
    /// A repository's `.git`, whose content is left out.
    Repository,
    /// An entry that is there, but cannot be read.
    Unread(Problem),
}

impl Member {
    /// Returns a member that cannot be read because the archive is damaged.
    pub fn invalid(message: &str) -> Self {
        Self::Unread(invalid_archive(message))
    }

    /// Returns whether both members are files with the same content.
    pub fn has_same_bytes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(size, content), Self::File(other_size, other)) => {
                size == other_size && content.equals(other, *size)
            }
            _ => false,
        }
    }
}

/// The entries of an archive or image that have been read so far.
pub(super) struct Listing<'a> {
    /// Each entry by its rooted path, with the number of the layer that put it there.
    entries: BTreeMap<String, (usize, Member)>,
    /// The layer of an image that is being read. It is `None` in a plain archive, where no name is a whiteout.
    pub layer: Option<usize>,
    /// The problems with the archive as a whole.
    pub problems: Vec<Problem>,
    /// The problems with single paths, which may have an entry too.
    entry_problems: Vec<(String, Problem)>,
    /// Whether the top folder of an npm tarball was dropped.
    pub is_package: bool,
    spool: &'a Spool,
    /// How many more bytes this archive may unpack to, if the budget of the whole input allows it.
    own_bytes_left: u64,
}

impl<'a> Listing<'a> {
    /// Starts an empty listing. What it may unpack to grows with `packed_size`.
    pub fn new(packed_size: u64, spool: &'a Spool) -> Self {
        Self {
            entries: BTreeMap::new(),
            layer: None,
            problems: Vec::new(),
            entry_problems: Vec::new(),
            is_package: false,
            spool,
            own_bytes_left: budget::allowance(packed_size),
        }
    }

    /// Returns how many more bytes the archive may unpack to.
    pub fn bytes_left(&self) -> u64 {
        self.own_bytes_left.min(self.spool.budget().bytes_left())
    }

    /// Takes `size` bytes from what the archive may unpack to.
    pub fn reserve(&mut self, size: u64) -> Result<(), Problem> {
        if size > self.own_bytes_left {
            return Err(oversized_archive(format!(
                "its {size} bytes are more than an archive of this size may unpack to"
            )));
        }
        if size > self.bytes_left() {
            let cause = format!("its {size} bytes are more than the archives of this input may still unpack to");
            return Err(oversized_archive(format!("{cause}; scan its archive alone")));
        }
        self.own_bytes_left -= size;
        self.spool.budget().spend(size);
        Ok(())
    }

    /// Returns whether so many more bytes may be decompressed and dropped, to get past a refused entry.
    pub fn may_skip(&self, size: u64) -> bool {
        let mut budget = self.spool.budget();
        let fits = size <= budget.skippable;
        if fits {
            budget.skippable -= size;
        }
        fits
    }

    /// Returns the entry for a file that needs no unpacking, but whose size still counts towards the limit.
    pub fn counted_file(&mut self, size: u64, content: Content) -> Member {
        self.reserve(size).map_or_else(Member::Unread, |()| Member::File(size, content))
    }

    /// Decompresses a file into the spool, and returns its entry.
    pub fn unpack(&mut self, source: impl Read, size: u64) -> Member {
        let stored = self.reserve(size).and_then(|()| self.spool.store(source, size));
        stored.map_or_else(Member::Unread, |content| Member::File(size, content))
    }

    /// Returns the rooted path of a name, through any links among its folders, or `None` if it leaves the archive.
    fn resolve(&self, name: &str) -> Option<String> {
        let mut path = path::join_within("/", name)?;
        for _ in 0..limits::LINK_HOPS {
            let nearest = path::ancestors(&path).skip(1).find_map(|folder| self.entries.get_key_value(folder));
            let Some((link, (_, Member::Link(target)))) = nearest else { break };
            path = path::join(&path::join(path::parent(link), target), &path[link.len() + 1..]);
        }
        Some(path)
    }

    /// Returns the entry for a hard link, which is a copy of the entry named `target`.
    pub fn hard_link(&mut self, target: &[u8]) -> Member {
        match self.resolve(&path::escape(target)).and_then(|path| self.entries.get(&path)).cloned() {
            // Each copy is read and hashed again, so it counts again.
            Some((_, Member::File(size, content))) => self.counted_file(size, content),
            Some((_, other)) => other,
            None => Member::invalid("the hard link's target is not in the archive"),
        }
    }

    /// Counts an entry towards the limits on entries and names, and fails if one is exceeded.
    fn count(&mut self, name: &[u8], entry: &Member) -> Result<(), Problem> {
        let is_folder_known = name.len() <= limits::PATH_BYTES
            && self.entries.contains_key(path::parent(&path::join("/", &path::escape(name))));
        let mut cost = name.len();
        // Each folder of a name becomes an entry of the tree too.
        if !is_folder_known {
            cost *= 1 + name.iter().filter(|&&byte| byte == b'/').count() / 16;
        }
        if let Member::Link(target) = entry {
            cost += target.len();
        }
        let mut budget = self.spool.budget();
        budget.names = budget.names.saturating_sub(cost);
        budget.entries_seen += 1;
        let limit = limits::ARCHIVE_ENTRIES;
        if budget.entries_seen > limit || budget.names == 0 {
            let message = format!("the input has over {limit} entries in archives, or names too long for that many");
            return Err(oversized_archive(message));
        }
        Ok(())
    }

    /// Adds an entry, which replaces any earlier one of the same name. It fails if no more entries may be added.
    pub fn add(&mut self, name: &[u8], entry: Member) -> Result<(), Problem> {
        self.count(name, &entry)?;
        self.spool.check()?;
        let name = path::escape(name);
        let Some(path) = self.resolve(&name).filter(|path| path.len() <= limits::PATH_BYTES) else {
            let message = format!("an entry's name leaves the archive, or is too long: {name}");
            self.problems.push(Problem::new(Code::ArchivePath, message));
            return Ok(());
        };
        if path == "/" {
            return Ok(());
        }
        if let Some(repository) = repository_around(&path) {
            self.entries.insert(repository.to_owned(), (self.layer.unwrap_or(0), Member::Repository));
            return Ok(());
        }
        match (self.layer, path::name(&path).strip_prefix(".wh.")) {
            // An opaque whiteout empties its folder.
            (Some(layer), Some(".wh..opq")) => self.remove_below(path::parent(&path), layer),
            (Some(layer), Some(hidden)) => {
                let hidden = path::child(path::parent(&path), hidden);
                self.remove_below(&hidden, layer);
                if self.entries.get(&hidden).is_some_and(|(added_in, _)| *added_in < layer) {
                    self.entries.remove(&hidden);
                }
            }
            _ => {
                if !matches!(entry, Member::Folder) {
                    self.remove_below(&path, usize::MAX);
                }
                self.entries.insert(path, (self.layer.unwrap_or(0), entry));
            }
        }
        Ok(())
    }

    /// Removes what the layers before `layer` put in a folder.
    fn remove_below(&mut self, folder: &str, layer: usize) {
        // `0` is the character after `/`, so this range holds exactly the paths in the folder.
        let range = path::child(folder, "")..format!("{}0", folder.trim_end_matches('/'));
        let visited = self.entries.range(range.clone()).count();
        let mut budget = self.spool.budget();
        budget.names = budget.names.saturating_sub(visited);
        self.entries.extract_if(range, |_, (added_in, _)| *added_in < layer).for_each(drop);
    }

    /// Returns whether there is an entry for exactly this path.
    pub fn has(&self, path: &str) -> bool {
        self.entries.contains_key(path)
    }

    /// Returns whether every entry lies in one folder.
    pub fn is_all_in(&self, folder: &str) -> bool {
        self.entries.keys().all(|path| path::below(folder, path).is_some())
    }

    /// Returns whether a scan would find this member at this path, or say that it did not read it.
    pub fn shows(&self, path: &str, member: &Member) -> bool {
        match self.entries.get(repository_around(path).unwrap_or(path)) {
            Some((_, Member::Repository | Member::Unread(_))) => true,
            Some((_, listed)) => listed.has_same_bytes(member),
            None => false,
        }
    }

    /// Replaces all entries, and adds problems at paths among the new ones.
    pub fn replace(&mut self, entries: BTreeMap<String, Member>, problems: Vec<(String, Problem)>) {
        self.entries = entries.into_iter().map(|(path, member)| (path, (0, member))).collect();
        self.entry_problems = problems;
    }

    /// Returns the entries and problems as items under the folder `root`. `outcome` is how the reading ended.
    /// A failure before the first entry is an error, and a later one is only one more problem.
    pub fn finish(mut self, root: &str, outcome: Result<(), Problem>) -> Result<Vec<Item>, Problem> {
        match outcome {
            Err(problem) if self.entries.is_empty() => return Err(problem),
            Err(problem) => self.problems.push(problem),
            Ok(()) => {}
        }
        let archive = root.trim_end_matches('!');
        let mut items: Vec<_> =
            self.problems.into_iter().map(|problem| Item::Problem(archive.to_owned(), problem)).collect();
        for (inner, problem) in self.entry_problems {
            items.push(Item::Problem(path::join(root, &inner[1..]), problem));
        }
        for (inner, (_, entry)) in self.entries {
            let path = path::child(root, &inner[1..]);
            items.push(match entry {
                Member::File(size, content) => Item::File(File::new(path, size, content)),
                Member::Folder => Item::Folder(path),
                Member::Link(target) => Item::Link(path, target),
                Member::Repository => Item::Repository(path),
                Member::Unread(problem) => Item::Problem(path, problem),
            });
        }
        if self.is_package {
            items.push(Item::Wrapping(root.to_owned(), Wrapping::Package));
        }
        Ok(items)
    }
}
