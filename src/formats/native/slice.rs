//! The facts that the readers of all native formats fill in, and what a symbol means for them.

use serde::{Deserialize, Serialize};

use crate::catalog::SYMBOLS;
use crate::record::{NativeHeader, Reason};

/// The code of a native file for one architecture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub header: NativeHeader,
    /// The newest `GLIBCXX` version that a symbol asks of libstdc++.
    pub glibcxx_min: Option<String>,
    pub executable: bool,
    /// Whether it exports a function through which Node starts an addon.
    pub registers: bool,
    /// The entries of `RPATH`, `RUNPATH` or `LC_RPATH`, as written.
    pub search_paths: Vec<String>,
    /// The imported symbols that show a capability.
    pub capabilities: Vec<(Reason, String)>,
}

impl Slice {
    /// Notes what the imported and exported symbols show.
    ///
    /// `static_version` is called only for an addon that registers through `node_module_register`, and so has no
    /// export that names its ABI version.
    pub(super) fn add_symbols<'a>(
        &mut self,
        imports: impl Iterator<Item = &'a str>,
        exports: impl Iterator<Item = &'a str>,
        static_version: impl FnOnce() -> Option<String>,
    ) {
        let mut calls_register = false;
        for symbol in imports {
            calls_register |= symbol == "node_module_register";
            if symbol.starts_with("napi_") {
                self.header.abi.get_or_insert_with(|| "napi".into());
            }
            if let Some(reason) = SYMBOLS.native(symbol) {
                self.capabilities.push((reason, symbol.to_owned()));
            }
        }
        let mut exports_napi = false;
        for symbol in exports {
            if let Some(version) = symbol.strip_prefix("node_register_module_v") {
                // An addon that registers for one Node version loads in no other, even if it imports Node-API.
                self.registers = true;
                self.header.abi = Some(version.to_owned());
            } else if symbol.starts_with("napi_register_module_v") {
                self.registers = true;
                exports_napi = true;
            }
        }
        // Node falls back to this export where none has its own version.
        if exports_napi {
            self.header.abi = Some("napi".into());
        }
        if calls_register && !self.registers {
            self.header.abi = static_version().or(self.header.abi.take());
        }
    }
}
