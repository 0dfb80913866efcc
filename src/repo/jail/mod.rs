//! The only place that starts a process. A program gets a stripped environment and a time limit, and never comes from the repository.

mod cell;
mod child;
mod git;
mod walls;

use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

pub use cell::{Access, Jail, Job, Tool, take_secret};
pub use child::{End, Ran};
pub use git::{changed_since, check_out, checkout, top_of};
pub use walls::Isolation;

use crate::limits;

/// A program of the host, to be asked about an untrusted folder.
struct Program {
    command: Command,
    name: &'static str,
}

impl Program {
    /// npm puts a project's `node_modules/.bin` on `PATH`, and any relative entry depends on where the user stands.
    fn search(name: &str, untrusted: &Path) -> io::Result<(PathBuf, Vec<PathBuf>)> {
        let is_outside = |path: &Path| {
            path.canonicalize().is_ok_and(|real| untrusted == Path::new("/") || !real.starts_with(untrusted))
        };
        let listed = std::env::var_os("PATH").unwrap_or_default();
        let folders: Vec<PathBuf> =
            std::env::split_paths(&listed).filter(|folder| folder.is_absolute() && is_outside(folder)).collect();
        let file = folders.iter().map(|folder| folder.join(name)).find(|file| file.is_file() && is_outside(file));
        Ok((file.ok_or_else(|| io::Error::other(format!("{name} is not on PATH")))?, folders))
    }

    fn locate(name: &str, untrusted: &Path) -> io::Result<PathBuf> {
        Self::search(name, untrusted).map(|(file, _)| file)
    }

    fn find(name: &'static str, untrusted: &Path) -> io::Result<Self> {
        let (file, folders) = Self::search(name, untrusted)?;
        let mut command = Command::new(file);
        // Version managers and git find their settings through HOME.
        command.env_clear().env("PATH", std::env::join_paths(folders).unwrap_or_default()).env("LC_ALL", "C");
        command.envs(std::env::var_os("HOME").map(|home| (OsString::from("HOME"), home))).current_dir("/");
        Ok(Self { command, name })
    }

    /// Its stdout, or else the first line of its stderr as an error. Whatever it started ends with it at the limit.
    fn ask(mut self, seconds: u64) -> io::Result<Vec<u8>> {
        // Files, not pipes: a grandchild could keep a pipe open for ever.
        let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        self.command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
        let mut child = self
            .command
            .spawn()
            .map_err(|error| io::Error::other(format!("{} does not start: {}", self.name, error.kind())))?;
        let Some(status) = child.wait_timeout(Duration::from_secs(seconds))? else {
            // SAFETY: the child leads this group and has not been waited for, so the id is still its own.
            unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
            child.wait()?;
            return Err(io::Error::other(format!("{} did not answer within {seconds} s", self.name)));
        };
        let (file, mut bytes) = (if status.success() { &mut stdout } else { &mut stderr }, Vec::new());
        file.rewind()?;
        file.take(limits::PROGRAM_BYTES + 1).read_to_end(&mut bytes)?;
        match () {
            () if !status.success() => {
                Err(io::Error::other(String::from_utf8_lossy(&bytes).lines().next().unwrap_or_default().to_owned()))
            }
            () if bytes.len() as u64 > limits::PROGRAM_BYTES => {
                Err(io::Error::other(format!("{} wrote too much", self.name)))
            }
            () => Ok(bytes),
        }
    }
}

/// The version of the host's Node, such as `20.19.0`. It is asked from outside the repository, whose files therefore do not choose it.
pub fn node_version(repository: &Path) -> Option<String> {
    let mut node = Program::find("node", repository).ok()?;
    node.command.arg("--version");
    let answer = String::from_utf8(node.ask(limits::NODE_SECONDS).ok()?).ok()?;
    answer
        .trim()
        .strip_prefix('v')
        .filter(|version| version.len() < 64 && crate::formats::manifest::naming::is_version(version))
        .map(str::to_owned)
}
