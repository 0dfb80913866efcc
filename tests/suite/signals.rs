//! The library leaves the signals of its host alone. Only the binary opts in to handling them.

use std::process::Command;

use node_scan::fix::WorkingCopy;
use node_scan::{Options, Scanner};

use crate::kit::{checked, on_disk, write};
use crate::objects::ADDON;

const TEST: &str = "signals::the_library_leaves_signal_dispositions_alone";
const IN_CHILD: &str = "NODE_SCAN_TEST_SIGNALS_CHILD";

/// Returns the handler and the flags of each signal that the binary handles or ignores.
fn dispositions() -> [(libc::sighandler_t, libc::c_int); 5] {
    // SAFETY: a zeroed sigaction is valid, and the call only fills it.
    [libc::SIGBUS, libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].map(|signal| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        assert_eq!(libc::sigaction(signal, std::ptr::null(), &mut action), 0);
        (action.sa_sigaction, action.sa_flags)
    })
}

#[test]
fn the_library_leaves_signal_dispositions_alone() {
    // Another test could have installed a handler already, so this one runs alone in a new process.
    if std::env::var_os(IN_CHILD).is_none() {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--exact", TEST]).env(IN_CHILD, "1").output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}");
        return;
    }
    let before = dispositions();
    let folder = on_disk(&[("a.txt", "old")]);
    let mut addon = ADDON.elf();
    addon.resize(2 << 20, 0);
    write(&folder.path().join("large.node"), addon);

    let scanner = Scanner::new(Options::default()).unwrap();
    let scan = checked(&scanner.scan(&scanner.open(folder.path()).unwrap()));
    assert_eq!(scan.paths("native-addon-file"), ["/large.node"]);
    assert_eq!(dispositions(), before, "after a scan");

    let copy = WorkingCopy::new(folder.path()).unwrap();
    copy.write("a.txt", b"new").unwrap();
    let patch = copy.patch(&["a.txt".into()]).unwrap();
    assert_eq!(dispositions(), before, "with a working copy");

    // A signal that is only ignored during the write would look untouched afterwards, so they are watched meanwhile.
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| patch.write().unwrap());
        while !writer.is_finished() {
            assert_eq!(dispositions(), before, "while a patch is written");
        }
    });
    assert_eq!(std::fs::read(folder.path().join("a.txt")).unwrap(), b"new");
    drop(copy);
    assert_eq!(dispositions(), before, "after a patch");
}
