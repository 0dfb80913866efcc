//! The fixed vocabularies of the contract.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An enum whose variants are written as the given words, in that sort order.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant,)*
        }

        #[allow(dead_code, reason = "a private vocabulary may only be written")]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            pub fn parse(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.as_str() == word)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.pad(self.as_str())
            }
        }
    };
}

pub(crate) use vocabulary;

vocabulary! {
    RecordType {
        Component = "component",
        Diagnostic = "diagnostic",
        Edge = "edge",
        Entrypoint = "entrypoint",
        Summary = "summary",
    }
}

vocabulary! {
    EdgeType {
        Capability = "capability",
        Dependency = "dependency",
        Import = "import",
        NativeAddon = "native-addon",
        Wasm = "wasm",
    }
}

vocabulary! {
    Format {
        Esm = "esm",
        Cjs = "cjs",
        Unknown = "unknown",
        Shell = "shell",
        Elf = "elf",
        Pe = "pe",
        Macho = "macho",
        Wasm = "wasm",
    }
}

vocabulary! {
    MapStatus {
        Loaded = "loaded",
        Absent = "absent",
        Missing = "missing",
        Remote = "remote",
        NoContent = "no-content",
        TooLarge = "too-large",
        Invalid = "invalid",
    }
}

vocabulary! {
    Resolution {
        File = "file",
        Builtin = "builtin",
        Unresolved = "unresolved",
        Dynamic = "dynamic",
    }
}

vocabulary! {
    /// Which installs hold a package.
    Scope {
        Dev = "dev",
        Optional = "optional",
        Runtime = "runtime",
    }
}

vocabulary! {
    FeatureState {
        Experimental = "experimental",
        Off = "off",
    }
}

vocabulary! {
    /// Why a record exists.
    Reason {
        PackageManifest = "package-manifest",
        PackageLockfile = "package-lockfile",
        SourceMap = "source-map",
        BundledPackage = "bundled-package",
        BundleSourceMap = "bundle-source-map",
        BundleSignature = "bundle-signature",
        NativeAddonFile = "native-addon-file",
        NativeLibraryFile = "native-library-file",
        NativeExecutableFile = "native-executable-file",
        WasmFile = "wasm-file",
        WasmEmbedded = "wasm-embedded",
        CapabilityChildProcess = "capability-child-process",
        CapabilityVm = "capability-vm",
        CapabilityWorker = "capability-worker",
        CapabilityBinding = "capability-binding",
        CapabilityFsPromises = "capability-fs-promises",
        CapabilityFs = "capability-fs",
        CapabilityNetwork = "capability-network",
        CapabilityEval = "capability-eval",
        CapabilityEnv = "capability-env",
        CapabilityDynamicRequire = "capability-dynamic-require",
        CapabilityInspector = "capability-inspector",
        NativeDlopenString = "native-dlopen-string",
        NativeDlopenTemplate = "native-dlopen-template",
        NativeAddonRequire = "native-addon-require",
        NativeAddonLoader = "native-addon-loader",
        NativeLink = "native-link",
        WasmImport = "wasm-import",
        ImportStatic = "import-static",
        ImportRequire = "import-require",
        ImportDynamic = "import-dynamic",
        ImportType = "import-type",
        PackageDependency = "package-dependency",
        PackageMain = "package-main",
        PackageExports = "package-exports",
        PackageScript = "package-script",
        Shebang = "shebang",
        BundleEntrypoint = "bundle-entrypoint",
        PackageBin = "package-bin",
        PackageInstallScript = "package-install-script",
        ContainerCommand = "container-command",
        NotAnalyzed = "not-analyzed",
        PartlyAnalyzed = "partly-analyzed",
        ScanComplete = "scan-complete",
    }
}

vocabulary! {
    /// The cause of a diagnostic.
    Code {
        FileUnreadable = "ERR_NODE_FILE_UNREADABLE",
        FileSpecial = "ERR_NODE_FILE_SPECIAL",
        FileChanged = "ERR_NODE_FILE_CHANGED",
        FileTooLarge = "ERR_NODE_FILE_TOO_LARGE",
        FileCrashed = "ERR_NODE_FILE_CRASHED",
        LinkOutside = "ERR_NODE_LINK_OUTSIDE",
        LinkBroken = "ERR_NODE_LINK_BROKEN",
        LinkLoop = "ERR_NODE_LINK_LOOP",
        ArchiveInvalid = "ERR_NODE_ARCHIVE_INVALID",
        ArchiveTooLarge = "ERR_NODE_ARCHIVE_TOO_LARGE",
        ArchivePath = "ERR_NODE_ARCHIVE_PATH",
        ImageSkipped = "ERR_NODE_IMAGE_SKIPPED",
        PnpUnread = "ERR_NODE_PNP_UNREAD",
        ParseFailed = "ERR_NODE_PARSE_FAILED",
        ParseTooDeep = "ERR_NODE_PARSE_TOO_DEEP",
        ParseTooComplex = "ERR_NODE_PARSE_TOO_COMPLEX",
        ValueBudget = "ERR_NODE_VALUE_BUDGET",
        EvalUnread = "ERR_NODE_EVAL_UNREAD",
        PatternTooWide = "ERR_NODE_PATTERN_TOO_WIDE",
        MapTooLarge = "ERR_NODE_BUNDLE_MAP_TOO_LARGE",
        MapInvalid = "ERR_NODE_BUNDLE_MAP_INVALID",
        MapNested = "ERR_NODE_BUNDLE_MAP_NESTED",
        NativeInvalid = "ERR_NODE_NATIVE_INVALID",
        WasmInvalid = "ERR_NODE_WASM_INVALID",
        ManifestInvalid = "ERR_NODE_MANIFEST_INVALID",
        ManifestTooLarge = "ERR_NODE_MANIFEST_TOO_LARGE",
        TsconfigInvalid = "ERR_NODE_TSCONFIG_INVALID",
        LockfileInvalid = "ERR_NODE_LOCKFILE_INVALID",
        LockfileTooLarge = "ERR_NODE_LOCKFILE_TOO_LARGE",
        LockfileUnsupported = "ERR_NODE_LOCKFILE_UNSUPPORTED",
        LockfileConflict = "ERR_NODE_LOCKFILE_CONFLICT",
        LockfileMismatch = "ERR_NODE_LOCKFILE_MISMATCH",
        JsonTooDeep = "ERR_NODE_JSON_TOO_DEEP",
        YamlTooDeep = "ERR_NODE_YAML_TOO_DEEP",
        YamlAliases = "ERR_NODE_YAML_ALIASES",
    }
}

impl EdgeType {
    pub fn is_hint(self) -> bool {
        matches!(self, Self::Capability | Self::NativeAddon | Self::Wasm)
    }
}

impl Reason {
    /// The type of the edges that have this reason, if edges have it.
    pub fn edge_type(self) -> Option<EdgeType> {
        match self {
            Self::NativeDlopenString
            | Self::NativeDlopenTemplate
            | Self::NativeAddonRequire
            | Self::NativeAddonLoader
            | Self::NativeLink => Some(EdgeType::NativeAddon),
            Self::WasmImport => Some(EdgeType::Wasm),
            Self::ImportStatic | Self::ImportRequire | Self::ImportDynamic | Self::ImportType => Some(EdgeType::Import),
            Self::PackageDependency => Some(EdgeType::Dependency),
            _ => self.as_str().starts_with("capability-").then_some(EdgeType::Capability),
        }
    }
}

impl Code {
    /// Whether some of the file's facts are still reported.
    pub fn reason(self) -> Reason {
        match self {
            Self::ParseFailed
            | Self::ParseTooDeep
            | Self::ParseTooComplex
            | Self::ValueBudget
            | Self::EvalUnread
            | Self::PatternTooWide
            | Self::MapTooLarge
            | Self::MapInvalid
            | Self::MapNested
            | Self::LockfileMismatch => Reason::PartlyAnalyzed,
            _ => Reason::NotAnalyzed,
        }
    }

    pub(super) fn is_phase22(self) -> bool {
        matches!(self, Self::MapTooLarge | Self::MapInvalid | Self::MapNested | Self::NativeInvalid | Self::WasmInvalid)
    }
}
