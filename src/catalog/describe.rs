//! The packages, functions and files that `describe` knows by name. `describe.toml` explains the fields.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static DESCRIBE: LazyLock<Describe> = LazyLock::new(|| super::load(include_str!("describe.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    pub merges: Vec<String>,
    pub each: Vec<String>,
    pub unread: Vec<String>,
    pub wrappers: Vec<String>,
    pub autoloaders: Vec<String>,
    pub statuses: Vec<String>,
    pub validators: Vec<String>,
    pub settings: Vec<String>,
    pub file_systems: Vec<String>,
    pub outward: Vec<String>,
    pub no_descriptors: Vec<String>,
    pub locales: Vec<String>,
    pub pages: Vec<String>,
    pub judging: Vec<String>,
    pub writers: BTreeMap<String, Writer>,
    pub routers: BTreeMap<String, Vec<String>>,
    pub stores: BTreeMap<String, Store>,
}

impl Describe {
    /// Returns the HTTP framework whose apps or routers a package makes.
    pub fn framework_of(&self, package: &str) -> Option<&str> {
        let (name, _) = self.routers.iter().find(|(_, packages)| packages.iter().any(|listed| listed == package))?;
        Some(name)
    }
}

/// A function that writes a file. Each field is the index of an argument.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Writer {
    pub path: usize,
    pub data: Option<usize>,
    /// The data that the function serialises as JSON itself.
    pub json: Option<usize>,
    /// The flags, as of `fs.open`. The function writes only if they say so.
    pub flags: Option<usize>,
}

/// A kind of data store, with the client packages and container images that show it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Store {
    pub packages: Vec<String>,
    #[serde(default)]
    pub images: Vec<String>,
}
