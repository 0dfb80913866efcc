//! Reads what a WebAssembly module exports and imports.

use serde::{Deserialize, Serialize};
use wasmparser::{ComponentExternalKind, ExternalKind, Parser, Payload};

use crate::record::{Code, Problem, WasmInterface};
use crate::support::digest::Digest;

pub const MAGIC: &[u8] = b"\0asm";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WasmFacts {
    pub sha256: Digest,
    pub interface: WasmInterface,
}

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
    // A component holds modules. Their exports are its own business; their imports show what it can do.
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
                    exports.extend((export.kind == ExternalKind::Func).then(|| export.name.to_owned()));
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    let export = export?;
                    exports.extend((export.kind == ComponentExternalKind::Func).then(|| export.name.name.to_owned()));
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
