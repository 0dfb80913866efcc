//! The imported symbols of native and WASM files that show a capability, from `symbols.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::record::Reason;

pub static SYMBOLS: LazyLock<Symbols> = LazyLock::new(|| super::load(include_str!("symbols.toml")));

/// The patterns of symbol names that show each capability.
type Table = BTreeMap<Reason, Vec<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Symbols {
    native: Table,
    wasm: Table,
    winsock: BTreeMap<String, String>,
}

impl Symbols {
    /// Returns the capability that a native file shows by importing `symbol`, if any.
    pub fn native(&self, symbol: &str) -> Option<Reason> {
        find(&self.native, symbol)
    }

    /// Returns the capability that a WASM module shows by `import`, which has the form `module.name`.
    pub fn wasm(&self, import: &str) -> Option<Reason> {
        match import.split_once('.')? {
            ("wasi_snapshot_preview1" | "wasi_unstable" | "wasix_32v1" | "wasix_64v1", name) => {
                find(&self.wasm, &format!("wasi.{name}"))
            }
            _ => find(&self.wasm, import),
        }
    }

    /// Returns the name of the Winsock function that a Windows program imports by this number.
    pub fn winsock(&self, ordinal: u16) -> Option<&str> {
        self.winsock.get(&ordinal.to_string()).map(String::as_str)
    }
}

fn find(table: &Table, name: &str) -> Option<Reason> {
    let (reason, _) =
        table.iter().find(|(_, patterns)| patterns.iter().any(|pattern| super::wildcard_matches(pattern, name)))?;
    Some(*reason)
}
