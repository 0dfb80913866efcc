//! The packages that find and load a native addon for their caller, such as `bindings`, from `loaders.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static LOADERS: LazyLock<Vec<Loader>> = LazyLock::new(|| {
    let rows: BTreeMap<String, Loader> = super::load(include_str!("loaders.toml"));
    rows.into_iter().map(|(name, loader)| Loader { name, ..loader }).collect()
});

/// A row of `loaders.toml`, which explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Loader {
    #[serde(skip)]
    pub name: String,
    pub modules: Vec<String>,
    pub calls: Vec<String>,
    pub root: Root,
    pub default_name: Option<String>,
    pub search: Vec<String>,
    #[serde(default)]
    pub platform_packages: bool,
    #[serde(default)]
    pub pick: Pick,
}

/// How a loader chooses among the files that it finds.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pick {
    /// It takes the build for the system that it runs on.
    #[default]
    Any,
    /// It takes the first file, in the order of the search.
    First,
    /// It takes the first file of a local build, and else the prebuild whose name has the best tags.
    Tags,
}

/// The folder in which a loader starts its search.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Root {
    /// The folder of the caller's package.
    Package,
    /// The folder in the first argument.
    Argument,
    /// The folder of the `package.json` in the first argument.
    Manifest,
    /// The first argument, resolved against the calling file.
    Caller,
}
