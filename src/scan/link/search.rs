//! Finds the files of a folder whose paths contain some pieces of text, so that a pattern is tried on few files.
//!
//! The first pieces that are asked of a folder are looked for in each of its paths. A folder that is asked for many gets
//! a suffix array. Both ways give the same files, so the result does not depend on the order of the questions.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::input::Tree;
use crate::scan::memo::OnceMap;

/// The most bytes of a piece that are looked up at once. This bounds the cost of comparing two suffixes.
const PIECE_BYTES: usize = 32;
/// The number of pieces after which a suffix array is cheaper than reading all paths again.
const PIECES_WITHOUT_INDEX: usize = 128;

/// The folders of a tree that have been searched, by their path and by whether their `node_modules` are left out.
pub(super) struct PathSearch<'a> {
    tree: &'a Tree,
    folders: OnceMap<(String, bool), Arc<Folder>>,
}

#[derive(Default)]
struct Folder {
    /// The indices of its files in the tree.
    files: Arc<[usize]>,
    /// The files that contain each piece that was asked for.
    by_piece: OnceMap<Vec<u8>, Arc<[usize]>>,
    pieces_asked: AtomicUsize,
    /// Every suffix of every path, as a file and an offset, sorted by its first [`PIECE_BYTES`].
    suffixes: OnceLock<Vec<(u32, u32)>>,
}

impl<'a> PathSearch<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, folders: OnceMap::default() }
    }

    /// Returns the sorted indices of the files under a real folder that contain the rarest of `pieces`. Every file that
    /// contains all of them is among these. With `own`, every `node_modules` below the folder is left out.
    pub fn candidates<'p>(&self, folder: &str, own: bool, pieces: impl Iterator<Item = &'p str>) -> Arc<[usize]> {
        let list = || Arc::new(Folder { files: self.tree.indices_under(folder, own).collect(), ..Folder::default() });
        let folder = self.folders.get_or_init((folder.to_owned(), own), list);
        let pieces = pieces.flat_map(|piece| piece.as_bytes().chunks(PIECE_BYTES));
        let found = pieces.map(|piece| folder.by_piece.get_or_init(piece.to_vec(), || self.containing(&folder, piece)));
        found.min_by_key(|files| files.len()).unwrap_or_else(|| folder.files.clone())
    }

    fn path(&self, index: usize) -> &'a [u8] {
        self.tree.files()[index].path.as_bytes()
    }

    /// Returns the sorted files of a folder whose paths contain `piece`.
    fn containing(&self, folder: &Folder, piece: &[u8]) -> Arc<[usize]> {
        if folder.pieces_asked.fetch_add(1, Ordering::Relaxed) < PIECES_WITHOUT_INDEX {
            let finder = memchr::memmem::Finder::new(piece);
            return folder.files.iter().copied().filter(|&index| finder.find(self.path(index)).is_some()).collect();
        }
        let text = |&(index, offset): &(u32, u32)| {
            let suffix = &self.path(index as usize)[offset as usize..];
            &suffix[..suffix.len().min(PIECE_BYTES)]
        };
        let suffixes = folder.suffixes.get_or_init(|| {
            let offsets = |&index: &usize| (0..self.path(index).len() as u32).map(move |offset| (index as u32, offset));
            let mut suffixes: Vec<_> = folder.files.iter().flat_map(offsets).collect();
            suffixes.sort_unstable_by_key(text);
            suffixes
        });
        let from_piece = &suffixes[suffixes.partition_point(|suffix| text(suffix) < piece)..];
        let starting = from_piece.iter().take_while(|suffix| text(suffix).starts_with(piece));
        let mut files: Vec<_> = starting.map(|&(index, _)| index as usize).collect();
        files.sort_unstable();
        files.dedup();
        files.into()
    }
}
