//! Writes files whole or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes beside the file and renames, so that it is never half there. A link in its place is replaced, not followed.
/// `durable` also waits for the disk.
pub fn replace(path: &Path, durable: bool, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    beside(path, durable, write)?.persist(path).map(drop).map_err(|error| error.error)
}

fn beside(
    path: &Path,
    durable: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<tempfile::NamedTempFile> {
    let existing = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
    let permissions = existing.as_ref().map_or(fs::Permissions::from_mode(0o666), fs::Metadata::permissions);
    let mut file =
        tempfile::Builder::new().prefix(".node-scan-").permissions(permissions).tempfile_in(folder_of(path))?;
    if let Some(existing) = existing {
        // The umask took some of the mode, and only root may give a file to its old owner.
        let _ = std::os::unix::fs::fchown(file.as_file(), Some(existing.uid()), Some(existing.gid()));
        let _ = file.as_file().set_permissions(existing.permissions());
    }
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
    /// Makes the folder, and those named inside it.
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

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// At most `limit` bytes of a file that an earlier run wrote.
    pub fn read(&self, name: &str, limit: u64) -> Option<Vec<u8>> {
        let file =
            fs::File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(self.0.join(name));
        let mut bytes = Vec::new();
        file.ok()?.take(limit).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// What is here can be made again, so nothing waits for the disk.
    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        replace(&self.0.join(name), false, |out| out.write_all(bytes))
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}

/// A regular file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let (metadata, mut bytes) = (file.metadata()?, Vec::new());
    match () {
        () if !metadata.is_file() => Err(io::Error::other("it is no regular file")),
        () if metadata.len() > limit => {
            Err(io::Error::other(format!("it has {} bytes, over the limit of {limit}", metadata.len())))
        }
        () => file.take(limit).read_to_end(&mut bytes).map(|_| bytes),
    }
}

pub fn link(path: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    std::os::unix::fs::symlink(target, path)
}

/// Where a folder really lies or would lie, and the path of all in it that is no folder.
pub fn survey(folder: &Path) -> io::Result<(PathBuf, Vec<String>)> {
    let whole = std::path::absolute(folder)?;
    let (there, real) =
        whole.ancestors().find_map(|above| Some((above, above.canonicalize().ok()?))).ok_or(io::ErrorKind::NotFound)?;
    if !real.is_dir() {
        return Err(io::Error::other(format!("{} is no folder", there.display())));
    }
    let (real, mut files) = (
        real.components().chain(whole.strip_prefix(there).into_iter().flat_map(Path::components)).collect::<PathBuf>(),
        Vec::new(),
    );
    let mut pending: Vec<_> = real.is_dir().then(|| real.clone()).into_iter().collect();
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.file_type()?.is_dir() {
                true => pending.push(entry.path()),
                false => {
                    files.extend(entry.path().strip_prefix(&real).map(|inner| inner.to_string_lossy().into_owned()))
                }
            }
        }
    }
    files.sort();
    Ok((real, files))
}

/// Fills a folder beside this one and renames it, so that it is never half there.
pub fn replace_folder(folder: &Path, files: &BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    let real = survey(folder)?.0;
    fs::create_dir_all(folder_of(&real))?;
    let beside = tempfile::Builder::new().prefix(".node-scan-").tempdir_in(folder_of(&real))?;
    let (new, old) = (beside.path().join("new"), beside.path().join("old"));
    for (name, bytes) in files {
        fs::create_dir_all(folder_of(&new.join(name)))?;
        fs::write(new.join(name), bytes)?;
    }
    if real.exists() {
        fs::rename(&real, &old)?;
    }
    fs::rename(&new, &real).inspect_err(|_| drop(fs::rename(&old, &real)))
}

/// A file as it was read, if it was there, and what it becomes.
pub struct Swap {
    pub file: String,
    pub old: Option<Vec<u8>>,
    pub new: Vec<u8>,
}

/// Replaces all of the files under a real folder, or none. Each is written beside its place first, so that only renames remain.
pub fn swap_all(root: &Path, swaps: &[Swap]) -> io::Result<()> {
    let refuse = |swap: &Swap, cause: &dyn std::fmt::Display| {
        io::Error::other(format!("cannot write {}: {cause}; nothing was changed", swap.file))
    };
    let _calm = Unsignalled::new();
    let mut ready = Vec::new();
    for swap in swaps {
        let path = root.join(&swap.file);
        if path.is_symlink() || folder_of(&path).canonicalize().is_ok_and(|real| real != folder_of(&path)) {
            return Err(refuse(swap, &"it is a link, or lies behind one"));
        }
        if read(&path, u64::MAX).ok() != swap.old {
            return Err(refuse(swap, &"it has changed meanwhile, so run the fix again"));
        }
        ready.push((
            beside(&path, true, |out| out.write_all(&swap.new)).map_err(|error| refuse(swap, &error.kind()))?,
            path,
        ));
    }
    for (index, (file, path)) in ready.into_iter().enumerate() {
        if let Err(error) = file.persist(path) {
            for Swap { file, old, .. } in &swaps[..index] {
                old.as_ref().map_or_else(
                    || fs::remove_file(root.join(file)),
                    |old| replace(&root.join(file), true, |out| out.write_all(old)),
                )?;
            }
            return Err(refuse(&swaps[index], &error.error.kind()));
        }
    }
    Ok(())
}

/// While it lives, the signals that end a process are ignored.
struct Unsignalled([(libc::c_int, libc::sigaction); 4]);

impl Unsignalled {
    fn new() -> Self {
        // SAFETY: a zeroed sigaction is valid, and the call only reads the one and fills the other.
        Self([libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].map(|signal| unsafe {
            let (ignoring, mut before) =
                (libc::sigaction { sa_sigaction: libc::SIG_IGN, ..std::mem::zeroed() }, std::mem::zeroed());
            libc::sigaction(signal, &ignoring, &mut before);
            (signal, before)
        }))
    }
}

impl Drop for Unsignalled {
    fn drop(&mut self) {
        // SAFETY: each is what the system gave for that signal.
        self.0
            .iter()
            .for_each(|(signal, before)| _ = unsafe { libc::sigaction(*signal, before, std::ptr::null_mut()) });
    }
}
