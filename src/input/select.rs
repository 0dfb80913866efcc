//! Decides which paths a scan reports on, from globs to include and to exclude.

use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::support::path;

/// The paths that a scan reports on. The default selects everything.
///
/// Globs work as in `.gitignore`: one without a `/` matches at any depth, and a folder stands for all that is in it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    include: GlobSet,
    exclude: GlobSet,
    /// If this is set, only these paths are selected. They are sorted.
    only: Option<Arc<[String]>>,
}

impl Selection {
    /// Compiles the globs. An empty `include` selects every path, and `exclude` wins over `include`.
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self, globset::Error> {
        Ok(Self { include: compile(include)?, exclude: compile(exclude)?, only: None })
    }

    /// Selects exactly these paths, which must be sorted.
    pub(crate) fn only(paths: Vec<String>) -> Self {
        Self { only: Some(paths.into()), ..Self::default() }
    }

    /// Returns whether a rooted path is selected.
    pub fn holds(&self, path: &str) -> bool {
        (self.include.is_empty() || matches(&self.include, path))
            && !self.excludes(path)
            && self.only.as_ref().is_none_or(|only| only.binary_search_by(|known| known.as_str().cmp(path)).is_ok())
    }

    /// Returns whether an `exclude` glob matches a rooted path.
    pub fn excludes(&self, path: &str) -> bool {
        !self.exclude.is_empty() && matches(&self.exclude, path)
    }
}

/// Returns whether a glob matches the path or a folder above it.
fn matches(globs: &GlobSet, path: &str) -> bool {
    path::ancestors(path).any(|path| path != "/" && globs.is_match(&path[1..]))
}

fn compile(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_end_matches('/');
        let anchored = pattern.trim_start_matches("./").trim_start_matches('/');
        let glob = if pattern.contains('/') { anchored.to_owned() } else { format!("**/{pattern}") };
        set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
    }
    set.build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_as_in_gitignore() {
        let excludes = |glob: &str, path| !Selection::new(&[], &[glob.to_owned()]).unwrap().holds(path);
        assert!(excludes("test", "/lib/test/a.js") && excludes("*.js", "/lib/a.js"));
        assert!(excludes("**/test/**", "/test/a.js") && excludes("lib/*.js", "/lib/a.js"));
        assert!(excludes("/lib", "/lib/a.js") && excludes("./lib/", "/lib/a.js"));
        assert!(!excludes("/lib", "/x/lib/a.js") && !excludes("lib/*.js", "/lib/x/a.js"));
        assert!(!excludes("test", "/latest/a.js"));
    }

    #[test]
    fn exclude_wins_over_include() {
        let selection = Selection::new(&["src".into()], &["*.test.js".into()]).unwrap();
        assert!(selection.holds("/src/a.js") && !selection.holds("/src/a.test.js") && !selection.holds("/b.js"));
    }
}
