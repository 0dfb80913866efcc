//! Which files are tests.

use std::collections::BTreeSet;

use super::Repo;
use crate::catalog::{self, REPOSITORY};
use crate::js::Dialect;
use crate::support::path;

impl Repo {
    /// The test files, by the usual names and folders. A framework's own settings are code, and are not run.
    pub fn tests(&self) -> BTreeSet<&str> {
        let rules = &REPOSITORY.tests;
        let folders = |file| {
            path::ancestors(path::parent(file)).filter(|folder| catalog::lists(&rules.folders, path::name(folder)))
        };
        let is_config = |file: &str| path::name(file).contains(".config.");
        let code =
            || self.sources().iter().map(String::as_str).filter(|file| Dialect::of(file).is_some() && !is_config(file));
        let mut tests: BTreeSet<_> = code().filter(|file| catalog::names(&rules.named, file)).collect();
        let has_named: BTreeSet<_> = tests.iter().flat_map(|&file| folders(file)).collect();
        let goes_by_folder = |project| {
            REPOSITORY.test_framework.iter().any(|tool| tool.by_folder && !self.signs(project, tool).is_empty())
        };
        let by_folder: Vec<_> =
            self.projects().filter(|&project| goes_by_folder(project)).map(|project| project.folder).collect();
        let by_place = |file| match folders(file).next() {
            None => catalog::names(&rules.weak_names, file),
            Some(folder) => {
                let stem = path::name(file).split('.').next().unwrap_or_default();
                let inner = path::below(folder, path::parent(file)).unwrap_or_default();
                let is_aide = inner.split('/').chain([stem]).any(|name| catalog::lists(&rules.aides, name))
                    || catalog::names(&rules.setup, file);
                let is_run = !has_named.contains(folder)
                    || path::name(folder) == "__tests__"
                    || catalog::names(&rules.weak_names, file)
                    || by_folder.iter().any(|project| path::below(project, file).is_some());
                is_run && !is_aide && !super::is_fixture(inner) && !super::is_fixture(stem)
            }
        };
        tests.extend(code().filter(|&file| by_place(file)));
        tests
    }
}
