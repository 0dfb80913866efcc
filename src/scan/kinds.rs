//! Tells `input` what a scan makes of a file, so that it can find the archives and executables that hold Node code.

use super::memo::contained;
use crate::formats::{executable, lockfile, native, wasm};
use crate::input::{FileKind, Readers};
use crate::js::{self, Dialect};
use crate::support::path;

pub(super) const READERS: Readers = Readers {
    is_node_name,
    kind,
    embedded: |bytes| {
        let failed = |problem| Some(crate::input::Embedded { problems: vec![problem], ..Default::default() });
        contained(|| Ok(executable::read(bytes))).unwrap_or_else(failed)
    },
};

fn is_node_name(file: &str) -> bool {
    let name = path::name(file);
    Dialect::of(name).is_some()
        || js::has_script_blocks(name)
        || matches!(path::extension(name), "node" | "wasm" | "jsc")
        || name == "package.json"
        || lockfile::NAMES.iter().any(|names| names.contains(&name))
}

fn kind(file: &str, head: &[u8]) -> FileKind {
    if head.starts_with(wasm::MAGIC) || Dialect::of_shebang(head).is_some() {
        FileKind::Node
    } else if native::sniff(head).is_none() {
        FileKind::Data
    } else if matches!(path::extension(file), "so" | "dll" | "dylib") || path::name(file).contains(".so.") {
        FileKind::Binary
    } else {
        FileKind::Executable
    }
}
