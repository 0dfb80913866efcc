//! The command line that isolates a program, with whatever the host has.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Program;
use crate::record::vocabulary;

vocabulary! {
    /// `bubblewrap` cuts off the network, other processes and all files but the system's. With `unshare` the host's files stay in reach.
    Isolation {
        Bubblewrap = "bubblewrap",
        Unshare = "unshare",
        None = "none",
    }
}

pub(super) struct Walls<'w> {
    /// The repository.
    pub untrusted: &'w Path,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub network: bool,
    pub folder: &'w Path,
}

const SYSTEM: [&str; 9] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix", "/run/systemd/resolve"];

/// Tests listen on loopback. The second user namespace keeps the program from undoing the read-only mount.
const SETUP: &str = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up 2>/dev/null
if [ -n "$1" ]; then mount --rbind "$1" "$1" && mount -o remount,bind,ro "$1" || exit 125; fi
PATH=$2; shift 2; exec "$@""#;

impl Walls<'_> {
    /// The words before the program's own. `search` is the `PATH` that the program gets.
    pub fn words(&self, isolation: Isolation, search: &OsString) -> io::Result<Vec<OsString>> {
        let plain = |words: &str| words.split(' ').map(OsString::from).collect::<Vec<_>>();
        let program = |name| Program::locate(name, self.untrusted).map(OsString::from);
        let mut words = Vec::new();
        match isolation {
            Isolation::Bubblewrap => {
                words.push(program("bwrap")?);
                words.extend(plain(
                    "--unshare-all --die-with-parent --new-session --cap-drop ALL --dev /dev --proc /proc --tmpfs /tmp",
                ));
                words.extend(self.network.then(|| "--share-net".into()));
                let readable = SYSTEM.iter().map(Path::new).chain(self.readable.iter().map(PathBuf::as_path));
                let binds = readable
                    .map(|place| ("--ro-bind-try", place))
                    .chain(self.writable.iter().map(|place| ("--bind", &**place)));
                binds.for_each(|(how, place)| words.extend([how.into(), place.into(), place.into()]));
                words.extend(["--chdir".into(), self.folder.into(), "--".into()]);
            }
            Isolation::Unshare => {
                let guarded = Some(self.untrusted)
                    .filter(|repository| repository.is_dir() && !self.folder.starts_with(repository));
                words.push(program("unshare")?);
                words.extend(plain("--user --map-root-user --mount --ipc --pid --fork --kill-child --mount-proc"));
                words.extend((!self.network).then(|| "--net".into()));
                words.extend([
                    "/bin/sh".into(),
                    "-c".into(),
                    format!("PATH=/usr/bin:/bin\n{SETUP}").into(),
                    "sh".into(),
                ]);
                words.extend([guarded.unwrap_or(Path::new("")).into(), search.clone(), program("unshare")?]);
                words.extend(plain("--user --map-root-user --"));
            }
            Isolation::None => {}
        }
        Ok(words)
    }
}
