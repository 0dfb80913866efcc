//! The reasons for which resolution finds nothing. Each message becomes the last step of an edge's trace.

/// Why an attempt stopped. A `field` is `exports` or `imports`.
#[derive(Debug, thiserror::Error)]
pub(super) enum Stop {
    #[error("Node has no such built-in module")]
    NoBuiltin,
    #[error("a {0}: URL is no file of the input")]
    Url(String),
    #[error("the specifier is empty")]
    EmptySpecifier,
    #[error("the path leaves the input")]
    OutsideInput,
    #[error("{0} is a folder")]
    IsFolder(String),
    #[error("no file {0}")]
    NoFile(String),
    #[error("no file {0}, with any ending or as a folder")]
    NoFileOrFolder(String),
    #[error("no package {name} in any node_modules above {folder}")]
    NoPackage { name: String, folder: String },
    #[error("the package has neither its main nor an index")]
    NoMain,
    #[error("no package.json above the file")]
    NoManifest,
    #[error("the package has no imports")]
    NoImports,
    #[error("{0} is no valid subpath")]
    InvalidSubpath(String),
    #[error("{field} does not list {subpath}")]
    NotListed { field: &'static str, subpath: String },
    #[error("{field} blocks {subpath}")]
    Blocked { field: &'static str, subpath: String },
    #[error("{field} has an invalid target for {subpath}")]
    InvalidTarget { field: &'static str, subpath: String },
    #[error("no condition of {field} holds for {subpath}")]
    NoCondition { field: &'static str, subpath: String },
}
