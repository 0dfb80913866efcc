//! What bundlers leave in their output.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

pub static BUNDLERS: LazyLock<Bundlers> = LazyLock::new(|| super::load(include_str!("bundlers.toml")));

/// The contents of `bundlers.toml`, which explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundlers {
    pub interop: Vec<String>,
    pub imported_require: Vec<String>,
    pub module_loaders: Vec<String>,
    #[serde(rename = "signature")]
    pub signatures: Vec<Signature>,
    pub titles: BTreeMap<String, String>,
}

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
    /// The same, in code that is indented with tabs.
    PathCommentAndTabs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Near {
    pub name: String,
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Near {
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(&self.text).unicode(false).build().expect("a signature is a valid pattern")
        })
    }
}
