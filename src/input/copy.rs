//! Copies part of a tree, either into a tree of its own or into a folder on disk.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::content::{Content, File};
use super::tree::{Entry, Item, Tree};
use crate::support::{os, path};

impl Tree {
    /// Returns whether a path lies in an archive that is itself a file of the tree.
    pub(crate) fn is_mounted(&self, path: &str) -> bool {
        path.split_once("!/").is_some_and(|(outer, _)| self.file(outer).is_some())
    }

    /// Returns a tree that is rooted at a real folder of this one, and holds the paths that `keep` accepts.
    /// `keep` gets the paths of this tree. The contents of mounted archives are left out.
    pub(crate) fn part(&self, folder: &str, keep: impl Fn(&str) -> bool) -> Self {
        let new_path = |old: &str| {
            let inner = path::below(folder, old)?;
            (keep(old) && !self.is_mounted(old)).then(|| path::join("/", inner))
        };
        let mut items = Vec::new();
        for file in self.files_under(folder) {
            let Some(path) = new_path(&file.path) else { continue };
            items.push(Item::File(File::new(path, file.size, file.content.clone())));
        }
        for link in self.links_under(folder) {
            let (Entry::Link(target), Some(path)) = (&self.entries[link], new_path(link)) else { continue };
            let target = match path::below(folder, target) {
                Some(inner) if target.starts_with('/') => path::join("/", inner),
                _ => target.clone(),
            };
            items.push(Item::Link(path, target));
        }
        for (old, problem) in self.problems() {
            // The new tree checks its links itself.
            let is_link = matches!(self.entries.get(old.as_str()), Some(Entry::Link(_)));
            if !is_link && let Some(path) = new_path(old) {
                items.push(Item::Problem(path, problem.clone()));
            }
        }
        Self::from_items(self.root.join(&folder[1..]), items)
    }

    /// Writes the files and links that `keep` accepts into the folder `target`.
    /// It overwrites nothing and writes through no link. A link that leads out of the tree is left out.
    pub(crate) fn copy_to(&self, target: &Path, keep: impl Fn(&str) -> bool + Sync) -> io::Result<()> {
        let is_wanted = |path: &str| keep(path) && !self.is_mounted(path);
        fs::create_dir_all(target)?;
        self.files().par_iter().filter(|file| is_wanted(&file.path)).try_for_each(|file| {
            prepare_destination(target, &file.path)?.map_or(Ok(()), |copy| self.copy_file(file, &copy))
        })?;
        for link in self.links_under("/").iter().filter(|link| is_wanted(link)) {
            if let (Ok((real, entry)), Some(copy)) = (self.follow(link), prepare_destination(target, link)?) {
                let to_root = "../".repeat(link.matches('/').count() - 1);
                os::create_link(&copy, Path::new(&(to_root + path::relative(real))), matches!(entry, Entry::Folder))?;
            }
        }
        Ok(())
    }

    fn copy_file(&self, file: &File, copy: &Path) -> io::Result<()> {
        let name = path::relative(&file.path);
        let opened = self.open(file).map_err(|problem| io::Error::other(format!("{name}: {}", problem.message)))?;
        let is_executable = match &file.content {
            Content::Disk(_) => os::is_executable(&file.disk_path(&self.root).symlink_metadata()?),
            // The modes in an archive are not kept, so the content decides.
            _ => opened.head(4).is_ok_and(|head| head.starts_with(b"#!") || head.starts_with(b"\x7fELF")),
        };
        let mut out = os::create_new(copy, is_executable)?;
        io::copy(&mut io::BufReader::with_capacity(1 << 16, opened.take(file.size)), &mut out).map(drop)
    }
}

/// Creates the folders above a rooted path under `target`, and returns the path on disk.
/// Returns `None` if something is there already, or if a file or link stands in place of one of the folders.
fn prepare_destination(target: &Path, rooted: &str) -> io::Result<Option<PathBuf>> {
    let copy = os::place_under(target, rooted)?;
    let folders: Vec<_> = copy.ancestors().skip(1).take(rooted.matches('/').count()).collect();
    for folder in folders.iter().rev() {
        match folder.symlink_metadata() {
            Ok(existing) if existing.is_dir() => {}
            Ok(_) => return Ok(None),
            Err(_) => fs::create_dir_all(folder)?,
        }
    }
    Ok(copy.symlink_metadata().is_err().then_some(copy))
}
