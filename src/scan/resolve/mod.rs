//! Node's module resolution over a [`Tree`], with the steps that decided.
//!
//! oxc_resolver gives a file, but not the key and conditions of `exports` that led to it, nor the order
//! of its steps. `tests/resolve.rs` shows that, and holds this resolver's answers against oxc's.

mod files;
mod manifests;
mod packages;
mod tsconfig;

pub use manifests::Manifests;
pub use tsconfig::{ConfigChain, ConfigFault};

use crate::catalog;
use crate::input::Tree;
use crate::record::Problem;
use crate::support::path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Require,
    Import,
    /// An import of types only.
    Types,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    /// By its place in [`Tree::files`].
    File(usize),
    /// As `node:<name>`.
    Builtin(String),
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub found: Option<Found>,
    /// Node would not find it, but a bundler would.
    pub by_bundler: bool,
    /// What decided, in order. Where nothing was found, the last says where it stopped.
    pub steps: Vec<String>,
}

pub struct Resolver<'a> {
    pub tree: &'a Tree,
    pub manifests: &'a Manifests,
    tsconfigs: tsconfig::Cache,
}

/// Whose rules an attempt follows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rules {
    Node,
    TypeScript,
    Bundler,
}

struct Attempt<'r, 'a> {
    resolver: &'r Resolver<'a>,
    mode: Mode,
    rules: Rules,
    steps: Vec<String>,
}

/// Why an attempt stopped.
type Outcome = Result<Found, String>;

impl<'a> Resolver<'a> {
    pub fn new(tree: &'a Tree, manifests: &'a Manifests) -> Self {
        Self { tree, manifests, tsconfigs: tsconfig::Cache::default() }
    }

    /// What `specifier` means in the file at the real path `from`.
    pub fn resolve(&self, from: &str, specifier: &str, mode: Mode) -> Answer {
        let typescript = mode == Mode::Types || matches!(path::extension(from), "ts" | "tsx" | "mts" | "cts");
        let answer = self.attempt(from, specifier, mode, if typescript { Rules::TypeScript } else { Rules::Node });
        let retry = match mode {
            _ if answer.found.is_some() => return answer,
            Mode::Require => return answer,
            Mode::Import => self.attempt(from, specifier, mode, Rules::Bundler),
            // A package without declarations still is what the import names.
            Mode::Types => self.attempt(from, specifier, Mode::Import, Rules::TypeScript),
        };
        if retry.found.is_some() { retry } else { answer }
    }

    /// What could not be read of the `tsconfig.json` files that were needed so far.
    pub fn problems(&self) -> Vec<(String, Problem)> {
        self.tsconfigs.problems()
    }

    fn attempt(&self, from: &str, specifier: &str, mode: Mode, rules: Rules) -> Answer {
        let mut attempt = Attempt { resolver: self, mode, rules, steps: Vec::new() };
        if rules == Rules::Bundler {
            attempt.steps.push("as a bundler would".into());
        }
        let found = attempt
            .specifier(path::parent(from), specifier)
            .map_err(|cause| attempt.steps.push(format!("stop: {cause}")))
            .ok();
        Answer { found, by_bundler: rules == Rules::Bundler, steps: attempt.steps }
    }
}

impl Attempt<'_, '_> {
    /// Whether only the very file that is named counts, as for Node's `import`.
    fn is_exact(&self) -> bool {
        self.mode == Mode::Import && self.rules == Rules::Node
    }

    fn specifier(&mut self, folder: &str, specifier: &str) -> Outcome {
        if let Some(name) = catalog::builtin(specifier) {
            self.steps.push("builtin".into());
            return Ok(Found::Builtin(format!("node:{name}")));
        }
        if let Some(absolute) = specifier.strip_prefix("file://").filter(|_| self.mode != Mode::Require) {
            return self.path(folder, absolute);
        }
        if path::is_relative(specifier) || specifier.starts_with('/') {
            return self.path(folder, specifier);
        }
        if self.rules != Rules::Node
            && let Some(found) = self.through_tsconfig(folder, specifier)
        {
            return Ok(found);
        }
        match path::scheme(specifier) {
            Some("node") => Err("Node has no such built-in module".into()),
            Some(scheme) => Err(format!("a {scheme}: URL is no file of the input")),
            None if specifier.starts_with('#') => self.package_import(folder, specifier),
            None => self.package(folder, specifier),
        }
    }

    fn path(&mut self, folder: &str, written: &str) -> Outcome {
        self.steps.push(if written.starts_with('/') { "absolute" } else { "relative" }.into());
        self.below(folder, written)
    }
}
