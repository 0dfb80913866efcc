//! Reads ELF, PE and Mach-O files.

mod abi;
mod elf;
mod macho;
mod pe;

use serde::{Deserialize, Serialize};

use crate::catalog::SYMBOLS;
use crate::record::{Code, Format, NativeHeader, Problem, Reason};
use crate::support::digest::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NativeFacts {
    pub sha256: Digest,
    pub format: Format,
    /// One, or one for each architecture of a universal file.
    pub slices: Vec<Slice>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub header: NativeHeader,
    pub executable: bool,
    /// It exports a function through which Node starts an addon.
    pub registers: bool,
    /// `RPATH`, `RUNPATH` or `LC_RPATH`, as written.
    pub search_paths: Vec<String>,
    /// The imported symbols that show a capability.
    pub capabilities: Vec<(Reason, String)>,
}

impl Slice {
    fn import(&mut self, symbol: &str) {
        if symbol.starts_with("napi_") {
            self.header.abi.get_or_insert_with(|| "napi".into());
        }
        self.capabilities.extend(SYMBOLS.native(symbol).map(|reason| (reason, symbol.to_owned())));
    }

    /// Call it after the imports: an addon that registers for one Node version loads in no other.
    fn export(&mut self, symbol: &str) {
        if let Some(version) = symbol.strip_prefix("node_register_module_v") {
            (self.registers, self.header.abi) = (true, Some(version.to_owned()));
        } else if symbol.starts_with("napi_register_module_v") {
            self.registers = true;
            self.header.abi.get_or_insert_with(|| "napi".into());
        }
    }
}

/// The format that a file's first bytes announce.
pub fn sniff(head: &[u8]) -> Option<Format> {
    match head {
        [0x7f, b'E', b'L', b'F', ..] => Some(Format::Elf),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => Some(Format::Macho),
        // A Java class has the same magic, followed by a version of 45 or more.
        [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, 1..45, ..] => Some(Format::Macho),
        // Text may start with these two letters, but has no zero byte.
        [b'M', b'Z', rest @ ..] if rest.contains(&0) => Some(Format::Pe),
        _ => None,
    }
}

pub fn extract(bytes: &[u8]) -> Result<NativeFacts, Problem> {
    let format = sniff(bytes).ok_or_else(|| Problem::new(Code::NativeInvalid, "not an ELF, PE or Mach-O file"))?;
    let slices = match format {
        Format::Elf => elf::read(bytes).map(|slice| vec![slice]),
        Format::Pe => pe::read(bytes).map(|slice| vec![slice]),
        _ => macho::read(bytes),
    };
    let slices =
        slices.map_err(|error| Problem::new(Code::NativeInvalid, format!("a damaged {format} file: {error}")))?;
    Ok(NativeFacts { sha256: Digest::of(bytes), format, slices })
}
