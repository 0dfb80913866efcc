//! Decides which files of a repository are tests, by the names and folders that the catalog lists. Where those
//! leave doubt, a file is a helper if it exports something and declares no test.
//!
//! A framework's own settings would be more exact, but they are code, and no code is run.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Repo, is_fixture};
use crate::catalog::{self, REPOSITORY};
use crate::js::Dialect;
use crate::limits;
use crate::record::Code;
use crate::support::{path, text};

/// Returns the test folders that a file lies in, the nearest first.
fn test_folders(file: &str) -> impl Iterator<Item = &str> {
    path::ancestors(path::parent(file))
        .filter(|folder| catalog::matches_any(&REPOSITORY.tests.folders, path::name(folder)))
}

/// Matches the declaration of a test or a group, or an export that nodeunit and Mocha's `exports` interface run.
static DECLARES_TEST: LazyLock<Regex> = LazyLock::new(|| {
    let call = r"(?:^|[\s;{(]|\bt(?:ap)?\.)(?:describe|suite|it|test|specify)(?:\.\w+)*\s*[(`]";
    Regex::new(&format!(r"(?-u){call}|exports(?:\.test[A-Z_]|\[)")).expect("the pattern is valid")
});
static EXPORTS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:export |module\.exports|exports\.)").expect("the pattern is valid"));

impl Repo {
    /// Returns whether a file in a test folder only serves the tests, as a helper, mock, setup file or fixture does.
    fn is_test_support(&self, test_folder: &str, file: &str) -> bool {
        let rules = &REPOSITORY.tests;
        let subfolders = path::below(test_folder, path::parent(file)).unwrap_or_default();
        if subfolders.split('/').any(|name| catalog::matches_any(&rules.aides, name) || is_fixture(name)) {
            return true;
        }
        let bytes =
            self.tree.file(file).and_then(|found| self.tree.read(found, limits::CODE_BYTES, Code::FileTooLarge).ok());
        let text = bytes.as_ref().map(|bytes| text::decode(bytes)).unwrap_or_default();
        let stem = path::name(file).split('.').next().unwrap_or_default().to_lowercase();
        let is_aide = |name: &str| {
            catalog::matches_any(&rules.aides, name)
                || catalog::matches_any(&rules.weak_aides, name)
                || is_fixture(name)
        };
        let looks_like_helper = subfolders.split('/').chain([&*stem]).any(is_aide) || EXPORTS.is_match(&text);
        catalog::matches_file(&rules.setup, file) || looks_like_helper && !DECLARES_TEST.is_match(&text)
    }

    /// Returns the code files whose content may decide whether they are tests.
    pub fn possible_helpers(&self) -> impl Iterator<Item = &str> {
        let code = self.sources().iter().map(String::as_str).filter(|file| Dialect::of(file).is_some());
        code.filter(|file| test_folders(file).next().is_some() && !catalog::matches_file(&REPOSITORY.tests.named, file))
    }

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
            is_run && !self.is_test_support(folder, file)
        }));
        tests
    }
}
