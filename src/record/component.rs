//! Component records, which list what a deployment holds: packages, bundles, native files and WASM modules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Basis, Format, MapStatus, Owner};
use crate::support::path::Rooted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "componentType", rename_all = "lowercase")]
pub enum Component {
    Pkg(Package),
    Bundle(Bundle),
    Native(Native),
    Wasm(Wasm),
}

/// A package that is installed, locked or bundled, or a module recovered from a source map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Package {
    pub path: Rooted,
    pub format: Format,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purl: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub integrity: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_bundle: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// The size in bytes of a recovered module's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub basis: Basis,
}

impl Package {
    /// Creates a package record in which all optional fields are absent.
    pub fn new(path: Rooted, format: Format, owner: Owner, basis: Basis) -> Self {
        Self {
            path,
            format,
            name: None,
            version: None,
            purl: None,
            license: None,
            integrity: None,
            from_bundle: false,
            sha256: None,
            bytes: None,
            owner,
            basis,
        }
    }
}

/// A file with a source map or a bundler's signature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    pub path: Rooted,
    pub format: Format,
    pub bundler: String,
    pub map_status: MapStatus,
    pub sha256: String,
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub basis: Basis,
}

/// A native addon, library or executable. A universal file has one record for each slice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Native {
    pub path: Rooted,
    pub format: Format,
    #[serde(flatten)]
    pub header: NativeHeader,
    pub sha256: String,
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub basis: Basis,
}

/// What the header of a native file says about the system that it needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NativeHeader {
    /// The processor, as Node's `process.arch` names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arch: Option<String>,
    /// The operating system, as Node's `process.platform` names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soname: Option<String>,
    /// The C library that the file needs: `glibc` or `musl`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub libc: Option<String>,
    /// The newest glibc version that a symbol asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glibc_min: Option<String>,
    /// The shared libraries that it links to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// The interface that an addon is built for: `napi`, or the number in `NODE_MODULE_VERSION`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abi: Option<String>,
}

/// A WebAssembly module in a file of its own, or inside code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Wasm {
    pub path: Rooted,
    pub format: Format,
    #[serde(flatten)]
    pub interface: WasmInterface,
    pub sha256: String,
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub basis: Basis,
}

/// What a WebAssembly module exports and imports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WasmInterface {
    /// The names of the exported functions, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<String>,
    /// Each import as `module.name`, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<String>,
}

impl Component {
    /// Returns the component's `path`.
    pub fn path(&self) -> &Rooted {
        match self {
            Self::Pkg(Package { path, .. })
            | Self::Bundle(Bundle { path, .. })
            | Self::Native(Native { path, .. })
            | Self::Wasm(Wasm { path, .. }) => path,
        }
    }

    /// Returns the component's reason, confidence and trace.
    pub fn basis(&self) -> &Basis {
        match self {
            Self::Pkg(Package { basis, .. })
            | Self::Bundle(Bundle { basis, .. })
            | Self::Native(Native { basis, .. })
            | Self::Wasm(Wasm { basis, .. }) => basis,
        }
    }
}
