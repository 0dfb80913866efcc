//! Resolves module specifiers over a [`Tree`] as Node does, and records the steps that decided.
//!
//! One [`Attempt`] follows the rules of Node, of TypeScript or of a bundler. `files` handles paths, `packages` handles
//! bare specifiers, and `tsconfig` handles `paths` and `baseUrl`.
//!
//! The `oxc_resolver` crate gives a file, but not the key and conditions of `exports` that led to it, nor the order of
//! its steps. `tests/suite/resolve.rs` shows that, and compares this resolver's answers with the crate's.

mod files;
mod manifests;
mod packages;
mod stop;
mod tsconfig;

pub use manifests::Manifests;
pub use tsconfig::{ConfigChain, ConfigFault};

use std::sync::Arc;

use super::memo::OnceMap;
use crate::catalog;
use crate::input::Tree;
use crate::record::Problem;
use crate::support::{path, redact};
use stop::Stop;

/// How the code asks for a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Require,
    Import,
    /// An import of types only.
    Types,
}

/// What a specifier resolves to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    /// An index into [`Tree::files`].
    File(usize),
    /// A built-in module, spelled `node:<name>`.
    Builtin(String),
}

/// The result of resolving one specifier.
#[derive(Clone, Debug)]
pub struct Answer {
    pub found: Option<Found>,
    /// Whether only a bundler would find it, and Node would not.
    pub by_bundler: bool,
    /// The steps that decided, in order. If nothing was found, the last one says why.
    pub steps: Vec<String>,
}

impl Answer {
    /// Returns the index of the file that was found, if it is a file.
    pub fn file(&self) -> Option<usize> {
        if let Some(Found::File(index)) = self.found { Some(index) } else { None }
    }
}

/// Resolves specifiers in one tree. Threads may share it.
pub struct Resolver<'a> {
    pub tree: &'a Tree,
    pub manifests: &'a Manifests,
    tsconfigs: tsconfig::Cache,
    /// The answers of [`Self::resolve_once`], by the folder and specifier in one string, and by the way of asking.
    answers: OnceMap<(String, Mode, Rules), Arc<Answer>>,
}

/// Whose rules an attempt follows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rules {
    Node,
    TypeScript,
    Bundler,
}

impl Rules {
    /// Returns the rules that are tried first for an import in a file.
    fn first_for(file: &str, mode: Mode) -> Self {
        let is_typescript = mode == Mode::Types || matches!(path::extension(file), "ts" | "tsx" | "mts" | "cts");
        if is_typescript { Self::TypeScript } else { Self::Node }
    }
}

/// One try at resolving a specifier under one set of rules.
struct Attempt<'r, 'a> {
    resolver: &'r Resolver<'a>,
    mode: Mode,
    rules: Rules,
    /// The path and options of the `tsconfig.json` that covers the importing file, unless that file is installed.
    config: Option<(String, Arc<tsconfig::Config>)>,
    steps: Vec<String>,
}

/// What an attempt found, or why it stopped.
type Outcome = Result<Found, Stop>;

impl<'a> Resolver<'a> {
    pub fn new(tree: &'a Tree, manifests: &'a Manifests) -> Self {
        Self { tree, manifests, tsconfigs: tsconfig::Cache::default(), answers: OnceMap::default() }
    }

    /// Does the same as [`Self::resolve`], and keeps the answer for the other files in that folder.
    pub(crate) fn resolve_once(&self, from: &str, specifier: &str, mode: Mode) -> Arc<Answer> {
        let key = ([path::parent(from), "\0", specifier].concat(), mode, Rules::first_for(from, mode));
        self.answers.get_or_init(key, || Arc::new(self.resolve(from, specifier, mode)))
    }

    /// Resolves `specifier` as it is written in the file at the real path `from`. An `import` that Node would not find
    /// is tried again as a bundler would.
    pub fn resolve(&self, from: &str, specifier: &str, mode: Mode) -> Answer {
        let answer = self.attempt(from, specifier, mode, Rules::first_for(from, mode));
        let retry = match mode {
            _ if answer.found.is_some() => return answer,
            Mode::Require => return answer,
            Mode::Import => self.attempt(from, specifier, mode, Rules::Bundler),
            // A package without type declarations is still what the import names.
            Mode::Types => self.attempt(from, specifier, Mode::Import, Rules::TypeScript),
        };
        if retry.found.is_some() { retry } else { answer }
    }

    /// Returns the problems of the `tsconfig.json` files that have been read so far.
    pub fn problems(&self) -> Vec<(String, Problem)> {
        self.tsconfigs.problems()
    }

    fn attempt(&self, from: &str, specifier: &str, mode: Mode, rules: Rules) -> Answer {
        let mut attempt = Attempt { resolver: self, mode, rules, config: None, steps: Vec::new() };
        if rules == Rules::Bundler {
            attempt.steps.push("as a bundler would".into());
        }
        let outcome = attempt.specifier(path::parent(from), specifier);
        if let Err(cause) = &outcome {
            attempt.steps.push(format!("stop: {cause}"));
            // A URL without a scheme is tried as a path, in which its credential could no longer be recognised.
            if specifier.starts_with("//") && redact::url(specifier) != specifier {
                attempt.steps = vec![format!("stop: no file {}", redact::url(specifier))];
            }
        }
        Answer { found: outcome.ok(), by_bundler: rules == Rules::Bundler, steps: attempt.steps }
    }
}

impl Attempt<'_, '_> {
    /// Returns whether the path must name the file exactly, with no extension or index added, as for Node's `import`.
    fn is_exact(&self) -> bool {
        self.mode == Mode::Import && self.rules == Rules::Node
    }

    /// Resolves any kind of specifier for code in `folder`.
    fn specifier(&mut self, folder: &str, specifier: &str) -> Outcome {
        if let Some(name) = catalog::builtin(specifier) {
            self.steps.push("builtin".into());
            return Ok(Found::Builtin(format!("node:{name}")));
        }
        if self.mode != Mode::Require
            && let Some(absolute) = specifier.strip_prefix("file://")
        {
            return self.path(folder, absolute);
        }
        if self.rules != Rules::Node && self.config.is_none() && !path::is_installed(folder) {
            self.config = self.nearest_config(folder);
        }
        if path::is_relative(specifier) {
            return self.path(folder, specifier).or_else(|stop| self.through_root_dirs(folder, specifier).ok_or(stop));
        }
        if specifier.starts_with('/') {
            return self.path(folder, specifier);
        }
        if self.rules != Rules::Node
            && let Some(found) = self.through_tsconfig(folder, specifier)
        {
            return Ok(found);
        }
        match path::scheme(specifier) {
            Some("node") => Err(Stop::NoBuiltin),
            Some(scheme) => Err(Stop::Url(scheme.to_owned())),
            None if specifier.starts_with('#') => self.package_import(folder, specifier),
            None => self.package(folder, specifier),
        }
    }

    fn path(&mut self, folder: &str, written: &str) -> Outcome {
        self.steps.push(if written.starts_with('/') { "absolute" } else { "relative" }.into());
        self.file_or_folder(folder, written)
    }
}
