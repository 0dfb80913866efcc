//! The kinds of fact that `diff` compares within a capability, and that `node-scan.lock` lists.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::vocabulary;

vocabulary! {
    /// The kind of a fact about a package.
    #[non_exhaustive]
    DetailKind {
        Source = "source",
        Script = "script",
        Host = "host",
        Command = "command",
        Patch = "patch",
        Variable = "variable",
        Path = "path",
        Api = "api",
        File = "file",
        Import = "import",
        Dependency = "dependency",
    }
}
