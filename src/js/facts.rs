//! What a piece of code says, whatever its place and its neighbours.

use serde::{Deserialize, Serialize};

use crate::formats::wasm::WasmFacts;
use crate::record::{Confidence, Format, Position, Problem, Reason};
use crate::support::pattern::Pattern;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CodeFacts {
    /// The module system that its syntax shows, if any.
    pub format: Option<Format>,
    pub loads: Vec<(Load, Sighting)>,
    pub capabilities: Vec<(Capability, Sighting)>,
    /// The WASM modules inside it, in the order of the text.
    pub wasm: Vec<WasmFacts>,
    pub bundler: Option<String>,
    /// Where its source map is.
    pub trailer: Option<Trailer>,
    pub packages: Vec<Mention>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trailer {
    Url(String),
    /// Where in the decoded text the `data:` URL stands.
    Inline(std::ops::Range<usize>),
}

/// Where and how surely a fact was seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub evidence: Vec<Position>,
    pub arguments: Vec<Pattern>,
    /// The most that a record of this fact may claim.
    pub confidence: Confidence,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Capability {
    pub reason: Reason,
    pub api: String,
    /// How the module that holds the API was named.
    pub specifier: Option<String>,
}

/// Code that brings in another file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Load {
    pub kind: LoadKind,
    pub target: Pattern,
    /// The API that does it, unless that is plain `import` or `require`.
    pub api: Option<String>,
    /// The file that a `require` starts from, where that is not this one.
    pub base: Option<Pattern>,
    /// The target is one of the values that the code may have there. Some of those may never occur.
    pub one_of_several: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LoadKind {
    Import,
    ImportType,
    DynamicImport,
    ImportResolve,
    Require,
    RequireResolve,
    /// The script of a worker or a forked process.
    Script,
    Dlopen {
        template: bool,
    },
    /// A native loader, by its place in the catalog. The target is its first argument.
    Loader(usize),
    /// WASM read from a path or URL.
    WasmRead,
    /// WASM that the target module exports as bytes.
    WasmExported,
    /// WASM inside this code, by its place in [`CodeFacts::wasm`].
    WasmEmbedded(usize),
    /// The bytes are unknown, and the target is a file name in this code that ends in `.wasm`.
    WasmNamed,
    WasmUnknown,
}

/// Evidence that a package's code is inside a bundle.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mention {
    pub name: String,
    pub version: Option<String>,
    pub clue: Clue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Clue {
    MapSources,
    VendoredManifest,
    ModuleId,
    PathComment,
    DependencyTable,
    InlinedManifest,
    LicenseBanner,
    LicenseFile,
}

impl Clue {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::MapSources => "map-sources",
            Self::VendoredManifest => "vendored-manifest",
            Self::ModuleId => "module-id",
            Self::PathComment => "path-comment",
            Self::DependencyTable => "dependency-table",
            Self::InlinedManifest => "inlined-manifest",
            Self::LicenseBanner => "license-banner",
            Self::LicenseFile => "license-file",
        }
    }

    pub fn confidence(self) -> Confidence {
        match self {
            Self::MapSources | Self::VendoredManifest => Confidence::HIGH,
            Self::ModuleId | Self::PathComment => Confidence::STRONG,
            Self::DependencyTable | Self::InlinedManifest => Confidence::LIKELY,
            Self::LicenseBanner | Self::LicenseFile => Confidence::WEAK,
        }
    }
}
