//! Finds a program of the host on `PATH`, outside an untrusted folder, and runs it for its answer.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::formats::manifest::naming;
use crate::limits;
use crate::support::os;

/// A program of the host, with a stripped environment. The caller adds the arguments to `command`.
pub(super) struct Program {
    pub command: Command,
    name: &'static str,
}

fn is_outside(path: &Path, untrusted: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| untrusted == Path::new("/") || !real.starts_with(untrusted))
}

/// Returns the folders on `PATH` that are absolute and lie outside `untrusted`.
/// npm puts a project's `node_modules/.bin` on `PATH`, and a relative entry depends on the working folder.
fn trusted_folders(untrusted: &Path) -> Vec<PathBuf> {
    let listed = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&listed).filter(|folder| folder.is_absolute() && is_outside(folder, untrusted)).collect()
}

/// Returns each program of this name on `PATH` that neither lies in `untrusted` nor links into it.
pub(super) fn locate_all(name: &str, untrusted: &Path) -> impl Iterator<Item = PathBuf> {
    let name = [name, std::env::consts::EXE_SUFFIX].concat();
    let candidates = trusted_folders(untrusted).into_iter().map(move |folder| folder.join(&name));
    candidates.filter(|file| file.is_file() && is_outside(file, untrusted))
}

/// Returns the first program that [`locate_all`] finds.
pub(super) fn locate(name: &str, untrusted: &Path) -> io::Result<PathBuf> {
    locate_all(name, untrusted).next().ok_or_else(|| io::Error::other(format!("{name} is not on PATH")))
}

impl Program {
    /// Prepares to run the program that [`locate`] finds.
    pub fn find(name: &'static str, untrusted: &Path) -> io::Result<Self> {
        let mut command = Command::new(locate(name, untrusted)?);
        let search_path = std::env::join_paths(trusted_folders(untrusted)).unwrap_or_default();
        command.env_clear().env("PATH", search_path).env("LC_ALL", "C").current_dir("/");
        command.envs(os::BASIC_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        Ok(Self { command, name })
    }

    /// Runs the program and returns its stdout. If it fails, the error is the first line of its stderr.
    /// At the time limit its whole process group is killed.
    pub fn output(self, seconds: u64) -> io::Result<Vec<u8>> {
        let Self { mut command, name } = self;
        // The output goes into files, because a grandchild could keep a pipe open for ever.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        os::lead_group(&mut command);
        let mut child =
            command.spawn().map_err(|error| io::Error::other(format!("{name} does not start: {}", error.kind())))?;
        let Some(status) = child.wait_timeout(Duration::from_secs(seconds))? else {
            os::kill_group(&mut child);
            child.wait()?;
            return Err(io::Error::other(format!("{name} did not answer within {seconds} s")));
        };
        let mut file = if status.success() { stdout } else { stderr };
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(limits::PROGRAM_BYTES + 1).read_to_end(&mut bytes)?;
        if !status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&bytes).lines().next().unwrap_or_default()));
        }
        if bytes.len() as u64 > limits::PROGRAM_BYTES {
            return Err(io::Error::other(format!("{name} wrote too much")));
        }
        Ok(bytes)
    }
}

/// Returns the version of the host's Node, such as `20.19.0`, or `None` if there is no Node that works.
/// Node starts outside the repository, so that no file such as `.nvmrc` chooses the version.
pub fn node_version(repository: &Path) -> Option<String> {
    let mut node = Program::find("node", repository).ok()?;
    node.command.arg("--version");
    let answer = String::from_utf8(node.output(limits::NODE_SECONDS).ok()?).ok()?;
    let version = answer.trim().strip_prefix('v')?;
    (version.len() < 64 && naming::is_version(version)).then(|| version.to_owned())
}
