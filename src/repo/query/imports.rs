//! The import graph of a repository, indexed by what is imported so that it can be walked backwards.
//!
//! `gather` builds it. It also holds the imports that would only resolve after an install or a build.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::js::is_declaration;
use crate::repo::checkout::Repo;
use crate::support::path;

/// One import with one of its targets. An import that may lead to several files appears once for each.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Import {
    #[serde(serialize_with = "relative")]
    pub from: String,
    pub line: u32,
    pub column: u32,
    pub specifier: String,
    /// The imported file. If there is none, this is the path that a relative specifier names, or else the specifier.
    #[serde(serialize_with = "relative")]
    pub to: String,
    /// False if `to` only matches a pattern, or is a guess such as the source that a built file comes from.
    pub sure: bool,
    pub types_only: bool,
}

/// Serialises a rooted path as a path relative to the repository.
pub(super) fn relative<S: serde::Serializer>(rooted: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(path::relative(rooted))
}

#[derive(Default)]
pub struct Imports {
    /// The imports, by their [`Import::to`].
    pub(super) to: BTreeMap<String, Vec<Import>>,
    /// The files with a load that could lead anywhere in the repository, each with a phrase that says why.
    pub(super) uncertain: BTreeMap<String, String>,
}

impl Imports {
    /// Returns the files that each pair of importing file and specifier may lead to, without declaration files.
    pub fn targets(&self) -> BTreeMap<(&str, &str), BTreeSet<&str>> {
        let mut targets = BTreeMap::<_, BTreeSet<_>>::new();
        for import in self.to.values().flatten() {
            if import.to.starts_with('/') && !is_declaration(&import.to) {
                targets.entry((&*import.from, &*import.specifier)).or_default().insert(&*import.to);
            }
        }
        targets
    }

    /// Returns the imports that lead to a file.
    ///
    /// The imports of a deleted file are unresolved, so they are also looked up under the paths by which `/a/index.ts`
    /// may have been imported: `/a/index`, `/a/index.js` and `/a`.
    pub(super) fn of(&self, repo: &Repo, file: &str) -> Vec<&Import> {
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let as_js = format!("{stem}.js");
        let mut paths = BTreeSet::from([file]);
        if repo.tree.file(file).is_none() {
            let former = [stem, &as_js, stem.trim_end_matches("/index")];
            paths.extend(former.into_iter().filter(|path| repo.tree.file(path).is_none()));
        }
        paths.into_iter().filter_map(|path| self.to.get(path)).flatten().collect()
    }
}
