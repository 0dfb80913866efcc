//! The signatures and helper functions that bundlers leave in their output, from `bundlers.toml`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

pub static BUNDLERS: LazyLock<Bundlers> = LazyLock::new(|| super::load(include_str!("bundlers.toml")));

/// The contents of `bundlers.toml`, which explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundlers {
    interop: Vec<String>,
    compiler_helpers: Vec<String>,
    export_all: Vec<String>,
    export_getters: Vec<String>,
    pub type_checks: Vec<String>,
    imported_require: Vec<String>,
    pub module_loaders: Vec<String>,
    #[serde(rename = "signature")]
    pub signatures: Vec<Signature>,
    pub titles: BTreeMap<String, String>,
}

impl Bundlers {
    /// Returns whether `name` is a helper that returns its first argument in another module format.
    pub fn is_interop(&self, name: &str) -> bool {
        contains_renamed(&self.interop, name)
    }

    /// Returns whether `name` is a function that a compiler copies into many files.
    pub fn is_compiler_helper(&self, name: &str) -> bool {
        contains_renamed(&self.compiler_helpers, name)
    }

    /// Returns whether `name` is a helper that passes all exports of a module on.
    pub fn is_export_all(&self, name: &str) -> bool {
        contains_renamed(&self.export_all, name)
    }

    /// Returns whether `name` is a helper that defines exports from an object of getters.
    pub fn is_export_getters(&self, name: &str) -> bool {
        contains_renamed(&self.export_getters, name)
    }

    /// Returns whether `name` is one under which a chunk imports Node's `require` from the bundle's runtime.
    pub fn is_imported_require(&self, name: &str) -> bool {
        contains_renamed(&self.imported_require, name)
    }
}

/// Returns whether `name` is in `names`, ignoring the suffix that a bundler adds to tell equal names apart. Rollup adds
/// `$1`, and esbuild adds `2`.
fn contains_renamed(names: &[String], name: &str) -> bool {
    let plain = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '$');
    names.iter().any(|known| known == plain)
}

/// The signs of one bundler. Any one of them is enough.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Signature {
    pub bundler: String,
    pub hoists: bool,
    pub declared: Vec<String>,
    pub member: Vec<String>,
    pub global: Vec<String>,
    pub string: Vec<String>,
    pub comment: Vec<String>,
    pub shape: Vec<Shape>,
    pub near: Vec<Near>,
}

/// A structure in a bundler's output that survives minifying.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// A function that calls `modules[id](module, module.exports, itself)`.
    TableLoader,
    /// `exports.modules = {…}` beside `exports.id` or `exports.ids`.
    TableChunk,
    /// `{1: [function (require, module, exports) {…}, {"name": 2}]}`.
    DependencyTable,
    /// A line comment that is only the path of a file in `node_modules`.
    PathComment,
    /// Such a path comment in code that is indented with tabs.
    PathCommentAndTabs,
}

/// A regular expression that must match the code around a use of the property or global `name`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Near {
    pub name: String,
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Near {
    /// Returns the regular expression, which is compiled on first use.
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(&self.text).unicode(false).build().expect("a signature is a valid pattern")
        })
    }
}
