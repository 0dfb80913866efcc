//! The entries of an archive as unpacking would leave them, within the limits.

use std::collections::BTreeMap;
use std::io::Read;

use super::{Spool, too_large};
use crate::input::Item;
use crate::input::content::{Content, File};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::path;

#[derive(Clone)]
pub(in crate::input) enum Node {
    File(u64, Content),
    Folder,
    Link(String),
    /// An entry that is there, but cannot be read.
    Unread(Problem),
}

pub(super) struct Listing<'a> {
    /// Each entry with the layer that put it there.
    nodes: BTreeMap<String, (usize, Node)>,
    /// The layer of an image that is being read; `None` in a plain archive, where no name is a whiteout.
    pub layer: Option<usize>,
    pub problems: Vec<Problem>,
    spool: &'a Spool,
    entries: usize,
    bytes_left: u64,
    name_bytes_left: usize,
}

impl<'a> Listing<'a> {
    pub fn new(packed_size: u64, spool: &'a Spool) -> Self {
        const NAME_BYTES_PER_ENTRY: usize = 256;
        let bytes_left = packed_size
            .saturating_mul(limits::ARCHIVE_RATIO)
            .saturating_add(limits::ARCHIVE_BYTES_BASE)
            .min(limits::ARCHIVE_BYTES);
        let name_bytes_left = limits::ARCHIVE_ENTRIES * NAME_BYTES_PER_ENTRY;
        Self {
            nodes: BTreeMap::new(),
            layer: None,
            problems: Vec::new(),
            spool,
            entries: 0,
            bytes_left,
            name_bytes_left,
        }
    }

    /// Takes `size` bytes from what the archive may unpack to.
    pub fn reserve(&mut self, size: u64) -> Result<(), Problem> {
        let left = self.bytes_left.checked_sub(size);
        self.bytes_left = left.ok_or_else(|| {
            too_large(format!("its {size} bytes are more than an archive of this size may unpack to"))
        })?;
        Ok(())
    }

    /// A file whose bytes are decompressed into the spool.
    pub fn unpack(&mut self, source: impl Read, size: u64) -> Node {
        self.reserve(size)
            .and_then(|()| self.spool.store(source, size))
            .map_or_else(Node::Unread, |content| Node::File(size, content))
    }

    /// The place of a name, through the links among its folders. `None` if it climbs out of the archive.
    fn place(&self, name: &str) -> Option<String> {
        let mut path = path::join_within("/", name)?;
        for _ in 0..limits::LINK_HOPS {
            let nearest = path::ancestors(&path).skip(1).find_map(|folder| Some((folder, &self.nodes.get(folder)?.1)));
            let Some((link, Node::Link(target))) = nearest else { break };
            path = path::join(&path::join(path::parent(link), target), &path[link.len() + 1..]);
        }
        Some(path)
    }

    /// What a hard link to `name` is.
    pub fn copy_of(&mut self, name: &[u8]) -> Node {
        let node = self.place(&path::escape(name)).and_then(|path| self.nodes.get(&path)).map(|(_, node)| node.clone());
        match node.unwrap_or_else(|| Node::Unread(super::invalid("the hard link's target is not in the archive"))) {
            // Each copy is read and hashed again.
            Node::File(size, content) => self.reserve(size).map_or_else(Node::Unread, |()| Node::File(size, content)),
            other => other,
        }
    }

    /// Adds an entry; a later one of the same name replaces it. Fails where no more may be added.
    pub fn add(&mut self, name: &[u8], node: Node) -> Result<(), Problem> {
        self.entries += 1;
        // Each folder of a name becomes an entry of the tree too.
        let known = name.len() <= limits::PATH_BYTES
            && self.nodes.contains_key(path::parent(&path::join("/", &path::escape(name))));
        let cost = name.len() * if known { 1 } else { 1 + name.iter().filter(|&&byte| byte == b'/').count() / 16 };
        self.name_bytes_left =
            self.name_bytes_left.saturating_sub(cost + if let Node::Link(target) = &node { target.len() } else { 0 });
        if self.entries > limits::ARCHIVE_ENTRIES || self.name_bytes_left == 0 {
            return Err(too_large(format!(
                "the archive has over {} entries, or names too long for that many",
                limits::ARCHIVE_ENTRIES
            )));
        }
        let name = path::escape(name);
        let Some(path) = self.place(&name).filter(|path| path.len() <= limits::PATH_BYTES) else {
            self.problems.push(Problem::new(
                Code::ArchivePath,
                format!("an entry's name leaves the archive, or is too long: {name}"),
            ));
            return Ok(());
        };
        if path == "/" || path.split('/').any(|segment| segment == ".git") {
            return Ok(());
        }
        let layer = self.layer.unwrap_or(0);
        match path::name(&path).strip_prefix(".wh.").filter(|_| self.layer.is_some()) {
            Some(".wh..opq") => self.remove_below(path::parent(&path), layer),
            Some(hidden) => {
                let hidden = path::child(path::parent(&path), hidden);
                self.remove_below(&hidden, layer);
                if self.nodes.get(&hidden).is_some_and(|(added, _)| *added < layer) {
                    self.nodes.remove(&hidden);
                }
            }
            None => {
                if !matches!(node, Node::Folder) {
                    self.remove_below(&path, usize::MAX);
                }
                self.nodes.insert(path, (layer, node));
            }
        }
        Ok(())
    }

    /// Removes what layers before `layer` put in a folder.
    fn remove_below(&mut self, folder: &str, layer: usize) {
        // `0` is the character after `/`.
        let range = path::child(folder, "")..format!("{}0", folder.trim_end_matches('/'));
        let looked_at = self.nodes.range(range.clone()).count();
        self.name_bytes_left = self.name_bytes_left.saturating_sub(looked_at);
        self.nodes.extract_if(range, |_, (added, _)| *added < layer).for_each(drop);
    }

    /// npm puts a package in one folder, mostly called `package`, which is no part of its paths once installed.
    pub fn strip_package_folder(&mut self) {
        let Some(top) = self.nodes.keys().next().and_then(|first| first.split('/').nth(1)).map(|top| format!("/{top}"))
        else {
            return;
        };
        let by_npm = top == "/package"
            || !self.nodes.contains_key(&top)
            || self.nodes.contains_key(&format!("{top}/index.d.ts"));
        if by_npm
            && self.nodes.contains_key(&format!("{top}/package.json"))
            && self.nodes.keys().all(|path| path::below(&top, path).is_some())
        {
            let inner = std::mem::take(&mut self.nodes).into_iter().filter(|(path, _)| *path != top);
            self.nodes = inner.map(|(path, node)| (path[top.len()..].to_owned(), node)).collect();
        }
    }

    /// The entries under the folder `root`. An archive that fails before its first entry is an error.
    pub fn finish(mut self, root: &str, outcome: Result<(), Problem>) -> Result<Vec<Item>, Problem> {
        match outcome {
            Err(problem) if self.nodes.is_empty() => return Err(problem),
            outcome => self.problems.extend(outcome.err()),
        }
        let archive = root.trim_end_matches('!');
        let mut items: Vec<_> =
            self.problems.into_iter().map(|problem| Item::Problem(archive.to_owned(), problem)).collect();
        items.extend(self.nodes.into_iter().map(|(inner, (_, node))| {
            let path = path::child(root, &inner[1..]);
            match node {
                Node::File(size, content) => Item::File(File { path: path.into(), size, content }),
                Node::Folder => Item::Folder(path),
                Node::Link(target) => Item::Link(path, target),
                Node::Unread(problem) => Item::Problem(path, problem),
            }
        }));
        Ok(items)
    }
}
