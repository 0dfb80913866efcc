//! Finds the WASM modules that are embedded in code, and works out which module each compiling call receives.

use std::io::Read;

use super::{Deferred, Finder};
use crate::catalog::APIS;
use crate::formats::encoding::{self, DataUrl};
use crate::formats::wasm;
use crate::js::facts::{Load, LoadKind};
use crate::js::ir::{Kind, NodeId};
use crate::js::track::Value;
use crate::limits;
use crate::record::Confidence;
use crate::support::pattern::{Part, Pattern};

/// Decodes a `data:` URL, base64, hex or a binary string, and inflates the result if it is gzipped WASM.
fn decode(text: &str) -> Vec<u8> {
    let bytes = match DataUrl::parse(text) {
        Some(url) => url.bytes(),
        None if text.starts_with("AGFzbQ") || text.starts_with("H4sI") => encoding::base64(text),
        None if text.starts_with("0061") => encoding::to_bytes(text, "hex").unwrap_or_default(),
        None => encoding::latin1(text),
    };
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return bytes;
    }
    // Read errors are ignored, because the WASM reader validates whatever bytes came out.
    let (mut gzip, mut inflated) = (flate2::read::GzDecoder::new(&bytes[..]), Vec::new());
    let _ = gzip.by_ref().take(wasm::MAGIC.len() as u64).read_to_end(&mut inflated);
    if inflated == wasm::MAGIC {
        let _ =
            gzip.take(limits::CODE_BYTES.min(limits::ARCHIVE_RATIO * bytes.len() as u64)).read_to_end(&mut inflated);
    }
    inflated
}

impl Finder<'_, '_> {
    /// Records each literal that decodes to a WASM module, and reports a long one that only starts like one.
    pub(super) fn embed_wasm(&mut self) {
        // The magic number and version alone are what code compares bytes with.
        const HEADER: usize = 8;
        const WORTH_A_DIAGNOSTIC: usize = 256;
        for &start in &self.survey.wasm_starts {
            let bytes = match self.ir.kind(start) {
                Kind::Bytes(index) => self.ir.byte_arrays[*index as usize].clone(),
                _ => decode(&self.whole_text(start)),
            };
            if bytes.len() > HEADER
                && let Err(mut problem) = self.findings.embed(&bytes)
                && bytes.len() >= WORTH_A_DIAGNOSTIC
            {
                problem.message.insert_str(0, "holds data that starts like WASM, but is ");
                self.findings.problem(problem);
            }
        }
    }

    /// Returns a string joined with those that follow it in a sum or a joined array, because long texts are often
    /// split.
    fn whole_text(&self, start: NodeId) -> String {
        let ir = self.ir;
        let joined = |array: NodeId| ir.member(ir[array].parent).is_some_and(|(_, name)| name == "join");
        let parts = match *ir.kind(ir[start].parent) {
            Kind::Concat { parts, .. } => &ir[parts],
            Kind::Array(parts) if joined(ir[start].parent) => &ir[parts],
            _ => &[start][..],
        };
        parts.iter().skip_while(|&&part| part != start).map_while(|&part| ir.text(part)).map(|text| &**text).collect()
    }

    /// Reports the source of the bytes that a call such as `WebAssembly.compile` receives.
    pub(super) fn compile_wasm(&mut self, call: &Deferred) {
        let (api, at) = (Some(APIS[call.tracked.api].name.as_str()), self.ir[call.site.call].start);
        let nameless = |kind| Load::new(kind, Part::Unknown.into(), api);
        let mut unknown = false;
        for value in self.tracker.argument(call.site, 0, limits::VALUE_STEPS).present() {
            let mut embedded =
                |bytes: &[u8]| self.findings.embed(bytes).ok().map(|index| nameless(LoadKind::WasmEmbedded(index)));
            let load = match value {
                Value::Compiled => continue,
                Value::Bytes(bytes) if bytes.starts_with(wasm::MAGIC) => embedded(&bytes),
                Value::Contents(url) if url.prefix().starts_with("data:") => {
                    url.as_text().and_then(|url| embedded(&decode(url)))
                }
                Value::Contents(path) if !path.is_blank() => Some(Load::new(LoadKind::WasmRead, path, api)),
                Value::Exports(specifier) if !specifier.is_dynamic() => {
                    Some(Load::new(LoadKind::WasmExported, specifier, api))
                }
                _ => None,
            };
            match load {
                Some(load) => self.findings.load(load, at, Confidence::HIGH),
                None => unknown = true,
            }
        }
        if unknown {
            // Glue code hands its bytes through many functions, but names or holds only the module that it is for.
            const MOST: usize = 64;
            let names = self.survey.wasm_names.iter().filter_map(|&name| self.ir.text(name)).take(MOST);
            let named = names.map(|name| Load::new(LoadKind::WasmNamed, Pattern::text(name), api));
            let embedded = (0..self.findings.wasm.len().min(MOST)).map(|index| nameless(LoadKind::WasmEmbedded(index)));
            for load in named.chain(embedded) {
                self.findings.load(load, at, Confidence::LIKELY);
            }
            self.findings.load(nameless(LoadKind::WasmUnknown), at, Confidence::WEAK);
        }
    }
}
