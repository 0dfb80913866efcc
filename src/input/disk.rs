//! Lists a folder on disk in parallel, with one task for each folder. It follows no link and opens no file.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::content::{Content, File};
use super::problem::{special_file, unreadable};
use super::tree::{Item, repository_around};
use crate::support::{os, path};

/// The state that the tasks of one listing share.
struct Walk<'a> {
    root: &'a Path,
    items: Mutex<Vec<Item>>,
}

/// Returns everything under `root` except the content of a repository's `.git`, in no particular order.
pub(super) fn list(root: &Path) -> io::Result<Vec<Item>> {
    // A root that cannot be listed or entered is an error; any folder below it is a diagnostic.
    fs::read_dir(root.join("."))?;
    let walk = Walk { root, items: Mutex::default() };
    rayon::scope(|scope| walk.folder(scope, root.to_owned(), "/".to_owned()));
    Ok(walk.items.into_inner().expect("no walker panics"))
}

impl Walk<'_> {
    /// Lists the folder that lies at `on_disk` and has the rooted path `folder`.
    fn folder<'s>(&'s self, scope: &rayon::Scope<'s>, on_disk: PathBuf, folder: String) {
        let mut items = Vec::new();
        let listed = fs::read_dir(&on_disk).and_then(|entries| {
            for entry in entries {
                let entry = entry?;
                let name = entry.file_name();
                let path = path::child(&folder, &path::escape(name.as_encoded_bytes()));
                if name == ".git" && repository_around(&path).is_some() {
                    items.push(Item::Repository(path));
                } else {
                    let item = self.entry(scope, &entry, &path);
                    items.push(item.unwrap_or_else(|error| Item::Problem(path, unreadable(error))));
                }
            }
            Ok(())
        });
        if let Err(error) = listed {
            items.push(Item::Problem(folder, unreadable(error)));
        }
        self.items.lock().expect("no walker panics").append(&mut items);
    }

    /// Returns the item for one entry of a folder. For a subfolder it also spawns the task that lists it.
    fn entry<'s>(&'s self, scope: &rayon::Scope<'s>, entry: &fs::DirEntry, path: &str) -> io::Result<Item> {
        let kind = entry.file_type()?;
        Ok(if kind.is_dir() {
            let (on_disk, folder) = (entry.path(), path.to_owned());
            scope.spawn(move |scope| self.folder(scope, on_disk, folder));
            Item::Folder(path.to_owned())
        } else if kind.is_file() {
            // A backslash may be the escape of a byte that is not UTF-8, so the real name must be kept.
            let raw = path.contains('\\').then(|| entry.path());
            Item::File(File::new(path, entry.metadata()?.len(), Content::Disk(raw)))
        } else if kind.is_symlink() {
            Item::Link(path.to_owned(), os::link_target(&entry.path(), self.root)?)
        } else {
            Item::Problem(path.to_owned(), special_file())
        })
    }
}
