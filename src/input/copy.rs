//! A part of a tree as a tree of its own, or as a copy on disk.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use rayon::prelude::*;

use super::content::{Content, File};
use super::{Entry, Item, Tree};
use crate::support::path;

impl Tree {
    /// Whether a path lies in an archive that is itself a file of the tree.
    pub(crate) fn is_mounted(&self, place: &str) -> bool {
        place.split_once("!/").is_some_and(|(outer, _)| self.file(outer).is_some())
    }

    /// What `keep` takes of a real folder, rooted there. It is asked with the paths of this tree.
    pub(crate) fn part(&self, folder: &str, keep: impl Fn(&str) -> bool) -> Self {
        let inner = |place: &str| {
            path::below(folder, place)
                .filter(|_| keep(place) && !self.is_mounted(place))
                .map(|inner| path::join("/", inner))
        };
        let file = |file: &File| {
            Some(Item::File(File { path: inner(&file.path)?.into(), size: file.size, content: file.content.clone() }))
        };
        let link = |link: &str| {
            let Entry::Link(target) = &self.entries[link] else { return None };
            let rooted =
                path::below(folder, target).filter(|_| target.starts_with('/')).map(|inner| path::join("/", inner));
            Some(Item::Link(inner(link)?, rooted.unwrap_or_else(|| target.clone())))
        };
        let problems =
            self.problems.iter().filter(|(place, _)| !matches!(self.entries.get(place.as_str()), Some(Entry::Link(_))));
        let items = self
            .files_under(folder)
            .iter()
            .filter_map(file)
            .chain(self.links_under(folder).iter().filter_map(|place| link(place)));
        let items =
            items.chain(problems.filter_map(|(place, problem)| Some(Item::Problem(inner(place)?, problem.clone()))));
        Self::from_items(self.root.join(&folder[1..]), items.collect())
    }

    /// Writes what `keep` takes into a folder, but nothing in place of what is there or through a link.
    /// A link that leads out of the tree is left out.
    pub(crate) fn copy_to(&self, target: &Path, keep: impl Fn(&str) -> bool + Sync) -> io::Result<()> {
        let free = |place: &str| {
            let folders: Vec<_> = path::ancestors(path::parent(place)).collect();
            for folder in folders.into_iter().rev().map(|folder| target.join(&folder[1..])) {
                if !folder
                    .symlink_metadata()
                    .or_else(|_| fs::create_dir_all(&folder).and_then(|()| folder.metadata()))?
                    .is_dir()
                {
                    return Ok(None);
                }
            }
            io::Result::Ok(Some(target.join(&place[1..])).filter(|copy| copy.symlink_metadata().is_err()))
        };
        fs::create_dir_all(target)?;
        self.files
            .par_iter()
            .filter(|file| keep(&file.path) && !self.is_mounted(&file.path))
            .try_for_each(|file| free(&file.path)?.map_or(Ok(()), |copy| self.copy_file(file, &copy)))?;
        for link in self.links.iter().filter(|link| keep(link) && !self.is_mounted(link)) {
            if let (Ok((real, _)), Some(copy)) = (self.follow(link), free(link)?) {
                let up = "../".repeat(link.matches('/').count() - 1);
                symlink(up + path::relative(real), copy)?;
            }
        }
        Ok(())
    }

    fn copy_file(&self, file: &File, copy: &Path) -> io::Result<()> {
        let unread = |problem: crate::record::Problem| {
            io::Error::other(format!("{}: {}", path::relative(&file.path), problem.message))
        };
        let opened = self.open(file).map_err(unread)?;
        let runs = match &file.content {
            Content::Disk(raw) => {
                let original = raw.clone().unwrap_or_else(|| self.root.join(&file.path[1..]));
                std::os::unix::fs::MetadataExt::mode(&original.symlink_metadata()?) & 0o100 != 0
            }
            // An archive's modes are not kept.
            _ => opened.head(4).is_ok_and(|head| head.starts_with(b"#!") || head.starts_with(b"\x7fELF")),
        };
        let mut out =
            fs::File::options().write(true).create_new(true).mode(if runs { 0o755 } else { 0o644 }).open(copy)?;
        io::copy(&mut io::BufReader::with_capacity(1 << 16, opened.take(file.size)), &mut out).map(drop)
    }
}
