//! Reads what a WebAssembly module or component exports and imports.
//!
//! `wasmparser` lists the sections. Function bodies are neither decoded nor validated.

use serde::{Deserialize, Serialize};
use wasmparser::{ComponentExternalKind, ExternalKind, Parser, Payload};

use crate::record::{Code, Problem, WasmInterface};
use crate::support::digest::Digest;

pub const MAGIC: &[u8] = b"\0asm";

/// The digest of a module, with the names of its imports and exported functions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WasmFacts {
    pub sha256: Digest,
    pub interface: WasmInterface,
}

/// Returns the facts of a module, or a problem if the bytes are not WebAssembly.
pub fn extract(bytes: &[u8]) -> Result<WasmFacts, Problem> {
    let invalid = |cause: &str| Problem::new(Code::WasmInvalid, format!("not a WebAssembly module: {cause}"));
    if !bytes.starts_with(MAGIC) {
        return Err(invalid("it does not start with \\0asm"));
    }
    let interface = interface(bytes).map_err(|error| invalid(&error.to_string()))?;
    Ok(WasmFacts { sha256: Digest::of(bytes), interface })
}

fn interface(bytes: &[u8]) -> wasmparser::Result<WasmInterface> {
    let (mut exports, mut imports) = (Vec::new(), Vec::new());
    // A component contains modules. Their exports are internal to it, but their imports show what it can do.
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import?;
                    imports.push(format!("{}.{}", import.module, import.name));
                }
            }
            Payload::ExportSection(section) if depth == 1 => {
                for export in section {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        exports.push(export.name.to_owned());
                    }
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    let export = export?;
                    if export.kind == ComponentExternalKind::Func {
                        exports.push(export.name.name.to_owned());
                    }
                }
            }
            _ => {}
        }
    }
    for names in [&mut exports, &mut imports] {
        names.sort_unstable();
        names.dedup();
    }
    Ok(WasmInterface { exports, imports })
}
