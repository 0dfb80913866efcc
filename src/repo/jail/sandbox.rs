//! Builds the `bwrap` or `unshare` command line that isolates a program.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program;
use crate::record::vocabulary;

vocabulary! {
    /// `bubblewrap` cuts off the network, other processes and all files but the system's. With `unshare` the host's files stay in reach.
    Isolation {
        Bubblewrap = "bubblewrap",
        Unshare = "unshare",
        None = "none",
    }
}

/// What a program may reach. `unshare` enforces only `network`, and that the repository is read-only.
pub(super) struct Sandbox<'s> {
    /// The repository.
    pub untrusted: &'s Path,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub network: bool,
    /// The working folder.
    pub folder: &'s Path,
}

/// The parts of the host that are always readable under bubblewrap.
const SYSTEM: [&str; 9] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix", "/run/systemd/resolve"];

/// The script that runs inside `unshare`. It brings up loopback, on which tests listen, makes the folder `$1` read-only,
/// and starts the remaining arguments with `$2` as `PATH`.
const SETUP: &str = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up 2>/dev/null
if [ -n "$1" ]; then mount --rbind "$1" "$1" && mount -o remount,bind,ro "$1" || exit 125; fi
PATH=$2; shift 2; exec "$@""#;

impl Sandbox<'_> {
    /// Returns the words that go before the program on its command line. `search_path` is the `PATH` that it gets.
    pub fn command_prefix(&self, isolation: Isolation, search_path: &OsString) -> io::Result<Vec<OsString>> {
        match isolation {
            Isolation::Bubblewrap => self.bubblewrap(),
            Isolation::Unshare => self.unshare(search_path),
            Isolation::None => Ok(Vec::new()),
        }
    }

    fn bubblewrap(&self) -> io::Result<Vec<OsString>> {
        let mut words = vec![program::locate("bwrap", self.untrusted)?.into()];
        words.extend(split("--unshare-all --die-with-parent --new-session --cap-drop ALL"));
        words.extend(split("--dev /dev --proc /proc --tmpfs /tmp"));
        if self.network {
            words.push("--share-net".into());
        }
        for path in SYSTEM.iter().map(Path::new).chain(self.readable.iter().map(PathBuf::as_path)) {
            words.extend(["--ro-bind-try".into(), path.into(), path.into()]);
        }
        for path in &self.writable {
            words.extend(["--bind".into(), path.into(), path.into()]);
        }
        words.extend(["--chdir".into(), self.folder.into(), "--".into()]);
        Ok(words)
    }

    fn unshare(&self, search_path: &OsString) -> io::Result<Vec<OsString>> {
        let unshare = OsString::from(program::locate("unshare", self.untrusted)?);
        let mut words = vec![unshare.clone()];
        words.extend(split("--user --map-root-user --mount --ipc --pid --fork --kill-child --mount-proc"));
        if !self.network {
            words.push("--net".into());
        }
        // The repository cannot be read-only if the temporary folder lies in it.
        let can_protect = self.untrusted.is_dir() && !self.folder.starts_with(self.untrusted);
        let read_only = if can_protect { self.untrusted } else { Path::new("") };
        let script = format!("PATH=/usr/bin:/bin\n{SETUP}");
        words.extend(["/bin/sh", "-c", &script, "sh"].map(OsString::from));
        // A second user namespace keeps the program from undoing the read-only mount.
        words.extend([read_only.into(), search_path.clone(), unshare]);
        words.extend(split("--user --map-root-user --"));
        Ok(words)
    }
}

fn split(words: &str) -> impl Iterator<Item = OsString> {
    words.split(' ').map(OsString::from)
}
