//! Builds a tree from bytes in memory, without touching the disk.

use std::path::PathBuf;

use super::content::{Content, File};
use super::tree::{Item, Tree};
use crate::support::path;

/// Builds a tree in memory.
#[derive(Default)]
pub struct MemoryTree(Vec<Item>);

impl MemoryTree {
    /// Adds a file, and the folders above it.
    pub fn file(mut self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.0.push(Item::File(file_in_memory(path, bytes.as_ref())));
        self
    }

    /// Adds a symbolic link.
    pub fn link(mut self, path: &str, target: &str) -> Self {
        self.0.push(Item::Link(path::join("/", path), target.to_owned()));
        self
    }

    /// Returns the finished tree.
    pub fn build(self) -> Tree {
        Tree::from_items(PathBuf::new(), self.0).with_mounts()
    }

    /// Returns the tree of an input with this name and content: its entries if it is an archive, and else the one file.
    pub fn input(name: &str, bytes: &[u8]) -> std::io::Result<Tree> {
        Tree::from_file(file_in_memory(name, bytes), None)
    }
}

fn file_in_memory(path: &str, bytes: &[u8]) -> File {
    File::new(path::join("/", path), bytes.len() as u64, Content::Memory(bytes.into()))
}
