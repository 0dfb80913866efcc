//! The calls for Linux, macOS and other Unix systems.

mod mapped;

use std::ffi::{CStr, c_int};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

pub use mapped::Mapped;

use crate::support::path;

/// The characters that a file's name cannot have, other than separators.
pub const RESERVED_IN_NAMES: &[char] = &['\0'];
/// Whether the jail can run programs here. It needs a POSIX shell and process groups.
pub const HAS_JAIL: bool = true;
/// The variables that every program of the host gets. Version managers and git find their settings through `HOME`.
pub const BASIC_VARIABLES: &[&str] = &["HOME"];
/// The signals that ask a process to end, and after which it may clean up.
pub const ENDING_SIGNALS: &[c_int] = &[libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

/// Opens a file that was listed as a regular one. The flags matter if it has since been swapped for a link or a FIFO.
pub fn open_listed(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

/// Opens a file for reading through any link, and does not wait if it is a FIFO.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Reads at an offset. Several threads may do so on one file at once.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// Fills the whole buffer from an offset on.
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// Writes all of the bytes at an offset.
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Returns the target of a link under the real folder `root` as a POSIX path. An absolute one inside `root` is rooted there.
pub fn link_target(link: &Path, root: &Path) -> io::Result<String> {
    let target = fs::read_link(link)?;
    let target = target.strip_prefix(root).map_or(target.clone(), |inside| Path::new("/").join(inside));
    Ok(path::escape(target.as_os_str().as_encoded_bytes()).into_owned())
}

/// Creates a symbolic link at `link`.
pub fn create_link(link: &Path, target: &Path, _is_folder: bool) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Creates a file that must not exist yet.
pub fn create_new(path: &Path, is_executable: bool) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(if is_executable { 0o755 } else { 0o644 }).open(path)
}

/// Creates a temporary file in a folder, with the mode and owner of the file that it will replace, or else those of any new file.
pub fn create_replacement(
    mut builder: tempfile::Builder,
    folder: &Path,
    existing: Option<&Metadata>,
) -> io::Result<tempfile::NamedTempFile> {
    let permissions = existing.map_or(fs::Permissions::from_mode(0o666), Metadata::permissions);
    let file = builder.permissions(permissions).tempfile_in(folder)?;
    if let Some(existing) = existing {
        // The umask may have cleared bits of the mode. Only root may give the file to its old owner, so that may fail.
        let _ = std::os::unix::fs::fchown(file.as_file(), Some(existing.uid()), Some(existing.gid()));
        let _ = file.as_file().set_permissions(existing.permissions());
    }
    Ok(file)
}

/// Returns a number that changes when a file is replaced, even by one with the same size and time of modification.
pub fn change_mark(metadata: &Metadata) -> i64 {
    metadata.ctime_nsec()
}

/// Reserves address space that takes memory only where it is touched, and returns its start.
pub fn reserve_memory(bytes: usize) -> Option<*mut u8> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE);
    // SAFETY: a new private mapping touches nothing that exists, and the advice changes no content.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
        if start == libc::MAP_FAILED {
            return None;
        }
        #[cfg(target_os = "linux")]
        libc::madvise(start, bytes, libc::MADV_HUGEPAGE);
        Some(start.cast())
    }
}

/// Gives the pages of a range back to the system. The range stays reserved, and its content is lost.
///
/// # Safety
///
/// The range must come from [`reserve_memory`], and nothing in it may be in use.
pub unsafe fn discard_memory(start: *mut u8, bytes: usize) {
    // SAFETY: the caller promises that nobody needs the content.
    unsafe { libc::madvise(start.cast(), bytes, libc::MADV_DONTNEED) };
}

/// Returns whether a signal is turned off, as `nohup` does it.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed sigaction is valid, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// While this guard lives, the signals that ask a process to end are ignored. It holds the dispositions to restore.
pub struct Uninterrupted(Vec<(c_int, libc::sigaction)>);

impl Uninterrupted {
    pub fn new() -> Self {
        // SAFETY: a zeroed sigaction is valid, and the call only reads the one and fills the other.
        let ignore = |&signal: &c_int| unsafe {
            let mut previous = std::mem::zeroed();
            let ignored = libc::sigaction { sa_sigaction: libc::SIG_IGN, ..std::mem::zeroed() };
            libc::sigaction(signal, &ignored, &mut previous);
            (signal, previous)
        };
        Self(ENDING_SIGNALS.iter().chain(&[libc::SIGQUIT]).map(ignore).collect())
    }
}

impl Drop for Uninterrupted {
    fn drop(&mut self) {
        for (signal, previous) in &self.0 {
            // SAFETY: `previous` is what the system gave for this signal.
            unsafe { libc::sigaction(*signal, previous, std::ptr::null_mut()) };
        }
    }
}

/// Lets a command lead a process group of its own, so that [`kill_group`] also ends what it has started.
pub fn lead_group(command: &mut Command) {
    command.process_group(0);
}

/// Has Linux kill a command if the thread that starts it ends.
pub fn end_with_parent(_command: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: prctl is one system call, which takes no lock and touches no memory.
    unsafe {
        _command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
}

/// Kills the process group of a child that was started after [`lead_group`].
pub fn kill_group(child: &mut Child) {
    // SAFETY: the call touches no memory. No other process gets the group's id while one of its members lives.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
}

/// Returns the signal that ended a process, if one did.
pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// Reads a variable, and wipes it from this process's environment, which a child could read in `/proc`.
/// Call it before any other thread starts.
pub fn take_secret(name: &CStr) -> Option<String> {
    // SAFETY: getenv gives null or a writable C string, and no other thread reads it meanwhile.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        if value.is_null() {
            return None;
        }
        let secret = CStr::from_ptr(value).to_string_lossy().into_owned();
        std::ptr::write_bytes(value, b'x', libc::strlen(value));
        Some(secret)
    }
}
