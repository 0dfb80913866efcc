//! Reads files on disk with a size limit, and writes them whole or not at all.
//!
//! New content goes into a temporary file in the same folder, which is then renamed into place.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::{os, signals};

/// Returns the folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Creates or replaces a file, so that it is never half written. A link in its place is replaced, not followed.
/// With `durable`, it also waits until the content has reached the disk.
pub fn replace(path: &Path, durable: bool, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    write_beside(path, durable, write)?.persist(path).map(drop).map_err(|error| error.error)
}

/// Writes a temporary file in the folder of `path`, with the mode and owner of the file that it will replace.
pub fn write_beside(
    path: &Path,
    durable: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<tempfile::NamedTempFile> {
    let existing = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".node-scan-");
    let mut file = os::create_replacement(builder, folder_of(path), existing.as_ref())?;
    let mut out = io::BufWriter::new(file.as_file_mut());
    write(&mut out)?;
    let written = out.into_inner()?;
    if durable {
        written.sync_data()?;
    }
    Ok(file)
}

/// A folder that a command fills. It may lie in a repository that is not trusted, so no link in it is followed.
pub struct Folder(PathBuf);

impl Folder {
    /// Creates the folder, and the folders in it that `inner` names.
    pub fn create(path: &Path, inner: &[&str]) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        for name in inner {
            if path.join(name).is_symlink() {
                return Err(io::Error::other(format!("{name} in it is a link")));
            }
            fs::create_dir_all(path.join(name))?;
        }
        path.canonicalize().map(Self)
    }

    /// Returns the real path of the folder.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Returns at most `limit` bytes of a file that an earlier run wrote, or `None` if it cannot be read.
    pub fn read(&self, name: &str, limit: u64) -> Option<Vec<u8>> {
        let file = os::open_listed(&self.0.join(name));
        let mut bytes = Vec::new();
        file.ok()?.take(limit).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// Writes a file whole. It does not wait for the disk, because everything in the folder can be made again.
    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        replace(&self.0.join(name), false, |out| out.write_all(bytes))
    }

    /// Removes a file if it exists.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.0.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}

/// Reads a regular file. It fails for any other kind of file, and for one of more than `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = os::open_without_waiting(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is no regular file"));
    }
    if metadata.len() > limit {
        return Err(io::Error::other(format!("it has {} bytes, over the limit of {limit}", metadata.len())));
    }
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Creates a symbolic link at `path`, and any folders above it that are missing.
pub fn link(path: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    os::create_link(path, target, folder_of(path).join(target).is_dir())
}

/// Returns the real path of a folder that need not exist yet, and the sorted relative paths of the files and links in it.
pub fn list_folder(folder: &Path) -> io::Result<(PathBuf, Vec<String>)> {
    let absolute = std::path::absolute(folder)?;
    let nearest = absolute.ancestors().find_map(|above| Some((above, above.canonicalize().ok()?)));
    let (existing, mut real) = nearest.ok_or(io::ErrorKind::NotFound)?;
    if !real.is_dir() {
        return Err(io::Error::other(format!("{} is no folder", existing.display())));
    }
    real.extend(absolute.components().skip(existing.components().count()));

    let mut files = Vec::new();
    let mut pending = if real.is_dir() { vec![real.clone()] } else { Vec::new() };
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            } else if let Ok(inner) = entry.path().strip_prefix(&real) {
                files.push(os::with_slashes(&inner.to_string_lossy()));
            }
        }
    }
    files.sort();
    Ok((real, files))
}

/// Replaces a folder with one that holds exactly `files`.
pub fn replace_folder(folder: &Path, files: &BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    replace_folder_with(folder, |new| {
        for (name, bytes) in files {
            let file = os::place_under(new, name)?;
            fs::create_dir_all(folder_of(&file))?;
            fs::write(file, bytes)?;
        }
        Ok(())
    })
}

/// Replaces a folder with one that `fill` creates. The new folder is filled beside the old one and then renamed.
pub fn replace_folder_with(folder: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let real = list_folder(folder)?.0;
    fs::create_dir_all(folder_of(&real))?;
    let beside = tempfile::Builder::new().prefix(".node-scan-").tempdir_in(folder_of(&real))?;
    let (new, old) = (beside.path().join("new"), beside.path().join("old"));
    fill(&new)?;
    if real.exists() {
        fs::rename(&real, &old)?;
    }
    fs::rename(&new, &real).inspect_err(|_| drop(fs::rename(&old, &real)))
}

/// A planned change to one file.
pub struct Replacement {
    pub file: String,
    /// The content that the change starts from, or `None` for a new file.
    pub old: Option<Vec<u8>>,
    pub new: Vec<u8>,
}

/// Replaces all of the files under the real folder `root`, or none of them.
/// Each is first written beside its place, so that only renames remain. If a rename fails, the earlier ones are undone.
pub fn replace_all(root: &Path, replacements: &[Replacement]) -> io::Result<()> {
    let refuse = |file: &str, cause: &dyn std::fmt::Display| {
        io::Error::other(format!("cannot write {file}: {cause}; nothing was changed"))
    };
    let _uninterrupted = signals::uninterrupted();
    let mut ready = Vec::new();
    for Replacement { file, old, new } in replacements {
        let path = root.join(file);
        if path.is_symlink() || folder_of(&path).canonicalize().is_ok_and(|real| real != folder_of(&path)) {
            return Err(refuse(file, &"it is a link, or lies behind one"));
        }
        if read(&path, u64::MAX).ok() != *old {
            return Err(refuse(file, &"it has changed meanwhile, so run the fix again"));
        }
        let written = write_beside(&path, true, |out| out.write_all(new));
        ready.push((written.map_err(|error| refuse(file, &error.kind()))?, path));
    }
    for (index, (temporary, path)) in ready.into_iter().enumerate() {
        if let Err(error) = temporary.persist(path) {
            for Replacement { file, old, .. } in &replacements[..index] {
                match old {
                    Some(old) => replace(&root.join(file), true, |out| out.write_all(old))?,
                    None => fs::remove_file(root.join(file))?,
                }
            }
            return Err(refuse(&replacements[index].file, &error.error.kind()));
        }
    }
    Ok(())
}
