//! Finds the loads that only a test runner or a bundler understands, and that a scan therefore lacks.
//!
//! Regular expressions find calls such as `jest.requireActual` and `import.meta.glob`, and settings such as
//! `setupFiles`.

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::imports::Import;
use crate::catalog::{self, REPOSITORY};
use crate::js::{self, Dialect, is_component, is_declaration};
use crate::limits;
use crate::record::Code;
use crate::repo::checkout::Repo;
use crate::support::{path, text};

/// The loads of one file. They are not resolved yet, so each has an empty `to`.
#[derive(Default)]
pub(super) struct Loads {
    /// The loads whose specifier is written out.
    pub named: Vec<Import>,
    /// The strings that may name a file. They count only where they lead to a file of the repository.
    pub guessed: Vec<Import>,
    /// Why the file could load anything, if it could.
    pub uncertain: Option<String>,
}

/// The patterns for a call that loads the real module behind a mock, for `import.meta.glob`, and for a setting that names
/// files. Each captures the arguments or the value, in which the last pattern then finds the strings.
static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let actual = "requireActual|requireMock|createMockFromModule|genMockFromModule|importActual|importMock";
    let keys = REPOSITORY.tests.file_settings.join("|");
    [
        format!(r"(?:jest|vi)\s*\.\s*(?:{actual})(?:<[^\n]*?>)?\((\s*[^,()\s]+)"),
        r"import\.meta\.glob(?:<[^\n]*?>)?\((\s*(?:\[[^\]]*\]|'[^'\n]*'|\x22[^\x22\n]*\x22))".to_owned(),
        format!(r#"(?-u:\b)(?:{keys})['"]?\s*:(\s*(?:\[[^\]]*\]|\{{[^}}]*\}}|[^\n]*))"#),
        r#"['"`]([^'"`\n$]+)['"`]"#.to_owned(),
    ]
    .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
});

/// Returns the text of a file, or `None` if it cannot be read. A link gives `None`, so that its target counts once.
pub(super) fn text_of(repo: &Repo, file: &str) -> Option<String> {
    let real = repo.tree.file(file).filter(|found| *found.path == *file)?;
    Some(text::decode(&repo.tree.read(real, limits::CODE_BYTES, Code::FileTooLarge).ok()?).into_owned())
}

/// Returns the code of a file with its dialect. Declaration files count, and of a component only its scripts.
pub(super) fn code(repo: &Repo, file: &str) -> Option<(String, Dialect)> {
    match Dialect::of(file) {
        Some(dialect) => Some((text_of(repo, file)?, dialect)),
        None if is_declaration(file) => Some((text_of(repo, file)?, Dialect::TypeScript)),
        None if is_component(file) => {
            js::scripts_of(file, &text_of(repo, file)?).map(|scripts| (scripts.code, scripts.dialect))
        }
        None => None,
    }
}

/// Returns whether a file holds settings that affect every test under its folder.
pub(super) fn is_settings(file: &str) -> bool {
    catalog::matches_file(&REPOSITORY.tests.shared, file)
        || REPOSITORY.test_framework.iter().any(|tool| catalog::matches_file(&tool.files, file))
}

/// Returns the phrase for a load whose target is not known.
pub(super) fn computed_at(line: u32) -> String {
    format!("loads something computed at line {line}")
}

/// Returns each string inside what a pattern captures, with the line on which the capture starts.
fn captured_strings(pattern: &Regex, text: &str) -> Vec<(u32, String)> {
    let [.., string] = &*PATTERNS;
    let mut strings = Vec::new();
    let (mut line, mut counted_to) = (1, 0);
    for capture in pattern.captures_iter(text).filter_map(|found| found.get(1)) {
        line += text[counted_to..capture.start()].matches('\n').count() as u32;
        counted_to = capture.start();
        strings.extend(string.captures_iter(capture.as_str()).map(|found| (line, found[1].to_owned())));
    }
    strings
}

/// Compiles a glob in `file` to match rooted paths. Returns `None` if it is invalid or starts with an alias.
fn compile_glob(repo: &Repo, file: &str, glob: &str) -> Option<GlobMatcher> {
    let base = match glob.chars().next()? {
        '/' => repo.project_of(file).map_or("/", |project| project.folder),
        '.' => path::parent(file),
        _ => return None,
    };
    let rooted = path::join(&globset::escape(base), glob.trim_start_matches('/'));
    Some(GlobBuilder::new(&rooted).literal_separator(true).build().ok()?.compile_matcher())
}

fn import_at(file: &str, line: u32, specifier: String) -> Import {
    Import { from: file.to_owned(), line, column: 1, specifier, to: String::new(), sure: true, types_only: false }
}

/// Returns the loads of a file that a scan does not report.
pub(super) fn loads(repo: &Repo, file: &str) -> Loads {
    let mut loads = Loads::default();
    let text = match code(repo, file) {
        Some((text, _)) => text,
        // Settings may also be JSON or YAML. A lockfile is large, and names no code to load.
        None if is_settings(file) && !file.contains("lock") => text_of(repo, file).unwrap_or_default(),
        None => return loads,
    };
    let [actual_calls, glob_calls, settings, _] = &*PATTERNS;
    for (line, specifier) in captured_strings(actual_calls, &text) {
        loads.named.push(import_at(file, line, specifier));
    }
    for (line, glob) in captured_strings(glob_calls, &text).into_iter().filter(|(_, glob)| !glob.starts_with('!')) {
        if let Some(glob) = compile_glob(repo, file, &glob) {
            let matches = repo.sources().iter().filter(|source| glob.is_match(source));
            loads.guessed.extend(matches.map(|source| import_at(file, line, source.clone())));
        } else {
            loads.uncertain = Some(computed_at(line));
        }
    }
    if is_settings(file) {
        for (line, name) in captured_strings(settings, &text) {
            loads.guessed.push(import_at(file, line, format!("./{}", name.trim_start_matches("<rootDir>/"))));
        }
    }
    loads
}
