//! Which paths a scan reports on.

use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::support::path;

/// Globs as in `.gitignore`: one without a `/` matches at any depth, and a folder stands for all that is in it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    include: GlobSet,
    exclude: GlobSet,
    /// Sorted.
    only: Option<Arc<[String]>>,
}

impl Selection {
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self, globset::Error> {
        Ok(Self { include: compile(include)?, exclude: compile(exclude)?, only: None })
    }

    /// Exactly these paths, which are sorted.
    pub(crate) fn only(paths: Vec<String>) -> Self {
        Self { only: Some(paths.into()), ..Self::default() }
    }

    pub fn holds(&self, path: &str) -> bool {
        (self.include.is_empty() || matches(&self.include, path))
            && !self.excludes(path)
            && self.only.as_ref().is_none_or(|only| only.binary_search_by(|known| known.as_str().cmp(path)).is_ok())
    }

    pub fn excludes(&self, path: &str) -> bool {
        !self.exclude.is_empty() && matches(&self.exclude, path)
    }
}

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
        assert!(
            excludes("test", "/lib/test/a.js") && excludes("*.js", "/lib/a.js") && excludes("**/test/**", "/test/a.js")
        );
        assert!(excludes("/lib", "/lib/a.js") && excludes("./lib/", "/lib/a.js") && excludes("lib/*.js", "/lib/a.js"));
        assert!(
            !excludes("/lib", "/x/lib/a.js")
                && !excludes("lib/*.js", "/lib/x/a.js")
                && !excludes("test", "/latest/a.js")
        );
    }

    #[test]
    fn exclude_wins_over_include() {
        let selection = Selection::new(&["src".into()], &["*.test.js".into()]).unwrap();
        assert!(selection.holds("/src/a.js") && !selection.holds("/src/a.test.js") && !selection.holds("/b.js"));
    }
}
