//! The vocabularies of the contract: enums whose variants are written as fixed words. Later releases may add words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Defines an enum whose variants are serialised and displayed as the given words. The variants sort in the order in
/// which they are listed.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant,)*
        }

        #[allow(dead_code, reason = "a private vocabulary may only be written")]
        impl $name {
            /// All variants, in their sort order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Returns the word that stands for this variant.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            /// Returns the variant that `word` stands for, or `None` if the word is unknown.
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
    /// The `type` of a record.
    #[non_exhaustive]
    RecordType {
        Component = "component",
        Diagnostic = "diagnostic",
        Edge = "edge",
        Entrypoint = "entrypoint",
        Summary = "summary",
    }
}

vocabulary! {
    /// What an edge stands for.
    #[non_exhaustive]
    EdgeType {
        Capability = "capability",
        Dependency = "dependency",
        Import = "import",
        NativeAddon = "native-addon",
        Wasm = "wasm",
    }
}

vocabulary! {
    /// The module system of code, or the file format of a binary.
    #[non_exhaustive]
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
    /// Whether a bundle's source map was loaded, or why it was not.
    #[non_exhaustive]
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
    /// What kind of target an edge has.
    #[non_exhaustive]
    Resolution {
        File = "file",
        Builtin = "builtin",
        Unresolved = "unresolved",
        Dynamic = "dynamic",
    }
}

vocabulary! {
    /// Which installs hold a package.
    #[non_exhaustive]
    Scope {
        Dev = "dev",
        Optional = "optional",
        Runtime = "runtime",
    }
}

vocabulary! {
    /// Whether a feature was on during a scan.
    #[non_exhaustive]
    FeatureState {
        Experimental = "experimental",
        Off = "off",
    }
}

vocabulary! {
    /// Why a record exists.
    #[non_exhaustive]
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
        CodeObfuscated = "code-obfuscated",
        CapabilityPatch = "capability-patch",
    }
}

vocabulary! {
    /// The cause of a diagnostic.
    #[non_exhaustive]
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
        LockfileIncomplete = "ERR_NODE_LOCKFILE_INCOMPLETE",
        ArchiveAmbiguous = "ERR_NODE_ARCHIVE_AMBIGUOUS",
        GitSkipped = "ERR_NODE_GIT_SKIPPED",
        CommandTooLong = "ERR_NODE_COMMAND_TOO_LONG",
        ArgumentsTooMany = "ERR_NODE_ARGUMENTS_TOO_MANY",
        ArchiveTooDeep = "ERR_NODE_ARCHIVE_TOO_DEEP",
        ExecutableInvalid = "ERR_NODE_EXECUTABLE_INVALID",
        BytecodeUnread = "ERR_NODE_BYTECODE_UNREAD",
    }
}

impl EdgeType {
    /// Returns whether edges of this type are hints: they show what code can do, and not that it does so.
    pub fn is_hint(self) -> bool {
        matches!(self, Self::Capability | Self::NativeAddon | Self::Wasm)
    }
}

impl Reason {
    /// Returns the type of the edges that have this reason, or `None` if it is not the reason of an edge.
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
            _ if self.as_str().starts_with("capability-") => Some(EdgeType::Capability),
            _ => None,
        }
    }
}

impl Code {
    /// Returns the reason of a diagnostic with this code: `partly-analyzed` if some of the file's facts are still
    /// reported, and otherwise `not-analyzed`.
    pub fn reason(self) -> Reason {
        match self {
            Self::ParseFailed
            | Self::ParseTooDeep
            | Self::ParseTooComplex
            | Self::ValueBudget
            | Self::EvalUnread
            | Self::ArgumentsTooMany
            | Self::PatternTooWide
            | Self::MapTooLarge
            | Self::MapInvalid
            | Self::MapNested
            | Self::ArchiveAmbiguous
            | Self::LockfileIncomplete
            | Self::CommandTooLong
            | Self::LockfileMismatch => Reason::PartlyAnalyzed,
            _ => Reason::NotAnalyzed,
        }
    }

    /// Returns whether something that runs may have gone unseen. It has not if only a description of the code was unread,
    /// such as a map or a lockfile, or if only some edges are missing.
    pub(crate) fn hides_code(self) -> bool {
        let describes_code = ["ERR_NODE_BUNDLE_MAP_", "ERR_NODE_LOCKFILE_", "ERR_NODE_YAML_", "ERR_NODE_TSCONFIG_"];
        !describes_code.iter().any(|area| self.as_str().starts_with(area))
            && !matches!(self, Self::PatternTooWide | Self::ImageSkipped)
    }

    /// Returns whether the code is about a source map, a native file or a WASM module.
    pub(super) fn is_phase22(self) -> bool {
        matches!(self, Self::MapTooLarge | Self::MapInvalid | Self::MapNested | Self::NativeInvalid | Self::WasmInvalid)
    }
}
