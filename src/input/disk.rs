//! Lists and reads a folder on disk, without following a link or waiting on a device.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::Item;
use super::content::{Content, File, changed, special, unreadable};
use crate::record::Problem;
use crate::support::path;

struct Walk<'a> {
    root: &'a Path,
    items: Mutex<Vec<Item>>,
}

pub(super) fn list(root: &Path) -> io::Result<Vec<Item>> {
    // A root that cannot be listed or entered is an error; any folder below it is a diagnostic.
    fs::read_dir(root.join("."))?;
    let walk = Walk { root, items: Mutex::default() };
    rayon::scope(|scope| walk.folder(scope, root.to_owned(), "/".to_owned()));
    Ok(walk.items.into_inner().expect("no walker panics"))
}

impl Walk<'_> {
    fn folder<'s>(&'s self, scope: &rayon::Scope<'s>, on_disk: PathBuf, folder: String) {
        let mut items = Vec::new();
        let listed = fs::read_dir(&on_disk).and_then(|entries| {
            for entry in entries {
                let entry = entry?;
                let name = entry.file_name();
                if name != ".git" {
                    let path = path::child(&folder, &path::escape(name.as_bytes()));
                    let item = self.entry(scope, &entry, &path);
                    items.push(item.unwrap_or_else(|error| Item::Problem(path, unreadable(&error))));
                }
            }
            Ok(())
        });
        if let Err(error) = listed {
            items.push(Item::Problem(folder, unreadable(&error)));
        }
        self.items.lock().expect("no walker panics").append(&mut items);
    }

    fn entry<'s>(&'s self, scope: &rayon::Scope<'s>, entry: &fs::DirEntry, path: &str) -> io::Result<Item> {
        let kind = entry.file_type()?;
        Ok(if kind.is_dir() {
            let (on_disk, folder) = (entry.path(), path.to_owned());
            scope.spawn(move |scope| self.folder(scope, on_disk, folder));
            Item::Folder(path.to_owned())
        } else if kind.is_file() {
            let raw = path.contains('\\').then(|| entry.path());
            Item::File(File { path: path.into(), size: entry.metadata()?.len(), content: Content::Disk(raw) })
        } else if kind.is_symlink() {
            let target = fs::read_link(entry.path())?;
            let target = target.strip_prefix(self.root).map_or(target.clone(), |inside| Path::new("/").join(inside));
            Item::Link(path.to_owned(), path::escape(target.as_os_str().as_bytes()).into_owned())
        } else {
            Item::Problem(path.to_owned(), special())
        })
    }
}

/// The flags matter where a file was swapped for a link or a FIFO after it was listed.
pub(super) fn open(path: &Path) -> io::Result<fs::File> {
    fs::File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

pub(super) fn read(file: &fs::File, offset: u64, count: usize) -> Result<Vec<u8>, Problem> {
    let mut bytes = vec![0; count];
    match file.read_exact_at(&mut bytes, offset) {
        Ok(()) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(changed()),
        Err(error) => Err(unreadable(&error)),
    }
}
