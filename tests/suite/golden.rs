//! Whole scans, byte for byte. `UPDATE_GOLDEN=1 cargo test golden` writes them anew, and the binaries in them.

use crate::kit::{project, run, write};
use crate::objects::{ADDON, Library, universal, wasm};

/// Each input with its output.
pub const GOLDENS: &[(&str, &str)] = &[
    ("samples/node-phase22", "samples/node-phase22/node-phase22-sample.ndjson"),
    ("fixtures/server", "fixtures/server.ndjson"),
];

#[track_caller]
pub fn holds(path: &str, expected: &[u8]) {
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        write(&project(path), expected);
    }
    let stored = std::fs::read(project(path)).unwrap();
    assert_eq!(String::from_utf8_lossy(&stored), String::from_utf8_lossy(expected), "{path}");
    assert_eq!(stored, expected, "{path}");
}

#[test]
fn golden_files_are_current() {
    let linux = Library { name: Some("addon.node"), needs: &["libc.so.6"], versions: &["GLIBC_2.17"], ..ADDON };
    holds("samples/node-phase22/native/addon.node", &linux.elf());
    holds("samples/node-phase22/pkg.wasm", &wasm());
    let prebuilds = "fixtures/server/node_modules/hasher/prebuilds";
    holds(&format!("{prebuilds}/linux-x64/hasher.node"), &Library { imports: &["posix_spawn"], ..linux }.elf());
    holds(&format!("{prebuilds}/darwin-x64+arm64/hasher.node"), &universal(&[ADDON.macho(7), ADDON.macho(12)]));
    holds(
        &format!("{prebuilds}/win32-x64/hasher.node"),
        &Library { needs: &["node.exe"], imports: &["napi_module_register"], ..ADDON }.pe(),
    );

    for (input, output) in GOLDENS {
        let (status, records, _) = run(&project(""), &[input]);
        assert_eq!(status, 0);
        holds(output, records.as_bytes());
    }
}
