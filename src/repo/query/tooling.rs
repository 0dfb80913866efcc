//! The loads that only a test runner or a bundler understands, and that a scan therefore lacks.

use std::sync::LazyLock;

use globset::GlobBuilder;
use regex::Regex;

use super::imports::Import;
use crate::catalog::{self, REPOSITORY};
use crate::js::{self, Dialect, LoadKind, is_declaration};
use crate::limits;
use crate::record::Code;
use crate::repo::checkout::Repo;
use crate::support::{path, text};

#[derive(Default)]
pub(super) struct Loads {
    pub named: Vec<Import>,
    /// These count only where they lead to a file of the repository.
    pub guessed: Vec<Import>,
    /// What could lead anywhere.
    pub open: Option<String>,
}

/// A call that loads the real module past a mock, a call with globs, a setting that names files, and a string.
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

pub(super) fn is_component(file: &str) -> bool {
    matches!(path::extension(file), "vue" | "svelte" | "astro")
}

fn text_of(repo: &Repo, file: &str) -> Option<String> {
    let real = repo.tree.file(file).filter(|found| *found.path == *file)?;
    Some(text::decode(&repo.tree.read(real, limits::CODE_BYTES, Code::FileTooLarge).ok()?).into_owned())
}

/// The code of a file: of a declaration file too, and the scripts of a component.
pub(super) fn code(repo: &Repo, file: &str) -> Option<(String, Dialect)> {
    match Dialect::of(file).or(is_declaration(file).then_some(Dialect::TypeScript)) {
        Some(dialect) => Some((text_of(repo, file)?, dialect)),
        None if is_component(file) => js::scripts_of(&text_of(repo, file)?),
        None => None,
    }
}

/// Whether a file holds settings that bear on every test under its folder.
pub(super) fn is_settings(file: &str) -> bool {
    catalog::names(&REPOSITORY.tests.shared, file)
        || REPOSITORY.test_framework.iter().any(|tool| catalog::names(&tool.files, file))
}

pub(super) fn loads(repo: &Repo, file: &str) -> Loads {
    let mut loads = Loads::default();
    let import = |line, column, specifier: String, sure| Import {
        from: file.to_owned(),
        line,
        column,
        specifier,
        to: String::new(),
        sure,
        types_only: false,
    };
    let (code, [actual, globs, settings, string]) = (code(repo, file), &*PATTERNS);
    let json = (code.is_none() && is_settings(file) && !file.contains("lock")).then(|| text_of(repo, file)).flatten();
    let Some(text) = code.as_ref().map(|(text, _)| text).or(json.as_ref()) else { return loads };
    // Each string in what a pattern captures, with its line.
    let strings = |pattern: &Regex| {
        let (mut found, mut done, mut line) = (Vec::new(), 0, 1);
        for inner in pattern.captures_iter(text).filter_map(|each| each.get(1)) {
            line += text[done..inner.start()].matches('\n').count() as u32;
            done = inner.start();
            found.extend(string.captures_iter(inner.as_str()).map(|each| (line, each[1].to_owned())));
        }
        found
    };
    loads.named.extend(strings(actual).into_iter().map(|(line, specifier)| import(line, 1, specifier, true)));
    for (line, glob) in strings(globs).into_iter().filter(|(_, glob)| !glob.starts_with('!')) {
        let base = if glob.starts_with('/') {
            repo.project_of(file).map_or("/", |project| project.folder)
        } else {
            path::parent(file)
        };
        let rooted = path::join(&globset::escape(base), glob.trim_start_matches('/'));
        match GlobBuilder::new(&rooted)
            .literal_separator(true)
            .build()
            .ok()
            .filter(|_| glob.starts_with(['.', '/']))
            .map(|glob| glob.compile_matcher())
        {
            Some(glob) => loads.guessed.extend(
                repo.sources()
                    .iter()
                    .filter(|other| glob.is_match(other))
                    .map(|other| import(line, 1, other.clone(), false)),
            ),
            None => loads.open = Some(format!("loads something computed at line {line}")),
        }
    }
    if is_settings(file) {
        let named =
            strings(settings).into_iter().map(|(line, name)| (line, name.trim_start_matches("<rootDir>/").to_owned()));
        loads.guessed.extend(named.map(|(line, name)| import(line, 1, format!("./{name}"), false)));
    }
    if let Some((text, dialect)) = code.filter(|_| is_component(file)) {
        let facts = crate::scan::contained(|| Ok(js::extract(&text, dialect))).ok();
        if facts.as_ref().is_none_or(|facts| !facts.problems.is_empty()) {
            loads.open = Some("has a script that is not analysed whole".to_owned());
        }
        for (load, place) in
            facts.iter().flat_map(|facts| &facts.loads).filter_map(|(load, seen)| Some((load, seen.evidence.first()?)))
        {
            match load.target.as_text() {
                Some(specifier) => loads.named.push(Import {
                    types_only: load.kind == LoadKind::ImportType,
                    ..import(place.line, place.column, specifier.to_owned(), true)
                }),
                None => loads.open = Some(format!("loads something computed at line {}", place.line)),
            }
        }
    }
    loads
}
