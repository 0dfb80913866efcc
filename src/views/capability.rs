//! What a package can do, in the words that every view and the policy use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::{EdgeType, Reason, vocabulary};

vocabulary! {
    /// Something that a package can do. Each stands for one or more reasons of records. The strongest come first.
    #[non_exhaustive]
    Capability {
        InstallScript = "install-script",
        ChildProcess = "child-process",
        Eval = "eval",
        Vm = "vm",
        Network = "network",
        Native = "native",
        Wasm = "wasm",
        Binding = "binding",
        Inspector = "inspector",
        Worker = "worker",
        DynamicRequire = "dynamic-require",
        Fs = "fs",
        Env = "env",
    }
}

impl Capability {
    /// Returns the capability that a record with this reason shows, or `None` if it shows none.
    pub fn of(reason: Reason) -> Option<Self> {
        use Reason::*;
        Some(match reason {
            PackageInstallScript => Self::InstallScript,
            CapabilityChildProcess => Self::ChildProcess,
            CapabilityEval => Self::Eval,
            CapabilityVm => Self::Vm,
            CapabilityNetwork => Self::Network,
            NativeAddonFile | NativeLibraryFile | NativeExecutableFile => Self::Native,
            WasmFile | WasmEmbedded | WasmImport => Self::Wasm,
            CapabilityBinding => Self::Binding,
            CapabilityInspector => Self::Inspector,
            CapabilityWorker => Self::Worker,
            CapabilityDynamicRequire => Self::DynamicRequire,
            CapabilityFs | CapabilityFsPromises => Self::Fs,
            CapabilityEnv => Self::Env,
            _ if reason.edge_type() == Some(EdgeType::NativeAddon) => Self::Native,
            _ => return None,
        })
    }

    /// Looks a capability up by its own word, by a reason that shows it, or by the name of Node's module for it.
    pub fn named(word: &str) -> Option<Self> {
        let word = word.strip_prefix("node:").unwrap_or(word).replace(['_', '/'], "-");
        match word.as_str() {
            "worker-threads" => Some(Self::Worker),
            "fs-promises" => Some(Self::Fs),
            "native-addon" => Some(Self::Native),
            _ => Self::parse(&word).or_else(|| Self::of(Reason::parse(&word)?)),
        }
    }

    /// Returns the words that follow "can" in a sentence about a package, such as "start processes".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::InstallScript => "run at install",
            Self::ChildProcess => "start processes",
            Self::Eval => "evaluate code",
            Self::Vm => "run code through vm",
            Self::Network => "use the network",
            Self::Native => "load native code",
            Self::Wasm => "run WASM",
            Self::Binding => "call Node's internals",
            Self::Inspector => "use the inspector",
            Self::Worker => "use worker threads",
            Self::DynamicRequire => "load computed modules",
            Self::Fs => "use the file system",
            Self::Env => "use the environment",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_hint_is_left_out_of_the_views() {
        for reason in Reason::ALL.iter().filter(|reason| reason.edge_type().is_some_and(EdgeType::is_hint)) {
            // A patch is evidence for alerts only. As a capability it would fail the policies that deny `*`.
            assert_eq!(Capability::of(*reason).is_none(), *reason == Reason::CapabilityPatch, "{reason}");
        }
    }
}
