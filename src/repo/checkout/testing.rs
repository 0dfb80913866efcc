//! Decides which files of a repository are tests, by the names and folders that the catalog lists.
//!
//! A framework's own settings would be more exact, but they are code, and no code is run.

use std::collections::BTreeSet;

use super::{Repo, is_fixture};
use crate::catalog::{self, REPOSITORY};
use crate::js::Dialect;
use crate::support::path;

/// Returns the test folders that a file lies in, the nearest first.
fn test_folders(file: &str) -> impl Iterator<Item = &str> {
    path::ancestors(path::parent(file))
        .filter(|folder| catalog::matches_any(&REPOSITORY.tests.folders, path::name(folder)))
}

/// Returns whether a file in a test folder only serves the tests, as a helper, mock, setup file or fixture does.
fn is_test_support(test_folder: &str, file: &str) -> bool {
    let stem = path::name(file).split('.').next().unwrap_or_default();
    let subfolders = path::below(test_folder, path::parent(file)).unwrap_or_default();
    subfolders
        .split('/')
        .chain([stem])
        .any(|name| catalog::matches_any(&REPOSITORY.tests.aides, name) || is_fixture(name))
        || catalog::matches_file(&REPOSITORY.tests.setup, file)
}

impl Repo {
    /// Returns the test files.
    ///
    /// A name such as `a.test.js` makes a test anywhere. Other code in a test folder is a test unless its neighbours
    /// have such names, which suggests that the framework runs only those.
    pub fn tests(&self) -> BTreeSet<&str> {
        let rules = &REPOSITORY.tests;
        let is_code = |file: &&str| Dialect::of(file).is_some() && !path::name(file).contains(".config.");
        let code = self.sources().iter().map(String::as_str).filter(is_code);
        let mut tests: BTreeSet<_> = code.clone().filter(|file| catalog::matches_file(&rules.named, file)).collect();
        let folders_with_named_tests: BTreeSet<_> = tests.iter().flat_map(|&file| test_folders(file)).collect();

        // Some frameworks, such as tap, run every file in a test folder whatever its name.
        let runs_whole_folders = |project| {
            REPOSITORY.test_framework.iter().any(|tool| tool.by_folder && !self.tool_evidence(project, tool).is_empty())
        };
        let whole_folder_projects: Vec<_> = self.projects().filter(|&project| runs_whole_folders(project)).collect();
        tests.extend(code.filter(|file| {
            let has_weak_name = catalog::matches_file(&rules.weak_names, file);
            let Some(folder) = test_folders(file).next() else { return has_weak_name };
            let is_run = has_weak_name
                || !folders_with_named_tests.contains(folder)
                || path::name(folder) == "__tests__"
                || whole_folder_projects.iter().any(|project| path::below(project.folder, file).is_some());
            is_run && !is_test_support(folder, file)
        }));
        tests
    }
}
