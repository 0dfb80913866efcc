//! Finds the files that may load others without importing them.
//!
//! Code that gives `join(__dirname, 'routes')` to a library such as `@fastify/autoload` has no import of the routes. So
//! each string that names a file or a folder of the repository counts as a possible load of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::imports::Imports;
use super::tooling;
use crate::repo::checkout::Repo;
use crate::support::path;

/// A file that names a path.
struct Naming<'r> {
    file: &'r str,
    /// What the name of a loaded file must contain, such as `.entity` for the glob `**/*.entity.ts`.
    part: String,
}

/// The files that name each path.
#[derive(Default)]
pub(super) struct NamedPaths<'r>(BTreeMap<String, Vec<Naming<'r>>>);

/// Matches a string that could be a path or a glob, or the rest of a template after `${__dirname}`.
static STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"['"`}]([\w./*@+-][\w./*@+{},-]*)['"`]"#).expect("the pattern is valid"));

/// Matches a script in a command line, as in `execSync('node src/cli.js --help')`.
static SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"['"` ]((?:[\w.-]+/)*[\w.-]+\.[cm]?[jt]s)['"` ]"#).expect("the pattern is valid"));

/// Splits a path or a glob into its fixed start, and what the names that it matches must contain.
fn split_glob(written: &str) -> (&str, &str) {
    let Some(wildcard) = written.find(['*', '{']) else { return (written, "") };
    let folder = written[..wildcard].rsplit_once('/').map_or("", |(folder, _)| folder);
    let end = written.rsplit('*').next().unwrap_or_default();
    let stem = end.split_once('{').or(end.rsplit_once('.')).map_or("", |(stem, _)| stem);
    (folder, if end.contains('/') { "" } else { stem })
}

impl<'r> NamedPaths<'r> {
    pub fn find(repo: &'r Repo, imports: &Imports) -> Self {
        let specifiers: BTreeSet<_> =
            imports.to.values().flatten().map(|import| (&*import.from, &*import.specifier)).collect();
        let mut all = Self::default();
        for file in repo.sources() {
            let Some((text, _)) = tooling::code(repo, file) else { continue };
            let builds_paths =
                ["__dirname", "import.meta", "cwd(", "path'", "path\""].iter().any(|sign| text.contains(sign));
            let (folder, project) = (path::parent(file), repo.project_of(file).map_or("/", |project| project.folder));
            let starts_programs = text.contains("child_process") || text.contains("execa");
            let scripts = SCRIPT.captures_iter(if starts_programs { &text } else { "" });
            let strings: BTreeSet<_> =
                STRING.captures_iter(&text).chain(scripts).filter_map(|found| Some(found.get(1)?.as_str())).collect();
            for written in strings.into_iter().filter(|written| !specifiers.contains(&(file.as_str(), *written))) {
                let (start, part) = split_glob(written);
                let is_glob = start != written && written.contains("*.");
                if !builds_paths
                    && !starts_programs
                    && !written.starts_with("./")
                    && !written.starts_with("../")
                    && !is_glob
                {
                    continue;
                }
                // The folder above is tried because of `join(__dirname, '..', 'routes')`.
                let bases = BTreeSet::from([folder, path::parent(folder), project]);
                for target in bases.into_iter().map(|base| path::join(base, start.trim_start_matches('/'))) {
                    // A folder around the file itself, as in `'..'`, is mostly the start of a longer path.
                    if is_glob && !part.is_empty() || path::below(&target, file).is_none() {
                        all.0.entry(target).or_default().push(Naming { file, part: part.to_owned() });
                    }
                }
            }
        }
        all
    }

    /// Returns the files that name a file, with any ending or none, or a folder around it.
    pub fn of(&self, file: &str) -> Vec<&'r str> {
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let as_built = format!("{stem}.js");
        let namings = path::ancestors(file).chain([stem, &as_built]).filter_map(|target| self.0.get(target)).flatten();
        namings.filter(|naming| path::name(file).contains(&naming.part)).map(|naming| naming.file).collect()
    }
}
