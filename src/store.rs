//! Writes files whole or not at all.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes beside the file and renames, so that it is never half there. A link in its place is replaced, not followed.
/// `durable` also waits for the disk.
pub fn replace(path: &Path, durable: bool, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
    let permissions = existing.map_or(fs::Permissions::from_mode(0o666), |existing| existing.permissions());
    let mut file =
        tempfile::Builder::new().prefix(".node-scan-").permissions(permissions).tempfile_in(folder_of(path))?;
    let mut out = io::BufWriter::new(file.as_file_mut());
    write(&mut out)?;
    let written = out.into_inner()?;
    if durable {
        written.sync_data()?;
    }
    file.persist(path).map(drop).map_err(|error| error.error)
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
