//! The result of analysing one piece of code. The facts depend only on its text, not on its path or on other files, so
//! they can be cached by content.

use serde::{Deserialize, Serialize};

pub use super::comments::Trailer;
use super::prints::Fingerprint;
use crate::catalog::ApiId;
use crate::formats::wasm::WasmFacts;
use crate::record::{Confidence, Format, Position, Problem, Reason};
use crate::support::pattern::Pattern;

/// Everything that a scan learns from one piece of code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CodeFacts {
    /// The module system that its syntax shows, if any.
    pub format: Option<Format>,
    pub loads: Vec<(Load, Evidence)>,
    pub capabilities: Vec<(Capability, Evidence)>,
    /// The APIs of the catalog that it exports to other files.
    pub exported_apis: Vec<ExportedApi>,
    /// The WASM modules inside it, in the order of the text.
    pub wasm: Vec<WasmFacts>,
    /// The name of the bundler that produced it, if one is recognised.
    pub bundler: Option<String>,
    /// Where its source map is.
    pub trailer: Option<Trailer>,
    /// The packages that appear to be bundled into it.
    pub packages: Vec<Mention>,
    pub fingerprint: Fingerprint,
    pub obfuscation: Option<Obfuscation>,
    pub problems: Vec<Problem>,
}

/// What shows that some code is obfuscated, and how much of it could be decoded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obfuscation<Place = Position> {
    pub signs: Vec<Sign>,
    /// The place of the first sign.
    pub place: Place,
    /// The number of uses of a table of strings that were decoded, and of those that were not.
    pub decoded: u32,
    pub undecoded: u32,
}

/// A trace of an obfuscator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sign {
    HexNames,
    StringTable,
    Rotation,
    FlattenedFlow,
}

impl Sign {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::HexNames => "hex-names",
            Self::StringTable => "string-table",
            Self::Rotation => "table-rotation",
            Self::FlattenedFlow => "flattened-flow",
        }
    }
}

/// An API of the catalog among the exports of a module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ExportedApi {
    /// The steps from the module's exports to the API. There are none if the exports are the API itself.
    pub path: Vec<Access>,
    pub(crate) api: ApiId,
    pub ambiguity: Ambiguity,
}

/// One step from a value to another that it gives.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Access {
    Property(String),
    Call,
}

/// How far a use may fail to be a use of the tracked value. It only grows as the value propagates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Ambiguity {
    None,
    /// The value merged with others, as in a parameter or a conditional, so a use may be one of theirs.
    Merged,
    /// The value was taken from a container by an unknown key, so it may be any of the values in there.
    OneOfMany,
    /// The value went through an unknown function that is only assumed to return it.
    Guessed,
}

/// An API that a specifier leads to, which only linking can know. Code is analysed again once these are known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ImportedApi {
    pub specifier: String,
    pub export: ExportedApi,
    /// The specifier is another name for a built-in module, as `#fs` may be. Otherwise it names a file that exports the API.
    pub is_builtin: bool,
}

/// The evidence for one load or capability: where it occurs, with which arguments, and how certain it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The first [`crate::limits::FACT_PLACES`] places at which it occurs, in the order of the text.
    pub evidence: Vec<Position>,
    /// The commands, paths and URLs that its calls are given, each with the place of the call, in the order of the text. For a load,
    /// they are the URLs that are given to the functions of the module.
    pub arguments: Vec<(Pattern, Position)>,
    /// The first places at which it is called as the file loads.
    pub at_load: Vec<Position>,
    /// Whether each of its places is a call that evaluates a literal, whose code was analysed with the file.
    pub is_constant_code: bool,
    /// The highest confidence that a record of this fact may have.
    pub confidence: Confidence,
}

/// A use of an API that gives the code a capability, such as `fs.readFile`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Capability {
    pub reason: Reason,
    pub api: String,
    /// The specifier of the API's module, as the code wrote it. For a dynamic `require`, what is known of its target.
    pub specifier: Option<String>,
}

/// An import, a `require` or another call that loads a file.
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
    /// A call of `process.dlopen`. `template` says whether the path is written as a template literal.
    Dlopen {
        template: bool,
    },
    /// A loader of native addons, by its index in the catalog. The target is its first argument.
    Loader(usize),
    /// WASM read from a path or URL.
    WasmRead,
    /// WASM that the target module exports as bytes.
    WasmExported,
    /// WASM inside this code, by its index in [`CodeFacts::wasm`].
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

/// The kind of evidence behind a [`Mention`].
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
    Fingerprint,
    VersionConstant,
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
            Self::Fingerprint => "fingerprint",
            Self::VersionConstant => "version-constant",
        }
    }

    pub fn confidence(self) -> Confidence {
        match self {
            Self::MapSources | Self::VendoredManifest => Confidence::HIGH,
            Self::ModuleId | Self::PathComment => Confidence::STRONG,
            Self::DependencyTable | Self::InlinedManifest | Self::Fingerprint | Self::VersionConstant => {
                Confidence::LIKELY
            }
            Self::LicenseBanner | Self::LicenseFile => Confidence::WEAK,
        }
    }
}
