//! The form in which a slice names a file or folder.
//!
//! The field is private and the one constructor strips the root, so every value matches the pattern in the schema.

use schemars::JsonSchema;
use serde::Serialize;

/// A path relative to the repository's root. The root itself is `.`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(extend("pattern" = "^[^/]"))]
pub(super) struct RepoPath(String);

impl RepoPath {
    /// Converts a rooted path, such as `/src/a.js`.
    pub fn of(rooted: &str) -> Self {
        let relative = rooted.trim_start_matches('/');
        Self(if relative.is_empty() { "." } else { relative }.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_never_empty_or_absolute() {
        assert_eq!(["/a/b", "//a", "/", ""].map(|path| RepoPath::of(path).0), ["a/b", "a", ".", "."]);
    }
}
