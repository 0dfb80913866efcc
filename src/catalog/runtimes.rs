//! The ABI of each version of Node, and the libstdc++ that usually comes with each glibc, from `runtimes.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static RUNTIMES: LazyLock<Runtimes> = LazyLock::new(|| super::load(include_str!("runtimes.toml")));

/// The tables of `runtimes.toml`, which explains them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runtimes {
    abi: BTreeMap<String, u32>,
    pub glibcxx: BTreeMap<String, String>,
}

impl Runtimes {
    /// Returns the ABI number of a major version of Node.
    pub fn abi(&self, major: u32) -> Option<u32> {
        self.abi.get(&major.to_string()).copied()
    }

    /// Yields each known major version of Node with its ABI number.
    pub fn nodes(&self) -> impl Iterator<Item = (u32, u32)> {
        self.abi.iter().filter_map(|(major, &abi)| Some((major.parse().ok()?, abi)))
    }
}
