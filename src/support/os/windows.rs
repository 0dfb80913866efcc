//! The calls for Windows. Each item has the meaning of its twin in `unix`, and says only where it differs.

use std::ffi::{CStr, c_int};
use std::fs::{self, File, Metadata};
use std::io;
use std::ops::Deref;
use std::os::windows::fs::{FileExt, MetadataExt, symlink_dir, symlink_file};
use std::path::{Component, Path, PathBuf, Prefix};
use std::process::{Child, Command, ExitStatus};

use crate::support::path;

/// After a colon, a name would mean a hidden stream of another file.
pub const RESERVED_IN_NAMES: &[char] = &['\0', ':', '<', '>', '"', '|', '?', '*'];
pub const HAS_JAIL: bool = false;
/// Most programs do not start without `SystemRoot`.
pub const BASIC_VARIABLES: &[&str] = &["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SystemRoot"];
pub const ENDING_SIGNALS: &[c_int] = &[libc::SIGINT, libc::SIGTERM];

/// A link is refused before the file is opened. The flag that would do so in one step would also bypass the drivers of
/// compressed and cloud files.
pub fn open_listed(path: &Path) -> io::Result<File> {
    if path.is_symlink() { Err(io::ErrorKind::InvalidInput.into()) } else { File::open(path) }
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match file.seek_read(&mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match file.seek_write(&bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// A junction, as npm and pnpm make them, is a link whose target is always absolute.
pub fn link_target(link: &Path, root: &Path) -> io::Result<String> {
    Ok(posix_target(&fs::read_link(link)?, root))
}

fn posix_target(target: &Path, root: &Path) -> String {
    let depth = root.components().count();
    let start: PathBuf = target.components().take(depth).collect();
    // One folder has many spellings: with `\\?\`, in another case, or with short names. The system is asked only about a local
    // drive, because it would log in to any server that a link names.
    let is_local = matches!(start.components().next(), Some(Component::Prefix(prefix))
        if matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)));
    let is_inside = dunce::simplified(&start) == dunce::simplified(root)
        || is_local && start.canonicalize().is_ok_and(|real| real == root);
    let segments = target.components().skip(if is_inside { depth } else { 0 });
    let segments = segments.filter(|segment| !matches!(segment, Component::Prefix(_) | Component::RootDir));
    let segments: Vec<_> = segments.map(|segment| path::escape(segment.as_os_str().as_encoded_bytes())).collect();
    format!("{}{}", if target.has_root() { "/" } else { "" }, segments.join("/"))
}

/// A junction would need no privilege, but it would break as soon as the folder around it is moved.
pub fn create_link(link: &Path, target: &Path, is_folder: bool) -> io::Result<()> {
    let target: PathBuf = target.components().collect();
    let created = if is_folder { symlink_dir(target, link) } else { symlink_file(target, link) };
    created.map_err(|error| io::Error::other(format!("cannot create a link ({error}); turn on Developer Mode")))
}

pub fn is_executable(_metadata: &Metadata) -> bool {
    false
}

pub fn create_new(path: &Path, _is_executable: bool) -> io::Result<File> {
    File::create_new(path)
}

/// The file inherits the permissions of its folder.
pub fn create_replacement(
    builder: tempfile::Builder,
    folder: &Path,
    _existing: Option<&Metadata>,
) -> io::Result<tempfile::NamedTempFile> {
    builder.tempfile_in(folder)
}

pub fn change_mark(metadata: &Metadata) -> i64 {
    metadata.creation_time() as i64
}

/// Windows charges memory when it is committed, and not when it is touched, so none is reserved.
pub fn reserve_memory(_bytes: usize) -> Option<*mut u8> {
    None
}

/// # Safety
///
/// It does nothing.
pub unsafe fn discard_memory(_start: *mut u8, _bytes: usize) {}

pub fn is_ignored(_signal: c_int) -> bool {
    false
}

pub struct Uninterrupted(libc::sighandler_t);

impl Uninterrupted {
    pub fn new() -> Self {
        // SAFETY: the call only exchanges the handler.
        Self(unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) })
    }
}

impl Drop for Uninterrupted {
    fn drop(&mut self) {
        // SAFETY: this is the handler that the system gave.
        unsafe { libc::signal(libc::SIGINT, self.0) };
    }
}

pub fn lead_group(_command: &mut Command) {}

pub fn end_with_parent(_command: &mut Command) {}

/// Only the child itself is killed. Without the jail, that is git or `node --version`.
pub fn kill_group(child: &mut Child) {
    // It may have ended meanwhile.
    let _ = child.kill();
}

pub fn ending_signal(_status: ExitStatus) -> Option<i32> {
    None
}

/// Nothing is wiped, because no project's code runs here.
pub fn take_secret(name: &CStr) -> Option<String> {
    std::env::var(name.to_str().ok()?).ok()
}

/// A mapped range of a file. Windows refuses to shrink a file while it is mapped.
pub struct Mapped(memmap2::Mmap);

impl Mapped {
    pub(crate) fn new(file: &File, offset: u64, length: usize) -> Option<Self> {
        // SAFETY: the map is read only as bytes, where any value is valid.
        unsafe { memmap2::MmapOptions::new().offset(offset).len(length).map(file) }.ok().map(Self)
    }

    pub(crate) fn shrank(&self) -> bool {
        false
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_of_a_link_becomes_a_posix_path() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let plain = dunce::simplified(&root).to_str().unwrap();
        let target = |written: &str| posix_target(Path::new(written), &root);
        assert_eq!(target(&format!(r"{plain}\node_modules\.pnpm\a\")), "/node_modules/.pnpm/a");
        assert_eq!(target(&format!(r"\\?\{plain}\a")), "/a");
        assert_eq!(target(plain), "/");
        assert_eq!(target(r"..\packages\a"), "../packages/a");
        assert_eq!(target(r"Q:\elsewhere\a"), "/elsewhere/a");
    }
}
